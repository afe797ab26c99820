// A bounded sample of all the rounds so far, weighted to stand for them: priority sampling
// (Duffield, Lund and Thorup, 2007), with weights that fade.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "fastcb/base/half_life.hpp"
#include "fastcb/base/random.hpp"
#include "fastcb/base/table.hpp"

namespace fastcb {

class Coreset {
 public:
  struct Round {
    const double* context;  // the values of the columns that it follows; padded
    int action;
    double reward, weight;
    float rest;           // the part of the score that those columns do not give
    double borrowed = 0;  // the part of the weight that stands for rounds that were dropped
  };

  Coreset(std::size_t capacity, HalfLife half_life) : capacity_(capacity), half_life_(half_life) {}

  std::size_t size() const { return kept_.size(); }

  // The number of rounds offered so far.
  std::int64_t time() const { return time_; }

  // The columns may only grow. In the rounds so far, new ones were 0.
  void follow(const std::vector<std::int32_t>& columns) {
    if (columns.size() == columns_.size()) return;
    Insertion insertion{{}, columns.size()};
    for (const std::int32_t column : columns_) {
      insertion.places.push_back(std::lower_bound(columns.begin(), columns.end(), column) -
                                 columns.begin());
    }
    columns_.reserve(columns.size());
    contexts_.reserve(contexts_.rows(), columns.size());
    contexts_.insert(insertion);
    columns_ = columns;
  }

  // Keeps this share of every weight so far.
  void fade(double kept) { growth_ -= std::log(kept); }

  // A round's chance to stay is in proportion to its weight times `importance`.
  void offer(const Round& round, double importance) {
    ++time_;
    growth_ += 1 / half_life_.remembered(HUGE_VAL);
    if (!(round.weight * importance > 1e-100)) return;
    const double weight = std::log(round.weight) + growth_;
    const double priority = weight + std::log(importance / (1 - random_.uniform()));
    std::int32_t row = size();
    if (size() < capacity_) {
      contexts_.add_rows_up_to(size() + 1);
      kept_.emplace_back();
    } else {
      threshold_ = std::max(threshold_, std::min(priority, kept_.front().priority));
      if (priority <= kept_.front().priority) return;
      std::pop_heap(kept_.begin(), kept_.end(), outranks);
      row = kept_.back().row;
    }
    kept_.back() = {priority, weight,     importance,   round.reward,
                    time_,    round.rest, round.action, row};
    std::push_heap(kept_.begin(), kept_.end(), outranks);
    std::copy_n(round.context, contexts_.width(), contexts_[row]);
  }

  // Oldest first, with the weights that they have now. Valid until the next offer.
  std::vector<Round> rounds() const {
    std::vector<Kept> order = kept_;
    std::sort(order.begin(), order.end(), [](auto& a, auto& b) { return a.time < b.time; });
    std::vector<Round> rounds;
    for (const Kept& each : order) {
      const double own = std::exp(std::max(each.weight - growth_, -30.0));
      const double weight = std::max(own, std::exp(threshold_ - growth_) / each.importance);
      rounds.push_back(
          {contexts_[each.row], each.action, each.reward, weight, each.rest, weight - own});
    }
    return rounds;
  }

  void serialize(Archive& archive, int n_actions, const std::vector<std::int32_t>& columns) {
    follow(columns);
    std::int64_t size = kept_.size();
    archive.value("size", size, 0, capacity_);
    archive.count("time", time_);
    archive.part("random", random_);
    archive.value("growth", growth_);
    archive.value("threshold", threshold_);
    kept_.resize(size);
    contexts_.add_rows_up_to(size);
    archive.members("priorities", kept_, &Kept::priority, threshold_, HUGE_VAL);
    archive.members("weights", kept_, &Kept::weight, -HUGE_VAL, HUGE_VAL);
    archive.members("importances", kept_, &Kept::importance, 1e-300, HUGE_VAL);
    archive.members("rewards", kept_, &Kept::reward, 0, 1);
    archive.members("times", kept_, &Kept::time, 1, time_);
    archive.members("rests", kept_, &Kept::rest, -HUGE_VAL, HUGE_VAL);
    archive.members("actions", kept_, &Kept::action, 0, n_actions - 1);
    archive.members("rows", kept_, &Kept::row, 0, size - 1);
    Table<double> saved = contexts_;
    std::replace_if(saved[0], saved[size], [](double value) { return value != value; }, kSavedGap);
    saved.serialize(archive, "contexts", 0, size);
    if (!archive.loading()) return;
    contexts_ = std::move(saved);
    std::replace(contexts_[0], contexts_[size], kSavedGap, double{NAN});
  }

 private:
  // Priorities and weights are logarithms, and new ones grow instead of old ones fading.
  struct Kept {
    double priority, weight, importance, reward;
    std::int64_t time;
    float rest;
    std::int32_t action, row;
  };

  static bool outranks(const Kept& a, const Kept& b) { return a.priority > b.priority; }

  std::size_t capacity_;
  HalfLife half_life_;
  Random random_{0};
  std::int64_t time_ = 0;
  double growth_ = 0;
  double threshold_ = -1e300;  // the highest priority that was dropped
  std::vector<std::int32_t> columns_;
  Table<double> contexts_;
  std::vector<Kept> kept_;  // a heap, with the lowest priority on top
};

}  // namespace fastcb
