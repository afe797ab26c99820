// The step for a logistic round whose score has a variance that is exact, and may be large.
#pragma once

#include <algorithm>
#include <cmath>

#include "fastcb/models/round.hpp"

namespace fastcb {

// Matches the moments of the likelihood averaged over the belief, with the curvature at the new
// mean.
inline Step averaged_step(const Round& round, float solver_variance) {
  constexpr double kGain = 1.2, kLeastInformation = 0.06;
  const float weight = round.weight, noise = round.noise;
  const float total = solver_variance + round.rare_variance, t = temper(noise * total);
  const auto predicted_at = [&](float score) {
    return through_link(tempered(score, t, round.pivot), Link::kLogistic);
  };
  Round seen = round;
  seen.predicted = predicted_at(round.score);
  // One coin cannot take the averaged prediction past it, but many or a precise reward can.
  const float repeats = std::max(weight - noise, 0.0f);
  const float size =
      weight * t * (round.reward - seen.predicted) / (1 + repeats * seen.chord() * t * t * total);
  const float after = predicted_at(round.score + size * total), slope = t * t * after * (1 - after);
  // `noise * slope * total` is at most 2 / pi.
  return {size,
          std::max<float>(kGain * weight * slope / (1 - noise * slope * total),
                          kLeastInformation * t * std::fabs(size)),
          total};
}

}  // namespace fastcb
