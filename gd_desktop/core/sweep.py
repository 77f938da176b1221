"""One run at many learning rates."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gd_desktop.core.analysis.lr_selection import choose_lr
from gd_desktop.core.common.array_types import BoolArray, FloatArray, IndexArray
from gd_desktop.core.common.number_format import round_significant
from gd_desktop.core.solver.executor import RunExecutor
from gd_desktop.core.solver.loop import Solver
from gd_desktop.core.solver.result import TerminationStatus
from gd_desktop.core.solver.stability import compute_stability_bound

_RUN_MICROSECONDS = 30_000  # for each lr, so that a coarse sweep takes under half a second
_MIN_STEPS = 50  # fewer would not show whether an lr is stable
_DECADES_BELOW, _DECADES_ABOVE = 3, 2
_MAX_COARSE_LRS = 16


@dataclass(frozen=True, eq=False)
class Sweep:
    """Entry i of each array belongs to `lrs[i]`, which increase."""

    lrs: FloatArray
    stops: tuple[TerminationStatus, ...]
    steps: IndexArray
    values: FloatArray
    """The final f, in the loop's units. NaN for a run that diverged or left the domain."""
    bound: float | None
    """The stability bound where the best run ends, for a method that has one."""
    limit: int
    """The step limit of each run, which is below the original limit if steps are costly."""

    @property
    def converged(self) -> BoolArray:
        return np.array([stop is TerminationStatus.CONVERGED for stop in self.stops])


def sweep(solver: Solver, refinements: int = 2, working_lr: float | None = None) -> Iterator[Sweep]:
    """Yield a coarse sweep, then `refinements` finer ones. Large data is subsampled."""
    start, configs = solver.start, (solver.run_config, solver.solver_config)
    if not solver.step_schedule.is_stochastic:
        solver = Solver(solver.objective.get_subsampled(), start, *configs)
    affordable_steps = max(_MIN_STEPS, int(_RUN_MICROSECONDS / solver.estimate_step_cost()))
    limit = min(solver.step_schedule.step_limit, affordable_steps)
    results: dict[float, tuple[TerminationStatus, int, float, FloatArray]] = {}
    working_lr = working_lr or choose_lr(solver.objective, start, *configs)
    requested_lrs = _build_coarse_lrs(working_lr, solver.step_schedule.segments[0].lr)
    for _ in range(refinements + 1):
        for lr in {round_significant(lr, 2) for lr in requested_lrs} - results.keys():
            run = RunExecutor(solver.with_lr(lr), subsample_loss=True).run_to_end(limit)
            has_failed = run.stop in (TerminationStatus.DIVERGED, TerminationStatus.UNDEFINED)
            value = np.nan if has_failed else run.value
            results[lr] = (run.stop or TerminationStatus.STEP_LIMIT, run.steps, value, run.point)
        lrs = np.array(sorted(results))
        stops, steps, values, endpoints = zip(*(results[lr] for lr in lrs), strict=True)
        signed_values = solver.solver_config.sign * np.array(values)
        best_point = start if np.isnan(values).all() else endpoints[np.nanargmin(signed_values)]
        bound = compute_stability_bound(solver, best_point)
        yield Sweep(lrs, stops, np.array(steps), np.array(values), bound, limit)
        requested_lrs = np.sqrt(lrs[1:]) * np.sqrt(lrs[:-1])
        if bound is not None and lrs[0] < bound < lrs[-1]:  # the curve turns sharply just here
            requested_lrs = np.append(requested_lrs, bound * np.array([0.8, 0.9, 0.95, 1.05]))


def _build_coarse_lrs(working_lr: float, current_lr: float) -> FloatArray:
    """Return log-spaced lrs around `working_lr`, in a range that includes `current_lr`."""
    log_working, log_current = np.log10([working_lr, current_lr])
    low = min(log_working - _DECADES_BELOW, log_current)
    high = max(log_working + _DECADES_ABOVE, log_current)
    return np.logspace(low, high, min(round(2 * (high - low)) + 1, _MAX_COARSE_LRS))
