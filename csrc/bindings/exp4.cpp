#include "fastcb/learners/exp4.hpp"

#include "bindings.hpp"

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

const Registration registration(kLearners, [](py::module_& module) {
  Class<Exp4, Learner>(module, "Exp4")
      .def(py::init(&make_exp4), py::arg("settings"), py::arg("policies"), py::arg("form"),
           py::arg("horizon"), py::arg("eta"), py::arg("gamma"), py::arg("delta"));
});

}  // namespace
}  // namespace fastcb::bindings
