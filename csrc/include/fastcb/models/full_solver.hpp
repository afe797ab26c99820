// A full covariance for each head, which learns correlated features in the fewest rounds: exact
// ridge regression under the identity link, and its Laplace approximation under the logistic one.
//
// The diagonal is kept as well. It gives every head's variance roughly, for d steps in place of
// d^2.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "fastcb/models/averaged_step.hpp"
#include "fastcb/models/covariance.hpp"
#include "fastcb/models/diagonal_solver.hpp"

namespace fastcb {

class FullSolver : public DiagonalSolver {
 public:
  static constexpr bool kHasCovariance = true;
  static constexpr std::size_t kFreeColumns = 1024, kMostFeatures = 8192;

  struct Work : Covariance::Work {
    Table<float> variances;  // of each head's weights, as `tally` found them
  };

  FullSolver(std::size_t heads, double level) : DiagonalSolver(0, level), held_(0, 1) {
    untrained_.append(1 / prior_.mass);
    add_heads_up_to(heads);
  }

  void score(const float* z, float offset, bool backward, Workspace& work) const {
    DiagonalSolver::score(z, offset, backward, work);
    if (!work.wants_variances) return;
    for (std::size_t head = 0; head < heads(); ++head) work.variances[head] += level_surplus(head);
  }

  Belief believe(std::size_t head, const float* z, float offset) const {
    Belief belief = DiagonalSolver::believe(head, z, offset);
    belief.variance += level_surplus(head);
    return belief;
  }

  double variance(std::size_t head, const float* z, Work& work) const {
    return covariances_[head].project(arrange(1, z, work), work);
  }

  // A linear map of (constant, z), under which inner products are the covariances of scores.
  void whiten(std::size_t head, float constant, const float* z, float* out, Work& work) const {
    covariances_[head].project(arrange(constant, z, work), work);
    const double* diagonal = covariances_[head].diagonal();
    for (std::size_t i = 0; i <= size(); ++i) out[i] = work.f[i] * std::sqrt(diagonal[i]);
  }

  Step learn(std::size_t head, const float* z, const Round& round, Work& work) {
    const float own = variance(head, z, work);
    const bool logistic = round.link == Link::kLogistic;
    const Step step = logistic ? averaged_step(round, own) : round.step(own, 1);
    // Each head's variance at z would cost a pass over its covariance, so its logits are tempered
    // by the variance that it has lately met. That lags behind for a head that waits its turn.
    if (logistic) {
      float& usual = usual_variances_[0][head];
      const float rate = (usual > 0 ? kUsualRate : 1) * std::min(round.weight, 1.0f);
      usual += rate * ((heads() > 1 ? kUsualShare : 1) * round.noise * own - usual);
    }
    covariances_[head].observe(step.curvature / (1 + step.curvature * round.rare_variance), work);
    move(head, step.size, work);
    take(head, z, {0, step.curvature});
    return step;
  }

  float temper(std::size_t head) const { return fastcb::temper(usual_variances_[0][head]); }

  // Fades D and U toward the prior's. That is right to first order, for d^2 steps in place of d^3.
  void fade(std::size_t head, double kept, Work& work) {
    fade_variances(head, kept);
    work.reserve(size() + 1);
    double* diagonal = covariances_[head].diagonal();
    for (std::size_t i = 0; i <= size(); ++i) {
      const double prior = std::min(1 / untrained_.diagonal()[i], 1 / diagonal[i]);
      const double faded = 1 / (prior + kept * (1 / diagonal[i] - prior));
      work.x[i] = kept * faded / std::exchange(diagonal[i], faded);
    }
    covariances_[head].draw_toward(untrained_, work.x.data());
    // Along collinear features the error of that passes for evidence, and would feed on itself.
    for (std::size_t i = 1; i <= size(); ++i)
      covariances_[head].keep_above(i, 1 / (kRoughness * own_precision(head, i)));
    pull(head, work,
         [&](std::size_t i) { return (1 - kept) * (mean(prior_, i) - weight(head, i)); });
    if ((faded_ += (1 - kept) / heads()) < 8) return;
    faded_ = 0;
    for (Covariance& each : covariances_) each.drop_faint_entries();
    for (auto* each : {&weights_, &centers_})
      std::transform((*each)[0], (*each)[heads()], (*each)[0], tidy);
  }

  // Puts a head back at the prior.
  void reset(std::size_t head) {
    DiagonalSolver::reset(head);
    covariances_[head] = untrained_;
    usual_variances_[0][head] = 0;
    for (std::size_t i = 0; i <= size(); ++i) held_[head][i] = is_fixed(i) ? 0 : precision(i);
  }

