// The frame in which each of some columns is read: z = (clip(x) - mean) * scale, and 0 for a gap,
// which is NaN or one of the Codes.
//
// The clip and the scale come from a sample of the column's Changes. A column that has never
// changed reads 0.
//
// A frame moves only when it is well off, and says how, so that its owner can convert what it has
// learned. So a frame need only be roughly right.
#pragma once

#include <algorithm>
#include <cmath>

#include "fastcb/base/half_life.hpp"
#include "fastcb/base/table.hpp"
#include "fastcb/features/codes.hpp"
#include "fastcb/simd/isa.hpp"

namespace fastcb {

// What read z now reads factor * z + shift.
struct Move {
  std::size_t place;
  double factor, shift;
};

// Padded with zeros.
struct FrameView {
  const double *means, *scales, *lows, *highs;
  const float* reaches;  // no z up to this size is clipped
  std::size_t size;
};

struct FrameTable : Table<double> {
  enum Row {
    kMean,
    kScale,
    kLow,
    kHigh,
    kAverage,
    kVariance,
    kWidth,  // half the span of the sample's middle three quarters; 1.15 deviations of a normal
    kZoom,   // the logarithm of how far the old rows have been stretched
    kRows
  };
  // Rows that mostly hold one value vary less than their changes do. The scale lies between the
  // two: a rare flag's prior is then wider than a common one's, but not by as much as it is rarer.
  static constexpr double kLeastRarity = 1.0 / 256;

  explicit FrameTable(std::size_t size) : Table(kRows, size) {}
};

}  // namespace fastcb

#define FASTCB_KERNEL_FILE "fastcb/features/frames.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

// Reviews come each time that the rows grow by a sixteenth, and at least every 512 of them. One
// that costs as much as many rows, since it visits many `heads`, may wait for as many.
inline double rows_between_reviews(double rows, HalfLife half_life, double heads = 1) {
  return std::min(1 + half_life.remembered(rows) / 16, std::max(512.0, heads));
}

class Frames {
  using T = FrameTable;

 public:
  // A larger jump is a bad start or a change of units, so the old rows are taken to read as they
  // did. In the first rows, when frames are rough, it is converted as if it were this large.
  static constexpr double kLargestMove = 4;

  // If only chosen rows are shown, their spread narrows as a learner settles, while the candidates'
  // does not. Their clip then never closes in.
  Frames(std::size_t size, HalfLife half_life, bool chosen = false)
      : memory_(half_life.remembered(HUGE_VAL)),
        chosen_(chosen),
        columns_(size),
        sums_(2, size),
        reaches_(1, size),
        changes_(size, memory_),
        codes_(size, chosen) {}

  std::size_t size() const { return columns_.width(); }
  bool varies(std::size_t j) const { return columns_[T::kScale][j] > 0; }

  double changes(std::size_t j) const { return changes_.count(j); }  // roughly

  FrameView view() const {
    return {columns_[T::kMean], columns_[T::kScale], columns_[T::kLow],
            columns_[T::kHigh], reaches_[0],         size()};
  }

  const Codes& codes() const { return codes_; }

  // Both rows are padded. Returns whether a value was missing.
  [[gnu::always_inline]] bool standardize(const double* x, float* z) const {
    bool gaps = FASTCB_KERNEL(standardize(x, view(), z));
    codes_.for_each_in(x, [&](std::size_t j) { z[j] = 0, gaps = true; });
    return gaps;
  }

  void reserve(std::size_t size) {
    columns_.reserve(columns_.rows(), size);
    sums_.reserve(sums_.rows(), size);
    reaches_.reserve(1, size);
    changes_.reserve(size);
    codes_.reserve(size);
  }

  void insert(const Insertion& insertion) {
    columns_.insert(insertion);
    sums_.insert(insertion);
    reaches_.insert(insertion);
    changes_.insert(insertion);
    codes_.insert(insertion);
    all_vary_ = false;
  }

  // For a new column that was 0 in the rows so far. Any other starts at its first value.
  void start_at_zero(std::size_t j) { changes_.restart(j); }

  // `x` has the mark for each code, and reads `z`. Returns whether a review should not wait: a
  // column has begun to vary, or has a new code.
  [[gnu::always_inline]] bool observe(const double* x, const float* z) {
    const bool sampled = is_sampled(++fresh_);
    // No row may be skipped while a column has yet to change.
    const bool varied = (sampled || !all_vary_) && watch(x, z, sampled);
    return codes_.observe(x) || varied;
  }

