/* The C interface to a learner: one table of functions, as numpy's bit generators have. */
#ifndef FASTCB_C_API_H
#define FASTCB_C_API_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each kind of table has its own `abi_version`, and its own name as a Python capsule. Tables and
   contexts only ever gain fields at their ends; any other change raises the version. */
#define FCB_ABI_VERSION 1
#define FCB_CAPSULE_NAME "fastcb.learner"
#define FCB_CONTINUOUS_ABI_VERSION 201
#define FCB_CONTINUOUS_CAPSULE_NAME "fastcb.continuous_learner"
#define FCB_ACTIVE_ABI_VERSION 101
#define FCB_ACTIVE_CAPSULE_NAME "fastcb.active_learner"
#define FCB_RANKER_ABI_VERSION 301
#define FCB_RANKER_CAPSULE_NAME "fastcb.ranker"

/* FCB_SPARSE_ROW is for action features alone. */
typedef enum fcb_dtype { FCB_FLOAT64 = 0, FCB_FLOAT32 = 1, FCB_SPARSE_ROW = 2 } fcb_dtype;

/* One candidate's features that are not zero, by strictly rising column. */
typedef struct fcb_sparse_row {
  const double* values;
  const int32_t* indices;
  int64_t size;
} fcb_sparse_row;

typedef enum fcb_status {
  FCB_OK = 0,
  FCB_INVALID_ARGUMENT = 1, /* the learner is as it was */
  FCB_OUT_OF_MEMORY = 2,
  FCB_FAILED = 3
} fcb_status;

/* A view of one round's context. Start from `fcb_dense` or `fcb_sparse`. */
typedef struct fcb_context {
  const void* values;       /* every feature, or the non-zeros of a sparse row */
  const int32_t* indices;   /* the column of each value; NULL for a dense row */
  int64_t size;             /* the length of `values` */
  int16_t dtype;            /* the fcb_dtype of `values` */
  uint16_t added_size;      /* FCB_ADDED_CONTEXT_SIZE, which tells the fields that the caller has */
  int32_t action_dtype;     /* the fcb_dtype of `action_features` */
  const uint8_t* available; /* a flag for each action; NULL offers them all */
  int64_t n_flags;          /* the length of `available` */
  const void* action_features; /* a row for each candidate action, row-major; or NULL */
  int64_t n_candidates;        /* its number of rows */
  int64_t n_action_features;   /* and of columns */
  const double* action_values; /* what a unit of each action's reward is worth; NULL for 1 */
  const double* costs;         /* of each action; NULL for 0 */
  int64_t n_terms;             /* the length of those two; 0 if there is neither */
  const int64_t* offered;      /* in place of `available`: the actions on offer; or NULL */
  int64_t n_offered;           /* the length of `offered` */
} fcb_context;

/* The bytes up to the end of `n_action_features`, which every caller has, and those after. */
#define FCB_FIRST_CONTEXT_SIZE (offsetof(fcb_context, n_action_features) + sizeof(int64_t))
#define FCB_ADDED_CONTEXT_SIZE (sizeof(fcb_context) - FCB_FIRST_CONTEXT_SIZE)

/* The view of a dense row of doubles, with every action on offer. */
static inline fcb_context fcb_dense(const double* values, int64_t size) {
  fcb_context x;
  memset(&x, 0, sizeof x);
  x.values = values;
  x.size = size;
  x.added_size = FCB_ADDED_CONTEXT_SIZE;
  return x;
}

/* The view of a sparse row, whose columns may come in any order. */
static inline fcb_context fcb_sparse(const double* values, const int32_t* indices, int64_t size) {
  static const int32_t no_column = 0; /* an empty row may have no indices to point at */
  fcb_context x = fcb_dense(values, size);
  x.indices = size ? indices : &no_column;
  return x;
}

static inline fcb_context fcb_with_available(fcb_context x, const uint8_t* flags, int64_t size) {
  x.available = flags;
  x.n_flags = size;
  return x;
}

/* The actions must be distinct, and may come in any order. */
static inline fcb_context fcb_with_offered(fcb_context x, const int64_t* actions, int64_t size) {
  static const int64_t no_action = 0; /* an empty list is an error, and not an offer of all */
  x.offered = size ? actions : &no_action;
  x.n_offered = size;
  return x;
}

/* Seeks the largest `values[a] * reward - costs[a]`. Either may be NULL, and `update` heeds
 * neither. */
static inline fcb_context fcb_with_terms(fcb_context x, const double* values, const double* costs,
                                         int64_t size) {
  x.action_values = values;
  x.costs = costs;
  x.n_terms = values || costs ? size : 0;
  return x;
}

/* `update` also takes the chosen action's row alone. */
static inline fcb_context fcb_with_action_features(fcb_context x, const double* rows,
                                                   int64_t n_rows, int64_t n_columns) {
  x.action_features = rows;
  x.action_dtype = FCB_FLOAT64;
  x.n_candidates = n_rows;
  x.n_action_features = n_columns;
  return x;
}

