# cython: language_level=3, auto_pickle=False, binding=True
"""The per-step methods, in Cython because a pybind11 call costs ten times as much."""

cimport numpy as cnp
from cpython.float cimport PyFloat_AS_DOUBLE, PyFloat_CheckExact
from cpython.long cimport PyLong_AsLongLongAndOverflow, PyLong_CheckExact
from cpython.pycapsule cimport PyCapsule_GetName, PyCapsule_GetPointer
from libc.math cimport isfinite
from libc.stdint cimport int32_t, int64_t, uint8_t

from fastcb.c_api cimport (
    FCB_ACTIVE_CAPSULE_NAME, FCB_CAPSULE_NAME, FCB_FLOAT32, FCB_FLOAT64, fcb_active_learner,
    fcb_context, fcb_dense, fcb_learner, fcb_table_head
)

import numpy

from fastcb._arguments import real, whole
from fastcb._core import raise_last_error

cnp.import_array()

ctypedef int (*MaskOfIndices)(
    void*, const int64_t*, int64_t, int64_t, uint8_t*, int64_t
) noexcept nogil

cdef object NUMPY_TRUE = numpy.True_, NUMPY_FALSE = numpy.False_


cdef inline int float_dtype(object array) noexcept:
    """The fcb_dtype of a plain array of floats; -1 for anything else."""
    if not cnp.PyArray_CheckExact(array) or not cnp.PyArray_ISCARRAY_RO(<cnp.ndarray>array):
        return -1
    cdef int kind = cnp.PyArray_TYPE(<cnp.ndarray>array)
    return FCB_FLOAT64 if kind == cnp.NPY_DOUBLE else FCB_FLOAT32 if kind == cnp.NPY_FLOAT else -1


cdef inline bint view_floats(object x, fcb_context* view) noexcept:
    """Point the view at a plain row of floats, if that is what x is."""
    cdef int dtype = float_dtype(x)
    if dtype < 0 or cnp.PyArray_NDIM(<cnp.ndarray>x) != 1:
        return False
    view[0] = fcb_dense(<double*>cnp.PyArray_DATA(<cnp.ndarray>x), cnp.PyArray_DIM(<cnp.ndarray>x, 0))
    view.dtype = dtype
    return True


cdef inline bint view_candidates(object rows, int width, fcb_context* view) noexcept:
    """Add a plain matrix or row of floats to the view, if it has the right width."""
    cdef int dtype = float_dtype(rows)
    if dtype < 0 or not width or not 1 <= cnp.PyArray_NDIM(<cnp.ndarray>rows) <= 2:
        return False
    if cnp.PyArray_DIM(<cnp.ndarray>rows, cnp.PyArray_NDIM(<cnp.ndarray>rows) - 1) != width:
        return False
    view.action_features = cnp.PyArray_DATA(<cnp.ndarray>rows)
    view.action_dtype = dtype
    view.n_candidates = cnp.PyArray_SIZE(<cnp.ndarray>rows) // width
    view.n_action_features = width
    return view.n_candidates > 0


cdef inline void view_mask(cnp.ndarray mask, fcb_context* view) noexcept:
    view.available = <uint8_t*>cnp.PyArray_DATA(mask)
    view.n_flags = cnp.PyArray_SIZE(mask)


cdef object from_numbers(list numbers):
    """Convert finite floats and small ints, much faster than numpy does; None for anything else."""
    cdef cnp.npy_intp i, size = len(numbers)
    cdef int overflow = 0
    row = cnp.PyArray_EMPTY(1, &size, cnp.NPY_DOUBLE, 0)
    cdef double* values = <double*>cnp.PyArray_DATA(row)
    for i in range(size):
        number = numbers[i]
        if PyFloat_CheckExact(number):
            values[i] = PyFloat_AS_DOUBLE(number)
        elif PyLong_CheckExact(number):
            values[i] = PyLong_AsLongLongAndOverflow(number, &overflow)
        else:
            return None
        if overflow or not isfinite(values[i]):
            return None
    return row


cdef object as_flat_array(object values):
    """Return a flat list or array of real numbers as an array; None for anything else."""
    if type(values) is list or type(values) is tuple:
        try:
            values = cnp.PyArray_FROM_O(values)
        except ValueError:
            return None
    if not cnp.PyArray_CheckExact(values) or cnp.PyArray_NDIM(<cnp.ndarray>values) != 1:
        return None
    return values if cnp.PyArray_TYPE(<cnp.ndarray>values) <= cnp.NPY_DOUBLE else None


