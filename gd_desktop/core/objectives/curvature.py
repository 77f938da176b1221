"""Hessian estimates, Newton directions and the second-derivative test."""

from enum import StrEnum

import numpy as np

from gd_desktop.core.common.array_types import BoolArray, FloatArray
from gd_desktop.core.objectives.base import Objective, norm, norms

MAX_HESSIAN_VARIABLES = 1000
MAX_CURVATURE_CHANGE = 0.2  # relative; at a degenerate root the change is at least 1
MIN_RELATIVE_EIGENVALUE = 1e-11  # smaller ones are rounding error of the eigendecomposition
_PROBE_RADII = np.array([1e-12, 1e-9, 1e-6, 1e-3])  # one suits a variable of any usual scale


class CriticalPointType(StrEnum):
    MINIMUM = "minimum"
    MAXIMUM = "maximum"
    SADDLE = "saddle"
    FLAT = "flat"


def _compute_scales(hessian: FloatArray) -> FloatArray:
    """Return the scales that give `hessian` a unit diagonal, so that units do not matter."""
    diagonal = np.abs(np.diag(hessian))
    return 1 / np.sqrt(np.where(diagonal > 1e-300, diagonal, 1.0))


def approximate_hessian(objective: Objective, theta: FloatArray) -> FloatArray:
    """Return the Hessian at `theta` by fourth-order central differences of the gradient."""
    step_size = 1e-4 * np.maximum(np.abs(theta), 1e-2)
    points = theta + np.multiply.outer([-2, -1, 1, 2], np.diag(step_size))
    differences = np.tensordot([1, -8, 8, -1], objective.compute_gradients(points), axes=1)
    hessian: FloatArray = differences / (12 * step_size[:, None])
    return (hessian + hessian.T) / 2


def compute_newton_direction(hessian: FloatArray, gradient: FloatArray) -> FloatArray:
    """Return d with `hessian` d = −`gradient`, and no component in the null space."""
    scale = _compute_scales(hessian)
    scaled = hessian * np.outer(scale, scale)
    if not np.isfinite(scaled).all():
        return np.full_like(gradient, np.nan)
    return -scale * np.linalg.lstsq(scaled, scale * gradient, rcond=1e-14)[0]


@np.errstate(all="ignore")
def classify_critical_point(objective: Objective, theta: FloatArray) -> CriticalPointType:
    """Return the type of the point `theta`, where ∇f is nearly 0.

    An eigenvalue counts only if it changes by under 20% over one more Newton step, which excludes
    plateaus and x³ near 0, and if it predicts the gradient, which excludes kinks and rounding.
    """
    if len(theta) > MAX_HESSIAN_VARIABLES:
        return CriticalPointType.FLAT
    hessian = objective.compute_hessian(theta)
    step = compute_newton_direction(hessian, objective.evaluate(theta)[1])
    if not np.isfinite(step).all():
        return CriticalPointType.FLAT
    scale = _compute_scales(hessian)
    curvatures, directions = np.linalg.eigh(hessian * np.outer(scale, scale))
    next_hessian = objective.compute_hessian(theta + step) * np.outer(scale, scale)
    change = np.abs(np.sum(directions * (next_hessian @ directions), axis=0) - curvatures)
    size = np.abs(curvatures)
    is_reliable = size > MIN_RELATIVE_EIGENVALUE * size.max()
    is_reliable &= change < MAX_CURVATURE_CHANGE * size
    if not objective.row_count:  # a nonlinear model's Hessian already comes from differences
        is_reliable &= _predicts_gradient(objective, theta + step, directions.T * scale, curvatures)
    return classify_eigenvalues(curvatures * is_reliable)


def classify_eigenvalues(eigenvalues: FloatArray) -> CriticalPointType:
    """Return the type of a critical point with these Hessian `eigenvalues`, 0 if unreliable."""
    if (eigenvalues > 0).all():
        return CriticalPointType.MINIMUM
    if (eigenvalues < 0).all():
        return CriticalPointType.MAXIMUM
    is_indefinite = (eigenvalues > 0).any() and (eigenvalues < 0).any()
    return CriticalPointType.SADDLE if is_indefinite else CriticalPointType.FLAT


def _predicts_gradient(
    objective: Objective, center: FloatArray, directions: FloatArray, curvatures: FloatArray
) -> BoolArray:
    """Return whether each curvature matches both one-sided differences of ∇f at some radius."""
    radii = _PROBE_RADII + 1e-12 * norm(center)
    offsets = np.multiply.outer([1, -1], radii[:, None] / norms(directions))
    gradients = objective.compute_gradients(center + offsets[..., None] * directions)
    changes = np.sum((gradients - objective.evaluate(center)[1]) * directions, axis=-1)
    matches = np.abs(changes / (offsets * curvatures) - 1) < 2 * MAX_CURVATURE_CHANGE
    return np.asarray(matches.all(axis=0).any(axis=0))


@np.errstate(all="ignore")
def compute_max_curvature(objective: Objective, theta: FloatArray) -> float:
    """Return the spectral radius of the Hessian at `theta`, or NaN if it is undefined."""
    if len(theta) <= 10:
        hessian = objective.compute_hessian(theta)
        is_finite = np.isfinite(hessian).all()
        return float(np.abs(np.linalg.eigvalsh(hessian)).max()) if is_finite else np.nan
    # Power iteration on differences of gradients avoids building a large Hessian.
    direction, size = np.random.RandomState(0).normal(size=len(theta)), 0.0
    step_size = 1e-6 * max(1.0, norm(theta))
    for _ in range(100):
        offset = direction * (step_size / norm(direction))
        upper, lower = objective.compute_gradients(np.array([theta + offset, theta - offset]))
        direction = (upper - lower) / (2 * step_size)
        previous, size = size, norm(direction)
        if not abs(size - previous) > 1e-6 * size:
            break
    return size
