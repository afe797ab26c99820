"""Print fastcb's speed beside that of its peers, both measured in this run."""

import argparse
import importlib
import pkgutil

from threadpoolctl import threadpool_limits

import fastcb
from benchmarks import peers


def microseconds(seconds: float) -> str:
    """To three digits, and never with an exponent."""
    return f"{float(f'{seconds * 1e6:.3g}'):,.10g}"


def main() -> None:
    groups = [m.name for m in pkgutil.iter_modules(peers.__path__) if not m.name.startswith("_")]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    parser.add_argument("groups", nargs="*", default=groups, help=f"any of: {' '.join(groups)}")
    chosen = parser.parse_args().groups
    importlib.import_module("scipy.linalg")  # so that the limit below reaches its BLAS too
    print(f"Microseconds per round, one thread, {fastcb.instruction_set()}\n")
    print("| fastcb | case | time | peer | its time | speed-up |\n|---|---|--:|---|--:|--:|")
    with threadpool_limits(1):
        for group in chosen:
            for race in importlib.import_module(f"benchmarks.peers.{group}").races():
                print(
                    f"| {race.name} | {race.case} | {microseconds(race.ours)} | {race.peer} "
                    f"| {microseconds(race.theirs)} | {race.theirs / race.ours:.1f}x |",
                    flush=True,
                )


main()
