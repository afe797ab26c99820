"""The estimators of `evaluate`, and what it accepts and refuses."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from scipy.sparse import coo_array, csr_array
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from tasks import matching, snapshot, trained

import fastcb
from fastcb import evaluate
from fastcb.plot import estimates

METHODS = ["ips", "snips", "dm", "dr"]
QUICK = {"interval": "sequence"}
FOUR_ROWS = {
    "target": [[1, 0]] * 4,
    "X": None,
    "actions": [0, 1, 0, 1],
    "rewards": [1, 0, 0, 1],
    "probs": [0.5, 0.5, 0.25, 0.8],
}


def random_log(rows=500, n_actions=3, seed=0):
    """A random target, contexts, and a log whose rewards are a noisy function of them."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, n_actions))
    target, logger = random.dirichlet(np.full(n_actions, 3), (2, rows))
    actions = random.multinomial(1, logger).argmax(axis=1)
    logged = np.arange(rows), actions
    return target, X, actions, 0.6 * (X[logged] > 0) + 0.4 * random.random(rows), logger[logged]


def numbers(estimate):
    return np.array([estimate.value, estimate.low, estimate.high])


def test_estimates_equal_hand_worked_values():
    ips, snips = (evaluate(**FOUR_ROWS, method=method) for method in ("ips", "snips"))
    assert (ips.method, ips.value) == ("ips", 0.5)
    assert (snips.method, snips.value) == ("snips", pytest.approx(1 / 3))
    # The weights are 2, 0, 4 and 0.
    assert (ips.effective_sample_size, ips.mean_weight, ips.rows) == (36 / 20, 1.5, 4)
    model = [[0.8, 0.1], [0.4, 0.1], [0.3, 0.1], [0.5, 0.1]]
    assert evaluate(**FOUR_ROWS, method="dm", model=model).value == pytest.approx(0.5)
    robust = evaluate(**FOUR_ROWS, model=model)
    assert (robust.method, robust.value) == ("dr", pytest.approx(0.5 + (2 * 0.2 - 4 * 0.3) / 4))


def test_estimates_equal_those_of_vw_estimators():
    pytest.importorskip("estimators")
    from estimators.bandits import cs, ips, snips

    target, X, actions, rewards, probs = log = random_log(3000)
    peers = ips.Estimator(), snips.Estimator(), cs.Interval()
    for peer, i in itertools.product(peers, range(len(X))):
        peer.add_example(probs.item(i), rewards.item(i), target.item(i, actions[i]))
    assert evaluate(*log, "ips").value == pytest.approx(peers[0].get(), abs=1e-9)
    sequence = evaluate(*log, "snips", interval="sequence")
    assert numbers(sequence) == pytest.approx([peers[1].get(), *peers[2].get()], abs=1e-9)


def test_the_logger_as_target_gets_its_own_mean():
    _, X, actions, rewards, _ = random_log()
    logger = np.array([0.2, 0.3, 0.5])
    for method in ("ips", "snips"):
        estimate = evaluate(np.tile(logger, (500, 1)), X, actions, rewards, logger[actions], method)
        assert estimate.value == pytest.approx(rewards.mean())
        assert estimate.effective_sample_size == pytest.approx(500)


def test_doubly_robust_lies_between_its_parents():
    target, X, actions, _, probs = log = random_log()
    assert evaluate(*log, model=0 * X).value == pytest.approx(evaluate(*log, "ips").value)
    exact = 1.0 * (X > 0)
    noiseless = evaluate(target, X, actions, exact[np.arange(500), actions], probs, model=exact)
    assert noiseless.value == pytest.approx((target * exact).sum(axis=1).mean())


@pytest.mark.parametrize("method", ["ips", "dr"])
def test_the_mean_over_every_possible_adaptive_log_is_the_truth(method):
    """A model that saw its own row, or a later one, would fail this."""
    target, means, expected = np.array([0.3, 0.7]), [0.2, 0.9], 0
    for log in itertools.product([(0, 0), (0, 1), (1, 0), (1, 1)], repeat=4):
        chance, probs, favourite = 1, [], 0
        for action, reward in log:
            probs.append(0.8 if action == favourite else 0.2)
            chance *= probs[-1] * (means[action] if reward else 1 - means[action])
            favourite = action if reward else 1 - action
        # So wide a range that no estimate is clipped to it.
        columns = [target] * 4, None, *np.transpose(log), probs, method
        expected += chance * evaluate(*columns, reward_range=(-100, 100), **QUICK).value
    assert expected == pytest.approx(target @ means, abs=1e-12)


