// MYGA, whose regret follows the best policy's loss; Allen-Zhu, Bubeck and Li (2018).
// It never plays an action of small probability, and pays for that with an auxiliary expert for
// each threshold s, who advises the learner's own mixture q with what is at most s cut away.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <optional>
#include <vector>

#include "fastcb/learners/expert_weights.hpp"
#include "fastcb/learners/policy_learner.hpp"

namespace fastcb {

class MYGA final : public PolicyLearner<FiniteClass> {
 public:
  struct Options {
    Horizon horizon;
    std::optional<double> best_loss;  // a bound on the best policy's total loss, in [0, 1] a round
    bool full_grid = false;
  };

  MYGA(const Settings& settings, std::shared_ptr<const FiniteClass> policies,
       const Options& options)
      : PolicyLearner(settings, std::move(policies)),
        options_(options),
        horizon_(checked(options.horizon).value_or(1)),
        loss_bound_(options.best_loss.value_or(n_actions() * log_experts())),
        experts_(*policies_),
        z_(padded(n_actions())),
        q_(n_actions()),
        order_(n_actions()) {
    if (options.best_loss) in_range("best_loss", *options.best_loss, 0.0, 1e30);
    if (options.full_grid && !(options.horizon && horizon_ <= kMaxPolicies)) {
      refuse("grid is 'full', which has a threshold for each round; pass a horizon of at most ",
             kMaxPolicies, ", or grid='geometric'");
    }
    tune();
  }

 private:
  double log_experts() const { return std::log(policies_->size() + static_cast<double>(horizon_)); }

  // New thresholds start level with the best real expert.
  void tune() {
    const double k = n_actions(), steps = 2.0 * horizon_;
    eta_ = std::min(1 / k, std::sqrt(log_experts() / (k * loss_bound_)));
    const double first_step = std::min(std::ceil(2 * eta_ * steps), steps / 2);
    gamma_ = first_step / steps;
    thresholds_.clear();
    for (double step = first_step; step < steps / 2;) {
      step = std::min(options_.full_grid ? step + 1 : 2 * step, steps / 2);
      thresholds_.push_back(step / steps);
    }
    totals_.assign(padded(thresholds_.size() + 1), -HUGE_VAL);
    std::fill_n(totals_.begin(), thresholds_.size(), experts_.top());
    weights_.resize(totals_.size());
    weight_from_.assign(thresholds_.size() + 1, 0.0);
    reweigh();
  }

  // Real and auxiliary weights are relative to one top total.
  void reweigh() {
    const double top =
        std::max(experts_.top(), FASTCB_KERNEL(largest(totals_.data(), totals_.size())));
    FASTCB_KERNEL(exponential_weights(totals_.data(), totals_.size(), top, eta_, weights_.data()));
    double sum = 0;
    for (std::size_t s = thresholds_.size(); s-- > 0;) weight_from_[s] = sum += weights_[s];
    real_scale_ = std::exp(eta_ * (experts_.top() - top));
    solved_stamp_ = 0;
  }

  // Finds q, the mixture of all the experts. It is a fixed point, as the auxiliary ones advise on
  // q.
  void solve(const Row& x) {
    if (solved_stamp_ == x.stamp() && !x.available()) return;
    const double real_weight = experts_.mean_advice(x, eta_, z_.data()) * real_scale_;
    std::iota(order_.begin(), order_.end(), 0);
    std::sort(order_.begin(), order_.end(),
              [&](int a, int b) { return z_[a] > z_[b] || (z_[a] == z_[b] && a < b); });
    double majority_z = 0;
    for (majority_ = 0; majority_ < n_actions() && majority_z < 0.5; ++majority_) {
      majority_z += z_[order_[majority_]];
    }
    majority_mass_ = 1;
    for (int i = majority_; i < n_actions(); ++i) {
      majority_mass_ -= q_[order_[i]] = minority_share(real_weight, z_[order_[i]]);
    }
    for (int i = 0; i < majority_; ++i) q_[order_[i]] = z_[order_[i]] / majority_z * majority_mass_;
    solved_stamp_ = x.available() ? 0 : x.stamp();  // a stamp ignores the offer
  }

