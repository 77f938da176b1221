"""Converts between expression graphs and SymPy expressions, without parsing text."""

import math
from collections.abc import Callable
from functools import reduce
from operator import add, mul, neg, sub, truediv
from typing import Any

import sympy

from gd_desktop.core.formula.expression import Expr, apply_op, fold_graph, make_number, make_symbol
from gd_desktop.core.formula.simplify import ONE, build_power

SympyExpr = Any  # SymPy has no type hints

_FUNCTION_BY_OP = {
    name: getattr(sympy, name)
    for name in (
        *("exp", "log", "sin", "cos", "tan", "sec", "csc", "cot", "asin", "acos", "atan", "atan2"),
        *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "sign", "floor"),
    )
} | {"abs": sympy.Abs, "ceil": sympy.ceiling, "max": sympy.Max, "min": sympy.Min}
_OP_BY_FUNCTION = {function: op for op, function in _FUNCTION_BY_OP.items()}

ARITHMETIC: dict[str, Callable[..., SympyExpr]] = {
    "add": add,
    "sub": sub,
    "mul": mul,
    "div": truediv,
    "neg": neg,
}
SYMPY_FUNCTIONS: dict[str, Callable[..., SympyExpr]] = {
    **ARITHMETIC,
    **_FUNCTION_BY_OP,
    "pow": sympy.Pow,
    "odd_pow": lambda x, p: sympy.sign(x) * abs(x) ** p,
    "even_pow": lambda x, p: abs(x) ** p,
    "sqrt": sympy.sqrt,
    "cbrt": lambda x: sympy.sign(x) * sympy.cbrt(abs(x)),
    "hypot": lambda *args: sympy.sqrt(sum(arg**2 for arg in args)),
    "expm1": lambda x: sympy.exp(x) - 1,
    "log1p": lambda x: sympy.log(1 + x),
    "log2": lambda x: sympy.log(x, 2),
    "log10": lambda x: sympy.log(x, 10),
    "log_base": sympy.log,
    "log_or_zero": sympy.log,
    "sigmoid": lambda x: 1 / (1 + sympy.exp(-x)),
    "softplus": lambda x: sympy.log(1 + sympy.exp(x)),
    "heaviside": lambda x: (sympy.sign(x) + 1) / 2,
    "relu": lambda x: sympy.Max(x, 0),
    "greater": lambda a, b: sympy.Piecewise((1, a > b), (0, True)),
    "where": lambda condition, a, b: sympy.Piecewise((a, sympy.Ne(condition, 0)), (b, True)),
}
_CONSTANTS = {math.pi: sympy.pi, math.e: sympy.E}


def make_real_symbol(name: str) -> SympyExpr:
    return sympy.Symbol(name, real=True)


def to_exact_number(node: Expr) -> SympyExpr:
    """Return the number `node` as a SymPy constant, or as the rational of its decimal text."""
    if node.name and node.value in _CONSTANTS:
        return _CONSTANTS[node.value]
    return sympy.Rational(repr(node.value)) if math.isfinite(node.value) else sympy.nan


def to_sympy(expr: Expr) -> SympyExpr:
    """Return `expr` in SymPy, with real symbols and exact numbers.

    SymPy simplifies automatically, which can widen the domain and has no time bound.
    """

    def convert_node(node: Expr, args: list[SympyExpr]) -> SympyExpr:
        if node.op == "symbol":
            return make_real_symbol(node.name)
        return to_exact_number(node) if node.op == "number" else SYMPY_FUNCTIONS[node.op](*args)

    return fold_graph([expr], convert_node)[expr]


def from_sympy(expr: SympyExpr) -> Expr:
    """Return `expr` as a graph in textbook order. Raise ValueError if it has none, as for i."""
    if expr.is_Symbol:
        return make_symbol(expr.name)
    if expr in (sympy.pi, sympy.E):
        return make_number(float(expr), "pi" if expr == sympy.pi else "e")
    if expr.is_Add:
        return _convert_sum(expr.as_ordered_terms())
    if expr.is_Mul or expr.is_Rational or expr.is_Float or _split_power(expr):
        return _convert_product(expr)
    op = _get_op(expr)
    if op is None:
        raise ValueError(f"no operation for {expr.func}")
    args = [from_sympy(arg) for arg in expr.args]
    return (
        reduce(lambda a, b: apply_op(op, a, b), args)
        if op in ("max", "min")
        else apply_op(op, *args)
    )


def _get_op(expr: SympyExpr) -> str | None:
    """Return the operation name of `expr`, or None. An inert function class stores it as `op`."""
    return getattr(expr.func, "op", None) or _OP_BY_FUNCTION.get(expr.func)


def _split_power(expr: SympyExpr) -> tuple[SympyExpr, SympyExpr] | None:
    return expr.args if expr.is_Pow or _get_op(expr) == "pow" else None


def _is_negative(term: SympyExpr) -> bool:
    return bool(term.as_coeff_Mul()[0].is_negative)


def _convert_sum(terms: list[SympyExpr]) -> Expr:
    if len(terms) == 2 and _is_negative(terms[0]) and not _is_negative(terms[1]):
        terms.reverse()
    total = from_sympy(terms[0])
    for term in terms[1:]:
        magnitude = _convert_product(term, signed=False)
        total = total - magnitude if _is_negative(term) else total + magnitude
    return total


def _convert_product(expr: SympyExpr, *, signed: bool = True) -> Expr:
    coefficient, remainder = expr.as_coeff_Mul()
    numerator, denominator = abs(coefficient).as_numer_denom()
    numerator_factors = [_convert_number(numerator)] if float(numerator) != 1 else []
    denominator_factors = [_convert_number(denominator)] if denominator != 1 else []
    for factor in remainder.as_ordered_factors() if remainder != 1 else ():
        if not (power_args := _split_power(factor)):
            numerator_factors.append(from_sympy(factor))
        elif power_args[1].is_Number and power_args[1].is_negative:
            denominator_factors.append(_convert_power(power_args[0], -power_args[1]))
        else:
            numerator_factors.append(_convert_power(*power_args))
    numerator_factors = numerator_factors or [ONE]
    if signed and coefficient.is_negative:
        numerator_factors[0] = -numerator_factors[0]
    product: Expr = reduce(mul, numerator_factors)
    return product / reduce(mul, denominator_factors) if denominator_factors else product


def _convert_power(base: SympyExpr, exponent: SympyExpr) -> Expr:
    if exponent == 1:
        return from_sympy(base)
    if exponent == sympy.S.Half:
        return apply_op("sqrt", from_sympy(base))
    return build_power(from_sympy(base), from_sympy(exponent))


def _convert_number(expr: SympyExpr) -> Expr:
    value = float(expr)
    if not math.isfinite(value) or (value == 0 and not expr.is_zero):
        raise ValueError(f"{expr} is outside the range of float64")
    return make_number(value)
