// SquareCB and FastCB: each action's probability falls with its predicted gap to the best.
//
// The papers' rules explore by the clock, alike for an action that has failed a thousand times here
// and for one that has never been tried. So the gaps are those of optimistic predictions.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "fastcb/learners/model_learner.hpp"

namespace fastcb {

// What a gap is measured against: 1 for SquareCB; for FastCB, the best action's predicted loss, its
// predicted reward, or the lesser of the two. It is never more than the width of the rewards.
enum class GapScale { kOne, kLoss, kReward, kLesser };

struct GapRule {
  // The scale is the lesser of loss_cap - best and reward_cap + best.
  float loss_cap, reward_cap;
  float least_scale, most_scale;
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
    GapScale scale = GapScale::kLesser;
    double gamma = 80;  // in round t, it is gamma t^gamma_exponent
    double gamma_exponent = 0.5;
    double min_prob = 0;
    double optimism = 1;  // 0 gives the papers' rules
  };

  InverseGapWeighting(const Settings& settings, std::shared_ptr<Model> model,
                      const Options& options)
      : ModelLearner(settings, std::move(model), options.min_prob),
        gamma_(in_range("gamma", options.gamma, 0.0, 1e12)),
        exponent_(in_range("gamma_exponent", options.gamma_exponent, 0.0, 1.0)),
        gamma_per_candidate_(
            settings.shape.n_action_features ? gamma_ / (settings.shape.n_action_features + 1) : 0),
        optimism_(Optimism::usual(in_range("optimism", options.optimism, 0.0, 1e6))),
        rivals_(padded(n_actions())) {
    const auto heeds = [&](GapScale one) {
      return options.scale == one || options.scale == GapScale::kLesser;
    };
    rule_.loss_cap = heeds(GapScale::kLoss) ? 1 : 2;
    rule_.reward_cap = heeds(GapScale::kReward) ? 0 : 1;
  }

 private:
  [[gnu::always_inline]] Predictions outlook(const Row& x) {
    return optimism_.base > 0 ? model_->optimistic(x, optimism_) : model_->predict(x);
  }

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
    rule_.most_scale = model_->confidence().width;
    return FASTCB_KERNEL(weigh_gaps(predicted, ceilings(x), n_actions(), rule_, rivals_.data()));
  }

  void explore(const Row& x, double* p) override {
    const Predictions predicted = outlook(x);
    const GapWeights weights = weigh(x, predicted);
    std::copy_n(rivals_.data(), n_actions(), p);
    give_to_leaders(x, predicted.scores, weights.leaders, weights.leader_share, p);
  }

  Choice draw(const Row& x) override {
    if (has_floor()) return Learner::draw(x);
    const GapWeights weights = weigh(x, outlook(x));
    return draw_favorite_first(x, {weights.leaders.first, weights.leader_share});
  }

  void on_resize() override {
    rivals_.resize(std::max(rivals_.size(), padded(n_actions())));
    ModelLearner::on_resize();
  }

  float gamma_, exponent_, gamma_per_candidate_;
  Optimism optimism_;
  GapRule rule_{};
  Buffer<float> rivals_;
};

}  // namespace fastcb
