// Uncertainty sampling: asks wherever the boundary is within a few deviations of the score.
#pragma once

#include "fastcb/active/active_learner.hpp"

namespace fastcb::active {

class Uncertainty final : public ActiveLearner {
 public:
  Uncertainty(std::shared_ptr<Model> model, std::uint64_t seed, double mellowness)
      : ActiveLearner(std::move(model), seed, mellowness) {}

 private:
  double chance(const Row&, Verdict verdict) override {
    return verdict.certainty <= mellowness_ * mellowness_;
  }
};

}  // namespace fastcb::active
