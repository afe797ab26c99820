"""How often the intervals for a page's value hold it, and pages from the Open Bandit Dataset.

The folder holds random/CAMPAIGN/CAMPAIGN.csv.gz and the same under bts. The data is by Saito,
Aihara, Matsutani and Narita (ZOZO, Inc.), arXiv:2008.07146.
"""

import argparse
import itertools
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from estimators.bandits import ips

import fastcb

LOOKS, N_ACTIONS, ROWS = np.array([1, 0.6, 0.3]), 8, 3000
LOGGERS = {"uniform": 1 / N_ACTIONS, "learning, with a floor": 0.03, "learning": 0.0}


def visits(seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Contexts, mean rewards and clicks. One visitor's mood moves the clicks of all slots."""
    tastes = np.random.default_rng(99).normal(size=(3, N_ACTIONS))
    random = np.random.default_rng([1, seed])
    X = random.normal(size=(ROWS, 3))
    means = LOOKS[:, None] / (1 + np.exp(1 - X @ tastes))[:, None]
    return X, means, (random.random((ROWS, 1, 1)) < means).astype(np.float32)


def coverage(trials: int) -> None:
    X, _, clicks = visits(trials)
    fastcb.simulate(target := fastcb.Ranker(N_ACTIONS, 3, seed=0), X[:300], clicks[:300])
    results = defaultdict(list)
    for (logger, floor), seed in itertools.product(LOGGERS.items(), range(trials)):
        X, means, clicks = visits(seed)
        run = fastcb.simulate(fastcb.Ranker(N_ACTIONS, 3, min_prob=floor, seed=seed), X, clicks)
        chances = target.probabilities(X)
        truth, log = (chances * means).sum() / ROWS, (chances, X, run.actions)
        found = {
            method: fastcb.evaluate(*log, run.rewards, run.probs, method, min_prob=floor or None)
            for method in ("ips", "dr")
        }
        if logger == "uniform":
            totals = run.rewards.sum(axis=1)
            found["pi"] = fastcb.evaluate(*log, totals, run.probs, reward_range=(0, 3))
        for method, e in found.items():
            results[logger, method].append(
                (e.low <= truth <= e.high, e.high - e.low, e.value - truth)
            )
    print("| logger | method | covered | width | error |\n|---|---|--:|--:|--:|")
    for (logger, method), rows in results.items():
        covered, width, error = np.array(rows).T
        cells = f"{covered.mean():.1%} | {width.mean():.3f} | {np.sqrt((error**2).mean()):.3f}"
        print(f"| {logger} | {method} | {cells} |")


def as_pages(log: pd.DataFrame, n_items: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A row tells of one slot. The others are unseen, and hold what a uniform logger might."""
    rows, slots = np.arange(len(log)), log.position.to_numpy() - 1
    keys = np.random.default_rng(0).random((len(log), n_items))
    keys[rows, log.item_id] = -1
    pages = np.take_along_axis(keys.argsort()[:, :3], (np.arange(3) - slots[:, None]) % 3, axis=1)
    clicks = np.full(pages.shape, np.nan)
    clicks[rows, slots] = log.click
    return pages, clicks, np.full(pages.shape, 1 / n_items)


def open_bandit(folder: Path) -> None:
    """Estimate the Thompson sampler's clicks for each slot shown, from the uniform log."""
    print("| campaign | its own rate | dr | interval | ips | vw-estimators' ips |")
    print(f"|---|{'--:|' * 5}")
    for campaign in sorted(path.name for path in (folder / "random").iterdir()):
        log, own = (
            pd.read_csv(folder / name / campaign / f"{campaign}.csv.gz")
            for name in ("random", "bts")
        )
        n_items = log.item_id.max() + 1
        shares = pd.crosstab(own.position, own.item_id, normalize="index")
        shares = shares.reindex(columns=range(n_items), fill_value=0).to_numpy()
        target = np.broadcast_to(shares, (len(log), 3, n_items))
        arguments = target, log.filter(regex="user_feature"), *as_pages(log, n_items)
        robust, weighted = (fastcb.evaluate(*arguments, method) for method in ("dr", "ips"))
        peer = ips.Estimator()
        for row in log.itertuples():
            peer.add_example(row.propensity_score, row.click, shares[row.position - 1, row.item_id])
        print(
            f"| {campaign} | {own.click.mean():.3%} | {robust.value:.3%} | {robust.low:.3%} to "
            f"{robust.high:.3%} | {weighted.value:.5%} | {peer.get():.5%} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="without it, measure the coverage")
    parser.add_argument("--trials", type=int, default=200, help="logs of each kind (default 200)")
    options = parser.parse_args()
    if options.folder:
        open_bandit(options.folder)
    else:
        coverage(options.trials)


if __name__ == "__main__":
    main()
