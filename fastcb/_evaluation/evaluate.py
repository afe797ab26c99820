"""Off-policy evaluation: what a fixed policy would have earned on a log."""

import itertools
from typing import Any, Literal

from numpy.typing import ArrayLike

from fastcb._arguments import coerce
from fastcb._evaluation.continuous import evaluate_numbers
from fastcb._evaluation.estimate import Estimate
from fastcb._evaluation.intervals import Question
from fastcb._evaluation.judge import HEAD_ROWS, IntervalKind, Judge, Method
from fastcb._evaluation.pages import evaluate_pages, is_for_pages
from fastcb._evaluation.piece import Reader
from fastcb._evaluation.tally import read_confidence
from fastcb._evaluation.targets import action_names, read_baseline, read_policy
from fastcb._evaluation.worth import in_worth
from fastcb._input.contexts import ContextLike
from fastcb._input.log import Columns, Log, Source
from fastcb._input.partitions import Partitions
from fastcb._input.rounds import ActionFeatures
from fastcb._input.terms import PerAction
from fastcb._learners.continuous import Continuous
from fastcb._learners.learner import Learner
from fastcb._learners.ranker import Ranker


def evaluate(
    target: Learner | Ranker | Continuous | ArrayLike,
    X: Log | ContextLike | None,
    actions: ArrayLike | None = None,
    rewards: ArrayLike | None = None,
    probs: ArrayLike | None = None,
    method: Method = "dr",
    *,
    baseline: Learner | Ranker | Continuous | ArrayLike | Literal["logger"] | None = None,
    model: Any = None,
    interval: IntervalKind = "betting",
    confidence: float = 0.95,
    min_prob: float | None = None,
    available: ArrayLike | None = None,
    action_features: ActionFeatures = None,
    values: PerAction = None,
    costs: PerAction = None,
    reward_range: tuple[float, float] | None = None,
    action_range: tuple[float, float] | None = None,
    bandwidth: float | None = None,
) -> Estimate:
    """Estimate the mean reward that `target` would have earned on a log, with an interval.

    The target must not have been trained on these rows: see `split_log` and `cross_evaluate`. The
    cost is O(n K), plus that of the target and the model, and the log is read once.

    For pages, `target` is a `Ranker` or has the shape (n, slots, n_actions), the log's columns have
    the shape (n, slots), and the value is that of a whole page. An unseen slot earned nothing. With
    one reward for each page, of shape (n,), all pages must have been equally likely.

    Parameters
    ----------
    target : Learner or array_like of shape (n, n_actions)
        The policy: a learner, held fixed and left as it is, or its probabilities in each row.
        A frame of them whose columns are the actions' names is matched by name.
    X : Log, array_like of shape (n, n_features), or None
        The whole log, or its contexts. Without contexts, a model learns each action's mean.
    actions, rewards, probs : array_like of shape (n,)
        Unless X is a `Log`: the actions played, their rewards, and the probabilities with which
        they were drawn. Only "dm" does without `probs`, and its interval then says nothing.
    method : {"dr", "ips", "snips", "dm"}, default "dr"
        Doubly robust, inverse propensity, its self-normalised form, or the direct method.
    baseline : Learner, array_like of shape (n, n_actions) or "logger", optional
        Estimate the gain over this policy, row by row; "logger" is whatever made the log. If the
        target's actions are named by strings, the baseline may be one of them for each row.
    model : fastcb.models.Model, scikit-learn regressor or array_like, default Logistic()
        The reward model, which is fitted on the first 262,144 rows. An
        (n, n_actions) matrix holds predictions that were made without this log.
    interval : {"betting", "asymptotic", "likelihood", "sequence"}, default "betting"
        "betting" is valid at any length, even if the logger was learning and the rewards drift.
        "sequence" is wider, and stays valid however often a growing log is evaluated. "asymptotic"
        is narrower, but needs a long log, a floor under its probabilities and steady rewards.
        "likelihood" needs a long i.i.d. log, and takes no baseline.
    confidence : float, default 0.95
        The probability with which the interval holds the true value.
    min_prob : float, optional
        A promise that the logger gave every action on offer at least this probability, in every
        row. It narrows the interval. A uniform log is recognised without it.
    available : array_like, optional
        The actions that were on offer: one mask or list of indices for all rows, or one for each.
    action_features : array_like, optional
        Each row's candidates, as for `Learner.choose_batch`; a fastcb reward model uses them too.
        If they are ragged, a matrix of probabilities or predictions is flat, and K is the most
        that a row has.
    values, costs : array_like, optional
        As for `Learner.choose_batch`. Learners over a model choose with them, and the estimate is
        of ``values * reward - costs``, or for a target with a budget of ``values * reward``.
    reward_range : (float, float), optional
        The least and the greatest possible reward. By default a learner's own, or else (0, 1).
    action_range : (float, float), optional
        Where the actions are numbers, their interval. By default a `Continuous` learner's own.
        `probs` then holds densities, and a target or baseline is such a learner, one number for
        all rows, or one for each.
    bandwidth : float, optional
        Judge the policy that draws evenly from the actions within this distance of the numbers
        given, or of a learner's `predict`. Without it, a learner is judged as its `choose` draws.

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
    source = Source(Columns(X, actions, rewards, probs, available, action_features), min_prob)
    numeric = isinstance(target, Continuous) or isinstance(baseline, Continuous)
    if numeric or action_range is not None or bandwidth is not None:
        Continuous._refuse_offer(values=values, costs=costs)
        ranges = reward_range, action_range, bandwidth
        return evaluate_numbers(
            target, source, confidence, method, baseline, model, interval, *ranges
        )
    if values is not None or costs is not None:
        changed = in_worth(target, baseline, source, reward_range, values, costs)
        options: Any = {"model": model, "interval": interval, "confidence": confidence}
        return evaluate(X=X, probs=probs, method=method, min_prob=min_prob, **changed, **options)
    partitions = Partitions.of(source.log)
    batches = source.batches() if partitions is None else iter([partitions.fetch(range(HEAD_ROWS))])
    first = next(batches)
    question = Question(
        read_confidence(confidence), baseline is not None, isinstance(baseline, str)
    )
    if is_for_pages(target, first):
        batches = itertools.chain([first], batches) if partitions is None else source.batches()
        options = method, baseline, model, interval, reward_range
        return evaluate_pages(target, source, batches, question, *options)
    names = action_names(target, baseline, first)
    policy = read_policy("target", target, first, names)
    policies = [policy, *read_baseline(baseline, policy, first, names)]
    if reward_range is None:
        learners = [each for each in (target, baseline) if isinstance(each, Learner)]
        reward_range = learners[0].reward_range if learners else (0.0, 1.0)
    reward_range = coerce("reward_range", reward_range, tuple[float, float])
    reader = Reader(policy.n_actions, reward_range, source.min_prob, method != "dm", names)
    judge = Judge(policies, reader, question, method, model, interval)
    with source.progress_bar() as show:
        findings = judge.read(map(reader.read, itertools.chain([first], batches)), show)
    if partitions is not None:
        from fastcb._evaluation.cluster import judge_the_rest  # it imports narwhals

        judge_the_rest(partitions, judge, findings)
    return judge.estimate(findings)