@pytest.mark.parametrize("model", [None, Ridge(), KNeighborsRegressor()], ids=repr)
def test_a_reward_model_beats_weights_alone(model):
    errors = []
    for seed in range(6):
        random = np.random.default_rng(seed)
        X = random.normal(size=(1500, 2))
        actions, chosen = random.integers(2, size=1500), random.integers(2, size=1500)
        table = 1 / (1 + np.exp(-2 * X))
        log = np.eye(2)[chosen], X, actions, table[np.arange(1500), actions], [0.5] * 1500
        values = [evaluate(*log, "ips"), *(evaluate(*log, m, model=model) for m in ("dr", "dm"))]
        errors.append([e.value - table[np.arange(1500), chosen].mean() for e in values])
    ips, robust, direct = np.mean(np.square(errors), axis=0)
    assert max(robust, direct) < ips / 4
    assert not hasattr(model, "n_features_in_")


def test_a_young_model_adds_no_noise_to_rare_rewards():
    random = np.random.default_rng(0)
    target, errors = np.eye(40)[[0] * 4000], []
    for _ in range(20):
        log = random.integers(40, size=4000), random.random(4000) < 0.01, [1 / 40] * 4000
        errors.append([evaluate(target, None, *log, m).value - 0.01 for m in ("dr", "ips")])
    robust, ips = np.mean(np.square(errors), axis=0)
    assert robust < 1.5 * ips


def test_a_pipeline_gets_the_frame_with_its_text():
    X, _ = matching(600)
    actions = np.random.default_rng(1).integers(3, size=600)
    frame = pd.DataFrame({"page": np.array(list("abc"))[X.argmax(axis=1)]}, index=range(600)[::-1])
    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["page"]))
    log = X, frame, actions, X[np.arange(600), actions], [1 / 3] * 600
    assert evaluate(*log, "dm", model=make_pipeline(encoder, Ridge())).value > 0.95


def test_a_learner_is_its_probabilities_and_is_left_alone(make):
    learner = trained(make(), 100)
    X, _ = matching(40)
    log, before = random_log(40)[2:], snapshot(learner)
    estimate = evaluate(learner, X, *log)
    assert snapshot(learner) == before
    assert numbers(estimate) == pytest.approx(numbers(evaluate(learner.probabilities(X), X, *log)))


def test_available_restricts_the_target_and_a_log_uniform_over_it_is_recognised():
    learner, (X, table) = trained(fastcb.SquareCB(3, 3, seed=0)), matching(2000)
    random = np.random.default_rng(1)
    offers = random.permuted(np.tile(np.arange(3), (2000, 1)), axis=1)[:, :2]
    log = X, offers[:, 0], table[np.arange(2000), offers[:, 0]], [0.5] * 2000
    estimate = evaluate(learner, *log, available=offers)
    matrix = learner.probabilities(X, available=offers)
    assert estimate.low < (matrix * table).sum(axis=1).mean() < estimate.high
    promised = evaluate(matrix, *log, available=offers, min_prob=0.5)
    assert numbers(estimate) == pytest.approx(numbers(promised))
    unknown = evaluate(matrix, *log)
    assert estimate.high - estimate.low < unknown.high - unknown.low


# IPS weighs the rewards as they are, so it does not shift with them.
@pytest.mark.parametrize("method", ["snips", "dm", "dr"])
def test_results_are_in_the_callers_units(method):
    target, X, actions, rewards, probs = log = random_log()
    costs = target, X, actions, 100 * rewards - 100, probs, method
    assert numbers(evaluate(*costs, reward_range=(-100, 0))) == pytest.approx(
        100 * numbers(evaluate(*log, method)) - 100, rel=1e-5
    )
    gain = evaluate(*costs, reward_range=(-100, 0), baseline="logger")
    unit_gain = evaluate(*log, method, baseline="logger")
    assert numbers(gain) == pytest.approx(100 * numbers(unit_gain), abs=1e-3)
    assert evaluate(fastcb.FastCB(3, 3, reward_range=(-100, 0)), *costs[1:]).high < 0


