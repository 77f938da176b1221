"""A window's open documents, each with its own undo history and modified flag."""

from pathlib import Path

from gd_desktop.core.common.messages import tr
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.undo_stack import UndoStack
from gd_desktop.document.storage.file_signature import FileSignature


class Document:
    """An experiment being edited.

    `is_unsaved` marks content that exists nowhere else, and `is_from_file` content that was read
    from an experiment file, a data file or an autosave.
    """

    def __init__(
        self,
        experiment: Experiment,
        *,
        is_unsaved: bool = False,
        is_from_file: bool = False,
        is_lesson_page: bool = False,
    ) -> None:
        self.history = UndoStack(experiment)
        self.baseline = None if is_unsaved else experiment
        """The experiment as it was opened or last saved."""
        self.is_from_file, self.is_lesson_page = is_from_file, is_lesson_page
        self.path: Path | None = None
        """The `.gdx` file that Save writes. It is never a data file."""
        self.file_signature: FileSignature | None = None
        """The signature of `path` when this document last read or wrote it."""
        self.step = self.phase = 0
        """The playback position to restore when the document is shown."""
        self.viewports: dict[str, tuple[float, ...]] = {}
        """The pan and zoom of each plot."""

    @property
    def experiment(self) -> Experiment:
        return self.history.current

    @property
    def name(self) -> str:
        """The name of the file or the table, or "Untitled"."""
        if self.path:
            return self.path.name
        return self.experiment.data.table.name if self.experiment.data else tr("Untitled")

    @property
    def label(self) -> str:
        """`name`, or the formula of an untitled document, to distinguish it from the others."""
        formula = self.experiment.formula or ""
        return formula if formula.strip() and not self.path else self.name

    @property
    def is_modified(self) -> bool:
        """Whether closing the document would lose work.

        A lesson page's settings are meant to be varied, so only its formula or table counts.
        """
        if self.baseline is None:
            return True
        if self.is_lesson_page and not self.path:
            return _get_content(self.experiment) != _get_content(self.baseline)
        return not self.experiment.equals_ignoring_view(self.baseline)


class OpenDocuments:
    """The current document and the background ones.

    A background document stays open while it is modified, or is the target of the Function and
    Data switch. Only `close` discards a modified one.
    """

    def __init__(self, document: Document) -> None:
        self.current = document
        self.background: list[Document] = []
        """The most recently shown first."""

    def activate(self, document: Document) -> None:
        """Make `document` current, opening it if necessary."""
        others = [other for other in self.get_all() if other is not document]
        self.current, self.background = document, others
        latest = (self.get_latest(has_data=False), self.get_latest(has_data=True))
        self.background = [other for other in others if other.is_modified or other in latest]

    def close(self, document: Document) -> None:
        """Discard `document` if it is in the background."""
        self.background = [other for other in self.background if other is not document]

    def get_all(self) -> list[Document]:
        return [self.current, *self.background]

    def get_modified(self) -> list[Document]:
        return [document for document in self.get_all() if document.is_modified]

    def get_latest(self, has_data: bool) -> Document | None:
        """Return the last shown data or formula document, excluding lesson pages."""
        for document in self.get_all():
            if not document.is_lesson_page and (document.experiment.data is not None) == has_data:
                return document
        return None


def _get_content(experiment: Experiment) -> object:
    """Return the formula or the table of `experiment`."""
    return experiment.data.table if experiment.data else experiment.problem
