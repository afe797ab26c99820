// What the active learners share: a binary classifier, and a coin for each label.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <utility>

#include "fastcb/models/predictor.hpp"
#include "fastcb/runtime/runtime.hpp"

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
  // It is less while a class is rare.
  double certainty;
};

struct Label {
  bool value;
  double weight;  // the examples that it stands for
};

class ActiveLearner : public Runtime {
 public:
  Query query(const Context& x) {
    const auto locked = lock();
    return decide(read(x));
  }

  void update(const Context& x, bool label, double prob) {
    const auto locked = lock();
    const Row& row = read(x);
    check_prob(prob, "query");
    learn(row, label, prob);
  }

  bool predict(const Context& x) {
    const auto locked = lock();
    return classify(read(x));
  }

  // The predicted probability of label 1.
  double scores(const Context& x) {
    const auto locked = lock();
    return chance_of_one(read(x));
  }

  double query_probability(const Context& x) {
    const auto locked = lock();
    return chance_of_asking(read(x));
  }

  std::int64_t queries() {
    const auto locked = lock();
    return queries_;
  }

 protected:
  // The learner trains `model`, which has one action: its reward is the label.
  ActiveLearner(std::shared_ptr<Model> model, std::uint64_t seed, double mellowness)
      : Runtime({shape_of(model), seed}),
        model_(std::make_unique<Predictor>(std::move(model))),
        mellowness_(in_range("mellowness", mellowness, 1e-12, 1e12)) {}

  // The probability of asking. It changes nothing that a later call could notice.
  virtual double chance(const Row& x, Verdict verdict) = 0;

  // Learns what a context teaches without its label. `seen` does not count it yet.
  virtual void on_query(const Row& x, Verdict, Query query) {
    if (!query.ask) model_->observe(x);  // the others are observed with their labels
  }

  virtual void on_label(const Row& x, const Label& label) {
    model_->learn(x, 0, label.value, label.weight);
  }

  // The number of examples so far. Under a half-life they fade, as the model's labels do.
  double seen() const { return seen_; }

  // The importance-weighted share of mistakes, each judged before its label was learned.
  double weighted_error() const { return seen_ > 0 ? mistakes_ / seen_ : 0; }

  // 1 unless a class is rare, and then its share of the examples over the least usual share.
  double balance() const {
    const double rarer = std::min(share_of_ones_, 1 - share_of_ones_);
    return std::min((rarer * seen_ + 1) / (kRareShare * (seen_ + 2)), 1.0);
  }

  bool classify(const Row& x) { return margin(x) > 0; }

  void serialize_rule(Archive& archive) override {
    archive.part("model", *model_);
    archive.count("queries", queries_);
    archive.count("ones", ones_);
    archive.count("awaited", awaited_);
    archive.value("share_of_ones", share_of_ones_, 0, 1);
    for (auto [name, sum] : {std::pair{"seen", &seen_}, {"mistakes", &mistakes_}}) {
      archive.value(name, *sum);
      archive.require(*sum >= 0 && *sum < kHuge, name, "is out of range");
    }
  }

  static constexpr double kHuge = 1e100;

  const std::unique_ptr<Predictor> model_;
  const double mellowness_;

 private:
  friend class ActiveBatch;

  // A model that has met one class alone grows sure of it everywhere, and would never ask again.
  static constexpr std::int64_t kFewestOfAClass = 2;
  static constexpr double kRareShare = 0.1;
  // The variance of a label about a linear fit, for models whose variances are in its units.
  static constexpr double kLabelNoise = 0.125;

  // It has no list of actions.
  static Shape shape_of(const std::shared_ptr<Model>& model) {
    if (!model || model->shape().n_actions != 1) refuse("model must have one action; rebuild it");
    Shape shape(1, model->shape().n_features);
    shape.varying = true;
    return shape;
  }

  bool accepts_weights() const final { return true; }
  bool forgets() const final { return model_->half_life().forgets(); }
  const char* reason_against_available() const final { return "it classifies, and has none"; }

  double margin(const Row& x) {
    return model_->scores(x)[0] - (model_->link() == Link::kLogistic ? 0 : 0.5);
  }

  Verdict judge(const Row& x) {
    const double variance = model_->beliefs(x).second[0];
    const double distance = margin(x), unit = model_->link() == Link::kLogistic ? 1 : kLabelNoise;
    double certainty = distance * distance / (unit * variance);
    // The chance of a wrong verdict falls as exp(-certainty / 2), and must be small beside a rare
    // class. So a model that finds few of that class doubts ever more, until it finds them.
    if (const double even = balance(); even < 1) certainty += 2 * std::log(even);
    const bool informed = std::min(ones_, rounds_ - ones_) >= kFewestOfAClass;
    return {distance > 0, informed && certainty > 0 ? std::min(certainty, kHuge) : 0};
  }

  Query decide(const Row& x) {
    const Verdict verdict = judge(x);
    const double prob = chance(x, verdict);
    const bool ask = random_.uniform() < prob;
    on_query(x, verdict, {ask, prob});
    ++queries_;
    count_examples(1, verdict.label);
    awaited_ += ask;
    return {ask, prob};
  }

  // A negative count takes back examples that a query has counted.
  void count_examples(double count, bool label) {
    seen_ = std::max(0.0, seen_ + count);
    if (count > 0) share_of_ones_ += count / seen_ * (label - share_of_ones_);
  }

  double chance_of_asking(const Row& x) { return chance(x, judge(x)); }

  double chance_of_one(const Row& x) {
    double chance[kPadding];
    model_->predict_rewards(x, chance);
    return chance[0];
  }

  void learn(const Row& x, bool label, double prob, double copies = 1) {
    ++rounds_;
    const double each = 1 / std::max(kMinProbability, prob), weight = copies * each;
    // Queries have counted the examples that an awaited label stands for, but not its copies.
    const bool counted = awaited_ > 0;
    awaited_ -= counted;
    count_examples((copies - counted) * each, label);
    ones_ += label;
    if (classify(x) != label) mistakes_ += weight;
    on_label(x, {label, weight});
    if (forgets()) {
      const double kept = model_->half_life().kept_after(1);
      seen_ *= kept;
      mistakes_ = mistakes_ > 1 / kHuge ? mistakes_ * kept : 0;
    }
  }

  std::int64_t queries_ = 0;
  std::int64_t ones_ = 0;     // among the labels
  std::int64_t awaited_ = 0;  // labels that were asked for and have not come
  double seen_ = 0, mistakes_ = 0;
  double share_of_ones_ = 0.5;  // among the examples: as predicted, for those that were queried
};

}  // namespace fastcb::active
