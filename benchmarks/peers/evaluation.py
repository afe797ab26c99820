"""Off-policy estimates with their intervals, against the vw-estimators package."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from estimators.bandits import cressieread, cs, gaussian, ips

import fastcb
from benchmarks.peers._race import Race, fastest

ROWS = 1_000_000
N_ACTIONS = 10
# The Gaussian interval is the peer's cheapest, but is valid only in the limit.
PAIRINGS = [("sequence", cs), ("betting", cressieread), ("betting", gaussian)]


def vw_estimate(interval: Any, rows: list[tuple[float, float, float]]) -> None:
    estimate, bounds = ips.Estimator(), interval.Interval()
    for p_log, reward, p_target in rows:
        estimate.add_example(p_log, reward, p_target)
        bounds.add_example(p_log, reward, p_target)
    estimate.get(), bounds.get()


def races() -> Iterator[Race]:
    random = np.random.default_rng(0)
    target = random.dirichlet(np.ones(N_ACTIONS), ROWS)
    rewards = (random.random(ROWS) < 0.3).astype(float)
    skewed = random.dirichlet(np.full(N_ACTIONS, 2))
    for name, logger in [("uniform", np.full(N_ACTIONS, 1 / N_ACTIONS)), ("skewed", skewed)]:
        actions = random.choice(N_ACTIONS, ROWS, p=logger)
        log = (target, None, actions, rewards, logger[actions])
        # The peer is handed the target's entry for each logged action; fastcb checks the matrix.
        columns = (logger[actions], rewards, target[np.arange(ROWS), actions])
        rows = list(zip(*(column.tolist() for column in columns), strict=True))
        for kind, peer in PAIRINGS:
            yield Race(
                f"`evaluate`, IPS and {kind}",
                f"a million {name} rows",
                fastest(partial(fastcb.evaluate, *log, "ips", interval=kind)) / ROWS,
                f"vw-estimators `{peer.__name__.split('.')[-1]}`",
                fastest(partial(vw_estimate, peer, rows), 1) / ROWS,
            )
