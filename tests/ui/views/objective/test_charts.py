"""The lr sweep and the table of results."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from gd_desktop.document.model import view_options
from gd_desktop.ui.platform.theme import LIGHT


def get_row_texts(table, row):
    return [table.item(row, column).text() for column in range(table.columnCount())]


def test_sweep_marks_stability_bound_and_click_sets_lr(drive):
    app = drive("5x^2", start=(1,), lrs=(0.001,), steps=2000)
    view = app.open_tab(app.ui.chart_tabs, "lr")
    assert view.current_sweep.bound == pytest.approx(0.2, rel=0.01)
    height = np.mean(view.values_plot.bounds[2:])
    assert app.has_color_at(view.values_plot, (np.log10(0.2), height), LIGHT.bad, within=8)
    app.click_at(view.values_plot, (-1, height))
    assert app.session.experiment.runs[0].lr == pytest.approx(0.1, rel=0.2)
    assert app.frame.run.steps < 12


def test_eight_result_rows_fit_and_click_selects_run(drive):
    app = drive("x^2", start=(1,), methods=("gd", "momentum"), lrs=(0.5, 0.1, 0.01, 5.0))
    table = app.open_tab(app.ui.chart_tabs, "Runs").table
    assert get_row_texts(table, 0) == ["Gradient descent", "0.5", "1", "2", "0", "converged"]
    assert get_row_texts(table, 3)[-1] == "diverges"
    last_cell_rect = table.visualItemRect(table.item(7, 5))
    assert table.viewport().rect().contains(last_cell_rect)
    QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=last_cell_rect.center())
    app.wait_until_idle()
    assert app.frame.selected == 7


def test_charts_hide_results_while_future_steps_are_hidden(drive):
    app = drive("x^2", start=(1,), lrs=(0.4,))
    app.session.edit(app.session.experiment.with_option(view_options.FUTURE_STEPS, False))
    assert app.open_tab(app.ui.chart_tabs, "lr").current_sweep is None
    table = app.open_tab(app.ui.chart_tabs, "Runs").table
    assert set(get_row_texts(table, 0)[2:]) == {"…"}
    app.go_to(app.frame.run.steps)
    assert get_row_texts(table, 0)[-1] == "converged"
