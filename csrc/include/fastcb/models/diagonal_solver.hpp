// Gaussian beliefs about the weights of several regressions, or *heads*, on one dense row z.
//
// The covariance is diagonal around each head's own centre, the mean of the rows that it has
// learned from. An action is played in one corner of the contexts, where every weight is confounded
// with the level; a diagonal around the common mean would miss that.
//
// Every solver derives from this one, and hides the calls that it does better.
#pragma once

#include <algorithm>
#include <vector>

#include "fastcb/models/prior.hpp"

namespace fastcb {

struct Head {
  double level;  // the score at z = 0; after a miss of a rare reward, float32 would lose the step
  double mass;   // the precision of the score at the centre
  std::int32_t rows;
  float stretch = 0;  // the evidence about a factor on all its own slopes
};

struct HeadTables {
  const Table<float>&weights, &centers, &variances;
  const Head* heads;
};

// One head's padded rows.
struct HeadView {
  float *weights, *centers, *variances;
  const float* means;  // the prior's
};

}  // namespace fastcb

#define FASTCB_KERNEL_FILE "fastcb/models/diagonal_solver.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

// Stands for the constant where a feature's index is expected.
inline constexpr std::ptrdiff_t kLevel = -1;

class DiagonalSolver {
 public:
  static constexpr bool kHasCovariance = false;
  // The columns that are common for the asking, and the most features in all.
  static constexpr std::size_t kFreeColumns = 64, kMostFeatures = 1 << 22;

  static Guesses guesses() { return {{0.9, 0.5}, {3.6, 0.02}, {1.5, 0.5}, 3}; }

  static constexpr float kRough = 1;  // as in Confidence

  struct Work {};

  DiagonalSolver(std::size_t heads, double level) {
    prior_.level = level;
    add_heads_up_to(heads);
  }

  std::size_t heads() const { return heads_.size(); }
  std::size_t size() const { return weights_.width(); }
  const Prior& prior() const { return prior_; }
  const float* weights(std::size_t head) const { return weights_[head]; }
  const float* centers(std::size_t head) const { return centers_[head]; }
  const float* variances(std::size_t head) const { return variances_[head]; }
  double level(std::size_t head) const { return heads_[head].level; }
  std::int32_t rows(std::size_t head) const { return heads_[head].rows; }  // since a halving
  double mass(std::size_t head) const { return heads_[head].mass; }

  // What multiplies a head's logits, to allow for what it does not know.
  float temper(std::size_t) const { return 1; }

  // As in CandidateSolver.
  const Table<float>* leans() const { return nullptr; }
  void write_block(std::size_t, Table<double>&) const {}

  // For every head. A caller that goes `backward` every other time
  // finds the last heads still in the cache.
  [[gnu::always_inline]] void score(const float* z, float offset, bool backward,
                                    Workspace& work) const {
    const HeadTables all{weights_, centers_, variances_, heads_.data()};
    if (work.wants_variances)
      return FASTCB_KERNEL(score_heads<true>(all, backward, z, offset, work));
    FASTCB_KERNEL(score_heads<false>(all, backward, z, offset, work));
  }

  [[gnu::always_inline]] Belief believe(std::size_t head, const float* z, float offset) const {
    const Belief sums = FASTCB_KERNEL(
        score_head(weights_[head], centers_[head], variances_[head], prior_.means[0], size(), z));
    return {sums.score + (static_cast<float>(level(head)) + offset),
            sums.variance + 1 / static_cast<float>(mass(head)), sums.rise};
  }

  [[gnu::always_inline]] Step learn(std::size_t head, const float* z, const Round& round, Work&) {
    // A head is played where its slopes favour it, so its rows vary least along those slopes. The
    // diagonal would take for ever over that direction, so it gets a variance of its own.
    Head& own = heads_[head];
    const float rise = round.rise, along = rise * (1 / (kStretchTrust * round.noise + own.stretch));
    const Step step = round.step(round.variance + along * rise, kInformation);
    own.stretch = tidy(own.stretch + step.curvature * rise * rise);
    take(head, z, step, along);
    return step;
  }

  // Keeps this share of a head's evidence. Its weights give way to the prior as far as that gains.
  void fade(std::size_t head, double kept, Work&) {
    fade_variances(head, kept);
    const float *means = prior_.means[0], *precisions = prior_.precisions[0], lost = 1 - kept;
    float *weights = weights_[head], turned = 0;
    for (std::size_t j = 0; j < size(); ++j) {
      const float change = lost * precisions[j] * variances_[head][j] * (means[j] - weights[j]);
      weights[j] += change, turned += change * centers_[head][j];
    }
    heads_[head].level -= turned;
    heads_[head].level -= lost * prior_.mass / mass(head) * own_level(head);
  }

