// The diagonal models for wide, sparse rows: a round costs its non-zeros times the actions, and
// memory grows with the columns that were seen.
//
// Each weight is the mean of a Gaussian, evidence / (prior + precision), and an update is a Newton
// step with that diagonal curvature. The prior is kept apart from what the rows have added, so it
// can change afterwards. That matters, since most columns are seen only a few times, and the prior
// then decides how much they count: much for the words of a text, little for the ids beside a rare
// click. It follows the gradient of the loss on each new row, which no weight has been fitted to.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "fastcb/features/sparse_scaler.hpp"
#include "fastcb/models/model.hpp"

namespace fastcb {

// The width alone picks the model, so that the container of a row cannot matter.
inline constexpr int kMaxDenseFeatures = 2048;

inline bool is_wide(const Shape& shape) { return shape.n_features > kMaxDenseFeatures; }

// For each slot, the evidence of every action and then their precisions. Rows are not padded, so
// vectors run over into the next, and the last is followed by kPadding floats. Unseen columns
// share a first row of zeros, which spares them a branch.
struct WideTable {
  float* cells;
  std::size_t stride;  // at least the number of actions
  float least_prior;

  float* evidence(std::ptrdiff_t slot) const { return cells + 2 * stride * (slot + 1); }

  // A column in many rows, like a stop word, is less likely to tell the actions apart.
  float prior(const Term& term) const { return least_prior * (1 + 14 * term.frequency); }
};

}  // namespace fastcb

#define FASTCB_KERNEL_FILE "fastcb/models/wide.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

class WideModel final : public Model {
 public:
  WideModel(Shape shape, Link link, HalfLife half_life = {})
      : Model(shape, link, half_life), scaler_(half_life) {
    on_resize(shape.n_actions);
    set_prior();
  }

  Predictions predict(const Row& x) override {
    if (stamp_ != x.stamp()) {
      const std::vector<Term>& terms = scaler_.transform(x);
      FASTCB_KERNEL(wide_scores(table(), terms.data(), terms.size(), shape().n_actions,
                                first_score_, link(), scores_.data(), rewards_.data()));
      stamp_ = x.stamp();
    }
    return {scores_.data(), rewards_.data()};
  }

  const float* scores(const Row& x) override { return predict(x).scores; }

  float variance(const Row& x, int action) override {
    const WideTable cells = table();
    float sum = 0;
    for (const Term& term : scaler_.transform(x)) {
      const float precision = cells.evidence(term.slot)[stride_ + action];
      sum += term.z * term.z / (cells.prior(term) + precision);
    }
    return sum;
  }

  void observe(const Row& x) override {
    admit(x);
    set_prior();
  }

  void learn(const Row& x, int action, double reward, double weight = 1) override {
    const Predictions now = predict(x);
    const float predicted = (logistic() ? now.rewards : now.scores)[action];
    const std::vector<Term>& terms = admit(x);
    const WideTable cells = table();

    float variance = 0;
    float held_back = 0;  // the slope of the score in the logarithm of the prior variance
    for (const Term& term : terms) {
      const float* cell = cells.evidence(term.slot) + action;
      const float prior = cells.prior(term), spread = 1 / (prior + cell[stride_]);
      variance += term.z * term.z * spread;
      held_back += term.z * (cell[0] * spread) * (prior * spread);
    }

    const float residual = reward - predicted;
    const float slope = logistic() ? slope_toward(predicted, reward) : 1;
    const float step = weight * residual / (1 + weight * slope * variance);
    const float curvature = weight * (logistic() ? predicted * (1 - predicted) : 1);
    for (const Term& term : terms) {
      float* cell = cells.evidence(term.slot) + action;
      const float pull = step * term.z, before = cell[stride_];
      const float moved = (cell[0] + pull) / (cells.prior(term) + before);
      cell[stride_] += curvature * term.z * term.z;
      cell[0] += pull + moved * (cell[stride_] - before);
    }

    // The square loss is scaled as for a noise variance of 1/8.
    adapt_prior(std::min(weight, 1.0) * residual * held_back * (logistic() ? 1 : 8));
    set_prior();
  }

  void serialize(Archive& archive) override {
    archive.part("scaler", scaler_);
    archive.value("log_variance", log_variance_);
    archive.value("squared_gradients", squared_gradients_);
    archive.require(log_variance_ >= kLeastLogVariance && log_variance_ <= kMostLogVariance,
                    "log_variance", "is out of range");
    archive.require(squared_gradients_ >= 0, "squared_gradients", "is negative");
    const std::size_t slots = scaler_.slots(), n_actions = shape().n_actions;
    grow(cells_, slots, stride_);
    archive.matrix("cells", table().evidence(0), 2 * slots, n_actions, stride_);
    for (std::size_t slot = 0; slot < slots && archive.loading(); ++slot) {
      const float* precisions = table().evidence(slot) + stride_;
      bool negative = false;
      for (std::size_t a = 0; a < n_actions; ++a) negative |= precisions[a] < 0;
      archive.require(!negative, "cells", "holds a negative precision");
    }
    set_prior();
  }

