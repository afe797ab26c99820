# cython: language_level=3, auto_pickle=False, boundscheck=False, wraparound=False, cdivision=True
# cython: initializedcheck=False, freethreading_compatible=True
"""Raw rows as sparse rows of numbers. Dicts and tables share all the code that reads a cell."""

cimport cython
cimport numpy as cnp
from cpython.dict cimport PyDict_Next
from cpython.exc cimport PyErr_CheckSignals
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.math cimport M_PI, NAN, cos, fabs, floor, isnan, sin
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy, memmove, memset

from fastcb.c_api cimport fcb_sparse, fcb_with_sparse_action_features

from datetime import datetime

import numpy

from fastcb import _core
from fastcb._input.cells import Moment, as_level, moment, plain, terms

cnp.import_array()

cdef enum:
    FIRST_PROVISIONAL = 1 << 25
    NOWHERE = -1
    HOURS = 2  # where these begin among a time's features
    WEEKDAYS = HOURS + 24
    YEAR = WEEKDAYS + 7
    TIME_SIZE = YEAR + 2
    SHORT_ROW = 32
    MANY_NEW_COLUMNS = 256

PROVISIONAL, NO_ROOM = FIRST_PROVISIONAL, NOWHERE

cdef double LARGEST = _core.MAX_FEATURE
cdef str TOO_LARGE = f"but numbers must be within +-{LARGEST}; rescale it, or pass None for a gap"
cdef str UNREADABLE = (
    "which is no feature; pass a number, a string, a time, or a flat list of strings or of numbers, "
    "and give each part of anything else its own column"
)
cdef tuple FIELDS = ("name", "kind", "own", "first", "size", "levels", "sparse")
cdef object ABSENT = object(), INT64 = numpy.int64, FLOAT64 = numpy.float64


@cython.final
cdef class Column:
    """A raw column. Once it is in a schema, only its `levels` change.

    Its `own` native column holds its number, if it is one, and NaN where it is missing. A time or
    a vector also has `size` native columns from `first` on, and each level has one. A `sparse`
    column puts nothing for a gap. To tell that from 0, its number comes with a 1 in `first`.
    """

    def __init__(self, str name not None, int kind, int32_t own, int32_t first, int32_t size,
                 dict levels not None, bint sparse):
        self.name, self.kind, self.levels, self.sparse = name, kind, levels, sparse
        self.own, self.first, self.size = own, first, size

    def changed(self, **fields):
        """Return a copy with these fields replaced."""
        return Column(*[fields.get(field, getattr(self, field)) for field in FIELDS])


@cython.final
cdef class Source:
    """A column of a table, as `fastcb._input.series` made it."""

    def __init__(self, series, Py_ssize_t rows):
        self.cells = series.values
        if len(self.cells if series.codes is None else series.codes) != rows:
            raise ValueError("the columns of a table differ in length")
        self.numbers, self.codes = None, None
        if series.codes is not None:
            self.codes = numpy.require(series.codes, numpy.int32, "CA")
            self.entries = <Entry*>resized(NULL, len(self.cells) + 1, sizeof(Entry))
            for i in range(len(self.cells) + 1):
                self.entries[i].index = NOWHERE
        elif type(self.cells) is not list:
            self.numbers, self.kind = numpy.require(self.cells, float, "CA"), series.kind

    def __dealloc__(self):
        PyMem_Free(self.entries)


cdef Encoder new_encoder(schema, str argument):
    cdef Encoder encoder = Encoder.__new__(Encoder)
    encoder.schema, encoder.argument = schema, argument
    encoder.known = encoder.columns = schema.columns
    encoder.reserve(len(encoder.columns) + 8, 1)
    encoder.starts[0] = 0
    return encoder


def encoder_for(schema, str argument):
    """Return an encoder with no rows yet, whose errors name `argument`."""
    cdef Encoder encoder = new_encoder(schema, argument)
    encoder.parts = []
    return encoder


