"""Running the loop until it terminates, one chunk at a time, with a bounded history."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gd_desktop.core.common.array_types import BoolArray, FloatArray, IndexArray
from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.objectives.base import Objective, norms
from gd_desktop.core.solver.config import MAX_STEPS
from gd_desktop.core.solver.divergence import classify_nonfinite, classify_termination
from gd_desktop.core.solver.loop import Solver
from gd_desktop.core.solver.result import RunResult, TerminationStatus

_DENSE_NUMBERS = 1_000_000  # every step is recorded until the history holds 8 MB
_MAX_CHECKPOINT_FLOATS = 4_000_000  # checkpoints are thinned past 32 MB
_DENSELY_SAMPLED_STEPS = 300  # later steps nearly share a pixel of the loss plot
_CHEAP_MICROSECONDS = 30  # a full loss this cheap is computed at every early mini-batch step
_STEP, _BATCH_VALUE, _VALUE, _NORM, _THETA = 0, 1, 2, 3, slice(4, None)


def validate_start(objective: Objective, start: Sequence[float] | FloatArray) -> FloatArray:
    """Return `start` converted from the file's units to the loop's. Refuse an invalid one."""
    if len(start) != len(objective.variables):
        names = objective.variables
        raise Refusal(
            "The start needs one number for each of {names}: {expected}, not {actual}.",
            names=", ".join(names[:12]) + (", …" if len(names) > 12 else ""),
            expected=len(names),
            actual=len(start),
        )
    with np.errstate(all="ignore"):
        theta = objective.from_file_units(np.array(start, dtype=float))
    if not np.isfinite(theta).all() or not objective.is_defined_at(theta):
        raise Refusal(
            "f or its gradient is undefined or too large at the start ({start}). Start elsewhere.",
            start=", ".join(f"{number:g}" for number in start[:12]),
        )
    return theta


class RunExecutor:
    """A run in progress. Call `run_chunk` until `stop` is set."""

    def __init__(self, solver: Solver, *, subsample_loss: bool = False) -> None:
        """With `subsample_loss`, mini-batch steps are exact, but f is estimated on a sample."""
        self.solver = solver
        objective = solver.objective
        self._loss_objective = objective.get_subsampled() if subsample_loss else objective
        self.stop: TerminationStatus | None = None
        self.next_step = 0
        self._state = solver.initial_state
        self._is_at_fixed_point = False
        self._search_evaluations = self._used_search_evaluations = 0
        self._blocks: list[FloatArray] = []
        self._last_row = np.empty((0, len(solver.start) + 4))
        self._checkpoints = [(0, self._state)]
        self._checkpoint_interval = 1
        self._final_result: RunResult | None = None

    def run_to_end(self, max_steps: int = MAX_STEPS) -> RunResult:
        """Return the finished run, or the partial run after the chunk that passes `max_steps`."""
        while not self.stop and self.next_step <= max_steps:
            self.run_chunk()
        return self.get_partial_result()

    @np.errstate(all="ignore")
    def run_chunk(self) -> None:
        solver, first = self.solver, self.next_step
        # Replaying a step also evaluates f, and that must not count towards the run's total.
        oracle = solver.array_stepper.oracle
        oracle.evaluation_count = self._search_evaluations
        last = solver.get_chunk_end(first, self._is_at_fixed_point)
        records, state = solver.run_steps(self._state, first, last)
        self._search_evaluations = oracle.evaluation_count
        self._used_search_evaluations = solver.array_stepper.trials_before_last_update
        self._is_at_fixed_point, self._state = state is self._state, state
        self.next_step = first + len(records)
        steps = np.arange(first, self.next_step)
        block = np.column_stack([steps, records[:, 0], records])
        is_finite = np.ones(len(steps), dtype=bool)
        if not np.isfinite(records).all():  # testing row by row is far slower
            is_finite &= np.isfinite(records).all(axis=1)
        is_tested: bool | np.ndarray = True
        if not solver.step_schedule.is_full_batch(first):
            is_tested = solver.criterion.is_tested_at(steps)
            is_sampled = is_tested | self._is_sampled(steps)
            block[:, [_VALUE, _NORM]] = np.nan
            self._add_full_loss(block, is_sampled)
            totals: FloatArray = block[:, _VALUE] + block[:, _NORM]
            is_full_loss_finite: BoolArray = np.isfinite(totals)
            is_finite &= ~is_sampled | is_full_loss_finite

        has_converged = is_tested & solver.criterion.is_met(block[:, _NORM])
        end_indices = np.flatnonzero(~is_finite | has_converged)
        if end_indices.size and is_finite[end_indices[0]]:
            self.stop, block = TerminationStatus.CONVERGED, block[: end_indices[0] + 1]
        elif end_indices.size:
            self.stop = classify_nonfinite(solver.objective, block[end_indices[0], _THETA])
            block = block[: end_indices[0]]
        elif self.next_step > solver.step_schedule.step_limit:
            self.stop = TerminationStatus.STEP_LIMIT
        if len(block):
            self._last_row = block[-1:]
            self._blocks.append(block[self._select_recorded_steps(steps[: len(block)])])
        if not self.stop:
            self._add_checkpoint()

    def get_partial_result(self) -> RunResult:
        if self._final_result:
            return self._final_result
        history = np.concatenate([*self._blocks, self._last_row])
        self._blocks = [history[:-1]]
        if history[-2, _STEP] == history[-1, _STEP]:  # the last step is already recorded
            history = history[:-1]
        self._add_full_loss(history[-1:], np.isnan(history[-1:, _VALUE]))
        if not np.isfinite(history[-1, _VALUE]):  # only the batch's loss was still finite
            history = history[: np.flatnonzero(np.isfinite(history[:, _VALUE]))[-1] + 1]
        recorded_steps = history[:, _STEP].astype(np.intp)
        run = RunResult(
            self.solver,
            self.stop,
            recorded_steps,
            history[:, _THETA],
            history[:, _VALUE],
            history[:, _NORM],
            history[:, _BATCH_VALUE],
            int(recorded_steps[-1]) + 1 + self._used_search_evaluations,
            list(self._checkpoints),
        )
        if self.stop:
            run = self._final_result = _truncate_run(run, *classify_termination(run))
            self.stop = run.stop
        return run

    def _is_sampled(self, steps: IndexArray) -> np.ndarray:
        """Return at which `steps` the full loss is computed; at all, an epoch would cost rows²."""
        solver, first = self.solver, int(steps[0])
        interval = max(1, int(self._loss_objective.cost / solver.estimate_step_cost(first)))
        if first == 0 and self._loss_objective.cost < _CHEAP_MICROSECONDS:
            interval = 1  # these are the steps that a student goes through one by one
        elif first >= _DENSELY_SAMPLED_STEPS:
            interval = max(4 * interval, first // 200) | 1
            schedule = solver.step_schedule
            if schedule.row_count <= 2 * interval * schedule.get_segment(first).batch_size:
                return np.zeros(len(steps), dtype=bool)  # the ends of epochs are close enough
        return np.asarray(steps % interval == 0)

    def _add_full_loss(self, block: FloatArray, is_selected: np.ndarray) -> None:
        if is_selected.any():
            values, gradients = self._loss_objective.evaluate_many(block[is_selected, _THETA])
            block[is_selected, _VALUE], block[is_selected, _NORM] = values, norms(gradients)

    def _select_recorded_steps(self, steps: IndexArray) -> slice | np.ndarray:
        """Return an index of all early `steps`, then every 3rd, 9th… Odd strides show zigzags."""
        dense_steps = max(200, _DENSE_NUMBERS // (len(self.solver.start) + 2))
        if steps[-1] < dense_steps:
            return slice(None)
        exponents = np.floor(np.log(np.maximum(steps, 1) / dense_steps) / np.log(3)).clip(-1) + 1
        return np.asarray(steps % 3 ** exponents.astype(np.intp) == 0)

    def _add_checkpoint(self) -> None:
        if self.next_step - self._checkpoints[-1][0] < self._checkpoint_interval:
            return
        self._checkpoints.append((self.next_step, self._state))
        size = 50 + sum(map(np.size, [self._state.theta, *self._state.optimizer_state.values()]))
        if len(self._checkpoints) > max(8, _MAX_CHECKPOINT_FLOATS // size):
            self._checkpoints = self._checkpoints[::2]
            self._checkpoint_interval = self._checkpoints[-1][0] - self._checkpoints[-2][0]


def _truncate_run(run: RunResult, stop: TerminationStatus, row_count: int) -> RunResult:
    dropped_steps = run.steps - int(run.recorded_steps[row_count - 1])
    return replace(
        run,
        stop=stop,
        recorded_steps=run.recorded_steps[:row_count],
        points=run.points[:row_count],
        values=run.values[:row_count],
        gradient_norms=run.gradient_norms[:row_count],
        batch_values=run.batch_values[:row_count],
        evaluation_count=run.evaluation_count - dropped_steps,
    )
