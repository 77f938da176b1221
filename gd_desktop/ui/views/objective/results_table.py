"""A table of the runs: steps, evaluations, final f and verdict. A click selects a run."""

import html
from typing import NamedTuple

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap, QResizeEvent
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTableWidget, QTableWidgetItem

from gd_desktop.core.common.messages import Message, tr
from gd_desktop.core.common.number_format import format_number
from gd_desktop.core.solver.result import RunResult
from gd_desktop.core.verdict.findings import Finding
from gd_desktop.ui.platform.theme import Theme
from gd_desktop.ui.rendering.markers import get_marker_path
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.views.base.base_view import BaseView

_FINDING_LABELS = {
    Finding.OPTIMUM: Message("converged"),
    Finding.BEST_FIT: Message("best fit"),
    Finding.SEPARATED: Message("separated"),
    Finding.CALMED: Message("settled"),
    Finding.FIXED_LENGTH: Message("finished"),
    Finding.LOCAL_OPTIMUM: Message("only local"),
    Finding.SADDLE: Message("saddle"),
    Finding.WRONG_EXTREME: Message("wrong way"),
    Finding.PLATEAU: Message("plateau"),
    Finding.STOPPED_EARLY: Message("too early"),
    Finding.DEAD_LAYER: Message("dead layer"),
    Finding.UNFINISHED: Message("unfinished"),
    Finding.CRAWLING: Message("crawls"),
    Finding.VALLEY: Message("in a valley"),
    Finding.ZIGZAG: Message("zigzags"),
    Finding.OSCILLATING: Message("oscillates"),
    Finding.KINK: Message("on a kink"),
    Finding.NOISE_FLOOR: Message("jitters"),
    Finding.DECAYED: Message("lr died out"),
    Finding.ROUNDING: Message("rounding"),
    Finding.STUCK: Message("stuck"),
    Finding.WEIGHT_DECAY: Message("weight decay"),
    Finding.POLE: Message("past a pole"),
    Finding.INCONCLUSIVE: Message("stopped"),
    Finding.DIVERGED: Message("diverges"),
    Finding.UNBOUNDED: Message("unbounded"),
    Finding.LEFT_DOMAIN: Message("undefined"),
}


class _Row(NamedTuple):
    cells: tuple[str, ...]
    verdict_text: str
    color: str


class ResultsView(BaseView):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.table = table = QTableWidget(0, 6)
        table.setAccessibleName(tr("Results of the runs"))
        header_labels = [tr("run"), "lr", tr("steps"), tr("evals"), tr("final f"), tr("verdict")]
        table.setHorizontalHeaderLabels(header_labels)
        if header_item := table.horizontalHeaderItem(3):
            header_item.setToolTip(tr("Evaluations of f and its gradient"))
        table.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        table.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        table.setTabKeyNavigation(False)
        table.setShowGrid(False)
        table.setWordWrap(False)
        table.verticalHeader().hide()
        table.verticalHeader().setMinimumSectionSize(10)
        header = table.horizontalHeader()
        header.setStyleSheet("QHeaderView::section { padding: 1px 2px 1px 3px; }")
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        header.setHighlightSections(False)
        header.setMinimumSectionSize(20)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        table.currentCellChanged.connect(self._select_run)
        self.box_layout.addWidget(table)
        self.figure.parts.append(table)
        self._content: tuple[list[_Row], Theme] | None = None
        session.evaluation.diagnosis.changed.connect(self.refresh)

    def show_frame(self, frame: FrameState) -> None:
        content = [self._build_row(frame, run) for run in frame.runs], frame.theme
        self.table.blockSignals(True)
        if content != self._content:
            self._content = content
            self._fill_table(*content)
        if self.table.currentRow() != frame.selected:
            self.table.selectRow(frame.selected)
        self.table.blockSignals(False)

    def _build_row(self, frame: FrameState, run: RunResult) -> _Row:
        lr = run.solver.step_schedule.segments[0].lr
        name = (str(run.solver.optimizer.title), format_number(lr, 2))
        if not (run.stop and frame.is_result_visible(run)):
            return _Row((*name, *["…"] * 4), "", frame.theme.muted)
        counts = map(_format_count, (run.steps, run.evaluation_count))
        numbers = (*counts, format_number(run.value, 3))
        if not (verdict := self.session.evaluation.diagnosis.get_verdict(run)):
            return _Row((*name, *numbers, "…"), "", frame.theme.muted)
        label = str(_FINDING_LABELS.get(verdict.finding, verdict.message))
        color = getattr(frame.theme, verdict.tone)
        return _Row((*name, *numbers, label), str(verdict.message), color)

    def _fill_table(self, rows: list[_Row], theme: Theme) -> None:
        table, icon_size = self.table, round(11 * theme.scale)
        table.setFont(theme.create_font(11))
        table.horizontalHeader().setFont(theme.create_font(11))
        table.setIconSize(QSize(icon_size, icon_size))
        table.setRowCount(len(rows))
        for index, row in enumerate(rows):
            items = [QTableWidgetItem(text) for text in row.cells]
            items[0].setIcon(_create_icon(index, theme.runs[index]))
            items[-1].setForeground(QColor(row.color))
            items[-1].setData(Qt.ItemDataRole.AccessibleDescriptionRole, row.verdict_text)
            tooltip = f"<p>{html.escape(row.cells[0])}<br>{html.escape(row.verdict_text)}</p>"
            for column, item in enumerate(items):
                item.setToolTip(tooltip)
                table.setItem(index, column, item)
        for column in range(1, table.columnCount()):
            table.resizeColumnToContents(column)
        self._update_row_height()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._update_row_height()

    def _update_row_height(self) -> None:
        """Shrink the rows so that all fit, down to the font's height."""
        table, line_height = self.table, self.table.fontMetrics().height()
        available_height = self.height() - table.horizontalHeader().sizeHint().height() - 2
        height = max(available_height // max(table.rowCount(), 1), line_height)
        table.verticalHeader().setDefaultSectionSize(min(height, round(1.6 * line_height)))

    def _select_run(self, row: int) -> None:
        if row >= 0:
            self.session.edit(self.session.experiment.with_view(selected=row))


def _format_count(number: int) -> str:
    return f"{number:,}" if number < 10**6 else f"{number / 1e6:.3g}e6"


def _create_icon(style: int, color: str) -> QIcon:
    pixmap = QPixmap(44, 44)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.fillPath(get_marker_path(style, 15).translated(22, 22), QColor(color))
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)
    return icon
