// The rules whose rounds are either uniform, and teach the oracle, or follow one policy.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "fastcb/learners/policy_learner.hpp"

namespace fastcb {

class UniformOrGreedy : public OracleLearner {
 protected:
  UniformOrGreedy(const Settings& settings, std::shared_ptr<const PolicyClass> policies)
      : OracleLearner(settings, std::move(policies)), estimate_(n_actions()) {}

  // Whether this round is uniform. If it is not, a policy must be deployed.
  virtual bool exploring() const = 0;

  // Gives the oracle the round's inverse propensity estimate.
  void record(const Row& x, const Feedback& feedback) {
    std::fill(estimate_.begin(), estimate_.end(), 0.0);
    estimate_[feedback.action] = feedback.reward / feedback.prob;
    oracle_->add(x, estimate_.data());
  }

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

  std::vector<double> estimate_;
};

}  // namespace fastcb
