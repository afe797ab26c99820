// Where in their range the rewards lie. A range must hold every possible reward, so it is often far
// wider than the usual ones, while models and rules are built for rewards that fill it.
//
// The first rewards are surveyed. If they are narrow, the model restarts at their level, and rules
// measure gaps against their width. Rewards that are only ever 0 or 1 change nothing.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "fastcb/base/archive.hpp"
#include "fastcb/models/model.hpp"

namespace fastcb {

// Of rewards in [0, 1].
struct RewardMoments {
  static constexpr double kRounding = 1e-15;  // a smaller variance is none

  double count = 0, mean = 0, squares = 0;

  double variance() const { return squares / count; }

  // Returns what the reward adds to the squares.
  double add(double reward) {
    const double offset = reward - mean, share = 1 / ++count;
    const double square = (1 - share) * offset * offset;
    mean += share * offset;
    squares += square;
    return square;
  }

  void remove(double reward) {
    const double offset = reward - mean;
    count = std::max(count - 1, 1.0);
    mean = std::clamp(mean - offset / count, 0.0, 1.0);
    squares -= offset * (reward - mean);
    if (variance() < kRounding) squares = 0;
  }

  void serialize(Archive& archive) {
    archive.value("count", count);
    archive.value("mean", mean);
    archive.value("squares", squares);
    archive.require(count >= 0 && count <= 1e18, "count", "is out of range");
    archive.require(mean >= 0 && mean <= 1, "mean", "is out of range");
    archive.require(squares >= 0 && squares <= 1e18, "squares", "is out of range");
  }
};

// Which actions some rounds played, and between which values their rewards lay.
struct RewardSpan {
  std::uint64_t actions = 0;  // a bit for each, modulo 64
  double lowest = 1, highest = 0;

  void add(const RewardSpan& other) {
    actions |= other.actions;
    lowest = std::min(lowest, other.lowest);
    highest = std::max(highest, other.highest);
  }

  void serialize(Archive& archive) {
    archive.value("actions", actions);
    archive.value("lowest", lowest);
    archive.value("highest", highest);
    archive.require(lowest >= 0 && lowest <= 1, "lowest", "is out of range");
    archive.require(highest >= 0 && highest <= 1, "highest", "is out of range");
  }
};

class RewardScale {
 public:
  RewardScale(Link link, HalfLife half_life)
      : logistic_(link == Link::kLogistic), kept_(half_life.kept_after(1)) {}

  // Whether the rewards were found to fill the range, after which nothing here changes.
  bool filled() const { return filled_; }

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

  // One timeout must not undo thousands of rounds. As in Catoni's mean the limit grows with the
  // rounds, and it grows with each reward that it holds back, so those that recur count in full.
  double limited(double reward) const {
    if (all_squares_ == 0) return reward;
    const double offset = reward - seen_.mean;
    const double squared_reach = kGrowth * all_squares_ + kLeastReach * kLeastReach * widest_;
    if (offset * offset <= squared_reach) return reward;
    return std::clamp(seen_.mean + std::copysign(std::sqrt(squared_reach), offset), 0.0, 1.0);
  }

  // Returns whether the model must restart at a new level.
  bool learn(int action, double reward) {
    if (narrow()) follow(limited(reward));
    return surveys_ < kSurveys && survey(action, reward);
  }

  void serialize(Archive& archive) {
    const auto field = [&](const char* name, auto& value, double low, double high) {
      archive.value(name, value);
      archive.require(value >= low && value <= high, name, "is out of range");
    };
    archive.part("survey", survey_);
    archive.part("seen", seen_);
    field("surveys", surveys_, 0, kSurveys);
    field("inside", inside_, 0, kSurveySize - 1);
    field("ended", ended_, 0, surveys_);
    archive.part("span", span_);
    archive.part("last_span", last_span_);
    archive.part("earlier_span", earlier_span_);
    field("level", level_, kLeastWidth, 1 - kLeastWidth);
    field("weight", weight_, 1, 1 / kLeastWidth);
    field("widest", widest_, 0, narrow());
    field("all_squares", all_squares_, 0, narrow() * 1e18);
    filled_ = surveys_ == kSurveys && !narrow();
    set_width();
  }

