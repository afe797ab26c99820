import io
import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import fastcb
from fastcb import _progress
from fastcb.problems import from_labels


@pytest.fixture(scope="module")
def slow():
    """A problem that takes Exp4 some seconds."""
    return fastcb.problems.reference(rounds=200_000, n_policies=100_000, n_contexts=4)


def test_the_three_regrets_equal_their_definitions():
    problem = fastcb.problems.reference(rounds=500, n_policies=30)
    learner = fastcb.Exp4(5, 1, policies=problem.policies, seed=0)
    run, t = fastcb.simulate(learner, problem.X, problem.rewards), np.arange(500)
    actions = problem.policies.table[:, problem.X[:, 0].astype(int)]
    for table, means in [(problem.rewards, None), (problem.means, problem.means)]:
        earned, by_policy = table[t, run.actions], table[t, actions]
        best = by_policy[by_policy.sum(axis=1).argmax()]
        np.testing.assert_allclose(run.regret(means=means), np.cumsum(table.max(1) - earned))
        np.testing.assert_allclose(
            run.regret(problem.policies, means=means), np.cumsum(best - earned), atol=1e-9
        )
    with pytest.raises(ValueError, match=r"means\[0, 0\] is nan"):
        run.regret(means=problem.means * np.nan)
    with pytest.raises(ValueError, match="means has shape"):
        run.regret(means=problem.means[1:])
    with pytest.raises(TypeError, match="policies is"):
        run.regret(problem.means)


def test_regret_counts_only_the_actions_on_offer():
    rewards = np.tile([1.0, 0.5, 0.0], (100, 1))
    run = fastcb.simulate(fastcb.FastCB(3, 1, seed=0), np.ones(100), rewards, available=[1, 2])
    assert run.regret()[-1] == 0.5 * np.count_nonzero(run.actions == 2)


def test_an_empty_run():
    run = fastcb.simulate(fastcb.ILTCB(2, 3), np.empty((0, 3)), np.empty((0, 2)))
    assert (len(run), run.regret().shape, run.regret(fastcb.policies.Linear()).shape) == (
        0,
        (0,),
        (0,),
    )


def test_ctrl_c_stops_a_run_and_leaves_a_valid_learner(slow):
    learner = fastcb.Exp4(5, 1, policies=slow.policies, seed=0)
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        with pytest.raises(KeyboardInterrupt):
            fastcb.simulate(learner, slow.X, slow.rewards)
    finally:
        signal.signal(signal.SIGALRM, before)
    done, twin = learner.rounds, learner.clone()
    assert done < len(slow.X)
    fastcb.simulate(twin, slow.X[:done], slow.rewards[:done])
    assert [learner.choose([0]) for _ in range(9)] == [twin.choose([0]) for _ in range(9)]


@pytest.mark.parametrize(
    ("terminal", "progress", "shown"),
    [(True, None, True), (False, None, False), (True, False, False), (False, True, True)],
)
def test_a_long_run_shows_a_bar_to_a_person(slow, monkeypatch, terminal, progress, shown):
    screen = io.StringIO()
    monkeypatch.setattr(screen, "isatty", lambda: terminal)
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr(_progress, "PATIENCE_SECONDS", 0)
    learner = fastcb.Exp4(5, 1, policies=slow.policies, seed=0)
    fastcb.simulate(learner, slow.X[:15_000], slow.rewards[:15_000], progress=progress)
    assert ("rounds/s" in screen.getvalue()) == shown


def test_the_reference_problem_has_its_checksums():
    problem = fastcb.problems.reference()
    sums = problem.policies.table.sum(), problem.X.sum(), problem.rewards.sum()
    assert sums == (98639, 491364, 41579)


@pytest.mark.parametrize(
    ("labels", "actions"),
    [
        ([2, 0, 2], [2, 0, 2]),
        (np.array([[1.0], [0.0]]), [1, 0]),
        ([True, False], [1, 0]),
        ([1, -1], [1, 0]),
        (pd.Series(["b", "c", "a"]), [1, 2, 0]),
        (pd.Series([3, 1], dtype=object), [3, 1]),
    ],
)
def test_from_labels(labels, actions):
    np.testing.assert_array_equal(from_labels(labels), np.eye(max(actions) + 1)[actions])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, np.nan],), r"y\[1\] is nan"),
        ((["a", None],), r"y\[1\] is None"),
        ((pd.array(["a", pd.NA]),), r"y\[1\] is <NA>"),
        (([0, 5], 3), r"y\[1\] is 5"),
        (([0, 10**9],), "np.unique"),
        ((np.eye(2),), "shape"),
    ],
)
def test_bad_labels(arguments, message):
    with pytest.raises(ValueError, match=message):
        from_labels(*arguments)


@pytest.mark.parametrize(("name", "says"), [("baseline", "baseline\n"), ("sse9", "FASTCB_ISA is")])
def test_the_environment_forces_an_instruction_set(name, says):
    result = subprocess.run(
        [sys.executable, "-c", "import fastcb; print(fastcb.instruction_set())"],
        env={**os.environ, "FASTCB_ISA": name},
        capture_output=True,
        text=True,
    )
    assert says in result.stdout + result.stderr