  // Calls `convert(Move)` for each frame that moves.
  template <class Convert>
  void review(Convert convert) {
    if (fresh_ == 0) return;
    rows_ = std::min(rows_, memory_) + fresh_;
    const auto clipped = [&](std::size_t j) {
      // A column that has left its clip far behind is sampled as a new one is.
      const double span = at(T::kHigh, j) - at(T::kLow, j);
      if (std::fabs(changes_.latest(j) - at(T::kMean, j)) > 2 * span) changes_.restart(j);
    };
    FASTCB_KERNEL(
        add_fresh_rows(columns_, sums_, std::max(sampled_, 1.0), fresh_ / rows_, clipped));
    sums_.reset(2, size());
    codes_.review(changes_, [&](Code code) { leave_out(code.place, code.value, convert); });
    changes_.for_each_renewed([&](std::size_t j, Range range) {
      codes_.search_sample(j, changes_.sample(j), range);
      read_sample(j, range, false);
    });
    FASTCB_KERNEL(
        for_each_stale(columns_, [&](std::size_t j) { move(j, convert, rows_ < kRoughRows); }));
    fresh_ = sampled_ = 0;
    note_frames();
  }

  void serialize(Archive& archive) {
    constexpr double kFar = 1e50, kMany = 1e18;
    archive.value("rows", rows_, 0, kMany);
    archive.value("fresh", fresh_, 0, kMany);
    archive.value("sampled", sampled_, 0, kMany);
    columns_.serialize(archive, "means", T::kMean, 1, -kFar, kFar);
    columns_.serialize(archive, "scales", T::kScale, 1, 0, 1 / (kLeastWidth * kLeastWidth));
    columns_.serialize(archive, "clips", T::kLow, 2, -kFar, kFar);
    columns_.serialize(archive, "averages", T::kAverage, 1, -kFar, kFar);
    columns_.serialize(archive, "spreads", T::kVariance, 2, 0, kFar * kFar);
    changes_.serialize(archive);
    columns_.serialize(archive, "zooms", T::kZoom, 1, 0, kMany);
    sums_.serialize(archive, "sums", 0, 2);
    codes_.serialize(archive);
    if (archive.loading()) note_frames();
  }

 private:
  // After the first rows, one in a few is enough.
  static constexpr double kWatchedRows = 1024;
  static constexpr std::uint64_t kStride = 8;
  static constexpr double kGapRows = 8;  // after each review, since a gap may cost a search
  static constexpr double kClipWidths = 3.5;
  static constexpr double kRoughRows = 256;
  static constexpr double kOtherUnits = 20;  // times the width, which no drift gives in one step
  static constexpr double kMostZoom = 64;
  static constexpr double kLeastWidth = 1e-100, kFarthestWidths = 1000;

  double& at(std::size_t row, std::size_t j) { return columns_[row][j]; }

  // In runs, which the processor predicts, and by a hash, with which no cycle keeps step.
  bool is_sampled(std::int64_t fresh) const {
    const std::uint64_t run = (static_cast<std::int64_t>(rows_) + fresh) / 8;
    return rows_ <= kWatchedRows || fresh <= 4 ||
           run * run * 0x9e3779b97f4a7c15u < UINT64_MAX / kStride;
  }

  void note_frames() {
    const double* const scales = columns_[T::kScale];
    all_vary_ = std::find(scales, scales + size(), 0.0) == scales + size();
    FASTCB_KERNEL(find_reaches(view(), reaches_[0]));
  }

  [[gnu::always_inline]] bool watch(const double* x, const float* z, bool sampled) {
    if (sampled) {
      if (++sampled_ <= kGapRows) codes_.search_beside_gaps(x, changes_);
      const auto far = [this, x](std::size_t j) { look_for_code(j, x[j]); };
      FASTCB_KERNEL(add_moments(z, view(), sums_[0], sums_[1], far));
    }
    const double stride = all_vary_ && rows_ > kWatchedRows ? kStride : 1;
    return changes_.observe(x, stride, rows_ == 0, [this, x](std::size_t j) {
      at(T::kMean, j) = at(T::kAverage, j) = at(T::kLow, j) = at(T::kHigh, j) = x[j];
    });
  }

  [[gnu::noinline]] void look_for_code(std::size_t j, double value) {
    const bool beyond = value < at(T::kLow, j) || value > at(T::kHigh, j);
    if (beyond && value != changes_.latest(j))
      codes_.search_beyond_clip(j, value, changes_.sample(j));
  }

