// A model predicts each action's reward, and learns online from the action that was played.
#pragma once

#include <algorithm>
#include <stdexcept>

#include "fastcb/core/learner.hpp"

namespace fastcb {

// How a score becomes a predicted reward in [0, 1].
enum class Link { kIdentity, kLogistic };

// For each action, padded: its score, and the reward in [0, 1] that the link makes of it.
struct Predictions {
  const float* scores;
  const float* rewards;
};

}  // namespace fastcb

#define FASTCB_KERNEL_FILE "fastcb/kernels/link.inl"
#include "fastcb/kernels/each_isa.inl"

namespace fastcb {

class Model {
 public:
  virtual ~Model() = default;

  const Shape& shape() const { return shape_; }
  Link link() const { return link_; }

  // A score for each action, padded. Valid until the next call.
  virtual const float* scores(const Row& x) = 0;

  // The variance of each score, padded, for a model that has uncertainty.
  virtual bool has_uncertainty() const { return false; }
  virtual const float* variances(const Row&) {
    throw std::logic_error("this model has no uncertainty");
  }

  // The reward is in [0, 1]. The result must not depend on which calls came before.
  virtual void learn(const Row& x, int action, double reward) = 0;

  virtual void serialize(Archive& archive) = 0;

  // Valid until the next call.
  virtual Predictions predict(const Row& x) {
    const float* score = scores(x);
    FASTCB_KERNEL(apply_link(score, shape_.n_actions, link_, rewards_.data()));
    return {score, rewards_.data()};
  }

  void predict_rewards(const Row& x, double* rewards) {
    std::copy_n(predict(x).rewards, shape_.n_actions, rewards);
  }

 protected:
  Model(Shape shape, Link link) : shape_(shape), link_(link), rewards_(padded(shape.n_actions)) {}

 private:
  Shape shape_;
  Link link_;
  Buffer<float> rewards_;
};

}  // namespace fastcb
