"""The Data tab and the data bar."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QInputDialog

from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.problem import DataProblem
from gd_desktop.document.storage.gdx_file import load_experiment, save_experiment
from gd_desktop.document.tables.generators import generate_table
from gd_desktop.document.tables.table import Table
from gd_desktop.ui.export.controller import ExportController

HOUSES = Table.from_columns(
    "houses",
    {
        "area": [30, 50, np.nan, 80, 120, 65],
        "rooms": [1, 2, 2, 2, 5, 3],
        "town": ["a", "b", "a", "b", "a", "b"],
        "price": [100, 180, 150, 230, 400, 240],
    },
)


def open_data_panel(app):
    app.ui.sidebar.tab_bar.setCurrentIndex(1)
    app.wait_until_idle()
    return app.ui.sidebar.data_panel


def type_cells(app, *texts):
    for text in texts:
        for character in text:
            QTest.keyClick(app.window.focusWidget(), character)
        app.press(Qt.Key.Key_Return)


def test_typed_cells_fill_blank_table(drive):
    app = drive(example="line-fit", steps=20)
    app.pick(app.ui.problem_bar.data_bar.source_button, "New blank table")
    panel = app.ui.sidebar.data_panel
    type_cells(app, "1", "2", "2", "3", "3", "5", "4", "4")
    assert app.session.evaluation.refusal is None
    assert app.frame.objective.standardizer is None
    values = panel.coefficients_card.table_model
    assert [values.index(row, 2).data() for row in (0, 1)] == ["0.8", "1.5"]

    type_cells(app, "five")
    assert "“five” is not a number" in app.ui.notification_bar.message_label.text()
    panel.table_view.selectRow(3)
    app.pick(panel.edit_button, "Delete the selected rows")
    assert app.frame.objective.dataset.y.tolist() == [2, 3, 5]


def test_clicks_fill_blank_table_and_keep_plot_bounds(drive):
    app = drive(example="logistic")
    app.pick(app.ui.problem_bar.data_bar.source_button, "New blank table")
    plot = app.ui.main_tabs.view.feature_space.plot
    bounds = plot.bounds
    for point in ((2, 3), (8, 6)):
        app.click_at(plot, point)
    assert app.frame.objective.exact == pytest.approx((0.5, 2), abs=0.1)
    assert plot.bounds == bounds


def test_column_selection_updates_model_and_skipped_row_notes(drive):
    app = drive(table=HOUSES, steps=20)
    panel = open_data_panel(app)
    assert panel.row_count_label.text() == "5 rows used, 1 skipped"
    assert (
        panel.notes_label.text() == "area has no usable value in 1 row (3).\nLeft out (text): town."
    )
    app.pick(panel.model_settings.features_button, "area")
    assert app.frame.objective.variables == ("rooms", "intercept")
    assert panel.row_count_label.text() == "6 rows, none skipped"
    app.pick(panel.model_settings.features_button, "rooms")
    assert "at least one feature" in app.ui.notification_bar.message_label.text()

    app.choose(panel.model_settings.target_box, "town")
    assert app.frame.objective.classes == ("a", "b")
    assert not panel.model_settings.loss_box.isVisible()
    app.choose(app.ui.problem_bar.data_bar.model_box, "Neural network")
    app.type(panel.model_settings.hidden_layers_edit, "3, 2")
    app.type(panel.model_settings.held_out_edit, "50%")
    assert app.frame.objective.model.layer_sizes == (1, 3, 2, 2)
    assert app.frame.objective.row_count == 3


def test_adding_and_renaming_columns_keeps_roles(drive, monkeypatch):
    app = drive(table=HOUSES, features=("rooms",), steps=20)
    panel = open_data_panel(app)
    names = iter(["age", "beds"])
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: (next(names), True))
    app.pick(panel.edit_button, "Add a column")
    panel.table_view.table_model.setData(panel.table_view.table_model.index(0, 4), "12")
    app.pick(panel.edit_button, "rooms")
    dataset = app.frame.objective.dataset
    assert (dataset.features, dataset.target) == (("beds",), "price")


@pytest.mark.parametrize("from_menu", [False, True])
def test_generator_controls_regenerate_table(drive, from_menu):
    app = drive(example="line-fit", steps=20)
    if from_menu:
        app.pick(app.ui.problem_bar.data_bar.source_button, "Two blobs")
    generator = open_data_panel(app).generator_card
    app.type(generator.size_row.line_edit, "24")
    app.type(generator.noise_row.line_edit, "0.7")
    app.click(generator.reseed_button)
    expected = generate_table("blobs" if from_menu else "line", 24, 0.7, 1)
    assert (app.frame.objective.dataset.x[:, 0] == expected.columns[0].values).all()


def test_reopened_generated_table_keeps_edits_and_config(drive, tmp_path):
    table = generate_table("line", 12, 0.3, 5).without_rows([0])
    save_experiment(Experiment(DataProblem(table)), tmp_path / "line.gdx")
    app = drive(load_experiment(tmp_path / "line.gdx"), steps=20)
    assert len(app.frame.objective.dataset.y) == 11
    app.click(open_data_panel(app).generator_card.reseed_button)
    assert (
        app.frame.objective.dataset.y == generate_table("line", 12, 0.3, 6).columns[1].values
    ).all()


def test_standardizing_reduces_condition_number(drive):
    app = drive(example="scaling")

    def compute_condition_number():
        return np.linalg.cond(app.frame.objective.compute_hessian(app.frame.result.start))

    assert compute_condition_number() > 1e4
    app.click(app.ui.problem_bar.data_bar.standardize_checkbox)
    assert compute_condition_number() < 3


def test_formula_model_is_fitted(drive):
    x = np.linspace(0, 2, 9)
    app = drive(table=Table.from_columns("parabola", {"x": x, "y": 3 * x * x}))
    bar = app.ui.problem_bar.data_bar
    app.choose(bar.model_box, "Typed formula")
    app.type(bar.formula_edit, "k x^2")
    assert app.frame.run.point == pytest.approx([3])
    assert not bar.standardize_checkbox.isEnabled()


def test_blank_table_does_not_export_previous_problem(drive):
    app = drive(example="line-fit", steps=20)
    app.pick(app.ui.problem_bar.data_bar.source_button, "New blank table")
    ExportController(app.session, app.ui.main_tabs, app.window.lesson_controller).copy_latex()
    assert app.ui.notification_bar.message_label.text() == "There is no run to export yet."


def test_blank_table_hides_previous_problem(drive):
    app = drive(example="line-fit", steps=20)
    widgets = (app.ui.step_card, app.ui.chart_tabs, app.ui.problem_bar.equation_strip)
    geometry = app.ui.main_tabs.geometry()
    app.pick(app.ui.problem_bar.data_bar.source_button, "New blank table")
    assert not any(widget.isVisible() for widget in widgets)
    for point in ((2, 3), (8, 6)):
        app.click_at(app.ui.main_tabs.view.feature_space.plot, point)
    assert all(widget.isVisible() for widget in widgets)
    assert app.ui.main_tabs.geometry() == geometry


def test_table_scrolls_to_first_used_column(drive):
    text_columns = {"species": list("abab"), "island": list("ccdd")}
    values = {name: [1, 2, 4, k] for k, name in enumerate(["bill_length_mm", "body_mass_g", "y"])}
    view = open_data_panel(
        drive(table=Table.from_columns("birds", text_columns | values), steps=5)
    ).table_view
    assert view.viewport().rect().contains(view.visualRect(view.table_model.index(0, 2)))
