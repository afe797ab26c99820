// Exponential weights over the policies of a finite class, in four forms:
//   reward  Auer, Cesa-Bianchi, Freund and Schapire (2002)
//   loss    Bubeck and Cesa-Bianchi (2012)
//   p       Exp4.P; Beygelzimer, Langford, Li, Reyzin and Schapire (2011)
//   ix      Exp4-IX; Neu (2015)
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>

#include "fastcb/learners/expert_weights.hpp"
#include "fastcb/learners/policy_learner.hpp"

namespace fastcb {

class Exp4 final : public PolicyLearner<FiniteClass> {
 public:
  enum class Form { kReward, kLoss, kP, kIx };

  struct Options {
    Form form = Form::kLoss;
    Horizon horizon;
    std::optional<double> eta;    // the learning rate, in place of the tuned one
    std::optional<double> gamma;  // the share of uniform play, likewise
    double delta = 0.05;
  };

  Exp4(const Settings& settings, std::shared_ptr<const FiniteClass> policies,
       const Options& options)
      : PolicyLearner(settings, std::move(policies)),
        options_(options),
        log_size_(policies_->log_size()),
        weights_(*policies_),
        gains_(padded(n_actions())) {
    checked(options.horizon);
    if (options.eta) in_range("eta", *options.eta, 0.0, 1e30);
    if (options.gamma) in_range("gamma", *options.gamma, 0.0, 1.0);
    in_range("delta", options.delta, 1e-300, 1.0);
    tune();
  }

 private:
  void distribution(const Row& x, double* p) override {
    weights_.mean_advice(x, eta_, p);
    if (gamma_ == 0) return;
    const double floor = gamma_ / count_offered(x.available(), n_actions());
    for (int a = 0; a < n_actions(); ++a) {
      p[a] = is_offered(x.available(), a) ? (1 - gamma_) * p[a] + floor : 0;
    }
  }

  void learn(const Row& x, const Feedback& feedback) override {
    const int action = feedback.action;
    const double reward = feedback.reward, prob = feedback.prob;
    switch (options_.form) {
      case Form::kReward:
        weights_.credit(x, action, reward / prob);
        break;
      case Form::kLoss:
        weights_.credit(x, action, (reward - 1) / prob);
        break;
      case Form::kIx:
        weights_.credit(x, action, (reward - 1) / (prob + eta_ / 2));
        break;
      case Form::kP:
        credit_with_confidence(x, feedback);
    }
    if (options_.horizon) return;
    if (options_.form == Form::kP && rounds_ + 1 == 2 * tuned_for_) weights_.reset();
    tune();
  }

  // Only the played action's probability is an argument of `update`; the others are today's.
  void credit_with_confidence(const Row& x, const Feedback& feedback) {
    const double width =
        std::sqrt((log_size_ - std::log(options_.delta)) / n_actions() / tuned_for_);
    distribution(x, gains_.data());
    for (int a = 0; a < n_actions(); ++a) gains_[a] = width / std::max(gains_[a], kMinProbability);
    gains_[feedback.action] = (feedback.reward + width) / feedback.prob;
    weights_.credit(x, gains_.data());
  }

  // Without a horizon the coming round stands in for it. Exp4.P has no such anytime form, and
  // restarts with horizons 1, 2, 4, ...
  void tune() {
    tuned_for_ = options_.horizon.value_or(rounds_ + 1);
    if (!options_.horizon && options_.form == Form::kP) {
      tuned_for_ = std::int64_t{1} << (63 - __builtin_clzll(tuned_for_));
    }
    const double k = n_actions();
    const double base = std::sqrt(log_size_ / (k * tuned_for_));
    if (options_.form == Form::kReward) {
      gamma_ = options_.gamma.value_or(std::min(1.0, k * base / std::sqrt(M_E - 1)));
      eta_ = options_.eta.value_or(gamma_ / k);
    } else if (options_.form == Form::kP) {
      gamma_ = options_.gamma.value_or(std::min(1.0, k * base));
      eta_ = options_.eta.value_or(gamma_ / (2 * k));
    } else {
      gamma_ = options_.gamma.value_or(0);
      eta_ = options_.eta.value_or(options_.horizon ? M_SQRT2 * base : base);
    }
  }

  int best_action(const Row& x) override { return weights_.leader_action(x); }

  void serialize_rule(Archive& archive) override {
    archive.part("weights", weights_);
    tune();
  }

  Options options_;
  double log_size_;
  ExpertWeights weights_;
  Buffer<double> gains_;
  std::int64_t tuned_for_ = 1;
  double eta_ = 0;
  double gamma_ = 0;
};

}  // namespace fastcb
