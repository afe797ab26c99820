// The learner whose action is a number.
#include "fastcb/continuous/batch.hpp"
#include "fastcb/continuous/c_table.hpp"

// After the above, so that the rounds are compiled with their own options.
#include "bindings.hpp"

namespace fastcb::bindings {
namespace {

using continuous::ContinuousBatch;
using continuous::ContinuousLearner;
using Numbers = Array<double>;

std::shared_ptr<ContinuousLearner> make_continuous(const Settings& settings,
                                                   const ContinuousLearner::Models& models,
                                                   double low, double high, double min_prob) {
  return std::make_shared<ContinuousLearner>(settings, models,
                                             ContinuousLearner::Options{low, high, min_prob});
}

std::pair<Numbers, Numbers> choose_numbers(ContinuousLearner& learner, const Contexts& contexts) {
  Numbers actions(contexts.rows), densities(contexts.rows);
  run_released([&](const Poll& poll) {
    ContinuousBatch(learner, contexts, poll)
        .choose(actions.mutable_data(), densities.mutable_data());
  });
  return {actions, densities};
}

void learn_numbers(ContinuousLearner& learner, const Contexts& contexts, const Numbers& actions,
                   const Numbers& rewards, const Numbers& densities, const Weights& weights,
                   bool ordered) {
  require_size("actions", actions, contexts.rows);
  require_size("rewards", rewards, contexts.rows);
  require_size("densities", densities, contexts.rows);
  const BatchOptions options = batch_options(contexts, weights, ordered);
  run_released([&](const Poll& poll) {
    ContinuousBatch(learner, contexts, poll)
        .update(actions.data(), rewards.data(), densities.data(), options);
  });
}

// `compiled` is 0, or the address of the same function, which gives NaN where that raises.
std::tuple<Numbers, Numbers, Numbers> simulate_numbers(ContinuousLearner& learner,
                                                       const Contexts& contexts,
                                                       const py::function& reward,
                                                       std::uintptr_t compiled, const Late& late,
                                                       const py::object& progress) {
  const std::optional<Arrivals> late_ones = arrivals(contexts, late);
  Numbers actions(contexts.rows), densities(contexts.rows), rewards(contexts.rows);
  const continuous::Outcomes out{actions.mutable_data(), densities.mutable_data(),
                                 rewards.mutable_data()};
  const auto direct = reinterpret_cast<double (*)(std::int64_t, double)>(compiled);
  run_released(
      [&](const Poll& poll) {
        const auto earn = [&](std::int64_t round, double action) {
          if (const double paid = direct ? direct(round, action) : NAN; paid == paid) return paid;
          const WithGil gil;
          return call_python(reward, round, action).cast<double>();
        };
        ContinuousBatch(learner, contexts, poll).simulate(earn, out, late_ones);
      },
      progress);
  return {actions, densities, rewards};
}

Numbers predict_numbers(ContinuousLearner& learner, const Contexts& contexts) {
  return one_per_row(learner, contexts, &ContinuousBatch::predict);
}

template <auto kCall>
Numbers at_numbers(ContinuousLearner& learner, const Contexts& contexts, const Numbers& actions) {
  const std::int64_t count = actions.ndim() == 2 ? actions.shape(1) : 1;
  require_size("actions", actions, contexts.rows * count);
  Numbers out({contexts.rows, count});
  run_released([&](const Poll& poll) {
    (ContinuousBatch(learner, contexts, poll).*kCall)(actions.data(), count, out.mutable_data());
  });
  return out;
}

Numbers stretches(ContinuousLearner& learner, const Contexts& contexts) {
  Numbers out({contexts.rows, std::int64_t{ContinuousLearner::kStretches}, std::int64_t{3}});
  auto* all = reinterpret_cast<continuous::Stretch*>(out.mutable_data());
  run_released([&](const Poll& poll) { ContinuousBatch(learner, contexts, poll).stretches(all); });
  return out;
}

py::capsule continuous_capsule(std::shared_ptr<ContinuousLearner> learner) {
  return make_capsule(learner, FCB_CONTINUOUS_CAPSULE_NAME);
}

const Registration continuous_learner(kLearners, [](py::module_& module) {
  module.attr("UNKNOWN_DENSITY") = FCB_UNKNOWN_DENSITY;
  Class<ContinuousLearner, Runtime>(module, "ContinuousLearner")
      .def(py::init(&make_continuous), py::arg("settings"), py::arg("models"), py::arg("low"),
           py::arg("high"), py::arg("min_prob"))
      .def("capsule", continuous_capsule)
      .def("choose_batch", choose_numbers, py::arg("contexts"))
      .def("update_batch", learn_numbers, py::arg("contexts"), py::arg("actions"),
           py::arg("rewards"), py::arg("densities"), py::arg("weights"), py::arg("ordered"))
      .def("simulate", simulate_numbers, py::arg("contexts"), py::arg("reward"),
           py::arg("compiled"), py::arg("late"), py::arg("progress"))
      .def("predict", predict_numbers, py::arg("contexts"))
      .def("density", at_numbers<&ContinuousBatch::density>, py::arg("contexts"),
           py::arg("actions"))
      .def("scores", at_numbers<&ContinuousBatch::scores>, py::arg("contexts"), py::arg("actions"))
      .def("stretches", stretches, py::arg("contexts"));
});

}  // namespace
}  // namespace fastcb::bindings
