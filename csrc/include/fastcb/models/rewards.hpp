// The level, the spread and the noise of the rewards.
//
// A range must hold every possible reward, so the usual ones may fill little of it. Evidence is
// held in rounds, whatever the rewards are, and these scales only set the priors and the
// exploration.
#pragma once

#include <algorithm>
#include <cmath>

#include "fastcb/models/round.hpp"

namespace fastcb {

struct RewardScales {
  static constexpr double kLeastPrecision = 1e-9, kMostPrecision = 1e12;

  double level;       // the score of the mean reward
  double spread = 1;  // the variance that scores are first thought to have
  double noise = 1;   // the errors' variance, as a share of a round's information

  // The precision of a prior with this share of the spread, in rounds.
  double precision(double share) const {
    return std::clamp(noise / (share * spread), kLeastPrecision, kMostPrecision);
  }
};

class Rewards {
 public:
  Rewards(Link link, HalfLife half_life) : link_(link), memory_(half_life.remembered(HUGE_VAL)) {
    review();
  }

  const RewardScales& scales() const { return scales_; }

  // Eight deviations, which hold nearly all the rewards.
  float width() const { return widest() > 0 ? std::clamp(8 * std::sqrt(widest()), 1e-6, 1.0) : 1; }

  // What an uncertain logit is drawn toward: 0 for coins, and for precise rewards their level.
  // Those that have yet to vary have a coin's noise, but are no coins if they lie inside their
  // range.
  float pivot() const {
    if (narrow_) return (1 - scales_.noise) * scales_.level;
    return variance_ < 0.5 * mean_ * (1 - mean_) ? scales_.level : 0;
  }

  // Weakens a round that is far out. Rewards that fill their range have no outliers.
  [[gnu::always_inline]] void temper(Round& round) {
    const double error = round.reward - round.predicted;
    if (__builtin_expect(narrow_, 0) && rounds_ >= kFewest) weaken(round);
    recent_ += (error * error - recent_) / 4;
  }

  [[gnu::always_inline]] void learn(const Round& round) {
    const double weight = round.weight, rest = round.reward - round.predicted;
    ++rounds_;
    // Later rounds count for more, so that an untypical start is outlived.
    const double share = 2 * weight / ((total_ = std::min(total_, memory_) + weight) + weight);
    const double gap = round.reward - mean_;
    mean_ += share * gap;
    variance_ = (1 - share) * (variance_ + share * gap * gap);
    if (share == 1) return;  // the first prediction knew nothing
    const double rate = std::min(std::max(2 * share, std::min(weight, 1.0) * kLeastRate), 1.0);
    squared_error_ += rate * (rest * rest - squared_error_);
    information_ += rate * (round.information() - information_);
  }

  void review() {
    // Rounding must not pass for a spread, nor a wait for the first click for a certainty.
    if (variance_ < 1e-18) variance_ = 0;
    if (squared_error_ < 1e-30) squared_error_ = 0;
    if (recent_ < 1e-30) recent_ = 0;
    const double edge = variance_ > 0 || (mean_ > 1e-7 && mean_ < 1 - 1e-7)
                            ? 1e-7
                            : 0.5 / (std::min(total_, 1e12) + 1);
    const double level = std::min(std::max(mean_, edge), 1 - edge), coin = level * (1 - level);
    const double slope = link_ == Link::kLogistic ? coin : 1;
    if (total_ >= kFewest) squares_ = std::max(squares_, total_ * variance_);
    const double variance = widest();
    const bool coins = variance == 0 || (variance_ >= 0.99 * mean_ * (1 - mean_) && variance_ > 0);
    // Actions are thought to differ by half a deviation of the rewards, but by no more than a logit
    // or than the mean reward.
    const double most = link_ == Link::kLogistic ? coin * coin : level * level;
    const double spread = std::min(most, (variance > 0 ? variance : coin) / 4);
    const double noise =
        coins && link_ == Link::kLogistic ? 1
        : variance == 0                   ? coin
                        : (total_ * usual_error() + variance) / (total_ * information_ + slope);
    scales_ = {link_ == Link::kLogistic ? std::log(level / (1 - level)) : level,
               spread / (slope * slope), std::clamp(noise, 1e-18, 1.0)};
    narrow_ = !coins;
  }

