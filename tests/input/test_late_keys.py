"""Dicts that leave out their gaps teach as well as a frame, which names every column at once."""

import numpy as np
import pandas as pd
import pytest
from tasks import pairs

import fastcb

ROWS, JUDGED, SEEDS = 4000, 1000, 4
# Four deviations of the difference between two shares of mistakes, at the most.
CHANCE = 4 * np.sqrt(2 * 0.25 / (JUDGED * SEEDS))

FILLED = {
    "mostly gaps": lambda random: random.random((ROWS, 50)) < 0.1,
    "wide": lambda random: random.random((ROWS, 200)) < 0.2,
}


def table(name, seed):
    """Dicts of numbers near 5, and rewards that follow from how far each is from that."""
    random = np.random.default_rng(seed)
    filled = FILLED[name](random)
    Z = random.normal(size=filled.shape)
    best = (Z * filled) @ random.normal(size=Z.shape[1]) > 0
    rows = [{f"c{j}": 5 + Z[i, j] for j in np.flatnonzero(filled[i])} for i in range(ROWS)]
    return rows, np.eye(2)[best.astype(int)]


def mistakes(X, rewards, seed):
    return 1 - fastcb.simulate(fastcb.FastCB(2, seed=seed), X, rewards).rewards[-JUDGED:].mean()


@pytest.mark.parametrize("name", FILLED)
def test_a_late_number_is_learned_as_well_as_from_a_frame(name):
    excess = []
    for seed in range(SEEDS):
        rows, rewards = table(name, seed)
        excess.append(mistakes(rows, rewards, seed) - mistakes(pd.DataFrame(rows), rewards, seed))
    assert np.mean(excess) < CHANCE


def test_dicts_that_begin_with_every_key_play_as_the_frame():
    rows, rewards = table("wide", 0)
    frame = pd.DataFrame(rows)
    rows[0] = dict.fromkeys(frame) | rows[0]
    runs = [fastcb.simulate(fastcb.FastCB(2, seed=0), X, rewards) for X in (rows, frame)]
    assert pairs(runs[0]) == pairs(runs[1])
