"""Each interface against `simulate`, and pickling against a numpy array of the same size."""

import functools
import importlib
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numba
import numpy as np

import fastcb
from benchmarks.peers._race import Race, fastest
from benchmarks.workloads.drawn import ROUNDS, SHAPES, problem


@numba.njit
def numba_loop(learner, X, rewards):
    for t in range(len(X)):
        action, prob = learner.choose(X[t])
        learner.update(X[t], action, rewards[t, action], prob)


@functools.cache
def loops() -> dict[str, Callable[..., object]]:
    with tempfile.TemporaryDirectory() as folder:
        source = shutil.copy(Path(__file__).with_name("_loops.pyx"), folder)
        command = [sys.executable, "-m", "Cython.Build.Cythonize", "--inplace", source]
        environment = os.environ | {"CPPFLAGS": f"-I{fastcb.get_include()}"}
        subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)
        sys.path.append(folder)
        built = importlib.import_module("_loops")
    return {
        "numba": numba_loop,
        "Cython": built.cython_loop,
        "C": built.c_loop,
        "C++": built.cpp_loop,
    }


def interface_races(shape: tuple[int, int]) -> Iterator[Race]:
    played = problem(shape)
    X, rewards = played.X.astype(np.float64), played.rewards.astype(np.float64)
    learner = fastcb.FastCB(shape[1], shape[0], gamma=50, gamma_exponent=0.5, seed=0)

    def per_round(loop: Callable[..., object]) -> float:
        loop(learner.clone(), X[:1], rewards[:1])  # compiles it
        return fastest(lambda: loop(learner.clone(), X, rewards), 9) / ROUNDS

    for name, loop in loops().items():
        ours, native = per_round(loop), per_round(fastcb.simulate)
        yield Race(f"`FastCB` from {name}", str(shape), ours, "`simulate`", native)


def pickle_races(name: str, learner: fastcb.Learner) -> Iterator[Race]:
    """These times are for a whole call, not for a round."""
    saved = pickle.dumps(learner)
    array = np.ones(len(saved), np.uint8)
    case = f"{name}, {len(saved) / 1e6:.0f} MB"
    for call, ours, theirs in [
        (pickle.dumps, learner, array),
        (pickle.loads, saved, pickle.dumps(array)),
    ]:
        seconds = [fastest(functools.partial(call, argument)) for argument in (ours, theirs)]
        yield Race(f"`pickle.{call.__name__}`", case, seconds[0], "numpy array", seconds[1])


def races() -> Iterator[Race]:
    for shape in SHAPES:
        yield from interface_races(shape)
    yield from pickle_races("`FastCB`", fastcb.FastCB(4170, 2000))
    yield from pickle_races("`LinUCB`", fastcb.LinUCB(50, 1000))
    with_history = fastcb.ExploreFirst(32, 128, explore_rounds=10**6)
    played = problem((128, 32), 155_000)
    fastcb.simulate(with_history, played.X, played.rewards)
    yield from pickle_races("`ExploreFirst`", with_history)
