"""Actions that come as rows of features, scored by one shared model."""

import copy
import itertools
import pickle

import numba
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from saved_models import candidate_covariance, features, forged, full_covariance, state, weights
from scipy.special import ndtr
from tasks import pairs, snapshot

import fastcb
from fastcb.models import Kernel, Linear, Logistic, Ridge

D, M = 3, 4
LEARNERS = {
    "FastCB": (fastcb.FastCB, Logistic()),
    "SquareCB-Linear": (fastcb.SquareCB, Linear(half_life=500)),
    "EpsilonGreedy-full": (fastcb.EpsilonGreedy, Logistic(covariance="full")),
    "LinUCB": (fastcb.LinUCB, Ridge()),
    "LinTS-full": (fastcb.LinTS, Logistic(covariance="full", half_life=500)),
}


@pytest.fixture(params=LEARNERS)
def shared(request):
    cls, model = LEARNERS[request.param]
    return lambda n_actions=None: cls(n_actions, D, n_action_features=M, model=model, seed=0)


def default(n_actions=None, **arguments):
    return fastcb.FastCB(n_actions, D, n_action_features=M, seed=0, **arguments)


def shop(rounds, candidates=6, seed=0):
    """No item is ever seen twice. The best is the one whose first features match the context."""
    random = np.random.default_rng(seed)
    X, items = random.normal(size=(rounds, D)), random.normal(size=(rounds, candidates, M))
    means = 1 / (1 + np.exp(-2 * np.einsum("td,tkd->tk", X, items[..., :D]) - items[..., D] + 3))
    return X, items, means, (random.random(means.shape) < means) * 1.0


def ragged(rounds, seed=0):
    """Returns the contexts, each round's rows and rewards, and the same flat, with offsets."""
    X, items, _, rewards = shop(rounds, 40, seed)
    counts = np.random.default_rng(seed).integers(1, 41, size=rounds)
    real = np.arange(40) < counts[:, None]
    each = [(a[:k], r[:k]) for a, r, k in zip(items, rewards, counts, strict=True)]
    return X, each, (items[real], np.r_[0, counts.cumsum()]), rewards[real]


def taught(learner, rounds=300):
    X, items, _, rewards = shop(rounds, seed=9)
    fastcb.simulate(learner, X, rewards, action_features=items)
    return learner


def test_it_learns_to_pick_among_items_that_it_has_never_seen(shared):
    X, items, means, rewards = shop(4000)
    run = fastcb.simulate(shared(), X, rewards, action_features=items)
    late_regret = np.diff(run.regret(means=means))[2000:].mean()
    assert late_regret < 0.15 * (means.max(1) - means.mean(1)).mean()


@pytest.mark.parametrize("alone", [False, True])
def test_ragged_batches_equal_the_single_calls(shared, alone):
    X, each, flat, rewards = ragged(200)
    looped, simulated, from_log, choices = shared(), shared(), shared(), []
    for x, (rows, row) in zip(X, each, strict=True):
        action, prob = looped.choose(x, action_features=rows)
        assert prob == looped.probabilities(x, action_features=rows)[action]
        looped.update(x, action, row[action], prob, action_features=rows[action] if alone else rows)
        choices.append((action, prob))
    run = fastcb.simulate(simulated, X, rewards, action_features=flat)
    assert pairs(run) == choices
    assert snapshot(simulated) == snapshot(looped)
    best = [row.max() for _, row in each]
    np.testing.assert_allclose(run.regret(), np.cumsum(best - run.rewards))

    logged = flat[0][flat[1][:-1] + run.actions] if alone else flat
    from_log.update_batch(
        X, run.actions, run.rewards, run.probs, action_features=logged, ordered=True
    )
    for call in ("probabilities", "scores", "predict"):
        ask = getattr(looped, call)
        singly = [ask(x, action_features=rows) for x, (rows, _) in zip(X, each, strict=True)]
        together = getattr(from_log, call)(X, action_features=flat)
        np.testing.assert_array_equal(together, np.hstack(singly))
    actions, probs = simulated.choose_batch(X, action_features=flat)
    singly = [looped.choose(x, action_features=rows) for x, (rows, _) in zip(X, each, strict=True)]
    assert list(zip(actions, probs, strict=True)) == singly


