// A learner's state as a dict of numpy arrays.
#pragma once

#include <string>
#include <utility>

#include "bindings.hpp"

namespace fastcb::bindings {

class DictStore final : public ArrayStore {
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

 private:
  static py::dtype dtype_of(ElementType type) {
    return py::dtype(type.kind + std::to_string(type.bytes));
  }

  py::dict arrays_;
};

template <class Stateful>
py::dict save_state(Stateful& object) {
  py::dict arrays;
  DictStore store(arrays);
  Archive archive(store, Archive::kSave);
  object.serialize(archive);
  return arrays;
}

template <class Stateful>
void load_state(Stateful& object, const py::dict& arrays) {
  DictStore store(arrays);
  Archive archive(store, Archive::kLoad);
  object.serialize(archive);
}

}  // namespace fastcb::bindings
