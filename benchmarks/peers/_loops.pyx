# distutils: language = c++
# distutils: extra_compile_args = -std=c++17 -O3 -g0 -fno-math-errno -fno-trapping-math -Wno-psabi -fvisibility=hidden
# cython: language_level=3, boundscheck=False, wraparound=False
"""The plain loop of `choose` and `update`, from Cython, from C, and with a learner built in C++."""

from fastcb cimport c_api as fcb
from libc.stdint cimport int64_t

cdef extern from *:
    """
    #include <fastcb/learners/inverse_gap.hpp>
    #include <fastcb/models/diagonal.hpp>

    static int play_c(const fcb_learner* table, const double* X, const double* rewards,
                      int64_t rounds, int64_t K) {
      int status = FCB_OK;
      for (int64_t t = 0, action; t < rounds && !status; ++t) {
        const fcb_context x = fcb_dense(X + t * table->n_features, table->n_features);
        double prob;
        status = table->choose(table->self, &x, &action, &prob) ||
                 table->update(table->self, &x, action, rewards[t * K + action], prob);
      }
      return status;
    }

    static void play_cpp(const double* X, const double* rewards, int64_t rounds, int K, int d) {
      using namespace fastcb;
      const Shape shape(K, d);
      InverseGapWeighting learner({shape}, std::make_shared<DiagonalModel>(shape, Link::kLogistic),
                                  {GapScale::kLoss, 50, 0.5});
      for (int64_t t = 0; t < rounds; ++t) {
        const Context x = dense(X + t * d, d);
        const auto [action, prob] = learner.choose(x);
        learner.update(x, action, rewards[t * K + action], prob);
      }
    }
    """
    int play_c(const fcb.fcb_learner*, const double*, const double*, int64_t, int64_t)
    void play_cpp(const double*, const double*, int64_t, int, int) except +


def cython_loop(learner, const double[:, ::1] X, const double[:, ::1] rewards):
    cdef const fcb.fcb_learner* table = fcb.table_of(learner)
    cdef fcb.fcb_context x
    cdef Py_ssize_t t, action
    cdef double prob = 0
    for t in range(X.shape[0]):
        x = fcb.fcb_dense(&X[t, 0], X.shape[1])
        action = fcb.choose(table, x, &prob)
        fcb.update(table, x, action, rewards[t, action], prob)


def c_loop(learner, const double[:, ::1] X, const double[:, ::1] rewards):
    if play_c(fcb.table_of(learner), &X[0, 0], &rewards[0, 0], len(X), rewards.shape[1]):
        fcb.raise_last_error()


def cpp_loop(learner, const double[:, ::1] X, const double[:, ::1] rewards):
    play_cpp(&X[0, 0], &rewards[0, 0], len(X), learner.n_actions, learner.n_features)
