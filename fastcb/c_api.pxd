# The C table of fastcb/c_api.h, for Cython.
from libc.stdint cimport int32_t, int64_t, uint8_t

cdef extern from "fastcb/c_api.h" nogil:
    const char* FCB_CAPSULE_NAME

    enum:
        FCB_ABI_VERSION
        FCB_FLOAT64
        FCB_FLOAT32

    ctypedef struct fcb_context:
        const void* values
        int64_t size
        int32_t dtype
        int32_t n_candidates
        const int32_t* indices
        const uint8_t* available
        const void* action_features

    ctypedef struct fcb_learner:
        int32_t abi_version
        int32_t n_actions
        int64_t n_features
        void* self
        int (*choose)(void*, const fcb_context*, int64_t*, double*) noexcept nogil
        int (*update)(void*, const fcb_context*, int64_t, double, double) noexcept nogil
        int (*probabilities)(void*, const fcb_context*, double*, int64_t) noexcept nogil
        int (*predict)(void*, const fcb_context*, int64_t*) noexcept nogil
        const char* (*last_error)() noexcept nogil
