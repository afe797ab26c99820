"""FastCB against Vowpal Wabbit's own driver, at shapes that fit no vector or cache."""

from collections.abc import Iterator

import fastcb
from benchmarks.peers._race import Race, simulate_seconds
from benchmarks.peers._vw import native_seconds
from benchmarks.workloads.drawn import problem

ROUNDS = {(3, 2): 100_000, (17, 17): 50_000, (50, 13): 50_000, (10, 1000): 5000}
ROUNDS |= {(700, 3): 10_000, (3072, 8): 3000}


def races() -> Iterator[Race]:
    for shape, rounds in ROUNDS.items():
        ours = simulate_seconds(fastcb.FastCB(shape[1], shape[0], seed=0), problem(shape, rounds))
        theirs = native_seconds("--squarecb", shape, rounds)
        yield Race("`FastCB`", str(shape), ours, "VW `--squarecb`", theirs)
