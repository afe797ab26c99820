// Linear models with a full covariance for each action: ridge regression, and its logistic kin.
#pragma once

#include <algorithm>
#include <optional>

#include "fastcb/features/standardizer.hpp"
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
  static constexpr int kMaxFeatures = 4096;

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

  float variance(const Row& x, int action) final {
    scores(x);
    return posteriors_.variance(z_.data(), action);
  }

  void observe(const Row& x) final {
    standardizer_.learn(x);
    stamp_ = 0;
  }

  void serialize(Archive& archive) override {
    archive.part("standardizer", standardizer_);
    archive.part("posteriors", posteriors_);
    stamp_ = 0;
  }

 protected:
  SecondOrderModel(Shape shape, Link link, HalfLife half_life, std::size_t capacity)
      : Model(narrow(shape), link, half_life),
        posteriors_(link, shape.n_actions, capacity),
        standardizer_(shape.n_features, half_life),
        z_(padded(capacity) + kPadding),
        kept_(half_life.kept_after(1)) {}

  virtual Covariance prior() const = 0;

  // Returns the variance of the action's score before the round.
  double absorb(const Row& x, int action, double reward, double weight) {
    scores(x);
    const double variance = posteriors_.learn(z_.data(), action, reward, weight);
    observe(x);
    return variance;
  }

  // Fills z_. Its start is the standardised row and a 1 for the intercept.
  virtual void write_features(const Row& x) {
    std::copy_n(standardizer_.transform(x), padded(x.size()), z_.data());
    z_[x.size()] = 1;
  }

  void on_restart(float first_score) override {
    posteriors_.set_first_score(first_score);
    posteriors_.restart(prior());
    stamp_ = 0;
  }

  Posteriors posteriors_;
  Standardizer standardizer_;
  Buffer<float> z_;
  const double kept_;  // by each update, of the rounds before it

 private:
  static Shape narrow(Shape shape) {
    if (shape.n_features > kMaxFeatures) {
      refuse("n_features is ", shape.n_features, ", but a model with a full covariance takes at ",
             "most ", kMaxFeatures, ", since a round costs their square; reduce the features, or ",
             "use FastCB with model=Logistic() or Linear()");
    }
    return shape;
  }

  void on_resize(int n_actions) final {
    posteriors_.resize(n_actions, prior());
    stamp_ = 0;
  }

  std::uint64_t stamp_ = 0;
};

// The scores are linear in the standardised features, whose weights start out independent.
class SecondOrderLinear : public SecondOrderModel {
 public:
  void learn(const Row& x, int action, double reward, double weight = 1) final {
    absorb(x, action, reward, weight);
    posteriors_.forget(kept_);
  }

 protected:
  SecondOrderLinear(Shape shape, Link link, HalfLife half_life, double weight_variance,
                    double intercept_variance)
      : SecondOrderModel(shape, link, half_life, shape.n_features + 1),
        weight_variance_(weight_variance),
        intercept_variance_(intercept_variance) {
    posteriors_.restart(prior());
  }

 private:
  Covariance prior() const final {
    const int d = shape().n_features;
    return linear_prior(d + 1, d, weight_variance_, intercept_variance_);
  }

  double weight_variance_, intercept_variance_;
};

class FullLogistic final : public SecondOrderLinear {
 public:
  explicit FullLogistic(Shape shape, HalfLife half_life = {})
      : SecondOrderLinear(shape, Link::kLogistic, half_life, kLogitVariance / shape.n_features,
                          kInterceptVariance) {}

 private:
  // A priori, whatever the number of features.
  static constexpr double kLogitVariance = 50, kInterceptVariance = 4;
};

// Exact ridge regression, with variances in units of the noise's.
class Ridge final : public SecondOrderLinear {
 public:
  explicit Ridge(Shape shape, std::optional<double> penalty = {}, HalfLife half_life = {})
      : SecondOrderLinear(shape, Link::kIdentity, half_life,
                          1 / in_range("penalty", penalty.value_or(shape.n_features), 1e-6, 1e12),
                          1) {}
};

}  // namespace fastcb
