"""The recorded trajectory of a run, and the details of any one step."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np

from gd_desktop.core.common.array_types import FloatArray, IndexArray
from gd_desktop.core.objectives.base import norm
from gd_desktop.core.optimizers.base import UpdateIntermediates
from gd_desktop.core.solver.loop import Solver
from gd_desktop.core.solver.steppers import SolverState


class TerminationStatus(StrEnum):
    CONVERGED = "converged"
    STEP_LIMIT = "step-limit"
    DIVERGED = "diverged"
    UNDEFINED = "undefined"


@dataclass(frozen=True, eq=False)
class StepRecord:
    """One step, with all its arithmetic. With no mini-batch, the batch is all the rows."""

    step: int
    theta: FloatArray
    value: float
    gradient: FloatArray
    gradient_norm: float
    is_tested: bool
    batch_rows: IndexArray | None
    batch_value: float
    batch_gradient: FloatArray
    lr: float
    optimizer_state: Mapping[str, Any]
    parts: UpdateIntermediates
    """The rule's intermediates; "theta" is the next point."""
    stop: TerminationStatus | None
    """Why the run ends here, if it does."""


@dataclass(frozen=True, eq=False)
class RunResult:
    """Row i of each array belongs to step `recorded_steps[i]`. Late steps are subsampled.

    With mini-batches, `values` and `gradient_norms` are sampled, and NaN in between. `stop` is None
    while the run is still being computed.
    """

    solver: Solver
    stop: TerminationStatus | None
    recorded_steps: IndexArray
    points: FloatArray
    values: FloatArray
    gradient_norms: FloatArray
    batch_values: FloatArray
    evaluation_count: int
    checkpoints: list[tuple[int, SolverState]] = field(repr=False)

    @property
    def steps(self) -> int:
        return int(self.recorded_steps[-1])

    @property
    def point(self) -> FloatArray:
        return np.array(self.points[-1])

    @property
    def value(self) -> float:
        return float(self.values[-1])

    def get_row_index(self, step: int) -> int:
        """Return the index of the last recorded step at or before `step`."""
        return int(self.recorded_steps.searchsorted(step, side="right")) - 1

    def get_point(self, step: int) -> FloatArray:
        step = self._clamp_step(step)
        index = self.get_row_index(step)
        is_recorded = self.recorded_steps[index] == step
        return self.points[index] if is_recorded else self._replay(step).theta

    @np.errstate(all="ignore")
    def moment(self, step: int) -> StepRecord:
        """Return every quantity of `step`, recomputed from the nearest checkpoint."""
        step, solver = self._clamp_step(step), self.solver
        has_state = bool(solver.optimizer.initial_state)
        state = self._replay(step) if has_state else SolverState(self.get_point(step), {})
        value, gradient = batch = solver.objective.evaluate(state.theta)
        if (rows := solver.step_schedule.get_batch(step)) is not None:
            batch = solver.array_stepper.evaluate(state.theta, rows)
        lr = float(solver.step_schedule.compute_lrs(step, step + 1)[0])
        parts = solver.array_stepper.compute_intermediates(state, *batch, lr, step + 1)
        if has_state and step < self.steps and solver.uses_array_stepper(step):
            solver.replay_cache = ((step, state), (step + 1, state.with_update(parts)))
        return StepRecord(
            step,
            state.theta,
            value,
            gradient,
            norm(gradient),
            bool(solver.criterion.is_tested_at(np.array([step]))[0]),
            rows,
            *batch,
            lr,
            state.optimizer_state,
            parts,
            self.stop if step == self.steps else None,
        )

    def _clamp_step(self, step: int) -> int:
        """Return `step`, at most the last step. As in a list, −1 is the last step."""
        return range(self.steps + 1)[min(step, self.steps)]

    def _replay(self, step: int) -> SolverState:
        """Return the solver state at `step`."""
        index = bisect_right(self.checkpoints, step, key=lambda checkpoint: checkpoint[0]) - 1
        current_step, state = self.checkpoints[index]
        for cached in self.solver.replay_cache:
            if current_step < cached[0] <= step:
                current_step, state = cached
        while current_step < step:
            end = min(step, self.solver.get_chunk_end(current_step))
            current_step, state = end, self.solver.run_steps(state, current_step, end)[1]
        self.solver.replay_cache = ((current_step, state),)
        return state
