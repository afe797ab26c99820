"""The three rules for asking."""

from dataclasses import dataclass

from fastcb import _core
from fastcb.active._base import ActiveLearner


@dataclass(frozen=True, eq=False, kw_only=True)
class ActiveCover(ActiveLearner):
    """Online Active Cover: asks where nearly best classifiers disagree, and weights the answers.

    Outside that region the probability of asking is 0. Inside it has a floor, and rises where a
    cover of rival classifiers dissents. The region widens until mistakes that it hides are found.
    A round costs the model's, plus O(cover_size d).

    Parameters
    ----------
    n_features, categorical, text, model, seed
        As for `ActiveLearner`.
    mellowness : float, default 0.03
        The paper's c0. More widens the region, and so asks for more labels. Try 0.003 to 1.
    cover_size : int, default 12
        The number of rivals, up to 1,000.
    self_label_weight : float, default 0
        Outside the region, the rivals learn the model's own prediction as a label. The model does
        too, with this weight, from 0 to 1. The paper's 1 makes it sure of its early mistakes.

    References
    ----------
    .. [1] Huang, Agarwal, Hsu, Langford and Schapire (2015). Efficient and parsimonious agnostic
       active learning.

    Examples
    --------
    >>> import fastcb
    >>> learner = fastcb.active.ActiveCover(2, seed=0)
    >>> ask, prob = learner.query([3.0, 1.0])
    >>> if ask:
    ...     learner.update([3.0, 1.0], 1, prob)
    >>> learner.predict([3.0, 1.0])
    1
    """

    mellowness: float = 0.03
    cover_size: int = 12
    self_label_weight: float = 0.0

    def _build(self, classifier: _core.Model, seed: int) -> _core.ActiveLearner:
        return _core.ActiveCover(
            classifier, seed, self.mellowness, self.cover_size, self.self_label_weight
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class IWAL(ActiveLearner):
    """Importance-weighted active learning: the surer the model, the less likely it is to ask.

    After t examples the chance is at least 1 / sqrt(t), so the weighted labels are an unbiased
    sample of the stream, and none outweighs it.

    Parameters
    ----------
    n_features, categorical, text, model, seed
        As for `ActiveLearner`.
    mellowness : float, default 0.001
        The paper's C0. More asks for more labels, and from about 1 on for all. Try 1e-5 to 0.1.

    References
    ----------
    .. [1] Beygelzimer, Hsu, Langford and Zhang (2010). Agnostic active learning without
       constraints.

    Examples
    --------
    >>> import fastcb, numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(20_000, 3))
    >>> y = X[:, 0] + rng.normal(size=20_000) > 0  # the best classifier errs on a quarter
    >>> learner = fastcb.active.IWAL(3, mellowness=0.1, seed=0)
    >>> run = fastcb.active.simulate(learner, X, y)
    >>> 0.2 < learner.error_estimate < 0.3
    True
    """

    mellowness: float = 0.001

    def _build(self, classifier: _core.Model, seed: int) -> _core.ActiveLearner:
        return _core.IWAL(classifier, seed, self.mellowness)

    @property
    def error_estimate(self) -> float:
        """An unbiased estimate of the share of the stream so far that was predicted wrongly.

        Each label is judged before it is learned, and counts ``1 / prob`` times. Labels that have
        not come yet count as no mistake. Its variance grows as ``mellowness`` falls.
        """
        return float(self._native.error_estimate())


@dataclass(frozen=True, eq=False, kw_only=True)
class Uncertainty(ActiveLearner):
    """Uncertainty sampling: asks wherever the model is unsure, with probability 1.

    It often needs the fewest labels, but has no guarantee against bias: it never checks what it is
    sure of, and can settle on a wrong classifier.

    Parameters
    ----------
    n_features, categorical, text, model, seed
        As for `ActiveLearner`.
    mellowness : float, default 1
        It asks where the score is within this many standard deviations of the boundary. More asks
        for more labels. Try 0.5 to 3.

    Examples
    --------
    >>> import fastcb, numpy as np
    >>> X = np.random.default_rng(0).normal(size=(10_000, 5))
    >>> y = X[:, 0] > X[:, 1]
    >>> learner = fastcb.active.Uncertainty(5)
    >>> run = fastcb.active.simulate(learner, X, y)
    >>> bool(run.queried.mean() < 0.05), bool(np.mean(learner.predict(X) != y) < 0.02)
    (True, True)
    """

    mellowness: float = 1.0

    def _build(self, classifier: _core.Model, seed: int) -> _core.ActiveLearner:
        return _core.UncertaintySampling(classifier, seed, self.mellowness)
