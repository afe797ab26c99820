"""Constructor arguments: checked against their annotations, and kept for clones and saves."""

import dataclasses
import functools
import numbers
import reprlib
import types
import typing
from typing import Any, ClassVar, Literal

import numpy as np


def real(name: str, value: Any) -> float:
    """Return any real number as a float."""
    try:
        if isinstance(value, str | bytes | complex | np.complexfloating) or np.ndim(value):
            raise TypeError
        return float(value)
    except (TypeError, ValueError, OverflowError):
        raise TypeError(f"{name} is {reprlib.repr(value)}; pass one real number") from None


def whole(name: str, value: Any) -> int:
    """Return a whole number as an int. Floats count: users write 1e6, and frames store 2.0."""
    if not isinstance(value, numbers.Integral):
        try:
            integral = real(name, value).is_integer()
        except TypeError:
            raise TypeError(f"{name} is {reprlib.repr(value)}; pass a whole number") from None
        if not integral:
            raise ValueError(f"{name} is {value}; pass a whole number")
    # Only a seed may use the 64th bit.
    if abs(int(value)) >= 2 ** (64 if name == "seed" else 63):
        raise ValueError(f"{name} is {value}, which is too large; pass a smaller number")
    return int(value)


def _describe(hint: Any) -> str:
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin is Literal:
        return " or ".join(map(repr, parts))
    if origin is tuple:
        return f"a tuple of {len(parts)} numbers"
    if origin in (typing.Union, types.UnionType):
        return " or ".join(map(_describe, parts))
    plain = {int: "a whole number", float: "a number", bool: "True or False", type(None): "None"}
    return plain.get(hint) or getattr(hint, "_description", f"a {hint.__name__}")


def coerce(name: str, value: Any, hint: Any) -> Any:
    """Return `value` as the plain type that `hint` names. Hints of other kinds are not checked."""
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if hint is int:
        return whole(name, value)
    if hint is float:
        return real(name, value)
    if hint is bool and isinstance(value, np.bool_):
        return bool(value)
    if origin is Literal:
        if isinstance(value, str) and value in parts:
            return str(value)
        raise ValueError(f"{name} is {reprlib.repr(value)}; pass {_describe(hint)}")
    if origin is tuple:
        if isinstance(value, tuple | list | np.ndarray) and len(value) == len(parts):
            return tuple(coerce(name, *pair) for pair in zip(value, parts, strict=True))
    elif origin in (typing.Union, types.UnionType):
        return _coerce_union(name, value, hint)
    elif hint is Any or origin or not isinstance(hint, type) or isinstance(value, hint):
        return value
    elif isinstance(value, type) and issubclass(value, hint):
        raise TypeError(
            f"{name} is the class {value.__name__}; add parentheses, as in {value.__name__}()"
        )
    raise TypeError(f"{name} is {reprlib.repr(value)}; pass {_describe(hint)}")


def _coerce_union(name: str, value: Any, hint: Any) -> Any:
    options = [option for option in typing.get_args(hint) if option is not type(None)]
    if value is None and len(options) < len(typing.get_args(hint)):
        return None
    if len(options) == 1:
        return coerce(name, value, options[0])
    for option in options:
        try:
            return coerce(name, value, option)
        except (TypeError, ValueError):
            continue
    raise ValueError(f"{name} is {reprlib.repr(value)}; pass {_describe(hint)}")


@functools.cache
def _hints(cls: type) -> dict[str, Any]:
    hints = typing.get_type_hints(cls)
    names = [field.name for field in dataclasses.fields(cls) if field.init]
    return {name: hints[name] for name in names if name != "_untrained"}


def same(first: Any, second: Any) -> bool:
    """Whether two values of an argument are known to be equal."""
    if isinstance(first, Configured) and type(first) is type(second):
        return all(map(same, first._arguments().values(), second._arguments().values()))
    if isinstance(first, np.ndarray):
        return np.array_equal(first, second)
    return first is second or (isinstance(first, str | int | float | tuple) and first == second)


class Configured:
    """A frozen dataclass whose fields are its arguments: a learner, a policy class or a model."""

    __slots__ = ()

    # Saved state names a class by its family and name, so that modules are free to move.
    _family: ClassVar[str]
    _by_saved_name: ClassVar[dict[str, type["Configured"]]] = {}

    def __init_subclass__(cls) -> None:
        if cls.__module__.startswith("fastcb."):
            cls._by_saved_name[cls._saved_name()] = cls

    @classmethod
    def _saved_name(cls) -> str:
        return f"{cls._family}.{cls.__name__}"

    def __post_init__(self) -> None:
        for name, hint in _hints(type(self)).items():  # type: ignore[arg-type]
            self._set(name, coerce(name, getattr(self, name), hint))

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def _arguments(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _hints(type(self))}  # type: ignore[arg-type]
