// A bounded sample of all the rounds so far, weighted to stand for them: priority sampling
// (Duffield, Lund and Thorup, 2007), with weights that fade by the half-life.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "fastcb/base/half_life.hpp"
#include "fastcb/base/random.hpp"
#include "fastcb/input/context.hpp"

namespace fastcb {

class Coreset {
 public:
  struct Round {
    const double* context;
    int action;
    double reward;
    double weight;
    double borrowed = 0;  // the part of the weight that stands for rounds that were dropped
  };

  Coreset(int n_features, std::size_t capacity, HalfLife half_life)
      : capacity_(capacity), half_life_(half_life), contexts_(n_features) {}

  // The number of rounds offered so far.
  std::int64_t time() const { return time_; }

  // A round's chance to stay is in proportion to its weight times `importance`.
  void offer(const Round& round, double importance) {
    ++time_;
    if (!(round.weight * importance > 1e-100)) return;
    const double priority =
        std::log(round.weight * importance / (1 - random_.uniform())) + growth();
    std::size_t slot = heap_.size();
    if (slot < capacity_) {
      resize(slot + 1);
    } else {
      threshold_ = std::max(threshold_, std::min(priority, heap_.front().first));
      if (priority <= heap_.front().first) return;
      std::pop_heap(heap_.begin(), heap_.end(), std::greater<>());
      slot = heap_.back().second;
    }
    heap_.back() = {priority, slot};
    std::push_heap(heap_.begin(), heap_.end(), std::greater<>());
    std::copy_n(round.context, contexts_.width(), contexts_[slot]);
    times_[slot] = time_;
    actions_[slot] = round.action;
    rewards_[slot] = round.reward;
    weights_[slot] = round.weight;
    importances_[slot] = importance;
    priorities_[slot] = priority;
  }

  // Frees the sample, and starts the time again.
  void clear() { *this = Coreset(contexts_.width(), capacity_, half_life_); }

  // Oldest first, with the weights that they have now. Valid until the next offer.
  std::vector<Round> rounds() const {
    std::vector<std::pair<std::int64_t, std::size_t>> order;
    for (std::size_t i = 0; i < times_.size(); ++i) order.emplace_back(times_[i], i);
    std::sort(order.begin(), order.end());
    std::vector<Round> rounds;
    for (const auto& [time, i] : order) {
      const double own = weights_[i] * half_life_.kept_after(time_ - time);
      const double weight = std::max(own, std::exp(threshold_ - growth()) / importances_[i]);
      rounds.push_back({contexts_[i], actions_[i], rewards_[i], weight, weight - own});
    }
    return rounds;
  }

  void serialize(Archive& archive, int n_actions) {
    archive.count("time", time_);
    archive.part("random", random_);
    archive.value("threshold", threshold_);
    archive.history("contexts", contexts_);
    const std::size_t size = contexts_.rows();
    archive.require(size <= capacity_, "contexts", "has the wrong size");
    resize(size);
    const auto column = [&](const char* name, auto& values, double low, double high) {
      archive.array(name, values.data(), size);
      for (const auto value : values) {
        archive.require(value >= low && value <= high, name, "is out of range");
      }
    };
    column("times", times_, 1, time_);
    column("actions", actions_, 0, n_actions - 1);
    column("rewards", rewards_, 0, 1);
    column("weights", weights_, 1e-200, HUGE_VAL);
    column("importances", importances_, 1e-300, HUGE_VAL);
    column("priorities", priorities_, threshold_, HUGE_VAL);
    if (!archive.loading()) return;
    archive.require(all_within(contexts_[0], FCB_FLOAT64, size * contexts_.width(),
                               -kMaxFeatureMagnitude, kMaxFeatureMagnitude),
                    "contexts", "is out of range");
    for (std::size_t i = 0; i < size; ++i) heap_[i] = {priorities_[i], i};
    std::make_heap(heap_.begin(), heap_.end(), std::greater<>());
  }

 private:
  // Priorities are logarithms, and new ones grow instead of old ones fading.
  double growth() const { return time_ / half_life_.remembered(HUGE_VAL); }

  void resize(std::size_t size) {
    const auto for_each_column = [&](auto visit) {
      visit(times_), visit(actions_), visit(rewards_), visit(weights_);
      visit(importances_), visit(priorities_), visit(heap_);
    };
    // Memory may run out only while all the columns are of one size.
    if (size > 0) for_each_column([&](auto& column) { column.reserve(capacity_); });
    contexts_.resize(size);
    for_each_column([&](auto& column) { column.resize(size); });
  }

  std::size_t capacity_;
  HalfLife half_life_;
  Random random_{0};
  std::int64_t time_ = 0;
  double threshold_ = -1e300;  // the highest priority that was dropped
  History<double> contexts_;
  std::vector<std::int64_t> times_;
  std::vector<Action> actions_;
  std::vector<double> rewards_, weights_, importances_, priorities_;
  std::vector<std::pair<double, std::size_t>> heap_;  // priority and slot, the lowest on top
};

}  // namespace fastcb
