// Epoch-Greedy; Langford and Zhang (2007). An epoch is one uniform round, an oracle call on all
// the uniform rounds so far, and a stretch of that policy which lengthens from epoch to epoch.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>

#include "fastcb/learners/uniform_or_greedy.hpp"

namespace fastcb {

class EpochGreedy final : public UniformOrGreedy {
 public:
  struct Options {
    double c = 1;             // scales the greedy stretches
    double refit_growth = 0;  // the share by which the uniform rounds must grow between calls
  };

  EpochGreedy(const Settings& settings, std::shared_ptr<const PolicyClass> policies,
              const Options& options)
      : UniformOrGreedy(settings, std::move(policies)),
        stretch_(in_range("c", options.c, 0.0, 1e6) / std::sqrt(n_actions() * log_size())),
        refit_growth_(in_range("refit_growth", options.refit_growth, 0.0, 1e6)) {}

 private:
  // Counting against the whole schedule keeps its proportions when rewards come in batches.
  bool exploring() const override { return rounds_ >= scheduled_ || oracle_->deployed().empty(); }

  void learn(const Row& x, const Feedback& feedback) override {
    // Its probability tells a greedy round, however late it comes.
    if (feedback.prob == 1) return;
    estimator_.record(x, feedback);
    ++epochs_;
    const double greedy_rounds = std::ceil(stretch_ * std::sqrt(epochs_));
    scheduled_ = std::min<double>(scheduled_ + 1 + greedy_rounds, kMaxRounds);
    if (epochs_ < fitted_on_ * (1 + refit_growth_)) return;
    oracle_->follow();
    oracle_->count_call();
    fitted_on_ = epochs_;
  }

  void serialize_rule(Archive& archive) override {
    archive.part("oracle", *oracle_);
    archive.count("epochs", epochs_);
    archive.count("scheduled", scheduled_);
    archive.count("fitted_on", fitted_on_);
  }

  double stretch_;
  double refit_growth_;
  std::int64_t epochs_ = 0;
  std::int64_t scheduled_ = 0;  // the rounds in all the epochs so far
  std::int64_t fitted_on_ = 0;  // the epochs behind the deployed policy
};

}  // namespace fastcb
