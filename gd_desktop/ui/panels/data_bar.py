"""The top row for a data problem: the data source and the model."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu, QWidget

from gd_desktop.core.common.messages import tr
from gd_desktop.core.objectives.model_factory import MODELS
from gd_desktop.document.model.problem import DataProblem
from gd_desktop.document.model.view_options import SIDEBAR_TAB
from gd_desktop.document.tables.generators import GENERATORS
from gd_desktop.document.tables.table import create_blank_table
from gd_desktop.ui.panels.data.column_roles import resolve_column_roles
from gd_desktop.ui.panels.data.generator_settings import with_generated_table
from gd_desktop.ui.panels.data.summary_button import SummaryButton
from gd_desktop.ui.state.data_import import create_default_model, paste_cells, prompt_open_data
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.widgets.actions import add_action
from gd_desktop.ui.widgets.factories import (
    ValueComboBox,
    create_checkbox,
    create_label,
    create_menu_button,
    create_row,
)
from gd_desktop.ui.widgets.formula_edit import FormulaEdit

_TYPED_FORMULA = ""
_MAX_NAME_WIDTH = 170


class DataBar(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._last_formulas: dict[tuple[str, ...], str] = {}
        self.source_button = create_menu_button(tr("Get data"), self._fill_source_menu)
        self.name_label = create_label(role="heading")
        self.name_label.setContentsMargins(2, 0, 0, 0)
        self.summary_button = SummaryButton(session)
        self.model_box = ValueComboBox(tr("Model"), self._select_model)
        titles = {name: str(title) for name, title in MODELS.items()}
        self.model_box.set_items(titles | {_TYPED_FORMULA: tr("Typed formula")})
        self.model_box.setMinimumWidth(self.model_box.sizeHint().width())
        self.formula_edit = FormulaEdit(
            session, tr("The model's formula"), lambda old, text: old.with_model(name=text)
        )
        self.formula_edit.setPlaceholderText(tr("Type a model, such as a*sin(b*x)"))
        self.standardize_checkbox = create_checkbox(tr("Standardise"), self._set_standardize)
        data_items = (self.source_button, self.name_label, (self.summary_button, 1))
        layout = create_row(
            *data_items, self.model_box, (self.formula_edit, 2), self.standardize_checkbox
        )
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)
        session.edited.connect(self._sync_widgets)
        session.evaluation.evaluated.connect(self._sync_widgets)
        self._sync_widgets()

    def _sync_widgets(self) -> None:
        if not (data := self._session.experiment.data):
            return
        elide, roles = self.name_label.fontMetrics().elidedText, resolve_column_roles(self._session)
        self.name_label.setText(
            elide(data.table.name, Qt.TextElideMode.ElideMiddle, _MAX_NAME_WIDTH)
        )
        is_typed = not data.model.is_built_in
        self.model_box.set_value(_TYPED_FORMULA if is_typed else roles.model)
        self.formula_edit.setVisible(is_typed)
        if is_typed:
            self.formula_edit.set_value(roles.model)
            self._last_formulas[roles.features] = roles.model
        self.standardize_checkbox.setEnabled(not is_typed)
        self.standardize_checkbox.setChecked(data.model.standardize and not is_typed)
        self.standardize_checkbox.setToolTip(
            tr("A typed model always works on the raw columns.")
            if is_typed
            else tr("Scale columns to mean 0 and variance 1. Results stay in the file's units.")
        )

    def _set_standardize(self, standardize: bool) -> None:
        self._session.edit(self._session.experiment.with_model(standardize=standardize))

    def _fill_source_menu(self, menu: QMenu) -> None:
        add_action(menu, tr("Open…"), partial(prompt_open_data, self._session, self))
        add_action(menu, tr("Paste cells"), partial(paste_cells, self._session))
        add_action(menu, tr("New blank table"), self._open_blank_table)
        submenu = menu.addMenu(tr("Generate"))
        for name, generator in GENERATORS.items():
            add_action(submenu, str(generator.title), partial(self._open_generated_table, name))

    def _open_blank_table(self) -> None:
        """Open a blank table, unstandardized so that each step matches a calculation by hand."""
        experiment, table = self._session.experiment, create_blank_table()
        model = replace(create_default_model(experiment), standardize=False)
        blank = experiment.with_problem(DataProblem(table, target=table.names[-1], model=model))
        self._session.open(blank.with_view(stage="fit").with_option(SIDEBAR_TAB, "data"))

    def _open_generated_table(self, name: str) -> None:
        experiment = with_generated_table(self._session.experiment, name)
        self._session.open(experiment.with_option(SIDEBAR_TAB, "data"))

    def _select_model(self, name: str) -> None:
        features = resolve_column_roles(self._session).features
        if name == _TYPED_FORMULA:
            feature = features[0] if len(features) > 1 else "x"
            name = self._last_formulas.get(features) or f"a*{feature} + b"
        self._session.edit(self._session.experiment.with_model(name=name))
        if self.formula_edit.isVisible():
            self.formula_edit.setFocus()
            self.formula_edit.selectAll()
