// A model from its parts: an action structure, which holds the feature map, and a solver.
//
// A round only steps the weights. Now and then a *review* lets the frames move, converts what was
// learned, and fits the prior again.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <type_traits>

#include "fastcb/models/action_features.hpp"
#include "fastcb/models/candidate_solver.hpp"
#include "fastcb/models/contrast_solver.hpp"
#include "fastcb/models/drift.hpp"

namespace fastcb {

template <class Structure, class PlainSolver>
class Regression : public Model {
  static constexpr bool kLeans = !Structure::kSharesSlopes && !PlainSolver::kHasCovariance;
  using Amended =
      std::conditional_t<kLeans, CandidateSolver<PlainSolver>, ContrastSolver<PlainSolver>>;
  using Solver = std::conditional_t<PlainSolver::kHasCovariance, PlainSolver, Amended>;

 public:
  // `penalty` is as in PriorFit, and `options` go to the feature map.
  template <class... Options>
  Regression(Shape shape, Link link, HalfLife half_life = {}, std::optional<double> penalty = {},
             Guesses guesses = Solver::guesses(), Options... options)
      : Model(shape, link, half_life),
        structure_(shape, Room{Solver::kFreeColumns, Solver::kMostFeatures}, half_life, options...),
        rewards_(link, half_life),
        solver_(structure_.heads(), rewards_.scales().level),
        fit_(Structure::kSharesSlopes && shape.n_actions > 1, guesses, penalty) {
    if (penalty) in_range("penalty", *penalty, 1e-6, 1e12);
    insert({{}, structure_.size()});
    Work work;
    review(work);
  }

  std::unique_ptr<Workspace> workspace() const override { return std::make_unique<Work>(); }
  bool has_uncertainty() const override { return Solver::kHasCovariance; }

  void score(const Row& x, bool exact, Workspace& workspace) const override {
    Work& work = static_cast<Work&>(workspace);
    quickly([this, &x, exact, &work] {
      read(x, work);
      structure_.score(x, solver_, drift_.offset(), exact, work);
    });
    for (std::size_t a = 0; a < work.count && is_tempered(); ++a) {
      apply_temper(solver_.heads() > 1 ? a : 0, a, work);
    }
  }

  void score_listed(const Row& x, Shortlist list, bool exact, Workspace& workspace) const override {
    if constexpr (std::is_same_v<Structure, ActionFeatures>) {
      Model::score_listed(x, list, exact, workspace);
    } else {
      Work& work = static_cast<Work&>(workspace);
      for (int a = 0; a < list.size; ++a) structure_.prefetch(list.actions[a], solver_);
      read(x, work);
      for (int a = 0; a < list.size; ++a) {
        structure_.score_one(list.actions[a], a, solver_, drift_.offset(), exact, work);
        if (is_tempered()) apply_temper(list.actions[a], a, work);
      }
    }
  }

  std::vector<CentredColumn> centred_columns() const final {
    const std::vector<std::int32_t>& columns = structure_.contexts().columns();
    const Frames& frames = structure_.contexts().frames();
    std::vector<CentredColumn> centred;
    for (std::size_t j = 0; j < columns.size() && columns[j] < shape().n_features; ++j)
      centred.emplace_back(columns[j], frames.view().means[j], frames.codes().of(j));
    return centred;
  }

  // For the structure, whose features change.
  void insert(const Insertion& insertion) {
    reserve(insertion.width);
    solver_.insert(insertion);
    drift_.restart(structure_.heads(), insertion.width);
  }

  void rescale(std::size_t j, double factor) { solver_.rescale(j, factor); }
  void shear(std::size_t j, std::ptrdiff_t other, double amount) {
    solver_.shear(j, other, amount);
  }

 protected:
  struct Work : Workspace {
    typename Structure::Scratch scratch;
    typename Solver::Work solver;
    std::uint64_t stamp = 0, version = 0;  // of the context in `scratch`
  };

  // What a round has taught, for a model that builds on this one.
  struct Lesson {
    Round round;
    Played played;
    Step step;
    float rest;   // the part of the score that is not the solver's
    double kept;  // of the past: below 1 if the world has changed
    Drift::Correction correction = {};
  };