cdef object as_floats(object x, tuple names):
    """Convert a flat list or array, or a dict with the known names; None for anything else."""
    if type(x) is dict and names is not None and len(<dict>x) == len(names):
        return from_numbers([(<dict>x).get(name) for name in names])
    if type(x) is list and (row := from_numbers(x)) is not None:
        return row
    if (row := as_flat_array(x)) is None:
        return None
    return cnp.PyArray_FROM_OTF(row, cnp.NPY_DOUBLE, cnp.NPY_ARRAY_IN_ARRAY)


cdef object convert_integers(object array, int kind):
    """Convert flat int32 or int64 to NPY_DOUBLE, or to NPY_INT32 if they fit; else return None."""
    if not cnp.PyArray_ISSIGNED(array) or cnp.PyArray_ITEMSIZE(array) < 4:
        return None
    cdef cnp.npy_intp i, size = cnp.PyArray_DIM(array, 0)
    converted = cnp.PyArray_EMPTY(1, &size, kind, 0)
    cdef void* source = cnp.PyArray_DATA(array)
    cdef void* target = cnp.PyArray_DATA(converted)
    cdef bint long = cnp.PyArray_ITEMSIZE(array) == 8
    cdef int64_t number
    for i in range(size):
        number = (<int64_t*>source)[i] if long else (<int32_t*>source)[i]
        if kind == cnp.NPY_DOUBLE:
            (<double*>target)[i] = number
        elif number == <int32_t>number:
            (<int32_t*>target)[i] = <int32_t>number
        else:
            return None
    return converted


cdef inline bint is_flat(object array, cnp.npy_intp size) noexcept:
    """Whether it is a plain array of this size, or with -1 of any size."""
    return (
        cnp.PyArray_CheckExact(array)
        and cnp.PyArray_ISCARRAY_RO(<cnp.ndarray>array)
        and cnp.PyArray_NDIM(<cnp.ndarray>array) == 1
        and (size < 0 or cnp.PyArray_DIM(<cnp.ndarray>array, 0) == size)
    )


cdef inline bint spans(object row_starts, cnp.npy_intp size) noexcept:
    """Whether a CSR matrix's indptr is [0, size]."""
    if not is_flat(row_starts, 2):
        return False
    cdef void* starts = cnp.PyArray_DATA(<cnp.ndarray>row_starts)
    cdef int kind = cnp.PyArray_TYPE(<cnp.ndarray>row_starts)
    if kind == cnp.NPY_INT32:
        return (<int32_t*>starts)[0] == 0 and (<int32_t*>starts)[1] == size
    return kind == cnp.NPY_INT64 and (<int64_t*>starts)[0] == 0 and (<int64_t*>starts)[1] == size


cdef dict SPARSE_FORMATS = {}  # by type, since asking each matrix would run Python code


cdef object view_sparse(object x, int64_t width, bint flat_only, fcb_context* view):
    """Point the view at one SciPy row, whose indices the core checks.

    Unless `flat_only`, a matrix of one row counts. Returns what must stay alive for the view, or
    None if x is anything else.
    """
    if (form := SPARSE_FORMATS.get(type(x))) is None:
        if not hasattr(type(x), "tocsr"):
            return None
        form = SPARSE_FORMATS[type(x)] = x.format
    cdef tuple shape = x.shape
    cdef bint flat = len(shape) == 1
    if shape[-1] != width or not (flat or (not flat_only and len(shape) == 2 and shape[0] == 1)):
        return None
    if form != "csr" and not (flat and form == "coo"):
        return None
    if not is_flat(values := x.data, -1):
        return None
    cdef cnp.npy_intp size = cnp.PyArray_DIM(values, 0)
    indices = x.indices if form == "csr" else x.coords[0]
    if not is_flat(indices, size) or (form == "csr" and not spans(x.indptr, size)):
        return None
    if cnp.PyArray_TYPE(indices) != cnp.NPY_INT32:
        if (indices := convert_integers(indices, cnp.NPY_INT32)) is None:
            return None
    if not view_floats(values, view):
        if not view_floats(values := convert_integers(values, cnp.NPY_DOUBLE), view):
            return None
    view.indices = <int32_t*>cnp.PyArray_DATA(indices)
    return [values, indices]


