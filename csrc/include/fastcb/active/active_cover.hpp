// Online Active Cover (Huang, Agarwal, Hsu, Langford and Schapire 2015).
//
// Labels are bought only inside the region where nearly best classifiers disagree. There a cover of
// rival classifiers, each trained to dissent cheaply where those before it do not, raises the
// probability of asking. A rival's costs have a part that needs no label and a part that does; the
// query teaches the first and the update the second, so that labels may come late.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "fastcb/active/active_learner.hpp"

namespace fastcb::active {

class ActiveCover final : public ActiveLearner {
 public:
  struct Options {
    double mellowness = 0.03;      // the paper's c0
    double self_label_weight = 0;  // the paper's is 1
  };

  // `cover` is a logistic model with an action for each rival, and the learner trains it too.
  ActiveCover(std::shared_ptr<Model> model, std::shared_ptr<Model> cover, std::uint64_t seed,
              const Options& options)
      : ActiveLearner(std::move(model), seed, options.mellowness),
        self_label_weight_(in_range("self_label_weight", options.self_label_weight, 0.0, 1.0)),
        cover_(std::move(cover)) {
    if (!cover_ || cover_ == model_ || cover_->link() != Link::kLogistic ||
        cover_->shape().n_features != n_features()) {
      refuse("cover does not fit the learner; pass a logistic model of its own, as wide as model");
    }
    gains_.resize(cover_->shape().n_actions);
    curvatures_.resize(gains_.size(), 0.125);
  }

 private:
  static constexpr double kFirstRounds = 3;
  static constexpr double kFloorScale = 4;    // the paper's c3
  static constexpr double kBetaSquared = 10;  // and its alpha is 1
  static constexpr double kSettledScore = 0.5;
  // Mistakes outside the region go unseen. Assuming some makes it widen until they are found.
  static constexpr double kLeastError = 0.05;

  // What the examples so far make of the paper's schedules.
  struct Bounds {
    double slack;  // Delta t: by how much total loss a classifier may trail, and still count
    double floor;  // Pmin
  };

  Bounds bounds() const {
    const double t = std::max(seen(), kFirstRounds), log_t = std::log(t);
    const double root = std::sqrt(t * std::clamp(weighted_error(), kLeastError, 1.0));
    return {std::sqrt(mellowness_) * root + 4 * mellowness_ * log_t,
            std::min(0.5, kFloorScale / (root + log_t))};
  }

  // R: what a rival pays for each mistake that the classifier does not make.
  double price(Bounds now) const { return 2 * now.slack / (mellowness_ * kBetaSquared); }

  double chance(const Row& x, Verdict verdict) override {
    now_ = bounds();
    if (seen() < kFirstRounds) return 1;
    if (verdict.certainty > 2 * now_.slack) return 0;
    const float* scores = cover_->scores(x);
    double odds_squared = 4 * now_.floor * now_.floor;
    for (std::size_t i = 0; i < gains_.size(); ++i) {
      if ((scores[i] > 0) != verdict.label) odds_squared += gains_[i] / curvatures_[i];
    }
    const double odds = std::sqrt(odds_squared);
    return odds / (1 + odds);
  }

  void on_query(const Row& x, Verdict verdict, Query query) override {
    if (query.prob > 0) {
      spread_rivals(x, verdict.label);
    } else {
      reward_dissent(x, verdict.label, -price(now_));
    }
    if (query.prob == 0 && self_label_weight_ > 0) {
      model_->learn(x, 0, verdict.label, self_label_weight_);
    } else {
      ActiveLearner::on_query(x, verdict, query);
    }
  }

  void on_label(const Row& x, bool label, double weight) override {
    const bool predicted = best_action(x);
    reward_dissent(x, predicted, price(bounds()) * (predicted != label ? weight : -weight));
    ActiveLearner::on_label(x, label, weight);
  }

  // Dissent earns 1 / P - 2, where P is what the rivals before this one have made it.
  void spread_rivals(const Row& x, bool predicted) {
    double odds_squared = 4 * now_.floor * now_.floor, inverse = 1 / std::sqrt(odds_squared);
    const float* scores = cover_->scores(x);
    for (std::size_t i = 0; i < gains_.size(); ++i) {
      if (!train_rival(x, i, predicted, inverse - 1, scores)) continue;
      curvatures_[i] += inverse * inverse * inverse;
      odds_squared += gains_[i] / curvatures_[i];
      inverse = 1 / std::sqrt(odds_squared);
    }
  }

  void reward_dissent(const Row& x, bool predicted, double reward) {
    const float* scores = cover_->scores(x);
    for (std::size_t i = 0; i < gains_.size(); ++i) train_rival(x, i, predicted, reward, scores);
  }

  // Returns whether the rival now dissents. One that is well on its better side is left alone,
  // which spares most of the updates.
  bool train_rival(const Row& x, std::size_t i, bool predicted, double reward,
                   const float*& scores) {
    const bool better = predicted != (reward > 0);
    if ((better ? scores[i] : -scores[i]) < kSettledScore && reward != 0) {
      cover_->learn(x, i, better, std::fabs(reward));
      scores = cover_->scores(x);
    }
    if ((scores[i] > 0) == predicted) return false;
    gains_[i] = std::max(0.0, gains_[i] + 2 * reward);
    return true;
  }

  void serialize_rule(Archive& archive) override {
    ActiveLearner::serialize_rule(archive);
    archive.part("cover", *cover_);
    archive.array("gains", gains_.data(), gains_.size());
    archive.array("curvatures", curvatures_.data(), curvatures_.size());
    for (std::size_t i = 0; i < gains_.size(); ++i) {
      archive.require(gains_[i] >= 0 && gains_[i] < kHuge, "gains", "is out of range");
      archive.require(curvatures_[i] >= 0.125, "curvatures", "is out of range");
    }
  }

  const double self_label_weight_;
  const std::shared_ptr<Model> cover_;
  std::vector<double> gains_, curvatures_;  // a rival's lambda is their ratio
  Bounds now_{};                            // as `chance` last found them
};

}  // namespace fastcb::active
