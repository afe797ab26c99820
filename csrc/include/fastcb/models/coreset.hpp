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

// Both lists rise, and the later one has all of the earlier.
inline Insertion insertion_between(const std::vector<std::int32_t>& before,
                                   const std::vector<std::int32_t>& after) {
  Insertion insertion{{}, after.size()};
  for (const std::int32_t column : before) {
    insertion.places.push_back(std::lower_bound(after.begin(), after.end(), column) -
                               after.begin());
  }
  return insertion;
}

class Coreset {
 public:
  struct Round {
    int action;
    double reward, weight;
    float rest;           // the part of the score that the columns which it follows do not give
    float noise;          // of the rewards, when it came
    double borrowed = 0;  // the part of the weight that stands for rounds that were dropped
    std::int64_t time = 0;
    std::int32_t row = 0;
  };

  Coreset(std::size_t capacity, HalfLife half_life) : capacity_(capacity), half_life_(half_life) {}

  std::size_t size() const { return kept_.size(); }

  // The number of rounds offered so far.
  std::int64_t time() const { return time_; }

  // The columns may only grow. In the rounds so far, new ones were 0.
  void follow(const std::vector<std::int32_t>& columns) {
    if (columns.size() == columns_.size()) return;
    const Insertion insertion = insertion_between(columns_, columns);
    std::vector<std::size_t> places(columns.size());
    std::vector<bool> old(columns.size());
    for (std::size_t i = 0; i < places_.size(); ++i)
      old[places[i] = insertion.places[places_[i]]] = true;
    for (std::size_t j = 0, i = places_.size(); j < columns.size(); ++j) {
      if (!old[j]) places[i++] = j;
    }
    columns_ = columns;
    places_ = std::move(places);
  }

  // Keeps this share of every weight so far.
  void fade(double kept) { growth_ -= std::log(kept); }

  // A round's chance to stay is in proportion to its weight times `importance`.
  void offer(const double* context, const Round& round, double importance) {
    ++time_;
    growth_ += 1 / half_life_.remembered(HUGE_VAL);
    if (!(round.weight * importance > 1e-100)) return;
    const double weight = std::log(round.weight) + growth_;
    const double priority = weight + std::log(importance / (1 - random_.uniform()));
    const bool full = size() == capacity_;
    if (full) threshold_ = std::max(threshold_, std::min(priority, kept_.front().priority));
    if (full && priority <= kept_.front().priority) return;
    const std::int32_t row = full ? kept_.front().row : size();
    if (!full) contexts_.resize(size() + 1);
    contexts_[row].resize(places_.size());
    if (full) {
      std::pop_heap(kept_.begin(), kept_.end(), outranks);
    } else {
      kept_.emplace_back();
    }
    kept_.back() = {priority,   weight,      importance,   round.reward, time_,
                    round.rest, round.noise, round.action, row};
    std::push_heap(kept_.begin(), kept_.end(), outranks);
    for (std::size_t i = 0; i < places_.size(); ++i) contexts_[row][i] = context[places_[i]];
  }

  // The values of the columns that it follows.
  void write_context(std::int32_t row, double* context) const {
    const std::vector<double>& values = contexts_[row];
    for (std::size_t i = 0; i < places_.size(); ++i)
      context[places_[i]] = i < values.size() ? values[i] : 0;
  }

  // Oldest first, with the weights that they have now. Valid until the next offer.
  std::vector<Round> rounds() const {
    std::vector<Kept> order = kept_;
    std::sort(order.begin(), order.end(), [](auto& a, auto& b) { return a.time < b.time; });
    std::vector<Round> rounds;
    for (const Kept& each : order) {
      const double own = std::exp(std::max(each.weight - growth_, -30.0));
      const double weight = std::max(own, std::exp(threshold_ - growth_) / each.importance);
      rounds.push_back({each.action, each.reward, weight, each.rest, each.noise, weight - own,
                        each.time, each.row});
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
    contexts_.resize(size);
    archive.members("priorities", kept_, &Kept::priority, threshold_, HUGE_VAL);
    archive.members("weights", kept_, &Kept::weight, -HUGE_VAL, HUGE_VAL);
    archive.members("importances", kept_, &Kept::importance, 1e-300, HUGE_VAL);
    archive.members("rewards", kept_, &Kept::reward, 0, 1);
    archive.members("times", kept_, &Kept::time, 1, time_);
    archive.members("rests", kept_, &Kept::rest, -HUGE_VAL, HUGE_VAL);
    archive.members("noises", kept_, &Kept::noise, 1e-19, 1);
    archive.members("actions", kept_, &Kept::action, 0, n_actions - 1);
    archive.members("rows", kept_, &Kept::row, 0, size - 1);
    Table<double> saved(size, columns.size());
    for (std::int32_t row = 0; row < size; ++row) write_context(row, saved[row]);
    std::replace_if(saved[0], saved[size], [](double value) { return value != value; }, kSavedGap);
    saved.serialize(archive, "contexts", 0, size);
    if (!archive.loading()) return;
    std::replace(saved[0], saved[size], kSavedGap, double{NAN});
    for (std::int32_t row = 0; row < size; ++row)
      contexts_[row].assign(saved[row], saved[row] + columns.size());
  }

 private:
  // Priorities and weights are logarithms, and new ones grow instead of old ones fading.
  struct Kept {
    double priority, weight, importance, reward;
    std::int64_t time;
    float rest, noise;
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
  // A context has the columns that had come by its time, in the order of their coming, so that
  // neither a new column nor a new round moves the others.
  std::vector<std::vector<double>> contexts_;
  std::vector<std::size_t> places_;  // among `columns_`, in that order
  std::vector<Kept> kept_;           // a heap, with the lowest priority on top
};

}  // namespace fastcb
