"""Claims about a run that passed the stop test. Each returns None unless its check passes."""

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import Message
from gd_desktop.core.objectives.base import norm
from gd_desktop.core.objectives.curvature import CriticalPointType
from gd_desktop.core.verdict.evidence import RunEvidence
from gd_desktop.core.verdict.findings import Finding, Verdict
from gd_desktop.core.verdict.local_probes import LocalSearch

_MAX_PLATEAU_GRADIENT = 1e-3  # a steeper point passed the stop test only because eps is loose
_STOPPED_EARLY = Verdict(
    Finding.STOPPED_EARLY, Message("Stops too soon: ‖∇f‖ is below eps, but f can still improve.")
)


def check_classifier_or_network(evidence: RunEvidence) -> Verdict | None:
    """Check for separated classes or a dead hidden layer."""
    if (fit := evidence.fit) and evidence.accuracy == 1:
        if fit.held_out:
            return Verdict(Finding.SEPARATED, Message("Separates the training rows in {steps}."))
        return Verdict(Finding.SEPARATED, Message("Classifies every row correctly after {steps}."))
    if fit and fit.model.has_dead_layer(evidence.run.point, fit.get_subsampled().x):
        message = Message("Learns nothing: a hidden layer is dead, and passes no gradient back.")
        return Verdict(Finding.DEAD_LAYER, message)
    return None


def check_best_fit(evidence: RunEvidence) -> Verdict | None:
    """Check for the solution of a convex problem, or for residuals that vanish."""
    run, fit = evidence.run, evidence.fit
    if not fit or (fit.classes and not fit.is_convex):
        return None
    if fit.classes:
        # With no finite solution, each Newton step changes some logit by 1 or more.
        step = evidence.newton_step
        logits, minimum = fit.model.forward(step, fit.x)[0], fit.evaluate(run.point + step)[0]
        if (np.ptp(logits, axis=0) if len(logits) > 1 else abs(logits)).max() > 0.7:
            return None
    else:
        minimum = fit.evaluate(fit.from_file_units(fit.exact))[0] if fit.has_exact_solution else 0.0
    if evidence.is_loss_near(minimum, 1e-3):
        return Verdict(Finding.BEST_FIT, Message("Reaches the best fit in {steps}."))
    return _STOPPED_EARLY if fit.is_convex else None


def _is_near(evidence: RunEvidence, target: FloatArray) -> bool:
    """Return whether the run covered 80% of the way to `target` along each eigenvector."""
    remaining, total = evidence.run.point - target, evidence.solver.start - target
    vectors = np.linalg.eigh(evidence.search.compute_hessian(target))[1]
    tolerance = 0.2 * abs(total @ vectors) + 1e-2 * min(norm(total), 1) + 1e-4
    return bool((abs(remaining @ vectors) <= tolerance).all())


def check_optimum(evidence: RunEvidence) -> Verdict | None:
    """Check for a local minimum near the last point, and for a lower point in view."""
    run, fit, search, bounds = evidence.run, evidence.fit, evidence.search, evidence.bounds
    if evidence.kind is evidence.goal:
        point = run.point + evidence.newton_step
        value = search.compute_value(point)
        is_minimum = bool(fit) or not search.has_downward_jump(point)
    else:
        point, value, is_minimum = evidence.minimum
    gap = evidence.values[-1] - value
    # A convex f falls by at most ‖∇f‖ × distance. A larger fall lies beyond a plateau or a peak.
    max_gap = 2 * evidence.gradient_norm * norm(point - run.point) + 1e-12 * abs(value)
    if not is_minimum or gap > max_gap:
        return None
    is_incomplete = fit and (fit.is_convex or not evidence.is_loss_near(value, 1e-2))
    is_exact = evidence.is_loss_near(value, 1e-6)  # as when it starts at the fit
    if is_incomplete or not (is_exact or _is_near(evidence, point)):
        return _STOPPED_EARLY
    is_searchable = evidence.budget.remaining > 400 * evidence.objective.cost
    if bounds is not None and np.shape(bounds[0]) == point.shape and is_searchable:
        lowest = search.find_lowest(bounds)
        margin = 2 * abs(gap) + 1e-6 * abs(evidence.values[0] - value) + 1e-12 * abs(value)
        if search.compute_value(lowest) < value - margin:
            lower = Message("Reaches a local minimum in {steps}, but a lower point is in view.")
            higher = Message("Reaches a local maximum in {steps}, but a higher point is in view.")
            message = higher if evidence.config.ascend else lower
            return Verdict(Finding.LOCAL_OPTIMUM, message, better_point=lowest)
    if evidence.config.ascend:
        return Verdict(Finding.OPTIMUM, Message("Reaches a maximum in {steps}."))
    return Verdict(Finding.OPTIMUM, Message("Reaches a minimum in {steps}."))


def check_non_optimum(evidence: RunEvidence) -> Verdict | None:
    """Check for a saddle, the opposite extremum, a loose eps or a plateau."""
    run, kind, search = evidence.run, evidence.kind, evidence.search
    lower_point = search.probe(run.point)[1]
    is_regular = kind is not CriticalPointType.FLAT
    is_critical = is_regular and _is_near(evidence, run.point + evidence.newton_step)
    if is_critical and kind is CriticalPointType.SADDLE:
        message = Message("Stops at a saddle after {steps}: level, but no optimum.")
        return Verdict(Finding.SADDLE, message, better_point=lower_point)
    opposite = LocalSearch(run.solver, -evidence.config.sign, evidence.budget)
    if kind is not evidence.goal and (is_critical or opposite.probe(run.point)[0]):
        message = Message("Stops at a maximum, where the gradient is 0 too.")
        if evidence.config.ascend:
            message = Message("Stops at a minimum, where the gradient is 0 too.")
        return Verdict(Finding.WRONG_EXTREME, message, better_point=lower_point)
    if evidence.gradient_norm > _MAX_PLATEAU_GRADIENT:
        return None if lower_point is None else _STOPPED_EARLY
    offsets = 1e-4 * np.eye(len(run.point))
    if kind is evidence.goal or search.has_kink(run.point - offsets, run.point + 1.1 * offsets):
        return None
    # On a plateau f is constant, or it goes on falling from where the local search ends.
    end, _, is_minimum = evidence.minimum
    is_curved = not evidence.fit and evidence.derivatives[0].any()
    is_lowest = is_minimum or (is_curved and search.probe(end)[1] is None)
    if is_lowest and _is_near(evidence, end):
        return None
    message = Message("Stops on a plateau after {steps}: too flat to go on.")
    return Verdict(Finding.PLATEAU, message, better_point=lower_point)
