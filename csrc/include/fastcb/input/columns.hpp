// A table that lies a column at a time, each in its own type, as a dataframe does.
//
// It is turned into rows a block at a time, in cache. Copying the whole table first would cost as
// much as the rounds do.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "fastcb/input/context.hpp"

namespace fastcb {

class Columns {
 public:
  explicit Columns(std::int64_t rows) : rows_(rows) {}

  std::int64_t rows() const { return rows_; }
  std::int64_t width() const { return columns_.size(); }

  // The first column with a value that no learner takes, or -1.
  std::int64_t first_faulty() const { return first_faulty_; }

  // `values` has one for each row, and must outlive this object.
  template <class T>
  void add(const T* values) {
    if constexpr (std::is_floating_point_v<T>) {
      if (first_faulty_ < 0 && !all_features(values, dtype_of<T>(), rows_)) {
        first_faulty_ = width();
      }
    }
    columns_.push_back({values, copy<T>});
  }

  // Valid until the next call. A pass in order is fastest, and a look elsewhere does not upset it.
  [[gnu::always_inline]] const double* row(std::int64_t index) {
    if (index < first_ || index >= end_) return fetch(index);
    return &block_[(index - first_) * stride_];
  }

 private:
  static constexpr std::int64_t kLineBytes = 64;

  // Asks ahead for the next run, since hardware cannot follow so many streams.
  template <class T>
  static void copy(const void* column, std::int64_t first, std::int64_t count, double* out,
                   std::int64_t stride) {
    const T* values = static_cast<const T*>(column) + first;
    const std::uintptr_t next = reinterpret_cast<std::uintptr_t>(values + count);
    for (std::size_t byte = 0; byte < count * sizeof(T); byte += kLineBytes) {
      __builtin_prefetch(reinterpret_cast<const void*>(next + byte), 0, 2);
    }
#pragma GCC unroll 8
    for (std::int64_t i = 0; i < count; ++i) out[i * stride] = values[i];
  }

  [[gnu::noinline]] const double* fetch(std::int64_t index) {
    // An odd number of cache lines spreads a column's cells over the cache's sets.
    stride_ = ((width() + 7) / 8 | 1) * 8;
    const std::int64_t most = std::clamp<std::int64_t>(3072 / stride_, 16, 128);
    block_.resize((most + 1) * stride_);
    const bool in_order = index == end_ || (index == 0 && end_ == rows_);
    const std::int64_t count = in_order ? std::min(most, rows_ - index) : 1;
    double* const out = &block_[in_order ? 0 : most * stride_];
    for (std::int64_t j = 0; j < width(); ++j) {
      columns_[j].copy(columns_[j].values, index, count, out + j, stride_);
    }
    if (in_order) first_ = index, end_ = index + count;
    return out;
  }

  struct Column {
    const void* values;
    decltype(&Columns::copy<double>) copy;
  };

  std::int64_t rows_;
  std::vector<Column> columns_;
  std::int64_t first_faulty_ = -1;
  Buffer<double> block_;  // the rows from `first_` to `end_`, and room for one other
  std::int64_t first_ = 0, end_ = 0, stride_ = 0;
};

}  // namespace fastcb
