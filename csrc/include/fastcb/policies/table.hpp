// Policies listed as a table over finitely many contexts. A context is its own index.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "fastcb/policies/finite_class.hpp"

namespace fastcb::policies {

class Table final : public FiniteClass {
 public:
  // table[i * n_contexts + c] is policy i's action in context c.
  template <class Integer>
  Table(Shape shape, const Integer* table, std::int64_t n_policies, std::int64_t n_contexts)
      : FiniteClass(shape, n_policies),
        n_contexts_(in_range("the number of contexts", n_contexts, 1, INT32_MAX)),
        stride_(padded(size())) {
    if (shape.n_features != 1) {
      refuse("n_features is ", shape.n_features, ", but a Table's context is [c], the number of ",
             "one of its columns; pass n_features=1");
    }
    check_state_size("the table", 2.0 * stride_ * n_contexts);
    columns_.resize(stride_ * n_contexts);
    for (std::int64_t i = 0; i < n_policies; ++i) {
      for (std::int64_t c = 0; c < n_contexts; ++c) {
        const Integer action = table[i * n_contexts + c];
        if (!is_index(action, shape.n_actions)) {
          refuse("table[", i, ", ", c, "] is ", action,
                 ", which is no action; with n_actions=", shape.n_actions,
                 ", entries must be from 0 to ", shape.n_actions - 1);
        }
        columns_[c * stride_ + i] = action;
      }
    }
  }

  std::size_t n_contexts() const { return n_contexts_; }
  const Action* column(std::size_t context) const { return &columns_[context * stride_]; }

  const Action* actions(const double* x, Action*) const override { return column(x[0]); }
  Action action(std::size_t policy, const double* x) const override { return column(x[0])[policy]; }

  bool restricts_contexts() const override { return true; }
  void check_context(const Row& x) const override {
    if (!is_index(x.values()[0], n_contexts_)) {
      refuse("x[0] is ", x.values()[0], ", which is no column of the Table; pass a whole number ",
             "from 0 to ", n_contexts_ - 1);
    }
  }

  std::unique_ptr<Oracle> make_oracle() const override;

 private:
  std::size_t n_contexts_;
  std::size_t stride_;
  Buffer<Action> columns_;
};

// Equal contexts share a row, so neither memory nor a call's time grows with the rounds.
class TableOracle final : public FiniteOracle {
 public:
  explicit TableOracle(std::shared_ptr<const Table> table)
      : FiniteOracle(table),
        table_(*table),
        row_of_context_(table->n_contexts(), -1),
        sums_(n_actions_) {}

  void add(const Row& x, const double* rewards) override {
    const auto context = static_cast<std::int32_t>(x.values()[0]);
    if (const int row = row_of_context_[context]; row >= 0) {
      *counts_[row] += 1;
      for (int a = 0; a < n_actions_; ++a) sums_[row][a] += rewards[a];
      return;
    }
    const double once = 1;
    contexts_.reserve(rows() + 1);
    counts_.reserve(rows() + 1);
    sums_.append(rewards);
    counts_.append(&once);
    row_of_context_[context] = rows();
    contexts_.append(&context);
  }

  std::size_t rows() const override { return contexts_.rows(); }
  const double* multiplicities() const override { return counts_[0]; }

  double replay(const Policy& policy, Action* actions) override {
    double total = 0;
    for (std::size_t i = 0; i < rows(); ++i) {
      actions[i] = table_.column(*contexts_[i])[index(policy)];
      total += sums_[i][actions[i]];
    }
    return total;
  }

 private:
  Policy maximize(const Bonus& bonus) override {
    std::vector<double> totals(table_.size()), rewards(n_actions_);
    for (std::size_t i = 0; i < rows(); ++i) {
      std::fill(rewards.begin(), rewards.end(), 0.0);
      if (i < bonus.rows) bonus.fill(i, 1, rewards.data());
      for (int a = 0; a < n_actions_; ++a) rewards[a] += sums_[i][a];
      credit(totals, table_.column(*contexts_[i]), rewards.data());
    }
    return argmax(totals);
  }

  void serialize_history(Archive& archive) override {
    archive.history("contexts", contexts_);
    archive.history("counts", counts_);
    archive.history("sums", sums_);
    archive.require(counts_.rows() == rows() && sums_.rows() == rows(), "contexts",
                    "has the wrong size");
    for (std::size_t i = 0; i < rows(); ++i) {
      archive.require(is_index(*contexts_[i], table_.n_contexts()), "contexts", "is out of range");
      row_of_context_[*contexts_[i]] = i;
    }
  }

  const Table& table_;
  std::vector<std::int32_t> row_of_context_;
  History<std::int32_t> contexts_{1};
  History<double> counts_{1};
  History<double> sums_;
};

inline std::unique_ptr<Oracle> Table::make_oracle() const {
  return std::make_unique<TableOracle>(share(this));
}

}  // namespace fastcb::policies
