// The action structure in which each action has weights of its own: a head of the solver, and a
// cell for each rare column.
#pragma once

#include <algorithm>
#include <utility>

#include "fastcb/models/rare_weights.hpp"

namespace fastcb {

// The played action as a solver sees it.
struct Played {
  std::size_t head;
  const float* z;
  Belief rare;
};

// `Map` makes the features of a context: a Scaler, or a map built on one.
template <class Map = Scaler>
class PerAction {
 public:
  static constexpr bool kSharesSlopes = true;

  struct Scratch {
    Features context;
  };

  template <class... Options>
  PerAction(const Shape& shape, Room room, HalfLife half_life, Options... options)
      : map_(shape.n_features, room, half_life, options...), rare_(shape.n_actions) {
    if (shape.n_action_features) refuse("this model takes no action features");
  }

  std::size_t heads() const { return rare_.width(); }
  std::size_t size() const { return map_.size(); }
  const Map& contexts() const { return map_; }
  Map& contexts() { return map_; }

  Group group(std::size_t j) const {
    if (j >= map_.frames().size()) return Group::kFixed;
    return map_.frames().varies(j) ? Group::kContext : Group::kConstant;
  }

  // How often a feature that varies has changed.
  double changes(std::size_t j) const {
    return j < map_.frames().size() ? map_.frames().changes(j) : 0;
  }

  [[gnu::always_inline]] void read(const Row& x, Scratch& scratch) const {
    map_.transform(x, scratch.context);
  }

  template <class Solver, class Work>
  [[gnu::always_inline]] void score(const Row& x, const Solver& solver, float offset, bool exact,
                                    Work& work) const {
    const Features& context = work.scratch.context;
    solver.score(context.z.data(), offset, x.stamp() % 2, work);
    rare_.add(context.rare, work.scores.data(), work.variances.data());
    if constexpr (Solver::kHasCovariance) {
      for (std::size_t a = 0; exact && a < heads(); ++a) {
        work.exact_variances[a] = solver.variance(a, context.z.data(), work.solver) +
                                  played(a, work.scratch).rare.variance;
      }
    }
  }

  // The same for one action, whose results go to `place`.
  template <class Solver, class Work>
  void score_one(int action, int place, const Solver& solver, float offset, bool exact,
                 Work& work) const {
    const auto [head, z, rare] = played(action, work.scratch);
    const Belief belief = solver.believe(head, z, offset);
    work.scores[place] = belief.score + rare.score;
    work.variances[place] = belief.variance + RareCells::kExplored * rare.variance;
    if constexpr (Solver::kHasCovariance) {
      if (exact)
        work.exact_variances[place] = solver.variance(head, z, work.solver) + rare.variance;
    }
  }

  // In a large catalogue, an action's rows are seldom in the cache. Hardware follows long ones.
  template <class Solver>
  [[gnu::always_inline]] void prefetch(int action, const Solver& solver) const {
    for (const float* row :
         {solver.weights(action), solver.centers(action), solver.variances(action)}) {
      for (std::size_t j = 0; j < std::min<std::size_t>(solver.size(), 64); j += 16) {
        __builtin_prefetch(row + j);
      }
    }
  }

  // Follows `read`, and comes before `played`.
  [[gnu::always_inline]] void read_played(const Row&, Scratch&) const {}

  [[gnu::always_inline]] Played played(int action, Scratch& scratch) const {
    Played played{static_cast<std::size_t>(action), scratch.context.z.data(), {}};
    rare_.believe(scratch.context.rare, action, 1, played.rare);
    return played;
  }

  template <class Owner>
  [[gnu::always_inline]] bool admit(Scratch& scratch, Owner& owner) {
    Relay<Owner> relay{owner, rare_};
    return map_.admit(scratch.context, relay);
  }

  [[gnu::always_inline]] bool observe(const Scratch& scratch) {
    return map_.observe(scratch.context);
  }

  [[gnu::always_inline]] void learn(const Scratch& scratch, int action, const Round& round,
                                    Step step, const RewardScales& scales) {
    if (scratch.context.rare.empty()) return;
    rare_.learn(scratch.context.rare, action, 1, step);
    rare_.finish(round, scales);
  }

  template <class Owner>
  void review(Owner& owner, const RewardScales& scales) {
    Relay<Owner> relay{owner, rare_};
    map_.review(relay);
    rare_.review(scales, map_.rare_per_row());
  }

  template <class Visit>
  void for_each_rare(Visit visit) {
    visit(rare_);
  }

  void add_actions_up_to(std::size_t count) {
    rare_.reserve(count);
    rare_.widen(count);
  }

  void serialize(Archive& archive) {
    archive.part("contexts", map_);
    archive.part("rare", rare_, map_.rare_slots(), heads());
  }

 private:
  template <class Owner>
  struct Relay {
    Owner& owner;
    RareWeights& rare;

    void insert(const Insertion& insertion) { owner.insert(insertion); }
    void add_rare_up_to(std::size_t slots) { rare.add_slots_up_to(slots); }
    void convert(const Move& move) {
      owner.rescale(move.place, move.factor);
      owner.shear(move.place, kLevel, move.shift);
    }
  };

  Map map_;
  RareWeights rare_;
};

}  // namespace fastcb
