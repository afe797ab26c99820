// The rules that need only a model's predictions, their base, and the diagonal models.
#include "fastcb/learners/model_learner.hpp"

#include "bindings.hpp"
#include "fastcb/learners/batch.hpp"
#include "fastcb/learners/epsilon_greedy.hpp"
#include "fastcb/learners/inverse_gap.hpp"
#include "fastcb/models/diagonal.hpp"

namespace fastcb::bindings {
namespace {

Array<double> scores(ModelLearner& learner, const Contexts& contexts) {
  Array<double> out = new_table(contexts);
  double* cells = out.mutable_data();
  run_released([&](const Poll& poll) {
    Batch(learner, contexts, poll).for_each_row([&](std::int64_t i, const Row& x) {
      learner.write_scores(x, cells + contexts.first_cell(i));
    });
  });
  return out;
}

std::shared_ptr<InverseGapWeighting> make_inverse_gap(const Settings& settings,
                                                      std::shared_ptr<Model> model, GapScale scale,
                                                      double gamma, double gamma_exponent,
                                                      double min_prob) {
  return std::make_shared<InverseGapWeighting>(
      settings, model, InverseGapWeighting::Options{scale, gamma, gamma_exponent, min_prob});
}

std::shared_ptr<EpsilonGreedy> make_epsilon_greedy(const Settings& settings,
                                                   std::shared_ptr<Model> model, double epsilon,
                                                   double min_prob) {
  return std::make_shared<EpsilonGreedy>(settings, model,
                                         EpsilonGreedy::Options{epsilon, min_prob});
}

const Registration bases(kBases, [](py::module_& module) {
  py::class_<HalfLife>(module, "HalfLife")
      .def(py::init<std::optional<double>>(), py::arg("updates"));
  py::enum_<Link>(module, "Link")
      .value("identity", Link::kIdentity)
      .value("logistic", Link::kLogistic);
  Class<ModelLearner, Learner>(module, "ModelLearner").def("scores", scores, py::arg("contexts"));
});

const Registration models(kParts, [](py::module_& module) {
  Class<DiagonalModel, Model>(module, "DiagonalModel")
      .def(py::init<Shape, Link, HalfLife>(), py::arg("shape"), py::arg("link"),
           py::arg("half_life"));
});

const Registration learners(kLearners, [](py::module_& module) {
  py::enum_<GapScale>(module, "GapScale")
      .value("one", GapScale::kOne)
      .value("loss", GapScale::kLoss)
      .value("reward", GapScale::kReward);
  Class<InverseGapWeighting, ModelLearner>(module, "InverseGapWeighting")
      .def(py::init(&make_inverse_gap), py::arg("settings"), py::arg("model"), py::arg("scale"),
           py::arg("gamma"), py::arg("gamma_exponent"), py::arg("min_prob"));
  Class<EpsilonGreedy, ModelLearner>(module, "EpsilonGreedy")
      .def(py::init(&make_epsilon_greedy), py::arg("settings"), py::arg("model"),
           py::arg("epsilon"), py::arg("min_prob"));
});

}  // namespace
}  // namespace fastcb::bindings
