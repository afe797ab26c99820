// Exp3 with each policy an arm: only the policy that was played learns from a round.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>

#include "fastcb/learners/policy_learner.hpp"
#include "fastcb/learners/policy_lottery.hpp"

namespace fastcb {

class PolicyBandit final : public PolicyLearner<FiniteClass> {
 public:
  struct Options {
    Horizon horizon;
    std::optional<double> eta;  // the learning rate, in place of the tuned one
  };

  PolicyBandit(const Settings& settings, std::shared_ptr<const FiniteClass> policies,
               const Options& options)
      : PolicyLearner(settings, std::move(policies)),
        options_(options),
        size_(policies_->size()),
        totals_(padded(size_), -HUGE_VAL),
        lottery_(*policies_) {
    checked(options.horizon);
    if (options.eta) in_range("eta", *options.eta, 0.0, 1e30);
    std::fill_n(totals_.begin(), size_, 0.0);
    reweigh();
  }

 private:
  void distribution(const Row& x, double* p) override { lottery_.distribution(x, p); }

  void learn(const Row& x, const Feedback& feedback) override {
    if (feedback.reward < 1) {
      if (const auto winner = lottery_.redraw(x, feedback.action, random_)) {
        const double chance = std::max(feedback.prob * winner->share, kMinProbability);
        totals_[winner->policy] -= (1 - feedback.reward) / chance;
      }
    } else if (options_.horizon || options_.eta) {
      return;
    }
    reweigh();
  }

  void reweigh() {
    const double rounds = options_.horizon ? *options_.horizon / 2.0 : rounds_ + 1;
    const double eta = options_.eta.value_or(std::sqrt(policies_->log_size() / (size_ * rounds)));
    top_ = FASTCB_KERNEL(largest(totals_.data(), totals_.size()));
    float* weights = lottery_.weights();
    FASTCB_KERNEL(exponential_weights(totals_.data(), totals_.size(), top_, eta, weights));
    std::fill(weights + size_, weights + totals_.size(), 0.0f);
    leader_.reset();
  }

  int best_action(const Row& x) override {
    if (!leader_) leader_ = std::find(totals_.begin(), totals_.end(), top_) - totals_.begin();
    return policies_->likeliest_action(*leader_, x);
  }

  void serialize_rule(Archive& archive) override {
    archive.array("totals", totals_.data(), size_);
    reweigh();
  }

  Options options_;
  std::size_t size_;
  Buffer<double> totals_;  // minus the estimated losses, padded so that the padding never leads
  double top_ = 0;
  std::optional<std::size_t> leader_;
  PolicyLottery lottery_;
};

}  // namespace fastcb
