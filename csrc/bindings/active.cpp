// The active learners.
#include "bindings.hpp"
#include "fastcb/active/active_cover.hpp"
#include "fastcb/active/batch.hpp"
#include "fastcb/active/c_table.hpp"
#include "fastcb/active/iwal.hpp"
#include "fastcb/active/uncertainty.hpp"

namespace fastcb::bindings {
namespace {

using active::ActiveBatch;
using active::ActiveCover;
using active::ActiveLearner;

std::pair<Array<bool>, Array<double>> query_batch(ActiveLearner& learner, const Contexts& contexts,
                                                  const std::optional<Array<bool>>& labels,
                                                  const py::object& progress) {
  if (labels) require_size("y", *labels, contexts.rows);
  Array<bool> asked(contexts.rows);
  Array<double> probs(contexts.rows);
  run_released(
      [&](const Poll& poll) {
        ActiveBatch(learner, contexts, poll)
            .query(asked.mutable_data(), probs.mutable_data(), labels ? labels->data() : nullptr);
      },
      progress);
  return {asked, probs};
}

void update_batch(ActiveLearner& learner, const Contexts& contexts, const Array<bool>& labels,
                  const Array<double>& probs, const Weights& weights, bool ordered) {
  require_size("labels", labels, contexts.rows);
  require_size("probs", probs, contexts.rows);
  const BatchOptions options = batch_options(contexts, weights, ordered);
  run_released([&](const Poll& poll) {
    ActiveBatch(learner, contexts, poll).update(labels.data(), probs.data(), options);
  });
}

template <auto kCall>
auto look(ActiveLearner& learner, const Contexts& contexts) {
  return one_per_row(learner, contexts, kCall);
}

py::capsule capsule(std::shared_ptr<ActiveLearner> learner) {
  return make_capsule(learner, FCB_ACTIVE_CAPSULE_NAME);
}

std::shared_ptr<ActiveCover> make_cover(std::shared_ptr<Model> model, std::uint64_t seed,
                                        double mellowness, std::int64_t cover_size,
                                        double self_label_weight) {
  return std::make_shared<ActiveCover>(
      model, seed, ActiveCover::Options{mellowness, cover_size, self_label_weight});
}

template <class Rule>
auto bind_rule(py::module_& module, const char* name) {
  return Class<Rule, ActiveLearner>(module, name)
      .def(py::init<std::shared_ptr<Model>, std::uint64_t, double>(), py::arg("model"),
           py::arg("seed"), py::arg("mellowness"));
}

const Registration active_learners(kLearners, [](py::module_& module) {
  Class<ActiveLearner, Runtime>(module, "ActiveLearner")
      .def("capsule", capsule)
      .def("query_batch", query_batch, py::arg("contexts"), py::arg("labels"), py::arg("progress"))
      .def("update_batch", update_batch, py::arg("contexts"), py::arg("labels"), py::arg("probs"),
           py::arg("weights"), py::arg("ordered"))
      .def("predict", look<&ActiveBatch::predict>, py::arg("contexts"))
      .def("scores", look<&ActiveBatch::scores>, py::arg("contexts"))
      .def("query_probability", look<&ActiveBatch::query_probability>, py::arg("contexts"))
      .def("queries", &ActiveLearner::queries);
  Class<ActiveCover, ActiveLearner>(module, "ActiveCover")
      .def(py::init(&make_cover), py::arg("model"), py::arg("seed"), py::arg("mellowness"),
           py::arg("cover_size"), py::arg("self_label_weight"));
  bind_rule<active::IWAL>(module, "IWAL").def("error_estimate", &active::IWAL::error_estimate);
  bind_rule<active::Uncertainty>(module, "UncertaintySampling");
});

}  // namespace
}  // namespace fastcb::bindings
