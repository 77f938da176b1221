import math
import time
from math import cos, e, exp, log, pi, sin, sqrt

import pytest

from gd_desktop.core.formula.codegen import compile_floats
from gd_desktop.core.formula.errors import FormulaError
from gd_desktop.core.formula.formula import parse_formula

x, y, z = 0.7, 1.3, 2.1


def evaluate_text(text, *point, known_names=()):
    formula = parse_formula(text, known_names)
    point = point or (x, y, z, 0.4, 0.9)[: len(formula.variables)]
    return compile_floats(formula.outputs, formula.variables)(*point)[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("5xy", 5 * x * y),
        ("2(x+1) + (x+1)(x-1)", 2 * (x + 1) + x * x - 1),
        ("x sin(x) + xsin(x) + xsin^2(x)", 2 * x * sin(x) + x * sin(x) ** 2),
        ("1/2x", x / 2),
        ("-x^2 + 2^3^2", 512 - x * x),
        ("x**-2 * y", y / x**2),
        ("e^-x^2", exp(-x * x)),
        ("1e-3x + 2e + .5", 1e-3 * x + 2 * e + 0.5),
        ("xe^x + 2πx + sin(2pix)", x * exp(x) + 2 * pi * x + sin(2 * pi * x)),
        ("x² − 2×x·y ÷ 4 + x⁻¹ + ½x", x * x - x * y / 2 + 1 / x + x / 2),
        ("ｘ＾２＋（𝑦\u200b－１）", x * x + y - 1),
        ("√x + √(x+y) + ∛8", sqrt(x) + sqrt(x + y) + 2),
        ("sin^2(x) + cos²x + sin^-1(x)", 1 + math.asin(x)),
        ("sin 2x cos y + sin^2 3x", sin(2 * x) * cos(y) + sin(3 * x) ** 2),
        ("xlnx + sinxcosx + sin2x", x * log(x) + 1.5 * sin(2 * x)),
        ("|x - y| + ||x| - 2| + 2|x||y| + ln|x|", 0.6 + 1.3 + 2 * x * y + log(x)),
        ("log(x, 10) + log10(x) + log_{10} x + log₁₀(x)", 4 * math.log10(x)),
        ("log3(x) + log_e(x) + log1p(x)", log(x, 3) + log(x) + log(1 + x)),
        ("max(x, y, 1) + min(x, y) + ReLU(-x)", x + y),
        ("z = f(x, y) = np.sin(x) + sym.cos(2*y) + math.pi", sin(x) + cos(2 * y) + pi),
        ("sym.poly(x**2 + y) + np.power(x, 2) + sym.Abs(x);", 2 * x * x + y + x),
        ("[x + {y - 1}]^2", (x + y - 1) ** 2),
        (
            r"$\frac{1}{2}x^{2} \cdot \left(\sqrt[3]{y} + \sin x\right)$",
            x * x / 2 * (y ** (1 / 3) + sin(x)),
        ),
    ],
)
def test_notation_has_expected_value(text, expected):
    assert evaluate_text(text) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "variables"),
    [
        ("x10 + 3x2^2 + x1", "x1 x2 x10"),
        ("w0 + w1x", "w0 w1 x"),
        ("ax + b", "a b x"),
        ("x_1 + x_{1}x₁ + x[1] + x1", "x1"),
        ("beta + gamma lambda + rate + N + S + I + E", "beta E gamma I lambda N rate S"),
        ("θβ + theta", "β θ"),
        ("f(age, lr) = age*lr^2", "age lr"),
        ("f(x, y) = x^2", "x y"),
        ("J(θ) = θ₀² + θ₁²", "θ0 θ1"),
        ("cost + power + learning_rate + x_i", "cost learning_rate power x_i"),
    ],
)
def test_variables_are_split_and_sorted(text, variables):
    assert parse_formula(text).variables == tuple(variables.split())


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("a*age + b", "age"),
        ("a sepal length^2 + b", "sepal length"),
        ("a키 + b", "키"),
        ("a*\u110f\u1175 + b", "키"),
        ("a*area (m²) + b", "area (m²)"),
        ("a*`2020` + 2020b", "2020"),
        ("a*e + b", "e"),
        ("max(a, b)*max", "max"),
        ("a*x1 + b", "x_1"),
    ],
)
def test_column_name_is_one_identifier(text, column):
    assert set(parse_formula(text, [column, "unused"]).variables) == {"a", "b", column}


