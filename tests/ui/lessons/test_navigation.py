"""Navigates every lesson to its end and back with Page Down and Page Up."""

import pytest
from PySide6.QtCore import QCoreApplication, QEventLoop, Qt
from PySide6.QtTest import QTest

from gd_desktop.document.lessons.catalog import LESSON_DIRECTORY, load_built_in_lesson
from gd_desktop.ui.views.registry import CHART_VIEWS, MAIN_VIEWS


def wait_for_page_state(app):
    """Return the page's state once it is shown, without waiting for slower background jobs."""
    controller, session = app.window.lesson_controller, app.session
    controller.animation.finish()
    while not (
        controller.page_texts
        and app.frame.result.is_finished
        and app.frame.result.experiment.equals_ignoring_view(session.experiment)
        and (app.frame.step, app.frame.view) == (session.playback.step, session.experiment.view)
    ):
        assert not (session.evaluation.refusal or session.is_idle)
        QCoreApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    pane, frame = app.ui.lesson_pane, app.frame
    texts = (pane.text_label.text, pane.remark_label.text)
    return texts, session.experiment, frame.step, frame.phase, frame.record.theta.tolist()


def assert_page_is_valid(app, language):
    controller, frame = app.window.lesson_controller, app.frame
    for tabs, name in ((MAIN_VIEWS, frame.view.stage), (CHART_VIEWS, frame.view.chart)):
        assert name in [
            "",
            *(tab.name for tab in tabs if tab.is_applicable(frame.prepared_problem)),
        ]
    texts = " ".join(
        span.text for text in controller.page_texts.values() for line in text for span in line
    )
    assert controller.page.file_name not in texts  # an error message starts with it
    assert any("가" <= letter <= "힣" for letter in texts) == (language == "ko")
    assert app.ui.lesson_pane.text_label.text
    if not controller.page_state.is_revealed:
        assert not frame.shows_future_steps


@pytest.mark.parametrize("language", ["en", "ko"])
@pytest.mark.parametrize(
    "path", sorted(LESSON_DIRECTORY.glob("*.toml")), ids=lambda path: path.stem
)
def test_page_up_restores_each_page_state(drive, use_language, path, language):
    use_language(language)
    app, lesson = drive("x^2"), load_built_in_lesson(path)
    controller = app.window.lesson_controller
    controller.open_lesson(lesson)
    app.window.setUpdatesEnabled(language == "ko")  # painting is most of the cost, so do it once
    states = []
    for page_state in (page_state for page in lesson.pages for page_state in page.states):
        if states:
            QTest.keyClick(app.window, Qt.Key.Key_PageDown)
        states.append(wait_for_page_state(app))
        assert controller.page_state is page_state
        assert app.frame.step == min(page_state.step, app.frame.result.last_step)
        assert_page_is_valid(app, language)
    assert controller.is_at_end
    app.window.setUpdatesEnabled(False)
    for state in reversed(states[:-1]):
        QTest.keyClick(app.window, Qt.Key.Key_PageUp)
        assert wait_for_page_state(app) == state
