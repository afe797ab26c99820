"""Many independent jobs over the same data, on whichever joblib backend is active."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from fastcb._progress import progress_bar

Result = TypeVar("Result")

ATTEMPTS = 3


def sweep(
    work: Callable[..., Result],
    data: object,
    jobs: Sequence[tuple[Any, ...]],
    n_jobs: int | None,
    progress: bool | None,
) -> list[Result]:
    """Return ``work(data, *job)`` for each job, in order."""
    from concurrent.futures import CancelledError

    done: dict[int, Result] = {}
    failures = 0
    with progress_bar(len(jobs), " jobs", progress) as report:
        while pending := {i: job for i, job in enumerate(jobs) if i not in done}:
            try:
                for number, result in _dispatch(work, data, pending, n_jobs):
                    done[number], failures = result, 0
                    report(len(done))
            except CancelledError:
                # Dask reruns a dead worker's jobs, but cancels them all if it held the only copy
                # of the data. A new dispatch sends that again.
                if (failures := failures + 1) == ATTEMPTS:
                    raise
    return [done[number] for number in range(len(jobs))]


def _dispatch(
    work: Callable[..., Result], data: object, jobs: dict[int, tuple[Any, ...]], n_jobs: int | None
) -> Iterable[tuple[int, Result]]:
    import joblib

    # Preferring threads would override the caller's own settings, so those are passed on.
    backend, configured_jobs = joblib.parallel.get_active_backend()
    n_jobs = configured_jobs if n_jobs is None else n_jobs
    with joblib.parallel_config() as configured:
        prefer = "processes" if configured["prefer"] == "processes" else "threads"
    if hasattr(backend, "client") and joblib.effective_n_jobs(n_jobs) > 1:
        data = _scatter(backend.client, data)
    # The "multiprocessing" backend and those built on it return all results at once.
    return_as = "generator_unordered" if backend.supports_return_generator else "list"
    # Rounds are played without the GIL, so threads serve, and they copy no data.
    parallel = joblib.Parallel(n_jobs, prefer=prefer, return_as=return_as)
    calls = (joblib.delayed(_run)(number, work, data, *job) for number, job in jobs.items())
    return parallel(calls)  # type: ignore[no-any-return]


def _scatter(client: Any, data: object) -> object:
    """Send the data to a Dask worker, from which each of the others will fetch it once.

    Both joblib's own scatter and a broadcast can hang if a worker dies meanwhile.
    """
    from concurrent.futures import CancelledError

    try:
        return client.scatter([data], hash=False)[0]
    except OSError as error:
        raise CancelledError("the data could not be sent to the cluster") from error


def _run(number: int, work: Callable[..., Result], data: Any, *job: Any) -> tuple[int, Result]:
    # If the cluster has just shrunk to one thread, joblib runs jobs here, and passes the future.
    return number, work(data.result() if hasattr(data, "result") else data, *job)
