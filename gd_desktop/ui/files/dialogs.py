"""The file dialogs and confirmations for opening, saving and recovery."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from pathlib import Path

from PySide6.QtCore import QStandardPaths, Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from gd_desktop.core.common.messages import Refusal, tr
from gd_desktop.document.storage.gdx_file import SUFFIX, is_experiment_file
from gd_desktop.document.storage.open_documents import Document
from gd_desktop.ui.platform import preferences
from gd_desktop.ui.state.data_import import DATA_PATTERNS
from gd_desktop.ui.widgets.factories import set_style_property

LESSON_SUFFIX = ".toml"
# These keep a message box within a 1280×720 screen.
_MAX_NAME_LENGTH, _MAX_LISTED_NAMES = 60, 10


class PromptResult(Enum):
    ACCEPT = auto()
    DISCARD = auto()
    DISCARD_ALL = auto()
    OVERWRITE = auto()
    CANCEL = auto()


_BUTTON_ROLES = {
    PromptResult.ACCEPT: QMessageBox.ButtonRole.AcceptRole,
    PromptResult.CANCEL: QMessageBox.ButtonRole.RejectRole,
}


def prompt_open_path(parent: QWidget) -> Path | None:
    filters = [
        f"{tr('Experiments, data and lessons')} (*{SUFFIX} {DATA_PATTERNS} *{LESSON_SUFFIX})",
        f"{tr('Experiments')} (*{SUFFIX})",
        f"{tr('Lessons')} (*{LESSON_SUFFIX})",
        f"{tr('All files')} (*)",
    ]
    directory = str(get_last_directory())
    name, _ = QFileDialog.getOpenFileName(parent, tr("Open"), directory, ";;".join(filters))
    return Path(name) if name else None


def prompt_save_path(parent: QWidget, document: Document) -> Path | None:
    """Return the `.gdx` path that the user chose for `document`, or None if they cancelled."""
    stem = Path(re.sub(r'[\\/:*?"<>|]', " ", document.name)).stem
    name_filter = f"{tr('Experiments')} (*{SUFFIX})"
    default_path = document.path or get_last_directory() / f"{stem}{SUFFIX}"
    name, _ = QFileDialog.getSaveFileName(parent, tr("Save as"), str(default_path), name_filter)
    if not name:
        return None
    if is_experiment_file(Path(name)):
        return Path(name)
    path = Path(name + SUFFIX)  # the dialog has not confirmed overwriting this name
    return path if not path.exists() or _confirm_replace(parent, path) else None


def prompt_unsaved_changes(
    parent: QWidget, document: Document, others: Sequence[Document]
) -> PromptResult:
    """Ask whether to save `document`. `others` are the modified documents not yet prompted for."""
    name, data = elide_name(document.label), document.experiment.data
    paragraphs = [tr("Your changes will be lost otherwise.")]
    if document.path:
        question = tr("Save the changes to “{name}”?", name=name)
    else:
        question = tr("Save your work on “{name}” as a new experiment file?", name=name)
        if data and data.table.path:
            paragraphs[0] += " " + tr("The data file itself is never changed.")
    buttons = {
        PromptResult.ACCEPT: tr("Save") if document.path else tr("Save as…"),
        PromptResult.DISCARD: tr("Don’t save"),
        PromptResult.CANCEL: tr("Cancel"),
    }
    if others:
        buttons[PromptResult.DISCARD_ALL] = tr("Don’t save any")
        labels = _format_list([other.label for other in others])
        paragraphs.append(f"{tr('Also unsaved:')}\n{labels}")
    return _show_prompt(parent, [question, *paragraphs], buttons)


def prompt_overwrite(parent: QWidget, path: Path, is_recovered: bool) -> PromptResult:
    """Ask whether to overwrite `path`, whose state is unknown if the document `is_recovered`."""
    name = elide_name(path.name)
    statement = (
        tr("“{name}” may have changed on disk since this work was autosaved.", name=name)
        if is_recovered
        else tr("“{name}” has changed on disk since it was opened or saved here.", name=name)
    )
    advice = tr("Overwriting it discards those changes. Save under another name to keep both.")
    buttons = {
        PromptResult.ACCEPT: tr("Save as…"),
        PromptResult.OVERWRITE: tr("Overwrite"),
        PromptResult.CANCEL: tr("Cancel"),
    }
    return _show_prompt(parent, [statement, advice], buttons)


def prompt_recovery(parent: QWidget, labels: Sequence[str]) -> PromptResult:
    """Ask whether to recover the autosaved documents named by `labels`."""
    paragraphs = [
        tr("Recover this unsaved work?"),
        _format_list(labels),
        tr("GD Desktop closed unexpectedly. Work left for later is offered at the next launch."),
    ]
    if len(labels) > 1:
        paragraphs.append(tr("Recovered documents are listed under File ▸ Switch to."))
    buttons = {
        PromptResult.ACCEPT: tr("Recover"),
        PromptResult.DISCARD: tr("Discard"),
        PromptResult.CANCEL: tr("Later"),
    }
    return _show_prompt(parent, paragraphs, buttons)


def show_save_error(parent: QWidget, refusal: Refusal) -> None:
    paragraphs = [tr("The experiment was not saved."), str(refusal)]
    _show_prompt(parent, paragraphs, {PromptResult.CANCEL: tr("OK")})


def elide_name(name: str) -> str:
    """Return `name` on one line, truncated to `_MAX_NAME_LENGTH` characters."""
    name = " ".join(name.split())
    return name if len(name) <= _MAX_NAME_LENGTH else f"{name[:_MAX_NAME_LENGTH]}…"


def get_last_directory() -> Path:
    """Return the directory of the most recent file, or else the user's documents directory."""
    documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    candidates = [*(path.parent for path in preferences.get_recent_files()[:1]), Path(documents)]
    return next((directory for directory in candidates if directory.is_dir()), Path.home())


def _confirm_replace(parent: QWidget, path: Path) -> bool:
    question = tr("“{name}” already exists. Replace it?", name=elide_name(path.name))
    buttons = {PromptResult.CANCEL: tr("Cancel"), PromptResult.OVERWRITE: tr("Replace")}
    return _show_prompt(parent, [question], buttons) is PromptResult.OVERWRITE


def _show_prompt(
    parent: QWidget, paragraphs: Sequence[str], labels: dict[PromptResult, str]
) -> PromptResult:
    """Return the clicked result. Enter chooses the first of `labels`, and Escape `CANCEL`."""
    box = QMessageBox(parent)
    box.setWindowTitle("GD Desktop")
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText("\n\n".join(paragraphs))
    destructive = QMessageBox.ButtonRole.DestructiveRole
    buttons = {
        result: box.addButton(label, _BUTTON_ROLES.get(result, destructive))
        for result, label in labels.items()
    }
    default_button = next(iter(buttons.values()))
    set_style_property(default_button, "role", "primary")
    box.setDefaultButton(default_button)
    box.setEscapeButton(buttons[PromptResult.CANCEL])
    box.exec()
    box.deleteLater()
    results = (result for result, button in buttons.items() if button is box.clickedButton())
    return next(results, PromptResult.CANCEL)


def _format_list(names: Sequence[str]) -> str:
    lines = [f"•  {elide_name(name)}" for name in names[:_MAX_LISTED_NAMES]]
    if len(names) > _MAX_LISTED_NAMES:
        lines.append(tr("and {count} more", count=len(names) - _MAX_LISTED_NAMES))
    return "\n".join(lines)
