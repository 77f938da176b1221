"""Launch, the exception dialog, help, examples and keyboard navigation."""

import subprocess
import sys

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QFontDatabase, QInputMethodEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSlider,
    QApplication,
    QComboBox,
    QLineEdit,
    QScrollBar,
    QTextBrowser,
    QWidget,
)

from gd_desktop.core.common.messages import get_language
from gd_desktop.document.model.examples import load_examples
from gd_desktop.ui.panels.examples_menu import ExampleGallery
from gd_desktop.ui.platform.exception_dialog import ExceptionDialogHook
from gd_desktop.ui.shell.help_dialog import show_help


def test_window_opens_without_importing_slow_libraries():
    code = (
        "import sys, gd_desktop.cli.commands\n"
        "from gd_desktop.ui.shell.app import open_window\n"
        "from gd_desktop.document.model.examples import FIRST_EXAMPLE, load_example\n"
        "open_window(load_example(FIRST_EXAMPLE)).lesson_controller.show_welcome()\n"
        "print({'sympy', 'pandas', 'pyqtgraph', 'ziamath', 'PIL'} & set(sys.modules))"
    )
    process = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert process.stdout.strip() == "set()"


def test_uncaught_exception_is_reported_and_window_still_works(drive, qtbot):
    app = drive(example="bowl")
    hook = ExceptionDialogHook(app.window)
    try:
        raise KeyError("<b>lost</b>")
    except KeyError:
        hook(*sys.exc_info())
    qtbot.waitUntil(lambda: hook.message_box is not None)
    next(b for b in hook.message_box.buttons() if b.text() == "Copy details").click()
    assert "KeyError: '<b>lost</b>'" in QApplication.clipboard().text()
    app.click(app.ui.timeline.step_button)
    assert app.frame.step == 1


def test_gallery_draws_distinct_thumbnails_and_opens_example(drive):
    app = drive(example="bowl")
    app.ui.problem_bar.examples_button.menu().aboutToShow.emit()
    app.wait_until_idle()
    gallery = app.ui.problem_bar.examples_button.findChild(ExampleGallery)
    thumbnails = [gallery.item(k).icon().pixmap(124, 78).toImage() for k in range(gallery.count())]
    assert len({bytes(thumbnail.constBits()) for thumbnail in thumbnails}) == len(load_examples())
    gallery.itemClicked.emit(gallery.findItems("Rosenbrock", Qt.MatchFlag.MatchExactly)[0])
    app.wait_until_idle()
    assert app.ui.problem_bar.formula_edit.text() == "(1 - x)^2 + 100(y - x^2)^2"


@pytest.mark.parametrize("example", ["valley", "batch-race"])
def test_every_control_has_accessible_name_and_tab_stop(drive, example):
    app = drive(example=example)
    control_types = (QAbstractButton, QLineEdit, QComboBox, QAbstractSlider)
    controls = {
        widget
        for widget in app.ui.findChildren(QWidget)
        if isinstance(widget, control_types) and not isinstance(widget, QScrollBar)
        if widget.isVisible() and widget.isEnabled()
    }
    focused_widgets = set()
    for _ in range(2 * len(controls) + 20):
        QTest.keyClick(app.window.focusWidget(), Qt.Key.Key_Tab)
        focused_widgets.add(app.window.focusWidget())
    assert controls <= focused_widgets
    assert all(widget.accessibleName() for widget in controls)


def test_help_lists_the_keys_and_functions(drive):
    text = show_help(drive(example="bowl").window).findChild(QTextBrowser).toPlainText()
    assert "Ctrl+Z" in text
    assert "softplus" in text


@pytest.mark.korean
def test_switching_language_keeps_experiment_step_and_history(drive):
    app = drive("x^2", start=(5,), lrs=(0.1,))
    app.type(app.ui.runs.solver_settings.start_edit, "4")
    app.go_to(3)
    app.window.set_language("ko")
    app.wait_until_idle()
    assert app.ui.timeline.play_button.text() == "재생"
    assert "극소점" in app.ui.runs.cards[0].verdict_label.text()
    assert (app.ui.runs.solver_settings.start_edit.text(), app.frame.step) == ("4", 3)
    app.session.undo()
    assert app.ui.runs.solver_settings.start_edit.text() == "5"


def test_missing_hangul_font_keeps_english_and_names_package(drive, monkeypatch):
    monkeypatch.setattr(QFontDatabase, "families", lambda *_: [])
    app = drive(example="bowl")
    app.window.set_language("ko")
    app.wait_until_idle()
    assert get_language() == "en"
    assert "fonts-noto-cjk" in app.ui.notification_bar.message_label.text()


def test_formula_accepts_hangul_input_method(drive):
    app = drive("x^2", start=(1,))
    field = app.ui.problem_bar.formula_edit
    field.setFocus()
    field.end(False)
    field.insert(" + ")
    for preedit_text in ("ㅋ", "키"):
        QApplication.sendEvent(field, QInputMethodEvent(preedit_text, []))
        app.wait_until_idle()
    commit = QInputMethodEvent()
    commit.setCommitString("키")
    QApplication.sendEvent(field, commit)
    app.wait_until_idle()
    assert app.frame.objective.variables == ("x", "키")
    assert field.text() == "x^2 + 키"


def test_tab_order_follows_screen_position(drive):
    app = drive(example="valley")
    app.click(app.ui.runs.add_button)
    first, second = app.ui.runs.cards
    expected_order = [
        first.optimizer_picker,
        first.lr_row.line_edit,
        second.optimizer_picker,
        app.ui.runs.add_button,
        app.ui.step_card.detail_button,
    ]
    app.window.focus_formula()
    focus_order = []
    while expected_order[-1] not in focus_order and len(focus_order) < 60:
        app.press(Qt.Key.Key_Tab)
        focus_order.append(app.window.focusWidget())
    assert [widget for widget in focus_order if widget in expected_order] == expected_order


def test_focus_returns_to_window_when_focused_button_is_hidden(drive):
    app = drive("x^2", start=(3,), lrs=(5.0,))
    app.ui.runs.cards[0].fix_button.setFocus()
    app.press(Qt.Key.Key_Space)
    assert app.frame.run.stop.value == "converged"
    assert app.window.focusWidget() is app.window


def test_arrow_keys_step_and_scroll_while_button_has_focus(drive):
    app = drive(example="spirals", steps=5)
    app.ui.step_card.detail_button.setFocus()
    app.press(Qt.Key.Key_Right)
    app.press(Qt.Key.Key_Down)
    assert app.frame.step == 1
    assert app.ui.step_card.scroll_area.verticalScrollBar().value() > 0


@pytest.mark.parametrize(
    ("formula", "text"), [("(w - 1)^2 + b^2", "Start (b, w)"), ("x^2", "Start")]
)
def test_start_label_lists_variable_order(drive, formula, text):
    assert drive(formula).ui.runs.solver_settings.start_label.text() == text
