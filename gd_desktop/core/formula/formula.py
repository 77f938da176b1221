"""Parses text into a `Formula`. The text is never executed."""

from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, reduce
from operator import add
from typing import NamedTuple

import numpy as np

from gd_desktop.core.formula.autodiff import build_gradient
from gd_desktop.core.formula.errors import (
    MAX_CHARACTERS,
    MAX_VARIABLES,
    FormulaError,
    make_variable_limit_error,
)
from gd_desktop.core.formula.expression import Expr, sort_topologically
from gd_desktop.core.formula.graph_checks import get_symbol_names
from gd_desktop.core.formula.identifiers import (
    COUNT_NAMES,
    get_natural_sort_key,
    split_subscripts,
    to_greek,
)
from gd_desktop.core.formula.lowering import Lowering
from gd_desktop.core.formula.program import parse_program
from gd_desktop.core.formula.rounding import build_error_bounds
from gd_desktop.core.formula.scope import Program
from gd_desktop.core.formula.shapes import (
    ShapeInferred,
    Value,
    format_shape,
    make_unknown_shape_error,
)
from gd_desktop.core.formula.syntax import Definition

Matrix = tuple[tuple[Expr, ...], ...]


class Constant(NamedTuple):
    """A name defined as a number. Replacing `text[start:end]` changes its `value`."""

    name: str
    value: float
    start: int
    end: int


class UndefinedConstantError(FormulaError):
    """The formula uses `name`, which is neither defined nor a variable of its heading."""

    name = ""


@dataclass(frozen=True, eq=False)
class Formula:
    """Scalar graphs for `outputs`, in which definitions, matrices and sums are expanded.

    `intermediates` maps each defined name that depends on a variable to its node in `outputs`; a
    vector h gives h1, h2, …. `statements` are the syntax trees: the objective, then what it uses.
    """

    text: str
    outputs: tuple[Expr, ...]
    variables: tuple[str, ...]
    constants: tuple[Constant, ...] = ()
    intermediates: Mapping[str, Expr] = field(default_factory=dict)
    statements: tuple[Definition, ...] = ()

    @cached_property
    def jacobian(self) -> Matrix:
        """The first derivatives: one row per output and one column per variable."""
        return tuple(tuple(build_gradient(output, self.variables)) for output in self.outputs)

    @cached_property
    def hessian(self) -> Matrix:
        """The Hessian of the first output. Mirrored entries share a node, so it is symmetric."""
        rows: list[tuple[Expr, ...]] = []
        gradient = build_gradient(self.outputs[0], self.variables, subgradient=False)
        for index, first in enumerate(gradient):
            upper = build_gradient(first, self.variables[index:], subgradient=False)
            rows.append((*(row[index] for row in rows), *upper))
        return tuple(rows)

    @cached_property
    def error_bounds(self) -> list[Expr]:
        """Bounds on the rounding error of the first output, then of each partial derivative."""
        return build_error_bounds([self.outputs[0], *self.jacobian[0]])

    @cached_property
    def scalar_formula(self) -> Formula:
        """This formula, or ½‖F‖² with the same `text` if it has several outputs."""
        if len(self.outputs) == 1:
            return self
        sum_of_squares = reduce(add, (output**2 for output in self.outputs))
        return Formula(
            self.text, (sum_of_squares / 2,), self.variables, self.constants, self.intermediates
        )


def parse_formula(text: str, known_names: Sequence[str] = ()) -> Formula:
    """Return the parsed `text`.

    `known_names` are the features of a model. Each is one identifier, and a model's heading does
    not restrict its parameters.
    """
    return _parse_cached(text, tuple(known_names))


def evaluate_constant(text: str) -> float:
    """Return the value of a `text` without variables, such as pi/2."""
    _, _, lowering, value = _lower_text(text, ())
    number = lowering.checker.get_constant_value(value) if isinstance(value, Expr) else None
    if number is None:
        error = FormulaError("“{text}” must be a constant. Define it, as in n = 3.", text=text)
        raise error.with_span(0, len(text))
    return number


@lru_cache(maxsize=128)
def _parse_cached(text: str, known_names: tuple[str, ...]) -> Formula:
    program, objective, lowering, value = _lower_text(text, known_names)
    body = objective.body.strip_groups()
    is_listed = body.kind == "list" or (body.kind == "call" and body.text == "array")
    if isinstance(value, Expr):
        outputs: tuple[Expr, ...] = (value,)
    elif isinstance(value, np.ndarray) and (
        value.size == 1 or (is_listed and value.size in value.shape)
    ):
        outputs = tuple(value.flat)
    else:
        raise FormulaError(
            "The objective must be a scalar, but its shape is {shape}. Apply sum, mean or a norm.",
            shape=format_shape(value),
        ).with_span(*body.span)
    variables = _get_variables(program, objective, lowering)
    has_data = program.index_names or any(
        isinstance(v, np.ndarray) for v in lowering.scope.values.values()
    )
    if has_data and (counts := COUNT_NAMES & variables - {*objective.parameters, *known_names}):
        _check_divisors(outputs, counts, lowering)
    if not variables:
        error = FormulaError("The formula has no variable. Use one, such as x.")
        raise error.with_span(0, len(text))
    if len(variables) > MAX_VARIABLES:
        raise make_variable_limit_error().with_span(0, len(text))
    return Formula(
        text,
        outputs,
        tuple(sorted(variables, key=get_natural_sort_key)),
        _get_constants(program, lowering),
        _get_intermediates(lowering),
        tuple(dict.fromkeys([objective, *program.definitions.values()])),
    )