 private:
  static constexpr double kLeastLogVariance = -5, kMostLogVariance = 1;
  static constexpr double kPriorRate = 0.4, kFirstSquares = 25;

  bool logistic() const { return link() == Link::kLogistic; }
  WideTable table() { return {cells_[0], stride_, least_prior_}; }

  // With the chord's slope, no weight moves a prediction past the reward. No score can pass an end
  // of the range, and half that slope learns more from the one success that a word may ever see.
  static float slope_toward(float predicted, float reward) {
    return (reward == 0 || reward == 1 ? 0.5f : 1) * sigmoid_chord(predicted, reward);
  }

  static std::size_t floats_for(std::size_t slots, std::size_t stride) {
    return 2 * stride * (slots + 1) + kPadding;
  }

  static void grow(History<float>& cells, std::size_t slots, std::size_t stride) {
    const std::size_t before = cells.rows();
    cells.resize(floats_for(slots, stride));
    std::fill(cells[before], cells[cells.rows()], 0.0f);
  }

  // Gives the row's new columns their cells, and fades those of the others.
  const std::vector<Term>& admit(const Row& x) {
    cells_.reserve(floats_for(scaler_.slots() + scaler_.transform(x).size(), stride_));
    const std::vector<Term>& terms = scaler_.learn(x);
    grow(cells_, scaler_.slots(), stride_);
    if (half_life().forgets()) {
      for (const Term& term : terms) fade(term);
    }
    return terms;
  }

  // The weights stay, and only the trust in them fades.
  void fade(const Term& term) {
    float* evidence = table().evidence(term.slot);
    float* precisions = evidence + stride_;
    const float prior = table().prior(term), kept = term.kept;
    for (int a = 0; a < shape().n_actions; ++a) {
      const float faded = kept * precisions[a];
      evidence[a] *= (prior + faded) / (prior + precisions[a]);
      precisions[a] = faded < 1e-10f ? 0 : faded;
    }
  }

  // AdaGrad, on one number.
  void adapt_prior(double gradient) {
    squared_gradients_ = squared_gradients_ * kept_per_update_ + gradient * gradient;
    if (squared_gradients_ < 1e-30) squared_gradients_ = 0;
    const double change = kPriorRate * gradient / std::sqrt(kFirstSquares + squared_gradients_);
    log_variance_ = std::clamp(log_variance_ + change, kLeastLogVariance, kMostLogVariance);
  }

  // Long rows get a firmer prior, since their terms add up.
  void set_prior() {
    const float first_variance = logistic() ? 6 : 0.4f;
    least_prior_ = std::sqrt(static_cast<float>(scaler_.mean_terms())) *
                   std::exp(static_cast<float>(-log_variance_)) / first_variance;
    stamp_ = 0;
  }

  // Room for a quarter more actions keeps a growing catalogue from moving the table each time.
  void on_resize(int n_actions) override {
    const std::size_t needed = n_actions;
    scores_.resize(std::max(scores_.size(), padded(needed)));
    rewards_.resize(scores_.size());
    stamp_ = 0;
    if (needed <= stride_) return;
    check_state_size("the model, once it had seen every feature,",
                     8.0 * n_actions * shape().n_features);
    const std::size_t stride = std::max(needed, stride_ + stride_ / 4);
    History<float> wider(1);
    grow(wider, scaler_.slots(), stride);
    for (std::size_t row = 0; row < 2 * (scaler_.slots() + 1); ++row) {
      std::copy_n(cells_[row * stride_], stride_, wider[row * stride]);
    }
    cells_ = std::move(wider);
    stride_ = stride;
  }

  void on_restart(float first_score) override {
    first_score_ = first_score;
    std::fill(cells_[0], cells_[cells_.rows()], 0.0f);
    log_variance_ = squared_gradients_ = 0;
    set_prior();
  }

  SparseScaler scaler_;
  History<float> cells_{1};
  std::size_t stride_ = 0;
  double kept_per_update_ = half_life().kept_after(1);
  double log_variance_ = 0;  // of the prior, against its first
  double squared_gradients_ = 0;
  float least_prior_ = 0;
  float first_score_ = logistic() ? 0 : 0.5f;
  Buffer<float> scores_, rewards_;
  std::uint64_t stamp_ = 0;
};

}  // namespace fastcb
