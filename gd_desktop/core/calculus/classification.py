"""Classifies a root of ∇f without relying on rounding noise or on the convention at a kink."""

import numpy as np

from gd_desktop.core.calculus.multistart_newton import SearchBox, equilibrate_hessians
from gd_desktop.core.common.array_types import BoolArray, FloatArray
from gd_desktop.core.objectives.base import Objective
from gd_desktop.core.objectives.curvature import (
    MAX_CURVATURE_CHANGE,
    MIN_RELATIVE_EIGENVALUE,
    CriticalPointType,
    classify_eigenvalues,
)

PERTURBATION = 1e-6  # in box widths: far above rounding, and below the spacing of distinct roots
_PERTURBATION_FACTORS = 4.0 ** np.arange(11)  # up to the size of the coordinates themselves
_MIN_SIGNAL_TO_NOISE = 10  # of the gradient, where the Hessian is sampled


def compute_perturbations(box: SearchBox, positions: FloatArray) -> FloatArray:
    """Return a small offset in a generic direction for each of `positions`, even in a huge box."""
    scales = np.minimum(1.0, np.maximum(np.abs(positions), 1 / box.width))
    return np.array(PERTURBATION * scales / np.sqrt(np.arange(1, len(box.width) + 1)))


def is_nonsmooth(objective: Objective, points: FloatArray) -> BoolArray:
    """Return whether f or ∇f of a formula `objective` jumps at each of `points`.

    The difference across a jump does not shrink with the distance.
    """
    if objective.row_count:
        return np.zeros(len(points), dtype=bool)
    direction = np.maximum(np.abs(points), 1e-6) / np.sqrt(np.arange(1, points.shape[1] + 1))
    samples = points + np.multiply.outer([[1e-14, -1e-14], [1e-11, -1e-11]], direction)
    values, gradients = objective.evaluate_many(samples)
    narrow, wide = np.abs(np.diff(np.concatenate([values[..., None], gradients], -1), axis=1)[:, 0])
    errors = objective.compute_error_bounds(samples).sum(axis=1).max(axis=0)
    return np.array(((narrow > 0.9 * wide) & (narrow > errors)).any(axis=1))


def classify_root(
    box: SearchBox, point: FloatArray, *, is_simple: bool = False
) -> CriticalPointType:
    """Return the type of the critical `point` by the second-derivative test.

    Unless the root `is_simple`, an eigenvalue counts only if it is nearly the same on both sides of
    `point`, at a distance where ∇f exceeds its rounding error.
    """
    compute_hessian = box.objective.compute_hessian
    (hessian,), (scales,) = equilibrate_hessians(compute_hessian(point)[None])
    eigenvalues, eigenvectors = np.linalg.eigh(hessian)
    magnitudes, directions = np.abs(eigenvalues), eigenvectors * scales[:, None]
    is_reliable = magnitudes > MIN_RELATIVE_EIGENVALUE * magnitudes.max()
    if not is_simple:
        offset = _find_resolvable_offset(box, point / box.width) * box.width
        for neighbor in (point + offset, point - offset):
            curvatures = (directions * (compute_hessian(neighbor) @ directions)).sum(axis=0)
            is_reliable &= np.abs(curvatures - eigenvalues) < MAX_CURVATURE_CHANGE * magnitudes
    return classify_eigenvalues(eigenvalues * is_reliable)


def _find_resolvable_offset(box: SearchBox, position: FloatArray) -> FloatArray:
    """Return the smallest trial offset from `position` at which ∇f exceeds its rounding error."""
    offsets = np.outer(_PERTURBATION_FACTORS, compute_perturbations(box, position))
    errors = box.compute_gradient_errors(position + offsets)
    is_resolved = np.abs(box.compute_gradients(position + offsets)) > _MIN_SIGNAL_TO_NOISE * errors
    return np.array(offsets[is_resolved.sum(axis=1).argmax()])