  // Puts a head back at the prior.
  void reset(std::size_t head) {
    heads_[head] = {prior_.level, prior_.mass, 0};
    for (std::size_t j = 0; j < size(); ++j) {
      weights_[head][j] = prior_.means[0][j];
      centers_[head][j] = 0;
      variances_[head][j] = 1 / prior_.precisions[0][j];
    }
  }

  void reserve(std::size_t heads, std::size_t size) {
    check_state_size("the model", 16.0 * heads * size);
    for (auto* each : {&weights_, &centers_, &variances_}) each->reserve(heads, size);
    for (auto* each : {&prior_.means, &prior_.precisions}) each->reserve(1, size);
    if (heads > heads_.capacity()) heads_.reserve(2 * heads);
  }

  // These two follow `reserve`. What is new starts at the prior.
  void add_heads_up_to(std::size_t count) {
    reserve(count, size());
    for (auto* each : {&weights_, &centers_, &variances_}) each->add_rows_up_to(count);
    while (heads() < count) {
      heads_.emplace_back();
      reset(heads() - 1);
    }
  }

  void insert(const Insertion& insertion) {
    const float fresh = usual_precision();
    for (auto* each : {&weights_, &centers_, &prior_.means}) each->insert(insertion);
    variances_.insert(insertion, 1 / fresh), prior_.precisions.insert(insertion, fresh);
  }

  // Feature j is now `factor` times what it was. No score changes, here or in `shear`.
  // The exception is a weight beyond all use. A column that grows by steps and falls by jumps,
  // which are not converted, would take it to infinity.
  void rescale(std::size_t j, double factor) {
    const auto convert = [&](float& weight) {
      weight = std::clamp(weight / factor, -kMostWeight, kMostWeight);
    };
    for (std::size_t head = 0; head < heads(); ++head) {
      convert(weights_[head][j]);
      centers_[head][j] *= factor;
      variances_[head][j] /= factor * factor;
    }
    convert(prior_.means[0][j]);
    prior_.precisions[0][j] *= factor * factor;
  }

  // Feature j has gained `amount` times an earlier one, or times kLevel.
  void shear(std::size_t j, std::ptrdiff_t other, double amount) {
    for (std::size_t head = 0; head < heads(); ++head) {
      const double moved = amount * weights_[head][j];
      if (other == kLevel) {
        heads_[head].level -= moved;
        // The prior's part of the centre stays at the origin.
        centers_[head][j] += amount * known_level(head);
      } else {
        weights_[head][other] -= moved;
        centers_[head][j] += amount * centers_[head][other];
      }
    }
    if (other == kLevel) prior_.level -= amount * prior_.means[0][j];
  }

  void tally(PriorFit& fit, Work&) const {
    for (std::size_t head = 0; head < heads(); ++head) {
      FASTCB_KERNEL(tally_head(weights_[head], variances_[head], prior_, fit.tallies));
      fit.levels.add(0, known_level(head), own_level(head), known_level(head));
    }
  }

  void tally_evidence(Tallies& tallies) const {
    for (std::size_t head = 0; head < heads(); ++head) {
      FASTCB_KERNEL(add_evidence(variances_[head], prior_.precisions[0], size(),
                                 tallies.sums[Tallies::kEvidence]));
    }
  }

  // Swaps the prior under the evidence. Each head turns about its centre, where it is surest.
  void adopt(const NextPrior& next, std::size_t /*rounds*/, Work&) {
    for (std::size_t head = 0; head < heads(); ++head) {
      const double own = own_level(head), known = known_level(head) * mass(head);
      const float moved =
          FASTCB_KERNEL(adopt_weights(view(head), size(), prior_.precisions[0], next));
      const float turned = rise_to_center(head, next);
      const double total = known + next.mass, shift = next.level - prior_.level + moved;
      heads_[head].level =
          next.level - turned + std::min(mass(head) / total, 1.0) * own - known * shift / total;
    }
    adopt_variances(next);
  }

