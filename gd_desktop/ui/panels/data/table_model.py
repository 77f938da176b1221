"""The editable table. Only the visible cells are read."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import (
    QAbstractItemModel,
    QAbstractTableModel,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    QSize,
    Qt,
)
from PySide6.QtGui import QColor, QKeyEvent
from PySide6.QtWidgets import (
    QAbstractItemDelegate,
    QHeaderView,
    QInputDialog,
    QLineEdit,
    QMenu,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QWidget,
)

from gd_desktop.core.common.messages import Refusal, tr
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.tables.table import Table
from gd_desktop.ui.panels.data.column_roles import resolve_column_roles
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.widgets.actions import add_action

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
ROOT_INDEX = QModelIndex()
ALIGN_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_ROW_PIXELS, _COLUMN_PIXELS = 22, 68


def configure_table_view(name: str, view: QTableView) -> None:
    """Configure `view` with a fixed row height, so that layout is independent of the row count."""
    view.setAccessibleName(name)
    view.setWordWrap(False)
    view.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
    view.verticalHeader().setMinimumSectionSize(_ROW_PIXELS)
    view.verticalHeader().setDefaultSectionSize(_ROW_PIXELS)
    view.horizontalHeader().setTextElideMode(Qt.TextElideMode.ElideRight)
    view.horizontalHeader().setDefaultAlignment(ALIGN_RIGHT)


class DataTableModel(QAbstractTableModel):
    """The table and one extra row, which appends a row when it is edited."""

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self._session = session
        self.table = Table("", ())
        self._used_columns: tuple[str, ...] = ()

    def show_table(self, table: Table, used_columns: tuple[str, ...]) -> None:
        """Replace the table. A change of one row keeps the current index, for typing."""
        old, new = self.table.row_count, table.row_count
        self._used_columns = used_columns
        if len(table.columns) != len(self.table.columns) or abs(new - old) > 1:
            self.beginResetModel()
            self.table = table
            self.endResetModel()
        elif new > old:
            self.beginInsertRows(ROOT_INDEX, new, new)
            self.table = table
            self.endInsertRows()
        elif new < old:
            self.beginRemoveRows(ROOT_INDEX, old, old)
            self.table = table
            self.endRemoveRows()
        self.table = table

    def rowCount(self, parent: Index = ROOT_INDEX) -> int:
        return 0 if parent.isValid() else self.table.row_count + 1

    def columnCount(self, parent: Index = ROOT_INDEX) -> int:
        return 0 if parent.isValid() else len(self.table.columns)

    def flags(self, index: Index) -> Qt.ItemFlag:
        return Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable | Qt.ItemFlag.ItemIsEditable

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if role != Role.DisplayRole:
            return None
        if orientation == Qt.Orientation.Horizontal:
            return self.table.columns[section].name
        return "+" if section == self.table.row_count else str(section + 1)

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if role == Role.TextAlignmentRole:
            return ALIGN_RIGHT
        if index.row() >= self.table.row_count:
            return "" if role == Role.EditRole else None
        column, theme = self.table.columns[index.column()], self._session.evaluation.theme
        value = column.values[index.row()]
        if role == Role.DisplayRole and not column.labels and 0 < abs(value) < 1e5:
            return f"{value:.6g}"
        if role in (Role.DisplayRole, Role.EditRole):
            return self.table.format_cell(index.row(), index.column())
        is_used = column.name in self._used_columns
        if role == Role.ForegroundRole and self._used_columns and not is_used:
            return QColor(theme.muted)
        if role == Role.BackgroundRole and is_used and np.isnan(value):
            return QColor(theme.bad_wash)
        return None

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        return self._session.try_edit(partial(_set_cell, index.row(), index.column(), value))


class _LiveCellDelegate(QStyledItemDelegate):
    """Applies each keystroke as an edit, so that an open editor never holds unrecorded work."""

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self._session = session
        self._editor: QLineEdit | None = None
        self._cell = (0, 0)
        self._original = self._applied = session.experiment
        """The experiment before the editor opened, and with the editor's text applied."""
        session.edited.connect(self._close_if_stale)
        session.opened.connect(self._close_editor)

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        editor = super().createEditor(parent, option, index)
        assert isinstance(editor, QLineEdit)
        self._editor, self._cell = editor, (index.row(), index.column())
        self._original = self._applied = self._session.experiment
        editor.textEdited.connect(self._apply_text)
        return editor

    def destroyEditor(self, editor: QWidget, index: Index) -> None:
        if editor is self._editor:
            self._editor = None
            self._session.documents.current.history.end_merge()
        super().destroyEditor(editor, index)

    def setModelData(self, editor: QWidget, model: QAbstractItemModel, index: Index) -> None:
        """Report invalid text. Valid text has already been applied."""
        if self._editor and editor is self._editor:
            try:
                _set_cell(*self._cell, self._editor.text(), self._original)
            except Refusal as refusal:
                self._session.notifier.post(refusal)

    def revert_cell(self) -> None:
        """Restore the experiment from before the editor opened."""
        if self._editor:
            self._apply_edit(self._original)

    def _apply_text(self, text: str) -> None:
        try:
            experiment = _set_cell(*self._cell, text, self._original)
        except Refusal:
            experiment = self._original  # a valid prefix of invalid text must not stay applied
        self._apply_edit(experiment)

    def _apply_edit(self, experiment: Experiment) -> None:
        self._applied = replace(experiment, view=self._session.experiment.view)
        self._session.edit(self._applied, merge_key=self._editor)

    def _close_if_stale(self) -> None:
        if self._editor and not self._session.experiment.equals_ignoring_view(self._applied):
            self._close_editor()

    def _close_editor(self) -> None:
        if self._editor:
            self.closeEditor.emit(self._editor, QAbstractItemDelegate.EndEditHint.NoHint)


