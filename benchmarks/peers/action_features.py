"""Action features against Vowpal Wabbit, both with every product of context and action."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import vowpalwabbit
from numpy.typing import NDArray

import fastcb
from benchmarks.peers._race import Race, fastest
from benchmarks.peers._vw import features_text
from benchmarks.workloads.drawn import SHOP_WIDTH, Shop, shop

ROUNDS = {10: 20_000, 100: 4_000, 1000: 1_000}  # for each number of candidates
FLAGS = "--cb_explore_adf --squarecb -q UA"


def vw_play(played: Shop) -> tuple[NDArray, list[str]]:
    """Let VW play the rounds, and return its actions and its log.

    It is driven from Python, because under its own --cbify_ldf it has twice the regret.
    """
    workspace, random = vowpalwabbit.Workspace(f"{FLAGS} --quiet"), np.random.default_rng(0)
    items = [f" |A {features_text(item)}" for item in played.items.tolist()]
    actions, log = [], []
    for x, offered, rewards in zip(played.X.tolist(), played.offered, played.rewards, strict=True):
        lines = [f"shared |U {features_text(x)}", *(items[i] for i in offered)]
        p = np.array(workspace.predict(lines))
        action = random.choice(len(p), p=p / p.sum())
        lines[action + 1] = f"0:{1 - rewards[action]:g}:{p[action]:.7g}{lines[action + 1]}"
        workspace.learn(lines)
        actions.append(action)
        log.append("\n".join(lines) + "\n\n")
    workspace.finish()
    return np.array(actions), log


def vw_seconds(log: list[str]) -> float:
    """Seconds per round of VW's own driver, reading its cache, with start-up subtracted."""

    def seconds(rounds: list[str]) -> float:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "log").write_text("".join(rounds))

            def run() -> None:
                vowpalwabbit.Workspace(f"-d {folder}/log -c {FLAGS} --quiet").finish()

            run()  # writes the cache
            return fastest(run, 3)

    return (seconds(log) - seconds(log[:1])) / len(log)


def races() -> Iterator[Race]:
    for candidates, rounds in ROUNDS.items():
        played = shop(rounds, candidates)
        rows = played.items[played.offered]

        def play(played: Shop = played, rows: NDArray = rows) -> fastcb.Run:
            learner = fastcb.FastCB(None, SHOP_WIDTH, n_action_features=SHOP_WIDTH, seed=0)
            return fastcb.simulate(learner, played.X, played.rewards, action_features=rows)

        actions, log = vw_play(played)
        yield Race(
            f"`FastCB`, regret {played.regret(play().actions):.3f}",
            f"{candidates:,} candidates",
            fastest(play) / rounds,
            f"VW `{FLAGS}`, regret {played.regret(actions):.3f}",
            vw_seconds(log),
        )
