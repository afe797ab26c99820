// Playing a policy drawn by weight, for the baselines that credit only the policy they played.
// `update` is not told which that was, so it is drawn again, given the action: the law is the same.
#pragma once

#include <algorithm>
#include <numeric>
#include <optional>

#include "fastcb/policies/finite_class.hpp"

namespace fastcb {

class PolicyLottery {
 public:
  struct Winner {
    std::size_t policy;
    double share;  // its chance of being drawn, over that of the action
  };

  explicit PolicyLottery(const FiniteClass& policies)
      : policies_(policies),
        n_actions_(policies.shape().n_actions),
        weights_(padded(policies.size())),
        actions_(policies) {}

  // One for each policy, then padding that must stay 0.
  float* weights() { return weights_.data(); }

  // Each action's chance, in a padded array.
  void distribution(const Row& x, double* p) {
    std::fill_n(p, padded(n_actions_), 0.0);
    if (policies_.randomized()) {
      for (std::size_t i = 0; i < policies_.size(); ++i) {
        for (int a = 0; a < n_actions_; ++a) p[a] += weights_[i] * x.values()[i * n_actions_ + a];
      }
    } else {
      FASTCB_KERNEL(
          weigh_all_actions(weights_.data(), actions_(x), weights_.size(), n_actions_, p));
    }
    move_mass_to_offer(x.available(), n_actions_, p);
    const double sum = std::accumulate(p, p + n_actions_, 0.0);
    for (int a = 0; a < n_actions_; ++a) p[a] /= sum;
  }

  // Nobody wins if no policy of any weight plays the action, as can happen with a late reward.
  std::optional<Winner> redraw(const Row& x, int action, Random& random) {
    if (x.available()) return redraw_on_offer(x, action, random);
    if (policies_.randomized()) {
      const double* advice = x.values() + action;
      return draw([&](std::size_t i) { return advice[i * n_actions_] * weights_[i]; }, random);
    }
    const Action* played = actions_(x);
    return draw([&](std::size_t i) { return (played[i] == action) * weights_[i]; }, random);
  }

 private:
  std::optional<Winner> redraw_on_offer(const Row& x, int action, Random& random) {
    const Offer offered = x.available();
    const double stray = 1.0 / count_offered(offered, n_actions_);
    // The chance that advice for `advised` leads to the action.
    const auto chance = [&](int advised) { return offered[advised] ? advised == action : stray; };
    if (!policies_.randomized()) {
      const Action* advised = actions_(x);
      return draw([&](std::size_t i) { return chance(advised[i]) * weights_[i]; }, random);
    }
    const auto weight = [&](std::size_t i) {
      double sum = 0;
      for (int a = 0; a < n_actions_; ++a) sum += chance(a) * x.values()[i * n_actions_ + a];
      return sum * weights_[i];
    };
    return draw(weight, random);
  }

  // Sums by lane vectorise. A lane is drawn first, and then a policy within it.
  template <class Weight>
  std::optional<Winner> draw(Weight weight, Random& random) const {
    const std::size_t size = policies_.size();
    double lanes[kPadding] = {};
    std::size_t first = 0;
    for (; first + kPadding <= size; first += kPadding) {
      for (std::size_t lane = 0; lane < kPadding; ++lane) lanes[lane] += weight(first + lane);
    }
    for (std::size_t i = first; i < size; ++i) lanes[i - first] += weight(i);
    const double total = std::accumulate(lanes, lanes + kPadding, 0.0);
    if (!(total > 0)) return std::nullopt;
    for (double& lane : lanes) lane /= total;
    std::size_t winner = random.draw(lanes, kPadding);
    double left = random.uniform() * lanes[winner] * total;
    for (std::size_t i = winner; i < size && left >= 0; i += kPadding) {
      winner = weight(i) > 0 ? i : winner;
      left -= weight(i);
    }
    return Winner{winner, weights_[winner] / total};
  }

  const FiniteClass& policies_;
  int n_actions_;
  Buffer<float> weights_;
  LatestActions actions_;
};

}  // namespace fastcb