class DataTableView(QTableView):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.table_model = DataTableModel(session, self)
        self._scrolled_names: object = None
        self._delegate = _LiveCellDelegate(session, self)
        self.setModel(self.table_model)
        self.setItemDelegate(self._delegate)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerItem)
        configure_table_view(tr("The data"), self)
        self.setCornerButtonEnabled(False)
        self.setMinimumSize(2 * _COLUMN_PIXELS, 5 * _ROW_PIXELS + 8)
        self.horizontalHeader().setMinimumSectionSize(_COLUMN_PIXELS)
        # With a shared selection model, painting a header tests every cell of its column.
        self.horizontalHeader().setSelectionModel(QItemSelectionModel(self.table_model, self))
        self.horizontalHeader().setSectionsClickable(False)
        self.horizontalHeader().sectionDoubleClicked.connect(self.prompt_rename)

    def sizeHint(self) -> QSize:
        return self.minimumSize()

    def set_table(self, table: Table, used_columns: tuple[str, ...]) -> None:
        old_names, header = self.table_model.table.names, self.horizontalHeader()
        self.table_model.show_table(table, used_columns)
        if table.names != old_names:
            modes, is_narrow = QHeaderView.ResizeMode, len(table.names) <= 2
            header.setSectionResizeMode(modes.Stretch if is_narrow else modes.Interactive)
            for column, name in enumerate(table.names):
                text_width = self.fontMetrics().horizontalAdvance(name) + 16
                header.resizeSection(column, min(text_width, 2 * _COLUMN_PIXELS))
        if used_columns and table.names != self._scrolled_names:  # skip leading unused columns
            self._scrolled_names = table.names
            self.updateGeometries()
            first_used = next((k for k, name in enumerate(table.names) if name in used_columns), 0)
            self.horizontalScrollBar().setValue(first_used)
        digits = "0" * len(str(table.row_count))
        self.verticalHeader().setFixedWidth(self.fontMetrics().horizontalAdvance(digits) + 16)
        for widget in (self, header, self.verticalHeader()):
            widget.viewport().update()

    def fill_menu(self, menu: QMenu) -> None:
        add_action(menu, tr("Add a row"), self.go_to_new_row)
        delete = add_action(menu, tr("Delete the selected rows"), self.delete_rows)
        delete.setEnabled(bool(len(self._get_selected_rows())))
        menu.addSeparator()
        add_action(menu, tr("Add a column…"), self.prompt_add_column)
        rename = menu.addMenu(tr("Rename a column"))
        for column, name in enumerate(self.table_model.table.names):
            add_action(rename, name.replace("&", "&&"), partial(self.prompt_rename, column))

    def go_to_new_row(self) -> None:
        self.setCurrentIndex(self.table_model.index(self.table_model.table.row_count, 0))
        self.setFocus()

    def delete_rows(self) -> None:
        if len(rows := self._get_selected_rows()):
            self.clearSelection()
            table = self.table_model.table.without_rows(rows)
            self._session.edit(self._session.experiment.with_cells(table))

    def prompt_add_column(self) -> None:
        target = resolve_column_roles(self._session).target
        self._prompt_name(tr("Add a column"), "", partial(_add_column, target))

    def prompt_rename(self, column: int) -> None:
        name = self.table_model.table.names[column]
        self._prompt_name(tr("Rename a column"), name, partial(_rename_column, column))

    def _prompt_name(
        self, title: str, name: str, change: Callable[[Experiment, str], Experiment]
    ) -> None:
        name, is_accepted = QInputDialog.getText(self, title, tr("Name"), text=name)
        if is_accepted:
            self._session.try_edit(lambda old: change(old, name))

    def _get_selected_rows(self) -> np.ndarray:
        is_selected = np.zeros(self.table_model.rowCount(), dtype=bool)
        selection = self.selectionModel().selection()
        for block in map(selection.at, range(selection.count())):
            is_selected[block.top() : block.bottom() + 1] = True
        return np.flatnonzero(is_selected[:-1])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Delete:
            self.delete_rows()
        else:
            super().keyPressEvent(event)
        if Qt.Key.Key_Home <= event.key() <= Qt.Key.Key_Down:
            event.accept()  # at the table's edge, an arrow must not step the playback

    def closeEditor(self, editor: QWidget, hint: QAbstractItemDelegate.EndEditHint) -> None:
        """Escape reverts the cell. Enter moves to the next cell, in row-major order."""
        if hint == QAbstractItemDelegate.EndEditHint.RevertModelCache:
            self._delegate.revert_cell()
        super().closeEditor(editor, hint)
        if hint == QAbstractItemDelegate.EndEditHint.SubmitModelCache:
            next_index = self.moveCursor(self.CursorAction.MoveNext, Qt.KeyboardModifier.NoModifier)
            self.setCurrentIndex(next_index)


def _set_cell(row: int, column: int, text: str, experiment: Experiment) -> Experiment:
    """Return `experiment` with `text` in one cell, or unchanged if the cell already shows it."""
    assert experiment.data
    table = experiment.data.table
    if text == (table.format_cell(row, column) if row < table.row_count else ""):
        return experiment
    return experiment.with_cells(table.with_cell(row, column, text))


def _add_column(target: str | None, experiment: Experiment, name: str) -> Experiment:
    """Return `experiment` with a new column. `target` is set, as it defaults to the last one."""
    data = experiment.data
    assert data
    problem = replace(data, table=data.table.with_column(name), target=target)
    return replace(experiment.with_cells(problem.table), problem=problem)


def _rename_column(column: int, experiment: Experiment, name: str) -> Experiment:
    data = experiment.data
    assert data
    table = data.table.with_column_renamed(column, name)
    new_names = dict(zip(data.table.names, table.names, strict=True))
    target = data.target and new_names.get(data.target, data.target)
    features = data.features and tuple(new_names.get(old, old) for old in data.features)
    return replace(experiment, problem=replace(data, table=table, target=target, features=features))
