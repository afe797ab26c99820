"""The source of a `Log`, whatever its kind, as a stream of frames."""

import reprlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias, cast

import narwhals.stable.v2 as nw
from narwhals.dependencies import is_dask_dataframe, is_polars_lazyframe

from fastcb._input.records import Records

Frame: TypeAlias = "nw.DataFrame[Any]"

CURE = (
    "pass a dataframe, a list of dicts, a lazy frame, a Dask dataframe, or an iterable of frames "
    "or Arrow batches"
)


def as_frame(data: Any) -> "Frame | None":
    """Return a frame that is in memory, or None for anything else."""
    if is_dask_dataframe(data):  # narwhals would warn that it is dropping them
        return None
    if type(data).__name__ == "RecordBatch":
        import pyarrow

        data = pyarrow.Table.from_batches([data])
    frame = nw.from_native(data, pass_through=True)
    return frame if isinstance(frame, nw.DataFrame) else None


def in_memory(source: Any) -> "Frame | None":
    """Return a whole log that is in memory, or None if it is to be streamed."""
    if isinstance(source, list) and source and all(isinstance(row, dict) for row in source):
        return cast(Frame, Records(source))
    return as_frame(source)


def is_source(data: Any) -> bool:
    if isinstance(data, str | bytes | dict) or hasattr(type(data), "dtype"):
        return False
    streams = is_polars_lazyframe(data) or hasattr(data, "__arrow_c_stream__")
    return streams or hasattr(data, "to_batches") or isinstance(data, Iterable) or callable(data)


def stream(source: Any, columns: list[str] | None, rows: int, skip: int) -> Iterator[Frame]:
    """Yield all but the first `skip` rows, in frames of so many `rows` however they were cut."""
    waiting: list[Frame] = []
    room = rows
    for part in _parts(source, columns, rows):
        if (frame := as_frame(part)) is None:
            raise TypeError(f"source holds {reprlib.repr(part)}; {CURE}")
        start, skip = skip, max(0, skip - len(frame))
        while start < len(frame):
            waiting.append(frame[start : start + room])
            start, room = start + room, room - len(waiting[-1])
            if not room:
                yield join(waiting)
                waiting, room = [], rows
    if waiting:
        yield join(waiting)


def select(frame: Frame, columns: Sequence[Any]) -> Any:
    """Return some columns in the frame's own library. pandas may label them with numbers."""
    if isinstance(frame, Records):
        return frame.select(columns)
    positions = {label: position for position, label in enumerate(frame.columns)}
    return frame[:, [positions[label] for label in columns]].to_native()


def join(frames: list[Frame]) -> Frame:
    if len(frames) == 1:
        return frames[0]
    for frame in frames:
        if differ := set(frame.columns) ^ set(frames[0].columns):
            raise ValueError(
                f"only some frames of source have the columns {reprlib.repr(sorted(differ))}; pass "
                "frames with the same columns"
            )
    # A column of whole numbers in one frame may have fractions, or gaps, in the next.
    natives = [select(frame, frames[0].columns) for frame in frames]
    namespace = frames[0].implementation.to_native_namespace()
    if frames[0].implementation.is_polars():
        joined = namespace.concat(natives, how="vertical_relaxed")
    elif frames[0].implementation.is_pyarrow():
        joined = namespace.concat_tables(natives, promote_options="permissive")
    else:
        joined = namespace.concat(natives)
    return cast(Frame, nw.from_native(joined, eager_only=True))


def _parts(source: Any, columns: list[str] | None, rows: int) -> Iterable[Any]:
    if is_polars_lazyframe(source):
        present = [name for name in source.collect_schema() if columns is None or name in columns]
        return source.select(present).collect_batches(chunk_size=rows)
    if is_dask_dataframe(source):
        return (part.compute() for part in source.to_delayed())
    if as_frame(source) is not None:
        return [source]
    if hasattr(source, "scanner"):  # an Arrow dataset, whose read-ahead would fill the memory
        present = [name for name in source.schema.names if columns is None or name in columns]
        source = source.scanner(columns=present, batch_readahead=1, fragment_readahead=1)
    if hasattr(source, "to_batches"):
        return source.to_batches()  # type: ignore[no-any-return]
    if not isinstance(source, Iterable) and hasattr(source, "__arrow_c_stream__"):
        import pyarrow

        return pyarrow.RecordBatchReader.from_stream(source)  # type: ignore[no-any-return]
    return source if isinstance(source, Iterable) else _parts(source(), columns, rows)


def count(source: Any) -> int | None:
    """Return the number of rows, if the source can tell without being used up."""
    if (frame := in_memory(source)) is not None:
        return len(frame)
    if is_polars_lazyframe(source):
        return int(nw.from_native(source).select(nw.len()).collect().item())
    return int(source.count_rows()) if hasattr(source, "count_rows") else None
