// A call on many rows, which holds the learner, or a twin, throughout and answers Ctrl-C between
// rows. One that changes the learner checks every row first, so that a bad row refuses the whole.
#pragma once

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <utility>
#include <vector>

#include "fastcb/input/contexts.hpp"
#include "fastcb/runtime/row_order.hpp"
#include "fastcb/runtime/runtime.hpp"
#include "fastcb/runtime/shuffled_rows.hpp"

namespace fastcb {

// How a batch of updates is learned.
struct BatchOptions {
  const double* weights = nullptr;  // how many rounds each row stands for; 0 leaves it out
  bool ordered = false;             // whether the rows are in time order, and not a set
};

// One row of such a batch.
struct Example {
  std::int64_t index;
  Context x;
  double weight;
};

// When the rewards of a simulation come in: that of round `rounds[i]` once `played[i]` rounds have
// been played, or at the end. `played` never falls.
struct Arrivals {
  const std::int64_t* rounds;
  const std::int64_t* played;
};

class RowBatch {
 public:
  RowBatch(Runtime& called, const Contexts& contexts, Poll poll = {},
           Access access = Access::kWrite)
      : access_(access),
        hold_(called.lock_, access),
        runtime_(called.behind(hold_)),
        contexts_(contexts),
        interrupts_(std::move(poll)) {
    const Runtime& learner = runtime_;
    if (contexts.columns != learner.n_features()) {
      refuse("X has ", contexts.columns,
             " columns, but the learner has n_features=", learner.n_features(),
             "; pass one column for each feature");
    }
    if (!contexts.action_features) {
      if (!contexts.n_actions) contexts_.n_actions = learner.all_actions();
      if (contexts_.n_actions != learner.all_actions()) {
        refuse("the input is for ", contexts_.n_actions, " actions, but the learner now has ",
               learner.all_actions(), "; call again");
      }
    }
    runtime_.interrupts_ = &interrupts_;
  }

  ~RowBatch() { runtime_.interrupts_ = nullptr; }

  void check_contexts() {
    if (!all_plain()) check_rows([&](std::int64_t i) { runtime_.read(contexts_[i]); });
  }

  // The same for a call that draws, whose cheapest choices must fit the budget.
  void check_choices() {
    if (!runtime_.accounts_.has_budget()) return check_contexts();
    double cheapest = 0;
    check_rows([&](std::int64_t i) {
      runtime_.read(contexts_[i]);
      cheapest += runtime_.accounts_.cheapest();
    });
    if (contexts_.rows) runtime_.accounts_.check_budget(cheapest, contexts_.rows);
  }

  // Calls `check(index)` for each row, and names the row in whatever that refuses.
  template <class Check>
  void check_rows(Check check) {
    for (std::int64_t i = 0; i < contexts_.rows; ++i) naming_row(i, [&] { check(i); });
  }

  // Calls `visit(index, row)` for each context, in order.
  template <class Visit>
  void for_each_row(Visit visit) {
    const bool bare = contexts_.is_bare() && runtime_.plain_ && !runtime_.restricts_contexts();
    for (std::int64_t i = 0; i < contexts_.rows; ++i) {
      interrupts_.before_row(i);
      // After a first row, bare ones need nothing but their features read.
      const Row& row = bare && i > 0 ? read_features(i) : read(i);
      contexts_.prefetch(i + 1);
      visit(i, row);
    }
  }

  // Calls `learn(example)` for each row, all of which have been checked but for their weights.
  // A set is put in order by its contexts and weights, by what `describe(index, fingerprint)` adds,
  // and among equals by `details(index)`. Probabilities are details, so that they change nothing
  // for a learner that makes no use of them.
  template <class Describe, class Details, class Learn>
  void for_each_example(BatchOptions options, Describe describe, Details details, Learn learn) {
    check_weights(options.weights);
    const bool ordered = options.ordered || runtime_.forgets() || contexts_.rows == 1;
    const auto weight = [&](std::int64_t i) { return options.weights ? options.weights[i] : 1; };
    std::vector<KeyedRow> order;
    if (!ordered) {
      order.reserve(contexts_.rows);
      for (std::int64_t i = 0; i < contexts_.rows; ++i) {
        if (i % 1024 == 0) interrupts_.poll_if_due();
        if (weight(i) == 0) continue;
        Fingerprint fingerprint = fingerprint_of(contexts_[i]);
        fingerprint.add(weight(i));
        describe(i, fingerprint);
        order.push_back({fingerprint.value(), i});
      }
      shuffle_by_value(order, details);
    }
    ShuffledRows shuffled(contexts_, order);
    for (std::int64_t k = 0, count = ordered ? contexts_.rows : order.size(); k < count; ++k) {
      interrupts_.before_row(k);
      const std::int64_t i = ordered ? k : order[k].row;
      if (weight(i) > 0) learn(Example{i, ordered ? contexts_[i] : shuffled[k], weight(i)});
    }
  }

