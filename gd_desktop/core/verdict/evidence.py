"""Measurements and reruns of one run. Each is made on first use, and charged to a budget."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.number_format import round_down
from gd_desktop.core.objectives.base import norms
from gd_desktop.core.objectives.curvature import (
    CriticalPointType,
    classify_critical_point,
    compute_newton_direction,
)
from gd_desktop.core.objectives.data_objective import DataObjective
from gd_desktop.core.solver.budget import Budget, BudgetExceededError
from gd_desktop.core.solver.config import RunConfig
from gd_desktop.core.solver.loop import Solver
from gd_desktop.core.solver.result import RunResult, TerminationStatus
from gd_desktop.core.solver.stability import compute_stability_bound
from gd_desktop.core.verdict.local_probes import BoundingBox, LocalSearch

_LOOKAHEAD_STEPS = 1000  # a shorter run is extended to this length to see its trend
_FAILED_STOPS = (TerminationStatus.DIVERGED, TerminationStatus.UNDEFINED)


def has_converged(run: RunResult) -> bool:
    return run.stop is TerminationStatus.CONVERGED


def get_signed_values(run: RunResult) -> FloatArray:
    """Return sign·f at each step of `run` where it was evaluated."""
    return run.solver.solver_config.sign * run.values[~np.isnan(run.values)]


def compute_final_level(run: RunResult) -> float:
    """Return the final sign·f: for an unconverged run, the worse of its last two values."""
    return float(get_signed_values(run)[-1 if has_converged(run) else -2 :].max())


def is_decreasing(run: RunResult) -> bool:
    """Return whether sign·f fell from the third quarter to the fourth by more than it varies."""
    values, steps = get_signed_values(run), run.recorded_steps[~np.isnan(run.values)]
    half, late = steps.searchsorted([run.steps / 2, max(run.steps * 3 / 4, 1)])
    earlier, later = values[min(half, late - 1) : late], values[late:]
    noise = max(1.5 * later.std(), 1e-13 * abs(later.mean())) if later.size else np.inf
    return bool(earlier.mean() - values[-len(later) :].mean() > noise)


def is_improvement(trial: RunResult, run: RunResult) -> bool:
    """Return whether `trial` ends lower than `run`, or converges as low where `run` did not."""
    values = get_signed_values(run)
    baseline = values[0 if run.stop in _FAILED_STOPS else -1]
    gain, noise = baseline - compute_final_level(trial), 1e-12 * abs(baseline)
    if has_converged(trial) and run.stop is TerminationStatus.STEP_LIMIT:
        return bool(gain >= -noise - 1e-9 * abs(values[0] - baseline))
    return trial.stop not in _FAILED_STOPS and bool(gain > noise)


class RunEvidence:
    """The measurements of `run`. `fit` is its objective if that is a loss being minimized."""

    def __init__(self, run: RunResult, bounds: BoundingBox | None, budget: Budget) -> None:
        self.run, self.solver, self.bounds, self.budget = run, run.solver, bounds, budget
        self.objective, self.config = run.solver.objective, run.solver.solver_config
        ascends, schedule = self.config.ascend, run.solver.step_schedule
        self.fit = self.objective if isinstance(self.objective, DataObjective) else None
        self.fit = None if ascends else self.fit
        self.search = LocalSearch(run.solver, self.config.sign, budget)
        self.values, self.gradient_norm = get_signed_values(run), run.gradient_norms[-1]
        self.goal = CriticalPointType.MAXIMUM if ascends else CriticalPointType.MINIMUM
        self.lr, self.is_stochastic = schedule.get_segment(run.steps).lr, schedule.is_stochastic
        self.is_decayed = schedule.compute_lrs(run.steps, run.steps + 1)[0] < 0.05 * self.lr
        self.tail = run.points[-min(200, max(3, len(run.points) // 2)) :]
        moves = np.diff(self.tail, axis=0)
        reversal_count = np.sum(np.sum(moves[1:] * moves[:-1], axis=1) < 0)
        self.is_stationary = run.steps > 1 and bool((abs(moves) <= 1e-15 * abs(run.point)).all())
        self.is_reversing = 2 * reversal_count >= max(len(moves), 1)
        self.is_circling = norms(moves.sum(axis=0)) < 0.4 * norms(moves).sum()

    def is_loss_near(self, minimum: float, tolerance: float) -> bool:
        """Return whether a fit's loss − `minimum` ≤ `tolerance`·minimum + `tolerance`²·variance."""
        if not (fit := self.fit):
            return False
        variance = 1.0 if fit.classes else float(fit.y.var() or np.mean(fit.y**2) or 1.0)
        scale = fit.loss.reduce_total(variance * fit.row_count, fit.row_count)[0]
        loss, best, scale = np.array([self.run.value, minimum, scale]) ** (1 + fit.loss.is_rooted)
        return bool(loss - best <= tolerance * best + tolerance**2 * scale)

    def classify_point(self, point: FloatArray) -> CriticalPointType:
        self.budget.spend_hessians(self.objective, 2)
        return classify_critical_point(self.objective, point)

    def find_minimum(self, start: FloatArray) -> tuple[FloatArray, float, bool]:
        """Return the end of a local search from `start`, its sign·f, and if it is a minimum."""
        point, value, step_length = self.search.minimize(start)
        is_minimum = np.isfinite(value) and (
            (self.classify_point(point) is self.goal and not step_length)
            or (step_length < 1e-3 and self.search.probe(point, 30 * step_length)[0])
        )
        return point, value, bool(is_minimum)

    @cached_property
    def accuracy(self) -> float:
        """The fraction of training rows classified correctly, or 0 if there is no classifier."""
        return self.fit.compute_accuracy(self.run.point) if self.fit and self.fit.classes else 0.0

    @cached_property
    def kind(self) -> CriticalPointType:
        return self.classify_point(self.run.point)

    @cached_property
    def derivatives(self) -> tuple[FloatArray, FloatArray]:
        """The Hessian and gradient of sign·f at the last point."""
        point = self.run.point
        return self.search.compute_hessian(point), self.search.evaluate(point[None])[1][0]

    @cached_property
    def newton_step(self) -> FloatArray:
        return compute_newton_direction(*self.derivatives)

    @cached_property
    def minimum(self) -> tuple[FloatArray, float, bool]:
        """`find_minimum` from the lowest point of the run, or from where it converged."""
        run = self.run
        if not has_converged(run):
            return self.find_minimum(run.points[np.nanargmin(self.config.sign * run.values)])
        # A full search would slide along a trough of minima, as x²y² has, so first step across it.
        step, _, rank, _ = np.linalg.lstsq(*self.derivatives, rcond=1e-8)
        if not self.fit and rank < len(step) and self.search.probe(point := run.point - step)[0]:
            return point, self.search.compute_value(point), True
        return self.find_minimum(run.point)

    def rerun(self, run_config: RunConfig, min_steps: int = 0) -> RunResult:
        """Return a trial of `run_config` from the same start, limited to at least `min_steps`."""
        config = self.config
        if min_steps > self.solver.step_schedule.step_limit and run_config.schedule == "constant":
            config = replace(config, steps=min_steps, epochs=None)
        return self.budget.run_trial(Solver(self.objective, self.solver.start, run_config, config))

    @cached_property
    def extended_run(self) -> RunResult:
        run = self.run
        is_short = run.steps < _LOOKAHEAD_STEPS and run.stop is TerminationStatus.STEP_LIMIT
        trial = self.rerun(self.solver.run_config, _LOOKAHEAD_STEPS) if is_short else run
        return trial if trial.stop or trial.steps > run.steps else run

    def compute_bound(self, point: FloatArray) -> float | None:
        self.budget.spend_evaluations(self.objective.get_subsampled(), min(4 * len(point), 200))
        return compute_stability_bound(self.solver, point)

    @cached_property
    def stable_lr(self) -> float | None:
        """The bound on lr at the minimum ahead, if lr exceeds it and a rerun at 95% is stable."""
        if self.objective.is_network:  # its minima are not isolated, and its Hessian is costly
            return None
        with suppress(BudgetExceededError):
            if self.is_stochastic or not self.solver.optimizer.stability_limit:
                return None
            is_quadratic = self.fit and self.fit.is_quadratic
            point = self.solver.start if is_quadratic else self.find_minimum(self.solver.start)[0]
            if (bound := self.compute_bound(point)) is None or self.lr < bound:
                return None
            if is_quadratic:
                return bound
            run_config = self.solver.run_config.with_constant_lr(0.95 * bound)
            trial = self.rerun(replace(run_config, schedule="constant"), _LOOKAHEAD_STEPS)
            is_defined = trial.stop is not TerminationStatus.UNDEFINED
            if has_converged(trial) or (is_defined and is_decreasing(trial)):
                end = self.find_minimum(trial.point)[0]
                is_same = abs((self.compute_bound(end) or 0) / bound - 1) < 0.01
                return bound if is_same and self.classify_point(end) is self.goal else None
        return None

    def list_lrs(self, *, is_larger: bool) -> list[float]:
        """Return round values of lr on one side of the run's own, the most promising first."""
        bound = self.stable_lr
        with suppress(BudgetExceededError):
            bound = bound or self.compute_bound(self.run.point if is_larger else self.solver.start)
        lrs = [0.4 * bound, 0.9 * bound] if bound else [self.solver.optimizer.default_lr or 0.1]
        base = self.lr if is_larger else min(self.lr, bound or 10.0)
        lrs += [base * factor ** (1 if is_larger else -1) for factor in (10, 100, 3, 1e3, 1e4, 1e6)]
        low, high = (self.lr, np.inf) if is_larger else (0, self.stable_lr or self.lr)
        rounded = dict.fromkeys(round_down(min(lr, 1e300) * (1 + 1e-9), 1) for lr in lrs)
        return [lr for lr in rounded if low < lr < high]

    def find_better_lr(self, *, is_larger: bool) -> RunResult | None:
        """Return the first rerun at one of `list_lrs` that converges, or else the lowest."""
        improved = []
        with suppress(BudgetExceededError):
            for lr in self.list_lrs(is_larger=is_larger):
                trial = self.rerun(self.solver.run_config.with_constant_lr(lr))
                if is_improvement(trial, self.run):
                    if has_converged(trial):
                        return trial
                    improved.append(trial)
        return min(improved, key=compute_final_level, default=None)
