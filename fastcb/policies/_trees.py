"""Threshold rules, and shallow trees of them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastcb import _core
from fastcb.policies._base import PolicyClass


class Tree(NamedTuple):
    """Follows `left` if ``x[feature] <= threshold``, else `right`; each is a Tree or an action.

    A missing feature goes right. A threshold of 1e38 or more parts the missing from all others.
    """

    feature: int
    threshold: float
    left: "Tree | int"
    right: "Tree | int"


def _subtree(nodes: NDArray[np.float64], node: int) -> Tree | int:
    feature, threshold, target = nodes[node].tolist()
    if feature < 0:
        return int(target)
    left = int(target)
    return Tree(int(feature), threshold, _subtree(nodes, left), _subtree(nodes, left + 1))


class _TreeClass(PolicyClass):
    def _show_policy(self, numbers: NDArray[np.float64], n_actions: int) -> Tree | int:
        return _subtree(numbers.reshape(-1, 3), 0)


@dataclass(frozen=True, eq=False)
class Stumps(_TreeClass):
    """All rules that play one action if a feature is at most a threshold, and another if not.

    The oracle is exact. A call costs K d for each distinct context so far, and evaluating a
    policy costs one comparison. Only the order of a feature's values matters to the fit.

    Examples
    --------
    >>> import fastcb, numpy as np
    >>> X = np.random.default_rng(0).integers(10, size=(2000, 3))
    >>> learner = fastcb.ILTCB(2, 3, policies=fastcb.policies.Stumps(), seed=0)
    >>> run = fastcb.simulate(learner, X, fastcb.problems.from_labels(X[:, 1] > 6))
    >>> learner.solution.leader
    Tree(feature=1, threshold=6.5, left=0, right=1)
    """

    def _build(self, shape: _core.Shape) -> _core.PolicyClass:
        return _core.Trees(shape, 1)


@dataclass(frozen=True, eq=False)
class Trees(_TreeClass):
    """Decision trees with an action in each leaf.

    The oracle is greedy, so the guarantees that assume an exact one do not cover it. It grows one
    tree by reward and one whose upper levels are a regression tree's, and returns the better,
    which is never worse than the best stump. A call costs 2 K d for each level and distinct
    context so far.

    Parameters
    ----------
    depth : int, default 3
        The most comparisons on the way to a leaf, from 1 to 12.

    Examples
    --------
    >>> import fastcb, numpy as np
    >>> X = np.random.default_rng(0).integers(10, size=(2000, 3))
    >>> rewards = fastcb.problems.from_labels((X[:, 0] > 6) & (X[:, 2] > 2))
    >>> learner = fastcb.ILTCB(2, 3, policies=fastcb.policies.Trees(2), seed=0)
    >>> run = fastcb.simulate(learner, X, rewards)
    >>> learner.predict([[9, 0, 9], [9, 0, 0], [0, 0, 9]]).tolist()
    [1, 0, 0]
    """

    depth: int = 3

    def _build(self, shape: _core.Shape) -> _core.PolicyClass:
        return _core.Trees(shape, self.depth)
