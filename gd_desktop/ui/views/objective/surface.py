"""The rotatable 3D surface of a function of two variables, which flattens into its contours."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import Message, tr
from gd_desktop.core.sampling.camera import Camera
from gd_desktop.core.sampling.plane import Bounds2D
from gd_desktop.core.sampling.surface_mesh import SurfaceMesh, iter_surface_meshes
from gd_desktop.core.sampling.view_bounds import compute_bounding_box, get_points_to_frame
from gd_desktop.core.solver.result import RunResult
from gd_desktop.document.model import view_options
from gd_desktop.document.model.view_options import ViewOption
from gd_desktop.ui.rendering.canvas import Canvas
from gd_desktop.ui.rendering.layers import Layer, bind_layer
from gd_desktop.ui.rendering.plot import DragHandler
from gd_desktop.ui.rendering.trajectories import (
    Trajectory,
    build_trajectories,
    paint_current_points,
    paint_start,
)
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.views.base.base_view import BaseView, OverlayToggle
from gd_desktop.ui.views.base.run_layers import (
    LastResultCache,
    build_run_layers,
    create_future_steps_toggle,
    get_converged_runs,
    get_range_cache_key,
    get_variable_title,
    paint_stars,
)
from gd_desktop.ui.views.objective.surface_painter import paint_axes, paint_surface
from gd_desktop.ui.widgets.factories import create_label, create_row
from gd_desktop.ui.widgets.sliders import Slider
from gd_desktop.ui.workers.worker import Job

_DEGREES_PER_UNIT = 90
_MAX_ASPECT = 1.4  # of the floor, so that it fits the plot at any azimuth


class _SliderSpec(NamedTuple):
    title: Message
    low: int
    high: int
    option: ViewOption[float]


_SLIDERS = {
    "turn": _SliderSpec(Message("Turn"), -180, 180, view_options.AZIMUTH),
    "tilt": _SliderSpec(Message("Tilt"), 10, 90, view_options.ELEVATION),
    "flatten": _SliderSpec(Message("Flatten"), 0, 100, view_options.FLATTEN_PERCENT),
}


def _get_slider_value(frame: FrameState, name: str) -> float:
    spec = _SLIDERS[name]
    value = frame.view.get_option(spec.option)
    return min(max(value, spec.low), spec.high) if math.isfinite(value) else spec.option.default


class SurfaceView(BaseView):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.plot = self.create_plot(tr("Surface"), is_movable=False)
        self.plot.x_axis.hide()
        self.plot.y_axis.hide()
        self.plot.find_drag_handler = self._find_drag_handler
        self.box_layout.addWidget(self.plot, 1)
        controls = create_row(spacing=8)
        controls.setContentsMargins(6, 0, 6, 4)
        self.sliders: dict[str, Slider] = {}
        for name, spec in _SLIDERS.items():
            slider = self.sliders[name] = Slider(str(spec.title), partial(self._on_slide, name))
            slider.blockSignals(True)
            slider.setRange(spec.low, spec.high)
            slider.setSingleStep(5)
            slider.blockSignals(False)
            label = create_label(str(spec.title), tone="muted")
            self.figure.controls += [label, slider]
            controls.addWidget(label)
            controls.addWidget(slider, 1)
        self.box_layout.addLayout(controls)
        self.mesh: Job[SurfaceMesh] = self.create_job()
        self.camera: Camera | None = None
        self._domain = Bounds2D(-1, 1, -1, 1)
        self._points_cache, self._lift_cache = LastResultCache(), LastResultCache()
        self._screen_cache = LastResultCache()

    def get_overlay_toggles(self, frame: FrameState) -> Sequence[OverlayToggle]:
        log_toggle = OverlayToggle(view_options.LOG_SCALE, tr("Log scale for steep walls"))
        return [create_future_steps_toggle(), log_toggle]

    def show_frame(self, frame: FrameState) -> None:
        self.plot.set_theme(frame.theme)
        for name, slider in self.sliders.items():
            slider.set_value(round(_get_slider_value(frame, name)))
        if not frame.is_dragging:
            self._update_domain(frame)
        allows_log = frame.view.get_option(view_options.LOG_SCALE)
        mesh = self.mesh.submit(iter_surface_meshes, frame.objective, self._domain, allows_log)
        if not mesh or self.mesh.result_args[0] is not frame.objective:
            return
        width, depth = mesh.bounds.high - mesh.bounds.low
        azimuth, elevation, flatten_percent = (_get_slider_value(frame, name) for name in _SLIDERS)
        aspect = min(max(width / depth, 1 / _MAX_ASPECT), _MAX_ASPECT)
        self.camera = camera = Camera(azimuth, elevation, flatten_percent / 100, aspect)

        def project_points(points: Sequence[FloatArray]) -> list[FloatArray]:
            return list(camera.project(mesh.project_onto_surface(np.reshape(points, (-1, 2)))))

        names = (get_variable_title(frame, 0), get_variable_title(frame, 1))
        background = [
            bind_layer(paint_surface, mesh, camera),
            bind_layer(paint_axes, mesh, camera, names),
        ]
        lifted = self._lift_cache.get_or_compute(_lift_trajectories, frame.runs, mesh)
        trajectories = self._screen_cache.get_or_compute(
            _project_trajectories, lifted, mesh, camera
        )
        start, *positions = project_points([frame.result.start, *frame.positions])
        minima = project_points([run.point for run in get_converged_runs(frame)])
        static = [
            bind_layer(paint_stars, minima),
            bind_layer(paint_start, start, False),
            *_build_captions(frame, mesh, camera),
        ]
        dynamic = [bind_layer(paint_current_points, positions, frame.selected)]
        self.plot.set_layers(build_run_layers(frame, trajectories, background, static, dynamic))

    def _update_domain(self, frame: FrameState) -> None:
        points = self._points_cache.get_or_compute(get_points_to_frame, frame.runs)
        region = frame.view.region
        uses_region = len(region) == 4 and Bounds2D(*region).contains(points[0])

        def reset_domain() -> Bounds2D:
            self._domain = Bounds2D(*region) if uses_region else _compute_domain(frame.runs, points)
            return Bounds2D(-1.3, 1.2, -1.07, 0.98)

        if not self._domain.contains(points[:1] if uses_region else points):
            reset_domain()
        self.plot.auto_range(get_range_cache_key(frame), reset_domain, same_scale=True)

    def _on_slide(self, name: str, value: int) -> None:
        self.set_option(_SLIDERS[name].option, float(value))

    def _find_drag_handler(self, press_point: FloatArray) -> DragHandler | None:
        if not (frame := self.frame):
            return None
        azimuth, elevation, flatten_percent = (_get_slider_value(frame, name) for name in _SLIDERS)

        def rotate_camera(point: FloatArray) -> None:
            dx, dy = ((point - press_point) * _DEGREES_PER_UNIT).tolist()
            new_azimuth = (azimuth - dx + 180) % 360 - 180
            new_elevation = min(max(elevation - dy, 10.0), 90.0)
            experiment = self.session.experiment.with_option(view_options.AZIMUTH, new_azimuth)
            self.session.edit(experiment.with_option(view_options.ELEVATION, new_elevation))

        return rotate_camera if flatten_percent < 100 else None


def _compute_domain(runs: Sequence[RunResult], points: FloatArray) -> Bounds2D:
    low, high = compute_bounding_box(runs, points)
    padding = np.maximum((high - low).max() / _MAX_ASPECT - (high - low), 0) / 2
    return Bounds2D(*np.column_stack([low - padding, high + padding]).ravel().tolist())


def _lift_trajectories(runs: Sequence[RunResult], mesh: SurfaceMesh) -> list[Trajectory]:
    return build_trajectories(runs, lambda run, rows: mesh.project_onto_surface(run.points[rows]))


def _project_trajectories(
    lifted: Sequence[Trajectory], mesh: SurfaceMesh, camera: Camera
) -> list[Trajectory]:
    """Return `trajectories_3d` as `camera` sees them: faint where `mesh` occludes them."""
    trajectories = []
    for trajectory in lifted:
        points = camera.project(trajectory.points)
        is_hidden = camera.is_occluded(mesh, trajectory.points)
        if is_hidden.any():
            trajectories.append(replace(trajectory, points=points, is_faint=True))
        visible_points = np.where(is_hidden[:, None], np.nan, points)
        trajectories.append(replace(trajectory, points=visible_points))
    return trajectories


def _build_captions(frame: FrameState, mesh: SurfaceMesh, camera: Camera) -> list[Layer]:
    if not camera.height_factor:
        return []
    notes = [tr("Heights are on a log scale")] * bool(mesh.scale.log_offset)
    notes += [tr("The most extreme heights are cut off")] * mesh.scale.is_capped
    return [bind_layer(Canvas.draw_caption, note, frame.theme.muted) for note in notes]
