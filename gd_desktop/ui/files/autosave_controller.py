"""Autosaves each modified document, and recovers the autosaves that a crash left."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QWidget

from gd_desktop.core.common.messages import Refusal, tr
from gd_desktop.document.storage.document_io import build_document, build_saved_experiment
from gd_desktop.document.storage.open_documents import Document
from gd_desktop.ui.files import dialogs
from gd_desktop.ui.files.dialogs import PromptResult
from gd_desktop.ui.files.recovery import RecoveryDirectory, lock_abandoned_directories
from gd_desktop.ui.files.write_queue import WriteQueue
from gd_desktop.ui.state.session import Session

AUTOSAVE_MILLISECONDS = 2000


class AutosaveController(QObject):
    def __init__(self, parent: QObject, session: Session, writer: WriteQueue) -> None:
        super().__init__(parent)
        self._session, self._writer = session, writer
        self._directories: dict[Document, RecoveryDirectory] = {}
        self._written_experiments: dict[Document, object] = {}
        self._has_warned = False
        self._timer = QTimer(self, singleShot=True, interval=AUTOSAVE_MILLISECONDS)
        self._timer.timeout.connect(self._write_modified_documents)

    def schedule_write(self) -> None:
        if not self._session.documents.get_modified():
            self.erase_all()
        elif not self._timer.isActive():  # a restart would postpone it during continuous editing
            self._timer.start()

    def erase_all(self) -> None:
        self._timer.stop()
        for document in list(self._directories):
            self._erase_autosave(document)

    def offer_recovery(self, window: QWidget) -> None:
        """Ask whether to reopen the abandoned autosaves, each as a modified document."""
        if not (directories := lock_abandoned_directories()):
            return
        result = dialogs.prompt_recovery(window, list(map(_read_label, directories)))
        for directory in reversed(directories):  # the newest last, so that it ends up current
            if result is PromptResult.ACCEPT:
                self._writer.submit(
                    partial(_read_document, directory),
                    partial(self._on_recovered, directory),
                    self._session.notifier.post,
                )
            elif result is PromptResult.DISCARD:
                directory.erase()
            else:
                directory.lock.unlock()

    def _on_recovered(self, directory: RecoveryDirectory, document: Document) -> None:
        self._directories[document] = directory  # reused, so the work always has a copy on disk
        self._session.open_document(document)

    def _erase_autosave(self, document: Document) -> None:
        self._written_experiments.pop(document, None)
        self._writer.submit(self._directories.pop(document).erase)

    def _write_modified_documents(self) -> None:
        self._session.store_playback_position()
        modified = self._session.documents.get_modified()
        for document in reversed(modified):  # the current one last, so that it is the newest
            if self._written_experiments.get(document) is document.experiment:
                continue
            self._written_experiments[document] = document.experiment
            if document not in self._directories:
                self._directories[document] = RecoveryDirectory()
            saved = build_saved_experiment(document)
            write = partial(self._directories[document].write, saved, document.path)
            self._writer.submit(write, self._on_written, self._on_write_failed)
        for document in self._directories.keys() - modified:
            self._erase_autosave(document)

    def _on_written(self, _: None) -> None:
        self._has_warned = False

    def _on_write_failed(self, refusal: Refusal) -> None:
        """Retry at the next autosave, and report only the first of consecutive failures."""
        self._written_experiments.clear()
        if not self._has_warned:
            self._session.notifier.post(
                Refusal("Unsaved work would not survive a crash. {why}", why=refusal.message)
            )
        self._has_warned = True


def _read_label(directory: RecoveryDirectory) -> str:
    with suppress(Refusal):  # recovering it reports the error
        return directory.autosave.read_record().name
    return tr("Untitled")


def _read_document(directory: RecoveryDirectory) -> Document:
    document = build_document(directory.autosave.read(), is_unsaved=True)
    origin = directory.autosave.read_record().origin
    document.path = Path(origin) if origin else None
    return document
