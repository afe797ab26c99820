// The shared model with a full covariance.
#pragma once

#include <algorithm>
#include <optional>

#include "fastcb/models/posteriors.hpp"
#include "fastcb/models/shared.hpp"

namespace fastcb {

class SharedSecondOrder final : public SharedModel {
 public:
  // `penalty` is each weight's prior precision.
  SharedSecondOrder(Shape shape, Link link, std::optional<double> penalty, HalfLife half_life = {})
      : SharedModel(shape, link, half_life, 8192, "use fewer features, or the default Logistic()"),
        posterior_(link, 1, size_),
        variances_(padded(shape.n_actions)),
        unit_(padded(width_)),
        whitened_(width_ * padded(size_)),
        gram_(width_ * padded(width_)) {
    // The products' squares add up to about 4 d m, so a priori a logit has a variance of 20, and
    // a ridge score twice the noise's.
    const double usual =
        4.0 * shape.n_features * shape.n_action_features / (link == Link::kLogistic ? 20 : 2);
    prior_variance_ = 1 / in_range("penalty", penalty.value_or(usual), 1e-6, 1e12);
    start();
  }

  bool has_uncertainty() const override { return true; }

  // A pass over the covariance is dear, so it makes one for each candidate or one for each of
  // their features, whichever are fewer.
  const float* variances(const Row& x) override {
    const std::size_t count = shape().n_actions;
    if (count > width_) fold_covariance(x);
    for (std::size_t a = 0; a < count; ++a) {
      const float* u = action(x, a);
      variances_[a] = count > width_
                          ? std::max(FASTCB_KERNEL(quadratic_form(gram_.data(), width_, u)), 0.0)
                          : posterior_.variance(products(x, u), 0);
    }
    return variances_.data();
  }

 private:
  void start() {
    Covariance prior(size_);
    for (std::size_t j = 0; j < size_; ++j) prior.append(prior_variance_);
    posterior_.restart(prior);
    refresh();
  }

  void on_restart(float first_score) override {
    posterior_.set_first_score(first_score);
    start();
  }

  // Leaves in `gram_` the covariance of the slopes in this context.
  void fold_covariance(const Row& x) {
    const std::size_t length = padded(size_), stride = padded(width_);
    for (std::size_t i = 0; i < width_; ++i) {
      unit_[i] = 1;
      posterior_.whiten(products(x, unit_.data()), 0, &whitened_[i * length]);
      unit_[i] = 0;
      for (std::size_t j = 0; j <= i; ++j) {
        gram_[i * stride + j] = gram_[j * stride + i] =
            FASTCB_KERNEL(wide_product(&whitened_[i * length], &whitened_[j * length], length));
      }
    }
  }

  void learn_products(float* products, double reward, double weight) override {
    posterior_.score(products);
    posterior_.learn(products, 0, reward, weight);
    if (half_life().forgets()) posterior_.forget(half_life().kept_after(1));
  }

  float write_weights(float* weights) override { return posterior_.write_weights(0, weights); }
  void serialize_regression(Archive& archive) override { archive.part("posterior", posterior_); }

  void on_resize(int n_actions) override {
    variances_.resize(std::max(variances_.size(), padded(n_actions)));
    SharedModel::on_resize(n_actions);
  }

  Posteriors posterior_;
  double prior_variance_;
  Buffer<float> variances_, unit_, whitened_;
  Buffer<double> gram_;
};

}  // namespace fastcb
