// The baseline that never learns: every action on offer is equally likely.
#pragma once

#include "fastcb/input/offers.hpp"
#include "fastcb/learners/learner.hpp"

namespace fastcb {

class Uniform final : public Learner {
 public:
  explicit Uniform(const Settings& settings) : Learner(settings) { allow_shortlists(); }

 private:
  bool accepts_available() const override { return true; }

  void distribution(const Row& x, double* p) override {
    fill_uniform(x.available(), n_actions(), p);
  }

  Choice draw(const Row& x) override { return draw_uniform(x.available(), n_actions(), random_); }
  int best_action(const Row& x) override { return nth_offered(x.available(), 0); }
  void learn(const Row&, const Feedback&) override {}
  void serialize_rule(Archive&) override {}
};

}  // namespace fastcb
