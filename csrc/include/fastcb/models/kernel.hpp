// A sparse Gaussian process for each action's logit: the linear terms plus a kernel on landmarks.
//
// Good landmarks and widths depend on rewards not yet seen, and changing them voids what was
// learned. So the model remembers its first rounds, and each time their number doubles it chooses
// both afresh and learns those rounds again.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "fastcb/models/landmarks.hpp"
#include "fastcb/models/second_order.hpp"

namespace fastcb {

class KernelModel final : public SecondOrderModel {
 public:
  static constexpr std::int64_t kMaxLandmarks = 2048;

  KernelModel(Shape shape, std::int64_t n_landmarks)
      : SecondOrderModel(shape, Link::kLogistic,
                         shape.n_features + 1 +
                             in_range("n_landmarks", n_landmarks, std::int64_t{1}, kMaxLandmarks)),
        n_features_(shape.n_features),
        landmarks_(n_features_, n_landmarks),
        row_(shape.n_actions, n_features_),
        contexts_(n_features_) {
    posteriors_.restart(prior_without_landmarks());
  }

  void learn(const Row& x, int action, double reward, double weight = 1) override {
    const double predicted = 1 / (1 + std::exp(-scores(x)[action]));
    if (!settled_) {
      contexts_.append(x.values());
      actions_.push_back(action);
      rewards_.push_back(reward);
      errors_.push_back(reward - predicted);
    }
    SecondOrderModel::learn(x, action, reward, weight);
    const std::size_t rounds = contexts_.rows();
    if (rounds >= kFirstRefit && (rounds & (rounds - 1)) == 0) refit();
    if (rounds >= kLastRefit) settle();
  }

  void serialize(Archive& archive) override {
    archive.value("settled", settled_);
    archive.history("contexts", contexts_);
    archive.vector("actions", actions_);
    archive.vector("rewards", rewards_);
    archive.vector("errors", errors_);
    archive.part("landmarks", landmarks_);
    if (archive.loading()) {
      check_memory(archive);
      Covariance of_saved_size = prior_without_landmarks();
      for (std::size_t l = 0; l < landmarks_.size(); ++l) of_saved_size.append(1);
      posteriors_.restart(of_saved_size);
    }
    SecondOrderModel::serialize(archive);
  }

 private:
  static constexpr std::size_t kFirstRefit = 16, kLastRefit = 4096;
  // The prior variances of a logit's three parts.
  static constexpr double kLinearVariance = 10, kInterceptVariance = 4, kKernelVariance = 100;
  // The kernel's variance instead, where it lowers the log loss by this much.
  static constexpr double kFaintKernelVariance = 0.3, kDecisiveEvidence = 10;
  // Two rows at the mean squared distance have a kernel of exp(-kSharpness).
  static constexpr double kSharpness = 2;
  // What every feature weighs, beside a relevance that averages 1.
  static constexpr double kBaseRelevance = 0.1;
  // The share of a landmark's variance that the earlier ones must leave unexplained.
  static constexpr double kMinNovelty = 0.003;
  // The rounds that tell the features' relevance and spread.
  static constexpr std::size_t kSample = 512;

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

  [[gnu::noinline]] void refit() {
    landmarks_.restart(learned_scales());
    const Covariance prior = choose_landmarks();
    // Where rewards are noisy or linear, a freer kernel would only chase the noise.
    const double faint_loss = replay(prior, kFaintKernelVariance);
    const double loss = replay(prior, kKernelVariance);
    if (faint_loss + kDecisiveEvidence < loss) replay(prior, kFaintKernelVariance);
  }

  // Learns the remembered rounds from scratch. Returns the log loss of predicting each one before
  // learning it.
  double replay(Covariance prior, double kernel_variance) {
    for (std::size_t j = n_features_ + 1; j < prior.size(); ++j) {
      prior.diagonal()[j] *= kernel_variance;
    }
    posteriors_.restart(prior);
    double loss = 0;
    for (std::size_t i = 0; i < contexts_.rows(); ++i) {
      write_features(contexts_[i]);
      posteriors_.score(z_.data());
      const double logit = std::clamp(posteriors_.scores()[actions_[i]], -30.0f, 30.0f);
      loss += std::log1p(std::exp(logit)) - rewards_[i] * logit;
      posteriors_.learn(z_.data(), actions_[i], rewards_[i]);
    }
    return loss;
  }

  // A feature weighs in the distance by the root mean square of the logit's slope along it: the
  // diagonal of the average gradient outer product.
  std::vector<double> learned_scales() {
    const std::size_t d = n_features_, count = std::min(contexts_.rows(), kSample);
    std::vector<double> weights(d), slopes(d), means(d), squares(d);
    for (std::size_t k = 0; k < count; ++k) {
      const std::size_t i = k * contexts_.rows() / count;
      write_features(contexts_[i]);
      const double* mean = posteriors_.mean(actions_[i]);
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

  // The remembered rounds in a random order, those predicted worst tending to come first.
  std::vector<std::pair<double, std::size_t>> candidates() const {
    Random random(errors_.size());
    std::vector<std::pair<double, std::size_t>> order;
    for (std::size_t i = 0; i < errors_.size(); ++i) {
      order.emplace_back(-std::log1p(-random.uniform()) / (errors_[i] * errors_[i] + 0.01), i);
    }
    std::sort(order.begin(), order.end());
    order.resize(std::min(order.size(), 4 * landmarks_.capacity()));
    return order;
  }

  // Returns the prior, for a kernel of variance 1. Its weights have the inverse of the landmarks'
  // Gram matrix for their covariance, which equals Nystroem features and spares each round their
  // whitening.
  Covariance choose_landmarks() {
    Covariance prior = prior_without_landmarks();
    Covariance::Work work(capacity());
    for (const auto& [key, i] : candidates()) {
      if (landmarks_.size() == landmarks_.capacity()) break;
      write_features(contexts_[i]);
      std::fill_n(z_.begin(), n_features_ + 1, 0.0f);
      const double pivot = 1 - prior.project(z_.data(), work);
      if (!(pivot > kMinNovelty)) continue;
      prior.append_precision(pivot, work);
      landmarks_.add_measured();
    }
    return prior;
  }

  void settle() {
    settled_ = true;
    contexts_ = History<double>(n_features_);
    actions_.clear();
    rewards_.clear();
    errors_.clear();
  }

  void check_memory(const Archive& archive) const {
    const std::size_t rounds = contexts_.rows();
    archive.require(rounds < kLastRefit && actions_.size() == rounds && rewards_.size() == rounds &&
                        errors_.size() == rounds && !(settled_ && rounds),
                    "contexts", "has the wrong size");
    archive.require(all_within(contexts_[0], FCB_FLOAT64, rounds * n_features_,
                               -kMaxFeatureMagnitude, kMaxFeatureMagnitude),
                    "contexts", "is out of range");
    archive.require(all_within(rewards_.data(), FCB_FLOAT64, rounds, 0, 1), "rewards",
                    "is out of range");
    for (const Action action : actions_) {
      archive.require(action < shape().n_actions, "actions", "is out of range");
    }
  }

  int n_features_;
  Landmarks landmarks_;
  Row row_;
  std::uint8_t settled_ = false;
  // The rounds so far, until the last refit.
  History<double> contexts_;
  std::vector<Action> actions_;
  std::vector<double> rewards_, errors_;
};

}  // namespace fastcb
