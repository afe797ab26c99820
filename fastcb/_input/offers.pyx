# cython: language_level=3, auto_pickle=False, boundscheck=False, wraparound=False
"""A list of the actions on offer in each round, as masks, at a few nanoseconds an action."""

cimport numpy as cnp
from cpython.long cimport PyLong_AsLongLongAndOverflow
from libc.stdint cimport int32_t, int64_t, uint8_t

cnp.import_array()


def masks_of_lists(offers, cnp.npy_intp n_actions, dict positions=None):
    """Return a mask for each collection of indices or, with their `positions`, of names.

    Anything unusual or wrong gives None, and is left to the reader that can name the fault.
    """
    if (type(offers) is not list and type(offers) is not tuple) or not offers:
        return None
    cdef tuple rows = tuple(offers)
    cdef cnp.npy_intp[2] shape = [len(rows), n_actions]
    masks = cnp.PyArray_ZEROS(2, shape, cnp.NPY_BOOL, 0)
    cdef uint8_t* flags = <uint8_t*>cnp.PyArray_DATA(masks)
    for offer in rows:
        if cnp.PyArray_CheckExact(offer) and positions is None:
            if not flag_array(<cnp.ndarray>offer, flags, n_actions):
                return None
        elif not flag_items(offer, flags, n_actions, positions):
            return None
        flags += n_actions
    return masks


cdef inline bint flag(int64_t action, uint8_t* flags, cnp.npy_intp n_actions) noexcept:
    if not 0 <= action < n_actions or flags[action]:
        return False
    flags[action] = True
    return True


cdef bint flag_array(cnp.ndarray offer, uint8_t* flags, cnp.npy_intp n_actions) noexcept:
    cdef cnp.npy_intp i, each = cnp.PyArray_ITEMSIZE(offer)
    if cnp.PyArray_NDIM(offer) != 1 or not cnp.PyArray_ISCARRAY_RO(offer):
        return False
    if not cnp.PyArray_ISSIGNED(offer) or each < 4:
        return False
    cdef void* data = cnp.PyArray_DATA(offer)
    for i in range(cnp.PyArray_DIM(offer, 0)):
        if not flag((<int64_t*>data)[i] if each == 8 else (<int32_t*>data)[i], flags, n_actions):
            return False
    return True


cdef bint flag_items(offer, uint8_t* flags, cnp.npy_intp n_actions, dict positions) except -1:
    cdef int overflow = 0
    if cnp.PyArray_CheckExact(offer) and cnp.PyArray_NDIM(<cnp.ndarray>offer) == 1:
        if not cnp.PyArray_ISOBJECT(<cnp.ndarray>offer) and not cnp.PyArray_ISINTEGER(offer):
            return False
        offer = offer.tolist()
    elif type(offer) not in (list, tuple, set, frozenset):
        return False
    for item in offer:
        if positions is not None and (type(item) is str or type(item) is int):
            item = positions.get(item)
        if type(item) is not int:
            return False
        if not flag(PyLong_AsLongLongAndOverflow(item, &overflow), flags, n_actions):
            return False
    return True
