"""Rendering and mouse editing of feature space, in the real window."""

import numpy as np
import pytest
from PySide6.QtCore import Qt

from gd_desktop.document.lessons.catalog import find_lesson
from gd_desktop.document.model import view_options
from gd_desktop.document.tables.table import Table
from gd_desktop.ui.platform.theme import LIGHT

X, Y = [1.0, 2, 3, 4, 5, 6], [3.0, 4, 8, 9, 10, 14]


def build_table(**columns):
    return Table.from_columns("points", {"x": X, "y": Y} | columns)


def open_feature_space(app):
    app.session.edit(app.session.experiment.with_view(stage="fit"))
    app.wait_until_idle()
    return app.ui.main_tabs.view.feature_space


def get_table_values(app):
    return np.column_stack([column.values for column in app.session.experiment.data.table.columns])


def test_points_fit_and_pseudo_inverse_are_drawn(drive):
    app = drive(table=build_table(), start=(-1, 12))
    view = open_feature_space(app)
    assert app.has_color_at(view.plot, (3, 8), LIGHT.text)
    assert app.has_color_at(view.plot, (1.5, 10.5), LIGHT.runs[0])
    x, y = view.predictions.exact[1:-1].T
    assert y == pytest.approx(np.polyval(np.polyfit(X, Y, 1), x))

    app.session.edit(app.session.experiment.with_option(view_options.FUTURE_STEPS, False))
    app.wait_until_idle()
    assert view.predictions.exact is None


def test_adding_moving_and_removing_points_keeps_bounds(drive):
    app = drive(table=build_table(), start=(0, 0))
    plot = open_feature_space(app).plot
    bounds = plot.bounds
    app.click_at(plot, (2, 12))
    assert get_table_values(app)[6] == pytest.approx((2, 12), abs=0.1)

    app.drag(plot, (5, 10), (5, 7), (5.5, 4))
    assert get_table_values(app)[4] == pytest.approx((5.5, 4), abs=0.1)
    assert app.frame.objective.exact == pytest.approx(np.polyfit(*get_table_values(app).T, 1))
    assert plot.bounds == bounds
    app.session.undo()
    app.wait_until_idle()
    assert get_table_values(app)[4].tolist() == [5, 10]

    app.click_at(plot, (3, 8), Qt.MouseButton.RightButton)
    assert get_table_values(app)[:5, 0].tolist() == [1, 2, 4, 5, 6]


@pytest.mark.parametrize("held_out", [0.0, 0.4])
def test_points_map_to_table_rows_with_skipped_and_held_out_rows(drive, held_out):
    app = drive(table=build_table(y=[3, np.nan, 8, 9, 10, 14]), held_out=held_out)
    predictions = open_feature_space(app).predictions
    assert sorted(predictions.scatter_data.rows) == [0, 2, 3, 4, 5]
    assert (
        get_table_values(app)[predictions.scatter_data.rows] == predictions.markers.points
    ).all()


@pytest.mark.parametrize(
    ("model", "start", "curve"),
    [
        ("linear", (0, 12), lambda a, b, x: a * x + b),
        ("a*exp(b*x)", (12, 0), lambda a, b, x: a * np.exp(b * x)),
    ],
)
def test_dragging_fit_moves_start_so_fit_passes_through_pointer(drive, model, start, curve):
    app = drive(table=build_table(), model=model, start=start, lrs=(1e-6,), steps=20)
    app.go_to(3)
    app.drag(open_feature_space(app).plot, (1.5, 12), (1.5, 10), (1.5, 7))
    assert app.frame.step == 0
    assert curve(*app.session.experiment.start, 1.5) == pytest.approx(7, abs=0.1)
    assert len(app.session.documents.current.history.undo_states) == 1


def test_hovering_over_contours_previews_fit(drive):
    app = drive(table=build_table(), standardize=False, start=(-1, 6), steps=20)
    view = open_feature_space(app)
    app.hover(app.ui.main_tabs.view.parameter_space.contours.plot, (1, 5))
    assert app.has_color_at(view.plot, (1.5, 6.5), LIGHT.gradient, within=4)


def test_several_features_are_shown_as_predicted_against_actual(drive):
    z = np.array([1.0, 0, 2, 0, 1, 5])
    table = Table.from_columns("three", {"x": X, "z": z, "y": Y})
    view = open_feature_space(drive(table=table, start=(2, -1, 3)))
    assert view.predictions.markers.points == pytest.approx(
        np.column_stack([Y, 2 * np.array(X) - z + 3])
    )


def test_boundary_has_zero_score_and_click_adds_selected_class(drive):
    app = drive(example="logistic", start=(1, 2, -1))
    view = open_feature_space(app)
    boundary = view.predictions.fit_lines[0]
    boundary = boundary[~np.isnan(boundary[:, 0])]
    assert len(boundary) > 10
    assert boundary @ (1, 2) == pytest.approx(1)

    app.choose(view.class_box, "Click adds B")
    app.click_at(view.plot, view.plot.bounds.low * (0.95, 0) + view.plot.bounds.high * (0, 0.9))
    table = app.session.experiment.data.table
    assert (table.row_count, table.format_cell(80, 2)) == (81, "B")


def test_one_feature_classifier_shows_probability_curve(drive):
    table = build_table(y=[0, 0, 1, 0, 1, 1])
    x, p = (
        open_feature_space(drive(table=table, model="logistic", start=(2, -7)))
        .predictions.fit_lines[0][1:-1]
        .T
    )
    assert p == pytest.approx(1 / (1 + np.exp(7 - 2 * x)))


def test_default_axes_are_most_discriminative_features(drive):
    app = drive(example="iris-perceptron", steps=5)
    view = open_feature_space(app)
    assert view.predictions.scatter_data.titles == ("petal_length", "petal_width")
    assert "Other features at their means" in view.get_notes(view.predictions)
    app.choose(view.x_feature_box, "sepal_width")
    assert view.predictions.scatter_data.titles == ("sepal_width", "petal_width")


def test_large_dataset_is_subsampled_with_caption(drive):
    x = np.random.default_rng(0).normal(size=30_000)
    view = open_feature_space(drive(table=Table.from_columns("big", {"x": x, "y": x * x})))
    assert "2,000 of 30,000 rows" in view.get_notes(view.predictions)


@pytest.mark.parametrize("name", ["two-spaces", "sgd-noise"])
def test_page_bounds_are_independent_of_previous_page(drive, name):
    app = drive(example="valley")
    for page in range(3):
        app.window.lesson_controller.open_lesson(find_lesson(name), page)
        app.wait_until_idle()
    view = app.ui.main_tabs.view.feature_space
    assert view.plot.bounds == pytest.approx(view.predictions.default_bounds)
