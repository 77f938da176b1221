"""Checks the scalar graph as it grows: its size, its depth and the values of its constants."""

import math
from collections.abc import Sequence
from functools import reduce
from itertools import product

from gd_desktop.core.formula.errors import (
    MAX_DEPTH,
    MAX_OPERATIONS,
    FormulaError,
    make_nesting_error,
    make_size_error,
)
from gd_desktop.core.formula.expression import Expr, apply_op, fold_graph, sort_topologically
from gd_desktop.core.formula.operations import evaluate_op
from gd_desktop.core.formula.printing import estimate_text_length, format_text

_ARITHMETIC_OPS = frozenset({"add", "sub", "mul", "div", "max", "min"})  # chains, not nesting
_MAX_GRAPH_DEPTH = 4 * MAX_DEPTH  # one level of brackets can hold a sign, a power and a call


class GraphChecker:
    def __init__(self) -> None:
        self._entries: dict[Expr, tuple[float | None, int]] = {}  # constant value, depth
        self._operation_count = 0

    def check(self, expr: Expr) -> Expr:
        """Return `expr`. Raise if it exceeds a limit or is a nonfinite constant."""
        entries, pending = self._entries, [expr]
        while pending:
            node = pending.pop()
            if node in entries:
                continue
            if missing := [arg for arg in node.args if arg not in entries]:
                pending += (node, *missing)
            elif node.args:
                entries[node] = self._evaluate_operation(node)
            else:
                entries[node] = (node.value if node.op == "number" else None, 0)
        if (value := entries[expr][0]) is None or math.isfinite(value):
            return expr
        if math.isnan(value):
            raise FormulaError("This part of the formula is undefined.")
        raise FormulaError("This part of the formula is infinite, or too large to compute.")

    def get_constant_value(self, expr: Expr) -> float | None:
        """Return the value of `expr`, or None if it depends on a variable."""
        return self._entries[self.check(expr)][0]

    def _evaluate_operation(self, node: Expr) -> tuple[float | None, int]:
        self._operation_count += 1
        if self._operation_count > MAX_OPERATIONS:
            raise make_size_error()
        values, depths = zip(*map(self._entries.__getitem__, node.args), strict=True)
        depth = max(depths) + (node.op not in _ARITHMETIC_OPS)
        if depth > _MAX_GRAPH_DEPTH:
            raise make_nesting_error()
        return None if None in values else evaluate_op(node.op, values), depth


def build_comparison(operator: str, left: Expr, right: Expr) -> Expr:
    """Return a graph that is 1 where `left operator right` holds, and 0 elsewhere."""
    match operator:
        case ">":
            return apply_op("greater", left, right)
        case "<":
            return apply_op("greater", right, left)
        case "≥":
            return 1 - apply_op("greater", right, left)
        case "≤":
            return 1 - apply_op("greater", left, right)
    differs = apply_op("greater", left, right) + apply_op("greater", right, left)
    return differs if operator == "≠" else 1 - differs


def is_exhaustive(conditions: Sequence[Expr], checker: GraphChecker) -> bool:
    """Return whether one of `conditions` holds for every ordering of the compared quantities."""
    union = reduce(Expr.__add__, conditions)
    if estimate_text_length(union) > 1_000:  # bounds the number of evaluations below
        return False
    sides: set[Expr] = set()
    pending = [union]
    while pending:
        node = pending.pop()
        if node.op == "symbol":
            return False
        (sides.update if node.op == "greater" else pending.extend)(node.args)
    constants = {side: checker.get_constant_value(side) for side in sides}
    labels = {side: format_text(side) for side in sides if constants[side] is None}
    unknowns = sorted(set(labels.values()))
    samples = {value for value in constants.values() if value is not None} or {0.0}
    for _ in unknowns:
        samples |= {math.nextafter(s, limit) for s in samples for limit in (-math.inf, math.inf)}
    if len(samples) ** len(unknowns) > 1_000:
        return False

    def evaluate_union(assignment: dict[str, float]) -> float:
        def evaluate_node(node: Expr, args: list[float]) -> float:
            if node in labels:
                return assignment[labels[node]]
            return evaluate_op(node.op, args) if args else node.value

        return fold_graph([union], evaluate_node)[union]

    return all(
        evaluate_union(dict(zip(unknowns, values, strict=True)))
        for values in product(samples, repeat=len(unknowns))
    )


def get_symbol_names(expr: Expr) -> set[str]:
    return {node.name for node in sort_topologically([expr]) if node.op == "symbol"}


def get_terms(expr: Expr) -> set[Expr]:
    """Return the operands of the additions, subtractions and negations at the top of `expr`."""
    visited, pending = set(), [expr]
    while pending:
        if (node := pending.pop()) not in visited:
            visited.add(node)
            pending += node.args if node.op in ("add", "sub", "neg") else ()
    return {node for node in visited if node.op not in ("add", "sub", "neg")}
