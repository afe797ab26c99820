"""A learner for each kind of state, with the means to play it whatever calls it takes."""

import dataclasses
import datetime
import functools
from collections.abc import Callable

import numpy as np
from catalogue import RECIPES, exported
from tasks import CONTEXTS, matching

import fastcb
from fastcb.models import Ensemble, Logistic, Network, Ridge
from fastcb.policies import Advice, Regression, Table

WIDE = 2100  # features, which is past the width where learners turn sparse


@dataclasses.dataclass(frozen=True)
class Bandit:
    """Plays the matching task, with its three contexts written as this learner takes them."""

    make: Callable
    contexts: np.ndarray = dataclasses.field(default_factory=CONTEXTS.copy)
    offer: dict = dataclasses.field(default_factory=dict)

    def practise(self, learner, rounds):
        """Rewards that differ little leave probabilities that depend on all of the state."""
        for context in matching(rounds)[0].argmax(axis=1):
            x = self.contexts[context]
            action, prob = learner.choose(x, **self.offer)
            learner.update(x, action, 0.4 + 0.2 * (action == context), prob, **self.offer)
        return learner

    def best(self, learner):
        return [learner.predict(x, **self.offer) for x in self.contexts]

    def probabilities(self, learner):
        return np.array([learner.probabilities(x, **self.offer) for x in self.contexts])

    def relearn(self, learner):
        """Move the paying action on by one. Return in how many contexts the learner follows."""
        for context, action in zip(*np.divmod(np.arange(1800) % 9, 3), strict=True):
            paid = action == (context + 1) % 3
            learner.update(self.contexts[context], action, paid, 1 / 3, **self.offer)
        return int(np.equal(self.best(learner), [1, 2, 0]).sum())


@dataclasses.dataclass(frozen=True)
class Active:
    """The same for an active learner, whose label says whether the context is the first."""

    make: Callable

    def practise(self, learner, rounds):
        for x in matching(rounds)[0]:
            ask, prob = learner.query(x)
            if ask:
                learner.update(x, x[0], prob)
        return learner

    def best(self, learner):
        return learner.predict(CONTEXTS).tolist()

    def probabilities(self, learner):
        return np.array([learner.scores(CONTEXTS), learner.query_probability(CONTEXTS)])

    def relearn(self, learner):
        X = np.tile(CONTEXTS, (600, 1))
        learner.update_batch(X, X[:, 1], np.ones(len(X)))
        return int(np.equal(self.best(learner), [0, 1, 0]).sum())


class Pages(Bandit):
    """The same for a ranker of two slots, of which the second is worth half."""

    def practise(self, learner, rounds):
        for context in matching(rounds)[0].argmax(axis=1):
            page, probs = learner.choose(x := self.contexts[context])
            learner.update(x, page, (0.4 + 0.2 * (page == context)) * [1, 0.5], probs)
        return learner

    def best(self, learner):
        return learner.scores(self.contexts).argmax(axis=1).tolist()

    def relearn(self, learner):
        for context, action in zip(*np.divmod(np.arange(1800) % 9, 3), strict=True):
            page = np.array([action, (action + 1) % 3])
            learner.update(self.contexts[context], page, (page == (context + 1) % 3) * [1, 0.5])
        return int(np.equal(self.best(learner), [1, 2, 0]).sum())


def with_changed_actions():
    learner = fastcb.FastCB(2, 3, seed=0)
    learner.add_action()
    learner.retire_action(learner.add_action())
    return learner


@dataclasses.dataclass(frozen=True)
class Numbers:
    """The same for a learner of numbers, which is paid for coming near the context's index."""

    make: Callable

    def practise(self, learner, rounds, shift=0):
        for t in range(10 * rounds):
            action, density = learner.choose(x := CONTEXTS[t % 3])
            learner.update(x, action, 1 - abs(action - (t + shift) % 3) / 2, density)
        return learner

    def best(self, learner):
        return learner.predict(CONTEXTS).round().astype(int).tolist()

    def probabilities(self, learner):
        return np.array([learner.predict(CONTEXTS), learner.scores(CONTEXTS, 1)])

    def relearn(self, learner):
        return int(np.equal(self.best(self.practise(learner, 600, 1)), [1, 2, 0]).sum())


def with_action_features(cls, model):
    make = functools.partial(cls, None, 3, n_action_features=3, model=model, seed=0)
    return Bandit(make, offer={"action_features": np.eye(3)})


def wide(cls):
    return Bandit(functools.partial(cls, 3, WIDE, seed=0), np.eye(3, WIDE))


def raw_row(context):
    """A column of each kind, so that the features of none can change their meaning."""
    return {
        "number": [0.5, None, 7][context],
        "level": "abc"[context],
        "id": context,
        "note": ["late parcel", "Parcel lost", "thanks"][context],
        "at": datetime.datetime(2024, 1 + 4 * context, 1, 8 * context),
        "vector": CONTEXTS[context],
    }


def exp4(n_features, policies):
    return functools.partial(fastcb.Exp4, 3, n_features, policies=policies, seed=0)


ACTIVE_LEARNERS = exported(fastcb.active, fastcb.active.ActiveLearner)

# Those that take any finite context.
OPEN = {
    **{name: Bandit(make) for name, make in RECIPES.items()},
    "FastCB-action_features": with_action_features(fastcb.FastCB, Logistic()),
    "LinUCB-action_features.full": with_action_features(fastcb.LinUCB, Ridge(half_life=500)),
    "LinUCB-action_features.Ensemble": with_action_features(fastcb.LinUCB, Ensemble(memory=64)),
    "ILTCB-Regression": Bandit(
        functools.partial(fastcb.ILTCB, 3, 3, policies=Regression(Network()), seed=0)
    ),
    "FastCB-wide": wide(fastcb.FastCB),
    "FastCB-changed_actions": Bandit(with_changed_actions),
    **{cls.__name__: Active(functools.partial(cls, 3, seed=0)) for cls in ACTIVE_LEARNERS},
}
SPECIMENS = {
    **OPEN,
    "FastCB-raw_rows": Bandit(
        functools.partial(fastcb.FastCB, actions=[0, 1, 2], categorical="id", text="note", seed=0),
        np.array(list(map(raw_row, range(3)))),
    ),
    "Ranker": Pages(functools.partial(fastcb.Ranker, 3, 3, slots=2, seed=0)),
    "Exp4-Table": Bandit(exp4(1, Table([[0, 1, 2], [1, 2, 0], [2, 2, 2]])), np.c_[0:3]),
    "Exp4-Advice": Bandit(exp4(3, Advice(3)), np.array([[0, 1, 2], [1, 2, 2], [2, 0, 2]])),
    "Continuous": Numbers(functools.partial(fastcb.Continuous, 0, 2, 3, seed=0)),
}
