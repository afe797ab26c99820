// The rule and the model that are the user's own code.
#include "fastcb/learners/own_rule.hpp"
#include "held.hpp"

namespace fastcb::bindings {
namespace {

// `compiled` is the address of the same function in machine code, or 0. That can only say that it
// failed, so `call` then runs to raise the reason.
std::shared_ptr<OwnRule> make_rule(const Settings& settings, std::shared_ptr<Model> model,
                                   py::object call, std::uintptr_t compiled, double min_prob) {
  using Compiled = std::int32_t (*)(const double*, std::int64_t, std::int64_t, double*);
  const auto function = [held = std::make_shared<Held>(std::move(call)),
                         direct = reinterpret_cast<Compiled>(compiled)](
                            const double* scores, std::int64_t size, std::int64_t t, double* p) {
    if (direct && direct(scores, size, t, p) == 0) return;
    held->with_gil([&](const py::object& call) {
      const auto answer = call_python(call, array_of(scores, size), t).cast<Array<double>>();
      require_size("the probabilities", answer, size);
      std::copy_n(answer.data(), size, p);
    });
  };
  return std::make_shared<OwnRule>(settings, model, function, min_prob);
}

// What a round shows an estimator, as CSR: the context, or that and then each candidate.
struct Inputs {
  Inputs(const Row& x, std::size_t rows) {
    const Nonzeros& context = x.nonzeros();
    for (std::size_t i = 0; i < rows; ++i) {
      columns.insert(columns.end(), context.columns.begin(), context.columns.end());
      values.insert(values.end(), context.values.begin(), context.values.end());
      if (x.candidates().width) add(x.candidates()[i], x.size());
      starts.push_back(columns.size());
    }
  }

  void add(const Context& candidate, std::int64_t first) {
    with_typed(candidate.values, candidate.dtype, [&](const auto* typed) {
      for (std::int64_t j = 0; j < candidate.size; ++j) {
        if (typed[j] == 0) continue;
        columns.push_back(first + (candidate.indices ? candidate.indices[j] : j));
        values.push_back(typed[j]);
      }
    });
  }

  py::tuple arrays() const {
    return py::make_tuple(array_of(values.data(), values.size()),
                          array_of(columns.data(), columns.size()),
                          array_of(starts.data(), starts.size()));
  }

  std::vector<double> values;
  std::vector<std::int64_t> columns, starts{0};
};

// All that is learned lies in a link (fastcb.models._fits).
class UserModel final : public Model {
 public:
  UserModel(Shape shape, py::object link) : Model(shape, Link::kIdentity), link_(std::move(link)) {
    confidence_.noise = 0.25;  // the most that a reward in [0, 1] can vary
  }

  void score(const Row& x, bool, Workspace& work) const override {
    const Inputs inputs(x, shape().n_action_features ? work.count : 1);
    link_.with_gil([&](const py::object& link) {
      const auto both =
          call_python(link.attr("score"), inputs.arrays(), work.count).cast<Array<double>>();
      require_size("the scores and variances", both, 2 * work.count);
      std::copy_n(both.data(), work.count, work.scores.data());
      std::copy_n(both.data() + work.count, work.count, work.variances.data());
    });
  }

  // The user's estimator may not expect it.
  bool scores_side_by_side() const override { return false; }

 private:
  void on_learn(const Row& x, int action, double reward, double weight, Workspace&) override {
    const Inputs inputs(x, 1);
    link_.with_gil([&](const py::object& link) {
      call_python(link.attr("learn"), inputs.arrays(), action, reward, weight);
    });
  }

  void on_add_actions(int) override {}

  void on_serialize(Archive& archive) override {
    link_.with_gil([&](const py::object& link) {
      const std::string dumped =
          archive.loading() ? "" : call_python(link.attr("dump")).cast<std::string>();
      std::vector<std::uint8_t> bytes(dumped.begin(), dumped.end());
      archive.vector("pickled_fits", bytes);
      if (archive.loading()) call_python(link.attr("load"), array_of(bytes.data(), bytes.size()));
    });
  }

  Held link_;
};

const Registration user_code(kLearners, [](py::module_& module) {
  Class<UserModel, Model>(module, "UserModel")
      .def(py::init<Shape, py::object>(), py::arg("shape"), py::arg("link"));
  Class<OwnRule, ModelLearner>(module, "OwnRule")
      .def(py::init(&make_rule), py::arg("settings"), py::arg("model"), py::arg("call"),
           py::arg("compiled"), py::arg("min_prob"));
});

}  // namespace
}  // namespace fastcb::bindings
