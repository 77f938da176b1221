import math
import time

import pytest

from gd_desktop.core.calculus.taylor import compute_taylor_coefficients, compute_taylor_estimate
from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.objectives.formula_objective import FormulaObjective


@pytest.mark.parametrize(
    ("text", "point", "expected"),
    [
        ("exp(x)", 0, [1 / math.factorial(k) for k in range(11)]),
        ("1/(1 - x)", 0, [1] * 11),
        ("log(x)", 1, [0, 1, -1 / 2, 1 / 3, -1 / 4]),
        ("x^3", 0, [0, 0, 0, 1, 0, 0]),
        ("x^(1/3)", -1, [-1, 1 / 3, 1 / 9, 5 / 81]),
        ("log(1 + exp(x))", 800, [800, 1, 0]),
        ("cos(x)", 0, [1]),
    ],
)
def test_coefficients_match_known_series(text, point, expected):
    assert compute_taylor_coefficients(
        FormulaObjective(text), [point], [1], len(expected) - 1
    ) == pytest.approx(expected)


def test_estimate_is_exact_for_polynomial():
    assert compute_taylor_estimate(
        FormulaObjective("x^2 y z - z"), [1, 2, 3], [1, -3, 2], 4
    ) == pytest.approx(-25)


def test_estimate_is_nonfinite_without_derivative():
    assert not math.isfinite(compute_taylor_estimate(FormulaObjective("sqrt(x)"), [0], [1], 1))
    assert compute_taylor_estimate(FormulaObjective("sqrt(x) + y^2"), [0, 1], [0, 1], 2) == 4


def test_deep_nesting_has_bounded_cost():
    function = FormulaObjective("sigmoid(" * 25 + "tan(" * 24 + "x^y/9" + ")" * 49)
    start_time = time.process_time()
    estimate = compute_taylor_estimate(function, [0.5, 1], [0.01, 0.01], 10)
    assert time.process_time() - start_time < 2
    assert math.isfinite(estimate)


def test_untraced_objective_rejects_order_above_two():
    class UntracedFunction(FormulaObjective):
        def trace_graph(self, theta):
            return None

    assert compute_taylor_estimate(UntracedFunction("x^2 + xy"), [1, 2], [2, 1], 2) == 18
    with pytest.raises(Refusal, match="order 2"):
        compute_taylor_estimate(UntracedFunction("x^2"), [1], [1], 3)


@pytest.mark.parametrize("order", [-1, 11])
def test_order_outside_range_is_rejected(order):
    with pytest.raises(Refusal, match="0 to 10"):
        compute_taylor_estimate(FormulaObjective("x"), [0], [1], order)
