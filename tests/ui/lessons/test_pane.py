from pathlib import Path

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QInputDialog, QPlainTextEdit, QScrollBar

from gd_desktop.document.lessons.catalog import find_lesson
from gd_desktop.document.lessons.parser import parse_lesson
from gd_desktop.ui.lessons.browser import LessonBrowser
from gd_desktop.ui.lessons.file_actions import add_page, open_lesson_file, prompt_add_page
from gd_desktop.ui.platform.lesson_progress import is_lesson_finished
from gd_desktop.ui.state.playback import Phase

LESSON_SOURCE = """title = "Mine"
[[page]]
text = '<b>{{steps}}</b> steps'
setup.example = "lecture-regression"
show.options.h = 1
stops = [{ step = "end" }, { options.h = 0.01, smooth = true }]
"""


@pytest.fixture
def open_page(drive):
    def open_window(page):
        app = drive("x^4 + y^2", start=(1, 2))
        app.window.lesson_controller.open_lesson(find_lesson("learning-rate"), page - 1)
        app.wait_until_idle()
        return app

    return open_window


def test_answer_is_hidden_until_a_choice_is_selected(open_page):
    app = open_page(5)
    pane = app.ui.lesson_pane
    assert pane.is_fully_visible and app.ui.main_tabs.width() > 560 and app.window.height() == 720
    assert not (app.ui.runs.cards[0].verdict_label.isVisible() or pane.remark_label.isVisible())
    app.click(pane.choice_buttons[0])
    assert pane.status_label.text.startswith("Not quite")
    assert "diverges" in pane.remark_label.text and "-1.06" in pane.remark_label.text
    assert [choice.isVisible() for choice in pane.choice_buttons[:3]] == [False, False, True]
    app.click(pane.previous_button)
    app.click(pane.choice_buttons[2])
    assert pane.status_label.text == "You predicted it."


@pytest.mark.parametrize(("name", "page"), [("1", 2), ("4", 3), ("12", 2), ("12", 4)])
def test_derivative_is_hidden_until_reveal(drive, name, page):
    app = drive("x^2")
    app.window.lesson_controller.open_lesson(find_lesson(name), page - 1)
    for is_revealed in (False, True):
        app.wait_until_idle()
        assert (
            any(
                equation.is_gradient
                for equation, _ in app.ui.problem_bar.equation_strip.visible_equations
            )
            == is_revealed
        )
        if app.frame.view.stage == "derivative":
            view = app.ui.main_tabs.view
            assert ("f′" in view.equation_panel.text) == is_revealed
            assert view.derivative_plots[0].isVisible() == is_revealed
            assert (view.base_view.frame.phase is Phase.SLOPE) == is_revealed
        app.window.lesson_controller.go_forward()
        app.window.lesson_controller.animation.finish()


def test_stop_text_uses_its_own_step_and_options(drive, tmp_path):
    stop = "[[page.stops]]\nstep = %d\noptions.h = %d\n"
    stop += "text = '{{shown_step}} {{option(\"h\", 0)}}'\n"
    (path := tmp_path / "mine.toml").write_text(
        LESSON_SOURCE.partition("stops")[0] + stop % (1, 5) + stop % (2, 7)
    )
    app = drive("x^2")
    open_lesson_file(app.window.lesson_controller, path)
    for expected in ("1 5", "2 7"):
        app.press(Qt.Key.Key_PageDown)
        assert app.ui.lesson_pane.remark_label.text == expected


def test_task_is_graded_on_the_run_and_completion_is_stored(open_page):
    app = open_page(6)
    pane, lesson = app.ui.lesson_pane, app.window.lesson_controller.lesson
    app.click(pane.hint_button)
    assert "below 0.3333" in pane.remark_label.text
    app.session.edit(app.session.experiment.with_solver_config(eps=100))
    app.wait_until_idle()
    assert pane.status_label.text == "This task does not let you change eps."
    assert not is_lesson_finished(lesson)
    app.click(pane.restore_button)
    app.type(app.ui.runs.cards[0].lr_row.line_edit, "0.17")
    assert pane.status_label.text.startswith("Done") and is_lesson_finished(lesson)


