// An order for a set of rows that looks random, and depends on their values alone. So a batch
// teaches the same however it was sorted, and draws nothing from the learner's stream.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <vector>

#include "fastcb/input/context.hpp"

#define FASTCB_KERNEL_FILE "fastcb/runtime/fingerprint.inl"
#include "fastcb/simd/each_isa.inl"

namespace fastcb {

// A hash of a row's fields, which is the same for dense and sparse, float32 and float64.
class Fingerprint {
 public:
  std::uint64_t value() const { return hash_; }

  void add(double value) { add(&value, 1); }

  // Without `columns` the values are dense.
  template <class T>
  void add(const T* values, std::size_t size, const std::int32_t* columns = nullptr) {
    const std::uint64_t sum = size < 8 || columns
                                  ? baseline::hash_values(values, columns, size)
                                  : FASTCB_KERNEL(hash_values(values, nullptr, size));
    hash_ = baseline::scramble(hash_ + sum + 1);
  }

  // A sparse row must name each column once.
  void add(const Context& x) {
    with_typed(x.values, x.dtype, [&](const auto* values) { add(values, x.size, x.indices); });
  }

 private:
  std::uint64_t hash_ = 0;
};

struct KeyedRow {
  std::uint64_t key;
  std::int64_t row;
};

namespace row_order_detail {

// Keys are spread evenly or equal, so sorting by their top bits leaves little to do. That goes a
// few bits at a time, which keeps the places being written in cache.
inline void sort_by_key(KeyedRow* rows, KeyedRow* spare, std::size_t size, int bits_left = 64) {
  if (size <= 16 || bits_left <= 16) {
    return std::sort(rows, rows + size, [](KeyedRow a, KeyedRow b) { return a.key < b.key; });
  }
  const std::uint64_t first = rows->key;
  if (std::all_of(rows, rows + size, [&](KeyedRow each) { return each.key == first; })) return;
  const int bits = std::min(63 - __builtin_clzll(size), 10), shift = bits_left - bits;
  const std::size_t buckets = std::size_t{1} << bits;
  const auto bucket = [&](KeyedRow each) { return each.key >> shift & (buckets - 1); };
  std::size_t next[1025];
  std::fill_n(next, buckets + 1, 0);
  for (std::size_t i = 0; i < size; ++i) ++next[bucket(spare[i] = rows[i]) + 1];
  std::partial_sum(next, next + buckets, next);
  for (std::size_t i = 0; i < size; ++i) rows[next[bucket(spare[i])]++] = spare[i];
  for (std::size_t b = 0, start = 0; b < buckets; start = next[b++]) {
    if (next[b] - start > 1) sort_by_key(rows + start, spare, next[b] - start, shift);
  }
}

// Rows with one key may differ in their details. This shuffles them from a fixed order.
template <class Details>
void shuffle_equal_rows(KeyedRow* rows, std::size_t size, Details details) {
  const auto less = [&](KeyedRow a, KeyedRow b) { return details(a.row) < details(b.row); };
  if (!std::is_sorted(rows, rows + size, less)) std::sort(rows, rows + size, less);
  for (std::size_t k = 1; k < size; ++k) {
    std::swap(rows[k], rows[baseline::scramble(rows->key - k) % (k + 1)]);
  }
}

// Equal rows would come in one run. Of n, each goes to a place in its own nth of the order instead.
// Returns whether any key changed.
template <class Details>
bool spread_equal_rows(std::vector<KeyedRow>& rows, Details details) {
  bool changed = false;
  for (std::size_t start = 0, end = 0; start < rows.size(); start = end) {
    const std::uint64_t key = rows[start].key;
    while (end < rows.size() && rows[end].key == key) ++end;
    if (end - start == 1) continue;
    shuffle_equal_rows(&rows[start], end - start, details);
    const std::uint64_t share = UINT64_MAX / (end - start);
    for (std::size_t k = 0; k < end - start; ++k) {
      rows[start + k].key = k * share + baseline::scramble(key + k) % share;
    }
    changed = true;
  }
  return changed;
}

}  // namespace row_order_detail

// Takes rows keyed by their fingerprints, and puts them in the order in which to learn them.
// `details(row)` only breaks ties, so it moves no row past one with another fingerprint.
template <class Details>
void shuffle_by_value(std::vector<KeyedRow>& rows, Details details) {
  using namespace row_order_detail;
  std::vector<KeyedRow> spare(rows.size());
  sort_by_key(rows.data(), spare.data(), rows.size());
  if (spread_equal_rows(rows, details)) sort_by_key(rows.data(), spare.data(), rows.size());
}

}  // namespace fastcb
