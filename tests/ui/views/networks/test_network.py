"""Tests the network diagram and the accuracy chart through the main window."""

import numpy as np
import pytest
from PySide6.QtGui import QPainter

from gd_desktop.core.objectives.network import Network
from gd_desktop.document.explanation.unit_activations import (
    Unit,
    get_unit_name,
    select_visible_units,
)
from gd_desktop.document.lessons.catalog import find_lesson
from gd_desktop.document.model.examples import load_example
from gd_desktop.document.tables.reader import read_table
from gd_desktop.ui.platform.theme import LIGHT


def is_largest_edge_painted(app, diagram, values):
    """Return whether the edge with the largest magnitude in `values` has its sign's color."""
    layout = diagram.network_layout
    edge = np.abs(values[layout.weight_indices]).argmax()
    color = LIGHT.accent if values[layout.weight_indices[edge]] > 0 else LIGHT.runs[1]
    return app.has_color_at(
        diagram.plot, [0.85, 0.15] @ layout.positions[layout.edges[edge]], color
    )


def test_diagram_switches_between_weights_and_gradients(drive):
    app = drive(example="iris-perceptron", steps=60)
    diagram = app.ui.main_tabs.view.diagram
    assert diagram.summary_label.text() == "4 features, 12 weights"
    assert not is_largest_edge_painted(
        app, diagram, app.frame.record.gradient
    )  # every weight is still 0
    app.click(diagram.backward_switch)
    assert is_largest_edge_painted(app, diagram, app.frame.record.gradient)
    app.click(diagram.backward_switch)
    app.go_to(60)
    assert is_largest_edge_painted(app, diagram, app.frame.record.theta)


def test_edge_indices_match_parameter_names(drive):
    app = drive(example="iris-mlp", hidden=(20, 3), steps=2)
    layout, fit = app.ui.main_tabs.view.diagram.network_layout, app.frame.prepared_problem.fit
    names = [get_unit_name(fit, unit) for unit in layout.units]
    assert len(layout.edges) == 4 * 16 + 16 * 3 + 3 * 3
    for (source, target), index in zip(layout.edges, layout.weight_indices, strict=True):
        assert fit.variables[index] == f"{names[source]}→{names[target]}"
    for row, index in layout.bias_indices.items():
        assert fit.variables[index] == f"bias→{names[row]}"


def test_hovering_over_a_unit_shows_its_response(drive):
    app = drive(example="xor", standardize=False, steps=5)
    diagram, fit = app.ui.main_tabs.view.diagram, app.frame.prepared_problem.fit
    layout, before = diagram.network_layout, app.grab_pixels(diagram.plot)
    app.hover(diagram.plot, layout.positions[layout.units.index(Unit(1, 1))])
    low, high = fit.dataset.x.min(axis=0), fit.dataset.x.max(axis=0)
    bottom_left = (low + high) / 2 - 1.16 * (high - low) * 39 / 80
    *weights, bias = app.frame.record.theta[3:6]
    assert diagram.response_job.result.values[0, 0] == pytest.approx(
        np.tanh(bottom_left @ weights + bias)
    )
    assert (app.grab_pixels(diagram.plot) != before).mean() > 0.05
    app.hover(diagram.plot, (0.5, 0.99))
    app.choose(diagram.unit_choice, "h1.3")
    assert diagram.response_job.result.unit == Unit(1, 2)


def test_long_unit_name_wraps_to_two_lines(drive, monkeypatch):
    app, texts = drive(example="iris-perceptron", steps=2), []
    monkeypatch.setattr(QPainter, "drawText", lambda painter, *args: texts.append(args[-1]))
    app.window.lesson_controller.open_lesson(find_lesson("perceptrons"))  # which narrows the stage
    app.wait_until_idle()
    assert {"sepal\nlength", "sepal\nwidth", "setosa"} <= set(texts)


def test_visible_edge_count_is_bounded():
    counts = np.array([len(units) for units in select_visible_units(Network((200, *[40] * 10, 3)))])
    assert counts[:-1] @ counts[1:] <= 700
    assert counts[-1] == 3


def test_accuracy_is_computed_on_training_and_held_out_rows(drive):
    app = drive(load_example("iris-perceptron").with_model(held_out=0.4), steps=30)
    view, fit = app.open_tab(app.ui.chart_tabs, "Accuracy"), app.frame.prepared_problem.fit
    for trajectory, split in zip(view.trajectories, (fit, fit.held_out), strict=True):
        predictions = (split.x @ app.frame.run.point.reshape(3, 4).T).argmax(axis=1)
        assert trajectory.points[-1] == pytest.approx([30, 100 * np.mean(predictions == split.y)])


def test_held_out_loss_is_rescaled_to_the_training_row_count(drive, tmp_path):
    (path := tmp_path / "wave.csv").write_text(
        "t,y\n" + "".join(f"{k},{k % 5}.5\n" for k in range(20))
    )
    app = drive(table=read_table(path), held_out=0.25, loss="half-sse", steps=30)
    view, held_out = (
        app.open_tab(app.ui.chart_tabs, "Held out"),
        app.frame.prepared_problem.fit.held_out,
    )
    residuals = held_out.y - held_out.x @ app.frame.run.point
    assert view.trajectories[1].points[-1, 1] == pytest.approx(15 * np.mean(residuals**2) / 2)