  [[gnu::always_inline]] Lesson teach(const Row& x, int action, double reward, double weight,
                                      Work& work) {
    const bool due = see(x, work);
    Lesson lesson{
        {link(), 0, 0, float(reward), float(std::min(weight, kMostWeight)), 0, 0}, {}, {}, 0, 1};
    auto& [round, played, step, rest, kept, correction] = lesson;
    predict(action, lesson, work);
    rewards_.temper(round);
    if (__builtin_expect(due, 0)) {
      rewards_.learn(round);
      kept = review(work);
      if (rewards_.is_new()) start_afresh();
      reread(x, work);
      predict(action, lesson, work);
    }
    // The next round waits for the step alone, so that goes first.
    step = solver_.learn(played.head, played.z, round, work.solver);
    structure_.learn(work.scratch, action, round, step, rewards_.scales());
    if (!due) rewards_.learn(round);
    const float temper = solver_.temper(played.head),
                variance =
                    temper * temper * (round.variance + RareCells::kExplored * round.rare_variance);
    const Change change =
        steady_ ? Change::kNone
                : drift_.learn(played.head, played.z, solver_.centers(played.head), correction,
                               round, variance > kUnfamiliar * confidence_.usual_variance,
                               rewards_.is_narrow());
    confidence_.usual_variance += usual_rate_ * (variance - confidence_.usual_variance);
    confidence_.doubt = drift_.doubt();
    if (__builtin_expect(solver_.is_saturated(played.head), 0))
      solver_.fade(played.head, 0.5, work.solver);
    if (__builtin_expect(change != Change::kNone, 0))
      kept *= distrust_the_past(played.head, change, work);
    return lesson;
  }

  float pivot() const { return rewards_.pivot(); }

  void reserve(std::size_t size) {
    solver_.reserve(structure_.heads(), size);  // first, since it refuses what is too large
    fit_.reserve(size);
    drift_.reserve(structure_.heads(), size);
  }

  // The shift that all the actions have lately shared.
  float offset() const { return drift_.offset(); }

  double steady_rounds() const { return drift_.steady(); }

  // For a model that has restarted the solver on other features.
  void features_replaced() { drift_.restart(structure_.heads(), solver_.size()); }

  void on_learn(const Row& x, int action, double reward, double weight, Workspace& work) override {
    quickly([=, &x, &work] { teach(x, action, reward, weight, static_cast<Work&>(work)); });
  }

  void on_add_actions(int n_actions) override {
    drift_.reserve(n_actions, solver_.size());
    solver_.reserve(n_actions, solver_.size());
    structure_.add_actions_up_to(n_actions);
    solver_.add_heads_up_to(n_actions);
    fit_.share();
    drift_.restart(n_actions, solver_.size());
  }

  void on_serialize(Archive& archive) override {
    archive.value("clock", clock_, 0, 1e18);
    archive.value("reviewed_at", reviewed_at_, 0, clock_);
    archive.value("next_review", next_review_, 0, 2e18);
    archive.value("usual_variance", confidence_.usual_variance, 0, 1e38);
    archive.value("width", confidence_.width, 0, 1);
    structure_.serialize(archive);
    note_width();
    archive.part("solver", solver_, structure_.size());
    if (archive.loading()) drift_.restart(structure_.heads(), structure_.size());
    archive.part("rewards", rewards_);
    archive.part("prior", fit_);
    archive.part("drift", drift_);
    note_scales();
  }

  Structure structure_;
  Rewards rewards_;
  Solver solver_;

 private:
  static constexpr double kMostWeight = 1e12;
  // Whether a round is so short that it pays to compile it for each instruction set.
  static constexpr bool kIsQuick = Structure::kSharesSlopes && !Solver::kHasCovariance;

  template <class Steps>
  [[gnu::always_inline]] static void quickly(Steps steps) {
    if constexpr (kIsQuick) {
      FASTCB_KERNEL(fused(steps));
    } else {
      steps();
    }
  }

  [[gnu::always_inline]] void read(const Row& x, Work& work) const {
    if (work.stamp == x.stamp() && work.version == version()) return;
    work.version = 0;  // in case it throws
    structure_.read(x, work.scratch);
    work.stamp = x.stamp(), work.version = version();
  }

  void note_width() {
    if constexpr (kLeans) solver_.set_width(structure_.width());
  }

  bool is_tempered() const { return Solver::kHasCovariance && link() == Link::kLogistic; }

  void apply_temper(std::size_t head, std::size_t place, Work& work) const {
    const float temper = solver_.temper(head);
    work.scores[place] = tempered(work.scores[place], temper, pivot());
    work.variances[place] *= temper * temper, work.exact_variances[place] *= temper * temper;
  }

  [[gnu::noinline]] void reread(const Row& x, Work& work) const {
    structure_.read(x, work.scratch);
    structure_.read_played(x, work.scratch);
  }

  // Shows the row to the feature map. Returns whether a review is due.
  [[gnu::always_inline]] bool see(const Row& x, Work& work) {
    read(x, work);
    structure_.read_played(x, work.scratch);
    while (structure_.admit(work.scratch, *this)) reread(x, work);
    note_width();
    const bool varied = structure_.observe(work.scratch);
    return ++clock_ >= next_review_ || varied;
  }

