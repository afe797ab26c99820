// The C table of an active learner.
#pragma once

#include <cstdint>

#include "fastcb/active/active_learner.hpp"
#include "fastcb/runtime/c_calls.hpp"

namespace fastcb::active {

// The table is valid for as long as the learner is.
inline fcb_active_learner c_table(ActiveLearner& owner) {
  using c_calls::guarded;
  auto table = c_calls::new_table<fcb_active_learner>(owner, FCB_ACTIVE_ABI_VERSION);
  table.query = [](void* self, const Context* given, std::int64_t* ask, double* prob) {
    return guarded<ActiveLearner>(self, given, [&](ActiveLearner& learner, const Context& x) {
      const Query query = learner.query(x);
      *ask = query.ask;
      *prob = query.prob;
    });
  };
  table.update = [](void* self, const Context* given, double label, double prob) {
    return guarded<ActiveLearner>(self, given, [&](ActiveLearner& learner, const Context& x) {
      if (label != 0 && label != 1) refuse("label is ", label, "; pass 0 or 1");
      learner.update(x, label == 1, prob);
    });
  };
  table.predict = [](void* self, const Context* given, std::int64_t* label) {
    return guarded<ActiveLearner>(self, given, [&](ActiveLearner& learner, const Context& x) {
      *label = learner.predict(x);
    });
  };
  table.scores = [](void* self, const Context* given, double* score) {
    return guarded<ActiveLearner>(
        self, given, [&](ActiveLearner& learner, const Context& x) { *score = learner.scores(x); });
  };
  table.query_probability = [](void* self, const Context* given, double* prob) {
    return guarded<ActiveLearner>(self, given, [&](ActiveLearner& learner, const Context& x) {
      *prob = learner.query_probability(x);
    });
  };
  return table;
}

}  // namespace fastcb::active
