"""Charts of the loss, ‖∇f‖ and each variable against the step."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PySide6.QtGui import QResizeEvent

from gd_desktop.core.common.array_types import FloatArray, IndexArray
from gd_desktop.core.common.messages import Message, tr
from gd_desktop.core.common.number_format import round_up_to_125
from gd_desktop.core.sampling.plane import Bounds2D
from gd_desktop.core.solver.result import RunResult, TerminationStatus
from gd_desktop.document.model import view_options
from gd_desktop.ui.rendering.canvas import Canvas
from gd_desktop.ui.rendering.geometry import decimate_rows
from gd_desktop.ui.rendering.layers import Layer, bind_layer
from gd_desktop.ui.rendering.legend import LegendEntry, paint_legend
from gd_desktop.ui.rendering.trajectories import Trajectory
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.views.base.base_view import BaseView
from gd_desktop.ui.views.base.run_layers import LastResultCache, build_run_layers
from gd_desktop.ui.widgets.factories import ValueComboBox

X_UNITS = {"steps": Message("step"), "epochs": Message("epoch"), "rows": Message("rows seen")}
_MAX_DECADES = 40
_MAX_BATCH_LOSSES = 700  # more points would hide the full loss curve


def compute_x_values(run: RunResult, steps: IndexArray, x_unit: str) -> FloatArray:
    """Return `steps` of `run` converted to `x_unit`, a key of `X_UNITS`."""
    if x_unit == "steps":
        return steps.astype(float)
    schedule = run.solver.step_schedule
    return schedule.count_rows_seen(steps) / (schedule.row_count if x_unit == "epochs" else 1.0)


def _build_curve(run: RunResult, style: int, values: FloatArray, x_unit: str) -> Trajectory:
    """Return the curve of `values`, one per row of `run`, without the unsampled (NaN) rows."""
    sampled_rows = (
        np.flatnonzero(~np.isnan(values)) if run.solver.step_schedule.is_stochastic else None
    )
    rows = (
        decimate_rows(len(values))
        if sampled_rows is None
        else sampled_rows[decimate_rows(len(sampled_rows))]
    )
    steps = run.recorded_steps[rows]
    points = np.column_stack([compute_x_values(run, steps, x_unit), values[rows]])
    return Trajectory(style, steps, points, has_markers=False)


class ConvergenceView(BaseView):
    """Curves over the whole run, bold up to the current step. Dragging seeks."""

    has_x_unit_box = True

    def __init__(self, session: Session, name: str) -> None:
        super().__init__(session)
        self.plot = self.create_plot(name, is_movable=False)
        self.plot.find_drag_handler = lambda point: self._seek_to_point
        self.plot.grabs_on_press = True
        self.x_axis_box = ValueComboBox(
            tr("Horizontal axis"), lambda name: self.set_option(view_options.CHART_X_AXIS, name)
        )
        self.x_axis_box.set_items({name: str(unit) for name, unit in X_UNITS.items()})
        self.x_axis_box.setParent(self)
        self.x_axis_box.setProperty("role", "quiet")
        self.box_layout.addWidget(self.plot)
        self.x_axis_box.raise_()
        self.figure.controls.append(self.x_axis_box)
        self.trajectories: list[Trajectory] = []
        self._curves_cache = LastResultCache()

    def build_curves(
        self, runs: Sequence[RunResult], selected: int, x_unit: str
    ) -> list[Trajectory]:
        raise NotImplementedError

    def build_extra_layers(self, frame: FrameState, is_log: bool) -> list[Layer]:
        """Return the layers that do not change from step to step."""
        return []

    def get_reference_level(self, frame: FrameState) -> float | None:
        """Return a y value that the axes must include, if any."""
        return None

    def show_frame(self, frame: FrameState) -> None:
        x_unit = frame.view.get_option(view_options.CHART_X_AXIS)
        is_stochastic = any(run.solver.step_schedule.is_stochastic for run in frame.runs)
        if x_unit not in X_UNITS or not is_stochastic:
            x_unit = "steps"
        self.x_axis_box.setVisible(is_stochastic and self.has_x_unit_box)
        self.x_axis_box.set_value(x_unit)
        level = self.get_reference_level(frame)
        self.trajectories, is_log, bounds = self._curves_cache.get_or_compute(
            self._compute_curves, frame.runs, frame.selected, x_unit, level
        )
        current_x = float(compute_x_values(frame.run, np.array([frame.record.step]), x_unit)[0])
        current_x = frame.step if x_unit == "steps" else current_x
        if not frame.shows_future_steps:  # the bounds must not reveal the future steps
            past_trajectories = [
                replace(trajectory, points=trajectory.points[: trajectory.find_row(frame.step) + 1])
                for trajectory in self.trajectories
            ]
            right = round_up_to_125(max(1.3 * current_x, 10))
            bounds = _compute_bounds((), past_trajectories, level, is_log)._replace(
                left=-0.02 * right, right=right
            )
        self.plot.set_theme(frame.theme)
        self.plot.x_axis.configure(frame.theme, str(X_UNITS[x_unit]), is_integer=x_unit != "epochs")
        self.plot.y_axis.configure(frame.theme, "", is_log=is_log)
        if not self.x_axis_box.isHidden():
            self._position_x_axis_box()
        if bounds != self.plot.bounds:
            self.plot.set_bounds(bounds)
        static = self.build_extra_layers(frame, is_log)
        if frame.run.solver.step_schedule.is_stochastic:
            static.insert(0, bind_layer(_paint_epochs, frame.run, x_unit))
        dynamic = [bind_layer(_paint_cursor, self.trajectories, frame.step, current_x)]
        self.plot.set_layers(build_run_layers(frame, self.trajectories, (), static, dynamic))

    def _compute_curves(
        self, runs: Sequence[RunResult], selected: int, x_unit: str, level: float | None
    ) -> tuple[list[Trajectory], bool, Bounds2D]:
        trajectories = self.build_curves(runs, selected, x_unit)
        solid = [trajectory for trajectory in trajectories if not trajectory.is_faint]
        y_values = np.concatenate([trajectory.points[:, 1] for trajectory in solid])
        is_log = self.is_log(y_values)
        if is_log:
            min_value = max(y_values[y_values > 0].min(), y_values[0] * 10.0**-_MAX_DECADES, 1e-300)
            trajectories = [_convert_to_log(trajectory, min_value) for trajectory in trajectories]
        return trajectories, is_log, _compute_bounds(runs, trajectories, level, is_log)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._position_x_axis_box()

    def _position_x_axis_box(self) -> None:
        """Place the combo box over the x axis title, which exports show instead."""
        width, height = self.x_axis_box.sizeHint().width(), round(17 * self.plot.theme.scale)
        left = (self.width() - width + round(self.plot.y_axis.maximumWidth())) // 2
        self.x_axis_box.setGeometry(left, self.height() - height, width, height)

    def is_log(self, y_values: FloatArray) -> bool:
        return bool(y_values.min() > 0 and y_values.max() > 20 * y_values.min())

    def _seek_to_point(self, point: FloatArray) -> None:
        if self.trajectories:
            trajectory = max(self.trajectories, key=lambda trajectory: trajectory.points[-1, 0])
            self.session.playback.pause()
            step = np.interp(point[0], trajectory.points[:, 0], trajectory.steps)
            self.session.playback.seek(round(step))


class LossView(ConvergenceView):
    def __init__(self, session: Session) -> None:
        super().__init__(session, tr("Loss"))
        self.figure.title = self.plot.accessibleName()

    def build_curves(
        self, runs: Sequence[RunResult], selected: int, x_unit: str
    ) -> list[Trajectory]:
        trajectories = [
            _build_curve(run, style, run.values, x_unit) for style, run in enumerate(runs)
        ]
        if (run := runs[selected]).solver.step_schedule.is_stochastic:
            batch = _build_curve(run, selected, run.batch_values, x_unit)
            stride = slice(None, None, 1 + len(batch.steps) // _MAX_BATCH_LOSSES)
            trajectories.insert(
                0, Trajectory(selected, batch.steps[stride], batch.points[stride], False, True)
            )
        return trajectories

    def build_extra_layers(self, frame: FrameState, is_log: bool) -> list[Layer]:
        if not frame.run.solver.step_schedule.is_stochastic:
            return []
        color = frame.theme.runs[frame.selected]
        entries = [
            LegendEntry("line", color, tr("all rows")),
            LegendEntry("thin", color, tr("batch")),
        ]
        return [bind_layer(paint_legend, entries, True)]


class GradientView(ConvergenceView):
    def __init__(self, session: Session) -> None:
        super().__init__(session, tr("Length of the gradient"))
        self.figure.title = self.plot.accessibleName()

    def build_curves(
        self, runs: Sequence[RunResult], selected: int, x_unit: str
    ) -> list[Trajectory]:
        return [
            _build_curve(run, style, run.gradient_norms, x_unit) for style, run in enumerate(runs)
        ]

    def is_log(self, y_values: FloatArray) -> bool:
        return bool(y_values.min() > 0)

    def get_reference_level(self, frame: FrameState) -> float:
        return frame.run.solver.solver_config.eps

    def build_extra_layers(self, frame: FrameState, is_log: bool) -> list[Layer]:
        eps = self.get_reference_level(frame)
        if is_log and not eps:
            return []
        return [bind_layer(_paint_eps, np.log10(eps) if is_log else eps)]


class VariablesView(ConvergenceView):
    """The selected run's variables. The first 8 have distinct styles."""

    has_x_unit_box = False

    def __init__(self, session: Session) -> None:
        super().__init__(session, tr("Each variable against the step"))

    def is_log(self, y_values: FloatArray) -> bool:
        return False

    def build_curves(
        self, runs: Sequence[RunResult], selected: int, x_unit: str
    ) -> list[Trajectory]:
        run = runs[selected]
        return [
            replace(_build_curve(run, index % 8, column, x_unit), is_faint=index >= 8)
            for index, column in enumerate(run.points.T[:50])
        ]

    def build_extra_layers(self, frame: FrameState, is_log: bool) -> list[Layer]:
        names = enumerate(frame.objective.labels[:8])
        entries = [LegendEntry(index, frame.theme.runs[index], name[:18]) for index, name in names]
        return [bind_layer(paint_legend, entries, True)]


