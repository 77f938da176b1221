"""Opens data as a new document: from a file, a drop or the clipboard."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QDropEvent, QGuiApplication
from PySide6.QtWidgets import QFileDialog, QWidget

from gd_desktop.core.common.messages import Refusal, tr
from gd_desktop.core.objectives.model_factory import ModelConfig
from gd_desktop.document.model.evaluation import prepare_problem
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.problem import DataProblem
from gd_desktop.document.storage.open_documents import Document
from gd_desktop.document.tables.table import Table
from gd_desktop.ui.state.session import Session

DATA_PATTERNS = "*.csv *.tsv *.txt *.dat *.data *.xlsx *.xlsm *.xls *.ods"


def prompt_open_data(session: Session, parent: QWidget) -> None:
    filters = f"{tr('Data')} ({DATA_PATTERNS});;{tr('All files')} (*)"
    data = session.experiment.data
    directory = str(data.table.path.parent) if data and data.table.path else ""
    name, _ = QFileDialog.getOpenFileName(parent, tr("Open"), directory, filters)
    if name:
        open_file(session, Path(name))


def open_file(session: Session, path: Path, sheet: str | None = None) -> None:
    session.loader.load(partial(read_data_file, session.experiment, path, sheet))


def paste_cells(session: Session) -> None:
    text = QGuiApplication.clipboard().text()
    if text.strip():
        _open_cells(session, text)
    else:
        session.notifier.post(
            Refusal("The clipboard holds no text. Copy some cells from a spreadsheet first.")
        )


def accept_drops(session: Session, window: QWidget, open_path: Callable[[Path], object]) -> None:
    """Pass a file dropped on `window` to `open_path`, and open dropped cells as a table."""
    window.setAcceptDrops(True)
    window.installEventFilter(_DropFilter(session, window, open_path))


def with_table(experiment: Experiment, table: Table) -> Experiment:
    """Return `experiment` on the pasted `table`. Refuses a table with nothing to fit.

    The user's columns and model are kept if `table` has the headings of the open file.
    """
    previous = experiment.without_presets().data
    if previous and previous.table.names == table.names and previous.table.path:
        with suppress(Refusal):
            prepare_problem(problem := replace(previous, table=table))
            return experiment.with_problem(problem)
    data = DataProblem(table, model=create_default_model(experiment))
    prepare_problem(data)
    return experiment.with_problem(data)


def create_default_model(experiment: Experiment, name: str | None = None) -> ModelConfig:
    """Return the model `name` for new data, with the loss that the user chose in `experiment`."""
    data = experiment.without_presets().data
    return ModelConfig(name, data.model.loss) if data else ModelConfig(name)


def read_data_file(experiment: Experiment, path: Path, sheet: str | None = None) -> Document:
    """Return a document for the table at `path`, opened while `experiment` was current."""
    from gd_desktop.document.tables.reader import read_table

    file_experiment = experiment.with_data_file(read_table(path, sheet))
    prepare_problem(file_experiment.problem)  # refuses a table with nothing to fit
    return Document(file_experiment, is_from_file=True)


def _open_cells(session: Session, text: str) -> None:
    session.loader.load(partial(_parse_cells, session.experiment, text))


def _parse_cells(experiment: Experiment, text: str) -> Document:
    from gd_desktop.document.tables.reader import parse_cells

    return Document(with_table(experiment, parse_cells(text)), is_unsaved=True)


class _DropFilter(QObject):
    def __init__(
        self, session: Session, window: QWidget, open_path: Callable[[Path], object]
    ) -> None:
        super().__init__(window)
        self._session, self._open_path = session, open_path

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QDropEvent):  # drag-enter and drag-move events subclass it
            return False
        mime_data = event.mimeData()
        files = [Path(url.toLocalFile()) for url in mime_data.urls() if url.isLocalFile()]
        if not files and (mime_data.hasUrls() or "\n" not in mime_data.text().strip()):
            return False
        # Accepting a proposed move would have the source delete its cells or its file.
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        if event.type() == QEvent.Type.Drop:
            if files:
                self._open_path(files[0])
            else:
                _open_cells(self._session, mime_data.text())
        return True
