// Codes, such as -999, that stand for a gap in a column of numbers.
//
// A measurement does not come back again and again to one value that lies far from all its others.
// A value that does is a category, and is read as missing, which gives it a flag of its own. Each
// column may have one, and it is never 0, which sparse rows leave out.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "fastcb/features/changes.hpp"

namespace fastcb {

class Codes {
 public:
  explicit Codes(std::size_t size) : codes_(1, size), last_clipped_(1, size) {}

  // 0 for a column that has none, in the padding, and for a vector beyond that.
  const double* values() const { return codes_[0]; }
  bool is_code(std::size_t j, double value) const { return value == values()[j] && value != 0; }

  void reserve(std::size_t size) { codes_.reserve(1, size), last_clipped_.reserve(1, size); }
  void insert(const Insertion& insertion) {
    codes_.insert(insertion), last_clipped_.insert(insertion);
  }

  // A rare code shows beyond the clip, where the column has just changed to `value`. Returns
  // whether that has now become its code.
  bool find_beyond_clip(std::size_t j, double value, Sample sample) {
    return std::exchange(last_clipped_[0][j], value) == value && adopt(j, value, sample, 0);
  }

  // A frequent one would widen the clip, and shows in the sample that the clip comes from.
  bool find_in_sample(std::size_t j, double value, Sample sample) {
    return adopt(j, value, sample, kFewestRepeats);
  }

  // A code that the column's own values have reached is one of them.
  void drop_within(std::size_t j, double low, double high) {
    if (values()[j] >= low && values()[j] <= high) codes_[0][j] = 0;
  }

  void serialize(Archive& archive) {
    codes_.serialize(archive, "codes", 0, 1);
    last_clipped_.serialize(archive, "last_clipped", 0, 1);
  }

 private:
  // How far a code lies from the other values, in their span: about 10 deviations from the mean of
  // normal ones. A column with few distinct values may well have a top tier, so its code must lie
  // further.
  static constexpr double kFar = 2.5, kFarFromTiers = 20;
  static constexpr std::ptrdiff_t kMostTiers = 8;
  // A sample holds both ends of each change, so one visit may leave a value there twice.
  static constexpr std::size_t kFewestRepeats = 3, kFewestOthers = 6;

  bool adopt(std::size_t j, double value, Sample sample, std::size_t repeats) {
    if (values()[j] != 0 || value == 0) return false;
    std::array<double, Sample::kMost> others;
    std::size_t count = 0;
    double low = HUGE_VAL, high = -HUGE_VAL;
    for (std::size_t i = 0; i < sample.count; ++i) {
      const double each = sample.values[i * sample.stride];
      if (each != value)
        others[count++] = each, low = std::min(low, each), high = std::max(high, each);
    }
    const double gap = std::max(low - value, value - high), span = high - low;
    if (count < kFewestOthers || count + repeats > sample.count || !(span > 0 && gap > kFar * span))
      return false;
    std::sort(others.begin(), others.begin() + count);
    const bool tiers =
        std::unique(others.begin(), others.begin() + count) - others.begin() <= kMostTiers;
    if (tiers && gap <= kFarFromTiers * span) return false;
    codes_[0][j] = value;
    return true;
  }

  Table<double> codes_, last_clipped_;
};

}  // namespace fastcb
