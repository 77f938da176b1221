"""Compares random formulas with mpmath's values and finite differences at 40 digits."""

import random

import mpmath
import numpy as np
import pytest

from gd_desktop.core.calculus.chain_graph import build_chain_graph
from gd_desktop.core.calculus.taylor import compute_taylor_coefficients
from gd_desktop.core.formula.codegen import compile_arrays, compile_floats
from gd_desktop.core.formula.errors import FormulaError
from gd_desktop.core.formula.formula import parse_formula
from gd_desktop.core.formula.printing import format_inline, format_latex, format_text
from gd_desktop.core.formula.symbolic_derivative import differentiate_and_simplify
from gd_desktop.core.objectives.formula_objective import FormulaObjective

SEEDS = range(60)
# Each template is defined everywhere, and is valid as both Python and a formula.
TEMPLATES = [
    *("({} + {})", "({} - {})", "{} * {}", "-{}", "({})**2", "({})**3", "{} / (2 + cos({}))"),
    *("sin({})", "atan({})", "tanh({})", "exp(sin({}))", "sqrt(1 + ({})**2)", "asinh({})"),
    *("log(1 + exp({}))", "1/(1 + exp(-{}))", "(2 + sin({}))**cos({})", "2**sin({})"),
    *("abs({} - 0.123)", "max({}, {} + 0.321)", "(2 + cos({}))**(2/3)", "log(2 + sin({}), 3)"),
]
PIECEWISE = [
    "where(greater({0} + x, 0.123), log({0} + x), {1})",
    "sqrt(max(0, {} - 0.123))",
    "max(0, {} - 0.123)**0.4",
]
CONDITIONALS = {"greater": lambda a, b: a > b, "where": lambda test, a, b: a if test else b}


def generate_text(rng, templates, depth=4):
    if not depth or rng.random() < 0.1:
        return rng.choice(["x", "y", "x", "y", "2", "0.7", "pi"])
    return rng.choice(templates).format(
        *(generate_text(rng, templates, depth - 1) for _ in range(2))
    )


def generate_case(seed, templates=TEMPLATES):
    rng = random.Random(seed)
    text = generate_text(rng, templates)
    reference = eval(f"lambda x, y: mpf(1) * ({text})", vars(mpmath) | CONDITIONALS)
    return f"f(x, y) = {text}", reference, [rng.uniform(-1.5, 1.5) for _ in range(2)]


def approx_floats(expected):
    return pytest.approx([float(value) for value in expected], rel=1e-7, abs=1e-8)


@pytest.fixture(autouse=True)
def set_mpmath_precision():
    with mpmath.workdps(40):
        yield


@pytest.mark.parametrize("seed", SEEDS)
def test_derivatives_match_mpmath(seed):
    text, reference, point = generate_case(seed)
    formula = parse_formula(text)
    exprs = [formula.outputs[0], *formula.jacobian[0], *formula.hessian[0], *formula.hessian[1]]
    orders = [(0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (1, 1), (0, 2)]
    expected = [mpmath.diff(reference, point, order) for order in orders]
    assert compile_floats(exprs, "xy")(*point) == approx_floats(expected)
    assert compile_arrays(exprs, "xy")(*point) == approx_floats(expected)
    assert build_chain_graph(formula, point).gradient == approx_floats(expected[1:3])

    simplified = [
        differentiate_and_simplify(exprs[0], *names)
        for names in ("", "x", "y", "xx", "xy", "yx", "yy")
    ]
    for expr, value in zip([*exprs[:3], *simplified], [*expected[:3], *expected], strict=True):
        if len(printed := format_text(expr)) < 2000:
            reparsed = parse_formula(f"f(x, y) = {printed}")
            assert compile_floats(reparsed.outputs, "xy")(*point) == approx_floats([value])


@pytest.mark.parametrize("seed", SEEDS[::4])
def test_jacobian_matches_mpmath(seed):
    (text, first, point), (other, second, _) = generate_case(seed), generate_case(seed + 1)
    formula = parse_formula(f"{text}, {other.partition('=')[2]}")
    for row, reference in zip(formula.jacobian, (first, second), strict=True):
        expected = [mpmath.diff(reference, point, order) for order in ((1, 0), (0, 1))]
        assert compile_floats(row, "xy")(*point) == approx_floats(expected)


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_taylor_coefficients_match_mpmath(seed):
    text, reference, (x, y) = generate_case(seed)
    expected = mpmath.taylor(lambda t: reference(x + 0.3 * t, y - 0.2 * t), 0, 10)
    assert list(
        compute_taylor_coefficients(FormulaObjective(text), [x, y], [0.3, -0.2], 10)
    ) == approx_floats(expected)


@pytest.mark.parametrize("seed", SEEDS)
def test_undefined_inactive_branch_does_not_affect_derivatives(seed):
    text, reference, point = generate_case(seed, TEMPLATES + 4 * PIECEWISE)
    formula = parse_formula(text)
    expected = [mpmath.diff(reference, point, order) for order in ((1, 0), (0, 1), (2, 0), (1, 1))]
    exprs = [*formula.jacobian[0], *formula.hessian[0]]
    assert compile_floats(exprs, "xy")(*point) == approx_floats(expected)
    assert build_chain_graph(formula, point).gradient == approx_floats(expected[:2])
    series = compute_taylor_coefficients(FormulaObjective(text), point, [1, 0], 2)
    assert list(series[1:]) == approx_floats([expected[0], expected[2] / 2])


@pytest.mark.parametrize("seed", SEEDS[:3])
def test_random_text_parses_or_raises_error_with_span(seed):
    rng = random.Random(seed)
    fragments = [
        *"xxxye1230.,+-*/^(())||[]{}_= ²₁√π½키`$\\\n\u200b",
        "sin",
        "log",
        "max(",
        r"\frac",
        "np.",
    ]
    for _ in range(1500):
        text = "".join(rng.choices(fragments, k=rng.randint(1, 7)))
        try:
            formula = parse_formula(text, ["키", "x y"] if seed % 2 else [])
        except FormulaError as error:
            assert 0 <= error.start < error.end <= len(text), text
            assert str(error)
            continue
        exprs, point = [*formula.outputs, *formula.jacobian[0]], [0.7] * len(formula.variables)
        results = compile_floats(exprs, formula.variables)(*point)
        assert format_latex(exprs[0]) and format_inline(exprs[0])
        reparsed = parse_formula(f"{format_text(exprs[0])}, x")
        np.testing.assert_allclose(
            compile_floats(reparsed.outputs[:1], reparsed.variables)(
                *[0.7] * len(reparsed.variables)
            ),
            results[0],
            err_msg=text,
        )
