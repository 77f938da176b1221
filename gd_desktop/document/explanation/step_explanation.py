"""The text of the step card. The update is written by tracing the rule that ran."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np

from gd_desktop.core.common.messages import tr
from gd_desktop.core.common.number_format import format_number, format_vector
from gd_desktop.core.formula.expression import Expr, apply_op, fold_graph, make_symbol, to_expr
from gd_desktop.core.formula.printing import format_inline
from gd_desktop.core.objectives.data_objective import DataObjective
from gd_desktop.core.optimizers import OptimizerSpec
from gd_desktop.core.solver.result import RunResult, StepRecord, TerminationStatus

_MAX_DETAILED_ROWS, _MAX_NAMES = 10, 4  # longer lists would overflow the card
_CURRENT_STEP, _NEXT_STEP = "\ue000", "\ue001"  # placeholders for the step numbers
_SYMBOLS = {"m_hat": "m̂", "mu": "μ", "mu_next": "μ′", "n_max": "n_{max}"}


class LineStyle(Enum):
    MATH = auto()
    """Markup in which _{…} is a subscript and ^{…} is a superscript."""
    NOTE = auto()
    """Plain text, which may hold the user's text."""


@dataclass(frozen=True)
class Line:
    text: str
    style: LineStyle = LineStyle.MATH


_create_note = partial(Line, style=LineStyle.NOTE)


@dataclass(frozen=True)
class Section:
    title: str
    lines: list[Line]


@np.errstate(all="ignore")
def build_step_sections(
    run: RunResult, record: StepRecord, digits: int, detail: bool, with_solution: bool = True
) -> list[Section]:
    """Return a section for each phase of a step: position, gradient, stop test and update."""
    builder = _StepCardBuilder(run, record, digits, detail)
    return [
        builder.build_position_section(with_solution),
        builder.build_gradient_section(),
        builder.build_test_section(),
        builder.build_update_section(),
    ]


