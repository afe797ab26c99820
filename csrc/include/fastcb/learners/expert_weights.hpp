// Exponential weights over a finite class. Totals are the state; weights are rebuilt from them, so
// one that underflows can recover.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "fastcb/policies/finite_class.hpp"

namespace fastcb {

class ExpertWeights {
 public:
  explicit ExpertWeights(const FiniteClass& experts)
      : experts_(experts),
        n_actions_(experts.shape().n_actions),
        totals_(padded(experts.size())),
        gaps_(totals_.size()),
        weights_(std::min(kBlock, totals_.size())),
        gains_(n_actions_),
        actions_(experts) {
    // Padding must never lead.
    std::fill(totals_.begin() + experts.size(), totals_.end(), -HUGE_VAL);
  }

  double top() const { return top_; }

  // Writes the mean advice under the weights exp(rate * (total - top)), and returns
  // the sum of those weights.
  double mean_advice(const Row& x, double rate, double* q) {
    if (!gaps_known_)
      FASTCB_KERNEL(measure_gaps(totals_.data(), totals_.size(), top_, gaps_.data()));
    gaps_known_ = true;
    std::fill_n(q, n_actions_, 0.0);
    const Action* actions = experts_.randomized() ? nullptr : actions_(x);
    for (std::size_t first = 0; first < experts_.size(); first += kBlock) {
      add_advice(x, actions, rate, first, std::min(kBlock, experts_.size() - first), q);
    }
    move_mass_to_offer(x.available(), n_actions_, q);
    const double sum = std::accumulate(q, q + n_actions_, 0.0);
    for (int a = 0; a < n_actions_; ++a) q[a] /= sum;
    return sum;
  }

  // Each expert gains in proportion to its advice for one action.
  void credit(const Row& x, int action, double gain) {
    if (gain == 0) return;
    if (x.available()) {
      std::fill(gains_.begin(), gains_.end(), 0.0);
      gains_[action] = gain;
      return credit(x, gains_.data());
    }
    if (experts_.randomized()) {
      for (std::size_t i = 0; i < experts_.size(); ++i) {
        totals_[i] += gain * x.values()[i * n_actions_ + action];
      }
      return find_top();
    }
    totals_changed(
        FASTCB_KERNEL(credit_followers(totals_.data(), actions_(x), totals_.size(), action, gain)));
  }

  // The same, with a gain for every action on offer. It overwrites the others.
  void credit(const Row& x, double* gains) {
    if (x.available()) average_unoffered(x.available(), gains);
    if (experts_.randomized()) {
      const double* advice = x.values();
      for (std::size_t i = 0; i < experts_.size(); ++i, advice += n_actions_) {
        totals_[i] += std::inner_product(advice, advice + n_actions_, gains, 0.0);
      }
    } else {
      FASTCB_KERNEL(credit_all(totals_.data(), actions_(x), experts_.size(), gains));
    }
    find_top();
  }

  // The likeliest action of the expert with the largest total, among those who advise one on offer.
  int leader_action(const Row& x) {
    if (leader_ == kStale) {
      leader_ = std::find(totals_.begin(), totals_.end(), top_) - totals_.begin();
    }
    std::size_t best = leader_;
    if (const Offer offered = x.available(); offered && !experts_.randomized()) {
      const Action* advice = actions_(x);
      for (std::size_t i = 0; i < experts_.size(); ++i) {
        if (offered[advice[i]] && (!offered[advice[best]] || totals_[i] > totals_[best])) best = i;
      }
    }
    return experts_.likeliest_action(best, x);
  }

  void reset() {
    std::fill_n(totals_.begin(), experts_.size(), 0.0);
    find_top();
  }

  void serialize(Archive& archive) {
    archive.array("totals", totals_.data(), experts_.size());
    find_top();
  }

 private:
  static constexpr int kStale = -1;
  // Short enough for accurate float32 sums, and for the first cache.
  static constexpr std::size_t kBlock = 2048;

  // Advice that is not on offer counts as uniform play.
  void average_unoffered(Offer offered, double* gains) const {
    double mean = 0;
    for (int a = 0; a < n_actions_; ++a) mean += offered[a] ? gains[a] : 0;
    mean /= count_offered(offered, n_actions_);
    for (int a = 0; a < n_actions_; ++a) gains[a] = offered[a] ? gains[a] : mean;
  }

  void add_advice(const Row& x, const Action* actions, double rate, std::size_t first,
                  std::size_t count, double* q) {
    float* weights = weights_.data();
    FASTCB_KERNEL(exponential_weights(&gaps_[first], count, rate, weights));
    if (experts_.randomized()) {
      const double* advice = x.values() + first * n_actions_;
      for (std::size_t i = 0; i < count; ++i, advice += n_actions_) {
        for (int a = 0; a < n_actions_; ++a) q[a] += weights[i] * advice[a];
      }
    } else {
      std::fill(weights + count, weights + padded(count), 0.0f);
      FASTCB_KERNEL(weigh_all_actions(weights, actions + first, count, n_actions_, q));
    }
  }

  void find_top() { totals_changed(FASTCB_KERNEL(largest(totals_.data(), totals_.size()))); }

  void totals_changed(double top) {
    top_ = top;
    leader_ = kStale;
    gaps_known_ = false;
  }

  const FiniteClass& experts_;
  int n_actions_;
  Buffer<double> totals_;
  double top_ = 0;
  std::ptrdiff_t leader_ = kStale;
  Buffer<float> gaps_;
  bool gaps_known_ = false;
  Buffer<float> weights_;
  std::vector<double> gains_;
  LatestActions actions_;
};

}  // namespace fastcb
