#include "fastcb/learners/iltcb.hpp"

#include "bindings.hpp"
#include "fastcb/models/averages.hpp"

namespace fastcb::bindings {
namespace {

std::shared_ptr<ILTCB> make_iltcb(const Settings& settings, std::shared_ptr<PolicyClass> policies,
                                  std::optional<std::shared_ptr<Model>> reward_model, double psi,
                                  std::optional<double> mu_scale, double delta,
                                  std::optional<double> epoch_growth, bool warm_start,
                                  bool refresh_leader) {
  return std::make_shared<ILTCB>(
      settings, policies, reward_model.value_or(nullptr),
      ILTCB::Options{psi, mu_scale, delta, epoch_growth, warm_start, refresh_leader});
}

auto solution(ILTCB& learner) {
  auto [leader, policies, weights, mu, solved_at, steps] = learner.solution();
  return std::tuple(leader, policies, weights, mu, solved_at, steps);
}

const Registration registration(kLearners, [](py::module_& module) {
  Class<models::Averages, Model>(module, "Averages")
      .def(py::init<Shape, std::int64_t>(), py::arg("shape"), py::arg("cells"));
  Class<ILTCB, OracleLearner>(module, "ILTCB")
      .def(py::init(&make_iltcb), py::arg("settings"), py::arg("policies"), py::arg("reward_model"),
           py::arg("psi"), py::arg("mu_scale"), py::arg("delta"), py::arg("epoch_growth"),
           py::arg("warm_start"), py::arg("refresh_leader"))
      .def("solution", solution);
});

}  // namespace
}  // namespace fastcb::bindings