class _StepCardBuilder:
    def __init__(self, run: RunResult, record: StepRecord, digits: int, detail: bool) -> None:
        self.solver, self.record, self.digits, self.detail = run.solver, record, digits, detail
        objective = run.solver.objective
        self.fit = objective if isinstance(objective, DataObjective) else None
        self.theta = "β" if self.fit and self.fit.is_linear_regression else "θ"
        self.gradient = "∇f" if record.batch_rows is None else "∇f_{B}"

    def format_value(self, value: Any) -> str:
        # Without detail, a truncated list fits one line.
        max_count = 12 if self.detail else 4 if np.size(value) <= 4 else 2
        if np.ndim(value) == 2:
            rows = [format_vector(row, self.digits, 3) for row in value[:3]]
            return f"({', '.join(rows + ['…'] * (len(value) > 3))})"
        return format_vector(np.atleast_1d(value)[: max_count + 1].tolist(), self.digits, max_count)

    def build_position_section(self, with_solution: bool) -> Section:
        record, fit = self.record, self.fit
        point = f"{self.theta}_{{{record.step}}} = {self.format_value(record.theta)}"
        lines = [Line(f"{point},   f = {self.format_value(record.value)}")]
        if fit:
            lines += map(_create_note, self._iter_fit_notes(fit, with_solution))
        return Section(tr("Where we are"), lines)

    def _iter_fit_notes(self, fit: DataObjective, with_solution: bool) -> Iterator[str]:
        if fit.is_linear_regression and self.detail and len(fit.labels) <= _MAX_NAMES:
            yield tr("Coefficients: {names}", names=", ".join(fit.labels))
        if standardizer := fit.standardizer:
            point = self.format_value(fit.to_file_units(self.record.theta))
            yield tr("Standardised. In the file's units: {point}", point=point)
        if standardizer and self.detail:
            names = fit.dataset.features[:_MAX_NAMES]
            columns = [*zip(names, standardizer.x_mean, standardizer.x_std, strict=False)]
            if not fit.classes:
                columns.append((fit.dataset.target, standardizer.y_mean, standardizer.y_std))
                value = self.format_value(fit.to_file_value(self.record.value))
                yield tr("f in the file's units: {f}", f=value)
            for name, mean, std in columns:
                shift = f"{'+' if mean < 0 else '−'} {self.format_value(abs(mean))}"
                yield f"{name} → ({name} {shift}) / {self.format_value(std)}"
        if with_solution and fit.has_exact_solution and (self.detail or not standardizer):
            yield tr("Pseudo-inverse solution: {point}", point=self.format_value(fit.exact))

    def build_gradient_section(self) -> Section:
        record, lines, derivation, title = self.record, [], "", tr("The gradient here")
        if record.batch_rows is not None:
            row_numbers = ", ".join(str(row + 1) for row in record.batch_rows[:6])
            row_numbers += ", …" * (len(record.batch_rows) > 6)
            if len(record.batch_rows) == 1:
                title = tr("The gradient on batch B, row {row}", row=row_numbers)
            else:
                lines.append(_create_note(tr("Batch B, rows {rows}", rows=row_numbers)))
        fit, rows = self.fit, record.batch_rows
        row_count = self.solver.objective.row_count if rows is None else len(rows)
        if self.detail and fit and fit.is_linear_regression and row_count <= _MAX_DETAILED_ROWS:
            x, y = (fit.x, fit.y) if rows is None else (fit.x[rows], fit.y[rows])
            loss, value = fit.loss, self.format_value(record.batch_value)
            e = y - x @ record.theta
            lines += [
                Line(f"Xβ = {self.format_value(x @ record.theta)}"),
                Line(f"e = y − Xβ = {self.format_value(e)}"),
                Line(f"X^{{T}}e = {self.format_value(x.T @ e)}"),
            ]
            divisor = f"({row_count}·{value})" if loss.is_rooted else row_count
            factor = "" if loss.is_halved or loss.is_rooted else "2·"
            derivation = f"−{factor}X^{{T}}e{f' / {divisor}' if loss.is_averaged else ''} = "
        gradient = self.format_value(record.batch_gradient)
        return Section(title, [*lines, Line(f"{self.gradient} = {derivation}{gradient}")])

    def build_test_section(self) -> Section:
        record, eps = self.record, self.solver.criterion.eps
        if not record.is_tested:
            note = tr("Tested on all the rows, once an epoch.")
            return Section(tr("Stop?"), [_create_note(note)])
        digits = self.digits
        while (
            digits < 17
            and record.gradient_norm != eps
            and format_number(record.gradient_norm, digits) == format_number(eps, digits)
        ):
            digits += 1
        relation = "≤" if self.solver.criterion.is_met(record.gradient_norm) else ">"
        norm_text = format_number(record.gradient_norm, digits)
        text = f"‖∇f‖ = {norm_text} {relation} {format_number(eps, digits)} = eps"
        return Section(tr("Stop?"), [Line(text)])

    def build_update_section(self) -> Section:
        record, solver = self.record, self.solver
        if record.stop is TerminationStatus.CONVERGED:
            note = tr("The gradient is small enough, so the loop ends.")
            return Section(tr("Stop"), [_create_note(note)])
        if record.stop and record.step == solver.step_schedule.step_limit:
            note = tr("The step limit is reached, so the loop ends.")
            return Section(tr("Stop"), [_create_note(note)])
        is_traced = solver.optimizer.elementwise
        lines = self._format_traced_update() if is_traced else self._format_declared_update()
        if record.stop is TerminationStatus.UNDEFINED:
            lines.append(_create_note(tr("f or its gradient is undefined there, so the run ends.")))
        elif record.stop:
            lines.append(_create_note(tr("The run diverges, so it ends here.")))
        title = tr("Move along it") if solver.solver_config.ascend else tr("Move against it")
        follows_gradient = not (solver.optimizer.initial_state or solver.optimizer.builds_matrix)
        return Section(title if follows_gradient else tr("Move"), lines)

    def _format_symbol(self, name: str, step: int | str) -> str:
        if name == "theta":
            return f"{self.theta}_{{{step}}}"
        if name in self.solver.optimizer.initial_state and self.solver.optimizer.elementwise:
            return f"{name}_{{{step}}}"
        return _SYMBOLS.get(name, name)

    def _format_traced_update(self) -> list[Line]:
        record, solver = self.record, self.solver
        inputs, parts = trace_rule(solver.optimizer, solver.solver_config.ascend)
        input_values = {"theta": record.theta, "g": record.batch_gradient, "lr": record.lr}
        input_values |= {"t": record.step + 1, **record.optimizer_state, **solver.hyperparameters}
        labels = {name: str(spec.label) for name, spec in solver.optimizer.hyperparameters.items()}
        labels["g"] = self.gradient
        labels_by_node, values_by_node = {}, {}
        for name, node in inputs.items():
            labels_by_node[node] = labels.get(name) or self._format_symbol(name, _CURRENT_STEP)
            values_by_node[node] = self.format_value(input_values[name])
        lines: list[Line] = []
        for name, node in parts.items():
            left = self._format_symbol(name, _NEXT_STEP)
            result = self.format_value(record.parts[name])
            rule = f"{left} = {_format_expression(node, tuple(labels_by_node.items()))}"
            rule = rule.replace(_CURRENT_STEP, str(record.step))
            rule = rule.replace(_NEXT_STEP, str(record.step + 1))
            if self.detail or name == "theta" or len(parts) <= 2:
                substituted = format_inline(node, values_by_node)
                lines += map(Line, (rule, f"= {substituted}", f"= {result}"))
            else:
                lines.append(Line(f"{rule} = {result}"))
            labels_by_node[node], values_by_node[node] = left, result
        return lines

    def _format_declared_update(self) -> list[Line]:
        record, parts, lines = self.record, self.record.parts, []
        *steps, (_, rule) = (self.solver.optimizer.equations or {}).items()
        if self.solver.solver_config.ascend:
            lines.append(_create_note(tr("To climb f, the rule is applied to −f.")))
        for name, equation in steps:
            terms = [self._format_symbol(name, 0), equation, self.format_value(parts[name])]
            lines.append(Line(" = ".join(filter(None, terms)).replace("= ≈", "≈")))
        trials, trial_symbol = parts.get("trials", []), "α" if "size" in parts else "μ"
        max_count = 12 if self.detail else 3
        if (count := len(trials) - max_count) > 0:
            lines.append(_create_note(tr("{count} earlier trials, then:", count=count)))
        for trial in trials[-max_count:]:
            value = self.format_value(self.solver.solver_config.sign * trial.value)
            mark = "✓" if trial.size == parts.get("size", trials[-1].size) else "✗"
            size = self.format_value(trial.size)
            lines.append(Line(f"{trial_symbol} = {size}:  f = {value}  {mark}"))
        size = self.format_value(parts.get("size", record.lr))
        direction = _parenthesize_negative(self.format_value(parts["d"]))
        theta = self._format_symbol("theta", record.step)
        rule = rule.replace("θ", theta).replace("size", trial_symbol)
        return [
            *lines,
            Line(f"{self._format_symbol('theta', record.step + 1)} = {rule}"),
            Line(f"= {self.format_value(record.theta)} + {size}·{direction}"),
            Line(f"= {self.format_value(parts['theta'])}"),
        ]


