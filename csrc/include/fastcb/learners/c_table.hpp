// The C table of a bandit.
#pragma once

#include <cstdint>

#include "fastcb/learners/learner.hpp"
#include "fastcb/runtime/c_calls.hpp"

namespace fastcb {

// The table is valid for as long as the learner is.
inline fcb_learner c_table(Learner& owner) {
  using c_calls::guarded;
  auto table = c_calls::new_table<fcb_learner>(owner, FCB_ABI_VERSION);
  table.choose = [](void* self, const Context* given, std::int64_t* action, double* prob) {
    return guarded<Learner>(self, given, [&](Learner& learner, const Context& x) {
      const Choice choice = learner.choose(x);
      *action = choice.action;
      *prob = choice.prob;
    });
  };
  table.update = [](void* self, const Context* given, std::int64_t action, double reward,
                    double prob) {
    return guarded<Learner>(self, given, [&](Learner& learner, const Context& x) {
      learner.update(x, action, reward, prob);
    });
  };
  table.probabilities = [](void* self, const Context* given, double* out, std::int64_t size) {
    return guarded<Learner>(self, given, [&](Learner& learner, const Context& x) {
      learner.probabilities(x, out, size);
    });
  };
  table.predict = [](void* self, const Context* given, std::int64_t* action) {
    return guarded<Learner>(
        self, given, [&](Learner& learner, const Context& x) { *action = learner.predict(x); });
  };
  table.add_action = c_calls::add_action;
  table.retire_action = c_calls::retire_action;
  table.mask_of_indices = c_calls::mask_of_indices;
  return table;
}

}  // namespace fastcb
