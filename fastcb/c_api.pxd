# The C tables of fastcb/c_api.h for Cython, and calls on them that raise as the Python methods do.
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_IsValid
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t

cdef extern from "fastcb/c_api.h" nogil:
    const char* FCB_CAPSULE_NAME
    const char* FCB_RANKER_CAPSULE_NAME
    const char* FCB_CONTINUOUS_CAPSULE_NAME
    const double FCB_UNKNOWN_DENSITY
    const char* FCB_ACTIVE_CAPSULE_NAME

    enum:
        FCB_ABI_VERSION
        FCB_RANKER_ABI_VERSION
        FCB_CONTINUOUS_ABI_VERSION
        FCB_ACTIVE_ABI_VERSION
        FCB_FLOAT64
        FCB_FLOAT32
        FCB_SPARSE_ROW
        FCB_OK
        FCB_INVALID_ARGUMENT
        FCB_OUT_OF_MEMORY
        FCB_FAILED

    ctypedef struct fcb_sparse_row:
        const double* values
        const int32_t* indices
        int64_t size

    ctypedef struct fcb_context:
        const void* values
        const int32_t* indices
        int64_t size
        int16_t dtype
        int32_t action_dtype
        const uint8_t* available
        int64_t n_flags
        const void* action_features
        int64_t n_candidates
        int64_t n_action_features
        const double* action_values
        const double* costs
        int64_t n_terms
        const int64_t* offered
        int64_t n_offered

    fcb_context fcb_dense(const double* values, int64_t size)
    fcb_context fcb_sparse(const double* values, const int32_t* indices, int64_t size)
    fcb_context fcb_with_available(fcb_context x, const uint8_t* flags, int64_t size)
    fcb_context fcb_with_offered(fcb_context x, const int64_t* actions, int64_t size)
    fcb_context fcb_with_terms(
        fcb_context x, const double* values, const double* costs, int64_t size
    )
    fcb_context fcb_with_action_features(
        fcb_context x, const double* rows, int64_t n_rows, int64_t n_columns
    )
    fcb_context fcb_with_sparse_action_features(
        fcb_context x, const fcb_sparse_row* rows, int64_t n_rows, int64_t n_columns
    )

    ctypedef struct fcb_table_head:
        int32_t abi_version
        int32_t n_action_features
        int64_t n_features
        void* self
        int64_t (*n_actions)(void*) noexcept nogil

    ctypedef struct fcb_learner:
        int32_t abi_version
        int32_t n_action_features
        int64_t n_features
        void* self
        int64_t (*n_actions)(void*) noexcept nogil
        int (*choose)(void*, const fcb_context*, int64_t*, double*) noexcept nogil
        int (*update)(void*, const fcb_context*, int64_t, double, double) noexcept nogil
        int (*probabilities)(void*, const fcb_context*, double*, int64_t) noexcept nogil
        int (*predict)(void*, const fcb_context*, int64_t*) noexcept nogil
        int (*add_action)(void*, int64_t*) noexcept nogil
        int (*retire_action)(void*, int64_t) noexcept nogil
        const char* (*last_error)() noexcept nogil
        size_t table_size
        int (*mask_of_indices)(
            void*, const int64_t*, int64_t, int64_t, uint8_t*, int64_t
        ) noexcept nogil

    ctypedef struct fcb_ranker:
        int32_t abi_version
        int32_t n_action_features
        int64_t n_features
        void* self
        int64_t (*n_actions)(void*) noexcept nogil
        int64_t slots
        int (*choose)(void*, const fcb_context*, int64_t*, double*, int64_t) noexcept nogil
        int (*update)(
            void*, const fcb_context*, const int64_t*, const double*, const double*, int64_t
        ) noexcept nogil
        int (*probabilities)(void*, const fcb_context*, double*, int64_t) noexcept nogil
        int (*predict)(void*, const fcb_context*, int64_t*, int64_t) noexcept nogil
        int (*add_action)(void*, int64_t*) noexcept nogil
        int (*retire_action)(void*, int64_t) noexcept nogil
        int (*mask_of_indices)(
            void*, const int64_t*, int64_t, int64_t, uint8_t*, int64_t
        ) noexcept nogil
        const char* (*last_error)() noexcept nogil
        size_t table_size

    ctypedef struct fcb_active_learner:
        int32_t abi_version
        int64_t n_features
        void* self
        int (*query)(void*, const fcb_context*, int64_t*, double*) noexcept nogil
        int (*update)(void*, const fcb_context*, double, double) noexcept nogil
        int (*predict)(void*, const fcb_context*, int64_t*) noexcept nogil
        int (*scores)(void*, const fcb_context*, double*) noexcept nogil
        int (*query_probability)(void*, const fcb_context*, double*) noexcept nogil
        const char* (*last_error)() noexcept nogil
        size_t table_size

    ctypedef struct fcb_continuous_learner:
        int32_t abi_version
        int64_t n_features
        void* self
        int (*choose)(void*, const fcb_context*, double*, double*) noexcept nogil
        int (*update)(void*, const fcb_context*, double, double, double) noexcept nogil
        int (*predict)(void*, const fcb_context*, double*) noexcept nogil
        int (*density)(void*, const fcb_context*, double, double*) noexcept nogil
        int (*scores)(void*, const fcb_context*, double, double*) noexcept nogil
        const char* (*last_error)() noexcept nogil
        size_t table_size


