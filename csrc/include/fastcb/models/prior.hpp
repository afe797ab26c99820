// The prior of the weights, learned from the weights themselves (MacKay, 1992).
//
// Each head's weight for a feature is thought to lie near a mean that all heads share. How near is
// pooled over a group of features and then refined for each, so a feature that says nothing is
// shrunk away, and heads that agree learn from one another. The heads' levels are treated alike.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "fastcb/base/table.hpp"
#include "fastcb/models/rewards.hpp"

namespace fastcb {

// The features whose weights are thought alike. Those that have not varied do not count, and the
// solver itself holds the prior of those that are fixed.
enum class Group : std::uint8_t { kConstant, kFixed, kContext, kAction, kProduct };

// Precisions count in rounds.
struct Prior {
  Table<float> means{1}, precisions{1};
  double level = 0, mass = 1;
};

// A prior that loosens frees the weights, but correlated ones would all overshoot together. So a
// diagonal follows it only down to the `loosest` precision.
struct NextPrior : Prior {
  Table<float> loosest{1};
};

// Sums over the heads, for each feature or for the levels.
struct Tallies {
  enum Row {
    kKnown,  // the share of a weight's precision that is evidence
    kKnownSquares,
    kDeviation,  // its distance from the prior's mean
    kSquares,
    kKnownDeviation,
    // The share of a move in that mean which the weight would resist. Correlated weights resist
    // together, though each alone is little known.
    kStiffness,
    kEvidence,  // in rounds
    kRows
  };

  Table<float> sums{kRows};

  std::size_t size() const { return sums.width(); }

  // What a head adds to each row before kEvidence, for one feature or for a vector of them.
  template <class T>
  [[gnu::always_inline]] static void write_terms(const T& share, const T& distance,
                                                 const T& resisted, T (&terms)[kEvidence]) {
    terms[kKnown] = share, terms[kKnownSquares] = share * share, terms[kStiffness] = resisted;
    terms[kKnownDeviation] = share * distance, terms[kDeviation] = distance,
    terms[kSquares] = distance * distance;
  }

  void add(std::size_t j, float share, float distance, float resisted) {
    float terms[kEvidence];
    write_terms(share, distance, resisted, terms);
    for (std::size_t i = 0; i < kEvidence; ++i) sums[i][j] += terms[i];
  }
};

// A variance before any evidence, as a share of the rewards' spread, and how many well-known
// weights it counts for.
struct Guess {
  double share, trust;
};

// Where a solver's prior starts. The slopes' shares are for all of a group's features together.
struct Guesses {
  Guess level, own_slopes, shared_slopes;
  double reward_heads;    // how many heads the mean reward counts for, in the level that all share
  double lone_share = 0;  // if positive, a firm guess for a head that has no others
};

// The features of one group.
struct Members {
  const std::int32_t* groups;  // of every feature, and 0 in the padding
  Group group;
};

// How many of some weights are known, and the sum of their squares.
struct Evidence {
  double known, squares;
};

// How a feature's prior variance follows from its group's. Variances count in first guesses.
struct Refinement {
  static constexpr double kGroupTrust = 7;  // what a feature takes from its group
  // An unseen feature adds this share of the first guess, and half of it once its evidence is this
  // many times that guess's precision, and it has changed this often.
  static constexpr double kNovelShare = 0.4, kNovelEvidence = 3, kNovelChanges = 8;
  static constexpr double kWidest = 1e6;

  double unit, precision;  // 1 over the first guess, and its precision in rounds
  double pooled, seen_per_round;
  double loosest;  // as in NextPrior
};

}  // namespace fastcb

#define FASTCB_KERNEL_FILE "fastcb/models/prior.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

class PriorFit {
 public:
  // With a `penalty`, that is every weight's precision around 0, and only the level is learned.
  PriorFit(bool shares, Guesses guesses, std::optional<double> penalty)
      : shares_(shares), guesses_(guesses), penalty_(penalty) {}

  // The solver fills these before `fit`.
  Tallies tallies, levels;

  void clear(std::size_t size) {
    tallies.sums.reset(Tallies::kRows, size), levels.sums.reset(Tallies::kRows, 1);
  }

  void share() { shares_ = true; }

  void reserve(std::size_t size) {
    tallies.sums.reserve(Tallies::kRows, size);
    groups_.reserve(1, size), changes_.reserve(1, size);
    for (auto* each : {&next_.means, &next_.precisions, &next_.loosest}) each->reserve(1, size);
  }