  void reserve(std::size_t heads, std::size_t size) {
    check_size(heads, size);
    DiagonalSolver::reserve(heads, size);
    held_.reserve(heads, size + 1);
    stale_.reserve(heads * (size + 1));
    usual_variances_.reserve(1, heads);
    features_.reserve(size), indices_.reserve(size);
    factors_.reserve(padded(size + 1)), shears_.reserve(padded(size + 1));
    untrained_.reserve(size + 1);
    // Those of heads that are yet to come wait here.
    if (heads > covariances_.size()) covariances_.resize(heads);
    for (Covariance& each : covariances_) each.reserve(size + 1);
  }

  void add_heads_up_to(std::size_t count) {
    reserve(count, size());
    held_.add_rows_up_to(count);
    usual_variances_.widen(count);
    for (std::size_t head = heads(); head < count; ++head) {
      DiagonalSolver::add_heads_up_to(head + 1);
      reset(head);
    }
  }

  // A covariance only grows at its end, so it has the features in the order of their arrival.
  void insert(const Insertion& insertion) {
    const float fresh = usual_precision();
    for (std::int32_t& feature : features_) feature = insertion.places[feature];
    for (std::size_t j = 0, old = 0; j < insertion.width; ++j) {
      if (old < insertion.places.size() && insertion.places[old] == j) {
        ++old;
        continue;
      }
      features_.push_back(j);
      untrained_.append(1 / fresh);
      for (std::size_t head = 0; head < heads(); ++head) covariances_[head].append(1 / fresh);
    }
    DiagonalSolver::insert(insertion);
    held_.widen(size() + 1, fresh);
    index_features();
  }

  // A row of a covariance lies all over memory, so these two leave most of their work to `settle`.
  void rescale(std::size_t j, double factor) {
    DiagonalSolver::rescale(j, factor);
    unsettle();
    factors_[indices_[j]] /= factor;
    for (std::size_t head = 0; head < heads(); ++head) held_[head][indices_[j]] *= factor * factor;
  }

  void shear(std::size_t j, std::ptrdiff_t other, double amount) {
    DiagonalSolver::shear(j, other, amount);
    unsettle();
    const std::size_t i = indices_[j], earlier = other == kLevel ? 0 : indices_[other];
    const float gain = -amount * factors_[i] / factors_[earlier];  // in the covariances' old units
    shears_[i] += earlier ? -gain * shears_[earlier] : gain;
    for (std::size_t head = 0; earlier && head < heads(); ++head)
      covariances_[head].shear(i, earlier, gain);
  }

  // Follows a run of those calls, before any other.
  void settle() {
    for (std::size_t head = 0; !factors_.empty() && head < heads(); ++head)
      covariances_[head].convert(shears_.data(), factors_.data());
    factors_.clear(), shears_.clear();
  }

  void tally(PriorFit& fit, Work& work) const {
    work.variances.reset(heads(), size() + 1);
    for (std::size_t head = 0; head < heads(); ++head) {
      covariances_[head].write_variances(work.variances[head]);
      for (std::size_t i = 0; i <= size(); ++i) {
        const float known = std::max(1 - held_[head][i] * work.variances[head][i], 0.0f);
        // A weight that still has a looser prior counts as it would under the present one.
        const float kept = is_fixed(i)
                               ? 1
                               : 1 / (1 + std::max<float>(precision(i) - held_[head][i], 0) *
                                              work.variances[head][i]);
        (i ? fit.tallies : fit.levels)
            .add(i ? features_[i - 1] : 0, kept * known, kept * (weight(head, i) - mean(prior_, i)),
                 std::max<float>(known, known_level(head)));
      }
    }
  }

  // New means cost each head one pass over its covariance, but a new precision costs a pass for
  // each weight. So the stalest are renewed, at about the cost of the rounds.
  void adopt(const NextPrior& fitted, std::size_t rounds, Work& work) {
    const NextPrior& next = beside_fixed(fitted);
    for (std::size_t head = 0; head < heads(); ++head) {
      for (std::size_t i = 0; i <= size(); ++i)
        held_[head][i] = std::min(held_[head][i], 1 / work.variances[head][i]);
      pull(head, work, [&](std::size_t i) { return mean(next, i) - mean(prior_, i); });
    }
    adopt_variances(next);
    for (std::size_t i = 0; i <= size(); ++i) {
      if (!is_fixed(i)) untrained_.diagonal()[i] = 1 / precision(i);
    }
    for (std::size_t head = 0; head < heads(); ++head) {
      if (is_untrained(head)) reset(head);
    }
    const std::size_t width = size() + 1;
    stale_.clear();
    for (std::size_t head = 0; head < heads(); ++head) {
      for (std::size_t i = 0; i < width; ++i) {
        // By how much the weight's precision would change, as a share of the lesser.
        const float change = (precision(i) - held_[head][i]) * work.variances[head][i];
        const float staleness = change > 0 ? change : -change / std::max(1 + change, 0.1f);
        if (held_[head][i] > 0 && staleness > kStale)
          stale_.emplace_back(-staleness, head * width + i);
      }
    }
    const std::size_t most = std::clamp(kMostSteps / (width * width), kLeastPasses, kMostPasses);
    const std::size_t passes =
        std::min(std::min(rounds, most) + kFreeSteps / (width * width), stale_.size());
    std::partial_sort(stale_.begin(), stale_.begin() + passes, stale_.end());
    for (std::size_t pass = 0; pass < passes; ++pass) {
      const std::size_t head = stale_[pass].second / width, i = stale_[pass].second % width;
      renew(head, i, work);
    }
  }

