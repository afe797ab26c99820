// A small sample of a column's recent values, which tells when its moments no longer describe it.
//
// Moments never forget. After a bad start, a change of units or a run of sentinels such as -999,
// the deviation is far wider than the bulk of the values, which then all read about the same.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "fastcb/base/archive.hpp"

namespace fastcb {

struct Moments {
  double mean, variance;
};

class RecentValues {
 public:
  static constexpr int kSize = 32;
  // How many times wider than the bulk a deviation may be. Skewed columns need some room.
  static constexpr double kTolerance = 8;

  explicit RecentValues(double value = 0) { values_.fill(value); }

  double& operator[](int place) { return values_[place]; }

  // The most deviations that a value counts as. Moments that have been restarted admit so few that
  // the same outliers cannot widen them again, unless they are over a ninth of the rows.
  double reach() const { return restarted_ ? 3 : 10; }

  // The moments to restart from, if `current` hides the bulk. A column that has outgrown its short
  // reach gets the long one back.
  std::optional<Moments> review(Moments current, double tolerance = kTolerance) {
    const double deviation = std::sqrt(current.variance);
    if (restarted_ && 3 * count_beyond(current.mean, reach() * deviation) > kSize)
      restarted_ = false;
    if (!huddles(2 * deviation / tolerance)) return {};
    Values sorted = values_;
    std::sort(sorted.begin(), sorted.end());
    // Where most values are equal, the others are no outliers, and a few may be small by chance.
    const int others = count_beyond(sorted[kSize / 2], 0);
    const bool sparse = 2 * others <= kSize;
    if (sparse) tolerance = others < 3 ? kLoneTolerance : kSparseTolerance;
    const Moments bulk = clipped_moments(sorted, sparse ? 0 : kOutliers);
    if (!(bulk.variance > 0 && current.variance > tolerance * tolerance * bulk.variance)) return {};
    restarted_ = true;
    return bulk;
  }

  static void serialize_all(Archive& archive, std::vector<RecentValues>& columns) {
    std::vector<double> values(columns.size() * kSize);
    std::vector<std::uint8_t> restarted(columns.size());
    for (std::size_t j = 0; j < columns.size(); ++j) {
      std::copy_n(columns[j].values_.begin(), kSize, &values[j * kSize]);
      restarted[j] = columns[j].restarted_;
    }
    archive.array("recent", values.data(), values.size());
    archive.array("restarted", restarted.data(), restarted.size());
    if (!archive.loading()) return;
    for (std::size_t j = 0; j < columns.size(); ++j) {
      archive.require(restarted[j] <= 1, "restarted", "is out of range");
      std::copy_n(&values[j * kSize], kSize, columns[j].values_.begin());
      columns[j].restarted_ = restarted[j];
    }
  }

 private:
  using Values = std::array<double, kSize>;
  static constexpr int kOutliers = 4;  // at each end
  static constexpr double kSparseTolerance = 100, kLoneTolerance = 1e5;

  int count_beyond(double mean, double distance) const {
    return std::count_if(values_.begin(), values_.end(),
                         [&](double value) { return std::fabs(value - mean) > distance; });
  }

  // Whether the values move, and mostly by less than `step`. It spares a sound column the sort.
  bool huddles(double step) const {
    const auto apart = [&](int pair) {
      return std::fabs(values_[2 * pair] - values_[2 * pair + 1]);
    };
    int leaps = 0, moves = 0;
    for (int pair = 0; pair < kSize / 4; ++pair) leaps += apart(pair) > step;
    if (leaps > kOutliers) return false;
    for (int pair = 0; pair < kSize / 2; ++pair)
      moves += int{apart(pair) > 0} & (apart(pair) <= step);
    return moves > 0;
  }

  static Moments clipped_moments(const Values& sorted, int outliers) {
    const double low = sorted[outliers], high = sorted[kSize - 1 - outliers];
    const double median = sorted[kSize / 2];
    double sum = 0, squares = 0;
    for (const double value : sorted) {
      const double deviation = std::clamp(value, low, high) - median;
      sum += deviation;
      squares += deviation * deviation;
    }
    const double shift = sum / kSize;
    return {median + shift, squares / kSize - shift * shift};
  }

  Values values_;
  bool restarted_ = false;
};

// Picks the rows for RecentValues, so that a sample spans the last quarter or so of those in
// memory.
class RecentRows {
 public:
  bool wants(std::int64_t row) const { return row >= next_; }

  // Returns the place of this row's values.
  int take(std::int64_t row, double remembered) {
    // The gaps vary, to keep out of step with any period of the stream.
    const double share = (taken_ * 0x9e3779b97f4a7c15 >> 11) * 0x1p-53;
    next_ = row + 1 + static_cast<std::int64_t>(share * std::min<double>(row, remembered) / 48);
    return taken_++ % RecentValues::kSize;
  }

  // Whether the sample is full, and half of it is new.
  bool review_is_due() const {
    return taken_ >= RecentValues::kSize && taken_ % (RecentValues::kSize / 2) == 0;
  }

  void serialize(Archive& archive) {
    archive.count("next", next_);
    archive.count("taken", taken_);
  }

 private:
  std::int64_t next_ = 0, taken_ = 0;
};

}  // namespace fastcb
