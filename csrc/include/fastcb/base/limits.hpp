// The sizes and magnitudes past which input is refused.
#pragma once

#include <cstdint>

#include "fastcb/base/errors.hpp"

namespace fastcb {

// An action in bulk storage, such as a table of policies.
using Action = std::uint16_t;

inline constexpr std::int64_t kMaxActions = 65535;
inline constexpr std::int64_t kMaxFeatures = 1 << 26;
inline constexpr std::int64_t kMaxPolicies = 100'000'000;
inline constexpr std::int64_t kMaxRounds = 1'000'000'000'000'000;
inline constexpr double kMaxStateBytes = 16e9;

// Any feature, and any difference of two, fits in float32.
inline constexpr double kMaxFeatureMagnitude = 1e38;

// A smaller probability counts as this one, which keeps sums of importance weights finite.
inline constexpr double kMinProbability = 1e-20;

// The largest weight of a row in a batch, and the inverse of the smallest above 0.
inline constexpr double kMaxWeight = 1e12;

// Call before allocating state whose size is a product of the caller's numbers.
inline void check_state_size(const char* what, double bytes) {
  if (bytes > kMaxStateBytes) {
    refuse(what, " would take ", static_cast<std::int64_t>(bytes / 1e9), " GB, over the limit of ",
           kMaxStateBytes / 1e9, " GB; use fewer actions, features or policies");
  }
}

}  // namespace fastcb
