// The caller's view of a context, and the checked copy of it that learners work on.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <vector>

#include "fastcb/c_api.h"
#include "fastcb/simd/isa.hpp"

namespace fastcb {
enum ReadFlags { kOutOfRange = 1, kChanged = 2 };
}

#define FASTCB_KERNEL_FILE "fastcb/input/input.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

using Context = fcb_context;

template <class T>
constexpr fcb_dtype dtype_of() {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>);
  return std::is_same_v<T, float> ? FCB_FLOAT32 : FCB_FLOAT64;
}

template <class T>
Context dense(const T* values, std::int64_t size) {
  Context x = fcb_dense(nullptr, size);
  x.values = values;
  x.dtype = dtype_of<T>();
  return x;
}

// Calls `use` with `values` as a pointer to their real type.
template <class Use>
[[gnu::always_inline]] inline auto with_typed(const void* values, int dtype, Use use) {
  if (dtype == FCB_FLOAT32) return use(static_cast<const float*>(values));
  if (dtype != FCB_FLOAT64) refuse("dtype is ", dtype, "; pass FCB_FLOAT64 or FCB_FLOAT32");
  return use(static_cast<const double*>(values));
}

inline const void* skip(const void* values, int dtype, std::int64_t count) {
  return static_cast<const char*>(values) + count * (dtype == FCB_FLOAT32 ? 4 : 8);
}

inline bool all_within(const void* values, int dtype, std::size_t size, double low, double high) {
  return with_typed(values, dtype, [&](const auto* typed) {
    return FASTCB_KERNEL(all_within(typed, size, low, high));
  });
}

// A feature is within the limit, or else NaN, which means that it is missing.
inline bool is_feature(double value) { return !(std::fabs(value) > kMaxFeatureMagnitude); }

inline bool all_features(const void* values, int dtype, std::size_t size) {
  return with_typed(values, dtype,
                    [&](const auto* typed) { return FASTCB_KERNEL(all_features(typed, size)); });
}

// Whether each is greater than the one before, and all are below `width` and not negative.
inline bool columns_rise(const std::int32_t* columns, std::size_t size, std::int64_t width) {
  int faults = size && (columns[0] < 0 || columns[size - 1] >= width);
  for (std::size_t i = 1; i < size; ++i) faults |= columns[i] <= columns[i - 1];
  return !faults;
}

// The checked rows of a round's candidate actions, still in the caller's memory.
struct Candidates {
  const void* rows = nullptr;  // a row-major matrix if dense, and otherwise fcb_sparse_rows
  int dtype = FCB_FLOAT64;
  std::int64_t width = 0;
  std::uint64_t stamp = 0;  // never 0 once there are rows, and new with each call

  static Candidates of(const Context& x, std::uint64_t stamp = 0) {
    return {x.action_features, x.action_dtype, x.n_action_features, stamp};
  }

  bool dense() const { return dtype != FCB_SPARSE_ROW; }

  // Where `rows` would point if they began at this one.
  const void* from(std::int64_t index) const {
    if (dense()) return skip(rows, dtype, index * width);
    return static_cast<const fcb_sparse_row*>(rows) + index;
  }

  // A sparse one has rising columns, and may hold zeros.
  Context operator[](std::int64_t index) const {
    if (!dense()) {
      const auto& row = *static_cast<const fcb_sparse_row*>(from(index));
      return fcb_sparse(row.values, row.indices, row.size);
    }
    Context x{};
    x.values = from(index);
    x.size = width;
    x.dtype = dtype;
    return x;
  }
};

// A row's values that are not zero, by ascending column.
struct Nonzeros {
  std::vector<std::int32_t> columns;
  std::vector<double> values;

  void resize(std::size_t size) {
    values.reserve(size);  // so that a lack of memory leaves the two of one length
    columns.resize(size);
    values.resize(size);
  }
};

// What an action is worth, as a line in its reward on the unit scale.
struct Worth {
  double slope, offset;
};

// The few actions that a round is narrowed to, in rising order. Its size is 0 if it is not.
struct Shortlist {
  const std::int64_t* actions = nullptr;
  int size = 0;
};

// Every container ends up here as the same float64 values, so no result can depend on it. A row is
// kept in the form in which it came, and the other form is made only for a learner that asks.
class Row {
 public:
  explicit Row(int n_features) : size_(n_features) {}

  // Finite or NaN, and padded with zeros.
  const double* values() const {
    if (__builtin_expect(!has_values_, 0)) spread();
    return values_.data();
  }

  const Nonzeros& nonzeros() const {
    if (nonzeros_stamp_ != stamp_) gather();
    return nonzeros_;
  }

  int size() const { return size_; }

  // Whether `values` is at hand, without the cost of making it.
  bool has_values() const { return has_values_; }

  // For a reader that has no way to do without a feature.
  void require_complete(const char* reader) const {
    const double* x = values();
    if (all_within(x, FCB_FLOAT64, size_, -kMaxFeatureMagnitude, kMaxFeatureMagnitude)) return;
    const auto gap = std::find_if(x, x + size_, [](double value) { return std::isnan(value); });
    refuse("x[", gap - x, "] is nan, but ", reader, " takes no missing features; fill it in");
  }

  // A flag for each action, at least one of them set; null when all are on offer.
  const std::uint8_t* available() const { return available_; }

