"""Claims about a run that did not converge. Each returns None unless its check passes."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from gd_desktop.core.common.messages import Message
from gd_desktop.core.objectives.base import norm, norms
from gd_desktop.core.solver.budget import BudgetExceededError
from gd_desktop.core.solver.config import SolverConfig
from gd_desktop.core.solver.result import TerminationStatus
from gd_desktop.core.verdict.evidence import (
    RunEvidence,
    compute_final_level,
    get_signed_values,
    has_converged,
    is_decreasing,
    is_improvement,
)
from gd_desktop.core.verdict.findings import Finding, Verdict

_MAX_SHORT_STEPS = 100  # homework runs are shorter; tail statistics need more steps
_MIN_VALLEY_CONDITION = 10  # the ratio of curvatures from which a valley is narrow


def check_undefined(evidence: RunEvidence) -> Verdict:
    message = Message("Step {step:,} lands where f or its gradient is undefined.")
    return Verdict(Finding.LEFT_DOMAIN, message)


def check_unbounded(evidence: RunEvidence) -> Verdict | None:
    """Check whether f fell without bound, and no minimum lies ahead of the last point."""
    run, values = evidence.run, evidence.values
    if run.steps < 3:  # f may have overflowed before any change was recorded
        next_point = run.moment(run.steps).parts["theta"]
        values = np.append(values, evidence.search.compute_value(next_point))
    if evidence.fit or not values[-1] < values[0] or evidence.minimum[2]:
        return None
    if evidence.find_minimum(evidence.solver.start)[2]:
        message = Message("Misses the optimum near its start, and f then improves without end.")
    elif evidence.config.ascend:
        message = Message("f rises without end, so no maximum lies this way.")
    else:
        message = Message("f falls without end, so no minimum lies this way.")
    return Verdict(Finding.UNBOUNDED, message)


def check_diverged(evidence: RunEvidence) -> Verdict | None:
    """Check whether f grows without bound, and whether a smaller lr prevents that."""
    run, fit, values = evidence.run, evidence.fit, evidence.values
    has_diverged = run.stop is TerminationStatus.DIVERGED
    if not (values[-1] > values[0] or (has_diverged and (fit or not run.steps))):
        return None
    extended = evidence.extended_run
    if extended.stop is not TerminationStatus.DIVERGED or compute_final_level(extended) < values[0]:
        return None
    bound, trial = evidence.stable_lr, evidence.find_better_lr(is_larger=False)
    is_unscaled = fit and fit.is_convex and not fit.standardizer
    if not (bound or trial):
        message = Message("Diverges: f gets far worse than at the start.")
    elif not bound:
        message = Message("Diverges: its steps overshoot more and more.")
    elif fit and is_unscaled and abs(fit.get_subsampled().x).mean(0).max() > 10:
        message = Message("Diverges: columns this large need lr below {bound}, or standardising.")
    elif evidence.solver.optimizer.initial_state:
        message = Message("Diverges: lr is above {bound}, the most that this curvature allows.")
    else:
        message = Message("Diverges: lr is above 2/curvature = {bound}.")
    return Verdict(Finding.DIVERGED, message, stable_lr=bound, better_run=trial)


def check_short_run(evidence: RunEvidence) -> Verdict | None:
    """Check whether a short run would converge, or has made most of its decrease."""
    run, fit, values = evidence.run, evidence.fit, evidence.values
    start_norm = run.gradient_norms[0]
    if not evidence.config.eps and evidence.gradient_norm < 1e-3 * start_norm:
        return check_progress(evidence)
    has_low_limit = run.steps < SolverConfig().steps and not evidence.is_stochastic
    if has_low_limit and fit and fit.has_exact_solution and not evidence.is_reversing:
        minimum = fit.evaluate(fit.from_file_units(fit.exact))[0]
        if evidence.is_loss_near(minimum, 1e-2) and is_decreasing(run):
            return _build_unfinished(evidence)
    if run.steps > _MAX_SHORT_STEPS or not is_improvement(extended := evidence.extended_run, run):
        return None
    has_halved_gap = values[-1] <= (values[0] + get_signed_values(extended).min()) / 2
    is_converged = has_converged(extended) or extended.gradient_norms[-1] < 1e-6 * start_norm
    return _build_unfinished(evidence) if has_halved_gap or is_converged or run.steps < 2 else None


def check_mini_batches(evidence: RunEvidence) -> Verdict | None:
    """Check for a noise floor, or for an lr decay that removed it."""
    run, fit, schedule = evidence.run, evidence.fit, evidence.solver.step_schedule
    if not fit or schedule.get_batch(run.steps) is None or run.steps < 8:
        return None
    if evidence.is_decayed:
        _, value, is_minimum = evidence.find_minimum(run.point)
        message = Message("Decay calms the jitter, at f = {f}.")
        is_settled = is_minimum and evidence.is_loss_near(value, 0.1)
        return Verdict(Finding.CALMED, message) if is_settled else None
    if is_decreasing(run) or evidence.is_loss_near(0.0, 1e-12):
        return None
    batches = [schedule.get_row_indices(step, step + 1) for step in range(run.steps - 8, run.steps)]
    gradients = np.array([fit.evaluate_batch(run.point, rows)[1] for rows in batches])
    has_risen = (np.diff(evidence.values[len(evidence.values) // 2 :]) > 0).any()
    if has_risen and norms(gradients - gradients.mean(axis=0)).max() > 0.5 * evidence.gradient_norm:
        message = Message("Jitters without settling: each batch pulls its own way.")
        return Verdict(Finding.NOISE_FLOOR, message)
    return None


def check_obstacle(evidence: RunEvidence) -> Verdict | None:
    """Check for a domain edge, a kink, rounding or a stalled search at the last point."""
    run, search, point = evidence.run, evidence.search, evidence.run.point
    starts, ends = evidence.tail[:-1][-6:], evidence.tail[1:][-6:]
    radius = 1e-7 + 1e-9 * norm(point)
    if run.steps < 2:
        return None
    if norms(ends - starts).max() < radius:  # too short to subdivide, so look across the point
        gradient = search.evaluate(point[None])[1]
        offset = gradient * radius / norm(gradient[0])
        if not evidence.objective.is_defined_at(point - offset[0] / 100):
            return Verdict(Finding.LEFT_DOMAIN, Message("Is stuck at the edge of f’s domain."))
        starts, ends = point - offset, point + 1.1 * offset
        step = evidence.newton_step
        residual = search.compute_hessian(point) @ step + gradient[0]
        if norm(step) <= 1e-13 * norm(point) and norm(residual) < 0.1 * evidence.gradient_norm:
            message = Message("Gets as close as rounding allows, which is not enough for this eps.")
            return Verdict(Finding.ROUNDING, message)
    if is_decreasing(run) and not evidence.is_reversing:
        return None
    if not (evidence.fit and evidence.fit.is_network) and search.has_kink(starts, ends):
        if evidence.is_stationary:
            return Verdict(Finding.KINK, Message("Rests on a kink, where ‖∇f‖ never nears 0."))
        return Verdict(Finding.KINK, Message("Bounces on a kink, where ‖∇f‖ never nears 0."))
    searches_for_step = not evidence.solver.optimizer.elementwise
    if evidence.is_stationary and searches_for_step and not evidence.is_decayed:
        return Verdict(Finding.STUCK, Message("Is stuck: this method finds no step to take here."))
    return None


def check_pole(evidence: RunEvidence) -> Verdict | None:
    """Check whether the run left its lowest point, beside which f is unbounded."""
    values = evidence.values
    if evidence.objective.row_count or values[-1] == values.min():
        return None
    point, value, is_minimum = evidence.minimum
    is_inside = norm(point - evidence.solver.start) <= norm(np.ptp(evidence.run.points, axis=0))
    if is_inside and not is_minimum and value < -1e10 * abs(values).max():
        return Verdict(Finding.POLE, Message("Is thrown past a pole, where f is unbounded."))
    return None


def check_settings(evidence: RunEvidence) -> Verdict | None:
    """Check whether a rerun with no lr decay, no weight decay or less momentum does better."""
    run_config, settings = evidence.solver.run_config, evidence.solver.hyperparameters
    if evidence.is_decayed:
        finding, run_config = Finding.DECAYED, replace(run_config, schedule="constant")
        message = Message("Stalls: lr decays away before the run arrives.")
    elif settings.get("weight_decay", 0) * abs(evidence.run.point).max() > 0.5:  # Adam's step is 1
        finding, settings = Finding.WEIGHT_DECAY, settings | {"weight_decay": 0.0}
        message = Message("Weight decay pulls it towards 0, away from the optimum.")
    elif settings.get("beta", 0) > 0.5 and evidence.is_circling and not evidence.is_reversing:
        beta = 0.9 if settings["beta"] > 0.9 else 0.5
        finding, settings = Finding.OSCILLATING, settings | {"beta": beta}
        message = Message("Oscillates: momentum keeps carrying it past the optimum.")
    else:
        return None
    if settings != evidence.solver.hyperparameters:
        run_config = replace(run_config, settings=tuple(settings.items()))
    trial = evidence.rerun(run_config)
    is_better = is_improvement(trial, evidence.run)
    return Verdict(finding, message, better_run=trial) if is_better else None


def check_step_size(evidence: RunEvidence) -> Verdict | None:
    """Check whether the steps are too large, too small, or limited by a narrow valley."""
    run, fit, values = evidence.run, evidence.fit, evidence.values
    is_falling, is_long = is_decreasing(run), run.steps > _MAX_SHORT_STEPS
    late_norms = run.gradient_norms[run.get_row_index(run.steps // 2) :]
    rate = evidence.gradient_norm / np.nanmax(late_norms)
    is_converging = evidence.gradient_norm * rate**4 < evidence.config.eps  # within 3× its steps
    # A network or classifier seldom meets eps, so a halved and falling loss is no failure.
    is_learning = fit and (fit.is_network or fit.classes) and values[-1] < values[0] / 2
    if run.steps < 2 or (is_falling and (is_learning or is_converging)):
        return None
    # A step is short if f still falls along it at each of several fractions of its length.
    move = evidence.tail[-1] - evidence.tail[-2]
    gradients = evidence.search.evaluate(evidence.tail[-2] + np.outer([0.1, 0.4, 0.7], move))[1]
    overshoots = evidence.is_reversing or evidence.is_circling or (gradients @ move > 0).any()
    is_steady = is_falling and is_long and (evidence.is_reversing or not overshoots)
    if is_steady and _is_limited_by_valley(evidence):
        if evidence.is_reversing:
            message = Message("Zigzags across a narrow valley, gaining little with each step.")
            return Verdict(Finding.ZIGZAG, message)
        message = Message("Creeps along a narrow valley, whose steep sides keep the steps small.")
        return Verdict(Finding.VALLEY, message)
    if (bound := evidence.stable_lr) or (overshoots and not evidence.is_stochastic):
        message = Message("Oscillates: its steps are too big to settle.")
        if bound:
            message = Message("Oscillates: to settle, lr must be below {bound}.")
        elif is_falling:
            message = Message("Overshoots back and forth, and closes in too slowly.")
        trial = evidence.find_better_lr(is_larger=False)
        verdict = Verdict(Finding.OSCILLATING, message, stable_lr=bound, better_run=trial)
        return verdict if overshoots and trial else None
    has_left_basin = values[-1] - values.min() > 0.5 * (values[0] - values.min())
    if has_left_basin or not (trial := evidence.find_better_lr(is_larger=True)):
        return None
    has_doubled_fall = values[-1] - compute_final_level(trial) > values[0] - values[-1]
    if has_doubled_fall or (has_converged(trial) and is_long):
        message = Message("Crawls: its steps are too small.")
        return Verdict(Finding.CRAWLING, message, better_run=trial)
    return None


def _is_limited_by_valley(evidence: RunEvidence) -> bool:
    """Return whether lr is stable but over 10% of its bound, at an ill-conditioned point."""
    bound = not evidence.is_stochastic and evidence.compute_bound(evidence.run.point)
    if not (bound and 0.1 * bound < evidence.lr) or evidence.stable_lr:
        return False
    eigenvalues = np.linalg.eigvalsh(evidence.search.compute_hessian(evidence.run.point))
    return bool(eigenvalues[-1] > _MIN_VALLEY_CONDITION * abs(eigenvalues).min())


def check_progress(evidence: RunEvidence) -> Verdict | None:
    """Check whether f is still falling at the step limit."""
    run, values = evidence.run, evidence.values
    is_lowest_late = evidence.is_stochastic or values.argmin() >= 0.9 * (len(values) - 1)
    has_cycled = np.isclose(values[-5:-1], values[-1], rtol=1e-12, atol=0).any()
    is_falling = is_lowest_late and is_decreasing(run) and not has_cycled
    with suppress(BudgetExceededError):
        if run.steps <= _MAX_SHORT_STEPS and evidence.extended_run.steps > run.steps:
            is_falling &= get_signed_values(evidence.extended_run).min() < values[-1]
    is_progressing = values[-1] < values[0] and (is_falling or not evidence.config.eps)
    return _build_unfinished(evidence) if is_progressing else None


def _build_unfinished(evidence: RunEvidence) -> Verdict:
    fit, eps = evidence.fit, evidence.config.eps
    if fit and fit.classes and not fit.held_out:
        message = Message("Is {percent}% accurate after {steps}.")
    elif eps:
        message = Message("Is still on its way when the limit of {steps} is up.")
    else:
        message = Message("Takes its {steps} and ends at f = {f}.")
    return Verdict(Finding.UNFINISHED if eps else Finding.FIXED_LENGTH, message)
