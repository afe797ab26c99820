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
  // `optimism` sets the widths, unless the options give an alpha.
  UncertaintyLearner(const Settings& settings, std::shared_ptr<Model> model, const Options& options,
                     Optimism optimism)
      : ModelLearner(settings, std::move(model), options.min_prob),
        alpha_(options.alpha),
        optimism_(optimism),
        widths_(padded(n_actions())) {
    if (alpha_) in_range("alpha", *alpha_, 0.0, 1e12);
    if (!model_->model().has_uncertainty()) {
      refuse("model keeps no covariance, so it lacks the uncertainty that this learner explores ",
             "by; pass Ridge(), Logistic(covariance=\"full\") or Kernel()");
    }
  }

  // Each action's score, and by how much it may be off. Both are padded, and valid until the next
  // call.
  std::pair<const float*, const float*> beliefs(const Row& x) {
    if (!alpha_) return model_->margins(x, optimism_);
    // As in the papers, Ridge's deviations are in units of the noise, which alpha stands in for.
    const Confidence& confidence = model_->confidence();
    const float unit =
        model_->link() == Link::kLogistic ? std::sqrt(confidence.noise) : confidence.width;
    const auto [scores, variances] = model_->beliefs(x);
    for (int a = 0; a < n_actions(); ++a) widths_[a] = *alpha_ * unit * std::sqrt(variances[a]);
    return {scores, widths_.data()};
  }

  void on_resize() override {
    widths_.resize(std::max(widths_.size(), padded(n_actions())));
    ModelLearner::on_resize();
  }

 private:
  std::optional<double> alpha_;
  Optimism optimism_;
  Buffer<float> widths_;
};

class LinUCB final : public UncertaintyLearner {
 public:
  LinUCB(const Settings& settings, std::shared_ptr<Model> model, const Options& options)
      : UncertaintyLearner(settings, std::move(model), options, {kUcbBase, kUcbGrowth}),
        bounds_(padded(n_actions())) {
    allow_shortlists();
    allow_twins<LinUCB>(options);
  }

 private:
  static constexpr float kUcbBase = 0.5, kUcbGrowth = 0.15;

  void explore(const Row& x, double* p) override {
    const auto [scores, widths] = beliefs(x);
    for (int a = 0; a < n_actions(); ++a) bounds_[a] = scores[a] + widths[a];
    const float* best =
        x.worths() ? model_->through_link(x, bounds_.data()).scores : bounds_.data();
    favor_best(x, best, 0, p);
  }

  void on_resize() override {
    bounds_.resize(std::max(bounds_.size(), padded(n_actions())));
    UncertaintyLearner::on_resize();
  }

  Buffer<float> bounds_;
};

// It draws from the integrated probabilities, so those it reports are exact.
class LinTS final : public UncertaintyLearner {
 public:
  LinTS(const Settings& settings, std::shared_ptr<Model> model, const Options& options)
      : UncertaintyLearner(settings, std::move(model), options, {kTsBase, kTsGrowth}),
        largest_(n_actions()) {
    allow_shortlists();
    allow_twins<LinTS>(options);
  }

 private:
  static constexpr float kTsBase = 0.15, kTsGrowth = 0.06;

  void explore(const Row& x, double* p) override {
    const auto [scores, widths] = beliefs(x);
    const float* worths = x.worths() ? model_->through_link(x, scores).scores : nullptr;
    for (int a = 0; a < n_actions(); ++a) {
      p[a] = 0;
      if (!on_offer(x, a)) continue;
      if (!worths) {
        largest_.add(a, scores[a], widths[a]);
      } else {
        largest_.add(a, worths[a], x.worths()[a].slope * reward_width(scores[a], widths[a]));
      }
    }
    largest_.write_chances(p);
  }

  // A worth is taken to be normal too, with the width that the link makes of the score's.
  float reward_width(float score, float width) const {
    const auto reward = [](float score) { return 1 / (1 + std::exp(-score)); };
    return model_->link() == Link::kIdentity ? width
                                             : (reward(score + width) - reward(score - width)) / 2;
  }

  void on_resize() override {
    largest_.reserve(n_actions());
    UncertaintyLearner::on_resize();
  }

  LargestNormal largest_;
};

}  // namespace fastcb
