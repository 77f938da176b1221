import subprocess
import sys
import threading

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QMenu, QMessageBox

from gd_desktop.document.lessons.catalog import find_lesson
from gd_desktop.document.model.examples import load_example
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.problem import FormulaProblem
from gd_desktop.document.storage.autosave import Autosave
from gd_desktop.document.storage.experiment_codec import SavedExperiment
from gd_desktop.document.storage.gdx_file import (
    load_experiment,
    load_saved_experiment,
    save_experiment,
)
from gd_desktop.ui.files import autosave_controller, document_controller, recovery
from gd_desktop.ui.platform import preferences
from gd_desktop.ui.state.data_import import paste_cells


class DialogResponder:
    """Answers each message box and file dialog with the next of `answers`."""

    def __init__(self):
        self.answers, self.prompts = [], []

    def answer(self, box):
        self.prompts.append(box.text())
        answer = self.answers.pop(0)
        box.show()
        if isinstance(answer, Qt.Key):
            QTest.keyClick(box, answer)
        else:
            next(button for button in box.buttons() if button.text() == answer).click()

    def choose_file(self, *_):
        return str(self.answers.pop(0)), ""


@pytest.fixture(autouse=True)
def user(monkeypatch, tmp_path):
    user = DialogResponder()
    monkeypatch.setattr(QMessageBox, "exec", lambda box: user.answer(box))
    monkeypatch.setattr(QFileDialog, "getSaveFileName", user.choose_file)
    monkeypatch.setattr(recovery, "get_recovery_root", lambda: tmp_path / "recovery")
    monkeypatch.setattr(autosave_controller, "AUTOSAVE_MILLISECONDS", 0)
    yield user
    assert not user.answers


@pytest.fixture
def start(drive):
    apps = []

    def start(source="x^2", **options):
        app = drive(source, **options)
        app.files = app.window.documents
        apps.append(app)
        return app

    yield start
    for app in apps:
        wait_until_idle(app)


def wait_until_idle(app):
    app.wait_until_idle()
    app.wait_until_idle()
    app.files.write_queue.wait_until_idle()


def edit(app, formula):
    app.session.edit(app.session.experiment.with_formula(formula))
    wait_until_idle(app)


def save(app):
    app.files.save()
    wait_until_idle(app)


def open_path(app, path):
    app.files.open_path(path)
    wait_until_idle(app)


def get_submenu_actions(app, title):
    (menu,) = [menu for menu in app.window.menuBar().findChildren(QMenu) if menu.title() == title]
    menu.aboutToShow.emit()
    return menu.actions()


def open_lesson(app):
    app.window.lesson_controller.open_lesson(find_lesson("1"))
    wait_until_idle(app)


@pytest.fixture
def saved(tmp_path):
    save_experiment(Experiment(FormulaProblem("a^2")), tmp_path / "a.gdx")
    return tmp_path / "a.gdx"


def test_saved_file_reopens_at_same_step_of_same_run(start, user, tmp_path):
    app = start("x^2 + 9y^2")
    app.go_to(6)
    user.answers = [tmp_path / "수업 1.2"]
    save(app)
    other = start()
    get_submenu_actions(other, "Open recent")[0].trigger()
    wait_until_idle(other)
    assert other.window.windowTitle().startswith("수업 1.2.gdx")
    assert other.frame.step == 6
    assert list(other.frame.positions[0]) == list(app.frame.positions[0])
    assert other.frame.run.solver.run_config.lr == app.frame.run.solver.run_config.lr
    assert other.files.confirm_close()


def test_view_changes_and_undone_edits_leave_document_unmodified(start):
    app = start(None, example="valley")
    app.go_to(5)
    app.session.edit(app.session.experiment.with_view(detail=True))
    assert not app.window.isWindowModified()
    edit(app, "x^4")
    assert app.window.isWindowModified()
    app.session.undo()
    assert not app.window.isWindowModified()
    assert app.files.confirm_close()


def test_closing_requires_successful_save_or_discard(start, user, tmp_path):
    app = start()
    edit(app, "x^2 + (")
    for answers in (
        [Qt.Key.Key_Escape],
        ["Save as…", ""],
        ["Save as…", tmp_path / "no" / "a", "OK"],
    ):
        user.answers = answers
        assert not app.files.confirm_close()
    assert str(tmp_path / "no") in user.prompts[-1]
    user.answers = [Qt.Key.Key_Return, tmp_path / "a.gdx"]
    assert app.files.confirm_close()
    assert load_experiment(tmp_path / "a.gdx").formula == "x^2 + ("
    edit(app, "x^6")
    user.answers = ["Don’t save"]
    assert app.files.confirm_close()
    assert not list((tmp_path / "recovery").iterdir())


