"""Off-policy evaluation: one pass over the log, in order."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcb._arguments import coerce, real
from fastcb._evaluation.estimate import Estimate
from fastcb._evaluation.intervals import (
    BettingInterval,
    Block,
    Interval,
    LikelihoodInterval,
    SequenceInterval,
)
from fastcb._evaluation.log import Log, count_rows, read_candidates, read_log, require_rows
from fastcb._evaluation.reward_models import reward_model
from fastcb._evaluation.scores import direct_scores, robust_scores
from fastcb._evaluation.targets import Probabilities, probabilities_of, read_policy
from fastcb._input.contexts import ContextLike
from fastcb._input.rounds import ActionFeatures
from fastcb._learners.learner import Learner

Method = Literal["ips", "snips", "dm", "dr"]
IntervalKind = Literal["betting", "likelihood", "sequence"]


def evaluate(
    target: Learner | ArrayLike,
    X: ContextLike | None,
    actions: ArrayLike,
    rewards: ArrayLike,
    probs: ArrayLike | None = None,
    method: Method = "dr",
    *,
    baseline: Learner | ArrayLike | Literal["logger"] | None = None,
    model: Any = None,
    interval: IntervalKind = "betting",
    confidence: float = 0.95,
    min_prob: float | None = None,
    available: ArrayLike | None = None,
    action_features: ActionFeatures = None,
    reward_range: tuple[float, float] | None = None,
) -> Estimate:
    """Estimate the mean reward that `target` would have earned on a log, with an interval.

    The target must not have been trained on these rows: see `split_log`. The cost is O(n K), plus
    that of the target and the model, and the log is read a block at a time.

    Parameters
    ----------
    target : Learner or array_like of shape (n, n_actions)
        The policy: a learner, held fixed and left as it is, or its probabilities in each row.
    X : array_like of shape (n, n_features), or None
        The contexts. Only a learner needs them; without them, a model learns each action's mean.
    actions, rewards, probs : array_like of shape (n,)
        In logged order: the actions played, their rewards, and the probabilities with which they
        were drawn. Only "dm" does without `probs`, and its interval then says nothing.
    method : {"dr", "ips", "snips", "dm"}, default "dr"
        Doubly robust, inverse propensity, its self-normalised form, or the direct method.
    baseline : Learner, array_like of shape (n, n_actions) or "logger", optional
        Estimate the gain over this policy, row by row; "logger" is whatever made the log.
    model : fastcb.models.Model, scikit-learn regressor or array_like, default Logistic()
        The reward model. "dr" predicts each row from earlier rows only; "dm" fits the whole log.
        An (n, n_actions) matrix holds predictions that were made without this log.
    interval : {"betting", "likelihood", "sequence"}, default "betting"
        "betting" is valid at any length, even if the logger was learning. "sequence" is wider,
        and stays valid however often a growing log is evaluated. "likelihood" is narrower, but
        needs a long i.i.d. log, and takes no baseline. Each is stretched to hold the estimate.
    confidence : float, default 0.95
        The probability with which the interval holds the true value.
    min_prob : float, optional
        A promise that the logger gave every action on offer at least this probability, in every
        row. It narrows "betting" and "likelihood". A uniform log is recognised without it.
    available : array_like, optional
        The actions that were on offer: one mask or list of indices for all rows, or one for each.
    action_features : array_like, optional
        Each row's candidates, as for `Learner.choose_batch`; a fastcb reward model uses them too.
        If they are ragged, a matrix of probabilities or predictions is flat, and K is the most
        that a row has.
    reward_range : (float, float), optional
        The least and the greatest possible reward. By default a learner's own, or else (0, 1).

    Returns
    -------
    Estimate

    References
    ----------
    .. [1] Dudik, Langford and Li (2011). Doubly robust policy evaluation and learning.
    .. [2] Waudby-Smith, Wu, Ramdas, Karampatziakis and Mineiro (2022). Anytime-valid off-policy
       inference for contextual bandits.
    .. [3] Karampatziakis, Langford and Mineiro (2020). Empirical likelihood for contextual
       bandits.

    Examples
    --------
    >>> import fastcb
    >>> problem = fastcb.problems.linear(n_actions=4, n_features=8)
    >>> run = fastcb.simulate(fastcb.FastCB(4, 8, seed=0), problem.X, problem.rewards)
    >>> earlier, later = fastcb.split_log(problem.X, run.actions, run.rewards, run.probs)
    >>> candidate = fastcb.SquareCB(4, 8)
    >>> candidate.update_batch(*earlier)
    >>> estimate = fastcb.evaluate(candidate, *later)
    >>> estimate.method, 0.6 < estimate.low < estimate.value < estimate.high
    ('dr', True)
    """
    method, interval = coerce("method", method, Method), coerce("interval", interval, IntervalKind)
    if model is not None and method in ("ips", "snips"):
        raise ValueError(f"model was given, but method={method!r} uses none; pass method='dr'")
    if reward_range is None:
        learners = [policy for policy in (target, baseline) if isinstance(policy, Learner)]
        reward_range = learners[0].reward_range if learners else (0.0, 1.0)
    candidates = read_candidates(action_features, actions)
    policy, n_actions = read_policy("target", target, candidates)
    log = read_log(
        n_actions,
        actions,
        rewards,
        probs,
        available,
        reward_range,
        candidates,
        needs_probs=method != "dm",
    )
    if X is not None:
        require_rows("X", count_rows("X", X), len(log))
    policies = [probabilities_of("target", policy, X, log), *_other_policy(baseline, X, log)]
    least = 0.0 if baseline is None else -1.0
    bounds = _interval(interval, significance(confidence), len(log), least, log.floor(min_prob))
    scorer = {"dm": direct_scores, "dr": robust_scores}.get(method)
    score = None if scorer is None else scorer(reward_model(model, X, log), log)

    paired, against_logger = len(policies) == 2, isinstance(baseline, str)
    sums = np.zeros((len(policies), 3))  # of each policy's w, w^2 and w r
    modelled = logged = 0.0
    for rows in log.blocks():
        earned = log.unit_rewards(rows)
        matrices = [probabilities(rows) for probabilities in policies]
        each = [log.weights(matrix, rows) for matrix in matrices]
        stakes, weights = (p[0] - p[1] if paired else p[0] for p in (matrices, each))
        sums += [(w.sum(), w @ w, w @ earned) for w in each]
        logged += earned.sum()
        scores = None if score is None else score(rows, stakes, weights)
        modelled += 0 if scores is None else scores.sum()
        # The direct method's model has seen these rewards, so no interval may lean on it.
        robust = scores if method == "dr" else None
        bounds.add(Block(stakes, weights, earned, robust, paired, against_logger))

    value = _weighted_value(method, sums, log) if score is None else modelled / len(log)
    value -= against_logger * logged / len(log)
    value, low, high = in_reward_units(
        value, *bounds.limits(), log.reward_range, is_gain=baseline is not None
    )
    facts = (method, interval, float(confidence), len(log), *_diagnostics(sums, len(log)))
    return Estimate(value, low, high, *facts, is_gain=baseline is not None)


def significance(confidence: float) -> float:
    if not 0 < (confidence := real("confidence", confidence)) < 1:
        raise ValueError(f"confidence is {confidence}; pass a number between 0 and 1, such as 0.95")
    return 1 - confidence


def in_reward_units(
    value: float, low: float, high: float, reward_range: tuple[float, float], is_gain: bool
) -> tuple[float, float, float]:
    """Leave the unit scale, with an interval that holds the value as far as any truth could."""
    # The limits cross only if one of them is wrong, as wrong probabilities can make it.
    held = [low, high, np.clip(value, -is_gain, 1)]
    origin, width = (0.0 if is_gain else reward_range[0]), reward_range[1] - reward_range[0]
    value, low, high = (
        float(origin + width * v) for v in (value, np.nanmin(held), np.nanmax(held))
    )
    return value, low, high


def _other_policy(baseline: Any, X: ContextLike, log: Log) -> list[Probabilities]:
    if baseline is None or (isinstance(baseline, str) and baseline == "logger"):
        return []
    if isinstance(baseline, str):
        raise ValueError(f"baseline is {baseline!r}; pass 'logger', a learner or a matrix")
    policy, n_actions = read_policy("baseline", baseline, log.candidates)
    if n_actions != log.n_actions:
        raise ValueError(
            f"baseline has {n_actions} actions, but target has {log.n_actions}; pass two policies "
            "over the same actions"
        )
    return [probabilities_of("baseline", policy, X, log)]


def _interval(kind: str, alpha: float, rows: int, least: float, floor: float | None) -> Interval:
    if kind == "betting":
        return BettingInterval(rows, alpha, least, floor)
    if kind == "sequence":
        return SequenceInterval(alpha, least)
    if least < 0:
        raise ValueError("interval is 'likelihood', which takes no baseline; pass 'betting'")
    return LikelihoodInterval(alpha, floor)


def _weighted_value(method: str, sums: NDArray[np.float64], log: Log) -> float:
    weight, _, earned = sums.T
    low, high = log.reward_range
    with np.errstate(invalid="ignore"):
        # IPS weighs the rewards themselves, so their origin gets the mean weight too.
        ips = (earned + low / (high - low) * (weight - len(log))) / len(log)
        values = earned / weight if method == "snips" else ips
    return float(values[0] - values[1:].sum())


def _diagnostics(sums: NDArray[np.float64], rows: int) -> tuple[float, float]:
    """Return the worse policy's effective sample size, and the mean weight farther from 1."""
    size = min(weight**2 / squares if squares else 0.0 for weight, squares, _ in sums.tolist())
    return size, max((sums[:, 0] / rows).tolist(), key=lambda mean: abs(mean - 1))
