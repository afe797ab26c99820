# cython: language_level=3, auto_pickle=False, binding=True
# cython: freethreading_compatible=True
"""The per-step methods, in Cython because a pybind11 call costs ten times as much."""

cimport cython
cimport numpy as cnp
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.float cimport PyFloat_AS_DOUBLE, PyFloat_Check, PyFloat_CheckExact
from cpython.long cimport PyLong_AsLongLongAndOverflow, PyLong_Check, PyLong_CheckExact
from cpython.object cimport PyObject
from cpython.pycapsule cimport PyCapsule_GetName, PyCapsule_GetPointer
from libc.math cimport isinf
from libc.stdint cimport int32_t, int64_t, uint8_t

from fastcb._input.encoder cimport Encoder, new_encoder
from fastcb._input.offers cimport Positions, action_at, position_of, prefetch_names
from fastcb.c_api cimport (
    FCB_ACTIVE_CAPSULE_NAME, FCB_CAPSULE_NAME, FCB_FLOAT32, FCB_FLOAT64, fcb_active_learner,
    fcb_context, fcb_dense, fcb_learner, fcb_table_head, fcb_with_offered
)
from fastcb.c_api cimport FCB_RANKER_CAPSULE_NAME, fcb_ranker
from fastcb.c_api cimport FCB_CONTINUOUS_CAPSULE_NAME, FCB_UNKNOWN_DENSITY, fcb_continuous_learner

import numpy

from fastcb._arguments import real, whole
from fastcb._core import BANDIT_SCORES, MAX_CANDIDATES, RANKER_SCORES, raise_last_error
from fastcb._input.named import read_record

cnp.import_array()

ctypedef int (*MaskOfIndices)(
    void*, const int64_t*, int64_t, int64_t, uint8_t*, int64_t
) noexcept nogil
ctypedef int (*WriteScores)(void*, const fcb_context*, double*, int64_t) noexcept nogil

cdef object NUMPY_TRUE = numpy.True_, NUMPY_FALSE = numpy.False_, NUMPY_INT64 = numpy.int64
cdef dict NO_CONTEXT = {}
cdef int64_t MOST_CANDIDATES = MAX_CANDIDATES
cdef Py_ssize_t FEW_ACTIONS = 64  # up to here, comparing all pairs is quicker than making a set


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
    return 0 < view.n_candidates <= MOST_CANDIDATES


cdef inline void view_mask(cnp.ndarray mask, fcb_context* view) noexcept:
    view.available = <uint8_t*>cnp.PyArray_DATA(mask)
    view.n_flags = cnp.PyArray_SIZE(mask)


cdef object from_numbers(list numbers):
    """Convert floats and small ints, much faster than numpy does; None for anything else."""
    cdef cnp.npy_intp i, size = len(numbers)
    cdef int overflow = 0
    row = cnp.PyArray_EMPTY(1, &size, cnp.NPY_DOUBLE, 0)
    cdef double* values = <double*>cnp.PyArray_DATA(row)
    for i in range(size):
        number = numbers[i]
        if PyFloat_Check(number):
            values[i] = PyFloat_AS_DOUBLE(number)
        elif PyLong_Check(number) or type(number) is NUMPY_INT64:
            values[i] = PyLong_AsLongLongAndOverflow(number, &overflow)
        else:
            return None
        if overflow or isinf(values[i]):
            return None
    return row


cdef object as_array(object values, int ndim):
    """Return real numbers, in lists or an array, as an array of `ndim`; None for anything else."""
    if type(values) is list or type(values) is tuple:
        if ndim == 2 and not all([type(row) is list for row in values]):  # others may have names
            return None
        try:
            values = cnp.PyArray_FROM_O(values)
        except ValueError:
            return None
    return values if is_numeric(values, ndim) else None


cdef object as_row_of(object matrix, cnp.npy_intp rows, int64_t size):
    """Flatten one context that came as a matrix of this many rows; None for anything else."""
    if not is_numeric(matrix, 2) or cnp.PyArray_DIM(matrix, 0) != rows:
        return None
    if cnp.PyArray_SIZE(matrix) != size:
        return None
    return cnp.PyArray_Ravel(as_doubles(matrix), cnp.NPY_CORDER)


