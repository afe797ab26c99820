// What Python hands to learners: settings, and views of many contexts.
#include <algorithm>
#include <optional>

#include "bindings.hpp"
#include "fastcb/input/columns.hpp"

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

std::shared_ptr<const fcb_sparse_row[]> sparse_rows(const Contexts& matrix) {
  if (matrix.dtype != FCB_FLOAT64) refuse("sparse action_features must hold float64");
  std::shared_ptr<fcb_sparse_row[]> rows(new fcb_sparse_row[matrix.rows]);
  for (std::int64_t i = 0; i < matrix.rows; ++i) {
    const Context row = matrix[i];
    rows[i] = {static_cast<const double*>(row.values), row.indices, row.size};
  }
  return rows;
}

// Unless the rounds are ragged, they all share a flat mask, and the candidates of a single round.
Contexts with_offer(Contexts contexts, std::int64_t n_actions,
                    const std::optional<Array<std::int64_t>>& offsets,
                    const std::optional<Array<bool>>& mask,
                    const std::optional<Contexts>& action_features) {
  contexts.n_actions =
      in_range("the number of actions", n_actions, std::int64_t{0}, kMaxCandidates);
  if (offsets) {
    require_size("offsets", *offsets, contexts.rows + 1);
    const std::int64_t* starts = contexts.cell_starts = offsets->data();
    if (!action_features || starts[0] != 0 || !std::is_sorted(starts, starts + offsets->size())) {
      refuse("offsets does not rise from 0 through the rows of action_features");
    }
  }
  if (mask) {
    contexts.available = reinterpret_cast<const std::uint8_t*>(mask->data());
    contexts.available_shared = !offsets && mask->ndim() == 1;
    require_size("available", *mask, contexts.available_shared ? n_actions : contexts.cells());
  }
  if (action_features) {
    const Contexts& matrix = *action_features;
    contexts.action_features_shared = !offsets && matrix.rows == n_actions;
    if (matrix.by_column || !(contexts.action_features_shared || matrix.rows == contexts.cells())) {
      refuse("action_features must be a matrix with a row for each candidate");
    }
    contexts.n_action_features = matrix.columns;
    contexts.action_features = matrix.values;
    contexts.action_dtype = matrix.dtype;
    if (matrix.row_starts) {
      contexts.sparse_candidates = sparse_rows(matrix);
      contexts.action_features = contexts.sparse_candidates.get();
      contexts.action_dtype = FCB_SPARSE_ROW;
    }
  }
  return contexts;
}

// In place of a mask.
Contexts with_lists(Contexts contexts, const Array<std::int64_t>& actions,
                    const Array<std::int64_t>& starts) {
  require_size("the starts of the lists", starts, contexts.rows + 1);
  const std::int64_t* first = contexts.offer_starts = starts.data();
  if (first[0] != 0 || first[contexts.rows] != actions.size() ||
      !std::is_sorted(first, first + starts.size())) {
    refuse("the starts of the lists do not rise from 0 through the actions");
  }
  contexts.offered = actions.data();
  return contexts;
}

// Follows `with_offer`. Unless the rounds are ragged, they all share a flat array.
Contexts with_terms(Contexts contexts, const std::optional<Array<double>>& values,
                    const std::optional<Array<double>>& costs) {
  const auto take = [&](const char* name, const Array<double>& given, bool& shared) {
    shared = !contexts.cell_starts && given.ndim() == 1;
    const std::int64_t cells = cell_count(contexts);
    require_size(name, given, shared ? contexts.n_actions : cells);
    return given.data();
  };
  if (values) contexts.action_values = take("values", *values, contexts.action_values_shared);
  if (costs) contexts.costs = take("costs", *costs, contexts.costs_shared);
  return contexts;
}

template <class... Types>
bool add_any_of(Columns& columns, const py::array& values) {
  return ((py::isinstance<Array<Types>>(values) &&
           (columns.add(static_cast<const Types*>(values.data())), true)) ||
          ...);
}

