// The ranker.
#include "bindings.hpp"
#include "fastcb/pages/batch.hpp"
#include "fastcb/pages/c_table.hpp"

namespace fastcb::bindings {
namespace {

using pages::PageBatch;
using pages::Ranker;
using Actions = Array<std::int64_t>;
using Reals = Array<double>;

template <class T>
Array<T> one_per_slot(const Ranker& ranker, const Contexts& contexts) {
  return Array<T>({contexts.rows, std::int64_t{ranker.slots()}});
}

template <class Call>
void run_batch(Ranker& ranker, const Contexts& contexts, Access access, Call call,
               py::handle progress = py::none()) {
  run_released([&](const Poll& poll) { call(PageBatch(ranker, contexts, poll, access)); },
               progress);
}

std::pair<Actions, Reals> choose_batch(Ranker& ranker, const Contexts& contexts) {
  Actions actions = one_per_slot<std::int64_t>(ranker, contexts);
  Reals probs = one_per_slot<double>(ranker, contexts);
  run_batch(ranker, of_any_count(contexts), Access::kDraw,
            [&](PageBatch batch) { batch.choose(actions.mutable_data(), probs.mutable_data()); });
  return {actions, probs};
}

void update_batch(Ranker& ranker, const Contexts& contexts, const Actions& actions,
                  const Reals& rewards, const Reals& probs, const Weights& weights, bool ordered) {
  require_size("actions", actions, contexts.rows * ranker.slots());
  require_size("rewards", rewards, actions.size());
  require_size("probs", probs, actions.size());
  const BatchOptions options = batch_options(contexts, weights, ordered);
  run_batch(ranker, of_any_count(contexts), Access::kWrite, [&](PageBatch batch) {
    batch.update({actions.data(), rewards.data(), probs.data()}, options);
  });
}

std::tuple<Actions, Reals, Reals> simulate(Ranker& ranker, const Contexts& contexts,
                                           const py::array& table, const Late& late,
                                           const py::object& progress) {
  const bool by_slot = table.size() != cell_count(contexts);
  if (by_slot) require_size("rewards", table, contexts.cells() * ranker.slots());
  const RewardMatrix matrix{table.data(), float_dtype(table)};
  const std::optional<Arrivals> late_ones = arrivals(contexts, late);
  Actions actions = one_per_slot<std::int64_t>(ranker, contexts);
  Reals probs = one_per_slot<double>(ranker, contexts);
  Reals rewards = one_per_slot<double>(ranker, contexts);
  const Outcomes out{actions.mutable_data(), probs.mutable_data(), rewards.mutable_data()};
  run_batch(
      ranker, contexts, Access::kWrite,
      [&](PageBatch batch) { batch.simulate(matrix, by_slot, out, late_ones); }, progress);
  return {actions, probs, rewards};
}

Reals probabilities(Ranker& ranker, const Contexts& contexts) {
  const std::int64_t slots = ranker.slots(), cells = cell_count(contexts);
  Reals out = contexts.cell_starts ? Reals({slots, cells})
                                   : Reals({contexts.rows, slots, contexts.n_actions});
  run_batch(ranker, contexts, Access::kSurvey,
            [&](PageBatch batch) { batch.probabilities(out.mutable_data()); });
  return out;
}

Actions predict(Ranker& ranker, const Contexts& contexts) {
  Actions out = one_per_slot<std::int64_t>(ranker, contexts);
  run_batch(ranker, of_any_count(contexts), Access::kSurvey,
            [&](PageBatch batch) { batch.predict(out.mutable_data()); });
  return out;
}

Reals scores(Ranker& ranker, const Contexts& contexts) {
  Reals out = new_table(contexts);
  run_batch(ranker, contexts, Access::kSurvey,
            [&](PageBatch batch) { batch.scores(out.mutable_data()); });
  return out;
}

py::capsule capsule(std::shared_ptr<Ranker> ranker) {
  return make_capsule(ranker, FCB_RANKER_CAPSULE_NAME);
}

std::shared_ptr<Ranker> make_ranker(const Settings& settings, std::shared_ptr<Model> model,
                                    std::int64_t slots, GapScale scale, double gamma,
                                    double gamma_exponent, double min_prob, double optimism) {
  return std::make_shared<Ranker>(
      settings, model, slots, Ranker::Options{scale, gamma, gamma_exponent, min_prob, optimism});
}

const Registration rankers(kLearners, [](py::module_& module) {
  Class<Ranker, Runtime>(module, "Ranker")
      .def(py::init(&make_ranker), py::arg("settings"), py::arg("model"), py::arg("slots"),
           py::arg("scale"), py::arg("gamma"), py::arg("gamma_exponent"), py::arg("min_prob"),
           py::arg("optimism"))
      .def("capsule", capsule)
      .def("choose_batch", choose_batch, py::arg("contexts"))
      .def("update_batch", update_batch, py::arg("contexts"), py::arg("actions"),
           py::arg("rewards"), py::arg("probs"), py::arg("weights"), py::arg("ordered"))
      .def("simulate", simulate, py::arg("contexts"), py::arg("table"), py::arg("late"),
           py::arg("progress"))
      .def("probabilities", probabilities, py::arg("contexts"))
      .def("predict", predict, py::arg("contexts"))
      .def("scores", scores, py::arg("contexts"))
      .def("position_weights", &Ranker::position_weights);
});

}  // namespace
}  // namespace fastcb::bindings
