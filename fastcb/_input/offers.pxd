cimport cython
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport PyObject
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from fastcb._input.spellings cimport Spellings, slot_of


cdef extern from "Python.h":
    PyObject* PySequence_Fast_GET_ITEM(object, Py_ssize_t)
    Py_ssize_t PySequence_Fast_GET_SIZE(object)
    bint PyUnicode_IS_COMPACT_ASCII(PyObject*)
    Py_ssize_t PyUnicode_GET_LENGTH(PyObject*)
    const unsigned char* PyUnicode_1BYTE_DATA(PyObject*)
    void __builtin_prefetch(const void*)


cdef enum:
    LONGEST_NAME = 1024
    NUMBER_SIZE = 9


cdef class Positions:
    cdef readonly list names
    cdef readonly dict positions
    cdef Spellings given  # the first names


cdef inline const unsigned char* spell(
    PyObject* name, unsigned char* room, Py_ssize_t* size
) noexcept:
    """Return the bytes of an ASCII string, or write those of an integer; NULL for other names."""
    cdef int overflow = 0
    cdef int64_t number
    if type(<object>name) is str and PyUnicode_IS_COMPACT_ASCII(name):
        size[0] = PyUnicode_GET_LENGTH(name)
        return PyUnicode_1BYTE_DATA(name) if size[0] <= LONGEST_NAME else NULL
    if type(<object>name) is not int:
        return NULL
    number = PyLong_AsLongLongAndOverflow(<object>name, &overflow)
    memcpy(room, &number, 8)
    room[8], size[0] = 0xFF, NUMBER_SIZE  # which is no ASCII
    return NULL if overflow else room


cdef inline int64_t position_of(Positions known, PyObject* name) except -2:
    cdef unsigned char[NUMBER_SIZE] room
    cdef Py_ssize_t size = 0
    cdef const unsigned char* text = spell(name, room, &size)
    cdef int64_t position
    if text != NULL and (position := slot_of(known.given, text, size)[0] - 1) >= 0:
        return position
    item = <object>name
    return known.positions.get(item, -1) if type(item) in (str, int, float) else -1


cdef inline void prefetch_names(object items) noexcept:
    """Let the trips to memory overlap. A string's text begins on its first line or the next."""
    cdef Py_ssize_t i
    with cython.critical_section(items):
        for i in range(PySequence_Fast_GET_SIZE(items)):
            __builtin_prefetch(PySequence_Fast_GET_ITEM(items, i))
            __builtin_prefetch(<char*>PySequence_Fast_GET_ITEM(items, i) + 63)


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
