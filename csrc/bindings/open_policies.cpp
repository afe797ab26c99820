// Trees, and the classes whose oracle is the user's Python code.
#include "bindings.hpp"
#include "fastcb/policies/trees.hpp"

namespace fastcb::bindings {
namespace {

// A Python object that native code may own, call and drop without holding the GIL.
class Held {
 public:
  explicit Held(py::object object) : object_(std::move(object)) {}
  Held(const Held&) = delete;
  ~Held() {
    const py::gil_scoped_acquire gil;
    object_ = py::object();
  }

  template <class Use>
  auto with_gil(Use use) const {
    const py::gil_scoped_acquire gil;
    return use(object_);
  }

 private:
  py::object object_;
};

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
    return Array<double>({rows, contexts_.width()}, contexts);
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
      return Policy{
          link.attr("fit")(copy_of(contexts_[0], rows()), rewards, counts).cast<double>()};
    });
    run_on_history(policy);
    return policy;
  }

  void run_on_history(const Policy& policy) {
    latest_.clear();
    latest_actions_.resize(rows());
    link_.with_gil([&](const py::object& link) {
      read_actions(link.attr("act")(policy, copy_of(contexts_[0], rows())), rows(),
                   latest_actions_.data());
    });
    latest_ = policy;
  }

  void prepare(const std::vector<Policy>& policies) override {
    std::vector<double> numbers;
    for (const Policy& policy : policies) numbers.push_back(policy[0]);
    link_.with_gil([&](const py::object& link) { link.attr("keep")(numbers); });
    numbers_ = std::move(numbers);
  }

  void evaluate(const Row& x, Action* actions) override {
    link_.with_gil([&](const py::object& link) {
      read_actions(link.attr("act")(numbers_, copy_of(x.values(), 1)), numbers_.size(), actions);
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
          archive.loading() ? "" : link.attr("dump")(numbers_).cast<std::string>();
      std::vector<std::uint8_t> bytes(dumped.begin(), dumped.end());
      archive.vector("pickled_policies", bytes);
      if (archive.loading()) link.attr("load")(Array<std::uint8_t>(bytes.size(), bytes.data()));
    });
  }

  Held link_;
  std::vector<double> numbers_;  // of the deployed policies
  Policy latest_;
  std::vector<Action> latest_actions_;
};

class UserClass final : public PolicyClass {
 public:
  UserClass(Shape shape, py::object make_link, double log_size)
      : PolicyClass(shape), make_link_(std::move(make_link)), log_size_(log_size) {
    require_narrow();
  }

  double log_size() const override { return log_size_; }

  std::unique_ptr<Oracle> make_oracle() const override {
    return make_link_.with_gil([&](const py::object& make_link) {
      return std::make_unique<UserOracle>(shape(), make_link());
    });
  }

 private:
  Held make_link_;
  double log_size_;
};

const Registration registration(kParts, [](py::module_& module) {
  Class<policies::Trees, PolicyClass>(module, "Trees")
      .def(py::init<Shape, std::int64_t>(), py::arg("shape"), py::arg("depth"));
  Class<UserClass, PolicyClass>(module, "UserClass")
      .def(py::init<Shape, py::object, double>(), py::arg("shape"), py::arg("make_link"),
           py::arg("log_size"));
});

}  // namespace
}  // namespace fastcb::bindings
