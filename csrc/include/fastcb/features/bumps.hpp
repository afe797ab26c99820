// Gaussian bumps around some points l, with a width for each coordinate:
// exp(-|scales * (z - l)|^2).
#pragma once

#include <algorithm>
#include <vector>

#include "fastcb/features/frames.hpp"

namespace fastcb {
inline constexpr std::size_t kGroup = 64;
}

#define FASTCB_KERNEL_FILE "fastcb/features/bumps.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

class Bumps {
 public:
  Bumps(std::size_t capacity, std::size_t dimensions)
      : capacity_(capacity),
        scales_(1, dimensions),
        points_(groups(capacity), dimensions * kGroup) {}

  std::size_t dimensions() const { return scales_.width(); }
  std::size_t count() const { return count_; }
  std::size_t capacity() const { return capacity_; }

  // The length of a row z that is to be extended.
  std::size_t room_needed() const {
    return padded(dimensions()) + points_.rows() * kGroup + 2 * kPadding;
  }

  // Writes each bump's height after the coordinates, and pads the row.
  void extend(float* z) const {
    const std::size_t d = dimensions();
    for (std::size_t l = 0; l < count_; l += kGroup) {
      FASTCB_KERNEL(gaussian_bumps(points_[l / kGroup], scales_[0], z, d, z + d + l));
    }
    std::fill_n(z + d + count_, kPadding, 0.0f);
  }

  // The gradient of the bumps' part of weights . z, for an extended z.
  void gradient(const float* z, const float* weights, double* out) const {
    const std::size_t d = dimensions();
    std::fill_n(out, d, 0.0);
    for (std::size_t first = 0; first < count_; first += kGroup) {
      float pulls[kGroup] = {};
      for (std::size_t l = first; l < std::min<std::size_t>(first + kGroup, count_); ++l) {
        pulls[l - first] = weights[d + l] * z[d + l];
      }
      FASTCB_KERNEL(add_pull(points_[first / kGroup], scales_[0], z, d, pulls, out));
    }
    for (std::size_t j = 0; j < d; ++j) out[j] *= 2 * scales_[0][j];
  }

  // These are set before the first point is added.
  float* scales() { return scales_[0]; }

  void add(const float* z) {
    for (std::size_t j = 0; j < dimensions(); ++j) coordinate(count_, j) = scales_[0][j] * z[j];
    ++count_;
  }

  // New coordinates have no part in the distance. `tell` gets what they make of an extended row,
  // and is the last step that may fail.
  template <class Tell>
  void insert(const Insertion& columns, Tell tell) {
    Insertion extended{columns.places, columns.width + count_}, points{{}, columns.width * kGroup};
    for (std::size_t l = 0; l < count_; ++l) extended.places.push_back(columns.width + l);
    for (const std::size_t place : columns.places) {
      for (std::size_t l = 0; l < kGroup; ++l) points.places.push_back(place * kGroup + l);
    }
    scales_.reserve(1, columns.width);
    points_.reserve(points_.rows(), points.width);
    tell(extended);
    scales_.insert(columns);
    points_.insert(points);
  }

  // Every row keeps its heights.
  void convert(const Move& move) {
    const float scale = scales_[0][move.place] /= move.factor;
    for (std::size_t l = 0; l < count_; ++l) coordinate(l, move.place) += scale * move.shift;
  }

  void serialize(Archive& archive, std::size_t dimensions) {
    if (archive.loading()) *this = Bumps(capacity_, dimensions);
    archive.value("landmarks", count_, 0, capacity_);
    scales_.serialize(archive, "widths", 0, 1);
    points_.serialize(archive, "points", 0, groups(count_));
  }

 private:
  static std::size_t groups(std::size_t points) { return (points + kGroup - 1) / kGroup; }

  float& coordinate(std::size_t point, std::size_t j) {
    return points_[point / kGroup][j * kGroup + point % kGroup];
  }

  std::size_t capacity_;
  std::uint64_t count_ = 0;
  Table<float> scales_;
  Table<float> points_;  // a row for each group, which lies a coordinate at a time; scaled
};

}  // namespace fastcb
