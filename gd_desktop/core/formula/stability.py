"""Rewrites forms that overflow or hide a derivative, such as log(1 + exp(x)) and |x|².

Each rewrite keeps the value and the domain of the original expression.
"""

import math
from collections.abc import Sequence
from functools import reduce
from operator import add

from gd_desktop.core.formula.expression import Expr, apply_op, fold_graph, make_number
from gd_desktop.core.formula.simplify import build_simplified, is_number, to_fraction

_MAX_COMPARED_NODES = 64  # keeps the cost of comparing two subgraphs constant
_MAX_SIGN_DEPTH = 8  # keeps the cost of a sign proof constant; a sum counts as one level
_EVEN_FUNCTIONS = frozenset({"abs", "cos", "cosh", "sec", "even_pow"})
_NONNEGATIVE_FUNCTIONS = frozenset(
    {"abs", "even_pow", "hypot", "sqrt", "relu", "exp", "cosh", "sigmoid", "softplus"}
)


def stabilize_graphs(roots: Sequence[Expr]) -> list[Expr]:
    """Return `roots` rewritten. A subgraph that needs no rewrite keeps its identity."""
    rewritten = fold_graph(roots, _rewrite_node)
    return [rewritten[root] for root in roots]


def is_nonnegative(node: Expr, depth: int = _MAX_SIGN_DEPTH) -> bool:
    """Return whether the top `depth` levels of `node` prove it ≥ 0 wherever it is defined."""
    if node.op == "number":
        return node.value >= 0
    if node.op in _NONNEGATIVE_FUNCTIONS or _is_even_power(node):
        return True
    if not depth:
        return False
    while node.op == "add" and is_nonnegative(node.args[1], depth - 1):
        node = node.args[0]
        if node.op != "add":
            return is_nonnegative(node, depth - 1)
    if node.op in ("mul", "div"):
        left, right = node.args
        if left.op == "mul" and _are_equal(left.args[1], right):  # such as 2*x*x
            return is_nonnegative(left.args[0], depth - 1)
        return _are_equal(left, right) or all(is_nonnegative(a, depth - 1) for a in node.args)
    return node.op in ("pow", "odd_pow", "cbrt") and is_nonnegative(node.args[0], depth - 1)


def get_constant_exponent(node: Expr) -> float:
    """Return the exponent of `node` if it is a root or a constant power, and otherwise NaN."""
    if node.op not in ("pow", "odd_pow", "even_pow"):
        return {"sqrt": 1 / 2, "cbrt": 1 / 3}.get(node.op, math.nan)
    if node.args[1].op == "number":
        return node.args[1].value
    fraction = to_fraction(node.args[1])
    return math.nan if fraction is None else float(fraction)


def _is_even_power(node: Expr) -> bool:
    return node.op == "pow" and get_constant_exponent(node) % 2 == 0


def _rewrite_node(node: Expr, args: list[Expr]) -> Expr:
    if not args:
        return node
    if tuple(args) != node.args:
        node = Expr(node.op, tuple(args))
    return _remove_false_kink(node) or _remove_overflow(node) or node


def _remove_false_kink(node: Expr) -> Expr | None:
    """Return `node` without an abs or a root whose kink cancels, or None if it has none."""
    inner = node.args[0]
    if node.op == "abs" and is_nonnegative(inner):
        return inner
    if node.op == "mul" and inner.op in ("abs", "hypot", "sqrt") and _are_equal(*node.args):
        return _remove_false_kink(inner**2)
    if inner.op == "abs" and (node.op in _EVEN_FUNCTIONS or _is_even_power(node)):
        return Expr(node.op, (inner.args[0], *node.args[1:]))
    exponent, inner_exponent = get_constant_exponent(node), get_constant_exponent(inner)
    if inner.op == "hypot" and exponent % 2 == 0:
        sum_of_squares = reduce(add, (arg**2 for arg in inner.args))
        return build_simplified("pow", sum_of_squares, make_number(exponent / 2))
    product = exponent * inner_exponent
    if not (product > 0 and (exponent % 1 or inner_exponent % 1)):
        return None
    if product % 2 == 0 and (_is_even_power(inner) or inner.op == "even_pow"):
        return inner.args[0] ** product
    if product % 1 == 0 and is_nonnegative(inner.args[0]):
        return build_simplified("pow", inner.args[0], make_number(product))
    return None


def _remove_overflow(node: Expr) -> Expr | None:
    """Return `node` in terms of exp, sigmoid or softplus, or None if no such form applies."""
    first, last = node.args[0], node.args[-1]
    match node.op:
        case "pow" if is_number(first, math.e):
            return apply_op("exp", last)
        case "pow" if _is_minus_one(last) and (exponent := _match_one_plus_exp(first)):
            return apply_op("sigmoid", _negate(exponent))
        case "div" if exponent := _match_one_plus_exp(last):
            if first.op == "exp" and _are_equal(first.args[0], exponent):
                return apply_op("sigmoid", exponent)
            sigmoid = apply_op("sigmoid", _negate(exponent))
            return sigmoid if is_number(first, 1) else first * sigmoid
        case "sub" if is_number(first, 1) and last.op == "sigmoid":
            return apply_op("sigmoid", _negate(last.args[0]))
        case "log" if exponent := _match_one_plus_exp(first):
            return apply_op("softplus", exponent)
        case "log1p" if first.op == "exp":
            return apply_op("softplus", first.args[0])
        case "log" if first.op == "sigmoid":
            return -apply_op("softplus", _negate(first.args[0]))
    return None


def _match_one_plus_exp(node: Expr) -> Expr | None:
    """Return u if `node` is 1 + exp(u), and otherwise None."""
    if node.op == "add":
        for left, right in (node.args, node.args[::-1]):
            if is_number(left, 1) and right.op == "exp":
                return right.args[0]
    return None


def _are_equal(first: Expr, second: Expr) -> bool:
    """Return whether `first` and `second` have the same structure. False for large graphs."""
    pairs = [(first, second)]
    for _ in range(_MAX_COMPARED_NODES):
        a, b = pairs.pop()
        if (a.op, a.value, a.name, len(a.args)) != (b.op, b.value, b.name, len(b.args)):
            return False
        if a is not b:
            pairs.extend(zip(a.args, b.args, strict=True))
        if not pairs:
            return True
    return False


def _is_minus_one(node: Expr) -> bool:
    return is_number(node, -1) or (node.op == "neg" and is_number(node.args[0], 1))


def _negate(node: Expr) -> Expr:
    return node.args[0] if node.op == "neg" else -node
