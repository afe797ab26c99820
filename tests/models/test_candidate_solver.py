"""The diagonal models tell apart what is nearly collinear among action features and products."""

import numpy as np
import pytest
from scipy.special import expit

import fastcb
from fastcb.models import Linear, Logistic

PRICES = np.linspace(5, 25, 41)
POWERS = np.c_[PRICES, PRICES**2]


@pytest.mark.parametrize("model", [Logistic(), Linear()], ids=repr)
@pytest.mark.parametrize("peak", [9, 14, 21])
def test_a_noiseless_peak_is_found_from_a_price_and_its_square(model, peak):
    rewards = np.tile(1 - ((PRICES - peak) / 20) ** 2, (3000, 1))
    for seed in range(5):
        learner = fastcb.FastCB(None, 1, n_action_features=2, model=model, seed=seed)
        run = fastcb.simulate(learner, np.ones((3000, 1)), rewards, action_features=[POWERS])
        assert abs(np.median(PRICES[run.actions[-300:]]) - peak) <= 2.5  # an eighth of the range


def test_collinear_features_cost_little_more_than_orthogonal_ones():
    orthogonal = np.linalg.qr(POWERS - POWERS.mean(axis=0))[0]
    regrets, uniform = np.zeros(2), 0
    for seed in range(12):
        random = np.random.default_rng(seed)
        X = random.normal(size=(8000, 2))
        means = np.tile(expit(-(((PRICES - random.uniform(10, 20)) / 6) ** 2)), (len(X), 1))
        sales, gaps = random.random(means.shape) < means, means[0].max() - means[0]
        uniform += len(X) * gaps.mean()
        for i, items in enumerate([POWERS, orthogonal]):
            learner = fastcb.FastCB(None, 2, n_action_features=2, seed=seed)
            run = fastcb.simulate(learner, X, sales, action_features=[items])
            regrets[i] += gaps[run.actions].sum()
    # A run that ends at the lowest or the highest price does worse than uniform play.
    assert regrets[0] < 2 * regrets[1] + uniform / 12


def test_a_uniform_log_gives_nearly_the_least_squares_fit():
    random = np.random.default_rng(0)
    items = np.c_[POWERS, PRICES + random.normal(0, 0.5, len(PRICES))]
    rows = items[random.integers(len(items), size=5000)]
    rewards = 0.8 - ((rows[:, 0] - 12) / 20) ** 2 + random.normal(0, 0.02, len(rows))
    learner = fastcb.SquareCB(None, 1, n_action_features=3, model=Linear())
    learner.update_batch(np.ones((5000, 1)), np.zeros(5000, int), rewards, action_features=rows)
    weights = np.linalg.lstsq(np.c_[np.ones(len(rows)), rows], rewards)[0]
    scores = learner.scores([1.0], action_features=items)
    np.testing.assert_allclose(
        scores, weights[0] + items @ weights[1:], atol=0.01
    )  # half the noise


def test_ids_are_not_given_up_in_half_of_the_contexts():
    means, late = expit([-0.6, -0.3, 0.0]), []
    for seed in range(30):
        random, learner = (
            np.random.default_rng(seed),
            fastcb.FastCB(3, 3, n_action_features=3, seed=0),
        )
        X, rewards = random.normal(size=(10_000, 3)), random.random((10_000, 3)) < means
        run = fastcb.simulate(learner, X, rewards, action_features=[np.eye(3)])
        late.append(np.mean(run.actions[5000:] == 2))
    assert min(late) > 0.6  # a wrong slope on the context would leave it half of them


def test_a_merge_keeps_the_correlation_of_a_price_and_its_square():
    random, learners = np.random.default_rng(0), []
    for _ in range(4):
        rows = POWERS[random.integers(len(POWERS), size=2000)]
        learners.append(fastcb.FastCB(None, 1, n_action_features=2))
        sales = random.random(2000) < 0.5
        learners[-1].update_batch(np.ones((2000, 1)), [0] * 2000, sales, action_features=rows)
    state = fastcb.merge(learners)._native.save_state()
    precisions = 1 / state["model.solver.variances"][1:3]
    shared = state["model.solver.block.evidence"].reshape(16, 16)[1, 2]
    assert shared / np.sqrt(precisions.prod()) == pytest.approx(
        np.corrcoef(*POWERS.T)[0, 1], abs=0.03
    )