def test_undo_stays_in_its_document_and_save_follows_document(start, user, saved, tmp_path):
    app = start()
    open_path(app, saved)
    app.session.undo()
    assert (app.session.experiment.formula, app.files.path) == ("a^2", saved)
    app.session.open(load_example("bowl"))
    user.answers = [tmp_path / "a", "Cancel"]  # a.gdx, once it has its suffix
    save(app)
    assert load_experiment(saved).formula == "a^2"


def test_modified_documents_stay_open_with_their_history_and_step(start):
    app = start()
    edit(app, "x^4")
    app.go_to(3)
    for name in ("bowl", "saddle"):
        app.session.open(load_example(name))
    app.session.undo()
    assert "Switch to" in app.ui.notification_bar.message_label.text()
    actions = get_submenu_actions(app, "Switch to")
    assert [action.text() for action in actions] == [load_example("saddle").formula, "x^4 *"]
    actions[1].trigger()
    wait_until_idle(app)
    assert (app.frame.result.experiment.formula, app.frame.step) == ("x^4", 3)
    app.session.undo()
    assert app.session.experiment.formula == "x^2"
    assert not app.window.isWindowModified()


def test_closing_asks_about_every_modified_document(start, user, saved):
    app = start()
    open_path(app, saved)
    edit(app, "a^4")
    app.session.open(load_example("bowl"))
    edit(app, "x^6")
    app.session.open(load_example("saddle"))
    user.answers = ["Don’t save", "Cancel"]
    assert not app.files.confirm_close()
    assert "“x^6”" in user.prompts[0] and "a.gdx" in user.prompts[0]
    user.answers = ["Don’t save any"]
    assert app.files.confirm_close()
    assert load_experiment(saved).formula == "a^2"
    user.answers = ["Don’t save", "Save"]
    assert app.files.confirm_close()
    assert load_experiment(saved).formula == "a^4"


def test_closing_document_asks_and_shows_previous_one(start, user):
    app = start()
    edit(app, "x^4")
    app.session.open(load_example("bowl"))
    edit(app, "x^6")
    for answer, expected in (("Cancel", "x^6"), ("Don’t save", "x^4")):
        user.answers = [answer]
        app.files.close_current()
        assert app.session.experiment.formula == expected
    assert not app.session.documents.background


def test_opening_file_with_unsaved_changes_in_background_shows_them(start, saved):
    app = start()
    open_path(app, saved)
    edit(app, "a^4")
    app.session.open(load_example("bowl"))
    open_path(app, saved)
    assert app.session.experiment.formula == "a^4"


def test_pasted_cells_are_unsaved(start, user):
    app = start()
    QApplication.clipboard().setText("x\ty\n1\t2\n2\t5\n")
    paste_cells(app.session)
    wait_until_idle(app)
    QApplication.clipboard().clear()
    assert app.window.isWindowModified()
    app.session.open(load_example("line-fit"))
    user.answers = ["Cancel"]
    assert not app.files.confirm_close()


def test_save_asks_before_overwriting_another_windows_save(start, user, saved, tmp_path):
    first, second = start(), start()
    for app, formula in ((first, "a^4"), (second, "a^6")):
        open_path(app, saved)
        edit(app, formula)
    first.files.save()
    save(first)  # its own pending save is not a conflict
    user.answers = [Qt.Key.Key_Escape]
    save(second)
    assert "“a.gdx” has changed on disk" in user.prompts[-1]
    user.answers = ["Save", "Cancel"]
    assert not second.files.confirm_close()
    assert load_experiment(saved).formula == "a^4"
    user.answers = ["Overwrite"]
    save(second)
    user.answers = [Qt.Key.Key_Return, tmp_path / "b.gdx"]
    save(first)
    assert [load_experiment(path).formula for path in (saved, first.files.path)] == ["a^6", "a^4"]


def test_save_recreates_deleted_file_without_asking(start, saved):
    app = start()
    open_path(app, saved)
    saved.unlink()
    save(app)
    assert load_experiment(saved).formula == "a^2"


def test_prompt_for_data_file_offers_new_file(start, user, tmp_path):
    (path := tmp_path / "rows.csv").write_text(text := "x,y\n1,2\n2,3\n4,7\n")
    app = start()
    open_path(app, path)
    app.session.edit(app.session.experiment.with_solver_config(steps=7))
    user.answers = ["Save as…", path]
    assert app.files.confirm_close()
    assert "new experiment file" in user.prompts[0] and "never changed" in user.prompts[0]
    assert path.read_text() == text


