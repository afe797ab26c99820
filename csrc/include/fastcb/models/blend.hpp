// How far to move a model's logits toward those of its advisers: stacking (Wolpert, 1992), by a
// Kalman filter on rounds that none of them had seen.
//
// What an adviser adds to the model's best action has a weight apart from how it ranks the others
// against that one. So trust in choosing is put to the test only when another action is played.
#pragma once

#include <algorithm>
#include <array>
#include <string>

#include "fastcb/models/round.hpp"

namespace fastcb {

class Blend {
 public:
  static constexpr std::size_t kMostAdvisers = 4;
  // For each adviser: what it adds to an action beyond the best one, and then what it adds to that.
  using Terms = std::array<double, 2 * kMostAdvisers>;

  // None is trusted at first.
  explicit Blend(std::size_t advisers) : size_(2 * advisers) { widen(kFirstVariance); }

  float own(std::size_t adviser) const { return weights_[2 * adviser]; }
  float common(std::size_t adviser) const { return weights_[2 * adviser + 1]; }

  void restart() { *this = Blend(size_ / 2); }

  // `round` is the model's own, and `rounds` have passed since the world last changed.
  // Returns false if the model has lately done far better without the advice.
  bool learn(const Terms& terms, const Round& round, double rounds) {
    double score = round.score, variance = 0;
    Terms gains{};
    for (std::size_t i = 0; i < size_; ++i) {
      for (std::size_t j = 0; j < size_; ++j) gains[i] += covariance_[i][j] * terms[j];
      score += weights_[i] * terms[i], variance += gains[i] * terms[i];
    }
    const double predicted = through_link(score, Link::kLogistic), error = round.reward - predicted;
    const double gain = log_likelihood(round.score, round) - log_likelihood(score, round);
    cusum_ = std::max(0.0, cusum_ + std::min(gain, kMostPerRound) - kSlack);
    if (cusum_ > kLeastCusum + std::log(rounds + 1)) return false;
    // A surprise in the sigmoid's tail has next to no curvature, and would move the weights too
    // far.
    const double information = std::max(predicted * (1 - predicted), 0.05 * std::fabs(error));
    const double rate =
        1 / (round.noise / std::min(round.weight, 1.0f) + information * std::max(variance, 0.0));
    for (std::size_t i = 0; i < size_; ++i) {
      weights_[i] += rate * error * gains[i];
      for (std::size_t j = 0; j < size_; ++j)
        covariance_[i][j] -= rate * information * gains[i] * gains[j];
    }
    for (double& weight : weights_) weight = std::min(std::max(0.0, weight), kMostWeight);
    // The advisers learn too, so the best weights wander.
    widen(kWander / (rounds + 30) * round.noise);
    return true;
  }

  void serialize(Archive& archive) {
    archive.value("cusum", cusum_);
    archive.array("weights", weights_.data(), size_);
    for (std::size_t i = 0; i < size_; ++i) {
      archive.require(weights_[i] >= 0 && weights_[i] <= kMostWeight, "weights", "is out of range");
      archive.array("covariance" + std::to_string(i), covariance_[i].data(), size_);
    }
  }

 private:
  static constexpr double kFirstVariance = 0.02, kMostWeight = 1.2;
  static constexpr double kMostPerRound = 3, kLeastCusum = 6;  // in nats
  static constexpr double kSlack = 0.03;       // advice that is only useless is no sign of change
  static constexpr double kCorrelation = 0.8;  // of an adviser's two weights
  static constexpr double kWander = 1e-3;      // their variance, as the rounds grow e-fold

  // In nats, for a reward with the round's noise.
  static double log_likelihood(double score, const Round& round) {
    return -std::min(round.weight, 1.0f) * log_loss(score, round.reward) / round.noise;
  }

  // Adds to the weights' variance.
  void widen(double variance) {
    for (std::size_t i = 0; i < size_; ++i) {
      covariance_[i][i] += variance, covariance_[i][i ^ 1] += kCorrelation * variance;
    }
  }

  std::size_t size_;
  double cusum_ = 0;  // as in Drift
  Terms weights_{};
  std::array<Terms, 2 * kMostAdvisers> covariance_{};
};

}  // namespace fastcb
