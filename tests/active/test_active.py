"""The contract that every active learner keeps, over every model."""

import copy
import pickle
import threading

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from catalogue import ready_made
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from matplotlib.figure import Figure
from tasks import snapshot

import fastcb
from fastcb import active

RULES = [active.ActiveCover, active.IWAL, active.Uncertainty]
MODELS = dict(ready_made(fastcb.models, fastcb.models.Model))
MODELS["drifting"] = fastcb.models.Logistic(half_life=150)


def stream(n=600, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3)).astype(np.float32).astype(float)
    X[rng.random(X.shape) < 0.2] = 0
    return X, (X[:, 0] - X[:, 1] + 0.3 * rng.normal(size=n) > 0).astype(int)


def play(learner, rows, y):
    answers = []
    for x, label in zip(rows, y, strict=True):
        answers.append(learner.query(x))
        if answers[-1][0]:
            learner.update(x, label, answers[-1][1])
    return answers


def answers_of(run):
    return list(zip(run.queried.tolist(), run.probs.tolist(), strict=True))


def state(learner):
    return pickle.dumps(learner)


@pytest.fixture(params=RULES, ids=lambda rule: rule.__name__)
def rule(request):
    return request.param


@pytest.fixture(params=MODELS)
def learner(rule, request):
    return rule(3, model=MODELS[request.param], seed=0)


@pytest.fixture
def trained(rule):
    learner = rule(3, seed=0)
    active.simulate(learner, *stream())
    return learner


def test_it_learns_from_a_part_of_the_labels(learner):
    run = active.simulate(learner, *stream(4000))
    X, y = stream(4000, seed=1)
    assert np.mean(learner.predict(X) != y) < np.mean((X[:, 0] > X[:, 1]) != y) + 0.04
    assert run.queried.mean() < 0.5
    assert (learner.queries, learner.rounds) == (4000, run.queried.sum())
    assert np.array_equal(learner.scores(X) > 0.5, learner.predict(X))


def test_simulate_is_the_loop_of_single_calls(learner):
    X, y = stream()
    twin = learner.clone()
    assert answers_of(active.simulate(learner, X, y)) == play(twin, X, y)
    assert state(learner) == state(twin)


def test_batches_are_the_single_calls(learner):
    twin = learner.clone()
    for X, y in (stream(100, seed) for seed in range(4)):
        ask, probs = learner.query_batch(X)
        assert [twin.query(x) for x in X] == list(zip(ask, probs, strict=True))
        learner.update_batch(X[ask], y[ask], probs[ask], ordered=True)
        for i in np.flatnonzero(ask):
            twin.update(X[i], y[i], probs[i])
    assert state(learner) == state(twin)


def test_a_copy_goes_on_as_the_original(learner, tmp_path):
    active.simulate(learner, *stream())
    learner.query_batch(stream(50)[0])  # their labels are still awaited
    learner.save(tmp_path / "saved")
    copies = [fastcb.load(tmp_path / "saved"), pickle.loads(state(learner)), copy.deepcopy(learner)]
    expected = answers_of(active.simulate(learner, *stream(seed=1)))
    for each in copies:
        assert answers_of(active.simulate(each, *stream(seed=1))) == expected
        assert snapshot(each) == snapshot(learner)


def test_looking_changes_nothing(learner):
    X, y = stream(200)
    twin = learner.clone()
    for x, label in zip(X, y, strict=True):
        foretold = learner.query_probability(x)
        ask, prob = learner.query(x)
        learner.predict(X[:3]), learner.scores(X[0]), learner.query_probability(X[:2])
        assert prob == foretold
        if ask:
            learner.update(x, label, prob)
    active.simulate(twin, X, y)
    assert state(learner) == state(twin)


def test_no_label_is_read_unless_asked_for(trained):
    X, y = stream(seed=1)
    twin = copy.deepcopy(trained)
    run = active.simulate(trained, X, y)
    active.simulate(twin, X, np.where(run.queried, y, 1 - y))
    assert not run.queried.all()
    assert state(trained) == state(twin)


