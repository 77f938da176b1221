"""Overlays the components of a step: momentum, gradient, scales, trials and Newton's model."""

from collections.abc import Sequence

import numpy as np

from gd_desktop.core.analysis.step_decomposition import (
    StepDecomposition,
    compute_quadratic_contour,
    decompose_step,
)
from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import Message, tr
from gd_desktop.core.common.number_format import format_number
from gd_desktop.core.optimizers.oracle import Trial
from gd_desktop.document.model import view_options
from gd_desktop.ui.rendering.canvas import Canvas
from gd_desktop.ui.rendering.layers import bind_layer
from gd_desktop.ui.rendering.legend import LegendEntry
from gd_desktop.ui.rendering.objective_layers import compute_arrow_scale
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.state.playback import Phase
from gd_desktop.ui.views.base.base_view import OverlayToggle
from gd_desktop.ui.views.base.contours import ContourView
from gd_desktop.ui.views.base.curve import CurveView
from gd_desktop.ui.views.base.plot_overlay import OverlayLayers, PlotOverlay
from gd_desktop.ui.views.base.step_arrows import has_next_step

_TITLES = {
    "momentum": Message("momentum"),
    "gradient": Message("gradient"),
    "decay": Message("decay"),
}
_MIN_PIXELS, _MAGNIFIED_PIXELS, _SCALE_PIXELS, _OFFSET_PIXELS = 70, 190, 48, 11
_MAX_TRIALS = 12


class _ComponentsOverlay[Host: (ContourView, CurveView)](PlotOverlay[Host]):
    def get_overlay_toggles(self, frame: FrameState) -> list[OverlayToggle]:
        return [OverlayToggle(view_options.STEP_COMPONENTS, tr("Parts of the step"))]

    def project_point(self, theta: FloatArray, value: float) -> FloatArray:
        raise NotImplementedError

    def add_scale(self, frame: FrameState, layers: OverlayLayers) -> None:
        raise NotImplementedError

    def add_quadratic(self, frame: FrameState, layers: OverlayLayers) -> None:
        raise NotImplementedError

    def add_layers(self, frame: FrameState, layers: OverlayLayers) -> None:
        is_enabled = frame.view.get_option(view_options.STEP_COMPONENTS)
        if not (is_enabled and frame.shows_phase(Phase.MOVE) and has_next_step(frame)):
            return
        parts, decomposition = frame.record.parts, decompose_step(frame.run.solver, frame.record)
        if "scale" in parts:
            self.add_scale(frame, layers)
        if "H" in parts:
            self.add_quadratic(frame, layers)
        if "trials" in parts:
            self._add_trials(frame, parts["trials"], layers)
        if decomposition.components:
            self._add_arrows(frame, decomposition, layers)
        elif not parts.keys() & {"scale", "H", "trials"}:
            note = tr("this step has only one part")
            layers.legend_entries.append(LegendEntry("none", frame.theme.muted, note))

    @np.errstate(all="ignore")
    def _add_arrows(
        self, frame: FrameState, decomposition: StepDecomposition, layers: OverlayLayers
    ) -> None:
        record, theme = frame.record, frame.theme
        thetas = np.cumsum([record.theta, *decomposition.components.values()], axis=0)
        points = np.array([self.project_point(theta, record.value) for theta in thetas])
        transform = self.view.plot.viewport_transform
        length = max(map(transform.measure_pixel_length, points - points[0]))
        factor = compute_arrow_scale(_MAGNIFIED_PIXELS, length) if length < _MIN_PIXELS else 1.0
        colors = {"momentum": theme.good, "gradient": theme.bad, "decay": theme.muted}
        magnified = points[0] + factor * (points - points[0])
        is_collinear = frame.prepared_problem.variable_count == 1
        arrow_colors = [colors[name] for name in decomposition.components]
        layers.beneath.append(bind_layer(_paint_arrows, magnified, arrow_colors, is_collinear))
        suffix = "" if factor == 1 else f" × {format_number(factor)}"
        for name in decomposition.components:
            layers.legend_entries.append(
                LegendEntry("arrow", colors[name], f"{_TITLES[name]}{suffix}")
            )
        if decomposition.looks_ahead:
            layers.above.append(bind_layer(Canvas.draw_marker, points[-1], 3, None, 6, theme.good))
            text = tr("look-ahead point, for the next ∇f")
            layers.legend_entries.append(LegendEntry(3, theme.good, text))

    def _add_trials(
        self, frame: FrameState, trials: Sequence[Trial], layers: OverlayLayers
    ) -> None:
        sign, theme = frame.run.solver.solver_config.sign, frame.theme
        recent = trials[-_MAX_TRIALS:]
        points = [self.project_point(trial.point, sign * trial.value) for trial in recent]
        origin = self.project_point(frame.record.theta, frame.record.value)
        accepted = [np.array_equal(trial.point, frame.record.parts["theta"]) for trial in recent]
        first = len(trials) - len(recent) + 1
        layers.above.append(bind_layer(_paint_trials, origin, points, accepted, first))
        layers.legend_entries.append(LegendEntry(0, theme.good, tr("trial taken")))
        if not all(accepted):
            layers.legend_entries.append(LegendEntry(0, theme.bad, tr("trial refused")))


