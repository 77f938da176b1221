"""The controls for the sheet, the target, the features and the model's options."""

from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import QFormLayout, QMenu, QSizePolicy

from gd_desktop.core.common.messages import Refusal, create_plural_message, tr
from gd_desktop.core.common.number_format import format_round_trip
from gd_desktop.core.formula.numeric_input import parse_int, parse_number
from gd_desktop.core.objectives.losses import REGRESSION_LOSSES
from gd_desktop.core.objectives.network import ACTIVATIONS
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.problem import DataProblem
from gd_desktop.document.tables.column_selection import find_column
from gd_desktop.ui.panels.data.column_roles import ColumnRoles, resolve_column_roles
from gd_desktop.ui.state.data_import import open_file
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.widgets.actions import add_action, add_toggle_action
from gd_desktop.ui.widgets.factories import (
    Card,
    ValueComboBox,
    create_checkbox,
    create_label,
    create_menu_button,
    create_row,
)
from gd_desktop.ui.widgets.line_edits import ValidatedLineEdit


class ModelSettingsCard(Card):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.sheet_box = ValueComboBox(tr("Sheet"), self._open_sheet)
        self.target_box = ValueComboBox(tr("Target"), self._set_target)
        self.features_button = create_menu_button(tr("Features"), self._fill_features_menu)
        self.features_button.menu().installEventFilter(self)
        self.loss_box = ValueComboBox(tr("Loss"), lambda name: self._set_model(loss=name))
        self.loss_box.set_items({name: str(loss.title) for name, loss in REGRESSION_LOSSES.items()})
        self.hidden_layers_edit = ValidatedLineEdit(session, tr("Hidden layers"), _with_hidden)
        self.hidden_layers_edit.setToolTip(tr("The units in each hidden layer, as in 8, 8"))
        self.activation_box = ValueComboBox(
            tr("Activation"), lambda f: self._set_model(activation=f)
        )
        self.activation_box.set_items({name: name for name in ACTIVATIONS})
        self.held_out_edit = ValidatedLineEdit(session, tr("Held out"), _with_held_out)
        self.held_out_edit.setToolTip(
            tr("The fraction of rows kept out of training, as in 0.2 or 20%")
        )
        self.intercept_checkbox = create_checkbox(
            tr("Intercept"), lambda on: self._set_model(intercept=on)
        )

        self._loss_label = create_label(tr("Loss"))
        self._form = QFormLayout()
        self._form.setVerticalSpacing(4)
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        columns = (self.sheet_box, self.target_box, self.features_button)
        for widget in (*columns, self.hidden_layers_edit, self.activation_box, self.held_out_edit):
            widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            self._form.addRow(widget.accessibleName(), widget)
        self._form.addRow(self._loss_label, create_row(self.loss_box, self.intercept_checkbox))
        self.box_layout.addLayout(self._form)

    def set_data(self, data: DataProblem, roles: ColumnRoles) -> None:
        table, model, frame = data.table, data.model, self._session.evaluation.frame
        self.sheet_box.set_items({name: name for name in table.sheets})
        self.sheet_box.set_value(table.sheet)
        self.target_box.set_items({name: name for name in table.names})
        self.target_box.set_value(roles.target)
        names = ", ".join(roles.features)
        if self.fontMetrics().horizontalAdvance(names) > 100 and len(roles.features) > 1:
            names = str(create_plural_message("{n} column", "{n} columns", len(roles.features)))
        names = self.fontMetrics().elidedText(names, Qt.TextElideMode.ElideRight, 100)
        self.features_button.setText(names.replace("&", "&&") or tr("Choose"))
        self.loss_box.set_value(model.loss)
        self.intercept_checkbox.setChecked(model.intercept)
        self.hidden_layers_edit.set_value(", ".join(map(str, model.hidden)))
        self.activation_box.set_value(model.activation)
        self.held_out_edit.set_value(format_round_trip(model.held_out))

        is_network = roles.model == "mlp"
        has_classes = bool(frame and (fit := frame.prepared_problem.fit) and fit.classes)
        is_classifier = roles.model in ("logistic", "perceptron") or (is_network and has_classes)
        uses_held_out = self.held_out_edit.hasFocus() or model.held_out > 0
        self._form.setRowVisible(self.sheet_box, len(table.sheets) > 1 and table.path is not None)
        self._form.setRowVisible(self.hidden_layers_edit, is_network)
        self._form.setRowVisible(self.activation_box, is_network)
        self._form.setRowVisible(self.held_out_edit, is_network or is_classifier or uses_held_out)
        for widget in (self._loss_label, self.loss_box):
            widget.setVisible(not is_classifier)
        self.intercept_checkbox.setVisible(model.is_built_in)

    def _set_model(self, **changes: Any) -> None:
        self._session.edit(self._session.experiment.with_model(**changes))

    def _open_sheet(self, sheet: str) -> None:
        data = self._session.experiment.data
        if data and data.table.path and sheet != data.table.sheet:
            self.sheet_box.set_value(data.table.sheet)  # until the other one has opened
            open_file(self._session, data.table.path, sheet)

    def _set_target(self, target: str) -> None:
        """Set `target`. The model becomes automatic, unless it can fit the new target too."""
        experiment, roles = self._session.experiment, resolve_column_roles(self._session)
        if not (data := experiment.data) or target == roles.target:
            return
        features = tuple(name for name in roles.features if name != target)
        is_text = bool(find_column(data.table, target).labels)
        keeps_model = roles.model == "mlp" or not (is_text or data.model.is_built_in)
        model = data.model if keeps_model else replace(data.model, name=None)
        selection = features if data.features and features else None
        self._session.edit(experiment.with_data(target=target, features=selection, model=model))

    def _fill_features_menu(self, menu: QMenu) -> None:
        data, roles = self._session.experiment.data, resolve_column_roles(self._session)
        assert data
        menu.setStyleSheet("menu-scrollable: 1")
        submenu = menu.addMenu(tr("Only"))
        add_action(menu, tr("All the measurements"), partial(self._set_features, None))
        menu.addSeparator()
        for column in data.table.columns:
            if column.name != roles.target and not column.labels:
                text = column.name.replace("&", "&&")
                add_action(submenu, text, partial(self._set_features, (column.name,)))
                toggle = partial(self._toggle_feature, column.name)
                action = add_toggle_action(menu, text, toggle, column.name in roles.features)
                action.setData(column.name)

    def _toggle_feature(self, name: str) -> None:
        data, session = self._session.experiment.data, self._session
        assert data
        if selection := set(resolve_column_roles(session).features) ^ {name}:
            self._set_features(tuple(column for column in data.table.names if column in selection))
        else:
            session.notifier.post(Refusal("A model needs at least one feature."))
        for action in self.features_button.menu().actions():
            action.setChecked(action.data() in resolve_column_roles(session).features)

    def _set_features(self, features: tuple[str, ...] | None) -> None:
        target = resolve_column_roles(self._session).target
        self._session.edit(self._session.experiment.with_data(target=target, features=features))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Keep the features menu open when a checkable action is clicked."""
        if isinstance(watched, QMenu) and event.type() == QEvent.Type.MouseButtonRelease:
            action = watched.activeAction()
            if action and action.isCheckable():
                action.trigger()
                return True
        return False


def _with_hidden(experiment: Experiment, text: str) -> Experiment:
    tokens = text.replace(",", " ").split()
    sizes = tuple(parse_int(token, tr("A layer's size")) for token in tokens)
    return experiment.with_model(hidden=sizes)


def _with_held_out(experiment: Experiment, text: str) -> Experiment:
    text = text.strip()
    fraction = parse_number(text.removesuffix("%") or "0", tr("The held-out fraction"))
    return experiment.with_model(held_out=fraction / 100 if text.endswith("%") else fraction)
