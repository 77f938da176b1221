"""Shows the symbolic and numeric Hessian, its eigenvectors and a level set of dᵀHd."""

import numpy as np

from gd_desktop.core.calculus.local_model import Eigendecomposition, project_hessian
from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import tr
from gd_desktop.core.common.number_format import format_number, format_vector
from gd_desktop.core.formula.expression import Expr
from gd_desktop.core.formula.symbolic_derivative import differentiate_and_simplify
from gd_desktop.core.objectives.base import Objective
from gd_desktop.core.sampling.plane import Plane
from gd_desktop.document.model.evaluation import PreparedProblem
from gd_desktop.ui.platform.theme import Theme
from gd_desktop.ui.rendering.canvas import Canvas
from gd_desktop.ui.rendering.layers import bind_layer
from gd_desktop.ui.rendering.legend import LegendEntry
from gd_desktop.ui.rendering.math_layout import Paragraph, Text
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.views.base.plot_overlay import OverlayLayers
from gd_desktop.ui.views.calculus.base import CalculusPlotView, bind_job, get_digits
from gd_desktop.ui.views.calculus.matrix_formatting import (
    MatrixCells,
    build_labeled_value,
    build_matrix_equation,
    truncate_name,
    typeset_matrix,
)
from gd_desktop.ui.workers.worker import JobPriority


class HessianView(CalculusPlotView):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._request_hessian = bind_job(self.create_job(), _compute_hessian)
        self._request_formulas = bind_job(self.create_job(JobPriority.TEXT), _typeset_hessian)

    def add_layers(self, frame: FrameState, layers: OverlayLayers) -> None:
        formulas = self._request_formulas(frame.prepared_problem)
        if not (result := self._request_hessian(frame.objective, self.plane, frame.record.theta)):
            return
        point, hessian, curvatures, in_plane = result
        layers.beneath.append(bind_layer(_paint_quadratic_form, point, in_plane))
        theme, digits = frame.theme, get_digits(frame)
        layers.above.append(bind_layer(_paint_eigenvalue_labels, point, in_plane, digits))
        layers.legend_entries.append(LegendEntry("line", theme.gradient, tr("equal bend, |dᵀHd|")))
        name = tr("curvature") if len(hessian) == 2 else tr("curvature in this plane")
        layers.legend_entries.append(LegendEntry("arrow", theme.text, name))
        self.show_equations(frame, _build_equations(frame, formulas, hessian, curvatures))


def _typeset_hessian(problem: PreparedProblem) -> MatrixCells | None:
    if not (function := problem.function):
        return None
    names, f = function.variables, function.formula.outputs[0]

    def get_entry(i: int, j: int) -> tuple[Expr, str]:
        x, y = truncate_name(names[i]), truncate_name(names[j])
        name = f"∂^{{2}}f/∂{x}^{{2}}" if i == j else f"∂^{{2}}f/∂{x}∂{y}"
        return differentiate_and_simplify(f, names[min(i, j)], names[max(i, j)]), name

    return typeset_matrix((len(names), len(names)), get_entry)


def _compute_hessian(
    objective: Objective, plane: Plane, theta: FloatArray
) -> tuple[FloatArray, FloatArray, Eigendecomposition, Eigendecomposition]:
    """Return `theta` projected on `plane`, the Hessian, and its eigenpairs in ℝⁿ and in `plane`."""
    hessian = objective.compute_hessian(theta)
    in_plane = Eigendecomposition.from_hessian(project_hessian(plane, hessian))
    return plane.project(theta), hessian, Eigendecomposition.from_hessian(hessian), in_plane


def _build_equations(
    frame: FrameState,
    formulas: MatrixCells | None,
    hessian: FloatArray,
    curvatures: Eigendecomposition,
) -> list[Paragraph]:
    theme, digits, eigenvalues = frame.theme, get_digits(frame), curvatures.eigenvalues
    values = None if np.isnan(eigenvalues).any() else hessian
    formulas = formulas or [["∂^{2}f/∂θ_{i}∂θ_{j}"]]
    equation = build_matrix_equation("H", formulas, values, digits, theme.text)
    if values is None:
        return [equation, [Text(tr("The Hessian is undefined at this point."), theme.bad)]]
    if len(eigenvalues) > 4:
        equation.append(Text(f"{len(eigenvalues)} × {len(eigenvalues)}", theme.muted))
        eigenvalue_text = ", …, ".join(format_number(eigenvalues[k], digits) for k in (0, -1))
    else:
        eigenvalue_text = format_vector(eigenvalues, digits)[1:-1]
    condition = format_number(curvatures.condition_number, digits)
    summary = [
        build_labeled_value(tr("Curvatures"), eigenvalue_text, theme.text, theme),
        build_labeled_value(tr("Condition number"), condition, theme.text, theme),
        Text(_describe_curvature(eigenvalues), theme.muted),
    ]
    return [equation, summary]


def _describe_curvature(curvatures: FloatArray) -> str:
    if curvatures[0] > 0:
        return tr("f bends up in every direction.")
    if curvatures[-1] < 0:
        return tr("f bends down in every direction.")
    if curvatures[0] < 0 < curvatures[-1]:
        return tr("f bends up one way and down another.")
    return tr("f does not bend along some direction.")


def _compute_semi_axes(canvas: Canvas, curvatures: Eigendecomposition) -> tuple[float, FloatArray]:
    """Return a level of |dᵀHd| whose level set fits in `canvas`, and its two semi-axes."""
    magnitudes, directions = np.abs(curvatures.eigenvalues), curvatures.eigenvectors
    pixels_per_unit = np.array([canvas.measure_pixel_length(direction) for direction in directions])
    max_lengths = 0.3 * min(canvas.width, canvas.height) / pixels_per_unit
    max_levels = magnitudes * max_lengths**2
    is_ellipse = curvatures.eigenvalues.prod() > 0
    level = max_levels.min() if is_ellipse else max(max_levels.min(), max_levels.max() / 9) / 2
    return level, directions * np.fmin(np.sqrt(level / magnitudes), max_lengths)[:, None]


def _get_eigenvalue_color(theme: Theme, curvature: float) -> str:
    return theme.bad if curvature < 0 else theme.text


def _paint_quadratic_form(
    canvas: Canvas, point: FloatArray, curvatures: Eigendecomposition
) -> None:
    level, axes = _compute_semi_axes(canvas, curvatures)
    canvas.draw_polyline(point + curvatures.compute_level_curve(level), canvas.theme.gradient, 2)
    for axis, eigenvalue in zip(axes, curvatures.eigenvalues, strict=True):
        for tip in (point + axis, point - axis):
            canvas.draw_arrow(point, tip, _get_eigenvalue_color(canvas.theme, eigenvalue), 1.6)


def _paint_eigenvalue_labels(
    canvas: Canvas, point: FloatArray, curvatures: Eigendecomposition, digits: int
) -> None:
    _, axes = _compute_semi_axes(canvas, curvatures)
    for axis, eigenvalue in zip(axes, curvatures.eigenvalues, strict=True):
        axis = axis if canvas.is_visible(point + axis, -12) else -axis
        color = _get_eigenvalue_color(canvas.theme, eigenvalue)
        canvas.draw_label(
            point + axis, format_number(eigenvalue, digits), color, axis * canvas.pixels_per_unit
        )
