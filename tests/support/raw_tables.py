"""Raw rows of every kind of column, and a look at what a learner makes of them."""

import datetime as dt
from typing import NamedTuple

import numpy as np

import fastcb
from fastcb._input.encoder import Kind
from fastcb._input.rounds import Rounds

DECLARED = {"categorical": ["user"], "text": ["note"]}
COUNTRIES = ["de", "fr", "uk"]
TIME_FEATURES = [
    *["sine of day", "cosine of day"],
    *[f"hour {hour}" for hour in range(24)],
    *["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"],
    *["sine of year", "cosine of year"],
]


def visits(count, seed=0, gaps=0.1):
    """Rows, and the rewards of three actions, of which the best is told by the country."""
    random = np.random.default_rng(seed)
    best, rows = random.integers(3, size=count), []
    for i in range(count):
        row = {
            "age": int(random.integers(18, 80)),
            "basket": float(random.lognormal(3)),
            "member": bool(random.integers(2)),
            "at": dt.datetime(2024, 1, 1) + dt.timedelta(seconds=random.uniform(0, 1e7)),
            "tags": random.choice(["new", "mobile", "app"], random.integers(3)).tolist(),
            "taste": random.normal(size=3).tolist(),
            "user": int(random.integers(1, 20)),
            "note": " ".join(random.choice(["late", "parcel", "Refund"], 3)),
        }
        row = {name: None if i and random.random() < gaps else row[name] for name in row}
        rows.append({"country": COUNTRIES[best[i]], **row})
    return rows, np.eye(3)[best]


class Feature(NamedTuple):
    column: str | None  # None if it is hashed
    detail: str | int | None = None  # a level, a word, a part of a time or a place in an array


def meanings(schema):
    """What each native column in use stands for, in their order."""
    features = [Feature(None)] * schema.size
    for column in schema.all_columns:
        features[column.own] = Feature(column.name)
        if column.first >= 0:
            by_kind = {Kind.VECTOR: range(column.size), Kind.NUMBER: ["present"]}
            details = by_kind.get(column.kind, TIME_FEATURES)
            for number, detail in enumerate(details, column.first):
                features[number] = Feature(column.name, detail)
        for level, number in column.levels.items():
            features[number] = Feature(column.name, level)
    return features


def features_of(X, **declared):
    """Each row's features that are not zero, by (column, detail)."""
    learner = fastcb.baselines.Uniform(2, **declared)
    rows = learner._admit(Rounds(learner._read_rows("X", X, many=True), 2)).rows
    names, found = meanings(learner._schema), []
    for start, end in zip(rows.row_starts, rows.row_starts[1:], strict=False):
        assert (np.diff(rows.indices[start:end]) > 0).all()
        pairs = zip(rows.indices[start:end], rows.values[start:end], strict=True)
        found.append({names[j]: "missing" if np.isnan(v) else v for j, v in pairs})
    return found
