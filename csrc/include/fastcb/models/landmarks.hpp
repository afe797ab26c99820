// Points among the standardised rows, and a Gaussian kernel with a width for each feature:
// k(z, l) = exp(-|scales * (z - l)|^2).
#pragma once

#include <algorithm>
#include <vector>

#include "fastcb/base/archive.hpp"
#include "fastcb/simd/isa.hpp"

namespace fastcb {
inline constexpr std::size_t kGroup = 64;
}

#define FASTCB_KERNEL_FILE "fastcb/models/landmarks.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

class Landmarks {
 public:
  Landmarks(std::size_t n_features, std::size_t capacity)
      : n_features_(n_features),
        capacity_(capacity),
        scales_(n_features),
        scaled_(n_features),
        bumps_((capacity + kGroup - 1) / kGroup * kGroup),
        points_(bumps_.size() * n_features) {}

  std::size_t size() const { return size_; }
  std::size_t capacity() const { return capacity_; }

  // Drops all the points.
  void restart(const std::vector<double>& scales) {
    std::copy(scales.begin(), scales.end(), scales_.begin());
    size_ = 0;
  }

  // The kernel between z and each point. Valid until the next call.
  const float* measure(const float* z) {
    for (std::size_t j = 0; j < n_features_; ++j) scaled_[j] = scales_[j] * z[j];
    for (std::size_t l = 0; l < size_; l += kGroup) {
      FASTCB_KERNEL(gaussian_bumps(&coordinate(l, 0), scaled_.data(), n_features_, &bumps_[l]));
    }
    return bumps_.data();
  }

  // Makes a point of the z last measured.
  void add_measured() {
    for (std::size_t j = 0; j < n_features_; ++j) coordinate(size_, j) = scaled_[j];
    ++size_;
  }

  // The gradient of the sum of weights[l] * k(z, l), at the z last measured.
  void gradient(const double* weights, double* out) {
    std::fill_n(out, n_features_, 0.0);
    for (std::size_t first = 0; first < size_; first += kGroup) {
      float pulls[kGroup] = {};
      for (std::size_t l = first; l < std::min(first + kGroup, size_); ++l) {
        pulls[l - first] = weights[l] * bumps_[l];
      }
      FASTCB_KERNEL(add_pull(&coordinate(first, 0), scaled_.data(), n_features_, pulls, out));
    }
    for (std::size_t j = 0; j < n_features_; ++j) out[j] *= 2 * scales_[j];
  }

  void serialize(Archive& archive) {
    archive.array("scales", scales_.data(), n_features_);
    std::vector<float> rows(size_ * n_features_);
    const auto held = [&](std::size_t i) { return &coordinate(i / n_features_, i % n_features_); };
    for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = *held(i);
    archive.vector("scaled_points", rows);
    size_ = rows.size() / n_features_;
    archive.require(size_ <= capacity_ && rows.size() % n_features_ == 0, "scaled_points",
                    "has the wrong size");
    for (std::size_t i = 0; i < rows.size(); ++i) *held(i) = rows[i];
  }

 private:
  float& coordinate(std::size_t point, std::size_t j) {
    return points_[(point / kGroup * n_features_ + j) * kGroup + point % kGroup];
  }

  std::size_t n_features_, capacity_, size_ = 0;
  Buffer<float> scales_, scaled_, bumps_, points_;
};

}  // namespace fastcb
