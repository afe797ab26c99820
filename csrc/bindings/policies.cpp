// The listed and linear policy classes.
#include "bindings.hpp"
#include "fastcb/policies/advice.hpp"
#include "fastcb/policies/linear.hpp"
#include "fastcb/policies/linear_set.hpp"
#include "fastcb/policies/table.hpp"

namespace fastcb::bindings {
namespace {

using namespace policies;

std::shared_ptr<Table> make_table(Shape shape, const Array<Action>& table) {
  return std::make_shared<Table>(shape, table.data(), table.shape(0), table.shape(1));
}

std::shared_ptr<LinearSet> make_linear_set(Shape shape, const Array<double>& weights) {
  if (weights.shape(1) != shape.n_actions || weights.shape(2) != shape.n_features) {
    refuse("weights is for ", weights.shape(1), " actions and ", weights.shape(2),
           " features, but the learner has n_actions=", shape.n_actions,
           " and n_features=", shape.n_features, "; pass the shape (N, n_actions, n_features)");
  }
  return std::make_shared<LinearSet>(shape, weights.data(), weights.shape(0));
}

const Registration registration(kParts, [](py::module_& module) {
  Class<Table, FiniteClass>(module, "Table")
      .def(py::init(&make_table), py::arg("shape"), py::arg("table"));
  Class<LinearSet, FiniteClass>(module, "LinearSet")
      .def(py::init(&make_linear_set), py::arg("shape"), py::arg("weights"));
  Class<Advice, FiniteClass>(module, "Advice")
      .def(py::init<Shape, std::int64_t>(), py::arg("shape"), py::arg("n"));
  Class<Linear, PolicyClass>(module, "LinearPolicies")
      .def(py::init<Shape, double, bool>(), py::arg("shape"), py::arg("ridge"), py::arg("denoise"));
});

}  // namespace
}  // namespace fastcb::bindings
