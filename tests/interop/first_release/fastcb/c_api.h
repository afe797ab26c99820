/* The C interface to a learner: one table of functions, as numpy's bit generators have. */
#ifndef FASTCB_C_API_H
#define FASTCB_C_API_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Entries are only ever appended to the table; any other change raises this number. */
#define FCB_ABI_VERSION 1

/* The name of the Python capsule that holds a learner's table. */
#define FCB_CAPSULE_NAME "fastcb.learner"

typedef enum fcb_dtype { FCB_FLOAT64 = 0, FCB_FLOAT32 = 1 } fcb_dtype;

typedef enum fcb_status {
  FCB_OK = 0,
  FCB_INVALID_ARGUMENT = 1, /* the learner is as it was */
  FCB_OUT_OF_MEMORY = 2,
  FCB_FAILED = 3
} fcb_status;

/* A view of one round's context. Zero the fields that you do not use. */
typedef struct fcb_context {
  const void* values;          /* every feature, or the non-zeros of a sparse row */
  const int32_t* indices;      /* the column of each value; NULL for a dense row */
  int64_t size;                /* the length of `values` */
  int32_t dtype;               /* the fcb_dtype of `values` */
  int32_t action_dtype;        /* that of `action_features` */
  const uint8_t* available;    /* a flag for each action; NULL offers them all */
  int64_t n_flags;             /* the length of `available` */
  const void* action_features; /* a row for each candidate action, row-major; or NULL */
  int64_t n_candidates;        /* its number of rows */
  int64_t n_action_features;   /* and of columns */
} fcb_context;

/* The view of a dense row of doubles, with every action on offer. */
static inline fcb_context fcb_dense(const double* values, int64_t size) {
  const fcb_context x = {values, NULL, size, FCB_FLOAT64, FCB_FLOAT64, NULL, 0, NULL, 0, 0};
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

/* `update` also takes the chosen action's row alone. */
static inline fcb_context fcb_with_action_features(fcb_context x, const double* rows,
                                                   int64_t n_rows, int64_t n_columns) {
  x.action_features = rows;
  x.action_dtype = FCB_FLOAT64;
  x.n_candidates = n_rows;
  x.n_action_features = n_columns;
  return x;
}

/* Functions take `self` first, and all but `n_actions` and `last_error` return an fcb_status. */
typedef struct fcb_learner {
  int32_t abi_version;
  int32_t n_action_features; /* 0 for a learner without action features */
  int64_t n_features;
  void* self;
  /* The count, which `add_action` raises; 0 where each round brings its own. */
  int64_t (*n_actions)(void* self);
  int (*choose)(void* self, const fcb_context* x, int64_t* action, double* prob);
  int (*update)(void* self, const fcb_context* x, int64_t action, double reward, double prob);
  /* `size` is the length of `out`, and must be the number of actions. */
  int (*probabilities)(void* self, const fcb_context* x, double* out, int64_t size);
  int (*predict)(void* self, const fcb_context* x, int64_t* action);
  int (*add_action)(void* self, int64_t* action);
  int (*retire_action)(void* self, int64_t action);
  /* The message of this thread's latest failed call, valid until its next one. */
  const char* (*last_error)(void);
} fcb_learner;

#ifdef __cplusplus
}
#endif

#endif /* FASTCB_C_API_H */
