"""Combines the exact and the numerical solutions of ∇f = 0 into one list."""

from dataclasses import dataclass, replace

import numpy as np

from gd_desktop.core.calculus.classification import classify_root, is_nonsmooth
from gd_desktop.core.calculus.critical_points import find_critical_points
from gd_desktop.core.calculus.multistart_newton import SearchBox
from gd_desktop.core.calculus.symbolic_result import ExactResult, SymbolicPoint
from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.objectives.base import Objective
from gd_desktop.core.objectives.curvature import CriticalPointType

_SAMPLE_COUNT = 2000  # random evaluations that look for lower values; one vectorized call
_MATCH_TOLERANCE = 1e-3  # in box widths: the accuracy of a degenerate numerical root
_VALUE_TOLERANCE = 1e-13  # relative to the typical value of f: a few hundred ulps


@dataclass(frozen=True, eq=False)
class Solution:
    point: FloatArray
    value: float
    kind: CriticalPointType
    exact: SymbolicPoint | None = None
    is_global: bool = False  # proved to be a global minimum
    is_lowest: bool = False  # the search found no lower value in the box


@np.errstate(all="ignore")
def find_numerical_solutions(
    objective: Objective, low: FloatArray, high: FloatArray
) -> list[Solution]:
    """Return the critical points of `objective` between `low` and `high`.

    A linear regression has only its pseudo-inverse solution, which may lie outside the box.
    """
    if objective.has_exact_solution:
        point = objective.from_file_units(objective.exact)
        value = objective.evaluate(point)[0]
        return [Solution(point, value, CriticalPointType.MINIMUM, is_global=True)]
    subsampled = objective.get_subsampled()
    roots = find_critical_points(subsampled, low, high)
    if not roots:
        return []
    samples = np.random.RandomState(0).uniform(low, high, (_SAMPLE_COUNT, len(low)))
    values = np.append(subsampled.compute_values(samples), [root.value for root in roots])
    values = values[np.isfinite(values)]
    threshold = values.min() + _VALUE_TOLERANCE * np.abs(np.quantile(values, [0, 0.1])).max()
    # The minimum on a sample of the rows is not the minimum on all of them.
    is_convex = objective.is_convex and subsampled is objective
    solutions = []
    for root in roots:
        may_be_minimum = root.kind in (CriticalPointType.MINIMUM, CriticalPointType.FLAT)
        is_lowest = may_be_minimum and bool(root.value <= threshold)
        is_global = is_convex and root.kind is CriticalPointType.MINIMUM
        solutions.append(Solution(root.point, root.value, root.kind, None, is_global, is_lowest))
    return solutions


@np.errstate(all="ignore")
def merge_solutions(
    objective: Objective, numerical: list[Solution], result: ExactResult | None, width: FloatArray
) -> list[Solution]:
    """Return `numerical` and the exact `result` as one list: proved minima first, then by value.

    An exact solution replaces the numerical one that matches it, relative to the box's `width`.
    """
    unmatched, solutions = list(numerical), []
    for exact in result.points if result else ():
        if exact.point is None:
            continue
        point = np.array(exact.point)
        if not exact.is_global_minimum and is_nonsmooth(objective, point[None])[0]:
            continue
        distances = [np.abs((other.point - point) / width).max() for other in unmatched]
        if distances and min(distances) < _MATCH_TOLERANCE:
            match = unmatched.pop(int(np.argmin(distances)))
        else:
            box = SearchBox(objective, point - width / 2, point + width / 2)
            match = Solution(point, 0.0, classify_root(box, point))
        is_global = exact.is_global_minimum
        kind = CriticalPointType.MINIMUM if is_global else match.kind
        value = objective.evaluate(point)[0] if exact.value is None else exact.value
        solutions.append(Solution(point, value, kind, exact, is_global, match.is_lowest))
    if result and result.is_complete and all(exact.point for exact in result.points):
        unmatched = []
    if result and result.is_convex:
        kind = CriticalPointType.MINIMUM
        unmatched = [replace(other, kind=kind, is_global=True) for other in unmatched]
    return sorted([*solutions, *unmatched], key=lambda item: (not item.is_global, item.value))
