"""The curve view: a function of one variable, with the tangent and the step."""

from collections.abc import Sequence

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import tr
from gd_desktop.core.common.number_format import format_number
from gd_desktop.core.sampling.curve import choose_curve_bounds, sample_objective_curve
from gd_desktop.core.sampling.plane import Bounds2D
from gd_desktop.core.sampling.view_bounds import get_points_to_frame
from gd_desktop.core.solver.result import RunResult
from gd_desktop.ui.rendering.canvas import Canvas
from gd_desktop.ui.rendering.layers import Layer, bind_layer
from gd_desktop.ui.rendering.legend import LegendEntry, paint_legend
from gd_desktop.ui.rendering.markers import STAR
from gd_desktop.ui.rendering.objective_layers import paint_curve
from gd_desktop.ui.rendering.trajectories import (
    Trajectory,
    build_trajectories,
    paint_current_points,
    paint_start,
)
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.state.playback import Phase
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.views.base.plot_overlay import ObjectivePlotView, OverlayFactories
from gd_desktop.ui.views.base.run_layers import (
    build_run_layers,
    get_converged_runs,
    get_range_cache_key,
    get_variable_title,
    paint_stars,
)
from gd_desktop.ui.views.base.step_arrows import format_step_label, has_next_step
from gd_desktop.ui.workers.worker import Job


class CurveView(ObjectivePlotView):
    plot_key = "curve"

    def __init__(self, session: Session, overlays: OverlayFactories[CurveView] = ()) -> None:
        super().__init__(session, tr("Curve"), overlays)
        self.curve: Job[FloatArray] = self.create_job()
        self._bounds_job: Job[Bounds2D] = self.create_job()

    @property
    def hovered_theta(self) -> FloatArray | None:
        return None if self.plot.pointer is None else self.plot.pointer[:1]

    def project_start(self, frame: FrameState) -> tuple[float, float]:
        return frame.result.start[0], frame.run.values[0]

    def compute_start(self, frame: FrameState, point: FloatArray) -> FloatArray:
        return point[:1]

    def show_frame(self, frame: FrameState) -> None:
        plot, objective = self.plot, frame.objective
        plot.configure_axes(frame.theme, get_variable_title(frame, 0), "f")
        if not frame.is_dragging:
            bounds = self._bounds_job.submit(choose_curve_bounds, frame.runs, frame.view.region)
            if not (bounds and self._bounds_job.is_current):
                return
            points = self._framing_cache.get_or_compute(get_points_to_frame, frame.runs)
            x = points[: 1 if frame.view.region else None, 0]
            required_points = np.column_stack([x, np.full(len(x), sum(plot.bounds[2:]) / 2)])
            plot.auto_range(get_range_cache_key(frame), lambda: bounds, required_points)
        curve = self.curve.submit(sample_objective_curve, objective, *plot.bounds[:2])

        overlay_layers = self.collect_overlay_layers(frame)
        trajectories = self._trajectory_cache.get_or_compute(_project_runs, frame.runs)
        current_points = [
            trajectory.points[trajectory.find_row(frame.step)] for trajectory in trajectories
        ]
        current_points[frame.selected] = np.array([frame.record.theta[0], frame.record.value])
        converged_runs = get_converged_runs(frame)
        entries = [LegendEntry("line", frame.theme.gradient, tr("tangent"))]
        entries = (
            entries * frame.shows_phase(Phase.SLOPE, Phase.TEST) + overlay_layers.legend_entries
        )
        entries += [LegendEntry(STAR, frame.theme.star, tr("end"))] * bool(converged_runs)
        is_start_labeled = frame.step == 0 and not frame.is_dragging
        dynamic = [
            *overlay_layers.beneath,
            bind_layer(_paint_step, frame),
            bind_layer(paint_current_points, current_points, frame.selected),
            bind_layer(_paint_step_labels, frame),
            *overlay_layers.above,
            bind_layer(paint_start, trajectories[0].points[0], is_start_labeled),
            bind_layer(paint_legend, entries, True),
        ]
        if (theta := self.hovered_theta) is not None:
            label = f"{objective.variables[0]} = {format_number(theta[0], 3)}"
            dynamic += self.build_hover_layers(frame, theta, label)
        background: list[Layer] = [] if curve is None else [bind_layer(paint_curve, curve)]
        stars = bind_layer(
            paint_stars, [np.array([run.point[0], run.value]) for run in converged_runs]
        )
        static = [*overlay_layers.static, stars]
        plot.set_layers(
            build_run_layers(
                frame, trajectories, overlay_layers.background + background, static, dynamic
            )
        )


def _project_runs(runs: Sequence[RunResult]) -> list[Trajectory]:
    def project_rows(run: RunResult, rows: np.ndarray) -> FloatArray:
        sampled_rows = np.flatnonzero(
            ~np.isnan(run.values)
        )  # the full loss of an SGD run is sampled
        rows = sampled_rows[sampled_rows.searchsorted(rows, side="right") - 1]
        return np.column_stack([run.points[rows, 0], run.values[rows]])

    return build_trajectories(runs, project_rows)


def _compute_tangent_ends(canvas: Canvas, frame: FrameState) -> FloatArray:
    record = frame.record
    direction = np.array([1.0, record.gradient[0]])
    direction *= 0.22 * min(canvas.width, canvas.height) / canvas.measure_pixel_length(direction)
    point = np.array([record.theta[0], record.value])
    return np.array([point - direction, point + direction])


def _paint_step(canvas: Canvas, frame: FrameState) -> None:
    record, theme = frame.record, canvas.theme
    if frame.shows_phase(Phase.SLOPE, Phase.TEST):
        canvas.draw_polyline(_compute_tangent_ends(canvas, frame), theme.gradient, 2)
    if frame.shows_phase(Phase.MOVE) and has_next_step(frame):
        tip = (record.parts["theta"][0], record.value)
        row = frame.run.get_row_index(record.step + 1)
        if frame.run.recorded_steps[row] == record.step + 1:
            canvas.draw_polyline([tip, (tip[0], frame.run.values[row])], theme.muted, dashed=True)
        canvas.draw_arrow((record.theta[0], record.value), tip, theme.text)


def _paint_step_labels(canvas: Canvas, frame: FrameState) -> None:
    record, theme = frame.record, canvas.theme
    if frame.shows_phase(Phase.MOVE) and has_next_step(frame):
        tip = np.array([record.parts["theta"][0], record.value])
        shift = tip[0] - record.theta[0]
        if canvas.measure_pixel_length(np.array([shift, 0])) > 10:
            text = f"{format_step_label(frame, 'f′')} = {format_number(shift, frame.view.digits)}"
            canvas.draw_label(tip, text, theme.text, towards=(np.sign(shift), -0.5), gap=5)
    if frame.shows_phase(Phase.SLOPE, Phase.TEST):
        ends = _compute_tangent_ends(canvas, frame)
        visible_ends = filter(canvas.is_visible, ends[np.argsort(ends[:, 1])])
        end = next(visible_ends, ends.mean(0))
        text = tr("slope f′ = {slope}", slope=format_number(record.gradient[0], frame.view.digits))
        canvas.draw_label(end, text, theme.gradient, towards=(np.sign(record.gradient[0]), 0.6))
