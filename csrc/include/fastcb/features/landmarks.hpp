// The feature map of a kernel: the Scaler's features, and then k(z, l) for some points l among its
// rows. The kernel is Gaussian with a width for each common column: exp(-|scales * (z - l)|^2).
#pragma once

#include <algorithm>
#include <vector>

#include "fastcb/features/scaler.hpp"

namespace fastcb {
inline constexpr std::size_t kGroup = 64;
}

#define FASTCB_KERNEL_FILE "fastcb/features/landmarks.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

class Landmarks : public Scaler {
 public:
  Landmarks(int n_columns, Room room, HalfLife half_life, std::size_t capacity)
      : Scaler(n_columns, room, half_life),
        capacity_(capacity),
        points_((capacity + kGroup - 1) / kGroup) {}

  std::size_t size() const { return linear() + count_; }
  std::size_t linear() const { return Scaler::size(); }
  std::size_t count() const { return count_; }
  std::size_t capacity() const { return capacity_; }

  void transform(const Row& x, Features& out) const {
    out.z.resize(std::max(out.z.size(), room_needed()));
    Scaler::transform(x, out);
    add_bumps(out.z.data());
  }

  // For the common columns' values, which are padded. `z` has `room_needed`.
  void transform(const double* raw, float* z) const {
    frames().standardize(raw, z);
    add_bumps(z);
  }

  std::size_t room_needed() const {
    return padded(linear()) + points_.rows() * kGroup + 2 * kPadding;
  }

  template <class Owner>
  bool admit(const Features& row, Owner& owner) {
    Relay<Owner> relay{*this, owner};
    return Scaler::admit(row, relay);
  }

  template <class Owner>
  void review(Owner& owner) {
    Relay<Owner> relay{*this, owner};
    Scaler::review(relay);
  }

  // Drops all the points.
  void restart(const std::vector<double>& scales) {
    std::copy(scales.begin(), scales.end(), scales_[0]);
    count_ = 0;
  }

  void add(const float* z) {
    for (std::size_t j = 0; j < linear(); ++j) coordinate(count_, j) = scales_[0][j] * z[j];
    ++count_;
  }

  // The gradient of the kernels' part of weights . z, for a transformed z.
  void gradient(const float* z, const float* weights, double* out) const {
    std::fill_n(out, linear(), 0.0);
    for (std::size_t first = 0; first < count_; first += kGroup) {
      float pulls[kGroup] = {};
      for (std::size_t l = first; l < std::min<std::size_t>(first + kGroup, count_); ++l) {
        pulls[l - first] = weights[linear() + l] * z[linear() + l];
      }
      FASTCB_KERNEL(add_pull(points_[first / kGroup], scales_[0], z, linear(), pulls, out));
    }
    for (std::size_t j = 0; j < linear(); ++j) out[j] *= 2 * scales_[0][j];
  }

  void serialize(Archive& archive) {
    Scaler::serialize(archive);
    archive.value("landmarks", count_, 0, capacity_);
    if (archive.loading()) {
      scales_.reset(1, linear());
      points_.reset(points_.rows(), linear() * kGroup);
    }
    scales_.serialize(archive, "widths", 0, 1);
    points_.serialize(archive, "points", 0, (count_ + kGroup - 1) / kGroup);
  }

 private:
  template <class Owner>
  struct Relay {
    Landmarks& self;
    Owner& owner;

    void add_rare_up_to(std::size_t slots) { owner.add_rare_up_to(slots); }

    // A new column has no part in the distance until the points are chosen again.
    void insert(const Insertion& columns) {
      Insertion features{columns.places, columns.width + self.count_},
          points{{}, columns.width * kGroup};
      for (std::size_t l = 0; l < self.count_; ++l) features.places.push_back(columns.width + l);
      for (const std::size_t place : columns.places) {
        for (std::size_t l = 0; l < kGroup; ++l) points.places.push_back(place * kGroup + l);
      }
      self.scales_.reserve(1, columns.width);
      self.points_.reserve(self.points_.rows(), points.width);
      owner.insert(features);
      self.scales_.insert(columns);
      self.points_.insert(points);
    }

    void convert(const Move& move) {
      const float scale = self.scales_[0][move.place] /= move.factor;
      for (std::size_t l = 0; l < self.count_; ++l)
        self.coordinate(l, move.place) += scale * move.shift;
      owner.convert(move);
    }
  };

  float& coordinate(std::size_t point, std::size_t j) {
    return points_[point / kGroup][j * kGroup + point % kGroup];
  }

  void add_bumps(float* z) const {
    for (std::size_t l = 0; l < count_; l += kGroup) {
      FASTCB_KERNEL(gaussian_bumps(points_[l / kGroup], scales_[0], z, linear(), z + linear() + l));
    }
    std::fill_n(z + size(), kPadding, 0.0f);
  }

  std::size_t capacity_;
  std::uint64_t count_ = 0;
  Table<float> scales_{1};
  Table<float> points_;  // a row for each group, which lies a coordinate at a time; scaled
};

}  // namespace fastcb