Columns read_columns(const py::tuple& arrays, std::int64_t rows) {
  Columns columns(in_range("the number of rows", rows, std::int64_t{0}, kMaxRounds));
  for (const py::handle each : arrays) {
    if (!py::isinstance<py::array>(each)) refuse("a column must be an array");
    const auto values = py::reinterpret_borrow<py::array>(each);
    require_size("a column", values, rows);
    if (!add_any_of<double, float, std::int64_t, std::int32_t, std::int16_t, std::int8_t,
                    std::uint8_t>(columns, values)) {
      refuse("a column must be contiguous, and hold floats, signed integers or bytes");
    }
  }
  return columns;
}

Array<double> to_rows(Columns columns) {
  Array<double> out({columns.rows(), columns.width()});
  double* cells = out.mutable_data();
  const WithoutGil released;
  for (std::int64_t i = 0; i < columns.rows(); ++i) {
    cells = std::copy_n(columns.row(i), columns.width(), cells);
  }
  return out;
}

const Registration inputs(kInputs, [](py::module_& module) {
  module.attr("MAX_ACTIONS") = kMaxActions;
  module.attr("MAX_CANDIDATES") = kMaxCandidates;
  module.attr("MAX_COST") = kMaxCost;
  module.attr("MAX_FEATURES") = kMaxFeatures;

  py::class_<Shape>(module, "Shape")
      .def(py::init<std::int64_t, std::int64_t>(), py::arg("n_actions"), py::arg("n_features"))
      .def(py::init<std::optional<std::int64_t>, std::int64_t, std::int64_t>(),
           py::arg("n_actions"), py::arg("n_features"), py::arg("n_action_features"))
      .def_readonly("n_action_features", &Shape::n_action_features)
      .def_readonly("n_actions", &Shape::n_actions)
      .def_readonly("n_features", &Shape::n_features);

  py::class_<Settings>(module, "Settings")
      .def(py::init<Shape, std::uint64_t, double, double, std::optional<double>>(),
           py::arg("shape"), py::arg("seed"), py::arg("reward_low"), py::arg("reward_high"),
           py::arg("budget") = py::none())
      .def_readonly("shape", &Settings::shape);

  // A view keeps its arrays alive, so none of them may be a converted temporary.
  py::class_<Contexts>(module, "Contexts")
      .def(py::init(&dense_contexts), py::arg("values").noconvert(), py::keep_alive<1, 2>())
      .def(py::init(&sparse_contexts), py::arg("values").noconvert(),
           py::arg("indices").noconvert(), py::arg("row_starts").noconvert(), py::arg("columns"),
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>(), py::keep_alive<1, 4>())
      .def("with_offer", with_offer, py::arg("n_actions"), py::arg("offsets").noconvert(),
           py::arg("mask").noconvert(), py::arg("action_features"), py::keep_alive<0, 1>(),
           py::keep_alive<0, 3>(), py::keep_alive<0, 4>(), py::keep_alive<0, 5>())
      .def("with_lists", with_lists, py::arg("actions").noconvert(), py::arg("starts").noconvert(),
           py::keep_alive<0, 1>(), py::keep_alive<0, 2>(), py::keep_alive<0, 3>())
      .def("with_terms", with_terms, py::arg("values").noconvert(), py::arg("costs").noconvert(),
           py::keep_alive<0, 1>(), py::keep_alive<0, 2>(), py::keep_alive<0, 3>())
      .def_readonly("rows", &Contexts::rows);
  module.attr("MAX_FEATURE") = kMaxFeatureMagnitude;
  py::class_<Columns>(module, "Columns")
      .def(py::init(&read_columns), py::arg("arrays"), py::arg("rows"), py::keep_alive<1, 2>())
      .def_property_readonly("rows", &Columns::rows)
      .def_property_readonly("width", &Columns::width)
      .def_property_readonly("first_faulty", &Columns::first_faulty)
      .def("to_rows", to_rows)
      .def("view", Contexts::of, py::keep_alive<0, 1>());
});

}  // namespace
}  // namespace fastcb::bindings
