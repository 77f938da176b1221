"""Arranges the panels. It holds no state, so it can be rebuilt in another language."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QVBoxLayout, QWidget

from gd_desktop.ui.lessons.browser import WelcomeBanner
from gd_desktop.ui.lessons.controller import LessonController
from gd_desktop.ui.lessons.menu import show_lesson_browser
from gd_desktop.ui.lessons.pane import LessonPane
from gd_desktop.ui.panels.notification_bar import NotificationBar
from gd_desktop.ui.panels.problem_bar import ProblemBar
from gd_desktop.ui.panels.sidebar import Sidebar
from gd_desktop.ui.panels.step_tabs import StepTabs
from gd_desktop.ui.panels.timeline import Timeline
from gd_desktop.ui.panels.view_tabs import ChartTabs, MainViewTabs
from gd_desktop.ui.platform import preferences
from gd_desktop.ui.presentation.toolbar import PresenterToolbar
from gd_desktop.ui.state.blank_table import has_blank_table
from gd_desktop.ui.state.session import Session

_GAP = 7
_LEFT_WIDTH, _LESSON_WIDTH, _MIN_RIGHT_WIDTH = 262, 340, 330
_MIN_RUN_LIST_HEIGHT = 110
_PRESENTER_PANE_FRACTION = 0.225


class Workspace(QWidget):
    """The lesson and presenter widgets are created on first use."""

    def __init__(self, session: Session, lesson_controller: LessonController) -> None:
        super().__init__()
        self._session, self._lesson_controller = session, lesson_controller
        self.problem_bar = ProblemBar(session)
        self.sidebar = Sidebar(session)
        self.runs = self.sidebar.runs_panel
        self.main_tabs = MainViewTabs(session)
        self.step_tabs = StepTabs(session)
        self.step_card, self.code_card = self.step_tabs.step_card, self.step_tabs.code_card
        self.chart_tabs = ChartTabs(session)
        self.timeline = Timeline(session.playback, session.evaluation)
        self.notification_bar = NotificationBar(session, parent=self.main_tabs)
        self.welcome_banner: WelcomeBanner | None = None
        self.lesson_pane: LessonPane | None = None
        self.presenter_lesson_pane: LessonPane | None = None
        self.presenter_toolbar: PresenterToolbar | None = None

        self.left = QWidget()
        self.runs.scroll_area.setMinimumHeight(_MIN_RUN_LIST_HEIGHT)
        self._left_layout = _create_stack(self.left, self.sidebar)
        self.right = _create_splitter(
            Qt.Orientation.Vertical, {self.step_tabs: 3, self.chart_tabs: 2}
        )
        self.columns = _create_splitter(
            Qt.Orientation.Horizontal, {self.left: 0, self.main_tabs: 3, self.right: 1}
        )
        self.left.setMinimumWidth(_LEFT_WIDTH)
        self.right.setMinimumWidth(_MIN_RIGHT_WIDTH)
        self.right.setSizes([310, 200])
        self.columns.setSizes([_LEFT_WIDTH, 640, 350])
        self._layout = _create_stack(self, self.problem_bar, self.columns, self.timeline)
        self._layout.setContentsMargins(_GAP, 2, _GAP, _GAP)
        self._layout.setStretchFactor(self.columns, 1)

        self._mode = (False, False)
        self.problem_bar.lessons_button.clicked.connect(self._show_browser)
        self.problem_bar.present_button.clicked.connect(
            lambda: lesson_controller.toggle_presenter()
        )
        lesson_controller.changed.connect(self._update_mode)
        lesson_controller.presenter.scale_changed.connect(self._resize_columns)
        session.evaluation.evaluated.connect(self._update_run_widgets)
        self._update_mode()
        self._update_run_widgets()
        self._splitters = {"layout/columns": self.columns, "layout/right": self.right}
        for key, splitter in self._splitters.items():
            splitter.restoreState(preferences.get_bytes(key))

    def _update_run_widgets(self) -> None:
        """Hide the run widgets while a new table has no run, or they would show the old problem."""
        has_run = not has_blank_table(self._session)
        if has_run == self.timeline.isEnabled():
            return
        self.timeline.setEnabled(has_run)
        self.main_tabs.tab_bar.setEnabled(has_run)
        for widget in (
            self.step_tabs,
            self.chart_tabs,
            self.problem_bar.equation_strip,
            self.timeline.position_label,
        ):
            policy = widget.sizePolicy()
            policy.setRetainSizeWhenHidden(True)  # so that the main view keeps its size
            widget.setSizePolicy(policy)
            widget.setVisible(has_run)

    def _show_browser(self) -> None:
        show_lesson_browser(self._lesson_controller)

    def save_layout(self) -> None:
        for key, splitter in self._splitters.items():
            preferences.set_value(key, splitter.saveState())

    def _update_mode(self) -> None:
        lesson_controller = self._lesson_controller
        if lesson_controller.shows_welcome and not self.welcome_banner:
            self.welcome_banner = WelcomeBanner(lesson_controller)
            self._layout.insertWidget(0, self.welcome_banner)
        if self.welcome_banner:
            self.welcome_banner.setVisible(lesson_controller.shows_welcome)
        has_lesson = lesson_controller.lesson is not None
        is_presenting = lesson_controller.presenter.is_active
        if self._mode == (has_lesson, is_presenting):
            return
        self._mode = (has_lesson, is_presenting)
        self.runs.pin_solver_settings(not has_lesson)
        self.step_card.shows_match_button = not is_presenting
        step_controls = (self.step_tabs.tab_bar, self.step_card.digits_button)
        for widget in (self.problem_bar, self.left, self.timeline, *step_controls):
            widget.setVisible(not is_presenting)
        if has_lesson and not self.lesson_pane:
            self.lesson_pane = LessonPane(lesson_controller)
            self._left_layout.insertWidget(0, self.lesson_pane)
            self._left_layout.setStretchFactor(self.sidebar, 1)
        if is_presenting and not self.presenter_toolbar:
            self.presenter_lesson_pane = LessonPane(lesson_controller, is_horizontal=True)
            self.presenter_toolbar = PresenterToolbar(self._session, lesson_controller.presenter)
            self._layout.insertWidget(0, self.presenter_lesson_pane)
            self._layout.addWidget(self.presenter_toolbar)
        if self.lesson_pane:
            self.lesson_pane.setVisible(has_lesson)
        if self.presenter_lesson_pane and self.presenter_toolbar:
            self.presenter_lesson_pane.setVisible(is_presenting and has_lesson)
            self.presenter_toolbar.setVisible(is_presenting)
            self.presenter_toolbar.update_from_session()
        self._resize_columns()

    def _resize_columns(self) -> None:
        has_lesson, is_presenting = self._mode
        size, scale = self._lesson_controller.window.size(), self._session.evaluation.theme.scale
        left = 0 if is_presenting else _LESSON_WIDTH if has_lesson else _LEFT_WIDTH
        right = round(290 * scale) if is_presenting else _MIN_RIGHT_WIDTH if has_lesson else 350
        self.left.setMinimumWidth(left)
        self.columns.setSizes([left, size.width() - left - right - 4 * _GAP, right])
        self.right.setSizes([3150, 1700] if is_presenting else [3100, 2000])
        self._layout.setContentsMargins(_GAP, _GAP if is_presenting else 2, _GAP, _GAP)
        if self.presenter_lesson_pane:
            self.presenter_lesson_pane.setFixedHeight(
                round(_PRESENTER_PANE_FRACTION * size.height())
            )
        large_font = f'FastLabel, QPushButton[role="legend"] {{ font-size: {13 * scale:.0f}px; }}'
        if (sheet := large_font if is_presenting else "") != self.styleSheet():
            self.setStyleSheet(sheet)


def _create_stack(parent: QWidget, *widgets: QWidget) -> QVBoxLayout:
    layout = QVBoxLayout(parent)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(_GAP)
    for widget in widgets:
        layout.addWidget(widget)
    return layout


def _create_splitter(orientation: Qt.Orientation, stretches: dict[QWidget, int]) -> QSplitter:
    splitter = QSplitter(orientation, childrenCollapsible=False, handleWidth=_GAP)
    for index, (widget, stretch) in enumerate(stretches.items()):
        splitter.addWidget(widget)
        splitter.setStretchFactor(index, stretch)
    return splitter
