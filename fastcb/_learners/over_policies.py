"""The bases of the learners over a policy class."""

from dataclasses import dataclass, field

from fastcb._learner import Learner
from fastcb.policies import Linear, PolicyClass


@dataclass(frozen=True, eq=False, kw_only=True)
class PolicyLearner(Learner):
    """A learner that competes with the best policy of a class."""

    policies: PolicyClass

    accepts_available = True

    @property
    def _context_shape(self) -> tuple[int, ...]:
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
