"""`compare` against plain loops of `simulate`, and its table against SciPy."""

import functools
import os
import pickle
import threading

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse, stats
from tasks import matching, snapshot, trained

import fastcb
from fastcb import _progress
from fastcb._experiments.sweep import sweep
from fastcb.problems import Problem

draw = functools.partial(fastcb.problems.stochastic, rounds=700, n_policies=30)
LEARNERS = {
    "Exp4": fastcb.Exp4(5, 1, policies=draw().policies),
    "first": fastcb.ExploreFirst(5, 1, policies=draw().policies, explore_rounds=100),
    "built": lambda problem: fastcb.Exp4(5, 1, policies=problem.policies, horizon=len(problem.X)),
}


def figures(result):
    return result.to_frame(per_seed=True).to_dict(), [c.tolist() for c in result.regrets.values()]


@pytest.fixture(scope="module")
def result():
    return fastcb.compare(LEARNERS, draw, seeds=[7, 3, 5], confidence=0.9)


@pytest.mark.parametrize("fixed", [False, True])
def test_equals_a_loop_of_simulate(fixed):
    result = fastcb.compare(LEARNERS, draw(1) if fixed else draw, seeds=[7, 3])
    assert result.rounds[[0, -1]].tolist() == [1, 700]
    for i, seed in enumerate([7, 3]):
        problem = draw(1 if fixed else seed)
        for label, entrant in LEARNERS.items():
            learner = (entrant(problem) if label == "built" else entrant).clone(seed=seed)
            run = fastcb.simulate(learner, problem.X, problem.rewards)
            regret = run.regret(problem.policies, means=problem.means)[result.rounds - 1]
            assert result.regrets[label][i] == pytest.approx(regret, abs=1e-9)
            assert result.rewards[label][i] == run.rewards.mean()
            assert result.oracle_calls[label][i] == (label == "first")


def test_plays_every_learner_as_its_clone_and_leaves_it_alone(make):
    learner, (X, rewards) = make(), matching(150)
    before = snapshot(learner)
    result = fastcb.compare({"only": learner}, X, rewards, seeds=[4])
    run = fastcb.simulate(learner.clone(seed=4), X, rewards)
    assert result.regrets["only"][0].tolist() == run.regret()[result.rounds - 1].tolist()
    assert snapshot(learner) == before


def test_a_trained_learner_starts_from_what_it_knows():
    cold = fastcb.ExploreFirst(3, 3, explore_rounds=200, seed=0)
    warm = trained(cold.clone())
    result = fastcb.compare({"cold": cold, "warm": warm}, *matching(200), seeds=2)
    assert (result["warm"].regret, result["warm"].oracle_calls) == (0, 0)
    assert result["cold"].regret > 100
    assert warm.rounds == 3000


@pytest.mark.parametrize("wrap", [np.ndarray.tolist, pd.DataFrame, pl.DataFrame, sparse.csr_array])
def test_containers_give_the_same_figures(wrap):
    learners, (X, rewards) = {"a": fastcb.FastCB(3, 3)}, matching(100)
    wrapped = fastcb.compare(learners, wrap(X), wrap(rewards), seeds=2)
    assert figures(wrapped) == figures(fastcb.compare(learners, X, rewards, seeds=2))


def test_regret_heeds_the_actions_on_offer():
    rewards = np.tile([1, 0.5, 0.5], (50, 1))
    result = fastcb.compare({"a": fastcb.FastCB(3, 1)}, np.ones(50), rewards, available=[1, 2])
    assert (result["a"].reward, result["a"].regret) == (0.5, 0)


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_workers_change_no_figure(result, backend):
    with joblib.parallel_config(backend):
        shared = fastcb.compare(LEARNERS, draw, seeds=result.seeds, n_jobs=2)
    assert figures(shared) == figures(result)


def test_the_configured_number_of_workers_is_used():
    together = threading.Barrier(3, timeout=10)

    def meet(seed):
        if threading.current_thread() is not threading.main_thread():
            met.append(together.wait())
        return draw(seed=seed)

    met = []
    with joblib.parallel_config(n_jobs=3):
        fastcb.compare(LEARNERS, meet, seeds=3)
    assert set(met) == {0, 1, 2}


def test_a_configured_preference_for_processes_is_kept():
    with joblib.parallel_config(n_jobs=2, prefer="processes"):
        assert os.getpid() not in sweep(lambda _: os.getpid(), None, [(), ()], None, False)


