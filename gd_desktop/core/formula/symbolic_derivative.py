"""Derivatives for display, with like terms collected by SymPy."""

import math
from functools import cache
from typing import Any

import sympy

from gd_desktop.core.formula.autodiff import build_gradient
from gd_desktop.core.formula.derivative_rules import get_derivative_template
from gd_desktop.core.formula.expression import Expr, fold_graph, sort_topologically
from gd_desktop.core.formula.operations import POWERS
from gd_desktop.core.formula.printing import estimate_text_length
from gd_desktop.core.formula.simplify import to_fraction
from gd_desktop.core.formula.sympy_conversion import (
    ARITHMETIC,
    SympyExpr,
    from_sympy,
    to_exact_number,
)

# Beyond these limits SymPy is slow, and the result is too long to read.
_MAX_CHARACTERS = 900
_MAX_DEPTH = 30
_MAX_DEGREE = 64
_MAX_EXPANDED_TERMS = 30
_FLOAT_DIGITS = 30  # enough that 3 × 2.1 rounds to the float 6.3


def differentiate_and_simplify(expr: Expr, *names: str) -> Expr:
    """Return `expr` differentiated by each of `names` in turn, simplified unless it is large."""
    for name in names:
        expr = _differentiate_once(expr, name)
    return expr


def _differentiate_once(expr: Expr, name: str) -> Expr:
    (unsimplified,) = build_gradient(expr, [name], subgradient=False)
    if estimate_text_length(unsimplified) > _MAX_CHARACTERS:
        return unsimplified
    terms = _find_dependent_terms(expr, name)
    if terms is None or not _is_small([term for _, term in terms]):
        return unsimplified
    try:
        total = sympy.Add(*(sign * _to_inert_sympy(term) for sign, term in terms))
        return _choose_shorter_form(sympy.diff(total, sympy.Symbol(name)))
    except ValueError, ArithmeticError:  # such as a division by x - x
        return unsimplified


def _choose_shorter_form(derivative: SympyExpr) -> Expr:
    """Return `derivative` as a graph, expanded if that makes it at least 25% shorter."""
    collected = from_sympy(derivative)
    if _count_expanded_terms(derivative) > _MAX_EXPANDED_TERMS:
        return collected
    expanded = from_sympy(sympy.expand(derivative))
    return (
        expanded
        if estimate_text_length(expanded) < 0.75 * estimate_text_length(collected)
        else collected
    )


def _count_expanded_terms(expr: SympyExpr) -> float:
    """Return an upper bound on the terms of `expr` when expanded, or inf for a nonpolynomial."""
    if expr.is_Add or expr.is_Mul:
        counts = map(_count_expanded_terms, expr.args)
        return sum(counts) if expr.is_Add else math.prod(counts)
    if expr.is_Pow and expr.exp.is_Integer and expr.exp > 0:
        return math.prod([_count_expanded_terms(expr.base)] * int(expr.exp))
    return 1.0 if expr.is_Atom else math.inf


def _find_dependent_terms(expr: Expr, name: str) -> list[tuple[int, Expr]] | None:
    """Return (sign, term) for the terms of `expr` that contain `name`, or None if too many."""
    is_dependent: dict[Expr, bool] = fold_graph(
        [expr], lambda node, results: any(results) or (node.op == "symbol" and node.name == name)
    )
    terms, pending = [], [(1, expr)]
    for _ in range(4 * len(is_dependent)):  # shared subgraphs can give exponentially many terms
        sign, node = pending.pop()
        if is_dependent[node] and node.op in ("add", "sub"):
            pending += [(sign, node.args[0]), (sign if node.op == "add" else -sign, node.args[1])]
        elif is_dependent[node]:
            terms.append((sign, node))
        if not pending:
            return terms
    return None


def _is_small(terms: list[Expr]) -> bool:
    depths: dict[Expr, int] = fold_graph(
        terms, lambda node, results: max(results, default=0) + (node.op not in ("add", "sub"))
    )
    size = sum(map(estimate_text_length, terms))
    return size <= _MAX_CHARACTERS and max(depths.values(), default=0) <= _MAX_DEPTH


def _to_inert_sympy(expr: Expr) -> SympyExpr:
    """Return `expr` in SymPy, with all but arithmetic and small powers as unevaluated functions.

    Otherwise SymPy expands (2x)^99999999, and takes minutes to decide that nested tanh is real.
    """
    converted: dict[Expr, SympyExpr] = {}
    degrees: dict[Expr, int] = {}
    for node in sort_topologically([expr]):
        args = [converted[arg] for arg in node.args]
        degrees[node] = max((degrees[arg] for arg in node.args), default=1)
        exponent = _get_integer_exponent(node)
        if exponent and degrees[node] * abs(exponent) <= _MAX_DEGREE:
            degrees[node] *= abs(exponent)
            converted[node] = args[0] ** exponent
        else:
            converted[node] = _convert_node(node, args)
    return converted[expr]


def _get_integer_exponent(node: Expr) -> int | None:
    fraction = to_fraction(node.args[1]) if node.op == "pow" else None
    return int(fraction) if fraction is not None and fraction.denominator == 1 else None


def _convert_node(node: Expr, args: list[SympyExpr]) -> SympyExpr:
    if node.op == "symbol":
        return sympy.Symbol(node.name)
    if node.op == "number":
        is_exact = node.name or to_fraction(node) is not None
        return to_exact_number(node) if is_exact else sympy.Float(repr(node.value), _FLOAT_DIGITS)
    if node.op in ARITHMETIC:
        return ARITHMETIC[node.op](*args)
    if node.op in POWERS and args[1] in (0, 1):
        return args[0] ** args[1]
    if node.op in ("log", "log_or_zero") and args[0] == sympy.E:
        return sympy.S.One
    return _make_inert_function("pow" if node.op in POWERS else node.op)(*args)


@cache
def _make_inert_function(op: str) -> Any:
    def fdiff(self: SympyExpr, argindex: int = 1) -> SympyExpr:
        template = get_derivative_template(op, len(self.args), argindex - 1)
        instances: dict[Expr, SympyExpr] = {}
        for item in template:
            args = [instances[arg] for arg in item.args]
            if item.op == "symbol":
                instances[item] = self.args[int(item.name)]
            elif exponent := _get_integer_exponent(item):
                instances[item] = args[0] ** exponent
            else:
                instances[item] = _convert_node(item, args)
        return instances[template[-1]]

    return type(f"inert_{op}", (sympy.Function,), {"op": op, "fdiff": fdiff})
