"""Trial runs at candidate learning rates, and the checks that a trial must pass."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.number_format import round_significant
from gd_desktop.core.objectives.base import Objective, norm
from gd_desktop.core.solver.config import RunConfig, SolverConfig
from gd_desktop.core.solver.executor import RunExecutor
from gd_desktop.core.solver.loop import Solver
from gd_desktop.core.solver.result import RunResult, TerminationStatus
from gd_desktop.core.solver.stability import compute_stability_bound

TARGET_STEPS = 60  # a run that converges within this many steps needs no larger lr
NEGLIGIBLE_FRACTION = 0.03  # of the total decrease in f: trials this close are equally good
_SHORT_TRIAL_STEPS = 250  # about 4 times the target, so a trial shows which lr is near it
_SHORT_TRIAL_MICROSECONDS = 20_000
_MAX_SETBACKS = 6  # the scan ends after 3 failures, or 6 lrs that do no better, in a row
_MAX_BFGS_STEPS = 40  # enough for the few variables of a formula


def iter_candidate_lrs(min_lr: float) -> Iterator[float]:
    """Yield round numbers upwards from about `min_lr`: 0.1, 0.2, 0.3, 0.5, 1…"""
    for power in range(math.floor(math.log10(min_lr)), 300):
        for digit in (1, 2, 3, 5):
            if (lr := round_significant(digit * 10.0**power, 1)) > min_lr / 2:
                yield lr


class Trial:
    """A finished run at one lr. Its values are those of sign·f, so lower is better."""

    def __init__(self, run: RunResult) -> None:
        self.run, self.lr = run, run.solver.step_schedule.segments[0].lr
        self.has_converged = run.stop is TerminationStatus.CONVERGED
        self.signed_values = values = run.solver.solver_config.sign * run.values
        last_quarter = values[-1 - len(values) // 4 :]  # so that one lucky step does not win
        self.late_value = float(np.mean(last_quarter[~np.isnan(last_quarter)]))
        self.min_index = int(np.nanargmin(values))
        self.min_value = float(values[self.min_index])
        has_failed = run.stop in (TerminationStatus.UNDEFINED, TerminationStatus.DIVERGED)
        has_improved = bool(self.late_value <= values[0])
        self.is_stable = not has_failed and (has_improved or run.solver.step_schedule.is_stochastic)

    @property
    def is_unbounded_below(self) -> bool:
        """Whether the run diverged downwards, which the function causes and not the lr."""
        values = self.signed_values[~np.isnan(self.signed_values)]
        is_diverged = self.run.stop is TerminationStatus.DIVERGED and len(values) > 1
        return is_diverged and bool(np.all(values[1:] < values[0]))

    def has_left_basin_of(self, other: Trial) -> bool:
        """Return whether the lowest point of `other` is in a deeper basin than this run's end.

        Within one convex basin, f(end) − f(p) ≤ ‖∇f(end)‖·‖end − p‖ for every p. The factor of 2
        allows for a basin that is nearly convex.
        """
        end_value, distance = self.signed_values[-1], norm(self.run.point - other.min_point)
        max_excess = 2 * self.run.gradient_norms[-1] * distance + 1e-12 * abs(end_value)
        return bool(end_value - other.min_value > max_excess)

    @property
    def min_point(self) -> FloatArray:
        return np.asarray(self.run.points[self.min_index])


class TrialRunner:
    """Runs `run_config` from `start` at any lr, on a sample of the rows if there are many."""

    def __init__(
        self,
        objective: Objective,
        start: FloatArray,
        run_config: RunConfig,
        solver_config: SolverConfig,
    ) -> None:
        full_solver = Solver(objective, start, replace(run_config, lr=1.0), solver_config)
        self.is_stochastic = full_solver.step_schedule.is_stochastic
        self._objective, self._start = objective.get_subsampled(), start
        # Neither eps nor the step limit may affect the choice, or a longer run would change its lr.
        self._solver_config = replace(
            solver_config, eps=SolverConfig.eps, steps=SolverConfig.steps, epochs=None
        )
        self._run_config = replace(run_config, changes=(), schedule="constant")
        self.step_cost = self._build_solver(1.0, 1).estimate_step_cost()
        is_built_in = objective.is_convex or objective.is_network
        self._checks_basins = not (is_built_in or self.is_stochastic)
        self._trials: list[Trial] = []

    def run(self, lr: float, max_steps: int, microseconds: float) -> Trial:
        """Return a trial at `lr` of at most `max_steps`, fewer if they exceed `microseconds`."""
        steps = min(max_steps, max(40, int(microseconds / self.step_cost)))
        self._trials.append(Trial(RunExecutor(self._build_solver(lr, steps)).run_to_end()))
        return self._trials[-1]

    def run_short(self, lr: float) -> Trial:
        steps = _SHORT_TRIAL_STEPS * (4 if self.is_stochastic else 1)
        return self.run(lr, steps, _SHORT_TRIAL_MICROSECONDS)

    def run_increasing_lrs(self) -> list[Trial]:
        """Return trials at ever larger lrs, until they fail, stop helping or converge quickly."""
        min_lr, max_lr = self._estimate_lr_range()
        for _ in range(6):
            trial = self.run(min_lr, 20, 0)
            if trial.is_stable or trial.is_unbounded_below:
                break
            min_lr /= 100
        trials: list[Trial] = []
        setbacks, min_value = 0, math.inf
        for lr in islice(iter_candidate_lrs(min_lr), 48):
            if trials and lr > max_lr:
                break
            trials.append(trial := self.run_short(lr))
            is_usable, run = self.is_usable(trial), trial.run
            if not is_usable:
                setbacks += 2
            elif trial.has_converged or trial.late_value <= min_value:
                setbacks, min_value = 0, min(min_value, trial.late_value)
            else:
                setbacks += 1
            if self._run_config.optimizer.elementwise:
                is_enough = is_usable and trial.has_converged and run.steps <= TARGET_STEPS
            else:
                is_enough = run.evaluation_count > 3 * run.steps + 3  # the line search is in use
            if is_enough or setbacks >= _MAX_SETBACKS:
                break
        return trials

    def is_usable(self, trial: Trial) -> bool:
        """Return whether `trial` is stable, and ends neither on a plateau nor outside its basin."""
        return trial.is_stable and not (self._is_on_plateau(trial) or self._has_left_basin(trial))

    def select_usable(self, trials: list[Trial]) -> list[Trial]:
        return [trial for trial in trials if self.is_usable(trial)]

    def find_stability_bound(self) -> float | None:
        """Return the bound on lr at the minimum that the smallest lr heads for, if there is one."""
        if not self._checks_basins or self._run_config.optimizer.stability_limit is None:
            return None
        trial = next((trial for trial in self._trials if trial.is_stable), self._trials[0])
        solver_config = replace(self._solver_config, steps=_MAX_BFGS_STEPS)
        solver = Solver(self._objective, trial.min_point, RunConfig("bfgs", 1.0), solver_config)
        run = RunExecutor(solver).run_to_end()
        has_converged = run.stop is TerminationStatus.CONVERGED
        return compute_stability_bound(trial.run.solver, run.point) if has_converged else None

    def _is_on_plateau(self, trial: Trial) -> bool:
        """A large lr can saturate a model, which then passes the stop test with a poor fit."""
        if not (self._objective.row_count and trial.has_converged):
            return False
        min_value = min(other.late_value for other in self._trials if other.is_stable)
        first_value, last_value = trial.signed_values[[0, -1]]
        return bool(last_value - min_value > NEGLIGIBLE_FRACTION * (first_value - min_value))

    def _has_left_basin(self, trial: Trial) -> bool:
        """Return whether `trial` ends outside the deepest basin that it or a smaller lr reached."""
        if not self._checks_basins:
            return False
        others = (other for other in self._trials if other.lr <= trial.lr and other.is_stable)
        return trial.has_left_basin_of(min(others, key=lambda other: other.min_value))

    def _build_solver(self, lr: float, steps: int) -> Solver:
        solver_config = replace(self._solver_config, steps=steps)
        return Solver(self._objective, self._start, replace(self._run_config, lr=lr), solver_config)

    def _estimate_lr_range(self) -> tuple[float, float]:
        """Return the lr that barely moves, and the one whose first step leaves the plot."""
        objective, start = self._objective, self._start
        gradient = objective.evaluate(start)[1]
        gradient_norm, scale = norm(gradient), max(norm(start), 1.0)
        if not 1e-200 < gradient_norm < 1e200:
            return 0.1, math.inf
        # One variable can be far smaller than `scale`, so shrink the offset until ∇f is close.
        for offset in scale * np.array([1e-6, 1e-9, 1e-12, 1e-15]):
            nearby = start - gradient * (offset / gradient_norm)
            if (change := norm(objective.evaluate(nearby)[1] - gradient)) < gradient_norm:
                break
        distance = float(gradient_norm / (change / offset)) if change > 0 else math.inf  # to ∇f = 0
        solver, step_norm = self._build_solver(1.0, 1), gradient_norm
        if solver.optimizer.elementwise:
            next_point = solver.array_stepper.compute_intermediates(
                solver.initial_state, 0.0, gradient, 1.0, 1
            )["theta"]
            step_norm = norm(next_point - start) or gradient_norm
        min_step = (0.002 if solver.step_schedule.is_stochastic else 0.02) * min(scale, distance)
        max_step = (1.5 if solver.optimizer.elementwise else 10.0) * max(scale, distance)
        return min(max(min_step / step_norm, 1e-250), 1e250), max_step / step_norm
