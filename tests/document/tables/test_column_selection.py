from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_iris

from gd_desktop.core.common.messages import Refusal
from gd_desktop.document.tables.column_selection import select_columns
from gd_desktop.document.tables.reader import read_table
from gd_desktop.document.tables.table import Table

CARS = Table.from_columns(
    "cars",
    {
        "No.": [1, 2, 3, 4],
        "age": [1, 2, 3, 4],
        "wheels": [4, 4, 4, 4],
        "power": [90, np.nan, 120, 150],
        "price": [9, 8, 7, 5],
        "name": ["a", "b", "c", "d"],
    },
)


def get_roles(table, *arguments):
    dataset = select_columns(table, *arguments).dataset
    return dataset.features, dataset.target


def test_defaults_exclude_identifiers_constants_and_text():
    assert get_roles(CARS) == (("age", "power"), "price")
    assert get_roles(CARS, None, ["price"]) == (("price",), "power")


def test_columns_are_found_by_name_then_case_then_number():
    table = Table.from_columns("t", {"ab": [1], "AB": [2], "1": [3], "Y": [4]})
    assert get_roles(table, "y", ["AB", "1", "2"]) == (("AB", "1", "AB"), "Y")
    with pytest.raises(Refusal, match="ab, AB"):
        select_columns(table, "Ab")


def test_rows_are_skipped_only_for_columns_in_use():
    selection = select_columns(CARS)
    assert (selection.rows.tolist(), selection.skipped_row_count) == ([0, 2, 3], 1)
    assert selection.dataset.x.tolist() == [[1, 90], [3, 120], [4, 150]]
    assert selection.dataset.y.tolist() == [9, 7, 5]
    assert list(map(str, selection.reasons)) == ["power has no usable value in 1 row (2)."]
    assert select_columns(CARS, "price", ["age"]).skipped_row_count == 0


def test_classes_are_those_of_the_rows_used():
    dataset = select_columns(CARS, "name").dataset
    assert (dataset.classes, dataset.y.tolist()) == (("a", "c", "d"), [0, 1, 2])


@pytest.mark.parametrize(
    "columns",
    [{"x": [1], "y": [2]}, {"x": [1, 2], "y": [5, 5]}, {"NO": [0.5, 0.7], "y": [1, 2]}],
    ids=["one row", "a constant target", "nitric oxide"],
)
def test_degenerate_tables_are_accepted(columns):
    feature, target = columns
    assert get_roles(Table.from_columns("t", columns)) == ((feature,), target)


@pytest.mark.parametrize(
    ("target", "features", "cause"),
    [
        ("grade", None, "no column “grade”"),
        ("0", None, "no column “0”"),
        ("price", ["PRICE"], "price cannot be both"),
        ("price", ["name"], "name holds text"),
    ],
)
def test_refusals_list_the_columns(target, features, cause):
    with pytest.raises(Refusal, match=f"{cause}.*age, wheels, power, price, name"):
        select_columns(CARS, target, features)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"x": [], "y": []}, "no rows"),
        ({"x": ["a", "b"], "y": ["c", "d"]}, "numbers or classes"),
        ({"y": [1, 2]}, "to predict y from"),
        ({"x": [1, np.nan], "y": [np.nan, 2]}, "Every row"),
    ],
)
def test_table_without_usable_data_is_refused(columns, cause):
    with pytest.raises(Refusal, match=cause):
        select_columns(Table.from_columns("t", columns))


def test_sample_iris_is_fishers():
    dataset = select_columns(
        read_table(Path(__file__).parents[3] / "resources/data/iris.csv")
    ).dataset
    iris = load_iris()
    np.testing.assert_array_equal(dataset.x, iris.data)
    np.testing.assert_array_equal(dataset.y, iris.target)
    assert dataset.classes == tuple(iris.target_names)


@pytest.mark.parametrize("cells", [[5e-324, 1e-323, 0], [1, 2, 1.7e308], [-1.7e308, 2, 1]])
@pytest.mark.parametrize("target", ["odd", "plain"])
def test_extreme_magnitudes_are_refused_with_column_name(cells, target):
    with pytest.raises(Refusal, match=r"odd.*units"):
        select_columns(Table.from_columns("edge", {"odd": cells, "plain": [1, 2, 4]}), target)
