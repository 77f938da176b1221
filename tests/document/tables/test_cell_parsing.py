import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gd_desktop.document.tables.cell_parsing import format_cell, parse_number, parse_plain_numbers

fast_settings = settings(max_examples=100, derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("10.07E0", 10.07),
        ("1.5D+03", 1500),
        ("−5.5", -5.5),
        ("１２．５", 12.5),
        ("52,5", 52.5),
        ("0,125", 0.125),
        ("1,234,567.5", 1234567.5),
        ("1.234.567,5", 1234567.5),
        ("12,34,567", 1234567),
        ("1\u202f234,5", 1234.5),
        ("1'234.5", 1234.5),
        ("-$1,200.50", -1200.5),
        ("1,200,000원", 1200000),
        ("(3.5)", -3.5),
        ("12.3%", 0.123),
    ],
)
@pytest.mark.parametrize("decimal_mark", ".,")
def test_unambiguous_number_parses_under_either_mark(text, number, decimal_mark):
    assert parse_number(text, decimal_mark) == number


def test_decimal_mark_resolves_ambiguous_number():
    assert [parse_number("1,395", mark) for mark in ".,"] == [1395, 1.395]


@pytest.mark.parametrize(
    "text", ["", "inf", "1e999", "1_000", "2024-01-05", "5.1.2024", "12:30", "10²", "1 2", "--1"]
)
def test_non_numeric_text_parses_to_none(text):
    assert parse_number(text) is None


@fast_settings
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_formatted_number_round_trips(number):
    assert parse_number(format_cell(number)) == number


@fast_settings
@given(st.text("0159,.-", min_size=1, max_size=9), st.sampled_from(".,"))
def test_batch_parser_matches_single_cell_parser(text, decimal_mark):
    assert parse_plain_numbers([text], decimal_mark) in (None, [parse_number(text, decimal_mark)])
