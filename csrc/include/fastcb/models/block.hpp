// The full covariance of a diagonal solver's first few weights, which tells a price from its
// square.
//
// Their prior is correlated nearly as the evidence is (Zellner, 1986), so it hardly depends on how
// the features are written. Each review inverts the sum of the two, and rounds update the inverse.
#pragma once

#include <algorithm>
#include <cmath>

#include "fastcb/models/diagonal_solver.hpp"

#define FASTCB_KERNEL_FILE "fastcb/models/block.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

class Block {
 public:
  static constexpr std::size_t kMost = kPadding;

  // What it adds to the `variances` of features 1 to `count`, or nothing where that is little.
  void write_extra(const float* variances, std::size_t count, Table<double>& extra) const {
    bool matters = false;
    for (std::size_t i = 1; i < size_; ++i) matters |= covariance_[i][i] > 2 * variances[i];
    const std::size_t size = matters ? std::min<std::size_t>(size_ - 1, count) : 0;
    if (extra.rows() != size) extra.reset(size, size);
    for (std::size_t i = 0; i < size; ++i) {
      std::copy_n(covariance_[i + 1] + 1, size, extra[i]);
      extra[i][i] -= variances[i + 1];
    }
  }

  // Adds to the direction of a step what the diagonal leaves out, and returns the variance that it
  // leaves out. The block is within the first `width` features.
  float amend(const float* z, const float* centers, const float* variances, std::size_t width,
              float* direction) {
    for (std::size_t j = 0; j < kMost; ++j) offsets_[j] = j < width ? z[j] - centers[j] : 0;
    FASTCB_KERNEL(multiply(covariance_, offsets_, size_, gains_));
    double added = 0;
    variance_ = 0;
    for (std::size_t j = 0; j < size_; ++j) {
      const double extra = gains_[j] - offsets_[j] * variances[j];
      direction[j] += extra, added += extra * offsets_[j], variance_ += gains_[j] * offsets_[j];
    }
    return added;
  }

  // Adds the row that was last amended to the evidence.
  void learn(double precision) {
    FASTCB_KERNEL(add_outer_product(offsets_, kMost, precision, evidence_));
    const double lost = precision / (1 + precision * variance_);
    FASTCB_KERNEL(add_outer_product(gains_, size_, -lost, covariance_));
  }

  // These three change the evidence alone, and `renew` must follow.
  void fade(double kept) {
    std::transform(evidence_[0], evidence_[kMost], evidence_[0],
                   [&](double each) { return std::fabs(each) > 1e-100 ? kept * each : 0; });
  }

  // Features only move on, so those that enter the block are new.
  void insert(const Insertion& insertion) {
    const std::size_t old = std::min(insertion.places.size(), kMost);
    for (std::size_t i = old; i-- > 0;) {
      for (std::size_t j = old; j-- > 0;) {
        const double moved = std::exchange(evidence_[i][j], 0);
        const std::size_t row = insertion.places[i], column = insertion.places[j];
        if (row < kMost && column < kMost) evidence_[row][column] = moved;
      }
    }
  }

  void rescale(std::size_t j, double factor) {
    for (std::size_t i = 0; i < kMost && j < kMost; ++i)
      evidence_[i][j] *= factor, evidence_[j][i] *= factor;
  }

  // Covers the solver's first `size` features, or as many as it can.
  void renew(const DiagonalSolver& solver, std::size_t size) {
    size_ = std::min(size, kMost);
    write_precision(solver, covariance_);
    invert(covariance_);
  }

  void serialize(Archive& archive, std::size_t features) {
    archive.value("size", size_, 0, std::min(features, kMost));
    evidence_.serialize(archive, "evidence", 0, kMost);
    covariance_.serialize(archive, "covariance", 0, kMost);
  }

 private:
  // Features that are exactly collinear, as one-hot ids are, must not magnify float32's rounding.
  static constexpr double kJitter = 1e-4;
  static constexpr double kMostShaped = 0.995;  // the rest of the prior is independent

  void write_precision(const DiagonalSolver& solver, Table<double>& matrix) const {
    const float* const prior = solver.prior().precisions[0];
    // A few rows show correlations that are not there.
    const double shaped = kMostShaped * solver.rows(0) / (solver.rows(0) + size_ / 3.0);
    double known[kMost], scales[kMost];
    for (std::size_t i = 0; i < size_; ++i) {
      // The diagonal may know more than the block does, as after a merge.
      known[i] = std::max(evidence_[i][i], 1.0 / solver.variances(0)[i] - prior[i]);
      scales[i] = known[i] > 0 ? std::sqrt(shaped * prior[i] / known[i]) : 0;
    }
    matrix.reset(kMost, kMost);
    for (std::size_t i = 0; i < size_; ++i) {
      for (std::size_t j = 0; j < size_; ++j)
        matrix[i][j] = (1 + scales[i] * scales[j]) * evidence_[i][j];
      matrix[i][i] = (1 + kJitter) * known[i] + prior[i];
    }
  }

  // By Gauss-Jordan elimination, since the default model loads no LAPACK.
  void invert(Table<double>& matrix) const {
    for (std::size_t k = 0; k < size_; ++k) {
      const double inverse = 1 / std::exchange(matrix[k][k], 1);
      for (std::size_t j = 0; j < size_; ++j) matrix[k][j] *= inverse;
      for (std::size_t i = 0; i < size_; ++i) {
        const double times = i == k ? 0 : std::exchange(matrix[i][k], 0);
        for (std::size_t j = 0; j < size_; ++j) matrix[i][j] -= times * matrix[k][j];
      }
    }
  }

  std::uint64_t size_ = 0;
  Table<double> evidence_{kMost, kMost}, covariance_{kMost, kMost};
  double offsets_[kMost] = {}, gains_[kMost] = {}, variance_ = 0;  // of the row at hand
};

}  // namespace fastcb