class ContourComponentsOverlay(_ComponentsOverlay[ContourView]):
    def project_point(self, theta: FloatArray, value: float) -> FloatArray:
        return self.view.plane.project(theta)

    def add_scale(self, frame: FrameState, layers: OverlayLayers) -> None:
        if axes := self.view.plane.axes:
            scales = np.broadcast_to(frame.record.parts["scale"], frame.record.theta.shape)
            origin = self.view.plane.project(frame.record.theta)
            layers.beneath.append(bind_layer(_paint_scales, origin, scales[list(axes)]))
            x_scale, y_scale = (format_number(scales[axis], 3) for axis in axes)
            text = tr("scale {x_scale} across, {y_scale} up", x_scale=x_scale, y_scale=y_scale)
            layers.legend_entries.append(LegendEntry("line", frame.theme.accent, text))

    def add_quadratic(self, frame: FrameState, layers: OverlayLayers) -> None:
        plane, record, color = self.view.plane, frame.record, frame.theme.good
        sign = frame.run.solver.solver_config.sign
        hessian = sign * plane.basis @ record.parts["H"] @ plane.basis.T
        center, curve = compute_quadratic_contour(hessian, plane.project_direction(record.gradient))
        if len(curve):
            origin = plane.project(record.theta)
            layers.beneath.append(bind_layer(Canvas.draw_polyline, origin + curve, color, 1.8))
            layers.above.append(bind_layer(Canvas.draw_marker, origin + center, 7, color, 5))
            text = tr("contour of Newton's quadratic")
            layers.legend_entries.append(LegendEntry("line", color, text))


class CurveComponentsOverlay(_ComponentsOverlay[CurveView]):
    def project_point(self, theta: FloatArray, value: float) -> FloatArray:
        return np.array([theta[0], value])

    def add_scale(self, frame: FrameState, layers: OverlayLayers) -> None:
        scale = format_number(np.ravel(frame.record.parts["scale"])[0], 3)
        text = tr("scale {scale}", scale=scale)
        layers.legend_entries.append(LegendEntry("none", frame.theme.muted, text))

    @np.errstate(all="ignore")
    def add_quadratic(self, frame: FrameState, layers: OverlayLayers) -> None:
        record, color = frame.record, frame.theme.good
        curvature = frame.run.solver.solver_config.sign * record.parts["H"][0, 0]
        x = np.linspace(*self.view.plot.bounds[:2], 200)
        offsets = np.append(x - record.theta[0], record.parts["d"])
        values = record.value + offsets * (record.gradient[0] + curvature * offsets / 2)
        points = np.column_stack([record.theta[0] + offsets, values])
        layers.beneath.append(bind_layer(Canvas.draw_polyline, points[:-1], color, 1.8))
        layers.above.append(bind_layer(Canvas.draw_marker, points[-1], 7, color, 5))
        layers.legend_entries.append(LegendEntry("line", color, tr("Newton's parabola")))


def _paint_arrows(
    canvas: Canvas, points: FloatArray, colors: Sequence[str], is_collinear: bool
) -> None:
    """Paint arrows through `points`, tip to tail; offset vertically if `is_collinear`."""
    offset = np.array([0, -_OFFSET_PIXELS * canvas.scale * is_collinear]) / canvas.pixels_per_unit
    if not is_collinear:
        canvas.draw_polyline(points[[0, -1]], canvas.theme.text, dashed=True)
    for index, color in enumerate(colors):
        tail, tip = points[index : index + 2] + (index + 1) * offset
        canvas.draw_arrow(tail, tip, color)


def _paint_scales(canvas: Canvas, origin: FloatArray, scales: FloatArray) -> None:
    """Paint an ellipse at `origin` whose semi-axes are proportional to `scales`."""
    pixels = _SCALE_PIXELS * canvas.scale * scales / scales.max()
    semi_axes = pixels / np.abs(canvas.pixels_per_unit)
    angles = np.linspace(0, 2 * np.pi, 61)
    ellipse = origin + semi_axes * np.column_stack([np.cos(angles), np.sin(angles)])
    canvas.draw_polyline(ellipse, canvas.theme.accent, 1.2)
    canvas.draw_segments(ellipse[[[0, 30], [15, 45]]], canvas.theme.accent)


def _paint_trials(
    canvas: Canvas, origin: FloatArray, points: list[FloatArray], accepted: list[bool], first: int
) -> None:
    theme = canvas.theme
    colors = [theme.good if flag else theme.bad for flag in accepted]
    for point, color in zip(points, colors, strict=True):
        canvas.draw_polyline([origin, point], theme.muted, dashed=True)
        canvas.draw_marker(point, 0, color, 4.5)
    for number, (point, color) in enumerate(zip(points, colors, strict=True), first):
        if canvas.measure_pixel_length(point - origin) > 20:
            canvas.draw_label(point, str(number), color, towards=(1, 1))
