// The rules over a model.
#include "bindings.hpp"
#include "fastcb/learners/batch.hpp"
#include "fastcb/learners/epsilon_greedy.hpp"
#include "fastcb/learners/inverse_gap.hpp"
#include "fastcb/learners/model_learner.hpp"
#include "fastcb/learners/online_cover.hpp"
#include "fastcb/learners/uncertainty.hpp"

namespace fastcb::bindings {
namespace {

Array<double> scores(ModelLearner& learner, const Contexts& contexts) {
  Array<double> out = new_table(contexts);
  double* cells = out.mutable_data();
  run_released([&](const Poll& poll) {
    Batch batch(learner, contexts, poll, Access::kSurvey);
    auto& reader = static_cast<ModelLearner&>(batch.learner());
    batch.for_each_row([&](std::int64_t i, const Row& x) {
      reader.write_scores(x, cells + contexts.first_cell(i));
    });
  });
  return out;
}

std::shared_ptr<InverseGapWeighting> make_inverse_gap(const Settings& settings,
                                                      std::shared_ptr<Model> model, GapScale scale,
                                                      double gamma, double gamma_exponent,
                                                      double min_prob, double optimism) {
  return std::make_shared<InverseGapWeighting>(
      settings, model,
      InverseGapWeighting::Options{scale, gamma, gamma_exponent, min_prob, optimism});
}

std::shared_ptr<EpsilonGreedy> make_epsilon_greedy(const Settings& settings,
                                                   std::shared_ptr<Model> model, double epsilon,
                                                   double min_prob) {
  return std::make_shared<EpsilonGreedy>(settings, model,
                                         EpsilonGreedy::Options{epsilon, min_prob});
}

template <class Rule>
void bind_uncertainty_rule(py::module_& module, const char* name) {
  const auto make = [](const Settings& settings, std::shared_ptr<Model> model,
                       std::optional<double> alpha, double min_prob) {
    return std::make_shared<Rule>(settings, model, typename Rule::Options{alpha, min_prob});
  };
  Class<Rule, ModelLearner>(module, name)
      .def(py::init(make), py::arg("settings"), py::arg("model"), py::arg("alpha"),
           py::arg("min_prob"));
}

std::shared_ptr<OnlineCover> make_online_cover(const Settings& settings,
                                               std::shared_ptr<Model> model,
                                               std::int64_t cover_size, double psi, double novelty,
                                               double mu_scale, bool uniform, double min_prob) {
  return std::make_shared<OnlineCover>(
      settings, model, OnlineCover::Options{cover_size, psi, novelty, mu_scale, uniform, min_prob});
}

const Registration model_learner_base(kBases, [](py::module_& module) {
  Class<ModelLearner, Learner>(module, "ModelLearner")
      .def("scores", scores, py::arg("contexts"))
      .def("centred_columns", &ModelLearner::centred_columns);
});

const Registration model_learners(kLearners, [](py::module_& module) {
  py::enum_<GapScale>(module, "GapScale")
      .value("one", GapScale::kOne)
      .value("loss", GapScale::kLoss)
      .value("reward", GapScale::kReward)
      .value("auto", GapScale::kLesser);
  Class<InverseGapWeighting, ModelLearner>(module, "InverseGapWeighting")
      .def(py::init(&make_inverse_gap), py::arg("settings"), py::arg("model"), py::arg("scale"),
           py::arg("gamma"), py::arg("gamma_exponent"), py::arg("min_prob"), py::arg("optimism"));
  Class<EpsilonGreedy, ModelLearner>(module, "EpsilonGreedy")
      .def(py::init(&make_epsilon_greedy), py::arg("settings"), py::arg("model"),
           py::arg("epsilon"), py::arg("min_prob"));
  bind_uncertainty_rule<LinUCB>(module, "LinUCB");
  bind_uncertainty_rule<LinTS>(module, "LinTS");
  Class<OnlineCover, ModelLearner>(module, "OnlineCover")
      .def(py::init(&make_online_cover), py::arg("settings"), py::arg("model"),
           py::arg("cover_size"), py::arg("psi"), py::arg("novelty"), py::arg("mu_scale"),
           py::arg("uniform"), py::arg("min_prob"));
});

}  // namespace
}  // namespace fastcb::bindings
