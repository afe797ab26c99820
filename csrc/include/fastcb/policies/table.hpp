// Policies listed as a table over finitely many contexts. A context is its own index.
#pragma once

#include <cstdint>
#include <memory>

#include "fastcb/policies/listing_oracle.hpp"

namespace fastcb::policies {

class Table final : public FiniteClass {
 public:
  // table[i * n_contexts + c] is policy i's action in context c.
  template <class Integer>
  Table(Shape shape, const Integer* table, std::int64_t n_policies, std::int64_t n_contexts)
      : FiniteClass(shape, n_policies),
        n_contexts_(in_range("the number of contexts", n_contexts, 1, INT32_MAX)),
        stride_(column_stride(size())) {
    if (shape.n_features != 1) {
      refuse("n_features is ", shape.n_features, ", but a Table's context is [c], the number of ",
             "one of its columns; pass n_features=1");
    }
    check_state_size("the table", 2.0 * stride_ * n_contexts);
    columns_.resize(stride_ * n_contexts + kPolicyBlock);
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

  const Action* actions(const double* x, Action*) const override { return column(x[0]); }
  Action action(std::size_t policy, const double* x) const override { return column(x[0])[policy]; }

  bool restricts_contexts() const override { return true; }
  void check_context(const Row& x) const override {
    if (!is_index(x.values()[0], n_contexts_)) {
      refuse("x[0] is ", x.values()[0], ", which is no column of the Table; pass a whole number ",
             "from 0 to ", n_contexts_ - 1);
    }
  }

  std::unique_ptr<Oracle> make_oracle() const override {
    return std::make_unique<ListingOracle>(share(this));
  }

 private:
  const Action* column(std::size_t context) const { return &columns_[context * stride_]; }

  std::size_t n_contexts_;
  std::size_t stride_;
  Buffer<Action> columns_;
};

}  // namespace fastcb::policies
