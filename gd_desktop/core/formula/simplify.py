"""Builds graph nodes, dropping the identities that differentiation leaves: · 1, + 0, · 0 and −−."""

import math
from fractions import Fraction
from operator import add, mul, neg, sub, truediv
from typing import Any

from gd_desktop.core.formula.expression import Expr, apply_op, make_number
from gd_desktop.core.formula.operations import POWERS, evaluate_op

ZERO, ONE = make_number(0), make_number(1)

_ARITHMETIC: dict[str, Any] = {"add": add, "sub": sub, "mul": mul, "div": truediv, "neg": neg}
_MAX_EXACT_INTEGER = 2**53  # floats represent every integer below this


def is_number(node: Expr, value: float) -> bool:
    return node.op == "number" and node.value == value


def to_fraction(node: Expr, depth: int = 4) -> Fraction | None:
    """Return the exact value of `node` if it is at most `depth` levels of integer arithmetic."""
    if node.op == "number":
        is_integer = node.value.is_integer() and abs(node.value) < _MAX_EXACT_INTEGER
        return Fraction(int(node.value)) if is_integer else None
    if node.op not in _ARITHMETIC or not depth:
        return None
    operands = []
    for arg in node.args:
        if (operand := to_fraction(arg, depth - 1)) is None:
            return None
        operands.append(operand)
    if node.op == "div" and not operands[1]:
        return None
    result: Fraction = _ARITHMETIC[node.op](*operands)
    return result if max(abs(result.numerator), result.denominator) < _MAX_EXACT_INTEGER else None


def build_power(base: Expr, exponent: Expr) -> Expr:
    """Return `base` ^ `exponent`. With an odd denominator, it is real for a negative base too."""
    fraction = to_fraction(exponent)
    if fraction is None or fraction.denominator == 1 or fraction.denominator % 2 == 0:
        return apply_op("pow", base, exponent)
    return apply_op("odd_pow" if fraction.numerator % 2 else "even_pow", base, exponent)


def build_simplified(op: str, *args: Expr) -> Expr:
    """Return the node that applies `op` to `args`, with identities and constants folded."""
    if op in _ARITHMETIC and all(_is_rational_literal(arg) for arg in args):
        return _fold_constant(Expr(op, args))
    first, last = args[0], args[-1]
    match op:
        case "neg":
            return _negate(first)
        case "add":
            return _build_sum(first, last)
        case "sub":
            return _build_sum(first, _negate(last))
        case "mul":
            return _build_product(first, last)
        case "div" if is_number(first, 0) or is_number(last, 1):
            return first
        case "div" if first.op == "neg":
            return -(first.args[0] / last)
        case "log" | "log_or_zero" if is_number(first, math.e):
            return ONE
        case _ if op in POWERS and is_number(last, 0):
            return ONE
        case _ if op in POWERS:
            return first if is_number(last, 1) else build_power(*args)
    return Expr(op, args)


def _is_rational_literal(node: Expr) -> bool:
    """Return whether `node` is a signed number or fraction, and no named constant such as π."""
    if node.op == "neg":
        node = node.args[0]
    operands = node.args if node.op == "div" else (node,)
    return all(operand.op == "number" and not operand.name for operand in operands)


def _fold_constant(node: Expr) -> Expr:
    if (fraction := to_fraction(node)) is not None:
        numerator = make_number(fraction.numerator)
        return numerator if fraction.denominator == 1 else numerator / fraction.denominator
    value = _evaluate(node)
    return make_number(value) if math.isfinite(value) else node


def _evaluate(node: Expr) -> float:
    return evaluate_op(node.op, [_evaluate(arg) for arg in node.args]) if node.args else node.value


def _negate(node: Expr) -> Expr:
    if node.op == "neg":
        return node.args[0]
    return ZERO if is_number(node, 0) else -node


def _build_sum(a: Expr, b: Expr) -> Expr:
    if is_number(a, 0):
        return b
    if is_number(b, 0):
        return a
    return a - b.args[0] if b.op == "neg" else a + b


def _build_product(a: Expr, b: Expr) -> Expr:
    if is_number(a, 0) or is_number(b, 0):
        return ZERO
    (a, a_is_negated), (b, b_is_negated) = _split_sign(a), _split_sign(b)
    product = _build_unsigned_product(*((b, a) if _is_rational_literal(b) else (a, b)))
    return product if a_is_negated == b_is_negated else _negate(product)


def _split_sign(node: Expr) -> tuple[Expr, bool]:
    if node.op == "number" and node.value < 0:
        return make_number(-node.value), True
    return (node.args[0], True) if node.op == "neg" else (node, False)


def _build_unsigned_product(a: Expr, b: Expr) -> Expr:
    if is_number(a, 1):
        return b
    if is_number(b, 1):
        return a
    if b.op == "div" and is_number(b.args[0], 1):
        return a / b.args[1]
    if a.op == "div" and is_number(a.args[0], 1):
        return b / a.args[1]
    if b.op == "mul" and _is_rational_literal(a) and _is_rational_literal(b.args[0]):
        return _fold_constant(a * b.args[0]) * b.args[1]
    return a * b
