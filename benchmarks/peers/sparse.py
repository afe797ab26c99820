"""FastCB against Vowpal Wabbit on sparse rows. `quality.sparse` does the same on files."""

from collections.abc import Iterator

from numpy.typing import NDArray
from scipy.sparse import csr_array

import fastcb
from benchmarks.peers._race import Race, fastest
from benchmarks.peers._vw import DataFile
from benchmarks.workloads.drawn import word_counts

FLAGS = ["--squarecb", "--regcbopt --mellowness 0.0001 -l 4"]
ROUNDS = 20_000


def our_seconds(X: csr_array, rewards: NDArray) -> float:
    """Seconds per round, with construction and input checks included."""
    learner = fastcb.FastCB(rewards.shape[1], X.shape[1], seed=0)
    return fastest(lambda: fastcb.simulate(learner.clone(), X, rewards)) / len(rewards)


def vw_seconds(whole: DataFile, empty: DataFile, flags: str) -> float:
    """Seconds for a file, read from the cache, with start-up subtracted."""
    return fastest(lambda: whole.loss(flags), 3) - fastest(lambda: empty.loss(flags), 3)


def races() -> Iterator[Race]:
    for width, n_actions in [(2**11, 10), (2**14, 10), (2**20, 10), (2**20, 100)]:
        X, y = word_counts(ROUNDS, width, n_actions)
        ours = our_seconds(X, fastcb.problems.from_labels(y))
        files = DataFile(X, y, n_actions), DataFile(X[:1], y[:1], n_actions)
        theirs = vw_seconds(*files, FLAGS[0]) / ROUNDS
        case = f"20 non-zeros of ({width}, {n_actions})"
        yield Race("`FastCB`", case, ours, f"VW `{FLAGS[0]}`", theirs)
