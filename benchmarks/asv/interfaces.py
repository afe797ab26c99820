"""The time of a convenient form of a call, over that of the plainest one."""

import json
import time
import timeit

import numpy as np
import pandas as pd

import fastcb
from benchmarks.workloads.drawn import problem
from benchmarks.workloads.tables import census


def _ratio(convenient, plain, number):
    first, second = (
        min(timeit.repeat(call, timer=time.process_time, number=number, repeat=5))
        for call in (convenient, plain)
    )
    return first / second


class Scores:
    def setup(self):
        played = problem((32, 10))
        self.learner, self.x = fastcb.FastCB(10, 32, seed=0), played.X[0]
        fastcb.simulate(self.learner, played.X, played.rewards)

    def track_over_probabilities(self):
        learner, x = self.learner, self.x
        return _ratio(lambda: learner.scores(x), lambda: learner.probabilities(x), 10_000)


class Offers:
    FORMS = {
        "lists": np.ndarray.tolist,
        "sets": lambda offer: set(offer.tolist()),
        "arrays": np.array,
        "names": lambda offer: [f"action {action}" for action in offer],
    }
    params = list(FORMS)
    param_names = ["form"]

    def setup(self, form):
        names = [f"action {action}" for action in range(10)] if form == "names" else None
        self.learner, self.X = fastcb.FastCB(10, 32, actions=names), problem((32, 10)).X[:5000]
        self.masks = np.random.default_rng(0).random((len(self.X), 10)) < [1, *[0.5] * 9]
        self.offers = [self.FORMS[form](np.flatnonzero(mask)) for mask in self.masks]

    def track_over_a_mask(self, _):
        return _ratio(
            lambda: self.learner.choose_batch(self.X, available=self.offers),
            lambda: self.learner.choose_batch(self.X, available=self.masks),
            1,
        )


class Series:
    params = ["numbers", "raw columns"]
    param_names = ["rows"]

    def setup(self, rows):
        frame, labels = census(1000)
        if rows == "numbers":
            frame = pd.DataFrame(problem((32, 10)).X[:1000]).add_prefix("x")
        self.learner = fastcb.FastCB(2, 32 if rows == "numbers" else None, seed=0)
        fastcb.simulate(self.learner, frame, np.eye(2)[labels])
        self.series = [row for _, row in frame.iterrows()]
        self.dicts = frame.to_dict("records")

    def track_over_a_dict(self, _):
        choose = self.learner.choose
        return _ratio(lambda: [*map(choose, self.series)], lambda: [*map(choose, self.dicts)], 1)


class ShortOffers:
    """Offering 5 of 10,000 actions, over having 5. Each round offers others."""

    params = ([8, 32], ["indices", "names", "copies of names"])
    param_names = ["n_features", "form"]

    def setup(self, n_features, form):
        rng = np.random.default_rng(0)
        names = [f"action {a}" for a in range(10_000)] if "names" in form else range(10_000)
        self.X = rng.normal(size=(2000, n_features))
        self.offers = [[names[a] for a in rng.choice(10_000, 5, replace=False)] for _ in self.X]
        if form == "copies of names":
            self.offers = json.loads(json.dumps(self.offers))
        self.few = fastcb.FastCB(5, n_features, seed=0)
        catalogue = {"actions": names} if "names" in form else {"n_actions": 10_000}
        self.many = fastcb.FastCB(**catalogue, n_features=n_features, seed=0)
        for _ in range(5):
            self._play(self.few, [None] * len(self.X))
            self._play(self.many, self.offers)

    def _play(self, learner, offers):
        for x, offer in zip(self.X, offers, strict=True):
            action, prob = learner.choose(x, available=offer)
            learner.update(x, action, x[0] > 0, prob)

    def _over_having_five(self, run):
        nothing = [None] * len(self.X)
        return _ratio(lambda: run(self.many, self.offers), lambda: run(self.few, nothing), 1)

    def track_choices(self, *_):
        rows = list(self.X)

        def choose(learner, offers):
            for x, offer in zip(rows, offers, strict=True):
                learner.choose(x, available=offer)

        return self._over_having_five(choose)

    def track_a_batch_of_choices(self, *_):
        return _ratio(
            lambda: self.many.choose_batch(self.X, available=self.offers),
            lambda: self.few.choose_batch(self.X),
            1,
        )

    def track_rounds(self, *_):
        return self._over_having_five(self._play)
