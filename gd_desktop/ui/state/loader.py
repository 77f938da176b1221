"""Reads a document on the file worker, with progress and cancellation."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Signal

from gd_desktop.core.common.messages import Refusal
from gd_desktop.document.storage.open_documents import Document
from gd_desktop.ui.workers.worker import Job, JobPriority, Worker


class Loader(QObject):
    loaded = Signal(object)
    """The `Document` that was read."""
    failed = Signal(object)
    """The `Refusal` that ended a load."""
    progressed = Signal(object)
    """The fraction of the load that is complete, or None when it has ended."""

    def __init__(self, parent: QObject, worker: Worker) -> None:
        super().__init__(parent)
        self._on_success: Callable[[], object] | None = None
        self._job: Job[Document] = Job(self, worker, JobPriority.RUNS)
        self._job.result_ready.connect(self._on_result)
        self._job.failed.connect(self._on_refusal)
        self._job.progressed.connect(self.progressed)

    def load(
        self, read: Callable[[], Document], on_success: Callable[[], object] | None = None
    ) -> None:
        """Run `read` in place of any load in progress. `on_success` is called after `loaded`."""
        self._job.cancel()
        self._on_success = on_success
        self._job.submit(read)
        self.progressed.emit(0.0)

    def cancel(self) -> None:
        self._job.cancel()
        self._on_success = None
        self.progressed.emit(None)

    def _on_result(self) -> None:
        document, on_success = self._job.result, self._on_success
        self.cancel()
        self.loaded.emit(document)
        if on_success:
            on_success()

    def _on_refusal(self, refusal: Refusal) -> None:
        self.cancel()
        self.failed.emit(refusal)
