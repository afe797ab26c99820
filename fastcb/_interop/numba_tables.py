"""What any kind of learner needs to be called from numba: a type, and calls on its C table."""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.imputils import lower_constant

from fastcb import _core

# FCB_TABLE_HEAD and fcb_dtype of c_api.h.
INT16, INT32, INT64, POINTER = ir.IntType(16), ir.IntType(32), ir.IntType(64), cgutils.voidptr_t
HEAD = {
    "abi_version": INT32,
    "n_action_features": INT32,
    "n_features": INT64,
    "self": POINTER,
    "n_actions": POINTER,
}
DTYPES = {types.float64: 0, types.float32: 1}


class TableType(types.Type):
    """A subclass serves all learners of one kind, so that a compiled function or list takes any.

    Its name holds the ABI version, so that code cached for another table is not reused.
    """

    entries: str  # the names of the table's fields after its head, each as wide as a pointer


class TableModel(extending.models.StructModel):
    """`meminfo` counts references in compiled code, and holds one to the Python object."""

    def __init__(self, manager: Any, numba_type: TableType) -> None:
        members = [
            ("meminfo", types.MemInfoPointer(types.voidptr)),
            ("object", types.pyobject),
            ("table", types.voidptr),
        ]
        super().__init__(manager, numba_type, members)


@extending.unbox(TableType)
def _unbox(numba_type: TableType, learner: Any, c: Any) -> Any:
    native = cgutils.create_struct_proxy(numba_type)(c.context, c.builder)
    address = c.pyapi.object_getattr_string(learner, "table_address")
    failed = cgutils.is_null(c.builder, address)
    with c.builder.if_then(c.builder.not_(failed)):
        native.table = c.pyapi.long_as_voidptr(address)
        native.object = learner
        native.meminfo = c.pyapi.nrt_meminfo_new_from_pyobject(native.table, learner)
        c.pyapi.decref(address)
    return extending.NativeValue(native._getvalue(), is_error=failed)


@extending.box(TableType)
def _box(numba_type: TableType, value: Any, c: Any) -> Any:
    learner = cgutils.create_struct_proxy(numba_type)(c.context, c.builder, value).object
    c.pyapi.incref(learner)
    c.context.nrt.decref(c.builder, numba_type, value)
    return learner


@lower_constant(TableType)
def _refuse_constant(*_: Any) -> None:
    raise TypingError("numba freezes globals, but a learner changes; pass it as an argument")


class FailedCall(Exception):
    """Compiled code can raise only a class. Building this one raises what the core threw."""

    def __init__(self) -> None:
        _core.raise_last_error()


def register(kind: type[TableType]) -> None:
    """Teach numba to hold a kind of learner, and to read the sizes in its table's head."""
    extending.register_model(kind)(TableModel)
    _expose(kind, "n_features", _field)
    _expose(kind, "n_action_features", _field)
    _expose(kind, "n_actions", lambda *where: _invoke(*where, INT64))


def expose_size(kind: type[TableType], name: str) -> None:
    """Make an attribute of an int64 that lies among the table's entries."""
    _expose(kind, name, lambda builder, *where: builder.ptrtoint(_field(builder, *where), INT64))


def _field(builder: Any, kind: TableType, learner: Any, name: str) -> Any:
    fields = HEAD | dict.fromkeys(kind.entries.split(), POINTER)
    layout = ir.LiteralStructType(fields.values())
    table = builder.bitcast(builder.extract_value(learner, 2), layout.as_pointer())
    return builder.load(cgutils.gep_inbounds(builder, table, 0, list(fields).index(name)))


def _invoke(
    builder: Any, kind: TableType, learner: Any, name: str, returns: Any, *rest: Any
) -> Any:
    """Emit ``table->name(table->self, *rest)``."""
    arguments = [_field(builder, kind, learner, "self"), *rest]
    prototype = ir.FunctionType(returns, [argument.type for argument in arguments])
    function = builder.bitcast(_field(builder, kind, learner, name), prototype.as_pointer())
    return builder.call(function, arguments)


