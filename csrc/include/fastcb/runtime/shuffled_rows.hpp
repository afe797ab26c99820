// Reads the rows of a table in a given order, without waiting on memory for each.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "fastcb/input/contexts.hpp"
#include "fastcb/runtime/row_order.hpp"

namespace fastcb {

class ShuffledRows {
 public:
  ShuffledRows(const Contexts& contexts, const std::vector<KeyedRow>& order)
      : contexts_(contexts), order_(order), count_(order.size()) {
    if (!contexts.by_column || order.empty()) return;
    places_.assign(contexts.rows, -1);
    for (std::int64_t k = 0; k < count_; ++k) places_[order[k].row] = k;
    const std::int64_t fitting = kPartBytes / sizeof(double) / contexts.columns;
    part_rows_ = std::min(count_, std::max(fitting, count_ / kMostParts + 1));
    part_.resize(part_rows_ * contexts.columns);
  }

  // The row in place `k` of the order. Ask for each in turn; it is valid until the next.
  [[gnu::always_inline]] Context operator[](std::int64_t k) {
    if (contexts_.by_column) return from_part(k);
    if (k + kRowsAhead < count_) prefetch(contexts_[order_[k + kRowsAhead].row]);
    return contexts_[order_[k].row];
  }

 private:
  static constexpr std::int64_t kRowsAhead = 8;
  static constexpr std::int64_t kPartBytes = 32 << 20;
  static constexpr std::int64_t kMostParts = 4;

  // Hardware follows a longer row by itself.
  [[gnu::always_inline]] static void prefetch(const Context& x) {
    for (std::int64_t j = 0; j < std::min<std::int64_t>(x.size, 64); j += 8) {
      __builtin_prefetch(skip(x.values, x.dtype, j));
    }
    __builtin_prefetch(skip(x.values, x.dtype, x.size));
    if (x.indices) __builtin_prefetch(x.indices);
  }

  // A row of a dataframe lies in a cache line for each column. So one pass down the table copies
  // the rows of a whole part of the order.
  [[gnu::noinline]] Context from_part(std::int64_t k) {
    const std::int64_t width = contexts_.columns;
    if (k == part_end_) {
      part_end_ += part_rows_;
      for (std::int64_t i = 0; i < contexts_.rows; ++i) {
        const double* row = contexts_.by_column->row(i);  // skipping rows would be slower
        if (places_[i] < k || places_[i] >= part_end_) continue;
        std::copy_n(row, width, &part_[(places_[i] - k) * width]);
      }
    }
    Context x = offers_[order_[k].row];
    x.values = &part_[(k + part_rows_ - part_end_) * width];
    x.size = width;
    return x;
  }

  static Contexts without_features(Contexts contexts) {
    contexts.by_column = nullptr;
    contexts.columns = 0;
    return contexts;
  }

  const Contexts& contexts_;
  const std::vector<KeyedRow>& order_;
  const std::int64_t count_;

  // For a dataframe.
  const Contexts offers_ = without_features(contexts_);
  std::vector<std::int64_t> places_;  // of each row in the order
  Buffer<double> part_;
  std::int64_t part_rows_ = 0, part_end_ = 0;
};

}  // namespace fastcb
