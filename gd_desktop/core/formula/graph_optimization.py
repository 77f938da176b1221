"""Constant folding and common subexpression elimination."""

from collections.abc import Sequence

from gd_desktop.core.formula.expression import Expr, fold_graph, make_number, make_symbol
from gd_desktop.core.formula.operations import evaluate_op
from gd_desktop.core.formula.simplify import is_number
from gd_desktop.core.formula.stability import stabilize_graphs

# Up to this exponent, repeated multiplication is faster than pow and rounds identically on arrays.
_MAX_UNROLLED_EXPONENT = 8


def optimize_graphs(outputs: Sequence[Expr]) -> list[Expr]:
    """Return graphs equal in value to `outputs`, with constants folded and duplicates merged."""
    outputs = stabilize_graphs(outputs)
    optimized = fold_graph(outputs, _GraphOptimizer().optimize_node)
    return [optimized[output] for output in outputs]


class _GraphOptimizer:
    def __init__(self) -> None:
        self._interned: dict[object, Expr] = {}

    def optimize_node(self, node: Expr, args: list[Expr]) -> Expr:
        if node.op == "number":
            return self._intern_constant(node.value)
        if node.op == "symbol":
            return self._interned.setdefault(("symbol", node.name), make_symbol(node.name))
        if all(arg.op == "number" for arg in args):
            return self._intern_constant(evaluate_op(node.op, [arg.value for arg in args]))
        return self._simplify(node.op, args) or self._intern_operation(node.op, *args)

    def _simplify(self, op: str, args: list[Expr]) -> Expr | None:
        first, last = args[0], args[-1]
        if op == "neg" and first.op == "neg":
            return first.args[0]
        if op == "where" and first.op == "number":
            return args[1] if first.value else last
        if op == "mul" and is_number(first, 1):
            return last
        if last.op != "number":
            return None
        if op in ("mul", "div") and last.value == 1:
            return first
        if op == "pow" and last.value in range(1, _MAX_UNROLLED_EXPONENT + 1):
            return self._unroll_power(first, int(last.value))
        if op == "odd_pow" and last.value == 1 / 3:
            return self._intern_operation("cbrt", first)  # exact on cubes, which pow is not
        return None

    def _unroll_power(self, base: Expr, exponent: int) -> Expr:
        if exponent == 1:
            return base
        if exponent % 2:
            return self._intern_operation("mul", self._unroll_power(base, exponent - 1), base)
        half = self._unroll_power(base, exponent // 2)
        return self._intern_operation("mul", half, half)

    def _intern_constant(self, value: float) -> Expr:
        return self._interned.setdefault(
            value.hex(), make_number(value)
        )  # hex distinguishes 0 from -0

    def _intern_operation(self, op: str, *args: Expr) -> Expr:
        key = (op, frozenset(args) if op in ("add", "mul") else args)
        if key not in self._interned:
            self._interned[key] = Expr(op, args)
        return self._interned[key]
