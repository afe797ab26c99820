"""The base of the learners over a model."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fastcb import _core
from fastcb._input.actions import Name, read_name
from fastcb._input.contexts import ContextLike
from fastcb._input.raw import Reader
from fastcb._input.rounds import ActionFeatures, Offer, Rounds
from fastcb._input.terms import PerAction
from fastcb._learners.explain import Explanation, explain
from fastcb._learners.learner import Chooser, Learner
from fastcb._steps import Scores
from fastcb.models import Logistic, Model


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelChooser(Chooser, Scores):
    """What a model gives a bandit or a ranker: scores, action features and changing actions."""

    n_action_features: int | None = None
    model: Model = field(default_factory=Logistic)
    min_prob: float = 0.0
    budget: float | None = None

    accepts_available = True
    uses_prob = False

    def _start(self, *_: Any, **__: Any) -> None:
        unsaid = self.n_action_features is None and None in (self.n_actions, self.n_features)
        try:
            super()._start(self.n_action_features, may_infer_it=unsaid)
        except ValueError as error:
            if unsaid and self.n_actions is None and "action" in str(error):
                raise ValueError(
                    f"n_actions is None, which needs action features: {error}"
                ) from None
            raise

    def _shape(self, n_features: int, n_action_features: int | None) -> _core.Shape:
        if n_features == 0:
            raise ValueError("n_features is 0; without a context, leave it out and pass x=None")
        if n_action_features is None and self.n_actions is not None:
            return super()._shape(n_features, None)
        width = 1 if n_action_features is None else n_action_features
        return _core.Shape(self.n_actions, n_features, width)

    def _build_native(self, n_features: int, n_action_features: int | None) -> Any:
        native = super()._build_native(n_features, n_action_features)
        if self._built:  # the stand-in
            for action in self._native.retired_actions():
                native.retire_action(action)
        return native

    def _can_change(self, name: str, twin: Self) -> bool:
        inherited = name in Chooser.__dataclass_fields__ or name in ("model", "n_action_features")
        return super()._can_change(name, twin) if inherited else name != "cover_size"

    @property
    def _candidate_reader(self) -> Reader | None:
        if schema := self._action_schema:
            return Reader(None, None, schema)
        width = self.n_action_features
        return None if width is None else Reader((width,), self._action_names)

    def _hand_over(self, arrays: dict[str, Any], twin: Self) -> dict[str, Any]:
        if twin.budget == self.budget:
            return arrays
        kept = {name: each for name, each in arrays.items() if not name.startswith("budget.")}
        fresh = twin._native.save_state()
        return kept | {name: each for name, each in fresh.items() if name.startswith("budget.")}

    @property
    def _merges(self) -> bool:
        return self.model._is_linear

    @property
    def mean_cost(self) -> float | None:
        """What the choices so far have cost on average; None without a `budget`."""
        return None if self.budget is None else float(self._native.mean_cost())

    def _build_model(self, shape: _core.Shape) -> _core.Model:
        return self.model._build(shape)

    def _ask(self, rounds: Rounds, *arguments: Any) -> Any:
        with self.model._expecting(rounds):
            return super()._ask(rounds, *arguments)

    def _train(self, rounds: Rounds, *arguments: Any, **options: Any) -> Any:
        with self.model._expecting(rounds):
            return super()._train(rounds, *arguments, **options)

    def _score_many(
        self, x: ContextLike, available: Offer, action_features: ActionFeatures, *given: PerAction
    ) -> NDArray[np.float64]:
        rounds = self._read_query(x, available, action_features)
        rounds = rounds.without(self._native.retired_actions())
        terms = rounds.with_terms(*given).terms
        scores: NDArray[np.float64] = terms.worth(self._ask(self._free(rounds), "scores"))
        if rounds.mask is not None:
            np.copyto(scores, -np.inf, where=~rounds.mask)
        return scores[0] if rounds.rows.single else scores

    def _free(self, rounds: Rounds) -> Rounds:
        """A budget asks for costs, which a call that chooses nothing has no use for."""
        return rounds if self.budget is None else rounds.with_terms(None, 0)

    def explain(
        self, x: ContextLike, *, typical: ContextLike = None, action_features: ActionFeatures = None
    ) -> Explanation:
        """Return each column's share of each action's score. Changes nothing.

        The shares add up to the score's distance from that of a typical row. They say what the
        model has learned, not what causes a reward. A row costs `scores` on 16 rows a column.
        Past 256 columns it costs one or two, and the lesser shares are found more roughly.

        Parameters
        ----------
        x : array_like of shape (n_features,) or (n, n_features)
            One context, or many.
        typical : array_like, optional
            Rows whose mean is the typical one. By default those that the learner has seen, whose
            means a `Ranker` and a model of your own do not keep. Gaps are left out of a mean,
            and so is a code, such as -999, that the model reads as one.
        action_features : array_like, optional
            One round's candidates, which serve for every context.

        Returns
        -------
        Explanation

        Examples
        --------
        >>> import fastcb
        >>> learner = fastcb.FastCB(actions=["coat", "shorts"])
        >>> days = [{"sky": sky, "age": age} for sky in ("sun", "snow") for age in range(50)]
        >>> learner.update_batch(days, ["coat"] * 100, [day["sky"] == "snow" for day in days])
        >>> why = learner.explain({"sky": "snow", "age": 30})
        >>> why.columns, bool(why["sky"][0] > 10 * abs(why["age"][0]))
        (('sky', 'age'), True)
        """
        return explain(self, x, typical, action_features)

    def add_action(self, name: Name | None = None) -> Any:
        """Add an untrained action, and keep what was learned of the others.

        It returns the action: its index or, if the learner's actions have names, its `name`.

        It starts at the level of the others, with no evidence, so a rule that explores tries it.

        Examples
        --------
        >>> import fastcb
        >>> learner = fastcb.FastCB(2, 1)
        >>> learner.add_action()
        2
        >>> learner.retire_action(0)
        >>> learner.probabilities([1.0])
        array([0. , 0.5, 0.5])
        """
        if (names := self._actions) is None and name is not None:
            raise TypeError(f"name is {name!r}, but the actions have none; pass actions= at first")
        with self._lock:
            if names is None:
                return int(self._native.add_action())
            # The name comes first, since another thread may draw the action at once.
            names.first(self.n_actions or 0)
            names.append(name := read_name("name", name))
            try:
                self._native.add_action()
            except (ValueError, MemoryError, RuntimeError):
                names.pop()
                raise
            return name

    def retire_action(self, action: Name) -> None:
        """Never offer `action` again. No index changes, and a late reward for it is accepted."""
        with self._lock:
            self._native.retire_action(self._index(action))

    @property
    def retired_actions(self) -> tuple[Any, ...]:
        """The actions that have been retired, in the order of all the actions."""
        return tuple(map(self._name, self._native.retired_actions()))


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelLearner(ModelChooser, Learner):
    """A learner that explores around the rewards that a model predicts.

    Parameters
    ----------
    n_actions : int, optional
        With action features, None lets each round bring any number of candidates.
    n_action_features : int, optional
        The length of the row that describes an action. Every call then takes
        ``action_features=``, and one model of the context, the row and their products serves all
        actions, so that it can score one that it has never seen. A learner that was not given both
        `n_actions` and `n_features` takes action features, raw or not, if its first call has them.
    budget : float, optional
        The most that a round may cost on average. Every choice then needs ``costs=``.
    """

    needs = "model"