@settings(max_examples=25, deadline=None, derandomize=True)
@given(width=st.integers(1, 35), count=st.integers(1, 40), single=st.booleans())
def test_a_score_depends_on_its_own_row_alone(width, count, single):
    random = np.random.default_rng(width)
    learner = fastcb.FastCB(None, 2, n_action_features=width)
    X, chosen = random.normal(size=(50, 2)), random.normal(size=(50, width))
    learner.update_batch(X, [0] * 50, chosen[:, 0] > X[:, 0], [1] * 50, action_features=chosen)
    rows = random.normal(size=(count, width)).astype(np.float32 if single else np.float64)
    alone = [learner.scores(X[0], action_features=row[None])[0] for row in rows.astype(float)]
    assert learner.scores(X[0], action_features=rows).tolist() == alone


def test_scores_are_those_of_ridge_regression_on_the_products(isa):
    random = np.random.default_rng(0)
    X, chosen = random.uniform(-1, 1, (20_000, D)), random.uniform(5, 9, (20_000, M))

    def products(X, rows):
        return np.einsum("ni,nj->nij", np.c_[X, X[:, 0] * 0 + 1], np.c_[rows, rows[:, 0] * 0 + 1])

    rewards = 0.5 + 0.1 * X[:, 0] * (chosen[:, 1] - 7) + 0.1 * np.sin(chosen[:, 2] * X[:, 2])
    learner = default(model=Ridge())
    learner.update_batch(X, [0] * len(X), rewards, [1] * len(X), action_features=chosen)
    weights = np.linalg.lstsq(products(X, chosen).reshape(len(X), -1), rewards)[0]
    expected = products(X[[0] * 30], chosen[:30]).reshape(30, -1) @ weights
    np.testing.assert_allclose(
        learner.scores(X[0], action_features=chosen[:30]), expected, atol=4e-3
    )


def on_products(rule, model, width, count, missing, **arguments):
    """A learner, a context, its candidates, and their features multiplied out."""
    random = np.random.default_rng(width)
    X, rows = random.normal(2, 3, (200, D)), random.normal(5, 2, (200, width))
    rows *= random.random(rows.shape) < 0.7
    if missing:
        X[::7, 1] = rows[2::5, 0] = np.nan
    learner = rule(None, D, n_action_features=width, model=model, **arguments)
    learner.update_batch(
        X, [0] * 200, random.uniform(0.2, 0.8, 200), [1] * 200, action_features=rows
    )
    saved = state(learner)
    Z = np.kron(features(saved, X[0]), features(saved, rows[:count], "actions."))
    Z[:, 0] = 0  # the level stands in for the product of the constants
    return learner, X[0], rows[:count], np.c_[np.ones(count), Z]


INPUTS = pytest.mark.parametrize(
    ("container", "missing"), [*itertools.product([np.asarray, scipy.sparse.csr_array], [0, 1])]
)


@INPUTS
@pytest.mark.parametrize("model", [Linear(), Ridge()], ids=repr)
@pytest.mark.parametrize("width", [1, 7, 16, 21])
def test_folded_scores_and_variances_are_those_of_the_products(
    isa, container, missing, model, width
):
    learner, x, rows, Z = on_products(fastcb.SquareCB, model, width, 30, missing, optimism=0.1)
    saved = state(learner)
    scores = Z @ weights(saved, 0)
    found = learner.scores(x, action_features=container(rows))
    np.testing.assert_allclose(found, scores.clip(0, 1), atol=1e-5)

    # Where none is neglected, 1 / p falls in step with the score and with its deviation.
    learner = forged(learner, {"usual_variance": lambda _: 1e30})
    p = learner.probabilities(x, action_features=container(rows))
    deviations = np.sqrt((Z @ candidate_covariance(saved) * Z).sum(axis=1))
    rivals = (p < p.max()) & (scores > 0)
    terms = np.c_[np.ones(30), scores, deviations][rivals]
    slopes = np.linalg.lstsq(terms, 1 / p[rivals])[0]
    assert slopes[2] < 0
    assert np.abs(terms @ slopes - 1 / p[rivals]).max() < 0.01 * -slopes[2] * deviations.std()


