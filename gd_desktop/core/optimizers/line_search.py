"""Line searches: the choice of a step size along a descent direction d.

The notation is that of Nocedal and Wright, Numerical Optimization (2006), chapter 3.
"""

import math
from typing import NamedTuple

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.objectives.base import norm
from gd_desktop.core.optimizers.oracle import ObjectiveOracle, Trial, is_within_rounding

_MAX_TRIALS = 60  # this many halvings exhaust the 53 bits of a float
_WOLFE_C1 = 1e-4  # the usual constant of the sufficient decrease condition
_MAX_GRADUAL_EXPANSIONS = 20  # past 4²⁰ times the first size, f is probably unbounded below
_BRACKET_MARGIN = 0.1  # the fraction of a bracket that each trial removes, at least


class LineSample(NamedTuple):
    """f and its derivative along d, at θ + size·d."""

    size: float
    value: float
    derivative: float


def search_backtracking(
    oracle: ObjectiveOracle,
    theta: FloatArray,
    f: float,
    g: FloatArray,
    d: FloatArray,
    size: float,
    shrink: float,
    c1: float,
) -> tuple[float, list[Trial]]:
    """Return the first of size·shrinkᵏ that meets Armijo's condition (or 0), and the trials."""
    origin = LineSample(0.0, f, float(g @ d))
    trials: list[Trial] = []
    for attempt in range(10 * _MAX_TRIALS):
        sample = _sample_line(oracle, theta, d, size, trials)
        if _has_sufficient_decrease(origin, sample, c1):
            return size, trials
        if attempt >= _MAX_TRIALS and _is_negligible(size, d, theta):
            break  # at a kink or a pole, no size meets the condition
        size *= shrink if attempt < _MAX_TRIALS else min(shrink, 0.1)
    return 0.0, trials


def estimate_step_size(f: float, last_f: float | None, g: FloatArray, d: FloatArray) -> float:
    """Return the size, at most 1, at which a parabola along d would repeat the last decrease.

    With no `last_f`, the step is about one unit long. This is equation 3.60, as SciPy applies it.
    """
    if last_f is None:
        return 1.01 / max(norm(d), 1.01)
    decrease, rate = last_f - f, -float(g @ d)
    if is_within_rounding(f, last_f) or not 0 < 2.02 * decrease < rate < math.inf:
        return 1.0
    return 2.02 * decrease / rate


def search_wolfe(
    oracle: ObjectiveOracle,
    theta: FloatArray,
    f: float,
    g: FloatArray,
    d: FloatArray,
    size: float,
    c2: float,
) -> tuple[float, list[Trial]]:
    """Return a step size that meets the strong Wolfe conditions, and the trials.

    The search expands from `size` until `low` and `high` bracket a minimum, then shrinks the
    bracket (algorithms 3.5 and 3.6). If no trial meets the conditions, the lowest is returned.
    """
    origin = low = LineSample(0.0, f, float(g @ d))
    high = None
    trials: list[Trial] = []
    for attempt in range(_MAX_TRIALS):
        sample, previous = _sample_line(oracle, theta, d, size, trials), low
        if sample.value == -math.inf:  # the run ends there as diverged
            return size, trials
        is_higher = sample.value > low.value and not is_within_rounding(sample.value, low.value)
        if is_higher or not _has_sufficient_decrease(origin, sample, _WOLFE_C1):
            high = sample
        elif abs(sample.derivative) <= -c2 * origin.derivative:
            return size, trials
        else:
            if sample.derivative * (sample.size - low.size) > 0:
                high = low
            low = sample
        if high is not None:
            size = _interpolate(low, high)
            if size in (low.size, high.size):
                break
        elif attempt < _MAX_GRADUAL_EXPANSIONS:
            size = _extrapolate(previous, low)
        else:
            size = min(1e10 * size, 1e308)
    return (0.0 if _is_negligible(low.size, d, theta) else low.size), trials


def _sample_line(
    oracle: ObjectiveOracle, theta: FloatArray, d: FloatArray, size: float, trials: list[Trial]
) -> LineSample:
    """Return the sample at θ + size·d, and append it to `trials`."""
    point = theta + size * d
    value, gradient = oracle.evaluate(point)
    trials.append(Trial(size, point, value))
    return LineSample(size, float(value), float(gradient @ d))


def _has_sufficient_decrease(origin: LineSample, sample: LineSample, c1: float) -> bool:
    """Return Armijo's condition, or its form in derivatives where rounding hides the decrease."""
    if not math.isfinite(sample.value + sample.derivative):
        return False
    if is_within_rounding(sample.value, origin.value):
        return sample.derivative <= (2 * c1 - 1) * origin.derivative
    return sample.value <= origin.value + c1 * sample.size * origin.derivative


def _is_negligible(size: float, d: FloatArray, theta: FloatArray) -> bool:
    return size * norm(d) <= 1e-15 * max(norm(theta), 1.0)


def _interpolate(low: LineSample, high: LineSample) -> float:
    """Return the next size to try, well inside the bracket from `low` to `high`."""
    width, fraction = high.size - low.size, _minimize_cubic(low, high)
    if high.value > low.value and not is_within_rounding(high.value, low.value):
        # A cubic overshoots where f rises steeply, so average it with the parabola's minimum.
        decrease = -low.derivative * width
        parabolic = decrease / (2 * (high.value - low.value + decrease)) if decrease > 0 else 0.0
        fraction = min(fraction, (fraction + parabolic) / 2)
    if not math.isfinite(fraction):
        fraction = 0.5
    return low.size + width * min(max(fraction, _BRACKET_MARGIN), 1 - _BRACKET_MARGIN)


def _extrapolate(previous: LineSample, low: LineSample) -> float:
    """Return the next size to try beyond `low`, at most 4 times as far from `previous`."""
    fraction = _minimize_cubic(previous, low)
    fraction = min(max(fraction, 1.5), 4.0) if fraction > 1 else 4.0
    return previous.size + fraction * (low.size - previous.size)


def _minimize_cubic(first: LineSample, second: LineSample) -> float:
    """Return the local minimum of the cubic through two samples, or NaN if it has none.

    The result is a fraction of the way from `first` to `second`.
    """
    width = second.size - first.size
    start, end = first.derivative * width, second.derivative * width
    rise = second.value - first.value
    if is_within_rounding(second.value, first.value):
        rise = (start + end) / 2  # the values are noise, so use the secant of the derivatives
    scale = max(abs(start), abs(end), abs(rise)) or 1.0  # keeps the squares from overflowing
    start, end, rise = start / scale, end / scale, rise / scale
    quadratic, cubic = 3 * rise - 2 * start - end, start + end - 2 * rise
    discriminant = quadratic * quadratic - 3 * cubic * start
    denominator = quadratic + math.sqrt(discriminant) if discriminant >= 0 else 0.0
    return -start / denominator if denominator > 0 else math.nan
