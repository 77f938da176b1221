import math

import pytest

from gd_desktop.core.calculus.symbolic_solver import solve_symbolically
from gd_desktop.core.formula.formula import parse_formula


def solve_text(text):
    return solve_symbolically(parse_formula(text))


@pytest.mark.parametrize(
    ("text", "points", "are_global", "is_complete"),
    [
        ("x^2 + xy + y^2 - 3x", [(2, -1)], [True], True),
        ("x^3 - 3x", [(-1,), (1,)], [False, False], True),
        ("x^4 + y^4 - 4xy", [(-1, -1), (0, 0), (1, 1)], [True, False, True], True),
        ("3x^4 - 4x^3 - 12x^2", [(-1,), (0,), (2,)], [False, False, True], True),
        ("x^4 + y^2", [(0, 0)], [True], True),
        ("x^2 + y^2 (1 + x)^3", [(0, 0)], [False], True),
        ("(1 - x)^2 + 100(y - x^2)^2", [(1, 1)], [True], True),
        ("exp(x) - 2x", [(math.log(2),)], [True], False),
        ("x^2 - log(x)", [(math.sqrt(0.5),)], [False], False),
        ("x^3 + x", [], [], True),
        ("exp(x)", [], [], True),
        ("x^2/2 - sin(x)", [], [], False),
        ("x^6 + x^2 - x", [], [], False),
    ],
)
def test_points_and_proof_flags_match_known_solutions(text, points, are_global, is_complete):
    result = solve_text(text)
    assert [solution.point for solution in result.points] == [
        pytest.approx(point) for point in points
    ]
    assert [solution.is_global_minimum for solution in result.points] == are_global
    assert result.is_complete == is_complete


def test_solution_includes_latex():
    (solution,) = solve_text("x^2 - 0.5x").points
    assert (solution.latex, solution.value) == ((r"\frac{1}{4}",), -1 / 16)


def test_solution_family_has_no_point():
    (solution,) = solve_text("(x - y)^2").points
    assert (solution.latex, solution.point, solution.value) == (("y", "y"), None, 0)


def test_convexity_is_claimed_only_with_proof():
    for text in ("x^2 + xy + y^2", "x^4 + exp(y)", "(x - y)^2"):
        assert solve_symbolically(parse_formula(text)).is_convex
    for text in ("x^2 + 3xy + y^2", "1/x^2", "x^2 - |x|", "x^2 y^2", "-y^2 + x"):
        assert not solve_symbolically(parse_formula(text)).is_convex
