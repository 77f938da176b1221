"""Verdicts: the first claim about a run whose check passes, or else the plain facts."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from gd_desktop.core.common.messages import Message, create_plural_message
from gd_desktop.core.common.number_format import format_number, round_down
from gd_desktop.core.solver.budget import Budget, BudgetExceededError
from gd_desktop.core.solver.result import RunResult, TerminationStatus
from gd_desktop.core.verdict import converged, unconverged
from gd_desktop.core.verdict.evidence import RunEvidence
from gd_desktop.core.verdict.findings import Finding, Verdict
from gd_desktop.core.verdict.local_probes import BoundingBox

_BUDGET_FRACTION = 0.5  # the rest is for the remedy, and for errors in the cost estimates
_PLAIN_FACTS = {
    "converged": Message("Meets eps after {steps}, at f = {f} and ‖∇f‖ = {norm}."),
    "step-limit": Message("Reaches the limit of {steps}, at f = {f} and ‖∇f‖ = {norm}."),
    "diverged": Message("Is stopped after {steps}, at f = {f} and ‖∇f‖ = {norm}."),
}
_CHECKS = {
    TerminationStatus.CONVERGED: (
        converged.check_classifier_or_network,
        converged.check_best_fit,
        converged.check_optimum,
        converged.check_non_optimum,
    ),
    TerminationStatus.STEP_LIMIT: (
        unconverged.check_diverged,
        converged.check_classifier_or_network,
        unconverged.check_short_run,
        unconverged.check_mini_batches,
        unconverged.check_pole,
        unconverged.check_obstacle,
        unconverged.check_settings,
        unconverged.check_step_size,
        unconverged.check_progress,
    ),
    TerminationStatus.DIVERGED: (unconverged.check_unbounded, unconverged.check_diverged),
    TerminationStatus.UNDEFINED: (unconverged.check_undefined,),
}


@np.errstate(all="ignore")
def verdict_on(
    run: RunResult, region: BoundingBox | None = None, budget: Budget | None = None
) -> Verdict:
    """Return the verdict on `run`. A check that would exceed `budget` is skipped.

    `region` is the (low, high) box in view, in the loop's units, to search for a lower point.
    """
    if run.stop is None:
        return Verdict(Finding.RUNNING, Message("Computing…"))
    evidence = RunEvidence(run, region, budget or Budget(run, _BUDGET_FRACTION))
    verdict = _run_checks(evidence, run.stop)
    if run.stop is TerminationStatus.CONVERGED:
        with suppress(BudgetExceededError):
            verdict = replace(verdict, kind=evidence.kind)
    return replace(verdict, message=_format_message(verdict, evidence))


def _run_checks(evidence: RunEvidence, stop: TerminationStatus) -> Verdict:
    for check in _CHECKS[stop]:
        with suppress(BudgetExceededError):
            if verdict := check(evidence):
                return verdict
    return Verdict(Finding.INCONCLUSIVE, _PLAIN_FACTS[stop])


def _format_message(verdict: Verdict, evidence: RunEvidence) -> Message:
    """Return the message of `verdict` with its placeholders filled, and any held-out accuracy."""
    run, fit = evidence.run, evidence.fit
    value = format_number(file_value := evidence.objective.to_file_value(run.value))
    message = Message(
        verdict.message.text,
        steps=create_plural_message("{n} step", "{n} steps", run.steps),
        step=run.steps + 1,
        # The step card shows the standardized f, so a different number is labeled.
        f=value if file_value == run.value else Message("{f} (file’s units)", f=value),
        norm=format_number(evidence.gradient_norm),
        bound=format_number(verdict.stable_lr or 0),
        percent=_format_percent(evidence.accuracy),
    )
    if not (fit and fit.classes and fit.held_out):
        return message
    return Message(
        "{verdict} Accuracy: {training}% on training rows, {held_out}% on held-out rows.",
        verdict=message,
        training=_format_percent(evidence.accuracy),
        held_out=_format_percent(fit.held_out.compute_accuracy(run.point)),
    )


def _format_percent(fraction: float) -> str:
    return format_number(round_down(100 * fraction + 1e-9, 3))
