"""The objective as a rule sees it: sign·f, to be minimized, with its evaluations counted."""

from typing import NamedTuple

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.cancellation import check_cancelled
from gd_desktop.core.objectives.base import Objective


class Trial(NamedTuple):
    """A point that a rule tried, with the step size or damping that led there."""

    size: float
    point: FloatArray
    value: float


class ObjectiveOracle:
    def __init__(self, objective: Objective, sign: float) -> None:
        self._objective, self._sign = objective, sign
        self.evaluation_count = 0

    def evaluate(self, theta: FloatArray) -> tuple[float, FloatArray]:
        self.evaluation_count += 1
        if self.evaluation_count % 128 == 0:  # a long line search can overrun its chunk
            check_cancelled()
        value, gradient = self._objective.evaluate(theta)
        return self._sign * value, self._sign * gradient

    def compute_hessian(self, theta: FloatArray) -> FloatArray:
        return self._sign * self._objective.compute_hessian(theta)

    def compute_jacobian_and_residuals(self, theta: FloatArray) -> tuple[FloatArray, FloatArray]:
        return self._objective.compute_jacobian_and_residuals(theta)


def is_within_rounding(value: float, other: float) -> bool:
    """Return whether `value` and `other` differ by at most about 45 units in the last place."""
    return abs(value - other) <= 1e-14 * abs(other)