@INPUTS
@pytest.mark.parametrize(("width", "count"), [(1, 30), (7, 4), (7, 30), (21, 4), (21, 30)])
def test_exact_variances_are_those_of_the_products(isa, container, missing, width, count):
    learner, x, rows, Z = on_products(fastcb.LinTS, Ridge(), width, count, missing, alpha=1)
    saved = state(learner)
    scores, variances = Z @ weights(saved, 0), (Z @ full_covariance(saved, 0) * Z).sum(axis=1)
    expected = ndtr((scores[1:] - scores[0]) / np.sqrt(variances[1:] + variances[0]))
    found = [
        learner.probabilities(x, action_features=container(rows), available=[0, a])[a]
        for a in range(1, count)
    ]
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("rule", [fastcb.FastCB, fastcb.LinUCB])
def test_sides_too_wide_for_all_their_products_are_learned(rule):
    learner, rows = rule(None, 4000, n_action_features=4000, seed=0), np.eye(2, 4000, 1000)
    if rule is fastcb.FastCB:  # these take the common places, so the pairs below are rare
        for row in np.eye(40, 4000):
            learner.update(row, 0, 0.5, 1, action_features=row)
    for context, item in [(0, 0), (0, 1), (1, 0), (1, 1)] * 50:
        learner.update(rows[context], 0, context == item, 1, action_features=rows[item])
    scores = learner.scores(rows, action_features=[rows])
    np.testing.assert_array_equal(scores.reshape(2, 2) > 0.5, np.eye(2))


def test_dense_rows_leave_no_rare_pairs():
    assert len(state(taught(default(), 5))["pairs"]) == 0


def test_uncertainty_is_the_same_among_few_candidates_and_many(isa):
    learner = taught(fastcb.LinTS(None, D, n_action_features=M, alpha=3), 20)
    X, items, *_ = shop(1, 30)
    among_few = learner.probabilities(X[0], action_features=items[0, :3])
    among_many = learner.probabilities(X[0], action_features=items[0], available=[0, 1, 2])
    assert among_few.min() > 0.01
    np.testing.assert_allclose(among_many[:3], among_few, atol=1e-4)


def test_equal_candidates_tie(shared):
    learner, (X, items, *_) = taught(shared()), shop(1)
    rows = np.repeat(items[0], 7, axis=0)
    p = learner.probabilities(X[0], action_features=rows).reshape(6, 7)
    np.testing.assert_allclose(p, np.repeat(p[:, :1], 7, axis=1), rtol=1e-12)
    assert p.sum() == pytest.approx(1)


def test_raw_columns_do_no_harm():
    X, items, means, rewards = shop(4000)
    raw = items * [1e-8, 1, 1e6, 1] + [0, 1.7e9, 0, 0]
    regrets = [
        fastcb.simulate(default(), X, rewards, action_features=rows).regret(means=means)[-1]
        for rows in (items, raw)
    ]
    assert regrets[1] < 1.2 * regrets[0]


def test_available_restricts_a_ragged_batch():
    X, _, (rows, offsets), rewards = ragged(300)
    mask = np.arange(len(rows)) % 2 == 0
    mask[offsets[:-1]] = True
    kept = rows[mask], np.r_[0, np.add.reduceat(mask, offsets[:-1]).cumsum()]
    learner = taught(default())
    p = learner.probabilities(X, action_features=(rows, offsets), available=mask)
    np.testing.assert_allclose(p[mask], learner.probabilities(X, action_features=kept), rtol=1e-6)
    assert not p[~mask].any()
    run = fastcb.simulate(learner, X, rewards, action_features=(rows, offsets), available=mask)
    assert mask[offsets[:-1] + run.actions].all()


def test_one_catalogue_can_serve_every_round():
    X, items, _, rewards = shop(100)
    forms = [items[0]], items[:1], np.broadcast_to(items[0], items.shape), items[[0] * 100]
    runs = [pairs(fastcb.simulate(default(6), X, rewards, action_features=form)) for form in forms]
    assert runs[1:] == runs[:-1]


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        lambda rows: rows.astype(np.int16),
        scipy.sparse.csr_array,
        lambda rows: pd.DataFrame(rows, columns=list("abcd")),
        lambda rows: pl.DataFrame(rows, schema=list("abcd"), orient="row"),
        lambda rows: [dict(zip("abcd", row, strict=True)) for row in rows.tolist()],
    ],
)
def test_any_container_gives_the_same(convert):
    X, each, (rows, offsets), rewards = ragged(50)
    rows, first = (3 * rows).round(), (3 * each[1][0]).round()
    plain, other = default(), default()
    expected = pairs(fastcb.simulate(plain, X, rewards, action_features=(rows, offsets)))
    run = fastcb.simulate(other, X, rewards, action_features=(convert(rows), offsets.tolist()))
    assert pairs(run) == expected
    assert other.choose(X[0], action_features=convert(first)) == plain.choose(
        X[0], action_features=first
    )


