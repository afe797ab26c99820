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

  double scale_at(double best) const {
    const double scale = std::min(loss_cap - best, reward_cap + best);
    return std::min<double>(std::max<double>(scale, least_scale), most_scale);
  }
};

struct GapWeights {
  Leaders leaders;
  double leader_share;  // the probability of each
};

}  // namespace fastcb

#define FASTCB_KERNEL_FILE "fastcb/learners/inverse_gap.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

// The settings of inverse-gap weighting, and what they come to in a round.
class GapSchedule {
 public:
  struct Options {
    GapScale scale = GapScale::kLesser;
    double gamma = 80;  // in round t, it is gamma t^gamma_exponent
    double gamma_exponent = 0.5;
    double min_prob = 0;
    double optimism = 1;  // 0 gives the papers' rules
  };

  GapSchedule(const Shape& shape, const Options& options)
      : gamma_(in_range("gamma", options.gamma, 0.0, 1e12)),
        exponent_(in_range("gamma_exponent", options.gamma_exponent, 0.0, 1.0)),
        gamma_per_candidate_(shape.n_action_features ? gamma_ / (shape.n_action_features + 1) : 0),
        optimism_(Optimism::usual(in_range("optimism", options.optimism, 0.0, 1e6))) {
    const auto heeds = [&](GapScale one) {
      return options.scale == one || options.scale == GapScale::kLesser;
    };
    rule_.loss_cap = heeds(GapScale::kLoss) ? 1 : 2;
    rule_.reward_cap = heeds(GapScale::kReward) ? 0 : 1;
  }

  [[gnu::always_inline]] Predictions outlook(Predictor& model, const Row& x) {
    return optimism_.base > 0 ? model.optimistic(x, optimism_) : model.predict(x);
  }

  // After this many of the model's updates.
  [[gnu::always_inline]] const GapRule& rule(const Predictor& model, double updates, int on_offer) {
    // Exploration forgets along with the model.
    const float round = model.half_life().remembered(updates + 1), root = std::sqrt(round);
    rule_.on_offer = on_offer;
    // Under a shared model any candidate teaches about all, so more of them need no more exploring.
    rule_.gamma = std::max(gamma_, gamma_per_candidate_ * rule_.on_offer) *
                  (exponent_ == 0.5f ? root : std::pow(round, exponent_));
    // Were the scale free to vanish, a sure model could starve an action for good. At the default
    // exponent, this floor adds at most K ln(T) / gamma to the regret.
    rule_.least_scale = 1 / root;
    rule_.most_scale = model.confidence().width;
    return rule_;
  }

 private:
  float gamma_, exponent_, gamma_per_candidate_;
  Optimism optimism_;
  GapRule rule_{};
};

class InverseGapWeighting final : public ModelLearner {
 public:
  using Options = GapSchedule::Options;

  InverseGapWeighting(const Settings& settings, std::shared_ptr<Model> model,
                      const Options& options)
      : ModelLearner(settings, std::move(model), options.min_prob),
        schedule_(settings.shape, options),
        rivals_(padded(n_actions())) {
    allow_shortlists();
    allow_twins<InverseGapWeighting>(options);
  }

 private:
  // Leaves the other actions' probabilities in `rivals_`.
  [[gnu::always_inline]] GapWeights weigh(const Row& x, Predictions predicted) {
    const GapRule& rule = schedule_.rule(*model_, rounds_, count_on_offer(x));
    return FASTCB_KERNEL(weigh_gaps(predicted, ceilings(x), n_actions(), rule, rivals_.data()));
  }

  void explore(const Row& x, double* p) override {
    const Predictions predicted = schedule_.outlook(*model_, x);
    const GapWeights weights = weigh(x, predicted);
    std::copy_n(rivals_.data(), n_actions(), p);
    give_to_leaders(x, predicted.scores, weights.leaders, weights.leader_share, p);
  }

  Choice draw(const Row& x) override {
    if (has_floor()) return Learner::draw(x);
    const GapWeights weights =
        FASTCB_KERNEL(fused([&] { return weigh(x, schedule_.outlook(*model_, x)); }));
    return draw_favorite_first(x, {weights.leaders.first, weights.leader_share});
  }

  void on_resize() override {
    rivals_.resize(std::max(rivals_.size(), padded(n_actions())));
    ModelLearner::on_resize();
  }

  GapSchedule schedule_;
  Buffer<float> rivals_;
};

}  // namespace fastcb
