// The calls that every learner has: the C table, batches and state.
#include "array_store.hpp"
#include "bindings.hpp"
#include "fastcb/learners/batch.hpp"
#include "fastcb/learners/c_table.hpp"

namespace fastcb::bindings {
namespace {

// The capsule owns a share of the learner, so its table can never dangle.
py::capsule make_capsule(std::shared_ptr<Learner> learner) {
  struct OwningTable {
    fcb_learner table;
    std::shared_ptr<Learner> owner;
  };
  return py::capsule(new OwningTable{c_table(*learner), learner}, FCB_CAPSULE_NAME,
                     [](void* table) { delete static_cast<OwningTable*>(table); });
}

using Actions = Array<std::int64_t>;
using Reals = Array<double>;

std::pair<Actions, Reals> choose_batch(Learner& learner, const Contexts& contexts) {
  Actions actions(contexts.rows);
  Reals probs(contexts.rows);
  run_released([&](const Poll& poll) {
    Batch(learner, contexts, poll).choose(actions.mutable_data(), probs.mutable_data());
  });
  return {actions, probs};
}

void update_batch(Learner& learner, const Contexts& contexts, const Actions& actions,
                  const Reals& rewards, const Reals& probs) {
  require_size("actions", actions, contexts.rows);
  require_size("rewards", rewards, contexts.rows);
  require_size("probs", probs, contexts.rows);
  run_released([&](const Poll& poll) {
    Batch(learner, contexts, poll).update(actions.data(), rewards.data(), probs.data());
  });
}

// `late` holds the two arrays of Arrivals.
std::tuple<Actions, Reals, Reals> simulate(Learner& learner, const Contexts& contexts,
                                           const py::array& table,
                                           const std::optional<std::pair<Actions, Actions>>& late,
                                           const py::object& progress) {
  require_size("rewards", table, cell_count(contexts));
  const RewardMatrix matrix{table.data(), float_dtype(table)};
  if (late) require_size("delay", late->first, contexts.rows);
  if (late) require_size("delay", late->second, contexts.rows);
  Actions actions(contexts.rows);
  Reals probs(contexts.rows), rewards(contexts.rows);
  const Outcomes out{actions.mutable_data(), probs.mutable_data(), rewards.mutable_data()};
  run_released(
      [&](const Poll& poll) {
        Batch batch(learner, contexts, poll);
        if (!late) return batch.simulate(matrix, out);
        batch.simulate(matrix, out, {late->first.data(), late->second.data()});
      },
      progress);
  return {actions, probs, rewards};
}

Reals probabilities(Learner& learner, const Contexts& contexts) {
  Reals out = new_table(contexts);
  run_released(
      [&](const Poll& poll) { Batch(learner, contexts, poll).probabilities(out.mutable_data()); });
  return out;
}

Actions predict(Learner& learner, const Contexts& contexts) {
  Actions actions(contexts.rows);
  run_released(
      [&](const Poll& poll) { Batch(learner, contexts, poll).predict(actions.mutable_data()); });
  return actions;
}

const Registration runtime(kLearnerBase, [](py::module_& module) {
  Class<Learner>(module, "Learner")
      .def("capsule", make_capsule)
      .def("choose_batch", choose_batch, py::arg("contexts"))
      .def("update_batch", update_batch, py::arg("contexts"), py::arg("actions"),
           py::arg("rewards"), py::arg("probs"))
      .def("simulate", simulate, py::arg("contexts"), py::arg("table"), py::arg("late"),
           py::arg("progress"))
      .def("probabilities", probabilities, py::arg("contexts"))
      .def("predict", predict, py::arg("contexts"))
      .def("rounds", &Learner::rounds)
      .def("add_action", &Learner::add_action)
      .def("retire_action", &Learner::retire_action, py::arg("action"))
      .def("retired_actions", &Learner::retired_actions)
      .def("reseed", &Learner::reseed, py::arg("seed"))
      .def("save_state", save_state<Learner>)
      .def("load_state", load_state<Learner>, py::arg("arrays"));
});

}  // namespace
}  // namespace fastcb::bindings
