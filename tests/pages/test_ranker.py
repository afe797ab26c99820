"""A ranker takes what a bandit takes, in single calls, batches and simulations alike."""

import copy
import itertools
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from catalogue import exported
from scipy.sparse import csr_array
from shelf import shelf, trained

import fastcb
from fastcb import _state

X, MEANS, CLICKS = shelf(200, seed=1)
ITEMS = np.random.default_rng(0).normal(size=(200, 8, 2))
MASKS = np.random.default_rng(0).random((200, 8)).argsort() < 5
OFFERS = {
    "plain": {},
    "masks": {"available": MASKS},
    "features": {"action_features": ITEMS, "available": MASKS},
}


def build(offer=(), **arguments):
    if "action_features" in offer:
        return fastcb.Ranker(None, 3, n_action_features=2, seed=0, **arguments)
    return fastcb.Ranker(8, 3, seed=0, **arguments)


def row(offer, t):
    return {name: values[t] for name, values in offer.items()}


def state(ranker):
    return {name: array.tobytes() for name, array in _state.capture(ranker)["arrays"].items()}


@pytest.mark.parametrize("delay", [0, 7])
@pytest.mark.parametrize("offer", OFFERS.values(), ids=OFFERS)
def test_simulate_is_the_loop(offer, delay):
    inside, outside = build(offer), build(offer)
    table = np.where(MEANS < 0.05, np.nan, CLICKS)
    run, pages = fastcb.simulate(inside, X, table, delay=delay, **offer), []
    for t in range(200 + delay):
        if t < 200:
            pages.append(outside.choose(X[t], **row(offer, t)))
        if (due := t - delay) >= 0:
            actions, probs = pages[due]
            outside.update(X[due], actions, table[due, range(3), actions], probs, **row(offer, due))
    np.testing.assert_array_equal(np.stack([run.actions, run.probs], axis=1), pages)
    assert state(inside) == state(outside)


@pytest.mark.parametrize("offer", OFFERS.values(), ids=OFFERS)
def test_batches_are_the_single_calls(offer):
    run = fastcb.simulate(ranker := build(offer), X, CLICKS, **offer)
    twin, log = copy.deepcopy(ranker), (X, run.actions, run.rewards, run.probs)
    for call in ("probabilities", "predict", "scores"):
        singles = [getattr(twin, call)(X[t], **row(offer, t)) for t in range(200)]
        np.testing.assert_array_equal(getattr(ranker, call)(X, **offer), singles)
    singles = [twin.choose(X[t], **row(offer, t)) for t in range(200)]
    np.testing.assert_array_equal(np.stack(ranker.choose_batch(X, **offer), axis=1), singles)
    ranker.update_batch(*log, ordered=True, **offer)
    for t in range(200):
        twin.update(*(column[t] for column in log), **row(offer, t))
    assert state(ranker) == state(twin)

    order = np.random.default_rng(0).permutation(200)
    ranker.update_batch(*log, **offer)
    twin.update_batch(*(column[order] for column in log), **row(offer, order))
    assert state(ranker) == state(twin)


def test_ragged_rounds_are_masked_ones():
    offer = OFFERS["features"]
    ragged = ITEMS[MASKS], np.arange(0, 1001, 5)
    table = np.moveaxis(CLICKS, 1, 0)[:, MASKS]
    ranker = build(offer)
    run = fastcb.simulate(ranker, X, table, action_features=ragged)
    stacked = fastcb.simulate(
        build(offer),
        X,
        np.moveaxis(table.reshape(3, 200, 5), 0, 1),
        action_features=ragged[0].reshape(200, 5, 2),
    )
    np.testing.assert_array_equal(run.rewards, stacked.rewards)
    np.testing.assert_array_equal(run.regret(), stacked.regret())
    masked = np.moveaxis(ranker.probabilities(X, **offer), 1, 0)[:, MASKS]
    np.testing.assert_allclose(ranker.probabilities(X, action_features=ragged), masked, atol=1e-6)