  // Whether the latest errors are far beyond the usual ones. A coin's miss always is, where
  // misses are rare, so most of the latest coins must have missed.
  bool is_stormy() const { return recent_ > std::max(kRestart * usual_error(), narrow_ ? 0 : 0.5); }

  void restart() { total_ = rounds_ = squares_ = 0; }
  bool is_narrow() const { return narrow_; }  // whether some lie between the ends of the range
  bool is_new() const { return rounds_ == 1; }

  // A round from a time when the rewards were wilder tells less than one does now. Returns what
  // the evidence so far is still worth, each time that their spread has halved. Such rounds mostly
  // err together, so at less than the cube an action that was judged then is never tried again.
  double discount() {
    const double kept = widest() / (wildest_ = std::max(wildest_, widest()));
    if (!narrow_ || !(kept < kDiscount)) return 1;
    wildest_ = widest();
    return std::max(kept * kept * kept, 1e-6);
  }

  void serialize(Archive& archive) {
    archive.value("wildest", wildest_, 0, 1e100);
    archive.value("squares", squares_, 0, 1e100);
    archive.value("rounds", rounds_, 0, 1e100);
    archive.value("total", total_, 0, 1e100);
    archive.value("mean", mean_, 0, 1);
    archive.value("variance", variance_, 0, 1);
    archive.value("squared_error", squared_error_, 0, 1e100);
    archive.value("information", information_, 0, 1);
    archive.value("recent", recent_, 0, 1e100);
    archive.value("narrow", narrow_, 0, 1);
    archive.value("level", scales_.level, -100, 100);
    archive.value("spread", scales_.spread, 1e-40, 1e40);
    archive.value("noise", scales_.noise, 1e-18, 1);
  }

 private:
  static constexpr double kLeastRate = 1.0 / 2000, kFewest = 16;
  static constexpr double kRestart = 10, kDiscount = 0.5, kLeastNoise = 1.0 / 400;
  static constexpr double kFar = 6, kStorm = 5;  // in deviations

  // The variance falls as play settles on one action, and the others must not be forgotten with it.
  // So the sum of squares behind it only grows.
  double widest() const {
    return total_ >= kFewest ? std::max(variance_, squares_ / total_) : variance_;
  }

  // Squared. The actions in play may be far steadier than the others.
  double usual_error() const { return std::max(squared_error_, kLeastNoise * widest()); }

  // One timeout must not undo thousands of rounds, so an error is clipped; as in Catoni's mean the
  // clip widens with the rounds, so that those which recur count in full. A run of them is an
  // outage: a round counts less while the errors *before* it are large, which biases nothing.
  void weaken(Round& round) const {
    const double calm = kStorm * kStorm * squared_error_;
    if (calm > 0 && recent_ > calm) round.weight *= calm / recent_;
    const double error = round.reward - round.predicted,
                 limit = std::max(squared_error_, widest() / 32) * (kFar * kFar + rounds_ / 4);
    if (error * error > limit && limit > 0) {
      round.reward = std::clamp(round.predicted + std::copysign(std::sqrt(limit), error), 0.0, 1.0);
    }
  }

  Link link_;
  double memory_;
  double rounds_ = 0, total_ = 0;  // the latter is their weight, as far as a half-life has left it
  double mean_ = 0.5, variance_ = 0, squares_ = 0, wildest_ = 0;
  double squared_error_ = 0, information_ = 0, recent_ = 0;
  std::uint8_t narrow_ = false;
  RewardScales scales_{0};
};

}  // namespace fastcb
