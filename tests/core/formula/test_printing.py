import subprocess
import sys
import time

import pytest
import sympy
import ziamath

from gd_desktop.core.formula.expression import make_symbol
from gd_desktop.core.formula.formula import parse_formula
from gd_desktop.core.formula.latex_names import format_latex_name
from gd_desktop.core.formula.printing import (
    estimate_text_length,
    format_inline,
    format_latex,
    format_text,
)
from gd_desktop.core.formula.symbolic_derivative import differentiate_and_simplify
from gd_desktop.core.formula.sympy_conversion import from_sympy, to_sympy


def parse_expr(text):
    return parse_formula(text).outputs[0]


@pytest.mark.parametrize(
    "text",
    [
        "x - (y - z)",
        "x/(y*z)",
        "(x^y)^z + x^(y^z)",
        "(-x)^2 - (-x^2)",
        "1/2*x + 2*e - 3",
        "max(x, y, 1) + ln(x) + log(x, 3)",
        "`lr`*`sepal length` + `e`",
    ],
)
def test_text_keeps_required_parentheses(text):
    assert format_text(parse_expr(text)) == text


def test_latex_keeps_operand_order():
    assert format_latex(parse_expr("beta x1^2/2")) == r"\frac{\beta x_{1}^{2}}{2}"
    assert format_latex(parse_expr("x*x*y")) == r"x \cdot x y"
    assert format_latex(parse_expr("x*2*rate")) == r"x \cdot 2 \cdot \text{rate}"
    assert [*map(format_latex_name, ["θ0", "x_i", "eta"])] == [r"\theta_{0}", "x_{i}", r"\eta"]


def test_ziamath_renders_latex():
    text = "|x|+floor(-x/2)+ceil(y)+hypot(x,y)+cbrt(x)+sin^2(x)+log(x,3)+1e-9*`a_b<&{%`*Alpha"
    drawing = ziamath.Latex(format_latex(parse_expr(text)))
    assert "\\" not in "".join(drawing.element.itertext())
    assert "<svg" in drawing.svg()


def test_inline_substitutes_names():
    x, derivative = make_symbol("x"), parse_expr("2y")
    step = x - 0.1 * derivative**2 / parse_expr("sqrt(z)")
    assert format_inline(step) == "x − 0.1·(2·y)^{2} / √(z)"
    assert format_inline(step, {x: "1", derivative: "−3", step: "no"}) == "1 − 0.1·(−3)^{2} / √(z)"
    assert format_inline(x, {x: "1"}) == "1"


@pytest.mark.parametrize(
    ("text", "names", "expected"),
    [
        ("3x^2 + 5x + 1", "x", "6x + 5"),
        ("x^2 + 2xy + y^2", "y", "2x + 2y"),
        ("3x^2 + 5xy + 2y + 1 + cos(2x + 2y)", "x", "6x + 5y - 2sin(2x + 2y)"),
        ("(4 - 2.1x^2 + x^4/3)x^2 + xy", "x", "2x^5 - 8.4x^3 + 8x + y"),
        ("2.1x^3 y^2", "xy", "12.6x^2*y"),
        ("x^(1/3)", "x", "1/(3x^(2/3))"),
        ("e^(2x)", "x", "2*e^(2x)"),
        ("|x|", "xx", "0"),
    ],
)
def test_simplified_derivative_has_expected_text(text, names, expected):
    assert format_text(differentiate_and_simplify(parse_expr(text), *names)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "(2x)^99999999",
        "exp(99999999log(2x))",
        "(" * 8 + "2x" + ")^60" * 8,
        "tanh(" * 8 + "(x+y+z)^50" + ")" * 8,
        "sin(" * 50 + "x" + "*y + 1)" * 50,
        "x*" * 2000 + "x",
        "x/(x - x)",
    ],
    ids=range(7),
)
def test_simplification_has_bounded_cost(text):
    start_time = time.process_time()
    assert estimate_text_length(differentiate_and_simplify(parse_expr(text), "x", "x")) > 0
    assert time.process_time() - start_time < 2


def test_printed_size_is_computed_without_printing():
    doubled = make_symbol("x")
    for _ in range(100):
        doubled = doubled + doubled
    assert estimate_text_length(doubled) > 2**100


def test_sympy_conversion_works_in_both_directions():
    x = sympy.Symbol("x", real=True)
    assert to_sympy(parse_expr("0.1x^2 - pi sin(x)")) == x**2 / 10 - sympy.pi * sympy.sin(x)
    assert format_text(from_sympy(1 - x**2 / 10)) == "1 - x^2/10"
    with pytest.raises(ValueError):
        from_sympy(sympy.I * x)


def test_printing_and_compiling_do_not_load_sympy():
    code = (
        "import sys, gd_desktop.core.formula.printing, gd_desktop.core.formula.codegen;"
        "assert 'sympy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
