// Policies listed as a table over finitely many contexts. A context is its own index.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <type_traits>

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
    columns_.resize(stride_ * n_contexts);
    // A band of policies at a time, so that both the reads and the writes stay in cache.
    for (std::int64_t first = 0; first < n_policies; first += kBand) {
      const std::int64_t end = std::min(first + kBand, n_policies);
      check_entries(table, first * n_contexts, end * n_contexts);
      for (std::int64_t c = 0; c < n_contexts; ++c) {
        Action* column = &columns_[c * stride_];
        for (std::int64_t i = first; i < end; ++i) column[i] = table[i * n_contexts + c];
      }
    }
  }

  const Action* actions(const double* x, Offer, Action*) const override { return column(x[0]); }
  Action action(std::size_t policy, const double* x, Offer) const override {
    return column(x[0])[policy];
  }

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
  static constexpr std::int64_t kBand = 64;

  template <class Integer>
  void check_entries(const Integer* table, std::size_t first, std::size_t end) const {
    static_assert(std::is_integral_v<Integer>);
    using Unsigned = std::make_unsigned_t<Integer>;  // in which a negative entry is too large
    const std::uint64_t n_actions = shape().n_actions;
    Unsigned largest = 0;
    for (std::size_t i = first; i < end; ++i) largest = std::max<Unsigned>(largest, table[i]);
    if (largest < n_actions) return;
    while (static_cast<Unsigned>(table[first]) < n_actions) ++first;
    refuse("table[", first / n_contexts_, ", ", first % n_contexts_, "] is ", table[first],
           ", which is no action; with n_actions=", n_actions, ", entries must be from 0 to ",
           n_actions - 1);
  }

  const Action* column(std::size_t context) const { return &columns_[context * stride_]; }

  std::size_t n_contexts_;
  std::size_t stride_;
  Buffer<Action> columns_;
};

}  // namespace fastcb::policies
