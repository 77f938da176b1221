"""A table of the selected run's steps. Clicking a row seeks to its step."""

from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from gd_desktop.core.common.messages import tr
from gd_desktop.core.common.number_format import format_number
from gd_desktop.core.solver.result import RunResult
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.views.base.base_view import BaseView

Index = QModelIndex | QPersistentModelIndex
_MAX_VARIABLES = 60  # bounds the column count, which slows each model reset


class _StepTableModel(QAbstractTableModel):
    def __init__(self, parent: BaseView) -> None:
        super().__init__(parent)
        self.run: RunResult | None = None
        self.digits = self.row_count = 0
        self.headers: list[str] = []

    def set_run(self, run: RunResult, row_count: int, digits: int) -> None:
        if (run, row_count, digits) != (self.run, self.row_count, self.digits):
            self.beginResetModel()
            self.run, self.row_count, self.digits = run, row_count, digits
            names = run.solver.objective.labels[:_MAX_VARIABLES]
            self.headers = [tr("step"), *names, "f", "‖∇f‖"]
            self.endResetModel()

    def rowCount(self, parent: Index | None = None) -> int:
        return self.row_count

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.headers)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        is_heading = (
            role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        )
        return self.headers[section] if is_heading and section < len(self.headers) else None

    def data(self, index: Index, role: int = 0) -> Any:
        if role != Qt.ItemDataRole.DisplayRole or not (run := self.run):
            return None
        row, column = index.row(), index.column()
        if column == 0:
            return str(run.recorded_steps[row])
        cells = (*run.points[row, :_MAX_VARIABLES], run.values[row], run.gradient_norms[row])
        return "" if np.isnan(cells[column - 1]) else format_number(cells[column - 1], self.digits)


class StepTableView(BaseView):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.steps = _StepTableModel(self)
        self.table = table = QTableView()
        table.setAccessibleName(tr("Table of steps"))
        table.setModel(self.steps)
        table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        table.setTabKeyNavigation(False)
        table.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        table.setWordWrap(False)
        table.verticalHeader().hide()
        table.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        table.verticalHeader().setDefaultSectionSize(22)
        table.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        table.horizontalHeader().setHighlightSections(False)
        table.clicked.connect(self._seek_to_row)
        table.activated.connect(self._seek_to_row)
        self.box_layout.addWidget(table)
        self.figure.parts.append(table)

    def show_frame(self, frame: FrameState) -> None:
        row, digits = frame.run.get_row_index(frame.step), frame.view.digits
        row_count = len(frame.run.recorded_steps) if frame.shows_future_steps else row + 1
        self.steps.set_run(frame.run, row_count, digits)
        metrics, header = self.table.fontMetrics(), self.table.horizontalHeader()
        header.setDefaultSectionSize(metrics.horizontalAdvance("−0.000" + "0" * digits) + 12)
        header.resizeSection(0, metrics.horizontalAdvance(f"{frame.run.steps:04}") + 16)
        self.table.selectRow(row)

    def _seek_to_row(self, index: QModelIndex) -> None:
        if self.steps.run:
            self.session.playback.pause()
            self.session.playback.seek(int(self.steps.run.recorded_steps[index.row()]))
