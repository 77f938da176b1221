"""Decomposition of a step into components, by the names of its rule's intermediates."""

from typing import NamedTuple

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.objectives.base import norm
from gd_desktop.core.solver.loop import Solver
from gd_desktop.core.solver.result import StepRecord
from gd_desktop.core.solver.steppers import SolverState


class StepDecomposition(NamedTuple):
    components: dict[str, FloatArray]
    """Displacements that sum to the step, in order."""
    looks_ahead: bool = False


@np.errstate(all="ignore")
def decompose_step(solver: Solver, record: StepRecord) -> StepDecomposition:
    parts, lr = record.parts, record.lr
    step = parts["theta"] - record.theta
    tolerance = 1e-13 * (norm(record.theta) + norm(step))
    if "v" in parts:
        gradient = -lr * solver.solver_config.sign * record.batch_gradient
        # A step that differs from −lr·v is Nesterov's, which ends at the look-ahead point.
        if norm(step + lr * parts["v"]) > tolerance:
            return StepDecomposition(
                {"gradient": gradient, "momentum": step - gradient}, looks_ahead=True
            )
        return StepDecomposition({"momentum": step - gradient, "gradient": gradient})
    if "m_hat" in parts:
        zero_momentum = SolverState(record.theta, {**record.optimizer_state, "m": 0.0})
        gradient_parts = solver.array_stepper.compute_intermediates(
            zero_momentum, record.batch_value, record.batch_gradient, lr, record.step + 1
        )
        total, gradient = (-lr * parts["scale"] * item["m_hat"] for item in (parts, gradient_parts))
        decay = {"decay": step - total} if norm(step - total) > tolerance else {}
        return StepDecomposition({**decay, "momentum": total - gradient, "gradient": gradient})
    return StepDecomposition({})


@np.errstate(all="ignore")
def compute_quadratic_contour(
    hessian: FloatArray, gradient: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the center of a quadratic in two variables, and its contour through the origin.

    The contour is an ellipse, or a hyperbola with NaN separators. It is empty if `hessian` is
    singular.
    """
    curvatures, directions = np.linalg.eigh(np.nan_to_num(hessian))
    if not np.abs(curvatures).min() > 1e-12 * np.abs(curvatures).max():
        return np.full(2, np.nan), np.empty((0, 2))
    center = -directions @ (gradient @ directions / curvatures)
    angles = np.linspace(0, 2 * np.pi, 362)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    radii = np.sqrt(center @ hessian @ center / (circle**2 @ np.sign(curvatures)))
    return center, center + radii[:, None] * circle / np.sqrt(np.abs(curvatures)) @ directions.T
