// Linear models with a step size for each weight.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "fastcb/core/standardizer.hpp"
#include "fastcb/models/model.hpp"

namespace fastcb {

// Scoring takes this many rows of weights in one pass over the features. Such rows are interleaved,
// kPadding weights at a time, so that the pass reads memory in order.
inline constexpr std::size_t kRowsAtOnce = 4;

// How far a row's weight for `column` lies from its first.
constexpr std::size_t interleaved(std::size_t column) {
  return column / kPadding * kPadding * kRowsAtOnce + column % kPadding;
}

// One regressor's state. Each row that it has learned from counts with a weight, its curvature.
struct Regressor {
  float* weights;
  float* center;      // the weighted mean of the rows
  float* precisions;  // the prior, plus the weighted squares around the centre
  float* mass;        // the prior, plus the sum of the rows' weights: the intercept's precision
};

}  // namespace fastcb

#define FASTCB_KERNEL_FILE "fastcb/kernels/diagonal.inl"
#include "fastcb/kernels/each_isa.inl"

namespace fastcb {

// Independent online regressors on one standardised row `z`, each with an intercept. The link
// sets their loss: square for the identity, which takes any target, and log for the logistic.
//
// An update is a Newton step whose curvature is diagonal around the regressor's own centre. An
// action is played in one corner of the contexts, where every weight is confounded with the
// intercept; a diagonal around the common mean would miss that.
class DiagonalRegressors {
 public:
  DiagonalRegressors(Link link, std::size_t count, int n_features, float first_score = 0)
      : link_(link), count_(count), n_features_(n_features), width_(padded(n_features)) {
    check_state_size("the model", 12.0 * (count + kRowsAtOnce) * width_);
    const bool logistic = link == Link::kLogistic;
    weights_.resize((count + kRowsAtOnce - 1) / kRowsAtOnce * kRowsAtOnce * width_);
    centers_.resize(count * width_);
    precisions_.assign(count * width_, (logistic ? 0.5f : 8.0f) * std::sqrt(n_features));
    masses_.assign(count, logistic ? 1.0f : 10.0f);
    intercepts_.assign(padded(count), first_score);
    direction_.resize(width_);
  }

  // Fills `scores` for all the regressors, and `rewards` with what the link makes of them. Both are
  // padded.
  void score(const float* z, float* scores, float* rewards = nullptr) const {
    FASTCB_KERNEL(linear_scores(weights_.data(), intercepts_.data(), count_, width_, z, link_,
                                scores, rewards));
  }

  // Moves one regressor toward `target`, from what it now predicts for `z`: its score under the
  // identity link, unclipped, and otherwise its reward.
  void learn(std::size_t index, const float* z, float predicted, float target) {
    const float residual = target - predicted;
    // The squared residual bounds the step after a confident mistake, where the log loss is flat.
    // Only a fifth counts, since a diagonal would settle before correlated weights have.
    const float curvature =
        link_ == Link::kLogistic ? 0.2f * (residual * residual + predicted * (1 - predicted)) : 1;
    const Regressor regressor{weights_of(index), &centers_[index * width_],
                              &precisions_[index * width_], &masses_[index]};
    FASTCB_KERNEL(newton_step(regressor, intercepts_.data(), index, width_, z, residual, curvature,
                              direction_.data()));
  }

  void serialize(Archive& archive) {
    std::vector<float> plain(count_ * n_features_);
    const auto for_each_weight = [&](auto visit) {
      for (std::size_t i = 0; i < count_; ++i) {
        for (int j = 0; j < n_features_; ++j)
          visit(weights_of(i)[interleaved(j)], plain[i * n_features_ + j]);
      }
    };
    for_each_weight([](float& live, float& saved) { saved = live; });
    archive.array("weights", plain.data(), plain.size());
    for_each_weight([](float& live, float& saved) { live = saved; });
    archive.matrix("centers", centers_.data(), count_, n_features_, width_);
    archive.matrix("precisions", precisions_.data(), count_, n_features_, width_);
    archive.array("intercepts", intercepts_.data(), count_);
    archive.array("masses", masses_.data(), count_);
    archive.require(all_positive(precisions_), "precisions", "is not positive");
    archive.require(all_positive(masses_), "masses", "is not positive");
  }

 private:
  float* weights_of(std::size_t index) {
    const std::size_t place = index % kRowsAtOnce;
    return &weights_[(index - place) * width_ + place * kPadding];
  }

  static bool all_positive(const Buffer<float>& values) {
    return std::all_of(values.begin(), values.end(), [](float value) { return value > 0; });
  }

  Link link_;
  std::size_t count_;
  int n_features_;
  std::size_t width_;
  Buffer<float> weights_, centers_, precisions_, masses_, intercepts_, direction_;
};

// A regressor for each action, which starts in the middle of the rewards' range.
class DiagonalModel final : public Model {
 public:
  DiagonalModel(Shape shape, Link link)
      : Model(shape, link),
        regressors_(link, shape.n_actions, shape.n_features, link == Link::kLogistic ? 0 : 0.5f),
        standardizer_(shape.n_features),
        scores_(padded(shape.n_actions)),
        rewards_(padded(shape.n_actions)) {}

  Predictions predict(const Row& x) override {
    if (stamp_ != x.stamp()) {
      regressors_.score(standardizer_.transform(x), scores_.data(), rewards_.data());
      stamp_ = x.stamp();
    }
    return {scores_.data(), rewards_.data()};
  }

  const float* scores(const Row& x) override { return predict(x).scores; }

  void learn(const Row& x, int action, double reward) override {
    const Predictions now = predict(x);
    const float predicted = (link() == Link::kLogistic ? now.rewards : now.scores)[action];
    regressors_.learn(action, standardizer_.transform(x), predicted, static_cast<float>(reward));
    standardizer_.learn(x);
    stamp_ = 0;
  }

  void serialize(Archive& archive) override {
    archive.part("standardizer", standardizer_);
    archive.part("regressors", regressors_);
    stamp_ = 0;
  }

 private:
  DiagonalRegressors regressors_;
  Standardizer standardizer_;
  Buffer<float> scores_, rewards_;
  std::uint64_t stamp_ = 0;
};

}  // namespace fastcb
