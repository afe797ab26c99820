// The diagonal models for wide, sparse rows.
#include "fastcb/models/wide.hpp"

#include "bindings.hpp"

namespace fastcb::bindings {
namespace {

const Registration registration(kParts, [](py::module_& module) {
  module.def("is_wide", is_wide, py::arg("shape"));
  Class<WideModel, Model>(module, "WideModel")
      .def(py::init<Shape, Link, HalfLife>(), py::arg("shape"), py::arg("link"),
           py::arg("half_life"));
});

}  // namespace
}  // namespace fastcb::bindings