def _convert_to_log(trajectory: Trajectory, min_value: float) -> Trajectory:
    points = trajectory.points.copy()
    points[:, 1] = np.log10(points[:, 1].clip(min=min_value))
    return replace(trajectory, points=points)


def _compute_bounds(
    runs: Sequence[RunResult], trajectories: list[Trajectory], level: float | None, is_log: bool
) -> Bounds2D:
    """Return bounds around `trajectories` and `level`, rounded so that small edits keep them."""
    solid = [trajectory.points for trajectory in trajectories if not trajectory.is_faint]
    has_diverged = [run.stop is TerminationStatus.DIVERGED for run in runs]
    if not is_log and len(solid) == len(runs) and not all(has_diverged):
        solid = [
            points[:1] if has_diverged[index] else points for index, points in enumerate(solid)
        ]
    if is_log:
        level = float(np.log10(level)) if level else None
    points = np.vstack([*solid, *([[0.0, level]] if level is not None else [])])
    _, _, bottom, top = Bounds2D.from_points(points, 0.04)
    if is_log and top - bottom < 1:
        bottom = top - 1
    right = max(max(trajectory.points[-1, 0] for trajectory in trajectories), 1e-9)
    x_step, y_step = round_up_to_125(right / 12), round_up_to_125((top - bottom) / 12)
    right = x_step * np.ceil(right * 1.01 / x_step)
    return Bounds2D(
        -0.02 * right, right, y_step * np.floor(bottom / y_step), y_step * np.ceil(top / y_step)
    )


