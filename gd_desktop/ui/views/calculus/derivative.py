"""Shows a secant converging to the tangent, with plots of f′ and f″ under f."""

import math

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtWidgets import QVBoxLayout

from gd_desktop.core.calculus.local_model import (
    find_positive_intervals,
    has_kink,
    sample_derivatives,
)
from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import tr
from gd_desktop.core.common.number_format import format_number, round_significant
from gd_desktop.core.objectives.base import Objective
from gd_desktop.document.model import view_options
from gd_desktop.document.model.result_visibility import shows_derivatives
from gd_desktop.ui.platform.theme import with_alpha
from gd_desktop.ui.rendering.canvas import Canvas
from gd_desktop.ui.rendering.layers import LayerStack, bind_layer
from gd_desktop.ui.rendering.legend import LegendEntry
from gd_desktop.ui.rendering.math_layout import Fraction, Group, Math, Paragraph, Text
from gd_desktop.ui.rendering.objective_layers import paint_curve
from gd_desktop.ui.rendering.plot import Plot
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.views.base.plot_overlay import OverlayLayers
from gd_desktop.ui.views.base.run_layers import get_variable_title
from gd_desktop.ui.views.calculus.base import (
    CalculusPlotView,
    bind_job,
    compute_curve_bounds,
    compute_default_offset,
    get_digits,
    get_float_option,
    paint_handle,
)
from gd_desktop.ui.views.calculus.matrix_formatting import format_factor, truncate_name
from gd_desktop.ui.views.calculus.step_size_control import StepSizeControl
from gd_desktop.ui.workers.worker import JobPriority

_SQUARE_MARKER = 1
_MIN_LABELED_PIXELS = 40  # a shorter secant's label would overlap the start's and the slope's


class DerivativeView(CalculusPlotView):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.h_control = StepSizeControl(session, "h", view_options.DIFFERENCE_STEP)
        self.add_controls(*self.h_control.widgets)
        names = (tr("First derivative"), tr("Second derivative"))
        self.derivative_plots = [self.create_plot(name, is_movable=False) for name in names]
        self.derivative_plots[0].x_axis.hide()
        self.plot_layout.setDirection(QVBoxLayout.Direction.TopToBottom)
        for plot, stretch in zip(self.derivative_plots, (3, 5), strict=True):
            plot.setMinimumHeight(50)
            self.plot_layout.addWidget(plot, stretch)
        self._request_curves = bind_job(self.create_job(), sample_derivatives)
        self._request_secant = bind_job(self.create_job(JobPriority.FRAME), _compute_secant)

    def add_layers(self, frame: FrameState, layers: OverlayLayers) -> None:
        theme, objective, (left, right) = frame.theme, frame.objective, self.plot.bounds[:2]
        is_revealed, digits = shows_derivatives(frame.view), get_digits(frame)
        self.plot.x_axis.setVisible(not is_revealed)  # the plots share the bottom x axis
        for plot in self.derivative_plots:
            plot.setVisible(is_revealed)
        default = float(compute_default_offset(frame.result.start, self.plot.bounds)[0])
        requested = get_float_option(frame, view_options.DIFFERENCE_STEP)
        h = self.h_control.update_value(requested, default)
        curves = self._request_curves(objective, left, right)
        secant = self._request_secant(objective, frame.record.theta[0], h)
        if not (curves and secant):
            return
        endpoints, h, derivatives, is_kink = secant
        self.handle_point = endpoints[1]
        layers.beneath.append(bind_layer(_paint_secant, endpoints))
        length = self.plot.viewport_transform.measure_pixel_length(endpoints[1] - endpoints[0])
        label = "" if length < _MIN_LABELED_PIXELS * theme.scale else f"h = {format_number(h)}"
        layers.above.append(bind_layer(paint_handle, endpoints[1], theme.runs[1], label))
        layers.legend_entries.append(LegendEntry("line", theme.runs[1], tr("secant")))
        quotient = _build_difference_quotient(frame, endpoints, h)
        if not is_revealed:
            self.show_equations(frame, [quotient])
            return

        shading = bind_layer(_paint_convex_intervals, find_positive_intervals(curves[1]))
        layers.background.append(shading)
        layers.legend_entries.append(LegendEntry(_SQUARE_MARKER, theme.good, tr("convex, f″ > 0")))
        self.derivative_plots[0].configure_axes(theme, "", "f′")
        self.derivative_plots[1].configure_axes(theme, get_variable_title(frame, 0), "f″")
        for plot, curve, value in zip(self.derivative_plots, curves, derivatives, strict=True):
            _fit_bounds(plot, curve, left, right, value)
            marker = bind_layer(_paint_value, endpoints[0, 0], value, digits)
            plot.set_layers(LayerStack([shading, bind_layer(paint_curve, curve)], dynamic=[marker]))
        variable = truncate_name(objective.variables[0])
        text = f"   f′({variable}) = {format_number(derivatives[0], digits)}"
        paragraphs: list[Paragraph] = [[*quotient, Math(text, theme.gradient)]]
        if is_kink:
            note = tr("The slopes on the two sides differ, so the value of f′ only stands in.")
            paragraphs.append([Text(note, theme.bad)])
        self.show_equations(frame, paragraphs)

    def drag_handle(self, point: FloatArray) -> None:
        if self.frame and (h := round_significant(point[0] - self.frame.record.theta[0], 2)):
            self.set_option(view_options.DIFFERENCE_STEP, h)


