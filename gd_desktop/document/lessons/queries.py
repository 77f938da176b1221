"""The named quantities that a lesson's text, claims and tasks can query from a run."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.common.number_format import round_down
from gd_desktop.core.objectives.base import Objective, norm
from gd_desktop.core.objectives.curvature import CriticalPointType, classify_critical_point
from gd_desktop.core.objectives.data_objective import DataObjective
from gd_desktop.core.optimizers import OPTIMIZERS
from gd_desktop.core.sampling.view_bounds import get_default_bounds
from gd_desktop.core.solver.result import RunResult, TerminationStatus
from gd_desktop.core.solver.stability import compute_stability_bound
from gd_desktop.core.solver.step_schedule import StepSchedule
from gd_desktop.core.verdict import verdict_on
from gd_desktop.core.verdict.findings import Finding
from gd_desktop.document.model.evaluation import ExperimentResult, run_experiment
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.view_state import ViewState

STRING_VALUES = {*map(str, (*TerminationStatus, *CriticalPointType, *Finding)), *OPTIMIZERS}
"""The possible values of a string-valued fact."""


class EvaluationContext:
    """An experiment at a step. It is solved when a fact first needs that."""

    def __init__(
        self, experiment: Experiment, step: int = 0, result: ExperimentResult | None = None
    ):
        self.experiment, self.step = experiment, step
        self._solve: Callable[[], ExperimentResult] = lambda: result or run_experiment(experiment)

    @cached_property
    def result(self) -> ExperimentResult:
        return self._solve()

    def with_step_and_view(self, step: int, view: ViewState) -> EvaluationContext:
        """Return a context at `step` in `view` that shares these runs."""
        context = EvaluationContext(replace(self.experiment, view=view), step)
        context._solve = lambda: self.result
        return context


def to_integer(number: float) -> int:
    """Return `number` as an int. Raises `ValueError` if it has a fractional part."""
    if number % 1:
        raise ValueError(number)
    return int(number)


@dataclass(frozen=True)
class QueryTarget:
    """The run and the step or point that a fact refers to. The default is the last step."""

    context: EvaluationContext
    run_number: int = 1
    explicit_step: int | None = None
    explicit_point: Any = None

    @property
    def run(self) -> RunResult:
        runs = self.context.result.runs
        if not 1 <= self.run_number <= len(runs):
            raise Refusal("There is no run {number}.", number=self.run_number)
        return runs[self.run_number - 1]

    @property
    def step(self) -> int:
        last_step, step = self.run.steps, self.explicit_step
        return last_step if step is None else min(max(step, 0), last_step)

    @property
    def schedule(self) -> StepSchedule:
        return self.run.solver.step_schedule

    @property
    def objective(self) -> Objective:
        return self.run.solver.objective

    @property
    def fit(self) -> DataObjective:
        if not isinstance(fit := self.objective, DataObjective):
            raise Refusal("This fact needs data, and the page has a function.")
        return fit

    @property
    def theta(self) -> FloatArray:
        if self.explicit_point is None:
            return self.run.get_point(self.step)
        return self.objective.from_file_units(self.to_vector(self.explicit_point))

    def to_vector(self, numbers: Any) -> FloatArray:
        return np.reshape(np.asarray(numbers, dtype=float), len(self.objective.variables))

    def compute_value(self, offset: Any = None) -> float:
        shift = 0.0 if offset is None else self.to_vector(offset)
        return self.objective.evaluate(self.theta + shift)[0]

    @property
    def gradient(self) -> FloatArray:
        return self.objective.evaluate(self.theta)[1]

    @property
    def curvatures(self) -> FloatArray:
        return np.linalg.eigvalsh(self.objective.compute_hessian(self.theta)).astype(float)

    @property
    def rows_seen(self) -> int:
        return int(self.schedule.count_rows_seen(np.array([self.step]))[0])


class StabilityBound(float):
    """An upper bound on lr, which is rounded down when formatted."""


def _compute_lr_bound(target: QueryTarget) -> StabilityBound:
    if (bound := compute_stability_bound(target.run.solver, target.theta)) is None:
        raise Refusal("This method has no bound on lr here.")
    return StabilityBound(round_down(bound))


def _get_finding(target: QueryTarget) -> str:
    context = target.context
    bounds = get_default_bounds(context.result.runs, context.experiment.view.region)
    return verdict_on(target.run, bounds).finding


def _compute_quotient(target: QueryTarget, h: float, axis: float = 1) -> float:
    offset = np.zeros(len(target.theta))
    offset[to_integer(axis) - 1] = h
    return float(np.divide(target.compute_value(offset) - target.compute_value(), h))


def _compute_taylor(target: QueryTarget, offset: Any, order: float) -> float:
    from gd_desktop.core.calculus.taylor import compute_taylor_estimate  # slow to import

    theta, offset = target.theta, target.to_vector(offset)
    return compute_taylor_estimate(target.objective, theta, offset, to_integer(order))


def _get_batch_rows(target: QueryTarget) -> Any:
    rows = target.schedule.get_batch(target.step)
    return 1 + (np.arange(target.fit.row_count) if rows is None else rows)


def _compute_residuals(target: QueryTarget) -> FloatArray:
    fit = target.fit
    return fit.dataset.y - fit.predict(target.theta, fit.dataset.x)


def _get_values_through_step(target: QueryTarget) -> FloatArray:
    return target.run.values[: target.run.get_row_index(target.step) + 1]


def _get_last_points(target: QueryTarget, count: int) -> FloatArray:
    if count < 0:
        raise ValueError(count)
    return target.run.points[target.run.get_row_index(max(target.step - count, 0)) :][: count + 1]


def _build_output_graphs(target: QueryTarget, formula: str) -> list[Any]:
    from gd_desktop.core.calculus.chain_graph import build_chain_graph  # slow to import
    from gd_desktop.core.formula.formula import parse_formula

    parsed = parse_formula(formula or target.context.experiment.formula or "")
    point = np.atleast_1d(target.theta if target.explicit_point is None else target.explicit_point)
    return [build_chain_graph(parsed, point, index) for index in range(len(parsed.outputs))]


QUERIES: dict[str, Callable[..., Any]] = {
    "steps": lambda target: target.run.steps,
    "stop": lambda target: target.run.stop,
    "finding": _get_finding,
    "method": lambda target: target.run.solver.run_config.method,
    "setting": lambda target, name: target.run.solver.hyperparameters[name],
    "evaluations": lambda target: target.run.evaluation_count,
    "runs": lambda target: len(target.context.experiment.runs),
    "eps": lambda target: target.context.experiment.solver_config.eps,
    "limit": lambda target: target.schedule.step_limit,
    "start": lambda target: target.objective.to_file_units(target.run.solver.start),
    "parameters": lambda target: len(target.objective.variables),
    "lr": lambda target: float(
        target.schedule.compute_lrs(k := target.explicit_step or 0, k + 1)[0]
    ),
    "point": lambda target: target.objective.to_file_units(target.theta),
    "theta": lambda target: target.theta,
    "value": QueryTarget.compute_value,
    "loss": lambda target: target.objective.to_file_value(target.compute_value()),
    "gradient": lambda target: target.gradient,
    "norm": lambda target: norm(target.gradient),
    "move": lambda target: (
        target.run.moment(target.step).parts["theta"] - target.run.get_point(target.step)
    ),
    "lowest": lambda target: np.nanmin(_get_values_through_step(target)),
    "highest": lambda target: np.nanmax(_get_values_through_step(target)),
    "jitter": lambda target, count: norm(_get_last_points(target, to_integer(count)).std(axis=0)),
    "kind": lambda target: classify_critical_point(target.objective, target.theta),
    "bound": _compute_lr_bound,
    "hessian": lambda target: target.objective.compute_hessian(target.theta),
    "curvatures": lambda target: target.curvatures,
    "condition": lambda target: abs(target.curvatures).max() / abs(target.curvatures).min(),
    "quotient": _compute_quotient,
    "taylor": _compute_taylor,
    "taylor_error": lambda target, offset, order: abs(
        _compute_taylor(target, offset, order) - target.compute_value(offset)
    ),
    "evaluate": lambda target, formula="": np.array(
        [graph.nodes[-1].value for graph in _build_output_graphs(target, formula)]
    ),
    "jacobian": lambda target, formula="": np.array(
        [graph.gradient for graph in _build_output_graphs(target, formula)]
    ),
    "rows": lambda target: target.fit.row_count,
    "features": lambda target: len(target.fit.dataset.features),
    "classes": lambda target: len(target.fit.classes),
    "exact": lambda target: target.fit.exact,
    "errors": _compute_residuals,
    "mse": lambda target: np.mean(_compute_residuals(target) ** 2),
    "rmse": lambda target: np.sqrt(np.mean(_compute_residuals(target) ** 2)),
    "accuracy": lambda target: 100 * target.fit.compute_accuracy(target.theta),
    "batch_size": lambda target: target.schedule.get_segment(target.explicit_step or 0).batch_size,
    "batch_rows": _get_batch_rows,
    "batch_value": lambda target: target.run.moment(target.step).batch_value,
    "batch_gradient": lambda target: target.run.moment(target.step).batch_gradient,
    "rows_seen": lambda target: target.rows_seen,
    "epochs": lambda target: target.rows_seen / target.fit.row_count,
    "shown_step": lambda target: min(target.context.step, target.context.result.last_step),
    "option": lambda target, name, default: target.context.experiment.view.options.get(
        name, default
    ),
}

HELPERS: dict[str, Callable[..., Any]] = {
    "abs": lambda number: np.abs(number),
    "sqrt": lambda number: np.sqrt(number),
    "length": lambda vector: np.linalg.norm(vector),
    "dot": lambda a, b: np.dot(a, b),
    "det": lambda matrix: np.linalg.det(np.atleast_2d(matrix)),
    "min": lambda vector: np.min(vector),
    "max": lambda vector: np.max(vector),
    "near": lambda a, b, within=1e-3: bool(np.all(np.abs(np.subtract(a, b)) <= within)),
}
