import pytest
from PySide6.QtCore import QCoreApplication, QEvent, Qt
from PySide6.QtGui import QCursor, QKeyEvent

from gd_desktop.document.lessons.catalog import find_lesson
from gd_desktop.ui.state.playback import Phase

Key = Qt.Key


@pytest.fixture
def app(drive):
    app = drive("x^2", start=(3,), lrs=(0.25,), eps=0.5)
    app.initial_state = (app.session.experiment, app.session.evaluation.theme, app.window.size())
    app.click(app.ui.problem_bar.present_button)
    return app


def test_presenter_hides_panels_and_escape_restores_them(app):
    ui = app.ui
    assert app.window.isFullScreen() and app.session.evaluation.theme.scale > 1
    assert all(
        widget.isVisible()
        for widget in (ui.main_tabs, ui.step_card, ui.chart_tabs, ui.presenter_toolbar)
    )
    assert not any(
        widget.isVisible()
        for widget in (ui.problem_bar, ui.sidebar, ui.timeline, ui.presenter_lesson_pane)
    )
    app.press(Key.Key_Escape)
    assert (
        not app.window.isFullScreen()
        and ui.sidebar.isVisible()
        and not ui.presenter_toolbar.isVisible()
    )
    assert (app.session.experiment, app.session.evaluation.theme) == app.initial_state[:2]


def test_f5_toggles_presenter_mode(app):
    app.press(Key.Key_F5)
    assert not app.window.isFullScreen()
    app.window.activateWindow()
    app.wait_until_idle()
    app.press(Key.Key_F5)
    assert app.window.isFullScreen()


def test_page_keys_change_step_or_phase_and_verdict_appears_last(app):
    for step in range(4):
        assert (app.frame.step, app.ui.presenter_toolbar.verdict_label.text) == (step, "")
        app.press(Key.Key_PageDown)
    assert app.ui.presenter_toolbar.verdict_label.text == "Reaches a minimum in 4 steps."
    app.click(app.ui.step_card.detail_button)
    app.press(Key.Key_PageUp)
    assert (app.frame.step, app.frame.phase) == (3, Phase.MOVE)


@pytest.mark.parametrize(("key", "text"), [(Key.Key_B, "b"), (ord("ㅠ"), "ㅠ"), (0, "ㅠ")])
def test_b_blanks_in_both_layouts_and_page_down_only_unblanks(app, key, text):
    press = QKeyEvent(QEvent.Type.KeyPress, key, Qt.KeyboardModifier.NoModifier, text)
    QCoreApplication.sendEvent(app.window, press)
    assert app.grab_pixels(app.window).max() == 0
    app.press(Key.Key_PageDown)
    assert app.grab_pixels(app.window).max() > 200 and app.frame.step == 0


def test_spotlight_dims_window_except_at_pointer(app):
    center = app.window.rect().center()
    QCursor.setPos(app.window.mapToGlobal(center))
    before = app.grab_pixels(app.window)
    app.press(Key.Key_S)
    after = app.grab_pixels(app.window)
    assert (after[center.y(), center.x()] == before[center.y(), center.x()]).all()
    assert after[:50].mean() < 0.6 * before[:50].mean()


def test_toolbar_edits_run_and_typing_b_does_not_blank(app):
    app.type(app.ui.presenter_toolbar.formula_edit, "b^2 + b")
    app.type(app.ui.presenter_toolbar.lr_row.line_edit, "0.5")
    assert app.frame.run.point.tolist() == [-0.5]
    assert not app.window.lesson_controller.presenter.screen_overlay.isVisible()
    app.ui.presenter_toolbar.formula_edit.setFocus()
    app.press(Key.Key_PageDown)
    assert app.frame.step == 1


def test_toolbar_edits_eps(app):
    assert app.ui.presenter_toolbar.eps_edit.text() == "0.5"
    app.type(app.ui.presenter_toolbar.eps_edit, "2")
    assert app.frame.run.steps == 2


def test_toolbar_edits_batch_size_and_labels_runs_with_it(app):
    toolbar = app.ui.presenter_toolbar
    assert not toolbar.batch_edit.isVisible()
    app.window.lesson_controller.open_lesson(find_lesson("batches"), 5)
    app.wait_until_idle()
    app.type(toolbar.batch_edit, "16")
    assert [button.text() for button in toolbar.run_buttons[:2]] == ["all rows", "batch 16"]
    assert app.frame.run.steps == 8


def test_control_fonts_scale_with_window_and_are_restored(app):
    widgets = (
        app.ui.main_tabs.tab_bar.tabs,
        app.ui.main_tabs.overlays_button,
        app.ui.presenter_toolbar.lr_row.line_edit,
    )
    heights = [widget.fontMetrics().height() for widget in widgets]
    app.window.showNormal()
    app.window.resize(1920, 1080)
    app.wait_until_idle()
    assert all(
        widget.fontMetrics().height() > 1.3 * height
        for widget, height in zip(widgets, heights, strict=True)
    )
    assert widgets[0].size() == widgets[0].size().expandedTo(widgets[0].sizeHint())
    app.press(Key.Key_Escape)
    assert [widget.fontMetrics().height() for widget in widgets] == heights


def test_page_hides_future_steps_only_in_presenter_mode(app):
    app.window.lesson_controller.open_lesson(find_lesson("local-and-global"), 1)
    app.window.lesson_controller.go_to_page(1, -1)
    app.wait_until_idle()
    assert (
        app.ui.presenter_lesson_pane.isVisible()
        and app.ui.presenter_lesson_pane.is_fully_visible
        and not app.frame.shows_future_steps
    )
    assert app.ui.presenter_lesson_pane.text_label.text.startswith("Keep the function")
    app.press(Key.Key_Escape)
    assert app.ui.lesson_pane.isVisible() and app.frame.shows_future_steps
    assert app.ui.lesson_pane.text_label.text.startswith("Keep the function")


@pytest.mark.parametrize("size", [(1920, 1200), (1920, 1080), (1280, 720)])
def test_step_card_and_axis_selector_are_not_clipped(app, size):
    app.window.showNormal()
    app.window.resize(*size)
    app.window.lesson_controller.open_lesson(find_lesson("batches"), page=2)
    app.wait_until_idle()
    app.press(Key.Key_PageDown)
    card, x_axis_box = app.ui.step_card, app.ui.chart_tabs.view.x_axis_box
    assert card.sections_widget.required_height <= card.scroll_area.height()
    assert not card.match_button.isVisible()
    assert x_axis_box.height() >= x_axis_box.fontMetrics().height()
