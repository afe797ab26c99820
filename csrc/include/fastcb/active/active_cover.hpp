// Online Active Cover (Huang, Agarwal, Hsu, Langford and Schapire 2015).
//
// Labels are bought only inside the region where nearly best classifiers disagree. There a cover of
// rival classifiers, each trained to dissent cheaply where those before it do not, raises the
// probability of asking. A rival's costs have a part that needs no label and a part that does; the
// query teaches the first and the update the second, so that labels may come late.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <vector>

#include "fastcb/active/active_learner.hpp"
#include "fastcb/models/corrections.hpp"

namespace fastcb::active {

class ActiveCover final : public ActiveLearner {
 public:
  struct Options {
    double mellowness = 0.03;  // the paper's c0
    std::int64_t cover_size = 12;
    double self_label_weight = 0;  // the paper's is 1
  };

  ActiveCover(std::shared_ptr<Model> model, std::uint64_t seed, const Options& options)
      : ActiveLearner(std::move(model), seed, options.mellowness),
        self_label_weight_(in_range("self_label_weight", options.self_label_weight, 0.0, 1.0)),
        size_(in_range("cover_size", options.cover_size, 1, kMaxCoverSize)),
        rivals_(n_features(), {}),
        gains_(size_),
        curvatures_(size_, kFirstCurvature),
        scores_(padded(size_)),
        steps_(padded(size_)) {
    rivals_.spread({{}, std::size_t(size_)});
  }

 private:
  static constexpr int kMaxCoverSize = 1000;
  static constexpr double kFirstRounds = 3;
  static constexpr double kFloorScale = 4;    // the paper's c3
  static constexpr double kBetaSquared = 10;  // and its alpha is 1
  static constexpr double kFirstCurvature = 0.125;
  // A rival aims at a score of 1 on its better side, and rests once it has this much.
  static constexpr float kSettledScore = 0.5f;
  static constexpr double kRivalRate = 4;
  // Mistakes outside the region go unseen. Assuming some makes it widen until they are found.
  static constexpr double kLeastError = 0.05;

  // What the examples so far make of the paper's schedules.
  struct Schedule {
    double slack;  // Delta t: by how much total loss a classifier may trail, and still count
    double floor;  // Pmin
    double price;  // R: what a rival pays for each mistake that the classifier does not make
    double rate;   // of the rivals' steps
  };

  // What dissent from the classifier's prediction earns, and the step that follows from it.
  struct Lesson {
    bool predicted;
    double reward;
    float target;  // the score that earns more
    float pull;    // the share of the way there, which no weight takes past 1
  };

  // A boundary is known only as well as its rarer side, so that sets the pace.
  Schedule schedule() const {
    const double t = std::max(seen() * balance(), kFirstRounds), log_t = std::log(t);
    const double root = std::sqrt(t * std::clamp(weighted_error(), kLeastError, 1.0));
    const double slack = std::sqrt(mellowness_) * root + 4 * mellowness_ * log_t;
    return {slack, std::min(0.5, kFloorScale / (root + log_t)),
            2 * slack / (mellowness_ * kBetaSquared),
            kRivalRate / std::sqrt(std::max(seen(), kFirstRounds))};
  }

  double chance(const Row& x, Verdict verdict) override {
    now_ = schedule();
    rivals_.score(x, scores_.data());
    if (seen() < kFirstRounds) return 1;
    if (verdict.certainty > 2 * now_.slack) return 0;
    double odds_squared = 4 * now_.floor * now_.floor;
    for (int i = 0; i < size_; ++i) {
      if ((scores_[i] > 0) != verdict.label) odds_squared += gains_[i] / curvatures_[i];
    }
    // A rare class has no examples to spare, and heavy weights would pass for many of them.
    const double odds = std::sqrt(odds_squared) / balance();
    return odds / (1 + odds);
  }

  void on_query(const Row& x, Verdict verdict, Query query) override {
    if (query.prob > 0) {
      spread_rivals(x, verdict.label);
    } else {
      reward_dissent(x, verdict.label, -now_.price);
    }
    if (query.prob == 0 && self_label_weight_ > 0) {
      model_->learn(x, 0, verdict.label, self_label_weight_);
    } else {
      ActiveLearner::on_query(x, verdict, query);
    }
  }

  void on_label(const Row& x, const Label& label) override {
    now_ = schedule();
    rivals_.score(x, scores_.data());
    const bool predicted = classify(x);
    reward_dissent(x, predicted, now_.price * (predicted != label.value ? 1 : -1) * label.weight);
    ActiveLearner::on_label(x, label);
  }

  // Dissent earns 1 / P - 2, where P is what the rivals before this one have made it.
  void spread_rivals(const Row& x, bool predicted) {
    double odds_squared = 4 * now_.floor * now_.floor, inverse = 1 / std::sqrt(odds_squared);
    Lesson lesson = lesson_for(predicted, inverse - 1);
    for (int i = 0; i < size_; ++i) {
      if (!plan_step(i, lesson)) continue;
      curvatures_[i] += inverse * inverse * inverse;
      odds_squared += gains_[i] / curvatures_[i];
      inverse = 1 / std::sqrt(odds_squared);
      lesson = lesson_for(predicted, inverse - 1);
    }
    take_steps(x);
  }

  void reward_dissent(const Row& x, bool predicted, double reward) {
    const Lesson lesson = lesson_for(predicted, reward);
    for (int i = 0; i < size_; ++i) plan_step(i, lesson);
    take_steps(x);
  }

  Lesson lesson_for(bool predicted, double reward) const {
    const double weight = now_.rate * std::fabs(reward);
    return {predicted, reward, predicted != (reward > 0) ? 1.0f : -1.0f,
            static_cast<float>(weight / (1 + weight))};
  }

  // Returns whether the rival will dissent once it has moved.
  bool plan_step(int i, const Lesson& lesson) {
    const float score = scores_[i], unsettled = lesson.target * score < kSettledScore;
    steps_[i] = unsettled * lesson.pull * (lesson.target - score);
    if ((score + steps_[i] > 0) == lesson.predicted) return false;
    gains_[i] = std::max(0.0, gains_[i] + 2 * lesson.reward);
    return true;
  }

  void take_steps(const Row& x) {
    const auto moves = [](float step) { return step != 0; };
    if (std::any_of(&steps_[0], &steps_[0] + size_, moves)) rivals_.move(x, steps_.data());
  }

  void serialize_rule(Archive& archive) override {
    ActiveLearner::serialize_rule(archive);
    archive.part("rivals", rivals_);
    archive.array("gains", gains_.data(), size_);
    archive.array("curvatures", curvatures_.data(), size_);
    for (int i = 0; i < size_; ++i) {
      archive.require(gains_[i] >= 0 && gains_[i] < kHuge, "gains", "is out of range");
      archive.require(curvatures_[i] >= kFirstCurvature, "curvatures", "is out of range");
    }
  }

  const double self_label_weight_;
  const int size_;
  Corrections rivals_;
  std::vector<double> gains_, curvatures_;  // a rival's lambda is their ratio

  // For the context at hand.
  Schedule now_{};
  Buffer<float> scores_, steps_;
};

}  // namespace fastcb::active
