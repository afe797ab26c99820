// A history in which equal contexts share a row. Where contexts repeat, neither its memory nor the
// time of an oracle call grows with the rounds.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <vector>

#include "fastcb/policies/policy_class.hpp"

namespace fastcb {

// Numbers distinct contexts in their order of arrival. A missing feature is kept as a number above
// all features, which unlike NaN can be compared and sorted.
class DistinctContexts {
 public:
  static constexpr double kMissing = 3 * kMaxFeatureMagnitude;

  explicit DistinctContexts(int n_features)
      : contexts_(n_features), slots_(16, kEmpty), latest_(n_features) {}

  // Copies kept features as they came.
  static void restore(const double* kept, std::size_t size, double* out) {
    std::replace_copy(kept, kept + size, out, kMissing, double{NAN});
  }

  std::size_t size() const { return contexts_.rows(); }
  std::size_t width() const { return contexts_.width(); }
  const double* operator[](std::size_t number) const { return contexts_[number]; }

  // Returns the context's number, which for a new one is the size before.
  std::size_t insert(const double* x) {
    if (2 * size() >= slots_.size()) rehash();
    std::uint32_t& slot = slot_of(x = as_kept(x));
    if (slot == kEmpty) {
      contexts_.append(x);
      slot = size() - 1;
    }
    return slot;
  }

  // Gives a known context another number, which `insert` never returns.
  std::size_t repeat(const double* x) {
    contexts_.append(as_kept(x));
    return size() - 1;
  }

  void serialize(Archive& archive) {
    archive.history("values", contexts_);
    if (archive.loading()) rehash();
  }

 private:
  static constexpr std::uint32_t kEmpty = UINT32_MAX;

  const double* as_kept(const double* x) {
    for (std::size_t j = 0; j < width(); ++j) latest_[j] = std::isnan(x[j]) ? kMissing : x[j];
    return latest_.data();
  }

  std::uint32_t& slot_of(const double* x) {
    std::uint64_t hash = 0;
    for (std::size_t j = 0; j < width(); ++j) {
      const double value = x[j] + 0.0;  // makes one of the two zeros
      std::uint64_t bits;
      std::memcpy(&bits, &value, sizeof bits);
      hash = (hash ^ (hash >> 32) ^ bits ^ (bits >> 32)) * 0x9e3779b97f4a7c15;
    }
    for (std::size_t at = hash >> __builtin_clzll(slots_.size() - 1);; ++at) {
      std::uint32_t& slot = slots_[at & (slots_.size() - 1)];
      if (slot == kEmpty || std::equal(x, x + width(), contexts_[slot])) return slot;
    }
  }

  void rehash() {
    if (size() >= INT32_MAX) refuse("the history holds ", size(), " distinct contexts, the limit");
    std::size_t slots = slots_.size();
    while (slots <= 2 * size()) slots *= 2;
    slots_ = std::vector<std::uint32_t>(slots, kEmpty);
    for (std::size_t i = size(); i-- > 0;) slot_of(contexts_[i]) = i;
  }

  History<double> contexts_;
  std::vector<std::uint32_t> slots_;  // open addressing, at most half full
  std::vector<double> latest_;
};

class MergingOracle : public Oracle {
 public:
  std::size_t rows() const final { return contexts_.size(); }
  const double* multiplicities() const final { return counts_.rows() ? counts_[0] : nullptr; }

 protected:
  explicit MergingOracle(Shape shape)
      : n_actions_(shape.n_actions), contexts_(shape.n_features), offers_(shape.n_actions) {}

  // Counts a round, and returns its row.
  std::size_t merge(const Row& x) {
    const std::size_t known = rows();
    if (multiplicities()) counts_.reserve(known + 1);
    offers_.reserve(known, x.available());
    std::size_t row = contexts_.insert(x.values());
    if (row < known && !offers_.matches(row, x.available())) row = contexts_.repeat(x.values());
    if (row == known) offers_.append(row, x.available());
    if (row < known || multiplicities()) {
      const std::size_t counted = counts_.rows();
      counts_.resize(rows());
      std::fill(counts_[counted], counts_[rows()], 1.0);
      *counts_[row] += row < known;
    }
    return row;
  }

  double rounds_in(std::size_t row) const { return multiplicities() ? *counts_[row] : 1; }

  void serialize_history(Archive& archive) override {
    archive.part("contexts", contexts_);
    offers_.serialize(archive, rows());
    archive.history("counts", counts_);
    archive.require(counts_.rows() == 0 || counts_.rows() == rows(), "counts",
                    "has the wrong size");
    archive.require(
        std::all_of(counts_[0], counts_[counts_.rows()], [](double n) { return n >= 1; }), "counts",
        "is out of range");
  }

  int n_actions_;
  DistinctContexts contexts_;
  OfferHistory offers_;

 private:
  History<double> counts_{1};  // empty until a context repeats
};

// For a class that fits each policy afresh, to every row's summed rewards.
class RefittingOracle : public MergingOracle {
 public:
  void add(const Row& x, const double* rewards) final {
    sums_.reserve(rows() + 1);
    const std::size_t row = merge(x);
    if (row == sums_.rows()) return sums_.append(rewards);
    for (int a = 0; a < n_actions_; ++a) sums_[row][a] += rewards[a];
  }

 protected:
  explicit RefittingOracle(Shape shape) : MergingOracle(shape), sums_(n_actions_) {}

  double total_along(const Action* actions) const {
    double total = 0;
    for (std::size_t i = 0; i < rows(); ++i) total += sums_[i][actions[i]];
    return total;
  }

  // Writes the rows x K matrix whose total a call maximises.
  void write_rewards(const Bonus& bonus, double* out) const {
    if (bonus.rows > 0) bonus.fill(0, bonus.rows, out);
    std::fill(out + bonus.rows * n_actions_, out + rows() * n_actions_, 0.0);
    for (std::size_t i = 0; i < rows() * n_actions_; ++i) out[i] += sums_[0][i];
  }

  void serialize_history(Archive& archive) override {
    MergingOracle::serialize_history(archive);
    archive.history("sums", sums_);
    archive.require(sums_.rows() == rows(), "sums", "has the wrong size");
  }

 private:
  History<double> sums_;
};

}  // namespace fastcb
