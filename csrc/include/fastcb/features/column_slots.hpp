// Numbers for the columns of sparse rows, so that state kept for each column grows with those that
// were seen, however many there could be.
#pragma once

#include <cstdint>
#include <vector>

#include "fastcb/base/archive.hpp"

namespace fastcb {

// A number for each of some columns.
class ColumnMap {
 public:
  static constexpr std::int32_t kUnseen = -1;

  [[gnu::always_inline]] std::int32_t find(std::int32_t column) const {
    return table_[place(column)].number;
  }

  // Makes room for this many columns in all, and returns whether that has emptied the map.
  bool make_room(std::size_t count) {
    if (4 * count <= table_.size()) return false;
    int shift = shift_;
    while (std::size_t{1} << (64 - shift) < 4 * count) --shift;
    table_.assign(std::size_t{1} << (64 - shift), Entry{});
    shift_ = shift;
    return true;
  }

  // It follows `make_room`. Columns that are entered early are found soonest.
  void set(std::int32_t column, std::int32_t number) { table_[place(column)] = {column, number}; }

 private:
  struct Entry {
    std::int32_t column = 0, number = kUnseen;
  };

  // Fibonacci hashing spreads neighbouring columns evenly, and the table is at most a quarter full.
  std::size_t home(std::int32_t column) const {
    return static_cast<std::uint32_t>(column) * 0x9e3779b97f4a7c15u >> shift_;
  }

  [[gnu::always_inline]] std::size_t place(std::int32_t column) const {
    std::size_t at = home(column);
    while (__builtin_expect(table_[at].column != column, 0) && table_[at].number != kUnseen) {
      at = (at + 1) & (table_.size() - 1);
    }
    return at;
  }

  std::int64_t shift_ = 62;
  Buffer<Entry> table_ = Buffer<Entry>(4);
};

// Numbers columns in the order of their arrival.
class ColumnSlots {
 public:
  static constexpr std::int32_t kUnseen = ColumnMap::kUnseen;

  std::size_t size() const { return columns_.size(); }
  std::int32_t find(std::int32_t column) const { return slots_.find(column); }

  // The column must be unseen.
  void add(std::int32_t column) {
    if (size() == columns_.capacity()) columns_.reserve(2 * size() + 1);
    if (slots_.make_room(size() + 1)) {
      for (std::size_t slot = 0; slot < size(); ++slot) slots_.set(columns_[slot], slot);
    }
    slots_.set(column, size());
    columns_.push_back(column);
  }

  void serialize(Archive& archive, const char* name) {
    std::vector<std::int32_t> columns = columns_;
    archive.vector(name, columns);
    if (!archive.loading()) return;
    *this = ColumnSlots();
    for (const std::int32_t column : columns) {
      archive.require(find(column) == kUnseen, name, "names a column twice");
      add(column);
    }
  }

 private:
  ColumnMap slots_;
  std::vector<std::int32_t> columns_;
};

}  // namespace fastcb
