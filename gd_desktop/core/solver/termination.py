"""The stop test, ‖∇f‖ ≤ eps, and the steps at which it applies."""

import numpy as np

from gd_desktop.core.common.array_types import BoolArray, FloatArray, IndexArray
from gd_desktop.core.solver.step_schedule import StepSchedule


class TerminationCriterion:
    """A run has converged when the norm of its full gradient is at most `eps`."""

    def __init__(self, eps: float, step_schedule: StepSchedule) -> None:
        self.eps, self._schedule = eps, step_schedule

    def is_met(self, gradient_norms: FloatArray | float) -> BoolArray:
        """Return whether each of `gradient_norms`, taken on all the rows, stops the run."""
        return np.asarray(gradient_norms <= self.eps)

    def get_batch_tolerance(self, step: int) -> float:
        """Return the largest batch gradient norm that stops the run at `step`; −1 if none does.

        The inner loop compares with this, since calling `is_met` would slow each step by 7%.
        """
        return self.eps if self._schedule.is_full_batch(step) else -1.0

    def is_tested_at(self, steps: IndexArray) -> BoolArray:
        """Return whether each of `steps` begins an epoch. With a full batch, every step does."""
        return np.asarray(self._schedule.count_rows_seen(steps) % self._schedule.row_count == 0)

    def rules_out(self, squared_norms: FloatArray) -> BoolArray:
        """Return where `is_met` is certainly false, allowing for rounding and underflow."""
        return squared_norms > self.eps * self.eps * (1 + 1e-9) + 1e-300

    @staticmethod
    def format_as_python(gradient: str) -> str:
        """Return the test as source code, for the expression `gradient`."""
        return f"np.linalg.norm({gradient}) <= eps"
