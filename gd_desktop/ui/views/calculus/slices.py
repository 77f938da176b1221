"""Shows f sliced along each axis, the partial derivatives and the directional derivative."""

import math
from typing import Any, ClassVar

import numpy as np
from PySide6.QtWidgets import QVBoxLayout

from gd_desktop.core.calculus.local_model import compute_directional_derivative, sample_slice
from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import tr
from gd_desktop.core.common.number_format import format_number, format_vector
from gd_desktop.core.objectives.base import Objective
from gd_desktop.core.sampling.plane import Bounds2D, Plane
from gd_desktop.document.model import view_options
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.view_options import ViewOption
from gd_desktop.ui.platform.theme import Theme, with_alpha
from gd_desktop.ui.rendering.canvas import Canvas
from gd_desktop.ui.rendering.layers import LayerStack, bind_layer
from gd_desktop.ui.rendering.legend import LegendEntry
from gd_desktop.ui.rendering.math_layout import Math, Text
from gd_desktop.ui.rendering.objective_layers import compute_arrow_scale, paint_curve
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.views.base.plot_overlay import OverlayLayers
from gd_desktop.ui.views.base.step_arrows import paint_labeled_arrow
from gd_desktop.ui.views.calculus.base import (
    CalculusPlotView,
    bind_job,
    compute_curve_bounds,
    get_digits,
    get_float_option,
    paint_handle,
)
from gd_desktop.ui.widgets.sliders import NumberRow

_DIAL_RADIUS = 44  # pixels


class SlicesView(CalculusPlotView):
    default_options: ClassVar[tuple[ViewOption[Any], ...]] = (
        view_options.GRADIENT_FIELD.with_default(False),
        view_options.PLANE_AXES.with_default((0.0, 1.0)),
    )

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.direction_control = NumberRow(session, tr("Direction (°)"), _with_direction, (0, 360))
        self.add_controls(*self.direction_control.widgets)
        names = (tr("Cut across"), tr("Cut upwards"), tr("Slope in each direction"))
        plots = [self.create_plot(name, is_movable=False) for name in names]
        *self.slice_plots, self.directional_plot = plots
        column = QVBoxLayout()
        for plot in plots:
            plot.setMinimumHeight(60)
            column.addWidget(plot)
        self.plot_layout.addLayout(column, 7)
        self.directional_plot.find_drag_handler = lambda _: (
            lambda point: self._set_direction(point[0])
        )
        self.directional_plot.grabs_on_press = True
        self._request_slices = bind_job(self.create_job(), _compute_slices)
        self._current_point = np.zeros(2)

    def add_layers(self, frame: FrameState, layers: OverlayLayers) -> None:
        theme, plane, record, transform = (
            frame.theme,
            self.plane,
            frame.record,
            self.plot.viewport_transform,
        )
        degrees = get_float_option(frame, view_options.DIRECTION_DEGREES) % 360
        self.direction_control.set_value(degrees, None)
        direction = np.array([math.cos(math.radians(degrees)), math.sin(math.radians(degrees))])
        point, gradient = plane.project(record.theta), plane.project_direction(record.gradient)
        radius = _DIAL_RADIUS * theme.scale / transform.measure_pixel_length(direction)
        self._current_point, self.handle_point = point, point + radius * direction
        length = transform.measure_pixel_length(gradient)
        scale = compute_arrow_scale(3 * _DIAL_RADIUS * theme.scale, length)
        arrow, legend_text = scale * gradient, f"∇f × {format_number(scale)}"
        layers.contour_opacity = 0.75
        layers.beneath.append(bind_layer(_paint_components, point, arrow, self.handle_point))
        layers.above += [
            bind_layer(paint_handle, self.handle_point, theme.text, "d", direction * (1, -1)),
            bind_layer(paint_labeled_arrow, point, point + arrow, "∇f", theme.gradient),
        ]
        layers.legend_entries.append(LegendEntry("arrow", theme.gradient, legend_text))
        self._show_slices(frame)
        self._show_directional_derivative(theme, gradient, degrees)
        self._show_derivatives(frame, gradient, direction)

    def drag_handle(self, point: FloatArray) -> None:
        self._set_direction(_compute_degrees(point - self._current_point))

    def _set_direction(self, degrees: float) -> None:
        self.set_option(view_options.DIRECTION_DEGREES, float(round(degrees) % 360))

    def _show_slices(self, frame: FrameState) -> None:
        args = (frame.objective, self.plane, frame.record.theta, self.plot.bounds)
        if not (result := self._request_slices(*args)):
            return
        curves, regions, point, value, gradient = result
        for axis, name in enumerate(self.get_axis_names(frame)):
            plot, color = self.slice_plots[axis], _get_axis_colors(frame.theme)[axis]
            plot.configure_axes(frame.theme)
            plot.set_bounds(regions[axis])
            layers = [
                bind_layer(_paint_tangent, np.array([point[axis], value]), gradient[axis], color),
                bind_layer(Canvas.draw_caption, tr("f along {name}", name=name), color),
            ]
            plot.set_layers(LayerStack([bind_layer(paint_curve, curves[axis])], dynamic=layers))

    def _show_directional_derivative(
        self, theme: Theme, gradient: FloatArray, degrees: float
    ) -> None:
        max_derivative = min(math.hypot(*gradient), 1e300)
        max_derivative = max_derivative if max_derivative > 1e-300 else 1.0
        plot = self.directional_plot
        plot.configure_axes(theme)
        plot.set_bounds(Bounds2D(-25, 385, -1.5 * max_derivative, 3 * max_derivative))
        layer = bind_layer(_paint_directional_derivative, gradient, degrees)
        plot.set_layers(LayerStack(dynamic=[layer]))

    def _show_derivatives(
        self, frame: FrameState, gradient: FloatArray, direction: FloatArray
    ) -> None:
        theme, digits = frame.theme, get_digits(frame)
        parts = zip(self.get_axis_names(frame), gradient, _get_axis_colors(theme), strict=True)
        boxes = [
            Math(f"∂f/∂{x} = {format_number(value, digits)}   ", color) for x, value, color in parts
        ]
        gradient_text = format_vector(frame.record.gradient, digits, 4)
        boxes.append(Math(f"∇f = {gradient_text}", theme.gradient))
        derivative = compute_directional_derivative(gradient, direction)
        directional = f"∇f · d = {format_number(derivative, digits)}   "
        note = tr(
            "Steepest in this plane: {slope} at {degrees}°, along ∇f.",
            slope=format_number(math.hypot(*gradient), digits),
            degrees=round(_compute_degrees(gradient)),
        )
        if not gradient.any():
            note = tr("The slope is 0 in every direction of this plane.")
        summary = [Math(directional, theme.text), Text(note, theme.muted)]
        self.show_equations(frame, [boxes, summary])


