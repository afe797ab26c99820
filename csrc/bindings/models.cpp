// The models of rewards.
#include "bindings.hpp"
#include "fastcb/models/advised.hpp"
#include "fastcb/models/averages.hpp"
#include "fastcb/models/kernel.hpp"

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

template <class Solver>
void bind_solver(py::module_& module, const char* name) {
  module.def(name, make_regression<Solver>, py::arg("shape"), py::arg("link"), py::arg("half_life"),
             py::arg("penalty") = py::none());
}

const Registration model_kinds(kParts, [](py::module_& module) {
  bind_solver<DiagonalSolver>(module, "diagonal_model");
  bind_solver<FullSolver>(module, "full_model");
  module.def(
      "advised_model",
      [](Shape shape, HalfLife half_life, std::int64_t n_units, std::int64_t memory, double effort,
         bool trees) { return make_advised(shape, half_life, {n_units, memory, effort, trees}); },
      py::arg("shape"), py::arg("half_life"), py::arg("n_units"), py::arg("memory"),
      py::arg("effort"), py::arg("trees"));
  Class<models::Averages, Model>(module, "Averages")
      .def(py::init<Shape, std::int64_t>(), py::arg("shape"), py::arg("cells"));
  Class<KernelModel, Model>(module, "KernelModel")
      .def(py::init<Shape, std::int64_t, HalfLife>(), py::arg("shape"), py::arg("n_landmarks"),
           py::arg("half_life"));
});

}  // namespace
}  // namespace fastcb::bindings