static inline fcb_context fcb_with_sparse_action_features(fcb_context x, const fcb_sparse_row* rows,
                                                          int64_t n_rows, int64_t n_columns) {
  x = fcb_with_action_features(x, NULL, n_rows, n_columns);
  x.action_features = rows;
  x.action_dtype = FCB_SPARSE_ROW;
  return x;
}

/* How every table starts. Functions take `self` first, and all but `n_actions` and `last_error`
   return an fcb_status. */
#define FCB_TABLE_HEAD                                                     \
  int32_t abi_version;                                                     \
  int32_t n_action_features; /* 0 for a learner without action features */ \
  int64_t n_features;                                                      \
  void* self;                                                              \
  int64_t (*n_actions)(void* self) /* 0 for a learner without a list of actions */

typedef struct fcb_table_head {
  FCB_TABLE_HEAD;
} fcb_table_head;

/* Whether a table has this entry: ask before you use one that comes after `table_size`. The tables
   of fastcb 0.1 have an address in the place of their size. */
#define FCB_HAS(table, entry)    \
  ((table)->table_size < 4096 && \
   (size_t)((const char*)&(table)->entry - (const char*)(table)) < (table)->table_size)

/* A bandit. */
typedef struct fcb_learner {
  FCB_TABLE_HEAD;
  int (*choose)(void* self, const fcb_context* x, int64_t* action, double* prob);
  int (*update)(void* self, const fcb_context* x, int64_t action, double reward, double prob);
  /* `size` is the length of `out`, and must be the number of actions. */
  int (*probabilities)(void* self, const fcb_context* x, double* out, int64_t size);
  int (*predict)(void* self, const fcb_context* x, int64_t* action);
  int (*add_action)(void* self, int64_t* action);
  int (*retire_action)(void* self, int64_t action);
  /* The message of this thread's latest failed call, valid until its next one. */
  const char* (*last_error)(void);
  size_t table_size;
  /* Checks the indices of the actions on offer, and writes their flags for `fcb_with_available`.
     `item_size` is that of the type they came in, since bytes may be flags already. */
  int (*mask_of_indices)(void* self, const int64_t* indices, int64_t size, int64_t item_size,
                         uint8_t* flags, int64_t n_flags);
} fcb_learner;

/* A learner that fills a page. `size` is the length of each array, and must be `slots`. */
typedef struct fcb_ranker {
  FCB_TABLE_HEAD;
  int64_t slots;
  int (*choose)(void* self, const fcb_context* x, int64_t* actions, double* probs, int64_t size);
  /* A reward is NaN if its slot was not seen. `probs` may be NULL. */
  int (*update)(void* self, const fcb_context* x, const int64_t* actions, const double* rewards,
                const double* probs, int64_t size);
  /* `out` gets a row for each slot, so its `size` must be `slots` times the number of actions. */
  int (*probabilities)(void* self, const fcb_context* x, double* out, int64_t size);
  int (*predict)(void* self, const fcb_context* x, int64_t* actions, int64_t size);
  /* The rest are as for a bandit. */
  int (*add_action)(void* self, int64_t* action);
  int (*retire_action)(void* self, int64_t action);
  int (*mask_of_indices)(void* self, const int64_t* indices, int64_t size, int64_t item_size,
                         uint8_t* flags, int64_t n_flags);
  const char* (*last_error)(void);
  size_t table_size;
} fcb_ranker;

/* A learner of fastcb.active. Labels and `ask` are 0 or 1. */
typedef struct fcb_active_learner {
  FCB_TABLE_HEAD;
  int (*query)(void* self, const fcb_context* x, int64_t* ask, double* prob);
  int (*update)(void* self, const fcb_context* x, double label, double prob);
  int (*predict)(void* self, const fcb_context* x, int64_t* label);
  /* The predicted probability of label 1. */
  int (*scores)(void* self, const fcb_context* x, double* score);
  int (*query_probability)(void* self, const fcb_context* x, double* prob);
  const char* (*last_error)(void);
  size_t table_size;
} fcb_active_learner;

/* For an update whose action was drawn with a density that is not known. */
#define FCB_UNKNOWN_DENSITY 1e-300

/* A learner whose action is a number. */
typedef struct fcb_continuous_learner {
  FCB_TABLE_HEAD;
  int (*choose)(void* self, const fcb_context* x, double* action, double* density);
  int (*update)(void* self, const fcb_context* x, double action, double reward, double density);
  int (*predict)(void* self, const fcb_context* x, double* action);
  int (*density)(void* self, const fcb_context* x, double action, double* density);
  /* The predicted reward of the action. */
  int (*scores)(void* self, const fcb_context* x, double action, double* score);
  const char* (*last_error)(void);
  size_t table_size;
} fcb_continuous_learner;

#ifdef __cplusplus
}
#endif

#endif /* FASTCB_C_API_H */
