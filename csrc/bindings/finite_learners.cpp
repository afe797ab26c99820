// MYGA, and the baselines that need no model.
#include "bindings.hpp"
#include "fastcb/learners/ab_test.hpp"
#include "fastcb/learners/myga.hpp"
#include "fastcb/learners/policy_bandit.hpp"
#include "fastcb/learners/uniform.hpp"

namespace fastcb::bindings {
namespace {

// Builds a rule from its options, given one by one.
template <class Rule, class... Fields>
std::shared_ptr<Rule> make(const Settings& settings, std::shared_ptr<FiniteClass> policies,
                           Fields... fields) {
  return std::make_shared<Rule>(settings, policies, typename Rule::Options{fields...});
}

const Registration registration(kLearners, [](py::module_& module) {
  Class<Uniform, Learner>(module, "Uniform").def(py::init<const Settings&>(), py::arg("settings"));
  Class<ABTest, Learner>(module, "ABTest")
      .def(py::init(&make<ABTest, Horizon, std::optional<std::int64_t>, bool>), py::arg("settings"),
           py::arg("policies"), py::arg("horizon"), py::arg("trials"), py::arg("shuffle"));
  Class<PolicyBandit, Learner>(module, "PolicyBandit")
      .def(py::init(&make<PolicyBandit, Horizon, std::optional<double>>), py::arg("settings"),
           py::arg("policies"), py::arg("horizon"), py::arg("eta"));
  Class<MYGA, Learner>(module, "MYGA")
      .def(py::init(&make<MYGA, Horizon, std::optional<double>, bool>), py::arg("settings"),
           py::arg("policies"), py::arg("horizon"), py::arg("best_loss"), py::arg("full_grid"));
});

}  // namespace
}  // namespace fastcb::bindings