def test_the_probability_is_the_frequency_of_asking(rule):
    run = active.simulate(rule(3, seed=0), *stream(40_000))
    assert run.queried[run.probs == 1].all()
    assert not run.queried[run.probs == 0].any()
    for part in (run.probs < 0.3, run.probs >= 0.3):
        p = run.probs[part]
        assert abs(run.queried[part].sum() - p.sum()) <= 4 * np.sqrt(np.sum(p * (1 - p)))


def test_mellowness_buys_labels(rule):
    default = rule(3).mellowness
    counts = [
        active.simulate(rule(3, mellowness=default * factor, seed=0), *stream(5000)).queried.sum()
        for factor in (0.2, 1, 5, 25)
    ]
    assert (np.diff(counts) > 0).all()


def test_labels_may_come_late_shuffled_or_never(rule):
    (X, y), errors = stream(5000), []
    for seed in range(5):
        learner, rng = rule(3, seed=seed), np.random.default_rng(seed)
        for rows in np.arange(5000).reshape(-1, 100):
            ask, probs = learner.query_batch(X[rows])
            answered = rng.permutation(np.flatnonzero(ask & (rng.random(100) < 0.7)))
            learner.update_batch(X[rows[answered]], y[rows[answered]], probs[answered])
        errors.append(np.mean(learner.predict(X) != (X[:, 0] > X[:, 1])))
        assert learner.rounds < 1500
    assert np.mean(errors) < 0.06


def test_it_asks_until_it_has_met_both_classes(learner):
    X, _ = stream(300)
    assert (active.simulate(learner, X, np.zeros(300)).probs > 0.1).all()


@pytest.mark.parametrize(
    "container",
    [
        lambda X: X.astype(np.float32),
        np.asfortranarray,
        np.ndarray.tolist,
        scipy.sparse.csr_array,
        lambda X: pd.DataFrame(X, columns=list("abc")),
        lambda X: [dict(zip("abc", x, strict=True)) for x in X],
    ],
)
def test_any_container_gives_the_same_result(rule, container):
    X, y = stream(120)
    expected, data = play(rule(3, seed=0), X, y), container(X)
    assert answers_of(active.simulate(rule(3, seed=0), data, pd.Series(y == 1))) == expected
    rows = data.iloc if isinstance(data, pd.DataFrame) else data
    assert play(rule(3, seed=0), [rows[i] for i in range(len(X))], y.astype(float)) == expected


def test_wide_sparse_rows(rule, isa):
    """Ten words a row from 300, hashed among 2^22 columns. Each word leans to one class."""
    rng, n, width = np.random.default_rng(0), 6000, 2**22
    words = rng.integers(300, size=(n, 10))
    y = rng.normal(size=300)[words].sum(axis=1) > 0
    columns = rng.choice(width, 300, replace=False)[words].ravel()
    X = scipy.sparse.csr_array((np.ones(n * 10), columns, np.arange(n + 1) * 10), (n, width))
    learner = rule(width, seed=0)
    active.simulate(learner, X[:5000], y[:5000])
    assert len(state(learner)) < 200_000
    assert np.mean(learner.predict(X[5000:]) != y[5000:]) < 0.15
    twin, rest = pickle.loads(state(learner)), slice(5000, 5100)
    assert answers_of(active.simulate(learner, X[rest], y[rest])) == play(twin, X[rest], y[rest])
    assert state(learner) == state(twin)


def test_columns_go_by_name(rule):
    X, y = stream()
    frame, learner = pd.DataFrame(X, columns=list("abc")), rule(3, seed=0)
    active.simulate(learner, frame, y)
    restored = pickle.loads(state(learner))
    assert restored.feature_names == ("a", "b", "c")
    assert np.array_equal(restored.scores(frame[list("cab")]), learner.scores(X))


