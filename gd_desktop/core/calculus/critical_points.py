"""Numerical search for the points in a box where ∇f = 0."""

from dataclasses import dataclass

import numpy as np

from gd_desktop.core.calculus.classification import (
    PERTURBATION,
    classify_root,
    compute_perturbations,
    is_nonsmooth,
)
from gd_desktop.core.calculus.multistart_newton import (
    SearchBox,
    compute_newton_steps,
    equilibrate_hessians,
    find_first_per_cell,
    run_newton,
)
from gd_desktop.core.common.array_types import BoolArray, FloatArray
from gd_desktop.core.common.cancellation import check_cancelled
from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.objectives.base import Objective, norms
from gd_desktop.core.objectives.curvature import CriticalPointType, compute_newton_direction

MAX_SIMPLE_ROOTS = 2000  # more markers than this cannot be told apart on a plot
MAX_DEGENERATE_ROOTS = 32  # the sample size for a curve of critical points
MAX_SEARCH_VARIABLES = 50  # as many as a formula can have

# Together these keep a search to about a second.
_MAX_ROUNDS = 16
_MAX_STARTS_PER_ROUND = 768
_COST_PER_ITERATION = 20_000  # in the units of `Objective.cost`
_STARTS_PER_ROOT = 24  # with fewer starts per known root, some roots are probably missing

# Distances, in box widths.
_SIMPLE_TOLERANCE = 1e-8  # bounds the error of a simple root: about √ε
_DEGENERATE_TOLERANCE = 1e-3  # bounds the error of a degenerate root: about the fifth root of ε
_PROBE_DISTANCES = (1e-3, 1e-5, 1e-7)  # ∇f must be nonzero at one of these from a root,
_WIDE_PROBE_DISTANCES = (1e-2, 3e-2)  # or at one of these if rounding error hides it


@dataclass(frozen=True, eq=False)
class CriticalPoint:
    point: FloatArray
    value: float
    kind: CriticalPointType


@np.errstate(all="ignore")
def find_critical_points(
    objective: Objective, low: FloatArray, high: FloatArray
) -> list[CriticalPoint]:
    """Return the critical points of `objective` between `low` and `high`, sorted by point.

    The search is deterministic. It omits plateaus, kinks and jumps.
    """
    dimension = len(objective.variables)
    if dimension > MAX_SEARCH_VARIABLES:
        raise Refusal(
            "The critical point search supports at most {limit} variables, got {count}.",
            limit=MAX_SEARCH_VARIABLES,
            count=dimension,
        )
    box = SearchBox(objective, np.full(dimension, low, float), np.full(dimension, high, float))
    if (is_invalid := ~(np.isfinite(box.width) & (box.width > 0))).any():
        raise Refusal(
            "The range must run from a smaller to a larger finite number, got {low}:{high}.",
            low=f"{box.low[is_invalid][0]:g}",
            high=f"{box.high[is_invalid][0]:g}",
        )
    simple, degenerate = _find_roots(box)
    degenerate = _round_roots(box, _select_roots(box, degenerate, simple), _DEGENERATE_TOLERANCE)
    degenerate = degenerate[[_passes_newton_test(box, point) for point in degenerate]]

    simple = _round_roots(box, simple, _SIMPLE_TOLERANCE)
    results = []
    for points, is_simple in ((simple, True), (degenerate, False)):
        for point in points[~is_nonsmooth(objective, points)]:
            check_cancelled()
            kind = classify_root(box, point, is_simple=is_simple)
            results.append(CriticalPoint(point, objective.evaluate(point)[0], kind))
    return sorted(results, key=lambda result: np.round(result.point / box.width, 9).tolist())


def _find_roots(box: SearchBox) -> tuple[FloatArray, FloatArray]:
    """Return the positions of the simple and the degenerate roots, the latter by rising ‖∇f‖."""
    dimension = len(box.width)
    start_budget = _COST_PER_ITERATION / (box.objective.cost * (2 * dimension + 1))
    start_count = int(np.clip(start_budget, 8, _MAX_STARTS_PER_ROUND))
    simple = degenerate = np.empty((0, dimension))
    for round_index in range(_MAX_ROUNDS):
        starts = _generate_starts(box, round_index * start_count, start_count)
        iterates = run_newton(box, starts)
        iterates = iterates[box.contains(iterates, _SIMPLE_TOLERANCE)]
        iterates = iterates[np.argsort(norms(box.compute_gradients(iterates)))]
        iterates = iterates[find_first_per_cell(iterates, _SIMPLE_TOLERANCE)]
        roots = iterates[_are_roots(box, iterates, ~box.is_gradient_zero(starts).all(axis=0))]
        is_simple = _are_simple_roots(box, roots)
        previous_count = len(simple)
        simple = _remove_duplicates(np.vstack([simple, roots[is_simple]]))[:MAX_SIMPLE_ROOTS]
        degenerate = np.vstack([degenerate, roots[~is_simple]])
        has_enough_starts = (round_index + 1) * start_count >= _STARTS_PER_ROOT * previous_count
        if len(simple) == MAX_SIMPLE_ROOTS or (len(simple) == previous_count and has_enough_starts):
            break
    return simple, degenerate[np.argsort(norms(box.compute_gradients(degenerate)), kind="stable")]


