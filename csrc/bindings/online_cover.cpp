#include "fastcb/learners/online_cover.hpp"

#include "bindings.hpp"

namespace fastcb::bindings {
namespace {

std::shared_ptr<OnlineCover> make_online_cover(const Settings& settings,
                                               std::shared_ptr<Model> model,
                                               std::int64_t cover_size, double psi, double novelty,
                                               double mu_scale, bool uniform, double min_prob) {
  return std::make_shared<OnlineCover>(
      settings, model, OnlineCover::Options{cover_size, psi, novelty, mu_scale, uniform, min_prob});
}

const Registration registration(kLearners, [](py::module_& module) {
  Class<OnlineCover, ModelLearner>(module, "OnlineCover")
      .def(py::init(&make_online_cover), py::arg("settings"), py::arg("model"),
           py::arg("cover_size"), py::arg("psi"), py::arg("novelty"), py::arg("mu_scale"),
           py::arg("uniform"), py::arg("min_prob"));
});

}  // namespace
}  // namespace fastcb::bindings