def test_open_accepts_lesson_file_and_keeps_current_work(start, tmp_path):
    (path := tmp_path / "mine.TOML").write_bytes(find_lesson("1").path.read_bytes())
    app = start()
    edit(app, "x^4")
    open_path(app, path)
    assert app.window.lesson_controller.lesson.path == path
    app.window.lesson_controller.close_lesson()
    assert app.session.experiment.formula == "x^4"


def test_undo_in_lesson_never_reaches_users_file(start, saved):
    app = start()
    open_path(app, saved)
    edit(app, "a^4")
    save(app)
    open_lesson(app)
    page = app.session.experiment
    app.session.edit(page.with_solver_config(steps=7))
    assert not app.window.isWindowModified()
    for _ in range(4):
        app.session.undo()
    assert (app.session.experiment, app.files.path) == (page, None)
    app.window.lesson_controller.close_lesson()
    assert (app.session.experiment.formula, app.files.path) == ("a^4", saved)
    app.session.undo()
    assert app.session.experiment.formula == "a^2"


def test_formula_typed_on_lesson_page_survives_restore_and_page_turn(start, user):
    app = start()
    open_lesson(app)
    edit(app, "x^4 + 7x")
    app.window.lesson_controller.restore_page()
    assert not app.window.isWindowModified()
    app.session.undo()
    app.window.lesson_controller.go_to_page(1)
    user.answers = ["Cancel"]
    assert not app.files.confirm_close()
    assert "x^4 + 7x" in user.prompts[0]


def test_closing_asks_about_document_behind_lesson(start, user, tmp_path):
    app = start()
    edit(app, "x^4 + 7x")
    open_lesson(app)
    app.window.lesson_controller.go_to_page(1)
    wait_until_idle(app)
    user.answers = ["Save as…", tmp_path / "own.gdx"]
    assert app.files.confirm_close()
    assert load_experiment(tmp_path / "own.gdx").formula == "x^4 + 7x"


def test_closing_asks_about_function_behind_data_switch(start, user):
    app = start()
    edit(app, "sin(x) + y^2/7")
    app.click(app.ui.problem_bar.data_button)
    user.answers = [Qt.Key.Key_Escape]
    assert not app.files.confirm_close()


def test_lesson_that_began_at_launch_leaves_nothing_hidden(start):
    lesson = find_lesson("learning-rate")
    app = start(lesson.pages[0].build_experiment())
    app.window.lesson_controller.open_lesson(lesson)
    wait_until_idle(app)
    assert not app.frame.shows_future_steps
    app.window.lesson_controller.close_lesson()
    wait_until_idle(app)
    assert app.ui.runs.cards[0].verdict_label.isVisible()
    assert not app.window.isWindowModified()


def test_lesson_continues_on_example_and_ends_on_users_document(start):
    app = start()
    edit(app, "x^4")
    open_lesson(app)
    page = app.session.experiment
    app.click(app.ui.problem_bar.data_button)
    assert app.session.experiment.data and app.window.lesson_controller.lesson
    app.window.lesson_controller.restore_page()
    assert app.session.experiment == page
    app.click(app.ui.problem_bar.data_button)
    app.click(app.ui.problem_bar.function_button)
    assert (app.session.experiment.formula, app.window.lesson_controller.lesson) == ("x^4", None)
    assert app.frame.shows_future_steps


def test_file_saved_from_page_is_still_that_file_after_lesson(start, tmp_path):
    lesson, path = find_lesson("learning-rate"), tmp_path / "page.gdx"
    save_experiment(lesson.pages[0].build_experiment(), path)
    app = start()
    open_path(app, path)
    open_lesson(app)
    app.window.lesson_controller.close_lesson()
    wait_until_idle(app)
    assert app.files.path == path
    assert not app.window.isWindowModified()


def test_opening_file_ends_lesson_unless_it_is_refused(start, tmp_path):
    app = start()
    open_lesson(app)
    assert not app.frame.shows_future_steps
    open_path(app, tmp_path / "rows.csv")
    assert app.window.lesson_controller.lesson
    (tmp_path / "rows.csv").write_text("x,y\n1,2\n2,3\n4,7\n")
    open_path(app, tmp_path / "rows.csv")
    assert not app.window.lesson_controller.lesson
    assert app.frame.prepared_problem.fit.row_count == 3
    assert app.frame.shows_future_steps


def type_into_cell(app, text):
    app.ui.sidebar.tab_bar.setCurrentIndex(1)
    wait_until_idle(app)
    table = app.ui.sidebar.data_panel.table_view
    table.setCurrentIndex(table.table_model.index(0, 1))
    table.setFocus()
    for letter in text:
        QTest.keyClick(app.window.focusWidget(), letter)


