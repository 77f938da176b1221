"""Builds a view offscreen in a separate session, so that an export leaves the window unchanged."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

from PySide6.QtCore import QCoreApplication, QEvent, QSize, Qt
from PySide6.QtWidgets import QLayout, QScrollArea, QWidget

from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.solver.config import MAX_STEPS
from gd_desktop.document.lessons.lesson import Lesson
from gd_desktop.document.model.evaluation import PreparedProblem, prepare_problem
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.ui.export.figure_widget import FigureWidget
from gd_desktop.ui.panels.step_card import StepCard
from gd_desktop.ui.platform.theme import LIGHT, Theme
from gd_desktop.ui.state.playback import Phase
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.views.registry import MAIN_VIEWS, create_view, get_applicable_views

WINDOW, STEP_CARD = "window", "step-card"
MIN_SIDE_PIXELS, MAX_SIDE_PIXELS = 16, 8192
# A figure is laid out at about this many logical pixels, and then scaled to the requested size.
_VIEW_AREA, _CARD_AREA, WINDOW_SIZE = 800 * 450, 380 * 240, QSize(1280, 720)

ProgressCallback = Callable[[float | None], None]
"""Receives the completed fraction, or None if it is unknown. It raises to cancel the export."""


@dataclass(frozen=True)
class RenderRequest:
    """What to export. `view` defaults to the open main view, and `step` to the last step."""

    experiment: Experiment
    size: QSize
    view: str | None = None
    step: int | None = None
    phase: Phase = Phase.MOVE
    theme: Theme = LIGHT
    viewports: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    """The bounds of each panned or zoomed plot, as in `Document.viewports`."""
    shows_step_counter: bool = False
    lesson_page: tuple[Lesson, int] | None = None
    """The lesson and page index that the `WINDOW` view shows."""
    create_window: Callable[[RenderRequest], tuple[QWidget, Session]] | None = None
    """Builds the `WINDOW` view, which is available only with this factory."""

    def __post_init__(self) -> None:
        width, height = self.size.width(), self.size.height()
        if not all(MIN_SIDE_PIXELS <= side <= MAX_SIDE_PIXELS for side in (width, height)):
            raise Refusal(
                "Width and height must be from {min_side} to {max_side} pixels, got {size}.",
                min_side=MIN_SIDE_PIXELS,
                max_side=MAX_SIDE_PIXELS,
                size=f"{width}×{height}",
            )


def get_main_view_name(selected_name: str | None, problem: PreparedProblem) -> str:
    """Return `selected_name` if that main view applies to `problem`, else the first that does."""
    names = [spec.name for spec in MAIN_VIEWS if spec.is_applicable(problem)]
    return next((name for name in names if name == selected_name), names[0])


def show_offscreen(widget: QWidget, size: QSize) -> None:
    widget.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
    widget.setAttribute(Qt.WidgetAttribute.WA_QuitOnClose, False)
    widget.setUpdatesEnabled(False)  # it is painted only into the export
    if layout := widget.layout():
        layout.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)
    widget.resize(size)
    widget.show()


class OffscreenRenderer:
    def __init__(self, request: RenderRequest, on_progress: ProgressCallback) -> None:
        self.request, self._on_progress = request, on_progress
        width, height = request.size.width(), request.size.height()
        if request.view == WINDOW and request.create_window:
            self.widget, self.session = request.create_window(request)
            self._zoom = min(width / WINDOW_SIZE.width(), height / WINDOW_SIZE.height())
        else:
            self.widget, self.session = _create_figure_widget(request)
            area = _CARD_AREA if request.view == STEP_CARD else _VIEW_AREA
            self._zoom = math.sqrt(width * height / area) / request.theme.scale
        self.session.documents.current.viewports.update(request.viewports)

    def build_and_wait(self) -> None:
        request, playback = self.request, self.session.playback
        show_offscreen(self.widget, request.size / self._zoom)
        is_lesson_open = request.lesson_page and request.view == WINDOW
        if not (is_lesson_open and request.step == playback.requested_step):  # keep its phase
            playback.seek(MAX_STEPS if request.step is None else request.step, request.phase)
        self.session.start()
        self.wait_until_idle()
        if refusal := self.session.evaluation.refusal:
            raise refusal
        for _ in range(24):  # an export cannot scroll, so zoom out, by at most 15 times in all
            if not self._is_clipped():
                break
            self._zoom /= 1.12
            self.widget.resize(request.size / self._zoom)
            self.wait_until_idle()

    def wait_until_idle(self) -> None:
        for _ in range(2):  # a new layout can submit new jobs
            self.session.wait_until_idle(lambda: self._on_progress(None))
        self._on_progress(None)  # quitting also ends the wait, with the figure incomplete

    def close(self) -> None:
        self.session.close()
        self.widget.hide()  # closing a main window would prompt to save
        self.widget.deleteLater()
        QCoreApplication.sendPostedEvents(self.widget, QEvent.Type.DeferredDelete)

    def _is_clipped(self) -> bool:
        parts = self.widget.get_parts() if isinstance(self.widget, FigureWidget) else []
        min_size = self.widget.minimumSizeHint()
        return min_size.boundedTo(self.request.size / self._zoom) != min_size or any(
            isinstance(part, QScrollArea) and part.verticalScrollBar().maximum() for part in parts
        )


@contextmanager
def open_renderer(
    request: RenderRequest, on_progress: ProgressCallback = lambda fraction: None
) -> Iterator[OffscreenRenderer]:
    with closing(OffscreenRenderer(request, on_progress)) as renderer:
        renderer.build_and_wait()
        yield renderer


def _create_figure_widget(request: RenderRequest) -> tuple[QWidget, Session]:
    experiment, name = request.experiment, request.view
    specs = get_applicable_views(problem := prepare_problem(experiment.problem))
    if name is None:
        name = get_main_view_name(experiment.view.stage, problem)
    if name not in (*specs, STEP_CARD):
        names = ", ".join([*specs, STEP_CARD, WINDOW])
        raise Refusal(
            "This problem has no view “{name}”. Its views: {names}.", name=name, names=names
        )
    session = Session(experiment)
    session.evaluation.set_theme(request.theme)
    view = StepCard(session) if name == STEP_CARD else create_view(specs[name], session)
    widget = FigureWidget(session.evaluation, view, request.shows_step_counter)
    session.setParent(widget)
    return widget, session
