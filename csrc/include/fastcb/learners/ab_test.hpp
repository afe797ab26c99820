// The A/B test: every policy gets the same number of trials, and the best total wins.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <vector>

#include "fastcb/learners/policy_learner.hpp"
#include "fastcb/learners/policy_lottery.hpp"

namespace fastcb {

class ABTest final : public PolicyLearner<FiniteClass> {
 public:
  struct Options {
    Horizon horizon;
    std::optional<std::int64_t> trials;  // of each policy, in place of the number tuned
    bool shuffle = true;
  };

  ABTest(const Settings& settings, std::shared_ptr<const FiniteClass> policies,
         const Options& options)
      : PolicyLearner(settings, std::move(policies)),
        options_(options),
        size_(policies_->size()),
        horizon_(checked(options.horizon).value_or(1)),
        totals_(size_),
        lottery_(*policies_) {
    if (options.trials) in_range("trials", *options.trials, std::int64_t{1}, kMaxRounds);
    quota_ = tuned_quota();
    start_pass();
  }

 private:
  std::int64_t tuned_quota() const {
    const double most = static_cast<double>(horizon_) / size_;
    const double trials = std::min(most, std::cbrt(most * most * policies_->log_size()));
    return options_.trials.value_or(std::max(trials, 1.0));
  }

  bool testing() const { return passes_ < quota_; }

  // The lottery holds the policies that may play next: in a pass, those that await their trial.
  void start_pass() {
    tried_ = 0;
    std::fill_n(lottery_.weights(), size_, testing() && options_.shuffle);
    lottery_.weights()[testing() ? 0 : leader_] = 1;
  }

  void distribution(const Row& x, double* p) override {
    if (testing() || policies_->randomized() || x.available()) return lottery_.distribution(x, p);
    std::fill_n(p, n_actions(), 0.0);
    p[best_action(x)] = 1;
  }

  void learn(const Row& x, const Feedback& feedback) override {
    if (testing()) record_trial(x, feedback);
    if (options_.horizon || options_.trials || rounds_ < horizon_) return;
    // The trials so far are kept, and topped up to the number for twice the rounds.
    const bool was_testing = testing();
    horizon_ *= 2;
    quota_ = tuned_quota();
    if (!was_testing) start_pass();
  }

  void record_trial(const Row& x, const Feedback& feedback) {
    const auto winner = lottery_.redraw(x, feedback.action, random_);
    if (!winner) return;
    totals_[winner->policy] += feedback.reward;
    lottery_.weights()[winner->policy] = 0;
    if (++tried_ < size_) {
      if (!options_.shuffle) lottery_.weights()[tried_] = 1;
      return;
    }
    ++passes_;
    leader_ = std::max_element(totals_.begin(), totals_.end()) - totals_.begin();
    start_pass();
  }

  int best_action(const Row& x) override { return policies_->likeliest_action(leader_, x); }

  void serialize_rule(Archive& archive) override {
    archive.count("horizon", horizon_);
    archive.count("passes", passes_);
    archive.count("tried", tried_);
    archive.count("leader", leader_);
    archive.array("totals", totals_.data(), size_);
    archive.require(horizon_ > 0 && tried_ < size_ && leader_ < size_, "leader", "is out of range");
    quota_ = tuned_quota();
    float* waiting = lottery_.weights();
    archive.array("waiting", waiting, size_);
    const std::int64_t expected = testing() && options_.shuffle ? size_ - tried_ : 1;
    archive.require(std::count(waiting, waiting + size_, 1) == expected &&
                        std::count(waiting, waiting + size_, 0) == size_ - expected,
                    "waiting", "disagrees with the trials");
  }

  Options options_;
  std::int64_t size_;
  std::int64_t horizon_;
  std::int64_t quota_ = 0;   // the passes that this horizon calls for
  std::int64_t passes_ = 0;  // a pass tries each policy once
  std::int64_t tried_ = 0;   // in this pass
  std::int64_t leader_ = 0;  // after the last whole pass
  std::vector<double> totals_;
  PolicyLottery lottery_;
};

}  // namespace fastcb
