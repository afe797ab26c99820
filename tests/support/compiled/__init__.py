"""The plain loop through each compiled interface.

Each takes a bandit, contexts and rewards, and returns the actions and probabilities. Given an
active learner and labels, it returns which it asked for in place of the actions.
"""

import atexit
import ctypes
import functools
import importlib.util
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numba
import numpy as np

import fastcb

HERE = Path(__file__).parent
BUILT = Path(tempfile.mkdtemp())
atexit.register(shutil.rmtree, BUILT)
C_LIBRARY = [*shlex.split(sysconfig.get_config_var("LDSHARED")), "-fPIC", "-O2"]
CPP = ["c++", "-std=c++17", "-fno-math-errno", "-fno-trapping-math", "-Wno-psabi", "-pthread"]


def build(compiler, source):
    output = BUILT / f"{source.stem}.out"
    includes = [f"-I{fastcb.get_include()}", f"-I{sysconfig.get_path('include')}"]
    subprocess.run([*compiler, *includes, source, "-o", output], check=True)
    return output


def _address(array):
    return ctypes.c_void_p(array.ctypes.data)


def _play(function, learner, X, rewards):
    X, rewards = (np.ascontiguousarray(array, np.float64) for array in (X, rewards))
    actions, probs = np.empty(len(X), np.int64), np.empty(len(X))
    function(learner, X, rewards, actions, probs)
    return actions, probs


@numba.njit(nogil=True)
def numba_loop(learner, X, rewards, actions, probs):
    for t in range(len(X)):
        action, prob = learner.choose(X[t])
        learner.update(X[t], action, rewards[t, action], prob)
        actions[t], probs[t] = action, prob


@numba.njit(nogil=True)
def numba_labels(learner, X, labels, asked, probs):
    for t in range(len(X)):
        asked[t], probs[t] = learner.query(X[t])
        if asked[t]:
            learner.update(X[t], labels[t], probs[t])


def _loop_for(learner):
    return "label" if isinstance(learner, fastcb.active.ActiveLearner) else "play"


def through_numba(learner, X, rewards):
    return _play(
        {"play": numba_loop, "label": numba_labels}[_loop_for(learner)], learner, X, rewards
    )


@functools.cache
def cython_module():
    source = BUILT / "cython_loop.c"
    cython = [sys.executable, "-m", "cython", "--module-name", "cython_loop"]
    subprocess.run([*cython, HERE / "cython_loop.pyx", "-o", source], check=True)
    library = build(C_LIBRARY, source).rename(BUILT / "cython_loop.so")
    spec = importlib.util.spec_from_file_location("cython_loop", library)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def through_cython(learner, X, rewards):
    return _play(getattr(cython_module(), _loop_for(learner)), learner, X, rewards)


@functools.cache
def c_library():
    return ctypes.CDLL(build(C_LIBRARY, HERE / "c_loop.c"))


def through_c(learner, X, rewards):
    def call(learner, *arrays):
        table = ctypes.c_void_p(learner.table_address)
        if status := c_library()[_loop_for(learner)](table, len(X), *map(_address, arrays)):
            raise RuntimeError(f"status {status}")

    return _play(call, learner, X, rewards)


@functools.cache
def _cpp_library():
    # Hidden symbols keep this copy of the core apart from the one in fastcb's own module.
    flags = ["-O3", "-shared", "-fPIC", "-fvisibility=hidden"]
    return ctypes.CDLL(build([*CPP, *flags], HERE / "cpp_loop.cpp"))


def cpp_twin(name, n_actions, n_features):
    """The Python learner that cpp_loop.cpp builds under this name."""
    arguments = {
        "FastCB": {"gamma": 50, "gamma_exponent": 0.5, "form": "loss"},
        "Exp4": {"policies": fastcb.policies.Advice(n_features)},
        "ExploreFirst": {"policies": fastcb.policies.Linear(ridge=10)},
    }[name]
    return getattr(fastcb, name)(n_actions, n_features, seed=7, **arguments)


def through_cpp(twin, X, rewards):
    """Plays a learner that is built in C++, as `twin` was in Python."""
    from scipy.linalg import cython_blas, cython_lapack

    capsules = cython_blas.__pyx_capi__ | cython_lapack.__pyx_capi__
    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)
    pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)

    @ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)
    def find_routine(name):
        capsule = capsules[name.decode()]
        signature = name_of(("PyCapsule_GetName", ctypes.pythonapi))(capsule)
        return pointer_in(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, signature)

    def call(twin, *arrays):
        name, isa = type(twin).__name__.encode(), fastcb.instruction_set().encode()
        sizes = twin.n_actions, twin.n_features, len(X)
        _cpp_library().play(name, isa, find_routine, *sizes, *map(_address, arrays))

    return _play(call, twin, X, rewards)