def _lower_text(text: str, columns: Sequence[str]) -> tuple[Program, Definition, Lowering, Value]:
    """Return the program in `text`, its objective, the last lowering pass and its result."""
    if len(text) > MAX_CHARACTERS:
        raise FormulaError(
            "A formula can have at most {limit} characters, got {count}.",
            limit=f"{MAX_CHARACTERS:,}",
            count=f"{len(text):,}",
        ).with_span(MAX_CHARACTERS, len(text))
    program, objective, shapes = parse_program(text, columns)
    while True:  # each restart adds a vector, a length or a count, so this terminates
        lowering = Lowering(program, shapes)
        try:
            with lowering.scope.enter_definition("".join(objective.names[:1]), {}, {}):
                value = lowering.lower(objective.body)
        except ShapeInferred:
            continue
        undefined = lowering.scope.unsized or {
            name: node
            for name, node in lowering.suspected_vectors.items()
            if name not in objective.parameters
        }
        if undefined:
            raise make_unknown_shape_error(undefined).with_span(
                *next(iter(undefined.values())).span
            )
        return program, objective, lowering, value


def _get_variables(program: Program, objective: Definition, lowering: Lowering) -> set[str]:
    """Return the free names and the heading's. Raise for a free name that the heading omits."""
    used = set(lowering.scope.symbols)
    declared = [name for name in objective.parameters if name not in program.definitions]
    covered = {name: _get_components(name, used) for name in declared}
    if len(declared) == 1 and not covered[declared[0]] and used and not program.columns:
        return used  # J(Θ) = x1² + x2²
    if declared and not program.columns:
        for name in sorted(used.difference(*covered.values()), key=get_natural_sort_key):
            error = UndefinedConstantError(
                "{name} is not a variable of the heading. Define it, as in “{name} = 1; …”, "
                "or add it to the heading.",
                name=name,
            )
            error.name = name
            raise error.with_span(*lowering.scope.first_uses[name].span)
    unused = {name for name in declared if not covered[name]}
    return used | (unused - {"x"} if len(program.columns) > 1 else unused)


def _check_divisors(outputs: Sequence[Expr], counts: Set[str], lowering: Lowering) -> None:
    """Raise if `outputs` divide by one of the variables `counts`, as 1/n Σ does if n is free."""
    for node in sort_topologically(outputs):
        names = get_symbol_names(node.args[1]) if node.op == "div" else set()
        if names and names <= counts:
            error = FormulaError(
                "“{text}” must be a constant. Define it, as in n = 3.", text=min(names)
            )
            raise error.with_span(*lowering.scope.first_uses[min(names)].span)


def _get_components(name: str, used_names: Collection[str]) -> set[str]:
    """Return those of `used_names` that are `name` or its entries: θ covers θ0 and θ1."""
    components = {name}.intersection(used_names)
    for other in used_names:
        stem, subscripts = split_subscripts(to_greek(other))
        is_entry = stem == to_greek(name) and subscripts and subscripts[0].isdigit()
        if is_entry or (name[-1].isdigit() and other.startswith(f"{name}_")):
            components.add(other)
    return components


def _get_constants(program: Program, lowering: Lowering) -> tuple[Constant, ...]:
    """Return the used scalar definitions that refer to no other name, in the order of the text."""
    constants = []
    for name, definition in program.definitions.items():
        expr, body = lowering.scope.values.get(name), definition.body
        is_literal = all(node.kind not in ("name", "user_call") for node in body.iter_nodes())
        value = lowering.checker.get_constant_value(expr) if isinstance(expr, Expr) else None
        if is_literal and value is not None:
            constants.append(Constant(name, value, *body.span))
    return tuple(constants)


def _get_intermediates(lowering: Lowering) -> dict[str, Expr]:
    entries: dict[str, Expr] = {}
    for name, value in lowering.scope.values.items():
        if isinstance(value, Expr):
            entries[name] = value
        elif isinstance(value, np.ndarray):
            for index in np.ndindex(value.shape):
                suffix = "_".join(str(position + 1) for position in index)
                entries[name + "_" * name[-1].isdigit() + suffix] = value.item(index)
    get_value = lowering.checker.get_constant_value
    return {name: expr for name, expr in entries.items() if expr.args and get_value(expr) is None}
