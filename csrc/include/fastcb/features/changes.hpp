// A small sample of each column's *changes*: pairs of a value and the different one before it.
//
// Quantiles of that sample shrug off outliers, and it describes a rare flag, an hour that stands
// still and a column that wakes late as well as any other.
#pragma once

#include <algorithm>
#include <cmath>

#include "fastcb/base/table.hpp"
#include "fastcb/simd/isa.hpp"

namespace fastcb {

// Some of a column's values, which lie `stride` apart.
struct Sample {
  static constexpr std::size_t kMost = 32;

  double operator[](std::size_t i) const { return values[i * stride]; }

  std::size_t repeats(double value) const {
    std::size_t found = 0;
    for (std::size_t i = 0; i < count; ++i) found += (*this)[i] == value;
    return found;
  }

  const double* values;
  std::size_t stride, count;
};

// Of a sample: the ends of its middle three quarters, those of all, and the third from each end.
struct Range {
  double first, last, least, greatest, third_least, third_greatest;
};

struct ChangeTable : Table<double> {
  enum Row {
    kWait,     // the changes until the next is taken
    kChanges,  // roughly, and one more for the first value
    kTaken,
    kUnread,
    kPrevious,
    kSample
  };
  // A change is taken each time that they grow by a 24th, so the sample spans the later half.
  static constexpr double kRate = 1.0 / 24;

  explicit ChangeTable(std::size_t size) : Table(kSample + Sample::kMost, size) {}
};

}  // namespace fastcb

#define FASTCB_KERNEL_FILE "fastcb/features/changes.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

class Changes {
  using T = ChangeTable;

 public:
  // `memory` is the most changes that count.
  Changes(std::size_t size, double memory) : memory_(memory), table_(size) {}

  double count(std::size_t j) const { return table_[T::kChanges][j]; }
  double latest(std::size_t j) const { return table_[T::kPrevious][j]; }

  Sample sample(std::size_t j) const {
    const double count = std::min<double>(2 * std::max(table_[T::kTaken][j], 1.0), Sample::kMost);
    return {table_[T::kSample] + j, table_.stride(), static_cast<std::size_t>(count)};
  }

  Range range(std::size_t j) const { return FASTCB_KERNEL(range_of(table_, j)); }

  void reserve(std::size_t size) { table_.reserve(table_.rows(), size); }
  void insert(const Insertion& insertion) { table_.insert(insertion); }

  // From now on the column is sampled as a new one is.
  void restart(std::size_t j) { table_[T::kChanges][j] = 1, table_[T::kWait][j] = 0; }

  // The padded row `x` stands for `rows` rows. Calls `start(j)` at a column's first value, which it
  // notices if that is not 0, or in the `first` row. Returns whether a column has begun to vary.
  template <class Start>
  [[gnu::always_inline]] bool observe(const double* x, double rows, bool first, Start start) {
    const bool due = FASTCB_KERNEL(count_changes(x, rows, table_));
    return __builtin_expect(due || first, 0) &&
           FASTCB_KERNEL(take_changes(x, memory_, table_, start));
  }

  // Calls `read(j, range)` for each column whose sample has been renewed enough since it last did.
  template <class Read>
  void for_each_renewed(Read read) {
    FASTCB_KERNEL(for_each_renewed(table_, read));
  }

  // Wherever the sample holds this value, the nearest other one before it takes its place.
  void drop(std::size_t j, double value) {
    const Sample all = sample(j);
    double other = value;
    for (std::size_t i = 0; i < all.count; ++i) other = all[i] == value ? other : all[i];
    if (latest(j) == value) table_[T::kPrevious][j] = other;
    for (std::size_t i = 0; i < all.count; ++i) {
      if (all[i] != value) other = all[i];
      table_[T::kSample + i][j] = other;
    }
  }

  void serialize(Archive& archive) {
    table_.serialize(archive, "counts", T::kWait, 4, 0, 1e18);
    table_.serialize(archive, "samples", T::kPrevious, 1 + Sample::kMost, -1e50, 1e50);
  }

 private:
  double memory_;
  ChangeTable table_;
};

}  // namespace fastcb
