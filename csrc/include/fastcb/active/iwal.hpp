// Importance-weighted active learning (Beygelzimer, Hsu, Langford and Zhang 2010).
#pragma once

#include <algorithm>
#include <cmath>

#include "fastcb/active/active_learner.hpp"

namespace fastcb::active {

// The paper's P with c1 = c2 = 1: the root of gap = sqrt(slack / P) + slack / P, or 1.
inline double iwal_chance(double gap, double slack) {
  if (gap <= std::sqrt(slack) + slack) return 1;
  const double root = (1 + std::sqrt(1 + 4 * gap)) / (2 * gap);
  return std::min(slack * root * root, 1.0);
}

class IWAL final : public ActiveLearner {
 public:
  IWAL(std::shared_ptr<Model> model, std::uint64_t seed, double mellowness)
      : ActiveLearner(std::move(model), seed, mellowness) {}

  // Unbiased, since every example has some chance of being asked about.
  double error_estimate() {
    const auto locked = lock();
    return weighted_error();
  }

 private:
  double chance(const Row&, Verdict verdict) override {
    const double t = seen();
    if (t < 1) return 1;
    const double gap = verdict.certainty / (2 * t), slack = mellowness_ * std::log(t + 1) / t;
    // At a practical mellowness, one label could otherwise outweigh the whole stream.
    return std::max(iwal_chance(gap, slack), 1 / std::sqrt(t));
  }
};

}  // namespace fastcb::active
