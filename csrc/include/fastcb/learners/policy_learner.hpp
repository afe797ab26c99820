// What the rules over a policy class share.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "fastcb/learners/learner.hpp"
#include "fastcb/policies/policy_class.hpp"

namespace fastcb {

// The number of rounds, where it is known beforehand.
using Horizon = std::optional<std::int64_t>;

inline Horizon checked(Horizon horizon) {
  if (horizon) in_range("horizon", *horizon, std::int64_t{1}, kMaxRounds);
  return horizon;
}

template <class Class>
class PolicyLearner : public Learner {
 protected:
  PolicyLearner(const Settings& settings, std::shared_ptr<const Class> policies)
      : Learner(settings), policies_(std::move(policies)) {
    if (!policies_ || policies_->shape().n_actions != n_actions() ||
        policies_->shape().n_features != n_features()) {
      refuse("policies does not fit the learner; build both with the same shape");
    }
  }

  bool accepts_available() const override { return true; }
  bool restricts_contexts() const override { return policies_->restricts_contexts(); }
  void check_context(const Row& x) const override { policies_->check_context(x); }

  // ln N for tunings that divide by it, so at least ln 2.
  double log_size() const { return std::max(policies_->log_size(), M_LN2); }

  std::shared_ptr<const Class> policies_;
};

// A rule that reaches its class through the oracle alone.
class OracleLearner : public PolicyLearner<PolicyClass> {
 public:
  std::int64_t oracle_calls() {
    const auto locked = lock();
    return oracle_->calls();
  }

 protected:
  OracleLearner(const Settings& settings, std::shared_ptr<const PolicyClass> policies)
      : PolicyLearner(settings, std::move(policies)), oracle_(policies_->make_oracle()) {}

  bool accepts_available() const override { return policies_->ranks_actions(); }
  const char* reason_against_available() const override {
    return "its oracle's policies each name one action, on offer or not; pass policies that rank "
           "the actions (Linear or LinearSet), or use Exp4 or a learner over a model";
  }

  // Until a policy is deployed there is no best action; afterwards the first policy names it.
  int best_action(const Row& x) override {
    return oracle_->deployed().empty() ? nth_offered(x.available(), 0) : oracle_->act(x)[0];
  }

  std::unique_ptr<Oracle> oracle_;
};

}  // namespace fastcb
