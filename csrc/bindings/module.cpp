// The module, and what it sets for the whole process.
#include <exception>
#include <new>
#include <string>

#include "bindings.hpp"
#include "fastcb/base/fill_blas.hpp"
#include "fastcb/runtime/c_calls.hpp"

namespace fastcb::bindings {
namespace {

// PyGILState_Check always says yes once the process has made a subinterpreter. Before Python 3.12,
// the current state is that of whichever thread has the GIL.
bool holds_gil() {
  const PyThreadState* current = _PyThreadState_UncheckedGet();
  return current && (PY_VERSION_HEX >= 0x030C0000 || current == PyGILState_GetThisThreadState());
}

// The thread that holds a learner takes the GIL to poll for Ctrl-C, so no waiter may keep it.
void wait_without_gil() {
  if (!holds_gil()) return nap();
  check_signals();
  const WithoutGil released;
  nap();
}

void fill_blas_from(const py::dict& capsules) {
  fill_blas([&](const char* name) {
    const py::capsule capsule = capsules[name];
    // A capsule's name is its C signature.
    if (std::string(capsule.name()).find(", int *") == std::string::npos) {
      throw std::runtime_error("fastcb needs a SciPy whose BLAS takes 32-bit integers");
    }
    return capsule.get_pointer();
  });
}

void explain_lack_of_memory(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const std::bad_alloc&) {
    PyErr_SetString(PyExc_MemoryError,
                    "fastcb ran out of memory; free some, use fewer actions, features or policies, "
                    "or use a learner that keeps no history, such as FastCB");
  }
}

}  // namespace

PYBIND11_MODULE(_core, module, py::mod_gil_not_used()) {
  // pybind11 finds NumPy on first use, and a daemon thread that does so at exit aborts the process.
  pybind11::dtype::of<double>();
  pause_for_lock = wait_without_gil;
  py::register_local_exception_translator(explain_lack_of_memory);
  py::module_::import("os").attr("register_at_fork")(
      py::arg("before") = py::cpp_function(FairLock::before_fork, py::call_guard<WithoutGil>()),
      py::arg("after_in_parent") = py::cpp_function(FairLock::after_fork_in_parent),
      py::arg("after_in_child") = py::cpp_function(FairLock::after_fork_in_child));
  module.def("fill_blas", fill_blas_from, py::arg("capsules"));
  module.def("force_isa", force_isa, py::arg("name"));
  module.def("active_isa", [] { return kIsaNames[active_isa]; });
  module.def("raise_last_error", [] {
    if (last_exception) std::rethrow_exception(std::exchange(last_exception, nullptr));
  });
  for (const auto& [stage, bind] : registry()) bind(module);
}

}  // namespace fastcb::bindings
