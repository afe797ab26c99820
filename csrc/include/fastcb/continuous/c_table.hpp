// The C table of a continuous learner.
#pragma once

#include "fastcb/continuous/continuous_learner.hpp"
#include "fastcb/runtime/c_calls.hpp"

namespace fastcb::continuous {

// The table is valid for as long as the learner is.
inline fcb_continuous_learner c_table(ContinuousLearner& owner) {
  using c_calls::guarded;
  using Kind = ContinuousLearner;
  auto table = c_calls::new_table<fcb_continuous_learner>(owner, FCB_CONTINUOUS_ABI_VERSION);
  table.choose = [](void* self, const Context* given, double* action, double* density) {
    return guarded<Kind>(self, given, [&](Kind& learner, const Context& x) {
      const Draw draw = learner.choose(x);
      *action = draw.action;
      *density = draw.density;
    });
  };
  table.update = [](void* self, const Context* given, double action, double reward,
                    double density) {
    return guarded<Kind>(self, given, [&](Kind& learner, const Context& x) {
      learner.update(x, action, reward, density);
    });
  };
  table.predict = [](void* self, const Context* given, double* action) {
    return guarded<Kind>(self, given,
                         [&](Kind& learner, const Context& x) { *action = learner.predict(x); });
  };
  table.density = [](void* self, const Context* given, double action, double* density) {
    return guarded<Kind>(self, given, [&](Kind& learner, const Context& x) {
      *density = learner.density(x, action);
    });
  };
  table.scores = [](void* self, const Context* given, double action, double* score) {
    return guarded<Kind>(
        self, given, [&](Kind& learner, const Context& x) { *score = learner.scores(x, action); });
  };
  return table;
}

}  // namespace fastcb::continuous
