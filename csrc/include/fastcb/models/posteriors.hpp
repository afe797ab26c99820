// For each action, a Gaussian belief about the weights of one feature vector `z`.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "fastcb/models/covariance.hpp"
#include "fastcb/models/model.hpp"

namespace fastcb {

class Posteriors {
 public:
  // `restart` comes next, with a prior of this capacity.
  Posteriors(Link link, std::size_t n_actions, std::size_t capacity)
      : link_(link),
        first_score_(link == Link::kIdentity ? 0.5f : 0),
        capacity_(capacity),
        n_actions_(checked(n_actions)),
        work_(capacity),
        unit_(padded(capacity)) {
    prior_variances_.reserve(capacity);
    make_room(n_actions);
  }

  // Forgets everything: each action's weights have mean 0 and this covariance.
  void restart(const Covariance& prior) {
    covariances_.assign(n_actions_, prior);
    size_ = prior.size();
    length_ = padded(size_);
    prior_variances_.assign(prior.diagonal(), prior.diagonal() + size_);
    inflation_ = 1;
    std::fill(means_.begin(), means_.end(), 0.0);
    std::fill(rounded_means_.begin(), rounded_means_.end(), 0.0f);
    for (std::size_t a = 0; a < n_actions_; ++a) set_usual_variance(a, 0);
  }

  // What an untrained action scores. `restart` comes next.
  void set_first_score(float score) { first_score_ = score; }

  // Adds actions, up to `n_actions` in all. `prior` is that of the last restart.
  void resize(std::size_t n_actions, const Covariance& prior) {
    make_room(checked(n_actions));
    covariances_.resize(n_actions, prior);
    while (n_actions_ < n_actions) set_usual_variance(n_actions_++, 0);
  }

  // `z` is padded with zeros.
  void score(const float* z) {
    FASTCB_KERNEL(all_products(rounded_means_.data(), n_actions_, z, length_, products_.data()));
    for (std::size_t a = 0; a < whole_panels(n_actions_); ++a) {
      scores_[a] = first_score_ + tempers_[a] * products_[a];
    }
  }

  const float* scores() const { return scores_.data(); }

  double variance(const float* z, int action) {
    return tempers_[action] * tempers_[action] * project(z, action);
  }

  const float* variances(const float* z) {
    for (std::size_t a = 0; a < n_actions_; ++a) variances_[a] = variance(z, a);
    return variances_.data();
  }

  // `z` is what was last scored, and the round counts `weight` times. Returns the variance of the
  // action's score before the round.
  double learn(const float* z, int action, double reward, double weight = 1) {
    const double variance = project(z, action), product = products_[action];
    weight = std::min(weight, kMaxWeight);
    take(action, link_ == Link::kIdentity
                     ? gaussian_step(reward - first_score_ - product, variance, weight)
                     : logistic_steps(product, variance, reward, weight));
    const double usual =
        usual_variances_[action] > 0 ? usual_variances_[action] : kFirstUsualVariance;
    set_usual_variance(action, usual + kUsualVarianceRate * (variance - usual));
    return tempers_[action] * tempers_[action] * variance;
  }

  // Keeps this share of every precision, the prior's included: a restart must follow in time.
  void fade(double kept) { inflation_ /= kept; }

  // Keeps this share of what the rounds so far have taught, for a prior of independent weights.
  // The prior fades too, but is made whole each time that half of it is gone.
  void forget(double kept) {
    fade(kept);
    if (inflation_ >= 2) restore_prior();
  }

  // Fills `weights`, so that a score is their product with z plus what this returns.
  float write_weights(int action, float* weights) const {
    const float temper = tempers_[action];
    for (std::size_t j = 0; j < size_; ++j) weights[j] = temper * mean(action)[j];
    return first_score_;
  }

  // A linear map of z, under which inner products are the covariances of scores.
  void whiten(const float* z, int action, float* out) {
    project(z, action);
    const float temper = tempers_[action];
    const double* diagonal = covariances_[action].diagonal();
    for (std::size_t j = 0; j < size_; ++j) {
      out[j] = temper * work_.f[j] * std::sqrt(static_cast<float>(inflation_ * diagonal[j]));
    }
  }

  const double* mean(int action) const { return &means_[action * length_]; }

  // To load, first restart with a prior of the saved size.
  void serialize(Archive& archive) {
    archive.matrix("means", means_.data(), n_actions_, size_, length_);
    archive.array("usual_variances", usual_variances_.data(), n_actions_);
    archive.value("inflation", inflation_);
    archive.require(inflation_ >= 1, "inflation", "is below 1");
    Covariance::serialize(archive, covariances_.data(), n_actions_);
    if (!archive.loading()) return;
    for (std::size_t a = 0; a < n_actions_; ++a) {
      archive.require(usual_variances_[a] >= 0, "usual_variances", "is negative");
      set_usual_variance(a, usual_variances_[a]);
      move(a, 0);
    }
  }

 private:
  static constexpr double kFirstUsualVariance = 10;
  static constexpr double kUsualVarianceRate = 0.1;
  static constexpr double kMaxWeight = 1e12;
  static constexpr int kMaxSteps = 256;

  // The mean moves by size * Pz, and P's inverse grows by precision * zz'.
  struct Step {
    double size, precision;
  };

