"""FastCB against Vowpal Wabbit on a raw table. Only fastcb's time includes encoding the rows.

`benchmarks.quality.tables --speed` does the same on files.
"""

import re
from collections.abc import Iterator

import pandas as pd
from numpy.typing import NDArray

import fastcb
from benchmarks.peers._race import Race, fastest
from benchmarks.peers._vw import DataFile, loop_seconds
from benchmarks.workloads.tables import as_dicts, census

FLAGS = "--squarecb"
LOOP_ROUNDS = 5000


def vw_features(row: dict) -> str:
    """Strings as column=value, numbers as column:value, and gaps left out."""

    def word(text: str) -> str:
        return re.sub(r"[\s:|]", "_", text)

    return " ".join(
        word(f"{name}={cell}") if isinstance(cell, str) else f"{word(name)}:{cell:.7g}"
        for name, cell in row.items()
        if cell
    )


def table_races(case: str, frame: pd.DataFrame, labels: NDArray) -> Iterator[Race]:
    rewards, rows = fastcb.problems.from_labels(labels), as_dicts(frame)
    n_actions, lines = rewards.shape[1], list(map(vw_features, rows))
    stream = list(zip(rows[:LOOP_ROUNDS], rewards.tolist(), strict=False))

    def play() -> None:
        learner = fastcb.FastCB(n_actions, seed=0)
        for x, paid in stream:
            action, prob = learner.choose(x)
            learner.update(x, action, paid[action], prob)

    theirs = loop_seconds(lines[:LOOP_ROUNDS], rewards)
    yield Race("`FastCB`, Python loop over dicts", case, fastest(play) / len(stream), "VW", theirs)

    ours = fastest(lambda: fastcb.simulate(fastcb.FastCB(n_actions, seed=0), frame, rewards), 9)
    whole, empty = (DataFile(lines[:n], labels[:n], n_actions) for n in (len(rows), 1))
    theirs = fastest(lambda: whole.loss(FLAGS), 3) - fastest(lambda: empty.loss(FLAGS), 3)
    yield Race("`FastCB`, pandas", case, ours / len(rows), f"VW `{FLAGS}`", theirs / len(rows))


def races() -> Iterator[Race]:
    return table_races("14 raw columns", *census(20_000))
