"""Diagonal shards that began untrained, against one learner and against their own average."""

import numpy as np
import pytest
from scipy.special import expit, logit

import fastcb
from fastcb._merging.beliefs import Beliefs, Layout
from fastcb._merging.diagonal import multiply
from fastcb._merging.release import release


def trained(X, means, random, shards=4):
    """Return one learner on a log of uniform play, and its shards."""
    actions = random.integers(means.shape[1], size=len(X))
    log = X, actions, random.random(len(X)) < means[np.arange(len(X)), actions]
    learners = [fastcb.FastCB(means.shape[1]) for _ in range(1 + shards)]
    parts = [slice(None), *np.array_split(np.arange(len(X)), shards)]
    for learner, part in zip(learners, parts, strict=True):
        learner.update_batch(*(column[part] for column in log))
    return learners[0], learners[1:]


def correlated(random, rows, columns):
    causes = random.normal(size=(rows, 4)) @ random.normal(size=(4, columns)) / 2
    return causes + random.normal(0, 0.5, (rows, columns))


def classes(random, rows, columns, count=10):
    labels = random.integers(count, size=rows)
    centres = random.normal(0, 3 / np.sqrt(columns), (count, columns))
    return centres[labels] + correlated(random, rows, columns), np.eye(count)[labels]


def test_a_product_with_factors_is_the_dense_one():
    random = np.random.default_rng(0)
    factors = np.pad(random.uniform(-0.5, 0.5, (6, 3)), ((1, 0), (0, 0)))
    evidence, own, prior = random.uniform(1, 5, (3, 7))
    modes, means = random.normal(size=(2, 7))
    shard = Beliefs(modes[None], np.eye(1, 7), (evidence + own)[None], means, own)
    found, known = multiply(
        [shard] * 3, np.ones((3, 1)), means, prior, modes[None], np.zeros(1), factors
    )
    correlations = factors @ factors.T
    np.fill_diagonal(correlations, 1)
    each = correlations * np.sqrt(np.outer(evidence, evidence))
    covariance = np.linalg.inv(3 * each + np.diag(prior))
    pull = 3 * (each + np.diag(own)) @ (modes - means)
    np.testing.assert_allclose(found.modes[0], means + covariance @ pull)
    np.testing.assert_allclose(known[0], np.diag(covariance @ (3 * each)))


def test_shards_with_few_rewards_come_nearer_to_one_learner_than_to_their_average():
    errors = []
    for random in map(np.random.default_rng, range(6)):
        X, means = classes(random, 4000, 60)
        one, shards = trained(X[:2000], means[:2000], random)
        average = np.mean([logit(shard.scores(X[2000:])) for shard in shards], axis=0)
        scores = one.scores(X[2000:]), fastcb.merge(shards).scores(X[2000:]), average
        errors.append([np.mean(each.argmax(1) != means[2000:].argmax(1)) for each in scores])
    alone, merged, averaged = np.mean(errors, axis=0)
    assert merged - alone < averaged - merged


def test_steeper_slopes_leave_the_mean_of_a_rare_reward_as_it_was():
    """On standard normal rows that mean is exp(level + |w|^2 / 2), and a head's centre is w."""
    modes, prior = np.r_[-9, np.full(10, 0.3)], np.r_[1e-6, np.full(10, 50)]
    shard = Beliefs(modes[None], np.r_[1, modes[1:]][None], 100 + prior[None], 0 * modes, prior)
    layouts = [Layout(np.arange(11), None, None)] * 4
    (found,), _ = release([shard] * 4, layouts, 0, (0 * modes, prior), logistic=True)
    assert (found[1:] > 0.4).all()  # with the level left alone, the mean would rise by over 5%
    before, after = (each[0] + each[1:] @ each[1:] / 2 for each in (modes, found))
    assert after == pytest.approx(before, abs=1e-4)


@pytest.mark.parametrize("signal", [0, 1])
@pytest.mark.parametrize("actions", [1, 5])
def test_noisy_clicks_are_predicted_better_than_by_a_shard_also_after_a_review(signal, actions):
    errors = []
    for random in map(np.random.default_rng, range(4)):
        X = correlated(random, 20_000, 30)
        scores = X @ random.normal(size=(30, actions))
        one, shards = trained(X, means := expit(signal * scores / scores.std() - 3), random)
        merged, reviewed = fastcb.merge(shards), fastcb.merge(shards)
        reviewed.update(X[0], 0, 0)
        learners = one, merged, reviewed, *shards
        errors.append([np.mean((each.scores(X) - means) ** 2) for each in learners])
    alone, merged, reviewed, *apart = np.mean(errors, axis=0)
    assert max(merged, reviewed) < (alone + np.mean(apart)) / 2


def test_a_few_more_rows_hardly_move_a_large_shard():
    X, means = classes(random := np.random.default_rng(0), 4000, 60)
    large, small = trained(X, means, random)[0], trained(X[:8], means[:8], random)[0]
    assert np.abs(fastcb.merge([large, small]).scores(X) - large.scores(X)).mean() < 0.01


def test_one_shard_with_a_long_tail_does_not_set_the_clip():
    random = np.random.default_rng(0)
    learners = [fastcb.FastCB(1, 1) for _ in range(4)]
    for learner, width in zip(learners, [1, 1, 1, 10], strict=True):
        learner.update_batch(random.uniform(-width, width, (500, 1)), [0] * 500, [0, 1] * 250)
    *own, merged = (
        each._native.save_state()["model.contexts.frames.clips"]
        for each in [*learners, fastcb.merge(learners)]
    )
    assert own[3][0] < merged[0] < -10
    assert own[3][1] > merged[1] > 10
