"""Default columns, and what is reported about them."""

import numpy as np
import pytest

from gd_desktop.cli.reports import build_run_report, print_runs
from gd_desktop.core.objectives.model_factory import ModelConfig
from gd_desktop.document.model.evaluation import prepare_problem, run_scalar_experiment
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.problem import DataProblem
from gd_desktop.document.tables.column_selection import select_columns
from gd_desktop.document.tables.table import Table

X, Y = np.array([2.0, 7, 3, 9, 4, 1]), np.array([5.0, 14, 8, 20, 8, 4])


def build_table(**columns):
    return Table.from_columns("t", {**columns, "y": Y})


def get_notes(table, **model):
    return [
        str(note)
        for note in prepare_problem(
            DataProblem(table, model=ModelConfig(**model))
        ).selection.reasons
    ]


@pytest.mark.parametrize(
    "heading",
    [
        "PassengerId",
        "Member ID",
        "student_id",
        "학번",
        "회원번호",
        "고객ID",
        "userid",
        "Roll No.",
        "Sample code number",
        "id_student",
        "Flat no",
        "zip code",
        "S.No",
        "CUSTOMERID",
    ],
)
def test_identifier_is_neither_default_feature_nor_target(heading):
    table = Table.from_columns("t", {"x": X, "y": Y, heading: range(1, 7)})
    selection = select_columns(table)
    assert (selection.dataset.features, selection.dataset.target) == (("x",), "y")
    assert selection.unused_columns == ((heading, "identifier"),)
    assert select_columns(table, "y", [heading]).dataset.features == (heading,)


@pytest.mark.parametrize(
    "heading",
    [
        "hours",
        "paid",
        "humid",
        "No. of rooms",
        "week_no",
        "atomic number",
        "원자번호",
        "price index",
        "class_id",
        "lines of code",
    ],
)
def test_counting_column_with_an_ordinary_heading_is_data(heading):
    assert select_columns(build_table(**{heading: range(1, 7)})).dataset.features == (heading,)


def test_reports_name_target_rows_and_unused_columns(capsys):
    table = build_table(
        id=range(6), x=[np.nan, *X[1:]], z=X**2, sex=list("mfmfmf"), one=[1] * 6, gap=[np.nan] * 6
    )
    report = build_run_report(
        run_scalar_experiment(Experiment(DataProblem(table, features=("x",))))
    )
    assert {column["name"]: column["reason"] for column in report["unused_columns"]} == {
        "id": "identifier",
        "z": "not-selected",
        "sex": "text",
        "one": "constant",
        "gap": "empty",
    }
    print_runs(report)
    first_line = capsys.readouterr().out.splitlines()[0]
    assert first_line == "Fitting y on 5 rows, 1 skipped. Left out: id, z, sex, one, gap."


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("order", [("ones", "x", "y"), ("x", "y", "ones")])
def test_ones_column_is_the_intercept_when_the_model_has_none(order, standardize):
    columns = {"ones": np.ones(6), "x": X, "y": Y}
    table = Table.from_columns("t", {name: columns[name] for name in order})
    fit = prepare_problem(
        DataProblem(table, model=ModelConfig(intercept=False, standardize=standardize))
    ).fit
    slope, intercept = np.polyfit(X, Y, 1)
    expected = {"x": slope, "ones": intercept}
    assert dict(zip(fit.variables, fit.exact, strict=True)) == pytest.approx(expected)


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"a": X, "z": X**3, "b": X**2, "sum": X + X**2}, "a, b, sum"),
        ({"m": X % 2, "z": X, "f": 1 - X % 2}, "m, f, intercept"),
        ({"km": X, "mm": X * 1e6}, "km, mm"),
    ],
)
def test_note_names_exactly_the_dependent_columns(columns, expected, standardize):
    (note,) = get_notes(build_table(**columns), standardize=standardize)
    assert note.startswith(f"Linearly dependent columns: {expected}.")


def test_correlated_columns_get_no_note_and_too_few_rows_get_their_own():
    assert not get_notes(build_table(a=X, b=X + 1e-5 * X**2))
    (note,) = get_notes(build_table(**{f"x{power}": X**power for power in range(1, 8)}))
    assert "more coefficients (8) than rows (6)" in note
