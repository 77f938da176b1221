"""Choosing an lr from short trial runs, which are more reliable than the curvature alone."""

from itertools import islice, takewhile
from operator import attrgetter

import numpy as np

from gd_desktop.core.analysis.lr_trials import (
    NEGLIGIBLE_FRACTION,
    TARGET_STEPS,
    Trial,
    TrialRunner,
    iter_candidate_lrs,
)
from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.number_format import round_down
from gd_desktop.core.objectives.base import Objective
from gd_desktop.core.solver.config import RunConfig, SolverConfig
from gd_desktop.core.solver.stability import compute_newton_step, compute_stability_bound

_MIN_STEPS = 12  # a run that converges sooner is too short to watch
_LONG_TRIAL_MICROSECONDS = 60_000  # the budget of one full-length trial
_get_late_value = attrgetter("late_value")


@np.errstate(all="ignore")
def choose_lr(
    objective: Objective, start: FloatArray, run_config: RunConfig, solver_config: SolverConfig
) -> float:
    """Return an lr that works for `run_config`, and takes tens of steps where it could take one."""
    optimizer = run_config.optimizer
    runner = TrialRunner(objective, start, run_config, solver_config)
    if optimizer.default_lr:
        return optimizer.default_lr
    trials = runner.run_increasing_lrs()
    cautious = trials[min(2, len(trials) - 1)]
    usable = runner.select_usable(trials)
    if cautious.is_unbounded_below and not any(trial.has_converged for trial in usable):
        return cautious.lr  # keeps the decrease slow enough to see
    if usable and objective.is_network and optimizer.elementwise:
        return _choose_network_lr(usable)
    selected = None if runner.is_stochastic else _select_trial(runner, usable)
    if selected is None and (bound := runner.find_stability_bound()):
        # Far from a sharp minimum, every lr that starts quickly can be unstable at the minimum.
        lrs = takewhile(lambda lr: lr < bound, iter_candidate_lrs(bound / 4))
        stable = [trial for trial in trials if trial.lr < bound] or list(map(runner.run_short, lrs))
        selected = _select_trial(runner, runner.select_usable(stable))
        usable = runner.select_usable(stable) or usable
    return (selected or min(usable, key=_get_late_value, default=trials[0])).lr


def _select_trial(runner: TrialRunner, trials: list[Trial]) -> Trial | None:
    """Return the best of the usable `trials`, or None if none converges or decreases steadily."""
    converged = [trial for trial in trials if trial.has_converged]
    if converged and not converged[0].run.solver.optimizer.elementwise:
        return converged[-1]  # a line search is safe at any lr, and a large one shows it at work
    if watchable := [trial for trial in converged if trial.run.steps >= _MIN_STEPS]:
        return min(watchable, key=lambda trial: max(trial.run.steps, TARGET_STEPS))
    unconverged = [trial for trial in trials if not trial.has_converged]
    confirmed = _confirm_with_long_trials(runner, unconverged) if unconverged else None
    return converged[0] if converged and not (confirmed and confirmed.has_converged) else confirmed


def _confirm_with_long_trials(runner: TrialRunner, short_trials: list[Trial]) -> Trial | None:
    """Return the best full-length trial at the lrs of `short_trials`, or None if none is steady.

    The lr that starts fastest can be too large, or too small, for the valley that comes later.
    """
    best = min(short_trials, key=_get_late_value)
    others = (trial for trial in reversed(short_trials) if trial is not best)
    steady: list[Trial] = []
    microseconds = 0.0
    for short_trial in [best, *islice(others, 9)]:
        trial = runner.run(short_trial.lr, SolverConfig.steps, _LONG_TRIAL_MICROSECONDS)
        if runner.is_usable(trial):
            if trial.has_converged:
                return trial
            steady += [trial] * _is_steady(trial)
        microseconds += trial.run.steps * runner.step_cost
        if len(steady) == 3 or (steady and microseconds > _LONG_TRIAL_MICROSECONDS / 2):
            break
    selected = min(steady, key=_get_late_value, default=None)
    return selected and (_try_near_bound(runner, selected) or selected)


def _try_near_bound(runner: TrialRunner, trial: Trial) -> Trial | None:
    """Return a converged trial between the lr of `trial` and the stability bound, if there is one.

    In a narrow valley, only such an lr may converge within the step limit.
    """
    bound = compute_stability_bound(trial.run.solver, trial.run.point)
    if bound is None or trial.run.steps < SolverConfig.steps:
        return None
    lr = round_down(0.95 * bound, 1)
    if not trial.lr < lr < 2 * trial.lr:
        return None
    faster = runner.run(lr, SolverConfig.steps, _LONG_TRIAL_MICROSECONDS)
    return faster if faster.has_converged and runner.is_usable(faster) else None


def _is_steady(trial: Trial) -> bool:
    """Return whether f still decreases at most steps, at an lr stable at the minimum ahead."""
    solver, point = trial.run.solver, trial.run.point
    late_values = trial.signed_values[len(trial.signed_values) // 2 :]
    if not (late_values[-1] < late_values[0] and np.mean(np.diff(late_values) > 0) < 0.2):
        return False
    newton_point = point + compute_newton_step(solver.objective, point)
    newton_value = solver.solver_config.sign * solver.objective.evaluate(newton_point)[0]
    bound = compute_stability_bound(
        solver, newton_point if newton_value < late_values[-1] else point
    )
    return bound is None or trial.lr < bound


def _choose_network_lr(trials: list[Trial]) -> float:
    """Return at most half of the smallest lr that does about as well as the best of `trials`.

    A network seldom converges. The real run is far longer than a trial and its curvature grows, so
    the lr that starts fastest tends to become unstable later.
    """
    min_value = min(trial.late_value for trial in trials)
    threshold = min_value + NEGLIGIBLE_FRACTION * abs(trials[0].signed_values[0] - min_value)
    good_lr = next((trial for trial in trials if trial.late_value <= threshold), trials[0]).lr
    return max(takewhile(lambda lr: lr <= good_lr / 2, iter_candidate_lrs(good_lr / 10)))
