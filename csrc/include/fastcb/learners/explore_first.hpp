// Explore-First: uniform play, one oracle call, then that policy for good.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>

#include "fastcb/learners/uniform_or_greedy.hpp"

namespace fastcb {

class ExploreFirst final : public UniformOrGreedy {
 public:
  struct Options {
    Horizon horizon;
    std::optional<std::int64_t> explore_rounds;  // in place of the number tuned to the horizon
  };

  ExploreFirst(const Settings& settings, std::shared_ptr<const PolicyClass> policies,
               const Options& options, std::shared_ptr<Model> reward_model = nullptr)
      : UniformOrGreedy(settings, std::move(policies), std::move(reward_model)),
        restarts_(!options.horizon && !options.explore_rounds),
        horizon_(checked(options.horizon).value_or(1)),
        quota_(options.explore_rounds.value_or(tuned_quota())) {
    in_range("explore_rounds", quota_, std::int64_t{1}, kMaxRounds);
  }

 private:
  // Minimises tau + T sqrt(K ln N / tau), the bound on the regret.
  std::int64_t tuned_quota() const {
    const double half = horizon_ / 2.0;
    const double tau = std::ceil(std::cbrt(half * half * n_actions() * policies_->log_size()));
    return std::clamp(tau, 1.0, static_cast<double>(horizon_));
  }

  bool exploring() const override { return fitted_on_ < quota_; }

  void learn(const Row& x, const Feedback& feedback) override {
    // Its probability tells a greedy round, however late it comes.
    const bool random_round = feedback.prob < 1 || n_actions() == 1;
    if (random_round && (exploring() || restarts_)) {
      estimator_.record(x, feedback);
      ++explored_;
    }
    if (exploring() && explored_ >= quota_) fit();
    // A restart keeps the uniform rounds that it has, and tops them up.
    if (restarts_ && rounds_ >= horizon_) {
      horizon_ *= 2;
      quota_ = tuned_quota();
      if (explored_ >= quota_ && explored_ > fitted_on_) fit();
    }
  }

  void fit() {
    oracle_->deploy({oracle_->best()});
    fitted_on_ = explored_;
  }

  void serialize_rule(Archive& archive) override {
    archive.part("oracle", *oracle_);
    archive.part("reward_model", estimator_);
    archive.count("horizon", horizon_);
    archive.count("quota", quota_);
    archive.count("explored", explored_);
    archive.count("fitted_on", fitted_on_);
    // A restart may lower the quota, so any fit must have left its policy.
    const bool unfitted = fitted_on_ == 0 && exploring();
    archive.require(horizon_ > 0 && (unfitted || oracle_->deployed().size() == 1), "fitted_on",
                    "disagrees with the policies");
  }

  bool restarts_;
  std::int64_t horizon_;
  std::int64_t quota_;          // the random rounds that this horizon calls for
  std::int64_t explored_ = 0;   // those in the oracle's history
  std::int64_t fitted_on_ = 0;  // those behind the deployed policy
};

}  // namespace fastcb
