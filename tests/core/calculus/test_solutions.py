import numpy as np
import pytest

from gd_desktop.core.calculus.solutions import find_numerical_solutions, merge_solutions
from gd_desktop.core.calculus.symbolic_solver import solve_symbolically
from gd_desktop.core.objectives.formula_objective import FormulaObjective


def list_solutions(text):
    function = FormulaObjective(text)
    high = np.full(len(function.variables), 5.0)
    numerical = find_numerical_solutions(function, -high, high)
    return merge_solutions(function, numerical, solve_symbolically(function.formula), 2 * high)


@pytest.mark.parametrize("template", ["{}", "1e-20({})", "1e10 + {}"])
def test_only_the_lowest_minimum_is_marked_at_any_scale(template):
    solutions = list_solutions(template.format("3x^4 - 4x^3 - 12x^2"))
    assert [item.point[0] for item in solutions if item.is_lowest] == [2]
    assert [item.point[0] for item in solutions if item.is_global] == [2]


@pytest.mark.parametrize("text", ["x^2 - 2|x| + x^3", "x^2 - greater(x, 0)", "x^3 - 3x"])
def test_no_kink_or_jump_is_listed_and_no_local_minimum_is_global(text):
    assert not [item for item in list_solutions(text) if item.is_global or item.point[0] == 0]