def test_task_page_hides_suggested_fix(drive):
    app = drive("x^2")
    controller = app.window.lesson_controller
    controller.open_lesson(find_lesson("local-and-global"))
    for page, is_offered in ((0, True), (6, False), (0, True)):
        controller.go_to_page(page, -1)
        app.wait_until_idle()
        assert app.session.evaluation.diagnosis.suggested_fixes[app.frame.run]
        assert app.ui.runs.cards[0].fix_button.isVisible() == is_offered


def test_controls_under_long_page_have_one_scroll_bar(drive):
    app = drive("x^2")
    app.window.lesson_controller.open_lesson(find_lesson("batches"), 5)
    app.wait_until_idle()
    bars = [bar for bar in app.ui.left.findChildren(QScrollBar) if bar.isVisible()]
    assert bars == [app.ui.runs.scroll_area.verticalScrollBar()] and app.window.height() == 720
    app.click(app.ui.lesson_pane.close_button)
    assert not app.ui.runs.scroll_area.isAncestorOf(app.ui.runs.solver_settings)


def test_switch_from_data_to_formula_page_keeps_window_size(drive):
    app = drive(example="sgd-escapes")
    size = app.window.size()
    app.window.lesson_controller.open_lesson(find_lesson("chain-rule"))
    app.wait_until_idle()
    assert app.window.size() == size


def test_closing_lesson_restores_user_experiment(drive):
    app = drive("x^4 + y^2", start=(1, 2))
    app.go_to(3)
    user_experiment = app.session.experiment
    for name in ("2", "6"):
        app.window.lesson_controller.open_lesson(find_lesson(name))
        app.wait_until_idle()
    app.click(app.ui.lesson_pane.close_button)
    assert (app.session.experiment, app.frame.step) == (user_experiment, 3)
    assert not app.ui.lesson_pane.isVisible()


@pytest.mark.korean
def test_language_change_keeps_current_page(open_page, use_language):
    app = open_page(3)
    app.window.set_language("ko")
    app.wait_until_idle()
    assert app.ui.lesson_pane.text_label.text.startswith("두 점이")


def test_navigation_follows_playlist_selected_in_browser(drive):
    app = drive("x^2")
    app.click(app.ui.problem_bar.lessons_button)
    browser, controller = app.window.findChild(LessonBrowser), app.window.lesson_controller
    browser.tabs.setCurrentIndex(1)
    gallery = browser.galleries[1]
    (item,) = gallery.findItems("6. ", Qt.MatchFlag.MatchStartsWith)
    assert len(set(app.grab_pixels(gallery)[..., 2].ravel())) > 50
    point = gallery.visualItemRect(item).center()
    QTest.mouseClick(gallery.viewport(), Qt.MouseButton.LeftButton, pos=point)
    order = [lesson.number for lesson in controller.playlist]
    assert order.index(6) < order.index(3)
    controller.go_to_page(len(controller.lesson.pages) - 1, -1)
    controller.go_forward()
    assert controller.lesson.number == order[order.index(6) + 1]
    controller.go_back()
    assert controller.lesson.number == 6 and controller.is_at_end


def test_welcome_banner_is_shown_once(drive):
    app = drive("x^2")
    app.window.lesson_controller.show_welcome()
    app.wait_until_idle()
    app.click(app.ui.welcome_banner.start_button)
    assert app.ui.lesson_pane.isVisible()
    app.click(app.ui.lesson_pane.close_button)
    app.window.lesson_controller.show_welcome()
    assert not app.ui.welcome_banner.isVisible()


