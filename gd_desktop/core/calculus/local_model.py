"""Local properties of f: slices, Hessian eigenvalues and the Taylor model over a plane."""

import math
from dataclasses import dataclass

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.objectives.base import Objective
from gd_desktop.core.sampling.curve import sample_curve
from gd_desktop.core.sampling.plane import Plane

_RELATIVE_TOLERANCE = 1e-11  # values this far below the largest are rounding error, shown as 0


def sample_derivatives(
    objective: Objective, left: float, right: float
) -> tuple[FloatArray, FloatArray]:
    """Return f′ and f″ from `left` to `right` as `sample_curve` rows, NaN where f is undefined."""
    subsampled = objective.get_subsampled()

    def mask_undefined(x: FloatArray, values: FloatArray) -> FloatArray:
        return np.where(np.isfinite(subsampled.compute_values(x[:, None])), values, np.nan)

    def compute_first(x: FloatArray) -> FloatArray:
        return mask_undefined(x, subsampled.compute_gradients(x[:, None])[:, 0])

    def compute_second(x: FloatArray) -> FloatArray:
        hessians = map(subsampled.compute_hessian, x[:, None])
        return mask_undefined(x, np.array([hessian[0, 0] for hessian in hessians]))

    return sample_curve(compute_first, left, right), sample_curve(compute_second, left, right, 500)


def find_positive_intervals(curve: FloatArray) -> FloatArray:
    """Return rows (start, end) of the intervals where `curve`, such as that of f″, is positive."""
    edges = np.flatnonzero(np.diff(curve[:, 1] > 0, prepend=False, append=False))
    return np.column_stack([curve[edges[::2], 0], curve[edges[1::2] - 1, 0]])


@np.errstate(all="ignore")
def has_kink(objective: Objective, x: float) -> bool:
    """Return whether f′ jumps at `x`: its two-sided difference does not shrink with distance."""
    offsets = np.array([1e-9, -1e-9, 1e-12, -1e-12]) * (abs(x) or 1.0)
    derivatives = objective.get_subsampled().compute_gradients(x + offsets[:, None])[:, 0]
    wide, narrow = np.abs(derivatives[::2] - derivatives[1::2])
    return bool(narrow > 0.9 * wide and narrow > 1e-6 * max(np.abs(derivatives).max(), 1e-6))


def sample_slice(
    objective: Objective, plane: Plane, point: FloatArray, axis: int, low: float, high: float
) -> FloatArray:
    """Return the curve of f through `point` along `axis` of `plane`, from `low` to `high`."""
    origin, direction = plane.project(point)[axis], plane.basis[axis]
    subsampled = objective.get_subsampled()
    return sample_curve(
        lambda t: subsampled.compute_values(point + np.outer(t - origin, direction)), low, high, 240
    )


def compute_directional_derivative(gradient: FloatArray, direction: FloatArray) -> float:
    """Return `gradient` · `direction`, with rounding error along a contour flushed to 0."""
    derivative = float(gradient @ direction)
    return 0.0 if abs(derivative) < _RELATIVE_TOLERANCE * np.abs(gradient).max() else derivative


@dataclass(frozen=True, eq=False)
class Eigendecomposition:
    """A Hessian's ascending eigenvalues, with one eigenvector per row. NaN if it is undefined."""

    eigenvalues: FloatArray
    eigenvectors: FloatArray

    @classmethod
    def from_hessian(cls, hessian: FloatArray) -> Eigendecomposition:
        if not np.isfinite(hessian).all():
            return cls(np.full(len(hessian), np.nan), np.full_like(hessian, np.nan))
        values, eigenvectors = np.linalg.eigh(hessian)
        values = np.where(np.abs(values) > _RELATIVE_TOLERANCE * np.abs(values).max(), values, 0.0)
        # An eigenvector's sign is arbitrary. Fixing it keeps arrows from flipping between steps.
        leading = eigenvectors[np.abs(eigenvectors).argmax(axis=0), np.arange(len(values))]
        return cls(values, (eigenvectors * np.sign(leading)).T)

    @property
    def condition_number(self) -> float:
        magnitudes = np.abs(self.eigenvalues)
        return math.inf if magnitudes.min() == 0 else float(magnitudes.max() / magnitudes.min())

    @np.errstate(all="ignore")
    def compute_level_curve(self, level: float) -> FloatArray:
        """Return the 2D offsets d with |dᵀHd| = `level`: an ellipse, hyperbolas or two lines."""
        angles = np.linspace(0, 2 * np.pi, 721)
        rays = np.column_stack([np.cos(angles), np.sin(angles)])
        if self.eigenvalues.prod() > 0:  # parametric angles also resolve a very eccentric ellipse
            return np.array(rays * np.sqrt(level / np.abs(self.eigenvalues)) @ self.eigenvectors)
        curvatures = rays**2 @ self.eigenvalues
        curvatures[1:][np.diff(np.sign(curvatures)) != 0] = np.nan  # a gap between branches
        return np.array(rays * np.sqrt(level / np.abs(curvatures))[:, None] @ self.eigenvectors)


def project_hessian(plane: Plane, hessian: FloatArray) -> FloatArray:
    """Return the restriction of `hessian` to `plane`."""
    if plane.axes:
        return hessian[np.ix_(plane.axes, plane.axes)]
    return np.asarray(plane.basis @ hessian @ plane.basis.T)


def evaluate_taylor_model(
    objective: Objective, plane: Plane, point: FloatArray, order: int, plane_points: FloatArray
) -> FloatArray:
    """Return the Taylor polynomial of `order` 1 or 2 around `point`, at `plane_points`."""
    value, gradient = objective.evaluate(point)
    offsets = plane_points - plane.project(point)
    values: FloatArray = value + offsets @ plane.project_direction(gradient)
    if order == 2:
        hessian = project_hessian(plane, objective.compute_hessian(point))
        values += (offsets @ hessian * offsets).sum(-1) / 2
    return values
