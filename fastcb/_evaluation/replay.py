"""Replaying a learning algorithm on a log."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastcb import _core
from fastcb._arguments import coerce
from fastcb._evaluation.estimate import Estimate
from fastcb._evaluation.order import require_order
from fastcb._evaluation.piece import Piece, Reader
from fastcb._evaluation.sequence import ConfidenceSequence
from fastcb._evaluation.tally import in_reward_units, read_confidence
from fastcb._input.arrays import indices
from fastcb._input.contexts import ContextLike, Rows
from fastcb._input.log import Columns, Log, Source, counting_from
from fastcb._input.rounds import ActionFeatures, Rounds
from fastcb._input.terms import PerAction, Terms, read_terms
from fastcb._learners import players
from fastcb._learners.learner import Learner
from fastcb._learners.trainable import stream_seed


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Replay(Estimate):
    """The `Estimate` of a learner's mean reward over a replayed run, and that run.

    Attributes
    ----------
    kept : ndarray of shape (T,)
        The rows of the log that became the run's rounds.
    rewards : ndarray of shape (T,)
        Their rewards: the learning curve.
    learner : Learner
        The copy that played and learned from them.
    """

    kept: NDArray[np.intp]
    rewards: NDArray[np.float64]
    learner: Any


def replay(
    learner: Learner | players.Player,
    X: Log | ContextLike,
    actions: ArrayLike | None = None,
    rewards: ArrayLike | None = None,
    probs: ArrayLike | None = None,
    *,
    min_prob: float | None = None,
    available: ArrayLike | None = None,
    action_features: ActionFeatures = None,
    values: PerAction = None,
    costs: PerAction = None,
    confidence: float = 0.95,
    seed: int | None = 0,
) -> Replay:
    """Run a copy of `learner` on a log as if it had been live, learning as it goes.

    A row becomes a round if the learner chooses the logged action, and then with probability
    ``min_prob / prob``. On i.i.d. contexts that is a true run, of about ``min_prob * n`` rounds.
    It needs a logger that could play every action on offer. It costs at most one `choose` a row.

    Parameters
    ----------
    learner : Learner
        It is left as it is. Any object with ``choose`` and ``update`` will do. Unless it has
        ``n_actions`` and ``reward_range``, it is taken to have the log's actions, and (0, 1).
    X, actions, rewards, probs, available, action_features, confidence
        As for `evaluate`, in the order of time.
    values, costs : array_like, optional
        As for `simulate`; beside a `Log`, all its rows share them. The estimate is then of what the
        learner seeks, and the run's rewards stay plain.
    min_prob : float, optional
        The least probability that the logger gave any action. By default, the least in the log,
        which a log that streams is read twice to find.
    seed : int or None, default 0
        Fixes the copy's draws, and which rows are dropped to even out the probabilities.

    Returns
    -------
    Replay
        Its interval is the whole range if the rounds are too few for a logger that plays every
        action, since they are then no fair sample.

    References
    ----------
    .. [1] Li, Chu, Langford and Wang (2011). Unbiased offline evaluation of contextual-bandit-based
       news article recommendation algorithms.

    Examples
    --------
    >>> import fastcb, numpy as np
    >>> problem = fastcb.problems.linear(n_actions=4, n_features=8)
    >>> actions = np.random.default_rng(1).integers(4, size=20_000)
    >>> log = problem.X, actions, problem.rewards[np.arange(20_000), actions], [0.25] * 20_000
    >>> run = fastcb.replay(fastcb.FastCB(4, 8, seed=0), *log)
    >>> round(len(run.kept), -3), run.low > 0.6
    (5000, True)
    """
    if not (in_python := players.plays_in_python(learner)):
        coerce("learner", learner, Learner)
    elif values is not None or costs is not None:
        raise ValueError(
            "values or costs was given, but this learner's rounds run in Python, without them; "
            "pass a learner over a model, such as FastCB"
        )
    confidence = read_confidence(confidence)
    source = Source(Columns(X, actions, rewards, probs, available, action_features), min_prob)
    like = learner if isinstance(learner, Learner) else _stand_in(learner, source)
    reader = Reader.of(like, source)

    floor = source.min_prob or min(
        float(piece.known_probs.min()) for piece in reader.pieces(source)
    )
    # Draws that repeated the logger's would bias the run, and its seed was likely 0 as well.
    random = np.random.default_rng([stream_seed(coerce("seed", seed, int | None)), *b"replay"])
    player = players.fresh_copy(learner, int(random.integers(2**63)))
    like = player if like is learner else like

    rounds, rows, terms = [], 0, None
    with source.progress_bar() as show:
        for piece in reader.pieces(source):
            require_order(piece, "a learner depends on their order")
            terms = terms or _read_terms(like, piece, source.log is not None, values, costs)
            for block in piece.blocks():
                with counting_from(block.index):  # this checks every row
                    like.predict(block.contexts(like), **block.offer(), **_known(terms, block))
                # The coin ignores the learner's choice, so it can be tossed first.
                lucky = np.flatnonzero(random.random(len(block)) * block.known_probs < floor)
                if len(lucky):
                    part = block.take(lucky)
                    met = _play_own(player, like, part) if in_python else _play(like, part, terms)
                    played = np.asarray(part.index)[met], part.actions[met], part.own_rewards[met]
                    rounds.append(played)
                show(rows := rows + len(block))

    none = np.zeros(0, np.intp)
    kept, chosen, earned = map(np.concatenate, zip((none, none, []), *rounds, strict=True))
    if not len(kept) and floor * rows < 10:
        raise ValueError(
            f"the logger's least probability is {floor:.3g}, so none of {rows:,} rows became "
            "a round; replay a longer log, or one that was made with min_prob=, or use evaluate"
        )
    sought = (terms or Terms()).sought_by(like)
    bounds = sought.bounds(like.reward_range)
    unit = (sought.at(kept, chosen.astype(np.intp)).worth(earned) - bounds[0]) / np.ptp(bounds)
    value, low, high = (unit.mean() if len(kept) else np.nan), 0.0, 1.0
    if len(kept) and _is_fair_sample(len(kept), rows, floor):
        below, above = ConfidenceSequence(1), ConfidenceSequence(1)
        below.add(unit)
        above.add(1 - unit)
        tail = (1 - confidence) / 2
        low, high = below.lower_limit(tail), 1 - above.lower_limit(tail)
    return Replay(
        *in_reward_units(value, low, high, bounds, is_gain=False),
        method="replay",
        interval="sequence",
        confidence=confidence,
        rows=rows,
        effective_sample_size=len(kept),
        mean_weight=len(kept) / (floor * rows),
        kept=kept,
        rewards=earned,
        learner=player,
    )


def _read_terms(
    like: Learner, piece: Piece, shared: bool, values: PerAction, costs: PerAction
) -> Terms:
    if values is None and costs is None:
        return Terms()
    if piece.candidates is not None and piece.candidates.offsets is not None:
        raise ValueError(
            "values or costs was given, but the rows differ in their candidates; pass "
            "action_features of the shape (n, n_candidates, n_action_features)"
        )
    rows = Rows(np.empty((1 if shared else len(piece), 0)), shared)
    return read_terms(Rounds(rows, piece.n_actions, actions=like._actions), values, costs)


def _known(terms: Terms, piece: Piece) -> dict[str, Any]:
    return terms.at(np.asarray(piece.index))._asdict() if terms else {}


def _play(player: Learner, piece: Piece, terms: Terms) -> list[int]:
    """Learn from each row whose action the player chooses too, and return those rows."""
    rows = player._read_rows("X", piece.contexts(player), many=True)
    rounds = player._admit(player._read_rounds(rows, **piece.offer()))
    logged = rounds.named(piece.actions.astype(np.int64)).tolist()
    kept, rewards = [], piece.own_rewards.tolist()
    for row, (x, table) in enumerate(zip(rounds.rows.matrix(), _tables(rounds), strict=False)):
        mask = None if piece.available is None else piece.available[row]
        mask = mask if mask is None or table is None else mask[: table.shape[0]]
        values, costs = terms.at(piece.index[row]) if terms else terms
        action, prob = player.choose(
            x, available=mask, action_features=table, values=values, costs=costs
        )
        if action == logged[row]:
            player.update(x, action, rewards[row], prob, available=mask, action_features=table)
            kept.append(row)
    return kept


def _play_own(player: Any, like: Learner, piece: Piece) -> list[int]:
    """The same for the user's code, which gets the rows as they were logged, and is checked."""
    offered = piece.offer()
    rounds = like._read_rounds(like._read_rows("X", piece.contexts(like), many=True), **offered)
    each, kept = players.each_round(piece.X, offered.get("action_features"), rounds), []
    for row, (x, offer, cells) in enumerate(each):
        action, index, prob = players.choose(player, x, offer, cells.stop - cells.start)
        if index == piece.actions[row]:
            player.update(x, action, float(piece.own_rewards[row]), prob, **offer)
            kept.append(row)
    return kept


def _stand_in(player: Any, source: Source) -> Learner:
    """Return a learner that reads the log for an object that is none."""
    if (count := getattr(player, "n_actions", None)) is None:
        count = 1
        for batch in source.batches():
            if batch.action_features is not None:
                return players.reader_for(player, None)
            played = indices("actions", batch.actions, _core.MAX_CANDIDATES)
            count = max(count, int(played.max(initial=0)) + 1)
    return players.reader_for(player, count)


def _tables(rounds: Rounds) -> Iterator[Any]:
    """Yield the candidates of each round."""
    if rounds.candidates is None:
        return itertools.repeat(None)
    rows, per_round, offsets = rounds.candidates
    matrix = rows.matrix()
    if offsets is None and rows.n == per_round:
        return itertools.repeat(matrix)
    bounds = range(0, rows.n + 1, per_round) if offsets is None else offsets.tolist()
    return (matrix[start:stop] for start, stop in itertools.pairwise(bounds))


def _is_fair_sample(kept: int, rows: int, floor: float) -> bool:
    """If the logger gives every action `floor`, each row is kept with exactly that probability."""
    from scipy.special import bdtr

    return bool(bdtr(kept, rows, floor) > 1e-4)
