"""`merge`, against closed forms and against one learner on all the rows."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.special import expit
from tasks import snapshot, trained

import fastcb
from fastcb._input import schema
from fastcb.models import Ensemble, Kernel, Linear, Logistic, Network, Ridge

MODELS = [Logistic(), Logistic(covariance="full"), Linear(), Ridge()]
models = pytest.mark.parametrize("model", MODELS, ids=repr)


def taught(learner, *log, **offer):
    learner = copy.deepcopy(learner)
    learner.update_batch(*log, **offer)
    return learner


def logged(X, means, random):
    actions = random.integers(means.shape[1], size=len(means))
    return X, actions, random.random(len(means)) < means[np.arange(len(means)), actions]


def rows(log, which):
    return [getattr(column, "iloc", column)[which] for column in log]


def shards_of(base, log, order, count=4):
    return [taught(base, *rows(log, part)) for part in np.array_split(order, count)]


def error(learner, X, means):
    return np.sqrt(np.mean((learner.scores(X) - means) ** 2))


def numbers(random, n):
    X = random.uniform(-1, 1, (n, 5))
    return X * [1, 100, 1e-3, 1, 5] + [0, 1e4, 0, -3, 0], X @ random.normal(0, 0.7, (5, 3))


def words(random, n):
    X = csr_array(random.random((n, 120)) < 0.04, dtype=float)
    return X, X @ random.normal(0, 0.5, (120, 3))


def table(random, n):
    city, age = random.integers(100, size=n), random.uniform(20, 80, n)
    gaps, effects = random.random(n) < 0.1, random.normal(0, 0.7, (102, 3))
    frame = pd.DataFrame({"age": np.where(gaps, np.nan, age), "city": [f"c{c}" for c in city]})
    ages = np.where(gaps[:, None], effects[100], (age[:, None] - 50) / 30 * effects[101])
    return frame, effects[city] + ages


@models
@pytest.mark.parametrize("draw", [numbers, words, table])
@pytest.mark.parametrize("split", ["at random", "by the best action", "from a base"])
def test_merged_shards_predict_better_than_they_do_alone(model, draw, split):
    random, n = np.random.default_rng(0), 12_000
    X, logits = draw(random, n)
    log = logged(X, means := expit(logits), random)
    base, order = fastcb.FastCB(3, model=model), np.arange(n)
    if split == "by the best action":
        order = np.argsort(means.argmax(1), kind="stable")
    if split == "from a base":
        base, order = taught(base, *rows(log, order[:1000])), order[1000:]
    found = fastcb.merge(shards := shards_of(base, log, order), base)
    assert found.rounds == n
    assert error(found, X, means) < np.mean([error(shard, X, means) for shard in shards])


@pytest.mark.parametrize("from_a_base", [False, True])
def test_merged_ridge_is_least_squares_though_a_column_is_constant_in_each_shard(from_a_base):
    random = np.random.default_rng(0)
    X = np.c_[np.arange(2000) // 400, random.uniform(0, 1, (2000, 3)) * [1, 50, 0.1] + 7]
    X[:, 1] += X[:, 2] / 50 + X[:, 0] / 5
    y = (
        0.5
        + (X - X.mean(0)) / X.std(0) @ [0.04, 0.03, -0.05, 0.02]
        + random.uniform(-0.1, 0.1, 2000)
    )
    base, log = fastcb.FastCB(1, model=Ridge(penalty=1e-3)), (X, np.zeros(2000, int), y)
    order = np.arange(2000)
    if from_a_base:
        base, order = taught(base, *rows(log, order[::5])), order[order % 5 > 0]
    shards = shards_of(base, log, order, 5)
    design = np.c_[np.ones(2000), X]
    fitted = design @ np.linalg.lstsq(design, y)[0]
    # The fit's own standard error is 0.003; the first rows are clipped by rough frames.
    assert np.abs(fastcb.merge(shards, base).scores(X)[:, 0] - fitted).mean() < 0.002


@models
@pytest.mark.parametrize("draw", [numbers, words, table])
def test_one_learner_merges_to_itself(model, draw):
    X, logits = draw(random := np.random.default_rng(1), 1000)
    learner = taught(fastcb.FastCB(3, model=model), *logged(X, expit(logits), random))
    before = snapshot(learner)
    for same in [fastcb.merge([learner.clone(), learner]), fastcb.merge([learner] * 3, learner)]:
        np.testing.assert_allclose(same.scores(X), learner.scores(X), atol=0.01)
    assert snapshot(learner) == before


@models
def test_the_order_of_columns_levels_actions_and_learners_plays_no_part(model):
    X, logits = table(random := np.random.default_rng(2), 4000)
    X["city"] = X.city.str[:2]
    _, actions, rewards = logged(X, expit(logits), random)
    log, names = (X, np.array(list("abc"))[actions], rewards), list("abc")
    first, second = (rows(log, slice(i, None, 2)) for i in (0, 1))
    one = taught(fastcb.FastCB(actions=names, model=model), *first, ordered=True)
    plain = taught(one.clone(), *second, ordered=True)
    second[0] = second[0][["city", "age"]].astype({"city": "category"})
    turned = taught(fastcb.FastCB(actions=list("cab"), model=model), *second, ordered=True)
    expected = fastcb.merge([one, plain]).scores(X)
    np.testing.assert_allclose(fastcb.merge([one, turned]).scores(X), expected, atol=0.01)
    np.testing.assert_allclose(
        fastcb.merge([turned, one]).scores(X)[:, [1, 2, 0]], expected, atol=0.01
    )


def test_columns_of_a_given_width_are_matched_by_name():
    X = pd.DataFrame(np.random.default_rng(0).uniform(size=(500, 2)), columns=["a", "b"])
    fresh, log = fastcb.FastCB(1, 2, model=Ridge()), ([0] * 500, X.a)
    both = fastcb.merge([taught(fresh, X, *log), taught(fresh, X[["b", "a"]], *log)])
    assert both.feature_names == ("a", "b")
    np.testing.assert_allclose(both.scores(X)[:, 0], X.a, atol=0.02)
    with pytest.raises(ValueError, match=r"learners\[1\].*columns \['b', 'c'\]"):
        fastcb.merge([both, taught(fresh, X.rename(columns={"b": "c"}), *log)])


@models
def test_each_learner_brings_its_own_columns_and_actions(model):
    x = np.random.default_rng(0).uniform(size=2000)
    north = taught(
        fastcb.FastCB(actions=["hat", "coat"], model=model),
        pd.DataFrame({"cold": x}),
        ["hat", "coat"] * 1000,
        np.where(np.arange(2000) % 2, 0.2 + 0.6 * x, 0.5),
    )
    south = taught(
        fastcb.FastCB(actions=["fan", "hat"], model=model),
        pd.DataFrame({"hot": 100 * x}),
        ["hat", "fan"] * 1000,
        np.where(np.arange(2000) % 2, 0.2 + 0.6 * x, 0.5),
    )
    south.retire_action("hat")
    both = fastcb.merge([north, south])
    assert (both.actions, both.retired_actions) == (("hat", "coat", "fan"), ("hat",))
    assert both.feature_names == ("cold", "hot")
    for share in (0.1, 0.9):
        assert both.scores({"cold": share})[1] == pytest.approx(0.2 + 0.6 * share, abs=0.03)
        assert both.scores({"hot": 100 * share})[2] == pytest.approx(0.2 + 0.6 * share, abs=0.03)


@models
def test_action_features(model):
    random, n = np.random.default_rng(0), 8000
    X, items = random.uniform(-1, 1, (n, 3)), random.uniform(-1, 1, (n, 2))
    means = expit(((X @ random.normal(size=(3, 2))) * items).sum(1) + items[:, 0])
    X, items, rewards = X * 10 + 5, items + 3, random.random(n) < means
    fresh = fastcb.FastCB(model=model)

    def learned(part):
        return taught(fresh, X[part], 0 * part, rewards[part], action_features=items[part])

    def missed(learner):
        return np.std(learner.scores(X, action_features=items[:, None])[:, 0] - means)

    order = np.argsort(X[:, 0]) if model.has_uncertainty else np.arange(n)
    shards = [learned(part) for part in np.array_split(order, 4)]
    assert missed(fastcb.merge(shards)) < np.mean([missed(shard) for shard in shards])


@pytest.mark.parametrize("model", [Logistic(), Logistic(half_life=200), Ridge()], ids=repr)
def test_a_base_that_the_learners_have_forgotten_is_not_taken_away(model):
    random = np.random.default_rng(0)
    X, logits = numbers(random, 8000)
    base = taught(fastcb.FastCB(3, model=model), *logged(X, expit(logits), random))
    shards = [taught(base, *logged(X, expit(-logits), random), ordered=True) for _ in range(4)]
    worst = max(error(shard, X, expit(-logits)) for shard in shards)
    assert error(fastcb.merge(shards, base), X, expit(-logits)) < worst


@models
def test_replicas_that_merge_again_and_again_play_as_well_as_one(model):
    problem = fastcb.problems.linear(n_actions=4, n_features=8, rounds=20_000)
    alone = fastcb.FastCB(4, 8, model=model, seed=0)
    shared, regret = alone.clone(), 0
    for day, parts in enumerate(np.arange(20_000).reshape(10, 4, -1)):
        replicas = [shared.with_params(seed=4 * day + i) for i in range(4)]
        for replica, part in zip(replicas, parts, strict=True):
            run = fastcb.simulate(replica, problem.X[part], problem.rewards[part])
            regret += run.regret(means=problem.means[part])[-1]
        shared = fastcb.merge(replicas, shared)
    # One learner that hears its rewards only as often as the replicas meet.
    run = fastcb.simulate(alone, problem.X, problem.rewards, batch=2000)
    assert regret < run.regret(means=problem.means)[-1]


@pytest.mark.parametrize("model", [Logistic(), Linear()], ids=repr)
@pytest.mark.parametrize("form", [np.asarray, lambda X: csr_array(X > 1, dtype=float)])
def test_many_small_moves_along_correlated_features_do_not_overshoot(model, form):
    random, n = np.random.default_rng(0), 9600
    causes = random.normal(size=(n, 3))
    X = form(causes.repeat(50, axis=1) + random.normal(0, 0.3, (n, 150)))
    log, days = logged(X, means := expit(causes), random), np.arange(n).reshape(6, -1)
    shared = taught(fastcb.FastCB(3, model=model), *rows(log, days[0]))
    at_first = error(shared, X, means)
    for day in days[1:]:
        shared = fastcb.merge(shards_of(shared, log, day, 16), shared)
    assert error(shared, X, means) < 1.25 * at_first


def stamped(random, start, width=1, n=3000):
    """Return a log whose last column has no effect, and its means."""
    X = random.random((n, 4)) * [1, 1, 1, width] + [0, 0, 0, start]
    means = np.c_[0.2 + 0.6 * X[:, 0], 0.8 - 0.6 * X[:, 0]]
    return logged(X, means, random), means


def assert_merges_well(base, logs):
    """Return the merge, once it is seen to predict nearly as each learner does on its own rows."""
    learners = [taught(base, *log) for log, _ in logs]
    merged = fastcb.merge(learners, base)
    # Twice the standard error of five weights on 1,500 rewards. A constant guess has 0.17.
    for (X, *_), means in logs:
        assert error(merged, X, means) < 2 * 0.5 * np.sqrt(5 / 1500)
    return merged


@models
@pytest.mark.parametrize(("start", "width"), [(10, 1), (1e9, 1), (0, 1e3), (0, 1e-3)])
def test_a_column_that_has_moved_since_the_base(model, start, width):
    random = np.random.default_rng(0)
    base = taught(fastcb.FastCB(2, 4, model=model), *stamped(random, 0, n=2000)[0])
    for day in range(1, 6):
        base = assert_merges_well(base, [stamped(random, day * start, width) for _ in range(3)])


@models
@pytest.mark.parametrize("gap", [100, 1e4, 1e6])
@pytest.mark.parametrize("base_rows", [0, 2000])
def test_a_slope_is_not_stretched_over_shards_that_lie_far_apart(model, gap, base_rows):
    random, base = np.random.default_rng(0), fastcb.FastCB(2, 4, model=model)
    if base_rows:
        base = taught(base, *stamped(random, 0, n=base_rows)[0])
    assert_merges_well(base, [stamped(random, i * gap) for i in range(3)])


def test_rankers_add_up_what_they_know_of_the_slots():
    random = np.random.default_rng(0)
    rewards = random.random((4, 3000, 2, 3)) < np.outer([0.3, 1], [0.8, 0.5, 0.1])
    rankers = [fastcb.Ranker(3, slots=2, seed=seed, budget=5) for seed in range(4)]
    for ranker, paid in zip(rankers, rewards, strict=True):
        fastcb.simulate(ranker, None, paid, costs=1)
    both = fastcb.merge(rankers)
    assert (both.rounds, both.predict(costs=1).tolist()) == (12_000, [1, 0])
    earned = [each._native.save_state()["positions.earned"] for each in (both, *rankers)]
    np.testing.assert_allclose(earned[0], sum(earned[1:]))


def test_levels_past_the_limit_share_columns(monkeypatch):
    monkeypatch.setattr(schema, "MAX_LEVELS", 100)
    levels = [[f"{side} {i} {'x' * 200}" for i in range(150)] for side in "ab"]
    logs = [([{"id": level} for level in own] * 20, [0] * 3000, [0, 1] * 1500) for own in levels]
    both = fastcb.merge(taught(fastcb.FastCB(1), *log) for log in logs)
    assert both._schema.n_levels == 100
    assert ((both.scores(logs[0][0])[:, 0] > 0.5) == logs[0][2]).all()
    assert ((both.scores(logs[1][0])[:, 0] > 0.5) == logs[1][2]).all()


def test_the_merged_learner_knows_the_logs_of_its_shards():
    X, logits = numbers(random := np.random.default_rng(0), 4000)
    log = (*logged(X, expit(logits), random), np.full(4000, 1 / 3))
    both = fastcb.merge(shards_of(fastcb.FastCB(3), log, np.arange(4000)))
    with pytest.raises(ValueError, match="trained on"):
        fastcb.evaluate(both, *rows(log, slice(3000, None)))


cells = {
    "a": st.none() | st.sampled_from([0, 1, -2.5, 1e-30, 1e30]),
    "b": st.none() | st.sampled_from("xyz"),
    "c": st.integers(0, 9).map(lambda seed: np.random.default_rng(seed).normal(size=70)),
    "d": st.lists(st.sampled_from([f"tag {i}" for i in range(200)]), max_size=20),
}
rounds = st.tuples(
    st.fixed_dictionaries({}, optional=cells), st.integers(0, 1), st.sampled_from([0, 0.3, 1])
)


@settings(max_examples=60, phases=[Phase.generate])  # shrinking would take minutes
@given(st.sampled_from(MODELS), st.lists(st.lists(rounds, max_size=6), min_size=2, max_size=4))
def test_any_small_learners_merge_into_one_that_works(model, histories):
    def played(learner, history):
        learner = copy.deepcopy(learner)
        for each in history:
            learner.update(*each)
        return learner

    base = played(fastcb.FastCB(2, model=model), histories[0])
    everything = [each for history in histories for each in history]
    found = fastcb.merge([played(base, history) for history in histories[1:]], base)
    assert found.rounds == len(everything)
    found = played(pickle.loads(pickle.dumps(found)), everything)
    for x, _, _ in everything:
        assert found.probabilities(x).sum() == pytest.approx(1)


def raw(cell, **options):
    return taught(fastcb.FastCB(3, **options), [{"a": cell}], [0], [1])


def with_ids():
    items = [{"id": f"item {i}"} for i in range(200)]
    return taught(fastcb.FastCB(), [{}] * 200, [0] * 200, [1] * 200, action_features=items)


def plain(*shape, **options):
    return trained(fastcb.FastCB(*shape or (3, 3), **options), 10)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda: [plain()], "learners is .*pass a list"),
        (lambda: [[]], "learners is empty"),
        (lambda: [[plain(), "saved.fastcb"]], r"learners\[1\] is 'saved.fastcb'"),
        (lambda: [[plain(model=Kernel())]], "FastCB over Kernel"),
        (lambda: [[plain(model=Network())]], "FastCB over Network"),
        (lambda: [[plain(model=Ensemble())]], "FastCB over Ensemble"),
        (lambda: [[fastcb.OnlineCover(3, 3)]], "OnlineCover"),
        (lambda: [[fastcb.ILTCB(3, 3)]], "ILTCB"),
        (lambda: [[fastcb.Continuous(0, 1)]], "Continuous"),
        (lambda: [[plain(), fastcb.Ranker(3, 3, slots=2)]], "slots 2"),
        (lambda: [[plain(), plain(model=Linear())]], "model Linear"),
        (lambda: [[plain(), plain(reward_range=(0, 2))]], "reward_range"),
        (lambda: [[plain(), fastcb.FastCB(4, 3)]], "actions.*name them"),
        (lambda: [[plain(), plain(actions=list("abc"))]], "actions.*name them"),
        (lambda: [[plain(), raw(1)]], "takes raw rows as contexts, but .* 3 numbers"),
        (lambda: [[fastcb.FastCB(3, 3), raw(1)]], "built alike"),
        (lambda: [[raw(1), raw("x")]], r"column 'a' of learners\[1\] holds strings"),
        (lambda: [[raw([1, 2]), raw([1, 2, 3])]], "arrays of 3 numbers"),
        (lambda: [[plain()], trained(plain())], "base has learned 3,010 rounds"),
        (lambda: [[with_ids(), with_ids()]], "rare columns"),
    ],
)
def test_what_cannot_be_merged_is_refused(arguments, message):
    given = arguments()
    with pytest.raises((TypeError, ValueError), match=message):
        fastcb.merge(*given)
