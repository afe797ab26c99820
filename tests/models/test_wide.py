"""The models for wide, sparse rows."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from tasks import matching, pairs, play, snapshot

import fastcb
from fastcb.models import Linear, Logistic

WIDE = 2049
MODELS = pytest.mark.parametrize("model", [Logistic, Linear])


def widened(X, width=WIDE):
    """The same columns, and then empty ones."""
    X = sp.csr_array(X)
    return sp.csr_array((X.data, X.indices, X.indptr), (X.shape[0], width))


def topics(rounds, n_actions=5, vocabulary=3000, seed=0):
    """Counts of ten words: half from Zipf's law, and half from the same law turned by the label."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(n_actions, size=rounds)
    words = rng.zipf(1.3, (rounds, 10)) % vocabulary
    words[:, 5:] = (words[:, 5:] + 500 * (1 + labels[:, None])) % vocabulary
    cells = (np.ones(words.size), (np.repeat(np.arange(rounds), 10), words.ravel()))
    return sp.csr_array(cells, (rounds, vocabulary)), np.eye(n_actions)[labels]


def fresh(X, rewards, model=Logistic, **options):
    return fastcb.FastCB(rewards.shape[1], X.shape[1], model=model(**options), seed=0)


def late_reward(X, rewards, model=Logistic):
    return fastcb.simulate(fresh(X, rewards, model), X, rewards).rewards[len(rewards) // 2 :].mean()


def reference_scores(X, actions, rewards, n_actions, logistic):
    """The model on indicators that are in fewer than half the rows, with weights held as such."""
    X = np.c_[np.ones(len(X)), X]
    weights, precisions = np.zeros((2, n_actions, X.shape[1]))
    counts, terms, log_variance, squares = np.zeros(X.shape[1]), 1, 0, 0
    last_prior, scores = 0, []
    for t, (x, a, reward) in enumerate(zip(X, actions, rewards, strict=True)):
        frequency = np.r_[0.25, counts[1:] / max(t, 1)]
        prior = np.sqrt(terms) * (1 + 14 * frequency) / np.exp(log_variance)
        prior /= 6 if logistic else 0.4
        weights *= (last_prior + precisions) / (prior + precisions)
        last_prior = prior
        predicted = expit(weights @ x) if logistic else 0.5 + weights @ x
        scores.append(predicted.clip(0, 1))
        p, spread = predicted[a], 1 / (prior + precisions[a])
        gradient = (reward - p) * (x * weights[a] * prior) @ spread * (1 if logistic else 8)
        slope = 0.1 * abs(reward - p) if logistic else 1
        weights[a] += (reward - p) * x * spread / (1 + slope * x @ spread)
        precisions[a] += x * (p * (1 - p) if logistic else 1)
        squares += gradient**2
        log_variance = np.clip(log_variance + 0.4 * gradient / np.sqrt(25 + squares), -5, 1)
        counts += x
        terms += (x.sum() - terms) / (t + 1)
    return scores


@MODELS
@pytest.mark.parametrize("n_actions", [1, 3, 17, 70])
def test_scores_match_a_reference(isa, model, n_actions):
    rng = np.random.default_rng(n_actions)
    X = rng.random((150, 40)) < 0.1
    actions, rewards = (
        rng.integers(max(n_actions - 3, 0), n_actions, 150),
        rng.integers(2, size=150),
    )
    learner, scores = fastcb.FastCB(n_actions, WIDE, model=model()), []
    for x, action, reward in zip(widened(X).toarray(), actions, rewards, strict=True):
        scores.append(learner.scores(x))
        learner.update(x, action, reward, 1.0)
    expected = reference_scores(X, actions, rewards, n_actions, model is Logistic)
    np.testing.assert_allclose(scores, expected, atol=1e-4)


@MODELS
def test_it_learns_topics_as_well_as_the_dense_model(model):
    X, rewards = topics(4000)
    narrow = X[:, np.argsort(-X.sum(axis=0))[: WIDE - 1]]
    wide, dense = late_reward(widened(narrow), rewards, model), late_reward(narrow, rewards, model)
    assert min(wide, dense) > 0.95
    assert abs(wide - dense) < 0.02


@MODELS
def test_the_unit_of_a_column_does_not_matter(model):
    X, rewards = topics(1000)
    units = 2.0 ** np.random.default_rng(0).integers(-100, 100, X.shape[1])
    runs = [fastcb.simulate(fresh(X, rewards, model), Y, rewards) for Y in (X, X * units)]
    assert pairs(runs[0]) == pairs(runs[1])


@MODELS
@pytest.mark.parametrize("outlier_at", [0, 1, 2, 5, 500])
def test_a_raw_column_counts_beside_sparse_ones(model, outlier_at):
    rng = np.random.default_rng(0)
    signal = rng.normal(size=4000)
    raw = np.c_[1e9 + signal, 1.7e9 + 60.0 * np.arange(4000), rng.standard_cauchy(4000)]
    raw[outlier_at] = 1e30
    X, rewards = sp.hstack([raw, topics(4000)[0]]), np.c_[signal > 0, signal < 0]
    learner = fresh(X, rewards, model)
    assert fastcb.simulate(learner, X, rewards).rewards[2000:].mean() > 0.9
    assert np.mean(learner.predict(X)[:500] == (signal < 0)[:500]) > 0.9


def test_the_size_of_a_sparse_value_counts():
    rng = np.random.default_rng(0)
    values = rng.uniform(-1, 1, 6000)
    X = sp.csr_array((values, rng.integers(10, size=6000), np.arange(6001)), (6000, WIDE))
    learner = fastcb.SquareCB(1, WIDE, model=Linear(), reward_range=(-1, 1))
    fastcb.simulate(learner, X, values[:, None])
    np.testing.assert_allclose(learner.scores(X)[:, 0], values, atol=0.1)


def test_ids_that_say_nothing_do_not_drown_a_rare_click():
    rng = np.random.default_rng(0)
    segment = rng.integers(4, size=60_000)
    columns = np.c_[segment, 4 + rng.integers(3000, size=(60_000, 6))]
    X = sp.csr_array((np.ones(columns.size), columns.ravel(), np.arange(60_001) * 7))
    clicks = rng.random((60_000, 4)) < np.where(np.eye(4)[segment], 0.06, 0.02)
    learner = fastcb.FastCB(4, X.shape[1], form="reward", seed=0)
    run = fastcb.simulate(learner, X, clicks)
    assert np.mean(run.actions[30_000:] == segment[30_000:]) > 0.8


@given(st.integers(0, 2**32), st.sampled_from([Logistic, Linear]), st.sampled_from([None, 1, 30]))
def test_neither_container_nor_interface_nor_a_copy_changes_the_run(seed, model, half_life):
    rng = np.random.default_rng(seed)
    # Columns come and go, so that some turn common and then rare again.
    shares = np.repeat(rng.random((4, 12)) ** 2, 30, axis=0)
    X = widened(rng.lognormal(0, 8, (120, 12)).round() * (rng.random((120, 12)) < shares))
    rewards = rng.random((120, 3)).round(1)
    learner = fresh(X, rewards, model, half_life=half_life)
    whole = learner.clone()
    expected = pairs(fastcb.simulate(whole, X, rewards))
    assert np.isfinite(whole.scores(X)).all()

    found = pairs(fastcb.simulate(learner, X[:30].toarray(), rewards[:30]))
    for t in range(30, 120, 10):
        learner = pickle.loads(pickle.dumps(learner))
        learner.scores(X[:5])
        rows = [X[i].toarray() if i % 3 == 0 else X[i] for i in range(t, t + 10)]
        found += play(learner, rows, rewards[t : t + 10])
    assert found == expected
    assert snapshot(learner) == snapshot(whole)


def test_state_and_results_follow_the_columns_seen_and_not_the_width():
    X, rewards = topics(2000)
    spread = sp.csr_array((X.data, X.indices * 5000, X.indptr), (2000, 2**24))
    learners = [fresh(Y, rewards) for Y in (X, spread)]
    runs = [
        fastcb.simulate(each, Y, rewards) for each, Y in zip(learners, (X, spread), strict=True)
    ]
    assert pairs(runs[0]) == pairs(runs[1])
    seen = len(np.unique(X.indices))
    assert len(pickle.dumps(learners[1])) < seen * (8 * 5 + 68) + 5000


def test_columns_that_stop_being_common_stop_costing():
    learner = fastcb.FastCB(2, WIDE, seed=0)
    fastcb.simulate(learner, np.random.default_rng(0).normal(size=(20, WIDE)), np.ones((20, 2)))
    assert len(learner._native.save_state()["model.scaler.commons"]) == WIDE
    fastcb.simulate(learner, sp.csr_array((50, WIDE)), np.ones((50, 2)))
    assert len(learner._native.save_state()["model.scaler.commons"]) == 0


@MODELS
def test_a_half_life_follows_a_change_and_survives_inputs_that_never_return(model):
    X, rewards = matching(23_000)
    rewards[20_000:] = np.roll(rewards[20_000:], 1, axis=1)
    learner = fresh(widened(X), rewards, model, half_life=200)
    assert fastcb.simulate(learner, widened(X), rewards).rewards[-1000:].mean() > 0.8
    fastcb.simulate(learner, widened(np.tile([1, 0, 0], (100_000, 1))), np.eye(3)[[1] * 100_000])
    assert learner.probabilities(widened([[0, 1, 0]])).sum() == pytest.approx(1)
    assert fastcb.simulate(learner, widened(X[-3000:]), rewards[-3000:]).rewards.mean() > 0.8


@MODELS
def test_new_actions_leave_the_old_alone_and_are_learned(model):
    X, rewards = topics(6000)
    learner = fresh(X, rewards[:, :4], model)
    fastcb.simulate(learner, X[:3000], rewards[:3000, :4])
    before = learner.scores(X[:50])
    for _ in range(20):
        learner.add_action()
    learner = pickle.loads(pickle.dumps(learner))
    np.testing.assert_array_equal(learner.scores(X[:50]), np.c_[before, np.full((50, 20), 0.5)])
    fastcb.simulate(learner, X[3000:], np.c_[rewards[3000:], np.zeros((3000, 19))])
    assert np.mean(learner.predict(X[:3000])[rewards[:3000, 4] == 1] == 4) > 0.9


def test_a_model_that_could_outgrow_the_limit_is_refused():
    with pytest.raises(ValueError, match="over the limit of 16 GB; use fewer actions, features"):
        fastcb.FastCB(10_000, 2**20)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("cells", -1),
        ("log_variance", 50),
        ("squared_gradients", -99),
        ("scaler.commons", 10**6),
        ("scaler.commons", 0),
        ("scaler.count", -1),
        ("scaler.seen_at", 1e9),
        ("scaler.mean_terms", 0),
        ("scaler.slots.columns", 7),
    ],
)
def test_a_damaged_state_is_refused(name, value):
    X, rewards = topics(100)
    learner = fresh(X, rewards)
    fastcb.simulate(learner, X, rewards)
    state = learner._native.save_state()
    state[f"model.{name}"][:] = value
    with pytest.raises(ValueError, match="damaged"):
        learner.clone()._native.load_state(state)
