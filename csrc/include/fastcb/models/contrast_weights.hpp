// What a diagonal solver knows about its weights along the Contrasts. Each *owner* has its own: a
// head or, with action features, one of those.
//
// Where two features have a correlation of 0.99, a diagonal loses the error in their difference
// only as rounds^-0.01. A contrast learns as one more feature would, but its weight is kept among
// the others, so scoring costs nothing more.
//
// Most contrasts say nothing, and would only add noise. So each one's prior variance is 0 until the
// errors have pulled along it, and is then estimated from those pulls (Tipping and Faul, 2003).
#pragma once

#include <algorithm>
#include <cmath>

#include "fastcb/models/contrasts.hpp"
#include "fastcb/models/rewards.hpp"

namespace fastcb {

// Over one owner's rounds, for each contrast.
struct ContrastSums {
  static constexpr std::size_t kRows = 3;

  float* pulls;  // the errors times its values
  // Their squares, plus what those were expected to be. Against that, a pull has a Gaussian's tail
  // however rare the rewards and wild the values are (Bercu and Touati, 2008).
  float* scatters;
  float* evidence;  // in rounds
};

}  // namespace fastcb

#define FASTCB_KERNEL_FILE "fastcb/models/contrast_weights.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

class ContrastWeights {
 public:
  static constexpr std::size_t kMost = Contrasts::kMost;

  bool any() const { return contrasts_.count(); }
  bool any_matter() const { return any_matter_; }

  // For when the features have changed.
  void clear() {
    contrasts_.restart(0), sums_.reset(0, 0);
    std::fill_n(priors_, kMost, 0.0f), any_matter_ = false;
  }

  void reserve(std::size_t owners) { sums_.reserve(ContrastSums::kRows * owners, sums_.width()); }
  void add_owners_up_to(std::size_t owners) { sums_.add_rows_up_to(ContrastSums::kRows * owners); }

  // The evidence keeps its meaning, and a prior follows the new scale.
  void rescale(std::size_t j, double factor) {
    contrasts_.rescale(j, factor, [this](std::size_t k, double by) {
      for (std::size_t owner = 0; owner < owners(); ++owner) scale_sums(owner, k, by, by * by);
    });
  }

  [[gnu::always_inline]] bool wants_row() { return contrasts_.wants_row(); }

  // Takes a row of `size` features. `mass()` is that of all the heads.
  template <class Mass>
  [[gnu::noinline]] void sample(const float* z, const float* centers, std::size_t size,
                                std::size_t owners, Mass mass) {
    if (contrasts_.is_new()) contrasts_.restart(size);
    sums_.reserve(ContrastSums::kRows * owners, std::min(size, kMost));
    add_owners_up_to(owners);
    if (contrasts_.take(z, centers)) renew(kLeastEvidence / mass());
  }

  // A round calls these four in turn, and the middle ones only if any contrasts matter.
  [[gnu::always_inline]] void read(const float* z, const float* centers) {
    FASTCB_KERNEL(read_contrasts(contrasts_, z, centers, values_));
  }

  // Of the contrasts' part of the score.
  [[gnu::always_inline]] float variance(std::size_t owner) {
    return FASTCB_KERNEL(
        find_gains(values_, priors_, sums(owner).evidence, contrasts_.count(), gains_));
  }

  // Steps the `weights` of the owner whose variance was last asked for. Returns how far that takes
  // the score at the `centers`.
  [[gnu::always_inline]] float move(float size, const float* centers, float* weights) const {
    return FASTCB_KERNEL(move_along(contrasts_, gains_, size, centers, weights));
  }

  // The owner has met the row `times` over, and a slope has gained this `precision`.
  [[gnu::always_inline]] void record(std::size_t owner, float times, Step step, float noise,
                                     float precision) {
    const float scatter = step.size * step.size + noise * step.curvature, square = times * times;
    FASTCB_KERNEL(add_to_sums(values_, contrasts_.count(), times * step.size, square * scatter,
                              square * precision, sums(owner)));
  }

  void fade(std::size_t owner, double kept) {
    for (std::size_t k = 0; k < contrasts_.count(); ++k) scale_sums(owner, k, kept, kept);
  }