  // A code within the clip has spoiled it, and the averages too. What was learned in such a frame
  // says nothing of the next, so it is not magnified by a conversion.
  template <class Convert>
  void leave_out(std::size_t j, double code, Convert convert) {
    changes_.drop(j, code);
    if (code < at(T::kLow, j) || code > at(T::kHigh, j)) return;
    read_sample(j, changes_.range(j), true);
    if (varies(j)) move(j, convert, /*rough=*/false);
  }

  // Whether the column has left 0 for two values that lie far from it. The zeros then stood for a
  // number that did not exist yet, and a centre near them would take for ever to come right.
  bool has_arrived(std::size_t j) const {
    const Sample sample = changes_.sample(j);
    const double one = sample[2], other = sample[3];
    return sample.count == 4 && sample[0] == 0 &&
           std::fabs(one + other) > 2 * std::fabs(one - other);
  }

  void read_sample(std::size_t j, Range range, bool coded) {
    const bool arrived = has_arrived(j);
    if (arrived) changes_.drop(j, 0), range = changes_.range(j);
    const double first = range.first, last = range.last;
    const double width = (last - first) / 2;
    if (!(width > kLeastWidth)) return;
    if (!varies(j) || arrived) at(T::kVariance, j) = 4 * width * width / rows_;
    if (arrived) at(T::kAverage, j) = first + width;
    at(T::kAverage, j) = std::min(std::max(at(T::kAverage, j), first - width), last + width);
    // The averages of a column that has jumped, or changed its units, say nothing of it now.
    const bool jumped = first > at(T::kHigh, j) || last < at(T::kLow, j) ||
                        width > kOtherUnits * at(T::kWidth, j) ||
                        kOtherUnits * width < at(T::kWidth, j);
    if (varies(j) && (coded || (jumped && rows_ > kRoughRows))) {
      at(T::kAverage, j) = first + width, at(T::kVariance, j) = width * width;
    }
    double low = first - kClipWidths * width, high = last + kClipWidths * width;
    if (chosen_ && !coded) {
      low = std::max(std::min(low, at(T::kLow, j)), first - kFarthestWidths * width);
      high = std::min(std::max(high, at(T::kHigh, j)), last + kFarthestWidths * width);
    }
    // The sample's own noise must not move the clip, since that cannot be converted.
    const double opening = std::max(at(T::kLow, j) - low, high - at(T::kHigh, j));
    const double closing = std::max(low - at(T::kLow, j), at(T::kHigh, j) - high);
    const bool off = opening > width || closing > kClipWidths * width;
    if (off || !varies(j)) at(T::kLow, j) = low, at(T::kHigh, j) = high;
    if (off || std::fabs(width - at(T::kWidth, j)) > width / 2) at(T::kWidth, j) = width;
  }

  template <class Convert>
  void move(std::size_t j, Convert convert, bool rough) {
    const double square = at(T::kWidth, j) * at(T::kWidth, j), before = at(T::kScale, j);
    const double variance = std::max(at(T::kVariance, j), T::kLeastRarity * square);
    const double gap = at(T::kMean, j) - at(T::kAverage, j);
    const double scale = 1 / std::sqrt(std::sqrt(variance) * std::sqrt(std::max(variance, square)));
    const auto within = [&](double value, double low, double none) {
      const double capped = std::clamp(value, low, kLargestMove);
      return capped == value || rough ? capped : none;
    };
    const double factor = before > 0 ? within(scale / before, 1 / kLargestMove, 1) : 1;
    const double shift =
        gap * (rough && before > 0 ? std::min(scale, kLargestMove * before) : scale);
    at(T::kMean, j) = at(T::kAverage, j), at(T::kScale, j) = scale;
    // A column that dwindles for ever would stretch its old rows beyond all bounds.
    const double zoom = std::max(at(T::kZoom, j) + std::log(factor), 0.0);
    if (zoom > std::log(kMostZoom)) return;
    at(T::kZoom, j) = zoom;
    convert(Move{j, factor, within(shift, -kLargestMove, 0)});
  }

  double memory_;
  bool chosen_, all_vary_ = false;
  double rows_ = 0, fresh_ = 0;  // those in the averages, and those since the last review
  double sampled_ = 0;           // of the fresh ones
  FrameTable columns_;
  Table<float> sums_;  // of the sampled rows' z, and of its square
  Table<float> reaches_;
  Changes changes_;
  Codes codes_;
};

}  // namespace fastcb
