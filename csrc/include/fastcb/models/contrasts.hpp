// The directions in which rows hardly vary, such as a price less its rival's.
//
// A *contrast* is what a feature leaves when it is regressed on those before it, where that is
// little. Contrasts are uncorrelated with each other, so a diagonal suits them. They are found anew
// from each sample of rows, by Gaussian elimination on its moments.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <vector>

#include "fastcb/base/table.hpp"
#include "fastcb/models/round.hpp"

#define FASTCB_KERNEL_FILE "fastcb/models/contrasts.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

class Contrasts {
 public:
  // Only the first features can have one, since finding them costs the cube of their number.
  static constexpr std::size_t kMost = 128;

  std::size_t count() const { return features_.size(); }
  const std::vector<std::int32_t>& features() const { return features_; }  // rising

  // Each has length 1. Rows of zeros fill them up to a multiple of four.
  const Table<float>& directions() const { return directions_; }

  bool is_new() const { return width() == 0; }

  // For rows of `size` features. If it throws, nothing has changed.
  void restart(std::size_t size) {
    const std::size_t width = std::min(size, kMost);
    moments_.reserve(width, width), directions_.reserve(width + 3, width), features_.reserve(width);
    moments_.reset(width, width), directions_.reset(0, width), features_.clear();
    taken_ = wait_ = 0, stride_ = 1 + size / kFeaturesPerSkip;
  }

  // It goes on wanting one until it has taken it.
  [[gnu::always_inline]] bool wants_row() { return wait_ == 0 || (--wait_, false); }

  // Returns whether the sample is complete.
  bool take(const float* z, const float* centers) {
    alignas(64) double offsets[kMost] = {};
    for (std::size_t j = 0; j < width(); ++j) offsets[j] = z[j] - centers[j];
    FASTCB_KERNEL(add_upper_products(offsets, moments_));
    wait_ = stride_ - 1;
    return ++taken_ >= 2 * width() + kSpareRows;
  }

  // Takes those that vary little, but by more than `least`, and those of the `wanted` features.
  // The next sample is sparser.
  void find(double least, const bool* wanted) {
    double whole[kMost];
    for (std::size_t j = 0; j < width(); ++j) whole[j] = moments_[j][j];
    directions_.reset(0, width()), features_.clear();
    for (std::size_t j = 0, freedom = taken_; j < width(); ++j) {
      const double* const row = moments_[j];
      const bool is_new = row[j] > kRounding * std::max<double>(whole[j], taken_);
      FASTCB_KERNEL(eliminate(j, is_new ? 1 / row[j] : 0, moments_));
      const double squares = std::inner_product(row, row + j, row, 1.0);
      const double variance = is_new ? row[j] / (squares * freedom--) : 0;
      if (wanted[j] || (variance > least && variance < kLittle * whole[j] / taken_))
        add(j, row, 1 / std::sqrt(squares));
    }
    moments_.reset(width(), width());
    taken_ = 0;
    if (stride_ < kLongStride + width()) stride_ *= kGrowth;
  }

  // Feature j is now `factor` times what it was. Calls `scaled(k, factor)` to say the same of each
  // contrast.
  template <class Scaled>
  void rescale(std::size_t j, double factor, Scaled scaled) {
    if (j >= width()) return;
    for (std::size_t i = 0; i < width(); ++i) moments_[i][j] *= factor, moments_[j][i] *= factor;
    for (std::size_t k = 0; k < count(); ++k) {
      float *const first = directions_[k], *const end = first + features_[k] + 1;
      if (first[j] == 0) continue;
      first[j] /= factor;
      const double scale = 1 / std::sqrt(std::inner_product(first, end, first, 1e-30));
      std::transform(first, end, first, [&](float each) { return tidy(scale * each); });
      scaled(k, scale);
    }
  }

  void serialize(Archive& archive, std::size_t size) {
    std::uint8_t begun = !is_new();
    archive.value("begun", begun, 0, 1);
    if (archive.loading()) restart(begun ? size : 0);
    archive.value("taken", taken_, 0, 2 * width() + kSpareRows);
    archive.value("wait", wait_, 0, 1e9);
    archive.value("stride", stride_, 1, 1e9);
    archive.vector("features", features_);
    const auto end = features_.end();
    archive.require(std::adjacent_find(features_.begin(), end, std::greater_equal{}) == end &&
                        (!count() || (features_[0] >= 0 && std::size_t(end[-1]) < width())),
                    "features", "is out of order or out of range");
    if (archive.loading()) make_rows();
    directions_.serialize(archive, "directions", 0, count(), -2, 2);
    moments_.serialize(archive, "moments", 0, width(), -1e100, 1e100);
  }

 private:
  // Shares of a feature's variance: that below which a diagonal is too slow, and that of rounding.
  static constexpr double kLittle = 0.2, kRounding = 1e-8;
  // A sampled row costs the square of its width, so wide ones are sampled seldom.
  static constexpr std::size_t kFeaturesPerSkip = 16, kSpareRows = 32;
  static constexpr std::size_t kGrowth = 4, kLongStride = 128;

  std::size_t width() const { return moments_.width(); }
  void make_rows() { directions_.add_rows_up_to((count() + 3) / 4 * 4); }

  void add(std::size_t j, const double* slopes, double scale) {
    features_.push_back(j);
    make_rows();
    float* const direction = directions_[count() - 1];
    for (std::size_t i = 0; i < j; ++i) direction[i] = tidy(scale * slopes[i]);
    direction[j] = scale;
  }

  std::uint64_t taken_ = 0, wait_ = 0, stride_ = 1;
  Table<double> moments_;
  std::vector<std::int32_t> features_;
  Table<float> directions_;
};

}  // namespace fastcb
