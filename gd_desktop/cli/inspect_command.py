"""Builds the report of the `inspect` command."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gd_desktop.cli.reports import Report
from gd_desktop.core.calculus.critical_points import find_critical_points
from gd_desktop.core.calculus.taylor import compute_taylor_estimate
from gd_desktop.core.calculus.vector_function import compute_value_and_jacobian
from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.formula.formula import Formula, parse_formula
from gd_desktop.core.formula.numeric_input import parse_number
from gd_desktop.core.formula.printing import estimate_text_length, format_text
from gd_desktop.core.formula.symbolic_derivative import differentiate_and_simplify
from gd_desktop.core.objectives.base import Objective
from gd_desktop.core.objectives.curvature import MAX_HESSIAN_VARIABLES
from gd_desktop.document.model.evaluation import prepare_problem
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.problem import DataProblem

# A gradient formula of more characters is omitted: it is slow to print and unreadable.
_MAX_FORMULA_SIZE = 200_000
_DEFAULT_RANGE = "-5:5"


class InspectionOptions(NamedTuple):
    at: tuple[float, ...] | None
    critical_points: bool
    span: str | None
    taylor: int | None
    offset: tuple[float, ...] | None


@np.errstate(all="ignore")
def build_inspection_report(experiment: Experiment, options: InspectionOptions) -> Report:
    _check_option_dependencies(options)
    problem = experiment.problem
    if isinstance(problem, DataProblem):  # differentiate in the file's original units
        problem = replace(problem, model=replace(problem.model, standardize=False))
    prepared_problem = prepare_problem(problem)
    if prepared_problem.vector_formula:
        return _build_jacobian_report(prepared_problem.vector_formula, options)
    objective = prepared_problem.objective
    report: Report = {"variables": objective.variables}
    if options.at is not None or options.taylor is not None or not options.critical_points:
        point = _validate_point(options.at, objective.variables, "--at")
        report |= _compute_derivatives(objective, point)
        if options.taylor is not None:
            offset = _validate_point(options.offset, objective.variables, "--offset")
            report["taylor"] = _compute_taylor_estimate(objective, point, offset, options.taylor)
    if options.critical_points:
        report["critical_points"] = _find_critical_points(objective, options.span)
    if function := prepared_problem.function:
        output = function.formula.outputs[0]
        partials = [differentiate_and_simplify(output, name) for name in objective.variables]
        if sum(map(estimate_text_length, partials)) <= _MAX_FORMULA_SIZE:
            text = ", ".join(map(format_text, partials))
            report["gradient_formula"] = _declare_variables(text, objective)
    return report


def _check_option_dependencies(options: InspectionOptions) -> None:
    if options.span is not None and not options.critical_points:
        raise Refusal("{option} needs {other}.", option="--range", other="--critical-points")
    if options.offset is not None and options.taylor is None:
        raise Refusal("{option} needs {other}.", option="--offset", other="--taylor")


def _find_critical_points(objective: Objective, span: str | None) -> list[Report]:
    bounds = (_DEFAULT_RANGE if span is None else span).split(":")
    if len(bounds) != 2:
        raise Refusal(
            "--range needs two numbers separated by a colon, such as -5:5, got “{value}”.",
            value=span,
        )
    low, high = (np.array(parse_number(bound, "--range")) for bound in bounds)
    return [
        {"point": critical.point.tolist(), "value": critical.value + 0.0, "kind": critical.kind}
        for critical in find_critical_points(objective, low, high)
    ]


def _compute_taylor_estimate(
    objective: Objective, point: FloatArray, offset: FloatArray, order: int
) -> Report:
    estimate = compute_taylor_estimate(objective, point, offset, order)
    if not np.isfinite(estimate):
        raise Refusal(
            "The estimate of order {order} is undefined or too large at this point.", order=order
        )
    actual = objective.evaluate(point + offset)[0]
    if not np.isfinite(actual):
        raise Refusal("f is undefined or too large at the point plus --offset.")
    return {"estimate": estimate, "actual": actual}


def _declare_variables(text: str, objective: Objective) -> str:
    """Return `text`, prefixed with `g(…) =` if it would not parse to the objective's variables."""
    with suppress(Refusal):
        if parse_formula(text).variables == objective.variables:
            return text
    return f"g({', '.join(objective.variables)}) = {text}"


def _validate_point(
    values: tuple[float, ...] | None, variables: tuple[str, ...], flag: str
) -> FloatArray:
    if values is None or len(values) != len(variables):
        names = ", ".join(variables)
        raise Refusal("{option} needs one number for each of {names}.", option=flag, names=names)
    return np.array(values)


def _check_finite(*values: float | FloatArray) -> None:
    if not all(np.isfinite(value).all() for value in values):
        raise Refusal("f or its gradient is undefined or too large at the point given by --at.")


def _compute_derivatives(objective: Objective, point: FloatArray) -> Report:
    value, gradient = objective.evaluate(point)
    _check_finite(value, gradient)
    report: Report = {"value": value, "gradient": (gradient + 0.0).tolist()}
    if len(point) <= MAX_HESSIAN_VARIABLES:
        hessian = objective.compute_hessian(point) + 0.0
        is_finite = np.isfinite(hessian).all()
        report["hessian"] = hessian.tolist()
        report["eigenvalues"] = np.linalg.eigvalsh(hessian).tolist() if is_finite else None
    return report


def _build_jacobian_report(formula: Formula, options: InspectionOptions) -> Report:
    if options.critical_points or options.taylor is not None:
        raise Refusal(
            "{option} needs a formula with one output, and this one has {count}.",
            option="--critical-points" if options.critical_points else "--taylor",
            count=len(formula.outputs),
        )
    point = _validate_point(options.at, formula.variables, "--at")
    value, jacobian = compute_value_and_jacobian(formula, point)
    _check_finite(value, jacobian)
    return {"variables": formula.variables, "value": value.tolist(), "jacobian": jacobian.tolist()}
