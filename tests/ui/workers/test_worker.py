import threading

import pytest
from PySide6.QtCore import QObject

from gd_desktop.core.common.cancellation import check_cancelled
from gd_desktop.core.common.messages import Refusal
from gd_desktop.ui.workers import worker as worker_module
from gd_desktop.ui.workers.worker import Job, JobPriority, Worker


@pytest.fixture
def worker(qapp):
    worker = Worker()
    yield worker
    worker.close()


def run_until_cancelled(has_started, has_ended):
    has_started.set()
    try:
        while True:
            check_cancelled()
    finally:
        has_ended.set()


def test_job_runs_off_gui_thread(worker, qtbot):
    job = Job(worker, worker, JobPriority.RUNS)
    with qtbot.waitSignal(job.result_ready):
        assert job.submit(threading.get_ident) is None
    assert job.result != threading.get_ident()


def test_newer_request_cancels_older_one(worker, qtbot):
    job, has_started, has_ended = (
        Job(worker, worker, JobPriority.RUNS),
        threading.Event(),
        threading.Event(),
    )
    job.submit(run_until_cancelled, has_started, has_ended)
    assert has_started.wait(5)
    with qtbot.waitSignal(job.result_ready):
        job.submit(abs, -3)
    assert (job.result, job.is_current, has_ended.is_set()) == (3, True, True)


def test_frame_job_preempts_background_job_without_cancelling_it(worker, qtbot):
    background, frame = (
        Job(worker, worker, JobPriority.BACKGROUND),
        Job(worker, worker, JobPriority.FRAME),
    )
    has_started, has_ended = threading.Event(), threading.Event()
    background.submit(run_until_cancelled, has_started, has_ended)
    assert has_started.wait(5)
    with qtbot.waitSignal(frame.result_ready):
        frame.submit(abs, -1)
    assert not has_ended.is_set()
    background.cancel()
    assert has_ended.wait(5)


def test_equal_requests_run_once(worker, qtbot):
    job, calls = Job(worker, worker, JobPriority.RUNS), []
    for _ in range(3):
        job.submit(calls.append, (1, 2))
        qtbot.waitUntil(lambda: worker.is_idle)
    assert calls == [(1, 2)]


def test_refusal_is_emitted_and_other_exception_is_raised(worker, qtbot):
    def raise_error(error):
        raise error

    job = Job(worker, worker, JobPriority.RUNS)
    with qtbot.waitSignal(job.failed) as failure:
        job.submit(raise_error, Refusal("No."))
    assert str(failure.args[0]) == "No."
    with qtbot.captureExceptions() as exceptions:
        job.submit(raise_error, KeyError("bug"))
        qtbot.waitUntil(lambda: worker.is_idle)
    assert [error_type for error_type, _, _ in exceptions] == [KeyError]


def test_deleting_owner_cancels_job(worker, qtbot):
    owner, has_started, has_ended = QObject(), threading.Event(), threading.Event()
    Job(owner, worker, JobPriority.BACKGROUND).submit(run_until_cancelled, has_started, has_ended)
    assert has_started.wait(5)
    owner.deleteLater()
    qtbot.waitUntil(has_ended.is_set)


def iter_coarse_and_fine(name, has_started, may_finish):
    yield "coarse " + name
    has_started.set()
    while not may_finish.wait(0.001):
        check_cancelled()
    yield "fine " + name


@pytest.mark.parametrize("priority", [JobPriority.PLOT, JobPriority.RUNS, JobPriority.TEXT])
def test_refinement_does_not_block_other_jobs(worker, qtbot, priority):
    plot, other = Job(worker, worker, JobPriority.PLOT), Job(worker, worker, priority)
    has_started, may_finish = threading.Event(), threading.Event()
    plot.submit(iter_coarse_and_fine, "map", has_started, may_finish)
    assert has_started.wait(5)
    with qtbot.waitSignal(other.result_ready):
        other.submit(abs, -1)
    assert plot.result == "coarse map"
    may_finish.set()
    qtbot.waitUntil(lambda: worker.is_idle)
    assert plot.result == "fine map"


def test_preempted_refinement_never_replaces_newer_result(worker, qtbot):
    plot, runs = Job(worker, worker, JobPriority.PLOT), Job(worker, worker, JobPriority.RUNS)
    is_refining, is_interrupted, is_resubmitted = (threading.Event() for _ in range(3))

    def preempt_plot():
        is_interrupted.set()
        assert is_resubmitted.wait(5)
        check_cancelled()

    plot.submit(iter_coarse_and_fine, "map", is_refining, is_interrupted)
    assert is_refining.wait(5)
    runs.submit(preempt_plot)
    assert is_interrupted.wait(5)
    plot.submit(str, "new map")
    is_resubmitted.set()
    qtbot.waitUntil(lambda: worker.is_idle)
    assert (plot.result, plot.is_current) == ("new map", True)


def test_runs_preempt_slow_plot_which_still_finishes(worker, qtbot):
    plot, runs = Job(worker, worker, JobPriority.PLOT), Job(worker, worker, JobPriority.RUNS)
    has_started, may_finish = threading.Event(), threading.Event()
    plot.submit(lambda: list(iter_coarse_and_fine("map", has_started, may_finish))[-1])
    assert has_started.wait(5)
    with qtbot.waitSignal(runs.result_ready):
        runs.submit(abs, -1)
    may_finish.set()
    qtbot.waitUntil(lambda: worker.is_idle)
    assert plot.result == "fine map"


def test_background_job_waits_until_gui_thread_is_idle(worker, qtbot, monkeypatch):
    monkeypatch.setattr(worker_module, "_MAX_YIELD_SECONDS", 60)
    background = Job(worker, worker, JobPriority.BACKGROUND)
    has_started, has_run_frame = threading.Event(), threading.Event()
    worker.mark_gui_busy()
    background.submit(has_started.set)
    Job(worker, worker, JobPriority.FRAME).submit(has_run_frame.set)
    assert has_run_frame.wait(5)  # the event loop has not run, so the GUI thread is still busy
    assert not has_started.is_set()
    qtbot.waitUntil(has_started.is_set)