def test_names_are_matched_and_saved(tmp_path):
    X, items, _, rewards = shop(100)
    frames = [pd.DataFrame(rows, columns=list("abcd")) for rows in items]
    learner = default()
    fastcb.simulate(learner, X, rewards, action_features=frames)
    learner.save(tmp_path / "learner")
    learner = fastcb.load(tmp_path / "learner")
    assert learner.action_feature_names == tuple("abcd")
    expected = learner.scores(X[0], action_features=items[0])
    for x in (X[0], X[:1]):
        found = learner.scores(x, action_features=frames[0][list("dbac")])
        np.testing.assert_array_equal(found.ravel(), expected)
    twin = copy.deepcopy(learner)
    learner.update(X[0], 2, 1, 0.5, action_features=frames[0].iloc[2, ::-1])
    twin.update(X[0], 2, 1, 0.5, action_features=items[0])
    assert snapshot(learner) == snapshot(twin)
    with pytest.raises(ValueError, match=r"lacks the columns \['a'\].*action_feature_names"):
        learner.choose(X[0], action_features=frames[0].rename(columns={"a": "e"}))


def test_a_copy_goes_on_as_the_original(shared):
    original = taught(shared())
    twin = pickle.loads(pickle.dumps(original))
    assert twin.n_actions is None
    X, _, flat, rewards = ragged(100)
    runs = [fastcb.simulate(each, X, rewards, action_features=flat) for each in (original, twin)]
    assert pairs(runs[0]) == pairs(runs[1])


@numba.njit
def compiled_loop(learner, X, rows, offsets, rewards):
    choices = []
    for t in range(len(X)):
        items = rows[offsets[t] : offsets[t + 1]]
        action, _ = learner.choose(X[t], action_features=items)
        prob = learner.probabilities(X[t], action_features=items)[action]
        action = learner.predict(X[t], available=(action,), action_features=items)
        reward = rewards[offsets[t] + action]
        learner.update(X[t], action, reward, prob, action_features=items[action])
        choices.append((action, prob))
    return choices


def test_numba_plays_as_simulate_does():
    X, _, flat, rewards = ragged(200)
    expected = pairs(fastcb.simulate(default(), X, rewards, action_features=flat))
    assert compiled_loop(default(), X, *flat, rewards) == expected