  // A solver with no heads yet, which has this one's prior for the level and the first `count`
  // features. Others follow them, whose prior is fixed: `variance` times `fixed`.
  FullSolver successor(std::size_t count, const Covariance& fixed, double variance) const {
    const std::size_t size = count + fixed.size();
    FullSolver next(0, 0);
    next.prior_ = prior_;
    next.reserve(0, size);
    for (auto* each : {&next.weights_, &next.centers_, &next.variances_}) each->reset(0, size);
    next.prior_.means.narrow(count), next.prior_.precisions.narrow(count);
    next.prior_.means.widen(size, 0), next.prior_.precisions.widen(size, kFixedPrecision);
    next.held_.reset(0, size + 1);
    next.features_.resize(size);
    std::iota(next.features_.begin(), next.features_.end(), 0);
    next.index_features();
    next.untrained_.diagonal()[0] = 1 / prior_.mass;
    for (std::size_t j = 0; j < count; ++j) next.untrained_.append(1 / prior_.precisions[0][j]);
    next.untrained_.append(fixed, variance);
    return next;
  }

  void serialize(Archive& archive, std::size_t size) {
    if (archive.loading()) reserve(heads(), size);
    DiagonalSolver::serialize(archive, size);
    features_.resize(size);
    archive.array("order", features_.data(), size);
    if (archive.loading()) {
      std::vector<std::int32_t> sorted = features_;
      std::sort(sorted.begin(), sorted.end());
      for (std::size_t j = 0; j < size; ++j)
        archive.require(sorted[j] == std::int32_t(j), "order", "is no order");
      index_features();
      held_.reset(heads(), size + 1);
    }
    held_.serialize(archive, "held", 0, heads(), 0, 1e30);
    usual_variances_.serialize(archive, "usual_variances", 0, 1, 0, 1e38);
    archive.value("faded", faded_);
    archive.part("untrained", untrained_, size + 1);
    Covariance::serialize(archive, covariances_.data(), heads(), size + 1);
  }

  static Guesses guesses() { return {{6, 5}, {13, 1}, {0.15, 0.5}, 1000}; }
  // The diagonal learns less from a round than the covariance, and so overstates the variances.
  static constexpr double kRough = 0.25;

 private:
  static constexpr float kUsualRate = 0.1f, kUsualShare = 0.7f;
  static constexpr float kLevelWeight = 5;
  static constexpr float kStale = 0.05f;  // of a weight's precision
  static constexpr double kSeenShare = 0.01, kWidestLevel = 4;
  static constexpr std::size_t kMostPasses = 64, kLeastPasses = 4;
  // A review may always take the first many steps, and takes milliseconds at the second.
  static constexpr std::size_t kFreeSteps = 1 << 18, kMostSteps = 1 << 24;

  static void check_size(std::size_t heads, std::size_t size) {
    check_state_size("a model with a full covariance", (heads + 1) * Covariance::bytes(size + 1));
  }

  // The diagonal does not overstate the level's variance, and a wrong level misjudges a head in all
  // contexts. So in a rough variance that part weighs more than the slopes', unless all the
  // candidates share one head.
  float level_surplus(std::size_t head) const {
    return heads() > 1 ? (kLevelWeight - 1) / mass(head) : 0;
  }

  static constexpr double kRoughness = 2;  // the factor by which `own_precision` may be off

  // Of weight i, were all the others known, going by the diagonal.
  double own_precision(std::size_t head, std::size_t i) const {
    const std::size_t j = features_[i - 1];
    return held_[head][i] + 1 / variances_[head][j] +
           mass(head) * centers_[head][j] * centers_[head][j];
  }

  // By a covariance's index, where 0 is the level.
  double weight(std::size_t head, std::size_t i) const {
    return i ? weights_[head][features_[i - 1]] : level(head);
  }
  double mean(const Prior& prior, std::size_t i) const {
    return i ? prior.means[0][features_[i - 1]] : prior.level;
  }
  double precision(std::size_t i) const {
    return i ? prior_.precisions[0][features_[i - 1]] : prior_.mass;
  }
  bool is_fixed(std::size_t i) const { return precision(i) == kFixedPrecision; }

