"""A learner's native half: how rows reach it, and how the first of them settle its width."""

import contextlib
import reprlib
import threading
from collections.abc import Callable, Collection, Iterator
from typing import Any, ClassVar

import numpy as np

from fastcb._arguments import Configured
from fastcb._input.contexts import ContextLike, Rows
from fastcb._input.raw import Reader, placed, without_context
from fastcb._input.rounds import Rounds
from fastcb._input.schema import Schema
from fastcb._steps import TableHolder


class Holder(Configured, TableHolder):
    """Reads a learner's input, and makes its native calls.

    A learner that was not given its widths holds a stand-in, which checks its arguments, until a
    call that plays or learns succeeds. Each call before that builds a native learner to fit.
    """

    n_features: int | None
    categorical: Collection[str]
    text: Collection[str]

    _family = "learners"
    # Whether the native learner can never gain a column.
    _fixed_width: ClassVar[bool] = False

    _native: Any
    _lock: threading.RLock  # held while the widths, a schema or the actions' names change
    _inferred: tuple[str, ...]  # the widths that the first rows set, as the arguments were None

    def _build_native(self, n_features: int, n_action_features: int | None) -> Any:
        raise NotImplementedError

    def _start(self, n_action_features: int | None = None, *, may_infer_it: bool = False) -> None:
        """Build the native learner, or its stand-in. A constructor ends with this."""
        if self._built:
            raise RuntimeError("this learner is already built; use clone() for a new one")
        for argument in ("categorical", "text"):
            self._set(argument, _read_column_names(argument, getattr(self, argument)))
        if both := set(self.categorical) & set(self.text):
            raise ValueError(f"{min(both)!r} is in both categorical and text; leave it in one")
        self._set("_lock", threading.RLock())
        self._set("_inferred", ())
        self._set("_schema", self._new_schema() if self.n_features is None else None)
        self._set("_action_schema", self._new_schema() if may_infer_it else None)
        width = 1 if self.n_features is None else self.n_features
        native = self._build_native(width, n_action_features)
        self._attach(native.capsule())
        self._set("_native", native)
        if self._schema is None and self._action_schema is None:
            self._refuse_declared_columns("the learner was given its width; leave that out")
            self._set("_settled", True)

    def _new_schema(self) -> Schema:
        return Schema(self.categorical, self.text, self._fixed_width)

    # Reading changes nothing

    @property
    def _context_shape(self) -> tuple[int, ...] | None:
        return None if self.n_features is None else (self.n_features,)

    @property
    def _context_reader(self) -> Reader:
        schema = self._schema
        return Reader(None, None, schema) if schema else Reader(self._context_shape, self._names)

    def _read_rows(
        self, name: str, data: ContextLike, *, many: bool = False, like: Any = None
    ) -> Rows:
        """Read contexts. With no `data`, there are as many empty ones as `like` has entries."""
        if data is None and self._schema and hasattr(like, "__len__"):
            if type(like) is dict:  # a column for each action
                like = np.atleast_1d(next(iter(like.values()), ()))
            data = without_context(like.shape[0] if hasattr(like, "shape") else len(like))
        return self._context_reader.read(name, data, many=many)

    def _read_one(self, x: ContextLike) -> Rows:
        rows = self._read_rows("x", x)
        if not rows.single and (count := rows.n) != 1:
            raise ValueError(f"x holds {count} contexts; pass one, or use the batch methods")
        return rows._replace(single=True)

    def _ask(self, rounds: Rounds, method: str, *arguments: Any) -> Any:
        """Make a native batch call that changes nothing."""
        if self._settled and not (self._fixed_width and rounds.rows.encoder):
            return getattr(self._native, method)(rounds.view(), *arguments)
        with self._lock:
            rounds = self._placed(rounds)
            native = self._native_for(rounds)
        return getattr(native, method)(rounds.view(), *arguments)

    # Playing and learning

    @property
    def _has_half_life(self) -> bool:
        return getattr(getattr(self, "model", None), "half_life", None) is not None

    def _progress(self, native: Any) -> int:
        """Return a count that rises whenever the native learner learns."""
        return int(native.rounds())

    def _play(self, rounds: Rounds, method: str, *arguments: Any) -> Any:
        """Make a native batch call that draws but learns nothing, so an open schema stays as is."""
        if self._settled:
            result = self._ask(rounds, method, *arguments)
            if rounds.n:
                self._adopt_names_of(rounds)
            return result
        with self._lock:
            rounds = self._placed(rounds, lasting=True)
            native = self._native_for(rounds)
            result = getattr(native, method)(rounds.view(), *arguments)
            if rounds.n:
                self._adopt(native, rounds, news=self._fixed_width)
            return result

    def _train(self, rounds: Rounds, method: str, *arguments: Any, ordered: bool = True) -> Any:
        """Make a native batch call that learns. The rows count once it has, even under Ctrl-C."""
        as_set = not (ordered or self._has_half_life)
        raw = any(rows.encoder for rows in _sides(rounds))
        with self._lock if raw or not self._settled else contextlib.nullcontext():
            rounds = self._placed(rounds, lasting=True, as_set=as_set)
            native = self._native_for(rounds)
            before = self._progress(native)
            try:
                return getattr(native, method)(rounds.view(), *arguments)
            finally:
                if self._progress(native) > before:
                    self._adopt(native, rounds)

    def _admit(self, rounds: Rounds) -> Rounds:
        """Take in the rounds' widths, names, columns and levels, as if it had learned from them.

        Any slice of the result's `Rows.matrix` is then valid input, for playing or learning.
        """
        with self._lock:
            rounds = self._placed(rounds, lasting=True)
            self._adopt(self._native_for(rounds), rounds)
            return rounds

    def _placed(self, rounds: Rounds, *, lasting: bool = False, as_set: bool = False) -> Rounds:
        rows, candidates = rounds.rows, rounds.candidates
        if rows.encoder and self._schema:
            rows = placed(rows, self._schema, as_set=as_set)
            if lasting and self._fixed_width and not self._settled:
                _require_all_levels(rows, type(self).__name__)
        if candidates and candidates.rows.encoder and self._action_schema:
            features = placed(candidates.rows, self._action_schema, as_set=as_set)
            candidates = candidates._replace(rows=features)
        return rounds._replace(rows=rows, candidates=candidates)

    def _native_for(self, rounds: Rounds) -> Any:
        if self._settled:
            return self._native
        if not any(rows.encoder or rows.indices is not None for rows in _sides(rounds)):
            self._refuse_declared_columns("the rows have no names; pass dicts or a dataframe")
        candidates = rounds.candidates
        return self._build_native(rounds.rows.width, candidates and candidates.rows.width)

    def _adopt(self, native: Any, rounds: Rounds, *, news: bool = True) -> None:
        for rows in _sides(rounds):
            if rows.encoder and news:
                rows.encoder.commit()
            elif rows.encoder:
                rows.encoder.schema.in_use = True
        self._adopt_names_of(rounds)
        if not self._settled:
            candidates = rounds.candidates
            self._settle(native, rounds.rows.width, candidates and candidates.rows.width)

    def _adopt_names_of(self, rounds: Rounds) -> None:
        self._adopt_names(rounds.rows.names, rounds.candidates and rounds.candidates.names)

    def _settle(self, native: Any, n_features: int, n_action_features: int | None) -> None:
        """Replace the stand-in, and drop each schema that arrays have left unused."""
        for attribute, argument, width in (
            ("_schema", "n_features", n_features),
            ("_action_schema", "n_action_features", n_action_features),
        ):
            if (schema := getattr(self, attribute)) and not schema.in_use:
                self._set(argument, width)
                self._set("_inferred", (*self._inferred, argument))
                self._set(attribute, None)
        self._attach(native.capsule())
        self._set("_native", native)
        self._set("_settled", True)

    def _forget(self) -> None:
        """Put an untrained native learner of the same shape in place of the one that it has."""
        native = self._build_native(self._widths[0], self._widths[1] or None)
        # Another thread, or compiled code, may still be inside the old one.
        self._set("_forgotten", (*getattr(self, "_forgotten", ()), self._native))
        self._set("_settled", False)
        self._attach(native.capsule())
        self._set("_native", native)
        self._set("_settled", True)

    def _refuse_declared_columns(self, why: str) -> None:
        for argument in ("categorical", "text"):
            if columns := getattr(self, argument):
                raise ValueError(f"{argument} names the raw columns {list(columns)}, but {why}")

    # Saving

    def _arguments(self) -> dict[str, Any]:
        return super()._arguments() | dict.fromkeys(self._inferred)

    def _save_inputs(self) -> dict[str, Any] | None:
        """Return what the first rows settled, and the schemas; None if the arguments say it all."""
        schemas = {"schema": self._schema, "action_schema": self._action_schema}
        if not self._settled or not (self._inferred or any(schemas.values())):
            return None
        saved = {key: schema and schema.save_state() for key, schema in schemas.items()}
        return {"widths": list(self._widths), **saved}

    def _load_inputs(self, state: dict[str, Any]) -> None:
        widths = state["widths"]
        for schema, key, width in zip(
            (self._schema, self._action_schema), ("schema", "action_schema"), widths, strict=True
        ):
            if state[key] is not None:
                if schema is not None:
                    schema.load_state(state[key])
                if schema is None or schema.width != width:
                    raise ValueError("the saved learner is damaged: its schema has another width")
        if not self._settled:
            widths = widths[0], widths[1] or None
            self._settle(self._build_native(*widths), *widths)


