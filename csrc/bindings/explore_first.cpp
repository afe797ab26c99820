#include "fastcb/learners/explore_first.hpp"

#include "bindings.hpp"

namespace fastcb::bindings {
namespace {

std::shared_ptr<ExploreFirst> make_explore_first(
    const Settings& settings, std::shared_ptr<PolicyClass> policies, Horizon horizon,
    std::optional<std::int64_t> explore_rounds,
    std::optional<std::shared_ptr<Model>> reward_model) {
  return std::make_shared<ExploreFirst>(settings, policies,
                                        ExploreFirst::Options{horizon, explore_rounds},
                                        reward_model.value_or(nullptr));
}

const Registration registration(kLearners, [](py::module_& module) {
  Class<ExploreFirst, OracleLearner>(module, "ExploreFirst")
      .def(py::init(&make_explore_first), py::arg("settings"), py::arg("policies"),
           py::arg("horizon"), py::arg("explore_rounds"), py::arg("reward_model"));
});

}  // namespace
}  // namespace fastcb::bindings
