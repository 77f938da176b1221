"""One edit that fixes a failed run. Each is tried, within a budget, before it is offered."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gd_desktop.core.analysis.lr_selection import choose_lr
from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import Message, Refusal, create_plural_message
from gd_desktop.core.common.number_format import (
    format_number,
    format_vector,
    round_down,
    round_significant,
)
from gd_desktop.core.solver.budget import Budget, BudgetExceededError
from gd_desktop.core.solver.config import MAX_STEPS, RunConfig
from gd_desktop.core.solver.executor import validate_start
from gd_desktop.core.solver.loop import Solver
from gd_desktop.core.solver.result import RunResult, TerminationStatus
from gd_desktop.core.verdict import verdict_on
from gd_desktop.core.verdict.evidence import RunEvidence, get_signed_values, is_improvement
from gd_desktop.core.verdict.findings import Finding, Verdict
from gd_desktop.document.model.evaluation import ExperimentResult, prepare_problem
from gd_desktop.document.model.experiment import Experiment

_BUDGET_FRACTION = 0.3  # of the time that a verdict and its remedy share
_MAX_TUNED_STEP_COST = 5  # microseconds; with costlier steps, `choose_lr` exceeds the budget
_TUNING_COST = 15_000  # microseconds, typical of `choose_lr` on such steps


@dataclass(frozen=True)
class SuggestedFix:
    label: Message
    experiment: Experiment


@dataclass(frozen=True)
class _FailedRun:
    experiment: Experiment
    index: int
    run: RunResult
    verdict: Verdict
    budget: Budget

    def edit_run(self, **changes: Any) -> Experiment:
        return self.experiment.with_run(self.index, **changes)

    def edit_start(self, theta: FloatArray) -> Experiment:
        start = self.run.solver.objective.to_file_units(theta)
        return self.experiment.with_start(tuple(round_significant(number, 4) for number in start))


@np.errstate(all="ignore")
def suggest_fix(result: ExperimentResult, index: int, verdict: Verdict) -> SuggestedFix | None:
    """Return the first edit whose run converges, or else the lowest, or None if none helps."""
    run = result.runs[index]
    failure = _FailedRun(result.experiment, index, run, verdict, Budget(run, _BUDGET_FRACTION))
    improvements: list[tuple[float, SuggestedFix]] = []
    if trial := verdict.better_run:
        fix = _build_config_fix(failure, trial.solver.run_config)
        if trial.stop is TerminationStatus.CONVERGED:
            return fix
        improvements.append((_compute_final_value(trial, run), fix))
    for propose in _PROPOSALS.get(verdict.finding, ()):
        for fix in propose(failure):
            with suppress(Refusal, BudgetExceededError):  # a start may be outside the domain
                experiment, trial = _run_experiment(failure, fix.experiment)
                if _is_fix(failure, trial):
                    tested_fix = SuggestedFix(fix.label, experiment)
                    if trial.stop in (TerminationStatus.CONVERGED, TerminationStatus.DIVERGED):
                        return tested_fix
                    improvements.append((_compute_final_value(trial, run), tested_fix))
    if improvements:
        return min(improvements, key=lambda improvement: improvement[0])[1]
    # The verdict has checked that f is still falling, and a longer run exceeds any budget.
    return next(_propose_more_steps(failure), None) if verdict.finding == "unfinished" else None


@np.errstate(all="ignore")
def suggest_lr(run: RunResult, verdict: Verdict) -> float | None:
    """Return an lr whose rerun did better, if the finding is one that lr can cause."""
    finding, is_formula = verdict.finding, not run.solver.objective.row_count
    run_config = verdict.better_run and verdict.better_run.solver.run_config
    is_slow = finding is Finding.UNFINISHED and run.steps >= 1000 and is_formula
    if not run_config and (is_slow or _propose_lr in _PROPOSALS.get(finding, ())):
        evidence = RunEvidence(run, None, Budget(run, _BUDGET_FRACTION))
        trial = evidence.find_better_lr(is_larger=is_slow or finding is Finding.VALLEY)
        # A small lr only postpones leaving the domain or falling without bound.
        must_converge = is_slow or finding in (Finding.LEFT_DOMAIN, Finding.UNBOUNDED)
        if trial and (trial.stop is TerminationStatus.CONVERGED or not must_converge):
            run_config = trial.solver.run_config
    return run_config.lr if run_config and _changes_lr(run_config, run) else None


def _changes_lr(run_config: RunConfig, run: RunResult) -> bool:
    original = run.solver.run_config
    return (run_config.lr, run_config.changes) != (original.lr, original.changes)


def _run_experiment(failure: _FailedRun, experiment: Experiment) -> tuple[Experiment, RunResult]:
    """Return `experiment`, with a fixed lr if choosing one costs too much, and its trial run."""
    solver, budget, run_config = failure.run.solver, failure.budget, experiment.runs[failure.index]
    objective, start = solver.objective, solver.start
    if experiment.problem != failure.experiment.problem:
        budget.spend(2000 + 0.2 * objective.row_count * len(start))
        objective = prepare_problem(experiment.problem).objective
        start = objective.choose_default_start(experiment.solver_config.seed)
    if experiment.start != failure.experiment.start or objective is not solver.objective:
        start = start if experiment.start is None else validate_start(objective, experiment.start)
    trial_config = replace(run_config, lr=run_config.lr or solver.run_config.lr)
    trial = Solver(objective, start, trial_config, experiment.solver_config)
    is_same_problem = objective is solver.objective and trial.optimizer is solver.optimizer
    if run_config.lr is None and not (is_same_problem and start is solver.start):
        if trial.optimizer.default_lr or trial.estimate_step_cost() <= _MAX_TUNED_STEP_COST:
            budget.spend(_TUNING_COST)
            trial = trial.with_lr(choose_lr(objective, start, run_config, experiment.solver_config))
        else:
            if not is_same_problem:
                evidence = RunEvidence(replace(failure.run, solver=trial), None, budget)
                trial = trial.with_lr(round_down(0.4 * (evidence.compute_bound(start) or 0.025), 1))
            experiment = experiment.with_run(failure.index, lr=trial.run_config.lr)
    return experiment, budget.run_trial(trial)


def _is_fix(failure: _FailedRun, trial: RunResult) -> bool:
    run, finding = failure.run, failure.verdict.finding
    if finding in (Finding.UNBOUNDED, Finding.LEFT_DOMAIN):
        has_converged = trial.stop is TerminationStatus.CONVERGED
        return has_converged and verdict_on(trial, None, failure.budget).is_success
    if run.stop is TerminationStatus.CONVERGED:
        values = get_signed_values(run)
        # A run that returns to the same point differs by less than this, at any eps.
        margin = 1e-9 * abs(values[-1]) + 1e-6 * abs(values[0] - values[-1])
        margin = 0 if finding is Finding.STOPPED_EARLY else margin
        is_defined = trial.stop is not TerminationStatus.UNDEFINED
        return is_defined and _compute_final_value(trial, run) < values[-1] - margin
    if trial.solver.objective is not run.solver.objective:
        value = run.solver.solver_config.sign * _compute_final_value(trial, run)
        trial = replace(trial, values=np.array([value]))
    return is_improvement(trial, run)


def _compute_final_value(trial: RunResult, original: RunResult) -> float:
    """Return sign·f of `original` at the end of `trial`, whose scaling or loss may differ."""
    objective, value = original.solver.objective, trial.value
    if trial.solver.objective is not objective:
        point = objective.from_file_units(trial.solver.objective.to_file_units(trial.point))
        value = objective.evaluate(point)[0]
    return original.solver.solver_config.sign * value


def _build_config_fix(failure: _FailedRun, run_config: RunConfig) -> SuggestedFix:
    settings = dict(run_config.settings)
    if _changes_lr(run_config, failure.run):
        label = Message("Use lr = {lr}", lr=format_number(run_config.lr or 0))
    elif run_config.schedule != failure.run.solver.run_config.schedule:
        label = Message("Keep lr constant")
    elif "beta" in settings:
        label = Message("Use momentum {beta}", beta=format_number(settings["beta"]))
    else:
        label = Message("Turn off weight decay")
    return SuggestedFix(label, failure.edit_run(**vars(run_config)))


def _propose_lr(failure: _FailedRun) -> Iterator[SuggestedFix]:
    evidence = RunEvidence(failure.run, None, failure.budget)
    for lr in evidence.list_lrs(is_larger=failure.verdict.finding is Finding.VALLEY)[:3]:
        yield _build_config_fix(failure, failure.run.solver.run_config.with_constant_lr(lr))


def _propose_more_steps(failure: _FailedRun) -> Iterator[SuggestedFix]:
    solver = failure.run.solver
    for factor in (3, 10, 100):
        if (steps := max(solver.step_schedule.step_limit, 10) * factor) > MAX_STEPS:
            return
        if solver.solver_config.epochs is None:
            label = create_plural_message("Allow {n} step", "Allow {n} steps", steps)
            yield SuggestedFix(label, failure.experiment.with_solver_config(steps=steps))
        else:
            epochs = max(solver.solver_config.epochs, 1) * factor
            label = create_plural_message("Allow {n} epoch", "Allow {n} epochs", epochs)
            yield SuggestedFix(label, failure.experiment.with_solver_config(epochs=epochs))


def _propose_standardizing(failure: _FailedRun) -> Iterator[SuggestedFix]:
    data = failure.experiment.data
    if data and not data.model.standardize and data.model.is_built_in:
        # An lr for raw columns does not suit standardized ones, so it is chosen again.
        edited = failure.experiment.with_model(standardize=True)
        edited = edited.with_run(failure.index, lr=None, changes=())
        yield SuggestedFix(Message("Standardise"), edited)


def _propose_decay(failure: _FailedRun) -> Iterator[SuggestedFix]:
    solver = failure.run.solver
    if solver.run_config.schedule == "constant" and solver.optimizer.elementwise:
        yield SuggestedFix(Message("Let lr decay"), failure.edit_run(schedule="cosine"))


def _propose_momentum(failure: _FailedRun) -> Iterator[SuggestedFix]:
    solver = failure.run.solver
    if solver.optimizer.elementwise and not solver.optimizer.initial_state:
        batch = solver.run_config.batch or solver.optimizer.default_batch_size
        edited = failure.edit_run(method="momentum", lr=solver.run_config.lr, batch=batch)
        yield SuggestedFix(Message("Add momentum"), edited)


def _propose_plain_descent(failure: _FailedRun) -> Iterator[SuggestedFix]:
    if not failure.run.solver.optimizer.elementwise:
        edited = failure.edit_run(method="gd", lr=None, settings=(), changes=())
        yield SuggestedFix(Message("Use plain descent"), edited)


def _propose_mse(failure: _FailedRun) -> Iterator[SuggestedFix]:
    data = failure.experiment.data
    if data and data.model.loss == "rmse":
        edited = failure.experiment.with_model(loss="mse")
        yield SuggestedFix(Message("Use MSE"), edited.with_run(failure.index, lr=None, changes=()))


def _propose_perturbation(failure: _FailedRun) -> Iterator[SuggestedFix]:
    if (lower_point := failure.verdict.better_point) is not None:
        for fraction in (0.1, 1.0):
            start = failure.run.solver.start + fraction * (lower_point - failure.run.point)
            yield SuggestedFix(Message("Nudge the start"), failure.edit_start(start))


def _propose_start(failure: _FailedRun) -> Iterator[SuggestedFix]:
    solver, lower_point = failure.run.solver, failure.verdict.better_point
    starts = [] if lower_point is None else [lower_point]
    if starts and failure.verdict.finding is Finding.LOCAL_OPTIMUM:
        # Prefer a start offset from the minimum, so that the new run has steps to show.
        offset = failure.run.point - starts[0]
        starts = [starts[0] + fraction * offset for fraction in (0.2, 0.03, 0.0)]
    else:
        next_seed = (solver.solver_config.seed + 1) % 2**32
        starts.append(solver.objective.choose_default_start(next_seed))
    for start in starts:
        if not np.array_equal(start, solver.start):
            edited = failure.edit_start(start)
            label = Message("Start at {at}", at=format_vector(edited.start or (), max_count=2))
            yield SuggestedFix(label, edited)


def _propose_eps(failure: _FailedRun) -> Iterator[SuggestedFix]:
    if gradient_norm := float(failure.run.gradient_norms[-1]):
        decades = 2 if failure.verdict.finding is Finding.ROUNDING else -4
        eps = float(10 ** np.floor(np.log10(gradient_norm) + decades))
        edited = failure.experiment.with_solver_config(eps=eps)
        yield SuggestedFix(Message("Use eps = {eps}", eps=format_number(eps)), edited)


def _propose_opposite_goal(failure: _FailedRun) -> Iterator[SuggestedFix]:
    ascend = not failure.experiment.solver_config.ascend
    label = Message("Ascend instead") if ascend else Message("Descend instead")
    yield SuggestedFix(label, failure.experiment.with_solver_config(ascend=ascend))


_PROPOSALS: dict[Finding, tuple[Callable[[_FailedRun], Iterator[SuggestedFix]], ...]] = {
    Finding.DIVERGED: (_propose_standardizing, _propose_plain_descent),
    Finding.OSCILLATING: (_propose_decay, _propose_plain_descent),
    Finding.CRAWLING: (_propose_standardizing, _propose_momentum),
    Finding.UNBOUNDED: (_propose_lr, _propose_opposite_goal),
    Finding.LEFT_DOMAIN: (_propose_lr, _propose_plain_descent),
    Finding.KINK: (_propose_mse, _propose_decay),
    Finding.ZIGZAG: (_propose_standardizing, _propose_momentum, _propose_lr, _propose_more_steps),
    Finding.VALLEY: (_propose_standardizing, _propose_momentum, _propose_lr, _propose_more_steps),
    Finding.UNFINISHED: (_propose_more_steps, _propose_momentum),
    Finding.NOISE_FLOOR: (_propose_decay,),
    Finding.ROUNDING: (_propose_standardizing, _propose_eps),
    Finding.STUCK: (_propose_plain_descent,),
    Finding.SADDLE: (_propose_perturbation, _propose_plain_descent),
    Finding.WRONG_EXTREME: (_propose_perturbation, _propose_plain_descent),
    Finding.PLATEAU: (_propose_perturbation, _propose_start, _propose_plain_descent),
    Finding.DEAD_LAYER: (_propose_standardizing, _propose_lr, _propose_start),
    Finding.LOCAL_OPTIMUM: (_propose_start,),
    Finding.STOPPED_EARLY: (_propose_standardizing, _propose_eps),
}
