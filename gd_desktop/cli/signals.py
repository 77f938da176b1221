"""Terminates the process on Ctrl+C.

KeyboardInterrupt is not used: Qt discards one that is raised in a slot, and Python cannot raise one
during a long call into a C library.
"""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

_TERMINATION_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def terminate_on_interrupt() -> None:
    """Restore the default action of SIGINT, unless the parent process set it to be ignored."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


@contextmanager
def run_before_termination(cleanup: Callable[[], object]) -> Iterator[None]:
    """Call `cleanup` if SIGINT or SIGTERM terminates the process inside the block. Blocks nest."""
    previous_handlers = {
        int(number): handler
        for number in _TERMINATION_SIGNALS
        if (handler := signal.getsignal(number)) != signal.SIG_IGN
    }

    def handle_signal(number: int, frame: FrameType | None) -> None:
        try:
            cleanup()
        finally:
            signal.signal(number, previous_handlers[number])
            signal.raise_signal(number)

    for number in previous_handlers:
        signal.signal(number, handle_signal)
    try:
        yield
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
