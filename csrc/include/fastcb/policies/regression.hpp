// The policies that play the largest of a model's predicted rewards plus a linear correction.
//
// The model learns online, from the rewards that were seen. Each row keeps what it predicted before
// it saw that row, so no policy's total is flattered by it. The oracle fits the correction to what
// those predictions leave of the unbiased estimates and of a bonus.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "fastcb/policies/linear.hpp"

namespace fastcb::policies {

class RegressionOracle final : public RidgeOracle {
 public:
  RegressionOracle(Shape shape, std::shared_ptr<Model> model, double ridge)
      : RidgeOracle(shape, ridge, /*denoise=*/true),
        model_(std::move(model)),
        predictions_(shape.n_actions),
        left_(shape.n_actions) {}

  Predictor* model() override { return &model_; }

  void add(const Row& x, const double* rewards) override {
    const float* predicted = model_.predict(x).rewards;
    for (std::size_t a = 0; a < left_.size(); ++a) left_[a] = rewards[a] - predicted[a];
    predictions_.reserve(rows() + 1);
    RidgeOracle::add(x, left_.data());
    predictions_.append(predicted);
  }

  void note_correction(int action, double prediction) override {
    RidgeOracle::note_correction(action, prediction - predictions_[rows() - 1][action]);
  }

 private:
  const float* base_scores(std::size_t row) const override { return predictions_[row]; }
  const float* base_scores(const Row& x) override { return model_.predict(x).rewards; }

  void serialize_history(Archive& archive) override {
    RidgeOracle::serialize_history(archive);
    archive.part("model", model_);
    archive.history("predictions", predictions_);
    archive.require(predictions_.rows() == rows(), "predictions", "has the wrong size");
  }

  Predictor model_;
  History<float> predictions_;
  std::vector<double> left_;  // scratch
};

class Regression final : public Linear {
 public:
  using MakeModel = std::function<std::shared_ptr<Model>()>;

  // `make_model` returns an untrained one of this shape.
  Regression(Shape shape, MakeModel make_model, double ridge)
      : Linear(shape, ridge), make_model_(std::move(make_model)) {}

  std::unique_ptr<Oracle> make_oracle() const override {
    return std::make_unique<RegressionOracle>(shape(), fitting(make_model_(), shape()), ridge_);
  }

 private:
  MakeModel make_model_;
};

}  // namespace fastcb::policies
