// State as named flat arrays, free of padding. A class lists its state once, in a `serialize`
// method that both saves and loads. Loading targets a newly built object, which the caller drops
// if anything is refused.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "fastcb/base/errors.hpp"
#include "fastcb/base/memory.hpp"

namespace fastcb {

// A saved array holds only finite numbers, so a missing feature is one that no feature can be.
inline constexpr double kSavedGap = 1e300;

// An element type as numpy spells it: kind 'f', 'i' or 'u', and a size in bytes.
struct ElementType {
  char kind;
  std::size_t bytes;

  template <class T>
  static constexpr ElementType of() {
    static_assert(std::is_arithmetic_v<T> && !std::is_same_v<T, bool>);
    return {std::is_floating_point_v<T> ? 'f' : std::is_signed_v<T> ? 'i' : 'u', sizeof(T)};
  }
};

// Where the arrays live; the host provides it.
class ArrayStore {
 public:
  virtual ~ArrayStore() = default;
  virtual void* create(const std::string& name, ElementType type, std::size_t size) = 0;
  // Offers an array that stays as it is while its learner is locked. A store that answers true
  // has taken it without a copy.
  virtual bool borrow(const std::string&, ElementType, const void*, std::size_t) { return false; }
  // The data and its number of elements. Refuses a missing array, or one of another type.
  virtual std::pair<const void*, std::size_t> find(const std::string& name, ElementType type) = 0;
};

class Archive {
 public:
  enum Direction { kSave, kLoad };

  Archive(ArrayStore& store, Direction direction, std::string prefix = "")
      : store_(store), direction_(direction), prefix_(std::move(prefix)) {}

  bool loading() const { return direction_ == kLoad; }

  // Saves or loads a member that has its own `serialize`, under "name.".
  template <class Part, class... Sizes>
  [[gnu::noinline]] void part(const std::string& name, Part& member, const Sizes&... sizes) {
    Archive nested(store_, direction_, prefix_ + name + ".");
    member.serialize(nested, sizes...);
  }

  template <class T>
  [[gnu::noinline]] void matrix(const std::string& name, T* data, std::size_t rows,
                                std::size_t columns, std::size_t stride) {
    if (!loading()) {
      T* saved =
          static_cast<T*>(store_.create(prefix_ + name, ElementType::of<T>(), rows * columns));
      for (std::size_t i = 0; i < rows; ++i) {
        std::copy_n(data + i * stride, columns, saved + i * columns);
      }
      return;
    }
    const auto [saved, size] = find<T>(name);
    require(size == rows * columns, name, "has the wrong size");
    // A piece at a time, so that the check leaves it in cache for the copy.
    constexpr std::size_t kPiece = 4096;
    for (std::size_t i = 0; i < rows; ++i) {
      for (std::size_t j = 0; j < columns; j += kPiece) {
        const std::size_t count = std::min(kPiece, columns - j);
        require(all_finite(saved + i * columns + j, count), name, "is not finite");
        std::copy_n(saved + i * columns + j, count, data + i * stride + j);
      }
    }
  }

  template <class T>
  void array(const std::string& name, T* data, std::size_t size) {
    matrix(name, data, 1, size, size);
  }

  template <class T>
  void value(const std::string& name, T& value) {
    array(name, &value, 1);
  }

  template <class T>
  void value(const std::string& name, T& value, double low, double high) {
    array(name, &value, 1);
    require(value >= low && value <= high, name, "is out of range");
  }

  // A number of rounds, rows or calls: not negative, and too small to overflow.
  void count(const std::string& name, std::int64_t& count) {
    value(name, count);
    require(count >= 0 && count < std::int64_t{1} << 60, name, "is out of range");
  }

  // A vector whose length is part of the state.
  template <class T, class Allocator>
  void vector(const std::string& name, std::vector<T, Allocator>& values) {
    if (loading()) values.resize(find<T>(name).second);
    array(name, values.data(), values.size());
  }

  // One member of each record.
  template <class Record, class T>
  void members(const std::string& name, std::vector<Record>& records, T Record::* member,
               double low, double high) {
    std::vector<T> values(records.size());
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = records[i].*member;
    array(name, values.data(), values.size());
    for (std::size_t i = 0; i < values.size() && loading(); ++i) {
      require(values[i] >= low && values[i] <= high, name, "is out of range");
      records[i].*member = values[i];
    }
  }

  template <class T>
  void history(const std::string& name, History<T>& rows) {
    if (loading()) rows.resize(find<T>(name).second / rows.width());
    const std::size_t size = rows.rows() * rows.width();
    if (loading() || !store_.borrow(prefix_ + name, ElementType::of<T>(), rows[0], size)) {
      array(name, rows[0], size);
    }
  }

  // Whatever native code will use as an index or a size must pass through here.
  void require(bool holds, const std::string& name, const char* fault) const {
    if (!holds && loading()) {
      refuse("the saved learner is damaged: its array '", prefix_ + name, "' ", fault);
    }
  }

 private:
  template <class T>
  std::pair<const T*, std::size_t> find(const std::string& name) {
    const auto [data, size] = store_.find(prefix_ + name, ElementType::of<T>());
    return {static_cast<const T*>(data), size};
  }

  // x - x is +0 or NaN. Gathering its bits, unlike a comparison, vectorises on every target.
  template <class T>
  static bool all_finite(const T* values, std::size_t size) {
    std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t> gathered = 0;
    if constexpr (std::is_floating_point_v<T>) {
      for (std::size_t i = 0; i < size; ++i) {
        const T difference = values[i] - values[i];
        decltype(gathered) bits;
        std::memcpy(&bits, &difference, sizeof bits);
        gathered |= bits;
      }
    }
    return gathered == 0;
  }

  ArrayStore& store_;
  Direction direction_;
  std::string prefix_;
};

}  // namespace fastcb
