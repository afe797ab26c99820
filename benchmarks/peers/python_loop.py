"""A plain Python loop of choosing and learning. Each library's inputs are made beforehand."""

from collections.abc import Iterator

import gittins
import numpy as np

import fastcb
from benchmarks.peers import _vw
from benchmarks.peers._race import Race, fastest, loop_seconds
from benchmarks.workloads.drawn import SHAPES, problem

ROUNDS = 2000


def vw_seconds(shape: tuple[int, int]) -> float:
    played = problem(shape)
    features = list(map(_vw.features_text, played.X[:ROUNDS].tolist()))
    return _vw.loop_seconds(features, played.rewards[:ROUNDS])


def gittins_seconds(shape: tuple[int, int]) -> float:
    played = problem(shape)
    contexts = [{f"f{j}": value for j, value in enumerate(x)} for x in played.X[:ROUNDS].tolist()]
    stream = list(zip(contexts, played.rewards[:ROUNDS].tolist(), strict=True))
    candidates = [(str(action), {}) for action in range(shape[1])]
    # The smallest table with a slot for each weight, since a larger one is slower.
    peer = gittins.create(bits=((shape[0] + 1) * shape[1]).bit_length(), horizon=60.0)

    def play() -> None:
        for context, rewards in stream:
            record = gittins.decide(peer, context, candidates, 0.0, "race")
            gittins.learn(peer, record.decision_id, rewards[record.chosen], 0.0)

    return fastest(play, 3, patience=1) / ROUNDS


def races() -> Iterator[Race]:
    for shape in SHAPES:
        theirs, peer = min((vw_seconds(shape), "VW"), (gittins_seconds(shape), "gittins"))
        for dtype in (np.float32, np.float64):
            ours = loop_seconds(fastcb.FastCB(shape[1], shape[0], seed=0), shape, dtype=dtype)
            name = f"`FastCB`, Python loop, {dtype.__name__}"
            yield Race(name, str(shape), ours, peer, theirs)
