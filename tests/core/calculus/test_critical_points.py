import random
from collections import Counter

import numpy as np
import pytest
import sympy

from gd_desktop.core.calculus.critical_points import MAX_DEGENERATE_ROOTS, find_critical_points
from gd_desktop.core.common import cancellation
from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.objectives.formula_objective import FormulaObjective


def find_roots(text, radius=5.0):
    function = FormulaObjective(text)
    high = np.full(len(function.variables), radius)
    return find_critical_points(function, -high, high)


@pytest.mark.parametrize("radius", [5.0, 1000.0])
def test_polynomial_critical_points_match_numpy_roots(radius):
    result = find_roots("x^5/5 - 2x^3 + x^2 + 3x", radius)
    assert [root.point[0] for root in result] == pytest.approx(sorted(np.roots([1, 0, -6, 2, 3])))
    assert [root.kind for root in result] == ["maximum", "minimum"] * 2


@pytest.mark.parametrize(
    ("text", "minima", "saddles", "maxima"),
    [
        ("(x^2 + y - 11)^2 + (x + y^2 - 7)^2", 4, 4, 1),
        ("(4 - 2.1x^2 + x^4/3)x^2 + xy + (-4 + 4y^2)y^2", 6, 7, 2),
        ("20 + x^2 + y^2 - 10cos(2pi x) - 10cos(2pi y)", 11 * 11, 2 * 11 * 10, 10 * 10),
        ("(1 - x)^2 + 100(y - x^2)^2", 1, 0, 0),
        ("x exp(-x^2 - y^2)", 1, 0, 1),
        ("x^4 - 1e-4x^2", 2, 0, 1),
        ("1e-20(x - 5)^2", 1, 0, 0),
        ("x^2 - log(x)", 1, 0, 0),
        ("x^2 + y^2 - abs(x)", 2, 0, 0),
        ("hypot(x - 1, y)^2", 1, 0, 0),
        ("x^2 - y^2 + z^4", 0, 1, 0),
        ("x^2 + y^2 + z^3 - 3z", 1, 1, 0),
    ],
)
def test_each_critical_point_is_listed_once(text, minima, saddles, maxima):
    result = find_roots(text)
    expected = Counter(minimum=minima, saddle=saddles, maximum=maxima)
    assert Counter(root.kind for root in result) == expected
    points = [root.point.round(6).tolist() for root in result]
    assert points == sorted(points)


@pytest.mark.parametrize(
    "text",
    [
        *("exp(x)", "tanh(20x)", "sigmoid(200x)", "relu(x)", "x + y", "1/x", "tan(x)"),
        *("x^3 + 1e-6x", "x^2 + exp(-20y)", "(x - y)^2 + exp(-3(x + y))", "(x - 5.01)^2"),
        *("abs(x)", "x^(2/3)", "hypot(x, y)", "x^2 + sign(x)", "(1 - cos(x))/x^2"),
        "sin(x)^2 + cos(x)^2",
    ],
)
def test_plateaus_poles_and_kinks_are_not_listed(text):
    assert find_roots(text) == []


@pytest.mark.parametrize(
    ("text", "point"),
    [
        ("x^3", [0]),
        ("x^10", [0]),
        ("x^4 - 4x^3 + 6x^2 - 4x", [1]),
        ("x^3 - 3x y^2", [0, 0]),
        ("(x - pi)^3 + y^2", [np.pi, 0]),
        ("x^4 - 8x^3 + 24x^2 - 32x + 16", [2]),
        ("sin(x) - x + x^3/6", [0]),
        ("sinh(x) - x - x^3/6", [0]),
        ("x abs(x)", [0]),
        ("x^(4/3)", [0]),
        ("abs(x - e)^1.1", [np.e]),
        ("(x - 1)^(4/3) + (y + pi)^(4/3)", [1, -np.pi]),
    ],
)
def test_degenerate_root_is_listed_once(text, point):
    (result,) = find_roots(text)
    assert result.kind == "flat"
    assert result.point == pytest.approx(point, abs=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_expanded_polynomial_has_its_known_roots_and_kinds(seed):
    rng, x = random.Random(seed), sympy.Symbol("x")
    roots = [a + sympy.Rational(rng.randint(-20, 20), 100) for a in rng.sample([-4, -2, 0, 3], 2)]
    derivative = sympy.prod((x - root) ** rng.randint(1, 5) for root in roots)
    derivative *= rng.choice([1, -1]) * sympy.Integer(10) ** rng.randint(-8, 8)
    result = find_roots(str(sympy.integrate(derivative.expand(), x)))
    signs = [sympy.sign(derivative.diff(x).subs(x, root)) for root in sorted(roots)]
    assert [item.kind for item in result] == [("flat", "minimum", "maximum")[s] for s in signs]
    assert [item.point[0] for item in result] == pytest.approx(
        [*map(float, sorted(roots))], abs=0.01
    )


def test_ring_is_sampled_and_center_is_listed():
    result = find_roots("(x^2 + y^2 - 4)^2")
    ring = [root.point for root in result if root.kind == "flat"]
    assert 8 <= len(ring) <= MAX_DEGENERATE_ROOTS
    assert np.linalg.norm(ring, axis=1) == pytest.approx(2)
    assert [(root.kind, root.value) for root in result if root.kind != "flat"] == [("maximum", 16)]


def test_search_can_be_cancelled():
    def interrupt(_):
        raise InterruptedError

    with cancellation.use_progress_callback(interrupt), pytest.raises(InterruptedError):
        find_roots("x^2")


def test_decreasing_range_is_rejected():
    with pytest.raises(Refusal, match="range"):
        find_roots("x^2", -1.0)