@pytest.mark.parametrize("model", exported(fastcb.models, fastcb.models.Model))
def test_it_learns_over_each_model_and_resumes_from_a_file(model, tmp_path):
    try:
        ranker = build(model=model())
    except TypeError:
        pytest.skip("it needs an argument")
    X, means, clicks = shelf(1500)
    regret = fastcb.simulate(ranker, X, clicks).regret(means=means)
    chance = fastcb.simulate(build(min_prob=1 / 8), X, clicks).regret(means=means)
    assert regret[-1] < chance[-1] / 2
    ranker.save(tmp_path / "file")
    twins = ranker, fastcb.load(tmp_path / "file"), pickle.loads(pickle.dumps(ranker))
    first, *others = (fastcb.simulate(each, X[:50], clicks[:50]).probs for each in twins)
    np.testing.assert_array_equal([first, first], others)


def test_regret_is_to_the_best_page_on_offer():
    for table in (MEANS[:20, ::-1] + CLICKS[:20] / 9, MEANS[:20, 0]):
        run = fastcb.simulate(build(reward_range=(0, 2)), X[:20], table, available=MASKS[:20])
        by_slot = np.broadcast_to(table.reshape(20, -1, 8), (20, 3, 8))
        best = [
            max(cells[range(3), page].sum() for page in itertools.permutations(*mask.nonzero(), 3))
            for cells, mask in zip(by_slot, MASKS, strict=False)
        ]
        np.testing.assert_allclose(run.regret(), np.cumsum(best - run.rewards.sum(axis=1)))


def test_compare_tabulates_whole_pages():
    rankers = {"default": build(), "uniform": build(min_prob=1 / 8)}
    result = fastcb.compare(rankers, fastcb.problems.Problem(X, CLICKS, MEANS), seeds=[0, 1])
    run = fastcb.simulate(build(), X, CLICKS)
    assert result.rewards["default"][0] == run.rewards.sum(axis=1).mean()
    assert result.regrets["default"][0, -1] == pytest.approx(run.regret(means=MEANS)[-1])
    assert result["default"].regret < result["uniform"].regret
    with pytest.raises(ValueError, match="learners fill 1 to 3 slots"):
        fastcb.compare(rankers | {"bandit": fastcb.FastCB(8, 3)}, X, CLICKS[:, 0], seeds=1)


def test_containers_change_nothing():
    expected = fastcb.simulate(build(), X, CLICKS)
    for contexts in (csr_array(X), pd.DataFrame(X), X.tolist()):
        np.testing.assert_array_equal(
            fastcb.simulate(build(), contexts, CLICKS).probs, expected.probs
        )
    plain, odd = build(), build()
    plain.update(X[0], np.array([2, 0, 1]), np.array([1.0, 0, 1]), np.full(3, 0.5))
    odd.update(X[:1], pd.Series([2.0, 0, 1]), (True, False, True), pl.Series([0.5] * 3))
    assert state(plain) == state(odd)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_raw_rows_names_and_a_log_of_lists(frame):
    names, liked = ["a", "b", "c", "d"], {"fr": "c", "de": "a"}
    ranker, rows = fastcb.Ranker(actions=names, slots=2, seed=0), []
    for country in ["fr", "de"] * 150:
        page, probs = ranker.choose({"country": country})
        rewards = [float(name == liked[country]) for name in page]
        ranker.update({"country": country}, page, rewards, probs)
        rows.append(
            {"country": country, "action": list(page), "reward": rewards, "prob": list(probs)}
        )
    student = ranker.clone()
    student.update_batch(fastcb.Log(frame(rows)))
    for each in (ranker, student):
        assert [each.predict({"country": country})[0] for country in liked] == ["c", "a"]
    assert set(ranker.choose({"country": "fr"}, available=["b", "d"])[0]) == {"b", "d"}


def test_the_catalogue_may_change():
    ranker = trained(n_actions=4)
    ranker.retire_action(0)
    ranker.update(X[0], [1, 0, 2], [0, 1, 0])
    assert set(ranker.choose(X[0])[0]) == {1, 2, 3}
    ranker.retire_action(1)
    with pytest.raises(ValueError, match="slots is 3, but the number of actions on offer is 2"):
        ranker.choose_batch(X)
    assert ranker.add_action() == 4
    assert set(copy.deepcopy(ranker).choose(X[0])[0]) == {2, 3, 4}