cdef inline bint is_numeric(object array, int ndim) noexcept:
    return (
        cnp.PyArray_CheckExact(array)
        and cnp.PyArray_NDIM(<cnp.ndarray>array) == ndim
        and cnp.PyArray_TYPE(<cnp.ndarray>array) <= cnp.NPY_DOUBLE
    )


cdef inline object as_doubles(object array):
    return cnp.PyArray_FROM_OTF(array, cnp.NPY_DOUBLE, cnp.NPY_ARRAY_IN_ARRAY)


cdef object as_floats(object x, tuple names):
    """Convert a flat list or array, or a dict with the known names; None for anything else."""
    if type(x) is dict and names is not None and len(<dict>x) == len(names):
        return from_numbers([(<dict>x).get(name) for name in names])
    if type(x) is dict and names is None and list(<dict>x) == list(range(len(<dict>x))):
        return from_numbers(list((<dict>x).values())) if x else None
    if type(x) is list and (row := from_numbers(x)) is not None:
        return row
    return None if (row := as_array(x, 1)) is None else as_doubles(row)


cdef inline bint may_be_record(object x) except -1:
    """Whether it is none of the usual containers, and so worth a call to Python."""
    if type(x) is dict or type(x) is list or x is None or cnp.PyArray_CheckExact(x):
        return False
    return type(x) not in SPARSE_FORMATS


cdef inline bint is_record(object row) except -1:
    """Whether it is a plain dict, and not one whose keys are positions."""
    return type(row) is dict and 0 not in <dict>row


cdef Encoder view_records(schema, object rows, int64_t width, fcb_context* view):
    """Add raw candidates to the view; None for anything but a dict, or a list of them."""
    if type(rows) is dict:
        rows = [rows]
    if type(rows) is not list or not rows:
        return None
    for row in <list>rows:
        if not is_record(row):
            return None
    cdef Encoder encoder = new_encoder(schema, "action_features")
    encoder.add_rows(rows)
    encoder.finish()
    encoder.view_candidates(width, view)
    return encoder


cdef list with_news(object held):
    """Return the encoders behind a view whose rows are new to their schemas; None if none are."""
    if type(held) is Encoder:
        return None if (<Encoder>held).draft is None else [held]
    if type(held) is not list:
        return None
    return [e for e in <list>held if type(e) is Encoder and (<Encoder>e).draft is not None] or None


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


cdef inline bint has_repeats(const int64_t* actions, Py_ssize_t size) except -1:
    cdef Py_ssize_t i, j
    if size > FEW_ACTIONS:
        return len({actions[i] for i in range(size)}) < size
    for i in range(size):
        for j in range(i):
            if actions[i] == actions[j]:
                return True
    return False


cdef object view_offered(object available, int64_t n_actions, Positions known, fcb_context* view):
    """Add a collection of indices, or of names that are `known`, to the view.

    It costs nothing for the actions that are not on offer. Returns what must stay alive for the
    view, or None for anything else.
    """
    if type(available) not in (list, tuple, set, frozenset):
        if known is not None or not is_flat(available, -1):
            return None
        if cnp.PyArray_TYPE(available) != cnp.NPY_INT64:
            return None
        view[0] = fcb_with_offered(
            view[0], <int64_t*>cnp.PyArray_DATA(available), cnp.PyArray_DIM(available, 0)
        )
        return available
    items = available if type(available) is list else tuple(available)
    cdef Py_ssize_t i, size = len(items)
    if known is not None:
        prefetch_names(items)
    room = PyBytes_FromStringAndSize(NULL, size * sizeof(int64_t))
    cdef int64_t* actions = <int64_t*>PyBytes_AS_STRING(room)
    for i in range(size):
        actions[i] = action_at(items, i, known)
        if not 0 <= actions[i] < n_actions:
            return None
    if known is not None and has_repeats(actions, size):  # a name may come twice
        return None
    view[0] = fcb_with_offered(view[0], actions, size)
    return room


