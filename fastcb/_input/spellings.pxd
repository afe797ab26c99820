cimport cython
from libc.stdint cimport uint16_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy


# Up to 16 bytes, the ends and the size are all of a string, and its text need not be read.
cdef struct Spelling:
    uint64_t head, tail
    uint32_t start, size


@cython.final
cdef class Spellings:
    cdef const unsigned char[::1] held
    cdef const unsigned char* text
    cdef Spelling* known  # by number
    cdef uint16_t* slots  # open addressing; each holds 1 + a number, or 0
    cdef int shift

    cdef void add(self, int number, uint32_t start, uint32_t size) noexcept


cdef inline uint64_t word_at(const unsigned char* text, size_t size) noexcept:
    cdef uint64_t word = 0
    memcpy(&word, text, size)
    return word


cdef inline Spelling spelling_of(const unsigned char* text, uint32_t size) noexcept:
    if size >= 8:
        return Spelling(word_at(text, 8), word_at(text + size - 8, 8), 0, size)
    if size >= 4:
        return Spelling(word_at(text, 4), word_at(text + size - 4, 4), 0, size)
    if size:
        return Spelling(text[0] | text[size >> 1] << 8, text[size - 1], 0, size)
    return Spelling(0, 0, 0, 0)


cdef inline uint64_t stirred(uint64_t state, uint64_t word) noexcept:
    return (state ^ state >> 32 ^ word) * 0x9E3779B97F4A7C15ULL


cdef inline uint16_t* slot_of(Spellings table, const unsigned char* text, uint32_t size) noexcept:
    """Return the slot that holds the string, or else the empty one that would."""
    cdef Spelling given = spelling_of(text, size)
    cdef uint64_t slot = stirred(0, given.head) + size
    cdef uint32_t at = 8
    cdef const Spelling* known
    while at + 8 < size:
        slot = stirred(slot, word_at(text + at, 8))
        at += 8
    slot = stirred(slot, given.tail) >> table.shift
    while table.slots[slot]:
        known = table.known + table.slots[slot] - 1
        if not (known.head ^ given.head) | (known.tail ^ given.tail) | (known.size ^ size):
            if size <= 16 or memcmp(table.text + known.start, text, size) == 0:
                break
        slot = (slot + 1) & (~0ULL >> table.shift)
    return table.slots + slot
