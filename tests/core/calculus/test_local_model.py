import math

import numpy as np
import pytest
from pytest import approx

from gd_desktop.core.calculus.chain_graph import build_chain_graph
from gd_desktop.core.calculus.graph_collapse import collapse_graph, select_visible_nodes
from gd_desktop.core.calculus.local_model import (
    Eigendecomposition,
    evaluate_taylor_model,
    find_positive_intervals,
    has_kink,
    sample_derivatives,
    sample_slice,
)
from gd_desktop.core.calculus.solutions import find_numerical_solutions
from gd_desktop.core.calculus.vector_function import compute_value_and_jacobian, evaluate_outputs
from gd_desktop.core.formula.formula import parse_formula
from gd_desktop.core.objectives.formula_objective import FormulaObjective
from gd_desktop.core.sampling.plane import Plane


def generate_formula(rng, depth):
    if not depth:
        return rng.choice(["x", "y", "z", "(x*y)", "(z+2)"])
    templates = ["({}+{})", "({}-{})", "({}*{})", "({}/(2+{}^2))", "sin({}+{})", "tanh({}*{})"]
    return rng.choice(templates).format(*(generate_formula(rng, depth - 1) for _ in "ab"))


def estimate_jacobian(f, point):
    return np.array([(f(point + h) - f(point - h)) / 2e-6 for h in 1e-6 * np.eye(len(point))]).T


@pytest.mark.parametrize("seed", range(12))
def test_jacobian_matches_finite_differences(seed):
    rng = np.random.RandomState(seed)
    formula = parse_formula(", ".join(generate_formula(rng, 3) for _ in range(2 + seed % 3)))
    point = rng.uniform(-1, 1, len(formula.variables))
    value, jacobian = compute_value_and_jacobian(formula, point)
    assert jacobian == approx(
        estimate_jacobian(lambda at: evaluate_outputs(formula, at), point), abs=1e-6
    )
    scalar_result = FormulaObjective(formula.scalar_formula).evaluate(point)
    assert scalar_result[0] == approx(value @ value / 2)
    assert scalar_result[1] == approx(value @ jacobian)


@pytest.mark.parametrize("seed", range(12))
def test_collapsed_graph_fits_and_paths_sum_to_gradient(seed):
    rng = np.random.RandomState(seed)
    function = FormulaObjective(generate_formula(rng, 4))
    point = rng.uniform(-1, 1, len(function.variables))
    full_graph = build_chain_graph(function.formula, point)
    graph = collapse_graph(full_graph, select_visible_nodes(full_graph, "y", 5, 3)).graph
    levels = [node.level for node in graph.nodes]
    assert max(levels) < 5 and max(map(levels.count, levels)) <= 3
    sums = [
        sum(math.prod(link.partial for link in path) for path in graph.iter_paths(index))
        for index in range(len(point))
    ]
    assert sums == approx(estimate_jacobian(function.compute_values, point), abs=1e-6)


def test_derivative_curves_respect_domain_and_give_convex_intervals():
    first, second = sample_derivatives(FormulaObjective("x^2/2 + log(x)"), -1, 3)
    assert np.isnan(first[first[:, 0] < 0, 1]).all()
    x, derivative = first[first[:, 0] > 0.1].T
    assert derivative == approx(x + 1 / x)
    assert find_positive_intervals(second) == approx(np.array([[1, 3]]), abs=0.02)


@pytest.mark.parametrize(
    ("text", "x", "expected"),
    [("|x|", 0, True), ("relu(x-2)", 2, True), ("|x|", 1e-14, False), ("(x-1)^2", 1, False)],
)
def test_kink_is_detected_only_at_derivative_jump(text, x, expected):
    assert has_kink(FormulaObjective(text), x) is expected


def test_slice_and_taylor_model_fix_other_variables():
    function, point = FormulaObjective("x*y + y^2*z"), np.array([1.0, 2.0, 3.0])
    plane = Plane.from_axes((0, 1), point)
    y, values = sample_slice(function, plane, point, 1, -1, 4).T
    assert values == approx(y + 3 * y**2)
    assert evaluate_taylor_model(function, plane, point, 2, np.array([[4.0, -1.0]])) == approx([-1])


@pytest.mark.parametrize("hessian", [[[2, 2], [2, 10]], [[1, 3], [3, -2]], [[-4, 1], [1, -1]]])
def test_eigenpairs_and_level_curve_satisfy_definitions(hessian):
    hessian = np.array(hessian, float)
    result = Eigendecomposition.from_hessian(hessian)
    assert result.eigenvectors @ hessian == approx(
        result.eigenvalues[:, None] * result.eigenvectors
    )
    assert result.condition_number == approx(np.linalg.cond(hessian))
    offsets = result.compute_level_curve(3.0)
    offsets = offsets[np.isfinite(offsets).all(axis=1)]
    assert np.abs((offsets @ hessian * offsets).sum(axis=1)) == approx(3)


def test_minimum_is_not_lowest_when_box_has_lower_values():
    def find_lowest_points(left):
        result = find_numerical_solutions(
            FormulaObjective("x^3 - 3x"), np.array([left]), np.array([3.0])
        )
        return [solution.point[0] for solution in result if solution.is_lowest]

    assert find_lowest_points(-1.5) == [1]
    assert find_lowest_points(-3.0) == []
