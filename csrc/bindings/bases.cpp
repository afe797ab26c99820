// The abstract types from which classes, models and rules derive.
#include "bindings.hpp"
#include "fastcb/learners/hindsight.hpp"
#include "fastcb/learners/policy_learner.hpp"
#include "fastcb/models/model.hpp"
#include "fastcb/policies/finite_class.hpp"

namespace fastcb::bindings {
namespace {

Array<std::int64_t> best_actions(const PolicyClass& policies, const Contexts& contexts,
                                 const py::array& table) {
  const RewardMatrix matrix = reward_matrix(table, contexts.rows, policies.shape().n_actions);
  Array<std::int64_t> actions(contexts.rows);
  run_released([&](const Poll& poll) {
    best_in_hindsight(policies, contexts, matrix, actions.mutable_data(), poll);
  });
  return actions;
}

const Registration registration(kBases, [](py::module_& module) {
  Class<PolicyClass>(module, "PolicyClass")
      .def("best_in_hindsight", best_actions, py::arg("contexts"), py::arg("table"));
  Class<FiniteClass, PolicyClass>(module, "FiniteClass");
  Class<Model>(module, "Model");
  Class<OracleLearner, Learner>(module, "OracleLearner")
      .def("oracle_calls", &OracleLearner::oracle_calls);
});

}  // namespace
}  // namespace fastcb::bindings
