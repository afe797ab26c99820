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
TABLE = ir.LiteralStructType([INT32, INT32, INT64, *[POINTER] * 5])
FIELDS = "abi_version n_actions n_features self choose update probabilities predict"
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


def _call(context: Any, builder: Any, name: str, signature: Any, args: Any, *rest: Any) -> None:
    """Emit ``table->name(table->self, &view, *rest)``, where `args` begin learner, x, mask."""
    _, x_type, mask_type, *_ = signature.args
    x = context.make_array(x_type)(context, builder, args[1])
    mask = null = POINTER(None)
    if mask_type != types.none:
        mask = builder.bitcast(
            context.make_array(mask_type)(context, builder, args[2]).data, POINTER
        )
    values, dtype = builder.bitcast(x.data, POINTER), INT32(DTYPES[x_type.dtype])
    view = cgutils.pack_struct(builder, [values, x.nitems, dtype, INT32(0), null, mask, null])
    arguments = [_field(builder, args[0], "self"), cgutils.alloca_once_value(builder, view), *rest]
    prototype = ir.FunctionType(INT32, [argument.type for argument in arguments])
    function = builder.bitcast(_field(builder, args[0], name), prototype.as_pointer())
    with cgutils.if_unlikely(builder, cgutils.is_true(builder, builder.call(function, arguments))):
        context.call_conv.return_user_exc(builder, FailedCall)


@extending.intrinsic
def _choose(_: Any, learner: Any, x: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        results = [cgutils.alloca_once(builder, kind) for kind in (INT64, ir.DoubleType())]
        _call(context, builder, "choose", signature, args, *results)
        return context.make_tuple(builder, signature.return_type, list(map(builder.load, results)))

    return types.Tuple([types.int64, types.float64])(learner, x, mask), emit


@extending.intrinsic
def _update(_: Any, learner: Any, x: Any, mask: Any, action: Any, reward: Any, prob: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        _call(context, builder, "update", signature, args, *args[3:])

    return types.none(learner, x, mask, types.int64, types.float64, types.float64), emit


@extending.intrinsic
def _probabilities(_: Any, learner: Any, x: Any, mask: Any, out: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        array = context.make_array(out)(context, builder, args[3])
        _call(context, builder, "probabilities", signature, args, array.data, array.nitems)

    return types.none(learner, x, mask, out), emit


@extending.intrinsic
def _predict(_: Any, learner: Any, x: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        action = cgutils.alloca_once(builder, INT64)
        _call(context, builder, "predict", signature, args, action)
        return builder.load(action)

    return types.int64(learner, x, mask), emit


def _expose(name: str) -> None:
    @extending.intrinsic
    def read(_: Any, learner: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.sext(_field(builder, args[0], name), INT64)

        return types.int64(learner), emit

    extending.overload_attribute(LearnerType, name)(lambda learner: lambda learner: read(learner))


_expose("n_actions")
_expose("n_features")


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


def _as_mask(available: Any, n_actions: int) -> Any:
    """Return the actions on offer as a contiguous flag for each, or None."""


@extending.overload(_as_mask)
def _(available, n_actions):
    def from_flags(available, n_actions):
        if len(available) != n_actions:
            raise ValueError("available is a mask of the wrong length; pass n_actions flags")
        return np.ascontiguousarray(np.asarray(available))

    def from_indices(available, n_actions):
        mask = np.zeros(n_actions, np.bool_)
        for action in available:
            if not 0 <= action < n_actions:
                raise ValueError("available names no action; pass indices below n_actions")
            mask[action] = True
        return mask

    if available == types.none:
        return lambda available, n_actions: None
    if _is_row(available, types.Boolean):
        return from_flags
    if _is_row(available, types.Integer):
        return from_indices
    raise TypingError(f"available is of type {available}; pass a boolean mask, or indices")


def _check_context(x: Any) -> None:
    if not _is_row(x, types.Float, types.Integer, types.Boolean):
        raise TypingError(f"x is of type {x}; pass one context, as a row of real numbers")


def _method(template: Any) -> Any:
    # Only when an error is raised in the caller's own body does numba drop the reference counts
    # around the call, which cost a third of a small round.
    return extending.overload_method(LearnerType, template.__name__, inline="always")(template)


@_method
def choose(learner, x, available=None):
    _check_context(x)
    return lambda learner, x, available=None: _choose(
        learner, _as_floats(x), _as_mask(available, learner.n_actions)
    )


@_method
def update(learner, x, action, reward, prob, available=None):
    _check_context(x)
    if not isinstance(action, types.Integer):
        raise TypingError(f"action is of type {action}; pass an integer")
    return lambda learner, x, action, reward, prob, available=None: _update(
        learner, _as_floats(x), _as_mask(available, learner.n_actions), action, reward, prob
    )


@_method
def probabilities(learner, x, available=None):
    def compiled(learner, x, available=None):
        out = np.empty(learner.n_actions)
        _probabilities(learner, _as_floats(x), _as_mask(available, learner.n_actions), out)
        return out

    _check_context(x)
    return compiled


@_method
def predict(learner, x, available=None):
    _check_context(x)
    return lambda learner, x, available=None: _predict(
        learner, _as_floats(x), _as_mask(available, learner.n_actions)
    )
