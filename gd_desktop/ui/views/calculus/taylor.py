"""Shows the Taylor polynomial over the curve or the contours, and its error at an offset."""

import math
from dataclasses import dataclass

import contourpy
import numpy as np
from numpy.polynomial.polynomial import polyval
from PySide6.QtCore import QSignalBlocker

from gd_desktop.core.calculus.local_model import evaluate_taylor_model
from gd_desktop.core.calculus.taylor import MAX_ORDER, compute_taylor_coefficients
from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import Refusal, tr
from gd_desktop.core.common.number_format import format_number, format_round_trip, round_significant
from gd_desktop.core.formula.numeric_input import parse_vector
from gd_desktop.core.objectives.base import Objective
from gd_desktop.core.sampling.contours import ContourMap
from gd_desktop.core.sampling.plane import Plane
from gd_desktop.document.model import view_options
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.ui.platform.theme import with_alpha
from gd_desktop.ui.rendering.canvas import Canvas
from gd_desktop.ui.rendering.layers import bind_layer
from gd_desktop.ui.rendering.legend import LegendEntry
from gd_desktop.ui.rendering.math_layout import Box, Math, Paragraph, Text
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.views.base.contours import ContourView
from gd_desktop.ui.views.base.plot_overlay import OverlayLayers
from gd_desktop.ui.views.calculus.base import (
    CalculusPlotView,
    bind_job,
    compute_default_offset,
    get_digits,
    get_int_option,
    paint_handle,
)
from gd_desktop.ui.views.calculus.matrix_formatting import build_labeled_value, truncate_name
from gd_desktop.ui.widgets.factories import create_label
from gd_desktop.ui.widgets.line_edits import ValidatedLineEdit
from gd_desktop.ui.widgets.sliders import Slider

_GRID_SIZE = 70  # samples per axis for the polynomial's contours


@dataclass(frozen=True, eq=False)
class _TaylorResult:
    point: FloatArray
    offset: FloatArray
    coefficients: FloatArray
    """For one variable, the coefficient of each power of a. For more, the value of each term."""
    estimate: float
    actual: float


class TaylorView(CalculusPlotView):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        option = view_options.TAYLOR_ORDER
        self.order_slider = Slider(tr("Order"), lambda order: self.set_option(option, float(order)))
        self.order_slider.setPageStep(1)
        self.order_label, offset_label = create_label(), create_label(tr("Offset a"))
        self.offset_field = ValidatedLineEdit(
            session, tr("Offset a"), self._apply_offset_text, width=120
        )
        self.add_controls(self.order_label, self.order_slider, offset_label, self.offset_field)
        self._request_expansion = bind_job(self.create_job(), _evaluate_expansion)
        self._request_contours = bind_job(self.create_job(), _compute_polynomial_contours)
        self._current_point = np.zeros(2)

    def add_layers(self, frame: FrameState, layers: OverlayLayers) -> None:
        theme, objective, theta = frame.theme, frame.objective, frame.record.theta
        order, offset = self._show_order(frame), self._show_offset(frame)
        view, color = self.base_view, theme.runs[1]
        full_offset = offset @ view.plane.basis if isinstance(view, ContourView) else offset
        if not (result := self._request_expansion(objective, theta, full_offset, order)):
            return
        if isinstance(view, ContourView):
            self._current_point = point = view.plane.project(result.point)
            self.handle_point = point + view.plane.project_direction(result.offset)
            if contours := view.contours.result:
                segments = self._request_contours(objective, view.plane, theta, order, contours)
                if segments is not None:
                    layer = bind_layer(Canvas.draw_segments, segments, with_alpha(color, 0.85), 1.2)
                    layers.beneath.append(layer)
            arrow = bind_layer(Canvas.draw_arrow, point, self.handle_point, theme.text, 1.6)
            layers.beneath.append(arrow)
        else:
            self._current_point = result.point
            self.handle_point = np.array([result.point[0] + result.offset[0], result.estimate])
            layers.beneath.append(bind_layer(_paint_polynomial, result, color))
        label_side = (0, 1 if result.actual > result.estimate else -1)  # opposite the error bar
        layers.above.append(bind_layer(paint_handle, self.handle_point, color, "a", label_side))
        text = tr("Taylor, order {order}", order=order)
        layers.legend_entries.append(LegendEntry("line", color, text))
        self.show_equations(frame, _build_equations(frame, result))

    def drag_handle(self, point: FloatArray) -> None:
        offset = self.plot.snap_point(point - self._current_point)[: len(self._current_point)]
        rounded = tuple(round_significant(component, 6) + 0.0 for component in offset)
        self.set_option(view_options.TAYLOR_OFFSET, rounded)

    def _show_order(self, frame: FrameState) -> int:
        is_curve = frame.prepared_problem.variable_count == 1
        min_order = 0 if is_curve else 1
        max_order = MAX_ORDER if is_curve and frame.prepared_problem.function else 2
        order = get_int_option(frame, view_options.TAYLOR_ORDER, min_order, max_order)
        with QSignalBlocker(self.order_slider):
            self.order_slider.setMinimum(min_order)
        self.order_slider.set_value(order, max_order)
        self.order_label.setText(tr("Order {order}", order=order))
        max_width = self.order_label.fontMetrics().horizontalAdvance(tr("Order {order}", order=100))
        self.order_label.setMinimumWidth(max_width)
        return order

    def _show_offset(self, frame: FrameState) -> FloatArray:
        """Show and return the offset in plot coordinates: one number on a curve, else two."""
        start = frame.result.start
        start = self.plane.project(start) if len(start) > 1 else start
        default = compute_default_offset(start, self.plot.bounds)
        offset = np.array(frame.view.get_option(view_options.TAYLOR_OFFSET))
        is_valid = offset.shape == default.shape and bool(np.isfinite(offset).all())
        self.offset_field.set_value(", ".join(map(format_round_trip, offset)) if is_valid else "")
        self.offset_field.setPlaceholderText(", ".join(map(format_number, default)))
        return offset if is_valid else default

    def _apply_offset_text(self, experiment: Experiment, text: str) -> Experiment:
        offset = parse_vector(text, tr("Offset a")) if text.strip() else ()
        if offset and self.frame and len(offset) != min(len(self.frame.objective.variables), 2):
            raise Refusal(
                "Offset a needs one number per plotted variable, not “{text}”.", text=text
            )
        return experiment.with_option(view_options.TAYLOR_OFFSET, offset)


