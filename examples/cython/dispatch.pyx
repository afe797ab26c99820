# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""A load balancer that learns where each job will meet its deadline."""

from fastcb cimport c_api as fcb

cdef enum:
    SERVERS = 4

cdef double DEADLINE = 3.0
cdef double[SERVERS] SPEEDS = [0.3, 0.6, 1.0, 2.0]  # unknown to the learner

n_servers = SERVERS
n_features = SERVERS + 1


def run(learner, const double[:] gaps, const double[:] sizes):
    """Route jobs of these sizes, which arrive after these gaps. Return the share on time."""
    if len(gaps) != len(sizes):
        raise ValueError("pass one gap for each size")
    cdef const fcb.fcb_learner* table = fcb.table_of(learner)
    cdef double[SERVERS + 1] state  # each server's backlog of work, then the job's size
    cdef fcb.fcb_context x = fcb.fcb_dense(state, SERVERS + 1)
    cdef Py_ssize_t job, server, on_time = 0
    cdef double prob = 0
    cdef bint met
    state[:] = [0, 0, 0, 0, 0]
    with nogil:
        for job in range(sizes.shape[0]):
            for server in range(SERVERS):
                state[server] = max(state[server] - gaps[job] * SPEEDS[server], 0.0)
            state[SERVERS] = sizes[job]
            server = fcb.choose(table, x, &prob)
            met = (state[server] + sizes[job]) / SPEEDS[server] <= DEADLINE
            fcb.update(table, x, server, met, prob)
            if met:  # a server turns down a job that it would finish late
                state[server] += sizes[job]
                on_time += 1
    return on_time / <double>len(sizes)