cdef object as_mask(object available, cnp.npy_intp n_actions, TableHolder learner):
    """Convert a valid flat mask, or valid indices; None for anything else."""
    if (offer := as_flat_array(available)) is None:
        return None
    cdef cnp.npy_intp size = cnp.PyArray_DIM(offer, 0), item_size = cnp.PyArray_ITEMSIZE(offer)
    if cnp.PyArray_ISBOOL(offer):
        return cnp.PyArray_GETCONTIGUOUS(offer) if size == n_actions else None
    if not cnp.PyArray_ISSIGNED(offer):
        return None
    offer = cnp.PyArray_FROM_OTF(offer, cnp.NPY_INT64, cnp.NPY_ARRAY_IN_ARRAY)
    mask = cnp.PyArray_EMPTY(1, &n_actions, cnp.NPY_BOOL, 0)
    cdef int status = learner.mask_of_indices(
        learner.head.self, <int64_t*>cnp.PyArray_DATA(offer), size, item_size,
        <uint8_t*>cnp.PyArray_DATA(mask), n_actions,
    )
    return None if status else mask


cdef inline double as_real(str name, object value) except? -1:
    if PyFloat_CheckExact(value):
        return PyFloat_AS_DOUBLE(value)
    if value is True or value is NUMPY_TRUE:
        return 1
    if value is False or value is NUMPY_FALSE:
        return 0
    if isinstance(value, (cnp.floating, cnp.integer)):
        return value
    if PyLong_CheckExact(value):
        return as_whole(name, value)
    return real(name, value)


cdef inline int64_t as_whole(str name, object value) except? -1:
    cdef int overflow = 1
    cdef int64_t number = 0
    if PyLong_CheckExact(value) or isinstance(value, cnp.integer):
        number = PyLong_AsLongLongAndOverflow(value, &overflow)
    return whole(name, value) if overflow else number


cdef class TableHolder:
    """Holds a native learner by its C table, and reads the usual input for it.

    Each kind of learner derives from this, and casts `head` to its own table. Unusual input goes
    to the Python subclass to read.
    """

    cdef fcb_table_head* head
    cdef MaskOfIndices mask_of_indices  # set by a kind of learner that takes `available`
    cdef object owner
    cdef object names, action_names, given_n_actions

    def _attach(self, capsule):
        if self.head != NULL:
            raise RuntimeError("this learner is already built; use clone() for a new one")
        self.head = <fcb_table_head*>PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule))
        self.owner = capsule

    cdef inline int require_built(self) except -1:
        if self.head == NULL:
            raise RuntimeError("this learner was never built; call its constructor")
        return 0

    @property
    def capsule(self):
        """A capsule that holds the C table, and keeps it valid."""
        self.require_built()
        return self.owner

    @property
    def table_address(self):
        """The address of the C table, for ctypes or cffi. It is valid while the learner lives."""
        self.require_built()
        return <size_t>self.head

    @property
    def feature_names(self):
        """The column names of the first dataframe that the learner played or learned from."""
        return self.names

    @property
    def action_feature_names(self):
        """The same for the first dataframe of action features."""
        return self.action_names

    def _adopt_names(self, names, action_names=None):
        if self.names is None:
            self.names = names
        if self.action_names is None:
            self.action_names = action_names

    cdef inline int64_t count_actions(self, fcb_context* view) noexcept:
        return view.n_candidates or self.head.n_actions(self.head.self)

    cdef inline object view_plain(
        self, x, available, action_features, fcb_context* view, bint flat_only=True
    ):
        """Fill the view from the usual input. Returns what must stay alive for it, or None."""
        self.require_built()
        if not view_floats(x, view):
            if view_floats(row := as_floats(x, self.names), view):
                x = row
            elif (x := view_sparse(x, self.head.n_features, flat_only, view)) is None:
                return None
        if action_features is not None:
            if not view_candidates(action_features, self.head.n_action_features, view):
                return None
        if available is None:
            return x
        if (mask := as_mask(available, self.count_actions(view), self)) is None:
            return None
        view_mask(mask, view)
        return [x, mask]

    cdef inline object view(self, x, available, action_features, fcb_context* view):
        """Fill the view. Returns what must stay alive for it: a tuple, if it came from Python."""
        if (held := self.view_plain(x, available, action_features, view, False)) is not None:
            return held
        parts = self._read_context(x, available, action_features)
        values, indices, mask, candidates, _, _ = parts
        if not view_floats(values, view):
            raise TypeError("x could not be read as a row of floats")
        if indices is not None:
            view.indices = <int32_t*>cnp.PyArray_DATA(indices)
        if mask is not None:
            view_mask(mask, view)
        if candidates is not None:
            view_candidates(candidates, self.head.n_action_features, view)
        return parts

    cdef inline int finish(self, int status, held) except -1:
        if status:
            raise_last_error()
        if type(held) is tuple:
            self._adopt_names(held[4], held[5])
        return 0


