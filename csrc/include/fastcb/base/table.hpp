// A matrix that gains rows and columns. Growing is split in two, so that an owner of several tables
// can run out of memory before it has changed any: `reserve` may throw, and the rest cannot.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "fastcb/base/archive.hpp"
#include "fastcb/base/limits.hpp"

namespace fastcb {

// New columns among the old ones, which keep their order: column i moves to `places[i]`.
struct Insertion {
  std::vector<std::size_t> places;
  std::size_t width;
};

// Rows are padded with zeros. If they are not, a vector that is read at the end of one runs on into
// the next, and the last is followed by zeros.
template <class T, bool Padded = true>
class Table {
 public:
  explicit Table(std::size_t rows = 0, std::size_t width = 0) { reset(rows, width); }

  std::size_t rows() const { return rows_; }
  std::size_t width() const { return width_; }
  std::size_t stride() const { return stride_; }
  T* operator[](std::size_t row) { return cells_.data() + row * stride_; }
  const T* operator[](std::size_t row) const { return cells_.data() + row * stride_; }

  void reserve(std::size_t rows, std::size_t width) {
    check_state_size("the model", 1.0 * sizeof(T) * rows * stride_for(width));
    const std::size_t size = rows * stride_for(width) + kPadding;
    if (size > cells_.capacity()) cells_.reserve(std::max(size, cells_.capacity() * 2));
  }

  // Leaves only zeros.
  void reset(std::size_t rows, std::size_t width) {
    reserve(rows, width);
    rows_ = rows, width_ = width, stride_ = stride_for(width);
    cells_.assign(rows * stride_ + kPadding, 0);
  }

  void add_rows_up_to(std::size_t rows) {
    reserve(rows, width_);
    rows_ = std::max(rows, rows_);
    cells_.resize(rows_ * stride_ + kPadding);
  }

  void insert(const Insertion& insertion, T fresh = 0) {
    spread(insertion.width, fresh, [&](std::size_t i) { return insertion.places[i]; });
  }

  // Adds columns at the end.
  void widen(std::size_t width, T fresh = 0) {
    spread(width, fresh, [](std::size_t i) { return i; });
  }

  // For a table of one row.
  void narrow(std::size_t width) {
    std::fill(cells_.begin() + width, cells_.end(), 0);
    width_ = width, stride_ = stride_for(width);
  }

  // Saves or loads `count` rows, of a table that already has its size.
  void serialize(Archive& archive, const std::string& name, std::size_t first, std::size_t count) {
    archive.matrix(name, (*this)[first], count, width_, stride_);
  }

  bool all_within(std::size_t first, std::size_t count, double low, double high) const {
    bool within = true;
    for (std::size_t row = first; row < first + count; ++row) {
      const T* cells = (*this)[row];
      for (std::size_t j = 0; j < width_; ++j) within &= (cells[j] >= low) & (cells[j] <= high);
    }
    return within;
  }

  void serialize(Archive& archive, const std::string& name, std::size_t first, std::size_t count,
                 double low, double high) {
    serialize(archive, name, first, count);
    if (archive.loading()) {
      archive.require(all_within(first, count, low, high), name, "is out of range");
    }
  }

 private:
  static std::size_t stride_for(std::size_t width) { return Padded ? padded(width) : width; }

  template <class PlaceOf>
  void spread(std::size_t width, T fresh, PlaceOf place_of) {
    const std::size_t stride = stride_for(width);
    cells_.resize(rows_ * stride + kPadding);
    // From the end, since every cell moves that way.
    for (std::size_t row = rows_; row-- > 0;) {
      T* const to = cells_.data() + row * stride;
      std::fill(to + width, to + stride, 0);
      for (std::size_t place = width, i = width_; place-- > 0;) {
        to[place] = i > 0 && place_of(i - 1) == place ? (*this)[row][--i] : fresh;
      }
    }
    width_ = width, stride_ = stride;
  }

  std::size_t rows_ = 0, width_ = 0, stride_ = 0;
  Buffer<T> cells_;
};

}  // namespace fastcb
