// A sparse Gaussian process for each action's logit: the linear terms plus a kernel on landmarks.
//
// Good landmarks and widths depend on rewards not yet seen, and changing them voids what was
// learned. So the model keeps a sample of its rounds, and each time their number doubles it chooses
// both afresh and learns the sample again. It settles once the sample is full, unless it has a
// half-life: it then goes on, at least every two half-lives.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "fastcb/models/coreset.hpp"
#include "fastcb/models/landmarks.hpp"
#include "fastcb/models/second_order.hpp"

namespace fastcb {

class KernelModel final : public SecondOrderModel {
 public:
  static constexpr std::int64_t kMaxLandmarks = 2048;

  explicit KernelModel(Shape shape, std::int64_t n_landmarks = 256, HalfLife half_life = {})
      : SecondOrderModel(shape, Link::kLogistic, half_life,
                         shape.n_features + 1 +
                             in_range("n_landmarks", n_landmarks, std::int64_t{1}, kMaxLandmarks)),
        n_features_(shape.n_features),
        landmarks_(n_features_, n_landmarks),
        row_(n_features_),
        coreset_(n_features_, sample_size(half_life), half_life),
        prior_(prior_without_landmarks()) {
    posteriors_.restart(prior_);
  }

  void learn(const Row& x, int action, double reward, double weight = 1) override {
    const double error = reward - sigmoid(scores(x)[action]);
    const double variance = absorb(x, action, reward, weight);
    posteriors_.fade(kept_);
    if (next_refit_ == kSettled) return;
    // The rounds that moved the model most are the ones to learn again.
    const double importance = std::sqrt(std::clamp(variance, 1e-9, 3.0)) * (std::fabs(error) + 0.1);
    coreset_.offer({x.values(), action, reward, weight}, importance);
    if (coreset_.time() >= next_refit_) refit();
  }

  void serialize(Archive& archive) override {
    archive.count("next_refit", next_refit_);
    coreset_.serialize(archive, shape().n_actions);
    archive.part("landmarks", landmarks_);
    if (archive.loading()) {
      prior_ = prior_without_landmarks();
      for (std::size_t l = 0; l < landmarks_.size(); ++l) prior_.append(1);
      posteriors_.restart(prior_);
    }
    archive.part("prior", prior_);
    SecondOrderModel::serialize(archive);
  }

 private:
  using Rounds = std::vector<Coreset::Round>;

  static constexpr std::int64_t kFirstRefit = 16, kMostRounds = 4096, kSettled = 0;
  // The prior variances of a logit's three parts.
  static constexpr double kLinearVariance = 10, kInterceptVariance = 4, kKernelVariance = 100;
  // The kernel's variance instead, where it lowers the log loss by this much.
  static constexpr double kFaintKernelVariance = 0.3, kDecisiveEvidence = 10;
  // Two rows at the mean squared distance have a kernel of exp(-kSharpness).
  static constexpr double kSharpness = 2;
  // What every feature weighs, beside a relevance that averages 1.
  static constexpr double kBaseRelevance = 0.1;
  // What every round weighs as a candidate for a landmark, beside its squared error.
  static constexpr double kBaseNeed = 0.003;
  // The share of a landmark's variance that the earlier ones must leave unexplained.
  static constexpr double kMinNovelty = 0.003;
  // The rounds that tell the features' relevance and spread.
  static constexpr std::size_t kSample = 512;

  static double sigmoid(double logit) { return 1 / (1 + std::exp(-logit)); }

  static double updates_of(HalfLife half_life) { return M_LN2 * half_life.remembered(HUGE_VAL); }

  static std::size_t sample_size(HalfLife half_life) {
    return std::clamp<double>(4 * updates_of(half_life), 64, kMostRounds);
  }

  Covariance prior() const override { return prior_; }

  void on_restart(float first_score) override {
    coreset_.clear();
    next_refit_ = kFirstRefit;
    SecondOrderModel::on_restart(first_score);
  }

  // The standardiser knows a row by its stamp, so new and remembered contexts share one Row.
  void write_features(const Row& x) override { write_features(x.values()); }

  void write_features(const double* context) {
    row_.read(dense(context, n_features_));
    SecondOrderModel::write_features(row_);
    float* end =
        std::copy_n(landmarks_.measure(z_.data()), landmarks_.size(), &z_[n_features_ + 1]);
    std::fill_n(end, kPadding, 0.0f);
  }

  std::size_t capacity() const { return n_features_ + 1 + landmarks_.capacity(); }

  Covariance prior_without_landmarks() const {
    return linear_prior(capacity(), n_features_, kLinearVariance / n_features_, kInterceptVariance);
  }

  double logit(const Coreset::Round& round) {
    write_features(round.context);
    posteriors_.score(z_.data());
    return std::clamp(posteriors_.scores()[round.action], -30.0f, 30.0f);
  }

  [[gnu::noinline]] void refit() {
    const std::int64_t time = coreset_.time();
    const double wait = std::min<double>(time, 2 * updates_of(half_life()));
    next_refit_ = time + std::max<std::int64_t>(kFirstRefit, std::llround(wait));
    relearn(coreset_.rounds());
    if (time >= kMostRounds && !half_life().forgets()) {
      next_refit_ = kSettled;
      coreset_.clear();
    }
  }