 protected:
  // One sweep of the memory settles the usual case, and spares it a look at each row.
  bool all_plain() const {
    return contexts_.is_bare() && !runtime_.settings().shape.n_action_features &&
           !runtime_.restricts_contexts() && contexts_.all_plain();
  }

  // Calls `learn(round)` for each reward that has come in once round `now` is played. `next` counts
  // those so far.
  template <class Learn>
  void for_each_arrival(Arrivals arrivals, std::int64_t now, std::int64_t& next, Learn learn) {
    const bool last = now + 1 == contexts_.rows;
    for (; next < contexts_.rows && (last || arrivals.played[next] <= now + 1); ++next) {
      const std::int64_t i = in_range("a late round", arrivals.rounds[next], std::int64_t{0}, now);
      if (next % 64 == 0) interrupts_.poll_if_due();
      learn(i);
    }
  }

  void check_rewards(const RewardMatrix& table) {
    const Settings& settings = runtime_.settings();
    if (all_within(table.values, table.dtype, contexts_.cells(), settings.reward_low,
                   settings.reward_high)) {
      return;
    }
    check_rows([&](std::int64_t i) {
      for (std::int64_t cell = contexts_.first_cell(i); cell < contexts_.first_cell(i + 1);
           ++cell) {
        runtime_.check_reward(table[cell]);
      }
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

  // A call that does more than its batch was built for would race with other threads.
  void require(Access needed) const {
    if (access_ > needed) throw std::logic_error("this batch was built for a call that does less");
  }

  const Access access_;
  const FairLock::Hold hold_;
  Runtime& runtime_;
  Contexts contexts_;
  Interrupts interrupts_;

 private:
  [[gnu::always_inline]] const Row& read_features(std::int64_t i) {
    naming_row(i,
               [&]() __attribute__((always_inline)) { runtime_.row_.read(contexts_.features(i)); });
    return runtime_.row_;
  }

  [[gnu::noinline]] const Row& read(std::int64_t i) {
    return naming_row(i, [&]() __attribute__((always_inline)) -> const Row& {
      return runtime_.read(contexts_[i]);
    });
  }

  void check_weights(const double* weights) {
    if (!weights) return;
    if (!runtime_.accepts_weights()) {
      refuse("weights was given, but this learner counts every round once; omit it, or use a ",
             "learner over a model, such as FastCB");
    }
    for (std::int64_t i = 0; i < contexts_.rows; ++i) {
      if (weights[i] == 0 || (weights[i] >= 1 / kMaxWeight && weights[i] <= kMaxWeight)) continue;
      refuse("weights[", i, "] is ", weights[i], "; pass a value from ", 1 / kMaxWeight, " to ",
             kMaxWeight, ", or 0 to leave the row out");
    }
  }

  // Of the features and the mask. Reading a sparse row adds up its repeated columns.
  Fingerprint fingerprint_of(const Context& x) {
    Fingerprint fingerprint;
    if (x.indices) {
      runtime_.row_.read(x);
      const Nonzeros& row = runtime_.row_.nonzeros();
      fingerprint.add(row.values.data(), row.values.size(), row.columns.data());
    } else {
      fingerprint.add(x);
    }
    // An offer of every action is no offer at all.
    const auto* offered = x.action_features ? nullptr : flags_of(x, contexts_.n_actions, flags_);
    for (std::int64_t a = 0; offered && a < contexts_.n_actions; ++a) {
      if (!offered[a]) fingerprint.add(a);
    }
    return fingerprint;
  }

  std::vector<std::uint8_t> flags_;  // scratch
};

}  // namespace fastcb