cdef object as_mask(object available, cnp.npy_intp n_actions, TableHolder learner):
    """Convert a valid flat mask, or valid indices; None for anything else."""
    if (offer := as_array(list(available) if type(available) is set else available, 1)) is None:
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


cdef object as_mask_of_names(object available, cnp.npy_intp n_actions, dict positions):
    """Convert a list or set of actions' names; None for anything else."""
    cdef cnp.npy_intp action
    if type(available) not in (list, tuple, set, frozenset):
        return None
    mask = cnp.PyArray_ZEROS(1, &n_actions, cnp.NPY_BOOL, 0)
    for name in available:
        if type(name) not in (str, int, float):
            return None
        if not 0 <= (action := positions.get(name, -1)) < n_actions:
            return None
        (<uint8_t*>cnp.PyArray_DATA(mask))[action] = True
    return mask


cdef object as_per_action(object given, cnp.npy_intp n_actions, const double** address):
    """Convert a number, or a flat list or array with one for each action; None for anything else."""
    if type(given) is float or type(given) is int:
        given = [given] * n_actions
    row = from_numbers(given) if type(given) is list else as_array(given, 1)
    if row is None or cnp.PyArray_DIM(row, 0) != n_actions:
        return None
    row = as_doubles(row)
    address[0] = <const double*>cnp.PyArray_DATA(row)
    return row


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

    Threads may call it at once, with no GIL. A field that changes after the learner has settled is
    set only once, or used only in a critical section.
    """

    cdef fcb_table_head* head
    cdef MaskOfIndices mask_of_indices  # set by a kind of learner that takes `available`
    cdef object owner
    cdef list past_owners  # another thread may still be reading their tables
    cdef readonly object _names, _action_names  # of the columns, where there is no schema
    cdef public object _schema, _action_schema
    cdef public Positions _actions
    cdef public bint _settled  # whether the table is the lasting one
    cdef Encoder played
    cdef cnp.npy_intp context_rows  # of one context as a matrix, such as experts' advice

    def _attach(self, capsule):
        if self._settled:
            raise RuntimeError("this learner is already built; use clone() for a new one")
        shape = self._context_shape or ()
        self.context_rows = shape[0] if len(shape) == 2 else 1
        self.head = <fcb_table_head*>PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule))
        self.past_owners = [*(self.past_owners or ()), self.owner]
        self.owner = capsule

    cdef inline int require_built(self) except -1:
        if self.head == NULL:
            raise RuntimeError("this learner was never built; call its constructor")
        return 0

    cdef int require_settled(self) except -1:
        self.require_built()
        if not self._settled:
            raise ValueError(
                "compiled code needs the learner's width, which no rows have set yet; build it "
                "with n_features, and with n_action_features if it takes action features"
            )
        return 0

    @property
    def _built(self):
        return self.head != NULL

    @property
    def capsule(self):
        """A capsule that holds the C table, and keeps it valid."""
        self.require_settled()
        return self.owner

    @property
    def table_address(self):
        """The address of the C table, for ctypes or cffi. It is valid while the learner lives."""
        self.require_settled()
        return <size_t>self.head

    @property
    def feature_names(self):
        """The names of the columns that the learner knows; None if its rows have had none."""
        with cython.critical_section(self):
            schema = self._schema
        return self._names if schema is None else schema.names

    @property
    def action_feature_names(self):
        """The same for its action features."""
        with cython.critical_section(self):
            schema = self._action_schema
        return self._action_names if schema is None else schema.names

    @property
    def _widths(self):
        """The native learner's numbers of features and of action features."""
        self.require_built()
        return self.head.n_features, self.head.n_action_features

    @cython.critical_section
    def _adopt_names(self, names, action_names=None):
        if self._names is None:
            self._names = names
        if self._action_names is None:
            self._action_names = action_names

    def _name(self, index):
        """Return an action as users know it."""
        return self.name_of(index)

    def _index(self, action):
        return self.index_of(action)

    cdef inline object name_of(self, int64_t index):
        if self._actions is None:
            return index
        cdef list names = self._actions.names
        return names[index] if index < len(names) else self._actions.first(index + 1)[index]

    cdef inline int64_t index_of(self, action) except? -1:
        if self._actions is None:
            return as_whole("action", action)
        cdef int64_t index = position_of(self._actions, <PyObject*>action)
        return index if index >= 0 else self._actions.index("action", action)

    cdef inline bint is_raw(self) noexcept:
        return self._schema is not None or self._action_schema is not None

    cdef inline int64_t count_actions(self, fcb_context* view) noexcept:
        return view.n_candidates or self.head.n_actions(self.head.self)

    cdef inline object view(
        self, x, available, action_features, fcb_context* view, bint flat_only=False
    ):
        """Fill the view from the usual input. Returns what must stay alive for it, or None.

        Unless `flat_only`, a matrix that holds one context counts.
        """
        if not self._settled:
            self.require_built()
            return None
        if self._schema is None and view_floats(x, view):
            x = True  # the caller keeps it alive
        elif (x := self.view_other(x, view, flat_only)) is None:
            return None
        if available is None and action_features is None and self._action_schema is None:
            return x
        return self.view_offer(x, available, action_features, view)

    cdef inline object view_terms(self, values, costs, fcb_context* view):
        """Add values and costs to the view. Returns what must stay alive for it, or None."""
        if values is None and costs is None:
            return True
        view.n_terms = self.count_actions(view)
        if values is not None:
            if (values := as_per_action(values, view.n_terms, &view.action_values)) is None:
                return None
        if costs is not None and (costs := as_per_action(costs, view.n_terms, &view.costs)) is None:
            return None
        return values, costs

    cdef inline object view_other(self, x, fcb_context* view, bint flat_only):
        if may_be_record(x) and (record := read_record("x", x)) is not None:
            x = record
        if self._schema is not None:
            row = self.view_record(NO_CONTEXT if x is None else x, view)
        elif (row := as_floats(x, self._names)) is not None:
            view_floats(row, view)
        elif not flat_only:
            view_floats(row := as_row_of(x, self.context_rows, self.head.n_features), view)
        return view_sparse(x, self.head.n_features, flat_only, view) if row is None else row

    cdef Encoder view_record(self, x, fcb_context* view):
        """Point the view at one raw row; None for anything but a dict."""
        # One call at a time has the row that was last played.
        cdef Encoder encoder
        with cython.critical_section(self):
            encoder, self.played = self.played, None
        if encoder is None or type(x) is not dict or not encoder.holds(<dict>x):
            if not is_record(x):
                return None
            encoder = new_encoder(self._schema, "x")
            encoder.add_row(<dict>x)
            encoder.finish()
        encoder.view_row(view)
        return encoder

    cdef inline void keep_played(self, held) noexcept:
        """An update mostly follows with the same dict, and then need not read it again."""
        if self._schema is not None:
            row = (<list>held)[0] if type(held) is list else held
            with cython.critical_section(self):
                self.played = <Encoder>row if type(row) is Encoder else None

    cdef inline object view_offer(self, held, available, rows, fcb_context* view):
        cdef int width = self.head.n_action_features
        if self._action_schema is not None:
            if (rows := view_records(self._action_schema, rows, width, view)) is None:
                return None
        elif rows is not None and view_candidates(rows, width, view):
            rows = None  # the caller keeps them alive
        elif rows is not None:
            if (rows := as_array(rows, 2)) is None:
                return None
            if not view_candidates(rows := as_doubles(rows), width, view):
                return None
        if available is None:
            return held if rows is None else [held, rows]
        if view.action_features == NULL:
            offered = view_offered(available, self.count_actions(view), self._actions, view)
            if offered is not None:
                return offered if held is True and rows is None else [held, rows, offered]
        if self._actions is None or (is_numeric(available, 1) and cnp.PyArray_ISBOOL(available)):
            mask = as_mask(available, self.count_actions(view), self)
        else:
            mask = as_mask_of_names(available, self.count_actions(view), self._actions.positions)
        if mask is None:
            return None
        view_mask(mask, view)
        return [held, rows, mask]


