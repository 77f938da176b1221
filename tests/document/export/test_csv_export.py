import csv

import numpy as np
import pytest

from gd_desktop.core.common.cancellation import use_progress_callback
from gd_desktop.core.solver import executor
from gd_desktop.document.export import csv_export
from gd_desktop.document.model.evaluation import run_scalar_experiment
from gd_desktop.document.model.overrides import ExperimentOverrides
from gd_desktop.document.tables.table import Table

X, Y = np.array([1.0, 2, 3, 4, 6]), np.array([52.0, 58, 61, 69, 78])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "steps.csv"


def export_rows(path, table=None, **options):
    result = run_scalar_experiment(ExperimentOverrides(**options).apply_to(None, table))
    csv_export.write_steps(result, path)
    with path.open(encoding="utf-8-sig", newline="") as file:
        return result, list(csv.DictReader(file))


def test_one_row_for_each_step_of_each_run(path):
    _, rows = export_rows(path, function="x^2", start=(4,), lrs=(0.25, 0.5), steps=2)
    assert [list(row.values()) for row in rows] == [
        ["1", "gd", "0", "0.25", "4.0", "16.0", "8.0"],
        ["1", "gd", "1", "0.25", "2.0", "4.0", "4.0"],
        ["1", "gd", "2", "0.25", "1.0", "1.0", "2.0"],
        ["2", "gd", "0", "0.5", "4.0", "16.0", "8.0"],
        ["2", "gd", "1", "0.5", "0.0", "0.0", "0.0"],
    ]


def test_unrecorded_steps_are_exported(path, monkeypatch):
    monkeypatch.setattr(executor, "_DENSE_NUMBERS", 0)
    result, rows = export_rows(path, function="x^2", start=(1,), lrs=(0.0005,), steps=3000)
    assert len(result.runs[0].recorded_steps) < 1000
    np.testing.assert_allclose([float(row["x"]) for row in rows], 0.999 ** np.arange(3001))


@pytest.mark.parametrize("batch", [None, 2])
def test_numbers_are_in_units_of_file(path, batch):
    table = Table.from_columns("t", {"공부 시간": X, "점수": Y})
    _, rows = export_rows(path, table, batch=batch, lrs=(0.1,), steps=12)
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    assert len(rows) == 13
    for row in rows:
        errors = Y - float(row["공부 시간"]) * X - float(row["intercept"])
        assert float(row["f"]) == pytest.approx(np.mean(errors**2))


def test_expensive_full_loss_is_written_only_at_sampled_steps(path, monkeypatch):
    monkeypatch.setattr(csv_export, "_MAX_LOSS_MICROSECONDS", 0)
    table = Table.from_columns("t", {"x": X, "y": Y})
    _, rows = export_rows(path, table, batch=1, lrs=(0.1,), steps=302)
    assert all(row["f on the batch"] for row in rows)
    assert all(rows[step]["f"] for step in (0, 1, 295, 300, 302))
    assert not all(row["f"] for row in rows)


def test_no_heading_can_act_as_formula(path):
    names = ["=1+1", "@SUM(A1)", "-x", "a;=2", "kg-2"]
    table = Table.from_columns("t", {name: X**k for k, name in enumerate([*names, "y"], 1)})
    _, rows = export_rows(path, table, steps=1)
    assert list(rows[0])[4:9] == ["'=1+1", "'@SUM(A1)", "'-x", "a;'=2", "kg-2"]


def test_cancellation_preserves_existing_file(path):
    path.write_text("old")
    result = run_scalar_experiment(ExperimentOverrides(function="x^2").apply_to(None))

    def raise_interrupt(fraction):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), use_progress_callback(raise_interrupt):
        csv_export.write_steps(result, path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]
