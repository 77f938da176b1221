import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gd_desktop.core.common.messages import Refusal
from gd_desktop.document.tables.table import Table, create_blank_table

PETS = Table.from_columns("pets", {"kg": [4, 30.5, np.nan], "kind": ["cat", "dog", ""]})


def format_rows(table):
    indices = range(len(table.columns))
    return [[table.format_cell(row, index) for index in indices] for row in range(table.row_count)]


def test_edit_does_not_mutate_the_original():
    edited = PETS.with_cell(0, 0, " 1,200.5 ").with_cell(1, 0, "NA")
    assert format_rows(edited) == [["1200.5", "cat"], ["", "dog"], ["", ""]]
    assert format_rows(PETS) == [["4", "cat"], ["30.5", "dog"], ["", ""]]
    assert edited.columns[1] is PETS.columns[1]
    with pytest.raises(ValueError, match="read-only"):
        edited.columns[0].values[0] = 1


def test_labels_stay_sorted_and_in_use():
    kind = PETS.with_cell(1, 1, "ant").columns[1]
    assert kind.labels == ("ant", "cat")
    np.testing.assert_array_equal(kind.values, [1, 0, np.nan])
    assert PETS.without_rows([0]).columns[1].labels == ("dog",)


def test_point_is_added_and_moved():
    table = PETS.with_values(3, {"kg": 2.5, "kind": 1.0}).with_values(0, {"kg": 5})
    assert format_rows(table) == [["5", "cat"], ["30.5", "dog"], ["", ""], ["2.5", "dog"]]


def test_blank_table_accepts_cell_edits():
    table = create_blank_table().with_cell(0, 0, "1").with_cell(0, 1, "on").with_cell(1, 1, "off")
    assert format_rows(table) == [["1", "on"], ["", "off"]]
    assert table.with_column("z").with_column_renamed(0, "hours").names == ("hours", "y", "z")


def test_typo_in_a_new_column_can_be_corrected_to_a_number():
    column = create_blank_table().with_cell(0, 0, "1o").with_cell(0, 0, "10").columns[0]
    assert (column.labels, column.values.tolist()) == ((), [10])


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda: PETS.with_cell(0, 0, "heavy"), "heavy.*kg"),
        (lambda: PETS.with_values(0, {"kind": 2}), "kind cannot hold 2"),
        (lambda: PETS.with_values(0, {"kg": np.inf}), "kg cannot hold inf"),
        (lambda: PETS.with_column("kg"), "already"),
        (lambda: PETS.with_column_renamed(0, " "), "needs a name"),
    ],
)
def test_invalid_edit_is_refused(edit, cause):
    with pytest.raises(Refusal, match=cause):
        edit()


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 9), st.sampled_from(["a", "b", "c", "", None]))))
def test_edits_match_those_on_a_list(edits):
    table, expected = create_blank_table(), []
    for row, text in edits:
        row %= len(expected) + 1
        if text is not None:
            table = table.with_cell(row, 1, text)
            expected[row : row + 1] = [text]
        elif row < len(expected):
            table = table.without_rows([row])
            del expected[row]
    assert [cells[1] for cells in format_rows(table)] == expected
    assert table.columns[1].labels == tuple(sorted(set(expected) - {""}))