  [[gnu::always_inline]] void predict(int action, Lesson& lesson, Work& work) const {
    const Played& played = lesson.played = structure_.played(action, work.scratch);
    const Belief belief = solver_.believe(played.head, played.z, drift_.offset());
    Round& round = lesson.round;
    lesson.rest = played.rare.score + static_cast<float>(drift_.offset());
    // Summed as in scoring, whose result is mostly still in the workspace.
    round.score = guessed(belief.score + played.rare.score, work.scores[played.head]);
    if (!steady_)
      lesson.correction = drift_.correct(played.head, played.z, solver_.centers(played.head));
    float score = round.score;
    if constexpr (Solver::kHasCovariance) {
      score = tempered(score, solver_.temper(played.head), round.pivot = pivot());
    }
    round.predicted = through_link(score, link());
    round.rise = belief.rise;
    round.noise = rewards_.scales().noise;
    round.variance = belief.variance, round.rare_variance = played.rare.variance;
  }

  // Returns what the past is still worth, now that the rewards have calmed.
  [[gnu::noinline]] double review(Work& work) {
    const double rounds = clock_ - std::exchange(reviewed_at_, clock_);
    next_review_ =
        clock_ + rows_between_reviews(drift_.steady() + rounds, half_life(), solver_.heads());
    rewards_.review();
    const RewardScales& scales = rewards_.scales();
    structure_.review(*this, scales);
    if constexpr (Solver::kHasCovariance) solver_.settle();
    const double discount = rewards_.discount();
    if (const double kept = half_life().kept_after(rounds) * discount; kept < 1) {
      for (std::size_t head = 0; head < solver_.heads(); ++head)
        solver_.fade(head, kept, work.solver);
      structure_.for_each_rare([&](RareWeights& weights) { weights.fade(kept); });
    }
    fit_.clear(solver_.size());
    solver_.tally(fit_, work.solver);
    solver_.tally_evidence(fit_.tallies);
    solver_.adopt(fit_.fit(solver_.prior(), structure_, scales, scales.level - drift_.offset()),
                  rounds, work.solver);
    drift_.review(solver_, scales, fit_.varying(), rounds);
    confidence_.width = rewards_.width();
    note_scales();
    return discount;
  }

  // What was learned at another scale of rewards is no start for this one.
  void start_afresh() {
    for (std::size_t head = 0; head < solver_.heads(); ++head) solver_.reset(head);
    drift_.drop_shift();
  }

  void note_scales() {
    confidence_.roughness = Solver::kRough;
    confidence_.noise = rewards_.scales().noise;
    confidence_.doubt = drift_.doubt();
    usual_rate_ = std::min(std::max(2 / (reviewed_at_ + 1), 0.01), 1.0);
  }

  // The more of the traffic a head has, the likelier it is that its change has reached the others.
  [[gnu::noinline]] double distrust_the_past(std::size_t changed, Change change, Work& work) {
    const double most = Drift::mass_after_change(rewards_.scales());
    // Rewards that have left their scale leave nothing of the past.
    const bool stormy = rewards_.is_stormy();
    double total = 0, least_kept = 1;
    for (std::size_t head = 0; head < solver_.heads(); ++head) total += solver_.mass(head);
    const double shared =
        change == Change::kAll ? 1 : std::min(kContagion * solver_.mass(changed) / total, 1.0);
    for (std::size_t head = 0; head < solver_.heads(); ++head) {
      const double kept = stormy ? 1e-20 : std::min(most / solver_.mass(head), kKeptAfterChange);
      solver_.fade(head, head == changed ? kept : std::pow(kept, shared), work.solver);
      least_kept = std::min(least_kept, std::pow(kept, shared));
    }
    structure_.for_each_rare([&](RareWeights& weights) {
      weights.fade(least_kept);
      weights.catch_up();
    });
    if (stormy && shared == 1) rewards_.restart();
    next_review_ = 0, reviewed_at_ = clock_;
    return least_kept;
  }

  void on_observe(const Row& x, Workspace& workspace) final {
    Work& work = static_cast<Work&>(workspace);
    if (see(x, work)) review(work);
  }

  static constexpr double kKeptAfterChange = 0.25, kContagion = 8;

  PriorFit fit_;
  Drift drift_;
  double clock_ = 0, reviewed_at_ = 0, next_review_ = 0;  // in rows seen
  float usual_rate_ = 1;
};

// A regression over `Solver`, with the structure that the shape calls for.
template <class Solver>
std::shared_ptr<Model> make_regression(Shape shape, Link link, HalfLife half_life = {},
                                       std::optional<double> penalty = {}) {
  if (shape.n_action_features) {
    return std::make_shared<Regression<ActionFeatures, Solver>>(shape, link, half_life, penalty);
  }
  Guesses guesses = Solver::guesses();
  // A lone classifier has no other heads to learn its prior from, and while it has met one class
  // alone its weights would say that no feature matters. So it holds on to a wide one.
  if (shape.n_actions == 1 && link == Link::kLogistic) {
    guesses.lone_share = Solver::kHasCovariance ? 200 : 15;
  }
  return std::make_shared<Regression<PerAction<>, Solver>>(shape, link, half_life, penalty,
                                                           guesses);
}

}  // namespace fastcb
