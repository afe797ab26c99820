// Many rounds of a bandit in one call. Each call but `update` equals the single calls in order.
#pragma once

#include <cstdint>
#include <utility>

#include "fastcb/learners/learner.hpp"
#include "fastcb/runtime/row_batch.hpp"

namespace fastcb {

// What happened in each round of a simulation.
struct Outcomes {
  std::int64_t* actions;
  double* probs;
  double* rewards;
};

class Batch : public RowBatch {
 public:
  // With kDraw to choose, or kSurvey for what changes nothing, it runs beside other threads' calls.
  Batch(Learner& learner, const Contexts& contexts, Poll poll = {}, Access access = Access::kWrite)
      : RowBatch(learner, contexts, std::move(poll), access),
        learner_(static_cast<Learner&>(runtime_)) {}

  // The one whose rows `for_each_row` gives, which may be a twin.
  Learner& learner() const { return learner_; }

  void choose(std::int64_t* actions, double* probs) {
    require(Access::kDraw);
    check_choices();
    for_each_row([&](std::int64_t i, const Row& x) {
      const Choice choice = learner_.play(x);
      actions[i] = choice.action;
      probs[i] = choice.prob;
    });
  }

  void update(const std::int64_t* actions, const double* rewards, const double* probs,
              BatchOptions options = {}) {
    require(Access::kWrite);
    const bool plain = all_plain();
    check_rows([&](std::int64_t i) {
      if (!plain || actions[i] < 0 || actions[i] >= contexts_.n_actions) {
        learner_.read_played(contexts_[i], actions[i]);
      }
      learner_.check_feedback(rewards[i], probs[i]);
    });
    const auto describe = [&](std::int64_t i, Fingerprint& fingerprint) {
      // Rounded, so that the same rewards in other units come in the same order.
      fingerprint.add(static_cast<float>(learner_.unit_reward(rewards[i]) + 1));
      if (!contexts_.action_features) return fingerprint.add(actions[i]);
      // The other candidates teach nothing, and the caller may have left them out.
      const Context x = contexts_[i];
      fingerprint.add(Candidates::of(x)[x.n_candidates > 1 ? actions[i] : 0]);
    };
    const auto details = [&](std::int64_t i) { return std::pair(probs[i], rewards[i]); };
    for_each_example(options, describe, details, [&](const Example& example) {
      const std::int64_t i = example.index;
      Feedback feedback = learner_.feedback(actions[i], rewards[i], probs[i]);
      feedback.weight = example.weight;
      learner_.teach(learner_.read_played(example.x, actions[i]), feedback);
    });
  }

  // Each round chooses, and learns from the chosen action's cell of `table` alone.
  void simulate(const RewardMatrix& table, Outcomes out) {
    require(Access::kWrite);
    check_choices();
    check_rewards(table);
    Learner& learner = learner_;
    for_each_row([&](std::int64_t i, const Row& x) __attribute__((always_inline)) {
      const auto [action, prob] = play(i, x, table, out);
      learner.keep_chosen(action);
      learner.teach(x, learner.feedback(action, out.rewards[i], prob));
    });
  }

  // The same, with rewards that come late.
  void simulate(const RewardMatrix& table, Outcomes out, Arrivals arrivals) {
    require(Access::kWrite);
    check_choices();
    check_rewards(table);
    std::int64_t next = 0;
    for_each_row([&](std::int64_t now, const Row& x) {
      play(now, x, table, out);
      for_each_arrival(arrivals, now, next, [&](std::int64_t i) {
        learner_.teach(learner_.read_played(contexts_[i], out.actions[i]),
                       learner_.feedback(out.actions[i], out.rewards[i], out.probs[i]));
      });
    });
  }

  // `out` has a value for each cell.
  void probabilities(double* out) {
    for_each_row([&](std::int64_t i, const Row& x) {
      learner_.write_probabilities(x, out + contexts_.first_cell(i));
    });
  }

  void predict(std::int64_t* actions) {
    for_each_row([&](std::int64_t i, const Row& x) { actions[i] = learner_.predict_row(x); });
  }

 private:
  [[gnu::always_inline]] Choice play(std::int64_t i, const Row& x, const RewardMatrix& table,
                                     Outcomes out) {
    const Choice choice = learner_.play(x);
    out.actions[i] = choice.action;
    out.probs[i] = choice.prob;
    out.rewards[i] = table[contexts_.first_cell(i) + choice.action];
    return choice;
  }

  Learner& learner_;
};

}  // namespace fastcb