def test_seeds():
    X, y = stream(2000)
    learner = active.IWAL(3, seed=0)
    replica = copy.deepcopy(learner)
    replica.reseed(1)
    runs = [active.simulate(each, X, y) for each in (learner, replica, learner.clone(seed=1))]
    assert answers_of(runs[0]) != answers_of(runs[1]) == answers_of(runs[2])


def test_threads_share_one_learner(rule):
    learner, (X, y), runs = rule(3), stream(5000), []

    def in_one_call():
        runs.append(active.simulate(learner, X, y).queried.sum())

    def step_by_step():
        runs.append(sum(ask for ask, _ in play(learner, X, y)))

    threads = [threading.Thread(target=work) for work in (in_one_call, step_by_step) * 2]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (learner.queries, learner.rounds) == (20_000, sum(runs))


GOOD = [1.0, 2.0, 3.0]
PAIR = np.ones((2, 3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda it: it.update(GOOD, -1, 0.5), "label is -1; pass 0 or 1"),
        (lambda it: it.update(GOOD, 2, 0.5), "label is 2"),
        (lambda it: it.update(GOOD, 1.0000001, 0.5), "label is 1.0000001;"),
        (lambda it: it.update(GOOD, 0.5, 0.5), "label is 0.5"),
        (lambda it: it.update(GOOD, np.nan, 0.5), "label is nan"),
        (lambda it: it.update(GOOD, "spam", 0.5), "label is 'spam'"),
        (lambda it: it.update(GOOD, None, 0.5), "label is None"),
        (lambda it: it.update(GOOD, 1, 0), "prob is 0; .* query returned"),
        (lambda it: it.update(GOOD, 1, 1.5), "prob is 1.5"),
        (lambda it: it.update(GOOD, 1, np.nan), "prob is nan"),
        (lambda it: it.update([1, np.inf, 3], 1, 0.5), r"x\[1\] is inf"),
        (lambda it: it.query([1, np.inf, 3]), r"x\[1\] is inf"),
        (lambda it: it.query([1.0, 2.0]), "n_features=3"),
        (lambda it: it.query(PAIR), "x holds 2 contexts"),
        (lambda it: it.query("buy now"), "x is 'buy now'"),
        (lambda it: it.predict(np.ones((2, 4))), "n_features=3"),
        (lambda it: it.query_batch([GOOD, [1, 2, np.inf]]), r"row 1: x\[2\] is inf"),
        (lambda it: it.update_batch(PAIR, [1, -1], [1, 1]), r"labels\[1\] is -1"),
        (lambda it: it.update_batch(PAIR, [1, 0], [1, 0]), r"row 1: prob is 0"),
        (lambda it: it.update_batch(PAIR, [1], [1, 1]), r"labels has shape \(1,\)"),
        (lambda it: active.simulate(it, PAIR, [0, 2]), r"y\[1\] is 2, which is no label"),
        (lambda it: active.simulate(it, PAIR, [0, np.nan]), r"y\[1\] is nan"),
        (lambda it: active.simulate(it, PAIR, ["ham", "spam"]), "y is"),
        (lambda it: active.simulate(it, PAIR, [0, 1, 1]), r"y has shape \(3,\)"),
        (lambda it: active.simulate(it, [GOOD, [np.inf, 2, 3]], [0, 1]), r"row 1: x\[0\] is inf"),
        (lambda it: fastcb.simulate(it, PAIR, np.eye(2)), "learner is"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(trained, call, message):
    before = state(trained)
    with pytest.raises((ValueError, TypeError), match=message):
        call(trained)
    assert state(trained) == before


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: active.IWAL(0), "n_features is 0"),
        (lambda: active.IWAL(3, mellowness=0), "mellowness is 0"),
        (lambda: active.Uncertainty(3, mellowness=np.nan), "mellowness is nan"),
        (lambda: active.IWAL(3, model="logistic"), "model is 'logistic'"),
        (lambda: active.IWAL(3, seed=-1), "seed is -1"),
        (lambda: active.ActiveCover(3, cover_size=0), "cover_size is 0"),
        (lambda: active.ActiveCover(3, self_label_weight=2), "self_label_weight is 2"),
        (lambda: active.ActiveLearner(3), "base class"),
        (lambda: active.simulate(fastcb.FastCB(2, 3), PAIR, [0, 1]), "from fastcb.active"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize("name", ["queries", "ones", "awaited", "seen", "gains", "curvatures"])
def test_damaged_state_is_refused(name):
    restore, (captured,) = active.ActiveCover(3).__reduce__()
    captured["arrays"][name][0] = -1
    with pytest.raises(ValueError, match=f"damaged: its array '{name}'"):
        restore(captured)


@given(
    X=arrays(float, (30, 3), elements=st.floats(-1e38, 1e38)),
    y=arrays(bool, 30, fill=st.nothing()),
    probs=arrays(float, 30, elements=st.floats(5e-324, 1)),
    mellowness=st.sampled_from([1e-12, 1, 1e12]),
)
def test_extreme_input_leaves_a_valid_learner(learner, X, y, probs, mellowness):
    learner = type(learner)(3, model=learner.model, mellowness=mellowness, seed=0)
    learner.update_batch(X, y, probs)
    run = active.simulate(learner, X, y)
    for values in (run.probs, pickle.loads(state(learner)).scores(X)):
        assert ((values >= 0) & (values <= 1)).all()


def test_a_learner_that_was_never_built_raises(rule):
    with pytest.raises(RuntimeError, match="never built"):
        rule.__new__(rule).query(GOOD)


def test_an_empty_stream(trained):
    before = state(trained)
    assert len(active.simulate(trained, np.empty((0, 3)), [])) == 0
    assert state(trained) == before


@pytest.mark.parametrize("container", [np.asarray, scipy.sparse.csr_array, pd.DataFrame])
def test_curves_are_runs_on_the_start_of_the_stream(rule, container):
    (X, y), (X_test, y_test), learner = stream(), stream(seed=1), rule(3, seed=0)
    curves = active.label_curves(
        {"it": learner}, container(X), y, container(X_test), y_test, checkpoints=5
    )
    assert learner.queries == 0
    assert curves["it"].examples[-1] == len(X)
    for (n, asked, error), (_, all_, passive_error) in zip(
        *(zip(*curve, strict=True) for curve in curves.values()), strict=True
    ):
        twin, passive = learner.clone(), learner.clone()
        assert (asked, all_) == (active.simulate(twin, X[:n], y[:n]).queried.sum(), n)
        passive.update_batch(X[:n], y[:n], np.ones(n), ordered=True)
        assert error == np.mean(twin.predict(X_test) != y_test)
        assert passive_error == np.mean(passive.predict(X_test) != y_test)


def test_curves_refuse_bad_input():
    (X, y), learners = stream(), {"it": active.IWAL(3)}
    spoiled = np.where(np.arange(len(X))[:, None] == 500, np.inf, X)
    for arguments, message in [
        ((learners, spoiled, y, X, y), "X: row 500"),
        ((learners, X, y, spoiled, y), "X_test: row 500"),
        ((learners, X, y, X, y + 1), r"y_test\["),
        ((learners, X[:0], y[:0], X, y), "X has no rows"),
        (({"passive": active.IWAL(3)}, X, y, X, y), "taken"),
        (({"it": fastcb.FastCB(2, 3)}, X, y, X, y), r"learners\['it'\]"),
        ((active.IWAL(3), X, y, X, y), "pass a dict"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            active.label_curves(*arguments)


def test_the_plot_shows_each_curve_beside_passive_learning():
    curves = active.label_curves({"it": active.IWAL(3, seed=0)}, *stream(), *stream(seed=1))
    ax = fastcb.plot.labels(curves, Figure().subplots())
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["it", "passive"]
    for line, curve in zip(ax.lines, curves.values(), strict=True):
        assert np.array_equal(line.get_xydata().T, [curve.labels, curve.errors])
    with pytest.raises(TypeError, match="label_curves"):
        fastcb.plot.labels({"it": [1, 2]})
