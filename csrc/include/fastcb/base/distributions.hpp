// Draws from a stream. Those of <random> would give other values under each standard library.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "fastcb/base/random.hpp"

namespace fastcb {

// Marsaglia's polar method.
inline double draw_normal(Random& random) {
  for (;;) {
    const double u = 2 * random.uniform() - 1, v = 2 * random.uniform() - 1, s = u * u + v * v;
    if (s > 0 && s < 1) return u * std::sqrt(-2 * std::log(s) / s);
  }
}

// For a shape of at least 1, and scale 1 (Marsaglia and Tsang 2000).
inline double draw_gamma(double shape, Random& random) {
  const double d = shape - 1.0 / 3, c = 1 / std::sqrt(9 * d);
  for (;;) {
    const double z = draw_normal(random), root = 1 + c * z, v = root * root * root;
    if (v <= 0) continue;
    const double u = random.uniform(), square = z * z;
    if (u < 1 - 0.0331 * square * square) return d * v;
    if (std::log(u) < square / 2 + d * (1 - v + std::log(v))) return d * v;
  }
}

// Counts how many of n uniform values lie below p. The ith smallest has a beta distribution, and
// settles all those on one side of it. With i near n p, that takes about ln ln n steps.
inline std::int64_t draw_binomial(std::int64_t n, double p, Random& random) {
  std::int64_t below = 0;
  while (n > 0) {
    const std::int64_t i = std::min(static_cast<std::int64_t>(n * p) + 1, n);
    const double left = draw_gamma(i, random), right = draw_gamma(n + 1 - i, random);
    const double ith = left / (left + right);
    if (ith < p) {
      below += i;
      n -= i;
      p = (p - ith) / (1 - ith);
    } else {
      n = i - 1;
      p /= ith;
    }
  }
  return below;
}

}  // namespace fastcb
