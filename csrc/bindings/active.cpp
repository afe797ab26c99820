// The active learners. Their other calls are those of every learner.
#include "bindings.hpp"
#include "fastcb/active/active_cover.hpp"
#include "fastcb/active/iwal.hpp"
#include "fastcb/active/uncertainty.hpp"

namespace fastcb::bindings {
namespace {

using active::ActiveCover;
using active::ActiveLearner;

std::pair<Array<bool>, Array<double>> stream(ActiveLearner& learner, const Contexts& contexts,
                                             const Array<bool>& labels,
                                             const py::object& progress) {
  require_size("y", labels, contexts.rows);
  Array<bool> queried(contexts.rows);
  Array<double> probs(contexts.rows);
  run_released(
      [&](const Poll& poll) {
        learner.simulate(contexts, labels.data(), queried.mutable_data(), probs.mutable_data(),
                         poll);
      },
      progress);
  return {queried, probs};
}

Array<double> label_chances(ActiveLearner& learner, const Contexts& contexts) {
  Array<double> out(contexts.rows);
  run_released([&](const Poll& poll) { learner.scores(contexts, out.mutable_data(), poll); });
  return out;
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
  Class<ActiveLearner, Learner>(module, "ActiveLearner")
      .def("stream", stream, py::arg("contexts"), py::arg("labels"), py::arg("progress"))
      .def("scores", label_chances, py::arg("contexts"))
      .def("queries", &ActiveLearner::queries);
  Class<ActiveCover, ActiveLearner>(module, "ActiveCover")
      .def(py::init(&make_cover), py::arg("model"), py::arg("seed"), py::arg("mellowness"),
           py::arg("cover_size"), py::arg("self_label_weight"));
  bind_rule<active::IWAL>(module, "IWAL").def("error_estimate", &active::IWAL::error_estimate);
  bind_rule<active::Uncertainty>(module, "UncertaintySampling");
  module.def("iwal_chance", active::iwal_chance, py::arg("gap"), py::arg("slack"));
});

}  // namespace
}  // namespace fastcb::bindings
