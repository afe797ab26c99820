// Linear models with a step size for each weight.
#pragma once

#include <cmath>

#include "fastcb/core/standardizer.hpp"
#include "fastcb/models/model.hpp"

#define FASTCB_KERNEL_FILE "fastcb/kernels/diagonal.inl"
#include "fastcb/kernels/each_isa.inl"

namespace fastcb {

// Independent online regressors on one standardised row `z`, each with an intercept. The link
// sets their loss: square for the identity, which takes any target, and log for the logistic.
class DiagonalRegressors {
 public:
  DiagonalRegressors(Link link, std::size_t count, int n_features)
      : link_(link), count_(count), n_features_(n_features), width_(padded(n_features)) {
    check_state_size("the model", 8.0 * padded(count) * width_);
    weights_.resize(padded(count) * width_);
    squares_.resize(count * width_);
    intercepts_.resize(padded(count));
    intercept_squares_.resize(count);
  }

  // Fills `scores`, which is padded, for all the regressors.
  void score(const float* z, float* scores) const {
    FASTCB_KERNEL(linear_scores(weights_.data(), intercepts_.data(), count_, width_, z, scores));
  }

  // Moves one regressor toward `target`, from the `score` that it now gives to `z`.
  void learn(std::size_t regressor, const float* z, float score, float target) {
    const bool logistic = link_ == Link::kLogistic;
    const float residual = target - (logistic ? 1 / (1 + std::exp(-score)) : score);
    const float rate = (logistic ? 1.0f : 0.2f) / std::sqrt(static_cast<float>(n_features_));
    const float one = 1;
    FASTCB_KERNEL(adagrad_step(&weights_[regressor * width_], &squares_[regressor * width_], width_,
                               z, residual, rate));
    FASTCB_KERNEL(adagrad_step(&intercepts_[regressor], &intercept_squares_[regressor], 1, &one,
                               residual, logistic ? 1.0f : 0.3f));
  }

  void serialize(Archive& archive) {
    archive.matrix("weights", weights_.data(), count_, n_features_, width_);
    archive.matrix("squares", squares_.data(), count_, n_features_, width_);
    archive.array("intercepts", intercepts_.data(), count_);
    archive.array("intercept_squares", intercept_squares_.data(), count_);
  }

 private:
  Link link_;
  std::size_t count_;
  int n_features_;
  std::size_t width_;
  Buffer<float> weights_, squares_, intercepts_, intercept_squares_;
};

// A regressor for each action.
class DiagonalModel final : public Model {
 public:
  DiagonalModel(Shape shape, Link link)
      : Model(shape, link),
        regressors_(link, shape.n_actions, shape.n_features),
        standardizer_(shape.n_features),
        scores_(padded(shape.n_actions)) {}

  const float* scores(const Row& x) override {
    if (stamp_ != x.stamp()) {
      regressors_.score(standardizer_.transform(x), scores_.data());
      stamp_ = x.stamp();
    }
    return scores_.data();
  }

  void learn(const Row& x, int action, double reward) override {
    const float score = scores(x)[action];
    regressors_.learn(action, standardizer_.transform(x), score, static_cast<float>(reward));
    standardizer_.learn(x);
    stamp_ = 0;
  }

  void serialize(Archive& archive) override {
    archive.part("standardizer", standardizer_);
    archive.part("regressors", regressors_);
    stamp_ = 0;
  }

 private:
  DiagonalRegressors regressors_;
  Standardizer standardizer_;
  Buffer<float> scores_;
  std::uint64_t stamp_ = 0;
};

}  // namespace fastcb
