// The frame in which each of some columns is read: z = (clip(x) - mean) * scale, and 0 for a gap,
// which is NaN or one of the Codes.
//
// The clip and the scale come from a small sample of a column's *changes*: pairs of a value and the
// different one before it. Quantiles of that sample shrug off outliers, and it describes a rare
// flag, an hour that stands still and a column that wakes late as well as any other. A column that
// has never changed reads 0.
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
  const double *means, *scales, *lows, *highs, *codes;
  std::size_t size;
};

// Of some values: the ends of their middle three quarters, and of all.
struct Range {
  double first, last, least, greatest;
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
 public:
  // If only chosen rows are shown, their spread narrows as a learner settles, while the candidates'
  // does not. Their clip then never closes in, and a far value is no sign of a code.
  Frames(std::size_t size, HalfLife half_life, bool chosen = false)
      : memory_(half_life.remembered(HUGE_VAL)),
        chosen_(chosen),
        columns_(kSample + kSampleSize, size),
        sums_(2, size),
        codes_(size) {}

  std::size_t size() const { return columns_.width(); }
  bool varies(std::size_t j) const { return columns_[kScale][j] > 0; }

  double changes(std::size_t j) const { return columns_[kChanges][j]; }  // roughly

  FrameView view() const {
    return {columns_[kMean], columns_[kScale], columns_[kLow],
            columns_[kHigh], codes_.values(),  size()};
  }

  const Codes& codes() const { return codes_; }

  // Both rows are padded. Returns whether a value was missing.
  [[gnu::always_inline]] bool standardize(const double* x, float* z) const {
    return FASTCB_KERNEL(standardize(x, view(), z));
  }

  void reserve(std::size_t size) {
    columns_.reserve(columns_.rows(), size);
    sums_.reserve(sums_.rows(), size);
    codes_.reserve(size);
  }

  void insert(const Insertion& insertion) {
    columns_.insert(insertion);
    sums_.insert(insertion);
    codes_.insert(insertion);
    all_vary_ = false;
  }

  // For a new column that was 0 in the rows so far. Any other starts at its first value.
  void start_at_zero(std::size_t j) { columns_[kChanges][j] = 1; }

  // `z` is what `x` reads. Returns whether a review should not wait: a column has begun to vary.
  [[gnu::always_inline]] bool observe(const double* x, const float* z) {
    const bool sampled = is_sampled(++fresh_);
    // No row may be skipped while a column has yet to change.
    if (!sampled && all_vary_) return false;
    if (sampled) {
      ++sampled_;
      FASTCB_KERNEL(add_moments(z, size(), sums_[0], sums_[1]));
      if (!chosen_ && FASTCB_KERNEL(any_clipped(x, view()))) look_for_codes(x);
    }
    const double stride = all_vary_ && rows_ > kWatchedRows ? kStride : 1;
    const bool due =
        FASTCB_KERNEL(count_changes(x, size(), stride, columns_[kPrevious], columns_[kWait]));
    return __builtin_expect(due || rows_ == 0, 0) && sample(x);
  }

  // Calls `convert(Move)` for each frame that moves.
  template <class Convert>
  void review(Convert convert) {
    if (fresh_ == 0) return;
    rows_ = std::min(rows_, memory_) + fresh_;
    for (std::size_t j = 0; j < size(); ++j) {
      add_fresh_rows(j);
      if (at(kUnread, j) >= std::min(at(kTaken, j) / 3, 6.0) && at(kUnread, j) > 0) read_sample(j);
      if (at(kWidth, j) > 0) move(j, convert);
    }
    fresh_ = sampled_ = 0;
    note_constants();
  }

  void serialize(Archive& archive) {
    constexpr double kFar = 1e50, kMany = 1e18;
    archive.value("rows", rows_, 0, kMany);
    archive.value("fresh", fresh_, 0, kMany);
    archive.value("sampled", sampled_, 0, kMany);
    columns_.serialize(archive, "means", kMean, 1, -kFar, kFar);
    columns_.serialize(archive, "scales", kScale, 1, 0, 1 / (kLeastWidth * kLeastWidth));
    columns_.serialize(archive, "clips", kLow, 2, -kFar, kFar);
    columns_.serialize(archive, "averages", kAverage, 1, -kFar, kFar);
    columns_.serialize(archive, "spreads", kVariance, 2, 0, kFar * kFar);
    columns_.serialize(archive, "counts", kWait, 4, 0, kMany);
    columns_.serialize(archive, "samples", kPrevious, 1 + kSampleSize, -kFar, kFar);
    columns_.serialize(archive, "zooms", kZoom, 1, 0, kMany);
    sums_.serialize(archive, "sums", 0, 2);
    codes_.serialize(archive);
    for (std::size_t j = 0; j < size() && archive.loading(); ++j) drop_code_within_clip(j);
    note_constants();
  }

