"""The actions of the Export menu. Each exports the frame that is on screen."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial, wraps
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFileDialog, QWidget

from gd_desktop.core.common.messages import Message, Refusal, tr
from gd_desktop.document.explanation.step_explanation import build_step_sections
from gd_desktop.document.export.csv_export import write_steps
from gd_desktop.document.export.latex import format_latex_align
from gd_desktop.document.export.overwrite import check_output_path
from gd_desktop.document.export.script import write_script
from gd_desktop.document.model.evaluation import run_experiment
from gd_desktop.ui.export.dialog import ExportDialog
from gd_desktop.ui.export.images import render_image, write_image
from gd_desktop.ui.export.offscreen_renderer import (
    STEP_CARD,
    WINDOW,
    RenderRequest,
    get_main_view_name,
    open_renderer,
)
from gd_desktop.ui.export.progress_dialog import show_export_progress
from gd_desktop.ui.export.video import check_frame_size, write_video
from gd_desktop.ui.files.dialogs import get_last_directory
from gd_desktop.ui.lessons.controller import LessonController
from gd_desktop.ui.panels.view_tabs import MainViewTabs
from gd_desktop.ui.platform import preferences
from gd_desktop.ui.state.blank_table import has_blank_table
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.state.playback import Phase
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.views.registry import get_applicable_views

_DIRECTORY_KEY = "exports/folder"


def _pass_current_frame(
    method: Callable[[ExportController, FrameState], None],
) -> Callable[[ExportController], None]:
    """Return `method` wrapped to pause playback, receive the current frame and post refusals."""

    @wraps(method)
    def call_with_frame(self: ExportController) -> None:
        self.session.playback.pause()
        try:
            if not (frame := self.session.evaluation.frame) or has_blank_table(self.session):
                raise Refusal("There is no run to export yet.")
            method(self, frame)
        except Refusal as refusal:
            self.session.notifier.post(refusal)

    return call_with_frame


class ExportController:
    def __init__(
        self, session: Session, main_tabs: MainViewTabs, lessons: LessonController
    ) -> None:
        self.session, self.window = session, main_tabs.window()
        self._main_tabs, self._lessons = main_tabs, lessons

    @_pass_current_frame
    def save_image(self, frame: FrameState) -> None:
        views, size = (
            _get_view_titles(frame) | {WINDOW: tr("The whole window")},
            self._suggest_size(1600),
        )
        dialog = ExportDialog(self.window, tr("Export a picture"), views, size, can_copy=True)
        if not (request := self._prompt_for_request(dialog, frame)):
            return
        if dialog.is_copy_requested:
            self._render_request(request, self._copy_image)
        elif path := self._prompt_for_path(
            dialog.view, {".png": "PNG", ".svg": "SVG", ".pdf": "PDF"}
        ):
            self._render_request(request, partial(write_image, path=path))

    @_pass_current_frame
    def save_video(self, frame: FrameState) -> None:
        views, size = _get_view_titles(frame), self._suggest_size(960)
        dialog = ExportDialog(self.window, tr("Export a film"), views, size, can_copy=False)
        if not (request := self._prompt_for_request(dialog, frame)):
            return
        check_frame_size(request.size)
        if path := self._prompt_for_path(dialog.view, {".gif": "GIF", ".mp4": "MP4"}):
            with show_export_progress(self.window) as progress:
                write_video(replace(request, step=None), path, progress.report_progress)

    @_pass_current_frame
    def save_steps(self, frame: FrameState) -> None:
        if path := self._prompt_for_path("steps", {".csv": "CSV"}):
            with show_export_progress(self.window) as progress:
                progress.run_in_thread(lambda: write_steps(_finish_runs(frame).result, path))

    @_pass_current_frame
    def save_script(self, frame: FrameState) -> None:
        if path := self._prompt_for_path("descent", {".py": "Python"}):
            with show_export_progress(self.window) as progress:
                progress.run_in_thread(lambda: write_script(_finish_runs(frame).run, path))

    @_pass_current_frame
    def copy_main_view(self, frame: FrameState) -> None:
        name = get_main_view_name(frame.view.stage, frame.prepared_problem)
        self._render_request(
            self._build_request(frame, name, self._suggest_size(1600)), self._copy_image
        )

    @_pass_current_frame
    def copy_latex(self, frame: FrameState) -> None:
        digits = min(max(frame.view.digits, 1), 17)
        sections = build_step_sections(frame.run, frame.record, digits, frame.view.detail)
        QGuiApplication.clipboard().setText(format_latex_align(sections))
        self.session.notifier.post(Message("The step card is on the clipboard, as LaTeX."))

    def _copy_image(self, widget: QWidget, size: QSize) -> None:
        QGuiApplication.clipboard().setImage(render_image(widget, size))
        self.session.notifier.post(Message("The picture is on the clipboard."))

    def _render_request(
        self, request: RenderRequest, write: Callable[[QWidget, QSize], None]
    ) -> None:
        """Call `write` with the widget that shows `request`, and the image size."""
        with show_export_progress(self.window) as progress:
            if request.view == WINDOW:
                size = self.window.size().scaled(request.size, Qt.AspectRatioMode.KeepAspectRatio)
                write(self.window, size)
            else:
                with open_renderer(request, progress.report_progress) as renderer:
                    write(renderer.widget, request.size)

    def _suggest_size(self, width: int) -> QSize:
        """Return a size of `width` with the main view's aspect ratio."""
        view = self._main_tabs.view or self.window
        aspect = min(max(view.height() / view.width(), 0.25), 2)
        return QSize(width, round(width * aspect / 10) * 10)

    def _build_request(self, frame: FrameState, name: str, size: QSize) -> RenderRequest:
        experiment = replace(frame.result.experiment, view=frame.view)
        phase = Phase.MOVE if frame.phase is None else frame.phase
        viewports = self.session.documents.current.viewports
        return RenderRequest(experiment, size, name, frame.step, phase, frame.theme, viewports)

    def _prompt_for_request(self, dialog: ExportDialog, frame: FrameState) -> RenderRequest | None:
        request = (
            self._build_request(frame, dialog.view, dialog.selected_size) if dialog.exec() else None
        )
        dialog.deleteLater()
        return request

    def _prompt_for_path(self, stem: str, formats: Mapping[str, str]) -> Path | None:
        suffixes = {f"{title} (*{suffix})": suffix for suffix, title in formats.items()}
        directory = preferences.get_text(_DIRECTORY_KEY) or str(get_last_directory())
        dialog = QFileDialog(self.window, tr("Export"), directory, ";;".join(suffixes))
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(next(iter(formats)))
        dialog.filterSelected.connect(
            lambda name_filter: dialog.setDefaultSuffix(suffixes[name_filter])
        )
        dialog.selectFile(stem)
        path = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
        dialog.deleteLater()
        if not path:
            return None
        if path.suffix.lower() not in formats:
            raise Refusal(
                "The file name must end in one of {suffixes}, got “{name}”.",
                suffixes=", ".join(formats),
                name=path.name,
            )
        lesson = self._lessons.lesson
        input_paths = [self.session.documents.current.path, lesson.path if lesson else None]
        check_output_path(path, self.session.experiment, input_paths)
        preferences.set_value(_DIRECTORY_KEY, str(path.parent))
        return path


def _get_view_titles(frame: FrameState) -> dict[str, str]:
    """Return the title of each exportable view by name, with the open main view first."""
    specs = get_applicable_views(frame.prepared_problem)
    titles = {name: str(spec.title) for name, spec in specs.items()}
    main_name = get_main_view_name(frame.view.stage, frame.prepared_problem)
    return {main_name: titles[main_name], **titles, STEP_CARD: tr("Step card")}


def _finish_runs(frame: FrameState) -> FrameState:
    result = frame.result
    return frame if result.is_finished else replace(frame, result=run_experiment(result.experiment))
