"""Evaluates an experiment: builds its objective and executes its runs."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from time import perf_counter
from typing import TYPE_CHECKING

from gd_desktop.core.analysis.lr_selection import choose_lr
from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.cancellation import check_cancelled, get_preempted_seconds
from gd_desktop.core.common.messages import Message, Refusal
from gd_desktop.core.objectives.base import Objective
from gd_desktop.core.objectives.collinearity import describe_collinearity
from gd_desktop.core.objectives.data_objective import DataObjective
from gd_desktop.core.objectives.formula_objective import FormulaObjective, check_single_output
from gd_desktop.core.objectives.model_factory import build_data_objective
from gd_desktop.core.solver.executor import RunExecutor, validate_start
from gd_desktop.core.solver.loop import Solver
from gd_desktop.core.solver.result import RunResult
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.origins import Origin, Setting
from gd_desktop.document.model.problem import FormulaProblem, Problem
from gd_desktop.document.tables.column_selection import ColumnSelection, select_columns

if TYPE_CHECKING:
    from gd_desktop.core.formula.formula import Formula

_FIRST_YIELD_SECONDS = 0.012  # so that a partial result is drawn within one 16 ms frame
_START_MOVED = Message("f is undefined at the earlier start, so another was chosen.")


@dataclass(frozen=True, eq=False)
class PreparedProblem:
    """The objective built from a problem."""

    objective: Objective
    selection: ColumnSelection | None = None
    vector_formula: Formula | None = None
    """A formula F with several outputs. The objective is then ½‖F‖²."""

    @property
    def variable_count(self) -> int:
        return len(self.objective.variables)

    @property
    def fit(self) -> DataObjective | None:
        return self.objective if isinstance(self.objective, DataObjective) else None

    @property
    def function(self) -> FormulaObjective | None:
        return self.objective if isinstance(self.objective, FormulaObjective) else None


@dataclass(frozen=True, eq=False)
class ExperimentResult:
    """The runs of an experiment, finished or partial."""

    experiment: Experiment
    prepared_problem: PreparedProblem
    start: FloatArray
    """In the loop's units, like everything in a `RunResult`."""
    runs: tuple[RunResult, ...]
    is_start_automatic: bool = False
    note: Message | None = None

    @property
    def objective(self) -> Objective:
        return self.prepared_problem.objective

    @property
    def is_finished(self) -> bool:
        return all(run.stop for run in self.runs)

    @property
    def last_step(self) -> int:
        return max(run.steps for run in self.runs)


@lru_cache(maxsize=2)
def prepare_problem(problem: Problem) -> PreparedProblem:
    if isinstance(problem, FormulaProblem):
        from gd_desktop.core.formula.formula import parse_formula  # slow to import

        formula = parse_formula(problem.text)
        vector_formula = formula if len(formula.outputs) > 1 else None
        return PreparedProblem(FormulaObjective(formula.scalar_formula), None, vector_formula)
    table, model = problem.table, problem.model
    selection = select_columns(table, problem.target, problem.features, model.adds_intercept)
    objective = build_data_objective(selection.dataset, model)
    if note := describe_collinearity(objective):
        selection = replace(selection, reasons=(*selection.reasons, note))
    return PreparedProblem(objective, selection)


def run_scalar_experiment(experiment: Experiment) -> ExperimentResult:
    """Return the final result. Refuses several outputs: only the window explains using ½‖F‖²."""
    if vector_formula := prepare_problem(experiment.problem).vector_formula:
        check_single_output(vector_formula)
    return run_experiment(experiment)


def run_experiment(
    experiment: Experiment, previous: ExperimentResult | None = None
) -> ExperimentResult:
    return deque(iter_results(experiment, previous), maxlen=1).pop()


def iter_results(
    experiment: Experiment, previous: ExperimentResult | None = None
) -> Iterator[ExperimentResult]:
    """Yield partial results of `experiment` at growing intervals, then the final one.

    Finished runs of `previous` whose inputs are unchanged are reused.
    """
    if previous and previous.experiment.problem != experiment.problem:
        previous = None
    prepared = previous.prepared_problem if previous else prepare_problem(experiment.problem)
    objective, solver_config = prepared.objective, experiment.solver_config
    start, is_automatic, note = _resolve_start(experiment, objective)
    recorded, reusable = experiment.recorded, {}
    if (
        previous
        and previous.experiment.recorded == recorded
        and previous.experiment.solver_config == solver_config
        and (previous.start == start).all()
    ):
        pairs = zip(previous.experiment.runs, previous.runs, strict=True)
        reusable = {run_config: run for run_config, run in pairs if run.stop}

    executors: list[RunResult | RunExecutor] = []
    for run_config in experiment.runs:
        if run_config in reusable:
            executors.append(reusable[run_config])
            continue
        lr = run_config.lr or (recorded.get_lr(experiment, run_config) if recorded else None)
        lr = lr or choose_lr(objective, start, run_config, solver_config)
        solver = Solver(objective, start, replace(run_config, lr=lr), solver_config)
        executors.append(RunExecutor(solver))

    def build_result() -> ExperimentResult:
        runs = tuple(
            executor if isinstance(executor, RunResult) else executor.get_partial_result()
            for executor in executors
        )
        return ExperimentResult(experiment, prepared, start, runs, is_automatic, note)

    start_time, next_yield_seconds, has_yielded = perf_counter(), _FIRST_YIELD_SECONDS, False
    unfinished = [executor for executor in executors if isinstance(executor, RunExecutor)]
    while unfinished := [executor for executor in unfinished if not executor.stop]:
        slowest = min(unfinished, key=lambda executor: executor.next_step)
        elapsed = perf_counter() - start_time
        # Each partial result is drawn, and drawing may take at most half of the time.
        is_starved = has_yielded and get_preempted_seconds() > elapsed / 2
        if slowest.next_step and elapsed > next_yield_seconds and not is_starved:
            yield build_result()
            next_yield_seconds, has_yielded = elapsed + min(8 * next_yield_seconds, 0.5), True
        check_cancelled(slowest.next_step / (slowest.solver.step_schedule.step_limit + 1))
        slowest.run_chunk()
    yield build_result()


def _resolve_start(
    experiment: Experiment, objective: Objective
) -> tuple[FloatArray, bool, Message | None]:
    """Return the start in the loop's units, whether it is automatic, and a note for the user."""
    note = None
    if experiment.start is not None:
        try:
            return validate_start(objective, experiment.start), False, None
        except Refusal:
            if Origin.INHERITED not in experiment.get_origin(Setting.START):
                raise
            if len(experiment.start) == len(objective.variables):
                note = _START_MOVED
    if experiment.recorded and (recorded_start := experiment.recorded.get_start(experiment)):
        return validate_start(objective, recorded_start), True, note
    start = objective.choose_default_start(experiment.solver_config.seed)
    if not objective.is_defined_at(start):
        raise Refusal("These numbers are too large to square. Standardise them or change units.")
    return start, True, note
