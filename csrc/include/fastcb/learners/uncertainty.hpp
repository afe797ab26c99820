// LinUCB and linear Thompson sampling: rules that explore where the model is unsure.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "fastcb/learners/largest_normal.hpp"
#include "fastcb/learners/model_learner.hpp"

namespace fastcb {

class UncertaintyLearner : public ModelLearner {
 public:
  struct Options {
    std::optional<double> alpha;  // multiplies the model's deviations
    double min_prob = 0;
  };

 protected:
  // Ridge measures deviations in units of the noise, which is at most a half, and the logistic
  // models in logits. So each link has its own default, and Ridge's narrows to the noise seen.
  struct DefaultAlphas {
    double identity, logistic;
  };

  UncertaintyLearner(const Settings& settings, std::shared_ptr<Model> model, const Options& options,
                     DefaultAlphas defaults)
      : ModelLearner(settings, std::move(model), options.min_prob),
        alpha_(model_->link() == Link::kLogistic ? defaults.logistic : defaults.identity),
        follows_noise_(!options.alpha && model_->link() == Link::kIdentity &&
                       !settings.shape.n_action_features),
        widths_(padded(n_actions())) {
    if (options.alpha) alpha_ = in_range("alpha", *options.alpha, 0.0, 1e12);
    if (!model_->has_uncertainty()) {
      refuse("model keeps no covariance, so it lacks the uncertainty that this learner explores ",
             "by; pass Ridge(), Logistic(covariance=\"full\") or Kernel()");
    }
  }

  // For each action, padded: alpha deviations of its score. Valid until the next call.
  const float* widths(const float* variances) {
    // An action that is still at its prior keeps its whole width, however little the noise.
    const float noise = std::max(noise_, kLeastNoise);
    const float alpha = alpha_ * scale_.noise_share();
    for (int a = 0; a < n_actions(); ++a) {
      const float share = noise + (1 - noise) * std::min(variances[a], 1.0f);
      widths_[a] = alpha * std::sqrt(share * variances[a]);
    }
    return widths_.data();
  }

  void on_resize() override {
    widths_.resize(std::max(widths_.size(), padded(n_actions())));
    ModelLearner::on_resize();
  }

 private:
  static constexpr double kLeastNoise = 0.02, kFirstNoiseRounds = 100;

  void learn(const Row& x, const Feedback& feedback) final {
    if (follows_noise_) {
      const float predicted = model_->predict(x).rewards[feedback.action];
      const double error = (scale_.limited(feedback.reward) - predicted) / scale_.width();
      const double rounds = kFirstNoiseRounds + model_->half_life().remembered(rounds_);
      noise_ = std::min(noise_ + (4 * error * error - noise_) / rounds, 1.0);
    }
    ModelLearner::learn(x, feedback);
  }

  void serialize_rule(Archive& archive) final {
    ModelLearner::serialize_rule(archive);
    archive.value("noise", noise_);
    archive.require(noise_ >= 0 && noise_ <= 1, "noise", "is out of range");
  }

  float alpha_;
  // An update with action features has only the chosen row, on which the model cannot predict.
  bool follows_noise_;
  double noise_ = 1;  // the mean squared error, as a share of a fair coin's across the width
  Buffer<float> widths_;
};

class LinUCB final : public UncertaintyLearner {
 public:
  LinUCB(const Settings& settings, std::shared_ptr<Model> model, const Options& options)
      : UncertaintyLearner(settings, std::move(model), options, {0.5, 2}),
        grows_(!options.alpha),
        bounds_(padded(n_actions())) {}

 private:
  static constexpr double kSlack = 8;  // the neglect at which a width starts to grow

  // A constant width can shut out an unlucky action for good. So, as in MOSS, it grows with the log
  // of an action's neglect: its variance, over what an even share of the rounds would have left.
  float neglect_per_variance() const {
    const int m = settings().shape.n_action_features;
    const double n_weights = (n_features() + 1.0) * (m ? m + 1 : n_actions());
    const double curvature = model_->link() == Link::kLogistic ? 0.25 : 1;
    return curvature * model_->half_life().remembered(rounds_) / (kSlack * n_weights);
  }

  void explore(const Row& x, double* p) override {
    const float* variances = model_->variances(x);
    const float* width = widths(variances);
    const float* scores = model_->scores(x);
    const float per_variance = grows_ ? neglect_per_variance() : 0;
    for (int a = 0; a < n_actions(); ++a) {
      const float neglect = per_variance * variances[a];
      const float growth = neglect > 1 ? std::sqrt(1 + std::log(neglect)) : 1;
      bounds_[a] = scores[a] + growth * width[a];
    }
    favor_best(x, bounds_.data(), 0, p);
  }

  void on_resize() override {
    bounds_.resize(std::max(bounds_.size(), padded(n_actions())));
    UncertaintyLearner::on_resize();
  }

  bool grows_;
  Buffer<float> bounds_;
};

// It draws from the integrated probabilities, so those it reports are exact.
class LinTS final : public UncertaintyLearner {
 public:
  LinTS(const Settings& settings, std::shared_ptr<Model> model, const Options& options)
      : UncertaintyLearner(settings, std::move(model), options, {0.25, 0.75}),
        largest_(n_actions()) {}

 private:
  void explore(const Row& x, double* p) override {
    const float* width = widths(model_->variances(x));
    const float* scores = model_->scores(x);
    for (int a = 0; a < n_actions(); ++a) {
      p[a] = 0;
      if (on_offer(x, a)) largest_.add(a, scores[a], width[a]);
    }
    largest_.write_chances(p);
  }

  void on_resize() override {
    largest_.reserve(n_actions());
    UncertaintyLearner::on_resize();
  }

  LargestNormal largest_;
};

}  // namespace fastcb
