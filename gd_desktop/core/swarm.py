"""Many starts at once. An elementwise rule runs unchanged on an array with a column per start."""

from dataclasses import dataclass

import numpy as np

from gd_desktop.core.analysis.endpoint_clustering import cluster_endpoints
from gd_desktop.core.common.array_types import BoolArray, FloatArray, IndexArray
from gd_desktop.core.common.cancellation import check_cancelled
from gd_desktop.core.objectives.base import Objective, norms
from gd_desktop.core.solver.config import MAX_STEPS
from gd_desktop.core.solver.divergence import classify_nonfinite, exceeds_divergence_threshold
from gd_desktop.core.solver.executor import RunExecutor
from gd_desktop.core.solver.loop import Solver
from gd_desktop.core.solver.result import RunResult, TerminationStatus

UNFINISHED, DIVERGED, UNDEFINED, ELSEWHERE = -1, -2, -3, -4
_STATUS_CODES = {
    TerminationStatus.CONVERGED: ELSEWHERE,
    TerminationStatus.DIVERGED: DIVERGED,
    TerminationStatus.UNDEFINED: UNDEFINED,
}

_BLOCK_SIZE = 12_000  # with the rule's temporaries, this stays in the CPU cache
_COMPACTION_INTERVAL = 16  # steps between removals of finished starts, which copy the state
_DIVERGED_MAGNITUDE = 1e30  # a point this far out has diverged, whatever the domain


@dataclass(frozen=True, eq=False)
class Basins:
    """`labels` and `steps` have the shape of the grid of starts."""

    labels: IndexArray
    """An index into `ends`, or a negative status. ELSEWHERE converged to an unlisted point."""
    ends: FloatArray
    steps: IndexArray
    limit: int


def cost_per_start(solver: Solver, steps: int) -> float:
    """Return the estimated microseconds of `basins` or `rain` for one start of `steps` steps."""
    objective = solver.objective
    if not solver.optimizer.elementwise:
        return 300 + steps * solver.estimate_step_cost()
    rule_cost = 0.003 * len(solver.start) * (1 + 2 * len(solver.optimizer.initial_state))
    batch_size = solver.step_schedule.segments[0].batch_size
    return steps * (rule_cost + objective.estimate_swarm_cost(batch_size))


@np.errstate(all="ignore")
def basins(
    solver: Solver, starts: FloatArray, max_steps: int = MAX_STEPS, earlier: Basins | None = None
) -> Basins:
    """Return the endpoint that each of `starts`, a vector along the last axis, reaches.

    Endpoints are numbered by position. Those of `earlier`, a coarser grid, keep their numbers.
    """
    start_rows = starts.reshape(-1, starts.shape[-1])
    limit = min(max_steps, solver.step_schedule.step_limit)
    multistart = _Multistart(solver, start_rows, limit)
    multistart.run_to_end()
    labels = multistart.status_codes
    known_ends = start_rows[:0] if earlier is None else earlier.ends
    finite_indices = np.flatnonzero((labels == ELSEWHERE) | (labels == UNFINISHED))
    extent = np.ptp(start_rows, axis=0) if len(start_rows) else np.ones(start_rows.shape[1])
    points, has_converged = multistart.ends[finite_indices], labels[finite_indices] == ELSEWHERE
    ends, end_indices = cluster_endpoints(solver, points, has_converged, extent, known_ends)
    labels[finite_indices] = np.where(end_indices < 0, labels[finite_indices], end_indices)
    shape = starts.shape[:-1]
    return Basins(labels.reshape(shape), ends, multistart.steps.reshape(shape), limit)


@np.errstate(all="ignore")
def rain(solver: Solver, starts: FloatArray, max_steps: int = 600) -> FloatArray:
    """Return positions as (step, start, variable). A converged run stays; a failed one is NaN."""
    limit = min(max_steps, solver.step_schedule.step_limit)
    multistart = _Multistart(solver, starts.reshape(-1, starts.shape[-1]), limit)
    paths = multistart.paths = np.full((limit + 1, *multistart.ends.shape), np.nan)
    multistart.run_to_end()
    has_ended = np.arange(limit + 1)[:, None] > multistart.steps
    has_converged = multistart.status_codes[:, None] == ELSEWHERE
    paths = np.where(has_ended[..., None], np.where(has_converged, multistart.ends, np.nan), paths)
    return paths[: multistart.steps.max(initial=0) + 1]


