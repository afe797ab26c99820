"""Print what `Continuous` loses on regression sets, earns at pricing, and finds of known optima.

Each NAME.npz in the folder holds `X` and a number `y`, which is scaled to [0, 1]. A set is played
once, in its stored order, and a round loses its distance from `y`.
"""

import argparse
import itertools
from pathlib import Path

import numpy as np

import fastcb
from benchmarks.workloads.files import read_set, sets_in
from benchmarks.workloads.numbers import Pricing, closeness, two_peaks

MODELS = {"Linear": fastcb.models.Linear(), "Ridge": fastcb.models.Ridge()}


def losses(path: Path, seeds: int, with_vw: bool) -> dict[str, float]:
    X, y = read_set(path)
    y = (y - y.min()) / np.ptp(y)
    found, reward = {}, closeness(y)
    for name, model in MODELS.items():
        learner = fastcb.Continuous(0, 1, reward_range=(-1, 0), model=model)
        means = -fastcb.compare({name: learner}, X, reward, seeds=seeds).rewards[name]
        found |= {f"Continuous({name})": means.mean(), f"{name}, worst seed": means.max()}
    grids = {}
    for cells in (10, 32):
        table = -np.abs((np.arange(cells) + 0.5) / cells - y[:, None])
        for rule in (fastcb.FastCB, fastcb.LinUCB):
            run = fastcb.simulate(rule(cells, reward_range=(-1, 0), seed=0), X, table)
            grids[rule, cells] = -run.rewards.mean()
    found["best grid"] = min(grids.values())
    found["best constant"] = np.abs(y - np.median(y)).mean()
    if with_vw:
        from benchmarks.peers._cats import RegressionFile

        found["VW CATS"] = RegressionFile(X, y).loss()
    return found


def print_pricing(seeds: int) -> None:
    revenues = []
    for seed in range(seeds):
        market, learner = (
            Pricing(seed),
            fastcb.Continuous(10, 100, reward_range=(0, 100), seed=seed),
        )
        revenues.append(market.revenue(fastcb.simulate(learner, market.X, market.reward).actions))
    means, table = np.mean(revenues, axis=1), market.revenue(np.linspace(10, 100, 181)[:, None])
    print(
        f"\nPricing: {means.mean():.1f} a round, and {means.min():.1f} on the worst seed; the best "
        f"fixed price earns {table.mean(axis=1).max():.1f}, and the oracle "
        f"{table.max(axis=0).mean():.1f}"
    )


def print_peaks(places: int, rounds: int = 5000) -> None:
    def bump(distance: float, width: float) -> float:
        return 0.5 ** ((distance / width) ** 2)

    shapes = {
        "a parabola": lambda a, peak: 1 - (a - peak) ** 2,
        "a narrow peak": lambda a, peak: bump(a - peak, 0.025),
        "a narrow peak beside a wide one": lambda a, peak: max(
            bump(a - peak, 0.035), 0.8 * bump(a - (peak + 0.45) % 0.9, 0.18)
        ),
    }
    for name, shape in shapes.items():
        found = 0
        for seed, peak in enumerate(np.linspace(0, 1, places).tolist()):
            learner = fastcb.Continuous(0, 1, 1, seed=seed)
            fastcb.simulate(learner, np.zeros((rounds, 1)), lambda _, a, p=peak, f=shape: f(a, p))
            found += abs(learner.predict([0]) - peak) <= 0.02
        print(f"{name}: within 2% after {rounds} rounds at {found} of {places} places")


def print_cliffs(seeds: int, rounds: int = 10_000) -> None:
    """Each kind of customer buys at any price below its own limit."""
    streams = {
        "two kinds": lambda random: random.integers(2, size=rounds),
        "five kinds": lambda random: random.integers(5, size=rounds),
        "three kinds, one of them 5%": lambda random: random.choice(3, rounds, p=[0.5, 0.45, 0.05]),
        "three kinds, one from half way": lambda random: random.integers(
            np.where(np.arange(rounds) < rounds / 2, 2, 3)
        ),
    }
    for name, stream in streams.items():
        worst = []
        for seed in range(seeds):
            kinds = stream(random := np.random.default_rng(seed))
            limits, each = random.uniform(20, 90, kinds.max() + 1), np.eye(kinds.max() + 1)
            learner = fastcb.Continuous(10, 100, reward_range=(0, 100), seed=seed)
            most = limits[kinds].tolist()
            fastcb.simulate(learner, each[kinds], lambda t, p, most=most: p * (p < most[t]))
            prices = learner.predict(each)
            worst.append((prices * (prices < limits) / limits).min())
        selling, good = np.greater(worst, 0).sum(), np.greater(worst, 0.8).sum()
        print(f"{name}: all buy on {selling} of {seeds} seeds, at over 80% of the limit on {good}")


def print_own_peaks(seeds: int, rounds: int = 10_000) -> None:
    """All kinds of context have a wide peak of 0.6, and the first alone a narrow one of 0.95."""
    for count, clicks in itertools.product([2, 4], [False, True]):
        found, each = 0, np.eye(count)
        for seed in range(seeds):
            random = np.random.default_rng(seed)
            kinds, low = random.integers(count, size=rounds), random.uniform(0.15, 0.85)
            high = 0.1 + (low + random.uniform(0.25, 0.35)) % 0.8
            coins = random.random(rounds) if clicks else None
            learner = fastcb.Continuous(0, 1, seed=seed)
            fastcb.simulate(learner, each[kinds], two_peaks(low, high, kinds == 0, coins))
            found += abs(learner.predict(each[0]) - high) < 0.05
        name = f"{count} kinds, {'clicks' if clicks else 'no noise'}"
        print(f"{name}: the first finds its own peak on {found} of {seeds} seeds")


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.quality.continuous", description=__doc__
    )
    parser.add_argument("paths", type=sets_in, metavar="folder")
    parser.add_argument("--seeds", type=int, default=10, help="runs to average (default 10)")
    parser.add_argument("--vw", action="store_true", help="play Vowpal Wabbit too")
    options = parser.parse_args()
    rows = [losses(path, options.seeds, options.vw) for path in options.paths]
    table = {path.stem: list(row.values()) for path, row in zip(options.paths, rows, strict=True)}
    table["mean"] = np.mean(list(table.values()), axis=0)
    print("| set |", " | ".join(rows[0]), "|\n|---|" + "--:|" * len(rows[0]))
    for name, values in table.items():
        print(f"| {name} |", " | ".join(f"{value:.4f}" for value in values), "|")
    print_pricing(options.seeds)
    print_peaks(101)
    print_cliffs(100)
    print_own_peaks(50)


if __name__ == "__main__":
    main()
