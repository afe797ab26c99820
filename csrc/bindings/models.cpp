// The models of rewards.
#include "bindings.hpp"
#include "fastcb/models/averages.hpp"
#include "fastcb/models/diagonal.hpp"
#include "fastcb/models/kernel.hpp"
#include "fastcb/models/second_order.hpp"
#include "fastcb/models/shared_diagonal.hpp"
#include "fastcb/models/shared_second_order.hpp"
#include "fastcb/models/wide.hpp"

namespace fastcb::bindings {
namespace {

const Registration model_bases(kBases, [](py::module_& module) {
  Class<Model>(module, "Model");
  py::class_<HalfLife>(module, "HalfLife")
      .def(py::init<std::optional<double>>(), py::arg("updates"));
  py::enum_<Link>(module, "Link")
      .value("identity", Link::kIdentity)
      .value("logistic", Link::kLogistic);
});

const Registration model_kinds(kParts, [](py::module_& module) {
  Class<DiagonalModel, Model>(module, "DiagonalModel")
      .def(py::init<Shape, Link, HalfLife>(), py::arg("shape"), py::arg("link"),
           py::arg("half_life"));
  Class<models::Averages, Model>(module, "Averages")
      .def(py::init<Shape, std::int64_t>(), py::arg("shape"), py::arg("cells"));
  Class<FullLogistic, Model>(module, "FullLogistic")
      .def(py::init<Shape, HalfLife>(), py::arg("shape"), py::arg("half_life"));
  Class<Ridge, Model>(module, "Ridge")
      .def(py::init<Shape, std::optional<double>, HalfLife>(), py::arg("shape"), py::arg("penalty"),
           py::arg("half_life"));
  Class<KernelModel, Model>(module, "KernelModel")
      .def(py::init<Shape, std::int64_t, HalfLife>(), py::arg("shape"), py::arg("n_landmarks"),
           py::arg("half_life"));
  module.def("is_wide", is_wide, py::arg("shape"));
  Class<WideModel, Model>(module, "WideModel")
      .def(py::init<Shape, Link, HalfLife>(), py::arg("shape"), py::arg("link"),
           py::arg("half_life"));
  Class<SharedDiagonal, Model>(module, "SharedDiagonal")
      .def(py::init<Shape, Link, HalfLife>(), py::arg("shape"), py::arg("link"),
           py::arg("half_life"));
  Class<SharedSecondOrder, Model>(module, "SharedSecondOrder")
      .def(py::init<Shape, Link, std::optional<double>, HalfLife>(), py::arg("shape"),
           py::arg("link"), py::arg("penalty"), py::arg("half_life"));
});

}  // namespace
}  // namespace fastcb::bindings
