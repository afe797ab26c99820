// Follows a world that changes, and costs next to nothing while it does not.
//
// Beside the model run *challengers*: corrections to its score that learn at a constant rate, and
// so follow only the recent rounds. Each keeps the log-likelihood ratio by which it has lately
// beaten the model, Page's (1954) cumulative sum, or *cusum*. In a steady world that stays near 0.
//
// - One challenger shifts all actions alike, as a weekend or an outage does. While it wins, the
//   model's `offset` takes the shift over, and the order of the actions stays as it was.
// - A fall may have hit the familiar actions alone. Until the others have shown it too, they
//   get the benefit of the `doubt`, which is Wald's sequential test.
// - Each head has a challenger with slopes. If that wins, or the doubt proves right, the world has
//   changed, and the evidence so far is worth little.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "fastcb/models/diagonal_solver.hpp"

#define FASTCB_KERNEL_FILE "fastcb/models/drift.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

// Whose evidence a change in the world has outdated.
enum class Change { kNone, kHead, kAll };

class Drift {
 public:
  double offset() const { return offset_; }
  double steady() const { return steady_; }  // the rounds since the last change, at a review
  double doubt() const { return std::max(confirmed_ - offset_, 0.0); }

  // After a change, no head's mass counts for more than this.
  static double mass_after_change(const RewardScales& scales) {
    return scales.precision(kChangeShare);
  }

  void drop_shift() { shift_ = shift_cusum_ = 0; }

  void reserve(std::size_t heads, std::size_t size) {
    slopes_.reserve(heads, size);
    challengers_.reserve(heads);
  }

  // For when the features have changed. It follows `reserve`.
  void restart(std::size_t heads, std::size_t size) {
    slopes_.reset(heads, size);
    challengers_.resize(heads);
  }

  // Sets each challenger's pace. The surer a head is, the slower and finer its challenger. The
  // longer the world has held, the larger the cusum that is needed, so that false alarms add up to
  // few.
  void review(const DiagonalSolver& solver, const RewardScales& scales, double features,
              double rounds) {
    const double least = mass_after_change(scales);
    // A refuted guess from a time of wider rewards would take for ever to come back.
    const float widest = std::max(std::sqrt(scales.spread), 1e-9);
    if (shift_cusum_ == 0) shift_ = std::clamp(shift_, -widest, widest);
    for (std::size_t head = 0; head < challengers_.size(); ++head) {
      if (Challenger& own = challengers_[head]; own.cusum == 0 && std::fabs(own.level) > widest) {
        own.level = 0;
        std::fill_n(slopes_[head], slopes_.width(), 0.0f);
      }
      std::transform(slopes_[head], slopes_[head] + slopes_.width(), slopes_[head], tidy);
      const double surplus = std::max(solver.mass(head) / least, 1.0);
      challengers_[head].rate =
          std::min(std::sqrt((features + 1.0) / surplus), 1.0) / scales.precision(kFastestShare);
    }
    features_ = std::max(features, 1.0);
    // A level that has held for much of the time is confirmed.
    if (offset_ > confirmed_)
      confirmed_ += std::min(2 * rounds / (rounds_ + rounds + 1), 1.0) * (offset_ - confirmed_);
    rounds_ += rounds, steady_ += rounds;
    needed_ = kLeastCusum + std::log(steady_ + 1);
    shift_rate_ = 1 / scales.precision(kShiftShare);
    per_noise_ = 1 / scales.noise;
  }

  // What a head's challenger adds to the score, and the rate of its slopes there.
  struct Correction {
    float score, pace;
  };

  [[gnu::always_inline]] Correction correct(std::size_t head, const float* z,
                                            const float* center) const {
    const auto [slopes, distance] =
        FASTCB_KERNEL(correct(slopes_[head], center, z, slopes_.width()));
    return {challengers_[head].level + slopes,
            1 / (features_ + positive_part(distance - features_))};
  }

