"""Learners in numba's compiled functions, through the C table. Imported when numba meets one."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.imputils import lower_constant

from fastcb import _core

# fcb_learner and fcb_dtype of c_api.h.
INT32, INT64, POINTER = ir.IntType(32), ir.IntType(64), cgutils.voidptr_t
TABLE = ir.LiteralStructType([INT32, INT32, INT64, *[POINTER] * 8])
FIELDS = """abi_version n_action_features n_features self n_actions choose update probabilities
    predict add_action retire_action"""
DTYPES = {types.float64: 0, types.float32: 1}


class LearnerType(types.Type):
    """One type serves all learners, so that one compiled function or typed list takes any."""

    def __init__(self) -> None:
        # The name holds FCB_ABI_VERSION, so that code cached for another table is not reused.
        super().__init__("fastcb.Learner(abi=1)")


learner_type = LearnerType()


@extending.register_model(LearnerType)
class LearnerModel(extending.models.StructModel):
    """`meminfo` counts references in compiled code, and holds one to the Python object."""

    def __init__(self, manager: Any, numba_type: LearnerType) -> None:
        members = [
            ("meminfo", types.MemInfoPointer(types.voidptr)),
            ("object", types.pyobject),
            ("table", types.voidptr),
        ]
        super().__init__(manager, numba_type, members)


@extending.unbox(LearnerType)
def _unbox(numba_type: LearnerType, learner: Any, c: Any) -> Any:
    native = cgutils.create_struct_proxy(numba_type)(c.context, c.builder)
    address = c.pyapi.object_getattr_string(learner, "table_address")
    failed = cgutils.is_null(c.builder, address)
    with c.builder.if_then(c.builder.not_(failed)):
        native.table = c.pyapi.long_as_voidptr(address)
        native.object = learner
        native.meminfo = c.pyapi.nrt_meminfo_new_from_pyobject(native.table, learner)
        c.pyapi.decref(address)
    return extending.NativeValue(native._getvalue(), is_error=failed)


@extending.box(LearnerType)
def _box(numba_type: LearnerType, value: Any, c: Any) -> Any:
    learner = cgutils.create_struct_proxy(numba_type)(c.context, c.builder, value).object
    c.pyapi.incref(learner)
    c.context.nrt.decref(c.builder, numba_type, value)
    return learner


@lower_constant(LearnerType)
def _refuse_constant(*_: Any) -> None:
    raise TypingError("numba freezes globals, but a learner changes; pass it as an argument")


class FailedCall(Exception):
    """Compiled code can raise only a class. Building this one raises what the core threw."""

    def __init__(self) -> None:
        _core.raise_last_error()


def _field(builder: Any, learner: Any, name: str) -> Any:
    table = builder.bitcast(builder.extract_value(learner, 2), TABLE.as_pointer())
    return builder.load(cgutils.gep_inbounds(builder, table, 0, FIELDS.split().index(name)))


def _invoke(builder: Any, learner: Any, name: str, returns: Any, *rest: Any) -> Any:
    """Emit ``table->name(table->self, *rest)``."""
    arguments = [_field(builder, learner, "self"), *rest]
    prototype = ir.FunctionType(returns, [argument.type for argument in arguments])
    function = builder.bitcast(_field(builder, learner, name), prototype.as_pointer())
    return builder.call(function, arguments)


def _checked(context: Any, builder: Any, learner: Any, name: str, *rest: Any) -> None:
    status = _invoke(builder, learner, name, INT32, *rest)
    with cgutils.if_unlikely(builder, cgutils.is_true(builder, status)):
        context.call_conv.return_user_exc(builder, FailedCall)


def _call(context: Any, builder: Any, name: str, signature: Any, args: Any, *rest: Any) -> None:
    """Emit a call that takes an fcb_context. `args` begin with learner, x, mask, candidates."""

    def describe(position: int) -> tuple[Any, ...]:
        """Return an array's address, dtype, rows and columns; zeros for None."""
        if (kind := signature.args[position]) == types.none:
            return POINTER(None), INT32(0), INT64(0), INT64(0)
        array = context.make_array(kind)(context, builder, args[position])
        *rows, columns = cgutils.unpack_tuple(builder, array.shape)
        address = builder.bitcast(array.data, POINTER)
        return address, INT32(DTYPES.get(kind.dtype, 0)), rows[0] if rows else INT64(1), columns

    (x, dtype, _, size), (mask, _, _, flags), (rows, row_dtype, *shape) = map(describe, (1, 2, 3))
    fields = [x, POINTER(None), size, dtype, row_dtype, mask, flags, rows, *shape]
    view = cgutils.alloca_once_value(builder, cgutils.pack_struct(builder, fields))
    _checked(context, builder, args[0], name, view, *rest)


