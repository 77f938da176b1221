import math

import pytest

from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.formula.numeric_input import parse_named_vector, parse_number, parse_vector


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[1 −2]", (1, -2)),
        ("(-1/2, pi / 2)", (-0.5, math.pi / 2)),
        ("(1 + 1)/4, max(1, 2); 2², ½", (0.5, 2, 4, 0.5)),
    ],
)
def test_vector_entries_may_be_constant_formulas(text, expected):
    assert parse_vector(text, "start") == expected


@pytest.mark.parametrize("text", ["", "1/0", "x", "1e", "0,5", "1 2", "a = 1", "nan"])
def test_text_without_one_finite_value_is_refused(text):
    with pytest.raises(Refusal, match="lr must be a number"):
        parse_number(text, "lr")


def test_named_values_are_ordered_as_the_variables():
    assert parse_named_vector("(θ₁ = 1/2, area=3)", "start", ["area", "theta1"]) == (3, 0.5)


@pytest.mark.parametrize("text", ["x=1", "x=1, z=2", "x=1, y=2, x=3", "x=1, 2"])
def test_named_values_must_cover_each_variable_once(text):
    with pytest.raises(Refusal, match="each of x, y once"):
        parse_named_vector(text, "start", ["x", "y"])
