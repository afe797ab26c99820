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

// What a regressor holds before its first row.
struct Prior {
  float precision, mass;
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
  DiagonalRegressors(Link link, std::size_t count, int n_features, float first_score = 0,
                     HalfLife half_life = {})
      : link_(link),
        n_features_(n_features),
        width_(padded(n_features)),
        first_score_(first_score),
        prior_(prior_for(link, n_features)),
        half_life_(half_life) {
    resize(count);
    direction_.resize(width_);
  }

  // Adds untrained regressors, up to `count` in all.
  void resize(std::size_t count) {
    check_state_size("the model", 12.0 * (count + kRowsAtOnce) * width_);
    weights_.resize((count + kRowsAtOnce - 1) / kRowsAtOnce * kRowsAtOnce * width_);
    centers_.resize(count * width_);
    precisions_.resize(count * width_, prior_.precision);
    masses_.resize(count, prior_.mass);
    intercepts_.resize(padded(count), first_score_);
    faded_at_.resize(count);
    count_ = count;
  }

  // Fills `scores` for all the regressors, and `rewards` with what the link makes of them. Both are
  // padded.
  void score(const float* z, float* scores, float* rewards = nullptr) const {
    FASTCB_KERNEL(linear_scores(weights_.data(), intercepts_.data(), count_, width_, z, link_,
                                scores, rewards));
  }

  // Fills `weights`, which is padded, and returns the intercept.
  float write_weights(std::size_t index, float* weights) {
    for (std::size_t j = 0; j < width_; j += kPadding) {
      std::memcpy(weights + j, weights_of(index) + interleaved(j), kPadding * sizeof(float));
    }
    return intercepts_[index];
  }

  float variance(std::size_t index, const float* z) {
    return FASTCB_KERNEL(score_variance(state_of(index), width_, z));
  }

  // Moves one regressor toward `target`, from what it now predicts for `z`: its score under the
  // identity link, unclipped, and otherwise its reward. No weight moves it past the target.
  void learn(std::size_t index, const float* z, float predicted, float target, float weight = 1) {
    const float residual = weight * (target - predicted);
    const float curvature =
        weight * (link_ == Link::kLogistic ? sigmoid_chord(predicted, target) : 1);
    const Regressor regressor = state_of(index);
    if (half_life_.forgets()) {
      const double kept = half_life_.kept_after(++updates_ - faded_at_[index]);
      FASTCB_KERNEL(fade(regressor, width_, prior_, kept));
      faded_at_[index] = updates_;
    }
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
    archive.count("updates", updates_);
    archive.array("faded_at", faded_at_.data(), count_);
    for (const std::int64_t update : faded_at_) {
      archive.require(update >= 0 && update <= updates_, "faded_at", "is out of range");
    }
    archive.require(all_positive(precisions_), "precisions", "is not positive");
    archive.require(all_positive(masses_), "masses", "is not positive");
  }

 private:
  static Prior prior_for(Link link, int n_features) {
    const float root = std::sqrt(n_features);
    return link == Link::kLogistic ? Prior{0.5f * root, 1} : Prior{8 * root, 10};
  }

  Regressor state_of(std::size_t index) {
    return {weights_of(index), &centers_[index * width_], &precisions_[index * width_],
            &masses_[index]};
  }

  float* weights_of(std::size_t index) {
    const std::size_t place = index % kRowsAtOnce;
    return &weights_[(index - place) * width_ + place * kPadding];
  }

  static bool all_positive(const Buffer<float>& values) {
    return std::all_of(values.begin(), values.end(), [](float value) { return value > 0; });
  }

  Link link_;
  std::size_t count_ = 0;
  int n_features_;
  std::size_t width_;
  float first_score_;
  Prior prior_;
  HalfLife half_life_;
  std::int64_t updates_ = 0;  // counted only in order to forget
  std::vector<std::int64_t> faded_at_;
  Buffer<float> weights_, centers_, precisions_, masses_, intercepts_, direction_;
};

// A regressor for each action, which starts in the middle of the rewards' range.
class DiagonalModel final : public Model {
 public:
  DiagonalModel(Shape shape, Link link, HalfLife half_life = {})
      : Model(shape, link, half_life),
        regressors_(link, shape.n_actions, shape.n_features, link == Link::kLogistic ? 0 : 0.5f,
                    half_life),
        standardizer_(shape.n_features, half_life),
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

  float variance(const Row& x, int action) override {
    return regressors_.variance(action, standardizer_.transform(x));
  }

  void observe(const Row& x) override {
    standardizer_.learn(x);
    stamp_ = 0;
  }

  void learn(const Row& x, int action, double reward, double weight = 1) override {
    const Predictions now = predict(x);
    const float predicted = (link() == Link::kLogistic ? now.rewards : now.scores)[action];
    regressors_.learn(action, standardizer_.transform(x), predicted, reward, weight);
    observe(x);
  }

  void serialize(Archive& archive) override {
    archive.part("standardizer", standardizer_);
    archive.part("regressors", regressors_);
    stamp_ = 0;
  }

 private:
  void on_resize(int n_actions) override {
    scores_.resize(padded(n_actions));
    rewards_.resize(padded(n_actions));
    regressors_.resize(n_actions);
    stamp_ = 0;
  }

  DiagonalRegressors regressors_;
  Standardizer standardizer_;
  Buffer<float> scores_, rewards_;
  std::uint64_t stamp_ = 0;
};

}  // namespace fastcb
