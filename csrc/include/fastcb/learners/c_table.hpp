// Fills the C function table for a learner. No exception crosses it.
#pragma once

#include <exception>
#include <new>
#include <stdexcept>

#include "fastcb/c_api.h"
#include "fastcb/learners/learner.hpp"

namespace fastcb {

// Kept whole, so that a host can raise it again as it was.
inline thread_local std::exception_ptr last_exception;

namespace c_table_detail {

template <class Call>
int guarded(void* self, Call call) noexcept {
  try {
    call(*static_cast<Learner*>(self));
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

inline std::int64_t n_actions(void* self) noexcept {
  return static_cast<Learner*>(self)->action_count();
}

inline int choose(void* self, const Context* x, std::int64_t* action, double* prob) noexcept {
  return guarded(self, [&](Learner& learner) {
    const Choice choice = learner.choose(*x);
    *action = choice.action;
    *prob = choice.prob;
  });
}

inline int update(void* self, const Context* x, std::int64_t action, double reward,
                  double prob) noexcept {
  return guarded(self, [&](Learner& learner) { learner.update(*x, action, reward, prob); });
}

inline int probabilities(void* self, const Context* x, double* out, std::int64_t size) noexcept {
  return guarded(self, [&](Learner& learner) { learner.probabilities(*x, out, size); });
}

inline int predict(void* self, const Context* x, std::int64_t* action) noexcept {
  return guarded(self, [&](Learner& learner) { *action = learner.predict(*x); });
}

inline int add_action(void* self, std::int64_t* action) noexcept {
  return guarded(self, [&](Learner& learner) { *action = learner.add_action(); });
}

inline int retire_action(void* self, std::int64_t action) noexcept {
  return guarded(self, [&](Learner& learner) { learner.retire_action(action); });
}

inline const char* last_error() noexcept {
  try {
    if (last_exception) std::rethrow_exception(last_exception);
  } catch (const std::exception& error) {
    return error.what();
  }
  return "";
}

}  // namespace c_table_detail

// The table is valid for as long as the learner is.
inline fcb_learner c_table(Learner& learner) {
  return {FCB_ABI_VERSION,
          learner.settings().shape.n_action_features,
          learner.n_features(),
          &learner,
          c_table_detail::n_actions,
          c_table_detail::choose,
          c_table_detail::update,
          c_table_detail::probabilities,
          c_table_detail::predict,
          c_table_detail::add_action,
          c_table_detail::retire_action,
          c_table_detail::last_error};
}

}  // namespace fastcb
