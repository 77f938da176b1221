"""Computes a step together with the views' data for it, so that each frame is painted once."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import shiboken6
from PySide6.QtCore import QObject

from gd_desktop.document.model.evaluation import ExperimentResult
from gd_desktop.document.model.snapshot import StepSnapshot, take_snapshot
from gd_desktop.ui.workers.worker import Job, JobPriority, Worker


class StepJob[T](Job[T]):
    """A job whose latest request is repeated for each new step, until it is cancelled."""

    def __init__(self, owner: QObject, worker: Worker) -> None:
        super().__init__(owner, worker, JobPriority.FRAME)
        self.request: FrameRequest | None = None
        self._snapshot: StepSnapshot | None = None

    def submit_for_step(
        self, snapshot: StepSnapshot, function: Callable[..., T], *args: Any
    ) -> T | None:
        """Submit `function(snapshot, *args)`, and return the latest result."""
        if not self._snapshot or self._snapshot.record is not snapshot.record:
            self._snapshot = snapshot
        self.request = FrameRequest(self, function, args)
        return self.submit(function, self._snapshot, *args)

    def set_step_result(self, snapshot: StepSnapshot, request: FrameRequest, result: T) -> None:
        if self.request:
            self.set_result(result, request.function, snapshot, *request.args)
            self._snapshot = snapshot

    def cancel(self) -> None:
        super().cancel()
        self.request = self._snapshot = None


class FrameRequest(NamedTuple):
    job: StepJob[Any]
    function: Callable[..., Any]
    args: tuple[Any, ...]


class BuiltFrame(NamedTuple):
    snapshot: StepSnapshot
    results: list[tuple[FrameRequest, Any]]


def _compute_frame(
    result: ExperimentResult, step: int, selected: int, requests: Sequence[FrameRequest]
) -> BuiltFrame:
    snapshot, results = take_snapshot(result, step, selected), []
    for request in requests:
        # The step is still shown. A view without a result resubmits, and gets the error then.
        with suppress(Exception):
            results.append((request, request.function(snapshot, *request.args)))
    return BuiltFrame(snapshot, results)


class FrameBuilder:
    """Passes each step's snapshot to `on_frame` once every `StepJob` has its result for it."""

    def __init__(
        self, owner: QObject, worker: Worker, on_frame: Callable[[StepSnapshot], None]
    ) -> None:
        self._worker, self._on_frame = worker, on_frame
        self._job: Job[BuiltFrame] = Job(owner, worker, JobPriority.FRAME)
        self._job.result_ready.connect(self._on_result)
        self._step_jobs: list[StepJob[Any]] = []

    def create_step_job(self, owner: QObject) -> StepJob[Any]:
        """Return a job for work that the view `owner` needs at every step."""
        self._step_jobs.append(StepJob(owner, self._worker))
        return self._step_jobs[-1]

    def build_frame(self, result: ExperimentResult, step: int, selected: int) -> None:
        self._step_jobs = list(filter(shiboken6.isValid, self._step_jobs))
        requests = [job.request for job in self._step_jobs if job.request]
        self._job.submit(_compute_frame, result, step, selected, requests)

    def cancel(self) -> None:
        self._job.cancel()

    def _on_result(self) -> None:
        assert self._job.result
        snapshot, results = self._job.result
        for request, result in results:
            request.job.set_step_result(snapshot, request, result)
        self._on_frame(snapshot)