@pytest.mark.parametrize("method", METHODS)
def test_a_gain_is_the_difference_of_the_estimates(method):
    target, *log = random_log()
    other = np.eye(3)[log[0].argmax(axis=1)]
    options = {"method": method, "model": np.full((500, 3), 0.4) if "d" in method else None}
    ours, theirs = (evaluate(policy, *log, **options) for policy in (target, other))
    gain = evaluate(target, *log, baseline=other, **options)
    assert gain.is_gain
    assert gain.value == pytest.approx(ours.value - theirs.value)
    assert gain.effective_sample_size == pytest.approx(theirs.effective_sample_size)
    over_logger = evaluate(target, *log, baseline="logger", **options)
    assert over_logger.value == pytest.approx(ours.value - log[2].mean())


@pytest.mark.parametrize(
    "container",
    [np.ndarray.tolist, np.asfortranarray, csr_array, coo_array, pd.DataFrame, pl.DataFrame],
)
def test_containers_do_not_matter(container):
    target, X, *columns = log = random_log(100)
    series = [pd.Series(column, index=range(100)[::-1]) for column in columns]
    learner = trained(fastcb.FastCB(3, 3, seed=0), 50)
    for given, plain in [(container(target), target), (learner, learner)]:
        expected = numbers(evaluate(plain, *log[1:]))
        assert numbers(evaluate(given, container(X), *series)) == pytest.approx(expected)


def test_dtypes_do_not_matter():
    target, _, actions, rewards, probs = FOUR_ROWS.values()
    narrow = np.bool_(target), None, np.float32(actions), np.bool_(rewards), np.float16(probs)
    plain = target, None, actions, rewards, np.float16(probs).tolist()
    assert numbers(evaluate(*narrow)).tolist() == numbers(evaluate(*plain)).tolist()


def test_columns_are_matched_by_name():
    frame = pd.DataFrame(matching(300)[0], columns=list("abc"))
    learner = fastcb.FastCB(3, 3, seed=0)
    fastcb.simulate(learner, frame, frame.to_numpy())
    log = *random_log(300)[2:], "ips"
    assert evaluate(learner, frame[list("cab")], *log).value == evaluate(learner, frame, *log).value


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"probs": [0.5, 0.5, 0, 0.8]}, r"probs\[2\] is 0"),
        ({"probs": [0.5, np.nan, 0.25, 0.8]}, r"probs\[1\] is nan"),
        ({"probs": [0.5, 0.5, 0.25, None]}, r"probs\[3\] is nan"),
        ({"probs": [1.5, 0.5, 0.25, 0.8]}, r"probs\[0\] is 1.5"),
        ({"probs": None}, "probs is None"),
        ({"probs": [0.5] * 3}, "row 3 is missing from probs"),
        ({"rewards": [0] * 5}, "row 4 is missing from actions"),
        ({"target": [[1, 0]] * 2}, "row 2 is missing from target"),
        ({"X": [[0.0]] * 3}, "row 3 is missing from X"),
        ({"target": [[1, 0], [1, 0], [1, 0], [0.5, 0.4]]}, r"target\[3\] .* sums to 0.9"),
        ({"target": [[1, 0], [1, 0], [1.5, -0.5], [1, 0]]}, r"target\[2\] .* negative"),
        ({"target": [[1, 0], [np.nan, 1], [1, 0], [1, 0]]}, r"target\[1\] .* missing"),
        ({"target": [0, 0, 0, 0]}, r"np.eye"),
        ({"target": fastcb.FastCB(2, 1)}, "X is None"),
        ({"target": fastcb.FastCB(2, 1), "X": [0, 0, np.inf, 0]}, "row 2"),
        ({"actions": [0, 1, 2, 1]}, r"actions\[2\] is 2"),
        ({"actions": []}, "actions is empty"),
        ({"rewards": [1, 0, 2, 1]}, r"rewards\[2\] is 2, outside reward_range"),
        ({"rewards": [1, np.nan, 0, 1]}, r"rewards\[1\] is nan"),
        ({"reward_range": (1, 0)}, "reward_range"),
        ({"available": [0]}, r"actions\[1\] is 1, which available"),
        ({"available": [[0], [1], [0], [1]]}, r"target\[1\] .* available"),
        ({"min_prob": 0.3}, r"probs\[2\] is 0.25, below min_prob"),
        ({"min_prob": 0}, "min_prob is 0"),
        ({"confidence": 95}, "confidence is 95"),
        ({"interval": "normal"}, "'betting' or"),
        ({"interval": "asymptotic"}, "needs a floor"),
        ({"model": [[0, 0]] * 3, "method": "dr"}, "row 3 is missing from model"),
        ({"baseline": [[1, 0, 0]] * 4}, "baseline has 3 actions"),
        ({"baseline": [[1, 1]] * 4}, r"baseline\[0\] .* sums to 2"),
        ({"baseline": "best"}, "pass 'logger'"),
        ({"baseline": "logger", "interval": "likelihood"}, "takes no baseline"),
    ],
)
@pytest.mark.parametrize("method", ["ips", "snips", "dr"])
def test_bad_input_is_named(change, message, method):
    with pytest.raises(ValueError, match=message):
        evaluate(**FOUR_ROWS | {"method": method} | change)


