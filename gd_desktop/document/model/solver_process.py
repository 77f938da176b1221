"""Solves ∇f = 0 in a child process, because SymPy cannot be interrupted in a thread."""

import multiprocessing
import os
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection

from gd_desktop.core.calculus.symbolic_result import ExactResult
from gd_desktop.core.common.cancellation import check_cancelled

_DEFAULT_TIMEOUT = 8.0  # seconds that a user will wait; starting the process takes about one
_POLL_INTERVAL = 0.02  # seconds; bounds the delay of a cancellation


def solve_with_timeout(formula_text: str, timeout: float = _DEFAULT_TIMEOUT) -> ExactResult | None:
    """Return the solutions for `formula_text`; None if SymPy fails or exceeds `timeout` seconds."""
    from gd_desktop.core.formula.formula import parse_formula  # deferred: it imports SymPy

    parse_formula(formula_text)  # raises for an invalid formula before the process starts
    context = multiprocessing.get_context("spawn")  # fork would copy locks held by Qt threads
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_solve_in_child, args=(formula_text, sender), daemon=True)
    with receiver:
        with sender:  # once this copy is closed, the child's exit raises EOFError
            process.start()
        try:
            deadline = time.monotonic() + timeout
            while time.monotonic() < deadline:
                check_cancelled()
                if receiver.poll(_POLL_INTERVAL):
                    result: ExactResult = receiver.recv()
                    return result
        except EOFError, BrokenPipeError:
            pass
        finally:
            process.kill()
            process.join()
            process.close()
    return None


def _solve_in_child(formula_text: str, sender: Connection) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    from gd_desktop.core.calculus.symbolic_solver import solve_symbolically
    from gd_desktop.core.formula.formula import parse_formula

    # SymPy fails in many ways on hard input. All are reported as "no closed form".
    with sender, suppress(Exception):
        sender.send(solve_symbolically(parse_formula(formula_text).scalar_formula))


def _exit_with_parent() -> None:
    """Exit when the parent process dies, since a killed parent cannot terminate its child."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
