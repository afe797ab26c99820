// Turns one action's reward into an unbiased reward for every action, and gives those to an oracle.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "fastcb/learners/learner.hpp"
#include "fastcb/models/predictor.hpp"
#include "fastcb/policies/policy_class.hpp"

namespace fastcb {

class RewardEstimator {
 public:
  // With a model, or an oracle that has one, the estimates are doubly robust. With none they are
  // inverse propensity scores.
  RewardEstimator(const Shape& shape, std::shared_ptr<Model> model, Oracle& oracle)
      : oracle_(oracle),
        own_(model ? std::make_unique<Predictor>(std::move(model)) : nullptr),
        model_(own_ ? own_.get() : oracle.model()),
        estimate_(padded(shape.n_actions)) {
    if (model_ && (model_->shape().n_actions != shape.n_actions ||
                   model_->shape().n_features != shape.n_features)) {
      refuse("reward_model does not fit the learner; build both with the same shape");
    }
  }

  // How much of [0, 1] the rewards fill, where a model has told.
  double width() const { return model_ ? model_->confidence().width : 1; }

  bool forgets() const { return model_ && model_->half_life().forgets(); }

  void record(const Row& x, const Feedback& feedback) {
    // The prediction comes before the model sees this reward, which keeps the estimate unbiased.
    if (model_) {
      model_->predict_rewards(x, estimate_.data());
    } else {
      std::fill(estimate_.begin(), estimate_.end(), 0.0);
    }
    const double prediction = estimate_[feedback.action];
    estimate_[feedback.action] += (feedback.reward - prediction) / feedback.prob;
    oracle_.add(x, estimate_.data());
    if (model_) oracle_.note_correction(feedback.action, prediction);
    for (Predictor* model : {own_.get(), oracle_.model()}) {
      if (model) model->learn(x, feedback.action, feedback.reward);
    }
  }

  void serialize(Archive& archive) {
    if (own_) own_->serialize(archive);
  }

 private:
  Oracle& oracle_;
  std::unique_ptr<Predictor> own_;
  Predictor* model_;
  Buffer<double> estimate_;
};

}  // namespace fastcb