 private:
  // After the first rows, one in a few is enough.
  static constexpr double kWatchedRows = 1024;
  static constexpr std::uint64_t kStride = 8;
  static constexpr std::size_t kSampleSize = Sample::kMost;
  // A change is sampled each time that they grow by a 24th, so the sample spans the later half.
  static constexpr double kSampleRate = 1.0 / 24;
  // A width is half the span of the sample's middle three quarters; 1.15 deviations of a normal.
  static constexpr double kClipWidths = 3.5;
  // Rows that mostly hold one value vary less than their changes do. The scale lies between the
  // two: a rare flag's prior is then wider than a common one's, but not by as much as it is rarer.
  static constexpr double kLeastRarity = 1.0 / 256;
  static constexpr double kTolerance = 0.25;  // in deviations, and as a share of the scale
  // A larger jump is a bad start or a change of units, so the old rows are taken to read as they
  // did. In the first rows, when frames are rough, it is converted as if it were this large.
  static constexpr double kLargestMove = 4, kRoughRows = 256;
  static constexpr double kOtherUnits = 20;  // times the width, which no drift gives in one step
  static constexpr double kMostZoom = 64;
  static constexpr double kLeastWidth = 1e-100, kFarthestWidths = 1000;

  enum Row {
    kMean,
    kScale,
    kLow,
    kHigh,
    kAverage,
    kVariance,
    kWidth,
    kWait,
    kChanges,
    kTaken,
    kUnread,
    kZoom,  // the logarithm of how far the old rows have been stretched
    kPrevious,
    kSample
  };

  double& at(std::size_t row, std::size_t j) { return columns_[row][j]; }

  // In runs, which the processor predicts, and by a hash, with which no cycle keeps step.
  bool is_sampled(std::int64_t fresh) const {
    const std::uint64_t run = (static_cast<std::int64_t>(rows_) + fresh) / 8;
    return rows_ <= kWatchedRows || fresh <= 4 ||
           run * run * 0x9e3779b97f4a7c15u < UINT64_MAX / kStride;
  }

  void note_constants() {
    all_vary_ = std::count(columns_[kScale], columns_[kScale] + size(), 0.0) == 0;
  }

  [[gnu::noinline]] bool sample(const double* x) {
    bool young = false;
    for (std::size_t j = 0; j < size(); ++j) {
      if (at(kChanges, j) == 0 && x[j] == x[j]) {
        at(kMean, j) = at(kAverage, j) = at(kLow, j) = at(kHigh, j) = at(kPrevious, j) = x[j];
        at(kChanges, j) = 1, at(kWait, j) = 0;
      }
      if (codes_.is_code(j, x[j])) at(kWait, j) = std::max(at(kWait, j), 0.0);  // for a value
      if (at(kWait, j) >= 0) continue;
      if (codes_.is_code(j, at(kPrevious, j))) at(kPrevious, j) = x[j];
      const std::size_t pair = 2 * static_cast<std::size_t>(at(kTaken, j)++) % kSampleSize;
      at(kSample + pair, j) = std::exchange(at(kPrevious, j), x[j]);
      at(kSample + pair + 1, j) = x[j];
      at(kWait, j) = std::floor(kSampleRate * std::min(at(kChanges, j), memory_));
      at(kChanges, j) += at(kWait, j) + 1;
      ++at(kUnread, j);
      young |= at(kTaken, j) <= 2;
    }
    return young;
  }

  [[gnu::noinline]] void look_for_codes(const double* x) {
    for (std::size_t j = 0; j < size(); ++j) {
      const double low = at(kLow, j), high = at(kHigh, j);
      if (!(x[j] < low || x[j] > high) || x[j] == at(kPrevious, j) || !varies(j)) continue;
      if (codes_.find_beyond_clip(j, x[j], sample_of(j))) drop_code_from_sample(j);
    }
  }

  Sample sample_of(std::size_t j) {
    const std::size_t count = std::min<double>(2 * std::max(at(kTaken, j), 1.0), kSampleSize);
    return {columns_[kSample] + j, columns_.stride(), count};
  }

  // Rows are searched for codes only where a value was clipped.
  void drop_code_within_clip(std::size_t j) { codes_.drop_within(j, at(kLow, j), at(kHigh, j)); }

  // The other end of each change takes its place.
  void drop_code_from_sample(std::size_t j) {
    for (std::size_t i = 0; i < kSampleSize; ++i) {
      if (codes_.is_code(j, at(kSample + i, j))) at(kSample + i, j) = at(kSample + (i ^ 1), j);
    }
  }

