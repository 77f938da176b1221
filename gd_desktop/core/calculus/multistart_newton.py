"""Multistart Newton iteration on ∇f = 0, inside a box scaled to unit width."""

import numpy as np

from gd_desktop.core.common.array_types import BoolArray, FloatArray, IndexArray
from gd_desktop.core.common.cancellation import check_cancelled
from gd_desktop.core.objectives.base import Objective

_UNDAMPED_ITERATIONS = 30  # Newton converges to a simple root well within this many
_MAX_ITERATIONS = 400  # the error at the root of (x¹⁰)′ falls by only a ninth per iteration
_MAX_CONVERGENCE_RATIO = 0.96  # steps that shrink more slowly than this have stalled
_MIN_DAMPING = 1 / 16  # enough for the overshoot at the root of (|x|^1.05)′
_MIN_EIGENVALUE = 1e-9  # of an equilibrated Hessian; smaller ones are finite-difference noise

# Distances, in box widths.
_MAX_STEP = 0.15  # keeps an iterate near its start, so that the starts cover the box
_MARGIN = 0.25  # an iterate may leave the box by this much and still return
_STEP_TOLERANCE = 1e-13  # a few hundred ulps
_DUPLICATE_DISTANCE = 1e-4  # slow iterates this close approach the same root


class SearchBox:
    """An objective on a box. A position is a point divided by the box's width."""

    def __init__(self, objective: Objective, low: FloatArray, high: FloatArray) -> None:
        self.objective, self.low, self.high, self.width = objective, low, high, high - low

    def compute_gradients(self, positions: FloatArray) -> FloatArray:
        """Return the gradient with respect to position at each of `positions`."""
        points = positions.reshape(-1, len(self.width)) * self.width
        return (self.objective.compute_gradients(points) * self.width).reshape(positions.shape)

    def compute_gradient_errors(self, positions: FloatArray) -> FloatArray:
        """Return bounds on the rounding error of `compute_gradients(positions)`; 0 if unknown."""
        return self.objective.compute_error_bounds(positions * self.width)[..., 1:] * self.width

    def is_gradient_zero(self, positions: FloatArray) -> BoolArray:
        """Return whether each partial derivative at `positions` is within rounding error of 0."""
        return np.abs(self.compute_gradients(positions)) <= self.compute_gradient_errors(positions)

    def estimate_hessians(self, positions: FloatArray, step_sizes: FloatArray) -> FloatArray:
        """Return the Hessian at each of `positions`, by central differences of `step_sizes`."""
        step_sizes = np.reshape(step_sizes, (-1, 1, 1))
        offsets = step_sizes * np.eye(len(self.width))
        upper, lower = self.compute_gradients(positions[:, None] + np.stack([offsets, -offsets]))
        hessians: FloatArray = (upper - lower) / (2 * step_sizes)
        return (hessians + hessians.swapaxes(1, 2)) / 2

    def contains(self, positions: FloatArray, margin: float) -> BoolArray:
        """Return whether each of `positions` is at most `margin` outside the box."""
        distances = np.abs(positions - self.low / self.width - 0.5)
        return np.array((distances <= 0.5 + margin).all(axis=1))


def equilibrate_hessians(hessians: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return `hessians` with the variables scaled to comparable curvature, and the scales."""
    hessians = np.where(np.isfinite(hessians), hessians, 0.0)
    row_norms = np.abs(hessians).max(axis=2)
    scales = 1 / np.sqrt(np.where(row_norms > 1e-290, row_norms, 1.0))
    return hessians * scales[:, :, None] * scales[:, None, :], scales


def run_newton(box: SearchBox, positions: FloatArray) -> FloatArray:
    """Return the final iterates from `positions` that stay in `box`. Not all of them are roots."""
    finished = []
    last_steps, damping = np.full_like(positions, _MAX_STEP), np.ones(len(positions))
    for iteration in range(_MAX_ITERATIONS):
        check_cancelled()
        last_sizes = np.abs(last_steps).max(axis=1)
        # Near a degenerate root the curvature changes within a step, so differences must be finer.
        spacing = np.clip(1e-2 * last_sizes, 1e-14 + 1e-11 * np.abs(positions).max(axis=1), 1e-6)
        hessians = box.estimate_hessians(positions, spacing)
        steps = compute_newton_steps(hessians, box.compute_gradients(positions))
        sizes = np.abs(steps).max(axis=1)
        is_finished = sizes <= _STEP_TOLERANCE
        if iteration >= _UNDAMPED_ITERATIONS:
            # Newton overshoots a root of infinite curvature, such as that of (x^(4/3))′.
            is_stalled = sizes > _MAX_CONVERGENCE_RATIO * last_sizes
            overshoots = ((steps * last_steps).sum(axis=1) < 0) & (damping > _MIN_DAMPING)
            damping = np.where(is_stalled & overshoots, damping / 2, damping)
            is_finished |= is_stalled & ~overshoots
        positions = positions + steps * np.minimum(damping, _MAX_STEP / sizes)[:, None]

        is_inside = box.contains(positions, _MARGIN)
        finished.append(positions[is_inside & is_finished])
        active = np.flatnonzero(is_inside & ~is_finished)
        if iteration >= _UNDAMPED_ITERATIONS:
            active = active[find_first_per_cell(positions[active], _DUPLICATE_DISTANCE)]
        positions, last_steps, damping = positions[active], steps[active], damping[active]
        if not len(positions):
            break
    return np.vstack([*finished, positions])


def find_first_per_cell(positions: FloatArray, cell_size: float) -> IndexArray:
    """Return the index of the first of `positions` in each grid cell of side `cell_size`."""
    return np.sort(np.unique(np.round(positions / cell_size) + 0.0, axis=0, return_index=True)[1])


def compute_newton_steps(hessians: FloatArray, gradients: FloatArray) -> FloatArray:
    """Return −H⁺∇f for each of `hessians` and `gradients`: no move along a null direction."""
    hessians, scales = equilibrate_hessians(hessians)
    eigenvalues, eigenvectors = np.linalg.eigh(hessians)
    components = np.einsum("pij,pi->pj", eigenvectors, gradients * scales)
    components /= np.where(np.abs(eigenvalues) > _MIN_EIGENVALUE, eigenvalues, np.inf)
    return np.asarray(-scales * np.einsum("pij,pj->pi", eigenvectors, components))
