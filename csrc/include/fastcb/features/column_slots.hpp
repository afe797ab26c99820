// Numbers the columns of sparse rows in the order of their arrival, so that state kept for each
// column grows with those that were seen, however many there could be.
#pragma once

#include <cstdint>
#include <vector>

#include "fastcb/base/archive.hpp"

namespace fastcb {

class ColumnSlots {
 public:
  static constexpr std::int32_t kUnseen = -1;

  std::size_t size() const { return columns_.size(); }

  // In the order of their slots.
  const std::vector<std::int32_t>& columns() const { return columns_; }

  std::int32_t find(std::int32_t column) const {
    // The first two places settle most searches, with a single branch that is easy to guess.
    const Entry* entry = &table_[home(column)];
    entry += (entry->column != column) & (entry->slot != kUnseen);
    const bool settled = (entry->column == column) | (entry->slot == kUnseen);
    return __builtin_expect(settled, 1) ? entry->slot : table_[place(column)].slot;
  }

  void prefetch(std::int32_t column) const { __builtin_prefetch(&table_[home(column)]); }

  // After this, `add` allocates nothing until there are `count` columns.
  void reserve(std::size_t count) {
    if (4 * count < table_.size()) return;
    int bits = bits_;
    while (std::size_t{1} << bits < 4 * count) ++bits;
    columns_.reserve(std::size_t{1} << (bits - 2));
    table_.assign((std::size_t{1} << bits) + 1, Entry{});
    bits_ = bits;
    for (std::size_t slot = 0; slot < size(); ++slot) enter(columns_[slot], slot);
  }

  // The column must be unseen.
  std::int32_t add(std::int32_t column) {
    reserve(size() + 1);
    enter(column, size());
    columns_.push_back(column);
    return size() - 1;
  }

  void serialize(Archive& archive, const char* name) {
    std::vector<std::int32_t> columns = columns_;
    archive.vector(name, columns);
    if (!archive.loading()) return;
    *this = ColumnSlots();
    reserve(columns.size());
    for (const std::int32_t column : columns) {
      archive.require(find(column) == kUnseen, name, "names a column twice");
      add(column);
    }
  }

 private:
  struct Entry {
    std::int32_t column = 0, slot = kUnseen;
  };

  // Fibonacci hashing spreads neighbouring columns evenly, and the table is at most a quarter full.
  // It has one place more than there are homes.
  std::size_t home(std::int32_t column) const {
    return static_cast<std::uint32_t>(column) * 0x9e3779b97f4a7c15u >> (64 - bits_);
  }

  std::size_t place(std::int32_t column) const {
    std::size_t at = home(column);
    while (table_[at].column != column && table_[at].slot != kUnseen) {
      at = at + 1 == table_.size() ? 0 : at + 1;
    }
    return at;
  }

  void enter(std::int32_t column, std::int32_t slot) { table_[place(column)] = {column, slot}; }

  int bits_ = 2;
  Buffer<Entry> table_ = Buffer<Entry>(5);
  std::vector<std::int32_t> columns_;
};

}  // namespace fastcb
