// The calls that every kind of learner has, and those of every bandit.
#include "array_store.hpp"
#include "bindings.hpp"
#include "fastcb/learners/batch.hpp"
#include "fastcb/learners/c_table.hpp"

namespace fastcb::bindings {
namespace {

using Actions = Array<std::int64_t>;
using Reals = Array<double>;

std::pair<Actions, Reals> choose_batch(Learner& learner, const Contexts& contexts) {
  Actions actions(contexts.rows);
  Reals probs(contexts.rows);
  run_released([&](const Poll& poll) {
    Batch(learner, of_any_count(contexts), poll, Access::kDraw)
        .choose(actions.mutable_data(), probs.mutable_data());
  });
  return {actions, probs};
}

void update_batch(Learner& learner, const Contexts& contexts, const Actions& actions,
                  const Reals& rewards, const Reals& probs, const Weights& weights, bool ordered) {
  require_size("actions", actions, contexts.rows);
  require_size("rewards", rewards, contexts.rows);
  require_size("probs", probs, contexts.rows);
  const BatchOptions options = batch_options(contexts, weights, ordered);
  run_released([&](const Poll& poll) {
    Batch(learner, of_any_count(contexts), poll)
        .update(actions.data(), rewards.data(), probs.data(), options);
  });
}

std::tuple<Actions, Reals, Reals> simulate(Learner& learner, const Contexts& contexts,
                                           const py::array& table, const Late& late,
                                           const py::object& progress) {
  require_size("rewards", table, cell_count(contexts));
  const RewardMatrix matrix{table.data(), float_dtype(table)};
  const std::optional<Arrivals> late_ones = arrivals(contexts, late);
  Actions actions(contexts.rows);
  Reals probs(contexts.rows), rewards(contexts.rows);
  const Outcomes out{actions.mutable_data(), probs.mutable_data(), rewards.mutable_data()};
  run_released(
      [&](const Poll& poll) {
        Batch batch(learner, contexts, poll);
        if (!late) return batch.simulate(matrix, out);
        batch.simulate(matrix, out, *late_ones);
      },
      progress);
  return {actions, probs, rewards};
}

Reals probabilities(Learner& learner, const Contexts& contexts) {
  Reals out = new_table(contexts);
  run_released([&](const Poll& poll) {
    Batch(learner, contexts, poll, Access::kSurvey).probabilities(out.mutable_data());
  });
  return out;
}

Actions predict(Learner& learner, const Contexts& contexts) {
  Actions out(contexts.rows);
  run_released([&](const Poll& poll) {
    Batch(learner, of_any_count(contexts), poll, Access::kSurvey).predict(out.mutable_data());
  });
  return out;
}

// A mask for each row of `indices`.
Array<bool> masks_of_indices(const Actions& indices, std::int64_t item_size, std::int64_t count) {
  const std::int64_t rows = indices.shape(0), size = indices.shape(1);
  Array<bool> masks({rows, count});
  auto* flags = reinterpret_cast<std::uint8_t*>(masks.mutable_data());
  for (std::int64_t i = 0; i < rows; ++i) {
    try {
      mask_of_indices(indices.data() + i * size, size, item_size, flags + i * count, count);
    } catch (const std::invalid_argument& error) {
      if (rows == 1) throw;
      refuse("row ", i, ": ", error.what());
    }
  }
  return masks;
}

py::capsule capsule(std::shared_ptr<Learner> learner) {
  return make_capsule(learner, FCB_CAPSULE_NAME);
}

const Registration runtime(kLearnerBase, [](py::module_& module) {
  module.def("masks_of_indices", masks_of_indices, py::arg("indices"), py::arg("item_size"),
             py::arg("count"));
  py::class_<LentArray>(module, "LentArray")
      .def_readonly("dtype", &LentArray::dtype)
      .def_readonly("size", &LentArray::size)
      .def("piece", &LentArray::piece, py::arg("start"), py::arg("most"));
  Class<Runtime>(module, "Runtime")
      .def("rounds", &Runtime::rounds)
      .def("mean_cost", &Runtime::mean_cost)
      .def("add_action", &Runtime::add_action)
      .def("retire_action", &Runtime::retire_action, py::arg("action"))
      .def("retired_actions", &Runtime::retired_actions)
      .def("reseed", &Runtime::reseed, py::arg("seed"))
      .def("save_state", save_state)
      .def("lend_state", lend_state, py::arg("use"))
      .def("load_state", load_state, py::arg("arrays"));
  Class<Learner, Runtime>(module, "Learner")
      .def("capsule", capsule)
      .def("choose_batch", choose_batch, py::arg("contexts"))
      .def("update_batch", update_batch, py::arg("contexts"), py::arg("actions"),
           py::arg("rewards"), py::arg("probs"), py::arg("weights"), py::arg("ordered"))
      .def("simulate", simulate, py::arg("contexts"), py::arg("table"), py::arg("late"),
           py::arg("progress"))
      .def("probabilities", probabilities, py::arg("contexts"))
      .def("predict", predict, py::arg("contexts"));
});

}  // namespace
}  // namespace fastcb::bindings
