// Turns a round's values and costs into each action's Worth, and keeps the budget, if there is one.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <vector>

#include "fastcb/input/budget.hpp"
#include "fastcb/input/context.hpp"
#include "fastcb/input/offers.hpp"

namespace fastcb {

class Accounts {
 public:
  Accounts(double reward_low, double reward_high, std::optional<double> budget)
      : width_(reward_high - reward_low), origin_(reward_low / width_) {
    if (budget) budget_.emplace(*budget);
  }

  bool has_budget() const { return budget_.has_value(); }
  double mean_cost() const { return budget_ ? budget_->mean_cost() : 0; }

  static void clear(Row& row) { row.worths_ = nullptr; }

  // `row` holds the offer among `count` actions, of which a round plays `picks`.
  void read(Context x, int count, int picks, Row& row) {
    check(x, count);
    if (const Shortlist list = row.shortlist(); list.size) {
      x.action_values = gathered(x.action_values, list, listed_values_);
      x.costs = gathered(x.costs, list, listed_costs_);
      count = list.size;
    }
    const Offer offered = row.available();
    double total = 0;
    for (int a = 0; a < count; ++a) total += is_offered(offered, a) ? value(x, a) : 0;
    // Gaps are measured in the mean value, so that its unit changes nothing.
    const double unit = total > 1 / kMaxCost ? total / count_offered(offered, count) : 1;
    double price = 1 / width_;
    if (budget_) {
      costs_ = x.costs, stake_ = unit, cheapest_ = cheapest_choice(offered, count, picks);
      price = budget_->price(cheapest_, stake_);
    }
    worths_.resize(count);
    for (int a = 0; a < count; ++a) {
      const double slope = value(x, a) / unit, cost = x.costs ? x.costs[a] : 0;
      worths_[a] = {slope, std::clamp(slope * origin_ - price * cost / unit, -1e200, 1e200)};
    }
    row.worths_ = worths_.data();
  }

  // These are for a learner with a budget, and the round that was read last.
  double cheapest() const { return cheapest_; }
  void check_budget(double cheapest_sum, double rounds) const {
    budget_->check(cheapest_sum, rounds);
  }

  template <class Index>
  void spend(const Index* actions, int picks) {
    double cost = 0;
    for (int j = 0; j < picks; ++j) cost += costs_[actions[j]];
    budget_->spend(cost, cheapest_, stake_);
  }

  void serialize(Archive& archive) {
    if (budget_) archive.part("budget", *budget_);
  }

 private:
  static double value(const Context& x, int action) {
    return x.action_values ? x.action_values[action] : 1;
  }

  static const double* gathered(const double* all, Shortlist list, std::vector<double>& room) {
    if (!all) return nullptr;
    room.resize(list.size);
    for (int a = 0; a < list.size; ++a) room[a] = all[list.actions[a]];
    return room.data();
  }

  void check(const Context& x, int count) const {
    if (budget_ && !(x.costs && x.n_terms)) {
      refuse("costs is missing, but the learner has a budget; pass a cost for each action");
    }
    if (x.n_terms != count) {
      refuse(x.costs ? "costs" : "values", " has ", x.n_terms, " numbers, but there are ", count,
             " actions; pass one for each");
    }
    for (int a = 0; a < count; ++a) {
      if (!(value(x, a) >= 0 && value(x, a) <= kMaxCost)) {
        refuse("values[", a, "] is ", value(x, a), "; pass a number from 0 to ", kMaxCost);
      }
      if (x.costs && !(std::fabs(x.costs[a]) <= kMaxCost)) {
        refuse("costs[", a, "] is ", x.costs[a], "; pass a number within +-", kMaxCost,
               ", and leave an action out by available");
      }
    }
  }

  double cheapest_choice(Offer offered, int count, int picks) {
    sorted_.clear();
    for (int a = 0; a < count; ++a) {
      if (is_offered(offered, a)) sorted_.push_back(costs_[a]);
    }
    const auto end = sorted_.begin() + std::min<std::size_t>(picks, sorted_.size());
    std::partial_sort(sorted_.begin(), end, sorted_.end());
    return std::accumulate(sorted_.begin(), end, 0.0);
  }

  double width_, origin_;  // of the rewards' range, and its start in widths
  std::optional<Budget> budget_;
  std::vector<Worth> worths_;
  std::vector<double> sorted_, listed_values_, listed_costs_;  // scratch
  const double* costs_ = nullptr;
  double cheapest_ = 0, stake_ = 1;
};

}  // namespace fastcb
