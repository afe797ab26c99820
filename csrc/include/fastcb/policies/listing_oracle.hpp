// The exact oracle of any finite class: a running total for each policy, so that only a bonus
// costs a pass over the history.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "fastcb/policies/finite_class.hpp"

namespace fastcb {

class ListingOracle final : public FiniteOracle {
 public:
  explicit ListingOracle(std::shared_ptr<const FiniteClass> policies)
      : FiniteOracle(std::move(policies)),
        contexts_(policies_->shape().n_features),
        totals_(policies_->size()),
        scratch_(padded(policies_->size())),
        remembered_(policies_->size()) {}

  void add(const Row& x, const double* rewards) override {
    contexts_.append(x.values());
    credit(totals_, policies_->actions(x.values(), scratch_.data()), rewards);
  }

  std::size_t rows() const override { return contexts_.rows(); }

  double replay(const Policy& policy, Action* actions) override {
    for (std::size_t i = 0; i < rows(); ++i) {
      actions[i] = policies_->action(index(policy), contexts_[i]);
    }
    return totals_[index(policy)];
  }

  void release_working_memory() override { remembered_ = History<Action>(policies_->size()); }

 private:
  static constexpr std::size_t kRememberedBytes = 256 << 20;

  Policy maximize(const Bonus& bonus) override {
    std::vector<double> totals = totals_, extra(n_actions_);
    for (std::size_t i = 0; i < bonus.rows; ++i) {
      bonus.fill(i, 1, extra.data());
      credit(totals, actions_in_row(i), extra.data());
    }
    return argmax(totals);
  }

  // Rows are asked for in order, so the remembered ones are always the first.
  const Action* actions_in_row(std::size_t row) {
    if (row < remembered_.rows()) return remembered_[row];
    const Action* actions = policies_->actions(contexts_[row], scratch_.data());
    if (row * remembered_.width() * sizeof(Action) < kRememberedBytes) remembered_.append(actions);
    return actions;
  }

  void serialize_history(Archive& archive) override {
    archive.history("contexts", contexts_);
    archive.array("totals", totals_.data(), totals_.size());
    if (!archive.loading() || !policies_->restricts_contexts()) return;
    Row x(n_actions_, contexts_.width());
    for (std::size_t i = 0; i < rows(); ++i) {
      x.read(dense(contexts_[i], x.size()));
      policies_->check_context(x);
    }
  }

  History<double> contexts_;
  std::vector<double> totals_;
  Buffer<Action> scratch_;
  History<Action> remembered_;
};

}  // namespace fastcb
