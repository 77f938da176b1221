import multiprocessing
import time

import pytest

from gd_desktop.core.common import cancellation
from gd_desktop.core.common.messages import Refusal
from gd_desktop.document.model.solver_process import solve_with_timeout

ENDLESS = "(2x + y + 1)^9999 + xy"


@pytest.fixture(autouse=True)
def assert_no_child_process():
    before = multiprocessing.active_children()
    yield
    assert set(multiprocessing.active_children()) <= set(before)


def test_solution_is_returned_from_child_process():
    (found,) = solve_with_timeout("x^2 - x", timeout=60).points
    assert (found.point, found.is_global_minimum) == ((0.5,), True)


def test_timeout_returns_none():
    started = time.monotonic()
    assert solve_with_timeout(ENDLESS, timeout=1) is None
    assert time.monotonic() - started < 10


def test_solving_can_be_cancelled():
    def stop(_):
        raise InterruptedError

    with cancellation.use_progress_callback(stop), pytest.raises(InterruptedError):
        solve_with_timeout(ENDLESS)


def test_invalid_formula_is_refused():
    with pytest.raises(Refusal, match="missing"):
        solve_with_timeout("x +")
