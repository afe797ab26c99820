// Weighted ridge regression of K targets on shared features, of which the last is the intercept.
// A row may leave some targets out. From then on, each target needs equations of its own.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <stdexcept>
#include <utility>
#include <vector>

#include "fastcb/base/archive.hpp"
#include "fastcb/base/blas.hpp"
#include "fastcb/features/frames.hpp"
#include "fastcb/input/offers.hpp"

namespace fastcb {

// For rows of `width` sums of the features times a target.
inline void convert_moments(std::vector<double>& moments, int width, const Move& move) {
  for (std::size_t first = 0; first < moments.size(); first += width) {
    double& sum = moments[first + move.place];
    sum = move.factor * sum + move.shift * moments[first + width - 1];
  }
}

// Copies rows of `width` numbers to wider ones, with zeros before the last number, the intercept's.
template <class T>
void widen_rows(const T* from, std::size_t rows, int width, int wider, T* to) {
  for (std::size_t row = 0; row < rows; ++row, from += width, to += wider) {
    std::fill_n(std::copy_n(from, width - 1, to), wider - width, 0);
    to[wider - 1] = from[width - 1];
  }
}

inline std::vector<double> widened_rows(const std::vector<double>& rows, int width, int wider) {
  std::vector<double> wide(rows.size() / width * wider);
  widen_rows(rows.data(), rows.size() / width, width, wider, wide.data());
  return wide;
}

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

  // Adds `count` rows. Row i of all that were ever added weighs root_weight(i) squared, and has the
  // targets in offers[i]; the others must be 0.
  template <class RootWeight>
  void add(const float* features, const float* targets, const OfferHistory& offers, int count,
           RootWeight root_weight) {
    auto &x = block_.features, &y = block_.targets, &picked = block_.picked;
    x.assign(features, features + std::size_t{1} * count * width_);
    y.assign(targets, targets + std::size_t{1} * count * n_targets_);
    picked.resize(offers.empty() ? 0 : x.size());
    if (!offers.empty()) own_grams_.resize(n_targets_ * gram_.size());
    for (std::size_t i = 0; i < static_cast<std::size_t>(count); ++i) {
      const double root = root_weight(rows_ + i);
      weight_ += root * root;
      if (root == 1) continue;
      for (int j = 0; j < width_; ++j) x[i * width_ + j] *= root;
      for (int a = 0; a < n_targets_; ++a) y[i * n_targets_ + a] *= root;
    }
    const auto add_rows_if = [&](double* gram, auto wanted) {
      double* end = picked.data();
      for (std::size_t i = 0; i < static_cast<std::size_t>(count); ++i) {
        if (wanted(offers[rows_ + i])) end = std::copy_n(&x[i * width_], width_, end);
      }
      add_outer_products(picked.data(), (end - picked.data()) / width_, width_, gram);
    };
    if (offers.empty()) {
      add_outer_products(x.data(), count, width_, gram_.data());
    } else {
      add_rows_if(gram_.data(), [](Offer offered) { return !offered; });
      for (int a = 0; a < n_targets_; ++a) {
        add_rows_if(&own_grams_[a * gram_.size()], [a](Offer some) { return some && some[a]; });
      }
    }
    gemm('N', 'T', width_, n_targets_, count, x.data(), width_, y.data(), n_targets_, 1.0,
         moments_.data(), width_);
    rows_ += count;
    factored_ = false;
  }

  // As if the rows so far had come in the new frame.
  void convert(const Move& move) {
    convert_moments(moments_, width_, move);
    convert_gram(gram_.data(), move);
    for (std::size_t first = 0; first < own_grams_.size(); first += gram_.size()) {
      convert_gram(&own_grams_[first], move);
    }
    factored_ = false;
  }

