// Linear models with a step size for each weight.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "fastcb/features/standardizer.hpp"
#include "fastcb/models/model.hpp"

namespace fastcb {

// Scoring takes this many rows of weights in one pass over the features. Such rows are interleaved,
// kPadding weights at a time, so that the pass reads memory in order.
inline constexpr std::size_t kRowsAtOnce = 4;

constexpr std::size_t first_weight(std::size_t row, std::size_t width) {
  return row / kRowsAtOnce * kRowsAtOnce * width + row % kRowsAtOnce * kPadding;
}

// How far a row's weight for `column` lies from its first.
constexpr std::size_t interleaved(std::size_t column) {
  return column / kPadding * kPadding * kRowsAtOnce + column % kPadding;
}

// What a regressor holds before its first row.
struct Prior {
  float precision, mass, score;
};

// How much of the prior's pull a forgetting regressor feels.
inline constexpr float kRelaxation = 0.1f;

// One regressor's single numbers.
struct Tally {
  double intercept;       // after a miss of a rare reward, float32 would round the step away
  float mass;             // the prior, plus the rows' curvatures: the intercept's precision
  std::int32_t rows;      // since its curvature was last halved
  std::int64_t faded_at;  // the update up to which it has forgotten
};

// Each row that a regressor has learned from counts with a weight, its curvature.
struct DiagonalState {
  Link link;
  Prior prior;
  std::size_t n_features, width, count = 0;  // the width is padded
  Buffer<float> weights{};
  Buffer<float> centers{};     // the weighted mean of each regressor's rows
  Buffer<float> precisions{};  // the prior, plus the weighted squares around the centre
  Buffer<float> intercepts{};  // those of the tallies, rounded for scoring
  Buffer<float> direction{};   // scratch
  std::vector<Tally> tallies{};
};

}  // namespace fastcb

