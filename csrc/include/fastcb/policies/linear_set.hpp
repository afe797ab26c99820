// N given linear policies: policy i plays the argmax over a of weights[i, a] . x.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <vector>

#include "fastcb/policies/linear_bank.hpp"
#include "fastcb/policies/listing_oracle.hpp"

namespace fastcb::policies {

class LinearSet final : public FiniteClass {
 public:
  // `weights` is N x K x d.
  LinearSet(Shape shape, const double* weights, std::int64_t n_policies)
      : FiniteClass(shape, n_policies) {
    check_state_size("the weights", 8.0 * padded(size()) * shape.n_actions * shape.n_features);
    for (std::size_t i = 0; i < size(); ++i) {
      if (i % kGroup == 0) groups_.emplace_back(shape, std::min(kGroup, size() - i));
      for (int a = 0; a < shape.n_actions; ++a) {
        for (int j = 0; j < shape.n_features; ++j, ++weights) {
          if (!(std::fabs(*weights) <= kMaxFeatureMagnitude)) {
            refuse("weights[", i, ", ", a, ", ", j, "] is ", *weights,
                   "; pass finite weights within +-", kMaxFeatureMagnitude);
          }
          groups_.back().weight(i % kGroup, a, j) = *weights;
        }
      }
    }
  }

  bool ranks_actions() const override { return true; }

  bool restricts_contexts() const override { return true; }
  void check_context(const Row& x) const override { x.require_complete("LinearSet"); }

  const Action* actions(const double* x, Offer offered, Action* scratch) const override {
    double* scores = score_scratch();
    for (std::size_t g = 0; g < groups_.size(); ++g) {
      groups_[g].act(x, offered, scores, scratch + g * kGroup);
    }
    std::fill(scratch + size(), scratch + padded(size()), 0);
    return scratch;
  }

  // Through its whole group, so that a near tie rounds as it does in `actions`.
  Action action(std::size_t policy, const double* x, Offer offered) const override {
    Action group[kPadding];
    groups_[policy / kGroup].act(x, offered, score_scratch(), group);
    return group[policy % kGroup];
  }

  std::unique_ptr<Oracle> make_oracle() const override {
    return std::make_unique<ListingOracle>(share(this));
  }

 private:
  static constexpr std::size_t kGroup = 8;

  // One for each thread, since threads share the class.
  double* score_scratch() const {
    static thread_local Buffer<double> scores;
    if (scores.size() < groups_[0].scratch_size()) scores.resize(groups_[0].scratch_size());
    return scores.data();
  }

  std::vector<LinearBank<double>> groups_;
};

}  // namespace fastcb::policies
