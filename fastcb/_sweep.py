"""Many independent jobs on whichever joblib backend is active."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from fastcb._progress import progress_bar

Value = TypeVar("Value")

ATTEMPTS = 3


@dataclass(eq=False)
class Shared(Generic[Value]):
    """An argument of many jobs, which a Dask cluster sends to each worker only once."""

    value: Value

    def __sizeof__(self) -> int:
        # joblib scatters an argument that reports over 1,000 bytes, and copies any other into
        # every task.
        return 2000


def sweep(
    work: Callable[..., Value],
    jobs: Sequence[tuple[Any, ...]],
    n_jobs: int | None,
    progress: bool | None,
) -> list[Value]:
    """Return ``work(*job)`` for each job, in order."""
    from concurrent.futures import CancelledError

    done: dict[int, Value] = {}
    fruitless = 0
    with progress_bar(len(jobs), " jobs", progress) as report:
        while pending := {i: job for i, job in enumerate(jobs) if i not in done}:
            try:
                for number, result in _dispatch(work, pending, n_jobs):
                    done[number], fruitless = result, 0
                    report(len(done))
            except CancelledError:
                # Dask reruns a dead worker's jobs, but cancels them if it held the only copy of
                # a Shared argument. A new dispatch sends that again.
                if (fruitless := fruitless + 1) == ATTEMPTS:
                    raise
    return [done[number] for number in range(len(jobs))]


def _dispatch(
    work: Callable[..., Value], jobs: dict[int, tuple[Any, ...]], n_jobs: int | None
) -> Iterable[tuple[int, Value]]:
    import joblib

    # The "multiprocessing" backend and those built on it return all results at once.
    streams = joblib.parallel.get_active_backend()[0].supports_return_generator
    # Rounds are played without the GIL, so threads serve, and they copy no data.
    parallel = joblib.Parallel(
        n_jobs, prefer="threads", return_as="generator_unordered" if streams else "list"
    )
    calls = (joblib.delayed(_numbered)(number, work, *job) for number, job in jobs.items())
    return parallel(calls)  # type: ignore[no-any-return]


def _numbered(number: int, work: Callable[..., Value], *arguments: Any) -> tuple[int, Value]:
    return number, work(*arguments)
