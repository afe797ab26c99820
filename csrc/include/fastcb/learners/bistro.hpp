// The relaxations for i.i.d. contexts and adversarial rewards:
//   plus      BISTRO+; Syrgkanis, Luo, Krishnamurthy and Schapire (2016)
//   improved  Banihashem, Hajiaghayi, Shin and Springer (2023)
// Both imagine the rounds to come, with random signs for losses, and play the leader over past and
// future. The papers' K + 1 oracle calls can put mass on no other action, so one call is enough.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "fastcb/base/distributions.hpp"
#include "fastcb/learners/perturbed_leader.hpp"

namespace fastcb {

class BISTRO final : public PerturbedLeader {
 public:
  enum class Form { kImproved, kPlus };

  struct Options {
    Form form = Form::kImproved;
    Horizon horizon;
    std::optional<double> gamma;  // the share of uniform play, K / L, in place of the tuned one
    bool exact_noise = false;
  };

  BISTRO(const Settings& settings, std::shared_ptr<const PolicyClass> policies,
         const Contexts& contexts, const Options& options)
      : PerturbedLeader(settings, std::move(policies), contexts), options_(options) {
    checked(options.horizon);
    if (options.gamma) in_range("gamma", *options.gamma, 1e-12, 1.0);
    for (const double repeats : repeats_) {
      spreads_.insert(spreads_.end(), n_actions(), std::sqrt(repeats / contexts.rows));
    }
    tune();
  }

 private:
  // With this many signs in the average cell, their sum is drawn as a normal variable.
  static constexpr double kManySigns = 4;

  // Without a horizon, the next power of two stands in for it.
  void tune() {
    horizon_ = options_.horizon.value_or(1);
    while (!options_.horizon && horizon_ <= rounds_) horizon_ *= 2;
    const double k = n_actions(), factor = options_.form == Form::kPlus ? k * k : 4 * k;
    gamma_ = options_.gamma.value_or(std::min(1.0, std::cbrt(factor * log_size() / horizon_)));
  }

  // The papers' L: the size of a loss estimate, and the inverse of the least probability.
  double magnitude() const { return n_actions() / gamma_; }

  // Each round to come is kept with probability gamma, and has 2 L times a sign on one action
  // ("improved") or on each ("plus").
  Bonus imagine_future(Random& random) {
    const std::int64_t future = std::max<std::int64_t>(horizon_ - rounds_ - 1, 0);
    const double signs_per_action =
        future * gamma_ / (options_.form == Form::kPlus ? 1 : n_actions());
    if (!options_.exact_noise && signs_per_action >= kManySigns * repeats_.size()) {
      noise_.draw_normal(random);
      std::transform(spreads_.begin(), spreads_.end(), noise_[0], noise_[0], std::multiplies());
      return noise_.bonus(2 * magnitude() * std::sqrt(signs_per_action));
    }
    const std::int64_t kept = draw_binomial(future, gamma_, random);
    draw_rounds(kept, random);
    return noise_.bonus(2 * magnitude());
  }

  void draw_rounds(std::int64_t count, Random random) {
    const auto sign = [](std::uint64_t bits) { return static_cast<float>(bits >> 63) * 2 - 1; };
    noise_.clear();
    for (std::int64_t i = 1; i <= count; ++i) {
      std::uint64_t bits = random.bits();
      float* row = noise_[known_rows_[take_digit(bits, known_rows_.size())]];
      if (options_.form == Form::kPlus) {
        for (int a = 0; a < n_actions(); ++a) row[a] += sign(random.bits());
      } else {
        const std::size_t action = take_digit(bits, n_actions());
        row[action] += sign(bits);
      }
      if (i % (1 << 20) == 0) allow_interrupt();
    }
  }

  // Removes a fraction's leading digit in the given base, so that one draw makes several choices.
  static std::size_t take_digit(std::uint64_t& fraction, std::uint64_t base) {
    const auto product = static_cast<unsigned __int128>(fraction) * base;
    fraction = product;
    return product >> 64;
  }

  // The noise is fixed by a seed drawn at the last update, so a look and a choice agree.
  void distribution(const Row& x, double* p) override {
    if (deployed_ != Deployed::kPerturbed) {
      Random random(noise_seed_);
      oracle_->follow(imagine_future(random));
      deployed_ = Deployed::kPerturbed;
    }
    std::fill_n(p, n_actions(), gamma_ / n_actions());
    p[oracle_->act(x)[0]] += 1 - gamma_;
  }

  Choice draw(const Row& x) override {
    const Choice choice = Learner::draw(x);
    if (counted_until_ <= rounds_) oracle_->count_call();
    counted_until_ = rounds_ + 1;
    return choice;
  }

  void learn(const Row& x, const Feedback& feedback) override {
    // An estimate passes L only for a probability below this learner's own least, from a log.
    const double estimate = (1 - feedback.reward) / feedback.prob;
    if (random_.uniform() * magnitude() < estimate) {
      add_loss(x, feedback.action, std::max(magnitude(), estimate));
    }
    renew_noise_seed();
    if (rounds_ == horizon_) tune();
  }

  void serialize_rule(Archive& archive) override {
    PerturbedLeader::serialize_rule(archive);
    archive.count("counted_until", counted_until_);
    tune();
  }

  Options options_;
  std::vector<float> spreads_;  // for each cell of the noise, the root of its context's probability
  std::int64_t horizon_ = 1;
  double gamma_ = 1;
  std::int64_t counted_until_ = 0;  // choices between two updates share one call
};

}  // namespace fastcb