ROWS, X2 = np.ones((6, M)), np.ones((2, D))
HOLED = np.where(np.arange(24).reshape(6, M) == 9, np.inf, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.choose(X2[0]), "action_features is missing"),
        (lambda m: m.choose_batch(X2), "action_features is missing"),
        (lambda m: m.choose(X2[0], action_features=ROWS[:, :3]), "n_action_features=4"),
        (lambda m: m.choose(X2[0], action_features=ROWS[:0]), "no rows"),
        (lambda m: m.choose(X2[0], action_features=ROWS[:5]), "5 rows.*n_actions=6"),
        (lambda m: m.choose(X2[0], action_features=HOLED), r"action_features\[2, 1\] is inf"),
        (lambda m: m.choose(X2[0], action_features=ROWS, available=[6]), "no action"),
        (lambda m: m.update(X2[0], 6, 1, 0.5, action_features=ROWS), "action is 6"),
        (lambda m: m.update(X2[0], 6, 1, 0.5, action_features=ROWS[0]), "action is 6"),
        (lambda m: m.update(X2[0], 1, 1, 0.5, action_features=ROWS, available=[0]), "not offer"),
        (lambda m: m.choose_batch(X2, action_features=ROWS), r"\[action_features\]"),
        (lambda m: m.choose_batch(X2, action_features=[ROWS] * 3), "for 2 rounds"),
        (lambda m: m.choose_batch(X2, action_features=[ROWS, ROWS[:2]]), "ragged"),
        (lambda m: m.choose_batch(X2, action_features=[ROWS, HOLED]), "row 1: action_features"),
        (lambda m: m.choose_batch(X2, action_features=(ROWS, [0, 6, 6])), "round 1 no rows"),
        (lambda m: m.choose_batch(X2, action_features=(ROWS, [0, 3])), "pass 3 numbers"),
        (lambda m: m.choose_batch(X2, action_features=(ROWS, [0, 7, 6])), "no row"),
        (lambda m: m.update_batch(X2, [0, 0], [1, 1], [1, 1], action_features=ROWS), "chosen row"),
        (
            lambda m: m.update_batch(X2, [0, 0], [1, 1], [1, 1], action_features=[ROWS, HOLED]),
            "row 1: action_features",
        ),
        (lambda m: fastcb.simulate(m, X2, np.ones((2, 5)), action_features=[ROWS]), "rewards"),
        (lambda m: m.add_action(), "rows of action_features"),
        (lambda m: m.retire_action(0), "rows of action_features"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, message):
    learner = taught(default(6), 20)
    before = snapshot(learner)
    with pytest.raises(ValueError, match=message):
        call(learner)
    assert snapshot(learner) == before


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fastcb.FastCB(None, 2).choose([1, 2]), "neither n_actions nor actions"),
        (lambda: fastcb.FastCB(2, 2, n_action_features=0), "n_action_features is 0"),
        (lambda: default(model=Kernel()), "takes no action features"),
        (lambda: fastcb.OnlineCover(2, 2, n_action_features=2), "use FastCB"),
        (lambda: fastcb.FastCB(6, D).choose(X2[0], action_features=ROWS), "takes none"),
        (lambda: fastcb.ILTCB(6, D).choose_batch(X2, action_features=[ROWS]), "takes none"),
        (lambda: default(min_prob=0.2).choose(X2[0], action_features=ROWS), "min_prob is 0.2"),
    ],
)
def test_what_cannot_take_them_says_so(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_ragged_log_is_evaluated_as_by_hand():
    X, each, (rows, offsets), table = ragged(4000)
    counts, target = np.diff(offsets), taught(default(), 2000)
    actions = np.random.default_rng(1).integers(counts)
    log = X, actions, table[offsets[:-1] + actions], 1 / counts
    p = target.probabilities(X, action_features=(rows, offsets))
    by_hand = np.mean(p[offsets[:-1] + actions] * counts * log[2])
    for policy in (target, p):
        estimate = fastcb.evaluate(policy, *log, "ips", action_features=(rows, offsets))
        assert estimate.value == pytest.approx(by_hand)
    truth = p @ table / len(each)
    robust = fastcb.evaluate(target, *log, action_features=(rows, offsets))
    assert robust.low < truth < robust.high
    assert robust.high - robust.low < estimate.high - estimate.low
    direct = fastcb.evaluate(target, *log, "dm", action_features=(rows, offsets))
    assert direct.value == pytest.approx(truth, abs=0.05)


def test_a_log_is_matched_by_name_and_replayed():
    X, items, *_ = shop(6000)
    frame = pd.DataFrame(items[0], columns=list("abcd"))
    table = (X @ items[0, :, :D].T > 1) * 1.0
    live = default()
    fastcb.simulate(live, X[:1000], table[:1000], action_features=[frame])
    actions = np.random.default_rng(1).integers(6, size=len(X))
    log = X, actions, table[np.arange(len(X)), actions], np.full(len(X), 1 / 6)
    values = [
        fastcb.evaluate(live, *log, "ips", action_features=[frame[list(order)]]).value
        for order in ("abcd", "dcba")
    ]
    assert values[0] == values[1]
    replayed = fastcb.replay(default(), *log, action_features=[frame])
    twin = default()
    twin.update_batch(
        *(column[replayed.kept] for column in log), action_features=items[:1], ordered=True
    )
    expected = twin.scores(X, action_features=items[:1])
    np.testing.assert_array_equal(replayed.learner.scores(X, action_features=[frame]), expected)
    assert replayed.low > table.mean()


def test_ragged_rounds_are_compared_and_split():
    X, each, flat, rewards = ragged(100)
    keywords = {"action_features": flat, "delay": 3, "batch": 2}
    result = fastcb.compare({"a": default()}, X, rewards, seeds=[0], **keywords)
    run = fastcb.simulate(default(), X, rewards, **keywords)
    assert result["a"].regret == pytest.approx(run.regret()[-1])
    _, (later, (rows, offsets)) = fastcb.split_log(X, flat, fraction=0.7)
    assert len(later) == len(offsets) - 1 == 30
    np.testing.assert_array_equal(rows[offsets[5] : offsets[6]], each[75][0])
