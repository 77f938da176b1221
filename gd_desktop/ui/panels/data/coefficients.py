"""The selected run's coefficients beside the pseudo-inverse solution, in the file's units."""

from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, Qt
from PySide6.QtWidgets import QHeaderView, QTableView

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import tr
from gd_desktop.core.common.number_format import format_number
from gd_desktop.ui.panels.data.table_model import (
    ALIGN_RIGHT,
    ROOT_INDEX,
    Index,
    Role,
    configure_table_view,
)
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.widgets.factories import Card, create_label

_MAX_VISIBLE_ROWS = 4


class CoefficientTableModel(QAbstractTableModel):
    names: tuple[str, ...] = ()
    titles: tuple[str, ...] = ()
    columns: tuple[FloatArray, ...] = ()
    digits = 4

    def rowCount(self, parent: Index = ROOT_INDEX) -> int:
        return 0 if parent.isValid() else len(self.names)

    def columnCount(self, parent: Index = ROOT_INDEX) -> int:
        return 0 if parent.isValid() else len(self.titles)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        is_horizontal = orientation == Qt.Orientation.Horizontal
        return self.titles[section] if is_horizontal and role == Role.DisplayRole else None

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if not index.column():
            return self.names[index.row()] if role == Role.DisplayRole else None
        if role == Role.DisplayRole:
            return format_number(self.columns[index.column() - 1][index.row()], self.digits)
        return ALIGN_RIGHT if role == Role.TextAlignmentRole else None


class CoefficientsCard(Card):
    def __init__(self) -> None:
        super().__init__(margins=(6, 6, 6, 4), spacing=0)
        self.table_model = CoefficientTableModel(self)
        self._view = QTableView(showGrid=False)
        self._view.setModel(self.table_model)
        configure_table_view(title := tr("Coefficients, in the file's units"), self._view)
        self._view.setTabKeyNavigation(False)
        self._view.verticalHeader().hide()
        self._view.horizontalHeader().setTextElideMode(Qt.TextElideMode.ElideNone)
        heading = create_label(title, role="heading")
        heading.setIndent(4)
        self.add_items(heading, self._view)

    def show_frame(self, frame: FrameState | None) -> None:
        fit, model = frame.prepared_problem.fit if frame else None, self.table_model
        self.setVisible(fit is not None and not fit.is_network)
        if not frame or not fit or fit.is_network:
            return
        with np.errstate(all="ignore"):
            columns = {tr("now"): fit.to_file_units(frame.record.theta)}
        if fit.has_exact_solution and frame.is_result_visible(frame.run):
            columns[tr("pseudo-\ninverse")] = fit.exact
        model.columns = tuple(columns.values())
        header_key = fit.labels, ("", *columns), frame.view.digits
        if header_key != (model.names, model.titles, model.digits):
            model.beginResetModel()
            model.names, model.titles, model.digits = header_key
            model.endResetModel()
            self._resize_table()
        self._view.viewport().update()

    def _resize_table(self) -> None:
        header, row_count = self._view.horizontalHeader(), len(self.table_model.names)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        widest_text = format_number(-1e-3 / 9, self.table_model.digits)
        width = self.fontMetrics().horizontalAdvance(widest_text)
        for column in range(1, len(self.table_model.titles)):  # only the names may be elided
            header.setSectionResizeMode(column, QHeaderView.ResizeMode.Fixed)
            header.resizeSection(column, max(width + 10, header.sectionSizeHint(column)))
        rows_height = min(row_count, _MAX_VISIBLE_ROWS) * self._view.rowHeight(0)
        self._view.setFixedHeight(header.sizeHint().height() + rows_height + 2)
