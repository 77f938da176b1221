"""The Data tab of the left column."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from gd_desktop.core.common.messages import create_plural_message, tr
from gd_desktop.document.tables.column_selection import ColumnSelection
from gd_desktop.document.tables.fit_summary import format_unused_columns
from gd_desktop.document.tables.table import Table
from gd_desktop.ui.panels.data.coefficients import CoefficientsCard
from gd_desktop.ui.panels.data.column_roles import resolve_column_roles
from gd_desktop.ui.panels.data.generator_settings import GeneratorCard
from gd_desktop.ui.panels.data.model_settings import ModelSettingsCard
from gd_desktop.ui.panels.data.table_model import DataTableView
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.widgets.factories import (
    Card,
    create_column,
    create_label,
    create_menu_button,
    create_row,
    create_scroll_area,
)


class DataPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.model_settings = ModelSettingsCard(session)
        self.generator_card = GeneratorCard(session)
        self.table_view = DataTableView(session)
        self.row_count_label = create_label(wraps=True)
        self.row_count_label.setIndent(4)
        self.notes_label = create_label(tone="muted", wraps=True)
        self.notes_label.setIndent(4)
        self.edit_button = create_menu_button(tr("Edit"), self.table_view.fill_menu)
        self.coefficients_card = CoefficientsCard()

        table_card = Card(margins=(6, 6, 6, 6), spacing=2)
        heading = create_row((self.row_count_label, 1), self.edit_button)
        table_card.add_items(heading, (self.table_view, 1))
        cards = (self.model_settings, self.generator_card, (table_card, 1), self.coefficients_card)
        create_column(content := QWidget(), *cards, self.notes_label)
        self.scroll_area = create_scroll_area(content)
        create_column(self, self.scroll_area)
        session.edited.connect(self._sync_widgets)
        session.evaluation.evaluated.connect(self._sync_widgets)
        session.evaluation.frame_changed.connect(self._sync_coefficients)
        session.opened.connect(self._focus_blank_table)

    def showEvent(self, event: QShowEvent) -> None:
        self._sync_widgets()

    def _sync_widgets(self) -> None:
        session = self._session
        if not (data := session.experiment.data) or not self.isVisible():
            return
        roles, frame = resolve_column_roles(session), session.evaluation.frame
        self.model_settings.set_data(data, roles)
        self.generator_card.set_data(data)
        self.table_view.set_table(data.table, roles.columns)
        if session.evaluation.refusal or not frame:
            self._show_row_count(data.table, None)
        elif frame.result.experiment.problem == data:
            self._show_row_count(data.table, frame.prepared_problem.selection)
        self._sync_coefficients()

    def _focus_blank_table(self) -> None:
        if self.isVisible() and not self.table_view.table_model.table.row_count:
            self.table_view.go_to_new_row()

    def _sync_coefficients(self) -> None:
        if self.isVisible():
            evaluation = self._session.evaluation
            self.coefficients_card.show_frame(None if evaluation.refusal else evaluation.frame)

    def _show_row_count(self, table: Table, selection: ColumnSelection | None) -> None:
        if not selection:
            count = create_plural_message("{n} row", "{n} rows", table.row_count)
        elif selection.skipped_row_count:
            count = create_plural_message(
                "{n} row used, {skipped:,} skipped",
                "{n} rows used, {skipped:,} skipped",
                len(selection.rows),
                skipped=selection.skipped_row_count,
            )
        else:
            count = create_plural_message(
                "{n} row, none skipped", "{n} rows, none skipped", table.row_count
            )
        self.row_count_label.setText(str(count))
        notes = (
            (*selection.reasons, *format_unused_columns(selection)) if selection else table.notes
        )
        self.notes_label.setText("\n".join(map(str, notes)))
        self.notes_label.setVisible(bool(notes))
