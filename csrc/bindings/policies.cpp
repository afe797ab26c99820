// The policy classes, among them those whose oracle is the user's Python code.
#include "bindings.hpp"
#include "fastcb/learners/hindsight.hpp"
#include "fastcb/policies/advice.hpp"
#include "fastcb/policies/finite_class.hpp"
#include "fastcb/policies/linear.hpp"
#include "fastcb/policies/linear_set.hpp"
#include "fastcb/policies/regression.hpp"
#include "fastcb/policies/table.hpp"
#include "fastcb/policies/trees.hpp"
#include "held.hpp"

namespace fastcb::bindings {
namespace {

Array<std::int64_t> best_actions(const PolicyClass& policies, const Contexts& contexts,
                                 const py::array& table) {
  const RewardMatrix matrix = reward_matrix(table, contexts.rows, policies.shape().n_actions);
  Array<std::int64_t> actions(contexts.rows);
  run_released([&](const Poll& poll) {
    best_in_hindsight(policies, contexts, matrix, actions.mutable_data(), poll);
  });
  return actions;
}

std::shared_ptr<policies::Table> make_table(Shape shape, const Array<Action>& table) {
  return std::make_shared<policies::Table>(shape, table.data(), table.shape(0), table.shape(1));
}

std::shared_ptr<policies::LinearSet> make_linear_set(Shape shape, const Array<double>& weights) {
  if (weights.shape(1) != shape.n_actions || weights.shape(2) != shape.n_features) {
    refuse("weights is for ", weights.shape(1), " actions and ", weights.shape(2),
           " features, but the learner has n_actions=", shape.n_actions,
           " and n_features=", shape.n_features, "; pass the shape (N, n_actions, n_features)");
  }
  return std::make_shared<policies::LinearSet>(shape, weights.data(), weights.shape(0));
}

std::shared_ptr<policies::Regression> make_regression_policies(Shape shape, py::object make_model,
                                                               double ridge) {
  const auto make = [held = std::make_shared<Held>(std::move(make_model))] {
    return held->with_gil(
        [](const py::object& call) { return call_python(call).cast<std::shared_ptr<Model>>(); });
  };
  return std::make_shared<policies::Regression>(shape, make, ridge);
}

// The history is native. The policies are Python objects, which a link (fastcb.policies._user)
// keeps under numbers, from the call that finds one to the next deployment without it.
class UserOracle final : public RefittingOracle {
 public:
  UserOracle(Shape shape, py::object link) : RefittingOracle(shape), link_(std::move(link)) {}

  double replay(const Policy& policy, Action* actions) override {
    if (policy != latest_ || latest_actions_.size() != rows()) run_on_history(policy);
    std::copy(latest_actions_.begin(), latest_actions_.end(), actions);
    return total_along(actions);
  }

  Policy describe(const Policy& policy) const override {
    return link_.with_gil(
        [&](const py::object& link) { return Policy{link.attr("key").cast<double>(), policy[0]}; });
  }

 private:
  // A copy each time, which the user is free to keep or change.
  Array<double> copy_of(const double* contexts, std::size_t rows) const {
    Array<double> copy({rows, contexts_.width()});
    DistinctContexts::restore(contexts, copy.size(), copy.mutable_data());
    return copy;
  }

  static void read_actions(const py::object& result, std::size_t size, Action* actions) {
    const auto array = result.cast<Array<Action>>();
    require_size("actions", array, size);
    std::copy_n(array.data(), size, actions);
  }

  // A policy is tried on the history at once, so that one which cannot act is never deployed.
  Policy maximize(const Bonus& bonus) override {
    const Policy policy = link_.with_gil([&](const py::object& link) {
      Array<double> rewards({rows(), static_cast<std::size_t>(n_actions_)});
      write_rewards(bonus, rewards.mutable_data());
      Array<double> counts(rows());
      for (std::size_t i = 0; i < rows(); ++i) counts.mutable_data()[i] = rounds_in(i);
      return Policy{call_python(link.attr("fit"), copy_of(contexts_[0], rows()), rewards, counts)
                        .cast<double>()};
    });
    run_on_history(policy);
    return policy;
  }

