"""Composes a window's state: an edit changes the current document, which is then evaluated."""

from collections.abc import Callable

from PySide6.QtCore import QCoreApplication, QEvent, QEventLoop, QObject, Signal

from gd_desktop.core.common.messages import Message, Refusal
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.storage.open_documents import Document, OpenDocuments
from gd_desktop.ui.state.evaluation import Evaluation
from gd_desktop.ui.state.loader import Loader
from gd_desktop.ui.state.notifier import Notifier
from gd_desktop.ui.state.playback import Phase, Playback
from gd_desktop.ui.state.repaint_scheduler import RepaintScheduler
from gd_desktop.ui.workers.worker import Worker


class Session(QObject):
    edited = Signal()
    """`experiment` changed. Controls update on this signal; plots wait for the frame."""
    opened = Signal()
    """Another document became current. It follows `edited`."""
    panned = Signal()
    """The user panned or zoomed a plot, which is not an edit."""

    def __init__(self, experiment: Experiment, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.worker = Worker(self)
        self.file_worker = Worker(self)  # parsers rarely yield, and must not stall frames
        self.documents = OpenDocuments(Document(experiment))
        self.playback = Playback(self)
        self.repaint_scheduler = RepaintScheduler(self)
        self.evaluation = Evaluation(self, experiment, self.worker, self.playback)
        self.loader = Loader(self, self.file_worker)
        self.notifier = Notifier(self)

        self.loader.loaded.connect(self.open_document)
        self.loader.failed.connect(self.notifier.post)
        self.panned.connect(self.evaluation.cancel_range_reset)
        self.evaluation.publishing.connect(self._mark_gui_busy)
        self.repaint_scheduler.about_to_paint.connect(self._mark_gui_busy)

    @property
    def experiment(self) -> Experiment:
        return self.documents.current.experiment

    def start(self) -> None:
        """Start computing. It is separate from construction so that the window can show first."""
        self._propagate_experiment()

    def edit(self, experiment: Experiment, merge_key: object = None) -> None:
        """Record `experiment` in the current document. One `merge_key` is one undo step."""
        if experiment != self.experiment:
            self.documents.current.history.record(experiment, merge_key)
            self._propagate_experiment()

    def try_edit(
        self, change: Callable[[Experiment], Experiment], merge_key: object = None
    ) -> bool:
        """Apply `change` as an edit. If it raises a `Refusal`, post that and return False."""
        try:
            experiment = change(self.experiment)
        except Refusal as refusal:
            self.notifier.post(refusal)
            return False
        self.edit(experiment, merge_key)
        return True

    def undo(self) -> None:
        if self.documents.current.history.undo_states:
            self.documents.current.history.undo()
            self._propagate_experiment()
        elif any(document.is_modified for document in self.documents.background):
            self.notifier.post(
                Message("There is nothing to undo here. Your other work is under File ▸ Switch to.")
            )

    def redo(self) -> None:
        self.documents.current.history.redo()
        self._propagate_experiment()

    def open(self, experiment: Experiment, step: int = 0) -> None:
        """Open `experiment` at `step`, as a new unmodified document."""
        self.open_document(Document(experiment), (step, Phase.POSITION))

    def open_document(self, document: Document, position: tuple[int, Phase] | None = None) -> None:
        """Show `document` at the step and phase `position`, or else where it was left.

        The previous document stays open in the background if it is modified.
        """
        self.store_playback_position()
        self.documents.current.history.end_merge()
        self.evaluation.begin_opening(document.experiment)
        self.playback.pause()
        self.playback.seek(*(position or (document.step, Phase(document.phase))))
        self.documents.activate(document)
        self._propagate_experiment()
        self.opened.emit()

    def store_playback_position(self) -> None:
        """Copy the step and phase on screen into the current document."""
        document = self.documents.current
        document.step, document.phase = self.playback.requested_step, int(self.playback.phase or 0)

    def begin_drag(self) -> None:
        self.documents.current.history.end_merge()
        self.evaluation.begin_drag()

    def end_drag(self) -> None:
        self.documents.current.history.end_merge()
        self.evaluation.end_drag()

    @property
    def is_idle(self) -> bool:
        return (
            self.worker.is_idle
            and self.file_worker.is_idle
            and not self.repaint_scheduler.is_paint_pending
        )

    def wait_until_idle(self, on_wait: Callable[[], object] = lambda: None) -> None:
        """Run the event loop until every job has finished and the window is painted."""
        while True:
            QCoreApplication.processEvents()
            QCoreApplication.sendPostedEvents(None, QEvent.Type.UpdateRequest)
            if self.is_idle:
                return
            on_wait()
            QCoreApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)

    def close(self) -> None:
        self.playback.pause()
        self.worker.close()
        self.file_worker.close()

    def _mark_gui_busy(self) -> None:
        self.worker.mark_gui_busy()
        self.file_worker.mark_gui_busy()

    def _propagate_experiment(self) -> None:
        self._mark_gui_busy()
        self.evaluation.set_experiment(self.experiment)
        self.edited.emit()  # before `submit`, since a new job does not yield to the GUI thread
        self.evaluation.submit()
