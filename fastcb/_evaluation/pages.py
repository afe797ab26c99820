"""Off-policy evaluation of pages.

With a reward for each slot, a page's value is the sum of its slots' values, and each slot is a
bandit's log. The slots of one page are not independent, so the interval is made from pages.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastcb._arguments import coerce
from fastcb._evaluation.estimate import Estimate
from fastcb._evaluation.intervals import Question
from fastcb._evaluation.judge import Findings, Judge
from fastcb._evaluation.piece import Floats, Piece, Reader
from fastcb._evaluation.pseudo_inverse import pseudo_inverse
from fastcb._evaluation.tally import Tally
from fastcb._evaluation.targets import Policy, read_policy
from fastcb._evaluation.terms import Reach, Terms
from fastcb._input.arrays import numeric, one_per_slot, unnested
from fastcb._input.containers import count_rows
from fastcb._input.log import Columns, Source, counting_from
from fastcb._input.rounds import is_ragged
from fastcb._learners.ranker import Ranker


def is_for_pages(target: Any, first: Columns) -> bool:
    """Whether the target is a ranker, or has probabilities for each slot."""
    depth = 0
    while isinstance(target, list | tuple) and target:
        target, depth = target[0], depth + 1
    depth += len(getattr(target, "shape", ()))
    return isinstance(target, Ranker) or depth == (2 if is_ragged(first.action_features) else 3)


class RankerSlot(NamedTuple):
    """The policy that fills one slot of a ranker's pages."""

    learner: Any
    slot: int

    @property
    def n_actions(self) -> int | None:
        return self.learner.n_actions  # type: ignore[no-any-return]

    def probabilities(self, piece: Piece) -> Floats:
        with counting_from(piece.index):
            pages = self.learner.probabilities(piece.contexts(self.learner), **piece.offer())
        chances = np.ascontiguousarray(pages[..., self.slot, :])
        return chances if piece.candidates is None else piece.candidates.pad(chances)


class PageLog:
    """A log of pages in memory, and the policies that are judged on it."""

    def __init__(
        self,
        source: Source,
        batches: Iterator[Columns],
        policies: dict[str, Any],
        reward_range: tuple[float, float] | None,
        *,
        needs_probs: bool = True,
    ) -> None:
        listed = list(batches)
        self.rankers = {name: p for name, p in policies.items() if isinstance(p, Ranker)}
        known = list(self.rankers.values())
        if len({ranker.actions for ranker in known}) > 1:
            raise ValueError("baseline has other actions than target; pass the same names to both")
        names = known[0]._actions if known else None
        layers = [_by_slot(name, policy, listed[0], names) for name, policy in policies.items()]
        self.slots = len(layers[0])
        if len({(len(each), each[0].n_actions or layers[0][0].n_actions) for each in layers}) > 1:
            raise ValueError(
                "baseline has other slots or actions than target; pass the same to both"
            )
        self.policies: list[Sequence[Policy]] = list(zip(*layers, strict=True))
        self.has_slot_rewards = numeric("rewards", unnested(listed[0].rewards)).ndim != 1
        if reward_range is None:
            low, high = known[0].reward_range if known else (0.0, 1.0)
            parts = self.slots if known and not self.has_slot_rewards else 1
            reward_range = low * parts, high * parts
        reward_range = coerce("reward_range", reward_range, tuple[float, float])
        self.reader = Reader(layers[0][0].n_actions, reward_range, source.min_prob, needs_probs)
        self.batches = [self._read(columns, names) for columns in listed]
        self.start, self.rows = 0, sum(len(columns.actions) for columns in self.batches)

    def _read(self, columns: Columns, names: Any) -> Columns:
        """Check the shapes, and turn names into indices."""
        rows = count_rows("actions", actions := unnested(columns.actions))
        available = columns.available
        if names is not None:
            actions = names.indices("actions", actions)
            if available is not None and not is_ragged(columns.action_features):
                available = names.offer(available, len(names.names))
        rewards = numeric("rewards", unnested(columns.rewards))
        if self.has_slot_rewards:
            rewards = one_per_slot("rewards", rewards, rows, self.slots)
        probs = columns.probs
        return columns._replace(
            actions=one_per_slot("actions", actions, rows, self.slots),
            rewards=rewards,
            probs=None if probs is None else one_per_slot("probs", probs, rows, self.slots),
            available=available,
        )

    def pieces(self, slot: int) -> Iterator[Piece]:
        """Yield one slot's log, from the row `start` on."""
        for columns in self.batches:
            if (skipped := max(self.start - columns.first, 0)) < len(columns.actions):
                piece = self._piece(columns, slot)
                yield piece.take(slice(skipped, None)) if skipped else piece

    def _piece(self, columns: Columns, slot: int) -> Piece:
        """A whole page's reward stands for each slot's."""
        actions, rewards, probs = (
            part if part is None or part.ndim == 1 else np.ascontiguousarray(part[:, slot])
            for part in (columns.actions, columns.rewards, columns.probs)
        )
        if self.has_slot_rewards:  # one that was not seen earned nothing
            rewards = np.where(np.isnan(rewards), np.clip(0, *self.reader.reward_range), rewards)
        try:
            return self.reader.read(columns._replace(actions=actions, rewards=rewards, probs=probs))
        except ValueError as error:
            raise ValueError(f"in slot {slot}, {error}") from None

    def train_on_first_half(self, ranker: Ranker) -> Ranker:
        """Teach a ranker, and make it the policy that is judged on the other half."""
        if self.rows < 2:
            raise ValueError("actions has one page; pass some to learn from and some to judge on")
        self.start = self.rows // 2
        for columns in self.batches:
            if (count := self.start - columns.first) > 0:
                piece, pages = (
                    self._piece(columns, 0).take(slice(0, count)),
                    columns.actions[:count],
                )
                pages = ranker._actions.named(pages) if ranker._actions else pages
                feedback = pages, columns.rewards[:count], columns.probs[:count]
                with counting_from(piece.index):
                    ranker.update_batch(piece.contexts(ranker), *feedback, **piece.offer())
        self.policies = [[RankerSlot(ranker, slot)] for slot in range(self.slots)]
        return ranker

    def trained_on_it(self) -> str | None:
        """Name a ranker that has learned rows of this log."""
        first = next(self.pieces(0))
        return next((name for name, each in self.rankers.items() if first.was_seen_by(each)), None)


