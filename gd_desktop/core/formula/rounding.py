"""First-order bounds on the floating-point error of evaluating a graph."""

import sys
from collections.abc import Sequence

from gd_desktop.core.formula.autodiff import build_partial
from gd_desktop.core.formula.expression import Expr, fold_graph
from gd_desktop.core.formula.graph_optimization import optimize_graphs
from gd_desktop.core.formula.simplify import ZERO, build_simplified

# Relative error per operation: 4 half-ulps, to cover library functions and rounded constants.
_RELATIVE_ERROR = 2 * sys.float_info.epsilon


def build_error_bounds(roots: Sequence[Expr]) -> list[Expr]:
    """Return, for each of `roots`, a graph that bounds the absolute error of its computed value."""

    def propagate_error(node: Expr, arg_errors: list[Expr]) -> Expr:
        if node.op == "number":
            return ZERO
        terms = [
            build_simplified("mul", abs(build_partial(node, index)), error)
            for index, error in enumerate(arg_errors)
            if error is not ZERO
        ]
        return sum(terms, abs(node))

    roots = optimize_graphs(roots)
    errors = fold_graph(roots, propagate_error)
    return [_RELATIVE_ERROR * errors[root] for root in roots]
