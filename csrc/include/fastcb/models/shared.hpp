// Models for actions that come as rows of features: one regression, on every product of the
// context with the action, each standardised and given a constant.
//
// Its score is bilinear, so the context is folded into the weights once a round. A candidate then
// costs its own m features, not the d m products.
#pragma once

#include <algorithm>
#include <cmath>

#include "fastcb/features/standardizer.hpp"
#include "fastcb/models/model.hpp"

namespace fastcb {

// A candidate's score is `offset` plus its standardised features times `slopes`. Arrays are padded.
struct CandidateScorer {
  std::size_t width;
  const double *means, *scales, *slopes;
  double clip, offset;
};

}  // namespace fastcb

#define FASTCB_KERNEL_FILE "fastcb/models/shared.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

class SharedModel : public Model {
 public:
  const float* scores(const Row& x) final {
    const Candidates& candidates = x.candidates();
    if (scored_ == candidates.stamp) return scores_.data();
    FASTCB_KERNEL(fold_context(context(x), height_, weights_.data(), width_, slopes_.data()));
    with_typed(candidates.rows, candidates.dtype, [&](const auto* rows) {
      FASTCB_KERNEL(score_candidates(rows, shape().n_actions, scorer(), scores_.data()));
    });
    scored_ = candidates.stamp;
    return scores_.data();
  }

  // The features' scales come from the chosen rows alone, since a late update may have no others.
  void learn(const Row& x, int, double reward, double weight = 1) final {
    learn_products(products(x, action(x, 0)), reward, weight);
    contexts_.learn(x);
    actions_.learn(candidate_);
    follow_scales();
    refresh();
  }

  void serialize(Archive& archive) final {
    archive.part("contexts", contexts_);
    archive.part("actions", actions_);
    archive.array("scales", scales_.data(), width_ - 1);
    serialize_regression(archive);
    refresh();
  }

 protected:
  SharedModel(Shape shape, Link link, HalfLife half_life, std::int64_t most_weights,
              const char* cure)
      : Model(within(shape, most_weights, cure), link, half_life),
        height_(shape.n_features + 1),
        width_(shape.n_action_features + 1),
        size_(height_ * width_),
        context_constant_(std::sqrt(shape.n_features)),
        action_constant_(std::sqrt(shape.n_action_features)),
        weights_(padded(size_) + kPadding),
        contexts_(shape.n_features, half_life),
        actions_(shape.n_action_features, half_life, kNarrowing),
        candidate_(shape.n_action_features),
        z_(padded(height_)),
        u_(padded(width_)),
        products_(weights_.size()),
        scores_(padded(shape.n_actions)),
        means_(padded(width_)),
        scales_(padded(width_)),
        slopes_(padded(width_)) {}

  virtual void learn_products(float* products, double reward, double weight) = 0;
  virtual void serialize_regression(Archive& archive) = 0;

  // Fills `weights`, so that a score is their product with the products plus what this returns.
  virtual float write_weights(float* weights) = 0;

  // A subclass calls it once it is built.
  void refresh() {
    base_score_ = write_weights(weights_.data());
    for (std::size_t j = 0; j + 1 < width_; ++j) means_[j] = actions_.mean(j);
    scored_ = 0;
  }

  // A candidate's standardised features and constant, padded with zeros.
  const float* action(const Row& x, std::int64_t index) {
    const Candidates& candidates = x.candidates();
    Context row{};
    row.size = width_ - 1;
    row.dtype = candidates.dtype;
    row.values = skip(candidates.rows, row.dtype, index * row.size);
    candidate_.read(row);
    FASTCB_KERNEL(standardize_candidate(candidate_.values(), scorer(), u_.data()));
    u_[row.size] = action_constant_;
    return u_.data();
  }

  // Padded with zeros. The last one is the constant.
  float* products(const Row& x, const float* action) {
    FASTCB_KERNEL(outer_product(context(x), height_, action, width_, products_.data()));
    return products_.data();
  }

  void on_resize(int n_actions) override {
    scores_.resize(std::max(scores_.size(), padded(n_actions)));
  }

  std::size_t height_, width_, size_;  // of the table of products

 private:
  // Choosing is not taken to narrow a column by more than this.
  static constexpr double kNarrowing = 30;

  static Shape within(Shape shape, std::int64_t most_weights, const char* cure) {
    const std::int64_t count = (shape.n_features + 1LL) * (shape.n_action_features + 1);
    if (!shape.n_action_features) refuse("a shared model needs a shape with action features");
    if (count > most_weights) {
      refuse("n_features=", shape.n_features, " and n_action_features=", shape.n_action_features,
             " make ", count, " weights, over this model's limit of ", most_weights, "; ", cure);
    }
    return shape;
  }

  CandidateScorer scorer() const {
    const std::size_t m = width_ - 1;
    const double offset = slopes_[m] * action_constant_ + base_score_;
    return {m, means_.data(), scales_.data(), slopes_.data(), actions_.clip(), offset};
  }

  // Choosing narrows the spread of the chosen rows. Were a scale to follow, it would magnify what
  // is held against a neglected action, and bury it. So a scale keeps the least value that it has
  // had, within a factor that lets it recover from outliers, until the moments restart.
  void follow_scales() {
    constexpr double kLeastShare = 0.25;
    for (std::size_t j = 0; j + 1 < width_; ++j) {
      const double scale = actions_.scale(j);
      const bool restarted = scale >= kNarrowing * scales_[j];
      scales_[j] = restarted ? scale : std::min(std::max(scales_[j], kLeastShare * scale), scale);
    }
  }

  const float* context(const Row& x) {
    std::copy_n(contexts_.transform(x), padded(x.size()), z_.data());
    z_[x.size()] = context_constant_;
    return z_.data();
  }

  // Each is as long as the features beside it. With a plain 1, the d m products would swamp the
  // features' own effects, which mostly matter more.
  float context_constant_, action_constant_;
  Buffer<float> weights_;
  float base_score_ = 0;
  Standardizer contexts_, actions_;
  Row candidate_;
  Buffer<float> z_, u_, products_, scores_;
  Buffer<double> means_, scales_, slopes_;
  std::uint64_t scored_ = 0;
};

}  // namespace fastcb
