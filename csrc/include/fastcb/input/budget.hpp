// Keeps the mean cost of a round within a limit, by the price that it puts on a unit of cost.
//
// The price is the constraint's Lagrange multiplier (Balseiro, Lu and Mirrokni, 2020). Its
// logarithm has a part in proportion to the debt, which pays that back, and a slow part that
// follows the first until no debt is left. Debt counts in *allowances*: what a round may spend
// beyond its cheapest choice. So no unit of cost is assumed.
#pragma once

#include <algorithm>
#include <cmath>

#include "fastcb/base/archive.hpp"

namespace fastcb {

inline constexpr double kMaxCost = 1e30;  // and the largest value

class Budget {
 public:
  explicit Budget(double limit) : limit_(in_range("budget", limit, -kMaxCost, kMaxCost)) {}

  double mean_cost() const { return rounds_ ? limit_ + debt_ / rounds_ : 0; }

  // A round may be dear, so long as the cheapest choices of all rounds so far fit.
  void check(double cheapest_sum, double rounds) const {
    const double mean = (cheapest_sum + cheapest_ * rounds_) / (rounds + rounds_);
    if (std::min(mean, cheapest_sum / rounds) > limit_ + 1e-9 * std::fabs(limit_)) {
      refuse("budget is ", limit_, ", below the ", mean, " that the cheapest choice costs on ",
             "average; build the learner with a larger budget, or offer a cheaper action");
    }
  }

  // In the units of `stake`, which is what a whole range of rewards is worth in this round.
  double price(double cheapest, double stake) const {
    const double level = std::clamp(level_ + pressure(), -kWidest, kWidest);
    return std::exp(level) * (rounds_ ? stake_ : stake) / allowance(rounds_ ? cheapest_ : cheapest);
  }

  void spend(double cost, double cheapest, double stake) {
    ++rounds_;
    cheapest_ += (cheapest - cheapest_) / rounds_;
    stake_ += (stake - stake_) / rounds_;
    debt_ += cost - limit_;
    // Savings from long ago would be spent in one burst.
    owed_ = std::max(owed_ + cost - limit_, -kMostSavings * patience() * allowance(cheapest_));
    // While a large debt is paid back by the cheapest choices, a higher price would save nothing,
    // and would be slow to fall again.
    if (cost <= cheapest && pressure() > kLargeDebt) return;
    level_ += std::clamp(pressure(), -kMostPressure, kMostPressure) / (4 * patience());
    level_ = std::clamp(level_, kLowest, kWidest);
  }

  void serialize(Archive& archive) {
    constexpr double kFar = 1e100;
    archive.value("rounds", rounds_, 0, 1e18);
    archive.value("cheapest", cheapest_, -kFar, kFar);
    archive.value("stake", stake_, 0, kFar);
    archive.value("debt", debt_, -kFar, kFar);
    archive.value("owed", owed_, -kFar, kFar);
    archive.value("level", level_, kLowest, kWidest);
  }

 private:
  static constexpr double kLowest = -12, kWidest = 20, kMostSavings = 20;
  static constexpr double kLargeDebt = 2, kMostPressure = 4;

  // The rounds in which a debt is paid back.
  double patience() const { return std::sqrt(rounds_ + 25); }

  double allowance(double cheapest) const {
    return std::max(limit_ - cheapest, std::max(1e-3 * std::fabs(limit_), 1 / kMaxCost));
  }

  double pressure() const { return owed_ / (allowance(cheapest_) * patience()); }

  double limit_;
  double rounds_ = 0;
  double cheapest_ = 0, stake_ = 0;  // their means
  double debt_ = 0, owed_ = 0;       // the spending beyond the limit, and what still counts of it
  double level_ = -3;                // an allowance is first thought worth a twentieth of the stake
};

}  // namespace fastcb