  // Among owners that are `rivals`, what pulls all of them alike decides nothing.
  void fit_priors(bool rivals) {
    for (std::size_t k = 0; k < contrasts_.count(); ++k) {
      const float shown = shown_variance(k, rivals);
      // The weights have learned nothing from the rounds that were only watched.
      for (std::size_t row = 0; shown > 0 && priors_[k] == 0 && row < sums_.rows(); ++row)
        sums_[row][k] = 0;
      priors_[k] = std::max(priors_[k], shown);
    }
    note_priors();
  }

  void serialize(Archive& archive, std::size_t size, std::size_t owners) {
    contrasts_.serialize(archive, size);
    const std::size_t count = contrasts_.count(), rows = count ? ContrastSums::kRows * owners : 0;
    archive.array("priors", priors_, count);
    if (archive.loading()) sums_.reset(rows, count);
    archive.matrix("sums", sums_[0], rows, count, sums_.stride());
    const auto is_sound = [&](const float* row) {
      return std::all_of(row, row + count, [](float each) { return each >= 0; });
    };
    archive.require(is_sound(priors_), "priors", "is negative");
    for (std::size_t owner = 0; owner < rows / ContrastSums::kRows; ++owner)
      archive.require(is_sound(sums(owner).evidence), "sums", "is negative");
    if (archive.loading()) note_priors();
  }

 private:
  // In rounds. One-hot columns leave a contrast with less, which is only the lag of their centres.
  static constexpr double kLeastEvidence = 0.01;
  static constexpr double kProof = 3;  // in nats

  std::size_t owners() const { return sums_.rows() / ContrastSums::kRows; }

  void scale_sums(std::size_t owner, std::size_t k, double pulls, double evidence) {
    const auto scale = [](float& sum, double by) {
      sum = std::fabs(by * sum) > 1e-30 ? by * sum : 0;
    };
    const ContrastSums own = sums(owner);
    scale(own.pulls[k], pulls), scale(own.scatters[k], pulls * pulls),
        scale(own.evidence[k], evidence);
  }

  ContrastSums sums(std::size_t owner) {
    const std::size_t row = ContrastSums::kRows * owner;
    return {sums_[row], sums_[row + 1], sums_[row + 2]};
  }

  void note_priors() {
    any_matter_ = std::any_of(priors_, priors_ + contrasts_.count(), [](float v) { return v > 0; });
  }

  // Of the weights on a contrast, or 0 where chance could explain the pulls.
  double shown_variance(std::size_t k, bool rivals) {
    double squares = 0, freedom = 0, pull = 0, scatter = 0, evidence = 0;
    for (std::size_t owner = 0; owner < owners(); ++owner) {
      const ContrastSums own = sums(owner);
      if (!(own.scatters[k] > 0)) continue;
      squares += double{own.pulls[k]} * own.pulls[k] / own.scatters[k], ++freedom;
      pull += own.pulls[k], scatter += own.scatters[k], evidence += own.evidence[k];
    }
    if (rivals && freedom > 0) squares -= pull * pull / scatter, --freedom;
    // The tail of a chi-square (Laurent and Massart, 2000).
    const double excess = squares - freedom;
    if (!(excess > 2 * std::sqrt(freedom * kProof) + 2 * kProof)) return 0;
    return std::min(excess / evidence, 1 / RewardScales::kLeastPrecision);
  }

  // What is known of a feature's contrast passes to its next one.
  void renew(double least_variance) {
    std::size_t places[kMost];
    bool wanted[kMost] = {};
    std::fill_n(places, kMost, kMost);
    const std::size_t before = contrasts_.count();
    for (std::size_t k = 0; k < before; ++k)
      places[contrasts_.features()[k]] = k, wanted[contrasts_.features()[k]] = priors_[k] > 0;
    contrasts_.find(least_variance, wanted);

    const auto pass_on = [&](float* row) {
      float old[kMost + 1];
      std::copy_n(row, before, old), std::fill_n(row, before, 0.0f), old[kMost] = 0;
      for (const std::int32_t feature : contrasts_.features()) *row++ = old[places[feature]];
    };
    if (contrasts_.count() > sums_.width()) sums_.widen(contrasts_.count());
    for (std::size_t row = 0; row < sums_.rows(); ++row) pass_on(sums_[row]);
    pass_on(priors_);
  }

  Contrasts contrasts_;
  Table<float> sums_;
  bool any_matter_ = false;
  float priors_[kMost] = {};                      // variances
  float values_[kMost] = {}, gains_[kMost] = {};  // in the round at hand
};

}  // namespace fastcb
