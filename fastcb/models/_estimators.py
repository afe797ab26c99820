"""What it takes to use any scikit-learn estimator."""

import reprlib
from typing import Any


def checked_clone(estimator: Any) -> Any:
    """Return an unfitted copy of a regressor or classifier, which fits alike every time."""
    from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor

    known = isinstance(estimator, BaseEstimator)
    if not (known and (is_classifier(estimator) or is_regressor(estimator))):
        raise TypeError(
            f"estimator is {reprlib.repr(estimator)}; pass an instance of a scikit-learn "
            "regressor or classifier, such as Ridge()"
        )
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.split("__")[-1] == "random_state" and value is None
    ]
    return clone(estimator).set_params(**dict.fromkeys(unseeded, 0))


def weight_keyword(estimator: Any) -> str | None:
    """Return the keyword under which `fit` takes the rows' weights, if it takes any."""
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import has_fit_parameter

    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        keyword = weight_keyword(last)
        return keyword and f"{name}__{keyword}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None
