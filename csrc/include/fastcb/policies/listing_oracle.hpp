// The exact oracle of any finite class: a running total for each policy, so that only a bonus
// costs a pass over the history. A policy is its index, and ties go to the lowest.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "fastcb/policies/action_cache.hpp"
#include "fastcb/policies/merged_history.hpp"

#define FASTCB_KERNEL_FILE "fastcb/policies/screening.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

class ListingOracle final : public MergingOracle {
 public:
  explicit ListingOracle(std::shared_ptr<const FiniteClass> policies)
      : MergingOracle(policies->shape()),
        policies_(std::move(policies)),
        size_(policies_->size()),
        totals_(size_ + kPolicyBlock, -HUGE_VAL),
        owed_(n_actions_),
        cache_(size_, n_actions_),
        rough_(totals_.size()),
        finalists_(size_),
        scratch_(totals_.size()),
        extra_(cells(ActionCache::kGroup)),
        levels_(extra_.size() + kPolicyBlock) {
    std::fill_n(totals_.begin(), size_, 0.0);
  }

  // A context seen before is credited at the next call, so that its rounds cost K and not N.
  void add(const Row& x, const double* rewards) override {
    const std::size_t known = rows();
    owed_.reserve(owed_.rows() + 1);
    owed_rows_.reserve(owed_.rows() + 1);
    const std::size_t row = merge(x);
    if (row == known) return credit(row, rewards);
    if (row >= debt_of_row_.size()) debt_of_row_.resize(row + 1, kNoDebt);
    if (const std::int32_t debt = debt_of_row_[row]; debt != kNoDebt) {
      for (int a = 0; a < n_actions_; ++a) owed_[debt][a] += rewards[a];
      return;
    }
    debt_of_row_[row] = owed_.rows();
    owed_.append(rewards);
    owed_rows_.append(&row);
  }

  void settle() override {
    for (std::size_t i = 0; i < owed_.rows(); ++i) {
      credit(*owed_rows_[i], owed_[i]);
      debt_of_row_[*owed_rows_[i]] = kNoDebt;
    }
    owed_.resize(0);
    owed_rows_.resize(0);
  }

  double replay(const Policy& policy, Action* actions) override {
    const std::size_t i = index(policy);
    for (std::size_t row = 0; row < rows(); ++row) {
      actions[row] =
          row < cache_.rows() ? cache_[row][i] : policies_->action(i, contexts_[row], offers_[row]);
    }
    settle();
    return totals_[i];
  }

  void release_working_memory() override { cache_.clear(); }

 private:
  static constexpr std::int32_t kNoDebt = -1;

  static std::size_t index(const Policy& policy) { return static_cast<std::size_t>(policy[0]); }

  void credit(std::size_t row, const double* rewards) {
    const auto nonzero = [](double reward) { return reward != 0; };
    const double* end = rewards + n_actions_;
    const double* first = std::find_if(rewards, end, nonzero);
    if (first == end) return;
    if (std::any_of(first + 1, end, nonzero)) {
      return FASTCB_KERNEL(credit_all(totals_.data(), column(row), size_, rewards));
    }
    FASTCB_KERNEL(credit_followers(totals_.data(), column(row), size_, first - rewards, *first));
  }

  Policy maximize(const Bonus& bonus) override { return {static_cast<double>(argmax(bonus))}; }
  void maximize_into(const Bonus& bonus, Policy& policy) override {
    policy.assign(1, argmax(bonus));
  }

  // Rounded totals rule out nearly every policy, and exact ones decide among the rest.
  std::size_t argmax(const Bonus& bonus) {
    settle();
    while (cache_.rows() < bonus.rows && cache_.has_room()) cache_.append(column(cache_.rows()));
    const double* totals = totals_.data();
    double error = 0;
    for_each_group(bonus, [&](const PackedActions& group) {
      error += FASTCB_KERNEL(credit_roughly(totals, rough_.data(), size_, group, extra_.data(),
                                            cells(group.rows), n_actions_, levels_.data()));
      totals = rough_.data();
    });
    const std::size_t left =
        FASTCB_KERNEL(list_near_top(totals, size_, 2 * error, finalists_.data()));
    if (left <= 1) return finalists_[0];

    double* exact = rough_.data();
    for (std::size_t i = 0; i < left; ++i) exact[i] = totals_[finalists_[i]];
    for_each_group(bonus, [&](const PackedActions& group) {
      for (std::size_t r = 0; r < group.rows; ++r) {
        const PackedActions::Column actions = group[r];
        const double* extra = &extra_[r * n_actions_];
        for (std::size_t i = 0; i < left; ++i) exact[i] += extra[actions[finalists_[i]]];
      }
    });
    return finalists_[std::max_element(exact, exact + left) - exact];
  }

  // The room for the rewards of so many rows, up to the end of the last one's word.
  std::size_t cells(std::size_t rows) const {
    return padded((rows + kRowsPerWord - 1) / kRowsPerWord * kRowsPerWord * n_actions_);
  }

  // Calls `visit` with the actions in some rows, and their bonus in `extra_`.
  template <class Visit>
  void for_each_group(const Bonus& bonus, Visit visit) {
    const std::size_t cached = std::min(bonus.rows, cache_.rows());
    for (std::size_t first = 0, count; first < bonus.rows; first += count) {
      count = first < cached ? std::min(ActionCache::kGroup, cached - first) : 1;
      bonus.fill(first, count, extra_.data());
      std::fill(extra_.data() + count * n_actions_, extra_.data() + cells(count), 0);
      visit(first < cached ? cache_.group(first, count) : PackedActions{column(first)});
    }
  }

  // Every policy's action in a row. Valid until the next call.
  const Action* column(std::size_t row) {
    return policies_->actions(contexts_[row], offers_[row], scratch_.data());
  }

  void evaluate(const Row& x, Action* actions) override {
    for (const Policy& policy : deployed()) {
      *actions++ = policies_->action(index(policy), x.values(), x.available());
    }
  }

  bool contains(const Policy& policy) const override {
    return policy.size() == 1 && is_index(policy[0], size_);
  }

  void serialize_history(Archive& archive) override {
    MergingOracle::serialize_history(archive);
    archive.array("totals", totals_.data(), size_);
    archive.history("owed", owed_);
    archive.history("owed_rows", owed_rows_);
    if (!archive.loading()) return;
    archive.require(owed_.rows() == owed_rows_.rows(), "owed", "has the wrong size");
    debt_of_row_.assign(rows(), kNoDebt);
    for (std::size_t i = 0; i < owed_.rows(); ++i) {
      archive.require(is_index(*owed_rows_[i], rows()), "owed_rows", "is out of range");
      debt_of_row_[*owed_rows_[i]] = i;
    }
    if (!policies_->restricts_contexts()) return;
    Row x(contexts_.width());
    for (std::size_t i = 0; i < rows(); ++i) {
      x.read(dense(contexts_[i], x.size()));
      policies_->check_context(x);
    }
  }

  std::shared_ptr<const FiniteClass> policies_;
  std::size_t size_;
  Buffer<double> totals_;  // padded so that the padding never leads
  History<double> owed_;   // rewards that are not in the totals yet
  History<std::int32_t> owed_rows_{1};
  std::vector<std::int32_t> debt_of_row_;

  ActionCache cache_;  // of the first rows
  Buffer<double> rough_;
  std::vector<std::uint32_t> finalists_;
  Buffer<Action> scratch_;
  Buffer<double> extra_;
  Buffer<std::int16_t> levels_;
};

}  // namespace fastcb
