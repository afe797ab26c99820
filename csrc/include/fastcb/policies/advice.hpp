// Outside experts. The context is their advice: N actions, or an N x K matrix of probabilities.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>

#include "fastcb/policies/listing_oracle.hpp"

namespace fastcb::policies {

class Advice final : public FiniteClass {
 public:
  Advice(Shape shape, std::int64_t n_experts)
      : FiniteClass(shape, n_experts), randomized_(shape.n_features != n_experts) {
    if (randomized_ && shape.n_features != n_experts * shape.n_actions) {
      refuse("n_features is ", shape.n_features, ", but the context of Advice(", n_experts,
             ") is its advice; pass n_features=", n_experts, " for experts who name actions, or ",
             n_experts * shape.n_actions, " for experts who give probabilities");
    }
  }

  bool randomized() const override { return randomized_; }

  const Action* actions(const double* x, Offer, Action* scratch) const override {
    std::copy_n(x, size(), scratch);
    return scratch;
  }
  Action action(std::size_t expert, const double* x, Offer) const override { return x[expert]; }

  bool restricts_contexts() const override { return true; }
  void check_context(const Row& x) const override {
    const int n_actions = shape().n_actions;
    for (std::size_t i = 0; i < size(); ++i) {
      if (randomized_) {
        check_distribution(i, x.values() + i * n_actions);
      } else if (!is_index(x.values()[i], n_actions)) {
        refuse("x[", i, "] is ", x.values()[i], ", which is no action; each expert must advise a ",
               "whole number from 0 to ", n_actions - 1);
      }
    }
  }

  std::unique_ptr<Oracle> make_oracle() const override {
    if (randomized_) {
      refuse("policies is Advice given as probabilities, but an oracle needs each expert to name ",
             "one action; pass n_features=", size(), " and actions, or use Exp4");
    }
    return std::make_unique<ListingOracle>(share(this));
  }

 private:
  void check_distribution(std::size_t expert, const double* p) const {
    double total = 0, least = 0;
    for (int a = 0; a < shape().n_actions; ++a) {
      total += p[a];
      least = std::min(least, p[a]);
    }
    // The tolerance admits rows that were normalised in float32.
    if (least < 0 || !(std::fabs(total - 1) <= 1e-4)) {
      refuse("the advice of expert ", expert, " in x ", least < 0 ? "holds " : "sums to ",
             least < 0 ? least : total, "; pass probabilities that sum to 1");
    }
  }

  bool randomized_;
};

}  // namespace fastcb::policies
