"""A progress bar on standard error, when that is a terminal."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from time import monotonic

from gd_desktop.core.common.cancellation import use_progress_callback
from gd_desktop.core.common.messages import tr

# Work that ends sooner shows no bar, which would only flicker.
_DELAY_SECONDS = 1.0


@contextmanager
def show_progress() -> Iterator[None]:
    """Display the progress that work inside the block reports."""
    start_time, bar = monotonic(), None

    def update_bar(fraction_done: float | None) -> None:
        nonlocal bar
        if fraction_done is None or monotonic() - start_time < _DELAY_SECONDS:
            return
        if bar is None:
            from rich.console import Console
            from rich.progress import Progress

            bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
            bar.console.show_cursor()  # Ctrl+C skips the exit handler that would restore it
            bar.add_task(tr("Working"), total=1)
        bar.update(bar.task_ids[0], completed=fraction_done)

    with ExitStack() as stack:
        if sys.stderr and sys.stderr.isatty():
            stack.enter_context(use_progress_callback(update_bar))
        yield
