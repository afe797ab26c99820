"""The learner that docs/architecture.md adds compiles, and works as the page says."""

import pickle
import re
from pathlib import Path

import compiled
import numpy as np
import pybind11
import pytest
from tasks import CONTEXTS, matching, pairs, trained

import fastcb

ROOT = Path(__file__).parents[2]
# In the package the binding joins fastcb._core; here it gets a module of its own.
MODULE = """
PYBIND11_MODULE(softmax, module) {
  for (const auto& [stage, bind] : fastcb::bindings::registry()) bind(module);
}
"""


def test_the_new_learner(tmp_path, monkeypatch):
    page = (ROOT / "docs/architecture.md").read_text()
    header, binding, wrapper = re.findall(r"^```(?:cpp|python)\n(.*?)^```", page, re.S | re.M)
    (tmp_path / "fastcb/learners").mkdir(parents=True)
    (tmp_path / "fastcb/learners/softmax.hpp").write_text(header)
    (tmp_path / "binding.cpp").write_text(binding + MODULE)
    (tmp_path / "wrapper.py").write_text(wrapper)
    folders = tmp_path, ROOT / "csrc/bindings", pybind11.get_include()
    flags = ["-shared", "-fPIC", "-fvisibility=hidden", *(f"-I{folder}" for folder in folders)]
    compiled.build([*compiled.CPP, *flags], tmp_path / "binding.cpp").rename(
        tmp_path / "softmax.so"
    )
    monkeypatch.syspath_prepend(tmp_path)
    import softmax
    import wrapper

    monkeypatch.setattr(fastcb._core, "Softmax", softmax.Softmax, raising=False)
    learner = trained(wrapper.Softmax(3, 3, heat=0.5, seed=0))
    weights = np.exp(learner.scores(CONTEXTS[0]) / 0.5) * [1, 0, 1]
    p = learner.probabilities(CONTEXTS[0], available=[0, 2])
    np.testing.assert_allclose(p, weights / weights.sum())
    assert p[0] > 0.85

    twin = pickle.loads(pickle.dumps(learner))
    actions, probs = compiled.through_numba(twin, *matching(50))
    assert list(zip(actions, probs, strict=True)) == pairs(fastcb.simulate(learner, *matching(50)))
    shared = wrapper.Softmax(None, 3, n_action_features=3)
    np.testing.assert_allclose(
        shared.probabilities([1, 2, 3], action_features=np.ones((40, 3))), 1 / 40
    )
    with pytest.raises(ValueError, match="heat is 0"):
        wrapper.Softmax(3, 3, heat=0)
