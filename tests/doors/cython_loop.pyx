# cython: language_level=3, boundscheck=False, wraparound=False
from fastcb cimport c_api as fcb
from libc.stdint cimport int64_t


def play(learner, const double[:, ::1] X, const double[:, ::1] rewards, int64_t[::1] actions,
         double[::1] probs):
    cdef const fcb.fcb_learner* table = fcb.table_of(learner)
    cdef fcb.fcb_context x
    cdef Py_ssize_t t
    with nogil:
        for t in range(X.shape[0]):
            x = fcb.fcb_dense(&X[t, 0], X.shape[1])
            actions[t] = fcb.choose(table, x, &probs[t])
            fcb.update(table, x, actions[t], rewards[t, actions[t]], probs[t])


def look(learner, const double[::1] x, double[::1] out):
    cdef const fcb.fcb_learner* table = fcb.table_of(learner)
    fcb.probabilities(table, fcb.fcb_dense(&x[0], len(x)), &out[0], len(out))
    return fcb.predict(table, fcb.fcb_dense(&x[0], len(x)))
