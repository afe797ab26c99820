// SquareCB and FastCB: each action's probability falls with its predicted gap to the best.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "fastcb/learners/model_learner.hpp"

namespace fastcb {

// What a gap is measured against: 1 for SquareCB; for FastCB, the best action's predicted loss or
// its predicted reward.
enum class GapScale { kOne, kLoss, kReward };

class InverseGapWeighting final : public ModelLearner {
 public:
  struct Options {
    GapScale scale;
    double gamma;  // in round t, it is gamma t^gamma_exponent
    double gamma_exponent;
    double min_prob = 0;
  };

  InverseGapWeighting(const Settings& settings, std::shared_ptr<Model> model,
                      const Options& options)
      : ModelLearner(settings, std::move(model), options.min_prob), options_(options) {
    in_range("gamma", options.gamma, 0.0, 1e12);
    in_range("gamma_exponent", options.gamma_exponent, 0.0, 1.0);
  }

 private:
  void explore(const Row& x, double* p) override {
    model_->predict_rewards(x, p);
    double top = 0;
    for (int a = 0; a < n_actions(); ++a) {
      p[a] = on_offer(x, a) ? std::clamp(p[a], 1e-9, 1 - 1e-9) : -1;
      top = std::max(top, p[a]);
    }
    const GapScale scale = options_.scale;
    const double c = scale == GapScale::kOne ? 1 : scale == GapScale::kLoss ? 1 - top : top;
    const double gamma = options_.gamma * std::pow(rounds_ + 1.0, options_.gamma_exponent);
    const int offered = count_on_offer(x);
    double rest = 0;
    int ties = 0;
    for (int a = 0; a < n_actions(); ++a) {
      ties += p[a] == top;
      p[a] = p[a] == top ? -1 : p[a] < 0 ? 0 : c / (offered * c + gamma * (top - p[a]));
      rest += std::max(p[a], 0.0);
    }
    std::replace(p, p + n_actions(), -1.0, (1 - rest) / ties);
  }

  Options options_;
};

}  // namespace fastcb