def test_the_rule_may_change_but_not_the_slots():
    ranker = trained()
    careful = ranker.with_params(min_prob=0.1)
    np.testing.assert_array_equal(careful.position_weights, ranker.position_weights)
    assert careful.probabilities(X).min() >= 0.1
    with pytest.raises(ValueError, match="slots cannot change"):
        ranker.with_params(slots=2)


PAGES, ZEROS = np.tile([0, 1, 2], (200, 1)), np.zeros((200, 3))
FEW_AT_LAST = np.r_[MASKS[1:], [np.arange(8) < 2]]
FAULTS = {
    "on offer is 2; a page repeats no action": lambda r: r.choose(X[0], available=[0, 1]),
    "row 199: slots is 3": lambda r: fastcb.simulate(r, X, CLICKS, available=FEW_AT_LAST),
    "row 199: slots is 3, but": lambda r: r.choose_batch(X, available=FEW_AT_LAST),
    r"actions\[2\] repeats actions\[0\]": lambda r: r.update(X[0], [1, 2, 1], [1, 1, 1]),
    r"row 199: actions\[1\] repeats": lambda r: r.update_batch(X, [*PAGES[1:], [1, 1, 0]], ZEROS),
    r"actions\[2\] is 8": lambda r: r.update(X[0], [0, 1, 8], [1, 1, 1]),
    r"actions\[1\] is 1.5": lambda r: r.update(X[0], [0, 1.5, 2], [1, 1, 1]),
    "available does not offer": lambda r: r.update(X[0], [0, 1, 2], [1] * 3, available=[0, 1, 3]),
    r"actions has shape \(2,\), but a page has 3": lambda r: r.update(X[0], [0, 1], [1, 1, 1]),
    r"rewards has shape \(\)": lambda r: r.update(X[0], [0, 1, 2], 1),
    r"probs has shape \(1,\)": lambda r: r.update(X[0], [0, 1, 2], [1, 1, 1], [0.5]),
    "reward is inf": lambda r: r.update(X[0], [0, 1, 2], [1, 1, np.inf]),
    "prob is 0": lambda r: r.update(X[0], [0, 1, 2], [1, 1, 1], [1, 1, 0]),
    r"rewards has shape \(200,\); pass \(200, 3\)": lambda r: r.update_batch(X, PAGES, ZEROS[:, 0]),
    r"or \(200, 3, 8\) where the slot": lambda r: fastcb.simulate(r, X, CLICKS[:, :2]),
    "row 199: reward is 2": lambda r: fastcb.simulate(r, X, [*CLICKS[1:], np.full((3, 8), 2)]),
    "slots is 9, but there are only 8": lambda r: fastcb.Ranker(8, slots=9),
    "slots is 129; pass a value from 1 to 128": lambda r: fastcb.Ranker(200, 3, slots=129),
    "slots is 0": lambda r: fastcb.Ranker(8, 3, slots=0),
}


@pytest.mark.parametrize("message", FAULTS)
def test_bad_input_is_refused_and_changes_nothing(message):
    before = state(ranker := trained(20))
    with pytest.raises(ValueError, match=message):
        FAULTS[message](ranker)
    assert state(ranker) == before


def test_an_update_needs_the_rows_that_its_actions_name():
    ranker = build(OFFERS["features"])
    with pytest.raises(ValueError, match="action_features has 1 rows, but a page has 3 slots"):
        ranker.update(X[0], [0, 1, 2], [0, 0, 0], action_features=ITEMS[0, 0])
    with pytest.raises(ValueError, match=r"actions\[0\] is 5; pass a value from 0 to 2"):
        ranker.update(X[0], [5, 1, 2], [0, 0, 0], action_features=ITEMS[0, :3])


@pytest.mark.parametrize(
    ("name", "value"),
    [("order", 0), ("order", 3), ("weights", 0), ("earned", -1), ("expected", 1e300)],
)
def test_forged_positions_are_refused(name, value):
    saved = _state.capture(trained(20))
    saved["arrays"][f"positions.{name}"][1] = value
    with pytest.raises(ValueError, match=f"positions.{name}"):
        _state.restore(saved)
