// A covariance matrix kept as P = U D U', with U unit upper triangular and D diagonal (Bierman,
// 1977). An update only divides D by numbers of at least 1, so P stays positive definite whatever
// the rounding, and float32 is enough for U.
#pragma once

#include "fastcb/base/archive.hpp"
#include "fastcb/simd/isa.hpp"

namespace fastcb {

inline constexpr std::size_t kPanel = 4;

constexpr std::size_t whole_panels(std::size_t count) {
  return (count + kPanel - 1) / kPanel * kPanel;
}

// Where value i of a panel's first vector lies; each later vector is kPadding further on.
constexpr std::size_t in_panel(std::size_t i) {
  return i / kPadding * kPanel * kPadding + i % kPadding;
}

}  // namespace fastcb

#define FASTCB_KERNEL_FILE "fastcb/models/covariance.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

class Covariance {
 public:
  // Scratch space, which matrices can share.
  struct Work {
    void reserve(std::size_t size) {
      if (padded(size) <= totals.size()) return;
      for (auto* each : {&x, &f, &g, &gain}) each->resize(padded(size));
      totals.resize(padded(size));
    }

    Buffer<float> x, f, g, gain;  // `x` is the caller's
    Buffer<double> totals;
  };

  static double bytes(std::size_t size) {
    return 4.0 * column_start(whole_panels(size)) + 8.0 * padded(size);
  }

  std::size_t size() const { return size_; }

  void reserve(std::size_t size) {
    const std::size_t entries = column_start(whole_panels(size));
    // A large one is slow to copy, and room that is never touched costs nothing.
    const std::size_t base = entries < kLarge ? u_.capacity() : entries;
    if (entries > u_.capacity()) u_.reserve(std::max(entries, base * 3 / 2));
    d_.reserve(padded(size));
  }

  // Adds a weight that is independent of the others.
  void append(double variance) {
    u_.resize(column_start(whole_panels(size_ + 1)));
    d_.resize(padded(size_ + 1));
    u(size_, size_) = 1;
    d_[size_++] = variance;
  }

  // Adds weights that are independent of the others, with `factor` times this covariance.
  void append(const Covariance& block, double factor) {
    const std::size_t first = size_;
    for (std::size_t j = 0; j < block.size(); ++j) {
      append(factor * block.d_[j]);
      for (std::size_t i = 0; i < j; ++i) u(first + i, first + j) = block.u_[place(i, j)];
    }
  }

  // Adds a weight, given a new last row of P's inverse: `x` has just been projected, and `pivot`
  // is the row's diagonal entry less the x'Px which that returned.
  void append_precision(double pivot, Work& work) {
    observe(0, work);
    append(1 / pivot);
    for (std::size_t i = 0; i + 1 < size_; ++i) u(i, size_ - 1) = -work.gain[i];
  }

  // Returns x'Px, and readies `work` for `observe`.
  double project(const float* x, Work& work) const {
    return FASTCB_KERNEL(project(u_.data(), d_.data(), size_, x, work.f.data()));
  }

  // Adds precision * xx' to P's inverse, for the x just projected. Leaves the old Px in work.gain.
  void observe(double precision, Work& work) {
    FASTCB_KERNEL(shrink_diagonal(d_.data(), size_, precision, work.f.data(), work.g.data(),
                                  work.totals.data()));
    FASTCB_KERNEL(
        shrink_triangle(u_.data(), size_, work.f.data(), work.g.data(), work.gain.data()));
  }

  // Weight 0 has gained the others times `shears`, and each is then `factors` times what it was.
  // Both are padded.
  void convert(const float* shears, const float* factors) {
    FASTCB_KERNEL(convert_triangle(u_.data(), size_, shears, factors));
    for (std::size_t i = 0; i < size_; ++i) d_[i] *= double{factors[i]} * factors[i];
  }

