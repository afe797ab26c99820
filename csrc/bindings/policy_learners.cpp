// The rules over a policy class, and the baselines that need no model.
#include "bindings.hpp"
#include "fastcb/learners/ab_test.hpp"
#include "fastcb/learners/bistro.hpp"
#include "fastcb/learners/ctx_ftpl.hpp"
#include "fastcb/learners/epoch_greedy.hpp"
#include "fastcb/learners/exp4.hpp"
#include "fastcb/learners/explore_first.hpp"
#include "fastcb/learners/iltcb.hpp"
#include "fastcb/learners/myga.hpp"
#include "fastcb/learners/policy_bandit.hpp"
#include "fastcb/learners/uniform.hpp"

namespace fastcb::bindings {
namespace {

std::shared_ptr<Exp4> make_exp4(const Settings& settings, std::shared_ptr<FiniteClass> policies,
                                const std::string& form, Horizon horizon, std::optional<double> eta,
                                std::optional<double> gamma, double delta) {
  const std::map<std::string, Exp4::Form> forms = {{"reward", Exp4::Form::kReward},
                                                   {"loss", Exp4::Form::kLoss},
                                                   {"p", Exp4::Form::kP},
                                                   {"ix", Exp4::Form::kIx}};
  return std::make_shared<Exp4>(settings, policies,
                                Exp4::Options{forms.at(form), horizon, eta, gamma, delta});
}

// Builds a rule from its options, given one by one.
template <class Rule, class... Fields>
std::shared_ptr<Rule> make(const Settings& settings, std::shared_ptr<FiniteClass> policies,
                           Fields... fields) {
  return std::make_shared<Rule>(settings, policies, typename Rule::Options{fields...});
}

std::shared_ptr<ExploreFirst> make_explore_first(
    const Settings& settings, std::shared_ptr<PolicyClass> policies, Horizon horizon,
    std::optional<std::int64_t> explore_rounds,
    std::optional<std::shared_ptr<Model>> reward_model) {
  return std::make_shared<ExploreFirst>(settings, policies,
                                        ExploreFirst::Options{horizon, explore_rounds},
                                        reward_model.value_or(nullptr));
}

std::shared_ptr<ILTCB> make_iltcb(const Settings& settings, std::shared_ptr<PolicyClass> policies,
                                  std::optional<std::shared_ptr<Model>> reward_model, double psi,
                                  std::optional<double> mu_scale, double delta,
                                  std::optional<double> epoch_growth, bool warm_start,
                                  bool refresh_leader) {
  return std::make_shared<ILTCB>(
      settings, policies, reward_model.value_or(nullptr),
      ILTCB::Options{psi, mu_scale, delta, epoch_growth, warm_start, refresh_leader});
}

auto solution(ILTCB& learner) {
  auto [leader, policies, weights, mu, solved_at, steps] = learner.solution();
  return std::tuple(leader, policies, weights, mu, solved_at, steps);
}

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

const Registration oracle_learner_base(kBases, [](py::module_& module) {
  Class<OracleLearner, Learner>(module, "OracleLearner")
      .def("oracle_calls", &OracleLearner::oracle_calls);
});

const Registration policy_learners(kLearners, [](py::module_& module) {
  Class<Exp4, Learner>(module, "Exp4")
      .def(py::init(&make_exp4), py::arg("settings"), py::arg("policies"), py::arg("form"),
           py::arg("horizon"), py::arg("eta"), py::arg("gamma"), py::arg("delta"));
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
  Class<ExploreFirst, OracleLearner>(module, "ExploreFirst")
      .def(py::init(&make_explore_first), py::arg("settings"), py::arg("policies"),
           py::arg("horizon"), py::arg("explore_rounds"), py::arg("reward_model"));
  Class<ILTCB, OracleLearner>(module, "ILTCB")
      .def(py::init(&make_iltcb), py::arg("settings"), py::arg("policies"), py::arg("reward_model"),
           py::arg("psi"), py::arg("mu_scale"), py::arg("delta"), py::arg("epoch_growth"),
           py::arg("warm_start"), py::arg("refresh_leader"))
      .def("solution", solution);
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