  // The least q with q = W z / (W + the weight of the thresholds that cut q away).
  double minority_share(double real_weight, double z) const {
    for (auto cutting = thresholds_.begin();;) {
      const double q =
          real_weight * z / (real_weight + weight_from_[cutting - thresholds_.begin()]);
      if (cutting == thresholds_.end() || q <= *cutting) return q;
      cutting = std::lower_bound(cutting, thresholds_.end(), q);
    }
  }

  void distribution(const Row& x, double* p) override {
    solve(x);
    double cut = 0;
    for (int i = majority_; i < n_actions(); ++i) {
      const int a = order_[i];
      p[a] = q_[a] > gamma_ ? q_[a] : 0;
      cut += q_[a] - p[a];
    }
    for (int i = 0; i < majority_; ++i) {
      p[order_[i]] = std::min(1.0, q_[order_[i]] * (1 + cut / majority_mass_));
    }
  }

  void learn(const Row& x, const Feedback& feedback) override {
    const double loss = 1 - feedback.reward;
    if (loss > 0) {
      solve(x);
      charge_thresholds(feedback.action, loss / feedback.prob);
      experts_.credit(x, feedback.action, -loss / feedback.prob);
      reweigh();
    }
    // What the caller left open is guessed, and doubled when the run outgrows it.
    recent_loss_ += loss;
    const bool longer = !options_.horizon && rounds_ >= horizon_;
    const bool lossier = !options_.best_loss && recent_loss_ > loss_bound_;
    if (longer) horizon_ *= 2;
    if (lossier) {
      loss_bound_ *= 2;
      recent_loss_ = 0;
    }
    if (longer || lossier) tune();
  }

  // As s rises it cuts the minority away, smallest first, and the majority takes up their mass.
  void charge_thresholds(int action, double estimate) {
    const bool major = std::count(order_.begin(), order_.begin() + majority_, action) > 0;
    int uncut = n_actions();
    double advice = q_[action];
    for (std::size_t s = 0; s < thresholds_.size(); ++s) {
      for (; uncut > majority_ && q_[order_[uncut - 1]] <= thresholds_[s]; --uncut) {
        if (major) advice += q_[action] * q_[order_[uncut - 1]] / majority_mass_;
        if (order_[uncut - 1] == action) return;
      }
      totals_[s] -= advice * estimate;
    }
  }

  int best_action(const Row& x) override { return experts_.leader_action(x); }

  void serialize_rule(Archive& archive) override {
    archive.part("weights", experts_);
    if (!options_.horizon) archive.count("horizon", horizon_);
    if (!options_.best_loss) archive.value("loss_bound", loss_bound_);
    archive.value("recent_loss", recent_loss_);
    archive.require(horizon_ > 0 && loss_bound_ >= 0 && loss_bound_ <= 1e30, "loss_bound",
                    "is out of range");
    if (archive.loading()) tune();
    archive.array("threshold_totals", totals_.data(), thresholds_.size());
    reweigh();
  }

  Options options_;
  std::int64_t horizon_;
  double loss_bound_;
  double recent_loss_ = 0;  // since the bound last doubled
  double eta_ = 0;
  double gamma_ = 0;  // the threshold at which the learner itself cuts
  ExpertWeights experts_;
  double real_scale_ = 1;

  std::vector<double> thresholds_;  // ascending
  Buffer<double> totals_;           // minus their estimated losses; the padding never leads
  Buffer<float> weights_;
  std::vector<double> weight_from_;  // the weight of each threshold and all above it

  Buffer<double> z_;  // the real experts' mean advice
  std::vector<double> q_;
  std::vector<int> order_;  // the actions by falling z; the first `majority_` hold half of it
  int majority_ = 0;
  double majority_mass_ = 1;
  std::uint64_t solved_stamp_ = 0;
};

}  // namespace fastcb
