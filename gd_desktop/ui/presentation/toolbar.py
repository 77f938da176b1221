"""The toolbar of presenter mode: the runs' legend, the verdict and the main settings."""

from functools import partial
from itertools import chain

from PySide6.QtWidgets import QSizePolicy

from gd_desktop.core.common.messages import tr
from gd_desktop.core.common.number_format import format_number, format_round_trip
from gd_desktop.core.formula.numeric_input import parse_int
from gd_desktop.core.solver.result import RunResult
from gd_desktop.document.model.experiment import MAX_RUNS, Experiment
from gd_desktop.ui.panels.schedule_editor import LR_EXPONENT_RANGE
from gd_desktop.ui.panels.solver_settings import create_eps_edit
from gd_desktop.ui.presentation.controller import PresenterController
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.widgets.factories import (
    Card,
    FastLabel,
    RunMarker,
    create_button,
    create_label,
    create_row,
    create_toggle_button,
)
from gd_desktop.ui.widgets.formula_edit import FormulaEdit
from gd_desktop.ui.widgets.line_edits import ValidatedLineEdit
from gd_desktop.ui.widgets.sliders import NumberRow

_EDIT_WIDTH, _BATCH_EDIT_WIDTH = 96, 124


class PresenterToolbar(Card):
    def __init__(self, session: Session, presenter: PresenterController) -> None:
        super().__init__(margins=(10, 4, 8, 5), spacing=3)
        self._session = session
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.markers = [RunMarker() for _ in range(MAX_RUNS)]
        self.run_buttons = [
            create_toggle_button("", partial(self._select_run, index), role="legend")
            for index in range(MAX_RUNS)
        ]
        self.verdict_label = FastLabel(bold=True)
        self.lr_row = NumberRow(session, "lr", _with_lr, LR_EXPONENT_RANGE, is_log=True)
        self.lr_row.line_edit.setFixedWidth(_EDIT_WIDTH)
        self.eps_edit = create_eps_edit(session, _EDIT_WIDTH)
        self.batch_edit = ValidatedLineEdit(session, tr("batch"), _with_batch, _BATCH_EDIT_WIDTH)
        self._batch_label = create_label(tr("batch"))
        self.formula_edit = FormulaEdit(session, tr("Formula"), Experiment.with_formula)
        self.play_button = create_button(tr("Play"), session.playback.toggle)
        self.spotlight_button = create_button(tr("Spotlight"), presenter.toggle_spotlight)
        self.leave_button = create_button(tr("Leave"), presenter.leave)
        self.play_button.setToolTip(tr("Space"))
        self.spotlight_button.setToolTip("S")
        self.leave_button.setToolTip("Esc")
        legend = chain(*zip(self.markers, self.run_buttons, strict=True))
        lr_items = (self.lr_row.label, (self.lr_row.slider, 1), self.lr_row.line_edit)
        fields = (self._batch_label, self.batch_edit, create_label("eps"), self.eps_edit)
        buttons = (self.play_button, self.spotlight_button, self.leave_button)
        controls = create_row((self.formula_edit, 2), *lr_items, *fields, *buttons)
        self.add_items(create_row(*legend, self.verdict_label, spacing=4), controls)
        session.edited.connect(self.update_from_session)
        session.evaluation.frame_changed.connect(self.update_from_session)
        session.evaluation.evaluated.connect(self.update_from_session)
        session.evaluation.diagnosis.changed.connect(self.update_from_session)

    def update_from_session(self) -> None:
        session, frame = self._session, self._session.evaluation.frame
        if not frame or self.isHidden():
            return
        experiment = session.experiment
        self.formula_edit.setVisible(experiment.formula is not None)
        if experiment.formula is not None:
            self.formula_edit.set_value(experiment.formula)
        run_config, solver = experiment.runs[experiment.selected], frame.run.solver
        effective_lr, default_batch_size = solver.run_config.lr, solver.optimizer.default_batch_size
        self.lr_row.set_value(run_config.lr, effective_lr, format_number(effective_lr or 0))
        for batch_widget in (self._batch_label, self.batch_edit):
            batch_widget.setVisible(experiment.data is not None and solver.optimizer.elementwise)
        self.batch_edit.set_value(str(run_config.batch or ""))
        self.batch_edit.setPlaceholderText(str(default_batch_size or tr("all rows")))
        self.eps_edit.set_value(format_round_trip(experiment.solver_config.eps))
        for index, (marker, button) in enumerate(zip(self.markers, self.run_buttons, strict=True)):
            for widget in (marker, button):
                widget.setVisible(index < len(frame.runs))
            if index < len(frame.runs):
                marker.set_run_style(index, frame.theme.runs[index])
                button.setText(_format_run_name(frame.runs[index], frame.runs))
                button.setAccessibleName(button.text())
                button.setChecked(index == frame.selected and len(frame.runs) > 1)
        is_revealed = frame.is_result_visible(frame.run)
        verdict = session.evaluation.diagnosis.get_verdict(frame.run) if is_revealed else None
        message = session.evaluation.refusal or (verdict.message if verdict else "")
        self.verdict_label.set_text(str(message))

    def _select_run(self, index: int) -> None:
        self._session.edit(self._session.experiment.with_view(selected=index))
        self.update_from_session()


def _with_lr(experiment: Experiment, lr: float | None) -> Experiment:
    return experiment.with_run(experiment.selected, lr=lr)


def _with_batch(experiment: Experiment, text: str) -> Experiment:
    size = parse_int(text, tr("batch")) if text.strip() else None
    return experiment.with_run(experiment.selected, batch=size)


def _format_run_name(run: RunResult, runs: tuple[RunResult, ...]) -> str:
    """Return a label for `run` made of the settings in which `runs` differ."""
    run_config, parts = run.solver.run_config, []
    others = [other.solver.run_config for other in runs]
    if any(other.method != run_config.method for other in others):
        parts.append(str(run.solver.optimizer.title))
    if any(other.batch != run_config.batch for other in others):
        size = run_config.batch or run.solver.optimizer.default_batch_size
        parts.append(tr("batch {size}", size=size) if size else tr("all rows"))
    if run_config.schedule != "constant":
        parts.append(tr("with decay"))
    same_method_lrs = (other.lr for other in others if other.method == run_config.method)
    if not parts or any(lr != run_config.lr for lr in same_method_lrs):
        parts.append(f"lr {format_number(run_config.lr or 0)}")
    return ", ".join(parts)
