"""Network and Ensemble against Vowpal Wabbit's own driver, with no Python."""

from collections.abc import Iterator

import fastcb
from benchmarks.peers._race import Race, simulate_seconds
from benchmarks.peers._vw import native_seconds
from benchmarks.workloads.drawn import problem
from fastcb.models import Ensemble, Network

SHAPE = (32, 10)


def races() -> Iterator[Race]:
    networks = fastcb.policies.Regression(Network())
    for name, rule, part, flags in [
        ("`FastCB`, `Network()`", fastcb.FastCB, {"model": Network()}, "--squarecb"),
        ("`FastCB`, `Ensemble()`", fastcb.FastCB, {"model": Ensemble()}, "--regcbopt -q ::"),
        ("`ILTCB`, `Regression(Network())`", fastcb.ILTCB, {"policies": networks}, "--cover 4"),
    ]:
        ours = simulate_seconds(rule(SHAPE[1], SHAPE[0], seed=0, **part), problem(SHAPE))
        yield Race(name, str(SHAPE), ours, f"VW `{flags}`", native_seconds(flags, SHAPE, 20_000))
