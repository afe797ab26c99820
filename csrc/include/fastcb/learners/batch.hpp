// Many rounds in one turn. Each call equals the single calls in order, and one that changes the
// learner checks every row first, so that a bad row refuses the whole.
#pragma once

#include <cstdint>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "fastcb/learners/learner.hpp"

namespace fastcb {

// When the rewards of a simulation come in: that of round `rounds[i]` once `played[i]` rounds have
// been played, or at the end. `played` never falls.
struct Arrivals {
  const std::int64_t* rounds;
  const std::int64_t* played;
};

// What happened in each round of a simulation.
struct Outcomes {
  std::int64_t* actions;
  double* probs;
  double* rewards;
};

class Batch {
 public:
  Batch(Learner& learner, const Contexts& contexts, Poll poll = {})
      : learner_(learner), contexts_(contexts), turn_(learner.lock_), pulse_(std::move(poll)) {
    if (contexts.columns != learner.n_features()) {
      refuse("X has ", contexts.columns,
             " columns, but the learner has n_features=", learner.n_features(),
             "; pass one column for each feature");
    }
    if (!contexts.action_features) {
      if (!contexts.n_actions) contexts_.n_actions = learner.n_actions();
      if (contexts_.n_actions != learner.n_actions()) {
        refuse("the input is for ", contexts_.n_actions, " actions, but the learner now has ",
               learner.n_actions(), "; call again");
      }
    }
    learner_.pulse_ = &pulse_;
  }

  ~Batch() { learner_.pulse_ = nullptr; }

  void choose(std::int64_t* actions, double* probs) {
    check_contexts();
    for_each_row([&](std::int64_t i, const Row& x) {
      const Choice choice = learner_.draw(x);
      actions[i] = choice.action;
      probs[i] = choice.prob;
    });
  }

  void update(const std::int64_t* actions, const double* rewards, const double* probs) {
    const bool plain = sweep_plain_contexts();
    check_rows([&](std::int64_t i) {
      if (!plain || actions[i] < 0 || actions[i] >= contexts_.n_actions) {
        learner_.read_played(contexts_[i], actions[i]);
      }
      learner_.checked_feedback(actions[i], rewards[i], probs[i]);
    });
    for (std::int64_t i = 0; i < contexts_.rows; ++i) {
      pulse_.before_row(i);
      teach(i, actions[i], rewards[i], probs[i]);
    }
  }

  // Each round chooses, and learns from the chosen action's cell of `table` alone.
  void simulate(const RewardMatrix& table, Outcomes out) {
    check_contexts();
    check_rewards(table);
    for_each_row([&](std::int64_t i, const Row& x) {
      const auto [action, prob] = play(i, x, table, out);
      learner_.catalogue_.keep_chosen(action, learner_.row_);
      learner_.teach(x, learner_.feedback(action, out.rewards[i], prob));
    });
  }

  // The same, with rewards that come late.
  void simulate(const RewardMatrix& table, Outcomes out, Arrivals arrivals) {
    check_contexts();
    check_rewards(table);
    std::int64_t next = 0;
    for_each_row([&](std::int64_t now, const Row& x) {
      play(now, x, table, out);
      const bool last = now + 1 == contexts_.rows;
      for (; next < contexts_.rows && (last || arrivals.played[next] <= now + 1); ++next) {
        const std::int64_t i =
            in_range("a late round", arrivals.rounds[next], std::int64_t{0}, now);
        if (next % 64 == 0) pulse_.poll_if_due();
        teach(i, out.actions[i], out.rewards[i], out.probs[i]);
      }
    });
  }

  // `out` has a value for each cell.
  void probabilities(double* out) {
    for_each_row([&](std::int64_t i, const Row& x) {
      learner_.write_probabilities(x, out + contexts_.first_cell(i));
    });
  }

  void predict(std::int64_t* actions) {
    for_each_row([&](std::int64_t i, const Row& x) { actions[i] = learner_.best_action(x); });
  }

  void check_contexts() {
    if (!sweep_plain_contexts()) check_rows([&](std::int64_t i) { learner_.read(contexts_[i]); });
  }

  // Calls `visit(index, row)` for each context, with a word for the host in between.
  template <class Visit>
  void for_each_row(Visit visit) {
    for (std::int64_t i = 0; i < contexts_.rows; ++i) {
      pulse_.before_row(i);
      visit(i, read(i));
    }
  }

 private:
  [[gnu::always_inline]] const Row& read(std::int64_t i) {
    return naming_row(i, [&]() __attribute__((always_inline)) -> const Row& {
      return learner_.read(contexts_[i]);
    });
  }

  template <class Check>
  [[gnu::always_inline]] static auto naming_row(std::int64_t row, Check check)
      -> decltype(check()) {
    try {
      return check();
    } catch (const std::invalid_argument& error) {
      refuse("row ", row, ": ", error.what());
    }
  }

  template <class Check>
  void check_rows(Check check) {
    for (std::int64_t i = 0; i < contexts_.rows; ++i) naming_row(i, [&] { check(i); });
  }

  // One sweep of the memory settles the usual case, and spares it a look at each row.
  bool sweep_plain_contexts() const {
    return !contexts_.available && !contexts_.action_features &&
           !learner_.settings().shape.n_action_features && !learner_.restricts_contexts() &&
           contexts_.all_plain();
  }

  void check_rewards(const RewardMatrix& table) {
    const Settings& settings = learner_.settings();
    if (all_within(table.values, table.dtype, contexts_.cells(), settings.reward_low,
                   settings.reward_high)) {
      return;
    }
    check_rows([&](std::int64_t i) {
      for (std::int64_t cell = contexts_.first_cell(i); cell < contexts_.first_cell(i + 1);
           ++cell) {
        learner_.check_reward(table[cell]);
      }
    });
  }

  [[gnu::always_inline]] Choice play(std::int64_t i, const Row& x, const RewardMatrix& table,
                                     Outcomes out) {
    const Choice choice = learner_.draw(x);
    out.actions[i] = choice.action;
    out.probs[i] = choice.prob;
    out.rewards[i] = table[contexts_.first_cell(i) + choice.action];
    return choice;
  }

  void teach(std::int64_t i, std::int64_t action, double reward, double prob) {
    const Row& x = learner_.read_played(contexts_[i], action);
    learner_.teach(x, learner_.checked_feedback(action, reward, prob));
  }

  Learner& learner_;
  Contexts contexts_;
  std::lock_guard<TurnLock> turn_;
  Pulse pulse_;
};

}  // namespace fastcb
