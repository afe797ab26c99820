// Many rounds in one turn. Each call equals the single calls in order, and one that changes the
// learner checks every row first, so that a bad row refuses the whole.
#pragma once

#include <cstdint>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "fastcb/core/learner.hpp"

namespace fastcb {

class Batch {
 public:
  Batch(Learner& learner, const Contexts& contexts, Poll poll = {})
      : learner_(learner), contexts_(contexts), turn_(learner.lock_), pulse_(std::move(poll)) {
    if (contexts.columns != learner.n_features()) {
      refuse("X has ", contexts.columns,
             " columns, but the learner has n_features=", learner.n_features(),
             "; pass one column for each feature");
    }
    learner_.pulse_ = &pulse_;
    learner_.on_batch(&contexts_);
  }

  ~Batch() {
    learner_.on_batch(nullptr);
    learner_.pulse_ = nullptr;
  }

  void choose(std::int64_t* actions, double* probs) {
    check_contexts();
    for_each_row([&](std::int64_t i, const Row& x) {
      const Choice choice = learner_.draw(x);
      actions[i] = choice.action;
      probs[i] = choice.prob;
    });
  }

  void update(const std::int64_t* actions, const double* rewards, const double* probs) {
    const auto feedback = [&](std::int64_t i) {
      return learner_.checked_feedback(contexts_[i].available, actions[i], rewards[i], probs[i]);
    };
    check_contexts();
    check_rows(feedback);
    for_each_row([&](std::int64_t i, const Row& x) { learner_.teach(x, feedback(i)); });
  }

  // Each round chooses, and learns from the chosen action's cell of `table` alone.
  void simulate(const RewardMatrix& table, std::int64_t* actions, double* probs, double* rewards) {
    check_contexts();
    check_rewards(table);
    const std::int64_t n_actions = learner_.n_actions();
    for_each_row([&](std::int64_t i, const Row& x) {
      const auto [action, prob] = learner_.draw(x);
      const double reward = table[i * n_actions + action];
      actions[i] = action;
      probs[i] = prob;
      rewards[i] = reward;
      learner_.teach(x, learner_.checked_feedback(nullptr, action, reward, prob));
    });
  }

  void probabilities(double* out) {
    for_each_row([&](std::int64_t i, const Row& x) {
      learner_.write_probabilities(x, out + i * learner_.n_actions());
    });
  }

  void predict(std::int64_t* actions) {
    for_each_row([&](std::int64_t i, const Row& x) { actions[i] = learner_.best_action(x); });
  }

  // Calls `visit(index, row)` for each context, with a word for the host in between.
  template <class Visit>
  void for_each_row(Visit visit) {
    for (std::int64_t i = 0; i < contexts_.rows; ++i) {
      pulse_.before_row(i);
      const Row* x;
      naming_row(i, [&] { x = &learner_.read(contexts_[i]); });
      visit(i, *x);
    }
  }

 private:
  template <class Check>
  [[gnu::always_inline]] static void naming_row(std::int64_t row, Check check) {
    try {
      check();
    } catch (const std::invalid_argument& error) {
      refuse("row ", row, ": ", error.what());
    }
  }

  template <class Check>
  void check_rows(Check check) {
    for (std::int64_t i = 0; i < contexts_.rows; ++i) naming_row(i, [&] { check(i); });
  }

  // One sweep of the memory settles the usual case; the loop is there to find and name a fault.
  void check_contexts() {
    const bool plain =
        !contexts_.row_starts && !contexts_.available && !learner_.restricts_contexts();
    if (plain && all_within(contexts_.values, contexts_.dtype, contexts_.rows * contexts_.columns,
                            -kMaxFeatureMagnitude, kMaxFeatureMagnitude)) {
      return;
    }
    check_rows([&](std::int64_t i) { learner_.read(contexts_[i]); });
  }

  void check_rewards(const RewardMatrix& table) {
    const Settings& settings = learner_.settings();
    const std::int64_t n_actions = learner_.n_actions();
    if (all_within(table.values, table.dtype, contexts_.rows * n_actions, settings.reward_low,
                   settings.reward_high)) {
      return;
    }
    check_rows([&](std::int64_t i) {
      for (int a = 0; a < n_actions; ++a) learner_.check_reward(table[i * n_actions + a]);
    });
  }

  Learner& learner_;
  const Contexts contexts_;
  std::lock_guard<TurnLock> turn_;
  Pulse pulse_;
};

}  // namespace fastcb
