// What every binding file shares. A file adds itself to the module with a static Registration.
#pragma once

#include <Python.h>

#include <array>
#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <thread>
#include <tuple>
#include <unordered_map>

#include "fastcb/learners/learner.hpp"
#include "fastcb/runtime/row_batch.hpp"

// No round runs through pybind11, so its templates are compiled for size, which is much quicker.
// Whatever the rounds use must keep its own options, so it is included above.
#if defined(__OPTIMIZE__) && !defined(__clang__)
#pragma GCC push_options
#pragma GCC optimize("Os")
#endif
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#if defined(__OPTIMIZE__) && !defined(__clang__)
#pragma GCC pop_options
#endif

namespace fastcb::bindings {

namespace py = pybind11;

template <class T>
using Array = py::array_t<T, py::array::c_style>;

template <class T, class... Bases>
using Class = py::class_<T, Bases..., std::shared_ptr<T>>;

// A type must be bound before whatever derives from it or names it in a signature.
enum Stage { kInputs, kLearnerBase, kBases, kParts, kLearners };

using Bind = void (*)(py::module_&);

inline std::multimap<Stage, Bind>& registry() {
  static std::multimap<Stage, Bind> binders;
  return binders;
}

struct Registration {
  Registration(Stage stage, Bind bind) { registry().emplace(stage, bind); }
};

// While Python shuts down, it ends a daemon thread that asks for the GIL by unwinding its stack,
// where our destructors would abort the process. Such a thread sleeps instead. So we take the GIL,
// and call Python's functions, through `or_sleep_at_exit`.
[[noreturn]] inline void sleep_for_good() {
  for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

template <class Function, class... Args>
auto or_sleep_at_exit(Function c_api, Args... args) noexcept {
  try {
    return c_api(args...);
  } catch (...) {
    sleep_for_good();
  }
}

template <class... Args>
py::object call_python(py::handle function, Args&&... args) {
  const py::tuple packed = py::make_tuple(std::forward<Args>(args)...);
  PyObject* result = or_sleep_at_exit(PyObject_CallObject, function.ptr(), packed.ptr());
  if (!result) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

// NumPy's own copy would release the GIL, and take it back unguarded.
template <class T>
Array<T> array_of(const T* values, std::size_t size) {
  Array<T> copy(size);
  std::copy_n(values, size, copy.mutable_data());
  return copy;
}

// Raises a pending KeyboardInterrupt; the caller holds the GIL.
inline void check_signals() {
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

struct WithoutGil {
  ~WithoutGil() { or_sleep_at_exit(PyEval_RestoreThread, thread); }
  PyThreadState* const thread = PyEval_SaveThread();
};

// On any thread, whether or not it has the GIL already.
class WithGil {
 public:
  WithGil() {
    if (!Py_IsInitialized() && !PyGILState_GetThisThreadState()) sleep_for_good();
    state_ = or_sleep_at_exit(PyGILState_Ensure);
  }
  WithGil(const WithGil&) = delete;
  ~WithGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

// Runs `work(poll)` without the GIL. The poll answers Ctrl-C, and tells `progress` the rows done.
template <class Work>
void run_released(Work work, py::handle progress = py::none()) {
  const WithoutGil released;
  work(Poll([&](std::int64_t done) {
    const WithGil gil;
    check_signals();
    if (!progress.is_none()) call_python(progress, done);
  }));
}

// Python has checked what users pass; this guards native code against any other caller.
inline void require_size(const char* name, const py::array& array, py::ssize_t size) {
  if (array.size() != size) refuse(name, " has ", array.size(), " values; pass ", size);
}

inline fcb_dtype float_dtype(const py::array& array) {
  if (py::isinstance<Array<float>>(array)) return FCB_FLOAT32;
  if (!py::isinstance<Array<double>>(array)) refuse("pass a contiguous float32 or float64 array");
  return FCB_FLOAT64;
}

// A batch would fill in a missing count of actions only after its tables had been sized.
inline std::int64_t cell_count(const Contexts& contexts) {
  if (!contexts.cell_starts && !contexts.n_actions) refuse("the contexts lack a count of actions");
  return contexts.cells();
}

// For a call that returns no table by action. Unless it takes one, another thread may add actions.
inline Contexts of_any_count(Contexts contexts) {
  if (!contexts.available && !contexts.action_features && !contexts.has_terms()) {
    contexts.n_actions = 0;
  }
  return contexts;
}

// A value for each round and action; flat where the rounds are ragged.
inline Array<double> new_table(const Contexts& contexts) {
  const std::int64_t cells = cell_count(contexts);
  if (contexts.cell_starts) return Array<double>(cells);
  return Array<double>({contexts.rows, contexts.n_actions});
}

// Makes a batch call that writes a T for each row.
template <class T, class AnyBatch, class Kind>
Array<T> one_per_row(Kind& learner, const Contexts& contexts, void (AnyBatch::*call)(T*)) {
  Array<T> out(contexts.rows);
  run_released(
      [&](const Poll& poll) { (AnyBatch(learner, contexts, poll).*call)(out.mutable_data()); });
  return out;
}

using Weights = std::optional<Array<double>>;

inline BatchOptions batch_options(const Contexts& contexts, const Weights& weights, bool ordered) {
  if (weights) require_size("weights", *weights, contexts.rows);
  return {weights ? weights->data() : nullptr, ordered};
}

// The two arrays of Arrivals, if rewards come late.
using Late = std::optional<std::pair<Array<std::int64_t>, Array<std::int64_t>>>;

inline std::optional<Arrivals> arrivals(const Contexts& contexts, const Late& late) {
  if (!late) return {};
  require_size("delay", late->first, contexts.rows);
  require_size("delay", late->second, contexts.rows);
  return Arrivals{late->first.data(), late->second.data()};
}

// The capsule of `c_table(learner)` owns a share of the learner, so the table can never dangle.
template <class Kind>
py::capsule make_capsule(std::shared_ptr<Kind> learner, const char* name) {
  struct OwningTable {
    decltype(c_table(*learner)) table;
    std::shared_ptr<Kind> owner;
  };
  return py::capsule(new OwningTable{c_table(*learner), learner}, name,
                     [](void* table) { delete static_cast<OwningTable*>(table); });
}

inline RewardMatrix reward_matrix(const py::array& table, std::int64_t rows, int n_actions) {
  require_size("rewards", table, rows * n_actions);
  return {table.data(), float_dtype(table)};
}

}  // namespace fastcb::bindings
