"""Objects and subclasses with their own choose and update, in simulate, compare and replay."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from matplotlib.figure import Figure

import fastcb

PROBLEM = fastcb.problems.linear(rounds=200, n_actions=3, n_features=2)
X, REWARDS = PROBLEM.X, PROBLEM.rewards
RANDOM = np.random.default_rng(0)
LOGGED = RANDOM.integers(3, size=200)
LOG = LOGGED, REWARDS[np.arange(200), LOGGED], np.full(200, 1 / 3)
OFFERS = (RANDOM.random((200, 3)) < 0.6) | np.eye(3, dtype=bool)[LOGGED]
ITEMS = RANDOM.normal(size=(200, 3, 2))
FRAME = pd.DataFrame({"a": X[:, 0], "sign": np.where(X[:, 1] > 0, "plus", "minus")})


class Wrapper:
    """No learner of the library's, though it plays as one does."""

    def __init__(self, n_actions=3):
        self.inner = fastcb.FastCB(n_actions, seed=0)

    def choose(self, x, **offer):
        return self.inner.choose(x, **offer)

    def update(self, x, action, reward, prob, **offer):
        self.inner.update(x, action, reward, prob, **offer)

    def reseed(self, seed):
        self.inner.reseed(seed)


class Fixed:
    def __init__(self, choice):
        self.choice, self.seen = choice, []

    def choose(self, x, **offer):
        return self.choice

    def update(self, x, action, reward, prob, **offer):
        self.seen.append(x)


class Always(fastcb.FastCB):
    def __init__(self, favorite, **arguments):
        super().__init__(**arguments)
        self.favorite = favorite

    def choose(self, x, **offer):
        return self.favorite, 1


class Deaf(fastcb.FastCB):
    def update(self, *feedback):
        pass


@pytest.mark.parametrize(
    ("contexts", "rewards", "options"),
    [
        (X, REWARDS, {}),
        (None, REWARDS, {}),
        (sp.coo_matrix(X), REWARDS, {}),
        (FRAME, REWARDS, {}),
        (pl.DataFrame(X), REWARDS, {}),
        (X, REWARDS, {"available": OFFERS, "delay": LOGGED * 7, "batch": 4}),
        (X, REWARDS, {"available": [0, 2], "delay": 1000}),
        (X, REWARDS, {"action_features": ITEMS}),
        (X, REWARDS, {"action_features": ITEMS[:1]}),
        (X, REWARDS.ravel(), {"action_features": (ITEMS.reshape(-1, 2), np.r_[0, 2:597:3, 600])}),
    ],
)
def test_any_object_is_played_as_the_native_loop_plays(contexts, rewards, options):
    count = None if "action_features" in options else 3
    wrapper, native = Wrapper(count), Wrapper(count).inner
    run, expected = (
        fastcb.simulate(each, contexts, rewards, **options) for each in (wrapper, native)
    )
    np.testing.assert_array_equal(run.actions, expected.actions)
    np.testing.assert_array_equal(run.probs, expected.probs)
    np.testing.assert_array_equal(run.regret(), expected.regret())
    assert wrapper.inner.rounds == 200


def test_compare_reseeds_a_copy_and_plots_it():
    wrapper = Wrapper()
    learners = {"own": wrapper, "made": lambda problem: Wrapper(), "built in": fastcb.FastCB(3)}
    result = fastcb.compare(learners, PROBLEM, seeds=2)
    for label in ("own", "made"):
        np.testing.assert_array_equal(result.regrets[label], result.regrets["built in"])
    assert wrapper.inner.rounds == 0
    assert len(fastcb.plot.regret(result, Figure().subplots()).lines) == 3


@pytest.mark.parametrize("options", [{}, {"available": OFFERS}, {"action_features": ITEMS}])
def test_replay_plays_any_object_as_it_plays_a_learner(options):
    count = None if "action_features" in options else 3
    run, expected = (
        fastcb.replay(each, X, *LOG, **options) for each in (Wrapper(count), Wrapper(count).inner)
    )
    np.testing.assert_array_equal(run.kept, expected.kept)
    assert run.learner.inner.rounds == len(run.kept) > 0


def test_replay_shows_the_rows_of_a_log_as_they_were_logged():
    log = fastcb.Log(FRAME.assign(action=LOGGED, reward=LOG[1], prob=LOG[2]))
    seen = fastcb.replay(Fixed((1, 1.0)), log).learner.seen
    assert seen == FRAME[LOGGED == 1].to_dict("records")


def test_an_overridden_choose_is_honoured():
    learner = Always("c", actions=["a", "b", "c"])
    assert set(fastcb.simulate(learner, X, REWARDS).actions) == {"c"}
    result = fastcb.compare({"c": learner}, X, REWARDS, seeds=2)
    assert result["c"].reward == pytest.approx(REWARDS[:, 2].mean())
    run = fastcb.replay(learner, X, np.array(["a", "b", "c"])[LOGGED], *LOG[1:])
    np.testing.assert_array_equal(run.kept, np.flatnonzero(LOGGED == 2))
    assert (learner.rounds, run.learner.rounds) == (200, 200 + len(run.kept))


def test_an_overridden_update_is_honoured():
    fastcb.simulate(learner := Deaf(3, 2), X, REWARDS)
    assert learner.rounds == 0


def test_a_bad_reward_is_refused_before_the_first_round():
    with pytest.raises(ValueError, match=r"rewards\[199, 0\] is 2"):
        fastcb.simulate(learner := Always(0, n_actions=3), X, np.r_[REWARDS[1:], [[2, 0, 0]]])
    assert learner.rounds == 0


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (object(), "any object with the methods"),
        (Fixed, "any object with the methods"),
        (Fixed(1), r"Fixed.choose returned 1; return \(action, prob\)"),
        (Fixed((3, 1)), "action of Fixed.choose is 3"),
        (Fixed((-1, 1)), "action of Fixed.choose is -1"),
        (Fixed((2, 1)), r"is 2; return one that is on offer, of those at \[0, 1\]"),
        (Fixed(("a", 1)), "action of Fixed.choose is 'a'"),
        (Fixed((0, 0)), "prob of Fixed.choose is 0"),
    ],
)
def test_a_broken_learner_is_named(learner, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fastcb.simulate(learner, X, REWARDS, available=[0, 1])


def test_a_subclass_of_learner_is_told_the_way():
    class Mine(fastcb.Learner):
        pass

    class Unbuilt(fastcb.Learner):
        def __init__(self):
            pass

    for attempt in (lambda: Mine(3, 2), lambda: fastcb.simulate(Unbuilt(), X, REWARDS)):
        with pytest.raises(TypeError, match=r"fastcb\.Rule, or drop the base class"):
            attempt()
