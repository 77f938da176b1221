"""The progress dialog of an export, with a Cancel button."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from PySide6.QtCore import QCoreApplication, QEventLoop, Qt
from PySide6.QtWidgets import QProgressBar, QProgressDialog, QWidget

from gd_desktop.core.common.messages import Refusal, tr
from gd_desktop.ui.workers.worker import Job, JobPriority, Worker

_MAX_VALUE = 1000


class _CancelledError(Exception):
    pass


class ExportProgressDialog(QProgressDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(tr("Exporting…"), tr("Cancel"), 0, _MAX_VALUE, parent)
        bar = QProgressBar(textVisible=False, maximum=_MAX_VALUE)
        bar.setAccessibleName(tr("Progress"))
        self.setBar(bar)
        self.setWindowTitle(tr("Export"))
        self.setWindowModality(Qt.WindowModality.WindowModal)
        self.setMinimumWidth(320)
        self.setAutoReset(False)
        self._refusal: Refusal | None = None
        if app := QCoreApplication.instance():
            app.aboutToQuit.connect(self.cancel)

    def report_progress(self, fraction_done: float | None) -> None:
        self._show_fraction(fraction_done)
        if self.wasCanceled():
            raise _CancelledError

    def run_in_thread(self, function: Callable[[], None]) -> None:
        """Call `function`, which must not use widgets, on a worker thread and wait for it."""
        worker = Worker(self)
        job: Job[None] = Job(self, worker, JobPriority.RUNS)
        job.progressed.connect(self._show_fraction)
        job.failed.connect(self._on_refusal)
        job.submit(function)
        try:
            while not worker.is_idle:
                self.report_progress(None)
                QCoreApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        finally:
            worker.close()
        if self._refusal:
            raise self._refusal

    def _show_fraction(self, fraction_done: float | None) -> None:
        if fraction_done is not None and not self.wasCanceled():
            self.setValue(int(fraction_done * _MAX_VALUE))

    def _on_refusal(self, refusal: Refusal) -> None:
        self._refusal = refusal


@contextmanager
def show_export_progress(parent: QWidget) -> Iterator[ExportProgressDialog]:
    """Yield a visible progress dialog. Cancel exits the block without an error."""
    progress = ExportProgressDialog(parent)
    progress.show()
    try:
        yield progress
    except _CancelledError:
        pass
    finally:
        progress.reset()
        progress.hide()
        progress.deleteLater()
