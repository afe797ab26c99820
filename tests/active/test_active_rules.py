"""Each active rule against its paper's formulas, and against passive learning."""

import itertools
import runpy
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from probes import probe
from saved_models import forged
from scipy.optimize import bisect
from sklearn.linear_model import LogisticRegression

from fastcb import active
from fastcb.models import Logistic, Ridge

_iwal_chance = probe("active/iwal.hpp", "put(active::iwal_chance(in[0], in[1]));")


def iwal_chance(gap, slack):
    return _iwal_chance(gap, slack).item()


def noisy(n, d=3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    return X, 4 * X.sum(axis=1) / np.sqrt(d) + rng.logistic(size=n) > 0


def taught(learner, X, y):
    learner.update_batch(X, y, np.ones(len(y)), ordered=True)
    return learner


def arrays_of(learner):
    return learner.__reduce__()[1][0]["arrays"]


def deviations(x, X, y, model=None):
    """The score's distance from the boundary: the least mellowness at which Uncertainty asks."""

    def asks(mellowness):
        learner = active.Uncertainty(len(x), model=model, mellowness=mellowness)
        return taught(learner, X, y).query_probability(x) - 0.5

    return bisect(asks, 1e-9, 1e3, xtol=1e-9)


def test_certainty_is_the_loss_that_the_other_label_would_add():
    X, y = noisy(4000)
    design = np.c_[X, np.ones(len(X))]
    least = np.linalg.lstsq(design, y - 0.5)[1][0]
    for x in ([0.3, 0.0, 0.1], [-1.0, 0.5, 0.0], [2.0, -2.0, 0.5]):
        # The best line through (x, 1/2), at a noise variance of 1/8.
        added = 8 * (np.linalg.lstsq(X - x, y - 0.5)[1][0] - least)
        assert deviations(x, X, y, Ridge()) == pytest.approx(np.sqrt(added), rel=0.1)


def test_iwal_worked_example():
    assert iwal_chance(0.5, 0.01) == pytest.approx(0.074641, abs=1e-6)


@given(slack=st.floats(1e-9, 10), factor=st.floats(1e-3, 1e6))
def test_iwal_chance_solves_the_papers_equation(slack, factor):
    threshold = np.sqrt(slack) + slack
    p = iwal_chance(factor * threshold, slack)
    assert np.sqrt(slack / p) + slack / p == pytest.approx(max(factor, 1) * threshold)


def test_iwal_follows_its_schedule_down_to_the_floor():
    t, (X, y) = 400, noisy(400)
    learner, found = taught(active.IWAL(3, mellowness=0.01), X, y), []
    for x in np.outer([-0.1, -0.05, 0, 0.05, 0.1, 3], np.ones(3)):
        chance = iwal_chance(deviations(x, X, y) ** 2 / (2 * t), 0.01 * np.log(t + 1) / t)
        found.append(learner.query_probability(x))
        assert found[-1] == pytest.approx(max(chance, t**-0.5))
    assert (max(found), min(found)) == (1, pytest.approx(t**-0.5))
    assert len(set(found)) > 3


def test_a_huge_mellowness_is_passive_learning():
    X, y = noisy(500)
    for rule in (active.IWAL, active.Uncertainty):
        learner = rule(3, mellowness=1e6)
        assert (active.simulate(learner, X, y).probs == 1).all()
        assert np.array_equal(learner.scores(X), taught(rule(3), X, y).scores(X))


@pytest.mark.parametrize(
    "model", [Logistic(), Logistic(covariance="full")], ids=["diagonal", "full"]
)
def test_iwal_error_estimate_is_unbiased(model):
    X, y = noisy(200)
    weighted, unweighted = [], []
    for seed in range(1500):
        learner, wrong, asked = active.IWAL(3, model=model, seed=seed), [], []
        for x, label in zip(X, y, strict=True):
            wrong.append(learner.predict(x) != label)
            ask, prob = learner.query(x)
            asked.append(ask)
            if ask:
                learner.update(x, label, prob)
        weighted.append(learner.error_estimate - np.mean(wrong))
        unweighted.append(np.mean(wrong, where=asked) - np.mean(wrong))
    margin = 3.5 * np.std(weighted) / np.sqrt(len(weighted))
    assert abs(np.mean(weighted)) < margin < 0.006
    assert np.mean(unweighted) > 0.05  # the test can tell a biased estimate


def test_labels_that_nobody_asked_for_count_as_examples():
    X, y = noisy(300)
    learner, wrong = active.IWAL(3, mellowness=1e6), []
    for i, (x, label) in enumerate(zip(X, y, strict=True)):
        wrong.append(learner.predict(x) != label)
        learner.update(x, label, 1 if i < 200 else learner.query(x)[1])
    assert learner.error_estimate == pytest.approx(np.mean(wrong))


def cover_bounds(learner):
    """The paper's Delta, Pmin and R."""
    arrays, c0 = arrays_of(learner), learner.mellowness
    t = arrays["seen"][0]
    error = max(arrays["mistakes"][0] / t, 0.05)
    delta = np.sqrt(c0 * error / t) + 4 * c0 * np.log(t) / t
    return delta, min(0.5, 4 / (np.sqrt(t * error) + np.log(t))), 2 * delta * t / (10 * c0)


def test_the_cover_asks_only_where_the_gap_is_within_delta():
    X, y = noisy(400)
    learner = taught(active.ActiveCover(3, mellowness=0.3), X, y)
    inside = [deviations(x, X, y) ** 2 / (2 * 400) <= cover_bounds(learner)[0] for x in X[:20]]
    assert 0 < sum(inside) < 20
    assert np.array_equal(learner.query_probability(X[:20]) > 0, inside)


def test_a_query_follows_the_papers_equations(isa):
    """Which rivals dissent is the learner's secret, so one of the ways must explain each step."""
    X, y = noisy(4000)
    learner = active.ActiveCover(3, mellowness=0.5, cover_size=3, seed=0)
    active.simulate(learner, X[:3000], y[:3000])
    ways, raised = np.array(list(itertools.product([0, 1], repeat=3))), 0
    for x in X[3000:]:
        before, (_, floor, price) = arrays_of(learner), cover_bounds(learner)
        prob = learner.query(x)[1]
        odds = np.sqrt(4 * floor**2 + ways @ (before["gains"] / before["curvatures"]))
        assert prob == 0 or np.isclose(prob, odds / (1 + odds)).any()
        raised += prob > 1.01 * odds[0] / (1 + odds[0])
        outcomes = []
        for way in ways:
            gains, curvatures, q2 = (
                before["gains"].copy(),
                before["curvatures"].copy(),
                4 * floor**2,
            )
            for i in np.flatnonzero(way):
                gains[i] = max(0, gains[i] + 2 * (q2**-0.5 - 1 if prob else -price))
                curvatures[i] += (prob > 0) / q2**1.5
                q2 += gains[i] / curvatures[i]
            outcomes.append([*gains, *curvatures])
        after = arrays_of(learner)
        assert np.isclose(outcomes, [*after["gains"], *after["curvatures"]], 1e-9).all(1).any()
    assert raised > 10


@pytest.mark.parametrize("width", [3, 10_000])
def test_the_rivals_raise_the_probability_near_the_boundary(width):
    X, y = noisy(20_000)
    X = scipy.sparse.csr_array(X)
    X.resize(len(y), width)
    learner = active.ActiveCover(width, mellowness=3, seed=0)
    active.simulate(learner, X, y)
    probs = learner.query_probability(X)[np.argsort(np.abs(learner.scores(X) - 0.5))]
    near, _, far = np.array_split(probs[probs > 0], 3)
    assert near.mean() > 1.3 * far.mean()


def test_self_labels_make_the_model_surer():
    X, y = noisy(3000)
    sureness = []
    for weight in (0, 1):
        learner = taught(active.ActiveCover(3, self_label_weight=weight), X[:200], y[:200])
        start = np.abs(learner.scores(X) - 0.5).mean()
        learner.query_batch(X)
        sureness.append(np.abs(learner.scores(X) - 0.5).mean() - start)
    assert sureness[1] > 0.03 > abs(sureness[0])


@pytest.mark.parametrize("rule", [active.ActiveCover, active.Uncertainty])
def test_it_beats_passive_learning_on_as_many_labels(rule):
    ours, passive, (X_test, _) = [], [], noisy(5000, 20, seed=99)
    best = X_test.sum(axis=1) > 0
    for seed in range(5):
        (X, y), learner = noisy(10_000, 20, seed), rule(20, seed=seed)
        count = active.simulate(learner, X, y).queried.sum()
        assert count < 0.3 * len(X)
        ours.append(np.mean(learner.predict(X_test) != best))
        rival = LogisticRegression().fit(X[:count], y[:count])
        passive.append(np.mean(rival.predict(X_test) != best))
    assert np.mean(ours) < np.mean(passive)


def test_the_doubt_widens_by_the_logarithm_of_the_rarity():
    X, _ = noisy(3000)
    y = X[:, 0] + 0.3 * np.random.default_rng(1).normal(size=3000) > 2.4
    x, balance = [0.5, 0, 0], 10 * (y.sum() + 1) / 3002
    assert balance < 0.2

    def asks_if_even(mellowness):
        learner = taught(active.Uncertainty(3, mellowness=mellowness), X, y)
        return forged(learner, {"share_of_ones": lambda _: 0.5}, "").query_probability(x) - 0.5

    plain = bisect(asks_if_even, 1e-9, 1e3, xtol=1e-9)
    assert plain**2 - deviations(x, X, y) ** 2 == pytest.approx(-2 * np.log(balance), rel=1e-4)


def missed_f1(said, truth):
    return 1 - 2 * (said & truth).sum() / (said.sum() + truth.sum())


@pytest.mark.parametrize("rule", [active.ActiveCover, active.Uncertainty, active.IWAL])
@pytest.mark.parametrize(
    ("share", "width", "noise", "rare"), [(0.001, 6, 0.15, 1), (0.004, 16, 0.3, 0)], ids=str
)
def test_a_rare_class_is_found_as_well_as_from_every_label(rule, share, width, noise, rare):
    for seed in range(4):
        random, learner = np.random.default_rng(seed), rule(width, seed=seed)
        X = random.normal(size=(150_000, width))
        signal = X.sum(axis=1) / np.sqrt(width) + noise * random.normal(size=len(X))
        is_rare = signal > np.quantile(signal, 1 - share)
        run = active.simulate(learner, X[:50_000], is_rare[:50_000] == rare)
        assert run.queried.mean() < 0.2
        whole = LogisticRegression(C=100, solver="newton-cholesky")
        best = whole.fit(X[:50_000], is_rare[:50_000]).predict(X[50_000:])
        ours = learner.predict(X[50_000:]) == rare
        # A hundred positives measure either figure to about 0.04.
        assert missed_f1(ours, is_rare[50_000:]) < missed_f1(best, is_rare[50_000:]) + 0.12


def test_a_rare_class_in_a_steady_stream_seldom_passes_for_a_change():
    def starts_over(seed):
        X = np.random.default_rng(seed).standard_normal((80_000, 40), np.float32)
        signal = X.sum(axis=1)
        run = active.simulate(active.IWAL(40, seed=seed), X, signal > np.quantile(signal, 0.998))
        return np.diff(run.queried.reshape(20, -1).mean(axis=1)).max() > 0.3

    # A false alarm in round t has a chance of exp(-4) / t, so about a twentieth after 4,000.
    assert sum(map(starts_over, range(32))) <= 4


def test_a_false_alarm_does_not_forget_a_rare_class():
    def errors(seed):
        X = np.random.default_rng(seed).standard_normal((60_000, 20), np.float32)
        is_rare = X.sum(axis=1) > np.quantile(X.sum(axis=1), 0.995)
        learner = active.IWAL(20, seed=seed)
        active.simulate(learner, X[:30_000], is_rare[:30_000])
        alarmed = forged(learner, {"drift.cusums": lambda _: 100})
        alarmed.update(X[X.sum(axis=1).argmin()], 1, 1.0)
        active.simulate(alarmed, X[:2000], is_rare[:2000])
        return missed_f1(alarmed.predict(X[30_000:]) == 1, is_rare[30_000:])

    # To miss the class is an error of 1.
    assert np.mean([errors(seed) for seed in range(4)]) < 0.5


@pytest.mark.parametrize("rule", [active.ActiveCover, active.IWAL])
def test_a_half_life_follows_a_turning_boundary(rule):
    def error(half_life, seed):
        X = np.random.default_rng(seed).normal(size=(30_000, 2))
        angle = np.linspace(0, np.pi, len(X))
        learner = rule(2, model=Logistic(covariance="full", half_life=half_life), seed=seed)
        active.simulate(learner, X, X[:, 0] * np.cos(angle) + X[:, 1] * np.sin(angle) > 0)
        return np.mean(learner.predict(X) != (X[:, 0] < 0))

    errors = [np.mean([error(each, seed) for seed in range(16)]) for each in (None, 50)]
    # The model may notice the turn by itself, and there is then nothing to gain.
    assert errors[1] < min(0.1, max(0.75 * errors[0], 0.02))


def test_the_default_model_suits_the_width():
    assert active.IWAL(512).model.covariance == "full"
    assert active.IWAL(513).model.covariance == "diagonal"


def test_the_example_shows_the_bias(capsys, tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    example = runpy.run_path(Path(__file__).parents[2] / "examples" / "sampling_bias.py")
    example["main"](tmp_path / "picture.png")
    rows = [line.strip("| %").split(" | ") for line in capsys.readouterr().out.splitlines()[2:]]
    missed = {row[0]: int(row[-1]) for row in rows}
    # It misses about half of the 100 streams, which varies by 5.
    assert missed["Uncertainty"] > 30
    assert max(missed["IWAL"], missed["ActiveCover"]) < 10
    assert (tmp_path / "picture.png").stat().st_size
