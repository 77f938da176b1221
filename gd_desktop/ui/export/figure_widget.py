"""The layout of an export: a view's figure, with a step counter and a legend of the runs."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QAbstractScrollArea, QGridLayout, QVBoxLayout, QWidget

from gd_desktop.core.common.messages import tr
from gd_desktop.core.common.number_format import format_number
from gd_desktop.core.solver.result import RunResult
from gd_desktop.ui.panels.step_card import StepCard
from gd_desktop.ui.rendering.figure import Figure
from gd_desktop.ui.state.evaluation import Evaluation
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.views.base.base_view import BaseView
from gd_desktop.ui.widgets.factories import FastLabel, RunMarker, create_label, create_row

_LEGEND_COLUMN_COUNT = 3


class FigureWidget(QWidget):
    def __init__(self, evaluation: Evaluation, view: BaseView | StepCard, shows_step: bool) -> None:
        super().__init__()
        self._evaluation, self._view = evaluation, view
        palette = self.palette()
        palette.setColor(QPalette.ColorRole.Window, QColor(evaluation.theme.card))
        self.setPalette(palette)
        self._step_label, self._legend_layout = FastLabel(bold=True), QGridLayout()
        self._step_label.setMinimumHeight(18)
        self._legend_layout.setHorizontalSpacing(14)
        self._legend_layout.setVerticalSpacing(0)
        self._legend_layout.setColumnStretch(0, 1)
        self._legend_layout.setColumnStretch(_LEGEND_COLUMN_COUNT + 1, 1)
        title_label = create_label(view.figure.title, role="heading")
        self._figure = Figure([self._step_label, title_label], subfigures=[view.figure])
        self._hidden_parent = QWidget(self, visible=False)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 6, 6, 6)
        layout.setSpacing(2)
        layout.addWidget(self._step_label)
        layout.addWidget(title_label)
        layout.addWidget(view, 1)
        layout.addLayout(self._legend_layout)
        title_label.setVisible(bool(view.figure.title))
        self._step_label.setVisible(shows_step and isinstance(view, BaseView))
        evaluation.frame_changed.connect(self._update_from_frame)

    def get_parts(self) -> list[QWidget]:
        """Return the figure's parts that are visible in the current frame."""
        figures = self._figure.iter_figures()
        return [part for figure in figures for part in figure.parts if part.isVisibleTo(self)]

    def _update_from_frame(self) -> None:
        if isinstance(self._view, BaseView) and (frame := self._evaluation.frame):
            if len(frame.runs) > 1 and not self._legend_layout.count():
                self._add_legend(frame)
            self._step_label.set_text(tr("Step {step:,}", step=frame.step))
            self._view.set_frame(frame)
        for figure in self._figure.iter_figures():  # any frame may add subfigures
            for control in figure.controls:
                control.setParent(self._hidden_parent)  # the view would undo a plain hide()
            for part in figure.parts:
                if isinstance(part, QAbstractScrollArea):
                    part.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
                    part.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def _add_legend(self, frame: FrameState) -> None:
        for index, run in enumerate(frame.runs):
            marker, label = RunMarker(), create_label(_format_run_title(run))
            marker.set_run_style(index, frame.theme.runs[index])
            self._figure.parts += [marker, label]
            row, column = divmod(index, _LEGEND_COLUMN_COUNT)
            entry = create_row(marker, label, None, spacing=3)
            self._legend_layout.addLayout(entry, row, column + 1)


def _format_run_title(run: RunResult) -> str:
    solver, segment = run.solver, run.solver.step_schedule.segments[0]
    parts = [str(solver.optimizer.title), f"lr {format_number(segment.lr)}"]
    parts += [f"{name} {format_number(value)}" for name, value in solver.run_config.settings]
    if segment.batch_size < solver.step_schedule.row_count:
        parts.append(tr("batch {size:,}", size=segment.batch_size))
    if solver.run_config.schedule != "constant":
        parts.append(solver.run_config.schedule)
    return ", ".join(parts)
