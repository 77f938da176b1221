import math

import pytest

from gd_desktop.core.calculus.chain_graph import build_chain_graph
from gd_desktop.core.formula.formula import parse_formula
from gd_desktop.core.formula.printing import format_text


def test_nodes_hold_forward_values_and_adjoints():
    graph = build_chain_graph(parse_formula("sin(3x)^2"), [-0.5])
    s, c = math.sin(-1.5), math.cos(-1.5)
    assert [format_text(node.expr) for node in graph.nodes] == ["x", "3x", "sin(3x)", "sin(3x)^2"]
    assert [node.value for node in graph.nodes] == pytest.approx([-0.5, -1.5, s, s * s])
    assert [node.derivative for node in graph.nodes] == pytest.approx(
        [6 * s * c, 2 * s * c, 2 * s, 1]
    )
    assert [node.level for node in graph.nodes] == [0, 1, 2, 3]
    assert format_text(graph.nodes[2].edges[0].partial_expr) == "cos(3x)"


def test_path_products_sum_to_gradient():
    graph = build_chain_graph(parse_formula("x*x*y + exp(x)"), [2, 3])
    products = [math.prod(link.partial for link in path) for path in graph.iter_paths(0)]
    assert products == pytest.approx([6, 6, math.exp(2)])
    assert graph.gradient == pytest.approx((12 + math.exp(2), 4))


def test_graph_is_not_simplified():
    graph = build_chain_graph(parse_formula("exp(log(x))"), [-1])
    assert [node.expr.op for node in graph.nodes] == ["symbol", "log", "exp"]
    assert math.isnan(graph.nodes[-1].value)


def test_gradient_is_zero_for_variables_an_output_does_not_use():
    formula = parse_formula("f(x, y) = floor(sqrt(x)), y, 3")
    gradients = [build_chain_graph(formula, [0, 1], output).gradient for output in range(3)]
    assert gradients == [(0, 0), (0, 1), (0, 0)]
