"""The learners over the default model against Vowpal Wabbit's own driver, with no Python."""

from collections.abc import Iterator

import fastcb
from benchmarks.peers._race import Race, simulate_seconds
from benchmarks.peers._vw import native_seconds
from benchmarks.workloads.drawn import SHAPES, problem


def races() -> Iterator[Race]:
    for shape in SHAPES:
        theirs = native_seconds("--squarecb", shape)
        for rule in (fastcb.FastCB, fastcb.SquareCB, fastcb.EpsilonGreedy):
            ours = simulate_seconds(rule(shape[1], shape[0], seed=0), problem(shape))
            yield Race(f"`{rule.__name__}`", str(shape), ours, "VW `--squarecb`", theirs)
