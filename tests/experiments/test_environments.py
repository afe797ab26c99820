"""Gymnasium environments in simulate and compare."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import fastcb


class Guess(gym.Env):
    """Pays for naming the state, by an action from 1 to 3. Episodes last four steps."""

    def __init__(self):
        self.action_space = spaces.Discrete(3, start=1)
        self.observation_space = spaces.Discrete(3, start=1)
        self.resets = 0

    def observe(self):
        self.state = int(self.np_random.integers(1, 4))
        return self.state

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.resets, self.left = self.resets + 1, 4
        return self.observe(), {}

    def step(self, action):
        assert self.left
        self.left -= 1
        reward = float(action == self.state)
        return self.observe(), reward, False, not self.left, {}


class Recorder:
    def __init__(self):
        self.seen = []

    def choose(self, x):
        return 0, 1

    def update(self, x, action, reward, prob):
        self.seen.append(x)


def test_a_learner_learns_over_many_episodes():
    env = Guess()
    env.reset(seed=0)
    run = fastcb.simulate(fastcb.FastCB(actions=list("abc"), seed=0), env, rounds=600, delay=2)
    assert run.rewards[300:].mean() > 2 / 3  # one blind to the state gets 1/3
    assert (set(run.actions), env.resets) == (set("abc"), 1 + 150)
    with pytest.raises(ValueError, match="compare learners"):
        run.regret()


def test_observations_are_flattened_as_gymnasium_flattens_them():
    space = spaces.Dict(
        box=spaces.Box(0, 1, (2, 2)),
        pair=spaces.Tuple([spaces.Discrete(3, start=-1), spaces.MultiBinary(2)]),
        codes=spaces.MultiDiscrete([2, 3]),
        seed=0,
    )
    given = []
    env = gym.wrappers.TransformObservation(
        Guess(), lambda _: given.append(space.sample()) or given[-1], space
    )
    fastcb.simulate(recorder := Recorder(), env, rounds=4)
    np.testing.assert_array_equal(recorder.seen, [spaces.flatten(space, x) for x in given[:4]])


def test_an_action_mask_is_heeded():
    class Masked(Guess):
        def step(self, action):
            return *super().step(action)[:3], False, {"action_mask": np.int8([0, 0, 1])}

    run = fastcb.simulate(fastcb.baselines.Uniform(3), Masked(), rounds=4)
    assert run.probs.tolist() == [1 / 3, 1, 1, 1]


def test_compare_measures_against_the_learner_that_earned_the_most():
    env, learners = Guess(), {"first": Recorder(), "again": Recorder(), "best": fastcb.FastCB(3)}
    result = fastcb.compare(learners, env, rounds=200, seeds=2)
    gaps = 200 * (result.rewards["best"] - result.rewards["first"])
    np.testing.assert_allclose(result.regrets["first"][:, -1], gaps)
    np.testing.assert_array_equal(result.regrets["first"], result.regrets["again"])
    assert (result["best"].regret, env.resets) == (0, 0)
    assert len(set(result.rewards["first"])) == 2
    made = fastcb.compare(learners, lambda seed: Guess(), rounds=200, seeds=2)
    assert list(made) == list(result)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rounds": None}, "rounds is missing"),
        ({"rounds": 0}, "rounds is 0"),
        ({"rewards": [[1]]}, "rewards was given"),
        ({"learner": fastcb.FastCB(2)}, "X has 3 actions"),
        ({"X": gym.make("Pendulum-v1")}, "Discrete actions"),
        ({"X": np.zeros((5, 1))}, "X is no environment"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fastcb.simulate(**{"learner": fastcb.FastCB(3), "X": Guess(), "rounds": 5} | change)