cdef inline const void* checked_table(object learner, const char* name, int version) except NULL:
    capsule = learner.capsule
    if not PyCapsule_IsValid(capsule, name):
        raise TypeError(
            f"learner is a {type(learner).__name__}, which has another kind of table; pass one "
            f"whose capsule is named {name.decode('ascii')!r}"
        )
    table = PyCapsule_GetPointer(capsule, name)
    if (<const fcb_table_head*>table).abi_version != version:
        raise ImportError("this module was compiled for another version of fastcb; rebuild it")
    return table


cdef inline const fcb_learner* table_of(object learner) except NULL:
    """A bandit's table, which is valid while the learner lives."""
    return <const fcb_learner*>checked_table(learner, FCB_CAPSULE_NAME, FCB_ABI_VERSION)


cdef inline const fcb_ranker* ranker_table_of(object ranker) except NULL:
    """The same for a ranker."""
    return <const fcb_ranker*>checked_table(ranker, FCB_RANKER_CAPSULE_NAME, FCB_RANKER_ABI_VERSION)


cdef inline const fcb_active_learner* active_table_of(object learner) except NULL:
    """The same for a learner of fastcb.active."""
    return <const fcb_active_learner*>checked_table(
        learner, FCB_ACTIVE_CAPSULE_NAME, FCB_ACTIVE_ABI_VERSION
    )


cdef inline int raise_last_error() except -1 with gil:
    __import__("fastcb._core")._core.raise_last_error()
    return 0


cdef inline int64_t choose(const fcb_learner* table, fcb_context x, double* prob) except -1 nogil:
    cdef int64_t action = 0
    if table.choose(table.self, &x, &action, prob):
        raise_last_error()
    return action


cdef inline int update(
    const fcb_learner* table, fcb_context x, int64_t action, double reward, double prob
) except -1 nogil:
    if table.update(table.self, &x, action, reward, prob):
        raise_last_error()
    return 0


cdef inline int probabilities(
    const fcb_learner* table, fcb_context x, double* out, int64_t size
) except -1 nogil:
    if table.probabilities(table.self, &x, out, size):
        raise_last_error()
    return 0


cdef inline int64_t predict(const fcb_learner* table, fcb_context x) except -1 nogil:
    cdef int64_t action = 0
    if table.predict(table.self, &x, &action):
        raise_last_error()
    return action


cdef inline int64_t add_action(const fcb_learner* table) except -1 nogil:
    cdef int64_t action = 0
    if table.add_action(table.self, &action):
        raise_last_error()
    return action


cdef inline int retire_action(const fcb_learner* table, int64_t action) except -1 nogil:
    if table.retire_action(table.self, action):
        raise_last_error()
    return 0


cdef inline int choose_page(
    const fcb_ranker* table, fcb_context x, int64_t* actions, double* probs, int64_t size
) except -1 nogil:
    if table.choose(table.self, &x, actions, probs, size):
        raise_last_error()
    return 0


cdef inline int update_page(
    const fcb_ranker* table, fcb_context x, const int64_t* actions, const double* rewards,
    const double* probs, int64_t size,
) except -1 nogil:
    if table.update(table.self, &x, actions, rewards, probs, size):
        raise_last_error()
    return 0


cdef inline int page_probabilities(
    const fcb_ranker* table, fcb_context x, double* out, int64_t size
) except -1 nogil:
    if table.probabilities(table.self, &x, out, size):
        raise_last_error()
    return 0


cdef inline int predict_page(
    const fcb_ranker* table, fcb_context x, int64_t* actions, int64_t size
) except -1 nogil:
    if table.predict(table.self, &x, actions, size):
        raise_last_error()
    return 0


cdef inline const fcb_continuous_learner* continuous_table_of(object learner) except NULL:
    """The table of a fastcb.Continuous, which is valid while the learner lives."""
    return <const fcb_continuous_learner*>checked_table(
        learner, FCB_CONTINUOUS_CAPSULE_NAME, FCB_CONTINUOUS_ABI_VERSION
    )


cdef inline double choose_number(
    const fcb_continuous_learner* table, fcb_context x, double* density
) except? -1 nogil:
    cdef double action = 0
    if table.choose(table.self, &x, &action, density):
        raise_last_error()
    return action


cdef inline int update_number(
    const fcb_continuous_learner* table, fcb_context x, double action, double reward, double density
) except -1 nogil:
    if table.update(table.self, &x, action, reward, density):
        raise_last_error()
    return 0


cdef inline double predict_number(
    const fcb_continuous_learner* table, fcb_context x
) except? -1 nogil:
    cdef double action = 0
    if table.predict(table.self, &x, &action):
        raise_last_error()
    return action


cdef inline int query(const fcb_active_learner* table, fcb_context x, double* prob) except -1 nogil:
    cdef int64_t ask = 0
    if table.query(table.self, &x, &ask, prob):
        raise_last_error()
    return <int>ask


cdef inline int update_label(
    const fcb_active_learner* table, fcb_context x, double label, double prob
) except -1 nogil:
    if table.update(table.self, &x, label, prob):
        raise_last_error()
    return 0


cdef inline int predict_label(const fcb_active_learner* table, fcb_context x) except -1 nogil:
    cdef int64_t label = 0
    if table.predict(table.self, &x, &label):
        raise_last_error()
    return <int>label


cdef inline double label_score(const fcb_active_learner* table, fcb_context x) except -1 nogil:
    cdef double score = 0
    if table.scores(table.self, &x, &score):
        raise_last_error()
    return score


cdef inline double query_probability(const fcb_active_learner* table, fcb_context x) except -1 nogil:
    cdef double prob = 0
    if table.query_probability(table.self, &x, &prob):
        raise_last_error()
    return prob
