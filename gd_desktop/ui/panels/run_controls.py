"""A run's lr, batch size and hyperparameters. The rarely used ones are hidden by default."""

import math
from functools import partial

from PySide6.QtWidgets import QGridLayout, QWidget

from gd_desktop.core.common.messages import tr
from gd_desktop.core.common.number_format import format_number
from gd_desktop.core.optimizers.base import OptimizerSpec
from gd_desktop.core.solver.config import RunConfig
from gd_desktop.core.solver.step_schedule import StepSchedule
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.ui.panels.schedule_editor import LR_EXPONENT_RANGE, SchedulePicker, StepOverrideRows
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.widgets.factories import create_button, create_column
from gd_desktop.ui.widgets.sliders import CountRow, NumberRow

_FIELD_PADDING = 16


class RunControls(QWidget):
    def __init__(self, session: Session, index: int) -> None:
        super().__init__()
        self._session, self._index = session, index
        self._step_schedule: StepSchedule | None = None
        self.lr_row = NumberRow(session, "lr", self._with_lr, LR_EXPONENT_RANGE, is_log=True)
        self.batch_row = CountRow(session, tr("batch"), self._with_batch)
        self._optimizer: OptimizerSpec | None = None
        self.hyperparameter_rows: dict[str, NumberRow] = {}
        self.schedule_picker = SchedulePicker(session, index)
        self.override_rows: list[StepOverrideRows] = []
        self.add_override_button = create_button(tr("Change from this step"), self._add_override)
        tooltip = tr("Go to a step after 0, and use a new lr or batch size from there")
        self.add_override_button.setToolTip(tooltip)

        self._grid = QGridLayout()
        self._grid.setColumnStretch(1, 1)
        self.lr_row.add_to_grid(self._grid, 0)
        self.batch_row.add_to_grid(self._grid, 1)
        self._column = create_column(
            self, self._grid, self.schedule_picker, self.add_override_button
        )
        self._column.setContentsMargins(0, 0, 2, 0)
        session.playback.changed.connect(self._update_override_button)

    def update_from_session(
        self, step_schedule: StepSchedule | None, is_selected: bool, shows_advanced: bool
    ) -> None:
        """Update the controls. `step_schedule` is that of the latest run, if there is one."""
        experiment, self._step_schedule = self._session.experiment, step_schedule
        run_config = experiment.runs[self._index]
        optimizer = run_config.optimizer
        effective_lr = step_schedule.segments[0].lr if step_schedule else None
        hint = self._format_automatic_lr(format_number(effective_lr) if effective_lr else "")
        self.lr_row.set_value(run_config.lr, effective_lr, hint)

        can_batch = experiment.data is not None and optimizer.elementwise
        self.batch_row.set_visible(run_config.batch is not None or (can_batch and is_selected))
        row_count = step_schedule.row_count if step_schedule else 1
        hint = str(optimizer.default_batch_size or tr("all rows"))
        default_batch_size = optimizer.default_batch_size or row_count
        self.batch_row.set_value(run_config.batch, default_batch_size, (1, row_count), hint)

        self._update_hyperparameters(run_config, is_selected, shows_advanced)
        has_decay = run_config.schedule != "constant"
        self.schedule_picker.setVisible(has_decay or (shows_advanced and optimizer.elementwise))
        self.schedule_picker.set_schedule(run_config.schedule)
        while len(self.override_rows) < len(run_config.changes):
            self.override_rows.append(StepOverrideRows(self._session, self._index))
            self._column.insertWidget(self._column.count() - 1, self.override_rows[-1])
        for index, rows in enumerate(self.override_rows):
            rows.setVisible(is_selected and index < len(run_config.changes))
        for override, rows in zip(run_config.changes, self.override_rows, strict=False):
            rows.set_override(override, step_schedule, can_batch or override.batch is not None)
        self.add_override_button.setVisible(shows_advanced)
        self._update_override_button()

    def _format_automatic_lr(self, lr: str) -> str:
        """Return "auto" and `lr`, or only `lr` if both do not fit in the field."""
        field, hint = self.lr_row.line_edit, tr("auto {lr}", lr=lr).strip()
        fits = field.fontMetrics().horizontalAdvance(hint) <= field.width() - _FIELD_PADDING
        return hint if fits else lr

    def _update_override_button(self) -> None:
        is_after_start = self._session.playback.step > 0
        self.add_override_button.setEnabled(self._step_schedule is not None and is_after_start)

    def _update_hyperparameters(
        self, run_config: RunConfig, is_selected: bool, shows_advanced: bool
    ) -> None:
        if run_config.optimizer is not self._optimizer:
            self._rebuild_hyperparameter_rows(run_config.optimizer)
        defaults, explicit = run_config.optimizer.default_hyperparameters, dict(run_config.settings)
        for name, row in self.hyperparameter_rows.items():
            is_visible = shows_advanced or len(defaults) == 1 or (is_selected and name in explicit)
            row.set_visible(is_visible)
            row.set_value(explicit.get(name, defaults[name]), None)

    def _rebuild_hyperparameter_rows(self, optimizer: OptimizerSpec) -> None:
        self._optimizer = optimizer
        while self.hyperparameter_rows:
            for widget in self.hyperparameter_rows.popitem()[1].widgets:
                widget.hide()
                widget.deleteLater()
        for grid_row, (name, spec) in enumerate(optimizer.hyperparameters.items(), start=2):
            is_log = 0 < spec.low < 1e-6  # an epsilon, whose useful values span many decades
            high = spec.high if spec.high < math.inf else spec.low + 10 * (spec.default or 1)
            span = (-12.0, -1.0) if is_log else (spec.low, high - 0.001)
            change = partial(self._with_hyperparameter, name)
            row = NumberRow(self._session, str(spec.label), change, span, is_log=is_log)
            row.add_to_grid(self._grid, grid_row)
            self.hyperparameter_rows[name] = row

    def _with_lr(self, experiment: Experiment, lr: float | None) -> Experiment:
        return experiment.with_run(self._index, lr=lr)

    def _with_batch(self, experiment: Experiment, batch: int | None) -> Experiment:
        """Set `batch`. The slider's maximum means a full batch, even if rows are added later."""
        is_maximum = self._step_schedule and batch == self._step_schedule.row_count
        has_default = experiment.runs[self._index].optimizer.default_batch_size
        if is_maximum and not has_default and not self.batch_row.line_edit.hasFocus():
            batch = None
        return experiment.with_run(self._index, batch=batch)

    def _with_hyperparameter(
        self, name: str, experiment: Experiment, value: float | None
    ) -> Experiment:
        if value is None:
            value = experiment.runs[self._index].optimizer.default_hyperparameters[name]
        return experiment.with_hyperparameter(self._index, name, value)

    def _add_override(self) -> None:
        session = self._session
        session.playback.pause()
        if self._step_schedule and (step := session.playback.step):
            # Store an automatic lr, since selecting it again would alter the earlier steps.
            edited = session.experiment.with_run(self._index, lr=self._step_schedule.segments[0].lr)
            edited = edited.with_step_override(self._index, step)
            session.edit(edited.with_view(selected=self._index))
