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
        n_actions_(checked(n_actions, capacity)),
        work_(capacity),
        means_(n_actions * padded(capacity)),
        rounded_means_(whole_panels(n_actions) * padded(capacity)),
        usual_variances_(n_actions),
        tempers_(padded(n_actions)),
        products_(padded(n_actions)),
        scores_(padded(n_actions)),
        variances_(padded(n_actions)) {}

  // Forgets everything: each action's weights have mean 0 and this covariance.
  void restart(const Covariance& prior) {
    covariances_.assign(n_actions_, prior);
    size_ = prior.size();
    length_ = padded(size_);
    std::fill(means_.begin(), means_.end(), 0.0);
    std::fill(rounded_means_.begin(), rounded_means_.end(), 0.0f);
    for (std::size_t a = 0; a < n_actions_; ++a) set_usual_variance(a, kFirstUsualVariance);
  }

  // `z` is padded with zeros.
  void score(const float* z) {
    FASTCB_KERNEL(all_products(rounded_means_.data(), n_actions_, z, length_, products_.data()));
    const float centre = link_ == Link::kIdentity ? kMiddle : 0;
    for (std::size_t a = 0; a < whole_panels(n_actions_); ++a) {
      scores_[a] = centre + tempers_[a] * products_[a];
    }
  }

  const float* scores() const { return scores_.data(); }

  const float* variances(const float* z) {
    for (std::size_t a = 0; a < n_actions_; ++a) {
      variances_[a] = tempers_[a] * tempers_[a] * covariances_[a].project(z, work_);
    }
    return variances_.data();
  }

  // `z` is what was last scored.
  void learn(const float* z, int action, double reward) {
    const double variance = covariances_[action].project(z, work_);
    const Step step = link_ == Link::kIdentity
                          ? Step{(reward - kMiddle - products_[action]) / (1 + variance), 1}
                          : logistic_step(products_[action], variance, reward);
    covariances_[action].observe(step.precision, work_);
    move(action, step.size);
    const double usual = usual_variances_[action];
    set_usual_variance(action, usual + kUsualVarianceRate * (variance - usual));
  }

  const double* mean(int action) const { return &means_[action * length_]; }

  // To load, first restart with a prior of the saved size.
  void serialize(Archive& archive) {
    archive.matrix("means", means_.data(), n_actions_, size_, length_);
    archive.array("usual_variances", usual_variances_.data(), n_actions_);
    serialize_covariances(archive);
    if (!archive.loading()) return;
    for (std::size_t a = 0; a < n_actions_; ++a) {
      archive.require(usual_variances_[a] >= 0, "usual_variances", "is negative");
      set_usual_variance(a, usual_variances_[a]);
      move(a, 0);
    }
  }

 private:
  static constexpr double kMiddle = 0.5;  // of the rewards, which the identity link starts from
  static constexpr double kFirstUsualVariance = 10;
  static constexpr double kUsualVarianceRate = 0.1;

  // The mean moves by size * Pz, and P's inverse grows by precision * zz'.
  struct Step {
    double size, precision;
  };

  static std::size_t checked(std::size_t n_actions, std::size_t capacity) {
    check_state_size("a second-order model",
                     (n_actions + 1) * (Covariance::bytes(capacity) + 12.0 * padded(capacity)));
    return n_actions;
  }

  // The mean of sigmoid(s) over a Gaussian s is close to sigmoid(temper * its mean) (MacKay, 1992).
  static double temper(double variance) { return 1 / std::sqrt(1 + M_PI / 8 * variance); }

  // Matches the moments of the tempered likelihood, with its curvature taken at the new mean.
  // `shrinkage * variance` is at most 2 / pi, so the precision is finite and not negative.
  static Step logistic_step(double logit, double variance, double reward) {
    const auto sigmoid = [](float s) { return 1 / (1 + std::exp(-std::clamp(s, -30.0f, 30.0f))); };
    const double t = temper(variance);
    const double size = t * (reward - sigmoid(t * logit));
    const double p = sigmoid(t * (logit + variance * size));
    const double shrinkage = t * t * p * (1 - p);
    return {size, shrinkage / (1 - shrinkage * variance)};
  }

  // Each action's variance at z would cost a pass over its covariance, so logits are tempered by
  // the variance that the action met in its recent updates. One bad start then cannot bury it.
  void set_usual_variance(std::size_t action, double variance) {
    usual_variances_[action] = variance;
    tempers_[action] = link_ == Link::kLogistic ? temper(variance) : 1;
  }

  void move(std::size_t action, double size) {
    const std::size_t place = action % kPanel;
    FASTCB_KERNEL(move_mean(&means_[action * length_], length_, size, work_.gain.data(),
                            &rounded_means_[(action - place) * length_ + place * kPadding]));
  }

  void serialize_covariances(Archive& archive) {
    Buffer<float> triangles(n_actions_ * (size_ * (size_ - 1) / 2));
    Buffer<double> diagonals(n_actions_ * size_);
    const auto copy_all = [&] {
      const auto copy = [&](auto* held, auto*& saved, std::size_t count) {
        archive.loading() ? std::copy_n(saved, count, held) : std::copy_n(held, count, saved);
        saved += count;
      };
      float* entry = triangles.data();
      double* pivot = diagonals.data();
      for (Covariance& covariance : covariances_) {
        covariance.for_each_off_diagonal(
            [&](float* run, std::size_t count) { copy(run, entry, count); });
        copy(covariance.diagonal(), pivot, size_);
      }
    };
    if (!archive.loading()) copy_all();
    archive.array("triangles", triangles.data(), triangles.size());
    archive.array("diagonals", diagonals.data(), diagonals.size());
    archive.require(*std::min_element(diagonals.begin(), diagonals.end()) > 0, "diagonals",
                    "is not positive");
    if (archive.loading()) copy_all();
  }

  Link link_;
  std::size_t n_actions_;
  std::size_t size_ = 0, length_ = 0;  // of z, without and with its padding
  Covariance::Work work_;
  std::vector<Covariance> covariances_;
  // Late steps are too small for float32 to add up, but it is enough to score with.
  Buffer<double> means_;
  Buffer<float> rounded_means_;
  std::vector<double> usual_variances_;
  Buffer<float> tempers_, products_, scores_, variances_;
};

}  // namespace fastcb
