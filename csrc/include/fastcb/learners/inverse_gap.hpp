// SquareCB and FastCB: each action's probability falls with its predicted gap to the best.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "fastcb/learners/model_learner.hpp"

namespace fastcb {

// What a gap is measured against: 1 for SquareCB; for FastCB, the best action's predicted loss or
// its predicted reward. It is never more than the width of the rewards.
enum class GapScale { kOne, kLoss, kReward };

struct GapRule {
  float scale_at_zero, scale_slope;  // the scale, as a line in the best predicted reward
  float least_scale, most_scale = 1;
  float gamma;
  float on_offer;
};

struct GapWeights {
  Leaders leaders;
  double leader_share;  // the probability of each
};

}  // namespace fastcb

#define FASTCB_KERNEL_FILE "fastcb/learners/inverse_gap.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

class InverseGapWeighting final : public ModelLearner {
 public:
  struct Options {
    GapScale scale = GapScale::kLoss;
    double gamma = 30;  // in round t, it is gamma t^gamma_exponent
    double gamma_exponent = 0.5;
    double min_prob = 0;
  };

  InverseGapWeighting(const Settings& settings, std::shared_ptr<Model> model,
                      const Options& options)
      : ModelLearner(settings, std::move(model), options.min_prob),
        gamma_(in_range("gamma", options.gamma, 0.0, 1e12)),
        exponent_(in_range("gamma_exponent", options.gamma_exponent, 0.0, 1.0)),
        gamma_per_candidate_(
            settings.shape.n_action_features ? gamma_ / (settings.shape.n_action_features + 1) : 0),
        rivals_(padded(n_actions())) {
    rule_.scale_at_zero = options.scale == GapScale::kReward ? 0 : 1;
    rule_.scale_slope = (options.scale == GapScale::kReward) - (options.scale == GapScale::kLoss);
  }

 private:
  // Leaves the other actions' probabilities in `rivals_`.
  [[gnu::always_inline]] GapWeights weigh(const Row& x, Predictions predicted) {
    // Exploration forgets along with the model.
    const float round = model_->half_life().remembered(rounds_ + 1), root = std::sqrt(round);
    rule_.on_offer = count_on_offer(x);
    // Under a shared model any candidate teaches about all, so more of them need no more exploring.
    rule_.gamma = std::max(gamma_, gamma_per_candidate_ * rule_.on_offer) *
                  (exponent_ == 0.5f ? root : std::pow(round, exponent_));
    // Were the scale free to vanish, a sure model could starve an action for good. At the default
    // exponent, this floor adds at most K ln(T) / gamma to the regret.
    rule_.least_scale = 1 / root;
    return FASTCB_KERNEL(weigh_gaps(predicted, ceilings(x), n_actions(), rule_, rivals_.data()));
  }

  void explore(const Row& x, double* p) override {
    const Predictions predicted = model_->predict(x);
    const GapWeights weights = weigh(x, predicted);
    std::copy_n(rivals_.data(), n_actions(), p);
    give_to_leaders(x, predicted.scores, weights.leaders, weights.leader_share, p);
  }

  Choice draw(const Row& x) override {
    if (has_floor()) return Learner::draw(x);
    const GapWeights weights = weigh(x, model_->predict(x));
    return draw_favorite_first(x, {weights.leaders.first, weights.leader_share});
  }

  void on_rescale() override { rule_.most_scale = scale_.width(); }

  void on_resize() override {
    rivals_.resize(std::max(rivals_.size(), padded(n_actions())));
    ModelLearner::on_resize();
  }

  float gamma_, exponent_, gamma_per_candidate_;
  GapRule rule_{};
  Buffer<float> rivals_;
};

}  // namespace fastcb