cdef inline int check(int status) except -1:
    if status:
        raise_last_error()
    return 0


cdef class Choices(TableHolder):
    """A learner whose table has a list of actions."""

    cdef object given_n_actions, given_actions
    cdef WriteScores write_scores  # for use by a learner over a model

    @property
    def n_actions(self):
        """The number of actions, retired ones included; None if each round brings its own."""
        if self.head == NULL:
            return self.given_n_actions
        return self.head.n_actions(self.head.self) or None

    @n_actions.setter
    def n_actions(self, count):
        self.given_n_actions = count

    @property
    def actions(self):
        """The actions' names, retired ones included; None if they have none."""
        if self.head == NULL:
            return self.given_actions
        return self._actions and self._actions.first(self.head.n_actions(self.head.self))

    @actions.setter
    def actions(self, names):
        self.given_actions = names


cdef class Scores(Choices):
    """The per-step method that a model adds, to a bandit and to a ranker alike."""

    def scores(self, x=None, *, available=None, action_features=None, values=None, costs=None):
        """Return each action's predicted reward, within ``reward_range``. Changes nothing.

        Parameters
        ----------
        x : array_like of shape (n_features,) or (n, n_features)
            One context, or many.
        available, action_features : array_like, optional
            As for `choose` or `choose_batch`.
        values, costs : array_like, optional
            With these, a score is ``values * predicted reward - costs``.

        Returns
        -------
        ndarray of shape (n_actions,) or (n, n_actions)
            An action that is retired or not on offer gets minus infinity, so that it ranks last.
            For a ragged batch it is flat.
        """
        cdef fcb_context view
        if costs is None and self.budget is not None:
            costs = 0  # a budget asks for costs, which a call that chooses nothing has no use for
        held = self.view(x, available, action_features, &view, True)
        if held is None or (terms := self.view_terms(values, costs, &view)) is None:
            return self._score_many(x, available, action_features, values, costs)
        cdef cnp.npy_intp size = self.count_actions(&view)
        out = cnp.PyArray_EMPTY(1, &size, cnp.NPY_DOUBLE, 0)
        check(self.write_scores(self.head.self, &view, <double*>cnp.PyArray_DATA(out), size))
        return out


