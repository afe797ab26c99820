"""Raw rows of every kind of column, and a look at what a learner makes of them."""

import datetime as dt

import numpy as np

import fastcb
from fastcb._input.rounds import Rounds

DECLARED = {"categorical": ["user"], "text": ["note"]}
COUNTRIES = ["de", "fr", "uk"]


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


def features_of(X, **declared):
    """Each row's features that are not zero, by (column, detail)."""
    learner = fastcb.baselines.Uniform(2, **declared)
    rows = learner._admit(Rounds(learner._read_rows("X", X, many=True), 2)).rows
    names, found = learner._schema.features(), []
    for start, end in zip(rows.row_starts, rows.row_starts[1:], strict=False):
        assert (np.diff(rows.indices[start:end]) > 0).all()
        pairs = zip(rows.indices[start:end], rows.values[start:end], strict=True)
        found.append({names[j]: "missing" if np.isnan(v) else v for j, v in pairs})
    return found
