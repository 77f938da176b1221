"""The Taylor estimate of f(point + offset), by Taylor-mode automatic differentiation.

Along the line t ↦ point + t·offset, each node is a power series in t. Propagating the series has a
fixed cost per node, whereas repeated differentiation grows exponentially.
"""

from collections.abc import Mapping

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.cancellation import check_cancelled
from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.formula.autodiff import BRANCHING_OPS, build_partial
from gd_desktop.core.formula.expression import Expr, make_symbol, sort_topologically
from gd_desktop.core.formula.operations import evaluate_op
from gd_desktop.core.formula.stability import stabilize_graphs
from gd_desktop.core.objectives.base import Objective

MAX_ORDER = 10  # enough to show convergence, and quick on the deepest formula


def compute_taylor_estimate(
    objective: Objective, point: FloatArray, offset: FloatArray, order: int
) -> float:
    """Return the estimate of f(`point` + `offset`); NaN or inf without derivatives of `order`."""
    return float(sum(compute_taylor_coefficients(objective, point, offset, order).tolist()))


@np.errstate(all="ignore")
def compute_taylor_coefficients(
    objective: Objective, point: FloatArray, offset: FloatArray, order: int
) -> FloatArray:
    """Return c[0] … c[`order`] in f(`point` + t·`offset`) ≈ Σ c[k] tᵏ."""
    if not 0 <= order <= MAX_ORDER:
        raise Refusal(
            "The Taylor order must be from 0 to {max}, got {order}.", max=MAX_ORDER, order=order
        )
    point, offset = np.asarray(point, dtype=float), np.asarray(offset, dtype=float)
    if traced := objective.trace_graph([make_symbol(name) for name in objective.variables]):
        lines = dict(zip(objective.variables, zip(point, offset, strict=True), strict=True))
        return _SeriesExpander(lines).expand_root(stabilize_graphs([traced[0]])[0], order + 1)
    if order > 2:
        raise Refusal("This model supports Taylor series up to order 2, got {order}.", order=order)
    value, gradient = objective.evaluate(point)
    quadratic_term = offset @ objective.compute_hessian(point) @ offset / 2 if order == 2 else 0.0
    return np.array([value, gradient @ offset, quadratic_term][: order + 1])


class _SeriesExpander:
    def __init__(self, lines: Mapping[str, tuple[float, float]]) -> None:
        self._lines = lines
        self._by_structure: dict[object, Expr] = {}
        self._interned: dict[Expr, Expr] = {}
        self._dependent: set[Expr] = set()
        self._series: dict[Expr, FloatArray] = {}

    def expand_root(self, root: Expr, length: int) -> FloatArray:
        for node in sort_topologically([root]):  # arguments first, to limit the recursion depth
            check_cancelled()
            series = self._expand(self._intern(node), length)
        return series

    def _intern(self, node: Expr) -> Expr:
        """Return the canonical node equal to `node`, so that sin → cos → sin terminates."""
        if node not in self._interned:
            key = (node.op, tuple(map(self._intern, node.args)), node.value, node.name)
            interned = self._by_structure.setdefault(key, candidate := Expr(*key))
            self._interned[node] = self._interned[interned] = interned
            is_input = node.op == "symbol" and self._lines[node.name][1] != 0
            has_dependent_arg = not self._dependent.isdisjoint(candidate.args)
            if interned is candidate and (is_input or has_dependent_arg):
                self._dependent.add(interned)
        return self._interned[node]

    def _expand(self, node: Expr, length: int) -> FloatArray:
        if len(self._series.get(node, ())) < length:
            self._series[node] = self._compute_series(node, length)
        return self._series[node][:length]

    def _compute_series(self, node: Expr, length: int) -> FloatArray:
        series = np.zeros(length)
        if not node.args:
            line = self._lines[node.name] if node.op == "symbol" else (node.value, 0.0)
            series[:2] = line[:length]
            return series
        args = [self._expand(arg, length) for arg in node.args]
        series[0] = evaluate_op(node.op, [float(arg[0]) for arg in args])
        if length == 1 or node not in self._dependent:
            return series
        match node.op:
            case "add":
                return args[0] + args[1]
            case "sub":
                return args[0] - args[1]
            case "mul":
                return _multiply_series(*args)
            case "div":
                return _divide_series(*args)
        # y′ = Σ (partial derivative)·(argument)′, which needs one term fewer of each partial.
        exponents, is_dependent = np.arange(1, length), False
        for index, arg in enumerate(args):
            if node.args[index] in self._dependent:
                partial = self._expand(self._intern(build_partial(node, index)), length - 1)
                if partial[0] or node.op not in BRANCHING_OPS:
                    series[1:] += _multiply_series(partial, arg[1:] * exponents) / exponents
                    is_dependent = True
        if not is_dependent:  # an inactive branch is locally constant
            self._dependent.discard(node)
        return series


def _multiply_series(a: FloatArray, b: FloatArray) -> FloatArray:
    return np.convolve(a, b)[: len(a)]


def _divide_series(numerator: FloatArray, denominator: FloatArray) -> FloatArray:
    series = np.zeros(len(numerator))
    for k in range(len(numerator)):
        series[k] = (numerator[k] - series[:k] @ denominator[k:0:-1]) / denominator[0]
    return series
