// A diagonal solver for ActionFeatures, which allows for the correlations that a diagonal alone
// would never resolve there. Its features are a table: the first row is the candidate's, the first
// column is the context's, and the rest are their products.
//
// - A rule plays a feature in one corner of the contexts, and there a product follows its two
//   factors. Its *leans* are its slopes on them, and the diagonal is that of what they leave.
// - The candidate's own features may be collinear, so the first of them form a Block.
// - So may the contexts' be. Each of the candidate's features has a weight on their contrasts.
#pragma once

#include <algorithm>
#include <cmath>

#include "fastcb/models/block.hpp"
#include "fastcb/models/contrast_weights.hpp"

namespace fastcb {

// Two tables of `size` values, in rows of `width`. Their first rows and columns are 0.
struct Leans {
  float *on_action, *on_context;
  std::size_t width, size;
};

}  // namespace fastcb

#define FASTCB_KERNEL_FILE "fastcb/models/candidate_solver.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

template <class Diagonal>
class CandidateSolver : public Diagonal {
 public:
  using Diagonal::Diagonal;
  using typename Diagonal::Work;

  const Table<float>* leans() const { return &leans_; }

  void write_block(std::size_t count, Table<double>& extra) const {
    block_.write_extra(this->variances(0), count, extra);
  }

  // That of the table, for the calls that learn.
  void set_width(std::size_t width) { width_ = width; }

  Step learn(std::size_t head, const float* z, Round round, Work& work) {
    const HeadView own = this->view(head);
    const double mass = this->mass(head);
    float *const rest = scratch_[kRest], *const old_centers = scratch_[kOldCenters];
    float variance = read_contrasts(z);
    variance += FASTCB_KERNEL(take_leans_off(table(), own, z, rest, scratch_[kMoves]));
    counter_moves();
    variance += block_.amend(z, own.centers, own.variances, width_, scratch_[kActions]);
    round.variance = std::max(variance, 0.0f) + 1 / mass;
    std::copy_n(own.centers, this->size(), old_centers);

    const Step step = Diagonal::learn(head, rest, round, work);
    move_factors(step.size, old_centers);
    const float gain = this->slope_gain(step, mass), pull = step.curvature / this->mass(head);
    block_.learn(gain);
    if (contrasts_.any()) learn_contrasts(z, old_centers, step, round.noise, gain);
    FASTCB_KERNEL(move_leans(table(), own, rest, old_centers, gain, pull));
    return step;
  }

  void fade(std::size_t head, double kept, Work& work) {
    about_the_leans([&] { Diagonal::fade(head, kept, work); });
    fade_contrasts(kept);
    block_.fade(kept);
    block_.renew(*this, width_);
  }

  void adopt(const NextPrior& next, std::size_t rounds, Work& work) {
    about_the_leans([&] { Diagonal::adopt(next, rounds, work); });
    std::transform(leans_[0], leans_[2], leans_[0], tidy);
    contrasts_.fit_priors(/*rivals=*/false);
    block_.renew(*this, width_);
  }

  void reset(std::size_t head) {
    Diagonal::reset(head);
    leans_.reset(2, this->size());
    fade_contrasts(0);
    block_.fade(0);
    block_.renew(*this, width_);
  }

  void reserve(std::size_t heads, std::size_t size) {
    Diagonal::reserve(heads, size);
    leans_.reserve(2, size), scratch_.reserve(kScratchRows, size + kPadding);
  }

  // New columns of the first row join the block at the next review.
  void insert(const Insertion& insertion) {
    Diagonal::insert(insertion);
    leans_.insert(insertion), scratch_.reset(kScratchRows, this->size() + kPadding);
    contrasts_.clear();
    block_.insert(insertion);
    block_.renew(*this, width_);
  }

  void rescale(std::size_t j, double factor) {
    Diagonal::rescale(j, factor);
    const Leans leans = table();
    leans.on_action[j] *= factor, leans.on_context[j] *= factor;
    if (j < width_) {
      for (std::size_t i = j + width_; i < leans.size; i += width_) leans.on_action[i] /= factor;
      block_.rescale(j, factor);
    } else if (j % width_ == 0) {
      for (std::size_t i = j + 1; i < j + width_; ++i) leans.on_context[i] /= factor;
      contrasts_.rescale(j / width_ - 1, factor);
    }
  }

  // `other` is a factor of j.
  void shear(std::size_t j, std::ptrdiff_t other, double amount) {
    Diagonal::shear(j, other, amount);
    if (other == kLevel) return;
    (std::size_t(other) < width_ ? table().on_action : table().on_context)[j] +=
        amount * known(other);
  }

