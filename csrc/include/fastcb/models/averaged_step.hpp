// The step for a logistic round whose score has a variance that is exact, and may be large.
#pragma once

#include <algorithm>
#include <cmath>

#include "fastcb/models/round.hpp"

namespace fastcb {

// Matches the moments of the likelihood averaged over the belief, with the curvature half way along
// the step. At its end, a first round would seem to move the weights by more than it tells of them,
// and the prior would take that for large weights.
inline Step averaged_step(const Round& round, float solver_variance) {
  constexpr double kTailGain = 0.4, kLeastInformation = 0.06;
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
  const float midway = predicted_at(round.score + size * total / 2);
  const float slope = t * t * midway * (1 - midway);
  // A wide belief meets the sigmoid as a cliff, whose moments the tempered sigmoid understates. A
  // narrow one gains the Fisher information.
  const float gain = 1 + kTailGain * (1 - t * t);
  // `noise * slope * total` is at most 2 / pi.
  return {size,
          std::max<float>(gain * weight * slope / (1 - noise * slope * total),
                          kLeastInformation * t * std::fabs(size)),
          total};
}

}  // namespace fastcb
