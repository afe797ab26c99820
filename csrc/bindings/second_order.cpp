// The second-order models, and the rules that explore by their uncertainty.
#include "fastcb/models/second_order.hpp"

#include "bindings.hpp"
#include "fastcb/learners/uncertainty.hpp"
#include "fastcb/models/kernel.hpp"

namespace fastcb::bindings {
namespace {

template <class Rule>
void bind_rule(py::module_& module, const char* name) {
  const auto make = [](const Settings& settings, std::shared_ptr<Model> model,
                       std::optional<double> alpha, double min_prob) {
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

// For the tests, since the bandit learners pass no weights. Teaches action 0 each (x, reward,
// weight), and returns its score and variance at that x afterwards.
std::vector<std::pair<float, float>> learn_weighted(
    Model& model, const std::vector<std::tuple<std::vector<double>, double, double>>& rounds) {
  Row row(model.shape().n_features);
  std::vector<std::pair<float, float>> beliefs;
  for (const auto& [x, reward, weight] : rounds) {
    row.read(dense(x.data(), x.size()));
    model.learn(row, 0, reward, weight);
    const float variance = model.variance(row, 0);
    beliefs.emplace_back(model.scores(row)[0], variance);
  }
  return beliefs;
}

const Registration models(kParts, [](py::module_& module) {
  Class<FullLogistic, Model>(module, "FullLogistic")
      .def(py::init<Shape, HalfLife>(), py::arg("shape"), py::arg("half_life"));
  Class<Ridge, Model>(module, "Ridge")
      .def(py::init<Shape, std::optional<double>, HalfLife>(), py::arg("shape"), py::arg("penalty"),
           py::arg("half_life"));
  Class<KernelModel, Model>(module, "KernelModel")
      .def(py::init<Shape, std::int64_t, HalfLife>(), py::arg("shape"), py::arg("n_landmarks"),
           py::arg("half_life"));
});

const Registration learners(kLearners, [](py::module_& module) {
  bind_rule<LinUCB>(module, "LinUCB");
  bind_rule<LinTS>(module, "LinTS");
  module.def("learn_weighted", learn_weighted, py::arg("model"), py::arg("rounds"));
  module.def("largest_normal_chances", largest_normal_chances, py::arg("normals"));
});

}  // namespace
}  // namespace fastcb::bindings
