// Values that may be Codes. The sample of a column's Changes is too small to prove one, so it only
// names suspects. The rows that follow show whether the space beside each stays empty.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "fastcb/features/changes.hpp"

namespace fastcb {

// A column's own values: the shortest run of some distinct ones from which the rest lie apart.
class Bulk {
 public:
  // How far apart, in the bulk's span. Few distinct values, as in a price list, always have empty
  // space between them, so beside such *tiers* only a far value is apart.
  static constexpr double kNear = 0.25, kOdd = 2, kFar = 10;

  // The values rise. One that is not far is apart only if it `recurs(value)`.
  template <class Recurs>
  Bulk(const double* values, std::size_t size, Recurs recurs) {
    const auto is_apart = [&](double nearest, double farthest) {
      const double gap = std::fabs(way_from(nearest));
      // Codes share a flag, so values that are far from tiers and from each other are tiers too.
      if (has_tiers()) return gap > kFar * std::max(span(), std::fabs(farthest - nearest));
      return gap > kFar * span() || (gap > kNear * span() && recurs(nearest));
    };
    for (std::size_t out = std::min((size - 1) / 2, kMostApart);; --out) {
      for (std::size_t below = 0; below <= out; ++below) {
        count_ = size - out, low_ = values[below], high_ = values[below + count_ - 1];
        if ((below == 0 || is_apart(values[below - 1], values[0])) &&
            (below == out || is_apart(values[below + count_], values[size - 1]))) {
          return;
        }
      }
    }
  }

  // Spares most columns the sort: whether an end of the sample recurs, with space beside it.
  static bool may_leave_out(Sample sample, Range range) {
    return is_lonely(sample, range.least, range.third_least, range.greatest) ||
           is_lonely(sample, range.greatest, range.third_greatest, range.least);
  }

  double span() const { return high_ - low_; }
  bool has_tiers() const { return count_ <= kMostTiers; }
  bool surrounds(double value) const { return value > low_ && value < high_; }

  // From the value to the nearer end, or 0 within.
  double way_from(double value) const { return std::clamp(value, low_, high_) - value; }

  bool is_far(double value) const { return std::fabs(way_from(value)) > kFar * span(); }

  // As a true value. 0 is the likeliest.
  bool is_plausible(double value) const {
    return std::fabs(way_from(value)) <= (value == 0 ? kFar : kOdd) * span();
  }

  // Whether some `others` all lie so near the value that little is lost if they read alike.
  bool is_like(double value, const double* others, std::size_t count) const {
    return std::all_of(others, others + count, [&](double other) {
      return kFar * std::fabs(other - value) <= std::fabs(way_from(value));
    });
  }

  // In nats, that a few values which were spread evenly up to this one all kept so far from it.
  double surprise(double value) const {
    return std::min(count_, kMostTiers) * std::log1p(std::fabs(way_from(value)) / span());
  }

 private:
  static constexpr std::size_t kMostTiers = 8;
  static constexpr std::size_t kMostApart = 6;  // so that no code or outlier hides another

  // More codes may lie just beside the `end`. The fewer the other values, the wider the space that
  // chance leaves, and the widest is that of amounts which are mostly 0.
  static bool is_lonely(Sample sample, double end, double third, double other_end) {
    const double range = std::fabs(other_end - end);
    if (32 * std::fabs(third - end) > range) return false;
    double space = HUGE_VAL;
    std::size_t between = 0;
    for (std::size_t i = 0; i < sample.count; ++i) {
      const double distance = std::fabs(sample[i] - end);
      space = std::min(space, 16 * distance > range ? distance : HUGE_VAL);
      between += (distance > 0) & (distance < range);
    }
    if (between == 0 || space <= 0.2 * range) return false;
    if (4 * sample.repeats(0) > sample.count) return space > 0.7 * range;
    return space > 0.45 * range || 2 * (sample.count - sample.repeats(end)) >= Sample::kMost;
  }

  std::size_t count_;
  double low_, high_;
};

struct Code {
  std::int32_t place;
  double value;
};

// Its evidence counts visits, which begin among the column's own values.
struct Suspect : Code {
  static constexpr double kProof = 32;

  Suspect() = default;

  // The sample has a say, but the proof always takes one more visit. 0 needs more. A plausible
  // value is the usual one of a column that mostly stays there.
  Suspect(Code code, const Bulk& bulk)
      : Code(code),
        way(bulk.way_from(value)),
        evidence(std::min((value == 0 ? 1 : 2) * bulk.surprise(value), kProof - 0.5)),
        per_stay(bulk.is_plausible(value) ? 0.5 : 0) {}

  bool is_proved() const { return evidence >= kProof; }
  bool is_cleared() const { return evidence < 0; }

  // Returns whether `x` speaks against it: a value in the nearer half of the way, which should be
  // empty, or a gap, from which a plausible value must still be told apart.
  bool observe(double x) {
    constexpr double kPerRow = 1e-4;  // so that none is watched for ever
    const double along = (x - value) / way;
    const bool here = x == value;
    evidence += here * (present ? -per_stay : 1) - kPerRow;
    present = here | (present & !(along > 0.5));
    return ((along > 0) & (along < 0.5)) | ((x != x) & (per_stay > 0));
  }

  double way, evidence, per_stay;
  std::uint8_t present = 1;
};

}  // namespace fastcb
