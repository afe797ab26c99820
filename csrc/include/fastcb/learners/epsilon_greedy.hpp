// Epsilon-greedy: the model's best action, and now and then a uniform one.
#pragma once

#include <memory>
#include <utility>

#include "fastcb/learners/model_learner.hpp"

namespace fastcb {

class EpsilonGreedy final : public ModelLearner {
 public:
  struct Options {
    double epsilon = 0.05;
    double min_prob = 0;
  };

  EpsilonGreedy(const Settings& settings, std::shared_ptr<Model> model, const Options& options)
      : ModelLearner(settings, std::move(model), options.min_prob),
        epsilon_(in_range("epsilon", options.epsilon, 0.0, 1.0)) {
    allow_shortlists();
    allow_twins<EpsilonGreedy>(options);
  }

 private:
  void explore(const Row& x, double* p) override { favor_best(x, model_->scores(x), epsilon_, p); }

  Choice draw(const Row& x) override {
    if (has_floor()) return Learner::draw(x);
    const Leaders best = leaders(x, model_->scores(x));
    return draw_favorite_first(x, {best.first, leader_share(x, best, epsilon_)});
  }

  double epsilon_;
};

}  // namespace fastcb