  // Fixed features follow the others, and the diagonal does not see them. Were they to explain all
  // in which the heads differ, the others' prior would close, and by its rough variance a new head
  // would be sure of rows that it has never met. So that prior keeps a share of their variance.
  const NextPrior& beside_fixed(const NextPrior& fitted) {
    const float* const first = prior_.precisions[0];
    const std::size_t count = std::find(first, first + size(), kFixedPrecision) - first;
    if (count == size()) return fitted;
    const double most = 1 / (kSeenShare * untrained_.diagonal()[indices_[count]]);
    widened_ = fitted;
    widened_.mass = std::min(std::max(widened_.mass, loosest_level(fitted, count)), most);
    float* const precisions = widened_.precisions[0];
    for (std::size_t j = 0; j < count; ++j)
      precisions[j] = std::min<double>(precisions[j], most * count);
    return widened_;
  }

  // A refit learns its sample again, so under a looser prior it magnifies the levels' errors, which
  // would loosen that without end. The bound is in units of the first `count` slopes' together.
  static double loosest_level(const NextPrior& fitted, std::size_t count) {
    double variance = 0;
    for (std::size_t j = 0; j < count; ++j) {
      if (fitted.loosest[0][j] > 0) variance += 1 / fitted.loosest[0][j];
    }
    return variance > 0 ? 1 / (kWidestLevel * variance) : 0;
  }

  void unsettle() { factors_.resize(padded(size() + 1), 1), shears_.resize(factors_.size()); }

  void index_features() {
    indices_.resize(size());
    for (std::size_t i = 0; i < size(); ++i) indices_[features_[i]] = i + 1;
    in_order_ = std::is_sorted(features_.begin(), features_.end());
  }

  const float* arrange(float constant, const float* z, Work& work) const {
    work.reserve(size() + 1);
    float* x = work.x.data();
    x[0] = constant;
    if (in_order_) std::copy_n(z, size(), x + 1);
    for (std::size_t i = 0; !in_order_ && i < size(); ++i) x[i + 1] = z[features_[i]];
    return x;
  }

  // Adds `size` times the gain that `observe` left.
  void move(std::size_t head, float size, const Work& work) {
    const float* gain = work.gain.data();
    float* weights = weights_[head];
    heads_[head].level += size * gain[0];
    if (in_order_) return FASTCB_KERNEL(add_scaled(gain + 1, size, this->size(), weights));
    for (std::size_t i = 0; i < this->size(); ++i) weights[features_[i]] += size * gain[i + 1];
  }

  // Moves a head's weights as they would have if each prior mean had moved by `shift(i)`.
  template <class Shift>
  void pull(std::size_t head, Work& work, Shift shift) {
    work.reserve(size() + 1);
    double whole = 0;
    for (std::size_t i = 0; i <= size(); ++i) {
      work.x[i] = held_[head][i] * shift(i);
      whole += work.x[i] * shift(i);
    }
    if (!(whole > 0)) return;
    const double moved = covariances_[head].project(work.x.data(), work);
    covariances_[head].observe(0, work);
    // A shear or a fade leaves `held_` only near the truth, and the weights must not overshoot.
    move(head, std::min(whole / moved, 1.0), work);
  }

  // A prior is an observation that the weight has its mean, and may be partly taken back.
  void renew(std::size_t head, std::size_t i, Work& work) {
    std::fill(work.x.begin(), work.x.end(), 0.0f);
    work.x[i] = 1;
    const double known = 1 / covariances_[head].project(work.x.data(), work);
    const double wanted = precision(i), held = std::min<double>(held_[head][i], known);
    // The precision stays positive, and no lower than the prior's own.
    const double least = std::min(std::max(wanted - known, -0.9 * known), 0.0);
    const double change = std::max(wanted - held, least);
    // Weights stay when their prior loosens. Where the rows do not hold them, each loosening would
    // magnify their errors, and those would loosen it further.
    const double followed = std::max(change, 0.0);
    covariances_[head].observe(change, work);
    move(head, followed * (mean(prior_, i) - weight(head, i)) / (1 + followed / known), work);
    held_[head][i] = held + change;
  }

  std::vector<Covariance> covariances_;
  Covariance untrained_;
  Table<float> held_;  // the prior's precisions as they stand in each covariance; 0 if fixed
  std::vector<std::int32_t> features_, indices_;  // from an index, less 1, to its feature, and back
  Table<float> usual_variances_{1};
  bool in_order_ = true;
  std::vector<std::pair<float, std::size_t>> stale_;  // scratch
  Buffer<float> factors_, shears_;  // what `settle` has to convert; empty if nothing
  NextPrior widened_;               // scratch
  double faded_ = 0;
};

}  // namespace fastcb
