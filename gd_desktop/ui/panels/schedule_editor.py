"""Controls for a run's lr schedule and its mid-run changes of lr and batch size."""

from PySide6.QtWidgets import QGridLayout, QWidget

from gd_desktop.core.common.messages import Message, tr
from gd_desktop.core.common.number_format import format_round_trip
from gd_desktop.core.formula.numeric_input import parse_vector
from gd_desktop.core.solver.config import StepOverride
from gd_desktop.core.solver.lr_schedules import LR_SCHEDULES
from gd_desktop.core.solver.step_schedule import StepSchedule
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.widgets.factories import (
    ValueComboBox,
    create_close_button,
    create_label,
    create_row,
)
from gd_desktop.ui.widgets.line_edits import ValidatedLineEdit
from gd_desktop.ui.widgets.sliders import CountRow, NumberRow

LR_EXPONENT_RANGE = (-4.5, 0.5)
_PARAMETER_TOOLTIPS = {
    "inverse": Message("d, in lr / (1 + d·k) after k updates"),
    "exponential": Message("The factor on lr at every update"),
    "step": Message("How many updates each stage lasts, and the factor on lr after it"),
}


class SchedulePicker(QWidget):
    def __init__(self, session: Session, index: int) -> None:
        super().__init__()
        self._session, self._index = session, index
        self.schedule_box = ValueComboBox(tr("lr schedule"), self._select_schedule)
        titles = {name: str(spec.title) for name, spec in LR_SCHEDULES.items()}
        self.schedule_box.set_items(titles | {"constant": tr("Constant lr")})
        self.arguments_edit = ValidatedLineEdit(
            session, tr("The schedule's numbers"), self._with_arguments, width=78
        )
        self.setLayout(layout := create_row((self.schedule_box, 1), self.arguments_edit, spacing=4))
        layout.setContentsMargins(0, 0, 0, 0)

    def set_schedule(self, schedule: str) -> None:
        name, *arguments = schedule.strip().split(":")
        self.schedule_box.set_value(name)
        self.arguments_edit.setVisible(bool(arguments))
        self.arguments_edit.setToolTip(str(_PARAMETER_TOOLTIPS.get(name, "")))
        self.arguments_edit.set_value(", ".join(map(format_round_trip, map(float, arguments))))

    def _select_schedule(self, name: str) -> None:
        experiment = self._session.experiment
        if not experiment.runs[self._index].schedule.startswith(name):
            schedule = LR_SCHEDULES[name].example
            self._session.edit(experiment.with_run(self._index, schedule=schedule))

    def _with_arguments(self, experiment: Experiment, text: str) -> Experiment:
        name = experiment.runs[self._index].schedule.partition(":")[0]
        arguments = (f"{number:.15g}" for number in parse_vector(text, tr("The decay")))
        return experiment.with_run(self._index, schedule=":".join([name, *arguments]))


class StepOverrideRows(QWidget):
    """The controls of one `StepOverride`. An empty field keeps the previous value."""

    def __init__(self, session: Session, index: int) -> None:
        super().__init__()
        self._session, self._index, self._step = session, index, 1
        self.title_label = create_label(role="heading")
        self.remove_button = create_close_button(tr("Remove this change"), self._remove_override)
        self.lr_row = NumberRow(session, "lr", self._with_lr, LR_EXPONENT_RANGE, is_log=True)
        self.batch_row = CountRow(session, tr("batch"), self._with_batch)
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(2)
        grid.addLayout(create_row(self.title_label, None, self.remove_button), 0, 0, 1, 3)
        self.lr_row.add_to_grid(grid, 1)
        self.batch_row.add_to_grid(grid, 2)

    def set_override(
        self, change: StepOverride, step_schedule: StepSchedule | None, has_batch: bool
    ) -> None:
        self._step = change.step
        self.title_label.setText(tr("From step {step:,}", step=change.step))
        segment = step_schedule.get_segment(change.step) if step_schedule else None
        self.lr_row.set_value(change.lr, segment.lr if segment else None, tr("as before"))
        self.batch_row.set_visible(has_batch)
        if step_schedule and segment:
            span = (1, step_schedule.row_count)
            self.batch_row.set_value(change.batch, segment.batch_size, span, tr("as before"))

    def _with_lr(self, experiment: Experiment, lr: float | None) -> Experiment:
        return experiment.with_step_override(self._index, self._step, lr=lr)

    def _with_batch(self, experiment: Experiment, batch: int | None) -> Experiment:
        return experiment.with_step_override(self._index, self._step, batch=batch)

    def _remove_override(self) -> None:
        experiment = self._session.experiment
        changes = experiment.runs[self._index].changes
        remaining = tuple(change for change in changes if change.step != self._step)
        self._session.edit(experiment.with_run(self._index, changes=remaining))
