// Storage: aligned buffers for the kernels, and histories that only grow.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>
#include <optional>
#include <vector>

namespace fastcb {

// Kernels read and write whole vectors, so their arrays are padded to a multiple of the widest
// one. The padding is the same for every instruction set.
inline constexpr std::size_t kPadding = 16;

constexpr std::size_t padded(std::size_t size) {
  return (size + kPadding - 1) / kPadding * kPadding;
}

template <class T>
struct CacheAligned {
  using value_type = T;
  static constexpr std::align_val_t kAlignment{64};

  CacheAligned() = default;
  template <class U>
  CacheAligned(const CacheAligned<U>&) {}

  T* allocate(std::size_t size) {
    void* data = ::operator new(size * sizeof(T), kAlignment);
#ifdef MADV_HUGEPAGE
    // As numpy does: faulting in small pages is most of the cost of a large buffer.
    if (size * sizeof(T) >= (2 << 20)) {
      const std::uintptr_t page = reinterpret_cast<std::uintptr_t>(data) & -4096;
      madvise(reinterpret_cast<void*>(page), size * sizeof(T), MADV_HUGEPAGE);
    }
#endif
    return static_cast<T*>(data);
  }
  void deallocate(T* data, std::size_t) { ::operator delete(data, kAlignment); }
  bool operator==(const CacheAligned&) const { return true; }
  bool operator!=(const CacheAligned&) const { return false; }
};

template <class T>
using Buffer = std::vector<T, CacheAligned<T>>;

// Rows of one width. It grows by realloc, which remaps large blocks instead of copying them, so
// resident memory follows the rows in use even while it grows.
template <class T>
class History {
 public:
  explicit History(std::size_t width) : width_(width) {}

  std::size_t rows() const { return rows_; }
  std::size_t width() const { return width_; }
  T* operator[](std::size_t row) { return data_.get() + row * width_; }
  const T* operator[](std::size_t row) const { return data_.get() + row * width_; }

  // Lets an owner of several histories run out of memory before it changes any of them.
  void reserve(std::size_t rows) {
    if (rows > room_) grow(rows);
  }

  // New rows hold no values yet.
  void resize(std::size_t rows) {
    reserve(rows);
    rows_ = rows;
  }

  template <class Source>
  void append(const Source* values) {
    resize(rows_ + 1);
    std::copy_n(values, width_, (*this)[rows_ - 1]);
  }

 private:
  struct Free {
    void operator()(T* data) const { std::free(data); }
  };

  // Holds memory that a long history must leave free, so that its learner can still be saved.
  struct Headroom {
    static constexpr std::size_t kBytes = 4 << 20;
    ~Headroom() {
      if (data != MAP_FAILED) munmap(data, kBytes);
    }
    void* const data = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  };

  // It grows before it is full, so that a shortage shows while a sixteenth is still there to use.
  [[gnu::noinline]] void grow(std::size_t rows) {
    std::optional<Headroom> headroom;
    const bool may_grow =
        rows * width_ * sizeof(T) < (1 << 20) || headroom.emplace().data != MAP_FAILED;
    for (const std::size_t step : {room_, room_ / 4, room_ / 16}) {
      const std::size_t room = std::max(rows, room_ + step), capacity = room + room / 16;
      void* grown = may_grow ? std::realloc(data_.get(), capacity * width_ * sizeof(T)) : nullptr;
      if (!grown) continue;
      data_.release();
      data_.reset(static_cast<T*>(grown));
      room_ = room;
      capacity_ = capacity;
      return;
    }
    room_ = capacity_;
    throw std::bad_alloc();
  }

  std::size_t width_;
  std::size_t rows_ = 0;
  std::size_t room_ = 0;  // the rows that fit before it grows
  std::size_t capacity_ = 0;
  std::unique_ptr<T, Free> data_;
};

}  // namespace fastcb
