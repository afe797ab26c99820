// One round as a solver sees it, and the Newton step that it calls for.
#pragma once

#include <algorithm>
#include <cmath>

#include "fastcb/models/model.hpp"

namespace fastcb {

inline float through_link(float score, Link link) {
  return link == Link::kLogistic ? FASTCB_KERNEL(sigmoid(score)) : score;
}

// In nats, of a logit that is given a reward in [0, 1].
inline double log_loss(double score, double reward) {
  return std::max(score, 0.0) + std::log1p(std::exp(-std::fabs(score))) - reward * score;
}

// The mean of sigmoid(s) over a Gaussian s is close to sigmoid(temper * its mean) (MacKay, 1992).
inline float temper(float variance) { return 1 / std::sqrt(1 + float{M_PI / 8} * variance); }

inline float tempered(float score, float temper, float pivot) {
  return pivot + temper * (score - pivot);
}

// Lets a value that decays reach 0 without passing through the denormals.
inline float tidy(float value) { return (value + 1e-8f) - 1e-8f; }

// Returns `value`. Where `guess` is equal to it, the processor need not wait for it.
[[gnu::always_inline]] inline float guessed(float value, float guess) {
  if (__builtin_expect(guess == value, 1)) {
    asm volatile("");  // keeps it a branch
    return guess;
  }
  return value;
}

// Without a branch, which a value that hovers around 0 would keep mispredicting.
inline float positive_part(float value) { return 0.5f * (value + std::fabs(value)); }

// What a belief about weights says of one row: the mean of its score, and the variance in rounds.
struct Belief {
  float score = 0, variance = 0;
  float rise = 0;  // what a head's own slopes, beyond the prior's, add to the score at its centre
};

// The weights move by `size` times their covariance with the score, and the score's precision
// grows by `curvature`.
struct Step {
  float size, curvature;
  float variance = 0;  // of the score, before the step
};

struct Round {
  Link link;
  float score, predicted, reward, weight;
  float variance;       // of the solver's part of the score, by its diagonal
  float rare_variance;  // of the rest
  float noise = 1;      // as in Confidence
  float pivot = 0;      // of the tempering
  float rise = 0;       // as in Belief

  // What one round tells of the score: the Fisher information.
  float information() const { return link == Link::kLogistic ? predicted * (1 - predicted) : 1; }

  // Given the variance of the solver's part of the score, and the share of a logistic round's
  // information that it counts. No weight takes the score past the reward.
  [[gnu::always_inline]] Step step(float solver_variance, float counted) const {
    const float total = solver_variance + rare_variance, pull = weight * (reward - predicted);
    if (link == Link::kIdentity) return {pull / (1 + weight * total), weight, total};
    const float size = pull / (1 + weight * chord() * total);
    // A surprise in the sigmoid's flat tail has next to no curvature. The floor keeps the score
    // that such a round points to within a few logits.
    const auto curvature = [&](float at, float surprise) {
      return std::max(counted * weight * at * (1 - at), kLeastCurvature * std::fabs(surprise));
    };
    // Most moves are small, and the curvature then need not wait for them.
    const float move = size * total;
    if (__builtin_expect(std::fabs(move) < kSmallMove, 1))
      return {size, curvature(predicted, pull), total};
    return {size, curvature(through_link(score + move, link), size), total};
  }

  // At least the slope of the sigmoid's chord from the prediction to the reward, so a logit moves
  // by at most 5. That slope is the logarithmic mean of `up` and `down`, which this blend of their
  // other means bounds.
  [[gnu::always_inline]] float chord() const {
    const float up = reward * (1 - predicted), down = predicted * (1 - reward);
    const float slope = 0.2f * (up + down);
    // Rewards of 0 and 1 need not wait for the root.
    return __builtin_expect(up * down > 0, 0) ? slope + 0.6f * std::sqrt(up * down) : slope;
  }

  static constexpr float kLeastCurvature = 0.19f, kSmallMove = 0.25f;
};

}  // namespace fastcb