def _paint_cursor(
    canvas: Canvas, trajectories: Sequence[Trajectory], step: int, current_x: float
) -> None:
    bounds = canvas.bounds
    canvas.draw_polyline([(current_x, bounds.bottom), (current_x, bounds.top)], canvas.theme.muted)
    for trajectory in trajectories:
        if not trajectory.is_faint:
            point = trajectory.points[trajectory.find_row(step)]
            canvas.draw_marker(point, trajectory.style, canvas.theme.runs[trajectory.style], 4)


def _paint_epochs(canvas: Canvas, run: RunResult, x_unit: str) -> None:
    """Paint a line at the end of each epoch of `run`, or a tick if lines would be too dense."""
    step_schedule, bounds = run.solver.step_schedule, canvas.bounds
    epoch_count = (
        step_schedule.count_rows_seen(run.recorded_steps[-1:])[0] // step_schedule.row_count
    )
    if not 0 < epoch_count <= canvas.width / 3:
        return
    epoch_indices = step_schedule.count_rows_seen(run.recorded_steps) // step_schedule.row_count
    rows = np.flatnonzero(np.diff(epoch_indices)) + 1
    x = compute_x_values(run, run.recorded_steps[rows], x_unit)
    height = (bounds.top - bounds.bottom) * (1 if epoch_count <= canvas.width / 12 else 0.03)
    ends = [(x, np.full(len(x), y)) for y in (bounds.bottom, bounds.bottom + height)]
    canvas.draw_segments(np.transpose(ends, (2, 0, 1)), canvas.theme.border)


def _paint_eps(canvas: Canvas, height: float) -> None:
    left, right = canvas.bounds[:2]
    canvas.draw_polyline([(left, height), (right, height)], canvas.theme.good, 2, dashed=True)
    canvas.draw_label((left, height), "eps", canvas.theme.good, towards=(1, -1), gap=6)
