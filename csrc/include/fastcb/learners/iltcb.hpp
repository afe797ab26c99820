// ILOVETOCONBANDITS: plays from a sparse distribution over policies that has both low estimated
// regret and low variance for every policy's estimate, and finds it anew at the end of each epoch.
// Agarwal, Hsu, Kale, Langford, Li and Schapire (2014), Algorithm 1.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <new>
#include <numeric>
#include <optional>
#include <vector>

#include "fastcb/learners/feasibility.hpp"
#include "fastcb/learners/policy_learner.hpp"
#include "fastcb/learners/reward_estimator.hpp"

namespace fastcb {

class ILTCB final : public OracleLearner {
 public:
  struct Options {
    double psi = 0.5;
    // mu is mu_scale / sqrt(K t); without it, the paper's, which uses delta.
    std::optional<double> mu_scale = 0.5;
    double delta = 0.05;
    // Each epoch ends this many times later than the last; without it, at the squares.
    std::optional<double> epoch_growth = 2;
    bool warm_start = false;
    // Whether to ask the oracle for a new leader between solves.
    bool refresh_leader = true;
  };

  // The latest solve, with policies as their class describes them.
  struct Solution {
    std::optional<Policy> leader;
    std::vector<Policy> policies;
    std::vector<double> weights;
    double mu;
    std::int64_t solved_at;
    std::int64_t steps;
  };

  // With a reward model the estimates are doubly robust; with none, inverse propensity scores.
  ILTCB(const Settings& settings, std::shared_ptr<const PolicyClass> policies,
        std::shared_ptr<Model> reward_model, const Options& options)
      : OracleLearner(settings, std::move(policies)),
        options_(options),
        estimator_(settings.shape, std::move(reward_model), *oracle_),
        mu_(1.0 / n_actions()) {
    positive("psi", options.psi);
    if (options.mu_scale) positive("mu_scale", *options.mu_scale);
    if (options.epoch_growth) in_range("epochs", *options.epoch_growth, 1.0, 2.0);
    in_range("delta", options.delta, 1e-300, 1.0);
    schedule();
  }

  Solution solution() {
    const auto locked = lock();
    Solution solution{std::nullopt, {}, weights_, mu_, solved_at_, steps_};
    for (const Policy& policy : oracle_->deployed()) {
      if (solution.leader) {
        solution.policies.push_back(oracle_->describe(policy));
      } else {
        solution.leader = oracle_->describe(policy);
      }
    }
    return solution;
  }

 private:
  // The deployed policies are the leader, who takes the mass that Q leaves, and then Q's support.
  void distribution(const Row& x, double* p) override {
    const Offer offered = x.available();
    if (solved_at_ == 0) return fill_uniform(offered, n_actions(), p);
    fill_offered(offered, n_actions(), mu_, p);
    const Action* actions = oracle_->act(x);
    const double free = 1 - n_actions() * mu_;
    // The floors of actions not on offer go to the leader too, which lowers no one's probability.
    double leaders_share = 1 - count_offered(offered, n_actions()) * mu_;
    for (std::size_t i = 0; i < weights_.size(); ++i) {
      // Most agree with the leader, and would each wait for the last sum in memory.
      if (actions[i + 1] == actions[0]) continue;
      p[actions[i + 1]] += free * weights_[i];
      leaders_share -= free * weights_[i];
    }
    p[actions[0]] += std::max(leaders_share, 0.0);
  }

  void learn(const Row& x, const Feedback& feedback) override {
    estimator_.record(x, feedback);
    // An interrupted solve changes nothing, and is due again after the next round.
    try {
      if (rounds_ >= next_solve_) {
        solve();
      } else if (rounds_ >= next_refresh_) {
        refresh_leader();
      }
    } catch (const std::bad_alloc&) {
      // One that lacks memory is put off, or no later round could be learned.
      led_at_ = rounds_;
      schedule();
      throw;
    }
  }

  bool forgets() const override { return estimator_.forgets(); }

  double floor_now() const {
    const double t = rounds_, k = n_actions();
    const double scale = options_.mu_scale.value_or(
        std::sqrt(std::log(16 * t * t / options_.delta) + policies_->log_size()));
    return std::min(1 / (2 * k), scale / std::sqrt(k * t));
  }

  void solve() {
    const double mu = floor_now();
    // Regret counts in the part of the range that the rewards fill.
    Feasibility problem(*oracle_, n_actions(), rounds_, options_.psi * estimator_.width(), mu);
    for (std::size_t i = 0; options_.warm_start && i < weights_.size(); ++i) {
      // Rescaling wears old policies away; dropping them keeps the support sparse.
      if (weights_[i] > 1e-4 * mu) problem.warm_start(oracle_->deployed()[i + 1], weights_[i]);
    }
    // Ten times the bound on a cold solve: only an inconsistent oracle could get there.
    const double max_steps = 40 * std::log(1 / (n_actions() * mu)) / mu;
    std::int64_t steps = 0;
    while (steps < max_steps && problem.step()) {
      ++steps;
      allow_interrupt();
    }
    problem.rescale();

    std::vector<Policy> policies = {problem.leader()};
    std::vector<double> weights;
    for (const Feasibility::Member& member : problem.support()) {
      policies.push_back(member.policy);
      weights.push_back(member.weight);
    }
    oracle_->deploy(std::move(policies));
    weights_ = std::move(weights);
    mu_ = mu;
    steps_ = steps;
    solved_at_ = led_at_ = rounds_;
    schedule();
  }

  // Q's constraints hold whichever policy takes the mass that it leaves.
  void refresh_leader() {
    std::vector<Policy> policies = oracle_->deployed();
    policies[0] = oracle_->best();
    oracle_->release_working_memory();
    oracle_->deploy(std::move(policies));
    led_at_ = rounds_;
    schedule();
  }

  void schedule() {
    if (options_.epoch_growth) {
      next_solve_ = std::max<std::int64_t>(solved_at_ + 1, solved_at_ * *options_.epoch_growth);
    } else {
      const auto root = static_cast<std::int64_t>(std::sqrt(solved_at_)) + 1;
      next_solve_ = solved_at_ < 3 ? 3 : solved_at_ < 5 ? 5 : root * root;
    }
    const bool refreshes = options_.refresh_leader && solved_at_ > 0;
    const std::int64_t soon = led_at_ + 1 + led_at_ / 16;
    if (next_solve_ <= led_at_) next_solve_ = soon;
    next_refresh_ = refreshes ? soon : next_solve_;
  }

  void serialize_rule(Archive& archive) override {
    archive.part("oracle", *oracle_);
    archive.part("reward_model", estimator_);
    archive.vector("weights", weights_);
    archive.value("mu", mu_);
    archive.count("solved_at", solved_at_);
    archive.count("led_at", led_at_);
    archive.count("steps", steps_);
    archive.require(oracle_->deployed().size() == weights_.size() + (solved_at_ > 0), "weights",
                    "disagrees with the policies");
    archive.require(mu_ > 0 && mu_ <= 1.0 / n_actions(), "mu", "is out of range");
    schedule();
  }

  Options options_;
  RewardEstimator estimator_;
  std::vector<double> weights_;  // Q
  double mu_;                    // the floor under each action's probability
  std::int64_t solved_at_ = 0;
  std::int64_t led_at_ = 0;
  std::int64_t steps_ = 0;
  std::int64_t next_solve_ = 0;
  std::int64_t next_refresh_ = 0;
};

}  // namespace fastcb