def test_a_backend_that_cannot_stream_results_serves(result):
    class AllAtOnce(joblib.parallel.ThreadingBackend):
        supports_return_generator = False

    with joblib.parallel_config(AllAtOnce(), n_jobs=2):
        assert figures(fastcb.compare(LEARNERS, draw, seeds=result.seeds)) == figures(result)


def test_intervals_are_students(result):
    row = result["Exp4"]
    for ends, sample in [(row[2:4], result.rewards["Exp4"]), (row[5:7], result.regrets["Exp4"])]:
        finals = sample.reshape(3, -1)[:, -1]
        assert ends == pytest.approx(tuple(stats.ttest_1samp(finals, 0).confidence_interval(0.9)))


def test_one_seed_and_one_round_have_no_interval():
    result = fastcb.compare({"a": fastcb.FastCB(2, 1)}, [[0]], [[1, 1]], seeds=1)
    assert np.isnan(result["a"].reward_low)
    assert str(result) == "learner  reward  regret\na         1.000   0.000\n1 rounds, 1 seed"


def test_turns_into_dataframes(result):
    frame = result.to_frame()
    assert frame.learner.tolist() == list(LEARNERS)
    assert frame.equals(pd.DataFrame(result))
    assert result.to_frame("polars").rows() == list(result)
    runs = result.to_frame(per_seed=True)
    assert runs.seed.tolist() == [7, 3, 5] * 3
    means = runs.groupby("learner", sort=False).regret.mean()
    assert means.tolist() == pytest.approx(frame.regret.tolist())
    assert list(pickle.loads(pickle.dumps(result))) == list(result)


def test_labels_stay_text():
    labels = ["<b>&", "two\nlines", 0.5, ("a", 1)]
    result = fastcb.compare(dict.fromkeys(labels, fastcb.FastCB(3, 3)), *matching(20), seeds=2)
    assert "<td>&lt;b&gt;&amp;</td>" in result._repr_html_()
    assert len(str(result).splitlines()) == 2 + len(labels)
    assert result.to_frame("polars")["learner"].to_list() == list(map(str, labels))
    with pytest.raises(KeyError, match="no learner is labelled 'b'"):
        result["b"]


def test_shows_a_bar_only_if_asked_or_watched(monkeypatch, capsys):
    monkeypatch.setattr(_progress, "PATIENCE_SECONDS", 0)
    fastcb.compare(LEARNERS, draw(), seeds=2)
    assert capsys.readouterr().err == ""
    fastcb.compare(LEARNERS, draw(), seeds=2, progress=True)
    assert "jobs" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"learners": [LEARNERS["Exp4"]]}, "learners is .*pass a dict"),
        ({"learners": {}}, "learners is empty"),
        ({"learners": {"a": fastcb.Exp4}}, r"learners\['a'\] is"),
        ({"learners": {"a": lambda problem: None}}, r"learners\['a'\]\(problem\) is None"),
        ({"learners": {"a": fastcb.FastCB(5, 2)}}, "while comparing 'a' on seed 0"),
        ({"X": np.zeros(5)}, "rewards is missing"),
        ({"X": np.zeros(0), "rewards": np.zeros((0, 5))}, "X has no rows"),
        ({"X": lambda seed: seed}, r"X\(0\) is 0"),
        ({"X": lambda seed: draw(rounds=5 + seed)}, "problems of 5 to 6 rounds"),
        ({"X": Problem(np.zeros(2), np.eye(2, 5), np.full((2, 5), np.nan))}, r"means\[0, 0\]"),
        ({"rewards": [[1]]}, "rewards was given"),
        *[({"seeds": seeds}, "seeds? is") for seeds in [0, -1, 1.5, [], [1, 1], [-1], "3", None]],
        ({"confidence": 95}, "confidence is 95"),
        ({"n_jobs": 0}, "n_jobs is 0"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fastcb.compare(**{"learners": LEARNERS, "X": draw, "seeds": 2, **change})


@pytest.mark.parametrize("build", [fastcb.FastCB, fastcb.ILTCB])
def test_raw_rows_that_are_read_once_give_each_seed_the_run_of_simulate(build):
    random = np.random.default_rng(0)
    X = [{"city": f"c{random.integers(9)}", "age": random.normal()} for _ in range(300)]
    rewards = np.eye(2)[[int(x["city"] > "c4") for x in X]]
    learners = {"one": build(2), "other": build(2, text=["city"])}
    result = fastcb.compare(learners, X, rewards, seeds=3)
    for label, learner in learners.items():
        runs = [fastcb.simulate(learner.clone(seed=seed), X, rewards) for seed in range(3)]
        assert result.rewards[label].tolist() == [run.rewards.mean() for run in runs]
        assert learner.feature_names is None
