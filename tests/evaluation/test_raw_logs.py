"""Logs of raw rows and named actions, in every call that takes a log."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from logs import draw_log
from tasks import snapshot

import fastcb
from fastcb import Log

NAMES = ["none", "ship", "10 off"]


def shop(seed, rows=3000):
    """Each country has its own best offer, which pays 0.8 against 0.2."""
    random = np.random.default_rng([seed, 1])
    country = random.integers(3, size=rows)
    actions, rewards, probs = draw_log(
        seed, np.full((rows, 3), 1 / 3), 0.2 + 0.6 * np.eye(3)[country]
    )
    columns = {
        "country": np.array(["fr", "de", "it"])[country],
        "age": np.where(random.random(rows) < 0.1, np.nan, random.uniform(18, 80, rows)),
        "at": pd.Timestamp("2026-01-01") + pd.to_timedelta(np.arange(rows), "h"),
    }
    return pd.DataFrame(columns).assign(action=np.take(NAMES, actions), reward=rewards, prob=probs)


def chunked(frame):
    return [frame[start : start + 700] for start in range(0, len(frame), 700)]


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr("fastcb._input.log.PIECE_ROWS", 1024)
    monkeypatch.setattr("fastcb._evaluation.judge.HEAD_ROWS", 1024)


@pytest.fixture
def learner():
    learner = fastcb.FastCB(actions=NAMES, seed=0)
    learner.update_batch(Log(shop(0)))
    return learner


def test_every_container_gives_the_value_of_the_best_policy(learner):
    frame = shop(1)
    rows, columns = frame.iloc[:, :3].to_dict("records"), (frame.action, frame.reward, frame.prob)
    logs = [Log(frame), Log(pl.from_pandas(frame).lazy()), Log(chunked(frame))]
    found = [fastcb.evaluate(learner, rows, *columns), *(fastcb.evaluate(learner, x) for x in logs)]
    assert 0.7 < found[0].low < 0.79 < found[0].high < 0.86
    assert [estimate.value for estimate in found] == pytest.approx([found[0].value] * 4)


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pl.Series])
def test_chosen_actions_may_be_names_once_all_the_actions_are_known(learner, container):
    log, chosen = Log(frame := shop(1)), ["ship", "none"] * 1500
    with pytest.raises(ValueError, match=r"target names the actions .* pandas\.get_dummies"):
        fastcb.evaluate(container(chosen), log)
    cured = pd.get_dummies(chosen).reindex(columns=NAMES, fill_value=0)
    value = (3 * frame.reward * (frame.action == chosen)).mean()
    assert fastcb.evaluate(cured, log, method="ips").value == pytest.approx(value)
    own = fastcb.evaluate(learner, log, method="ips").value
    gain = fastcb.evaluate(learner, log, method="ips", baseline=container(chosen))
    assert gain.value == pytest.approx(own - value)
    with pytest.raises(ValueError, match=r"baseline\[1\] is 'sheep', which is no action"):
        fastcb.evaluate(learner, log, baseline=container(["ship", "sheep"] * 1500))


def test_a_frame_of_probabilities_is_matched_by_name(learner):
    log = Log(frame := shop(1))
    target = pd.DataFrame(learner.probabilities(frame.iloc[:, :3]), columns=NAMES)[NAMES[::-1]]
    alone, expected = (fastcb.evaluate(policy, log, method="ips") for policy in (target, learner))
    assert alone.value == pytest.approx(expected.value)
    assert fastcb.evaluate(learner, log, baseline=target).value == pytest.approx(0)
    with pytest.raises(ValueError, match="same names in the same order"):
        fastcb.evaluate(learner, log, baseline=fastcb.FastCB(actions=NAMES[::-1]))


def test_offers_are_named(learner):
    frame = shop(1).query("action != 'none'").assign(prob=0.5)
    found = fastcb.evaluate(
        learner, Log(frame.assign(offer=[NAMES[1:]] * len(frame)), available="offer")
    )
    assert 0.53 < found.low < 0.6 < found.high < 0.67


@pytest.mark.parametrize("source", [lambda frame: frame, chunked], ids=["frame", "stream"])
def test_learning_replaying_and_folds(source):
    log, fresh = Log(source(shop(0))), fastcb.FastCB(actions=NAMES)
    policy = fastcb.learn_policy(log, action_names=NAMES)
    assert policy.predict(shop(1).iloc[:, :3].query("country == 'de'")[:5]).tolist() == ["ship"] * 5
    assert fastcb.replay(fresh, log).value > 0.6
    assert fastcb.cross_evaluate(fresh, log).low > 0.6
    assert fresh.feature_names is None
    fresh.update_batch(log)
    for trained in (fresh, policy):
        with pytest.raises(ValueError, match="trained on rows of this log"):
            fastcb.evaluate(trained, log)


def test_a_log_without_a_context():
    learner, frame = fastcb.FastCB(actions=NAMES), shop(0).query("country == 'it'")
    learner.update_batch(Log(frame, []))
    later = Log(shop(1).query("country == 'it'"), [])
    assert fastcb.evaluate(learner, later).low > 0.65
    assert fastcb.replay(learner, later).value > 0.7
    assert fastcb.report(learner, later).best_action == "10 off"


def test_raw_candidates():
    def numbered(seed):
        frame = shop(seed)
        return frame.assign(action=frame.action.map(NAMES.index))

    items, learner = [{"offer": name} for name in NAMES], fastcb.FastCB(seed=0)
    learner.update_batch(Log(numbered(0), ["country"], action_features=pd.DataFrame(items)))
    shared = Log(numbered(1), ["country"], action_features=items)
    each = Log(numbered(1).assign(items=[items] * 3000), ["country"], action_features="items")
    values = [fastcb.evaluate(learner, log).value for log in (shared, each)]
    assert values == pytest.approx([0.78, 0.78], abs=0.05)
    assert min(fastcb.replay(learner, log).value for log in (shared, each)) > 0.7
    assert fastcb.report(learner, each).gain_over_best_action is None


@pytest.mark.parametrize("ordered", [False, True])
def test_a_stream_is_learned_as_its_pieces_in_turn(ordered):
    frame, weights = shop(0), np.arange(3000) % 3
    streamed, by_hand = (fastcb.FastCB(actions=NAMES, seed=0) for _ in range(2))
    streamed.update_batch(Log(iter(chunked(frame))), ordered=ordered)
    streamed.update_batch(
        Log(chunked(frame), prob=None, features=["country", "age", "at"]), weights=weights
    )
    for start in range(0, 3000, 1024):
        by_hand.update_batch(Log(frame[start : start + 1024]), ordered=ordered)
    for rows in (slice(start, start + 1024) for start in range(0, 3000, 1024)):
        part = frame[rows]
        by_hand.update_batch(part.iloc[:, :3], part.action, part.reward, weights=weights[rows])
    assert snapshot(streamed) == snapshot(by_hand)


@pytest.mark.parametrize("trained", [False, True])
def test_a_fault_deep_in_a_stream_leaves_the_learner_as_it_was(learner, trained):
    learner = learner if trained else learner.clone()
    frame, before = shop(1).assign(new="level"), snapshot(learner)
    frame.loc[2500, "action"] = "20 off"
    with pytest.raises(ValueError, match=r"actions\[2500\] is '20 off'"):
        learner.update_batch(Log(chunked(frame)))
    assert snapshot(learner) == before
    learner.update(frame.iloc[0, :3].to_dict() | {"other": "level"}, "ship", 1)
    assert "new" not in learner.feature_names
