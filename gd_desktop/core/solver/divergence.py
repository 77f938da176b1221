"""Distinguishes divergence from overshoot, and from leaving the domain.

The loop continues until it overflows or reaches its limit, so a run that recovers is never stopped.
Only then is a diverged run truncated to the step that passed the divergence threshold.
"""

import numpy as np

from gd_desktop.core.common.array_types import BoolArray, FloatArray
from gd_desktop.core.objectives.base import Objective
from gd_desktop.core.solver.result import RunResult, TerminationStatus

_DIVERGENCE_FACTOR = 1e8  # bounds the change in f over its initial scale: half a float's digits
_MIN_TREND_STEPS = 100  # a shorter run may still be in its transient


def classify_nonfinite(objective: Objective, theta: FloatArray) -> TerminationStatus:
    """Return DIVERGED if `theta` or f there overflows, and UNDEFINED for any other NaN or inf."""
    overflows = not np.isnan(theta).any() and (np.isinf(theta).any() or objective.overflows(theta))
    return TerminationStatus.DIVERGED if overflows else TerminationStatus.UNDEFINED


def exceeds_divergence_threshold(
    values: FloatArray, first_value: FloatArray, first_gradient_norm: FloatArray
) -> BoolArray:
    """Return where `values` differ from `first_value` by over 10⁸ times the initial scale of f."""
    scale = np.maximum(np.abs(first_value), np.clip(first_gradient_norm, 1.0, 1e300))
    return np.asarray(np.abs(values - first_value) > _DIVERGENCE_FACTOR * scale)


@np.errstate(all="ignore")
def classify_termination(run: RunResult) -> tuple[TerminationStatus, int]:
    """Return the final status of the ended `run`, and the number of its rows to keep."""
    assert run.stop
    if run.stop is TerminationStatus.CONVERGED:
        return run.stop, len(run.recorded_steps)
    sampled_rows = np.flatnonzero(~np.isnan(run.values))
    values = run.solver.solver_config.sign * run.values[sampled_rows]
    is_large = exceeds_divergence_threshold(values, values[0], run.gradient_norms[0])
    last_bounded = int(np.flatnonzero(~is_large)[-1])
    is_far = last_bounded < len(values) - 1
    if run.stop is TerminationStatus.DIVERGED:
        diverges = True
    elif run.stop is TerminationStatus.UNDEFINED:
        diverges = is_far and abs(values[-1]) > 1e100  # as when inf − inf gives NaN
    elif values[-1] > values[0]:
        if stall_index := _find_stall_index(values):
            return TerminationStatus.DIVERGED, int(sampled_rows[stall_index]) + 1
        diverges = _is_increasing(values, is_far)
    elif is_far and (
        values[-1] < -1e100 or run.gradient_norms[-1] > _DIVERGENCE_FACTOR * run.gradient_norms[0]
    ):
        diverges = True  # at a pole, or so low that the optimizer's own arithmetic overflowed
    else:
        diverges = (is_far or run.steps >= _MIN_TREND_STEPS) and is_unbounded_below(run)
    if diverges and is_far:
        return TerminationStatus.DIVERGED, int(sampled_rows[last_bounded + 1]) + 1
    return TerminationStatus.DIVERGED if diverges else run.stop, len(run.recorded_steps)


def _find_stall_index(values: FloatArray) -> int:
    """Return the index of a large increase in `values` after which they are constant, or 0."""
    peak_index = int(values.argmax())
    has_jumped = values[peak_index] - values[0] > 1e3 * max(abs(values[0]), 1.0)
    has_stalled = peak_index + 2 < len(values) and np.ptp(values[peak_index:]) == 0
    return peak_index if has_jumped and has_stalled else 0


def _is_increasing(values: FloatArray, is_far: bool) -> bool:
    """Return whether the peaks of `values` accelerate, or, if `is_far`, are not recovering."""
    if len(values) < 8:
        return is_far and bool(values[-1] == values.max())
    peaks = np.array([part.max() for part in np.array_split(values, 8)])
    if is_far:
        is_recovering = np.all(np.diff(peaks[-3:]) < -0.1 * np.abs(peaks[-2:]))
        return not is_recovering
    increases = np.diff(peaks[2:])
    is_accelerating = increases[0] > 0 and np.all(increases[1:] > 1.05 * increases[:-1])
    has_doubled = peaks[-1] - values[0] > abs(values[0])
    return len(values) >= _MIN_TREND_STEPS and bool(is_accelerating and has_doubled)


@np.errstate(all="ignore")
def is_unbounded_below(run: RunResult) -> bool:
    """Return whether f keeps decreasing at doubling distances along the direction of `run`."""
    objective, sign = run.solver.objective, run.solver.solver_config.sign
    if objective.row_count and sign > 0:
        return False  # no loss is below 0
    displacement = run.point - run.points[run.get_row_index(run.steps // 2)]
    # Extrapolation would magnify the residual motion of a variable that has converged.
    is_converged = np.abs(displacement) < 1e-3 * np.abs(displacement).max()
    # The ray must reach past any minimum, even if the run has moved by only 1e-100.
    displacement = displacement * max(1.0, 1e-9 / (np.abs(displacement).max() or 1.0))
    for direction in (displacement, np.where(is_converged, 0.0, displacement)):
        if _has_stationary_point(run, direction):
            continue
        ray = run.point + np.outer(2.0 ** np.arange(200), direction)
        values = sign * objective.get_subsampled().compute_values(ray)
        decreases = -np.diff(values[np.isfinite(values)])[-20:]
        if len(decreases) < 2 and np.isneginf(values).any():
            return True
        if len(decreases) > 1 and np.all(decreases > 0) and decreases[-1] > 0.9 * decreases[0]:
            return True
    return False


def _has_stationary_point(run: RunResult, direction: FloatArray) -> bool:
    """Return whether f is stationary somewhere along `direction`, as x³ − 3x and x³ are."""
    distances = 2.0 ** np.arange(-4, 60, 1 / 8)
    points = run.point + np.outer(distances, direction)
    gradients = run.solver.objective.get_subsampled().compute_gradients(points)
    descent_rates = -run.solver.solver_config.sign * (gradients @ direction)
    descent_rates = descent_rates[np.isfinite(descent_rates)]
    max_before = np.maximum.accumulate(descent_rates)
    max_after = np.maximum.accumulate(descent_rates[::-1])[::-1]
    return bool(np.any(descent_rates < 0.01 * np.minimum(max_before, max_after)))