  // Where there is one, a rule's action `a` stands for `actions[a]`, in flags and worths too.
  Shortlist shortlist() const { return shortlist_; }

  // For a learner with action features: a row for each action, but in an update the chosen one.
  const Candidates& candidates() const { return candidates_; }

  // One for each action, if a choice came with values or costs; null in an update.
  const Worth* worths() const { return worths_; }

  // Never 0, and unchanged for as long as the values are. Work kept under a stamp spares `update`
  // from repeating what `choose` did.
  std::uint64_t stamp() const { return stamp_; }

  [[gnu::always_inline]] void read(const Context& x) {
    if (x.indices) {
      read_sparse(x.indices, x.values, x.dtype, x.size);
    } else {
      read_dense(x);
    }
  }

 private:
  friend class Catalogue;  // which sets what is on offer
  friend class Accounts;   // and what that is worth

  [[gnu::always_inline]] void read_dense(const Context& x) {
    if (x.size != size_) {
      refuse("x has ", x.size, " features, but the learner has n_features=", size_,
             "; pass one value for each feature");
    }
    if (!x.values) refuse("x has no values; point it at ", size_, " features");
    if (__builtin_expect(!has_values_, 0)) spread();
    const int flags = with_typed(x.values, x.dtype, [&](const auto* values) {
      return FASTCB_KERNEL(read_features(values, size_, values_.data()));
    });
    // A branch, not arithmetic: the round then need not wait for the flags.
    if (flags == 0) return;
    ++stamp_;
    if (flags & kOutOfRange) {
      for (int j = 0; j < size_; ++j) check_feature(j, values_[j]);
    }
  }

  [[gnu::noinline]] void read_sparse(const std::int32_t* columns, const void* untyped, int dtype,
                                     std::int64_t count) {
    const std::size_t size = in_range("the number of values in x", count, 0, INT32_MAX);
    if (size && !untyped) refuse("x has no values; point it at one for each of its indices");
    with_typed(untyped, dtype, [&](const auto* values) {
      const bool comparable = nonzeros_stamp_ == stamp_ && size == nonzeros_.columns.size() &&
                              std::equal(columns, columns + size, nonzeros_.columns.begin());
      nonzeros_.resize(size);
      if (!comparable) std::copy_n(columns, size, nonzeros_.columns.begin());
      const int flags = FASTCB_KERNEL(read_nonzeros(values, size, nonzeros_.values.data()));
      if (!comparable || flags & kChanged) {
        nonzeros_stamp_ = ++stamp_;
        has_values_ = false;
      }
      if (flags & kOutOfRange || !columns_rise(nonzeros_.columns.data(), size, size_))
        read_untidy(columns, values, size);
    });
  }

  // Repeated columns add up in their own type and order, as they do in SciPy's `toarray`.
  template <class T>
  [[gnu::noinline]] void read_untidy(const std::int32_t* columns, const T* values,
                                     std::size_t size) {
    nonzeros_.resize(0);  // whatever is refused below, those kept so far are valid
    nonzeros_stamp_ = ++stamp_;
    has_values_ = false;
    order_.resize(size);
    for (std::size_t i = 0; i < size; ++i) {
      const std::uint64_t column = in_range("a column index of x", columns[i], 0, size_ - 1);
      order_[i] = column << 32 | i;
    }
    std::sort(order_.begin(), order_.end());
    for (std::size_t i = 0; i < size;) {
      const std::uint64_t column = order_[i] >> 32;
      T sum = 0;
      for (; i < size && order_[i] >> 32 == column; ++i) {
        const T value = values[order_[i] & UINT32_MAX];
        if (std::isinf(value)) check_feature(column, value);  // two might add up to NaN
        sum += value;
      }
      check_feature(column, sum);
      if (sum == 0) continue;
      nonzeros_.columns.push_back(column);
      nonzeros_.values.push_back(sum);
    }
  }

  [[gnu::noinline]] void spread() const {
    values_.assign(padded(size_), 0.0);
    for (std::size_t i = 0; i < nonzeros_.columns.size(); ++i) {
      values_[nonzeros_.columns[i]] = nonzeros_.values[i];
    }
    has_values_ = true;
  }

  [[gnu::noinline]] void gather() const {
    nonzeros_.resize(FASTCB_KERNEL(count_nonzeros(values_.data(), values_.size())));
    FASTCB_KERNEL(gather_nonzeros(values_.data(), values_.size(), nonzeros_.columns.data(),
                                  nonzeros_.values.data()));
    nonzeros_stamp_ = stamp_;
  }

  static void check_feature(int column, double value) {
    if (is_feature(value)) return;
    refuse("x[", column, "] is ", value, "; features must be within +-", kMaxFeatureMagnitude,
           ", so rescale this one, or pass NaN if it is missing");
  }

  int size_;
  mutable bool has_values_ = false;
  mutable Buffer<double> values_;
  const std::uint8_t* available_ = nullptr;
  Shortlist shortlist_;
  const Worth* worths_ = nullptr;
  Candidates candidates_;
  std::uint64_t stamp_ = 1;
  mutable std::uint64_t nonzeros_stamp_ = 1;
  mutable Nonzeros nonzeros_;
  std::vector<std::uint64_t> order_;  // scratch: a column above a position
};

}  // namespace fastcb