  void serialize(Archive& archive, std::size_t size) {
    Diagonal::serialize(archive, size);
    if (archive.loading()) leans_.reset(2, size), scratch_.reset(kScratchRows, size + kPadding);
    leans_.serialize(archive, "leans", 0, 2);
    archive.part("block", block_, size);
    archive.part("contrasts", contrasts_, contexts(), width_);
  }

 private:
  static constexpr std::size_t kMost = ContrastWeights::kMost;

  enum Scratch { kMoves, kRest, kOldCenters, kActions, kContexts, kScratchRows };

  // The share of a weight's precision that is evidence. The prior's part of a lean stays 0.
  float known(std::size_t k) const {
    return std::max(1 - this->prior_.precisions[0][k] * this->variances(0)[k], 0.0f);
  }

  Leans table() { return {leans_[0], leans_[1], width_, this->size()}; }

  // Finds what the factors' weights must do, for the products' moves to follow the leans.
  void counter_moves() {
    FASTCB_KERNEL(
        counter_leans(table(), scratch_[kMoves], scratch_[kActions], scratch_[kContexts]));
  }

  // Does `size` times that, and keeps the score at these centres.
  void move_factors(float size, const float* centers) {
    float *const weights = this->weights_[0], turned = 0;
    const auto move = [&](std::size_t i, float by) {
      weights[i] += size * by, turned += by * centers[i];
    };
    for (std::size_t k = 1; k < width_; ++k) move(k, scratch_[kActions][k]);
    for (std::size_t j = 1; j * width_ < this->size(); ++j)
      move(j * width_, scratch_[kContexts][j]);
    this->heads_[0].level -= size * turned;
  }

  std::size_t contexts() const { return this->size() / width_ - 1; }

  static float offset_of(const float* z, const float* centers, std::size_t k) {
    return k ? z[k] - centers[k] : 1;
  }

  // Returns the variance that the contrasts add. Their owners are the table's columns.
  float read_contrasts(const float* z) {
    const bool sampled = contrasts_.wants_row();
    if (!sampled && !contrasts_.any()) return 0;
    const float* const centers = this->centers(0);
    for (std::size_t j = 0, i = width_; j < std::min(contexts(), kMost); ++j, i += width_)
      context_[j] = z[i], context_centers_[j] = centers[i];
    if (sampled) {
      contrasts_.sample(context_, context_centers_, contexts(), width_,
                        [this] { return this->mass(0); });
    }
    contrasts_.read(context_, context_centers_);
    float variance = 0;
    for (std::size_t k = 0; k < width_ && contrasts_.any_matter(); ++k)
      variance += std::pow(offset_of(z, centers, k), 2) * contrasts_.variance(k);
    return variance;
  }

  // A weight is that of a product of two offsets, so it has a part in both factors and the level.
  void learn_contrasts(const float* z, const float* centers, Step step, float noise, float gain) {
    float* const weights = this->weights_[0];
    const std::size_t count = std::min(contexts(), kMost);
    for (std::size_t k = 0; k < width_; ++k) {
      const float offset = offset_of(z, centers, k);
      if (contrasts_.any_matter()) {
        float moves[kMost];
        std::fill_n(moves, padded(count), 0.0f);
        contrasts_.variance(k);
        const float turned = contrasts_.move(step.size * offset, context_centers_, moves);
        const float center = k ? centers[k] : 0;
        for (std::size_t j = 0, i = width_; j < count; ++j, i += width_)
          weights[i + k] += moves[j], weights[i] -= center * moves[j];
        if (k) weights[k] -= turned;
        this->heads_[0].level += (k ? center : -1) * turned;
      }
      contrasts_.record(k, offset, step, noise, gain);
    }
  }

  void fade_contrasts(double kept) {
    for (std::size_t k = 0; k < width_ && contrasts_.any(); ++k) contrasts_.fade(k, kept);
  }

  // Whatever `change` does to the products leaves the scores where each feature was played.
  template <class Change>
  void about_the_leans(Change change) {
    float* const moves = scratch_[kMoves];
    std::copy_n(this->weights(0), this->size(), moves);
    change();
    for (std::size_t i = 0; i < this->size(); ++i) moves[i] = this->weights(0)[i] - moves[i];
    counter_moves();
    move_factors(1, this->centers(0));
  }

  std::size_t width_ = 1;
  Table<float> leans_{2}, scratch_{kScratchRows};
  Block block_;
  ContrastWeights contrasts_;
  float context_[kMost] = {}, context_centers_[kMost] = {};  // the first column, of the row at hand
};

}  // namespace fastcb