  // An earlier weight has gained `amount` times weight i.
  void shear(std::size_t i, std::size_t earlier, float amount) {
    for (std::size_t column = i; column < size_; ++column)
      u(earlier, column) += amount * u(i, column);
  }

  // The diagonal of P, padded.
  void write_variances(float* variances) const {
    FASTCB_KERNEL(marginal_variances(u_.data(), d_.data(), size_, variances));
  }

  // Row i of U keeps this share of its distance from that of `other`. `kept` is padded.
  void draw_toward(const Covariance& other, const float* kept) {
    for (std::size_t column = 0, at = 0; column < size_; column += kPanel) {
      for (std::size_t block = 0; block <= column; block += kPadding) {
        for (std::size_t i = 0; i < kPanel * kPadding; ++i, ++at) {
          u_[at] = other.u_[at] + kept[block + i % kPadding] * (u_[at] - other.u_[at]);
        }
      }
    }
  }

  // Raises entry i of D to at least this, and keeps the covariance of the earlier weights.
  void keep_above(std::size_t i, double least) {
    if (d_[i] >= least) return;
    const float shrunk = std::sqrt(std::exchange(d_[i], least) / least);
    for (std::size_t row = 0; row < i; ++row) u(row, i) *= shrunk;
  }

  // Rounds to 0 the correlations that forgetting has left on their way to the denormals.
  void drop_faint_entries() {
    for (float& entry : u_) entry = std::fabs(entry) < 1e-12f ? 0 : entry;
  }

  // That of D: each weight's variance, given those after it.
  double* diagonal() { return d_.data(); }
  const double* diagonal() const { return d_.data(); }

  // Saves or loads `count` matrices of this size.
  static void serialize(Archive& archive, Covariance* matrices, std::size_t count,
                        std::size_t size) {
    for (Covariance* matrix = matrices; matrix != matrices + count; ++matrix) {
      matrix->reserve(size);
      while (matrix->size() < size) matrix->append(1);
    }
    Buffer<float> triangles(count * (size * (size - 1) / 2));
    Buffer<double> diagonals(count * size);
    const auto copy = [&](auto* held, auto*& saved, std::size_t length) {
      archive.loading() ? std::copy_n(saved, length, held) : std::copy_n(held, length, saved);
      saved += length;
    };
    const auto copy_all = [&] {
      float* entry = triangles.data();
      double* pivot = diagonals.data();
      for (Covariance* matrix = matrices; matrix != matrices + count; ++matrix) {
        for (std::size_t j = 0; j < size; ++j) {
          for (std::size_t i = 0; i < j; i += kPadding) {
            copy(&matrix->u(i, j), entry, std::min(kPadding, j - i));
          }
        }
        copy(matrix->diagonal(), pivot, size);
      }
    };
    if (!archive.loading()) copy_all();
    archive.array("triangles", triangles.data(), triangles.size());
    archive.array("diagonals", diagonals.data(), diagonals.size());
    archive.require(std::all_of(diagonals.begin(), diagonals.end(), [](double d) { return d > 0; }),
                    "diagonals", "is not positive");
    if (archive.loading()) copy_all();
  }

  void serialize(Archive& archive, std::size_t size) { serialize(archive, this, 1, size); }

 private:
  static constexpr std::size_t kLarge = 1 << 16;  // entries

  static std::size_t place(std::size_t row, std::size_t column) {
    return column_start(column - column % kPanel) + column % kPanel * kPadding + in_panel(row);
  }

  float& u(std::size_t row, std::size_t column) { return u_[place(row, column)]; }

  // Column j has padded(j + 1) values.
  static std::size_t column_start(std::size_t j) {
    const std::size_t blocks = j / kPadding;
    return kPadding * (blocks + 1) * (kPadding * blocks / 2 + j % kPadding);
  }

  Buffer<float> u_;
  Buffer<double> d_;
  std::size_t size_ = 0;
};

}  // namespace fastcb
