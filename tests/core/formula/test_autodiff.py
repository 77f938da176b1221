import math

import pytest

from gd_desktop.core.calculus.chain_graph import build_chain_graph, compute_path_product
from gd_desktop.core.calculus.graph_collapse import collapse_graph
from gd_desktop.core.formula.autodiff import build_gradient, build_partial
from gd_desktop.core.formula.codegen import compile_floats
from gd_desktop.core.formula.expression import apply_op, make_symbol, sort_topologically
from gd_desktop.core.formula.formula import parse_formula
from gd_desktop.core.formula.operations import OPERATIONS
from gd_desktop.core.objectives.formula_objective import FormulaObjective


def compute_value_and_gradient(text, *point):
    formula = parse_formula(text)
    return compile_floats([formula.outputs[0], *formula.jacobian[0]], formula.variables)(*point)


@pytest.mark.parametrize("op", OPERATIONS)
def test_partials_of_each_operation_match_finite_differences(op):
    names = "abc"[: OPERATIONS[op].arity or 3]
    point = [1.6 if op == "acosh" else 0.6, 1.7, 0.3][: len(names)]
    node = apply_op(op, *map(make_symbol, names))
    partials = compile_floats([build_partial(node, k) for k in range(len(names))], names)(*point)
    for index, derivative in enumerate(partials):
        upper, lower = (
            OPERATIONS[op].float_function(*point[:index], point[index] + h, *point[index + 1 :])
            for h in (1e-6, -1e-6)
        )
        assert derivative == pytest.approx((upper - lower) / 2e-6, rel=1e-7, abs=1e-9)


@pytest.mark.parametrize(
    ("text", "point", "expected"),
    [
        ("|x|", [0], [0, 0]),
        ("max(x, x)", [1], [1, 1]),
        ("sign(x) + floor(x) + ceil(x)", [0], [0, 0]),
        ("where(greater(x, 0), sqrt(x), x^2)", [-2], [4, -4]),
        ("where(greater(x, 0), sqrt(x), x^2)", [4], [2, 0.25]),
        ("where(greater(x, 0), x log(x), 0) + y", [-1, 2], [2, 0, 1]),
        ("where(x, sin(x)/x, 1)", [0], [1, 0]),
        ("where(greater(x, 0), where(greater(y, 0), log(x y), 1), y)", [-1, 2], [2, 0, 1]),
        ("sqrt(max(0, 1 - x^2))", [2], [0, 0]),
        ("sqrt(max(0, 1 - x^2))", [0.6], [0.8, -0.75]),
        ("x^2 + relu(x)^0.5", [-2], [4, -4]),
        ("hypot(relu(x), relu(y))", [-1, -1], [0, 0, 0]),
        ("x^(1/3)", [-8], [-2, 1 / 12]),
        ("x^(2/3)", [-8], [4, -1 / 3]),
        ("x^3 + x^1 + x^0", [0], [1, 1]),
        ("a*x^b", [2, 1.5, 0], [0, 0, 0, 0]),
        ("sigmoid(x) + softplus(y)", [-800, 800], [800, 0, 1]),
        ("sigmoid(x) + softplus(y)", [800, -800], [1, 0, 0]),
        ("log(1 + exp(x))", [800], [800, 1]),
        ("ln(e^-x + 1)", [-800], [800, -1]),
        ("log(sigmoid(x))", [-800], [-800, 1]),
        ("log(1 - 1/(1 + exp(-x)))", [800], [-800, -1]),
        ("3/(1 + exp(-x))", [-800], [0, 0]),
        ("exp(2x)/(1 + exp(2x))", [800], [1, 0]),
        ("exp(2x)/(1 + exp(3x))", [0], [0.5, 0.25]),
    ],
)
def test_value_and_gradient_at_kinks_roots_and_large_inputs(text, point, expected):
    assert compute_value_and_gradient(text, *map(float, point)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "x", "expected"),
    [
        ("where(greater(x, 1), sqrt(x - 1), sin(x)^2)", 0, 2),
        ("where(greater(x, 0), sqrt(x), x^3)", -2, -12),
        ("where(greater(x, 0), sqrt(x), x^3)", 4, -1 / 32),
        ("x^2 + sqrt(relu(x))", -2, 2),
    ],
)
def test_inactive_branch_does_not_affect_hessian_or_chain_graph(text, x, expected):
    formula = parse_formula(text)
    assert compile_floats(formula.hessian[0], "x")(float(x)) == pytest.approx([expected])
    graph, (_, derivative) = build_chain_graph(formula, [x]), compute_value_and_gradient(text, x)
    assert graph.gradient == pytest.approx([derivative])
    for hidden_index in range(1, len(graph.nodes) - 1):
        collapsed = collapse_graph(
            graph, tuple(k for k in range(len(graph.nodes)) if k != hidden_index)
        ).graph
        assert sum(map(compute_path_product, collapsed.iter_paths(0))) == pytest.approx(derivative)


