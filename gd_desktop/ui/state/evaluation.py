"""Solves the current experiment on the worker, and publishes a `FrameState` for each step."""

from collections.abc import Iterator
from dataclasses import replace

from PySide6.QtCore import QObject, Signal

from gd_desktop.core.common.messages import Refusal
from gd_desktop.document.model.evaluation import ExperimentResult, iter_results, run_experiment
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.snapshot import StepSnapshot, take_snapshot
from gd_desktop.ui.platform.theme import LIGHT, Theme
from gd_desktop.ui.state.diagnosis_controller import DiagnosisController
from gd_desktop.ui.state.frame_builder import FrameBuilder
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.state.playback import Playback
from gd_desktop.ui.workers.worker import Job, JobPriority, Worker


class Evaluation(QObject):
    evaluated = Signal()
    """There is a new result, or a refusal."""
    frame_changed = Signal()
    range_reset = Signal()
    """The next frame belongs to a newly opened document, so plots reset their axis ranges."""
    prefetched = Signal(object)
    """The first frame of the experiment that was passed to `prefetch`."""
    publishing = Signal()
    """The GUI thread is about to process a new frame."""

    def __init__(
        self, parent: QObject, experiment: Experiment, worker: Worker, playback: Playback
    ) -> None:
        super().__init__(parent)
        self.frame: FrameState | None = None
        self.refusal: Refusal | None = None
        """Why the experiment has no result. `frame` is then the last valid one."""
        self.theme = LIGHT
        self.frame_builder = FrameBuilder(self, worker, self._on_frame)
        self.diagnosis = DiagnosisController(self, worker)
        self._experiment, self._playback = experiment, playback
        self._requested_experiment: Experiment | None = None
        self._snapshot: StepSnapshot | None = None
        self._is_dragging = False
        self._is_opening = False  # the old runs must not be drawn in the new document's view
        self._needs_range_reset = False

        self._solve_job: Job[StepSnapshot] = Job(self, worker, JobPriority.RUNS)
        self._solve_job.result_ready.connect(self._on_result)
        self._solve_job.failed.connect(self._on_refusal)
        self._prefetch_job: Job[StepSnapshot] = Job(self, worker, JobPriority.BACKGROUND)
        self._prefetch_job.result_ready.connect(self._on_prefetched)
        playback.moved.connect(self._sync_with_playback)

    def begin_opening(self, experiment: Experiment) -> None:
        """Publish nothing more until `experiment`, from another document, has been evaluated."""
        if not self._is_requested(experiment):
            self._solve_job.cancel()
            self.frame_builder.cancel()
            self._requested_experiment = None
        self._is_opening = self._needs_range_reset = True

    def set_experiment(self, experiment: Experiment) -> None:
        """Publish `experiment` now if only its view changed. Otherwise `submit` solves it."""
        self._experiment = experiment
        self._playback.is_detailed = experiment.view.detail
        if self._is_requested(experiment):
            if self.refusal or self._solve_job.is_current:  # no result is pending to end it
                self._is_opening = False
            self._sync_with_playback()
        else:
            self._requested_experiment = experiment

    def submit(self) -> None:
        """Start solving the experiment, unless that has already been requested."""
        self._solve_job.submit(self._iter_snapshots, self._requested_experiment)

    def prefetch(self, experiment: Experiment) -> None:
        """Solve `experiment`, which is likely to be opened next, in idle time."""
        previous = self._snapshot.result if self._snapshot else None
        self._prefetch_job.submit(_compute_first_snapshot, experiment, previous)

    def begin_drag(self) -> None:
        self._is_dragging = True
        self.cancel_range_reset()

    def end_drag(self) -> None:
        self._is_dragging = False
        self.publish_frame()

    def cancel_range_reset(self) -> None:
        self._needs_range_reset = False

    def set_theme(self, theme: Theme) -> None:
        self.theme = theme
        self.publish_frame()

    def publish_frame(self) -> None:
        """Build the frame from the latest snapshot and emit `frame_changed`."""
        if self._is_opening or not (snapshot := self._snapshot):
            return
        self.publishing.emit()
        if self._needs_range_reset:
            self._needs_range_reset = not snapshot.result.is_finished
            self.range_reset.emit()
        # A region belongs to its problem, which may not be the one that is still on screen.
        view, solved_experiment = self._experiment.view, snapshot.result.experiment
        if solved_experiment.problem != self._experiment.problem:
            view = replace(view, region=solved_experiment.view.region)
        self.frame = FrameState(
            **vars(snapshot),
            view=view,
            phase=self._playback.phase,
            theme=self.theme,
            is_dragging=self._is_dragging,
        )
        self.frame_changed.emit()

    def _is_requested(self, experiment: Experiment) -> bool:
        return bool(
            self._requested_experiment
            and experiment.equals_ignoring_view(self._requested_experiment)
        )

    def _iter_snapshots(self, experiment: Experiment) -> Iterator[StepSnapshot]:
        """Yield a snapshot of each result on the worker, which saves a round trip for a frame."""
        previous = self._snapshot.result if self._snapshot else None
        prefetched = self._prefetch_job.result
        if prefetched and prefetched.result.experiment.equals_ignoring_view(experiment):
            previous = prefetched.result
        for result in iter_results(experiment, previous):
            yield take_snapshot(result, self._playback.requested_step, self._experiment.selected)

    def _on_result(self) -> None:
        self._snapshot = snapshot = self._solve_job.result
        assert snapshot
        self.frame_builder.cancel()
        self._is_opening = False
        result = snapshot.result
        if result.experiment is self._requested_experiment:
            self.refusal = None
        self._playback.set_length(result.last_step, is_growing=not result.is_finished)
        self.publish_frame()
        self._request_frame()
        self.diagnosis.request_diagnosis(result)
        self.evaluated.emit()

    def _on_prefetched(self) -> None:
        snapshot = self._prefetch_job.result
        assert snapshot
        view = snapshot.result.experiment.view
        self.prefetched.emit(FrameState(**vars(snapshot), view=view, phase=None, theme=self.theme))

    def _on_refusal(self, refusal: Refusal) -> None:
        self.refusal = refusal
        self._playback.set_length(self._playback.last_step, is_growing=False)
        if self._is_opening:
            self._is_opening = False
            self._sync_with_playback()
        self.evaluated.emit()

    def _sync_with_playback(self) -> None:
        if not (self._is_opening or self._request_frame()):
            self.frame_builder.cancel()
            self.publish_frame()

    def _request_frame(self) -> bool:
        """Request the current step and run. Return False if the snapshot already shows them."""
        if not (snapshot := self._snapshot):
            return False
        selected = min(self._experiment.selected, len(snapshot.result.runs) - 1)
        if (snapshot.step, snapshot.selected) == (self._playback.step, selected):
            return False
        self.frame_builder.build_frame(snapshot.result, self._playback.step, selected)
        return True

    def _on_frame(self, snapshot: StepSnapshot) -> None:
        self._snapshot = snapshot
        self.publish_frame()


def _compute_first_snapshot(
    experiment: Experiment, previous: ExperimentResult | None
) -> StepSnapshot:
    return take_snapshot(run_experiment(experiment, previous), 0, experiment.selected)