def alone(call: Callable[..., Any], *arguments: Any) -> Any:
    """Make a batch call for a single round, whose errors need name no row."""
    try:
        return call(*arguments)
    except ValueError as error:
        if str(error).startswith("row 0: "):
            error.args = (str(error).removeprefix("row 0: "),)
        raise


def _sides(rounds: Rounds) -> Iterator[Rows]:
    yield rounds.rows
    if rounds.candidates is not None:
        yield rounds.candidates.rows


def _read_column_names(argument: str, given: Any) -> tuple[str, ...]:
    if given is None or isinstance(given, str):
        return () if given is None else (given,)
    names = list(given) if hasattr(given, "__iter__") else [None]
    if not all(isinstance(name, str | int) for name in names):
        raise TypeError(f"{argument} is {reprlib.repr(given)}; pass a list of column names")
    return tuple(sorted(set(map(str, names))))


def _require_all_levels(rows: Rows, learner: str) -> None:
    """One row cannot show a learner of fixed width the levels that it will need."""
    draft = rows.encoder and rows.encoder.draft
    if rows.n == 1 and draft and draft.levels:
        names = [draft.columns[position].name for position in draft.levels]
        raise ValueError(
            f"{learner} fixes its features from its first rows, and one row shows too little of "
            f"the columns {names}; begin with choose_batch, update_batch or simulate on rows that "
            "hold every level, or use a learner over a model, such as FastCB"
        )