#define FASTCB_KERNEL_FILE "fastcb/models/diagonal.inl"
#include "fastcb/simd/each_isa.inl"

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
      : state_{link, prior_for(link, n_features, first_score), std::size_t(n_features),
               padded(n_features)},
        half_life_(half_life) {
    resize(count);
    state_.direction.resize(state_.width);
  }

  // Adds untrained regressors, up to `count` in all.
  void resize(std::size_t count) {
    const std::size_t width = state_.width;
    check_state_size("the model", 12.0 * (count + kRowsAtOnce) * width);
    state_.weights.resize((count + kRowsAtOnce - 1) / kRowsAtOnce * kRowsAtOnce * width);
    state_.centers.resize(count * width);
    state_.precisions.resize(count * width, state_.prior.precision);
    state_.intercepts.resize(padded(count), state_.prior.score);
    state_.tallies.resize(count, {state_.prior.score, state_.prior.mass, 0, 0});
    state_.count = count;
  }

  // Leaves every regressor untrained, with this score.
  void restart(float first_score) {
    state_.prior.score = first_score;
    for (auto* each : {&state_.weights, &state_.centers, &state_.precisions, &state_.intercepts}) {
      each->clear();
    }
    state_.tallies.clear();
    resize(state_.count);
  }

  // Fills `scores` for all the regressors, and `rewards` with what the link makes of them. Both are
  // padded.
  void score(const float* z, float* scores, float* rewards = nullptr) const {
    FASTCB_KERNEL(linear_scores(state_, z, scores, rewards));
  }

  // Fills `weights`, which is padded, and returns the intercept.
  float write_weights(std::size_t index, float* weights) const {
    const float* first = &state_.weights[first_weight(index, state_.width)];
    for (std::size_t j = 0; j < state_.width; j += kPadding) {
      std::memcpy(weights + j, first + interleaved(j), kPadding * sizeof(float));
    }
    return state_.intercepts[index];
  }

  float variance(std::size_t index, const float* z) const {
    return FASTCB_KERNEL(score_variance(state_, index, z));
  }

  // Moves one regressor toward `target`, from what it now predicts for `z`: its score under the
  // identity link, unclipped, and otherwise its reward. No weight moves it past the target.
  [[gnu::always_inline]] void learn(std::size_t index, const float* z, float predicted,
                                    float target, float weight = 1) {
    if (++state_.tallies[index].rows == kRowsPerHalving || half_life_.forgets()) forget(index);
    FASTCB_KERNEL(newton_step(state_, index, z, predicted, target, weight));
  }

  void serialize(Archive& archive) {
    const std::size_t count = state_.count, n_features = state_.n_features, width = state_.width;
    std::vector<float> plain(count * n_features);
    const auto for_each_weight = [&](auto visit) {
      for (std::size_t i = 0; i < count; ++i) {
        float* weights = &state_.weights[first_weight(i, width)];
        for (std::size_t j = 0; j < n_features; ++j) {
          visit(weights[interleaved(j)], plain[i * n_features + j]);
        }
      }
    };
    if (!archive.loading()) for_each_weight([](float& live, float& saved) { saved = live; });
    archive.array("weights", plain.data(), plain.size());
    if (archive.loading()) for_each_weight([](float& live, float& saved) { live = saved; });
    archive.matrix("centers", state_.centers.data(), count, n_features, width);
    archive.matrix("precisions", state_.precisions.data(), count, n_features, width);
    const auto is_positive = [](float value) { return value > 0; };
    archive.require(std::all_of(state_.precisions.begin(), state_.precisions.end(), is_positive),
                    "precisions", "is not positive");
    archive.count("updates", updates_);
    serialize_tallies(archive);
  }

 private:
  // Steps shrink with the rows seen, and beyond a few million would be lost in float32's rounding.
  static constexpr std::int32_t kRowsPerHalving = 1 << 21;

  static Prior prior_for(Link link, int n_features, float score) {
    const float root = std::sqrt(n_features);
    return link == Link::kLogistic ? Prior{0.5f * root, 1, score} : Prior{8 * root, 10, score};
  }

  // A regressor catches up on its forgetting only when it learns, so a round costs no more with
  // many of them.
  [[gnu::noinline]] void forget(std::size_t index) {
    Tally& tally = state_.tallies[index];
    double kept = half_life_.kept_after(++updates_ - tally.faded_at);
    tally.faded_at = updates_;
    if (tally.rows == kRowsPerHalving) {
      tally.rows = 0;
      kept /= 2;
    }
    FASTCB_KERNEL(fade(state_, index, kept));
  }

  void serialize_tallies(Archive& archive) {
    const auto field = [&](const char* name, auto member, auto low, auto high) {
      std::vector<std::decay_t<decltype(Tally{}.*member)>> values;
      for (const Tally& tally : state_.tallies) values.push_back(tally.*member);
      archive.array(name, values.data(), state_.count);
      for (std::size_t i = 0; i < state_.count; ++i) {
        archive.require(values[i] >= low && values[i] <= high, name, "is out of range");
        state_.tallies[i].*member = values[i];
      }
    };
    constexpr float kLargest = std::numeric_limits<float>::max();
    field("intercepts", &Tally::intercept, -kLargest, kLargest);
    field("masses", &Tally::mass, state_.prior.mass, kLargest);
    field("rows", &Tally::rows, 0, kRowsPerHalving - 1);
    field("faded_at", &Tally::faded_at, 0, updates_);
    for (std::size_t i = 0; i < state_.count; ++i) {
      state_.intercepts[i] = state_.tallies[i].intercept;
    }
  }

  DiagonalState state_;
  HalfLife half_life_;
  std::int64_t updates_ = 0;  // all of them, given a half-life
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

  [[gnu::noinline]] Predictions predict(const Row& x) override {
    if (stamp_ != x.stamp()) {
      stamp_ = x.stamp();
      regressors_.score(standardizer_.transform(x), scores_.data(), rewards_.data());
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
    if (stamp_ != x.stamp()) predict(x);
    const float predicted = (link() == Link::kLogistic ? rewards_ : scores_)[action];
    regressors_.learn(action, standardizer_.last(), predicted, reward, weight);
    standardizer_.learn(x);
    stamp_ = 0;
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

  void on_restart(float first_score) override {
    regressors_.restart(first_score);
    stamp_ = 0;
  }

  DiagonalRegressors regressors_;
  Standardizer standardizer_;
  Buffer<float> scores_, rewards_;
  std::uint64_t stamp_ = 0;
};

}  // namespace fastcb