def _compute_secant(
    objective: Objective, x: float, h: float
) -> tuple[FloatArray, float, FloatArray, bool]:
    """Return the secant's endpoints, `h`, [f′(x), f″(x)], and whether f has a kink at `x`."""
    point = np.array([x])
    value, gradient = objective.evaluate(point)
    endpoints = np.array([[x, value], [x + h, objective.evaluate(point + h)[0]]])
    derivatives = np.append(gradient, objective.compute_hessian(point))
    return endpoints, h, derivatives, has_kink(objective, x)


def _fit_bounds(plot: Plot, curve: FloatArray, left: float, right: float, value: float) -> None:
    bounds = compute_curve_bounds(curve, left, right, 0.0)
    if not bounds.bottom <= value <= bounds.top:
        bounds = compute_curve_bounds(curve, left, right, 0.0, value)
    plot.set_bounds(bounds)


def _build_difference_quotient(frame: FrameState, endpoints: FloatArray, h: float) -> Paragraph:
    theme, digits, x = frame.theme, get_digits(frame), truncate_name(frame.objective.variables[0])
    color, (f_x, f_x_plus_h) = theme.runs[1], endpoints[:, 1]
    quotient = Fraction(f"f({x} + h) − f({x})", "h", color)
    if not math.isfinite(f_x_plus_h):
        return [quotient, Text(tr("is undefined for this h."), theme.bad)]
    # Show the digits that cancel too, or a small h makes the two values look equal.
    cancelled_digits = math.log10(max(abs(f_x / (f_x_plus_h - f_x)), 1)) if f_x_plus_h != f_x else 0
    value_digits = min(digits + int(cancelled_digits), 17)
    difference = f"{format_number(f_x_plus_h, value_digits)} − {format_factor(f_x, value_digits)}"
    numeric_quotient = Fraction(difference, format_number(h, digits), color)
    result = Math(f"= {format_number((f_x_plus_h - f_x) / h, digits)}", color)
    return [quotient, Group([Math("=", color), numeric_quotient]), result]


def _paint_convex_intervals(canvas: Canvas, intervals: FloatArray) -> None:
    for interval in intervals:
        left, right = canvas.to_pixels(np.column_stack([interval, interval]))[:, 0].clip(0, 1e4)
        rect = QRectF(left, 0, right - left, canvas.height)
        canvas.painter.fillRect(rect, with_alpha(canvas.theme.good, 0.1))


def _paint_secant(canvas: Canvas, endpoints: FloatArray) -> None:
    color, direction = canvas.theme.runs[1], endpoints[1] - endpoints[0]
    if 0 < (length := canvas.measure_pixel_length(direction)) < math.inf:
        extension = direction * 0.4 * canvas.width / length
        canvas.draw_polyline([endpoints[0] - extension, endpoints[1] + extension], color, 1.8)
        corner = (endpoints[1, 0], endpoints[0, 1])
        canvas.draw_polyline([endpoints[0], corner, endpoints[1]], color, dashed=True)


def _paint_value(canvas: Canvas, x: float, y: float, digits: int) -> None:
    theme, bounds = canvas.theme, canvas.bounds
    canvas.draw_polyline([(x, bounds.bottom), (x, bounds.top)], theme.muted, dashed=True)
    canvas.draw_marker((x, y), 0, theme.gradient, 5)
    canvas.draw_label((x, y), format_number(y, digits), theme.gradient, towards=(1, 0))
