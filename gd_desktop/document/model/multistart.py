"""Runs the selected optimizer from a grid of starts, within a time budget."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.objectives.base import Objective
from gd_desktop.core.sampling.plane import Bounds2D
from gd_desktop.core.solver.config import RunConfig, SolverConfig
from gd_desktop.core.solver.loop import Solver
from gd_desktop.core.swarm import Basins, basins, cost_per_start, rain

# Numbers of starts, by number of variables.
_COARSE_STARTS = {1: 60, 2: 400}
_FINEST_STARTS = {1: 1000, 2: 256**2}
_ANIMATED_STARTS = {1: 80, 2: 300}
_MAX_STEPS, _MAX_ANIMATED_STEPS = 20_000, 3000
_COARSE_MICROSECONDS, _FINE_MICROSECONDS = 1_000_000, 6_000_000


class SolverSpec(NamedTuple):
    """A solver's configuration without its start, so that moving the start keeps it equal."""

    objective: Objective
    run_config: RunConfig
    solver_config: SolverConfig

    @classmethod
    def from_solver(cls, solver: Solver) -> SolverSpec:
        return cls(solver.objective, solver.run_config, solver.solver_config)

    def build_solver(self) -> Solver:
        start = np.zeros(len(self.objective.variables))
        solver = Solver(self.objective, start, self.run_config, self.solver_config)
        if solver.step_schedule.is_stochastic:
            return solver
        return Solver(self.objective.get_subsampled(), start, self.run_config, self.solver_config)


@dataclass(frozen=True, eq=False)
class BasinMap:
    bounds: Bounds2D
    basins: Basins
    """One label per grid cell of `bounds`; a single row for one variable."""


def compute_coarse_basins(solver_spec: SolverSpec, bounds: Bounds2D, aspect: float) -> BasinMap:
    solver = solver_spec.build_solver()
    count = _COARSE_STARTS[len(solver.start)]
    steps = _compute_step_limit(solver, count, _MAX_STEPS)
    return BasinMap(bounds, basins(solver, _build_start_grid(solver, bounds, aspect, count), steps))


def refine_basins(solver_spec: SolverSpec, coarse: BasinMap, aspect: float) -> Iterator[BasinMap]:
    """Yield refinements of `coarse` with the same labels, each with up to 16× the starts."""
    solver, result = solver_spec.build_solver(), coarse.basins
    budget = _FINE_MICROSECONDS / cost_per_start(solver, int(result.steps.mean()) + 1)
    max_count = min(budget, _FINEST_STARTS[len(solver.start)])
    while max_count > 1.5 * result.labels.size:
        start_count = min(16 * result.labels.size, max_count)
        starts = _build_start_grid(solver, coarse.bounds, aspect, start_count)
        result = basins(solver, starts, result.limit, result)
        yield BasinMap(coarse.bounds, result)


def compute_multistart_positions(
    solver_spec: SolverSpec, bounds: Bounds2D, aspect: float
) -> FloatArray:
    """Return plot coordinates of shape (step, start, 2): (x, y), or (x, f) for one variable."""
    solver = solver_spec.build_solver()
    count = _ANIMATED_STARTS[len(solver.start)]
    starts = _build_start_grid(solver, bounds, aspect, count)
    cell_size = (bounds.high - bounds.low) / starts.shape[1::-1]
    jitter = np.random.RandomState(0).uniform(-0.4, 0.4, starts.shape)
    starts = starts + jitter * cell_size[: len(solver.start)]
    starts = starts[np.isfinite(solver.objective.compute_values(starts))]
    if not len(starts):
        return np.empty((1, 0, 2))
    paths = rain(solver, starts, _compute_step_limit(solver, count, _MAX_ANIMATED_STEPS))
    if len(solver.start) == 2:
        return paths
    return np.dstack([paths, solver.objective.compute_values(paths)])


def _compute_step_limit(solver: Solver, start_count: int, max_steps: int) -> int:
    """Return the steps per start that fit the time budget, from 100 to `max_steps`.

    An optimizer that is not elementwise nearly always ends early, so its budget is larger.
    """
    budget = _COARSE_MICROSECONDS * (1 if solver.optimizer.elementwise else 10) / start_count
    step_cost = cost_per_start(solver, 1) - cost_per_start(solver, 0)
    return int(min(max(round(budget / step_cost, -2), 100), max_steps))


def _build_start_grid(solver: Solver, bounds: Bounds2D, aspect: float, count: float) -> FloatArray:
    variable_count = len(solver.start)
    row_count = 1 if variable_count == 1 else max(2, round(math.sqrt(count / aspect)))
    return bounds.build_grid(max(2, round(count / row_count)), row_count)[..., :variable_count]
