// Contextual follow-the-perturbed-leader with geometric resampling; Syrgkanis, Krishnamurthy and
// Schapire (2016).
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <vector>

#include "fastcb/base/distributions.hpp"
#include "fastcb/learners/perturbed_leader.hpp"

namespace fastcb {

class CtxFTPL final : public PerturbedLeader {
 public:
  enum class Form { kTransductive, kSeparator, kPerRound };

  struct Options {
    Form form = Form::kTransductive;
    Horizon horizon;
    std::optional<double> epsilon;              // the noise's inverse scale, in place of the tuned
    std::optional<std::int64_t> max_resamples;  // likewise
    std::int64_t n_samples = 256;               // behind an estimate of the probabilities
  };

  CtxFTPL(const Settings& settings, std::shared_ptr<const PolicyClass> policies,
          const Contexts& contexts, const Options& options)
      : PerturbedLeader(settings, std::move(policies), contexts), options_(options) {
    checked(options.horizon);
    if (options.epsilon) in_range("epsilon", *options.epsilon, 1e-15, 1e15);
    if (options.max_resamples) in_range("max_resamples", *options.max_resamples, 1, 100'000'000);
    in_range("n_samples", options.n_samples, 1, 1'000'000);
    tune();
  }

 private:
  // Without a horizon the coming round stands in for it.
  void tune() {
    const double t = options_.horizon.value_or(rounds_ + 1), k = n_actions();
    const double d = options_.form == Form::kPerRound ? known_rows_.size() : repeats_.size();
    const bool separator = options_.form == Form::kSeparator;
    // The margin keeps a cube root that rounds upwards from passing a whole number.
    max_resamples_ = options_.max_resamples.value_or(
        std::ceil(separator ? std::cbrt(t) - 1e-9 : std::sqrt(k * t)));
    const double square = separator
                              ? 1.25 * log_size() / (k * k * std::sqrt(d) * max_resamples_ * t)
                              : 5 * std::sqrt(d) * log_size() / (k * t);
    scale_ = 1 / options_.epsilon.value_or(std::sqrt(square));
  }

  Bonus perturbation(Random& random) {
    if (options_.form != Form::kPerRound || repeats_.size() == known_rows_.size()) {
      noise_.draw_laplace(random);
      return noise_.bonus(scale_);
    }
    // A sum of m Laplace variables is a normal one whose variance is twice a Gamma(m) one.
    noise_.draw_normal(random);
    for (std::size_t row = 0; row < repeats_.size(); ++row) {
      for (int a = 0; a < n_actions(); ++a)
        noise_[row][a] *= std::sqrt(2 * draw_gamma(repeats_[row], random));
    }
    return noise_.bonus(scale_);
  }

  int sample(const Row& x) {
    deployed_ = Deployed::kNothingUseful;
    oracle_->follow(perturbation(random_));
    oracle_->count_call();
    return oracle_->act(x)[0];
  }

  // The wait for the action to come up again estimates 1/p. It ends at the cap whatever the last
  // sample would be, so that one is not drawn.
  Choice draw(const Row& x) override {
    const int action = sample(x);
    std::int64_t wait = 1;
    while (wait < max_resamples_ && sample(x) != action) {
      if (++wait % 8 == 0) allow_interrupt();
    }
    return {action, 1.0 / wait};
  }

  // One set of samples, from a stream of its own, serves every context until the next round.
  void distribution(const Row& x, double* p) override {
    if (deployed_ != Deployed::kPerturbed) {
      Random side(noise_seed_);
      std::vector<Policy> samples;
      for (std::int64_t i = 0; i < options_.n_samples; ++i) {
        allow_interrupt();
        samples.push_back(oracle_->peek(perturbation(side)));
      }
      oracle_->deploy(std::move(samples));
      deployed_ = Deployed::kPerturbed;
    }
    const Action* actions = oracle_->act(x);
    std::fill_n(p, n_actions(), 0.0);
    for (std::int64_t i = 0; i < options_.n_samples; ++i) p[actions[i]] += 1;
    for (int a = 0; a < n_actions(); ++a) p[a] /= options_.n_samples;
  }

  void learn(const Row& x, const Feedback& feedback) override {
    if (feedback.reward < 1) add_loss(x, feedback.action, (1 - feedback.reward) / feedback.prob);
    renew_noise_seed();
    if (!options_.horizon) tune();
  }

  void serialize_rule(Archive& archive) override {
    PerturbedLeader::serialize_rule(archive);
    tune();
  }

  Options options_;
  std::int64_t max_resamples_ = 1;
  double scale_ = 0;
};

}  // namespace fastcb