  // `features` tells each one's `group`, and its number of `changes`.
  template <class Features>
  const NextPrior& fit(const Prior& held, const Features& features, const RewardScales& scales,
                       double level) {
    for (auto* each : {&next_.means, &next_.precisions, &next_.loosest}) {
      each->reset(1, tallies.size());
    }
    const std::size_t size = tallies.size();
    groups_.reset(1, size), changes_.reset(1, size);
    std::int32_t* const groups = groups_[0];
    float *const changes = changes_[0], *const precisions = next_.precisions[0];
    for (std::size_t j = 0; j < size; ++j) groups[j] = std::int32_t(features.group(j));
    for (std::size_t j = 0; j < size; ++j) changes[j] = features.changes(j);
    std::copy_n(held.precisions[0], size, precisions);
    for (std::size_t j = 0; penalty_ && j < size; ++j) {
      if (Group(groups[j]) != Group::kFixed) precisions[j] = *penalty_;
    }
    const auto count = [&](Group group) { return std::count(groups, groups + size, int(group)); };
    varying_ = size - count(Group::kConstant);
    for (const Group group : {Group::kContext, Group::kAction, Group::kProduct}) {
      if (const double members = penalty_ ? 0 : count(group))
        fit_group(held, {groups, group}, members, scales);
    }
    const auto sum = [&](Tallies::Row row) { return levels.sums[row][0]; };
    const double heads = guesses_.reward_heads, stiffness = sum(Tallies::kStiffness);
    next_.level =
        (sum(Tallies::kDeviation) + stiffness * held.level + heads * level) / (stiffness + heads);
    const double first = guess(guesses_.level).share, known = sum(Tallies::kKnown);
    // A head is dropped before its level has fallen all the way, which makes the heads look more
    // alike than they are. So each one that is half known adds to the trust in the guess.
    const double trust = guess(guesses_.level).trust + (known - sum(Tallies::kKnownSquares)) / 2;
    next_.mass = scales.precision(
        first * estimate({known, sum(Tallies::kSquares)}, first * scales.spread, trust));
    return next_;
  }

  // The features that had varied by the last fit.
  std::size_t varying() const { return varying_; }

  void serialize(Archive& archive) { archive.value("shared", shared_, 1e-30, 1e30); }

 private:
  // More features explain a little more, so each one's share falls a little slower than 1 / count.
  static constexpr double kOwnPower = 0.81;
  // Action features are too few to pool, and if their prior fell to 0 no candidate would be tried.
  static constexpr double kActionTrust = 1.5;
  static constexpr double kLeastNovelUnit = 0.5;  // as a share of the spread
  static constexpr double kLoosest = 2.3;         // in first guesses

  Guess guess(Guess usual) const {
    return shares_ || guesses_.lone_share == 0 ? usual : Guess{guesses_.lone_share, 100};
  }

  // MacKay's update of a variance, in units of a guess at it.
  static double estimate(Evidence evidence, double guess, double trust) {
    return std::min((evidence.squares / guess + trust) / (evidence.known + trust),
                    Refinement::kWidest);
  }

  void fit_group(const Prior& held, Members members, double count, const RewardScales& scales) {
    if (shares_) {
      const double shared = guesses_.shared_slopes.share / count;
      const Evidence means = FASTCB_KERNEL(
          fit_means(tallies, members, held, scales.precision(shared_ * shared), next_.means[0]));
      shared_ = estimate(means, shared * scales.spread, guesses_.shared_slopes.trust);
    }
    const double own = guess(guesses_.own_slopes).share / std::pow(count, kOwnPower);
    const double trust = std::max(guess(guesses_.own_slopes).trust,
                                  members.group == Group::kAction ? kActionTrust : 0);
    Refinement rule;
    rule.unit = 1 / (own * scales.spread), rule.precision = scales.noise * rule.unit;
    rule.pooled = estimate(FASTCB_KERNEL(pool(tallies, members)), own * scales.spread, trust);
    // However wide the rows, a feature is soon seen.
    rule.seen_per_round = std::max(own, kLeastNovelUnit) * scales.spread /
                          (Refinement::kNovelEvidence * scales.noise);
    rule.loosest = scales.precision(own * kLoosest);
    FASTCB_KERNEL(refine_precisions(tallies, members, changes_[0], rule, next_));
  }

  bool shares_;
  Guesses guesses_;
  std::optional<double> penalty_;
  double shared_ = 1;  // the variance of the shared means, in first guesses
  NextPrior next_;
  Table<std::int32_t> groups_{1};
  Table<float> changes_{1};
  std::size_t varying_ = 0;
};

}  // namespace fastcb