def test_cell_that_is_still_being_typed_is_saved(start, user, tmp_path):
    app = start(load_example("line-fit"))
    type_into_cell(app, "99")
    user.answers = [tmp_path / "line.gdx"]
    save(app)
    assert load_experiment(tmp_path / "line.gdx").data.table.columns[1].values[0] == 99


def test_closing_asks_about_cell_that_is_still_being_typed(start, user):
    app = start(load_example("line-fit"))
    type_into_cell(app, "99")
    user.answers = [Qt.Key.Key_Escape]
    assert not app.files.confirm_close()


@pytest.mark.parametrize(("text", "key"), [("99", Qt.Key.Key_Escape), ("99x", Qt.Key.Key_Return)])
def test_cancelled_or_invalid_cell_leaves_no_edit(start, text, key):
    app = start(load_example("line-fit"))
    type_into_cell(app, text)
    app.press(key)
    assert not app.window.isWindowModified()
    assert not app.session.documents.current.history.undo_states
    assert ("99x" in app.ui.notification_bar.message_label.text()) == (text == "99x")


def test_cell_being_typed_is_one_edit_of_its_own_document(start):
    app = start(load_example("line-fit"))
    document = app.session.documents.current
    type_into_cell(app, "-1.5e2")
    app.session.open(other := Experiment(document.baseline.problem))
    app.press(Qt.Key.Key_Return)
    assert app.session.experiment is other
    assert document.experiment.data.table.columns[1].values[0] == -150
    assert len(document.history.undo_states) == 1


def test_returning_to_file_is_no_change(start, saved):
    app = start()
    open_path(app, saved)
    app.session.edit(app.session.experiment.with_start((2.0,)).with_run(0, lr=0.1))
    save(app)
    open_path(app, saved)
    app.click(app.ui.problem_bar.data_button)
    app.click(app.ui.problem_bar.function_button)
    assert app.files.path == saved
    assert app.files.confirm_close()


def test_damaged_file_changes_nothing(start, user, saved, qtbot):
    app = start()
    edit(app, "x^4")
    saved.write_bytes(saved.read_bytes()[:100])
    user.answers = ["Don’t save", "Cancel"]
    with qtbot.waitSignal(app.session.notifier.posted) as notification:
        open_path(app, saved)
    assert "a.gdx is damaged" in str(notification.args[0])
    assert (app.session.experiment.formula, app.files.path) == ("x^4", None)
    assert not app.files.confirm_close()


def test_dropped_file_opens_and_data_is_never_saved_over(start, saved, tmp_path):
    (data := tmp_path / "d.csv").write_text("x,y\n1,2\n2,4\n3,7\n")
    app = start()
    for path, target in ((saved, saved), (data, None)):
        content = QMimeData()
        content.setUrls([QUrl.fromLocalFile(path)])
        rest = (Qt.DropAction.CopyAction, content, Qt.MouseButton.LeftButton, Qt.NoModifier)
        QApplication.sendEvent(app.window, QDragEnterEvent(QPointF(9, 9), *rest))
        QApplication.sendEvent(app.window, QDropEvent(QPointF(9, 9), *rest))
        wait_until_idle(app)
        assert app.files.path == target
    assert preferences.get_recent_files() == [data, saved]


def test_saving_is_asynchronous_and_closing_waits_for_it(start, saved, monkeypatch):
    app, resume = start(), threading.Event()
    open_path(app, saved)
    write = document_controller.write_document
    monkeypatch.setattr(
        document_controller, "write_document", lambda *args: resume.wait(20) and write(*args)
    )
    edit(app, "a^4")
    app.go_to(2)
    app.files.save()
    app.go_to(1)
    assert load_experiment(saved).formula == "a^2"
    threading.Timer(0.05, resume.set).start()
    assert app.files.confirm_close()
    assert (load_experiment(saved).formula, load_saved_experiment(saved).step) == ("a^4", 2)


CRASH = """
import os, pathlib, sys
from PySide6.QtWidgets import QApplication, QWidget
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.problem import FormulaProblem
from gd_desktop.ui.files import autosave_controller, recovery
from gd_desktop.ui.files.document_controller import DocumentController
from gd_desktop.ui.state.session import Session

recovery.get_recovery_root = lambda: pathlib.Path(sys.argv[1])
autosave_controller.AUTOSAVE_MILLISECONDS = 0
app, windows = QApplication([]), [QWidget(), QWidget()]
for window, formula in zip(windows, ["p^2", "q^2"]):
    session = Session(Experiment(FormulaProblem("x")), window)
    files = DocumentController(window, session)
    session.edit(Experiment(FormulaProblem(formula)))
    session.wait_until_idle()
    files.write_queue.wait_until_idle()
os._exit(9)
"""


