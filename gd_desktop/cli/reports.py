"""Builds the commands' reports as plain data, and prints them as JSON or as text."""

from collections.abc import Iterable, Sequence
from typing import Any

import click
import msgspec
import numpy as np

from gd_desktop.core.common.messages import Message, tr
from gd_desktop.core.common.number_format import format_number, format_vector
from gd_desktop.core.objectives.curvature import CriticalPointType
from gd_desktop.core.objectives.data_objective import DataObjective
from gd_desktop.core.solver.result import RunResult
from gd_desktop.core.verdict import verdict_on
from gd_desktop.document.model.evaluation import ExperimentResult
from gd_desktop.document.model.suggested_fixes import suggest_lr
from gd_desktop.document.tables.fit_summary import format_fit_summary

Report = dict[str, Any]
_MAX_VARIABLES_LISTED = 24
# The translated label of each JSON key and critical point type.
_LABELS = {
    "variables": Message("variables"),
    "value": Message("value"),
    "gradient": Message("gradient"),
    "gradient_formula": Message("gradient formula"),
    "hessian": Message("Hessian"),
    "eigenvalues": Message("eigenvalues"),
    "jacobian": Message("Jacobian"),
    "taylor": Message("Taylor"),
    "estimate": Message("estimate"),
    "actual": Message("actual"),
    "critical_points": Message("critical points"),
    "point": Message("point"),
    "kind": Message("kind"),
    CriticalPointType.MINIMUM: Message("minimum"),
    CriticalPointType.MAXIMUM: Message("maximum"),
    CriticalPointType.SADDLE: Message("saddle"),
    CriticalPointType.FLAT: Message("flat"),
}


@np.errstate(all="ignore")
def build_run_report(result: ExperimentResult) -> Report:
    report: Report = {"variables": result.objective.variables}
    fit, selection = result.prepared_problem.fit, result.prepared_problem.selection
    if fit and selection:
        report |= {"rows": fit.row_count, "skipped_rows": selection.skipped_row_count}
        report |= {"target": fit.dataset.target, "standardized": fit.standardizer is not None}
        report["summary"] = " ".join(format_fit_summary(selection, fit.row_count))
        report["unused_columns"] = [column._asdict() for column in selection.unused_columns]
        report["notes"] = list(map(str, selection.reasons))
        if fit.has_exact_solution:
            report["exact"] = fit.exact.tolist()
    return report | {"runs": [_build_run_entry(run) for run in result.runs]}


def _build_run_entry(run: RunResult) -> Report:
    objective, verdict = run.solver.objective, verdict_on(run)
    report = {
        "method": run.solver.optimizer.name,
        "lr": run.solver.run_config.lr,
        "stop": run.stop,
        "steps": run.steps,
        "point": objective.to_file_units(run.point).tolist(),
        "value": objective.to_file_value(run.value),
        "gradient_norm": float(run.gradient_norms[-1]),
        "kind": verdict.kind,
        "finding": verdict.finding,
        "stable_lr": verdict.stable_lr,
        "suggested_lr": suggest_lr(run, verdict),
        "message": str(verdict.message),
    }
    if isinstance(objective, DataObjective) and objective.classes:
        report["accuracy"] = objective.compute_accuracy(run.point)
        if objective.held_out:
            report["held_out_accuracy"] = objective.held_out.compute_accuracy(run.point)
    return report


def print_json(report: object) -> None:
    click.echo(msgspec.json.encode(report))  # strict: inf and NaN become null


def print_runs(report: Report) -> None:
    runs = report["runs"]
    if "rows" in report:
        click.echo("\n".join([report["summary"], *report["notes"]]))
        if report["standardized"]:
            click.echo(tr("lr, eps and ‖∇f‖ are for standardised data; the rest is in its units."))
        click.echo()
    names = [f"{run['method']}, lr {format_number(run['lr'], 6)}" for run in runs]
    for name, run in zip(names, runs, strict=True):
        click.echo(f"{name}: {run['message']}")
        if run["suggested_lr"]:
            click.echo("  " + tr("Try --lr {lr:g}.", lr=run["suggested_lr"]))
    click.echo()

    points = [run["point"] for run in runs]
    if "exact" in report:
        names, points = [*names, tr("pseudo-inverse")], [*points, report["exact"]]
    table = [
        [variable, *(format_number(point[index], 8) for point in points)]
        for index, variable in enumerate(report["variables"][:_MAX_VARIABLES_LISTED])
    ]
    if len(report["variables"]) > _MAX_VARIABLES_LISTED:
        table.append(["…"])
    labels = {"value": "f", "gradient_norm": "‖∇f‖", "accuracy": tr("accuracy")}
    for key, label in (labels | {"held_out_accuracy": tr("held-out accuracy")}).items():
        if key in runs[0]:
            table.append([label, *(format_number(run[key], 8) for run in runs)])
    _print_table(["", *names], table)


def print_inspection(report: Report) -> None:
    _print_table([], ([str(_LABELS[key]), _format_value(value)] for key, value in report.items()))


def _format_value(value: Any) -> str:
    if isinstance(value, float):
        return format_number(value, 8)
    if isinstance(value, CriticalPointType):
        return str(_LABELS[value])
    if value is None:
        return tr("none")
    if isinstance(value, dict):
        return ", ".join(f"{_LABELS[key]} {_format_value(item)}" for key, item in value.items())
    if not isinstance(value, list | tuple):
        return str(value)
    if value and isinstance(value[0], float):
        return format_vector(value, 8, max_count=_MAX_VARIABLES_LISTED)
    separator = ", " if isinstance(value, tuple) else "\n"
    return separator.join(map(_format_value, value)) or tr("none")


def print_listing(listing: list[dict[str, str]]) -> None:
    _print_table([], (list(row.values()) for row in listing))


def _print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(*headings, box=None, show_header=bool(headings), pad_edge=False)
    for row in rows:
        table.add_row(*row)
    for column in table.columns:
        column.overflow = "fold"
    # Column names are the user's text, and must not be read as markup.
    Console(markup=False, emoji=False, highlight=False).print(table)