def test_commas_separate_outputs():
    assert len(parse_formula("x^2*y, max(x, y), 5").outputs) == 3
    assert len(parse_formula("f(x, y) = (x + y, x - y)").outputs) == 2


def test_domain_is_not_widened():
    assert evaluate_text("x^(1/3)", -8.0) == -2
    assert evaluate_text("x^(-2/3)", -8.0) == pytest.approx(0.25)
    for text in ("exp(log(x))", "sqrt(x)^2", "x^(1/2)", "0*log(x)", "max(1, log(x))"):
        assert math.isnan(evaluate_text(text, -1.0))


@pytest.mark.parametrize(
    ("text", "span_text", "cause"),
    [
        (" ", " ", "empty"),
        ("x² +", "+", "missing after"),
        ("x * / y", "/", "missing before"),
        ("(x + 1", "(", "never closed"),
        ("|x + 1", "|", "never closed"),
        ("x + 1)", ")", "no matching opening"),
        ("(x]", "]", "closed by"),
        ("x = = 2", "=", "equation"),
        ("sin(x) = x", "=", "equation"),
        ("x² + foo(x)", "foo", "no function"),
        ("sine(x)", "sine", "mean sin"),
        ("gamma(x)", "gamma", "no function"),
        ("softmax(x, y)", "softmax", "no function"),
        ("arcsec(x)", "arcsec", "no function"),
        ("np.foo(x)", "np.foo", "no function"),
        ("sin + x", "sin", "needs an argument"),
        ("max(x)", "max(x)", "needs 2"),
        ("sin(x, y)", "sin(x, y)", "too many"),
        ("2(0,5 + x)", ",", "comma"),
        ("1 000x", "000", "operator"),
        ("1½x", "½", "no meaning"),
        ("x.real", ".", "no meaning"),
        ("__name__", "_", "no meaning"),
        ("import math", "import", "keyword"),
        ("3 + 4", "3 + 4", "no variable"),
        ("x + 9^9^9^9", "9^9^9", "too large"),
        ("x + 1e999", "1e999", "too large"),
        ("x + sqrt(-1)", "sqrt(-1)", "undefined"),
        ("x + inf", "inf", "finite"),
    ],
)
def test_error_reports_span_and_cause(text, span_text, cause):
    with pytest.raises(FormulaError, match=cause) as caught:
        parse_formula(text)
    assert text[caught.value.start : caught.value.end] == span_text


@pytest.mark.parametrize(
    ("make_text", "limit", "message"),
    [
        (lambda n: "sin(" * n + "x" + "*y + 1)" * n, 50, "50 levels"),
        (lambda n: "x^" * n + "x", 50, "50 levels"),
        (lambda n: f"hypot({','.join('x' * n)})", 50, "too many"),
        (lambda n: "-" * n + "x", 50, "50 levels"),
        (lambda n: "+".join(f"x{i}" for i in range(n)), 50, "50 variables"),
        (lambda n: ("x+" * 2499 + "x").ljust(n), 5000, "5,000 characters"),
    ],
)
def test_input_at_limit_parses_and_beyond_limit_raises(make_text, limit, message):
    start_time = time.process_time()
    formula = parse_formula(make_text(limit))
    gradient = compile_floats(formula.jacobian[0], formula.variables)
    assert all(map(math.isfinite, gradient(*[0.5] * len(formula.variables))))
    with pytest.raises(FormulaError, match=message):
        parse_formula(make_text(limit + 1))
    assert time.process_time() - start_time < 3