  void relearn(Rounds rounds) {
    if (rounds.empty()) return posteriors_.restart(prior_);
    std::vector<double> needs;  // for a landmark
    for (Coreset::Round& round : rounds) {
      const double error = round.reward - sigmoid(logit(round));
      needs.push_back(round.weight * (error * error + kBaseNeed));
      // The rounds that were dropped speak through the predictions that they taught.
      round.reward -= round.borrowed / round.weight * error;
    }
    const Covariance unit_prior = choose_landmarks(rounds, needs);
    // Where rewards are noisy or linear, a freer kernel would only chase the noise.
    const double faint_loss = replay(rounds, unit_prior, kFaintKernelVariance);
    const double loss = replay(rounds, unit_prior, kKernelVariance);
    if (faint_loss + kDecisiveEvidence < loss) replay(rounds, unit_prior, kFaintKernelVariance);
  }

  // Learns the rounds from scratch. Returns the log loss of predicting each one before learning it.
  double replay(const Rounds& rounds, const Covariance& unit_prior, double kernel_variance) {
    prior_ = unit_prior;
    for (std::size_t j = n_features_ + 1; j < prior_.size(); ++j) {
      prior_.diagonal()[j] *= kernel_variance;
    }
    posteriors_.restart(prior_);
    double loss = 0;
    for (const Coreset::Round& round : rounds) {
      const double score = logit(round);
      loss += round.weight * (std::log1p(std::exp(score)) - round.reward * score);
      posteriors_.learn(z_.data(), round.action, round.reward, round.weight);
    }
    return loss;
  }

  // A feature weighs in the distance by the root mean square of the logit's slope along it: the
  // diagonal of the average gradient outer product.
  std::vector<double> learned_scales(const Rounds& rounds) {
    const std::size_t d = n_features_, count = std::min(rounds.size(), kSample);
    std::vector<double> weights(d), slopes(d), means(d), squares(d);
    for (std::size_t k = 0; k < count; ++k) {
      const Coreset::Round& round = rounds[k * rounds.size() / count];
      write_features(round.context);
      const double* mean = posteriors_.mean(round.action);
      landmarks_.gradient(mean + d + 1, slopes.data());
      for (std::size_t j = 0; j < d; ++j) {
        weights[j] += (mean[j] + slopes[j]) * (mean[j] + slopes[j]);
        means[j] += z_[j] / static_cast<double>(count);
        squares[j] += z_[j] * z_[j] / static_cast<double>(count);
      }
    }
    for (double& weight : weights) weight = std::sqrt(weight);
    const double total = std::accumulate(weights.begin(), weights.end(), 1e-30);
    double mean_squared_distance = 0;
    for (std::size_t j = 0; j < d; ++j) {
      weights[j] = kBaseRelevance + d * weights[j] / total;
      mean_squared_distance += 2 * weights[j] * (squares[j] - means[j] * means[j]);
    }
    const double factor = kSharpness / std::max(mean_squared_distance, kBaseRelevance);
    for (double& weight : weights) weight = std::sqrt(factor * weight);
    return weights;
  }

  // The rounds in a random order, those predicted worst tending to come first.
  std::vector<std::pair<double, std::size_t>> candidates(const std::vector<double>& needs) const {
    Random random(coreset_.time());
    std::vector<std::pair<double, std::size_t>> order;
    for (std::size_t i = 0; i < needs.size(); ++i) {
      // A damaged state can make a need NaN, which would derail the sort.
      if (needs[i] > 0) order.emplace_back(-std::log1p(-random.uniform()) / needs[i], i);
    }
    std::sort(order.begin(), order.end());
    order.resize(std::min(order.size(), 4 * landmarks_.capacity()));
    return order;
  }

  // Returns the prior, for a kernel of variance 1. Its weights have the inverse of the landmarks'
  // Gram matrix for their covariance, which equals Nystroem features and spares each round their
  // whitening.
  Covariance choose_landmarks(const Rounds& rounds, const std::vector<double>& needs) {
    Covariance prior = prior_without_landmarks();
    Covariance::Work work(capacity());
    const auto order = candidates(needs);
    // Until the replay the landmarks do not fit the posteriors, so nothing may allocate.
    landmarks_.restart(learned_scales(rounds));
    for (const auto& [key, i] : order) {
      if (landmarks_.size() == landmarks_.capacity()) break;
      write_features(rounds[i].context);
      std::fill_n(z_.begin(), n_features_ + 1, 0.0f);
      const double pivot = 1 - prior.project(z_.data(), work);
      if (!(pivot > kMinNovelty)) continue;
      prior.append_precision(pivot, work);
      landmarks_.add_measured();
    }
    return prior;
  }

  int n_features_;
  Landmarks landmarks_;
  Row row_;
  Coreset coreset_;
  Covariance prior_;
  std::int64_t next_refit_ = kFirstRefit;
};

}  // namespace fastcb
