"""Typing, dragging, playback and closing, through the real window."""

import threading

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit

from gd_desktop.ui.platform.theme import DARK, LIGHT

Key, CTRL = Qt.Key, Qt.KeyboardModifier.ControlModifier
BLUE = LIGHT.runs[0]


def get_main_plot(app):
    view = app.ui.main_tabs.view
    return view.contours.plot if hasattr(view, "contours") else view.plot


def test_typed_formula_updates_plot_and_step_card(drive):
    app = drive(example="valley")
    app.type(app.ui.problem_bar.formula_edit, "(x-1)^2 + 3y^2")
    app.type(app.ui.runs.solver_settings.start_edit, "3, 2")
    app.type(app.ui.runs.cards[0].lr_row.line_edit, "0.1")
    assert "= (3, 2) − 0.1·(4, 12)\n= (2.6, 0.8)" in app.ui.step_card.sections_widget.text
    assert app.has_color_at(get_main_plot(app), (3, 2), BLUE)
    assert app.has_color_at(get_main_plot(app), (1, 0), LIGHT.star)
    equations = [
        equation.latex for equation, _ in app.ui.problem_bar.equation_strip.typeset_job.result
    ]
    assert "6y" in equations[1].replace(" ", "")


def test_stepping_draws_trajectory_and_stepping_back_restores_pixels(drive):
    app = drive("x^2 + y^2", start=(-4, 2), lrs=(0.1,))
    plot = get_main_plot(app)
    app.press(Key.Key_Right)
    initial_pixels = app.grab_pixels(app.ui.main_tabs)
    assert not app.has_color_at(plot, (-4 * 0.8**4, 2 * 0.8**4), BLUE, within=0)
    for _ in range(3):
        app.click(app.ui.timeline.step_button)
    assert app.frame.record.theta == pytest.approx(np.array([-4, 2]) * 0.8**4)
    assert app.has_color_at(plot, (-4 * 0.8**4, 2 * 0.8**4), BLUE, within=0)
    assert app.has_color_at(plot, (-3.6, 1.8), BLUE, within=1)
    for _ in range(3):
        app.press(Key.Key_Left)
    assert np.array_equal(app.grab_pixels(app.ui.main_tabs), initial_pixels)
    app.press(Key.Key_Home)
    assert app.frame.step == 0


def test_play_runs_to_the_end_and_stops(drive, qtbot):
    app = drive("3x^2 + 5x + 1", start=(4,), lrs=(0.1,))
    app.choose(app.ui.timeline.speed_box, "1,000 steps/s")
    app.press(Key.Key_Space)
    qtbot.waitUntil(lambda: not app.session.playback.is_playing)
    app.wait_until_idle()
    assert app.ui.timeline.position_label.text == "step 19 of 19"
    assert "≤" in app.ui.step_card.sections_widget.text
    assert "19 steps" in app.ui.runs.cards[0].verdict_label.text()
    assert app.has_color_at(get_main_plot(app), (-5 / 6, -13 / 12), BLUE)


def test_dragging_start_is_one_edit_and_keeps_step_and_bounds(drive):
    app = drive("x^2 + y^2", start=(-4, 2), lrs=(0.1,))
    app.go_to(3)
    plot = get_main_plot(app)
    bounds = plot.bounds
    app.drag(plot, (-4, 2), (-3, 1), (-2, -1))
    assert app.session.experiment.start == pytest.approx((-2, -1), abs=0.03)
    assert (app.frame.step, plot.bounds) == (3, bounds)
    app.press(Key.Key_Z, CTRL)
    assert app.session.experiment.start == (-4, 2)
    app.press(Key.Key_Y, CTRL)
    assert app.frame.result.start == pytest.approx((-2, -1), abs=0.03)