@extending.intrinsic
def _choose(_: Any, learner: Any, x: Any, mask: Any, rows: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        results = [cgutils.alloca_once(builder, kind) for kind in (INT64, ir.DoubleType())]
        _call(context, builder, "choose", signature, args, *results)
        return context.make_tuple(builder, signature.return_type, list(map(builder.load, results)))

    return types.Tuple([types.int64, types.float64])(learner, x, mask, rows), emit


@extending.intrinsic
def _update(
    _: Any, learner: Any, x: Any, mask: Any, rows: Any, action: Any, reward: Any, prob: Any
) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        _call(context, builder, "update", signature, args, *args[4:])

    return types.none(learner, x, mask, rows, types.int64, types.float64, types.float64), emit


@extending.intrinsic
def _probabilities(_: Any, learner: Any, x: Any, mask: Any, rows: Any, out: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        array = context.make_array(out)(context, builder, args[4])
        _call(context, builder, "probabilities", signature, args, array.data, array.nitems)

    return types.none(learner, x, mask, rows, out), emit


@extending.intrinsic
def _predict(_: Any, learner: Any, x: Any, mask: Any, rows: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        action = cgutils.alloca_once(builder, INT64)
        _call(context, builder, "predict", signature, args, action)
        return builder.load(action)

    return types.int64(learner, x, mask, rows), emit


@extending.intrinsic
def _add_action(_: Any, learner: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        action = cgutils.alloca_once(builder, INT64)
        _checked(context, builder, args[0], "add_action", action)
        return builder.load(action)

    return types.int64(learner), emit


@extending.intrinsic
def _retire_action(_: Any, learner: Any, action: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        _checked(context, builder, args[0], "retire_action", args[1])

    return types.none(learner, types.int64), emit


def _expose(name: str, fetch: Any) -> None:
    @extending.intrinsic
    def read(_: Any, learner: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.sext(fetch(builder, args[0], name), INT64)

        return types.int64(learner), emit

    extending.overload_attribute(LearnerType, name)(lambda learner: lambda learner: read(learner))


_expose("n_actions", lambda *where: _invoke(*where, INT64))
_expose("n_features", _field)
_expose("n_action_features", _field)


def _is_row(x: Any, *kinds: type) -> bool:
    if isinstance(x, types.Array):
        return x.ndim == 1 and isinstance(x.dtype, kinds)
    return isinstance(x, types.List | types.UniTuple) and isinstance(x.dtype, kinds)


def _as_floats(x: Any) -> Any:
    """Return a context as the contiguous floats that the table reads."""


@extending.overload(_as_floats)
def _(x):
    if isinstance(x, types.Array) and (x.ndim, x.layout) == (1, "C") and x.dtype in DTYPES:
        return lambda x: x
    return lambda x: np.asarray(x).astype(np.float64)


def _as_candidates(action_features: Any) -> Any:
    """Return action features as contiguous floats, or None."""


@extending.overload(_as_candidates)
def _(action_features):
    rows = action_features
    if rows == types.none:
        return lambda action_features: None
    numbers = types.Float | types.Integer | types.Boolean
    if not (
        isinstance(rows, types.Array) and rows.ndim in (1, 2) and isinstance(rows.dtype, numbers)
    ):
        raise TypingError(f"action_features is of type {rows}; pass an array, a row per candidate")
    if rows.layout == "C" and rows.dtype in DTYPES:
        return lambda action_features: action_features
    return lambda action_features: np.ascontiguousarray(action_features).astype(np.float64)


def _count(learner: Any, action_features: Any) -> Any:
    """Return the number of actions in this round."""


@extending.overload(_count)
def _(learner, action_features):
    if action_features == types.none:
        return lambda learner, action_features: learner.n_actions
    if getattr(action_features, "ndim", 1) == 1:
        return lambda learner, action_features: 1
    return lambda learner, action_features: len(action_features)


def _as_mask(available: Any, learner: Any, action_features: Any) -> Any:
    """Return the actions on offer as a contiguous flag for each, or None."""


@extending.overload(_as_mask)
def _(available, learner, action_features):
    def from_flags(available, learner, action_features):
        return np.ascontiguousarray(np.asarray(available))

    def from_indices(available, learner, action_features):
        mask = np.zeros(_count(learner, action_features), np.bool_)
        for action in available:
            if not 0 <= action < len(mask):
                raise ValueError("available names no action; pass indices below n_actions")
            mask[action] = True
        return mask

    if available == types.none:
        return lambda available, learner, action_features: None
    if _is_row(available, types.Boolean):
        return from_flags
    if _is_row(available, types.Integer):
        return from_indices
    raise TypingError(f"available is of type {available}; pass a boolean mask, or indices")


def _check_context(x: Any) -> None:
    if not _is_row(x, types.Float, types.Integer, types.Boolean):
        raise TypingError(f"x is of type {x}; pass one context, as a row of real numbers")


def _check_action(action: Any) -> None:
    if not isinstance(action, types.Integer):
        raise TypingError(f"action is of type {action}; pass an integer")


def _method(template: Any) -> Any:
    # Only when an error is raised in the caller's own body does numba drop the reference counts
    # around the call, which cost a third of a small round.
    return extending.overload_method(LearnerType, template.__name__, inline="always")(template)


@_method
def choose(learner, x, available=None, action_features=None):
    def compiled(learner, x, available=None, action_features=None):
        mask = _as_mask(available, learner, action_features)
        return _choose(learner, _as_floats(x), mask, _as_candidates(action_features))

    _check_context(x)
    return compiled


@_method
def update(learner, x, action, reward, prob, available=None, action_features=None):
    def compiled(learner, x, action, reward, prob, available=None, action_features=None):
        mask = _as_mask(available, learner, action_features)
        _update(learner, _as_floats(x), mask, _as_candidates(action_features), action, reward, prob)

    _check_context(x)
    _check_action(action)
    return compiled


@_method
def probabilities(learner, x, available=None, action_features=None):
    def compiled(learner, x, available=None, action_features=None):
        mask = _as_mask(available, learner, action_features)
        out = np.empty(_count(learner, action_features))
        _probabilities(learner, _as_floats(x), mask, _as_candidates(action_features), out)
        return out

    _check_context(x)
    return compiled


@_method
def predict(learner, x, available=None, action_features=None):
    def compiled(learner, x, available=None, action_features=None):
        mask = _as_mask(available, learner, action_features)
        return _predict(learner, _as_floats(x), mask, _as_candidates(action_features))

    _check_context(x)
    return compiled


@_method
def add_action(learner):
    return lambda learner: _add_action(learner)


@_method
def retire_action(learner, action):
    _check_action(action)
    return lambda learner, action: _retire_action(learner, action)
