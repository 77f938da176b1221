"""A background thread that runs cancellable jobs in priority order."""

import atexit
import inspect
import signal
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from time import monotonic
from typing import Any

import numpy as np
import shiboken6
from PySide6.QtCore import QCoreApplication, QObject, Qt, QTimer, Signal

from gd_desktop.core.common.cancellation import use_progress_callback
from gd_desktop.core.common.messages import Refusal
from gd_desktop.ui.platform.equality import are_sequences_equal

# Bounds the age of a superseded request with no result yet. It lets a drag show results.
_GRACE_SECONDS = 0.05
_PROGRESS_SECONDS = 0.1  # bounds the rate of progress signals, each of which repaints a bar
_SLOW_PLOT_SECONDS = 0.1  # bounds how long a plot may delay the runs of a new edit
_MAX_YIELD_SECONDS = 0.04  # bounds one wait for the GUI thread, so jobs advance during playback
_FAST_JOB_SECONDS = 0.018  # bounds how long a new job runs before it yields: about one frame


class JobPriority(IntEnum):
    """A job preempts one with a higher value at that job's next `check_cancelled` call."""

    FRAME = 0
    """The data of one step. It is short, so a newer request does not cancel it."""
    PLOT = 1
    RUNS = 2
    TEXT = 3
    REFINEMENT = 4
    """A plot whose coarse version is on screen."""
    BACKGROUND = 5
    """Sweeps, basins, suggested fixes and prefetching."""


class _Cancelled(BaseException):
    """Unwinds a cancelled request. It is not an `Exception`, so no library catches it."""


@dataclass(eq=False)
class _Request:
    job: Job[Any]
    function: Callable[..., Any]
    args: tuple[Any, ...]
    priority: JobPriority
    results: Iterator[Any] | None = None
    is_cancelled: bool = False
    has_delivered: bool = False
    start_time: float = 0.0
    progress_time: float = 0.0


