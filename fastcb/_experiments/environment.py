"""Gymnasium environments, known by their methods, so that Gymnasium need not be installed."""

import copy
import reprlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastcb._arguments import whole
from fastcb._experiments.loop import Round
from fastcb._learners.learner import Learner
from fastcb._learners.trainable import Trainable


def is_environment(X: object) -> bool:
    # A dataframe answers for its columns too, so the methods are sought on the type.
    return hasattr(type(X), "step") and hasattr(type(X), "reset") and hasattr(X, "action_space")


def check_environment(learner: Any, env: Any, rounds: Any, **unused: Any) -> int:
    """Return the number of rounds, having checked that the learner can play them."""
    if not _is_discrete(env.action_space):
        raise TypeError(
            f"X has the action space {reprlib.repr(env.action_space)}; pass Discrete actions"
        )
    if isinstance(learner, Trainable) and not isinstance(learner, Learner):
        raise TypeError(f"learner is a {type(learner).__name__}; pass one that picks one action")
    if isinstance(learner, Learner) and learner.n_actions != env.action_space.n:
        raise ValueError(
            f"X has {env.action_space.n} actions, but the learner has "
            f"n_actions={learner.n_actions}; build it with as many"
        )
    for name, value in unused.items():
        if value is not None:
            raise ValueError(f"{name} was given, but X is an environment; leave it out")
    if rounds is None:
        raise TypeError("rounds is missing; an environment has no end, so pass rounds=")
    if (count := whole("rounds", rounds)) < 1:
        raise ValueError(f"rounds is {count}; pass at least 1")
    return count


def seeded_copy(env: Any, seed: int) -> Any:
    twin = copy.deepcopy(env)
    # With the learner's own seed, the two might draw the same numbers.
    twin.reset(seed=int(np.random.default_rng([seed, *b"environment"]).integers(2**31)))
    return twin


def environment_rounds(learner: Any, env: Any) -> Iterator[Round]:
    """Yield a round for each step, and start a new episode whenever one has ended."""
    count, first = int(env.action_space.n), int(getattr(env.action_space, "start", 0))
    space = getattr(env, "observation_space", None)
    masks = getattr(learner, "accepts_available", False)
    observation, info, ended = None, {}, True

    def pay(index: int) -> float:
        nonlocal observation, info, ended
        observation, reward, terminated, truncated, info = env.step(first + index)
        ended = terminated or truncated
        if not np.isfinite(reward):
            raise ValueError(f"X.step({first + index}) paid {reward}; return finite rewards")
        return float(reward)

    while True:
        if ended:
            observation, info = env.reset()
        mask = info.get("action_mask") if masks else None
        offer = {} if mask is None else {"available": np.array(mask, bool)}
        yield Round(_flat(space, observation), offer, count, pay)


def _is_discrete(space: Any) -> bool:
    # MultiBinary has an `n` too, and a shape.
    return hasattr(space, "n") and not getattr(space, "shape", None)


def _flat(space: Any, observation: Any) -> NDArray[np.float64]:
    """Return a new row of numbers, in which each discrete value has a column of its own."""
    if (parts := getattr(space, "spaces", None)) is not None:
        keys = parts if isinstance(parts, Mapping) else range(len(parts))
        return np.concatenate([_flat(parts[key], observation[key]) for key in keys])
    if _is_discrete(space) or hasattr(space, "nvec"):
        sizes = np.ravel(space.nvec if hasattr(space, "nvec") else space.n)
        row = np.zeros(sizes.sum())
        row[sizes.cumsum() - sizes + np.ravel(observation - getattr(space, "start", 0))] = 1
        return row
    try:
        return np.array(observation, float).reshape(-1)
    except (TypeError, ValueError):
        raise TypeError(
            f"X gave the observation {reprlib.repr(observation)}; wrap it so that it gives numbers"
        ) from None