 private:
  static constexpr int kSurveySize = 16;  // in rewards that are at neither end of the range
  // A start may be untypical, as with a cold cache or an outage. A later restart would lose too
  // much.
  static constexpr int kSurveys = 64;
  static constexpr int kEarlySurveys = 4;  // a restart within these loses little
  // Rewards at both ends cut a survey short at this many squares, and it then counts as this many.
  static constexpr int kMostSquares = 8;
  // As shares of the width. Of many surveys one would pass by chance, so later ones are stricter.
  static constexpr double kNarrowDeviation = 1.0 / 16, kNarrowDeviationLater = 1.0 / 40;
  static constexpr double kLeastMove = 3;  // of the level, in deviations, for a second restart
  static constexpr double kDeviationsPerWidth = 8;
  static constexpr double kLeastReach = 6, kGrowth = 0.25;
  static constexpr double kLeastWidth = 1e-6;  // float32 scores resolve little less

  bool narrow() const { return seen_.count > 0; }

  bool survey(int action, double reward) {
    survey_.add(reward);
    span_.add({std::uint64_t{1} << action % 64, reward, reward});
    inside_ += (reward > 0) & (reward < 1);
    return (inside_ == kSurveySize || survey_.squares > kMostSquares) && end_survey();
  }

  [[gnu::noinline]] bool end_survey() {
    survey_.remove(span_.lowest);
    survey_.remove(span_.highest);
    const bool complete = inside_ == kSurveySize, settles = complete && survey_is_news();
    if (settles) settle();
    surveys_ = std::min(surveys_ + (complete ? 1 : kMostSquares), kSurveys);
    filled_ = surveys_ == kSurveys && !narrow();
    survey_ = {};
    inside_ = 0;
    ++ended_;
    earlier_span_.add(std::exchange(last_span_, std::exchange(span_, {})));
    return settles;
  }

  bool survey_is_news() const {
    const double deviation = std::sqrt(survey_.variance());
    if (deviation > width_ * (surveys_ == 0 ? kNarrowDeviation : kNarrowDeviationLater))
      return false;
    if (ended_ > 0 && !outdates_earlier_rounds()) return false;
    // A run of equal rewards may only be a wait between clicks.
    return !narrow() ||
           (deviation > 0 && std::fabs(survey_.mean - level_) > kLeastMove * deviation);
  }

  // A restart forgets, so the same actions must now pay what they did not before. Rewards also
  // narrow when play settles on the best, and move when a sorted log reaches its next action. The
  // last survey does not count, since it may straddle the change.
  bool outdates_earlier_rounds() const {
    if (!(span_.actions & earlier_span_.actions)) return false;
    const double beyond =
        std::max(earlier_span_.lowest - survey_.mean, survey_.mean - earlier_span_.highest);
    return ended_ < kEarlySurveys || beyond > 0;
  }

  void settle() {
    seen_ = survey_;
    all_squares_ = seen_.squares;
    widest_ = 0;
    widen();
    level_ = std::clamp(seen_.mean, kLeastWidth, 1 - kLeastWidth);
    // A round may count as much as one in the middle of the range, unless it is too noisy for that.
    const double slope = level_ * (1 - level_);
    if (logistic_) weight_ = std::max(slope / std::max(4 * slope * slope, widest_), 1.0);
  }

  void follow(double reward) {
    seen_.count *= kept_;
    seen_.squares *= kept_;
    widest_ *= kept_;
    all_squares_ += seen_.add(reward);
    if (seen_.squares < RewardMoments::kRounding) {
      // A constant reward leaves nothing to measure by.
      seen_.mean = reward;
      seen_.squares = widest_ = 0;
      if (all_squares_ < RewardMoments::kRounding) all_squares_ = 0;
    }
    if (kept_ < 1 || seen_.squares >= widest_ * seen_.count) widen();
  }

  // The width does not shrink as play settles on one action, or the others would be starved.
  void widen() {
    widest_ = std::min(std::max(widest_, seen_.variance()), 1.0);
    set_width();
  }

  void set_width() {
    const double width = kDeviationsPerWidth * std::sqrt(widest_);
    width_ = widest_ > 0 ? std::clamp(width, kLeastWidth, 1.0) : 1;
  }

  bool filled_ = false, logistic_;
  float width_ = 1;
  double kept_;
  double level_ = 0.5, weight_ = 1;

  RewardMoments seen_;      // the limited rewards since the last restart; none before the first
  double widest_ = 0;       // their largest variance so far
  double all_squares_ = 0;  // which no half-life fades

  RewardMoments survey_;
  std::int32_t surveys_ = 0, ended_ = 0, inside_ = 0;
  RewardSpan span_, last_span_, earlier_span_;  // of this survey, the last, and those before
};

}  // namespace fastcb
