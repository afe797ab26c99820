// Epoch-Greedy, Ctx-FTPL and BISTRO.
#include "bindings.hpp"
#include "fastcb/learners/bistro.hpp"
#include "fastcb/learners/ctx_ftpl.hpp"
#include "fastcb/learners/epoch_greedy.hpp"

namespace fastcb::bindings {
namespace {

using Policies = std::shared_ptr<PolicyClass>;

std::shared_ptr<EpochGreedy> make_epoch_greedy(const Settings& settings, Policies policies,
                                               double c, double refit_growth) {
  return std::make_shared<EpochGreedy>(settings, policies, EpochGreedy::Options{c, refit_growth});
}

std::shared_ptr<CtxFTPL> make_ctx_ftpl(const Settings& settings, Policies policies,
                                       const Contexts& contexts, const std::string& form,
                                       Horizon horizon, std::optional<double> epsilon,
                                       std::optional<std::int64_t> max_resamples,
                                       std::int64_t n_samples) {
  const std::map<std::string, CtxFTPL::Form> forms = {
      {"transductive", CtxFTPL::Form::kTransductive},
      {"separator", CtxFTPL::Form::kSeparator},
      {"per_round", CtxFTPL::Form::kPerRound}};
  return std::make_shared<CtxFTPL>(
      settings, policies, contexts,
      CtxFTPL::Options{forms.at(form), horizon, epsilon, max_resamples, n_samples});
}

std::shared_ptr<BISTRO> make_bistro(const Settings& settings, Policies policies,
                                    const Contexts& contexts, const std::string& form,
                                    Horizon horizon, std::optional<double> gamma,
                                    bool exact_noise) {
  const std::map<std::string, BISTRO::Form> forms = {{"improved", BISTRO::Form::kImproved},
                                                     {"plus", BISTRO::Form::kPlus}};
  return std::make_shared<BISTRO>(settings, policies, contexts,
                                  BISTRO::Options{forms.at(form), horizon, gamma, exact_noise});
}

const Registration registration(kLearners, [](py::module_& module) {
  Class<EpochGreedy, OracleLearner>(module, "EpochGreedy")
      .def(py::init(&make_epoch_greedy), py::arg("settings"), py::arg("policies"), py::arg("c"),
           py::arg("refit_growth"));
  Class<CtxFTPL, OracleLearner>(module, "CtxFTPL")
      .def(py::init(&make_ctx_ftpl), py::arg("settings"), py::arg("policies"), py::arg("contexts"),
           py::arg("form"), py::arg("horizon"), py::arg("epsilon"), py::arg("max_resamples"),
           py::arg("n_samples"));
  Class<BISTRO, OracleLearner>(module, "BISTRO")
      .def(py::init(&make_bistro), py::arg("settings"), py::arg("policies"), py::arg("contexts"),
           py::arg("form"), py::arg("horizon"), py::arg("gamma"), py::arg("exact_noise"));
});

}  // namespace
}  // namespace fastcb::bindings
