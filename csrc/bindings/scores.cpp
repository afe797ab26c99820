// `scores` for one context, as functions that the Cython steps call like those of a C table.
#include <cmath>

#include "bindings.hpp"
#include "fastcb/learners/model_learner.hpp"
#include "fastcb/pages/ranker.hpp"
#include "fastcb/runtime/c_calls.hpp"

namespace fastcb::bindings {
namespace {

// Writes what each action is worth, and minus infinity if it is not on offer.
template <class Kind>
int write_worths(void* self, const Context* given, double* out, std::int64_t size) noexcept {
  return c_calls::guarded<Kind>(self, given, [&](Kind& learner, const Context& x) {
    learner.scores(x, out, size);
    for (std::int64_t a = 0; a < size && x.action_values; ++a) out[a] *= x.action_values[a];
    for (std::int64_t a = 0; a < size && x.costs; ++a) out[a] -= x.costs[a];
    std::vector<std::uint8_t> room;
    const std::uint8_t* offered = flags_of(x, size, room);
    for (std::int64_t a = 0; a < size && offered; ++a) {
      if (!offered[a]) out[a] = -HUGE_VAL;
    }
    for (const int action : learner.retired_actions()) {
      if (action < size) out[action] = -HUGE_VAL;  // another thread may have added one
    }
  });
}

const Registration single_scores(kLearners, [](py::module_& module) {
  module.attr("BANDIT_SCORES") = py::capsule(reinterpret_cast<void*>(&write_worths<ModelLearner>));
  module.attr("RANKER_SCORES") = py::capsule(reinterpret_cast<void*>(&write_worths<pages::Ranker>));
});

}  // namespace
}  // namespace fastcb::bindings