cdef class Steps(TableHolder):
    """The per-step methods of a bandit."""

    cdef fcb_learner* table

    def _attach(self, capsule):
        TableHolder._attach(self, capsule)
        self.table = <fcb_learner*>PyCapsule_GetPointer(capsule, FCB_CAPSULE_NAME)
        self.mask_of_indices = self.table.mask_of_indices

    @property
    def n_actions(self):
        """The number of actions, retired ones included; None if each round brings its own."""
        if self.table == NULL:
            return self.given_n_actions
        return self.table.n_actions(self.table.self) or None

    @n_actions.setter
    def n_actions(self, count):
        self.given_n_actions = count

    @property
    def _action_width(self):
        self.require_built()
        return self.table.n_action_features

    def choose(self, x, *, available=None, action_features=None):
        """Draw an action for one context.

        Parameters
        ----------
        x : array_like of shape (n_features,)
            The context: an array, a list, a sparse row, a dict or a dataframe's row.
        available : array_like, optional
            The actions on offer, as a boolean mask or as indices.
        action_features : array_like of shape (n_candidates, n_action_features), optional
            For a learner built with ``n_action_features``: a row for each candidate.

        Returns
        -------
        action : int
            From 0 to ``n_actions - 1``; with action features, the index of a row.
        prob : float
            The probability with which it was drawn. Keep it for `update`.
        """
        cdef fcb_context view
        cdef int64_t action = 0
        cdef double prob = 0
        held = self.view(x, available, action_features, &view)
        self.finish(self.table.choose(self.table.self, &view, &action, &prob), held)
        return action, prob

    def update(self, x, action, reward, prob, *, available=None, action_features=None):
        """Learn from one round. It may come late, out of order, from a log, or never.

        Each call is one observation, so add up the rewards of one decision first.

        Parameters
        ----------
        x : array_like of shape (n_features,)
            The context in which the action was chosen.
        action : int
            The action that was played.
        reward : float
            Its reward, within ``reward_range``. Higher is better.
        prob : float
            The probability, in (0, 1], with which the action was drawn.
        available : array_like, optional
            The actions that were on offer.
        action_features : array_like, optional
            The candidates that `choose` was given, or the chosen one's row alone.
        """
        cdef fcb_context view
        cdef int64_t played = as_whole("action", action)
        cdef double earned = as_real("reward", reward), chance = as_real("prob", prob)
        held = self.view(x, available, action_features, &view)
        self.finish(self.table.update(self.table.self, &view, played, earned, chance), held)

    def probabilities(self, x, *, available=None, action_features=None):
        """Return the distribution that `choose` would draw from. Changes nothing.

        Parameters
        ----------
        x : array_like of shape (n_features,) or (n, n_features)
            One context, or many.
        available : array_like, optional
            The actions on offer.
        action_features : array_like, optional
            The candidates, as for `choose` or `choose_batch`.

        Returns
        -------
        ndarray of shape (n_actions,) or (n, n_actions)
            For a ragged batch it is flat, with a value for each row of ``action_features``.
        """
        cdef fcb_context view
        if (held := self.view_plain(x, available, action_features, &view)) is None:
            return self._query(self._native.probabilities, x, available, action_features)
        cdef cnp.npy_intp size = self.count_actions(&view)
        out = cnp.PyArray_EMPTY(1, &size, cnp.NPY_DOUBLE, 0)
        cdef double* p = <double*>cnp.PyArray_DATA(out)
        self.finish(self.table.probabilities(self.table.self, &view, p, size), held)
        return out

    def predict(self, X, *, available=None, action_features=None):
        """Return the best action found so far, with no exploration. Changes nothing.

        Parameters
        ----------
        X : array_like of shape (n_features,) or (n, n_features)
            One context, or many.
        available : array_like, optional
            The actions on offer.
        action_features : array_like, optional
            The candidates, as for `choose` or `choose_batch`.

        Returns
        -------
        int, or ndarray of shape (n,)
        """
        cdef fcb_context view
        cdef int64_t action = 0
        if (held := self.view_plain(X, available, action_features, &view)) is None:
            actions = self._query(self._native.predict, X, available, action_features)
            return actions if actions.ndim else int(actions)
        self.finish(self.table.predict(self.table.self, &view, &action), held)
        return action


include "active/_queries.pxi"
