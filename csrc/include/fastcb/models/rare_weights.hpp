// The weights of rare columns: for each slot a row of cells, which are independent of one another
// and of the solver's weights. A round costs its terms times the cells that they meet.
//
// A weight is evidence / (prior + precision), so the prior can change afterwards. That matters,
// since most columns are seen only a few times, and the prior then decides how much they count:
// much for the words of a text, little for the ids beside a rare click. It follows the gradient of
// the loss on each new row, which no weight has been fitted to.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "fastcb/features/scaler.hpp"
#include "fastcb/models/diagonal_solver.hpp"

namespace fastcb {

// For each slot, a row of evidence and one of precisions. Unseen columns share a first pair of
// zeros, which spares them a branch.
struct RareCells {
  Table<float, false> table{2};
  float least_prior = 1;
  // Most of a row's rare columns are new to most actions, and that is little reason to try one. So
  // rules go by this share of their variance.
  static constexpr float kExplored = 0.125f;

  static std::size_t row(std::int32_t slot) { return 2 * (slot + 1); }

  // A column in many rows, like a stop word, is less likely to tell the actions apart.
  float prior(const Term& term) const { return least_prior * (1 + 14 * term.share); }
};

}  // namespace fastcb

#define FASTCB_KERNEL_FILE "fastcb/models/rare_weights.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

class RareWeights {
 public:
  explicit RareWeights(std::size_t width) { widen(width); }

  std::size_t width() const { return cells_.table.width(); }

  // Adds each cell's part to its score and variance. Both are padded.
  void add(const std::vector<Term>& terms, float* scores, float* variances) const {
    if (terms.empty()) return;
    FASTCB_KERNEL(add_rare(cells_, terms.data(), terms.size(), scores, variances));
  }

  // The part of one cell, whose terms are multiplied by `times`.
  [[gnu::always_inline]] void believe(const std::vector<Term>& terms, std::size_t cell, float times,
                                      Belief& sum) const {
    float score = sum.score, variance = sum.variance;
    for (const Term& term : terms) {
      const float* at = cells_.table[RareCells::row(term.slot)] + cell;
      const float z = times * term.z, along = z / (cells_.prior(term) + at[width()]);
      score += along * at[0], variance += along * z;
    }
    sum.score = score, sum.variance = variance;
  }

  // Call `finish` after a round's last cell.
  void learn(const std::vector<Term>& terms, std::size_t cell, float times, Step step) {
    for (std::size_t i = 0; fading_ != 0 && i < terms.size(); ++i) {
      if (terms[i].slot != ColumnSlots::kUnseen && faded_[terms[i].slot] != fading_)
        catch_up(terms[i]);
    }
    float held_back = held_back_;
    for (const Term& term : terms) {
      if (term.slot == ColumnSlots::kUnseen) continue;
      float* at = cells_.table[RareCells::row(term.slot)] + cell;
      const float z = times * term.z, prior = cells_.prior(term), evidence = at[0],
                  precision = at[width()], variance = 1 / (prior + precision);
      const float pull = step.size * z, added = step.curvature * z * z;
      held_back += z * evidence * variance * prior * variance;
      at[0] = evidence + pull + (evidence + pull) * variance * added;
      at[width()] = precision + added;
    }
    held_back_ = held_back;
  }

  // AdaGrad on the logarithm of the prior's variance, in which `held_back_` is the score's slope.
  void finish(const Round& round, const RewardScales& scales) {
    if (held_back_ == 0) return;
    const double error = std::min(round.weight, 1.0f) * (round.reward - round.predicted);
    const double gradient = error * std::exchange(held_back_, 0) / scales.noise;
    squares_ += gradient * gradient;
    log_variance_ += kPriorRate * gradient / std::sqrt(kFirstSquares + squares_);
    log_variance_ = std::min(std::max(kLeastLogVariance, log_variance_), kMostLogVariance);
  }

