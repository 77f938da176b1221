import pytest

from gd_desktop.core.common import number_format
from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.formula import numeric_input


@pytest.mark.parametrize(
    ("value", "text"), [(-1.5e-7, "−1.5e−7"), (-0.0, "0"), (123456, "123456"), (2e10, "2e10")]
)
def test_format_number_uses_minus_sign_and_short_exponent(value, text):
    assert number_format.format_number(value) == text


@pytest.mark.parametrize("value", [0.1, 0.1 + 0.2, -1 / 3, 1e-300, 123456789.125])
def test_round_trip_text_parses_to_same_value(value):
    assert numeric_input.parse_number(number_format.format_round_trip(value), "lr") == value


def test_bound_is_rounded_down():
    assert (number_format.round_down(0.0639699), number_format.round_down(0.3)) == (0.06396, 0.3)


def test_parsers_accept_brackets_separators_and_unicode():
    assert numeric_input.parse_vector("(−1.2, １)", "start") == numeric_input.parse_vector(
        "[-1.2 1]", "start"
    )
    assert (
        numeric_input.parse_int("10,000", "steps")
        == numeric_input.parse_int("1e4", "steps")
        == 10_000
    )


@pytest.mark.parametrize("text", ["", "nan", "inf", "ten", "2.5"])
def test_non_integer_text_is_refused(text):
    with pytest.raises(Refusal, match="steps"):
        numeric_input.parse_int(text, "steps")
