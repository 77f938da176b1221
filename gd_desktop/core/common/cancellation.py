"""Cooperative cancellation and progress reporting.

Long computations call `check_cancelled` every few milliseconds. It invokes the installed callback,
if any, which cancels the computation by raising.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from time import perf_counter

ProgressCallback = Callable[[float | None], None]


@dataclass
class _Monitor:
    callback: ProgressCallback
    preempted_seconds: float = 0.0


_monitor: ContextVar[_Monitor | None] = ContextVar("monitor", default=None)


def check_cancelled(fraction_done: float | None = None) -> None:
    if monitor := _monitor.get():
        start_time = perf_counter()
        monitor.callback(fraction_done)
        monitor.preempted_seconds += perf_counter() - start_time


def get_preempted_seconds() -> float:
    """Return the seconds spent in the callback, which may run or wait for other jobs."""
    monitor = _monitor.get()
    return monitor.preempted_seconds if monitor else 0.0


@contextmanager
def use_progress_callback(callback: ProgressCallback) -> Iterator[None]:
    token = _monitor.set(_Monitor(callback))
    try:
        yield
    finally:
        _monitor.reset(token)
