"""`report`: its figures are those of `evaluate`, and its words follow from them."""

import numpy as np
import pandas as pd
import pytest
from logs import draw_log
from matplotlib.figure import Figure
from scipy.stats import binomtest

import fastcb
from fastcb import Log

NAMES = ["<b>", "$5 ^^ $", "c"]
PERSONAL, SHARED = 0.2 + 0.5 * np.eye(3), np.tile([0.2, 0.7, 0.2], (3, 1))


def frame_of(means, seed=0, rows=4000, logger=(1 / 3,) * 3):
    random = np.random.default_rng([seed, 1])
    group = random.integers(3, size=rows)
    actions, rewards, probs = draw_log(seed, np.tile(logger, (rows, 1)), means[group])
    X = {"noise": random.normal(size=rows), "<group>": np.array(list("xyz"))[group]}
    return pd.DataFrame(X).assign(action=np.take(NAMES, actions), reward=rewards, prob=probs)


def trained(means):
    learner = fastcb.FastCB(actions=NAMES, seed=0)
    learner.update_batch(Log(frame_of(means, seed=9)))
    return learner


def said(report):
    return " ".join(repr(report).split())


def numbers(estimate):
    return [estimate.value, estimate.low, estimate.high]


@pytest.fixture(scope="module")
def personal():
    learner, frame = trained(PERSONAL), frame_of(PERSONAL)
    return learner, frame, fastcb.report(learner, Log(frame))


def test_its_estimates_are_those_of_evaluate(personal):
    learner, frame, report = personal
    assert numbers(report.value) == pytest.approx(numbers(fastcb.evaluate(learner, Log(frame))))
    over_logger = fastcb.evaluate(learner, Log(frame), baseline="logger")
    assert numbers(report.gain_over_logger) == pytest.approx(numbers(over_logger))
    singles = [np.eye(3)[[action] * len(frame)] for action in range(3)]
    gains = [fastcb.evaluate(learner, Log(frame), baseline=single) for single in singles]
    best = report.gain_over_best_action
    # Their reward models are calibrated for other weights, so they differ a little.
    assert best.low == pytest.approx(
        min(gain.low for gain in gains), abs=(best.high - best.low) / 8
    )
    assert best.high > min(gain.high for gain in gains)
    table = report.to_frame().set_index("action")
    assert table.rows.to_dict() == frame.action.value_counts().to_dict()
    shares = learner.probabilities(frame.iloc[:, :2]).mean(axis=0)
    assert table.learner_share.tolist() == pytest.approx(shares)
    assert ((table.low < PERSONAL.mean()) & (PERSONAL.mean() < table.high)).all()


def test_it_says_when_personalising_pays_and_names_the_column(personal):
    *_, report = personal
    assert (
        report.gain_over_best_action.low < 0.7 - PERSONAL.mean() < report.gain_over_best_action.high
    )
    assert "best single action? Yes." in said(report)
    columns = report.to_frame("columns", "polars")
    assert columns["column"].to_list() == ["<group>", "noise"]
    assert columns["on_choice"][0] > 5 * columns["on_choice"][1]


def test_it_does_not_when_one_action_is_best_for_all_and_names_the_starved():
    report = fastcb.report(trained(SHARED), Log(frame_of(SHARED)))
    assert "best single action? Yes." not in said(report)
    assert f"Action {NAMES[1]} looks best." in said(report)
    assert "The learner starves actions <b>, c. The logger starves no action." in said(report)


def test_a_learner_that_knows_the_log_is_judged_by_folds():
    learner, log = fastcb.FastCB(actions=NAMES, seed=0), Log(frame_of(PERSONAL))
    expected = fastcb.cross_evaluate(learner, log)
    for _ in range(2):
        report = fastcb.report(learner, log)
        assert (report.folds, numbers(report.value)) == (5, pytest.approx(numbers(expected)))
        learner.update_batch(log)


def test_scores_are_calibrated_only_for_the_world_that_taught_them(personal):
    learner, frame, report = personal
    table = report.to_frame("calibration")
    assert table.rows.sum() == len(frame)
    assert np.average(table.reward, weights=table.rows) == pytest.approx(frame.reward.mean())
    rows, mean = table.rows[0], table.reward[0]
    exact = binomtest(round(mean * rows), rows).proportion_ci(1 - 0.05 / len(table))
    assert (table.low[0], table.high[0]) == pytest.approx(exact)
    assert "calibrated? As far as this log can tell" in said(report)
    assert "calibrated? No." in said(fastcb.report(learner, Log(frame_of(PERSONAL / 2))))


def test_a_log_with_the_floor_that_it_asks_for_is_that_precise():
    floor = (
        fastcb.report(trained(SHARED), Log(frame_of(SHARED)), difference=0.1).plays_needed / 4000
    )
    frame = frame_of(np.full((3, 3), SHARED.mean()), logger=[floor, floor, 1 - 2 * floor])
    target = pd.DataFrame(np.eye(3)[[0] * 4000], columns=NAMES)
    found = fastcb.evaluate(target, Log(frame, min_prob=floor))
    assert 0.07 < (found.high - found.low) / 2 < 0.1


def test_it_says_what_a_log_cannot_show():
    rare = Log(frame_of(PERSONAL / 100, rows=1000))
    words = said(fastcb.report(fastcb.FastCB(actions=NAMES), rare))
    assert "best single action? This log cannot tell." in words
    assert "another policy? No." in words
    assert "no min_prob is enough" in words
    greedy = Log(frame_of(PERSONAL, logger=[0.98, 0.01, 0.01]))
    words = said(fastcb.report(trained(PERSONAL), greedy))
    assert "Only one that mostly agrees with the logger" in words
    assert "Fewer than 100 rows speak for 2 of the 3 actions" in words


def test_names_stay_text_on_the_page_and_in_the_plot(personal):
    *_, report = personal
    page = report._repr_html_()
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
    assert "<group>" not in page
    figure = fastcb.plot.report(report, Figure())
    figure.draw_without_rendering()
    _, traffic, calibration, _ = figure.axes
    assert {label.get_text() for label in traffic.get_yticklabels()} == set(NAMES)
    assert list(calibration.lines[0].get_ydata()) == report.tables["calibration"]["reward"]


def test_a_learner_without_scores_an_action_not_always_on_offer_and_no_reward_at_all():
    X = np.random.default_rng(0).normal(size=(300, 2))
    offered = np.column_stack([np.ones((300, 2), bool), X[:, 0] > 0])
    log = X, *draw_log(0, offered / offered.sum(axis=1, keepdims=True), [0, 0, 0])
    report = fastcb.report(fastcb.ExploreFirst(3, 2), *log, available=offered)
    for words in ["has no scores.", "not always on offer", "Every reward is the same"]:
        assert words in said(report)
    assert report.to_frame("columns").empty
    assert len(fastcb.plot.report(report, Figure()).axes) == 2
    with pytest.raises(ValueError, match="difference is 0"):
        fastcb.report(fastcb.FastCB(3, 2), *log, difference=0)