def test_click_moves_start_and_background_drag_pans(drive):
    app = drive("x^2 + y^2", start=(-4, 2), lrs=(0.1,))
    plot = get_main_plot(app)
    app.click_at(plot, (1, 1))
    assert app.session.experiment.start == pytest.approx((1, 1), abs=0.03)
    edit_count, left = len(app.session.documents.current.history.undo_states), plot.bounds.left
    app.drag(plot, (-2, 0), (-1, 0))
    assert plot.bounds.left == pytest.approx(left - 1, abs=0.05)
    assert app.ui.main_tabs.view.contours.contours.result.bounds == plot.bounds
    assert len(app.session.documents.current.history.undo_states) == edit_count


def test_lr_slider_updates_run_before_release(drive):
    app = drive("x^2", start=(5,), lrs=(0.1,))
    card = app.ui.runs.cards[0]
    slider = card.lr_row.slider
    QTest.mousePress(slider, Qt.MouseButton.LeftButton, pos=QPoint(slider.width() // 2, 8))
    app.wait_until_idle()
    lr = float(card.lr_row.line_edit.text())
    assert lr == pytest.approx(0.01, rel=0.15)
    assert app.frame.run.points[1, 0] == pytest.approx(5 * (1 - 2 * lr))
    QTest.mouseRelease(slider, Qt.MouseButton.LeftButton)


def test_detail_mode_advances_by_phase(drive):
    app = drive("x^2 + y^2", start=(-4, 2), lrs=(0.1,))
    app.click(app.ui.step_card.detail_button)
    plot, sections_widget = get_main_plot(app), app.ui.step_card.sections_widget
    observations = []
    for _ in range(5):
        arrows = [
            app.has_color_at(plot, (-4.3, 2.15), LIGHT.gradient),
            app.has_color_at(plot, (-3.6, 1.8), LIGHT.text),
        ]
        observations.append((app.frame.step, "‖∇f‖" in sections_widget.text, *arrows))
        app.press(Key.Key_Right)
    assert observations == [
        (0, False, False, False),
        (0, False, True, False),
        (0, True, True, False),
        (0, True, False, True),
        (1, False, False, False),
    ]


def test_invalid_formula_keeps_text_and_plot(drive):
    app = drive(example="bowl")
    field = app.ui.problem_bar.formula_edit
    initial_pixels = app.grab_pixels(get_main_plot(app))
    field.setFocus()
    field.end(False)
    field.insert(" + foo(x)")
    app.wait_until_idle()
    assert field.text() == "x^2 + y^2 + foo(x)"
    assert field.text()[slice(*field.error_span)] == "foo"
    assert "foo" in app.ui.problem_bar.equation_strip.error_text
    assert np.array_equal(app.grab_pixels(get_main_plot(app)), initial_pixels)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("Start", "-1", "start"),
        ("Start", "1, 2", "one number"),
        ("eps", "tiny", "tiny"),
        ("Step limit", "1e9", "10,000,000"),
        ("lr", "-3", "above 0"),
    ],
)
def test_invalid_number_is_reported_and_stays_in_field(drive, name, text, cause):
    app = drive("x - log(x)", start=(3,), lrs=(0.5,))
    fields = app.ui.runs.findChildren(QLineEdit)
    field = next(field for field in fields if field.accessibleName() == name)
    app.type(field, text)
    assert app.ui.notification_bar.isVisible()
    assert cause in app.ui.notification_bar.message_label.text()
    assert field.text() == text
    assert np.isfinite(app.frame.record.value)
    app.type(field, "2")
    assert not app.ui.notification_bar.isVisible()


def test_new_formula_resets_example_lr_and_keeps_typed_lr(drive):
    app = drive(example="valley")
    app.type(app.ui.problem_bar.formula_edit, "1000x^2 + 900y^2")
    assert app.frame.run.stop == "converged"
    assert app.ui.runs.cards[0].lr_row.line_edit.placeholderText().removeprefix("auto ") == "0.0002"
    app.type(app.ui.runs.cards[0].lr_row.line_edit, "0.5")
    app.type(app.ui.problem_bar.formula_edit, "50x^2 + y^2")
    assert (app.frame.run.solver.run_config.lr, app.frame.run.stop) == (0.5, "diverged")


