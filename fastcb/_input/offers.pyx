# cython: language_level=3, auto_pickle=False, boundscheck=False, wraparound=False
# cython: freethreading_compatible=True
"""A list of the actions on offer in each round, as masks or indices, at a few nanoseconds an action."""

cimport numpy as cnp
from cpython.object cimport PyObject_LengthHint
from libc.stdint cimport int32_t, int64_t, uint8_t, UINT16_MAX

cnp.import_array()


cdef class Positions:
    """Names, and the position of each.

    In a large catalogue a dict goes to memory four times for a name, so the first names also have
    a smaller table.
    """

    def __cinit__(self):
        self.index_names([])

    def index_names(self, list names not None):
        """Start from these, before any other thread has the object."""
        cdef unsigned char[NUMBER_SIZE] room
        cdef const unsigned char* text
        cdef Py_ssize_t start = 0, size = 0
        spelled = {}
        for i, name in enumerate(names[:UINT16_MAX]):
            if (text := spell(<PyObject*>name, room, &size)) != NULL:
                spelled[i] = <bytes>text[:size]
        self.given = Spellings(b"".join(spelled.values()), min(len(names), UINT16_MAX))
        for i, part in spelled.items():
            self.given.add(i, start, len(part))
            start += len(part)
        self.names, self.positions = names, {name: i for i, name in enumerate(names)}


cdef struct Sink:
    cnp.npy_intp n_actions
    uint8_t* flags  # of this round
    int64_t* next  # where each index goes as well, up to `end`; or NULL
    int64_t* end


def masks_of_lists(offers, cnp.npy_intp n_actions, Positions known=None):
    """Return a mask for each collection of indices or, if they are `known`, of names.

    Anything unusual or wrong gives None, and is left to the reader that can name the fault.
    """
    if (type(offers) is not list and type(offers) is not tuple) or not offers:
        return None
    cdef tuple rows = tuple(offers)
    cdef cnp.npy_intp[2] shape = [len(rows), n_actions]
    masks = cnp.PyArray_ZEROS(2, shape, cnp.NPY_BOOL, 0)
    cdef Sink sink = Sink(n_actions, <uint8_t*>cnp.PyArray_DATA(masks), NULL, NULL)
    for offer in rows:
        if not flag_offer(offer, &sink, known):
            return None
        sink.flags += n_actions
    return masks


def indices_of_lists(offers, cnp.npy_intp n_actions, Positions known=None):
    """Return the same as all their indices in a row, and where each round's start.

    It also gives None if masks would take less room.
    """
    if (type(offers) is not list and type(offers) is not tuple) or not offers:
        return None
    cdef tuple rows = tuple(offers)
    cdef cnp.npy_intp i, size = 0, bounds = len(rows) + 1
    for offer in rows:
        size += PyObject_LengthHint(offer, 0)
    if size * <cnp.npy_intp>sizeof(int64_t) > len(rows) * n_actions:
        return None
    actions = cnp.PyArray_EMPTY(1, &size, cnp.NPY_INT64, 0)
    starts = cnp.PyArray_ZEROS(1, &bounds, cnp.NPY_INT64, 0)
    flags = cnp.PyArray_ZEROS(1, &n_actions, cnp.NPY_BOOL, 0)
    cdef int64_t* first = <int64_t*>cnp.PyArray_DATA(actions)
    cdef int64_t* start = <int64_t*>cnp.PyArray_DATA(starts)
    cdef Sink sink = Sink(n_actions, <uint8_t*>cnp.PyArray_DATA(flags), first, first + size)
    for offer in rows:
        if not flag_offer(offer, &sink, known):
            return None
        start[1] = sink.next - first
        for i in range(start[0], start[1]):
            sink.flags[first[i]] = False
        start += 1
    return (actions, starts) if sink.next == sink.end else None


cdef inline bint flag_offer(offer, Sink* sink, Positions known) except -1:
    if cnp.PyArray_CheckExact(offer) and known is None:
        return flag_array(<cnp.ndarray>offer, sink)
    return flag_items(offer, sink, known)


cdef inline bint flag(int64_t action, Sink* sink) noexcept:
    if not 0 <= action < sink.n_actions or sink.flags[action]:
        return False
    if sink.next != NULL:
        if sink.next == sink.end:
            return False
        sink.next[0] = action
        sink.next += 1
    sink.flags[action] = True
    return True


cdef bint flag_array(cnp.ndarray offer, Sink* sink) noexcept:
    cdef cnp.npy_intp i, each = cnp.PyArray_ITEMSIZE(offer)
    if cnp.PyArray_NDIM(offer) != 1 or not cnp.PyArray_ISCARRAY_RO(offer):
        return False
    if not cnp.PyArray_ISSIGNED(offer) or each < 4:
        return False
    cdef void* data = cnp.PyArray_DATA(offer)
    for i in range(cnp.PyArray_DIM(offer, 0)):
        if not flag((<int64_t*>data)[i] if each == 8 else (<int32_t*>data)[i], sink):
            return False
    return True


cdef bint flag_items(offer, Sink* sink, Positions known) except -1:
    cdef Py_ssize_t i
    if cnp.PyArray_CheckExact(offer) and cnp.PyArray_NDIM(<cnp.ndarray>offer) == 1:
        if not cnp.PyArray_ISOBJECT(<cnp.ndarray>offer) and not cnp.PyArray_ISINTEGER(offer):
            return False
        offer = offer.tolist()
    elif type(offer) is set or type(offer) is frozenset:
        offer = tuple(offer)
    elif type(offer) is not list and type(offer) is not tuple:
        return False
    for i in range(len(offer)):
        if not flag(action_at(offer, i, known), sink):
            return False
    return True
