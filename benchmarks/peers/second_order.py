"""FastCB's second-order models against Vowpal Wabbit, and LinUCB and LinTS against MABWiser."""

from collections.abc import Iterator

import numpy as np
from mabwiser.mab import MAB, LearningPolicy

import fastcb
from benchmarks.peers._race import Race, fastest, loop_seconds, simulate_seconds
from benchmarks.peers._vw import native_seconds
from benchmarks.workloads.drawn import SHAPES, problem


def mabwiser_seconds(name: str, shape: tuple[int, int], rounds: int = 200) -> float:
    played, actions = problem(shape), list(range(shape[1]))
    X = played.X[:rounds].astype(np.float64)
    stream = list(zip(X[:, None], played.rewards[:rounds].tolist(), strict=True))
    peer = MAB(actions, getattr(LearningPolicy, name)())
    # It cannot predict before a first fit.
    peer.fit(actions, played.rewards[actions, actions], X[actions])

    def play() -> None:
        for x, rewards in stream:
            action = peer.predict(x)
            peer.partial_fit([action], [rewards[action]], x)

    return fastest(play, 3, patience=1) / rounds


def races() -> Iterator[Race]:
    full = fastcb.models.Logistic(covariance="full")
    for label, model, flags, shapes in [
        ('Logistic(covariance="full")', full, "--regcbopt", SHAPES),
        ("Kernel()", fastcb.models.Kernel(), "--regcbopt -q ::", [(32, 10)]),
    ]:
        for shape in shapes:
            learner = fastcb.FastCB(shape[1], shape[0], model=model, seed=0)
            ours = simulate_seconds(learner, problem(shape))
            theirs = native_seconds(flags, shape, 20_000)
            yield Race(f"`FastCB`, `{label}`", str(shape), ours, f"VW `{flags}`", theirs)
    for name in ("LinUCB", "LinTS"):
        for shape in SHAPES:
            ours = loop_seconds(getattr(fastcb, name)(shape[1], shape[0], seed=0), shape)
            theirs = mabwiser_seconds(name, shape)
            yield Race(f"`{name}`, Python loop", str(shape), ours, f"MABWiser `{name}`", theirs)
