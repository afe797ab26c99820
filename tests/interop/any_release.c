/* Uses each entry of the first release's table, and is built against any release's header. */
#include <fastcb/c_api.h>
#include <string.h>

/* What follows a context in memory is no part of it. */
typedef struct {
  fcb_context x;
  uint8_t after[256];
} context_and_more;

#define CHECK(holds) \
  if (!(holds)) return __LINE__

/* Returns the line of the first check that fails, or 0. */
int play(const fcb_learner* learner, int64_t* action, double* p) {
  const float values[] = {2, -1};
  const int32_t columns[] = {2, 0};
  const uint8_t flags[] = {1, 0, 1, 1};
  context_and_more padded;
  memset(&padded, 0xff, sizeof padded);
  padded.x = fcb_with_available(fcb_sparse(NULL, columns, 2), flags, 4);
  padded.x.values = values;
  padded.x.dtype = FCB_FLOAT32;
  double prob;
  CHECK(learner->abi_version == FCB_ABI_VERSION && learner->n_features == 3);
  CHECK(learner->add_action(learner->self, action) == FCB_OK && *action == 3);
  CHECK(learner->retire_action(learner->self, 0) == FCB_OK);
  CHECK(learner->n_actions(learner->self) == 4);
  CHECK(learner->choose(learner->self, &padded.x, action, &prob) == FCB_OK);
  CHECK(learner->update(learner->self, &padded.x, *action, 1, prob) == FCB_OK);
  CHECK(learner->update(learner->self, &padded.x, *action, 7, prob) == FCB_INVALID_ARGUMENT);
  CHECK(strstr(learner->last_error(), "reward is 7"));
  CHECK(learner->probabilities(learner->self, &padded.x, p, 4) == FCB_OK);
  CHECK(learner->predict(learner->self, &padded.x, action) == FCB_OK);
  return 0;
}

#ifdef FCB_HAS

/* Plays a caller from a later release, whose context and table have each gained a field. */
int play_later(const fcb_learner* learner) {
  typedef struct {
    fcb_learner table;
    size_t new_entry;
  } later_table;
  const size_t new_entry = offsetof(later_table, new_entry);
  CHECK(FCB_HAS(learner, mask_of_indices) && learner->table_size == new_entry);
  fcb_learner earlier = *learner;
  earlier.table_size = offsetof(fcb_learner, mask_of_indices);
  CHECK(FCB_HAS(&earlier, choose) && !FCB_HAS(&earlier, mask_of_indices));

  const double values[] = {1, 2, 3};
  int64_t action;
  context_and_more later = {fcb_dense(values, 3), {0}};
  later.x.added_size += 8;
  later.after[8] = 1;
  CHECK(learner->predict(learner->self, &later.x, &action) == FCB_OK);
  later.after[7] = 1;
  CHECK(learner->predict(learner->self, &later.x, &action) == FCB_INVALID_ARGUMENT);
  CHECK(strstr(learner->last_error(), "upgrade fastcb"));
  return 0;
}

#endif
