// What the rules over a model share: training, ranking, ties and the floor under probabilities.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "fastcb/models/model.hpp"

namespace fastcb {

class ModelLearner : public Learner {
 public:
  // Each action's predicted reward, in the caller's units.
  void scores(const Context& x, double* out) {
    const auto turn = take_turn();
    write_scores(read(x), out);
  }

  // The same, within a turn that a Batch holds.
  void write_scores(const Row& x, double* out) {
    model_->predict_rewards(x, out);
    const double low = settings().reward_low, high = settings().reward_high;
    for (int a = 0; a < n_actions(); ++a) out[a] = std::min(low + (high - low) * out[a], high);
  }

 protected:
  // The learner trains `model`, so no other may hold it.
  ModelLearner(const Settings& settings, std::shared_ptr<Model> model, double min_prob)
      : Learner(settings),
        model_(std::move(model)),
        min_prob_(in_range("min_prob", min_prob, 0.0, 1.0 / n_actions())) {
    if (!model_ || model_->shape().n_actions != n_actions() ||
        model_->shape().n_features != n_features()) {
      refuse("model does not fit the learner; build both with the same shape");
    }
  }

  // The rule's own distribution, before the floor: 0 for an action that is not on offer.
  virtual void explore(const Row& x, double* p) = 0;

  static bool on_offer(const Row& x, int action) { return !x.available() || x.available()[action]; }

  int count_on_offer(const Row& x) const {
    return x.available() ? std::count(x.available(), x.available() + n_actions(), 1) : n_actions();
  }

  // The first action on offer with the largest of `values`.
  int first_best(const Row& x, const float* values) const {
    int best = -1;
    for (int a = 0; a < n_actions(); ++a) {
      if (on_offer(x, a) && (best < 0 || values[a] > values[best])) best = a;
    }
    return best;
  }

  // Spreads `epsilon` over the actions on offer, and the rest over those with the largest of
  // `values`, which is padded.
  void favor_best(const Row& x, const float* values, double epsilon, double* p) const {
    const int best = first_best(x, values);
    int ties = 0;
    for (int a = 0; a < n_actions(); ++a) {
      ties += p[a] = on_offer(x, a) && (a == best || values[a] == values[best]);
    }
    const double each = epsilon / count_on_offer(x), share = (1 - epsilon) / ties;
    for (int a = 0; a < n_actions(); ++a) {
      p[a] = on_offer(x, a) ? std::min(each + share * p[a], 1.0) : 0;
    }
  }

  void distribution(const Row& x, double* p) final {
    explore(x, p);
    if (min_prob_ > 0) raise_to_floor(x, p);
  }

  void learn(const Row& x, const Feedback& feedback) override {
    model_->learn(x, feedback.action, feedback.reward);
  }

  int best_action(const Row& x) override { return first_best(x, model_->scores(x)); }
  void serialize_rule(Archive& archive) override { archive.part("model", *model_); }
  bool accepts_available() const final { return true; }

  std::shared_ptr<Model> model_;

 private:
  // Actions above the floor pay for those below it, each in proportion to its excess.
  void raise_to_floor(const Row& x, double* p) const {
    double excess = 0, lack = 0;
    for (int a = 0; a < n_actions(); ++a) {
      if (on_offer(x, a)) (p[a] > min_prob_ ? excess : lack) += std::fabs(p[a] - min_prob_);
    }
    if (lack == 0) return;
    const double kept = excess > lack ? 1 - lack / excess : 0;
    for (int a = 0; a < n_actions(); ++a) {
      if (on_offer(x, a)) p[a] = min_prob_ + kept * std::max(p[a] - min_prob_, 0.0);
    }
  }

  double min_prob_;
};

}  // namespace fastcb
