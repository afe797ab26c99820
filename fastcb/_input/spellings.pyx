# cython: language_level=3, auto_pickle=False, boundscheck=False, wraparound=False
# cython: initializedcheck=False, freethreading_compatible=True
"""Finds strings by their bytes, in a few nanoseconds and two trips to memory."""

cimport cython
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.stdint cimport UINT32_MAX, int32_t, int64_t

import numpy

ctypedef fused Offset:
    int32_t
    int64_t

cdef enum:
    FEW_LEVELS = 1024


@cython.final
cdef class Spellings:
    """Parts of one `text`, with numbers below `count`, which is at most 65,535."""

    def __cinit__(self, const unsigned char[::1] text not None, int count):
        cdef int bits = (<object>(3 * count + 1)).bit_length()
        self.held, self.text, self.shift = text, &text[0], 64 - bits
        self.known = <Spelling*>PyMem_Calloc(count, sizeof(Spelling))
        self.slots = <uint16_t*>PyMem_Calloc(1 << bits, sizeof(uint16_t))
        if self.known == NULL or self.slots == NULL:
            raise MemoryError

    def __dealloc__(self):
        PyMem_Free(self.known)
        PyMem_Free(self.slots)

    cdef void add(self, int number, uint32_t start, uint32_t size) noexcept:
        self.known[number] = spelling_of(&self.text[start], size)
        self.known[number].start = start
        slot_of(self, &self.text[start], size)[0] = number + 1


def code_strings(const Offset[::1] starts, const unsigned char[::1] text not None):
    """Return the distinct ones of some packed UTF-8 strings, and the place of each among those.

    It gives None if they are many, or if a start is out of range.
    """
    cdef Spellings table = Spellings(text, FEW_LEVELS)
    cdef int32_t[::1] codes = numpy.empty(len(starts) - 1, numpy.int32)
    cdef Py_ssize_t i, start, end, room = min(len(text), UINT32_MAX)
    cdef list distinct = []
    for i in range(len(codes)):
        start, end = starts[i], starts[i + 1]
        if not 0 <= start <= end <= room:
            return None
        codes[i] = slot_of(table, &text[start], end - start)[0] - 1
        if codes[i] < 0:
            if len(distinct) == FEW_LEVELS:
                return None
            codes[i] = len(distinct)
            table.add(codes[i], start, end - start)
            distinct.append((<const char*>&text[start])[: end - start].decode("utf-8", "replace"))
    return distinct, codes.base
