"""Chooses the region of parameter space to plot."""

from collections.abc import Sequence

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.solver.result import RunResult, TerminationStatus


def get_points_to_frame(runs: Sequence[RunResult]) -> FloatArray:
    """Return the points that a plot of `runs` must contain: start, paths and any exact solution.

    A diverging run contributes only its first steps, so that it does not inflate the axes.
    """
    solver = runs[0].solver
    points = [solver.start[None]]
    if solver.objective.has_exact_solution:
        points.append(solver.objective.from_file_units(solver.objective.exact)[None])
    radius = 4 * max(np.abs(np.concatenate(points)).max(), 1.0)
    for run in runs:
        path = run.points[np.geomspace(1, len(run.points), 60).astype(int) - 1]
        first, last = solver.solver_config.sign * run.values[[0, -1]]
        if run.stop is TerminationStatus.DIVERGED or last > first or not run.stop:
            path = path[:12]
            path = path[np.abs(path - solver.start).max(axis=1) < radius / 2]
        points.append(path)
    return np.concatenate(points)


def compute_bounding_box(
    runs: Sequence[RunResult], points: FloatArray | None = None
) -> tuple[FloatArray, FloatArray]:
    """Return the low and high corners of a box with the start near its edge and the end inside.

    `points` replaces `get_points_to_frame(runs)` for a plot in other coordinates.
    """
    points = get_points_to_frame(runs) if points is None else points
    start = points[0]
    end = points[np.argmax(np.abs(points - start).sum(axis=1))]
    points = np.vstack([points, end + 0.6 * (end - start)]).clip(-1e150, 1e150)
    low, high = points.min(axis=0), points.max(axis=0)
    size, magnitude = float(np.max(high - low)), float(np.abs(start).max())
    is_stalled = size <= 0.05 * magnitude and runs[0].stop is not TerminationStatus.CONVERGED
    if is_stalled or size <= 1e-9 * magnitude + 1e-150:
        size = 6 * max(magnitude, 1.0)
    return low - 0.22 * size, high + 0.22 * size


def get_default_bounds(
    runs: Sequence[RunResult], limits: Sequence[float]
) -> tuple[FloatArray, FloatArray] | None:
    """Return the initial box for `runs`, or an example's `limits`; None for over 2 variables."""
    dimension = len(runs[0].solver.start)
    if dimension > 2:
        return None
    if len(limits) >= 2 * dimension:
        return np.array(limits[0 : 2 * dimension : 2]), np.array(limits[1 : 2 * dimension : 2])
    return compute_bounding_box(runs)