def _by_slot(name: str, policy: Any, first: Columns, names: Any) -> list[Policy]:
    if isinstance(policy, Ranker):
        policy._reader_for(first.action_features)
        return [RankerSlot(policy, slot) for slot in range(policy.slots)]
    if not is_for_pages(policy, first) or not (table := numeric(name, policy)).size:
        raise ValueError(
            f"{name} is {policy!r:.80}; pass a Ranker, or (n, slots, n_actions) probabilities"
        )
    layers = np.moveaxis(table, -2, 0)
    return [read_policy(f"{name}[:, {j}]", each, first, names) for j, each in enumerate(layers)]


class _SlotJudge(Judge):
    """It keeps each row's terms."""

    kept: list[tuple[Any, Terms]]

    def _terms(self, block: Piece, findings: Findings, *, in_head: bool) -> Terms:
        terms = super()._terms(block, findings, in_head=in_head)
        self.kept.append((block.index, terms))
        return terms


class Verdict(NamedTuple):
    """What the slots of a log say."""

    page: Estimate
    slots: list[Estimate]


def judge_slots(
    log: PageLog, question: Question, method: str, model: Any, interval: str
) -> Verdict:
    estimates, floors, in_order = [], [], True
    total: Terms | None = None
    for slot, policies in enumerate(log.policies):
        judge = _SlotJudge(
            policies, log.reader, question, method, _slot_of(model, slot, log), interval
        )
        judge.kept = []
        findings = judge.read(log.pieces(slot), lambda _: None)
        estimates.append(judge.estimate(findings))
        floor = judge.floor(findings)
        floors.append(floor if floor and findings.tally.bears_out(floor) else 0)
        in_order &= judge.in_order
        rows, parts = zip(*judge.kept, strict=True)
        total = _add_share(total, Terms.join(parts, np.argsort(np.concatenate(rows))), log.slots)
    assert total is not None
    tally = Tally(interval, question)
    tally.add(total, 0)
    low, high = log.reader.reward_range
    page = tally.estimate(
        method, (low * log.slots, high * log.slots), min(floors) or None, in_order=in_order
    )
    page = replace(
        page,
        value=page.value if method == "dr" else sum(each.value for each in estimates),
        effective_sample_size=min(each.effective_sample_size for each in estimates),
        mean_weight=max((each.mean_weight for each in estimates), key=lambda mean: abs(mean - 1)),
    )
    return Verdict(page, estimates)


def _slot_of(model: Any, slot: int, log: PageLog) -> Any:
    """Predictions may differ by slot, as a target's probabilities do."""
    if not is_for_pages(model, log.batches[0]):
        return model
    if (table := numeric("model", model)).shape[-2] != log.slots:
        raise ValueError(f"model has shape {table.shape}; pass predictions for {log.slots} slots")
    return table[..., slot, :]


def _add_share(total: Terms | None, terms: Terms, slots: int) -> Terms:
    """Add one slot to the mean of all, which is at best as steady as with independent slots."""
    largest, squares, even_squares = terms.reach
    columns = [None if column is None else column / slots for column in terms[:-1]]
    reach = Reach(largest, squares / slots, even_squares / slots**2)
    if total is not None:
        pairs = zip(total[:-1], columns, strict=True)
        columns = [None if a is None or b is None else a + b for a, b in pairs]
        reach = reach.plus(total.reach)
    return Terms(*columns, reach)  # type: ignore[arg-type, call-arg]


def evaluate_pages(
    target: Any,
    source: Source,
    batches: Iterator[Columns],
    question: Question,
    method: str,
    baseline: Any,
    model: Any,
    interval: str,
    reward_range: tuple[float, float] | None,
) -> Estimate:
    if isinstance(baseline, str) and baseline != "logger":
        raise ValueError(f"baseline is {baseline!r}; pass 'logger', a Ranker or probabilities")
    if interval == "likelihood":
        raise ValueError("interval is 'likelihood', which needs one weight a row; pass 'betting'")
    policies = {"target": target}
    if question.is_gain and not question.against_logger:
        policies["baseline"] = baseline
    log = PageLog(source, batches, policies, reward_range, needs_probs=method != "dm")
    if name := log.trained_on_it():
        raise ValueError(
            f"{name} was trained on rows of this log, which would flatter it; pass other rows "
            "(split_log cuts a log in two)"
        )
    if log.has_slot_rewards:
        return judge_slots(log, question, method, model, interval).page
    if method not in ("dr", "ips") or model is not None or interval not in ("betting", "sequence"):
        raise ValueError(
            "rewards has one value for a whole page, which takes the pseudo-inverse estimator; "
            "leave out method and model, and pass interval='betting' or 'sequence'"
        )
    pieces = zip(*map(log.pieces, range(log.slots)), strict=True)
    return pseudo_inverse(pieces, log.policies, question, interval)
