// The C table of a ranker.
#pragma once

#include <cstdint>

#include "fastcb/pages/ranker.hpp"
#include "fastcb/runtime/c_calls.hpp"

namespace fastcb::pages {

// The table is valid for as long as the ranker is.
inline fcb_ranker c_table(Ranker& owner) {
  using c_calls::guarded;
  auto table = c_calls::new_table<fcb_ranker>(owner, FCB_RANKER_ABI_VERSION);
  table.slots = owner.slots();
  table.choose = [](void* self, const Context* given, std::int64_t* actions, double* probs,
                    std::int64_t size) {
    return guarded<Ranker>(self, given, [&](Ranker& ranker, const Context& x) {
      ranker.choose(x, actions, probs, size);
    });
  };
  table.update = [](void* self, const Context* given, const std::int64_t* actions,
                    const double* rewards, const double* probs, std::int64_t size) {
    return guarded<Ranker>(self, given, [&](Ranker& ranker, const Context& x) {
      ranker.update(x, {actions, rewards, probs}, size);
    });
  };
  table.probabilities = [](void* self, const Context* given, double* out, std::int64_t size) {
    return guarded<Ranker>(
        self, given, [&](Ranker& ranker, const Context& x) { ranker.probabilities(x, out, size); });
  };
  table.predict = [](void* self, const Context* given, std::int64_t* actions, std::int64_t size) {
    return guarded<Ranker>(
        self, given, [&](Ranker& ranker, const Context& x) { ranker.predict(x, actions, size); });
  };
  table.add_action = c_calls::add_action;
  table.retire_action = c_calls::retire_action;
  table.mask_of_indices = c_calls::mask_of_indices;
  return table;
}

}  // namespace fastcb::pages
