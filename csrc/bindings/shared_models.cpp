// The models for action features.
#include "bindings.hpp"
#include "fastcb/models/shared_diagonal.hpp"
#include "fastcb/models/shared_second_order.hpp"

namespace fastcb::bindings {
namespace {

const Registration models(kParts, [](py::module_& module) {
  Class<SharedDiagonal, Model>(module, "SharedDiagonal")
      .def(py::init<Shape, Link, HalfLife>(), py::arg("shape"), py::arg("link"),
           py::arg("half_life"));
  Class<SharedSecondOrder, Model>(module, "SharedSecondOrder")
      .def(py::init<Shape, Link, std::optional<double>, HalfLife>(), py::arg("shape"),
           py::arg("link"), py::arg("penalty"), py::arg("half_life"));
});

}  // namespace
}  // namespace fastcb::bindings
