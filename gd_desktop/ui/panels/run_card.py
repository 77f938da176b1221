"""A run's card: its optimizer, controls, verdict and suggested fix."""

from dataclasses import replace

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent

from gd_desktop.core.common.messages import tr
from gd_desktop.core.common.number_format import format_number
from gd_desktop.core.solver.config import RunConfig
from gd_desktop.core.solver.result import RunResult
from gd_desktop.document.model.result_visibility import shows_suggested_fixes
from gd_desktop.ui.panels.optimizer_picker import OptimizerPicker
from gd_desktop.ui.panels.run_controls import RunControls
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.widgets.factories import (
    Card,
    FastLabel,
    RunMarker,
    create_button,
    create_close_button,
    create_label,
    create_row,
    set_style_property,
)

_MAX_EXPANDED, _MAX_EXPANDED_WITH_DATA = 3, 2
"""With more runs than this, only the selected one shows its controls."""


class RunCard(Card):
    def __init__(self, session: Session, index: int) -> None:
        super().__init__(spacing=4)
        self._session, self.index = session, index
        self.marker = RunMarker()
        self.optimizer_picker = OptimizerPicker(session, index)
        self.summary_label = FastLabel()
        self.summary_label.setMinimumHeight(self.fontMetrics().height())
        self.badge_label = create_label()
        tooltip = tr("More settings: the lr schedule, and changes in mid-run")
        self.expand_button = create_button("⋯", self._toggle_advanced, role="quiet", name=tooltip)
        self.expand_button.setCheckable(True)
        self.remove_button = create_close_button(tr("Remove this run"), self._remove_run)
        buttons = (self.expand_button, self.remove_button)
        titles = (self.marker, (self.optimizer_picker, 1), (self.summary_label, 1))
        heading = create_row(*titles, self.badge_label, *buttons, spacing=2)

        self.controls = RunControls(session, index)
        self.lr_row, self.hyperparameter_rows = (
            self.controls.lr_row,
            self.controls.hyperparameter_rows,
        )
        self.verdict_label = create_label(wraps=True)
        self.fix_button = create_button("", self._apply_fix)
        self.add_items(heading, self.controls, self.verdict_label, self.fix_button)
        for control in (
            self.optimizer_picker,
            *self.lr_row.widgets[1:],
            *self.controls.batch_row.widgets[1:],
        ):
            control.installEventFilter(self)

    @property
    def run(self) -> RunResult | None:
        """The latest result of this card's run, unless the experiment has since been refused."""
        frame = self._session.evaluation.frame
        if not frame or self._session.evaluation.refusal or self.index >= len(frame.runs):
            return None
        return frame.runs[self.index]

    def update_from_session(self) -> None:
        experiment = self._session.experiment
        run_config, is_selected = experiment.runs[self.index], experiment.selected == self.index
        max_expanded = _MAX_EXPANDED_WITH_DATA if experiment.data else _MAX_EXPANDED
        is_expanded = is_selected or len(experiment.runs) <= max_expanded
        set_style_property(self, "selected", is_selected and len(experiment.runs) > 1)
        self.box_layout.setContentsMargins(*(9, 6, 7, 7) if is_expanded else (9, 1, 9, 1))
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus if is_expanded else Qt.FocusPolicy.TabFocus)
        self.marker.set_run_style(self.index, self._session.evaluation.theme.runs[self.index])
        self.optimizer_picker.set_optimizer(run_config.optimizer)
        self.remove_button.setVisible(len(experiment.runs) > 1 and is_expanded)
        for widget in (self.optimizer_picker, self.expand_button, self.controls):
            widget.setVisible(is_expanded)
        self.expand_button.setChecked(is_selected and self.expand_button.isChecked())
        solver = self.run.solver if self.run else None
        self.controls.update_from_session(
            solver.step_schedule if solver else None, is_selected, self.expand_button.isChecked()
        )
        lr = run_config.lr or (solver.run_config.lr if solver else None)
        self.summary_label.set_text(_format_summary(run_config, lr))
        self.summary_label.setVisible(not is_expanded)
        self.setAccessibleName(self.summary_label.text)
        self.update_verdict()

    def _toggle_advanced(self) -> None:
        self.select()
        self.update_from_session()

    def update_verdict(self) -> None:
        evaluation = self._session.evaluation
        run, frame, diagnosis = self.run, evaluation.frame, evaluation.diagnosis
        is_visible = bool(run and frame and frame.is_result_visible(run))
        verdict = diagnosis.get_verdict(run) if run and is_visible else None
        is_expanded = not self.controls.isHidden()
        self.verdict_label.setVisible(is_expanded and is_visible)
        if diagnosis.has_invalid_input:
            self._show_status(tr("Waiting for a valid value…"), "…", "muted")
        elif run and not run.stop:
            self._show_status(tr("Computing… step {step:,}", step=run.steps), "…", "muted")
        elif run and verdict:
            badges = {"good": f"✓ {run.steps:,}", "bad": "✗", "muted": f"{run.steps:,}"}
            self._show_status(str(verdict.message), badges[verdict.tone], verdict.tone)
        self.badge_label.setVisible(is_visible and not is_expanded)
        shows_fix = verdict and is_expanded and shows_suggested_fixes(self._session.experiment.view)
        fix = diagnosis.suggested_fixes.get(run) if run and shows_fix else None
        self.fix_button.setVisible(fix is not None)
        if fix:
            self.fix_button.setText(str(fix.label))
            self.fix_button.setAccessibleName(str(fix.label))

    def _show_status(self, text: str, badge: str, tone: str) -> None:
        """Show `text` on the expanded card, and `badge` on the collapsed one."""
        self.verdict_label.setText(text)
        self.badge_label.setText(badge)
        self.badge_label.setToolTip(text)
        for label in (self.verdict_label, self.badge_label):
            set_style_property(label, "tone", tone)

    def _remove_run(self) -> None:
        self._session.edit(self._session.experiment.without_run(self.index))

    def _apply_fix(self) -> None:
        if self.run and (fix := self._session.evaluation.diagnosis.suggested_fixes.get(self.run)):
            self._session.edit(replace(fix.experiment, view=self._session.experiment.view))

    def select(self) -> None:
        self._session.edit(self._session.experiment.with_view(selected=self.index))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.select()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.hasFocus() and event.key() in (Qt.Key.Key_Space, Qt.Key.Key_Return):
            self.select()
            self.optimizer_picker.setFocus()
        else:
            super().keyPressEvent(event)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.MouseButtonRelease, QEvent.Type.KeyPress):
            self.select()
        return False


def _format_summary(run_config: RunConfig, lr: float | None) -> str:
    parts = [str(run_config.optimizer.title)]
    if run_config.batch and run_config.method in ("gd", "sgd"):  # the batch size identifies these
        parts = [tr("Batch {size:,}", size=run_config.batch)]
    elif run_config.batch:
        parts.append(tr("batch {size:,}", size=run_config.batch))
    if lr:
        is_constant = run_config.schedule == "constant" and not run_config.changes
        parts.append(f"lr {format_number(lr)}" if is_constant else f"lr {format_number(lr)}…")
    return ", ".join(parts)
