"""Samples the graph of a function of one variable, with gaps at its poles and jumps."""

from collections.abc import Callable, Sequence

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.objectives.base import Objective
from gd_desktop.core.sampling.plane import Bounds2D
from gd_desktop.core.sampling.view_bounds import get_default_bounds, get_points_to_frame
from gd_desktop.core.solver.result import RunResult


@np.errstate(all="ignore")
def sample_curve(
    f: Callable[[FloatArray], FloatArray], left: float, right: float, count: int = 900
) -> FloatArray:
    """Return `count` rows (x, f(x)). (NaN, NaN) is a discontinuity; (x, NaN) is undefined."""
    x = np.linspace(left, right, count)
    y = f(x)
    y = np.where(np.isfinite(y), y, np.nan)
    changes = np.nan_to_num(np.abs(np.diff(y)))
    indices = np.argsort(changes)[-64:]
    indices = indices[changes[indices] > 0]
    # Bisection shrinks the change of a continuous f over an interval, but not that of a jump.
    low, high, f_low, f_high = x[indices], x[indices + 1], y[indices], y[indices + 1]
    for _ in range(10):
        if not len(indices):
            break
        middle = (low + high) / 2
        f_middle = f(middle)
        is_left = np.abs(f_middle - f_low) > np.abs(f_high - f_middle)
        low, f_low = np.where(is_left, low, middle), np.where(is_left, f_low, f_middle)
        high, f_high = np.where(is_left, middle, high), np.where(is_left, f_middle, f_high)
        may_jump = ~(np.abs(f_high - f_low) < 0.3 * changes[indices])
        indices = indices[may_jump]
        low, high, f_low, f_high = (array[may_jump] for array in (low, high, f_low, f_high))
    jumps = indices[~(np.abs(f_high - f_low) < 0.5 * changes[indices])]
    return np.insert(np.column_stack([x, y]), jumps + 1, np.nan, axis=0)


def sample_objective_curve(objective: Objective, left: float, right: float) -> FloatArray:
    subsampled = objective.get_subsampled()
    return sample_curve(lambda x: subsampled.compute_values(x[:, None]), left, right)


def choose_curve_bounds(runs: Sequence[RunResult], limits: Sequence[float]) -> Bounds2D:
    """Return bounds that contain `runs` and nearby values of f, but no pole. `limits` override."""
    objective, points = runs[0].solver.objective.get_subsampled(), get_points_to_frame(runs)
    if limits and not limits[0] <= points[0, 0] <= limits[1]:
        limits = ()
    if len(limits) == 4:
        return Bounds2D(*limits)
    box = get_default_bounds(runs, limits)
    assert box
    left, right = float(box[0][0]), float(box[1][0])
    samples = objective.compute_values(np.linspace(left, right, 200)[:, None])
    path_values = objective.compute_values(points[(points[:, 0] >= left) & (points[:, 0] <= right)])
    samples, path_values = samples[np.isfinite(samples)], path_values[np.isfinite(path_values)]
    values = np.append(path_values, np.percentile(samples, [10, 80]) if len(samples) else [])
    margin = 0.4 * np.ptp(values)
    nearby = samples.clip(values.min() - margin, values.max() + margin)
    values = np.append(values, nearby)
    bounds = Bounds2D.from_points(np.column_stack([values, values]), 0.13)
    return Bounds2D(left, right, bounds.bottom, bounds.top)