@pytest.mark.parametrize(
    ("text", "point"),
    [
        ("sqrt((x - 2)^2)", [2]),
        ("((x - 2)^2)^0.5", [2]),
        ("sqrt(x*x + 2y*y)", [0, 0]),
        ("hypot(x - 1, y)", [1, 0]),
        ("hypot(x - 1, y)^2", [1, 0]),
        ("hypot(x, y)^3", [0, 0]),
        ("-20exp(-0.2sqrt(0.5(x^2 + y^2)))", [0, 0]),
        ("sqrt(|x|) + y^(2/3)", [0, 0]),
    ],
)
def test_gradient_is_zero_at_an_apex(text, point):
    assert not any(compute_value_and_gradient(text, *map(float, point))[1:])
    assert not any(build_chain_graph(parse_formula(text), point).gradient)


@pytest.mark.parametrize("text", ["sqrt(x)", "cbrt(x)", "x^0.5", "x^(1/3)"])
def test_vertical_tangent_has_infinite_derivative(text):
    assert compute_value_and_gradient(text, 0.0)[1] == math.inf


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((text, 2) for text in ("|x|^2", "|x|*|x|", "|x^2|", "sqrt(x^4)", "sqrt(x^2)^2")),
        *((text, 2) for text in ("hypot(x, y)^2", "sqrt(x^2 + y^2)^2", "2cosh(|x|)")),
        ("hypot(x, y)", math.nan),
    ],
)
def test_second_derivative_at_zero_is_correct_when_kink_cancels(text, expected):
    formula = parse_formula(f"f(x, y) = {text}")
    actual = compile_floats(formula.hessian[0][:1], "xy")(0.0, 0.0)
    assert actual == pytest.approx([expected], nan_ok=True)


def test_gradient_of_deep_formula_is_linear_in_size_and_correct():
    formula = parse_formula("sin(" * 50 + "x" + "*y + 1)" * 50)
    assert len(sort_topologically(formula.jacobian[0])) < 4 * len(
        sort_topologically(formula.outputs)
    )
    value, derivative = 0.3, 1.0
    for _ in range(50):
        value, derivative = math.sin(value * 0.9 + 1), derivative * 0.9 * math.cos(value * 0.9 + 1)
    assert compute_value_and_gradient(formula.text, 0.3, 0.9)[:2] == pytest.approx(
        (value, derivative), rel=1e-12, abs=0
    )


def test_constant_partial_is_a_number_node():
    partials = build_gradient(parse_formula("3x + y + 1").outputs[0], "xyz")
    assert [(derivative.op, derivative.value) for derivative in partials] == [
        ("number", v) for v in (3, 1, 0)
    ]


@pytest.mark.filterwarnings("error")
def test_default_start_does_not_warn_when_gradient_norm_overflows():
    function = FormulaObjective(parse_formula("exp(y - z)"))
    assert function.is_defined_at(function.choose_default_start(0))