class _Multistart:
    def __init__(self, solver: Solver, starts: FloatArray, limit: int) -> None:
        self.solver, self.starts, self.limit = solver, starts, limit
        self.status_codes = np.full(len(starts), UNFINISHED, dtype=np.intp)
        self.steps = np.full(len(starts), limit, dtype=np.intp)
        self.ends = np.array(starts, dtype=float)
        self.paths: FloatArray | None = None

    def run_to_end(self) -> None:
        if self.solver.optimizer.elementwise:
            self._run_vectorized()
        else:
            self._run_sequentially()

    def _run_sequentially(self) -> None:
        solver = self.solver
        for index, start in enumerate(self.starts):
            check_cancelled(index / len(self.starts))
            if not solver.objective.is_defined_at(start):
                self.status_codes[index], self.steps[index] = UNDEFINED, 0
                continue
            single_solver = Solver(solver.objective, start, solver.run_config, solver.solver_config)
            self._record_run(index, RunExecutor(single_solver).run_to_end(self.limit))

    def _record_run(self, index: int, run: RunResult) -> None:
        last = min(run.steps, self.limit)
        self.steps[index], self.ends[index] = last, run.get_point(last)
        if run.stop in _STATUS_CODES and last == run.steps:
            self.status_codes[index] = _STATUS_CODES[run.stop]
        if self.paths is not None:
            self.paths[: last + 1, index] = [run.get_point(step) for step in range(last + 1)]

    def _run_vectorized(self) -> None:
        """Run every start in one array of shape (1 + state variables, variables, starts)."""
        schedule, optimizer_state = self.solver.step_schedule, self.solver.optimizer.initial_state
        count, size = self.starts.shape
        state = np.empty((1 + len(optimizer_state), size, count))
        state[0], state[1:] = self.starts.T, np.reshape(list(optimizer_state.values()), (-1, 1, 1))
        active, first, width = np.arange(count), 0, max(1, _BLOCK_SIZE // size)
        while len(active) and first <= self.limit:
            last = min(
                first + _COMPACTION_INTERVAL, schedule.get_next_boundary(first), self.limit + 1
            )
            for begin in range(0, len(active), width):
                check_cancelled(max(first / (self.limit + 1), 1 - len(active) / count))
                block = slice(begin, begin + width)
                self._run_steps(state[..., block], active[block], first, last)
            unfinished = np.flatnonzero(self.status_codes[active] == UNFINISHED)
            if len(unfinished) < len(active):
                state, active = state.take(unfinished, axis=-1), active[unfinished]
            first = last
        self.ends[active] = state[0].T
        self._mark_diverged(active)

    def _run_steps(self, state: FloatArray, indices: IndexArray, first: int, last: int) -> None:
        solver, step_schedule = self.solver, self.solver.step_schedule
        theta = state[0]
        optimizer_state = dict(zip(solver.optimizer.initial_state, state[1:], strict=True))
        is_active = np.ones(len(indices), dtype=bool)
        tested_steps = solver.criterion.is_tested_at(np.arange(first, last))
        lrs = step_schedule.compute_lrs(first, last)
        for step, lr, is_tested in zip(range(first, last), lrs, tested_steps, strict=True):
            check_cancelled()
            if self.paths is not None:
                self.paths[step, indices] = theta.T
            rows = step_schedule.get_batch(step)
            if is_tested:
                values, gradients = solver.objective.evaluate_many(theta.T)
                self._test_termination(values, gradients, theta, indices, is_active, step)
            if step == self.limit or not is_active.any():
                break
            if rows is not None:
                gradients = solver.objective.evaluate_many(theta.T, rows)[1]
            g = gradients.T if solver.solver_config.sign > 0 else -gradients.T
            parts = solver.optimizer.apply_rule(
                solver.hyperparameters, optimizer_state, theta=theta, g=g, lr=lr, t=step + 1
            )
            theta, optimizer_state = parts["theta"], {name: parts[name] for name in optimizer_state}
        for index, array in enumerate([theta, *optimizer_state.values()]):
            state[index] = array

    def _test_termination(
        self,
        values: FloatArray,
        gradients: FloatArray,
        theta: FloatArray,
        indices: IndexArray,
        is_active: BoolArray,
        step: int,
    ) -> None:
        criterion = self.solver.criterion
        # Squared norms are fast but can overflow or underflow, so they only select candidates.
        squared_norms = np.einsum("ij,ij->i", gradients, gradients)
        continues = criterion.rules_out(squared_norms) & np.isfinite(values + squared_norms)
        candidates = np.flatnonzero(is_active > continues)
        if not len(candidates):
            return
        gradient_norms, points = norms(gradients[candidates]), theta[:, candidates].T
        is_finite = np.isfinite(values[candidates]) & np.isfinite(gradient_norms)
        status_codes = np.where(criterion.is_met(gradient_norms), ELSEWHERE, UNFINISHED)
        if not is_finite.all():
            status_codes[~is_finite] = _classify_failures(self.solver.objective, points[~is_finite])
        has_ended = status_codes != UNFINISHED
        ended_indices = indices[candidates[has_ended]]
        self.status_codes[ended_indices] = status_codes[has_ended]
        self.ends[ended_indices] = points[has_ended]
        has_converged: BoolArray = is_finite[has_ended]
        self.steps[ended_indices] = np.where(has_converged, step, max(step - 1, 0))
        is_active[candidates[has_ended]] = False

    def _mark_diverged(self, indices: IndexArray) -> None:
        """Mark the runs at `indices` that diverge too slowly to overflow by the step limit."""
        objective = self.solver.objective
        first_values, first_gradients = objective.evaluate_many(self.starts[indices])
        values = objective.compute_values(self.ends[indices])
        has_diverged = exceeds_divergence_threshold(
            values, first_values, np.abs(first_gradients).max(axis=-1)
        )
        self.status_codes[indices[has_diverged | ~np.isfinite(values)]] = DIVERGED


def _classify_failures(objective: Objective, points: FloatArray) -> IndexArray:
    """Return a status code for each of `points`. If a sample agrees, its code applies to all."""
    status_codes = np.full(len(points), DIVERGED, dtype=np.intp)
    moderate = np.flatnonzero(np.abs(points).max(axis=1) < _DIVERGED_MAGNITUDE)
    for sample in (moderate[:: 1 + len(moderate) // 6], moderate):
        check_cancelled()
        sample_codes = [
            _STATUS_CODES[classify_nonfinite(objective, point)] for point in points[sample]
        ]
        if sample is moderate or len(set(sample_codes)) == 1:
            status_codes[moderate] = sample_codes if sample is moderate else sample_codes[0]
            break
    return status_codes