def test_transition_interpolates_steps_and_options(drive, tmp_path):
    (path := tmp_path / "mine.toml").write_text(LESSON_SOURCE)
    app = drive("x^2")
    open_lesson_file(controller := app.window.lesson_controller, path)
    app.wait_until_idle()
    assert app.ui.lesson_pane.text_label.text == "<b>5,000</b> steps"
    controller.go_forward()
    assert controller.animation.is_running and controller.animation.duration() <= 2000
    controller.animation.setCurrentTime(controller.animation.duration() // 2)
    assert 0 < app.session.playback.step < 5000
    controller.go_forward()
    controller.animation.setCurrentTime(controller.animation.duration() // 2)
    assert (app.session.playback.step, app.session.experiment.view.options["h"]) == (5000, 0.1)


def test_lesson_file_is_validated_and_accepts_new_page(drive, tmp_path):
    app, path = drive("x^2"), tmp_path / "mine.toml"
    for suffix, expected in (
        ("clams = []", "page 1, clams"),
        ("claims = ['steps < 9']", "is false"),
    ):
        path.write_text(LESSON_SOURCE + suffix)
        open_lesson_file(app.window.lesson_controller, path)
        app.wait_until_idle()
        assert expected in app.ui.notification_bar.message_label.text()
    app.go_to(12)
    add_page(app.window.lesson_controller, path, "$x^$")
    app.wait_until_idle()
    assert (app.ui.lesson_pane.position_label.text(), app.frame.step) == ("2 / 2", 12)
    assert "page 2, text: “x^” cannot be typeset" in app.ui.lesson_pane.text_label.text
    app.click(app.ui.lesson_pane.next_button)
    assert app.session.experiment.formula == "x^2"


def test_appended_screens_animate_from_one_to_the_next(drive, tmp_path):
    app, path = drive(example="sgd-escapes"), tmp_path / "talk.toml"
    controller = app.window.lesson_controller
    add_page(controller, path, "Before")
    app.press(Qt.Key.Key_End)
    add_page(controller, path, "After")
    assert "now plays to this screen" in app.ui.notification_bar.message_label.text()
    open_lesson_file(controller, path)
    app.wait_until_idle()
    app.session.edit(app.session.experiment.with_solver_config(steps=600))
    app.wait_until_idle()
    controller.go_forward()
    assert controller.animation.is_running
    controller.animation.finish()
    app.wait_until_idle()
    assert (app.frame.step, app.ui.lesson_pane.remark_label.text) == (600, "After")


def test_invalid_page_text_shows_error_and_stays_in_dialog(drive, tmp_path, monkeypatch):
    app, dialog_states = drive("x^2"), []

    def fill_dialog(dialog):
        text_edit = dialog.findChild(QPlainTextEdit)
        assert (
            text_edit.tabChangesFocus()
            and text_edit.lineWrapMode() is text_edit.LineWrapMode.WidgetWidth
        )
        dialog_states.append((dialog.labelText(), dialog.textValue()))
        text_edit.setPlainText("{{steps}}" if dialog.textValue() else "{{stepz}}")
        return True

    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_, **__: (tmp_path / "talk", ""))
    monkeypatch.setattr(QInputDialog, "exec", fill_dialog)
    prompt_add_page(app.window.lesson_controller)
    assert "stepz" in dialog_states[1][0] and dialog_states[1][1] == "{{stepz}}"
    assert "{{steps}}" in (tmp_path / "talk.toml").read_text()


def test_code_tab_replaces_step_card(drive):
    app = drive("x^2")
    app.ui.step_tabs.tab_bar.setCurrentIndex(1)
    app.wait_until_idle()
    assert app.ui.code_card.isVisible() and not app.ui.step_card.isVisible()


def test_page_bounds_are_independent_of_navigation_direction(drive):
    app, regions = drive("x^2"), []
    for page in (1, 2, 3, 2):
        app.window.lesson_controller.open_lesson(find_lesson("local-and-global"), page)
        app.wait_until_idle()
        regions.append(app.ui.main_tabs.view.plot.bounds)
    assert regions[1] == regions[3]
    assert regions[1].top > app.frame.run.values[0]


def test_unknown_view_name_error_names_the_page(drive):
    app = drive("x^2")
    source = 'title = "T"\n[[page]]\ntext = "a"\nsetup.function = "x^2"\nshow.stage = "curv"\n'
    app.window.lesson_controller.open_lesson(parse_lesson(source, Path("mine.toml")))
    app.wait_until_idle()
    assert app.window.lesson_controller.lesson is None
    assert (
        "page 1" in app.ui.notification_bar.message_label.text()
        and "“curve”" in app.ui.notification_bar.message_label.text()
    )
