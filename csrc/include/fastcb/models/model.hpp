// A model predicts each action's reward, and learns online from the action that was played.
#pragma once

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "fastcb/core/learner.hpp"

namespace fastcb {

// How a score becomes a predicted reward in [0, 1].
enum class Link { kIdentity, kLogistic };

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

  void predict_rewards(const Row& x, double* rewards) {
    const float* score = scores(x);
    for (int a = 0; a < shape_.n_actions; ++a) {
      rewards[a] = link_ == Link::kLogistic ? 1 / (1 + std::exp(-score[a]))
                                            : std::clamp(score[a], 0.0f, 1.0f);
    }
  }

 protected:
  Model(Shape shape, Link link) : shape_(shape), link_(link) {}

 private:
  Shape shape_;
  Link link_;
};

}  // namespace fastcb
