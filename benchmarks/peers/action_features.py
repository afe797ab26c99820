"""Action features against Vowpal Wabbit, both with every product of context and action."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import vowpalwabbit
from numpy.typing import NDArray
from scipy.special import expit

import fastcb
from benchmarks.peers._race import Race, fastest
from benchmarks.peers._vw import features_text

WIDTH = 20  # of a context, and of an action's row
ROUNDS = {10: 20_000, 100: 5_000, 1000: 2_000}  # for each number of candidates
FLAGS = "--cb_explore_adf --squarecb -q UA"


class Shop(NamedTuple):
    X: NDArray
    items: NDArray
    offered: NDArray  # each round's candidates, as indices of items
    means: NDArray
    rewards: NDArray

    def regret(self, actions: NDArray) -> float:
        return float(np.mean(self.means.max(1) - self.means[np.arange(len(actions)), actions]))


def shop(rounds: int, candidates: int, seed: int = 0) -> Shop:
    """Clicks whose logit is an item's own appeal plus a bilinear match with the context."""
    random = np.random.default_rng(seed)
    X = random.standard_normal((rounds, WIDTH), dtype=np.float32)
    items = random.standard_normal((5000, WIDTH), dtype=np.float32)
    match = random.normal(size=(WIDTH, WIDTH)) / WIDTH
    slopes = X @ match + random.normal(size=WIDTH) / (2 * np.sqrt(WIDTH))
    offered = np.array([random.choice(len(items), candidates, replace=False) for _ in X])
    means = expit(np.einsum("tkm,tm->tk", items[offered], slopes.astype(np.float32)) - 1.5)
    return Shop(X, items, offered, means, (random.random(means.shape) < means).astype(np.float32))


def _write(path: Path, played: Shop, labels: Iterable[list[str]]) -> None:
    items = [f" |A {features_text(item)}\n" for item in played.items.tolist()]
    with path.open("w") as file:
        for x, offered, row in zip(played.X.tolist(), played.offered, labels, strict=False):
            file.write(f"shared |U {features_text(x)}\n")
            file.writelines(label + items[i] for label, i in zip(row, offered, strict=True))
            file.write("\n")


def _run(flags: str) -> None:
    vowpalwabbit.Workspace(f"{flags} {FLAGS} --quiet").finish()


def vw_actions(played: Shop, folder: Path) -> NDArray:
    """Let VW play the rounds as a bandit."""
    costs = ([f"{a}:{1 - r:g}" for a, r in enumerate(row, 1)] for row in played.rewards.tolist())
    _write(folder / "bandit", played, costs)
    _run(f"-d {folder}/bandit --cbify_ldf -p {folder}/actions")
    return np.loadtxt(folder / "actions").reshape(played.rewards.shape).argmax(axis=1)


def vw_seconds(played: Shop, actions: NDArray, folder: Path) -> float:
    """Seconds per round on a log of those actions, read from the cache, less the start-up."""
    labels = [[""] * played.rewards.shape[1] for _ in actions]
    for row, action, rewards in zip(labels, actions, played.rewards, strict=True):
        row[action] = f"0:{1 - rewards[action]:g}:0.5"

    def seconds(name: str, rows: list[list[str]]) -> float:
        _write(folder / name, played, rows)
        _run(f"-d {folder / name} -c")  # writes the cache
        return fastest(lambda: _run(f"-d {folder / name} -c"), 3)

    return (seconds("log", labels) - seconds("start", labels[:1])) / len(actions)


def races() -> Iterator[Race]:
    for candidates, rounds in ROUNDS.items():
        played = shop(rounds, candidates)
        rows = played.items[played.offered]

        def play(played: Shop = played, rows: NDArray = rows) -> fastcb.Run:
            learner = fastcb.FastCB(None, WIDTH, n_action_features=WIDTH, seed=0)
            return fastcb.simulate(learner, played.X, played.rewards, action_features=rows)

        with tempfile.TemporaryDirectory() as folder:
            actions = vw_actions(played, Path(folder))
            theirs = vw_seconds(played, actions, Path(folder))
        yield Race(
            f"`FastCB`, regret {played.regret(play().actions):.3f}",
            f"{candidates:,} candidates",
            fastest(play) / rounds,
            f"VW `{FLAGS}`, regret {played.regret(actions):.3f}",
            theirs,
        )
