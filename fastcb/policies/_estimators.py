"""Reductions from the oracle's problem to scikit-learn's regression and weighted classification."""

import reprlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcb.models import _estimators


class Constant(NamedTuple):
    """Plays one action everywhere."""

    action: int

    def predict(self, X: NDArray[Any]) -> NDArray[Any]:
        return np.full(len(X), self.action)


class Regressed(NamedTuple):
    """Plays the action for which `regressor` predicts the most."""

    regressor: Any

    def predict(self, X: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(np.argmax(self.regressor.predict(X), axis=1))


class Classified(NamedTuple):
    """Plays ``actions[label]``, for the label that `classifier` predicts."""

    classifier: Any
    actions: NDArray[Any]

    def predict(self, X: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(self.actions[self.classifier.predict(X)])


class EachAction(NamedTuple):
    """One regressor for each action, as a regressor with many outputs."""

    regressors: list[Any]

    def predict(self, X: NDArray[Any]) -> NDArray[Any]:
        return np.column_stack([regressor.predict(X) for regressor in self.regressors])


def checked_clone(estimator: Any) -> Any:
    """Return an unfitted copy that fits alike every time, having checked that it can serve."""
    from sklearn.base import is_classifier

    estimator = _estimators.checked_clone(estimator)
    if is_classifier(estimator) and _estimators.weight_keyword(estimator) is None:
        raise TypeError(
            f"estimator is {reprlib.repr(estimator)}, whose fit takes no sample_weight; pass a "
            "classifier that does, or a regressor"
        )
    return estimator


def takes_gaps(estimator: Any) -> bool:
    """Whether it takes NaN, or has an imputer for it."""
    from sklearn.utils import get_tags

    parts = [estimator, *estimator.get_params().values()]
    if any(type(part).__module__.startswith("sklearn.impute") for part in parts):
        return True
    steps = [step for _, step in getattr(estimator, "steps", [("", estimator)])]
    return all(
        step in (None, "passthrough") or get_tags(step).input_tags.allow_nan for step in steps
    )


def fit_policy(estimator: Any, X: NDArray[Any], rewards: NDArray[Any], counts: NDArray[Any]) -> Any:
    """Fit a policy to rewards that are summed over the `counts` rounds of each row."""
    from sklearn.base import is_classifier
    from sklearn.utils import get_tags

    advantages = rewards - rewards.min(axis=1, keepdims=True)
    rows, played = np.nonzero(advantages)
    actions, labels = np.unique(played, return_inverse=True)
    if len(actions) < 2:
        return Constant(int(actions.max(initial=0)))
    if is_classifier(estimator):
        weights = advantages[rows, played]
        return Classified(_fitted(estimator, X[rows], labels, weights / weights.mean()), actions)

    # What all of a row's actions share says nothing about which to play.
    targets = (rewards - rewards.mean(axis=1, keepdims=True)) / counts[:, None]
    if get_tags(estimator).target_tags.multi_output:
        return Regressed(_fitted(estimator, X, targets, counts))
    return Regressed(EachAction([_fitted(estimator, X, y, counts) for y in targets.T]))


def _fitted(estimator: Any, X: NDArray[Any], y: NDArray[Any], weights: NDArray[Any]) -> Any:
    from sklearn.base import clone

    if (keyword := _estimators.weight_keyword(estimator)) and (weights != 1).any():
        return clone(estimator).fit(X.copy(), y, **{keyword: weights})
    repeats = weights.astype(np.intp)
    return clone(estimator).fit(X.repeat(repeats, axis=0), y.repeat(repeats, axis=0))