  // With more features, which were 0 in the rows so far.
  NormalEquations widened(int width) const {
    NormalEquations wide(width, n_targets_, penalty_);
    wide.rows_ = rows_, wide.weight_ = weight_;
    wide.moments_ = widened_rows(moments_, width_, width);
    const auto widen_gram = [&](const double* from, double* to) {
      widen_rows(from, width_ - 1, width_, width, to);
      to[wide.gram_.size() - 1] = from[gram_.size() - 1];
    };
    widen_gram(gram_.data(), wide.gram_.data());
    if (!own_grams_.empty()) wide.own_grams_.resize(n_targets_ * wide.gram_.size());
    for (int a = 0; a < n_targets_ && !own_grams_.empty(); ++a) {
      widen_gram(&own_grams_[a * gram_.size()], &wide.own_grams_[a * wide.gram_.size()]);
    }
    return wide;
  }

  Matrix solve(Matrix moments) {
    if (!factored_) factorize();
    const std::size_t count = factors_.size() / gram_.size();
    for (std::size_t i = 0; i < count; ++i) {
      cholesky_solve(&factors_[i * gram_.size()], width_, &moments[i * width_], n_targets_ / count);
    }
    return moments;
  }

  void serialize(Archive& archive) {
    archive.count("rows", rows_);
    archive.value("weight", weight_);
    archive.array("gram", gram_.data(), gram_.size());
    archive.vector("own_grams", own_grams_);
    archive.array("moments", moments_.data(), moments_.size());
    archive.require(own_grams_.empty() || own_grams_.size() == n_targets_ * gram_.size(),
                    "own_grams", "has the wrong size");
  }

 private:
  // It has only its lower triangle.
  void convert_gram(double* gram, const Move& move) const {
    const auto at = [&](std::size_t i, std::size_t k) -> double& {
      return gram[std::min(i, k) * width_ + std::max(i, k)];
    };
    const std::size_t j = move.place, last = width_ - 1;
    const double square = at(j, j), sum = at(j, last);
    for (std::size_t k = 0; k <= last; ++k)
      at(j, k) = move.factor * at(j, k) + move.shift * at(k, last);
    at(j, j) = move.factor * (move.factor * square + move.shift * sum) + move.shift * at(j, last);
  }

  void factorize() {
    factors_ = own_grams_;
    if (factors_.empty()) factors_.resize(gram_.size());
    for (std::size_t first = 0; first < factors_.size(); first += gram_.size()) {
      double* factor = &factors_[first];
      std::transform(gram_.begin(), gram_.end(), factor, factor, std::plus());
      penalize(factor);
      if (!cholesky(factor, width_)) {
        throw std::runtime_error("the linear oracle's equations are singular; raise ridge");
      }
    }
    factored_ = true;
  }

  void penalize(double* gram) const {
    const double own_weight = std::max(gram[gram_.size() - 1], 1.0);
    // The jitter outweighs the rounding in a long history's collinear columns.
    const double jitter = 1e-9 * own_weight;
    const double penalty = penalty_ * std::max(weight_, 1.0) / std::max<std::int64_t>(rows_, 1);
    for (int j = 0; j < width_; ++j) {
      gram[j * (width_ + std::size_t{1})] += j + 1 < width_ ? penalty + jitter : jitter;
    }
  }

  int width_;
  int n_targets_;
  double penalty_;
  std::int64_t rows_ = 0;
  double weight_ = 0;              // of all the rows
  std::vector<double> gram_;       // of the rows that have every target
  std::vector<double> own_grams_;  // for each target, of its other rows; empty if there are none
  Matrix moments_;
  std::vector<double> factors_;  // one, or one for each target
  bool factored_ = false;
  struct {
    std::vector<double> features, targets, picked;
  } block_;  // scratch of `add`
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

  void convert(const Move& move, int width) {
    for (auto& half : halves_) convert_moments(half, width, move);
  }

  CorrectionFilter widened(int width, int wider) const {
    CorrectionFilter wide;
    for (const int half : {0, 1}) wide.halves_[half] = widened_rows(halves_[half], width, wider);
    return wide;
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
