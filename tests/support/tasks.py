"""The matching task, and ways to play it and to compare learners."""

import json

import numpy as np
import pytest

import fastcb

CONTEXTS = np.eye(3)


def matching(rounds, seed=0):
    """One-hot contexts; the action at the position of the 1 pays 1, and the others nothing."""
    X = CONTEXTS[np.random.default_rng(seed).integers(3, size=rounds)]
    return X, X.copy()


def trained(learner, rounds=3000):
    fastcb.simulate(learner, *matching(rounds, seed=99))
    return learner


def play(learner, X, rewards):
    """The plain loop. Returns its (action, prob) pairs."""
    choices = []
    for x, row in zip(X, rewards, strict=True):
        action, prob = learner.choose(x)
        learner.update(x, action, row[action], prob)
        choices.append((action, prob))
    return choices


def pairs(run):
    return list(zip(run.actions.tolist(), run.probs.tolist(), strict=True))


def snapshot(learner):
    """All of a learner's state, its random stream included, in a form that == compares."""
    arrays = learner._native.save_state()
    names = (
        learner.feature_names,
        learner.action_feature_names,
        json.dumps(learner._save_inputs(), default=np.ndarray.tolist),
    )
    return names, {name: array.tobytes() for name, array in arrays.items()}


def state_bytes(learner):
    return sum(array.nbytes for array in learner._native.save_state().values())


def skip_unless_exact(learner):
    if not learner.exact_probabilities:
        pytest.skip("its probabilities are estimates")


def skip_baselines(learner):
    if type(learner).__name__ not in fastcb.__all__:
        pytest.skip("a baseline need not learn well")
    if type(getattr(learner, "policies", None)).__name__ == "Stumps":
        pytest.skip("a stump names only two of the three actions")
