"""Print how often each interval holds the truth, and its width, on logs whose truth is known."""

import argparse
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import fastcb

N_CONTEXTS = 8


class Trial(NamedTuple):
    """`log` is the leading arguments of `evaluate`."""

    log: tuple[Any, ...]
    truth: float


def _world(seed: int, rows: int, n_actions: int, low: float, high: float) -> tuple[Any, ...]:
    """One-hot contexts, each action's reward, and a target that plays a fixed action in each."""
    means = np.random.default_rng(0).uniform(low, high, (N_CONTEXTS, n_actions))
    random = np.random.default_rng([1, seed])
    contexts = random.integers(N_CONTEXTS, size=rows)
    table = (random.random((rows, n_actions)) < means[contexts]).astype(float)
    policy = np.eye(n_actions)[np.arange(N_CONTEXTS) % n_actions]
    truth = (policy * means).sum(axis=1).mean()
    return random, np.eye(N_CONTEXTS)[contexts], table, policy[contexts], truth


def fixed_logger(seed: int, rows: int, logger: list[float], low: float, high: float) -> Trial:
    random, X, table, target, truth = _world(seed, rows, len(logger), low, high)
    actions = random.choice(len(logger), rows, p=logger)
    rewards = table[np.arange(rows), actions]
    return Trial((target, X, actions, rewards, np.take(logger, actions)), truth)


def learning_logger(seed: int, rows: int) -> Trial:
    _, X, table, target, truth = _world(seed, rows, 4, 0.1, 0.9)
    run = fastcb.simulate(fastcb.FastCB(4, N_CONTEXTS, seed=seed), X, table, progress=False)
    return Trial((target, X, run.actions, run.rewards, run.probs), truth)


def _fixed(rows: int, logger: list[float], low: float = 0.1, high: float = 0.9) -> Any:
    return functools.partial(fixed_logger, rows=rows, logger=logger, low=low, high=high)


SCENARIOS: dict[str, Callable[[int], Trial]] = {
    "uniform": _fixed(2000, [0.25] * 4),
    "probabilities of 0.01": _fixed(2000, [0.97, 0.01, 0.01, 0.01]),
    "rare rewards": _fixed(2000, [0.25] * 4, 0.001, 0.01),
    "100 rows": _fixed(100, [0.25] * 4),
    "FastCB while it learns": functools.partial(learning_logger, rows=2000),
    "no overlap": _fixed(2000, [1.0, 0.0, 0.0, 0.0]),
}


def normal_interval(target: Any, X: Any, actions: Any, rewards: Any, probs: Any) -> Any:
    """The textbook 95% interval of the inverse propensity estimate."""
    scores = target[np.arange(len(actions)), actions] * rewards / probs
    return scores.mean() + np.array([-1.96, 1.96]) * scores.std(ddof=1) / np.sqrt(len(scores))


def limits(trial: Trial, interval: str) -> Any:
    if interval == "normal":
        return normal_interval(*trial.log)
    # Only the default interval uses the reward model, which is most of the cost.
    method: Any = "dr" if interval == "betting" else "ips"
    estimate = fastcb.evaluate(*trial.log, method=method, interval=interval)
    return estimate.low, estimate.high


def coverage(scenario: str, interval: str, repeats: int) -> tuple[float, float]:
    """Return the share of logs whose interval holds the truth, and its mean width."""
    trials = map(SCENARIOS[scenario], range(repeats))
    low, high, truth = np.array([(*limits(t, interval), t.truth) for t in trials]).T
    return np.mean((low <= truth) & (truth <= high)), np.mean(high - low)


def width_ratios(n_actions: int, mean: float, repeats: int) -> np.ndarray:
    """The default interval's width over the normal one's, on uniform logs of 10,000 rows."""
    scenario = _fixed(10_000, [1 / n_actions] * n_actions, mean - 0.05, mean + 0.05)
    trials = map(scenario, range(repeats))
    return np.array([np.ptp(limits(t, "betting")) / np.ptp(limits(t, "normal")) for t in trials])


def main() -> None:
    kinds = ["betting", "likelihood", "sequence", "normal"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=1000)
    repeats = parser.parse_args().repeats
    print(f"| log | {' | '.join(kinds)} |\n|---|{'--:|' * len(kinds)}")
    for scenario in SCENARIOS:
        cells = ["{:.1%} ({:.3f})".format(*coverage(scenario, kind, repeats)) for kind in kinds]
        print(f"| {scenario} | {' | '.join(cells)} |", flush=True)

    means = [0.1, 0.3, 0.5, 0.9]
    print(f"\n| actions | {' | '.join(f'mean reward {m}' for m in means)} |\n|--:|{'--:|' * 4}")
    for n_actions in (2, 5, 10, 30):
        ratios = [width_ratios(n_actions, mean, max(repeats // 20, 1)) for mean in means]
        print(f"| {n_actions} | {' | '.join(f'{r.mean():.2f} ({r.max():.2f})' for r in ratios)} |")


if __name__ == "__main__":
    main()
