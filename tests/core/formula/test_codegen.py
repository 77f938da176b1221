import itertools
import math
import tracemalloc

import numpy as np
import pytest

from gd_desktop.core.formula.codegen import compile_arrays, compile_floats
from gd_desktop.core.formula.expression import apply_op, make_number, make_symbol
from gd_desktop.core.formula.formula import parse_formula
from gd_desktop.core.formula.operations import OPERATIONS

x, y = make_symbol("x"), make_symbol("y")
EDGE_VALUES = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 800.0, -800.0, 1e300, math.inf, -math.inf, math.nan]


@pytest.mark.parametrize("op", OPERATIONS)
def test_floats_and_arrays_agree_on_edge_values(op):
    names = "abc"[: OPERATIONS[op].arity or 2]
    outputs = [apply_op(op, *map(make_symbol, names))]
    points = list(itertools.product(EDGE_VALUES, repeat=len(names)))
    on_floats = compile_floats(outputs, names)
    results = [on_floats(*point)[0] for point in points]
    with np.errstate(all="ignore"):
        (expected,) = compile_arrays(outputs, names)(*np.transpose(points))
    assert {type(result) for result in results} == {float}
    np.testing.assert_allclose(results, expected, rtol=1e-14)


def test_tuple_inputs_and_outputs_survive_array_fallback():
    function = compile_floats([x / y, (x, make_number(2)), ()], [("x", "y"), "unused", ()])
    assert function((1.0, 4.0), 0.0, ()) == (0.25, (1.0, 2.0), ())
    assert function((1.0, 0.0), 0.0, ()) == (math.inf, (1.0, 2.0), ())


def test_array_function_does_not_raise_on_floats():
    function = compile_arrays([x / y, make_number(1) / 0, (-x) ** 0.5, (10 * x) ** 400], "xy")
    with np.errstate(all="ignore"):
        np.testing.assert_equal(function(1.0, 0.0), (math.inf, math.inf, math.nan, math.inf))


def test_numpy_code_can_be_traced():
    def apply_rule(a, b):
        return np.where(a > b, np.sqrt(abs(a)), np.sign(b) * np.maximum(a, b)) + np.hypot(a, b)

    function = compile_floats([apply_rule(x, y)], "xy")
    for point in ((4.0, 3.0), (-4.0, -3.0)):
        assert function(*point) == (apply_rule(*point),)


def test_numpy_clip_can_be_traced():
    function = compile_floats([np.clip(x, -1, 2)], "x")
    assert [function(value)[0] for value in (-3.0, 0.5, 4.0)] == [-1, 0.5, 2]


def test_variable_names_are_not_compiled():
    names = ["not an identifier)", "sin"]
    function = compile_floats(
        [apply_op("sin", make_symbol(names[0])) + make_symbol(names[1])], names
    )
    assert function(1.0, 2.0) == (math.sin(1) + 2,)


def test_common_subexpressions_are_evaluated_once():
    doubled = x
    for _ in range(200):
        doubled = doubled + doubled
    assert compile_floats([doubled], "x")(1.0) == (2.0**200,)


def test_long_gradient_on_grid_has_bounded_memory():
    factors = range(1, 300)
    formula = parse_formula("*".join(f"(1+xy/{k})" for k in factors))
    function = compile_arrays(formula.jacobian[0], "xy")
    grid_x, grid_y = np.linspace(0, 1, 256), np.linspace(0, 1, 256)[:, None]
    tracemalloc.start()
    partial_x, _ = function(grid_x, grid_y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    assert partial_x.shape == (256, 256)
    assert partial_x[-1, -1] == pytest.approx(300 * sum(1 / (k + 1) for k in factors))
