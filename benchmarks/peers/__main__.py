"""Print fastcb's speed beside that of its peers, both measured in this run."""

import argparse
import importlib
import pkgutil

from threadpoolctl import threadpool_limits

from benchmarks import peers
from benchmarks.peers._race import print_races


def main() -> None:
    groups = [m.name for m in pkgutil.iter_modules(peers.__path__) if not m.name.startswith("_")]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    parser.add_argument("groups", nargs="*", default=groups, help=f"any of: {' '.join(groups)}")
    chosen = parser.parse_args().groups
    importlib.import_module("scipy.linalg")  # so that the limit below reaches its BLAS too
    with threadpool_limits(1):
        modules = (importlib.import_module(f"benchmarks.peers.{group}") for group in chosen)
        print_races(race for module in modules for race in module.races())


main()
