// A learner's state as a dict of numpy arrays.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "bindings.hpp"

namespace fastcb::bindings {

// An array of a learner's own, which Python may read in pieces while that learner is locked.
struct LentArray {
  py::dtype dtype;
  std::size_t size;
  std::weak_ptr<const char> data;

  py::bytes piece(std::size_t start, std::size_t most) const {
    const std::size_t bytes = size * dtype.itemsize();
    if (data.expired() || start > bytes) refuse("the learner no longer lends this array");
    return {data.lock().get() + start, std::min(most, bytes - start)};
  }
};

class DictStore : public ArrayStore {
 public:
  explicit DictStore(py::dict arrays) : arrays_(std::move(arrays)) {}

  void* create(const std::string& name, ElementType type, std::size_t size) override {
    py::array array(dtype_of(type), py::array::ShapeContainer{static_cast<py::ssize_t>(size)});
    arrays_[name.c_str()] = array;
    return array.mutable_data();
  }

  std::pair<const void*, std::size_t> find(const std::string& name, ElementType type) override {
    if (arrays_.contains(name) && py::isinstance<py::array>(arrays_[name.c_str()])) {
      const py::array array = arrays_[name.c_str()];
      const bool aligned = reinterpret_cast<std::uintptr_t>(array.data()) % type.bytes == 0;
      if (array.dtype().equal(dtype_of(type)) && aligned && (array.flags() & py::array::c_style)) {
        return {array.data(), array.size()};
      }
    }
    refuse("the saved learner is damaged: its array '", name, "' is missing or of the wrong type");
  }

 protected:
  static py::dtype dtype_of(ElementType type) {
    return py::dtype(type.kind + std::to_string(type.bytes));
  }

  py::dict arrays_;
};

// Copies all but the long histories.
class BorrowingStore final : public DictStore {
 public:
  using DictStore::DictStore;

  bool borrowed() const { return borrowed_; }

  bool borrow(const std::string& name, ElementType type, const void* data,
              std::size_t size) override {
    if (size * type.bytes < (1 << 20)) return false;
    const std::shared_ptr<const char> lent(lifetime_, static_cast<const char*>(data));
    arrays_[name.c_str()] = LentArray{dtype_of(type), size, lent};
    return borrowed_ = true;
  }

 private:
  std::shared_ptr<char> lifetime_ = std::make_shared<char>();
  bool borrowed_ = false;
};

// The state that `lend_state` has taken on this thread.
inline thread_local std::pair<const Runtime*, const py::dict*> lent_state;

inline py::dict save_state(Runtime& learner) {
  if (lent_state.first == &learner) return *lent_state.second;
  py::dict arrays;
  DictStore store(arrays);
  Archive archive(store, Archive::kSave);
  learner.serialize(archive);
  return arrays;
}

// Calls `use`, within which `save_state` gives each long history as a LentArray. Only if there is
// one does the learner stay locked meanwhile.
inline void lend_state(Runtime& learner, const py::function& use) {
  py::dict arrays;
  BorrowingStore store(arrays);
  Archive archive(store, Archive::kSave);
  const auto lend = [&] {
    struct Loan {
      ~Loan() { lent_state = outer; }
      decltype(lent_state) outer;
    } loan{std::exchange(lent_state, {&learner, &arrays})};
    call_python(use);
  };
  learner.serialize(archive, [&] {
    if (store.borrowed()) lend();
  });
  if (!store.borrowed()) lend();
}

inline void load_state(Runtime& learner, const py::dict& arrays) {
  DictStore store(arrays);
  Archive archive(store, Archive::kLoad);
  learner.serialize(archive);
}

}  // namespace fastcb::bindings
