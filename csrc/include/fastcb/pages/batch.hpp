// Many pages in one call. Each call but `update` equals the single calls in order. Actions, rewards
// and probabilities lie page after page.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>

#include "fastcb/learners/batch.hpp"
#include "fastcb/pages/ranker.hpp"

namespace fastcb::pages {

// A table with a value for each round, slot and action has that shape or, if the rounds are ragged,
// a row of all the cells for each slot.
class PageBatch : public RowBatch {
 public:
  PageBatch(Ranker& ranker, const Contexts& contexts, Poll poll = {},
            Access access = Access::kWrite)
      : RowBatch(ranker, contexts, std::move(poll), access),
        ranker_(static_cast<Ranker&>(runtime_)),
        slots_(ranker.slots()) {}

  void choose(std::int64_t* actions, double* probs) {
    require(Access::kDraw);
    if (ranker_.settings().budget) check_choices();
    for_each_page([&](std::int64_t i, const Row& x) {
      ranker_.draw(x, actions + i * slots_, probs + i * slots_);
    });
  }

  void update(const Page& pages, BatchOptions options = {}) {
    require(Access::kWrite);
    check_rows([&](std::int64_t i) { ranker_.read_page(contexts_[i], page(pages, i)); });
    const auto describe = [&](std::int64_t i, Fingerprint& fingerprint) {
      const Page shown = page(pages, i);
      for (int j = 0; j < slots_; ++j) {
        fingerprint.add(std::isnan(shown.rewards[j]) ? -1 : ranker_.unit_reward(shown.rewards[j]));
        fingerprint.add(shown.probs ? shown.probs[j] : 1);
        if (contexts_.action_features) {
          fingerprint.add(Candidates::of(contexts_[i])[shown.actions[j]]);
        } else {
          fingerprint.add(shown.actions[j]);
        }
      }
    };
    const auto no_details = [](std::int64_t) { return 0.0; };
    for_each_example(options, describe, no_details, [&](const Example& example) {
      teach(example.x, page(pages, example.index), example.weight);
    });
  }

  // Each round chooses, and learns from its own page's cells of `table` alone. The table has a
  // value for each round and action or, if `by_slot`, for each slot too.
  void simulate(const RewardMatrix& table, bool by_slot, Outcomes out,
                std::optional<Arrivals> arrivals = {}) {
    require(Access::kWrite);
    check_table(table, by_slot);
    if (ranker_.settings().budget) check_choices();
    const Page pages{out.actions, out.rewards, out.probs};
    std::int64_t arrived = 0;
    for_each_page([&](std::int64_t now, const Row& x) {
      const std::int64_t first = now * slots_;
      ranker_.draw(x, out.actions + first, out.probs + first);
      for (int j = 0; j < slots_; ++j) {
        out.rewards[first + j] = table[first_cell(now, j, by_slot) + out.actions[first + j]];
      }
      if (!arrivals) {
        if (x.shortlist().size) ranker_.keep_chosen(0);
        return ranker_.teach(contexts_[now], x, page(pages, now), 1);
      }
      for_each_arrival(*arrivals, now, arrived,
                       [&](std::int64_t i) { teach(contexts_[i], page(pages, i), 1); });
    });
  }

  void probabilities(double* out) {
    for_each_page([&](std::int64_t i, const Row& x) {
      ranker_.write_probabilities(x, out + first_cell(i, 0, true), slot_stride());
    });
  }

  void predict(std::int64_t* actions) {
    for_each_page(
        [&](std::int64_t i, const Row& x) { ranker_.write_best(x, actions + i * slots_); });
  }

  // `out` has a value for each round and action.
  void scores(double* out) {
    for_each_row([&](std::int64_t i, const Row& x) {
      ranker_.write_scores(x, out + contexts_.first_cell(i));
    });
  }

 private:
  // As `for_each_row`, once every row is known to offer enough.
  template <class Visit>
  void for_each_page(Visit visit) {
    const bool plain = all_plain();
    check_rows([&](std::int64_t i) {
      if (i == 0 || !plain) ranker_.read_enough(contexts_[i]);
    });
    for_each_row(visit);
  }

  Page page(const Page& pages, std::int64_t i) const {
    const std::int64_t first = i * slots_;
    return {pages.actions + first, pages.rewards + first,
            pages.probs ? pages.probs + first : nullptr};
  }

  void teach(const Context& x, const Page& shown, double weight) {
    ranker_.teach(x, ranker_.read_played(x, shown.actions[0]), shown, weight);
  }

  std::int64_t slot_stride() const {
    return contexts_.cell_starts ? contexts_.cells() : contexts_.n_actions;
  }

  std::int64_t first_cell(std::int64_t i, int slot, bool by_slot) const {
    if (!by_slot) return contexts_.first_cell(i);
    return contexts_.first_cell(i) * (contexts_.cell_starts ? 1 : slots_) + slot * slot_stride();
  }

  void check_table(const RewardMatrix& table, bool by_slot) {
    const int layers = by_slot ? slots_ : 1;
    const Settings& settings = ranker_.settings();
    if (all_within(table.values, table.dtype, contexts_.cells() * layers, settings.reward_low,
                   settings.reward_high)) {
      return;
    }
    check_rows([&](std::int64_t i) {
      for (int j = 0; j < layers; ++j) {
        for (std::int64_t a = 0; a < contexts_.cells_in(i); ++a) {
          ranker_.check_slot_reward(table[first_cell(i, j, by_slot) + a]);
        }
      }
    });
  }

  Ranker& ranker_;
  int slots_;
};

}  // namespace fastcb::pages
