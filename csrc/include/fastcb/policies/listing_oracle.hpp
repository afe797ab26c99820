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
        rough_(totals_),
        finalists_(size_),
        scratch_(totals_.size()),
        extra_(cells(kRowGroup)),
        levels_(2 * extra_.size() + 16) {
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
    for (std::size_t row = 0; row < rows(); ++row) actions[row] = action(row, i);
    settle();
    return totals_[i];
  }

  void release_working_memory() override { cache_.clear(); }

 private:
  static constexpr std::int32_t kNoDebt = -1;
  // Rounding errors grow with the rows, and totals spread only with their root. Past this many, a
  // second digit costs less than the finalists that it spares.
  static constexpr std::size_t kCoarseRows = 256;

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
    const std::size_t cached = std::min(bonus.rows, cache_.rows());
    const double* totals = totals_.data();
    double error = 0;
    for (std::size_t first = 0; first < cached; first += kRowGroup, totals = rough_.data()) {
      const PackedActions group = fill_group(bonus, first, cached);
      const auto credit = cached <= kCoarseRows ? FASTCB_KERNEL(credit_roughly<1>)
                                                : FASTCB_KERNEL(credit_roughly<2>);
      error += credit(totals, rough_.data(), size_, group, extra_.data(), cells(group.rows),
                      levels_.data());
    }
    for (std::size_t row = cached; row < bonus.rows; ++row, totals = rough_.data()) {
      if (row == 0) std::copy_n(totals, size_, rough_.data());
      bonus.fill(row, 1, extra_.data());
      FASTCB_KERNEL(credit_all(rough_.data(), column(row), size_, extra_.data()));
    }
    const std::size_t left =
        FASTCB_KERNEL(list_near_top(totals, size_, 2 * error, finalists_.data()));
    return finalists_[left > 1 ? best_finalist(bonus, cached, left) : 0];
  }

  std::size_t best_finalist(const Bonus& bonus, std::size_t cached, std::size_t left) {
    const bool still_filled = bonus.rows <= kRowGroup;
    double* exact = rough_.data();
    for (std::size_t i = 0; i < left; ++i) exact[i] = totals_[finalists_[i]];
    for (std::size_t first = 0; first < cached; first += kRowGroup) {
      const PackedActions group =
          still_filled ? cache_.group(0, cached) : fill_group(bonus, first, cached);
      for (std::size_t i = 0; i < left; ++i) {
        exact[i] = group.credit(exact[i], finalists_[i], extra_.data());
      }
    }
    for (std::size_t row = cached; row < bonus.rows; ++row) {
      bonus.fill(row, 1, extra_.data());
      const Action* actions = column(row);
      for (std::size_t i = 0; i < left; ++i) exact[i] += extra_[actions[finalists_[i]]];
    }
    return std::max_element(exact, exact + left) - exact;
  }

  // The room for the rewards of so many rows, and for a row of zeros.
  std::size_t cells(std::size_t rows) const { return padded((rows + 1) * n_actions_); }

  // Returns the actions in the cached rows from `first`, and puts their bonus in `extra_`.
  PackedActions fill_group(const Bonus& bonus, std::size_t first, std::size_t cached) {
    const std::size_t count = std::min(kRowGroup, cached - first);
    bonus.fill(first, count, extra_.data());
    std::fill(extra_.data() + count * n_actions_, extra_.data() + cells(count), 0);
    return cache_.group(first, count);
  }

  Action action(std::size_t row, std::size_t policy) const {
    return row < cache_.rows() ? cache_.action(row, policy)
                               : policies_->action(policy, contexts_[row], offers_[row]);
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
  Buffer<std::uint8_t> levels_;
};

}  // namespace fastcb
