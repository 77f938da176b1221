"""Reverse-mode differentiation of an expression graph."""

from collections.abc import Sequence

from gd_desktop.core.formula.derivative_rules import get_derivative_template
from gd_desktop.core.formula.expression import Expr, apply_op, sort_topologically
from gd_desktop.core.formula.operations import POWERS
from gd_desktop.core.formula.simplify import ONE, ZERO, build_simplified, is_number, to_fraction
from gd_desktop.core.formula.stability import (
    get_constant_exponent,
    is_nonnegative,
    stabilize_graphs,
)

BRANCHING_OPS = frozenset({"where", "relu", "max", "min"})
"""A zero partial derivative of these operations masks the branch, so that 0 × ∞ gives 0."""
_SINGULAR_OPS = frozenset({"sqrt", "cbrt", "hypot", "asin", "acos", "acosh"})


def build_gradient(expr: Expr, names: Sequence[str], *, subgradient: bool = True) -> list[Expr]:
    """Return the partial derivative of `expr` with respect to each of `names`.

    With `subgradient`, the apex of a cone or cusp such as √(x² + y²) contributes 0, not NaN.
    """
    (expr,) = stabilize_graphs([expr])
    partials = dict.fromkeys(names, ZERO)
    dependent: dict[Expr, None] = {}
    for node in sort_topologically([expr]):
        is_variable = node.op == "symbol" and node.name in partials
        if is_variable or any(arg in dependent for arg in node.args):
            dependent[node] = None

    adjoints = {expr: ONE}
    masks = {expr: ONE}  # 0 wherever the node is in an inactive branch
    singular_operands: set[Expr] = set()
    for node in reversed(dependent):
        adjoint = adjoints.get(node, ZERO)
        if is_number(adjoint, 0):
            continue
        if node.op == "symbol":
            partials[node.name] = build_simplified("add", adjoint, partials[node.name])
        if node in singular_operands or _is_singular(node):
            singular_operands.update(node.args)
        is_branch = node.op == "where" or (node.op in BRANCHING_OPS and node in singular_operands)
        for index, arg in enumerate(node.args):
            if arg not in dependent or is_number(partial := build_partial(node, index), 0):
                continue
            term = build_simplified("mul", adjoint, partial)
            if subgradient and has_apex(node):
                term = apply_op("where", node, term, ZERO)
            mask = build_simplified("mul", masks[node], partial) if is_branch else masks[node]
            if mask.args and term is not mask and partial.op != "number":
                term = apply_op("where", mask, term, ZERO)
            adjoints[arg] = build_simplified("add", term, adjoints.get(arg, ZERO))
            masks[arg] = _merge_masks(masks.get(arg, mask), mask)
    return [partials[name] for name in names]


def has_apex(node: Expr) -> bool:
    """Return whether each zero of `node` is a minimum at which the chain rule gives NaN or ∞."""
    if not 0 < get_constant_exponent(node) < 1:
        return node.op == "hypot"
    base = node.args[0]
    is_positive = base.op == "add" and any(a.op == "number" and a.value > 0 for a in base.args)
    return node.op == "even_pow" or (not is_positive and is_nonnegative(base))


def _is_singular(node: Expr) -> bool:
    """Return whether the derivative of `node` can be infinite where its value is finite."""
    if node.op in POWERS:
        exponent = to_fraction(node.args[1])
        return exponent is None or exponent.denominator > 1
    return node.op in _SINGULAR_OPS


def _merge_masks(first: Expr, second: Expr) -> Expr:
    """Return a mask that is nonzero wherever `first` or `second` is."""
    if first is second:
        return first
    return first + second if first.args and second.args else ONE


def build_partial(node: Expr, index: int) -> Expr:
    """Return the partial derivative of the operation `node` with respect to `node.args[index]`."""
    template = get_derivative_template(node.op, len(node.args), index)
    instances: dict[Expr, Expr] = {}
    for item in template:
        if item.args:
            args = tuple(instances[arg] for arg in item.args)
            is_same_node = item.op == node.op and args == node.args  # as in the derivative of exp
            instances[item] = node if is_same_node else build_simplified(item.op, *args)
        else:
            instances[item] = node.args[int(item.name)] if item.op == "symbol" else item
    return instances[template[-1]]