def test_diverging_run_keeps_axes_bounded_and_its_fix_converges(drive):
    app = drive("x^2 + 5y^2 + 2xy", start=(-4, 2), lrs=(0.3,))
    app.press(Key.Key_End)
    assert np.abs(get_main_plot(app).bounds).max() < 100
    card = app.ui.runs.cards[0]
    assert "0.1909" in card.verdict_label.text()
    app.click(card.fix_button)
    assert app.frame.run.stop == "converged"


@pytest.mark.parametrize(
    ("lr", "steps", "tone"), [(0.1, 1000, "good"), (0.1, 20, "muted"), (1.1, 1000, "bad")]
)
def test_verdict_tone_matches_run_status(drive, lr, steps, tone):
    app = drive("x^2", start=(5,), lrs=(lr,), steps=steps)
    assert app.ui.runs.cards[0].verdict_label.property("tone") == tone


def test_runs_are_added_selected_and_removed(drive):
    app = drive(example="valley")
    app.click(app.ui.runs.add_button)
    app.pick(app.ui.runs.cards[1].optimizer_picker, "Line search")
    assert [run.solver.optimizer.name for run in app.frame.runs] == ["gd", "line-search"]
    assert "✓" in app.ui.step_card.sections_widget.text
    app.click(app.ui.runs.cards[0].remove_button)
    assert [run.solver.optimizer.name for run in app.frame.runs] == ["line-search"]


def test_three_variables_show_a_slice_through_the_point(drive):
    app = drive("a^2 + 2b^2 + 3c^2 + a*c", start=(1, -2, 3), lrs=(0.1,))
    app.go_to(2)
    view = app.ui.main_tabs.view
    app.choose(view.picker.y_variable_box, "c")
    _, b, _ = app.frame.record.theta
    contours = view.contours.contours.result
    a, c = contours.bounds.build_grid(*contours.values.shape[::-1])[5, 7]
    assert contours.values[5, 7] == pytest.approx(a * a + 2 * b * b + 3 * c * c + a * c)
    assert len(view.variables.trajectories) == 3


def test_charts_show_run_values(drive):
    app = drive("x^2", start=(5,), lrs=(0.25,), eps=1e-3)
    loss = app.ui.chart_tabs.view
    app.go_to(4)
    assert loss.plot.y_axis.is_log
    assert app.has_color_at(loss.plot, (4, np.log10(25 / 4**4)), BLUE)
    gradient = app.open_tab(app.ui.chart_tabs, "‖∇f‖")
    assert app.has_color_at(gradient.plot, (6, -3), LIGHT.good, within=6)
    steps = app.open_tab(app.ui.chart_tabs, "Table").steps
    assert [steps.index(1, column).data() for column in range(4)] == ["1", "2.5", "6.25", "5"]
    app.type(app.ui.problem_bar.formula_edit, "x^2 - 1")
    assert not app.open_tab(app.ui.chart_tabs, "Loss").plot.y_axis.is_log


def test_dark_theme_applies_to_plots(drive):
    app = drive(example="bowl")
    app.window.set_theme("dark")
    app.wait_until_idle()
    assert app.grab_pixels(app.window).mean() < 70
    assert app.has_color_at(get_main_plot(app), (-3, 2), DARK.runs[0])


def test_closing_during_run_joins_worker(drive):
    app = drive("sin(x) + cos(y)", start=(1, 1), lrs=(1e-9,), eps=0, steps=10)
    app.session.edit(app.session.experiment.with_solver_config(steps=10_000_000))
    app.session.close()
    assert "worker" not in [thread.name for thread in threading.enumerate()]
    assert app.frame.run.steps < 10_000_000
