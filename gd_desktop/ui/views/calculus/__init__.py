"""The calculus tabs, and the problems that each applies to."""

import math
from collections.abc import Callable

from gd_desktop.core.common.messages import Message
from gd_desktop.document.model.evaluation import PreparedProblem
from gd_desktop.ui.views.base.view_spec import ViewSpec


def _require_size(min_size: int, max_size: float = math.inf) -> Callable[[PreparedProblem], bool]:
    """Return a test for `min_size` to `max_size` variables. More would lag behind playback."""
    return lambda problem: min_size <= problem.variable_count <= max_size


def _is_solvable(problem: PreparedProblem) -> bool:
    """Return whether `problem` is a formula, a linear regression, or a small non-network model."""
    fit, is_small = problem.fit, problem.variable_count <= 4
    return not fit or fit.has_exact_solution or (is_small and not fit.is_network)


LEADING_VIEWS = (
    ViewSpec(
        "jacobian",
        Message("Jacobian"),
        "calculus.jacobian.JacobianView",
        lambda p: bool(p.vector_formula),
    ),
)
MAIN_VIEWS = (
    ViewSpec(
        "derivative",
        Message("Derivative"),
        "calculus.derivative.DerivativeView",
        _require_size(1, 1),
    ),
    ViewSpec("slices", Message("Slices"), "calculus.slices.SlicesView", _require_size(2)),
    ViewSpec("solve", Message("Solve"), "calculus.solve.SolveView", _is_solvable),
    ViewSpec("hessian", Message("Hessian"), "calculus.hessian.HessianView", _require_size(2, 200)),
    ViewSpec("taylor", Message("Taylor"), "calculus.taylor.TaylorView", _require_size(1, 200)),
    ViewSpec(
        "chain", Message("Chain rule"), "calculus.chain.ChainView", lambda p: bool(p.function)
    ),
)
CONTOUR_OVERLAYS = CURVE_OVERLAYS = ("calculus.critical_points.CriticalPointOverlay",)
