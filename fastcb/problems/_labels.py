"""A classification set as a bandit problem."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcb import _core
from fastcb._arguments import whole
from fastcb._input.arrays import first_where, indices
from fastcb._input.labelled import labelled


def _is_missing(label: Any) -> bool:
    # NaN differs from itself, and pandas.NA answers with neither True nor False.
    same = label == label
    return label is None or not (same is True or same is np.True_)


def from_labels(y: ArrayLike, n_actions: int | None = None) -> NDArray[np.float32]:
    """Return the reward matrix of a classification set: 1 for the right label, else 0.

    Parameters
    ----------
    y : array_like of shape (T,)
        Whole numbers from 0 are actions as they stand. Any other labels, such as text or -1 and
        1, are numbered in sorted order, as by ``np.unique(y)``. Where those labels are the names of
        a learner's actions, it finds each one's column, whatever its own order.
    n_actions : int, optional
        The number of columns, where the last labels may not occur in `y`.

    Returns
    -------
    ndarray of shape (T, n_actions)

    Examples
    --------
    >>> from fastcb.problems import from_labels
    >>> from_labels([2, 0]).tolist()
    [[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]]
    >>> from_labels(["spam", "ham"]).tolist()
    [[0.0, 1.0], [1.0, 0.0]]
    """
    labels = np.asarray(y)
    if labels.ndim != 1 and labels.shape[1:] != (1,):
        raise ValueError(f"y has shape {labels.shape}; pass one label for each round")
    actions, names = _number(labels.reshape(-1))
    count = int(actions.max(initial=0)) + 1 if n_actions is None else whole("n_actions", n_actions)
    try:
        _core.Shape(count, 1)
    except ValueError as error:
        cure = "number the labels with np.unique(y, return_inverse=True)"
        raise ValueError(f"{error}, or {cure}") from None
    rewards = np.zeros((len(actions), count), np.float32)
    rewards[np.arange(len(actions)), indices("y", actions, count).astype(np.intp)] = 1
    return labelled(rewards, names) if names else rewards


def _number(labels: NDArray[Any]) -> tuple[NDArray[Any], list[Any]]:
    """Return each label's column, and the columns' labels unless those are their numbers."""
    if labels.dtype.kind == "O":
        missing = np.array([_is_missing(label) for label in labels], bool)
    else:
        missing = ~np.isfinite(labels) if labels.dtype.kind == "f" else np.zeros(1, bool)
    if missing.any():
        raise ValueError(f"{first_where('y', labels, missing)}; fill in or drop missing labels")
    if labels.dtype.kind == "O":
        labels = np.array(labels.tolist())
    if labels.dtype.kind in "biuf" and ((labels >= 0) & (labels % 1 == 0)).all():
        return labels, []
    names, columns = np.unique(labels, return_inverse=True)
    return columns, names.tolist()
