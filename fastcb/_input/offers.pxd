cimport cython
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint16_t, uint64_t


cdef extern from "Python.h":
    PyObject* PySequence_Fast_GET_ITEM(object, Py_ssize_t)
    Py_ssize_t PySequence_Fast_GET_SIZE(object)


cdef class Positions:
    cdef readonly list names
    cdef readonly dict positions
    cdef tuple given  # the first names, which are also found by their address
    cdef uint16_t* slots  # open addressing; each holds 1 + a place among those, or 0
    cdef uint64_t last_slot


cdef inline uint64_t first_slot(Positions known, PyObject* name) noexcept:
    return (<uint64_t>name * 0x9E3779B97F4A7C15ULL >> 40) & known.last_slot


cdef inline int64_t position_of(Positions known, PyObject* name) except -2:
    cdef uint64_t slot = first_slot(known, name)
    cdef int64_t position
    while (position := known.slots[slot] - 1) >= 0:
        if PySequence_Fast_GET_ITEM(known.given, position) == name:
            return position
        slot = (slot + 1) & known.last_slot
    item = <object>name
    return known.positions.get(item, -1) if type(item) in (str, int, float) else -1


cdef inline int64_t action_at(object items, Py_ssize_t i, Positions known) except -2:
    """Return the action at a place in a list or tuple, or -1 for anything unusual."""
    cdef PyObject* item
    cdef int overflow = 0
    with cython.critical_section(items):
        if i >= PySequence_Fast_GET_SIZE(items):
            return -1
        item = PySequence_Fast_GET_ITEM(items, i)
        if known is not None:
            return position_of(known, item)
        if type(<object>item) is not int:
            return -1
        return max(PyLong_AsLongLongAndOverflow(<object>item, &overflow), -1)
