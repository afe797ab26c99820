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
  // models in logits. So each link has its own default.
  struct DefaultAlphas {
    double identity, logistic;
  };

  UncertaintyLearner(const Settings& settings, std::shared_ptr<Model> model, const Options& options,
                     DefaultAlphas defaults)
      : ModelLearner(settings, std::move(model), options.min_prob),
        alpha_(model_->link() == Link::kLogistic ? defaults.logistic : defaults.identity) {
    if (options.alpha) alpha_ = in_range("alpha", *options.alpha, 0.0, 1e12);
    if (!model_->has_uncertainty()) {
      refuse("model keeps no covariance, so it lacks the uncertainty that this learner explores ",
             "by; pass Ridge(), Logistic(covariance=\"full\") or Kernel()");
    }
  }

  float alpha_;
};

class LinUCB final : public UncertaintyLearner {
 public:
  LinUCB(const Settings& settings, std::shared_ptr<Model> model, const Options& options)
      : UncertaintyLearner(settings, std::move(model), options, {0.5, 2}),
        bounds_(padded(n_actions())) {}

 private:
  void explore(const Row& x, double* p) override {
    const float* variances = model_->variances(x);
    const float* scores = model_->scores(x);
    for (int a = 0; a < n_actions(); ++a) bounds_[a] = scores[a] + alpha_ * std::sqrt(variances[a]);
    favor_best(x, bounds_.data(), 0, p);
  }

  void on_resize() override {
    bounds_.resize(std::max(bounds_.size(), padded(n_actions())));
    ModelLearner::on_resize();
  }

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
    const float* variances = model_->variances(x);
    const float* scores = model_->scores(x);
    for (int a = 0; a < n_actions(); ++a) {
      p[a] = 0;
      if (on_offer(x, a)) largest_.add(a, scores[a], alpha_ * std::sqrt(variances[a]));
    }
    largest_.write_chances(p);
  }

  void on_resize() override {
    largest_.reserve(n_actions());
    ModelLearner::on_resize();
  }

  LargestNormal largest_;
};

}  // namespace fastcb