def _generate_starts(box: SearchBox, first_index: int, count: int) -> FloatArray:
    """Return `count` positions of a low-discrepancy additive recurrence, from `first_index`."""
    dimension = len(box.width)
    ratio = 2.0
    for _ in range(40):
        ratio = (1 + ratio) ** (1 / (dimension + 1))
    strides = ratio ** -np.arange(1.0, dimension + 1)
    indices = np.arange(first_index + 1, first_index + count + 1)
    starts = box.low / box.width + (indices[:, None] * strides) % 1
    # In a wide range, the critical points of a formula tend to cluster near the origin.
    origin = np.clip(0.0, box.low, box.high) / box.width
    scales = 10 ** np.random.RandomState(first_index).uniform(-4, 0, (len(starts[::4]), 1))
    starts[::4] = origin + (starts[::4] - origin) * scales
    if dimension > 1:  # on x²y², Newton converges to the origin and misses both axes
        rows = np.arange(1, count, 16)
        axes = rows // 16 % dimension
        starts[rows, axes] = origin[axes]
    return np.array(starts)


def _are_roots(box: SearchBox, positions: FloatArray, is_active: BoolArray) -> BoolArray:
    """Return whether ∇f is much smaller at each of `positions` than on both sides of it.

    This rejects plateaus. Only the variables marked in `is_active` are tested.
    """
    directions = np.random.RandomState(0).normal(size=(3, 1, len(box.width)))
    distances = np.outer([1, -1], (*_WIDE_PROBE_DISTANCES, *_PROBE_DISTANCES))
    probes = positions + np.multiply.outer(distances, directions)
    signals = np.abs(box.compute_gradients(probes)) - box.compute_gradient_errors(probes)
    nearby = np.fmax.reduce(signals.min(axis=0), axis=1)  # indexed by distance
    residuals = np.abs(box.compute_gradients(positions))
    errors = box.compute_gradient_errors(positions)
    upper_bounds = residuals + errors
    vanishes = upper_bounds < 1e-5 * np.fmax.reduce(nearby[len(_WIDE_PROBE_DISTANCES) :])
    vanishes |= upper_bounds < 0.5 * nearby[-1]  # a root of infinite curvature
    vanishes |= (residuals < errors) & (100 * errors < np.fmax.reduce(nearby))
    is_defined = np.isfinite(box.objective.compute_values(positions * box.width))
    return np.array((vanishes | ~is_active).all(axis=1) & is_active.any() & is_defined)


def _are_simple_roots(box: SearchBox, positions: FloatArray) -> BoolArray:
    """Return whether each of `positions` is accurate, with a regular, locally constant Hessian."""
    offsets = compute_perturbations(box, positions)
    spacing = offsets.min(axis=1)
    hessians = box.estimate_hessians(positions, spacing)
    steps = np.abs(compute_newton_steps(hessians, box.compute_gradients(positions)))
    steps += np.abs(compute_newton_steps(hessians, box.compute_gradient_errors(positions)))
    scaled, scales = equilibrate_hessians(hessians)
    min_eigenvalues = np.abs(np.linalg.eigvalsh(scaled)).min(axis=1)
    nearby = box.estimate_hessians(positions + 10 * offsets, 10 * spacing)
    changes = np.abs(nearby * scales[:, :, None] * scales[:, None, :] - scaled).max(axis=(1, 2))
    is_accurate = (steps < 1e-2 * offsets).all(axis=1)
    return np.array(is_accurate & (min_eigenvalues > 1e-7) & (changes < 0.2 * min_eigenvalues))


