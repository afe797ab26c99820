// The sizes of a problem, known to be within the limits.
#pragma once

#include <cstdint>
#include <optional>

#include "fastcb/base/limits.hpp"

namespace fastcb {

inline constexpr std::int64_t kMaxActionFeatures = kMaxFeatures;

// In one round of a learner whose rounds bring their own.
inline constexpr std::int64_t kMaxCandidates = 1 << 20;

struct Shape {
  Shape(std::int64_t actions, std::int64_t features)
      : n_actions(in_range("n_actions", actions, std::int64_t{1}, kMaxActions)),
        n_features(in_range("n_features", features, std::int64_t{1}, kMaxFeatures)) {}

  // Actions are rows of features. Without a count, each round brings as many as it likes.
  Shape(std::optional<std::int64_t> actions, std::int64_t features, std::int64_t action_features)
      : Shape(actions.value_or(1), features) {
    n_action_features =
        in_range("n_action_features", action_features, std::int64_t{1}, kMaxActionFeatures);
    varying = !actions;
  }

  int n_actions;
  int n_features;
  int n_action_features = 0;
  bool varying = false;
};

}  // namespace fastcb
