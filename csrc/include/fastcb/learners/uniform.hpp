// The baseline that never learns: every action on offer is equally likely.
#pragma once

#include <algorithm>

#include "fastcb/core/learner.hpp"

namespace fastcb {

class Uniform final : public Learner {
 public:
  explicit Uniform(const Settings& settings) : Learner(settings) {}

 private:
  bool accepts_available() const override { return true; }

  void distribution(const Row& x, double* p) override {
    const std::uint8_t* offered = x.available();
    const double share =
        1.0 / (offered ? std::count(offered, offered + n_actions(), 1) : n_actions());
    for (int a = 0; a < n_actions(); ++a) p[a] = !offered || offered[a] ? share : 0;
  }

  Choice draw(const Row& x) override {
    if (x.available()) return Learner::draw(x);
    return {random_.below(n_actions()), 1.0 / n_actions()};
  }

  int best_action(const Row& x) override {
    const std::uint8_t* offered = x.available();
    return offered ? std::find(offered, offered + n_actions(), 1) - offered : 0;
  }

  void learn(const Row&, const Feedback&) override {}
  void serialize_rule(Archive&) override {}
};

}  // namespace fastcb
