// Linear models with a full covariance for each action: ridge regression, and its logistic kin.
#pragma once

#include <algorithm>
#include <optional>

#include "fastcb/core/standardizer.hpp"
#include "fastcb/models/posteriors.hpp"

namespace fastcb {

// Independent weights for the standardised features, then for the intercept.
inline Covariance linear_prior(std::size_t capacity, int n_features, double weight_variance,
                               double intercept_variance) {
  Covariance prior(capacity);
  for (int j = 0; j < n_features; ++j) prior.append(weight_variance);
  prior.append(intercept_variance);
  return prior;
}

// A model whose scores are linear in the features that a subclass makes of a context.
class SecondOrderModel : public Model {
 public:
  const float* scores(const Row& x) final {
    if (stamp_ != x.stamp()) {
      write_features(x);
      posteriors_.score(z_.data());
      stamp_ = x.stamp();
    }
    return posteriors_.scores();
  }

  bool has_uncertainty() const final { return true; }

  const float* variances(const Row& x) final {
    scores(x);
    return posteriors_.variances(z_.data());
  }

  void learn(const Row& x, int action, double reward, double weight = 1) override {
    if (weight != 1) refuse("a second-order model takes no importance weights");
    scores(x);
    posteriors_.learn(z_.data(), action, reward);
    standardizer_.learn(x);
    stamp_ = 0;
  }

  void serialize(Archive& archive) override {
    archive.part("standardizer", standardizer_);
    archive.part("posteriors", posteriors_);
    stamp_ = 0;
  }

 protected:
  SecondOrderModel(Shape shape, Link link, std::size_t capacity)
      : Model(shape, link),
        posteriors_(link, shape.n_actions, capacity),
        standardizer_(shape.n_features),
        z_(padded(capacity) + kPadding) {}

  // Fills z_. Its start is the standardised row and a 1 for the intercept.
  virtual void write_features(const Row& x) {
    std::copy_n(standardizer_.transform(x), padded(x.size()), z_.data());
    z_[x.size()] = 1;
  }

  Posteriors posteriors_;
  Standardizer standardizer_;
  Buffer<float> z_;

 private:
  std::uint64_t stamp_ = 0;
};

// A priori its logits have a variance of about 50, whatever the number of features.
class FullLogistic final : public SecondOrderModel {
 public:
  explicit FullLogistic(Shape shape)
      : SecondOrderModel(shape, Link::kLogistic, shape.n_features + 1) {
    const int d = shape.n_features;
    posteriors_.restart(linear_prior(d + 1, d, 50.0 / d, 4));
  }
};

// Exact ridge regression, with variances in units of the noise's.
class Ridge final : public SecondOrderModel {
 public:
  Ridge(Shape shape, std::optional<double> penalty)
      : SecondOrderModel(shape, Link::kIdentity, shape.n_features + 1) {
    const int d = shape.n_features;
    const double weight_penalty = in_range("penalty", penalty.value_or(d), 1e-6, 1e12);
    posteriors_.restart(linear_prior(d + 1, d, 1 / weight_penalty, 1));
  }
};

}  // namespace fastcb
