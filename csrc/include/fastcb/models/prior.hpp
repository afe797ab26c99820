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
enum class Group : std::uint8_t { kContext, kAction, kProduct, kConstant, kFixed };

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

// Sums over the heads, for one feature or for the levels.
struct Tally {
  float known = 0, known_squares = 0;  // of the share of a weight's precision that is evidence
  float deviation = 0, squares = 0;    // of its distance from the prior's mean
  // Of the share of a move in that mean which the weight would resist. Correlated weights resist
  // together, though each alone is little known.
  float stiffness = 0;
  float evidence = 0;  // in rounds
};

// The same for every feature: a row for each member of Tally.
struct Tallies {
  enum Row { kKnown, kKnownSquares, kDeviation, kSquares, kStiffness, kEvidence, kRows };

  Table<float> sums{kRows};

  std::size_t size() const { return sums.width(); }
  Tally operator[](std::size_t j) const {
    return {sums[kKnown][j],   sums[kKnownSquares][j], sums[kDeviation][j],
            sums[kSquares][j], sums[kStiffness][j],    sums[kEvidence][j]};
  }

  // What a head adds to each row before kEvidence, for one feature or for a vector of them.
  template <class T>
  [[gnu::always_inline]] static void write_terms(const T& share, const T& distance,
                                                 const T& resisted, T (&terms)[kEvidence]) {
    terms[kKnown] = share, terms[kKnownSquares] = share * share, terms[kStiffness] = resisted;
    terms[kDeviation] = distance, terms[kSquares] = distance * distance;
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
    groups_.reserve(size);
    for (auto* each : {&next_.means, &next_.precisions, &next_.loosest}) each->reserve(1, size);
  }

  // `features` tells each one's `group`, and its number of `changes`.
  template <class Features>
  const NextPrior& fit(const Prior& held, const Features& features, const RewardScales& scales,
                       double level) {
    for (auto* each : {&next_.means, &next_.precisions, &next_.loosest}) {
      each->reset(1, tallies.size());
    }
    groups_.resize(tallies.size());
    std::size_t counts[5] = {};
    for (std::size_t j = 0; j < tallies.size(); ++j) {
      ++counts[static_cast<int>(groups_[j] = features.group(j))];
      next_.precisions[0][j] =
          penalty_ && groups_[j] != Group::kFixed ? *penalty_ : held.precisions[0][j];
    }
    varying_ = tallies.size() - counts[static_cast<int>(Group::kConstant)];
    for (const Group group : {Group::kContext, Group::kAction, Group::kProduct}) {
      const std::size_t count = counts[static_cast<int>(group)];
      if (!penalty_ && count) fit_group(held, features, group, count, scales);
    }
    const Tally levels = this->levels[0];
    const double heads = guesses_.reward_heads,
                 own = levels.deviation + levels.stiffness * held.level;
    next_.level = (own + heads * level) / (levels.stiffness + heads);
    const double first = guess(guesses_.level).share;
    // A head is dropped before its level has fallen all the way, which makes the heads look more
    // alike than they are. So each one that is half known adds to the trust in the guess.
    const double trust = guess(guesses_.level).trust + (levels.known - levels.known_squares) / 2;
    next_.mass = scales.precision(
        first * estimate(levels.squares / (first * scales.spread), levels.known, trust));
    return next_;
  }

  // The features that had varied by the last fit.
  std::size_t varying() const { return varying_; }

  void serialize(Archive& archive) { archive.value("shared", shared_, 1e-30, 1e30); }

 private:
  // More features explain a little more, so each one's share falls a little slower than 1 / count.
  static constexpr double kOwnPower = 0.81;
  static constexpr double kGroupTrust = 7;  // what a feature takes from its group
  // Action features are too few to pool, and if their prior fell to 0 no candidate would be tried.
  static constexpr double kActionTrust = 1.5;
  // An unseen feature adds this share of the first guess, and half of it once its evidence is this
  // many times that guess's precision, and it has changed this often.
  static constexpr double kNovelShare = 0.4, kNovelEvidence = 3, kNovelChanges = 8;
  static constexpr double kLeastNovelUnit = 0.5;          // as a share of the spread
  static constexpr double kLoosest = 2.3, kWidest = 1e6;  // in first guesses

  Guess guess(Guess usual) const {
    return shares_ || guesses_.lone_share == 0 ? usual : Guess{guesses_.lone_share, 100};
  }

  // MacKay's update of a variance, in units of a guess at it.
  static double estimate(double squares, double known, double trust) {
    return std::min((squares + trust) / (known + trust), kWidest);
  }

  template <class Features>
  void fit_group(const Prior& held, const Features& features, Group group, double count,
                 const RewardScales& scales) {
    const auto for_each = [&](auto visit) {
      for (std::size_t j = 0; j < tallies.size(); ++j) {
        if (groups_[j] == group) visit(j, tallies[j]);
      }
    };
    const double own = guess(guesses_.own_slopes).share / std::pow(count, kOwnPower);
    const double shared = guesses_.shared_slopes.share / count;
    if (shares_) {
      const double precision = scales.precision(shared_ * shared);
      double known = 0, squares = 0;
      for_each([&](std::size_t j, const Tally& tally) {
        const double pull = precision / held.precisions[0][j], total = tally.known + pull;
        const double mean =
            (tally.deviation + tally.stiffness * held.means[0][j]) / (tally.stiffness + pull);
        next_.means[0][j] = std::fabs(mean) < 1e-15 ? 0 : mean;
        known += tally.known / total, squares += mean * mean;
        tallies.sums[Tallies::kKnown][j] -=
            tally.known_squares / total;  // what the shared mean has used up
      });
      shared_ = estimate(squares / (shared * scales.spread), known, guesses_.shared_slopes.trust);
    }
    double known = 0, squares = 0;
    for_each(
        [&](std::size_t, const Tally& tally) { known += tally.known, squares += tally.squares; });
    const double unit = 1 / (own * scales.spread);
    const double trust = guess(guesses_.own_slopes).trust;
    const double pooled = estimate(squares * unit, known,
                                   group == Group::kAction ? std::max(trust, kActionTrust) : trust);
    // However wide the rows, a feature is soon seen.
    const double per_round =
        std::max(own, kLeastNovelUnit) * scales.spread / (kNovelEvidence * scales.noise);
    const float loosest = scales.precision(own * kLoosest);
    for_each([&](std::size_t j, const Tally& tally) {
      const double refined =
          (tally.squares * unit + kGroupTrust * pooled) / (tally.known + kGroupTrust);
      // What the others have shown says little of a feature that has hardly been seen.
      const double seen = std::min(tally.evidence * per_round, features.changes(j) / kNovelChanges);
      const double novelty = kNovelShare / (1 + seen * seen);
      next_.precisions[0][j] = scales.precision(own * std::min(refined + novelty, 10 * kWidest));
      next_.loosest[0][j] = loosest;
    });
  }

  bool shares_;
  Guesses guesses_;
  std::optional<double> penalty_;
  double shared_ = 1;  // the variance of the shared means, in first guesses
  NextPrior next_;
  std::vector<Group> groups_;
  std::size_t varying_ = 0;
};

}  // namespace fastcb