@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class Encoder:
    """Builds a CSR matrix whose rows have rising columns. Nothing is added after `finish`."""

    def __dealloc__(self):
        PyMem_Free(self.values)
        PyMem_Free(self.starts)
        PyMem_Free(self.candidates)

    # Rows come in

    cpdef add_row(self, dict row):
        if self.parts is not None:
            self.parts.append(("add_row", row))
        self.read_row(row)

    cpdef add_rows(self, list rows):
        if self.parts is not None:
            self.parts.append(("add_rows", rows))
        self.numbered = True
        cdef Py_ssize_t watched = len(self.columns) + MANY_NEW_COLUMNS
        for row in rows:
            self.read_row(<dict?>row)
            if watched and len(self.columns) > watched:
                self.draft.check_room(rows)
                watched = 0

    def add_table(self, table):
        """Add the rows of a `fastcb._input.named.Table`."""
        cdef Py_ssize_t j, rows = table.rows
        self.parts.append(("add_table", table))
        self.numbered = True
        if not rows:
            return
        cdef dict positions = {name: j for j, name in enumerate(table.names)}
        known = {(<Column>column).name for column in self.columns}
        for name in positions:
            if name not in known:
                self.position(name, len(positions))
        cdef list sources = []
        for j in range(len(self.columns)):
            column = <Column>self.columns[j]
            if column.name not in positions:
                sources.append(None)
                continue
            series = table.series(positions[column.name])
            if series.kind == Kind.IDS and column.kind == Kind.UNKNOWN:
                self.admit(j, Kind.IDS, 0, None)
            sources.append(Source(series, rows))
        self.reserve(self.size + (rows + 1) * min(len(sources), 64), self.rows + rows)
        cdef Shortcut* shortcuts = <Shortcut*>resized(NULL, len(sources), sizeof(Shortcut))
        try:
            self.read_table(sources, shortcuts, rows)
        finally:
            PyMem_Free(shortcuts)

    cpdef finish(self):
        """Refuse the rows if any column is at fault. `draft` is then None unless they hold news."""
        if self.draft is not None:
            self.draft.check(self.argument)
            if not self.draft:
                self.draft = None

    # Rows go out

    def matrix(self):
        """Return the values, indices and row starts, as views."""
        return (
            as_array(self, self.values, self.size, cnp.NPY_DOUBLE),
            as_array(self, self.indices, self.size, cnp.NPY_INT32),
            as_array(self, self.starts, self.rows + 1, cnp.NPY_INT64),
        )

    cdef bint holds(self, dict row) except -1:
        """Whether reading the row again would give the same: it has the same unchanging objects."""
        cdef Py_ssize_t j, place = 0
        cdef PyObject* key
        cdef PyObject* cell
        cdef tuple items = self.items
        if self.schema.columns is not self.known or items is None:
            return False
        with cython.critical_section(row):
            if len(items) != 2 * len(row):
                return False
            for j in range(0, len(items), 2):
                PyDict_Next(row, &place, &key, &cell)
                if key != <PyObject*>items[j] or cell != <PyObject*>items[j + 1]:
                    return False
        return True

    cdef void view_row(self, fcb_context* view) noexcept:
        view[0] = fcb_sparse(self.values, self.indices, self.size)

    cdef int view_candidates(self, int64_t width, fcb_context* view) except -1:
        cdef Py_ssize_t i, start
        self.candidates = <fcb_sparse_row*>resized(self.candidates, self.rows, sizeof(fcb_sparse_row))
        for i in range(self.rows):
            start = self.starts[i]
            self.candidates[i] = fcb_sparse_row(
                self.values + start, self.indices + start, self.starts[i + 1] - start
            )
        view[0] = fcb_with_sparse_action_features(view[0], self.candidates, self.rows, width)
        return 0

    # A learner learns from them

    cpdef bint place(self, schema) except -1:
        """Give what is new its lasting numbers. False if the rows must be read `again` first."""
        if schema is not self.schema or (self.draft is not None and schema.columns is not self.known):
            return False
        if self.draft is None or self.placed:
            return True
        cdef int32_t shift = schema.size - FIRST_PROVISIONAL
        cdef int32_t* indices = self.indices
        cdef Py_ssize_t i
        for i in range(self.size):
            indices[i] += shift if indices[i] >= FIRST_PROVISIONAL else 0
        self.placed = True
        return True

    cpdef commit(self):
        """Make the placed rows' news part of the schema."""
        if self.draft is not None:
            self.draft.commit()
            self.draft = None
        self.schema.in_use = True

    def again(self, schema, draft=None):
        """Return an encoder of the same rows, for `schema` as it is now, with any `draft` of it."""
        cdef Encoder encoder = encoder_for(schema, self.argument)
        if draft is not None:
            encoder.draft, encoder.columns = draft, draft.columns
        for method, part in self.parts:
            getattr(encoder, method)(part)
        encoder.finish()
        return encoder

    # Columns

    cdef object drafting(self):
        if self.draft is None:
            self.draft = self.schema.draft(self.columns)
            self.columns = self.draft.columns
        return self.draft

    cdef Py_ssize_t position(self, str name, Py_ssize_t keys) except -2:
        """Of a column that is new or sparse, in a row with so many keys; NOWHERE if refused."""
        draft = self.drafting()
        return draft.position(name, draft.is_full(keys))

    cdef int read_row(self, dict row) except -1:
        cdef Py_ssize_t j
        cdef tuple items
        with cython.critical_section(row):
            items = flattened(row)
        self.items = items
        if self.in_order(items):
            for j in range(len(items) // 2):
                self.put(j, items[2 * j + 1])
        else:
            self.read_by_name(row)
        return self.end_row()

    cdef int read_by_name(self, dict row) except -1:
        cdef list columns = self.columns, regular = None
        if self.draft is not None and len(self.draft.regular) < len(columns):
            regular = self.draft.regular
            columns = [columns[position] for position in regular]
        cdef list cells = [row.get((<Column>column).name, ABSENT) for column in columns]
        cdef Py_ssize_t j, known = 0
        cdef list others = None
        for found in cells:
            known += found is not ABSENT
        if known < len(row):
            named = {str(key): found for key, found in row.items()}
            if len(named) < len(row):
                raise ValueError(f"{self.argument} has two keys that print alike; rename one")
            cells = [named.pop((<Column>column).name, None) for column in columns]
            others = [(self.position(name, len(row)), found) for name, found in named.items()]
        for j in range(len(cells)):
            self.put(j if regular is None else regular[j], cells[j])
        if others is not None:
            for j, found in others:
                if j != NOWHERE:
                    self.put(j, found)
        return 0

    cdef inline bint in_order(self, tuple items) except -1:
        """Whether the keys are the columns, in their order, so that none need be looked up."""
        cdef Py_ssize_t j
        if len(items) != 2 * len(self.columns):
            return False
        for j in range(len(self.columns)):
            if type(items[2 * j]) is not str or <str>items[2 * j] != (<Column>self.columns[j]).name:
                return False
        return True

    cdef int read_table(self, list sources, Shortcut* shortcuts, Py_ssize_t rows) except -1:
        cdef Py_ssize_t i, j, size, width = len(sources)
        cdef Shortcut* shortcut
        cdef Entry entry
        cdef uint32_t code
        cdef int32_t* indices
        cdef double* values
        memset(shortcuts, 0, width * sizeof(Shortcut))
        for i in range(rows):
            size = self.size
            if size + width > self.room:
                self.reserve(size + width, 0)
            indices, values = self.indices, self.values
            for j in range(width):
                shortcut, entry.index = shortcuts + j, NOWHERE
                if shortcut.numbers != NULL:
                    if not fabs(shortcut.numbers[i]) > LARGEST:
                        entry.index, entry.value = shortcut.own, shortcut.numbers[i]
                elif shortcut.codes != NULL:
                    if (code := <uint32_t>shortcut.codes[i] + 1) < shortcut.n_entries:
                        entry = shortcut.entries[code]
                if entry.index != NOWHERE:
                    indices[size], values[size] = entry.index, entry.value
                    size += entry.value != 0
                else:
                    self.size = size
                    self.put_from(j, <Source>sources[j], i, shortcut)
                    self.reserve((size := self.size) + width, 0)
                    indices, values = self.indices, self.values
            self.size = size
            self.end_row()
            if i % 4096 == 4095:
                PyErr_CheckSignals()
        return 0

    cdef bint admit(self, Py_ssize_t j, int kind, Py_ssize_t size, object cell) except -1:
        """Whether column j takes this kind of cell. If not, the fault is noted."""
        if (<Column>self.columns[j]).kind == kind and (<Column>self.columns[j]).size == size:
            return True
        return self.drafting().admit(j, kind, size, cell, self.rows if self.numbered else None)

    cdef int refuse(self, Py_ssize_t j, object cell, str why) except -1:
        self.drafting().refuse_cell(j, cell, self.rows if self.numbered else None, why)
        return 0

    # Cells

    cdef int put_from(self, Py_ssize_t j, Source source, Py_ssize_t i, Shortcut* shortcut) except -1:
        """Put a table's cell as any other, and note how to put its like more quickly."""
        cdef Py_ssize_t before = self.size, code
        if source is None:
            return self.put_missing(j)
        if source.codes is not None:
            code = source.codes[i] if 0 <= source.codes[i] < len(source.cells) else -1
            self.put(j, source.cells[code] if code >= 0 else None)
            if self.size == before + 1:
                source.entries[code + 1] = Entry(self.indices[before], self.values[before])
                shortcut.codes, shortcut.entries = &source.codes[0], source.entries
                shortcut.n_entries = len(source.cells) + 1
        elif source.numbers is None:
            self.put(j, source.cells[i])
        elif source.kind == Kind.NUMBER or isnan(source.numbers[i]):
            self.put(j, source.cells.item(i))
            column = <Column>self.columns[j]
            if source.kind == column.kind == Kind.NUMBER and column.first == NOWHERE:
                shortcut.numbers, shortcut.own = &source.numbers[0], column.own
        elif source.kind == (<Column>self.columns[j]).kind:
            self.put_time(j, source.kind, source.numbers[i], None)
        else:
            self.put_unusual(j, Moment(source.numbers[i], source.kind == Kind.ZONED_TIME))
        return 0

    cdef int put(self, Py_ssize_t j, object cell) except -1:
        cdef int overflow = 0
        cdef double number
        if type(cell) is str:
            return self.put_string(j, <str>cell)
        if type(cell) is float:
            return self.put_number(j, PyFloat_AS_DOUBLE(cell), cell)
        if type(cell) is int or type(cell) is bool:
            number = PyLong_AsLongLongAndOverflow(cell, &overflow)
            if overflow:
                number = min(max(cell, -1e300), 1e300)
            return self.put_number(j, number, cell)
        if cell is None or cell is ABSENT:
            return self.put_missing(j)
        if type(cell) is INT64:  # as in a row of a pandas frame whose columns differ in type
            return self.put(j, int(cell))
        if type(cell) is FLOAT64:
            return self.put(j, float(cell))
        if type(cell) is not datetime:
            self.items = None  # the cell could be changed in place
        if type(cell) is list:
            return self.put_list(j, (<list>cell)[:])
        if type(cell) is datetime and (<Column>self.columns[j]).kind != Kind.IDS:
            seconds, zoned = moment(cell)
            return self.put_time(j, Kind.ZONED_TIME if zoned else Kind.TIME, seconds, cell)
        if is_vector(cell):
            return self.put_vector(j, cell)
        return self.put_unusual(j, cell)

    cdef int put_unusual(self, Py_ssize_t j, object cell) except -1:
        value = cell if type(cell) is Moment else plain(cell)
        if value is not NotImplemented and type(value) is not Moment:
            return self.put(j, value)
        if (<Column>self.columns[j]).kind == Kind.IDS:
            return self.put_id(j, cell)
        if value is NotImplemented:
            return self.refuse(j, cell, UNREADABLE)
        return self.put_time(j, Kind.ZONED_TIME if value[1] else Kind.TIME, value[0], cell)

    cdef int put_missing(self, Py_ssize_t j) except -1:
        if (<Column>self.columns[j]).sparse:
            return 0
        return self.emit((<Column>self.columns[j]).own, NAN)

    cdef int put_number(self, Py_ssize_t j, double number, object cell) except -1:
        if isnan(number):
            return self.put_missing(j)
        cdef int kind = (<Column>self.columns[j]).kind
        if kind == Kind.IDS or kind == Kind.TEXT:
            return self.put_id(j, cell)
        if kind != Kind.NUMBER and not self.admit(j, Kind.NUMBER, 0, cell):
            return 0
        if fabs(number) > LARGEST:
            return self.refuse(j, cell, TOO_LARGE)
        self.emit((<Column>self.columns[j]).own, number)
        cdef int32_t first = (<Column>self.columns[j]).first
        return 0 if first == NOWHERE else self.emit(first, 1)

    cdef int put_string(self, Py_ssize_t j, str text) except -1:
        cdef int kind = (<Column>self.columns[j]).kind
        if kind != Kind.TEXT and (number := (<Column>self.columns[j]).levels.get(text)) is not None:
            return self.emit(number, 1)
        if not text or text.isspace():
            return self.put_missing(j)
        if kind == Kind.TEXT:
            for term in terms(text):
                self.put_level(j, term)
        elif kind == Kind.IDS or self.admit(j, Kind.LEVELS, 0, text):
            self.put_level(j, text)
        return 0

    cdef int put_id(self, Py_ssize_t j, object cell) except -1:
        try:
            level = str(cell) if type(cell) is int else as_level(cell)
        except (TypeError, ValueError):
            return self.refuse(j, cell, "which is no category; pass strings or whole numbers")
        return self.put_missing(j) if level is None else self.put_string(j, level)

    cdef int put_level(self, Py_ssize_t j, str level) except -1:
        if (number := (<Column>self.columns[j]).levels.get(level)) is None:
            if (number := self.drafting().level(j, level)) == NOWHERE:
                return 0
        return self.emit(number, 1)

    cdef int put_list(self, Py_ssize_t j, list items) except -1:
        """Put tags, or a vector, from a list that no other code can change."""
        cdef int kind = (<Column>self.columns[j]).kind
        if not items:
            return self.put_missing(j) if kind == Kind.NUMBER or kind >= Kind.TIME else 0
        if kind == Kind.IDS:
            for item in items:
                self.put_id(j, item)
            return 0
        if (vector := as_vector(items)) is not None:
            return self.put_vector(j, vector)
        values = [item if type(item) is str else plain(item) for item in items]
        if (vector := as_vector(values)) is not None:
            return self.put_vector(j, vector)
        for value in values:
            if type(value) is str:
                self.put_string(j, value)
            elif value is None or (type(value) is float and isnan(value)):
                self.put_missing(j)
            else:
                return self.refuse(j, items, UNREADABLE)
        return 0

    cdef int put_vector(self, Py_ssize_t j, object vector) except -1:
        cdef Py_ssize_t i, size = cnp.PyArray_SIZE(vector)
        if not size or (<Column>self.columns[j]).kind == Kind.IDS:
            return self.put_list(j, vector.tolist())
        cdef void* data = cnp.PyArray_DATA(vector)
        cdef bint doubles = cnp.PyArray_TYPE(vector) == cnp.NPY_DOUBLE
        if isnan((<double*>data)[0] if doubles else (<float*>data)[0]) and numpy.isnan(vector).all():
            return self.put_missing(j)
        if not self.admit(j, Kind.VECTOR, size, vector):
            return 0
        cdef int32_t first = (<Column>self.columns[j]).first
        cdef double number
        for i in range(size if first != NOWHERE else 0):
            number = (<double*>data)[i] if doubles else (<float*>data)[i]
            if fabs(number) > LARGEST:
                return self.refuse(j, vector, TOO_LARGE)
            self.emit(first + i, number)
        return 0

    cdef int put_time(self, Py_ssize_t j, int kind, double seconds, object cell) except -1:
        """Put a time's place in the day, the week and the year."""
        if not self.admit(j, kind, TIME_SIZE, cell):
            return 0
        cdef int32_t first = (<Column>self.columns[j]).first
        if first == NOWHERE:
            return 0
        cdef double days = floor(seconds / 86400), clock = seconds - 86400 * days
        cdef double day = 2 * M_PI * clock / 86400, year = 2 * M_PI * days / 365.2425
        cdef int64_t weekday = ((<int64_t>days + 3) % 7 + 7) % 7  # 1970 began on a Thursday
        self.emit(first, sin(day))
        self.emit(first + 1, cos(day))
        self.emit(first + HOURS + min(max(<int>(clock / 3600), 0), 23), 1)
        self.emit(first + WEEKDAYS + weekday, 1)
        self.emit(first + YEAR, sin(year))
        return self.emit(first + YEAR + 1, cos(year))

    # The matrix

    cdef int reserve(self, Py_ssize_t size, Py_ssize_t rows) except -1:
        if size > self.room:
            size = max(size, 2 * self.room)
            # One block, with the indices last. Sorting reads past the end of a row.
            self.values = <double*>resized(
                self.values, size + SHORT_ROW, sizeof(double) + sizeof(int32_t)
            )
            self.indices = <int32_t*>(self.values + size + SHORT_ROW)
            memmove(self.indices, self.values + self.room + SHORT_ROW, self.size * sizeof(int32_t))
            self.room = size
        if rows > self.row_room:
            rows = max(rows, 2 * self.row_room)
            self.starts = <int64_t*>resized(self.starts, rows + 1, sizeof(int64_t))
            self.row_room = rows
        return 0

    cdef inline int emit(self, int32_t index, double value) except -1:
        if self.size == self.room:
            self.reserve(self.size + 1, 0)
        self.indices[self.size] = index
        self.values[self.size] = value
        self.size += value != 0
        return 0

    cdef int end_row(self) except -1:
        cdef Py_ssize_t start = self.starts[self.rows]
        self.size = start + tidy(self.indices + start, self.values + start, self.size - start)
        if self.rows == self.row_room:
            self.reserve(0, self.rows + 1)
        self.rows += 1
        self.starts[self.rows] = self.size
        return 0


cdef inline tuple flattened(dict row):
    """Return each key, followed by its value."""
    cdef Py_ssize_t j, size = len(row), place = 0
    cdef PyObject* key
    cdef PyObject* cell
    cdef tuple items = PyTuple_New(2 * size)
    for j in range(size):
        if not PyDict_Next(row, &place, &key, &cell):  # a garbage collection may run any code
            key = cell = <PyObject*>None
        Py_INCREF(<object>key)
        Py_INCREF(<object>cell)
        PyTuple_SET_ITEM(items, 2 * j, <object>key)
        PyTuple_SET_ITEM(items, 2 * j + 1, <object>cell)
    return items


cdef void* resized(void* memory, size_t count, size_t each) except NULL:
    if (memory := PyMem_Realloc(memory, count * each)) == NULL:
        raise MemoryError
    return memory


cdef object as_array(object owner, void* data, cnp.npy_intp size, int dtype):
    array = cnp.PyArray_SimpleNewFromData(1, &size, dtype, data)
    cnp.set_array_base(array, owner)
    return array


cdef inline bint is_vector(object cell) noexcept:
    return (
        cnp.PyArray_CheckExact(cell)
        and cnp.PyArray_NDIM(<cnp.ndarray>cell) == 1
        and cnp.PyArray_ISCARRAY_RO(<cnp.ndarray>cell)
        and cnp.PyArray_TYPE(<cnp.ndarray>cell) in (cnp.NPY_DOUBLE, cnp.NPY_FLOAT)
    )


cdef object as_vector(list items):
    """Convert plain numbers, with None for gaps among them; None for anything else."""
    cdef cnp.npy_intp i, size = len(items)
    cdef bint any_number = False
    cdef int overflow = 0
    if type(items[0]) is str:
        return None
    vector = cnp.PyArray_EMPTY(1, &size, cnp.NPY_DOUBLE, 0)
    cdef double* values = <double*>cnp.PyArray_DATA(vector)
    for i in range(size):
        item = items[i]
        if type(item) is float:
            values[i] = PyFloat_AS_DOUBLE(item)
        elif type(item) is int or type(item) is bool:
            values[i] = PyLong_AsLongLongAndOverflow(item, &overflow)
            if overflow:
                values[i] = min(max(item, -1e300), 1e300)
        elif item is None:
            values[i] = NAN
        else:
            return None
        any_number |= not isnan(values[i])
    return vector if any_number else None


cdef Py_ssize_t tidy(int32_t* indices, double* values, Py_ssize_t size) except -1:
    """Sort a row by column, keep one entry of each, and return how many are left."""
    cdef Py_ssize_t i, kept = 0
    cdef int32_t falls = 0  # negative if any column is not above the last
    for i in range(1, size):
        falls |= indices[i] - indices[i - 1] - 1
    if falls >= 0 or (size <= SHORT_ROW and sort_distinct(indices, values, size)):
        return size
    cdef Entry* entries = <Entry*>resized(NULL, size, sizeof(Entry))
    for i in range(size):
        entries[i] = Entry(indices[i], values[i])
    qsort(entries, size, sizeof(Entry), by_index)
    for i in range(size):
        if not kept or entries[i].index != indices[kept - 1]:
            indices[kept], values[kept] = entries[i].index, entries[i].value
            kept += 1
    PyMem_Free(entries)
    return kept


cdef int by_index(const void* first, const void* second) noexcept nogil:
    return (<Entry*>first).index - (<Entry*>second).index


cdef extern from *:
    """
    typedef int32_t Four __attribute__((vector_size(16)));

    /* The ranks stay in registers, since `fours` is a constant wherever this is inlined. */
    static inline __attribute__((always_inline)) void rank_keys(
        const int32_t* keys, int size, int fours, int32_t* ranks) {
      Four all[8], lesser[8] = {{0}};
      memcpy(all, keys, fours * sizeof(Four));
      for (int i = 0; i < size; ++i) {
        _Pragma("GCC unroll 8") for (int k = 0; k < fours; ++k) lesser[k] -= all[k] > keys[i];
      }
      memcpy(ranks, lesser, fours * sizeof(Four));
    }
    """
    void rank_keys(const int32_t* keys, int size, int fours, int32_t* ranks) noexcept


cdef inline bint sort_distinct(int32_t* indices, double* values, int size) noexcept:
    """Sort by counting the lesser columns, with no branch to guess. False if two are equal.

    It reads `SHORT_ROW` entries, whatever the size.
    """
    cdef int32_t[SHORT_ROW] keys
    cdef int32_t[SHORT_ROW] ranks
    cdef double[SHORT_ROW] copies
    cdef int i, total = 0
    if size <= 16:
        rank_keys(indices, size, 4, ranks)
        memcpy(keys, indices, 16 * sizeof(int32_t))
        memcpy(copies, values, 16 * sizeof(double))
    else:
        rank_keys(indices, size, 8, ranks)
        memcpy(keys, indices, sizeof(keys))
        memcpy(copies, values, sizeof(copies))
    for i in range(size):
        total += ranks[i]
    if total != size * (size - 1) // 2:
        return False
    for i in range(size):
        indices[ranks[i]], values[ranks[i]] = keys[i], copies[i]
    return True
