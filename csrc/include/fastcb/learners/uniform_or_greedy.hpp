// The rules whose rounds are either uniform, and teach the oracle, or follow one policy.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "fastcb/learners/policy_learner.hpp"
#include "fastcb/learners/reward_estimator.hpp"

namespace fastcb {

class UniformOrGreedy : public OracleLearner {
 protected:
  UniformOrGreedy(const Settings& settings, std::shared_ptr<const PolicyClass> policies,
                  std::shared_ptr<Model> reward_model = nullptr)
      : OracleLearner(settings, std::move(policies)),
        estimator_(settings.shape, std::move(reward_model), *oracle_) {}

  // Whether this round is uniform. If it is not, a policy must be deployed.
  virtual bool exploring() const = 0;

  bool forgets() const final { return estimator_.forgets(); }

  RewardEstimator estimator_;

 private:
  void distribution(const Row& x, double* p) final {
    if (exploring()) return fill_uniform(x.available(), n_actions(), p);
    std::fill_n(p, n_actions(), 0.0);
    p[best_action(x)] = 1;
  }

  Choice draw(const Row& x) final {
    if (exploring()) return draw_uniform(x.available(), n_actions(), random_);
    return {oracle_->act(x)[0], 1.0};
  }
};

}  // namespace fastcb
