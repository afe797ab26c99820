"""Every learner with every part that suits it, at an odd size and at ten times each dimension."""

import dataclasses
import inspect

import numba
import numpy as np

import fastcb
from fastcb import models, policies

from ._base import _Timed

BASE = {"rounds": 1000, "features": 11, "actions": 6, "policies": 100}
SIZES = {"base": BASE} | {f"10x {name}": BASE | {name: 10 * BASE[name]} for name in BASE}
N_CONTEXTS = 50  # of a table, and of the learners that must know the contexts beforehand

MODELS = {
    "Logistic": models.Logistic(),
    "Linear": models.Linear(),
    "full": models.Logistic(covariance="full"),
    "Ridge": models.Ridge(),
    "Kernel": models.Kernel(),
    "Network": models.Network(),
    "Ensemble": models.Ensemble(),
}
PARTS = {
    "nothing": [""],
    "model": list(MODELS),
    "uncertainty": [name for name, model in MODELS.items() if model.has_uncertainty],
    "finite class": ["Table", "LinearSet"],
    "oracle": ["Table", "LinearSet", "Linear", "Stumps", "Trees"],
}
LEARNERS = {
    name: cls
    for module in (fastcb, fastcb.baselines)
    for name, cls in inspect.getmembers(module, lambda member: hasattr(member, "needs"))
    if cls is not fastcb.Rule  # its time is the user's function's, as in own.py
}
PAIRS = [f"{name} {part}".strip() for name, cls in LEARNERS.items() for part in PARTS[cls.needs]]


def build(pair, size):
    """Return the learner, the contexts and the rewards."""
    name, _, part = pair.partition(" ")
    cls, (rounds, d, K, N) = LEARNERS[name], SIZES[size].values()
    random = np.random.default_rng(0)
    problem = fastcb.problems.linear(rounds=rounds, n_features=d, n_actions=K)
    X, rewards, arguments = problem.X, problem.rewards, {}
    transductive = "contexts" in {field.name for field in dataclasses.fields(cls)}
    if part == "Table" or transductive:
        shown = random.integers(N_CONTEXTS, size=rounds)
        known = np.arange(float(N_CONTEXTS))[:, None] if part == "Table" else X[:N_CONTEXTS]
        X, rewards = known[shown], rewards[shown]
        arguments = {"contexts": known} if transductive else {}
    if cls.needs in ("model", "uncertainty"):
        arguments["model"] = MODELS[part]
    elif part == "Table":
        arguments["policies"] = policies.Table(random.integers(K, size=(N, N_CONTEXTS)))
    elif part == "LinearSet":
        arguments["policies"] = policies.LinearSet(random.normal(size=(N, K, d)))
    elif part:
        arguments["policies"] = getattr(policies, part)()
    return cls(K, X.shape[1], seed=0, **arguments), X, rewards


def loop(learner, X, rewards):
    for t in range(len(X)):
        action, prob = learner.choose(X[t])
        learner.update(X[t], action, rewards[t, action], prob)


compiled_loop = numba.njit(loop)
compiled_loop(*build("FastCB Logistic", "base"))  # compiles it once for all the cases


class Sizes(_Timed):
    params = (PAIRS, list(SIZES))
    param_names = ["learner", "size"]
    repeat = 2

    def setup(self, pair, size):
        self.learner, self.X, self.rewards = build(pair, size)

    def time_simulate(self, *_):
        fastcb.simulate(self.learner.clone(), self.X, self.rewards)


class Interfaces(_Timed):
    params = (PAIRS, ["step", "batch", "numba"])
    param_names = ["learner", "interface"]
    repeat = 2

    def setup(self, pair, interface):
        self.learner, self.X, self.rewards = build(pair, "base")
        compiled_loop(self.learner.clone(), self.X[:1], self.rewards[:1])

    def time_rounds(self, _, interface):
        learner = self.learner.clone()
        if interface != "batch":
            (loop if interface == "step" else compiled_loop)(learner, self.X, self.rewards)
            return
        for start in range(0, len(self.X), 100):
            X, rewards = self.X[start : start + 100], self.rewards[start : start + 100]
            actions, probs = learner.choose_batch(X)
            learner.update_batch(X, actions, rewards[np.arange(len(X)), actions], probs)
