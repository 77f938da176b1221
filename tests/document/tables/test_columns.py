"""Units, percentages, decimal marks and codes, which depend on the whole column."""

import numpy as np
import pytest

from gd_desktop.core.common.messages import Refusal
from gd_desktop.document.tables.reader import parse_cells


def parse_column(cells, separator="\t"):
    rows = (f'{index}{separator}"{cell}"\n' for index, cell in enumerate(cells))
    return parse_cells(f"x{separator}y\n" + "".join(rows)).columns[1]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["50 kg", "61.5kg", "70 KG", "NA"], [50, 61.5, 70, np.nan]),
        (["200만원", "1,200만 원", "950만원"], [200, 1200, 950]),
        (["1,5 m²", "2,25 m2", "3 m²"], [1.5, 2.25, 3]),
        (["-3 °C", "4 °C", "12"], [-3, 4, 12]),
        (["1 year", "2 years", "3 years"], [1, 2, 3]),
        (["50", "60", "70 kg"], [50, 60, 70]),
        (["950", "800", "1.2k"], [950, 800, np.nan]),
        (["200만원", "300만원", "2500000"], [200, 300, np.nan]),
        (["5%", "11", "12%"], [0.05, 0.11, 0.12]),
        (["5%", "0.11", "12%", "0"], [0.05, 0.11, 0.12, 0]),
        (["5", "11%", "12"], [5, 11, 12]),
        (["0.05", "11%", "0.12"], [0.05, 0.11, 0.12]),
        (["0.1%", "0.5", "90%"], [0.001, np.nan, 0.9]),
        (["1200", "about 1300", "1400"], [1200, np.nan, 1400]),
    ],
)
def test_units_and_percentages_are_read_on_one_scale(cells, expected):
    column = parse_column(cells)
    assert not column.labels
    np.testing.assert_allclose(column.values, expected)


@pytest.mark.parametrize(
    "cells",
    [
        ["5 kg", "11 lb", "6 kg", "12 lb"],
        ["4th", "5th", "6th"],
        ["12A", "14B", "3C"],
        ["113803", "PC 17599", "373450", "330877"],
        ["+", "-", "+"],
        ["++", "+", "-"],
    ],
)
def test_mixed_units_codes_and_signs_are_text(cells):
    assert parse_column(cells).labels == tuple(sorted(set(cells)))


def test_minus_class_is_kept_when_plus_first_appears_late(parser_backend):
    column = parse_column(["-"] * 600 + ["+"] * 100, ",")
    assert (column.labels, np.bincount(column.values.astype(int)).tolist()) == (
        ("+", "-"),
        [100, 600],
    )


def test_headerless_quantities_keep_their_first_row():
    table = parse_cells("170 cm,50 kg\n180 cm,70 kg\n175 cm,66 kg\n")
    assert [column.values.tolist() for column in table.columns] == [[170, 180, 175], [50, 70, 66]]


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["950", "1.100", "1.450"], [950, 1100, 1450]),
        (["950", "1,100", "1,455"], [950, 1100, 1455]),
        (["2", "1.125", "3"], [2, 1.125, 3]),
        (["950", "1.100", "0.5"], [950, 1.1, 0.5]),
    ],
)
def test_ambiguous_number_is_resolved_by_its_column(cells, expected, separator):
    assert parse_column(cells, separator).values.tolist() == expected


@pytest.mark.parametrize(
    ("separator", "first", "late_cells", "expected"),
    [
        (";", "300", ["310.125"], [300, 310.125]),
        (";", "900", ["1.100"], [900, 1100]),
        ("\t", "900", ["1.100"], [900, 1100]),
        ("\t", "7", ["1,395", "2,5"], [7, 1.395, 2.5]),
        ("\t", "1.395", ["2,5"], [1395, 2.5]),
        (";", "1.395", ["2.5"], [1.395, 2.5]),
        ("\t", "1,395", ["2.5"], [1395, 2.5]),
    ],
)
def test_decimal_mark_that_first_appears_late_applies_to_all_rows(
    separator, first, late_cells, expected, parser_backend
):
    values = parse_column([first] * 600 + late_cells, separator).values
    assert [values[0], *values[600:]] == expected
    assert len(set(values[:600])) == 1


@pytest.mark.parametrize(
    ("separator", "cells"),
    [("\t", ["950", "1.105"]), (";", ["1.395", "2.417"]), ("\t", ["1,395", "2,417"])],
)
def test_tied_decimal_mark_is_refused_with_both_values(separator, cells):
    with pytest.raises(Refusal, match=r"column y .*could mean 1\.\d+ or 1\d{3}"):
        parse_column(cells, separator)
