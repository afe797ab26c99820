// Finds a kernel's widths and landmarks, a round at a time. It surveys the rounds, and then tries
// them as candidates, those predicted worst tending to come first.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "fastcb/base/random.hpp"
#include "fastcb/features/bumps.hpp"
#include "fastcb/models/covariance.hpp"

namespace fastcb {

class LandmarkSearch {
 public:
  LandmarkSearch(std::size_t capacity, std::size_t dimensions, std::uint64_t seed)
      : random_(seed), sums_(3, dimensions), bumps_(capacity, dimensions) {}

  const Bumps& bumps() const { return bumps_; }
  Bumps& bumps() { return bumps_; }

  // The inverse of the landmarks' Gram matrix. As the covariance of the bumps' weights it equals
  // Nystroem features, and spares each round their whitening.
  const Covariance& prior() const { return prior_; }

  // The round of this time is wanted as a landmark in proportion to `need`.
  void nominate(std::int64_t time, double need) {
    const double key = -std::log1p(-random_.uniform()) / need;
    // A damaged state can make a need NaN, which would derail the sort.
    if (std::isfinite(key) && key >= 0) candidates_.push_back({key, time});
  }

  // Notes a row, and the logit's slopes there.
  void measure(const float* z, const double* slopes) {
    ++rows_;
    for (std::size_t j = 0; j < sums_.width(); ++j) {
      sums_[kSquaredSlopes][j] += slopes[j] * slopes[j];
      sums_[kValues][j] += z[j];
      sums_[kSquares][j] += z[j] * z[j];
    }
  }

  void end_survey(const Frames& frames) {
    set_scales(frames);
    std::stable_sort(candidates_.rbegin(), candidates_.rend(),
                     [](const Candidate& a, const Candidate& b) { return a.key < b.key; });
    const std::size_t tried = std::min(candidates_.size(), kTries * bumps_.capacity());
    candidates_.erase(candidates_.begin(), candidates_.end() - tried);
  }

  bool is_over() const { return candidates_.empty() || bumps_.count() == bumps_.capacity(); }

  // The time of the next round to try.
  std::int64_t take_candidate() {
    const std::int64_t time = candidates_.back().time;
    candidates_.pop_back();
    return time;
  }

  // Makes a landmark of the row, unless the others nearly explain it. `z` has room to be extended.
  void consider(float* z, Covariance::Work& work) {
    bumps_.extend(z);
    work.reserve(bumps_.count() + 1);
    const double novelty = 1 - prior_.project(z + bumps_.dimensions(), work);
    if (!(novelty > kMinNovelty)) return;
    prior_.append_precision(novelty, work);
    bumps_.add(z);
  }

  // As for Bumps.
  template <class Tell>
  void insert(const Insertion& columns, Tell tell) {
    sums_.reserve(sums_.rows(), columns.width);
    bumps_.insert(columns, tell);
    sums_.insert(columns);
  }

  void serialize(Archive& archive, std::size_t dimensions) {
    archive.part("random", random_);
    archive.count("rows", rows_);
    if (archive.loading()) sums_.reset(sums_.rows(), dimensions);
    sums_.serialize(archive, "sums", 0, sums_.rows());
    std::int64_t count = candidates_.size();
    archive.value("candidates", count, 0, std::numeric_limits<std::uint16_t>::max());
    candidates_.resize(count);
    archive.members("keys", candidates_, &Candidate::key, 0, HUGE_VAL);
    archive.members("times", candidates_, &Candidate::time, 0, HUGE_VAL);
    bumps_.serialize(archive, dimensions);
    archive.part("prior", prior_, bumps_.count());
  }

 private:
  // Two rows at the mean squared distance have a kernel of exp(-kSharpness).
  static constexpr double kSharpness = 2;
  // What every feature weighs, beside a relevance that averages 1.
  static constexpr double kBaseRelevance = 0.1;
  // The share of a landmark's variance that the earlier ones must leave unexplained.
  static constexpr double kMinNovelty = 0.003;
  static constexpr std::size_t kTries = 4;  // for each landmark

  enum Sum { kSquaredSlopes, kValues, kSquares };

  struct Candidate {
    double key;
    std::int64_t time;
  };

  // A feature weighs in the distance by the root mean square of the logit's slope along it: the
  // diagonal of the average gradient outer product.
  void set_scales(const Frames& frames) {
    const std::size_t d = sums_.width();
    std::vector<double> weights(d);
    for (std::size_t j = 0; j < d; ++j) weights[j] = std::sqrt(sums_[kSquaredSlopes][j]);
    const double total = std::accumulate(weights.begin(), weights.end(), 1e-30);
    const double rows = std::max<double>(rows_, 1);
    double varying = 0, mean_squared_distance = 0;
    for (std::size_t j = 0; j < d; ++j) varying += frames.varies(j);
    for (std::size_t j = 0; j < d; ++j) {
      const double mean = sums_[kValues][j] / rows;
      weights[j] = kBaseRelevance + varying * weights[j] / total;
      mean_squared_distance += 2 * weights[j] * (sums_[kSquares][j] / rows - mean * mean);
    }
    const double factor = kSharpness / std::max(mean_squared_distance, kBaseRelevance);
    for (std::size_t j = 0; j < d; ++j) bumps_.scales()[j] = std::sqrt(factor * weights[j]);
  }

  Random random_;
  std::int64_t rows_ = 0;  // in the sums
  Table<double> sums_;
  std::vector<Candidate> candidates_;  // after the survey, the next one is the last
  Bumps bumps_;
  Covariance prior_;
};

}  // namespace fastcb
