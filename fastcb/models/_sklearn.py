"""The user's own estimator as a model."""

import reprlib
from contextlib import AbstractContextManager
from dataclasses import KW_ONLY, dataclass
from typing import Any

from fastcb import _core
from fastcb._input.rounds import Rounds
from fastcb.models._base import Model
from fastcb.models._estimators import checked_clone


@dataclass(frozen=True, eq=False)
class Sklearn(Model):
    """Predicts rewards with your scikit-learn regressor or classifier, such as LightGBM's.

    Each action gets a clone, whose unset ``random_state`` is 0. With action features, one clone
    sees the context followed by the candidate's row. Features come unscaled, and rewards in [0, 1].
    An estimator with ``partial_fit`` is given each row once. Any other is fitted afresh to all of
    its rows, which the learner therefore keeps.

    If the estimator raises, the error reaches the caller, and the learner goes on with the last
    fit. It can be pickled and copied, but not saved with ``save``.

    Parameters
    ----------
    estimator : estimator or Pipeline
        A regressor, or a classifier with ``predict_proba``. For a classifier, a reward between the
        ends of ``reward_range`` counts partly as each class, which needs ``sample_weight``.
    min_rounds : int, default 10
        With fewer rows, which many estimators refuse, an action is given its mean reward.
    refit_growth : float, default 0.1
        The estimator learns again once its rows have grown by this share; 0 is after every row.
        ``partial_fit`` never waits for more than 32.
    half_life : None
        Not supported. For rewards that drift, use ``partial_fit`` with a constant learning rate.

    Examples
    --------
    >>> import fastcb, numpy as np
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> X = np.random.default_rng(0).normal(size=(2000, 2))
    >>> rewards = fastcb.problems.from_labels(np.abs(X[:, 0]) > 0.7)
    >>> model = fastcb.models.Sklearn(DecisionTreeRegressor(max_depth=3))
    >>> run = fastcb.simulate(fastcb.FastCB(2, 2, model=model, seed=0), X, rewards)
    >>> bool(run.rewards.mean() > 0.9)
    True
    """

    estimator: Any
    _: KW_ONLY
    min_rounds: int = 10
    refit_growth: float = 0.1

    def __post_init__(self) -> None:
        from sklearn.base import is_classifier

        super().__post_init__()
        if self.half_life is not None:
            raise ValueError(
                f"half_life is {self.half_life}, but an estimator cannot be made to forget; leave "
                "it out, and pass one that has partial_fit and a constant learning rate"
            )
        if self.min_rounds < 1:
            raise ValueError(f"min_rounds is {self.min_rounds}; pass at least 1")
        if not 0 <= self.refit_growth <= 100:
            raise ValueError(f"refit_growth is {self.refit_growth}; pass a share from 0 to 100")
        self._set("estimator", checked_clone(self.estimator))
        if is_classifier(self.estimator) and not hasattr(self.estimator, "predict_proba"):
            raise TypeError(
                f"estimator is {reprlib.repr(self.estimator)}, which has no predict_proba; pass a "
                "classifier that has, or a regressor"
            )

    def _build(self, shape: _core.Shape) -> _core.Model:
        from fastcb.models._fits import Link  # which imports scikit-learn

        return _core.UserModel(
            shape, Link(shape, self.estimator, self.min_rounds, self.refit_growth)
        )

    def _expecting(self, rounds: Rounds) -> AbstractContextManager[None]:
        from fastcb.models._fits import expecting

        return expecting(rounds.rows)