def _evaluate_expansion(
    objective: Objective, point: FloatArray, offset: FloatArray, order: int
) -> _TaylorResult:
    is_curve = len(point) == 1
    direction = np.ones(1) if is_curve else offset
    coefficients = compute_taylor_coefficients(objective, point, direction, order)
    estimate = float(polyval(offset[0] if is_curve else 1.0, coefficients))
    actual, _ = objective.evaluate(point + offset)
    return _TaylorResult(point, offset, coefficients, estimate, actual)


def _compute_polynomial_contours(
    objective: Objective, plane: Plane, theta: FloatArray, order: int, contours: ContourMap
) -> FloatArray:
    """Return the polynomial's contour segments at the levels of `contours`, for comparison."""
    grid = contours.bounds.build_grid(_GRID_SIZE, _GRID_SIZE)
    values = evaluate_taylor_model(objective.get_subsampled(), plane, theta, order, grid)
    generator = contourpy.contour_generator(grid[..., 0], grid[..., 1], values)
    lines = [np.asarray(line) for level in contours.levels[1:-1] for line in generator.lines(level)]
    segments = [np.stack([line[:-1], line[1:]], axis=1) for line in lines]
    return np.concatenate([np.empty((0, 2, 2)), *segments])


def _build_equations(frame: FrameState, result: _TaylorResult) -> list[Paragraph]:
    theme, digits, color = frame.theme, get_digits(frame), frame.theme.runs[1]
    if not np.isfinite(result.coefficients).all():
        return [[Text(tr("f has no derivative of this order at this point."), theme.bad)]]
    if len(result.point) == 1:
        series = [Math(f"f({truncate_name(frame.objective.variables[0])} + a) ≈", theme.text)]
        powers = ["", "·a", *(f"·a^{{{k}}}" for k in range(2, MAX_ORDER + 1))]
    else:
        quadratic_term = " + ½ a^{T}H a" * (len(result.coefficients) == 3)
        series, powers = [Math(f"f(θ + a) ≈ f(θ) + ∇f · a{quadratic_term} =", theme.text)], [""] * 3
    for k, coefficient in enumerate(result.coefficients):
        sign = "−" if coefficient < 0 else "+"
        magnitude = format_number(abs(coefficient), digits)
        term = f"{sign} {magnitude}" if k else format_number(coefficient, digits)
        series.append(Math(term + powers[k], color))

    def format_value(label: str, value: float, color: str) -> Box:
        return build_labeled_value(label, format_number(value, digits), color, theme)

    summary = [format_value(tr("Estimate"), result.estimate, color)]
    if math.isfinite(result.actual):
        summary.append(format_value(tr("Actual"), result.actual, theme.text))
        summary.append(format_value(tr("Error"), result.estimate - result.actual, theme.bad))
    else:
        summary.append(Text(tr("f is undefined at this offset."), theme.bad))
    return [series, summary]


def _paint_polynomial(canvas: Canvas, result: _TaylorResult, color: str) -> None:
    x, offset_x = np.linspace(*canvas.bounds[:2], 300), result.point[0] + result.offset[0]
    y = polyval(x - result.point[0], result.coefficients)
    canvas.draw_polyline(np.column_stack([x, y]), color, 2)
    error_bar = [(offset_x, result.estimate), (offset_x, result.actual)]
    canvas.draw_polyline(error_bar, canvas.theme.bad, 2, dashed=True)
    canvas.draw_marker((offset_x, result.actual), 0, canvas.theme.text, 4.5)
