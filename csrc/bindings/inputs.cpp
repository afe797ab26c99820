// What Python hands to learners: settings, and views of many contexts.
#include <algorithm>
#include <optional>

#include "bindings.hpp"

namespace fastcb::bindings {
namespace {

Contexts dense_contexts(const py::array& values) {
  if (values.ndim() != 2) refuse("X must have two dimensions");
  return {values.data(), float_dtype(values), values.shape(0), values.shape(1)};
}

Contexts sparse_contexts(const py::array& values, const Array<std::int32_t>& indices,
                         const Array<std::int64_t>& row_starts, std::int64_t columns) {
  require_size("indices", indices, values.size());
  const std::int64_t* starts = row_starts.data();
  const std::int64_t rows = row_starts.size() - 1;
  if (rows < 0 || starts[0] < 0 || starts[rows] > values.size() ||
      !std::is_sorted(starts, starts + rows + 1)) {
    refuse("X is not a valid CSR matrix: its indptr does not rise through its data");
  }
  return {values.data(), float_dtype(values), rows, columns, starts, indices.data()};
}

Contexts with_available(Contexts contexts, const Array<bool>& mask, int n_actions) {
  const bool shared = mask.ndim() == 1;
  require_size("available", mask, shared ? n_actions : contexts.rows * n_actions);
  contexts.available = reinterpret_cast<const std::uint8_t*>(mask.data());
  contexts.available_stride = shared ? 0 : n_actions;
  return contexts;
}

const Registration registration(kInputs, [](py::module_& module) {
  py::class_<Shape>(module, "Shape")
      .def(py::init<std::int64_t, std::int64_t>(), py::arg("n_actions"), py::arg("n_features"))
      .def_readonly("n_actions", &Shape::n_actions)
      .def_readonly("n_features", &Shape::n_features);

  py::class_<Settings>(module, "Settings")
      .def(py::init<Shape, std::uint64_t, double, double>(), py::arg("shape"), py::arg("seed"),
           py::arg("reward_low"), py::arg("reward_high"))
      .def_readonly("shape", &Settings::shape);

  // A view keeps its arrays alive, so none of them may be a converted temporary.
  py::class_<Contexts>(module, "Contexts")
      .def(py::init(&dense_contexts), py::arg("values").noconvert(), py::keep_alive<1, 2>())
      .def(py::init(&sparse_contexts), py::arg("values").noconvert(),
           py::arg("indices").noconvert(), py::arg("row_starts").noconvert(), py::arg("columns"),
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>(), py::keep_alive<1, 4>())
      .def("with_available", with_available, py::arg("mask").noconvert(), py::arg("n_actions"),
           py::keep_alive<0, 1>(), py::keep_alive<0, 2>())
      .def_readonly("rows", &Contexts::rows);
});

}  // namespace
}  // namespace fastcb::bindings
