"""The File menu's commands, the window title, and the prompts before work is discarded."""

import sys
from functools import partial
from html import escape
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QMenu, QWidget

from gd_desktop.core.common.messages import tr
from gd_desktop.document.model.examples import FIRST_EXAMPLE, load_example
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.storage.document_io import (
    build_saved_experiment,
    read_document,
    write_document,
)
from gd_desktop.document.storage.experiment_codec import SavedExperiment
from gd_desktop.document.storage.file_signature import FileSignature, read_file_signature
from gd_desktop.document.storage.gdx_file import is_experiment_file
from gd_desktop.document.storage.open_documents import Document
from gd_desktop.ui.files import dialogs
from gd_desktop.ui.files.autosave_controller import AutosaveController
from gd_desktop.ui.files.dialogs import PromptResult
from gd_desktop.ui.files.macos_open_event import FileOpenListener
from gd_desktop.ui.files.write_queue import WriteQueue
from gd_desktop.ui.platform import preferences
from gd_desktop.ui.state.data_import import accept_drops, read_data_file
from gd_desktop.ui.state.playback import Phase
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.widgets.actions import Keys, add_action, add_toggle_action


class DocumentController(QObject):
    lesson_requested = Signal(object)
    """The path of a lesson file that the user opened."""

    def __init__(self, window: QWidget, session: Session) -> None:
        super().__init__(window)
        self.write_queue = WriteQueue(window)
        self._window, self._session, self._documents = window, session, session.documents
        self._autosaver = AutosaveController(self, session, self.write_queue)
        session.edited.connect(self._sync_window)
        session.loader.loaded.connect(self._add_to_recent_files)
        accept_drops(session, window, self._open_path_later)
        if sys.platform == "darwin":  # the filter costs a call for every event
            FileOpenListener(self, self._open_path_later)
        self._sync_window()

    @property
    def path(self) -> Path | None:
        """The file that Save writes."""
        return self._documents.current.path

    def fill_menu(self, menu: QMenu) -> None:
        add_action(menu, tr("Open…"), self.prompt_open, Keys.Open)
        for title, fill in (
            (tr("Open recent"), self._fill_recent_menu),
            (tr("Switch to"), self._fill_documents_menu),
        ):
            submenu = menu.addMenu(title)
            submenu.setToolTipsVisible(True)
            submenu.aboutToShow.connect(partial(fill, submenu))
        add_action(menu, tr("Save"), self.save, Keys.Save)
        add_action(menu, tr("Save as…"), self.save_as, Keys.SaveAs, "Ctrl+Shift+S")
        add_action(menu, tr("Close the document"), self.close_current, "Ctrl+W")
        self._sync_window()  # a change of language rebuilds the menus, and changes the title too

    def prompt_open(self) -> None:
        if path := dialogs.prompt_open_path(self._window):
            self.open_path(path)

    def open_path(self, path: Path) -> None:
        """Open the lesson at `path`, or replace the current document with the file."""
        if path.suffix.lower() == dialogs.LESSON_SUFFIX:
            self.lesson_requested.emit(path)
            return
        for document in self._documents.background:
            if document.is_modified and document.path == path.absolute():
                self._session.open_document(document)
                return
        document = self._documents.current
        if not self._confirm_close([document]):
            return
        if is_experiment_file(path):
            read = partial(read_document, path)
        else:
            read = partial(read_data_file, document.experiment, path)
        discard = partial(self._discard_document, document, document.experiment)
        self._session.loader.load(read, discard)

    def set_initial_path(self, path: Path, saved: SavedExperiment | None = None) -> None:
        """Record that the initial document came from `path`, named on the command line."""
        document = self._documents.current
        document.is_from_file = True
        if saved:
            document.path, document.file_signature = path.absolute(), read_file_signature(path)
            document.viewports.update(saved.viewports)
            self._session.playback.seek(saved.step, Phase(saved.phase))
        preferences.add_recent_file(path)
        self._sync_window()

    def save(self) -> None:
        self._save_document(self._documents.current)

    def save_as(self) -> None:
        self._save_as(self._documents.current)

    def close_current(self) -> None:
        """Close the current document, and show the previous one or else the first example."""
        document = self._documents.current
        if self._confirm_close([document]):
            experiment, background = document.experiment, self._documents.background
            replacement = background[0] if background else Document(load_example(FIRST_EXAMPLE))
            self._session.open_document(replacement)
            self._discard_document(document, experiment)

    def confirm_close(self) -> bool:
        """Return whether the window may close, after asking about each modified document."""
        self.write_queue.wait_until_idle()  # a recovery in progress adds documents
        if not self._confirm_close(self._documents.get_all()):
            return False
        self._autosaver.erase_all()
        self.write_queue.wait_until_idle()
        return True

    def offer_recovery(self) -> None:
        self._autosaver.offer_recovery(self._window)

    def _confirm_close(self, documents: list[Document]) -> bool:
        """Return True once each modified one of `documents` is saved or may be discarded."""
        self._session.loader.cancel()  # a load must not finish while a prompt is open
        self.write_queue.wait_until_idle()
        remaining = [document for document in documents if document.is_modified]
        while remaining:
            document = remaining.pop(0)
            result = dialogs.prompt_unsaved_changes(self._window, document, remaining)
            if result is PromptResult.DISCARD_ALL:
                break
            if result is PromptResult.ACCEPT:
                self._save_document(document)
                self.write_queue.wait_until_idle()
            if result is not PromptResult.DISCARD and document.is_modified:
                return False
        return True

    def _discard_document(self, document: Document, snapshot: Experiment) -> None:
        """Close `document`, unless it differs from `snapshot`, taken when closing was confirmed."""
        if document.experiment.equals_ignoring_view(snapshot):
            self._documents.close(document)
            self._sync_window()

    def _save_document(self, document: Document) -> None:
        self.write_queue.wait_until_idle()  # a pending save changes the path and the signature
        if not (path := document.path):
            self._save_as(document)
        elif read_file_signature(path) in (None, document.file_signature):
            self._write_document(document, path)
        else:
            is_recovered = document.file_signature is None
            result = dialogs.prompt_overwrite(self._window, path, is_recovered)
            if result is PromptResult.OVERWRITE:
                self._write_document(document, path)
            elif result is PromptResult.ACCEPT:
                self._save_as(document)

    def _save_as(self, document: Document) -> None:
        if path := dialogs.prompt_save_path(self._window, document):
            self._write_document(document, path)

    def _write_document(self, document: Document, path: Path) -> None:
        self._session.store_playback_position()
        frame, saved = self._session.evaluation.frame, build_saved_experiment(document)
        self.write_queue.submit(
            partial(write_document, saved, frame.result if frame else None, path),
            partial(self._on_saved, document, saved.experiment, path),
            partial(dialogs.show_save_error, self._window),
        )

    def _on_saved(
        self, document: Document, baseline: Experiment, path: Path, signature: FileSignature | None
    ) -> None:
        document.baseline, document.path, document.file_signature = baseline, path, signature
        preferences.add_recent_file(path)
        self._sync_window()

    def _open_path_later(self, path: Path) -> None:
        """Defer `open_path`, since its prompt would block the source of a drag."""
        QTimer.singleShot(0, self, partial(self.open_path, path))

    def _add_to_recent_files(self, document: Document) -> None:
        data = document.experiment.data
        path = document.path or (data.table.path if data else None)
        if path and document.is_from_file:
            preferences.add_recent_file(path)

    def _sync_window(self) -> None:
        document = self._documents.current
        name = document.name.replace("[*]", "[*][*]")  # Qt's placeholder for the modified mark
        self._window.setWindowTitle(f"{name}[*] – GD Desktop")
        self._window.setWindowModified(document.is_modified)
        self._autosaver.schedule_write()

    def _fill_documents_menu(self, menu: QMenu) -> None:
        menu.clear()
        for document in self._documents.get_all():
            text = dialogs.elide_name(document.label) + (" *" if document.is_modified else "")
            show = partial(self._session.open_document, document)
            is_current = document is self._documents.current
            add_toggle_action(menu, text.replace("&", "&&"), show, is_current)

    def _fill_recent_menu(self, menu: QMenu) -> None:
        menu.clear()
        paths = preferences.get_recent_files()
        names = [path.name for path in paths]
        for path in paths:
            text = path.name if names.count(path.name) == 1 else str(path)
            action = add_action(menu, text.replace("&", "&&"), partial(self.open_path, path))
            action.setToolTip(f"<nobr>{escape(str(path))}</nobr>")
        menu.addSeparator()
        clear = add_action(menu, tr("Clear the list"), preferences.clear_recent_files)
        clear.setEnabled(bool(paths))
