"""The contour view: the objective over a plane, with each run's trajectory."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import tr
from gd_desktop.core.common.number_format import format_number, format_vector
from gd_desktop.core.sampling.contours import ContourMap, iter_contour_maps
from gd_desktop.core.sampling.plane import Bounds2D, Plane
from gd_desktop.core.sampling.view_bounds import compute_bounding_box, get_points_to_frame
from gd_desktop.core.solver.result import RunResult
from gd_desktop.document.model import view_options
from gd_desktop.ui.rendering.canvas import Canvas
from gd_desktop.ui.rendering.layers import Layer, bind_layer
from gd_desktop.ui.rendering.legend import LegendEntry, paint_legend
from gd_desktop.ui.rendering.markers import STAR
from gd_desktop.ui.rendering.objective_layers import (
    compute_field_scale,
    paint_contours,
    paint_gradient_field,
)
from gd_desktop.ui.rendering.trajectories import (
    Trajectory,
    build_trajectories,
    paint_current_points,
    paint_start,
)
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.views.base.base_view import OverlayToggle
from gd_desktop.ui.views.base.plane_picker import get_plane
from gd_desktop.ui.views.base.plot_overlay import ObjectivePlotView, OverlayFactories
from gd_desktop.ui.views.base.run_layers import (
    LastResultCache,
    build_run_layers,
    get_converged_runs,
    get_range_cache_key,
    get_variable_title,
    paint_stars,
)
from gd_desktop.ui.workers.worker import Job


class ContourView(ObjectivePlotView):
    plot_key = "contours"

    def __init__(self, session: Session, overlays: OverlayFactories[ContourView] = ()) -> None:
        super().__init__(session, tr("Contours"), overlays)
        self.plane = Plane(np.zeros(2), np.eye(2), (0, 1))
        self.contours: Job[ContourMap] = self.create_job()
        self._drawn_range_key: object = None
        self._plane_cache, self._field_scale_cache = LastResultCache(), LastResultCache()

    @property
    def hovered_theta(self) -> FloatArray | None:
        return None if self.plot.pointer is None else self.plane.to_parameters(self.plot.pointer)

    def get_own_toggles(self, frame: FrameState) -> list[OverlayToggle]:
        equal_aspect = OverlayToggle(view_options.EQUAL_ASPECT, tr("Same scale on both axes"))
        return [_create_field_toggle(frame), equal_aspect]

    def project_start(self, frame: FrameState) -> FloatArray:
        return self.plane.project(frame.result.start)

    def compute_start(self, frame: FrameState, point: FloatArray) -> FloatArray:
        shift: FloatArray = (point - self.project_start(frame)) @ self.plane.basis
        return frame.result.start + shift

    def show_frame(self, frame: FrameState) -> None:
        plot = self.plot
        if not frame.is_dragging or len(self.plane.origin) != len(frame.result.start):
            self.plane = get_plane(frame, self._plane_cache)
        plane = self.plane
        titles = [get_variable_title(frame, axis) for axis in plane.axes or ()]
        plot.configure_axes(
            frame.theme, *titles or (tr("main direction of the path"), tr("second direction"))
        )
        if not frame.is_dragging:
            self._update_bounds(frame)
        contours = self.contours.submit(
            iter_contour_maps, frame.objective, plane, plot.bounds, plot.aspect
        )

        # Keep the previous problem on screen until the new problem's contours are ready.
        if self.contours.is_current:
            self._drawn_range_key = get_range_cache_key(frame)
        is_waiting = contours is not None and self._drawn_range_key != get_range_cache_key(frame)
        plot.setUpdatesEnabled(not is_waiting)
        if is_waiting:
            return

        overlay_layers = self.collect_overlay_layers(frame)
        background: list[Layer] = []
        if contours and overlay_layers.contour_opacity:
            background.append(bind_layer(paint_contours, contours, overlay_layers.contour_opacity))
        if contours and _create_field_toggle(frame).is_enabled(frame):
            sign = frame.run.solver.solver_config.sign
            background.append(bind_layer(paint_gradient_field, contours, sign))
            factor = self._field_scale_cache.get_or_compute(
                self._compute_field_scale, contours, plot.bounds
            )
            overlay_layers.legend_entries.insert(0, _create_field_entry(frame, factor))

        stars, star_entries = _get_stars(frame)
        trajectories = self._trajectory_cache.get_or_compute(
            _project_runs, frame.runs, plane.axes or plane
        )
        start, *current_points = plane.project(np.array([frame.result.start, *frame.positions]))
        dynamic = [
            *overlay_layers.beneath,
            bind_layer(_paint_connectors, trajectories, frame.step, current_points),
            bind_layer(paint_current_points, current_points, frame.selected),
            *overlay_layers.above,
            bind_layer(paint_start, start, frame.step == 0 and not frame.is_dragging),
            bind_layer(paint_legend, overlay_layers.legend_entries + star_entries),
            *self._build_captions(frame),
        ]
        static = [*overlay_layers.static, bind_layer(paint_stars, list(map(plane.project, stars)))]
        plot.set_layers(
            build_run_layers(
                frame, trajectories, background + overlay_layers.background, static, dynamic
            )
        )

    def _compute_field_scale(self, contours: ContourMap, bounds: Bounds2D) -> float:
        return compute_field_scale(self.plot.viewport_transform, contours)[0]

    def _update_bounds(self, frame: FrameState) -> None:
        plane = self.plane
        points = plane.project(self._framing_cache.get_or_compute(get_points_to_frame, frame.runs))
        saved_bounds = (
            frame.view.region if len(frame.view.region) == 4 and plane.axes == (0, 1) else ()
        )

        def compute_bounds() -> Bounds2D:
            if saved_bounds and Bounds2D(*saved_bounds).contains(points[0]):
                return Bounds2D(*saved_bounds)
            low, high = compute_bounding_box(frame.runs, points)
            if same_scale:
                return Bounds2D(low[0], high[0], low[1], high[1])
            return Bounds2D.from_points(
                np.vstack([points, 1.6 * points[1:] - 0.6 * points[0]]), 0.25
            )

        same_scale = frame.view.get_option(view_options.EQUAL_ASPECT)
        range_key = (get_range_cache_key(frame), plane.axes)
        self.plot.auto_range(
            range_key, compute_bounds, points[:1] if saved_bounds else points, same_scale
        )

    def _build_captions(self, frame: FrameState) -> list[Layer]:
        captions = []
        if (subsampled := frame.objective.get_subsampled()) is not frame.objective:
            text = tr("Contours from a sample of {count:,} rows", count=subsampled.row_count)
            captions.append(bind_layer(Canvas.draw_caption, text, frame.theme.muted))
        if (theta := self.hovered_theta) is not None:
            label = format_vector(self.plane.project(theta), 3)
            captions += self.build_hover_layers(frame, theta, label)
        return captions


def _create_field_toggle(frame: FrameState) -> OverlayToggle:
    option = view_options.GRADIENT_FIELD.with_default(frame.prepared_problem.fit is None)
    return OverlayToggle(option, tr("Field of arrows"))


def _create_field_entry(frame: FrameState, factor: float) -> LegendEntry:
    sign = "+" if frame.run.solver.solver_config.ascend else "−"
    text = tr("{sign}∇f × {factor}, capped", sign=sign, factor=format_number(factor))
    return LegendEntry("arrow", frame.theme.muted, text)


def _get_stars(frame: FrameState) -> tuple[list[FloatArray], list[LegendEntry]]:
    """Return the known minima to mark with a star, and their legend entries."""
    fit = frame.prepared_problem.fit
    if fit and fit.has_exact_solution and frame.is_result_visible(frame.run):
        points, label = [fit.from_file_units(fit.exact)], tr("pseudo-inverse")
    else:
        points, label = [run.point for run in get_converged_runs(frame)], tr("end")
    return points, [LegendEntry(STAR, frame.theme.star, label)] if points else []


def _project_runs(runs: Sequence[RunResult], projection: Any) -> list[Trajectory]:
    """Return `runs` projected onto a plane, or onto axes, which stay constant as a slice moves."""
    if isinstance(projection, Plane):
        return build_trajectories(runs, lambda run, rows: projection.project(run.points[rows]))
    return build_trajectories(runs, lambda run, rows: run.points[rows][:, projection])


def _paint_connectors(
    canvas: Canvas, trajectories: Sequence[Trajectory], step: int, current_points: list[FloatArray]
) -> None:
    """Join each of `trajectories` to its current point, which decimation may have skipped."""
    for trajectory, current_point in zip(trajectories, current_points, strict=True):
        end = trajectory.points[trajectory.find_row(step)]
        if math.dist(canvas.point_to_pixel(end), canvas.point_to_pixel(current_point)) > 4:
            canvas.draw_polyline([end, current_point], canvas.theme.runs[trajectory.style], 2)
