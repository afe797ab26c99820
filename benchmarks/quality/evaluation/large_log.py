"""Print the time and the peak memory of learning from a parquet log, and of evaluating on another.

Each log is one file of a million rows, listed as many times as it takes.
"""

import argparse
import resource
import sys
import tempfile
import time

import polars as pl

import fastcb
from benchmarks.workloads.logs import ACTIONS, FEATURES, log_frame


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=int, default=100, help="the rows of each log")
    copies = parser.parse_args().millions
    learner = fastcb.FastCB(ACTIONS, FEATURES, seed=0)
    steps = {"learn": learner.update_batch, "evaluate": lambda log: fastcb.evaluate(learner, log)}
    with tempfile.TemporaryDirectory() as folder:
        for seed, (name, step) in enumerate(steps.items()):
            log_frame(seed).write_parquet(path := f"{folder}/{name}.parquet")
            wall, processor = time.perf_counter(), time.process_time()
            step(fastcb.Log(pl.scan_parquet([path] * copies)))
            wall, processor = time.perf_counter() - wall, time.process_time() - processor
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            megabytes = peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
            print(f"{name}: {wall:.1f} s, {processor:.1f} s of processor, peak {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