  std::size_t checked(std::size_t n_actions) const {
    const double each = Covariance::bytes(capacity_) + 12.0 * padded(capacity_);
    check_state_size("a second-order model", (n_actions + 1) * each);
    return n_actions;
  }

  void make_room(std::size_t n_actions) {
    means_.resize(n_actions * padded(capacity_));
    rounded_means_.resize(whole_panels(n_actions) * padded(capacity_));
    usual_variances_.resize(n_actions);
    for (auto* each : {&tempers_, &products_, &scores_, &variances_}) {
      each->resize(padded(n_actions));
    }
  }

  // Returns the variance of z'w, and readies `take`.
  double project(const float* z, std::size_t action) {
    return inflation_ * covariances_[action].project(z, work_);
  }

  void take(std::size_t action, Step step) {
    covariances_[action].observe(inflation_ * step.precision, work_);
    move(action, inflation_ * step.size);
  }

  static Step gaussian_step(double residual, double variance, double precision) {
    return {precision * residual / (1 + precision * variance), precision};
  }

  // The mean of sigmoid(s) over a Gaussian s is close to sigmoid(temper * its mean) (MacKay, 1992).
  static double temper(double variance) { return 1 / std::sqrt(1 + M_PI / 8 * variance); }

  double predicted(float s) const {
    return 1 / (1 + std::exp(-std::clamp(first_score_ + s, -30.0f, 30.0f)));
  }

  // Matches the moments of the tempered likelihood, with its curvature taken at the new mean.
  // `shrinkage * variance` is at most 2 / pi, so the precision is finite and not negative.
  Step logistic_step(double logit, double variance, double reward, double weight) const {
    const double t = temper(variance);
    const double size = weight * t * (reward - predicted(t * logit));
    const double p = predicted(t * (logit + variance * size));
    const double shrinkage = t * t * p * (1 - p);
    return {size, weight * shrinkage / (1 - shrinkage * variance)};
  }

  Step logistic_steps(double logit, double variance, double reward, double weight) const {
    return weight <= 1 ? logistic_step(logit, variance, reward, weight)
                       : repeated_steps(logit, variance, reward, weight);
  }

  // Repeats of one round change the belief only along z, so they are followed in scalars. A step
  // takes as many at once as move the tempered logit by a quarter, and so cannot pass the reward.
  [[gnu::noinline]] Step repeated_steps(double logit, double variance, double reward,
                                        double weight) const {
    Step total{0, 0};
    for (int i = 0; i < kMaxSteps && weight > 0; ++i) {
      const double left = 1 / (1 + total.precision * variance);  // of the variance
      const double now = logit + variance * total.size;
      const double t = temper(left * variance), p = predicted(t * now);
      const double pace = t * t * left * variance * std::max(std::fabs(reward - p), p * (1 - p));
      const double repeats = std::min(weight, std::max(1.0, 0.25 / pace));
      const Step step = logistic_step(now, left * variance, reward, repeats);
      total = {total.size + left * step.size, total.precision + step.precision};
      weight -= repeats;
    }
    return total;
  }

  // Observing that each weight is 0 gives back the precision that the prior has lost.
  [[gnu::noinline]] void restore_prior() {
    const double inflation = std::exchange(inflation_, 1);
    for (std::size_t a = 0; a < n_actions_; ++a) {
      double *mean = &means_[a * length_], *diagonal = covariances_[a].diagonal();
      for (std::size_t j = 0; j < size_; ++j) diagonal[j] *= inflation;
      for (std::size_t j = 0; j < size_; ++j) {
        unit_[j] = 1;
        const double lost = (1 - 1 / inflation) / prior_variances_[j];
        take(a, gaussian_step(-mean[j], project(unit_.data(), a), lost));
        unit_[j] = 0;
      }
      covariances_[a].drop_faint_entries();
      for (std::size_t j = 0; j < size_; ++j) mean[j] = std::fabs(mean[j]) < 1e-20 ? 0 : mean[j];
      move(a, 0);
    }
  }

  // Each action's variance at z would cost a pass over its covariance, so logits are tempered by
  // the variance that the action met in its recent updates. One bad start then cannot bury it.
  // Before its first update this is 0, which leaves a new action all of the prior's variance.
  void set_usual_variance(std::size_t action, double variance) {
    usual_variances_[action] = variance;
    tempers_[action] = link_ == Link::kLogistic ? temper(variance) : 1;
  }

  void move(std::size_t action, double size) {
    const std::size_t place = action % kPanel;
    FASTCB_KERNEL(move_mean(&means_[action * length_], length_, size, work_.gain.data(),
                            &rounded_means_[(action - place) * length_ + place * kPadding]));
  }

  Link link_;
  float first_score_;
  std::size_t capacity_, n_actions_;
  std::size_t size_ = 0, length_ = 0;  // of z, without and with its padding
  Covariance::Work work_;
  Buffer<float> unit_;
  std::vector<Covariance> covariances_;
  double inflation_ = 1;  // multiplies them all, so that fading costs nothing
  std::vector<double> prior_variances_;
  // Late steps are too small for float32 to add up, but it is enough to score with.
  Buffer<double> means_;
  Buffer<float> rounded_means_;
  std::vector<double> usual_variances_;
  Buffer<float> tempers_, products_, scores_, variances_;
};

}  // namespace fastcb