class Worker(QObject):
    """Runs the latest request of each job, in priority order."""

    delivered = Signal()
    _posted = Signal(object, object, object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._queue: dict[Job[Any], _Request] = {}
        self._condition = threading.Condition()
        self._is_closed = False
        self._unfinished: set[_Request] = set()
        self._posted.connect(self._on_posted, Qt.ConnectionType.QueuedConnection)
        self._is_gui_idle = True
        self._idle_timer = QTimer(self, singleShot=True, interval=1)
        self._idle_timer.timeout.connect(self._mark_gui_idle)
        # A daemon, so that a library call with no checkpoint cannot keep the process alive.
        self._thread = threading.Thread(target=self._run_thread, name="worker", daemon=True)
        if app := QCoreApplication.instance():
            app.aboutToQuit.connect(self.close)

    @property
    def is_idle(self) -> bool:
        return not self._unfinished

    def mark_gui_busy(self) -> None:
        """Make long jobs yield until the GUI thread's event loop is idle."""
        self._is_gui_idle = False
        self._idle_timer.start()

    def submit(self, request: _Request) -> None:
        if self._is_closed:
            return
        with self._condition:
            if replaced_request := self._queue.get(request.job):
                self._unfinished.discard(replaced_request)
            self._queue[request.job] = request
            self._unfinished.add(request)
            self._condition.notify_all()
        if not self._thread.is_alive():
            self._thread.start()
            # sys.exit in a slot emits no aboutToQuit. This runs before PySide deletes its objects.
            atexit.register(self.close)

    def close(self) -> None:
        """Cancel every request and join the thread. No signal is emitted afterwards."""
        atexit.unregister(self.close)
        with self._condition:
            self._is_closed = True
            self._condition.notify_all()
        if self._thread.is_alive():
            self._thread.join(timeout=3)
        self._unfinished.clear()

    def _mark_gui_idle(self) -> None:
        with self._condition:
            self._is_gui_idle = True
            self._condition.notify_all()

    def _run_thread(self) -> None:
        if hasattr(signal, "pthread_sigmask"):
            # A child process inherits the mask, so Ctrl+C makes it print no traceback.
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        while True:
            with self._condition:
                self._condition.wait_for(lambda: self._queue or self._is_closed)
            if self._is_closed:
                return
            self._run_queued(before_priority=len(JobPriority))

    def _run_queued(self, before_priority: int) -> None:
        while self._queue and not self._is_closed:
            with self._condition:
                request = min(self._queue.values(), key=lambda request: request.priority)
                if request.priority >= before_priority:
                    return
                del self._queue[request.job]
            self._run_request(request)

    def _run_request(self, request: _Request) -> None:
        request.start_time = request.progress_time = request.start_time or monotonic()
        try:
            with (
                use_progress_callback(lambda fraction: self._on_checkpoint(request, fraction)),
                np.errstate(all="ignore"),
            ):
                self._on_checkpoint(request, None)
                output = request.results or request.function(*request.args)
                request.results = output if inspect.isgenerator(output) else None
                for result in request.results or [output]:
                    request.has_delivered = True
                    self._post_to_gui(request, Job._on_result, result)
                    if request.results and self._requeue_refinement(request):
                        return
        except _Cancelled:
            pass
        except Exception as error:
            self._post_to_gui(request, Job._on_error, error)
        request.results = None  # frees the arrays of a cancelled generator
        self._post_to_gui(request, None, None)

    def _requeue_refinement(self, request: _Request) -> bool:
        """Queue the rest of a plot's generator as a `REFINEMENT`. Return whether it was queued."""
        if request.job.priority != JobPriority.PLOT or request.priority == JobPriority.REFINEMENT:
            return False
        request.priority = JobPriority.REFINEMENT
        with self._condition:
            return self._queue.setdefault(request.job, request) is request

    def _on_checkpoint(self, request: _Request, fraction_done: float | None) -> None:
        self._raise_if_cancelled(request)
        now = monotonic()
        if fraction_done is not None and now - request.progress_time > _PROGRESS_SECONDS:
            request.progress_time = now
            self._post_to_gui(request, Job._on_progress, fraction_done)
        age = now - request.start_time
        if request.priority is JobPriority.PLOT and age > _SLOW_PLOT_SECONDS:
            request.priority = JobPriority.TEXT  # so that `RUNS` preempts it
        priority = request.priority
        self._run_queued(before_priority=priority)
        is_awaited = priority < JobPriority.TEXT and age < _FAST_JOB_SECONDS
        if priority > JobPriority.FRAME and (request.has_delivered or not is_awaited):
            self._yield_to_gui_thread(priority)
        self._raise_if_cancelled(request)  # a newer request may have delivered meanwhile

    def _raise_if_cancelled(self, request: _Request) -> None:
        if self._is_closed or request.is_cancelled or not shiboken6.isValid(request.job):
            raise _Cancelled
        is_superseded = request is not request.job._latest_request
        is_grace_over = request.has_delivered or monotonic() - request.start_time > _GRACE_SECONDS
        if is_superseded and is_grace_over and request.priority > JobPriority.FRAME:
            raise _Cancelled

    def _yield_to_gui_thread(self, priority: JobPriority) -> None:
        """Wait for the GUI thread to idle, running the requests that preempt `priority`.

        NumPy calls release and retake the GIL so fast that the GUI thread would rarely get it.
        """
        deadline = monotonic() + _MAX_YIELD_SECONDS
        while (
            not (self._is_gui_idle or self._is_closed) and (timeout := deadline - monotonic()) > 0
        ):
            with self._condition:
                is_preempted = any(other.priority < priority for other in self._queue.values())
                if not (self._is_gui_idle or is_preempted):
                    self._condition.wait(timeout)
            self._run_queued(before_priority=priority)

    def _post_to_gui(self, request: _Request, handler: object, value: object) -> None:
        if not self._is_closed:
            self._is_gui_idle = False
            self._posted.emit(request, handler, [value])  # Qt does not convert a list's items

    def _on_posted(self, request: _Request, handler: Any, value: list[Any]) -> None:
        self.mark_gui_busy()
        job, is_active = request.job, not (self._is_closed or request.is_cancelled)
        if handler is None:
            self._unfinished.discard(request)
            self.delivered.emit()
        elif is_active and shiboken6.isValid(job):
            handler(job, request, value[0])


class Job[T](QObject):
    """One kind of work, of which only the latest request matters. Deleting `owner` cancels it.

    The function may be a generator, to deliver a coarse result before a fine one.
    """

    result_ready = Signal()
    failed = Signal(object)
    progressed = Signal(object)

    def __init__(self, owner: QObject, worker: Worker, priority: JobPriority) -> None:
        super().__init__(owner)
        self.priority = priority
        self.result: T | None = None
        self.result_args: tuple[Any, ...] = ()
        self._worker = worker
        self._latest_request: _Request | None = None
        self._open_requests: list[_Request] = []

    def submit(self, function: Callable[..., T | Iterator[T]], *args: Any) -> T | None:
        """Queue `function(*args)` unless it equals the latest request. Return the last result."""
        latest = self._latest_request
        if not (latest and latest.function == function and are_sequences_equal(latest.args, args)):
            self._latest_request = _Request(self, function, args, self.priority)
            self._open_requests = [
                other for other in self._open_requests if other in self._worker._unfinished
            ]
            self._open_requests.append(self._latest_request)
            self._worker.submit(self._latest_request)
        return self.result

    def set_result(self, result: T, function: Callable[..., T], *args: Any) -> None:
        """Store `result`, which was computed elsewhere, as that of `function(*args)`."""
        Job.cancel(self)
        self._latest_request = _Request(self, function, args, self.priority)
        self.result, self.result_args = result, args

    @property
    def is_current(self) -> bool:
        """Whether `result` belongs to the latest request."""
        return self._latest_request is not None and self._latest_request.args is self.result_args

    def cancel(self) -> None:
        """Cancel every request, and clear the result."""
        for request in self._open_requests:
            request.is_cancelled = True
        self._open_requests, self._latest_request, self.result, self.result_args = (
            [],
            None,
            None,
            (),
        )

    def _on_result(self, request: _Request, result: T) -> None:
        self.result, self.result_args = result, request.args
        self.result_ready.emit()

    def _on_progress(self, request: _Request, fraction_done: float) -> None:
        if request is self._latest_request:
            self.progressed.emit(fraction_done)

    def _on_error(self, request: _Request, error: Exception) -> None:
        if not isinstance(error, Refusal):
            raise error
        if request is self._latest_request:
            self.failed.emit(error)
