"""Wide, sparse rows, most of whose columns are rare."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from saved_models import diagonal_covariance, features, forged, plain_steps, state, weights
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


def with_rare_columns(n_actions):
    """A learner whose common columns were all taken by its first row, and a log of flags."""
    rng = np.random.default_rng(n_actions)
    X = np.c_[np.zeros((420, 200)), rng.random((420, 40)) < 0.1]
    X[0] = np.arange(240) < 200
    actions = rng.integers(max(n_actions - 3, 0), n_actions, 420)
    rewards = 0.4 + 0.2 * X[:, 200] + rng.uniform(-0.3, 0.3, 420)
    learner = fastcb.FastCB(n_actions, 240, model=Linear())
    learner.update_batch(X[:400], actions[:400], rewards[:400], [1] * 400, ordered=True)
    return learner, (X[400:], actions[400:], rewards[400:])


def rare_cells(saved):
    """The evidence and the precision of each rare column and action."""
    return saved["rare.cells"].reshape(len(saved["contexts.rare"]), 2, -1).swapaxes(0, 1)


@pytest.mark.parametrize("n_actions", [1, 3, 17, 70])
def test_rare_weights_are_independent_gaussians(isa, n_actions):
    learner, log = with_rare_columns(n_actions)
    saved = state(learner)
    columns, (evidence, precisions) = saved["contexts.rare"], rare_cells(saved)
    assert sorted(columns) == [*range(200, 240)]
    found = learner.scores(np.eye(240)[columns]) - learner.scores(np.zeros(240))
    # A prior grows firmer in step with its column's share of the rows. One weight tells how fast.
    j, a = np.unravel_index(np.abs(found).argmax(), found.shape)
    shares = saved["contexts.rare_counts"] / saved["contexts.rows"]
    rate = ((evidence[j, a] / found[j, a] - precisions[j, a]) / saved["rare.prior"] - 1) / shares[j]
    assert rate > -0.01

    def priors(saved):
        shares = saved["contexts.rare_counts"] / saved["contexts.rows"]
        return (saved["rare.prior"] * (1 + rate * shares))[:, None]

    np.testing.assert_allclose(found, evidence / (priors(saved) + precisions), atol=1e-5)
    for before, x, a, reward, after in plain_steps(learner, *log):
        (z,), flags = features(before, x), x[columns]
        (old, old_precisions), (new, new_precisions) = map(rare_cells, (before, after))
        variances = 1 / (priors(before) + old_precisions)
        score = weights(before, a) @ z + flags @ (old * variances)[:, a]
        variance = z @ diagonal_covariance(before, a) @ z + flags @ variances[:, a]
        played = np.outer(flags, np.arange(n_actions) == a)
        expected = variances * (old + played * (reward - score) / (1 + variance))
        np.testing.assert_allclose(new_precisions, old_precisions + played, rtol=1e-6)
        np.testing.assert_allclose(new / (priors(before) + new_precisions), expected, atol=1e-5)


@MODELS
def test_it_learns_topics(model):
    assert 1 - late_reward(*topics(4000), model) < 0.8 / 8  # chance makes 0.8 mistakes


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
    assert np.std(learner.scores(X)[:, 0] - values) < np.std(values) / 10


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
    # Columns come and go, and the last is rare until it has been there for long.
    shares = np.repeat(rng.random((4, 150)) ** 8, 30, axis=0)
    X = rng.lognormal(0, 8, (120, 150)).round() * (rng.random((120, 150)) < shares)
    X = widened(np.c_[X, rng.random(120) * (np.arange(120) > 65)])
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
    assert len(pickle.dumps(learners[1])) == pytest.approx(len(pickle.dumps(learners[0])), abs=16)
    # Two floats for each action, a number and five doubles; the common ones take a little more,
    # and a double for each pair of them.
    assert len(pickle.dumps(learners[1])) < seen * (8 * 5 + 44) + 64 * (500 + 8 * 64) + 12_000


def test_a_rare_column_that_is_always_there_becomes_common():
    learner, (X, actions, rewards) = with_rare_columns(1)
    X = np.tile(X, (10, 1))
    X[:, 239] = np.random.default_rng(0).normal(100, 1, 200)
    learner.update_batch(X, np.tile(actions, 10), np.tile(rewards, 10), [1] * 200)
    assert state(learner)["contexts.common"].tolist() == [*range(200), 239]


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
    after = learner.scores(X[:50])
    np.testing.assert_array_equal(after[:, :4], before)
    assert (after[:, 4:] == after[:, 4:5]).all()
    fastcb.simulate(learner, X[3000:], np.c_[rewards[3000:], np.zeros((3000, 19))])
    assert np.mean(learner.predict(X[:3000])[rewards[:3000, 4] == 1] == 4) > 0.9


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("rare.cells", -1),
        ("rare.prior", 0),
        ("rare.log_variance", 50),
        ("rare.squares", -99),
        ("contexts.common", 7),
        ("contexts.rare", 7),
        ("contexts.rare_scales", 0),
        ("contexts.rare_counts", -1),
        ("contexts.rare_last_rows", 1e9),
        ("contexts.rare_runs", 1e9),
    ],
)
def test_a_damaged_state_is_refused(name, value):
    X, rewards = topics(100)
    learner = fresh(X, rewards)
    fastcb.simulate(learner, X, rewards)
    with pytest.raises(ValueError, match=f"damaged.*{name}"):
        forged(learner, {name: lambda array: np.full_like(array, value)})
