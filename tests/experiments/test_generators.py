"""Each generator has the property that it is named for, shown by brute force."""

import numpy as np
import pytest

from fastcb import problems

GENERATORS = [problems.stochastic, problems.small_loss, problems.adversarial, problems.misspecified]


def values(problem, rounds=slice(None)):
    """Every policy's mean reward."""
    X, means = problem.X[rounds], problem.means[rounds]
    if hasattr(problem.policies, "table"):
        actions = problem.policies.table[:, X[:, 0].astype(int)]
    else:
        actions = (problem.policies.weights @ X.T).argmax(axis=1)
    return means[np.arange(len(X)), actions].mean(axis=1)


@pytest.mark.parametrize("generate", GENERATORS)
def test_the_seed_picks_the_rounds_and_not_the_class(generate):
    first, again, other = (generate(seed, n_policies=20) for seed in [1, 1, 2])
    assert np.array_equal(first.rewards, again.rewards)
    assert not np.array_equal(first.rewards, other.rewards)
    assert np.array_equal(*(next(iter(vars(p.policies).values())) for p in [first, other]))
    for mean in np.unique(first.means):
        assert first.rewards[first.means == mean].mean() == pytest.approx(mean, abs=0.02)
    assert generate(rounds=1, n_policies=1).X.shape[0] == 1


def test_one_policy_leads_by_the_gap():
    *rest, best = np.sort(values(problems.stochastic(n_policies=100, n_actions=4, gap=0.2)))
    assert best == pytest.approx(0.6)
    assert np.mean(rest) == pytest.approx(0.4 + 0.2 / 4, abs=0.005)


def test_the_best_policy_has_the_small_loss():
    assert values(problems.small_loss(n_policies=100, loss=0.02)).max() == pytest.approx(0.98)


@pytest.mark.parametrize("seed", range(3))
def test_the_early_leader_ends_far_behind(seed):
    problem = problems.adversarial(seed, rounds=5000, n_policies=50)
    overall, early = values(problem), values(problem, slice(1000))
    assert early.max() == pytest.approx(0.9)
    assert overall[early.argmax()] < overall.max() - 0.1


@pytest.mark.parametrize("seed", range(3))
def test_least_squares_is_worse_than_chance(seed):
    problem = problems.misspecified(seed)
    design = np.column_stack([problem.X, np.ones(len(problem.X))])
    fitted = (design @ np.linalg.lstsq(design, problem.means)[0]).argmax(axis=1)
    assert values(problem).max() == pytest.approx(0.63, abs=0.01)
    assert problem.means[np.arange(len(fitted)), fitted].mean() == pytest.approx(0.37, abs=0.01)


@pytest.mark.parametrize(
    "bad", [{"rounds": 0}, {"n_policies": 2.5}, {"seed": -1}, {"loss": 2}, {"gap": 0.995}]
)
def test_bad_arguments_are_named(bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))} is"):
        problems.small_loss(**bad)
