import gc
import weakref

import numpy as np

from gd_desktop.document.model import undo_stack as history_module
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.problem import DataProblem, FormulaProblem
from gd_desktop.document.model.undo_stack import UndoStack
from gd_desktop.document.tables.table import Table

ROW_COUNT = 1000
COLUMN_BYTES = 8 * ROW_COUNT


def build_history(monkeypatch, budget_in_columns):
    monkeypatch.setattr(history_module, "MAX_UNDO_BYTES", budget_in_columns * COLUMN_BYTES)
    columns = {name: np.arange(ROW_COUNT) for name in "abcd"}
    return UndoStack(Experiment(DataProblem(Table.from_columns("table", columns))))


def edit_table(history, method, *args):
    history.record(history.current.with_cells(method(history.current.data.table, *args)))


def test_row_deletions_release_the_oldest_tables_beyond_the_budget(monkeypatch):
    history = build_history(monkeypatch, budget_in_columns=12)
    first_array = weakref.ref(history.current.data.table.columns[0].values)
    for _ in range(30):
        edit_table(history, Table.without_rows, [0])
    gc.collect(0)
    assert first_array() is None
    assert [state.data.table.row_count for state in history.undo_states] == [973, 972, 971]


def test_shared_columns_are_counted_once(monkeypatch):
    history = build_history(monkeypatch, budget_in_columns=12)
    for step_limit in range(1, 51):
        history.record(history.current.with_solver_config(steps=step_limit))
    for row in range(12):
        edit_table(history, Table.with_cell, row, 0, "-1")
    assert len(history.undo_states) == 62
    edit_table(history, Table.with_cell, 12, 0, "-1")
    assert len(history.undo_states) == 12


def test_latest_edit_can_be_undone_whatever_its_size(monkeypatch):
    history = build_history(monkeypatch, budget_in_columns=1)
    for _ in range(2):
        edit_table(history, Table.without_rows, [0])
    history.undo()
    assert (history.current.data.table.row_count, len(history.undo_states)) == (999, 0)


def test_gesture_that_returns_to_its_start_adds_no_undo_step():
    history = UndoStack(Experiment(FormulaProblem("x")))
    for formula in ("x^", "x^2", "x"):
        history.record(Experiment(FormulaProblem(formula)), merge_key="typing")
    assert not history.undo_states
    history.record(Experiment(FormulaProblem("y")), merge_key="typing")
    history.undo()
    assert history.current.formula == "x"