  [[gnu::always_inline]] Change learn(std::size_t head, const float* z, const float* center,
                                      Correction correction, const Round& round, bool unfamiliar,
                                      bool precise) {
    // However much a round weighs, it is one draw.
    const float weight = std::min(round.weight, 1.0f), information = weight * round.information();
    const float error = weight * (round.reward - round.predicted);
    const float rest = error - information * shift_;
    // Where rewards are precise, a poor guess at an unfamiliar action would pass for a shift.
    if (__builtin_expect(!(precise & unfamiliar), 1)) {
      shift_cusum_ = std::min(positive_part(shift_cusum_ + advantage(shift_, error, information)),
                              kShiftCusum + 4);
      shift_ = tidy(shift_ + rest * (shift_rate_ / (1 + shift_rate_ * information)));
      if (__builtin_expect(shift_cusum_ > kShiftCusum / 2, 0)) take_shift_over();
    }

    Challenger& own = challengers_[head];
    const float met = information * growth(round, correction.score);
    own.cusum = positive_part(own.cusum + advantage(correction.score, rest, met));
    const float step = tidy((rest - information * correction.score) *
                            (own.rate / (1 + 2 * own.rate * information)));
    own.level += step;
    FASTCB_KERNEL(move_slopes(slopes_[head], center, z, slopes_.width(), step * correction.pace));
    if (__builtin_expect(confirmed_ > offset_, 0) && unfamiliar &&
        test_doubt(round, rest, information)) {
      return begin_anew(Change::kAll);
    }
    return own.cusum > needed_ ? begin_anew(Change::kHead) : Change::kNone;
  }

  void serialize(Archive& archive) {
    constexpr double kFar = 1e30;
    archive.value("offset", offset_, -kFar, kFar);
    archive.value("confirmed", confirmed_, -kFar, kFar);
    archive.value("rounds", rounds_, 0, kFar);
    archive.value("steady", steady_, 0, kFar);
    float* const singles[] = {&shift_,     &shift_cusum_, &doubt_cusum_, &shift_rate_,
                              &per_noise_, &features_,    &needed_};
    const char* const names[] = {"shift",     "shift_cusum", "doubt_cusum", "shift_rate",
                                 "per_noise", "features",    "needed"};
    for (std::size_t i = 0; i < std::size(singles); ++i) archive.value(names[i], *singles[i]);
    slopes_.serialize(archive, "slopes", 0, slopes_.rows());
    archive.members("levels", challengers_, &Challenger::level, -kFar, kFar);
    archive.members("cusums", challengers_, &Challenger::cusum, 0, kFar);
    archive.members("rates", challengers_, &Challenger::rate, 0, kFar);
  }

 private:
  // Shares of the rewards' spread: the variance that a change leaves, and the challengers' steps.
  static constexpr double kChangeShare = 0.1, kFastestShare = 1, kShiftShare = 0.05;
  // Cusums, in nats. A steady world gives one of x with a chance of exp(-x).
  static constexpr float kLeastCusum = 4, kShiftCusum = 16, kDoubtRefuted = -4, kDoubtProved = 5;
  static constexpr float kMostPerRound = 5;  // so that no single round decides

  struct Challenger {
    float level = 0, cusum = 0, rate = 0;
  };

  // The log-likelihood ratio of adding `correction` to the score, to second order.
  float advantage(float correction, float error, float information) const {
    const float ratio = correction * (error - information * correction / 2) * per_noise_;
    if (__builtin_expect(std::fabs(ratio) < kMostPerRound, 1)) return ratio;
    return ratio > 0 ? kMostPerRound : -kMostPerRound;
  }

  // The next two terms of that series, as a factor on the information. Without them, a large
  // correction in the sigmoid's tail would gain by each rare reward more than the others cost it.
  static float growth(const Round& round, float correction) {
    const float inward = round.link == Link::kLogistic ? (1 - 2 * round.predicted) * correction : 0;
    return 1 + inward * (1.0f / 3 + inward * (1.0f / 12));
  }

  void take_shift_over() {
    const float taken = shift_ / (1 + std::exp(kShiftCusum - shift_cusum_));
    offset_ += taken, shift_ -= taken;
  }

  [[gnu::noinline]] bool test_doubt(const Round& round, float error, float information) {
    const float trust = 1 / (1 + information * (round.variance + round.rare_variance));
    doubt_cusum_ += trust * advantage(doubt(), error, information);
    if (doubt_cusum_ > kDoubtRefuted && doubt_cusum_ < kDoubtProved) return false;
    const bool proved = std::exchange(doubt_cusum_, 0) > 0;
    if (proved) shift_ = 0;
    offset_ = confirmed_ = proved ? confirmed_ : offset_;
    return proved;
  }

  [[gnu::noinline]] Change begin_anew(Change change) {
    slopes_.reset(slopes_.rows(), slopes_.width());
    for (Challenger& each : challengers_) each.level = each.cusum = 0;
    steady_ = 0;
    return change;
  }

  double offset_ = 0, confirmed_ = 0, rounds_ = 0, steady_ = 0;
  float shift_ = 0, shift_cusum_ = 0, doubt_cusum_ = 0;
  float shift_rate_ = 0, per_noise_ = 1, features_ = 1, needed_ = kLeastCusum;
  Table<float> slopes_;
  std::vector<Challenger> challengers_;
};

}  // namespace fastcb