  void serialize(Archive& archive, std::size_t size) {
    if (archive.loading()) {
      for (auto* each : {&weights_, &centers_, &variances_}) each->reset(each->rows(), size);
      for (auto* each : {&prior_.means, &prior_.precisions}) each->reset(1, size);
    }
    constexpr double kFar = 1e30;
    weights_.serialize(archive, "weights", 0, heads());
    centers_.serialize(archive, "centers", 0, heads());
    variances_.serialize(archive, "variances", 0, heads(), 1 / kFar, kFar);
    archive.members("levels", heads_, &Head::level, -kFar, kFar);
    archive.members("masses", heads_, &Head::mass, 1 / kFar, kFar);
    archive.members("stretches", heads_, &Head::stretch, 0, 1e38);
    archive.members("rows", heads_, &Head::rows, 0, kRowsPerHalving - 1);
    prior_.means.serialize(archive, "prior.means", 0, 1);
    prior_.precisions.serialize(archive, "prior.precisions", 0, 1, 1 / kFar, kFar);
    archive.value("prior.level", prior_.level, -kFar, kFar);
    archive.value("prior.mass", prior_.mass, 1 / kFar, kFar);
  }

  // Steps shrink with the rows seen, and beyond a few million would be lost in float32's rounding.
  // Counts a row, and returns whether the head's evidence must now be halved.
  bool is_saturated(std::size_t head) {
    return !(heads_[head].rows = (heads_[head].rows + 1) & (kRowsPerHalving - 1));
  }

 protected:
  // Moves a head along its diagonal, and adds the row to its evidence.
  [[gnu::always_inline]] void take(std::size_t head, const float* z, Step step, float along = 0) {
    Head& own = heads_[head];
    const float mass = own.mass, pull = step.curvature / (mass + step.curvature);
    const float turned = FASTCB_KERNEL(
        step_head(view(head), size(), z, step.size, along, pull, slope_gain(step, mass)));
    own.level += step.size * (1 / mass - turned);
    own.mass += step.curvature;
  }

  // What a row adds to a slope's precision, for each squared unit that it lies off the centre.
  static float slope_gain(Step step, float mass) {
    return kSlopeGain * mass * (step.curvature / (mass + step.curvature));
  }

  // It keeps a fixed feature out of the diagonal, and marks it.
  static constexpr float kFixedPrecision = 1e20f;

  // The prior's for a new feature: that of the others' mean variance.
  float usual_precision() const {
    double total = 0, count = 0;
    for (std::size_t j = 0; j < size(); ++j) {
      if (prior_.precisions[0][j] != kFixedPrecision) total += 1 / prior_.precisions[0][j], ++count;
    }
    return count ? count / total : 1;
  }

  double known_level(std::size_t head) const { return std::max(1 - prior_.mass / mass(head), 0.0); }
  HeadView view(std::size_t head) {
    return {weights_[head], centers_[head], variances_[head], prior_.means[0]};
  }

  bool is_untrained(std::size_t head) const {
    return !heads_[head].rows && mass(head) <= prior_.mass;
  }

  void fade_variances(std::size_t head, float kept) {
    heads_[head].stretch = tidy(kept * heads_[head].stretch);
    heads_[head].mass = prior_.mass + kept * known_level(head) * mass(head);
    const float* precisions = prior_.precisions[0];
    FASTCB_KERNEL(renew_variances(variances_[head], size(), precisions, precisions, kept));
  }

  void adopt_variances(const Prior& next) {
    const float *before = prior_.precisions[0], *after = next.precisions[0];
    for (std::size_t head = 0; head < heads(); ++head) {
      FASTCB_KERNEL(renew_variances(variances_[head], size(), before, after, 1));
      heads_[head].mass = known_level(head) * mass(head) + next.mass;
    }
    prior_ = next;
  }

  Prior prior_;
  Table<float> weights_, centers_, variances_;
  std::vector<Head> heads_;

 private:
  static constexpr std::int32_t kRowsPerHalving = 1 << 21;
  static constexpr double kMostWeight = 1e4;
  // A diagonal misses correlations, and at full information it would converge slowly along them.
  static constexpr float kStretchTrust = 100, kInformation = 0.63, kSlopeGain = 1.35;

  float rise_to_center(std::size_t head, const Prior& prior) const {
    return FASTCB_KERNEL(rise_to_center(weights_[head], centers_[head], prior.means[0], size()));
  }

  // How far the head's score at its centre lies from the prior's.
  double own_level(std::size_t head) const {
    return level(head) - prior_.level + rise_to_center(head, prior_);
  }
};

}  // namespace fastcb
