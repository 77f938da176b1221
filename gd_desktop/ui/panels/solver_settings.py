"""The settings that all runs share: the start, the stop test and the direction."""

from html import escape

import numpy as np
from PySide6.QtWidgets import QGridLayout

from gd_desktop.core.common.messages import tr
from gd_desktop.core.common.number_format import format_number, format_round_trip
from gd_desktop.core.formula.numeric_input import (
    parse_int,
    parse_named_vector,
    parse_number,
    parse_vector,
)
from gd_desktop.core.solver.config import RunConfig
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.origins import Origin, Setting
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.widgets.factories import (
    Card,
    ValueComboBox,
    create_checkbox,
    create_label,
    create_row,
    create_toggle_button,
)
from gd_desktop.ui.widgets.line_edits import ValidatedLineEdit

_MAX_HINT_VALUES, _MAX_LABEL_LENGTH = 12, 10


class SolverSettingsCard(Card):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.start_edit = ValidatedLineEdit(session, tr("Start"), self._with_start)
        self.start_label = create_label(tr("Start"))
        self.eps_edit = create_eps_edit(session, width=84)
        self.limit_edit = ValidatedLineEdit(session, tr("Step limit"), _with_limit, width=84)
        self._limit_label = create_label(tr("Step limit"))
        self._seed_label = create_label(tr("Seed"))
        self.unit_box = ValueComboBox(tr("What the limit counts"), self._set_limit_unit)
        self.unit_box.set_items({"steps": tr("Step limit"), "epochs": tr("Epochs")})
        self.seed_edit = ValidatedLineEdit(session, tr("Seed"), _with_seed, width=84)
        self.shuffle_checkbox = create_checkbox(tr("Shuffle"), self._set_shuffle)
        self.shuffle_checkbox.setToolTip(tr("Put the rows in a new order at every epoch"))
        self.descend_button = create_toggle_button(
            tr("Descend"), lambda: self._set_direction(ascend=False)
        )
        self.ascend_button = create_toggle_button(
            tr("Ascend"), lambda: self._set_direction(ascend=True)
        )
        self.grid = grid = QGridLayout()
        grid.setSpacing(4)
        grid.addLayout(create_row(self.start_label, self.start_edit, spacing=10), 0, 0, 1, 2)
        grid.addWidget(create_label(tr("Stop when ‖∇f‖ ≤ eps")), 1, 0)
        grid.addWidget(self.eps_edit, 1, 1)
        grid.addLayout(create_row(self._limit_label, self.unit_box), 2, 0)
        grid.addWidget(self.limit_edit, 2, 1)
        seed_row = create_row(self.shuffle_checkbox, self._seed_label)
        seed_row.setStretch(0, 1)  # without Shuffle, Seed aligns with the other labels
        grid.addLayout(seed_row, 3, 0)
        grid.addWidget(self.seed_edit, 3, 1)
        self.box_layout.addLayout(grid)
        self.box_layout.addLayout(create_row(self.descend_button, self.ascend_button))
        session.edited.connect(self._sync_widgets)
        session.evaluation.evaluated.connect(self._sync_widgets)
        self._sync_widgets()

    def _sync_widgets(self) -> None:
        experiment, frame = self._session.experiment, self._session.evaluation.frame
        start, solver_config = experiment.start, experiment.solver_config
        if frame and frame.result.is_start_automatic:
            automatic_start = frame.objective.to_file_units(frame.result.start)[:_MAX_HINT_VALUES]
            hint = ", ".join(format_number(round(number, 12)) for number in automatic_start)
            self.start_edit.setPlaceholderText(tr("auto {start}", start=hint))
            start = None if Origin.INHERITED in experiment.get_origin(Setting.START) else start
        self.start_edit.set_value(", ".join(map(format_round_trip, start or ())))
        names = ", ".join(frame.objective.labels[:_MAX_HINT_VALUES]) if frame else ""
        is_named = "," in names and len(names) <= _MAX_LABEL_LENGTH
        self.start_label.setText(f"{tr('Start')} ({names})" if is_named else tr("Start"))
        self.start_edit.setToolTip(f"<p>{escape(names)}</p>" if names else "")
        self.eps_edit.set_value(format_round_trip(solver_config.eps))
        self._sync_limit_and_seed()
        self.descend_button.setChecked(not solver_config.ascend)
        self.ascend_button.setChecked(solver_config.ascend)

    def _with_start(self, experiment: Experiment, text: str) -> Experiment:
        name, frame = tr("The start"), self._session.evaluation.frame
        if "=" in text and frame:
            objective = frame.objective
            return experiment.with_start(
                parse_named_vector(text, name, objective.variables, objective.labels)
            )
        return experiment.with_start(parse_vector(text, name) if text.strip() else None)

    def _sync_limit_and_seed(self) -> None:
        experiment, frame = self._session.experiment, self._session.evaluation.frame
        solver_config = experiment.solver_config
        has_batches = any(map(_has_batches, experiment.runs))
        in_epochs = solver_config.epochs is not None
        self.unit_box.setVisible(has_batches or in_epochs)
        self._limit_label.setVisible(self.unit_box.isHidden())
        self.unit_box.set_value("epochs" if in_epochs else "steps")
        self.limit_edit.set_value(str(solver_config.epochs if in_epochs else solver_config.steps))
        self.limit_edit.setAccessibleName(self.unit_box.currentText())
        is_network = bool(
            frame and frame.prepared_problem.fit and frame.prepared_problem.fit.is_network
        )
        for widget in (self._seed_label, self.seed_edit):
            widget.setVisible(has_batches or is_network)
        self.seed_edit.set_value(str(solver_config.seed))
        self.shuffle_checkbox.setVisible(has_batches)
        self.shuffle_checkbox.setChecked(solver_config.shuffle)

    def _set_limit_unit(self, unit: str) -> None:
        """Convert the limit to `unit`, preserving the length of the smallest-batch run."""
        experiment, frame = self._session.experiment, self._session.evaluation.frame
        schedules = [run.solver.step_schedule for run in frame.runs] if frame else []
        if unit == "steps":
            steps = max((s.step_limit for s in schedules), default=experiment.solver_config.steps)
            self._session.edit(experiment.with_solver_config(steps=steps, epochs=None))
        else:
            counts = (
                s.count_rows_seen(np.array([s.step_limit]))[0] // s.row_count for s in schedules
            )
            epochs = max(int(min(counts, default=1)), 1)
            self._session.edit(experiment.with_solver_config(epochs=epochs))

    def _set_shuffle(self, shuffle: bool) -> None:
        self._session.edit(self._session.experiment.with_solver_config(shuffle=shuffle))

    def _set_direction(self, ascend: bool) -> None:
        self._session.edit(self._session.experiment.with_solver_config(ascend=ascend))
        self._sync_widgets()


def create_eps_edit(session: Session, width: int) -> ValidatedLineEdit:
    return ValidatedLineEdit(session, "eps", _with_eps, width)


def _with_eps(experiment: Experiment, text: str) -> Experiment:
    return experiment.with_solver_config(eps=parse_number(text, "eps"))


def _with_limit(experiment: Experiment, text: str) -> Experiment:
    if experiment.solver_config.epochs is not None:
        return experiment.with_solver_config(epochs=parse_int(text, tr("The number of epochs")))
    return experiment.with_solver_config(steps=parse_int(text, tr("The step limit")))


def _with_seed(experiment: Experiment, text: str) -> Experiment:
    return experiment.with_solver_config(seed=parse_int(text, tr("The seed")))


def _has_batches(run: RunConfig) -> bool:
    return any((run.batch, run.optimizer.default_batch_size, *(o.batch for o in run.changes)))
