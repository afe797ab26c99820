// The caller's view of a context, and the checked copy of it that learners work on.
#pragma once

#include <cstdint>

#include "fastcb/c_api.h"
#include "fastcb/kernels/isa.hpp"

namespace fastcb {
enum ReadFlags { kOutOfRange = 1, kChanged = 2 };
}

#define FASTCB_KERNEL_FILE "fastcb/kernels/input.inl"
#include "fastcb/kernels/each_isa.inl"

namespace fastcb {

using Context = fcb_context;

template <class T>
Context dense(const T* values, std::int64_t size, const std::uint8_t* available = nullptr) {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>);
  const fcb_dtype dtype = std::is_same_v<T, float> ? FCB_FLOAT32 : FCB_FLOAT64;
  return {values, size, dtype, 0, nullptr, available, nullptr};
}

// Calls `use` with `values` as a pointer to their real type.
template <class Use>
[[gnu::always_inline]] inline auto with_typed(const void* values, int dtype, Use use) {
  if (dtype == FCB_FLOAT32) return use(static_cast<const float*>(values));
  if (dtype != FCB_FLOAT64) refuse("dtype is ", dtype, "; pass FCB_FLOAT64 or FCB_FLOAT32");
  return use(static_cast<const double*>(values));
}

// Every container ends up here as the same float64 values, so no result can depend on it.
class Row {
 public:
  Row(int n_actions, int n_features)
      : n_actions_(n_actions), size_(n_features), values_(padded(n_features)) {}

  // Finite, and padded with zeros.
  const double* values() const { return values_.data(); }
  int size() const { return size_; }

  // A flag for each action, at least one of them set; null when all are on offer.
  const std::uint8_t* available() const { return available_; }

  // Never 0, and unchanged for as long as the values are. Work kept under a stamp spares `update`
  // from repeating what `choose` did.
  std::uint64_t stamp() const { return stamp_; }

  [[gnu::always_inline]] void read(const Context& x) {
    if (x.action_features) refuse("action_features was given, but this learner takes none");
    if (x.indices) {
      read_sparse(x);
    } else {
      read_dense(x);
    }
    available_ = x.available ? read_available(x.available) : nullptr;
  }

 private:
  [[gnu::always_inline]] void read_dense(const Context& x) {
    if (x.size != size_) {
      refuse("x has ", x.size, " features, but the learner has n_features=", size_,
             "; pass one value for each feature");
    }
    if (!x.values) refuse("x has no values; point it at ", size_, " features");
    const int flags = with_typed(x.values, x.dtype, [&](const auto* values) {
      return FASTCB_KERNEL(read_features(values, size_, values_.data()));
    });
    // A branch, not arithmetic: the round then need not wait for the flags.
    if (flags == 0) return;
    ++stamp_;
    if (flags & kOutOfRange) {
      for (int j = 0; j < size_; ++j) check_feature(j);
    }
  }

  // Repeated columns add up, as they do in SciPy.
  [[gnu::noinline]] void read_sparse(const Context& x) {
    ++stamp_;
    std::fill(values_.begin(), values_.end(), 0.0);
    with_typed(x.values, x.dtype, [&](const auto* values) {
      for (std::int64_t i = 0; i < x.size; ++i) {
        const int column = in_range("a column index of x", x.indices[i], 0, size_ - 1);
        values_[column] += values[i];
        check_feature(column);
      }
    });
  }

  [[gnu::noinline]] const std::uint8_t* read_available(const std::uint8_t* flags) {
    mask_.resize(padded(n_actions_));
    bool any = false;
    for (int a = 0; a < n_actions_; ++a) any |= mask_[a] = flags[a] != 0;
    if (!any) refuse("available offers no action; offer at least one");
    return mask_.data();
  }

  void check_feature(int column) const {
    if (!(std::fabs(values_[column]) <= kMaxFeatureMagnitude)) {
      refuse("x[", column, "] is ", values_[column], "; features must be finite and within +-",
             kMaxFeatureMagnitude, ", so fill in or rescale this one");
    }
  }

  int n_actions_;
  int size_;
  Buffer<double> values_;
  Buffer<std::uint8_t> mask_;
  const std::uint8_t* available_ = nullptr;
  std::uint64_t stamp_ = 1;
};

// The contexts of many rounds: a dense row-major matrix, or CSR when `row_starts` is set.
struct Contexts {
  const void* values = nullptr;
  fcb_dtype dtype = FCB_FLOAT64;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  const std::int64_t* row_starts = nullptr;
  const std::int32_t* indices = nullptr;
  const std::uint8_t* available = nullptr;
  std::int64_t available_stride = 0;  // 0 gives every round the same mask

  Context operator[](std::int64_t row) const {
    const std::int64_t start = row_starts ? row_starts[row] : row * columns;
    return {static_cast<const char*>(values) + start * (dtype == FCB_FLOAT32 ? 4 : 8),
            row_starts ? row_starts[row + 1] - start : columns,
            dtype,
            0,
            row_starts ? indices + start : nullptr,
            available ? available + row * available_stride : nullptr,
            nullptr};
  }
};

// A reward for each round and action, row-major.
struct RewardMatrix {
  const void* values = nullptr;
  fcb_dtype dtype = FCB_FLOAT64;

  double operator[](std::int64_t cell) const {
    return with_typed(values, dtype, [&](const auto* typed) -> double { return typed[cell]; });
  }
};

inline bool all_within(const void* values, int dtype, std::size_t size, double low, double high) {
  return with_typed(values, dtype, [&](const auto* typed) {
    return FASTCB_KERNEL(all_within(typed, size, low, high));
  });
}

}  // namespace fastcb
