"""Actions on the user's lesson files: opening one, and appending the screen as a page."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QInputDialog, QLabel, QPlainTextEdit, QWidget

from gd_desktop.core.common.messages import Message, Refusal, tr
from gd_desktop.document.lessons.parser import read_lesson
from gd_desktop.document.lessons.validation import validate_lesson
from gd_desktop.document.lessons.writer import append_screen
from gd_desktop.ui.lessons.controller import LessonController
from gd_desktop.ui.platform import preferences

_LAST_FILE_KEY = "lessons/file"


def prompt_open_lesson(controller: LessonController) -> None:
    title = tr("Open a lesson")
    name, _ = QFileDialog.getOpenFileName(controller.window, title, *_get_dialog_path_and_filter())
    if name:
        open_lesson_file(controller, Path(name))


def open_lesson_file(controller: LessonController, path: Path) -> None:
    """Open the lesson at `path`. Reloading the open lesson keeps the current page."""
    preferences.set_value(_LAST_FILE_KEY, str(path))
    try:
        lesson = read_lesson(path)
    except Refusal as refusal:
        controller.session.notifier.post(refusal)
        return
    is_reload = controller.lesson is not None and controller.lesson.path == path
    controller.open_lesson(lesson, controller.page_index if is_reload else 0)
    if controller.lesson is lesson:
        preferences.add_recent_file(path)
        controller.validation_job.submit(validate_lesson, lesson)


def prompt_add_page(controller: LessonController) -> None:
    title, options = tr("Add this screen as a page"), QFileDialog.Option.DontConfirmOverwrite
    name, _ = QFileDialog.getSaveFileName(
        controller.window, title, *_get_dialog_path_and_filter(), options=options
    )
    if not name:
        return
    path = Path(name) if Path(name).suffix else Path(f"{name}.toml")
    dialog = _build_text_dialog(controller.window, title)
    prompt = dialog.labelText()
    while dialog.exec():  # the dialog keeps its text after a refusal
        try:
            add_page(controller, path, dialog.textValue())
            break
        except Refusal as refusal:
            dialog.setLabelText(f"{prompt}\n\n{refusal}")
    dialog.deleteLater()


def _build_text_dialog(window: QWidget, title: str) -> QInputDialog:
    dialog = QInputDialog(window)
    dialog.setWindowTitle(title)
    dialog.setOption(QInputDialog.InputDialogOption.UsePlainTextEditForTextInput)
    dialog.setLabelText(tr("What should the page say? You can use **bold** and $x^2$."))
    dialog.resize(480, 240)
    prompt, text_edit = dialog.findChild(QLabel), dialog.findChild(QPlainTextEdit)
    assert prompt and text_edit
    prompt.setTextFormat(Qt.TextFormat.PlainText)
    prompt.setWordWrap(True)
    text_edit.setLineWrapMode(QPlainTextEdit.LineWrapMode.WidgetWidth)
    text_edit.setTabChangesFocus(True)
    return dialog


def add_page(controller: LessonController, path: Path, text: str) -> None:
    session = controller.session
    if session.evaluation.refusal:
        raise session.evaluation.refusal
    experiment, playback, frame = session.experiment, session.playback, session.evaluation.frame
    if frame and frame.result.is_start_automatic:
        experiment = experiment.with_start(None)
    # "end" stays the last step even if an edit makes the run longer.
    is_at_end = frame and frame.result.is_finished and 0 < playback.step == playback.last_step
    phase = None if playback.phase is None else playback.phase.name.lower()
    lesson = append_screen(path, experiment, "end" if is_at_end else playback.step, phase, text)
    preferences.set_value(_LAST_FILE_KEY, str(path))
    page = lesson.pages[-1]
    if controller.lesson and controller.lesson.path == path:
        controller.open_lesson(lesson, page.number - 1, page_state=-1)
    location = {"page": page.number, "file": path.name}
    if page.schema.stops:
        notice = Message("A click on page {page} of {file} now plays to this screen.", **location)
    else:
        notice = Message(
            "This screen is now page {page} of {file}. Add a later step, and a click plays to it.",
            **location,
        )
    session.notifier.post(notice)


def _get_dialog_path_and_filter() -> tuple[str, str]:
    return preferences.get_text(_LAST_FILE_KEY), f"{tr('Lessons')} (*.toml)"
