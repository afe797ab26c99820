// A model predicts each action's reward, and learns online from the action that was played.
#pragma once

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "fastcb/base/archive.hpp"
#include "fastcb/base/half_life.hpp"
#include "fastcb/base/shape.hpp"
#include "fastcb/input/context.hpp"

namespace fastcb {

// How a score becomes a predicted reward in [0, 1].
enum class Link { kIdentity, kLogistic };

// For each action, padded: its score, and the reward in [0, 1] that the link makes of it.
struct Predictions {
  const float* scores;
  const float* rewards;
};

// At least the slope of the sigmoid's chord between two of its values, so that a Newton step with
// this curvature stops short of the target, and moves a logit by at most 5. The slope is the
// logarithmic mean of `up` and `down`, which such a blend of their other means bounds.
[[gnu::always_inline]] inline float sigmoid_chord(float predicted, float target) {
  const float up = target * (1 - predicted), down = predicted * (1 - target);
  const float slope = 0.2f * (up + down);
  // Rewards of 0 and 1 need not wait for the root.
  return __builtin_expect(up * down > 0, 0) ? slope + 0.6f * std::sqrt(up * down) : slope;
}

}  // namespace fastcb

#define FASTCB_KERNEL_FILE "fastcb/models/link.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

class Model {
 public:
  virtual ~Model() = default;

  const Shape& shape() const { return shape_; }
  Link link() const { return link_; }
  const HalfLife& half_life() const { return half_life_; }

  // A score for each action, padded. Valid until the next call.
  virtual const float* scores(const Row& x) = 0;

  // The variance of each score, padded, for a model that has uncertainty.
  virtual bool has_uncertainty() const { return false; }
  virtual const float* variances(const Row&) {
    throw std::logic_error("this model has no uncertainty");
  }

  // How far a unit of gradient moves this action's score at x: its variance, where that is known.
  virtual float variance(const Row& x, int action) { return variances(x)[action]; }

  // A context that comes with no reward, from which a model may learn the features' scales.
  virtual void observe(const Row&) {}

  // The reward is in [0, 1], and the round counts `weight` times. The result must not depend on
  // which calls came before.
  virtual void learn(const Row& x, int action, double reward, double weight = 1) = 0;

  // Forgets every reward, and predicts `reward`, which is inside (0, 1), for an untrained action.
  // This is not part of the saved state: to load, restart first.
  void restart(double reward) {
    on_restart(link_ == Link::kLogistic ? std::log(reward / (1 - reward)) : reward);
  }

  // A new action starts as the first ones did. A model with weights for each action only grows.
  void resize(int n_actions) {
    if (n_actions == shape_.n_actions) return;
    rewards_.resize(std::max(rewards_.size(), padded(n_actions)));
    on_resize(n_actions);
    shape_.n_actions = n_actions;
  }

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
  Model(Shape shape, Link link, HalfLife half_life = {})
      : shape_(shape), link_(link), half_life_(half_life), rewards_(padded(shape.n_actions)) {}

  // Given the new number of actions, while `shape` holds the old. If it throws, the model must be
  // as it was.
  virtual void on_resize(int) { refuse("this model cannot change its number of actions"); }

  // Given the score of an untrained action. A model that has no prior to move may ignore it.
  virtual void on_restart(float) {}

 private:
  Shape shape_;
  Link link_;
  HalfLife half_life_;
  Buffer<float> rewards_;
};

}  // namespace fastcb