def _expose(kind: type[TableType], name: str, fetch: Any) -> None:
    @extending.intrinsic
    def read(_: Any, learner: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.sext(fetch(builder, learner, args[0], name), INT64)

        return types.int64(learner), emit

    extending.overload_attribute(kind, name)(lambda learner: lambda learner: read(learner))


def _context(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """Emit the fcb_context of x, an offer and candidates. x may be a tuple (x, values, costs)."""
    if isinstance(kinds[0], types.BaseTuple):
        kinds, values = (
            [*kinds[0], *kinds[1:]],
            [*cgutils.unpack_tuple(builder, values[0]), *values[1:]],
        )
    else:
        kinds, values = (
            [kinds[0], types.none, types.none, *kinds[1:]],
            [values[0], None, None, *values[1:]],
        )

    def describe(kind: Any, value: Any) -> tuple[Any, ...]:
        """Return an array's address, dtype, rows and columns; zeros for None."""
        if kind == types.none:
            return POINTER(None), 0, INT64(0), INT64(0)
        array = context.make_array(kind)(context, builder, value)
        *rows, columns = cgutils.unpack_tuple(builder, array.shape)
        address = builder.bitcast(array.data, POINTER)
        return address, DTYPES.get(kind.dtype, 0), rows[0] if rows else INT64(1), columns

    (x, dtype, _, size), gains, costs, (mask, _, _, flags), (rows, row_dtype, *shape) = map(
        describe, kinds, values
    )
    added = [gains[0], costs[0], builder.or_(gains[3], costs[3])]  # their lengths are equal, or 0
    if kinds[3] != types.none and kinds[3].dtype == types.int64:
        added, mask, flags = [*added, mask, flags], POINTER(None), INT64(0)
    else:
        added += [POINTER(None), INT64(0)]
    dtypes = INT16(dtype), INT16(8 * len(added)), INT32(row_dtype)
    fields = [x, POINTER(None), size, *dtypes, mask, flags, rows, *shape, *added]
    return cgutils.alloca_once_value(builder, cgutils.pack_struct(builder, fields))


def entry(name: str, takes: tuple[Any, ...] = (), gives: tuple[Any, ...] = ()) -> Any:
    """Return a compiled ``call(learner, x, mask, candidates, arguments)`` of a table's entry.

    The entry gets a context unless x is None; then `arguments`, as the types that it `takes`,
    an array being its address and size, or as a pointer its address alone; then a place for each
    type that it `gives`. The call returns those as a tuple, or raises what the core threw.
    """

    @extending.intrinsic
    def call(_: Any, learner: Any, x: Any, mask: Any, candidates: Any, arguments: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            passed = (
                []
                if x == types.none
                else [_context(context, builder, (x, mask, candidates), args[1:4])]
            )
            values = cgutils.unpack_tuple(builder, args[4], len(takes))
            for value, given, wanted in zip(values, arguments, takes, strict=True):
                if isinstance(wanted, types.CPointer):
                    passed.append(context.make_array(given)(context, builder, value).data)
                    continue
                value = context.cast(builder, value, given, wanted)
                if isinstance(wanted, types.Array):
                    array = context.make_array(wanted)(context, builder, value)
                    passed += [array.data, array.nitems]
                else:
                    passed.append(value)
            places = [cgutils.alloca_once(builder, context.get_value_type(each)) for each in gives]
            status = _invoke(builder, learner, args[0], name, INT32, *passed, *places)
            with cgutils.if_unlikely(builder, cgutils.is_true(builder, status)):
                context.call_conv.return_user_exc(builder, FailedCall)
            return context.make_tuple(
                builder, signature.return_type, list(map(builder.load, places))
            )

        return types.Tuple(gives)(learner, x, mask, candidates, arguments), emit

    return call


def method(kind: type[TableType]) -> Any:
    """Decorate a template, to make it a method of this kind of learner."""
    # Only when an error is raised in the caller's own body does numba drop the reference counts
    # around the call, which cost a third of a small round.
    return lambda template: extending.overload_method(kind, template.__name__, inline="always")(
        template
    )