def test_bad_models_are_named():
    with pytest.raises(ValueError, match="uses none"):
        evaluate(**FOUR_ROWS, method="ips", model=Ridge())
    with pytest.raises(ValueError, match=r"model\[0, 1\] is nan"):
        evaluate(**FOUR_ROWS, model=[[0, np.nan]] * 4)
    for model in ("ridge", Ridge, fastcb.FastCB(2, 1)):
        with pytest.raises(TypeError, match="model is"):
            evaluate(**FOUR_ROWS, model=model)


def test_a_fault_deep_in_the_log_is_named_by_its_own_row():
    target, X, *columns = random_log()
    X[432, 1] = np.inf
    for policy in (target, fastcb.FastCB(3, 3)):
        with pytest.raises(ValueError, match=r"^row 432: "):
            evaluate(policy, X, *columns)


@pytest.mark.parametrize("interval", ["betting", "likelihood", "sequence"])
def test_the_direct_method_needs_no_probabilities_and_then_claims_nothing(interval):
    estimate = evaluate(*random_log()[:4], method="dm", interval=interval)
    assert numbers(estimate) == pytest.approx([0.5, 0, 1], abs=0.05)


def test_an_estimate_prints_its_estimator_and_its_doubts():
    assert repr(evaluate(**FOUR_ROWS, method="ips", confidence=1 - 1e-9)) == (
        "mean reward 0.500 (ips: inverse propensity)\n"
        "99.9999999% betting interval [0.000, 1.000]\n"
        "4 rows, effective sample size 2, mean weight 1.5\n"
        "Few rows speak for the policy: trust the interval, not the estimate."
    )
    half_covered = evaluate([[0.5, 0.5]] * 400, None, [0] * 400, [1] * 400, [1] * 400)
    assert "mean weight is far from 1" in repr(half_covered)


def test_the_plot_shows_each_interval_under_its_own_label():
    results = {"$5 ^^ $": evaluate(*random_log()), 2: evaluate(*random_log(seed=1))}
    ax = estimates(results, Figure().subplots())
    ax.figure.draw_without_rendering()
    assert [label.get_text() for label in ax.get_yticklabels()] == ["$5 ^^ $", "2"]
    drawn = np.column_stack(
        [ax.lines[0].get_xdata(), np.array(ax.collections[0].get_segments())[..., 0]]
    )
    assert drawn.tolist() == [numbers(estimate).tolist() for estimate in results.values()]
    with pytest.raises(ValueError, match="mixes gains"):
        estimates(results | {"gain": evaluate(*random_log(), baseline="logger")})
    with pytest.raises(TypeError, match="pass a dict"):
        estimates(results[2])
