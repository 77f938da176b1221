"""The optimization loop, with everything needed to compute or replay any step of one run."""

from math import isfinite

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.cancellation import check_cancelled
from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.objectives.base import Objective
from gd_desktop.core.objectives.curvature import MAX_HESSIAN_VARIABLES
from gd_desktop.core.solver.config import RunConfig, SolverConfig
from gd_desktop.core.solver.step_schedule import StepSchedule
from gd_desktop.core.solver.steppers import ArrayStepper, FloatStepper, SolverState, trace_stepper
from gd_desktop.core.solver.termination import TerminationCriterion

_CHUNK_MICROSECONDS = 4000  # the longest interval between checks for cancellation


class Solver:
    """One run's objective, start and configuration. `run_steps` is the algorithm."""

    def __init__(
        self,
        objective: Objective,
        start: FloatArray,
        run_config: RunConfig,
        solver_config: SolverConfig,
    ) -> None:
        self.objective, self.start, self.optimizer = objective, start, run_config.optimizer
        self.run_config, self.solver_config = run_config, solver_config
        self.hyperparameters = self.optimizer.resolve_hyperparameters(dict(run_config.settings))
        self.step_schedule = StepSchedule(run_config, solver_config, objective.row_count)
        self.criterion = TerminationCriterion(solver_config.eps, self.step_schedule)
        self._validate()
        detects_fixed_point = not self.optimizer.elementwise and run_config.schedule == "constant"
        self.array_stepper = ArrayStepper(
            objective, self.optimizer, self.hyperparameters, solver_config.sign, detects_fixed_point
        )
        self.initial_state = SolverState(start, self.optimizer.initial_state)
        self.replay_cache: tuple[tuple[int, SolverState], ...] = ()  # (step, state) to resume from

    @np.errstate(all="ignore")
    def run_steps(
        self, initial_state: SolverState, first: int, last: int
    ) -> tuple[FloatArray, SolverState]:
        """Return a row (f, ‖∇f‖, θ…) for each step in [`first`, `last`), and the final state.

        On a mini-batch, f and ∇f are the batch's. The rows end early where the run terminates.
        """
        check_cancelled()
        stepper, eps = self._get_stepper(first), self.criterion.get_batch_tolerance(first)
        lrs = self.step_schedule.compute_lrs(first, last).tolist()
        batches = stepper.iter_batches(self.step_schedule, first, last)
        update, pack_row = stepper.update, stepper.pack_row
        state, history = stepper.pack_state(initial_state), []

        for t, lr, batch in zip(range(first + 1, last + 1), lrs, batches, strict=False):
            row, next_state = update(state, lr, t, batch)  # θ ← rule(θ, ∇f(θ), lr)
            history.append(pack_row(*row))
            value, gradient_norm = row[0], row[1]
            if gradient_norm <= eps or not isfinite(value):
                break
            if next_state is state:  # at a fixed point, every later step is the same
                table = stepper.build_table(history)
                return np.pad(table, [(0, last - t), (0, 0)], "edge"), stepper.unpack_state(state)
            state = next_state

        return stepper.build_table(history), stepper.unpack_state(state)

    def with_lr(self, lr: float) -> Solver:
        run_config = self.run_config.with_constant_lr(lr)
        return Solver(self.objective, self.start, run_config, self.solver_config)

    def get_chunk_end(self, first: int, is_at_fixed_point: bool = False) -> int:
        """Return the end of the chunk that starts at `first`. Its lr and batch are constant."""
        cost = self.estimate_step_cost(first)
        if is_at_fixed_point and self.step_schedule.get_segment(first).first_step < first:
            cost = 0.02 * (len(self.start) + 4)
        length = max(1, min(int(_CHUNK_MICROSECONDS / cost), 256 + 3 * first))
        boundary = self.step_schedule.get_next_boundary(first)
        return min(first + length, boundary, self.step_schedule.step_limit + 1)

    def estimate_step_cost(self, step: int = 0) -> float:
        """Return the estimated microseconds that the update at `step` takes."""
        batch_size = self.step_schedule.get_segment(step).batch_size
        return self._get_stepper(step).estimate_cost(batch_size)

    def uses_array_stepper(self, step: int) -> bool:
        """Return whether `step` runs on NumPy arrays, and not on traced floats."""
        return self._get_stepper(step) is self.array_stepper

    def _get_stepper(self, step: int) -> ArrayStepper | FloatStepper:
        batch = self.step_schedule.get_segment(step).batch_size
        traced_stepper = trace_stepper(
            self.objective, self.optimizer, self.hyperparameters, self.solver_config.sign, batch
        )
        return traced_stepper or self.array_stepper

    def _validate(self) -> None:
        objective, method, run_config = self.objective, self.optimizer, self.run_config
        batch_sizes = [run_config.batch, *(change.batch for change in run_config.changes)]
        uses_batches = method.default_batch_size or any(batch_sizes)
        if uses_batches and not objective.row_count:
            raise Refusal("A batch is some rows of data, and a typed function has no rows.")
        if self.solver_config.epochs is not None and not objective.row_count:
            raise Refusal("An epoch is one pass over the data, and a typed function has no rows.")
        if self.step_schedule.is_stochastic and not method.elementwise:
            raise Refusal(
                "{method} needs the exact f, which a mini-batch only estimates. Use all the rows.",
                method=method.title,
            )
        if method.least_squares_only and (
            not objective.is_least_squares or self.solver_config.ascend
        ):
            raise Refusal(
                "{method} only lowers a sum of squared errors, so it needs a regression on data.",
                method=method.title,
            )
        if method.builds_matrix and len(self.start) > MAX_HESSIAN_VARIABLES:
            raise Refusal(
                "{method} builds a square matrix, so it takes at most {max_count:,} parameters, "
                "not {count:,}.",
                method=method.title,
                max_count=MAX_HESSIAN_VARIABLES,
                count=len(self.start),
            )