cdef class Steps(Choices):
    """The per-step methods of a bandit."""

    cdef fcb_learner* table

    def _attach(self, capsule):
        TableHolder._attach(self, capsule)
        self.table = <fcb_learner*>PyCapsule_GetPointer(capsule, FCB_CAPSULE_NAME)
        self.mask_of_indices = self.table.mask_of_indices
        self.write_scores = <WriteScores>PyCapsule_GetPointer(BANDIT_SCORES, NULL)

    def choose(self, x=None, *, available=None, action_features=None, values=None, costs=None):
        """Draw an action for one context.

        Parameters
        ----------
        x : dict or array_like of shape (n_features,), optional
            The context: a dict, a dataframe's row, an array, a list or a sparse row.
        available : array_like, optional
            The actions on offer, as a boolean mask or as a list of them.
        action_features : array_like of shape (n_candidates, n_action_features), optional
            For a learner over a model: a row for each candidate, in any form that contexts take.
        values, costs : array_like of shape (n_actions,), optional
            For a learner over a model: seek the largest ``values * reward - costs``. With a
            ``budget``, seek the most ``values * reward`` that the budget buys.

        Returns
        -------
        action : int or name
            Its name, if the actions have names. Otherwise its index, which with action features
            is that of a row.
        prob : float
            The probability with which it was drawn. Keep it for `update`.
        """
        cdef fcb_context view
        cdef int64_t action = 0
        cdef double prob = 0
        held = self.view(x, available, action_features, &view)
        if held is None or (terms := self.view_terms(values, costs, &view)) is None:
            return self._choose_one(x, available, action_features, values, costs)
        check(self.table.choose(self.table.self, &view, &action, &prob))
        self.keep_played(held)
        return self.name_of(action), prob

    def update(
        self, x, action, reward, prob=None, *,
        available=None, action_features=None, values=None, costs=None,
    ):
        """Learn from one round. It may come late, out of order, from a log, or never.

        Each call is one observation, so add up the rewards of one decision first.

        Parameters
        ----------
        x : array_like of shape (n_features,)
            The context in which the action was chosen.
        action : int or name
            The action that was played.
        reward : float
            Its reward, within ``reward_range``. Higher is better.
        prob : float, optional
            The probability, in (0, 1], with which the action was drawn. It may be left out unless
            the learner `uses_prob`.
        available : array_like, optional
            The actions that were on offer.
        action_features : array_like, optional
            The candidates that `choose` was given, or the chosen one's row alone.
        values, costs : array_like, optional
            Not used, since the model learns the plain reward.
        """
        cdef fcb_context view
        cdef int64_t played = self.index_of(action)
        cdef double earned = as_real("reward", reward)
        cdef double chance = as_real("prob", prob) if prob is not None else (
            self._omitted_prob("prob") if self.uses_prob else 1
        )
        if (held := self.view(x, available, action_features, &view)) is not None:
            if not self.is_raw() or (news := with_news(held)) is None:
                check(self.table.update(self.table.self, &view, played, earned, chance))
                return
            with self._lock:
                if all([(<Encoder>e).place((<Encoder>e).schema) for e in news]):
                    check(self.table.update(self.table.self, &view, played, earned, chance))
                    for encoder in news:
                        (<Encoder>encoder).commit()
                    return
        self._update_one(x, played, earned, chance, available, action_features)

    def probabilities(
        self, x=None, *,
        available=None, action_features=None, values=None, costs=None,
    ):
        """Return the distribution that `choose` would draw from. Changes nothing.

        Parameters
        ----------
        x : array_like of shape (n_features,) or (n, n_features)
            One context, or many.
        available : array_like, optional
            The actions on offer.
        action_features : array_like, optional
            The candidates, as for `choose` or `choose_batch`.
        values, costs : array_like, optional
            Likewise.

        Returns
        -------
        ndarray of shape (n_actions,) or (n, n_actions)
            For a ragged batch it is flat, with a value for each row of ``action_features``.
        """
        cdef fcb_context view
        held = self.view(x, available, action_features, &view, True)
        if held is None or (terms := self.view_terms(values, costs, &view)) is None:
            return self._query("probabilities", x, available, action_features, values, costs)
        cdef cnp.npy_intp size = self.count_actions(&view)
        out = cnp.PyArray_EMPTY(1, &size, cnp.NPY_DOUBLE, 0)
        cdef double* p = <double*>cnp.PyArray_DATA(out)
        check(self.table.probabilities(self.table.self, &view, p, size))
        return out

    def predict(self, X=None, *, available=None, action_features=None, values=None, costs=None):
        """Return the best action found so far, with no exploration. Changes nothing.

        Parameters
        ----------
        X : array_like of shape (n_features,) or (n, n_features)
            One context, or many.
        available : array_like, optional
            The actions on offer.
        action_features : array_like, optional
            The candidates, as for `choose` or `choose_batch`.
        values, costs : array_like, optional
            Likewise.

        Returns
        -------
        int or name, or ndarray of shape (n,)
        """
        cdef fcb_context view
        cdef int64_t action = 0
        held = self.view(X, available, action_features, &view, True)
        if held is None or (terms := self.view_terms(values, costs, &view)) is None:
            return self._query("predict", X, available, action_features, values, costs)
        check(self.table.predict(self.table.self, &view, &action))
        return self.name_of(action)


include "_learners/_pages.pxi"
include "active/_queries.pxi"
include "_learners/_numbers.pxi"
