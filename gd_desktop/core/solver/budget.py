"""A deterministic limit on work. Costs are estimated microseconds, never measured ones."""

from gd_desktop.core.common.cancellation import check_cancelled
from gd_desktop.core.objectives.base import Objective
from gd_desktop.core.solver.executor import RunExecutor
from gd_desktop.core.solver.loop import Solver
from gd_desktop.core.solver.result import RunResult

_MIN_TOTAL_COST = 200_000  # a verdict and its remedy may take 0.2 s, however short the run
_RUN_OVERHEAD = 1000  # building a run and classifying its termination
_MIN_TRIAL_COUNT = 4  # so one trial run takes at most a quarter of a budget


class BudgetExceededError(Exception):
    """The requested work costs more than the budget has left."""


def _estimate_step_cost(solver: Solver) -> float:
    """Return `step_cost`, plus NumPy's call overhead and the full loss of a mini-batch run."""
    overhead = 35 + 45 * solver.objective.is_network + 15 * len(solver.optimizer.initial_state)
    cost = solver.estimate_step_cost() * (1 + solver.step_schedule.is_stochastic)
    return cost + overhead * solver.uses_array_stepper(0)


class Budget:
    def __init__(self, run: RunResult, fraction: float) -> None:
        """Allow `fraction` of the cost of `run`, or of 0.2 s if that is more."""
        run_cost = run.steps * _estimate_step_cost(run.solver)
        self.remaining = fraction * max(run_cost, _MIN_TOTAL_COST)
        self._max_trial_cost = self.remaining / _MIN_TRIAL_COUNT

    def spend(self, cost: float) -> None:
        """Deduct `cost`, or raise `BudgetExceededError` and deduct nothing."""
        check_cancelled()
        if cost > self.remaining:
            raise BudgetExceededError
        self.remaining -= cost

    def spend_evaluations(self, objective: Objective, point_count: int) -> None:
        """Deduct the cost of evaluating `point_count` points in one vectorized call."""
        if objective.row_count:
            self.spend(100 + point_count * (objective.cost - 14))
        else:
            self.spend(100 + objective.cost * (30 + point_count / 8))

    def spend_hessians(self, objective: Objective, count: int) -> None:
        """Deduct the cost of building and decomposing `count` Hessians."""
        size = len(objective.variables)
        self.spend(count * (100 + objective.estimate_hessian_cost() + size**3 / 2000))

    def run_trial(self, solver: Solver) -> RunResult:
        """Return the run of `solver`. Its `stop` is None if it was cut short to fit the budget."""
        step_cost = _estimate_step_cost(solver)
        fixed_cost = _RUN_OVERHEAD + 3 * solver.objective.cost
        max_cost = min(self._max_trial_cost, self.remaining) - fixed_cost
        if max_cost < 3 * step_cost:
            raise BudgetExceededError
        executor, cost = RunExecutor(solver), 0.0
        while not executor.stop and cost < max_cost:
            executor.run_chunk()
            evaluation_count = solver.array_stepper.oracle.evaluation_count
            cost = executor.next_step * step_cost + evaluation_count * (solver.objective.cost + 10)
        self.remaining -= fixed_cost + cost
        return executor.get_partial_result()
