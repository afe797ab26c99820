// What a kind of learner needs to fill its C table. No exception crosses a table.
#pragma once

#include <algorithm>
#include <cstring>
#include <exception>
#include <new>
#include <stdexcept>

#include "fastcb/c_api.h"
#include "fastcb/input/indices.hpp"
#include "fastcb/runtime/runtime.hpp"

namespace fastcb {

// Kept whole, so that a host can raise it again as it was.
inline thread_local std::exception_ptr last_exception;

namespace c_calls {

// Runs `call(learner)`, and returns its status.
template <class Kind, class Call>
int guarded(void* self, Call call) noexcept {
  try {
    call(static_cast<Kind&>(*static_cast<Runtime*>(self)));
    return FCB_OK;
  } catch (const std::invalid_argument&) {
    last_exception = std::current_exception();
    return FCB_INVALID_ARGUMENT;
  } catch (const std::bad_alloc&) {
    last_exception = std::current_exception();
    return FCB_OUT_OF_MEMORY;
  } catch (const std::exception&) {
    last_exception = std::current_exception();
    return FCB_FAILED;
  }
}

// The context of a caller with another header. The fields that it lacks are 0, and those that it
// has beyond ours must be.
[[gnu::noinline]] inline const Context& resized(const Context* given, Context& ours) {
  const char* bytes = reinterpret_cast<const char*>(given);
  const std::size_t size = FCB_FIRST_CONTEXT_SIZE + given->added_size;
  const std::size_t known = std::min(size, sizeof ours);
  if (std::any_of(bytes + known, bytes + size, [](char byte) { return byte != 0; })) {
    refuse("x uses a field of fcb_context that this fastcb lacks; upgrade fastcb");
  }
  ours = {};
  std::memcpy(&ours, bytes, known);
  return ours;
}

// Runs `call(learner, context)`.
template <class Kind, class Call>
int guarded(void* self, const Context* x, Call call) noexcept {
  return guarded<Kind>(self, [&](Kind& learner) {
    Context room;
    call(learner, x->added_size == FCB_ADDED_CONTEXT_SIZE ? *x : resized(x, room));
  });
}

inline std::int64_t n_actions(void* self) noexcept {
  return static_cast<Runtime*>(self)->action_count();
}

inline int add_action(void* self, std::int64_t* action) noexcept {
  return guarded<Runtime>(self, [&](Runtime& learner) { *action = learner.add_action(); });
}

inline int retire_action(void* self, std::int64_t action) noexcept {
  return guarded<Runtime>(self, [&](Runtime& learner) { learner.retire_action(action); });
}

inline int mask_of_indices(void* self, const std::int64_t* indices, std::int64_t size,
                           std::int64_t item_size, std::uint8_t* flags,
                           std::int64_t n_flags) noexcept {
  return guarded<Runtime>(
      self, [&](Runtime&) { fastcb::mask_of_indices(indices, size, item_size, flags, n_flags); });
}

inline const char* last_error() noexcept {
  try {
    if (last_exception) std::rethrow_exception(last_exception);
  } catch (const std::exception& error) {
    return error.what();
  }
  return "";
}

// A table with the fields that all have, and null for its own entries.
template <class Table>
Table new_table(Runtime& learner, std::int32_t abi_version) {
  Table table{};
  table.abi_version = abi_version;
  table.n_action_features = learner.settings().shape.n_action_features;
  table.n_features = learner.n_features();
  table.self = &learner;
  table.n_actions = n_actions;
  table.last_error = last_error;
  table.table_size = sizeof table;
  return table;
}

}  // namespace c_calls
}  // namespace fastcb