def _with_direction(experiment: Experiment, degrees: float | None) -> Experiment:
    option = view_options.DIRECTION_DEGREES
    return experiment.with_option(option, option.default if degrees is None else degrees)


def _get_axis_colors(theme: Theme) -> tuple[str, str]:
    return theme.runs[1], theme.runs[2]


def _compute_degrees(vector: FloatArray) -> float:
    x, y = np.nan_to_num(vector)
    return math.degrees(math.atan2(y, x)) % 360


def _compute_slices(
    objective: Objective, plane: Plane, theta: FloatArray, bounds: Bounds2D
) -> tuple[list[FloatArray], list[Bounds2D], FloatArray, float, FloatArray]:
    curves = [
        sample_slice(objective, plane, theta, k, bounds.low[k], bounds.high[k]) for k in range(2)
    ]
    value, full_gradient = objective.get_subsampled().evaluate(theta)
    regions = [compute_curve_bounds(curve, curve[0, 0], curve[-1, 0], value) for curve in curves]
    return curves, regions, plane.project(theta), value, plane.project_direction(full_gradient)


def _paint_components(
    canvas: Canvas, point: FloatArray, arrow: FloatArray, handle: FloatArray
) -> None:
    theme, (left, right, bottom, top) = canvas.theme, canvas.bounds
    lines = ([(left, point[1]), (right, point[1])], [(point[0], bottom), (point[0], top)])
    canvas.draw_marker(point, 0, None, _DIAL_RADIUS, with_alpha(theme.text, 0.35))
    for line, component, color in zip(lines, np.diag(arrow), _get_axis_colors(theme), strict=True):
        canvas.draw_polyline(line, with_alpha(color, 0.6))
        canvas.draw_polyline([point + component, point + arrow], theme.muted, dashed=True)
        canvas.draw_arrow(point, point + component, color)
    canvas.draw_polyline([point, handle], theme.text, 1.6)
    canvas.draw_arrow(point, point + arrow, theme.gradient)


def _paint_tangent(canvas: Canvas, point: FloatArray, slope: float, color: str) -> None:
    tangent = np.array([1.0, slope])
    tangent *= 0.2 * canvas.width / canvas.measure_pixel_length(tangent)
    canvas.draw_polyline([point - tangent, point + tangent], color, 2)
    canvas.draw_marker(point, 0, color, 5)


def _paint_directional_derivative(canvas: Canvas, gradient: FloatArray, degrees: float) -> None:
    def get_curve_points(angles: FloatArray | float) -> FloatArray:
        x, y = np.cos(np.radians(angles)), np.sin(np.radians(angles))
        return np.stack([angles, gradient[0] * x + gradient[1] * y], axis=-1)

    theme, maximum = canvas.theme, get_curve_points(_compute_degrees(gradient))
    canvas.draw_polyline([(0, 0), (360, 0)], theme.border)
    canvas.draw_polyline(get_curve_points(np.linspace(0, 360, 91)), theme.contour, 2)
    canvas.draw_polyline([maximum * (1, 0), maximum], theme.gradient, dashed=True)
    canvas.draw_marker(maximum, 0, theme.gradient, 4.5)
    canvas.draw_caption(tr("slope by direction (°)"), theme.muted)
    paint_handle(canvas, get_curve_points(degrees), theme.text)