  // Long rows get a firmer prior, since their terms add up.
  void review(const RewardScales& scales, double terms) {
    cells_.least_prior =
        scales.precision(kFirstShare * std::exp(log_variance_) / std::sqrt(terms + 1));
  }

  // A slot catches up when it next learns, so that fading costs nothing.
  void fade(double kept) {
    fading_ -= std::log(kept);
    squares_ = squares_ > 1e-9 ? squares_ * kept : 0;
  }

  void catch_up() {
    for (std::size_t slot = 0; slot < faded_.size(); ++slot) catch_up(Term(slot, 0));
    std::fill(faded_.begin(), faded_.end(), fading_ = 0);
  }

  void add_slots_up_to(std::size_t slots) {
    if (slots > faded_.capacity()) faded_.reserve(2 * slots);
    cells_.table.add_rows_up_to(RareCells::row(slots));
    faded_.resize(std::max(slots, faded_.size()), fading_);
  }

  // The cells follow their partners, as a solver's weights follow their features.
  void reserve(std::size_t width) { cells_.table.reserve(cells_.table.rows(), width); }
  void insert(const Insertion& insertion) { cells_.table.insert(insertion); }
  void widen(std::size_t width) { cells_.table.widen(width); }

  // The partner of cell 0 is the constant, and that of cell 1 + j is the column that has moved.
  void convert(const Move& move) {
    const float prior = cells_.least_prior, square = move.factor * move.factor;
    for (std::size_t slot = 0, cell = 1 + move.place; slot < faded_.size(); ++slot) {
      float *evidence = cells_.table[RareCells::row(slot)], *precisions = evidence + width();
      const float weight = evidence[cell] / (prior + precisions[cell]) / move.factor;
      evidence[cell] = weight * (prior + (precisions[cell] *= square));
      evidence[0] -= move.shift * weight * (prior + precisions[0]);
    }
  }

  void serialize(Archive& archive, std::size_t slots, std::size_t width) {
    if (archive.loading()) {
      cells_.table.reset(2, width);
      add_slots_up_to(slots);
    }
    cells_.table.serialize(archive, "cells", 2, 2 * slots);
    for (std::size_t slot = 0; slot < slots && archive.loading(); ++slot) {
      archive.require(cells_.table.all_within(RareCells::row(slot) + 1, 1, 0, HUGE_VAL), "cells",
                      "holds a negative precision");
    }
    archive.array("faded", faded_.data(), slots);
    archive.value("fading", fading_);
    archive.value("prior", cells_.least_prior, 1e-10, 1e13);
    archive.value("log_variance", log_variance_, kLeastLogVariance, kMostLogVariance);
    archive.value("squares", squares_, 0, HUGE_VAL);
  }

 private:
  static constexpr double kFirstShare = 6;  // of the rewards' spread
  static constexpr double kLeastLogVariance = -8, kMostLogVariance = 1;
  static constexpr double kPriorRate = 0.4, kFirstSquares = 25;

  // The weights stay, and only the trust in them fades.
  [[gnu::noinline]] void catch_up(const Term& term) {
    const float kept = std::exp(std::min(std::exchange(faded_[term.slot], fading_) - fading_, 0.0));
    float *evidence = cells_.table[RareCells::row(term.slot)], *precisions = evidence + width();
    const float prior = cells_.prior(term);
    for (std::size_t cell = 0; cell < width(); ++cell) {
      const float faded = kept * precisions[cell];
      evidence[cell] *= (prior + faded) / (prior + precisions[cell]);
      precisions[cell] = faded < 1e-10f ? 0 : faded;
    }
  }

  RareCells cells_;
  double fading_ = 0;          // minus the logarithm of all that has been kept
  std::vector<double> faded_;  // the same, as far as each slot has caught up
  double log_variance_ = 0;    // of the prior, against its first
  double squares_ = 0;         // of its gradients
  float held_back_ = 0;
};

}  // namespace fastcb
