# cython: language_level=3, boundscheck=False, wraparound=False
from fastcb cimport c_api as fcb
from libc.stdint cimport int32_t, int64_t, uint8_t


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


def play_items(learner, const double[::1] values, const int32_t[::1] columns,
               const uint8_t[::1] flags, const double[:, ::1] items):
    """One round, with a sparse context, a mask and action features."""
    cdef const fcb.fcb_learner* table = fcb.table_of(learner)
    cdef fcb.fcb_context x = fcb.fcb_sparse(&values[0], &columns[0], len(values))
    cdef double prob = 0
    cdef int64_t width = table.n_action_features
    offer = fcb.fcb_with_action_features(x, &items[0, 0], len(items), width)
    action = fcb.choose(table, fcb.fcb_with_available(offer, &flags[0], len(flags)), &prob)
    chosen = fcb.fcb_with_action_features(x, &items[action, 0], 1, width)
    fcb.update(table, chosen, action, items[action, 0] > 0, prob)
    return action, prob


def replace_action(learner, int64_t old):
    cdef const fcb.fcb_learner* table = fcb.table_of(learner)
    fcb.retire_action(table, old)
    return fcb.add_action(table), table.n_actions(table.self)


def label(learner, const double[:, ::1] X, const double[::1] labels, int64_t[::1] asked,
          double[::1] probs):
    cdef const fcb.fcb_active_learner* table = fcb.active_table_of(learner)
    cdef fcb.fcb_context x
    cdef Py_ssize_t t
    with nogil:
        for t in range(X.shape[0]):
            x = fcb.fcb_dense(&X[t, 0], X.shape[1])
            asked[t] = fcb.query(table, x, &probs[t])
            if asked[t]:
                fcb.update_label(table, x, labels[t], probs[t])


def classify(learner, const double[::1] values):
    cdef const fcb.fcb_active_learner* table = fcb.active_table_of(learner)
    cdef fcb.fcb_context x = fcb.fcb_dense(&values[0], len(values))
    return fcb.predict_label(table, x), fcb.label_score(table, x), fcb.query_probability(table, x)


def fill_pages(ranker, const double[:, ::1] X, const double[:, ::1] rewards, int64_t[:, ::1] pages):
    cdef const fcb.fcb_ranker* table = fcb.ranker_table_of(ranker)
    cdef fcb.fcb_context x
    cdef double[3] probs, earned
    cdef Py_ssize_t t, j
    with nogil:
        for t in range(X.shape[0]):
            x = fcb.fcb_dense(&X[t, 0], X.shape[1])
            fcb.choose_page(table, x, &pages[t, 0], probs, 3)
            for j in range(3):
                earned[j] = rewards[t, pages[t, j]]
            fcb.update_page(table, x, &pages[t, 0], earned, probs, 3)


def look_at_page(ranker, const double[::1] x, double[::1] out, int64_t[::1] best):
    cdef const fcb.fcb_ranker* table = fcb.ranker_table_of(ranker)
    fcb.page_probabilities(table, fcb.fcb_dense(&x[0], len(x)), &out[0], len(out))
    fcb.predict_page(table, fcb.fcb_dense(&x[0], len(x)), &best[0], len(best))


def set_prices(learner, const double[:, ::1] X, const double[::1] limits):
    cdef const fcb.fcb_continuous_learner* table = fcb.continuous_table_of(learner)
    cdef fcb.fcb_context x
    cdef double price, density
    cdef Py_ssize_t t
    with nogil:
        for t in range(X.shape[0]):
            x = fcb.fcb_dense(&X[t, 0], X.shape[1])
            price = fcb.choose_number(table, x, &density)
            fcb.update_number(table, x, price, price * (price < limits[t]), density)
    return fcb.predict_number(table, fcb.fcb_dense(&X[0, 0], X.shape[1]))
