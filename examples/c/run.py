"""Hand a learner to a simulator in plain C, which links to neither Python nor fastcb.

cc -O2 -shared -fPIC -I"$(python -c 'import fastcb; print(fastcb.get_include())')" link.c -o link.so
python run.py
"""

import ctypes
from pathlib import Path

import numpy as np

import fastcb

transmit = ctypes.CDLL(Path(__file__).resolve().with_name("link.so")).transmit
doubles = np.ctypeslib.ndpointer(np.float64, flags="C")
transmit.argtypes = [ctypes.c_void_p, doubles, doubles, ctypes.c_int64]
transmit.restype = ctypes.c_double

frames = 200_000
true_db = 14 + 12 * np.sin(np.arange(frames) / 40)
measured_db = true_db + np.random.default_rng(0).normal(0, 2, frames)
for name, learner in {
    "FastCB": fastcb.FastCB(4, 2, reward_range=(0, 6), seed=0),
    "random rates": fastcb.ExploreFirst(4, 2, reward_range=(0, 6), explore_rounds=10**9, seed=0),
}.items():
    delivered = transmit(learner.table_address, true_db, measured_db, frames)
    print(f"bits per frame, {name}: {delivered:.3f}")
