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
  int64_t size;                /* the length of `values` */
  int32_t dtype;               /* an fcb_dtype, for `values` and `action_features` */
  int32_t n_candidates;        /* the number of rows in `action_features` */
  const int32_t* indices;      /* the column of each value; NULL for a dense row */
  const uint8_t* available;    /* a flag for each action; NULL offers them all */
  const void* action_features; /* a row for each candidate action, or NULL */
} fcb_context;

/* The view of a dense row of doubles, with every action on offer. */
static inline fcb_context fcb_dense(const double* values, int64_t size) {
  const fcb_context x = {values, size, FCB_FLOAT64, 0, NULL, NULL, NULL};
  return x;
}

/* Every function but `last_error` takes `self` first and returns an fcb_status. */
typedef struct fcb_learner {
  int32_t abi_version;
  int32_t n_actions;
  int64_t n_features;
  void* self;
  int (*choose)(void* self, const fcb_context* x, int64_t* action, double* prob);
  int (*update)(void* self, const fcb_context* x, int64_t action, double reward, double prob);
  /* `size` is the length of `out`, and must be the number of actions. */
  int (*probabilities)(void* self, const fcb_context* x, double* out, int64_t size);
  int (*predict)(void* self, const fcb_context* x, int64_t* action);
  /* The message of this thread's latest failed call, valid until its next one. */
  const char* (*last_error)(void);
} fcb_learner;

#ifdef __cplusplus
}
#endif

#endif /* FASTCB_C_API_H */
