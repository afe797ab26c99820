"""Evaluation on a log whose actions are numbers (Kallus and Zhou, 2018).

No logged number ever equals the target's, so the policy that is judged draws from a density. That
is always a sum of even stretches: a row's are an array (stretches, 3) of start, end and share, on a
scale where the interval is [0, 1]. The rest is as for any policy, with densities for probabilities.
"""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastcb._arguments import coerce
from fastcb._evaluation.estimate import Estimate
from fastcb._evaluation.intervals import Question
from fastcb._evaluation.judge import HEAD_ROWS, IntervalKind, Method
from fastcb._evaluation.piece import LEAST_PROB, Floats
from fastcb._evaluation.tally import Tally, read_confidence
from fastcb._evaluation.terms import Reach, Terms
from fastcb._input.arrays import first_where, numeric, one_per_row
from fastcb._input.containers import count_rows, require_rows, take
from fastcb._input.log import Columns, Source, counting_from
from fastcb._learners import marks
from fastcb._learners.continuous import Continuous
from fastcb._learners.inverse_gap import FastCB
from fastcb.models import Linear, Model

Bounds = tuple[float, float]
_BLOCK = 2**14  # rows, whose stretches are compared at once


def evaluate_numbers(
    target: Any,
    source: Source,
    confidence: float,
    method: str,
    baseline: Any,
    model: Any,
    interval: str,
    reward_range: Bounds | None,
    action_range: Bounds | None,
    bandwidth: float | None,
) -> Estimate:
    """The arguments are those of `evaluate`."""
    is_gain = baseline is not None
    question = Question(read_confidence(confidence), is_gain, isinstance(baseline, str))
    like = next((each for each in (target, baseline) if isinstance(each, Continuous)), None)
    action_range = _read_range(
        "action_range", action_range, (like.low, like.high) if like else None
    )
    reward_range = _read_range("reward_range", reward_range, like.reward_range if like else (0, 1))
    if isinstance(baseline, str) and baseline != "logger":
        raise ValueError(f"baseline is {baseline!r}; pass 'logger', a learner or its actions")
    policies = [_Policy("target", target, action_range, bandwidth)]
    if question.is_gain and not question.against_logger:
        policies.append(_Policy("baseline", baseline, action_range, bandwidth))
    if coerce("method", method, Method) == "dm":
        raise ValueError("method is 'dm', but the actions are numbers; pass 'dr', 'ips' or 'snips'")
    if model is not None and method != "dr":
        raise ValueError(f"model was given, but method={method!r} uses none; pass method='dr'")
    guide = _Guide(coerce("model", model or Linear(), Model), like) if method == "dr" else None

    tally, least, most = Tally(coerce("interval", interval, IntervalKind), question), np.inf, 0.0
    with source.progress_bar() as show:
        for columns in source.batches():
            rows = range(columns.first, columns.first + count_rows("actions", columns.actions))
            with counting_from(rows):
                log = _read(columns, action_range, reward_range, source.min_prob)
                for policy in policies:
                    policy.refuse_own_rows(columns)
            terms = _terms(policies, guide, columns.X, rows, *log)
            tally.add(terms.over_logger() if question.against_logger else terms, rows.start)
            least, most = min(least, log[2].min()), max(most, log[2].max())
            show(rows.stop)
    for policy in policies:
        if policy.actions is not None and policy.actions.ndim:
            require_rows(policy.name, len(policy.actions), tally.rows)

    floor = least if least > 1 - 1e-6 and most < 1 + 1e-6 else source.min_prob
    # The intervals expect stakes of at most 1, and only their ratio to the floor matters.
    peak, squares, _ = tally.reach
    peak = max(peak, 1)
    tally.reach = Reach(tally.reach.largest_stake / peak, squares / peak, squares)
    estimate = tally.estimate(method, reward_range, floor and min(floor, 1) / peak)
    return dataclasses.replace(estimate, policy="; ".join(map(str, policies)))


