"""Raw rows: dicts, tables of strings, and candidates with ids."""

import datetime as dt

import numpy as np
import polars as pl
import pyarrow as pa

import fastcb
from benchmarks.workloads.tables import as_dicts, census

from ._base import _Timed

NAMES = ["none", "offer"]


class Tables(_Timed):
    CONTAINERS = {
        "pandas": lambda frame: frame,
        "pandas of objects": lambda frame: frame.astype(object),
        "polars": pl.from_pandas,
        "Arrow": pa.Table.from_pandas,
        "dicts": as_dicts,
    }
    params = list(CONTAINERS)
    param_names = ["container"]

    def setup(self, container):
        frame, labels = census(20_000)
        self.X, self.rewards = self.CONTAINERS[container](frame), np.eye(2)[labels]
        self.actions = np.array(NAMES, object)[labels]

    def time_simulate(self, _):
        fastcb.simulate(fastcb.FastCB(actions=NAMES, seed=0), self.X, self.rewards)

    def time_update_batch(self, _):
        fastcb.FastCB(actions=NAMES).update_batch(self.X, self.actions, self.rewards[:, 0])


class Steps(_Timed):
    EXTRAS = {
        "nothing": lambda i: {},
        "a new id": lambda i: {"user": i},
        "a time": lambda i: {"at": dt.datetime(2024, 1, 1) + dt.timedelta(minutes=i)},
        "text": lambda i: {"note": f"parcel {i % 50} is late again, please send a refund"},
    }
    params = list(EXTRAS)
    param_names = ["extra"]

    def setup(self, extra):
        rows = as_dicts(census(2000)[0])
        self.rows = [row | self.EXTRAS[extra](i) for i, row in enumerate(rows)]

    def time_steps(self, _):
        learner = fastcb.FastCB(actions=NAMES, categorical=["user"], text=["note"], seed=0)
        for x in self.rows:
            action, _ = learner.choose(x)
            learner.update(x, action, action == "offer")


class Catalogue(_Timed):
    """Rounds of 50 candidates, from 100,000 ids with an embedding each."""

    def setup(self):
        random = np.random.default_rng(0)
        vectors = random.normal(size=(100_000, 8))
        self.rounds = [
            ({"user": i % 100}, [{"item": int(j), "embedding": vectors[j]} for j in items])
            for i, items in enumerate(random.integers(100_000, size=(500, 50)))
        ]

    def time_steps(self):
        learner = fastcb.FastCB(categorical=["user", "item"], seed=0)
        for x, items in self.rounds:
            action, _ = learner.choose(x, action_features=items)
            learner.update(x, action, items[action]["item"] % 2, action_features=items[action])
