"""Route jobs to servers from a Cython loop.

python setup.py build_ext --inplace && python run.py
"""

import dispatch
import numpy as np

import fastcb

rng = np.random.default_rng(0)
gaps, sizes = rng.exponential(0.4, 200_000), rng.exponential(1.0, 200_000)
shape = dispatch.n_servers, dispatch.n_features
for name, learner in {
    "FastCB": fastcb.FastCB(*shape, seed=0),
    "random routing": fastcb.ExploreFirst(*shape, explore_rounds=10**9, seed=0),
}.items():
    print(f"jobs on time, {name}: {dispatch.run(learner, gaps, sizes):.3f}")
