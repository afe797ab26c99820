"""Learning from a parquet log, and evaluating on one, against VW reading its own cache."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl
import vowpalwabbit

import fastcb
from benchmarks.peers._race import Race, fastest
from benchmarks.peers._vw import features_text
from benchmarks.workloads.logs import ACTIONS, FEATURES, FILE_ROWS, log_frame

COPIES, VW_ROWS = 5, 100_000
VW_FLAGS = "--cb_adf -q sa"  # a weight for each feature and action, as fastcb has


def write_for_vw(frame: pl.DataFrame, path: Path) -> None:
    with path.open("w") as file:
        for *x, played, reward, prob in frame.iter_rows():
            file.write(f"shared |s {features_text(x)}\n")
            for action in range(ACTIONS):
                file.write(f"{f'0:{-reward}:{prob} ' * (action == played)}|a a{action}\n")
            file.write("\n")


def vw_seconds(folder: str, flags: str) -> float:
    """Seconds per row, with start-up subtracted. The first of the runs writes the cache."""

    def run(name: str) -> None:
        vowpalwabbit.Workspace(f"-d {folder}/{name}.vw -c --quiet {VW_FLAGS} {flags}").finish()

    whole, empty = (fastest(partial(run, name), 3, patience=60) for name in ("whole", "empty"))
    return (whole - empty) / VW_ROWS


def races() -> Iterator[Race]:
    with tempfile.TemporaryDirectory() as folder:
        logs = []
        for seed in range(2):
            (frame := log_frame(seed)).write_parquet(path := f"{folder}/{seed}.parquet")
            logs.append(fastcb.Log(pl.scan_parquet([path] * COPIES), progress=False))
        write_for_vw(frame[:VW_ROWS], Path(folder, "whole.vw"))
        write_for_vw(frame[:1], Path(folder, "empty.vw"))
        learner = fastcb.FastCB(ACTIONS, FEATURES, seed=0)
        for name, call, flags in [
            ("`update_batch`", partial(learner.update_batch, logs[0]), ""),
            ("`evaluate`", partial(fastcb.evaluate, learner, logs[1]), "-t"),
        ]:
            case, peer = f"parquet, {FEATURES, ACTIONS}", f"VW `{f'{VW_FLAGS} {flags}'.strip()}`"
            ours = fastest(call, 3) / (COPIES * FILE_ROWS)
            yield Race(name, case, ours, peer, vw_seconds(folder, flags))
