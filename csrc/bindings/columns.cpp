// Dataframes, as a list of their columns.
#include "fastcb/input/columns.hpp"

#include "bindings.hpp"

namespace fastcb::bindings {
namespace {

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

const Registration registration(kBases, [](py::module_& module) {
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
