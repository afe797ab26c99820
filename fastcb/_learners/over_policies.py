"""The bases of the learners over a policy class."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from fastcb import _core
from fastcb._learners.learner import Learner
from fastcb.models import Logistic, Model
from fastcb.policies import Advice, FiniteClass, Linear, PolicyClass, Table


@dataclass(frozen=True, eq=False, kw_only=True)
class PolicyLearner(Learner):
    """A learner that competes with the best policy of a class."""

    policies: PolicyClass
    if TYPE_CHECKING:
        n_actions: int = field(default=0, kw_only=False)  # never None once it is built

    accepts_available = True
    _fixed_width = True

    def _start(self, *_: Any, **__: Any) -> None:
        if self.n_features is None and isinstance(self.policies, FiniteClass):
            raise TypeError(
                f"n_features is missing, and {type(self.policies).__name__} reads no raw rows; "
                "pass the length of a context"
            )
        super()._start()

    @property
    def _context_shape(self) -> tuple[int, ...] | None:
        if self.n_features is None:
            return None
        return self.policies._context_shape(self.n_actions, self.n_features)


@dataclass(frozen=True, eq=False, kw_only=True)
class OracleLearner(PolicyLearner):
    """A learner that reaches its class through the oracle alone.

    It accepts ``available=`` only over a class that ranks the actions.
    """

    policies: PolicyClass = field(default_factory=Linear)

    needs = "oracle"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.policies.ranks_actions:
            self._set("accepts_available", False)

    @property
    def oracle_calls(self) -> int:
        """The number of oracle calls so far."""
        return int(self._native.oracle_calls())


@dataclass(frozen=True, eq=False, kw_only=True)
class EstimatingLearner(OracleLearner):
    """A learner whose oracle may be given doubly robust rewards."""

    reward_model: Model | None = None

    def _build_reward_model(self, estimate: str | None, shape: _core.Shape) -> _core.Model | None:
        self.policies._check_estimate("estimate", estimate)
        if estimate == "ips":
            if self.reward_model is not None:
                raise ValueError(
                    f'reward_model is {self.reward_model}, but estimate="ips" uses no model; '
                    'pass estimate="dr"'
                )
            return None
        if self.reward_model is None:
            if self.policies.has_model:
                return None  # the class's own model serves
            if isinstance(self.policies, Table):
                return _core.Averages(shape, self.policies.table.shape[1])
            if isinstance(self.policies, Advice):
                return _core.Averages(shape, 1)
            self._set("reward_model", Logistic())
        assert self.reward_model is not None
        return self.reward_model._build(shape)