def _passes_newton_test(box: SearchBox, point: FloatArray) -> bool:
    """Return False if the exact Hessian shows that ∇f only decays along a valley at `point`."""
    position = point / box.width
    if box.is_gradient_zero(position).all() and box.compute_gradient_errors(position).all():
        return True
    hessian, gradient = box.objective.compute_hessian(point), box.objective.evaluate(point)[1]
    step = compute_newton_direction(hessian, gradient)
    is_far = np.abs(step / box.width) > 300 * compute_perturbations(box, position)
    return not (is_far.any() or norms(gradient + hessian @ step) > 0.5 * norms(gradient))


def _remove_duplicates(positions: FloatArray) -> FloatArray:
    """Return `positions` thinned on two offset grids, as a cell boundary can split a pair."""
    for shift in (0.0, 5 * _SIMPLE_TOLERANCE):
        shifted = positions + shift + np.pi * _SIMPLE_TOLERANCE
        positions = positions[find_first_per_cell(shifted, 10 * _SIMPLE_TOLERANCE)]
    return positions


def _select_roots(box: SearchBox, candidates: FloatArray, simple_roots: FloatArray) -> FloatArray:
    """Return one position per root among the degenerate `candidates`, omitting `simple_roots`.

    Farthest-point sampling keeps an isolated root next to a curve of roots.
    """
    distances = np.full(len(candidates), np.inf)
    for root in simple_roots if len(candidates) else ():
        distances[np.abs(candidates - root).max(axis=1) < PERTURBATION] = 0
    selected: list[FloatArray] = []
    while len(selected) < MAX_DEGENERATE_ROOTS and distances.max(initial=0) > _DEGENERATE_TOLERANCE:
        check_cancelled()
        separations = np.abs(candidates - candidates[distances.argmax()]).max(axis=1)
        is_eligible = (separations <= _DEGENERATE_TOLERANCE) & (distances > _DEGENERATE_TOLERANCE)
        root = candidates[is_eligible.argmax()]  # the smallest gradient comes first
        distances = np.minimum(distances, np.abs(candidates - root).max(axis=1))
        is_same = _are_same_root(box, root, candidates)
        distances[is_same] = 0
        cluster = np.vstack([root, candidates[is_same]])
        center = (cluster.min(axis=0) + cluster.max(axis=0)) / 2
        # Rounding noise also surrounds a removable singularity, such as 0 in (1 − cos x)/x².
        value = box.objective.compute_values((center * box.width).round(2)[None])
        if np.isfinite(value) or not is_same.any():
            selected.append(center if box.is_gradient_zero(center).all() else root)
    return np.reshape(selected, (-1, len(box.width)))


def _are_same_root(box: SearchBox, root: FloatArray, candidates: FloatArray) -> BoolArray:
    """Return whether ∇f is within rounding error of 0 from `root` to each of `candidates`.

    If it remains so for half a box width, they are distinct points on a line of roots.
    """
    offsets = candidates - root
    segments = root + np.multiply.outer([0.17, 0.41, 0.62, 0.87], offsets)
    is_connected = box.is_gradient_zero(segments).all(axis=(0, 2))
    directions = offsets / np.abs(offsets).max(axis=1, keepdims=True)
    rays = root + np.multiply.outer(np.outer([1, -1], [0.05, 0.1, 0.2, 0.5]), directions)
    is_line = box.is_gradient_zero(rays).all(axis=(1, 3)).any(axis=0)
    return np.array(is_connected & ~is_line & offsets.any(axis=1))


def _round_roots(box: SearchBox, positions: FloatArray, tolerance: float) -> FloatArray:
    """Return the points at `positions` with the fewest decimals that keep ∇f as small.

    A point moves by at most half of `tolerance`. So 3e-13 becomes 0.
    """
    points = positions * box.width
    zeroed = np.where(np.abs(positions) < 1e-17, 0.0, points)
    points = np.where(np.isfinite(box.objective.compute_values(zeroed))[:, None], zeroed, points)
    best_points, best_norms = points.copy(), norms(box.objective.compute_gradients(points))
    for decimals in (12, 9, 6, 4, 2, 0):
        trial = points.round(decimals) + 0.0
        trial_norms = norms(box.objective.compute_gradients(trial))
        is_better = box.is_gradient_zero(trial / box.width).all(axis=1)
        is_better |= trial_norms <= best_norms
        is_better &= np.isfinite(box.objective.compute_values(trial))
        is_better &= (np.abs(trial - points) <= tolerance / 2 * box.width).all(axis=1)
        best_points[is_better], best_norms[is_better] = trial[is_better], trial_norms[is_better]
    return best_points