  void run_on_history(const Policy& policy) {
    latest_.clear();
    latest_actions_.resize(rows());
    link_.with_gil([&](const py::object& link) {
      read_actions(call_python(link.attr("act"), policy, copy_of(contexts_[0], rows())), rows(),
                   latest_actions_.data());
    });
    latest_ = policy;
  }

  void prepare(const std::vector<Policy>& policies) override {
    std::vector<double> numbers;
    for (const Policy& policy : policies) numbers.push_back(policy[0]);
    link_.with_gil([&](const py::object& link) { call_python(link.attr("keep"), numbers); });
    numbers_ = std::move(numbers);
  }

  void evaluate(const Row& x, Action* actions) override {
    link_.with_gil([&](const py::object& link) {
      read_actions(call_python(link.attr("act"), numbers_, copy_of(x.values(), 1)), numbers_.size(),
                   actions);
    });
  }

  bool contains(const Policy& policy) const override {
    return policy.size() == 1 && link_.with_gil([&](const py::object& link) {
      return link.attr("policies").contains(policy[0]);
    });
  }

  void serialize_history(Archive& archive) override {
    RefittingOracle::serialize_history(archive);
    link_.with_gil([&](const py::object& link) {
      const std::string dumped =
          archive.loading() ? "" : call_python(link.attr("dump"), numbers_).cast<std::string>();
      std::vector<std::uint8_t> bytes(dumped.begin(), dumped.end());
      archive.vector("pickled_policies", bytes);
      if (archive.loading()) call_python(link.attr("load"), array_of(bytes.data(), bytes.size()));
    });
  }

  Held link_;
  std::vector<double> numbers_;  // of the deployed policies
  Policy latest_;
  std::vector<Action> latest_actions_;
};

class UserClass final : public PolicyClass {
 public:
  UserClass(Shape shape, py::object make_link, double log_size, bool takes_gaps)
      : PolicyClass(shape),
        make_link_(std::move(make_link)),
        log_size_(log_size),
        takes_gaps_(takes_gaps) {
    require_narrow();
  }

  double log_size() const override { return log_size_; }

  // A gap in the history would fail every later fit.
  bool restricts_contexts() const override { return !takes_gaps_; }
  void check_context(const Row& x) const override {
    if (!takes_gaps_) x.require_complete("the estimator, without an imputer,");
  }

  std::unique_ptr<Oracle> make_oracle() const override {
    return make_link_.with_gil([&](const py::object& make_link) {
      return std::make_unique<UserOracle>(shape(), call_python(make_link));
    });
  }

 private:
  Held make_link_;
  double log_size_;
  bool takes_gaps_;
};

const Registration policy_bases(kBases, [](py::module_& module) {
  Class<PolicyClass>(module, "PolicyClass")
      .def("best_in_hindsight", best_actions, py::arg("contexts"), py::arg("table"));
  Class<FiniteClass, PolicyClass>(module, "FiniteClass");
});

const Registration policy_classes(kParts, [](py::module_& module) {
  Class<policies::Table, FiniteClass>(module, "Table")
      .def(py::init(&make_table), py::arg("shape"), py::arg("table"));
  Class<policies::LinearSet, FiniteClass>(module, "LinearSet")
      .def(py::init(&make_linear_set), py::arg("shape"), py::arg("weights"));
  Class<policies::Advice, FiniteClass>(module, "Advice")
      .def(py::init<Shape, std::int64_t>(), py::arg("shape"), py::arg("n"));
  Class<policies::Linear, PolicyClass>(module, "LinearPolicies")
      .def(py::init<Shape, double, bool>(), py::arg("shape"), py::arg("ridge"), py::arg("denoise"));
  Class<policies::Regression, PolicyClass>(module, "RegressionPolicies")
      .def(py::init(&make_regression_policies), py::arg("shape"), py::arg("make_model"),
           py::arg("ridge"));
  Class<policies::Trees, PolicyClass>(module, "Trees")
      .def(py::init<Shape, std::int64_t>(), py::arg("shape"), py::arg("depth"));
  Class<UserClass, PolicyClass>(module, "UserClass")
      .def(py::init<Shape, py::object, double, bool>(), py::arg("shape"), py::arg("make_link"),
           py::arg("log_size"), py::arg("takes_gaps"));
});

}  // namespace
}  // namespace fastcb::bindings