class _Policy:
    """A learner's own draws, or even ones within `bandwidth` of its best actions or given ones."""

    def __init__(self, name: str, given: Any, action_range: Bounds, bandwidth: Any) -> None:
        self.name, (self.low, self.high) = name, action_range
        self.learner = given if isinstance(given, Continuous) else None
        self.actions = None if self.learner else numeric(name, given)
        self.bandwidth = coerce("bandwidth", bandwidth, float | None)
        if self.bandwidth is None and self.learner is None:
            raise TypeError(
                f"bandwidth is missing, but no logged action equals those of {name}; pass how far "
                f"from them a row still counts, such as {(self.high - self.low) / 20:g}"
            )
        if self.bandwidth is not None and not self.bandwidth >= 1e-9 * (self.high - self.low):
            raise ValueError(
                f"bandwidth is {bandwidth}; pass a positive one, in the actions' units"
            )
        if self.learner and (self.learner.low, self.learner.high) != action_range:
            raise ValueError(
                f"{name} plays from {self.learner.low} to {self.learner.high}, but the log's "
                f"action_range is {action_range}; build it with that interval"
            )
        if self.actions is not None:
            if self.actions.ndim > 1:
                raise ValueError(f"{name} has shape {self.actions.shape}; pass one action a row")
            _require_within(name, self.actions, "action_range", action_range)

    def __str__(self) -> str:
        if self.bandwidth is None:
            return f"the {self.name} draws as its choose does"
        center = "its best action" if self.learner else "the action given"
        return (
            f"the {self.name} draws evenly from the actions within {self.bandwidth:g} of {center}"
        )

    def refuse_own_rows(self, columns: Columns) -> None:
        if self.learner is None or columns.first:
            return
        X, actions, rewards = (take(each, slice(0, marks.SEARCHED_ROWS)) for each in columns[:3])
        played, paid = (np.asarray(each, float).ravel() for each in (actions, rewards))
        # A fresh row all but never repeats a number.
        if marks.has_seen(self.learner, X, played, paid, np.full(len(played), 1e-3)):
            raise ValueError(
                f"{self.name} was trained on rows of this log, which would flatter it; pass other "
                "rows (split_log cuts a log in two)"
            )

    def stretches(self, X: Any, rows: range) -> Floats:
        if self.learner is not None:
            rounds = self.learner._read_many(X, like=rows)
            if self.bandwidth is None:
                return np.asarray(self.learner._ask(rounds, "stretches"))
            centers = self.learner._ask(rounds, "predict")
        elif self.actions is not None and self.actions.ndim:
            require_rows(self.name, min(len(self.actions), rows.stop), rows.stop)
            centers = self.actions[rows.start : rows.stop]
        else:
            centers = np.full(len(rows), self.actions)
        ends = centers[:, None] - self.low + np.multiply([-1, 1], self.bandwidth)
        ends = np.clip(ends / (self.high - self.low), 0, 1)
        return np.column_stack([ends, np.ones(len(rows))])[:, None]


class _Guide:
    """Predicts the reward near the policies' actions, from the rows before those that it judges."""

    def __init__(self, model: Model, like: Continuous | None) -> None:
        columns: Any = {"categorical": like.categorical, "text": like.text} if like else {}
        self.learner = FastCB(1, model=model, seed=0, **columns)

    def predict_then_learn(
        self, X: Any, rewards: Floats, weights: Floats, *, learn: bool
    ) -> Floats:
        trained = self.learner.rounds > 0
        predicted = np.broadcast_to(
            self.learner.scores(X).ravel() if trained else 0.5, len(rewards)
        )
        if learn and weights.any():
            # Capped, since a poor model only costs variance.
            counts = np.minimum(weights / weights[weights > 0].mean(), 10)
            counts[counts < 1e-3] = 0
            self.learner.update_batch(X, np.zeros(len(rewards), int), rewards, weights=counts)
        return predicted


