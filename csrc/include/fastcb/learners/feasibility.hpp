// ILTCB's feasibility problem (OP), solved by coordinate descent through the oracle alone: find
// weights Q >= 0 on policies such that
//
//   low regret, and a total of at most 1:  sum_pi Q(pi) (2K + b(pi)) <= 2K
//   low variance, for every pi:            mean_x 1 / Qmu(pi(x) | x) <= 2K + b(pi)
//
// where b(pi) is pi's estimated regret over psi mu, and Qmu = (1 - K mu) Q + mu.
// Agarwal, Hsu, Kale, Langford, Li and Schapire (2014), Algorithm 2.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "fastcb/policies/policy_class.hpp"

#define FASTCB_KERNEL_FILE "fastcb/learners/feasibility.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

class Feasibility {
 public:
  struct Member {
    Policy policy;
    double total;  // of its estimated rewards
    double weight;
  };

  // Starts from Q = 0, on the oracle's history of `rounds` rounds.
  Feasibility(Oracle& oracle, int n_actions, double rounds, double psi, double mu)
      : oracle_(oracle),
        n_actions_(n_actions),
        rows_(oracle.rows()),
        counts_(oracle.multiplicities()),
        rounds_(rounds),
        psi_(psi),
        mu_(mu),
        free_(1 - n_actions * mu),
        mass_(rows_ * n_actions),
        actions_(padded(rows_)),
        leader_(oracle.best()),
        leader_total_(oracle.replay(leader_, actions_.data())) {}

  ~Feasibility() { oracle_.release_working_memory(); }

  void warm_start(const Policy& policy, double weight) { add(policy, examine(policy), weight); }

  // One step of the descent; false if there was no violated constraint left to mend.
  bool step() {
    rescale();
    const Policy policy = oracle_.best(variance_bonus());
    const double total = examine(policy);
    const auto sums = FASTCB_KERNEL(inverse_moments(mass_.data(), n_actions_, actions_.data(),
                                                    counts_, rows_, mu_, free_ * scale_));
    const double variance = sums.first / rounds_;        // the paper's V
    const double second_moment = sums.second / rounds_;  // and S
    const double violation = variance - budget(total);
    // With mu = 1 / 2K and Q = 0 the violation is 0 but for rounding.
    if (!(violation > 1e-9 * n_actions_)) return false;
    add(policy, total, (variance + violation) / (2 * free_ * second_moment));
    return true;
  }

  // Restores the first constraint.
  void rescale() {
    double spent = 0;
    for (const Member& member : support_) spent += member.weight * budget(member.total);
    if (spent <= 2 * n_actions_) return;
    const double factor = 2 * n_actions_ / spent;
    for (Member& member : support_) member.weight *= factor;
    scale_ *= factor;
    if (scale_ < 1e-100) {
      for (double& mass : mass_) mass *= scale_;
      scale_ = 1;
    }
  }

  const Policy& leader() const { return leader_; }
  const std::vector<Member>& support() const { return support_; }

 private:
  double budget(double total) const {
    return 2 * n_actions_ + (leader_total_ - total) / (rounds_ * psi_ * mu_);
  }

  // With it, the best policy is the one whose variance constraint is violated most.
  Bonus variance_bonus() const {
    if (support_.empty()) return {};  // it would be the same for every action
    return {rows_, [this](std::size_t first, std::size_t count, double* out) {
              FASTCB_KERNEL(reciprocals(&mass_[first * n_actions_], count * n_actions_, psi_ * mu_,
                                        mu_, free_ * scale_, out));
              for (std::size_t i = 0; counts_ && i < count; ++i) {
                for (int a = 0; a < n_actions_; ++a) out[i * n_actions_ + a] *= counts_[first + i];
              }
            }};
  }

  // Leaves the policy's actions in `actions_`, and returns its total.
  double examine(const Policy& policy) {
    if (support_.empty() && policy == leader_) return leader_total_;
    const double total = oracle_.replay(policy, actions_.data());
    // An approximate oracle's first answer can be beaten, and no regret may be negative.
    if (total > leader_total_ + 1e-12 * std::fabs(leader_total_)) {
      leader_ = policy;
      leader_total_ = total;
    }
    return total;
  }

  void add(const Policy& policy, double total, double weight) {
    const double unscaled = weight / scale_;
    for (std::size_t i = 0; i < rows_; ++i) mass_[i * n_actions_ + actions_[i]] += unscaled;
    const auto same = [&](const Member& member) { return member.policy == policy; };
    if (auto known = std::find_if(support_.begin(), support_.end(), same);
        known != support_.end()) {
      known->weight += weight;
    } else {
      support_.push_back({policy, total, weight});
    }
  }

  Oracle& oracle_;
  int n_actions_;
  std::size_t rows_;
  const double* counts_;
  double rounds_;
  double psi_;
  double mu_;
  double free_;  // the probability that the floors leave

  // Q's weight on action a in row i is scale_ * mass_[i * K + a], so rescaling is one product.
  Buffer<double> mass_;
  double scale_ = 1;
  Buffer<Action> actions_;
  std::vector<Member> support_;
  Policy leader_;
  double leader_total_;
};

}  // namespace fastcb
