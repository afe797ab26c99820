"""A progress bar that appears only once a call has proved long."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

PATIENCE_SECONDS = 1.0


@contextmanager
def progress_bar(
    total: int | Callable[[], int | None], unit: str, show: bool | None
) -> Iterator[Callable[[int], None]]:
    """Yield a function that takes the count done. With `show=None`, only a person sees a bar."""
    if show is None:
        show = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    start, bar = time.monotonic(), None

    with ExitStack() as stack:

        def report(done: int) -> None:
            nonlocal bar
            if bar is not None:
                bar.update(done - bar.n)
            elif show and time.monotonic() - start >= PATIENCE_SECONDS:
                from tqdm import tqdm  # slower to import than most runs are to play

                count = total() if callable(total) else total
                bar = tqdm(total=count, initial=done, unit=unit, unit_scale=True, leave=False)
                stack.enter_context(bar)

        yield report
