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
constexpr fcb_dtype dtype_of() {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>);
  return std::is_same_v<T, float> ? FCB_FLOAT32 : FCB_FLOAT64;
}

template <class T>
Context dense(const T* values, std::int64_t size) {
  Context x{};
  x.values = values;
  x.size = size;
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

// The checked rows of a round's candidate actions, still in the caller's memory.
struct Candidates {
  const void* rows = nullptr;
  int dtype = FCB_FLOAT64;
  std::uint64_t stamp = 0;  // never 0 once there are rows, and new with each call
};

// Every container ends up here as the same float64 values, so no result can depend on it.
class Row {
 public:
  explicit Row(int n_features) : size_(n_features), values_(padded(n_features)) {}

  // Finite, and padded with zeros.
  const double* values() const { return values_.data(); }
  int size() const { return size_; }

  // A flag for each action, at least one of them set; null when all are on offer.
  const std::uint8_t* available() const { return available_; }

  // For a learner with action features: a row for each action, but in an update the chosen one.
  const Candidates& candidates() const { return candidates_; }

  // Never 0, and unchanged for as long as the values are. Work kept under a stamp spares `update`
  // from repeating what `choose` did.
  std::uint64_t stamp() const { return stamp_; }

  [[gnu::always_inline]] void read(const Context& x) {
    if (x.indices) {
      read_sparse(x);
    } else {
      read_dense(x);
    }
  }

 private:
  friend class Catalogue;  // which sets what is on offer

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

  void check_feature(int column) const {
    if (!(std::fabs(values_[column]) <= kMaxFeatureMagnitude)) {
      refuse("x[", column, "] is ", values_[column], "; features must be finite and within +-",
             kMaxFeatureMagnitude, ", so fill in or rescale this one");
    }
  }

  int size_;
  Buffer<double> values_;
  const std::uint8_t* available_ = nullptr;
  Candidates candidates_;
  std::uint64_t stamp_ = 1;
};

}  // namespace fastcb
