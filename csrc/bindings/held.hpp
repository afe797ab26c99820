// A Python object that native code may own, call and drop without holding the GIL.
#pragma once

#include "bindings.hpp"

namespace fastcb::bindings {

class Held {
 public:
  explicit Held(py::object object) : object_(std::move(object)) {}
  Held(const Held&) = delete;
  ~Held() {
    const WithGil gil;
    object_ = py::object();
  }

  template <class Use>
  auto with_gil(Use use) const {
    const WithGil gil;
    return use(object_);
  }

 private:
  py::object object_;
};

}  // namespace fastcb::bindings
