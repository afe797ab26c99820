// What the active learners share: a binary classifier, and a coin for each label.
//
// To the lock, the batches and the C table this is a learner with two actions. `choose` answers 1
// to ask for the label, with the probability of asking; `update` takes the label as its action and
// ignores the reward; and `predict` answers the label.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>

#include "fastcb/learners/batch.hpp"
#include "fastcb/models/model.hpp"

namespace fastcb::active {

struct Query {
  bool ask;
  double prob;  // of asking, whichever way the coin fell
};

// What the classifier makes of a context.
struct Verdict {
  bool label;
  // The square of the score's distance from the boundary, in standard deviations. By the Laplace
  // approximation, it is twice the total loss that the best model with the other label would add.
  double certainty;
};

class ActiveLearner : public Learner {
 public:
  Query query(const Context& x) {
    const Choice choice = choose(x);
    return {choice.action == 1, choice.prob};
  }

  void update(const Context& x, bool label, double prob) { Learner::update(x, label, 0, prob); }

  // Queries each context in turn, and reads only the labels that it asks for.
  void simulate(const Contexts& contexts, const bool* labels, bool* queried, double* probs,
                Poll poll = {}) {
    Batch batch(*this, contexts, std::move(poll));
    batch.check_contexts();
    batch.for_each_row([&](std::int64_t i, const Row& x) {
      const Choice choice = draw(x);
      queried[i] = choice.action;
      probs[i] = choice.prob;
      if (!choice.action) return;
      ++rounds_;
      learn(x, {labels[i], 0, choice.prob});
    });
  }

  // The predicted probability of label 1 for each context.
  void scores(const Contexts& contexts, double* out, Poll poll = {}) {
    Batch(*this, contexts, std::move(poll)).for_each_row([&](std::int64_t i, const Row& x) {
      model_->predict_rewards(x, out + i);
    });
  }

  std::int64_t queries() {
    const auto turn = take_turn();
    return queries_;
  }

 protected:
  // The learner trains `model`, which has one action: its reward is the label.
  ActiveLearner(std::shared_ptr<Model> model, std::uint64_t seed, double mellowness)
      : Learner({Shape(2, checked(model).shape().n_features), seed}),
        model_(std::move(model)),
        mellowness_(in_range("mellowness", mellowness, 1e-12, 1e12)) {}

  // The probability of asking. It changes nothing that a later call could notice.
  virtual double chance(const Row& x, Verdict verdict) = 0;

  // Learns what a context teaches without its label. `seen` does not count it yet.
  virtual void on_query(const Row& x, Verdict, Query query) {
    if (!query.ask) model_->observe(x);  // the others are observed with their labels
  }

  virtual void on_label(const Row& x, bool label, double weight) {
    model_->learn(x, 0, label, weight);
  }

  // The number of examples so far. Under a half-life they fade, as the model's labels do.
  double seen() const { return seen_; }

  // The importance-weighted share of mistakes, each judged before its label was learned.
  double weighted_error() const { return seen_ > 0 ? mistakes_ / seen_ : 0; }

  int best_action(const Row& x) final { return margin(x) > 0; }

  void serialize_rule(Archive& archive) override {
    archive.part("model", *model_);
    archive.count("queries", queries_);
    archive.count("ones", ones_);
    archive.count("awaited", awaited_);
    for (auto [name, sum] : {std::pair{"seen", &seen_}, {"mistakes", &mistakes_}}) {
      archive.value(name, *sum);
      archive.require(*sum >= 0 && *sum < kHuge, name, "is out of range");
    }
  }

  static constexpr double kHuge = 1e100;

  const std::shared_ptr<Model> model_;
  const double mellowness_;

 private:
  // A model that has met one class alone grows sure of it everywhere, and would never ask again.
  static constexpr std::int64_t kFewestOfAClass = 2;
  // The variance of a label about a linear fit, for models whose variances are in its units.
  static constexpr double kLabelNoise = 0.125;

  static const Model& checked(const std::shared_ptr<Model>& model) {
    if (!model || model->shape().n_actions != 1) refuse("model must have one action; rebuild it");
    return *model;
  }

  double margin(const Row& x) {
    return model_->scores(x)[0] - (model_->link() == Link::kLogistic ? 0 : 0.5);
  }

  Verdict judge(const Row& x) {
    const double distance = margin(x), unit = model_->link() == Link::kLogistic ? 1 : kLabelNoise;
    const double certainty = distance * distance / (unit * model_->variance(x, 0));
    const bool informed = std::min(ones_, rounds_ - ones_) >= kFewestOfAClass;
    return {distance > 0, informed && certainty > 0 ? std::min(certainty, kHuge) : 0};
  }

  Choice draw(const Row& x) final {
    const Verdict verdict = judge(x);
    const double prob = chance(x, verdict);
    const bool ask = random_.uniform() < prob;
    on_query(x, verdict, {ask, prob});
    ++queries_;
    ++seen_;
    awaited_ += ask;
    return {ask, prob};
  }

  void distribution(const Row& x, double* p) final {
    p[1] = chance(x, judge(x));
    p[0] = 1 - p[1];
  }

  void learn(const Row& x, const Feedback& feedback) final {
    const double weight = 1 / feedback.prob;
    if (awaited_ > 0) {
      --awaited_;
    } else {
      seen_ += weight;  // a label that nobody asked for stands for examples that no query counted
    }
    ones_ += feedback.action;
    if (best_action(x) != feedback.action) mistakes_ += weight;
    on_label(x, feedback.action, weight);
    if (model_->half_life().forgets()) {
      const double kept = model_->half_life().kept_after(1);
      seen_ *= kept;
      mistakes_ = mistakes_ > 1 / kHuge ? mistakes_ * kept : 0;
    }
  }

  std::int64_t queries_ = 0;
  std::int64_t ones_ = 0;     // among the labels
  std::int64_t awaited_ = 0;  // labels that were asked for and have not come
  double seen_ = 0, mistakes_ = 0;
};

}  // namespace fastcb::active