@lru_cache(maxsize=64)
def _format_expression(node: Expr, labels_by_node: tuple[tuple[Expr, str], ...]) -> str:
    return format_inline(node, dict(labels_by_node))


def _parenthesize_negative(number: str) -> str:
    return f"({number})" if number.startswith("−") else number


@cache
def trace_rule(optimizer: OptimizerSpec, ascend: bool) -> tuple[dict[str, Expr], dict[str, Expr]]:
    """Return the inputs of `optimizer`'s rule as symbols, and its intermediates in those terms."""
    names = (*optimizer.inputs, *optimizer.initial_state, *optimizer.hyperparameters)
    inputs = {name: make_symbol(name) for name in names}
    arguments = inputs | {"g": -inputs["g"] if ascend else inputs["g"]}
    positional = [arguments.pop(name) for name in optimizer.inputs]
    parts = optimizer.rule(*positional, **arguments)
    roots = {name: to_expr(part) for name, part in parts.items()}
    simplified = fold_graph(roots.values(), _absorb_minus)
    return inputs, {name: simplified[root] for name, root in roots.items()}


def _absorb_minus(node: Expr, args: list[Expr]) -> Expr:
    """Return `node` with θ − lr·(−∇f), which ascent produces, simplified to θ + lr·∇f."""
    if len(args) == 2 and args[1].op == "neg":
        if node.op == "mul":
            return -(args[0] * args[1].args[0])
        if node.op in ("add", "sub"):
            return apply_op("sub" if node.op == "add" else "add", args[0], args[1].args[0])
    return Expr(node.op, tuple(args)) if args else node
