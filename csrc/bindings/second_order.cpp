// The second-order models, and the rules that explore by their uncertainty.
#include "fastcb/models/second_order.hpp"

#include "bindings.hpp"
#include "fastcb/learners/uncertainty.hpp"
#include "fastcb/models/kernel.hpp"

namespace fastcb::bindings {
namespace {

template <class Rule>
void bind_rule(py::module_& module, const char* name) {
  const auto make = [](const Settings& settings, std::shared_ptr<Model> model, double alpha,
                       double min_prob) {
    return std::make_shared<Rule>(settings, model, typename Rule::Options{alpha, min_prob});
  };
  Class<Rule, ModelLearner>(module, name)
      .def(py::init(make), py::arg("settings"), py::arg("model"), py::arg("alpha"),
           py::arg("min_prob"));
}

// For the tests, which could not steer a model to any means and deviations that they like.
std::vector<double> largest_normal_chances(const std::vector<std::pair<double, double>>& normals) {
  LargestNormal largest(normals.size());
  std::vector<double> p(normals.size());
  for (std::size_t i = 0; i < p.size(); ++i) largest.add(i, normals[i].first, normals[i].second);
  largest.write_chances(p.data());
  return p;
}

const Registration models(kParts, [](py::module_& module) {
  Class<FullLogistic, Model>(module, "FullLogistic").def(py::init<Shape>(), py::arg("shape"));
  Class<Ridge, Model>(module, "Ridge")
      .def(py::init<Shape, std::optional<double>>(), py::arg("shape"), py::arg("penalty"));
  Class<KernelModel, Model>(module, "KernelModel")
      .def(py::init<Shape, std::int64_t>(), py::arg("shape"), py::arg("n_landmarks"));
});

const Registration learners(kLearners, [](py::module_& module) {
  bind_rule<LinUCB>(module, "LinUCB");
  bind_rule<LinTS>(module, "LinTS");
  module.def("largest_normal_chances", largest_normal_chances, py::arg("normals"));
});

}  // namespace
}  // namespace fastcb::bindings