def test_work_of_two_crashed_windows_is_offered_and_live_ones_never(start, user, tmp_path):
    crash = subprocess.run([sys.executable, "-c", CRASH, tmp_path / "recovery"], timeout=120)
    assert crash.returncode == 9
    edit(start(), "z^4")
    app = start()
    user.answers = [Qt.Key.Key_Escape]
    app.files.offer_recovery()
    assert app.session.experiment.formula == "x^2"

    user.answers = [Qt.Key.Key_Return]
    app.files.offer_recovery()
    wait_until_idle(app)
    assert "z^4" not in user.prompts[-1]
    assert {document.label for document in app.session.documents.get_modified()} == {"p^2", "q^2"}
    assert app.window.isWindowModified()
    assert len(list(tmp_path.glob("recovery/*/work.json"))) == 3
    assert not recovery.lock_abandoned_directories()


def test_saving_recovered_work_asks_before_overwriting_its_file(start, user, saved, tmp_path):
    Autosave(tmp_path / "recovery" / "old").write(
        SavedExperiment(Experiment(FormulaProblem("p^4"))), saved
    )
    app = start()
    user.answers = ["Recover", "Cancel"]
    app.files.offer_recovery()
    wait_until_idle(app)
    save(app)
    assert (app.files.path, load_experiment(saved).formula) == (saved, "a^2")


def get_autosaved_names(tmp_path):
    return {
        Autosave(path.parent).read_record().name for path in tmp_path.glob("recovery/*/work.json")
    }


def test_current_and_background_documents_are_autosaved(start, user, tmp_path):
    app = start()
    edit(app, "x^4 + 7")
    app.click(app.ui.problem_bar.data_button)
    app.session.edit(app.session.experiment.with_solver_config(steps=7))
    wait_until_idle(app)
    assert get_autosaved_names(tmp_path) == {"x^4 + 7", "A line"}
    user.answers = [tmp_path / "line.gdx"]
    save(app)
    wait_until_idle(app)
    assert get_autosaved_names(tmp_path) == {"x^4 + 7"}


def test_recovered_work_ends_lesson(start, user, tmp_path):
    Autosave(tmp_path / "recovery" / "old").write(
        SavedExperiment(Experiment(FormulaProblem("p^4"))), None
    )
    app = start()
    app.window.lesson_controller.open_lesson(find_lesson("1"))
    user.answers = ["Recover"]
    app.files.offer_recovery()
    wait_until_idle(app)
    assert (app.window.lesson_controller.lesson, app.session.experiment.formula) == (None, "p^4")


def test_switch_returns_to_own_work_after_lesson_and_change_of_language(start):
    app = start()
    edit(app, "x^4 + 7")
    app.click(app.ui.problem_bar.data_button)
    app.window.lesson_controller.open_lesson(find_lesson("1"))
    app.window.lesson_controller.close_lesson()
    app.window.set_language("ko")
    wait_until_idle(app)
    app.click(app.ui.problem_bar.function_button)
    assert app.session.experiment.formula == "x^4 + 7"


def test_damaged_work_can_be_discarded(start, user, tmp_path):
    (directory := tmp_path / "recovery" / "old").mkdir(parents=True)
    (directory / "work.json").write_text("{")
    user.answers = ["Discard"]
    start().files.offer_recovery()
    assert not directory.exists()


def test_consecutive_autosave_failures_are_reported_once(start, tmp_path):
    (tmp_path / "recovery").touch()
    app, notifications = start(), []
    app.session.notifier.posted.connect(notifications.append)
    edit(app, "x^4")
    edit(app, "x^6")
    assert ["crash" in str(error) for error in notifications if error] == [True]


def test_preferences_persist_and_invalid_values_are_ignored(start):
    first = start()
    first.ui.columns.setSizes([330, 500, 420])
    first.ui.save_layout()
    preferences.set_value("theme", "dark")
    second = start()
    assert second.ui.columns.sizes() == first.ui.columns.sizes()
    assert preferences.get_theme() == "dark"
    for key in ("theme", "language", "recent", "layout/window"):
        preferences.set_value(key, 7)
    assert (preferences.get_theme(), preferences.get_language()) == ("system", "system")
    assert not preferences.get_recent_files()
    assert preferences.get_bytes("layout/window").isEmpty()
