"""Online Cover against Vowpal Wabbit's, both with four policies."""

from collections.abc import Iterator

import fastcb
from benchmarks.peers._race import Race, simulate_seconds
from benchmarks.peers._vw import native_seconds
from benchmarks.workloads.drawn import SHAPES, problem

FLAGS = "--cover 4"


def races() -> Iterator[Race]:
    for shape in SHAPES:
        ours = simulate_seconds(fastcb.OnlineCover(shape[1], shape[0], seed=0), problem(shape))
        theirs = native_seconds(FLAGS, shape, 20_000)
        yield Race("`OnlineCover`", str(shape), ours, f"VW `{FLAGS}`", theirs)
