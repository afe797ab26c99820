// Where in their range the rewards lie. A range must hold every possible reward, so it is often far
// wider than the usual ones, while models and rules are built for rewards that fill it.
//
// The first rewards are surveyed. If they are narrow, the model restarts at their level, and rules
// measure gaps against their width. Rewards that are only ever 0 or 1 change nothing.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "fastcb/core/archive.hpp"
#include "fastcb/models/model.hpp"

namespace fastcb {

class RewardScale {
 public:
  RewardScale(Link link, HalfLife half_life)
      : logistic_(link == Link::kLogistic), kept_(half_life.kept_after(1)) {}

  // Whether the rewards were found to fill the range, after which nothing here changes.
  bool filled() const { return stage_ == kFilled; }
  bool narrow() const { return stage_ == kNarrow; }

  // The reward that an untrained action is predicted to pay.
  double level() const { return level_; }

  // How much of the range the rewards fill.
  float width() const { return width_; }

  // How many times a round counts. Near an end of the range the sigmoid is flat, and the model's
  // prior would otherwise outweigh thousands of rounds.
  double weight() const { return weight_; }

  // The noise, as a share of what the model's variances assume.
  float noise_share() const {
    if (!logistic_) return width_;
    return std::min(width_ * std::sqrt(weight_ / (4 * level_ * (1 - level_))), 1.0);
  }

  // One timeout must not undo what thousands of rounds have taught. As in Catoni's mean, the limit
  // grows with the rounds, and with each reward that it holds back, so those that recur count
  // fully.
  double limited(double reward) const {
    const double offset = reward - mean_;
    const double squared_reach = kGrowth * all_squares_ + kLeastReach * kLeastReach * widest_;
    if (all_squares_ == 0 || offset * offset <= squared_reach) return reward;
    return std::clamp(mean_ + std::copysign(std::sqrt(squared_reach), offset), 0.0, 1.0);
  }

  // Takes a limited reward. Returns whether it ended the survey with a new level.
  bool learn(double reward) {
    if (narrow()) {
      follow(reward);
      return false;
    }
    survey(reward);
    return narrow();
  }

  void serialize(Archive& archive) {
    const auto field = [&](const char* name, auto& value, double low, double high) {
      archive.value(name, value);
      archive.require(value >= low && value <= high, name, "is out of range");
    };
    field("stage", stage_, kSurveying, kFilled);
    field("inside", inside_, 0, kSurveySize - 1);
    field("discarded", discarded_, 0, kLastSurveyStart);
    field("count", count_, narrow(), 1e18);
    field("mean", mean_, 0, 1);
    field("squares", squares_, 0, 1e18);
    field("all_squares", all_squares_, 0, narrow() * 1e18);
    field("lowest", lowest_, 0, 1);
    field("highest", highest_, 0, 1);
    field("level", level_, kLeastWidth, 1 - kLeastWidth);
    field("weight", weight_, 1, 1 / kLeastWidth);
    field("widest", widest_, 0, 1);
    set_width();
  }

 private:
  enum Stage : std::int32_t { kSurveying, kNarrow, kFilled };

  static constexpr int kSurveySize = 16;  // in rewards that are at neither end of the range
  static constexpr double kLastSurveyStart = 256;
  // Of many surveys one would pass by chance, so the later ones are stricter.
  static constexpr double kNarrowDeviation = 1.0 / 16, kNarrowDeviationLater = 1.0 / 48;
  // A restart forgets no more than this many rounds' worth of rewards that cross the range.
  static constexpr double kMostSquares = 8;
  static constexpr double kDeviationsPerWidth = 8;
  static constexpr double kLeastReach = 6, kGrowth = 0.25;
  static constexpr double kLeastWidth = 1e-6;  // float32 scores resolve little less
  static constexpr double kRounding = 1e-15;   // a smaller variance is none

  // Returns what the reward adds to the squares.
  double add(double reward) {
    const double offset = reward - mean_, share = 1 / ++count_;
    const double square = (1 - share) * offset * offset;
    mean_ += share * offset;
    squares_ += square;
    return square;
  }

  [[gnu::noinline]] void survey(double reward) {
    add(reward);
    lowest_ = std::min(lowest_, reward);
    highest_ = std::max(highest_, reward);
    inside_ += reward > 0 && reward < 1;
    if (inside_ < kSurveySize && squares_ <= kMostSquares) return;
    if (inside_ == kSurveySize && settle()) return;
    // A start may be untypical, as during an outage, so it gets a few more tries.
    discarded_ = std::min(discarded_ + count_, kLastSurveyStart);
    if (discarded_ == kLastSurveyStart) stage_ = kFilled;
    inside_ = 0;
    count_ = mean_ = squares_ = highest_ = 0;
    lowest_ = 1;
  }

  // Judges the survey without its two extremes.
  bool settle() {
    for (const double extreme : {lowest_, highest_}) {
      const double offset = extreme - mean_;
      count_ = std::max(count_ - 1, 1.0);
      mean_ = std::clamp(mean_ - offset / count_, 0.0, 1.0);
      squares_ -= offset * (extreme - mean_);
    }
    const double variance = squares_ / count_;
    const double most = discarded_ == 0 ? kNarrowDeviation : kNarrowDeviationLater;
    if (variance > most * most) return false;
    if (variance < kRounding) squares_ = 0;
    all_squares_ = squares_;
    stage_ = kNarrow;
    inside_ = 0;
    level_ = std::clamp(mean_, kLeastWidth, 1 - kLeastWidth);
    // A round may count as much as one in the middle of the range, unless it is too noisy for that.
    const double slope = level_ * (1 - level_);
    if (logistic_) weight_ = std::max(slope / std::max(4 * slope * slope, variance), 1.0);
    widen();
    return true;
  }

  void follow(double reward) {
    count_ *= kept_;
    squares_ *= kept_;
    widest_ *= kept_;
    all_squares_ += add(reward);
    if (squares_ < kRounding) {
      // A constant reward leaves nothing to measure by.
      mean_ = reward;
      squares_ = widest_ = 0;
      if (all_squares_ < kRounding) all_squares_ = 0;
    }
    if (kept_ < 1 || squares_ >= widest_ * count_) widen();
  }

  // The width does not shrink as play settles on one action, or the others would be starved.
  void widen() {
    widest_ = std::min(std::max(widest_, squares_ / count_), 1.0);
    set_width();
  }

  void set_width() {
    const double width = kDeviationsPerWidth * std::sqrt(widest_);
    width_ = widest_ > 0 ? std::clamp(width, kLeastWidth, 1.0) : 1;
  }

  std::int32_t stage_ = kSurveying;
  float width_ = 1;
  bool logistic_;
  double kept_;
  double level_ = 0.5, weight_ = 1;
  double count_ = 0, mean_ = 0, squares_ = 0;  // of the survey, and then of the limited rewards
  double widest_ = 0;                          // their largest variance so far
  double all_squares_ = 0;                     // which no half-life fades
  std::int32_t inside_ = 0;
  double discarded_ = 0;  // the rounds of earlier surveys
  double lowest_ = 1, highest_ = 0;
};

}  // namespace fastcb
