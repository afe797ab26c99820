cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t

from fastcb.c_api cimport fcb_context, fcb_sparse_row


cpdef enum Kind:
    UNKNOWN  # it has had only gaps
    NUMBER
    LEVELS  # strings, or lists of them
    IDS  # levels of any type
    TEXT
    TIME
    ZONED_TIME
    VECTOR


@cython.final
cdef class Column:
    cdef readonly str name
    cdef readonly int kind
    cdef readonly int32_t own, first, size
    cdef readonly dict levels
    cdef readonly bint sparse


cdef struct Entry:
    int32_t index
    double value


# How to read a column of a table without Python, once its first cells have shown the way.
cdef struct Shortcut:
    const double* numbers  # NULL until the column is known to hold numbers
    int32_t own
    const int32_t* codes  # NULL unless its cells are coded
    Entry* entries  # the one that each code gave; the first is for -1
    uint32_t n_entries


@cython.final
cdef class Source:
    cdef int kind
    cdef object cells  # the values or, with `codes`, the distinct ones
    cdef const double[::1] numbers
    cdef const int32_t[::1] codes
    cdef Entry* entries


@cython.final
cdef class Encoder:
    cdef readonly object schema, draft
    cdef str argument
    cdef readonly list parts
    cdef list known, columns
    cdef tuple items  # the keys and cells of the last dict, unless one of them could change
    cdef bint placed, numbered
    cdef Py_ssize_t size, room, rows, row_room
    cdef double* values
    cdef int32_t* indices
    cdef int64_t* starts
    cdef fcb_sparse_row* candidates

    cdef bint holds(self, dict row) except -1
    cdef void view_row(self, fcb_context* view) noexcept
    cdef int view_candidates(self, int64_t width, fcb_context* view) except -1
    cpdef add_row(self, dict row)
    cpdef add_rows(self, list rows)
    cpdef finish(self)
    cpdef bint place(self, schema) except -1
    cpdef commit(self)

    cdef object drafting(self)
    cdef int read_row(self, dict row) except -1
    cdef bint in_order(self, tuple items) except -1
    cdef int read_by_name(self, dict row) except -1
    cdef Py_ssize_t position(self, str name, Py_ssize_t keys) except -2
    cdef int read_table(self, list sources, Shortcut* shortcuts, Py_ssize_t rows) except -1
    cdef int put_from(self, Py_ssize_t j, Source source, Py_ssize_t i, Shortcut* shortcut) except -1
    cdef int put(self, Py_ssize_t j, object cell) except -1
    cdef int put_unusual(self, Py_ssize_t j, object cell) except -1
    cdef int put_number(self, Py_ssize_t j, double number, object cell) except -1
    cdef int put_string(self, Py_ssize_t j, str text) except -1
    cdef int put_id(self, Py_ssize_t j, object cell) except -1
    cdef int put_level(self, Py_ssize_t j, str level) except -1
    cdef int put_list(self, Py_ssize_t j, list items) except -1
    cdef int put_vector(self, Py_ssize_t j, object vector) except -1
    cdef int put_time(self, Py_ssize_t j, int kind, double seconds, object cell) except -1
    cdef int put_missing(self, Py_ssize_t j) except -1
    cdef bint admit(self, Py_ssize_t j, int kind, Py_ssize_t size, object cell) except -1
    cdef int refuse(self, Py_ssize_t j, object cell, str why) except -1
    cdef int reserve(self, Py_ssize_t size, Py_ssize_t rows) except -1
    cdef int emit(self, int32_t index, double value) except -1
    cdef int end_row(self) except -1


cdef Encoder new_encoder(schema, str argument)