  void add_fresh_rows(std::size_t j) {
    const double sum = std::exchange(sums_[0][j], 0), squares = std::exchange(sums_[1][j], 0);
    if (!varies(j)) return;
    const double per_row = 1 / std::max(sampled_, 1.0), mean = sum * per_row;
    const double unit = 1 / at(kScale, j), share = fresh_ / rows_;
    const double low = at(kLow, j) - at(kMean, j), high = at(kHigh, j) - at(kMean, j);
    const bool clipped = 2 * unit * unit * squares * per_row > std::min(low * low, high * high);
    // A column that has left its clip far behind is sampled as a new one is.
    if (clipped && std::fabs(at(kPrevious, j) - at(kMean, j)) > 2 * (high - low)) {
      at(kChanges, j) = 1, at(kWait, j) = 0;
    }
    const double gap = at(kMean, j) + unit * mean - at(kAverage, j);
    const double within = unit * unit * std::max(squares * per_row - mean * mean, 0.0);
    at(kAverage, j) += share * gap;
    at(kVariance, j) = (1 - share) * (at(kVariance, j) + share * gap * gap) + share * within;
  }

  void read_sample(std::size_t j) {
    const Sample sample = sample_of(j);
    const auto middle = [&] {
      return FASTCB_KERNEL(
          trimmed_range<kSampleSize / 8>(sample.values, sample.stride, sample.count));
    };
    Range range = middle();
    const auto is_code = [&](double value, double extreme) {
      return !chosen_ && value == extreme && codes_.find_in_sample(j, value, sample);
    };
    const bool coded = is_code(range.first, range.least) || is_code(range.last, range.greatest);
    if (coded) drop_code_from_sample(j), range = middle();
    const double first = range.first, last = range.last;
    at(kUnread, j) = 0;
    const double width = (last - first) / 2;
    if (!(width > kLeastWidth)) return drop_code_within_clip(j);
    if (!varies(j)) at(kVariance, j) = 4 * width * width / rows_;
    at(kAverage, j) = std::min(std::max(at(kAverage, j), first - width), last + width);
    // The averages of a column that has jumped, or changed its units, say nothing of it now.
    const bool jumped = first > at(kHigh, j) || last < at(kLow, j) ||
                        width > kOtherUnits * at(kWidth, j) || kOtherUnits * width < at(kWidth, j);
    if (varies(j) && (coded || (jumped && rows_ > kRoughRows))) {
      at(kAverage, j) = first + width, at(kVariance, j) = width * width;
    }
    double low = first - kClipWidths * width, high = last + kClipWidths * width;
    if (chosen_) {
      low = std::max(std::min(low, at(kLow, j)), first - kFarthestWidths * width);
      high = std::min(std::max(high, at(kHigh, j)), last + kFarthestWidths * width);
    }
    // The sample's own noise must not move the clip, since that cannot be converted.
    const double opening = std::max(at(kLow, j) - low, high - at(kHigh, j));
    const double closing = std::max(low - at(kLow, j), at(kHigh, j) - high);
    const bool off = opening > width || closing > kClipWidths * width;
    if (off || !varies(j)) at(kLow, j) = low, at(kHigh, j) = high;
    if (off || std::fabs(width - at(kWidth, j)) > width / 2) at(kWidth, j) = width;
    drop_code_within_clip(j);
  }

  template <class Convert>
  void move(std::size_t j, Convert convert) {
    const double square = at(kWidth, j) * at(kWidth, j), before = at(kScale, j);
    at(kVariance, j) = std::min(at(kVariance, j), 4 * square);
    const double variance = std::max(at(kVariance, j), kLeastRarity * square);
    const double gap = at(kMean, j) - at(kAverage, j);
    // Most frames stay, and fourth powers tell that without a root.
    const auto fourth = [](double value) { return (value * value) * (value * value); };
    const double ratio =
        (before * before * variance) * (before * before * std::max(variance, square));
    if (ratio > fourth(1 - kTolerance) && ratio < fourth(1 + kTolerance) &&
        fourth(gap * before) < fourth(kTolerance) * ratio) {
      return;
    }
    const double scale = 1 / std::sqrt(std::sqrt(variance) * std::sqrt(std::max(variance, square)));
    const auto within = [&](double value, double low, double none) {
      const double capped = std::clamp(value, low, kLargestMove);
      return capped == value || rows_ < kRoughRows ? capped : none;
    };
    const double factor = before > 0 ? within(scale / before, 1 / kLargestMove, 1) : 1;
    const bool rough = before > 0 && rows_ < kRoughRows;
    const double shift = gap * (rough ? std::min(scale, kLargestMove * before) : scale);
    at(kMean, j) = at(kAverage, j), at(kScale, j) = scale;
    // A column that dwindles for ever would stretch its old rows beyond all bounds.
    const double zoom = std::max(at(kZoom, j) + std::log(factor), 0.0);
    if (zoom > std::log(kMostZoom)) return;
    at(kZoom, j) = zoom;
    convert(Move{j, factor, within(shift, -kLargestMove, 0)});
  }

  double memory_;
  bool chosen_, all_vary_ = false;
  double rows_ = 0, fresh_ = 0;  // those in the averages, and those since the last review
  double sampled_ = 0;           // of the fresh ones
  Table<double> columns_;
  Table<float> sums_;  // of the sampled rows' z, and of its square
  Codes codes_;
};

}  // namespace fastcb
