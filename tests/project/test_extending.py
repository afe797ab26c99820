"""The learner and the solver that docs/architecture.md adds compile, and work as the page says."""

import pickle
import re
import subprocess
from pathlib import Path

import compiled
import numpy as np
import pybind11
import pytest
from tasks import CONTEXTS, matching, pairs, trained

import fastcb

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/architecture.md").read_text()
EXAMPLES = re.findall(r"^```(?:cpp|python)\n(.*?)^```", PAGE, re.S | re.M)
# In the package the binding joins fastcb._core; here it gets a module of its own.
MODULE = """
PYBIND11_MODULE(softmax, module) {
  for (const auto& [stage, bind] : fastcb::bindings::registry()) bind(module);
}
"""


def test_the_new_learner(tmp_path, monkeypatch):
    header, binding, wrapper, _ = EXAMPLES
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


# The action at the position of the 1 pays. Prints the share of the last 1,000 rounds that it gets.
PLAY = """
#include <fastcb/learners/inverse_gap.hpp>
#include "restless.hpp"
using namespace fastcb;

int main() {
  const double eye[9] = {1, 0, 0, 0, 1, 0, 0, 0, 1};
  for (const Shape shape : {Shape(3, 3), Shape(3, 1 << 20), Shape(3, 3, 3)}) {
    InverseGapWeighting learner({shape, 0}, restless_model(shape), {});
    Random random(0);
    double earned = 0;
    for (int t = 0; t < 6000; ++t) {
      // Of 300 sparse columns, most are rare.
      const std::int32_t id = random.below(300), best = id % 3;
      Context x = shape.n_features > 3 ? fcb_sparse(eye, &id, 1) : dense(eye + 3 * best, 3);
      if (shape.n_action_features) x = fcb_with_action_features(x, eye, 3, 3);
      const auto [action, prob] = learner.choose(x);
      learner.update(x, action, action == best, prob);
      earned += t >= 5000 && action == best;
    }
    std::printf("%g\\n", earned / 1000);
  }
}
"""


def test_the_new_solver(tmp_path):
    (tmp_path / "restless.hpp").write_text(EXAMPLES[-1])
    (tmp_path / "play.cpp").write_text(PLAY)
    program = compiled.build(compiled.CPP, tmp_path / "play.cpp")
    shares = subprocess.run(program, capture_output=True, check=True, text=True).stdout.split()
    assert len(shares) == 3
    assert min(map(float, shares)) > 0.9  # uniform play gets a third