def _terms(
    policies: list[_Policy],
    guide: _Guide | None,
    X: Any,
    rows: range,
    actions: Floats,
    rewards: Floats,
    densities: Floats,
) -> Terms:
    parts = []
    for block in _growing_blocks(rows):
        local = slice(block.start - rows.start, block.stop - rows.start)
        contexts, paid = take(X, local), rewards[local]
        with counting_from(block):
            each = [policy.stretches(contexts, block) for policy in policies]
        logged = np.maximum(densities[local], LEAST_PROB)
        weights = [_density(one, actions[local, None])[:, 0] / logged for one in each]

        # Between neighbouring ends, every density is constant.
        ends = np.sort(np.concatenate(each, axis=1)[:, :, :2].reshape(len(block), -1))
        widths, middles = np.diff(ends), (ends[:, 1:] + ends[:, :-1]) / 2
        heights = [_density(one, middles) * (widths > 0) for one in each]
        stakes = np.abs(heights[0] - sum(heights[1:]))
        reach = Reach(float(stakes.max()), float(np.vdot(widths, stakes**2)))

        robust = None
        if guide is not None:
            relevance, learn = np.sum(weights, axis=0), block.start < HEAD_ROWS
            predicted = guide.predict_then_learn(contexts, paid, relevance, learn=learn)
            net = weights[0] - sum(weights[1:])
            robust = net * (paid - predicted) + predicted * (len(policies) == 1)
        if len(policies) == 1:
            parts.append(Terms.of_policy(paid, weights[0], robust, reach))
        else:
            agreement = np.maximum(1 - (widths * stakes).sum(axis=1) / 2, 0)
            parts.append(Terms.of_pair(paid, weights, agreement, robust, reach))
    return Terms.join(parts, slice(None))


def _growing_blocks(rows: range) -> Iterator[range]:
    start = rows.start
    while start < rows.stop:
        stop = min(start + min(max(start // 2, 32), _BLOCK), rows.stop)
        yield range(start, stop)
        start = stop


def _density(stretches: Floats, places: Floats) -> Floats:
    """Return each row's density at its own places."""
    total = np.zeros(places.shape)
    for start, end, share in stretches.transpose(1, 2, 0)[..., None]:
        total += share / np.maximum(end - start, 1e-300) * ((start <= places) & (places <= end))
    return total


def _read(
    columns: Columns, action_range: Bounds, reward_range: Bounds, min_prob: float | None
) -> tuple[Floats, Floats, Floats]:
    """Return the actions, the rewards and the densities, on unit scales."""
    Continuous._refuse_offer(available=columns.available, action_features=columns.action_features)
    if columns.probs is None:
        raise TypeError("probs is missing; pass the density with which each action was drawn")
    if not (count := count_rows("actions", columns.actions)):
        raise ValueError("actions has no rows; pass a log that has some")
    if columns.X is not None:
        require_rows("X", count_rows("X", columns.X), count)
    actions, rewards, densities = (
        one_per_row(name, getattr(columns, name), count).astype(float)
        for name in ("actions", "rewards", "probs")
    )
    _require_within("actions", actions, "action_range", action_range)
    _require_within("rewards", rewards, "reward_range", reward_range)
    if (faulty := ~((densities > 0) & (densities < np.inf))).any():
        raise ValueError(f"{first_where('probs', densities, faulty)}; pass positive densities")
    width = action_range[1] - action_range[0]
    if min_prob and (faulty := densities * width < min_prob * (1 - 1e-6)).any():
        raise ValueError(
            f"{first_where('probs', densities, faulty)}, below min_prob={min_prob} over the "
            f"interval's length of {width}; pass the logger's own min_prob, or none"
        )
    unit_rewards = (rewards - reward_range[0]) / (reward_range[1] - reward_range[0])
    return (actions - action_range[0]) / width, unit_rewards, densities * width


def _read_range(name: str, given: Any, default: Bounds | None) -> Bounds:
    if given is None and default is None:
        raise TypeError(f"{name} is missing; pass the least and the greatest possible action")
    low, high = coerce(name, default if given is None else given, tuple[float, float])
    if not 0 < high - low < np.inf:
        raise ValueError(f"{name} is {given}; pass finite bounds (low, high) with low < high")
    return low, high


def _require_within(name: str, values: Floats, range_name: str, bounds: Bounds) -> None:
    if (faulty := ~((values >= bounds[0]) & (values <= bounds[1]))).any():
        raise ValueError(
            f"{first_where(name, values, faulty)}, outside {range_name}={bounds}; pass values "
            "within it, or a wider one"
        )
