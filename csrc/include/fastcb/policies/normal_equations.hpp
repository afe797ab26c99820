// Weighted ridge regression of K targets on shared features, of which the last is the intercept.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <utility>
#include <vector>

#include "fastcb/core/archive.hpp"
#include "fastcb/core/blas.hpp"

namespace fastcb {

class NormalEquations {
 public:
  // K rows of `width` numbers: sums of features times a target, or the weights fitted to them.
  using Matrix = std::vector<double>;

  // `penalty` is worth that many rows of average weight.
  NormalEquations(int width, int n_targets, double penalty)
      : width_(width),
        n_targets_(n_targets),
        penalty_(penalty),
        gram_(std::size_t{1} * width * width),
        moments_(std::size_t{1} * width * n_targets) {}

  std::size_t rows() const { return rows_; }
  const Matrix& moments() const { return moments_; }

  // Adds `count` rows. Row i of all that were ever added weighs root_weight(i) squared.
  template <class RootWeight>
  void add(const float* features, const float* targets, int count, RootWeight root_weight) {
    std::vector<double> x(features, features + std::size_t{1} * count * width_);
    std::vector<double> y(targets, targets + std::size_t{1} * count * n_targets_);
    for (std::size_t i = 0; i < static_cast<std::size_t>(count); ++i) {
      const double root = root_weight(rows_ + i);
      if (root == 1) continue;
      for (int j = 0; j < width_; ++j) x[i * width_ + j] *= root;
      for (int a = 0; a < n_targets_; ++a) y[i * n_targets_ + a] *= root;
    }
    add_outer_products(x.data(), count, width_, gram_.data());
    gemm('N', 'T', width_, n_targets_, count, x.data(), width_, y.data(), n_targets_, 1.0,
         moments_.data(), width_);
    rows_ += count;
    factor_.clear();
  }

  Matrix solve(Matrix moments) {
    if (factor_.empty()) factorize();
    cholesky_solve(factor_.data(), width_, moments.data(), n_targets_);
    return moments;
  }

  void serialize(Archive& archive) {
    archive.count("rows", rows_);
    archive.array("gram", gram_.data(), gram_.size());
    archive.array("moments", moments_.data(), moments_.size());
  }

 private:
  void factorize() {
    const double total_weight = std::max(gram_.back(), 1.0);
    // The jitter outweighs the rounding in a long history's collinear columns.
    const double jitter = 1e-9 * total_weight;
    const double penalty = penalty_ * total_weight / std::max<std::int64_t>(rows_, 1);
    std::vector<double> factor = gram_;
    for (int j = 0; j < width_; ++j) {
      double* column = &factor[std::size_t{1} * j * width_];
      // A trend, such as a timestamp, is always standardised to about the same value. Its mean
      // gives it away, and keeps it from posing as the intercept.
      const double trend = 0.05 * column[width_ - 1] * column[width_ - 1] / total_weight;
      column[j] += j + 1 < width_ ? penalty + trend + jitter : jitter;
    }
    if (!cholesky(factor.data(), width_)) {
      throw std::runtime_error("the linear oracle's equations are singular; raise ridge");
    }
    factor_ = std::move(factor);
  }

  int width_;
  int n_targets_;
  double penalty_;
  std::int64_t rows_ = 0;
  std::vector<double> gram_;
  Matrix moments_;
  std::vector<double> factor_;  // empty while out of date
};

// A doubly robust row is a model's prediction plus a correction that removes its bias, and that is
// mostly noise. As in James and Stein's estimator, the regression keeps as much of the corrections'
// fit as is signal: the part on which two halves of the rounds agree. A wrong model is overruled
// as soon as its error shows above the noise.
class CorrectionFilter {
 public:
  bool empty() const { return halves_[0].empty(); }

  void start(std::size_t size) { halves_[0] = halves_[1] = NormalEquations::Matrix(size); }

  void add(std::size_t row, const float* features, int width, int action, double amount) {
    double* sums = &halves_[row % 2][std::size_t{1} * action * width];
    for (int j = 0; j < width; ++j) sums[j] += amount * features[j];
  }

  void remove_noise(NormalEquations& equations, NormalEquations::Matrix& moments) const {
    const auto& [even, odd] = halves_;
    const auto fit_even = equations.solve(even), fit_odd = equations.solve(odd);
    const auto dot = [](const auto& a, const auto& b) {
      return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
    };
    const double shared = dot(fit_even, odd);
    const double whole = dot(fit_even, even) + 2 * shared + dot(fit_odd, odd);
    const double noise = shared > 0 ? std::max(1 - 4 * shared / whole, 0.0) : 1.0;
    for (std::size_t i = 0; i < moments.size(); ++i) moments[i] -= noise * (even[i] + odd[i]);
  }

  void serialize(Archive& archive, std::size_t size) {
    archive.vector("even_corrections", halves_[0]);
    archive.vector("odd_corrections", halves_[1]);
    archive.require(
        halves_[0].size() == halves_[1].size() && (empty() || halves_[0].size() == size),
        "even_corrections", "has the wrong size");
  }

 private:
  NormalEquations::Matrix halves_[2];
};

}  // namespace fastcb
