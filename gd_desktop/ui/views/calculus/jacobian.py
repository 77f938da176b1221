"""Shows the Jacobian J of a vector-valued formula F, and the images of a grid under both."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPolygonF
from PySide6.QtWidgets import QVBoxLayout, QWidget

from gd_desktop.core.calculus.vector_function import compute_value_and_jacobian, evaluate_outputs
from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import tr
from gd_desktop.core.common.number_format import format_number, format_vector, round_significant
from gd_desktop.core.formula.expression import Expr
from gd_desktop.core.formula.formula import Formula
from gd_desktop.core.formula.symbolic_derivative import differentiate_and_simplify
from gd_desktop.core.sampling.plane import Bounds2D
from gd_desktop.document.model import view_options
from gd_desktop.ui.platform.theme import with_alpha
from gd_desktop.ui.rendering.canvas import Canvas
from gd_desktop.ui.rendering.layers import LayerStack, bind_layer
from gd_desktop.ui.rendering.math_layout import Box, Math, Paragraph, Text
from gd_desktop.ui.rendering.plot import DragHandler
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.views.base.plot_overlay import OverlayLayers
from gd_desktop.ui.views.calculus.base import (
    CalculusPlotView,
    bind_job,
    get_digits,
    get_float_option,
)
from gd_desktop.ui.views.calculus.matrix_formatting import (
    MatrixCells,
    build_matrix_equation,
    truncate_name,
    typeset_matrix,
)
from gd_desktop.ui.views.calculus.step_size_control import StepSizeControl
from gd_desktop.ui.workers.worker import JobPriority

_GRID_RADIUS, _POINTS_PER_CELL = 2, 12  # the radius is in cells


@dataclass(frozen=True, eq=False)
class _JacobianResult:
    value: FloatArray
    jacobian: FloatArray
    lattices: tuple[FloatArray, ...]
    """For ℝ² → ℝ², a lattice around the point, its image under F, and its image under J."""


class JacobianView(CalculusPlotView):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.side_control = StepSizeControl(
            session, tr("Side of the square"), view_options.SQUARE_SIDE
        )
        self.add_controls(*self.side_control.widgets)
        self.mapped_plot = self.create_plot(tr("The grid, mapped by F"), is_movable=False)
        self.linearized_plot = self.create_plot(tr("The grid, mapped by J"), is_movable=False)
        self._output_plots = QWidget()
        column = QVBoxLayout(self._output_plots)
        column.setContentsMargins(0, 0, 0, 0)
        for plot in (self.mapped_plot, self.linearized_plot):
            column.addWidget(plot)
        self.plot_layout.addWidget(self._output_plots, 9)
        self._request_jacobian = bind_job(self.create_job(), _compute_jacobian)
        self._request_formulas = bind_job(self.create_job(JobPriority.TEXT), _typeset_jacobian)

    def add_layers(self, frame: FrameState, layers: OverlayLayers) -> None:
        formula, theme = frame.prepared_problem.vector_formula, frame.theme
        assert formula
        for widget in (*self.side_control.widgets, self._output_plots):
            widget.setVisible(_is_planar_map(formula))
        bounds = self.plot.bounds
        default = round_significant((bounds.high - bounds.low).min() / 12, 1)
        requested = get_float_option(frame, view_options.SQUARE_SIDE)
        side = abs(self.side_control.update_value(requested, default))
        if _is_planar_map(formula):
            radius = (_GRID_RADIUS + 0.5) * min(side, default)
            self.expand_bounds(frame, frame.result.start + np.array([[-radius], [radius]]), 0.02)
        formulas = self._request_formulas(formula)
        if not (result := self._request_jacobian(formula, frame.record.theta, side)):
            return
        if result.lattices:
            inputs, mapped_points, linearized_points = result.lattices
            layers.contour_opacity = 0.45
            layers.beneath.append(bind_layer(_paint_grid, inputs))
            output_bounds = Bounds2D.from_points(linearized_points.reshape(-1, 2), 0.15)
            for plot, lattice, title in (
                (self.mapped_plot, mapped_points, tr("mapped by F")),
                (self.linearized_plot, linearized_points, tr("mapped by J")),
            ):
                plot.configure_axes(theme)
                plot.set_bounds(output_bounds, same_scale=True)
                caption = bind_layer(Canvas.draw_caption, title)
                plot.set_layers(LayerStack(dynamic=[bind_layer(_paint_grid, lattice), caption]))
        self.show_equations(frame, _build_equations(frame, formulas, result))

    def get_drag_handler(self, point: FloatArray) -> DragHandler | None:
        """Return a handler if `point` is near the current iterate. Dragging it moves the start."""
        if not self.frame or len(theta := self.frame.record.theta) != 2:
            return None
        return self.drag_handle if self.plot.is_near(point, theta) else None

    def drag_handle(self, point: FloatArray) -> None:
        self.session.playback.reset()
        self.move_start(self.plot.snap_point(point), merge_key=self)


def _is_planar_map(formula: Formula) -> bool:
    return len(formula.outputs) == len(formula.variables) == 2


def _typeset_jacobian(formula: Formula) -> MatrixCells:
    def get_entry(i: int, j: int) -> tuple[Expr, str]:
        x = formula.variables[j]
        name = f"∂F_{{{i + 1}}}/∂{truncate_name(x)}"
        return differentiate_and_simplify(formula.outputs[i], x), name

    return typeset_matrix((len(formula.outputs), len(formula.variables)), get_entry)


def _compute_jacobian(formula: Formula, theta: FloatArray, side: float) -> _JacobianResult:
    value, jacobian = compute_value_and_jacobian(formula, theta)
    if not _is_planar_map(formula):
        return _JacobianResult(value, jacobian, ())
    ticks = side * np.linspace(-_GRID_RADIUS, _GRID_RADIUS, 2 * _GRID_RADIUS * _POINTS_PER_CELL + 1)
    offsets = np.stack(np.meshgrid(ticks, ticks), axis=-1)
    inputs = theta + offsets
    lattices = (inputs, evaluate_outputs(formula, inputs), value + offsets @ jacobian.T)
    return _JacobianResult(value, jacobian, lattices)


def _build_equations(
    frame: FrameState, formulas: MatrixCells | None, result: _JacobianResult
) -> list[Paragraph]:
    theme, digits, (row_count, column_count) = frame.theme, get_digits(frame), result.jacobian.shape
    equation = build_matrix_equation("J", formulas, result.jacobian, digits, theme.text)
    equation.append(Text(f"{row_count} × {column_count}", theme.muted))
    summary: list[Box] = [Math(f"F = {format_vector(result.value, digits, 4)}   ", theme.text)]
    if result.lattices:
        determinant = float(np.linalg.det(result.jacobian))
        summary.append(Math(f"det J = {format_number(determinant, digits)}   ", theme.text))
        factor = format_number(abs(determinant), digits)
        note = tr("Small areas are multiplied by {factor}.", factor=factor)
    else:
        note = tr("J has a row for each output and a column for each input.")
    return [equation, [*summary, Text(note, theme.muted)]]


def _paint_grid(canvas: Canvas, lattice: FloatArray) -> None:
    """Paint `lattice` as grid lines, with one cell filled and its two basis edges colored."""
    theme, center = canvas.theme, _GRID_RADIUS * _POINTS_PER_CELL
    for lines in (lattice, lattice.swapaxes(0, 1)):
        for line in lines[::_POINTS_PER_CELL]:
            canvas.draw_polyline(line, with_alpha(theme.contour, 0.7))
    square = lattice[center : center + _POINTS_PER_CELL + 1, center : center + _POINTS_PER_CELL + 1]
    sides = [square[0], square[:, -1], square[-1, ::-1], square[::-1, 0]]
    outline = canvas.to_pixels(np.vstack(sides))
    if np.abs(outline).max() < 1e4:
        canvas.painter.setPen(Qt.PenStyle.NoPen)
        canvas.painter.setBrush(with_alpha(theme.gradient, 0.3))
        canvas.painter.drawPolygon(QPolygonF([QPointF(x, y) for x, y in outline]))
    canvas.draw_polyline(square[0], theme.runs[1], 2.6)
    canvas.draw_polyline(square[:, 0], theme.runs[2], 2.6)
    canvas.draw_marker(square[0, 0], 0, theme.accent, 5)
