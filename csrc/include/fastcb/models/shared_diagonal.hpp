// The shared model with a step size for each weight.
#pragma once

#include "fastcb/models/diagonal.hpp"
#include "fastcb/models/shared.hpp"

namespace fastcb {

class SharedDiagonal final : public SharedModel {
 public:
  SharedDiagonal(Shape shape, Link link, HalfLife half_life = {})
      : SharedModel(shape, link, half_life, 1 << 22, "use fewer features, such as an embedding"),
        regression_(link, 1, size_ - 1, link == Link::kLogistic ? 0 : 0.5f, half_life),
        score_(kPadding),
        reward_(kPadding) {
    refresh();
  }

 private:
  void learn_products(float* products, double reward, double weight) override {
    products[size_ - 1] = 0;  // the regression has its own intercept
    regression_.score(products, score_.data(), reward_.data());
    const float predicted = link() == Link::kLogistic ? reward_[0] : score_[0];
    regression_.learn(0, products, predicted, reward, weight);
  }

  void on_restart(float first_score) override {
    regression_.restart(first_score);
    refresh();
  }

  float write_weights(float* weights) override { return regression_.write_weights(0, weights); }
  void serialize_regression(Archive& archive) override { archive.part("regression", regression_); }

  DiagonalRegressors regression_;
  Buffer<float> score_, reward_;
};

}  // namespace fastcb
