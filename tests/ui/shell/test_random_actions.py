"""Seeded random actions on the real window.

For a long run: set MONKEY_ACTIONS and MONKEY_SEED, as docs/architecture.md shows.
"""

import os
import random
import time
from collections import Counter, deque

import numpy as np
import pytest
from PySide6.QtCore import QCoreApplication, QEvent, QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QGuiApplication, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QLineEdit,
    QMenu,
    QSlider,
    QTabBar,
    QTableView,
)

from gd_desktop.core.common.messages import Refusal
from gd_desktop.document.explanation.step_explanation import build_step_sections
from gd_desktop.document.lessons.catalog import load_lessons
from gd_desktop.document.model.evaluation import iter_results, run_experiment
from gd_desktop.document.model.examples import load_example, load_examples
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.problem import FormulaProblem
from gd_desktop.document.storage.gdx_file import load_experiment, save_experiment
from gd_desktop.ui.files import dialogs, document_controller, recovery
from gd_desktop.ui.files.dialogs import PromptResult
from gd_desktop.ui.rendering.plot import Plot
from gd_desktop.ui.state.data_import import paste_cells
from gd_desktop.ui.widgets.formula_edit import FormulaEdit

ACTIONS = int(os.environ.get("MONKEY_ACTIONS", 600))
SEED = int(os.environ.get("MONKEY_SEED", 0))
ACTIONS_PER_WINDOW, ACTIONS_PER_CHECK, SOLVE_TIMEOUT_SECONDS = 300, 50, 3

Key, Button = Qt.Key, Qt.MouseButton
FORMULAS = (
    *("x^2", "|x|", "1/x", "log(x)", "tan(x)", "x^3 - 3x", "floor(x)", "exp(exp(x))", "0x"),
    *("x + y", "x y", "sqrt(1 - x^2 - y^2)", "sin(x) cos(y)", "1e200 x^2 + y^2", "1e-200 x y"),
    *("max(x, y)", "x/y", "a^2 + b^2 + c^2 + a b", "x y, x + sin(y)", "x, 2x, x^2", "속도^2"),
    *("a*x + b", "a*sin(b*x)", "a*x^b", "x +", "", "foo(x)", "<b>x</b>", "(((x"),
)
NUMBERS = (
    *("0", "1", "2", "3", "7", "40", "250", "0.5", "0.01", "1e-9", "1e300", "1e-300", "-1"),
    *("1, 2", "-3, 0.5", "0, 0", "1e200, 1", "1, 2, 3", "4,4", "", "nan", "abc", "<i>"),
)
TABLES = (
    "x,y\n1,2\n2,4.5\n3,5\n4,9\n",
    "x,y\n1,1\n",
    "<b>a,키,kind\n1,5,p\n2,3,q\n3,,p\n4,1,q\n5,2,r\n6,6,r\n",
    "a,b,y\n1,2,3\n2,4,3\n3,6,3\n",
    "x,y\n1e150,1e-150\n2e150,3e-150\n4e150,2e-150\n",
    "only,words\nhere,too\n",
    "",
)
PASTED_TABLE_NAMES = ("Pasted cells", "붙여 넣은 셀")
KEYS = (Key.Key_Space, Key.Key_Left, Key.Key_Right, Key.Key_Home, Key.Key_End, Key.Key_Tab)
KEYS += (Key.Key_PageDown, Key.Key_PageDown, Key.Key_PageUp, Key.Key_Escape)
ACTION_WEIGHTS = {
    "click_button": 45,
    "press_key": 35,
    "type_text": 30,
    "change_tab": 25,
    "drag_plot": 25,
    "drag_slider": 15,
}
ACTION_WEIGHTS |= {
    "hover_and_zoom": 15,
    "undo_or_redo": 15,
    "wait": 15,
    "choose_item": 12,
    "edit_cell": 5,
}
ACTION_WEIGHTS |= {"retype_formula": 10, "open_example": 6, "open_file": 3, "open_lesson": 3}
ACTION_WEIGHTS |= {"change_appearance": 1, "paste": 4, "save": 5, "switch_document": 5}
ACTION_WEIGHTS |= {"close_document": 2, "close_lesson": 2, "modify_file_externally": 4}


def get_content(experiment):
    return experiment.data.table if experiment.data else experiment.problem


class WorkLedger:
    """Answers the prompts, and tracks the user's work without reading any modified flag."""

    def __init__(self, session, rng, directory, monkeypatch):
        self.session, self.rng, self.directory = session, rng, directory
        self.states = {}  # document -> every experiment that it has held, in order
        self.disposable = {}  # document -> its last opened, saved or discarded experiments
        self.known_contents = {}  # (document, path) -> the bytes that it may overwrite
        self.counts, self.errors = Counter(), []
        self._write_document, self._read_document = (
            document_controller.write_document,
            document_controller.read_document,
        )
        for name in ("prompt_unsaved_changes", "prompt_overwrite", "prompt_save_path"):
            monkeypatch.setattr(dialogs, name, getattr(self, name))
        for name in ("read_document", "write_document"):
            monkeypatch.setattr(document_controller, name, getattr(self, name))
        session.edited.connect(self.record_state)
        self.record_state()

    def record_state(self):
        document, experiment = self.session.documents.current, self.session.experiment
        if document not in self.states:
            table = experiment.data and experiment.data.table
            is_pasted = table and table.name in PASTED_TABLE_NAMES and not document.path
            self.disposable[document] = {} if is_pasted else {"stored": experiment}
            self.counts["pasted"] += bool(is_pasted)
        self.states.setdefault(document, []).append(experiment)

    def prompt_unsaved_changes(self, parent, document, others):
        choices = [
            PromptResult.ACCEPT,
            PromptResult.DISCARD,
            PromptResult.DISCARD,
            PromptResult.CANCEL,
        ]
        response = self.rng.choice(choices + [PromptResult.DISCARD_ALL] * bool(others))
        discarded_documents = {
            PromptResult.DISCARD: [document],
            PromptResult.DISCARD_ALL: [document, *others],
        }
        for discarded_document in discarded_documents.get(response, []):
            self.disposable[discarded_document]["discarded"] = discarded_document.experiment
        self.saving_document = document
        self.counts["prompted"] += 1
        return response

    def prompt_overwrite(self, parent, path, is_recovered):
        response = self.rng.choice(
            [PromptResult.ACCEPT, PromptResult.OVERWRITE, PromptResult.CANCEL]
        )
        if response is PromptResult.OVERWRITE:
            self.known_contents[self.saving_document, path] = path.read_bytes()
        self.counts["conflicts"] += 1
        return response

    def prompt_save_path(self, parent, document):
        path = self.directory / self.rng.choice(["saved.gdx", "other.gdx"])
        self.known_contents[document, path] = path.read_bytes()  # the dialog confirms replacing
        return path

    def read_document(self, path):
        contents, document = path.read_bytes(), self._read_document(path)
        self.known_contents[document, path] = contents
        return document

    def write_document(self, saved, result, path):
        document = self.saving_document
        if self.known_contents.get((document, path)) != path.read_bytes():
            self.errors.append(f"{path.name} changed on disk and was overwritten with no prompt")
        signature = self._write_document(saved, result, path)
        self.known_contents[document, path] = path.read_bytes()
        if describe_problem(load_experiment(path)) != describe_problem(document.experiment):
            self.errors.append(f"{path.name} does not hold the problem that was saved")
        self.disposable[document]["stored"] = saved.experiment
        self.counts["saved"] += 1
        return signature

    def assert_no_work_is_lost(self, open_documents):
        assert not self.errors
        for document, states in self.states.items():
            latest = states[-1]
            if document in open_documents:
                assert document.experiment.equals_ignoring_view(latest)
            elif not any(map(latest.equals_ignoring_view, self.disposable[document].values())):
                # The settings tried on a lesson page end with the page.
                assert document.is_lesson_page and not document.path
                assert get_content(latest) == get_content(states[0])


def describe_problem(experiment):
    if not (data := experiment.data):
        return experiment.problem
    table = data.table
    cells = np.ndindex(table.row_count, len(table.columns))
    return table.names, [table.format_cell(row, column) for row, column in cells]


class Monkey:
    def __init__(self, app, rng, files, ledger):
        self.app, self.window, self.session = app, app.window, app.session
        self.rng, self.files, self.ledger = rng, files, ledger
        self.prompt_timer = QTimer(self.window, interval=50, timeout=self.close_open_prompt)
        self.prompt_timer.start()

    def close_open_prompt(self):
        if prompt := QApplication.activeModalWidget() or QApplication.activePopupWidget():
            prompt.close()

    def pick_widget(self, widget_type):
        """Return a random visible, enabled widget of type `kind`, or None."""
        candidates = [
            w for w in self.window.findChildren(widget_type) if w.isVisible() and w.isEnabled()
        ]
        return self.rng.choice(candidates) if candidates else None

    def pick_position(self, widget):
        size = widget.size()
        return QPoint(self.rng.randint(0, size.width()), self.rng.randint(0, size.height()))

    def type_text(self):
        if field := self.pick_widget(QLineEdit):
            field.setFocus()
            field.selectAll()
            field.insert(self.rng.choice(FORMULAS if isinstance(field, FormulaEdit) else NUMBERS))

    def retype_formula(self):
        if field := self.pick_widget(FormulaEdit):
            field.selectAll()
            field.insert(self.rng.choice(FORMULAS))

    def click_button(self):
        if not (button := self.pick_widget(QAbstractButton)):
            return
        menu = button.menu() if hasattr(button, "menu") else None
        if not menu:
            button.click()
        while menu:
            menu.aboutToShow.emit()
            action = self.rng.choice(menu.actions() or [None])
            menu = action and QMenu.menuInAction(action)
            if action and not menu:
                action.trigger()

    def choose_item(self):
        if (combo_box := self.pick_widget(QComboBox)) and combo_box.count():
            combo_box.setCurrentIndex(index := self.rng.randrange(combo_box.count()))
            combo_box.activated.emit(index)

    def change_tab(self):
        if (tabs := self.pick_widget(QTabBar)) and tabs.count():
            tabs.setCurrentIndex(self.rng.randrange(tabs.count()))

    def drag_on(self, widget, button=Button.LeftButton):
        QTest.mousePress(widget, button, pos=(position := self.pick_position(widget)))
        for _ in range(self.rng.randrange(3)):
            QTest.mouseMove(widget, position := self.pick_position(widget))
        QTest.mouseRelease(widget, button, pos=position)

    def drag_slider(self):
        if slider := self.pick_widget(QSlider):
            self.drag_on(slider)

    def drag_plot(self):
        if plot := self.pick_widget(Plot):
            self.drag_on(
                plot.viewport(), self.rng.choice([Button.LeftButton] * 4 + [Button.RightButton])
            )

    def hover_and_zoom(self):
        if plot := self.pick_widget(Plot):
            QTest.mouseMove(plot.viewport(), position := self.pick_position(plot))
            angle_delta = QPoint(0, self.rng.choice([0, 0, 120, -120, 2400, -2400]))
            position, no_modifier = QPointF(position), Qt.KeyboardModifier.NoModifier
            phase = Qt.ScrollPhase.NoScrollPhase
            wheel = QWheelEvent(
                position,
                position,
                QPoint(),
                angle_delta,
                Button.NoButton,
                no_modifier,
                phase,
                False,
            )
            QApplication.sendEvent(plot.viewport(), wheel)

    def edit_cell(self):
        if (table := self.pick_widget(QTableView)) and (model := table.model()).rowCount():
            index = model.index(
                self.rng.randrange(model.rowCount()),
                self.rng.randrange(model.columnCount() or 1),
            )
            table.setCurrentIndex(index)
            table.setFocus()
            QTest.keyClick(table, Key.Key_F2)
            if (editor := table.indexWidget(index)) is not None:
                editor.selectAll()
                QTest.keyClicks(editor, self.rng.choice(NUMBERS))
                if key := self.rng.choice([Key.Key_Return, Key.Key_Escape, None, None]):
                    QTest.keyClick(editor, key)

    def press_key(self):
        QTest.keyClick(self.window, self.rng.choice(KEYS))

    def undo_or_redo(self):
        document = self.session.documents.current
        own_states = list(self.ledger.states[document])
        self.rng.choice([self.session.undo, self.session.undo, self.session.redo])()
        assert self.session.documents.current is document
        assert any(self.session.experiment is state for state in own_states)

    def paste(self):
        QGuiApplication.clipboard().setText(self.rng.choice(TABLES))
        paste_cells(self.session)

    def save(self):
        self.ledger.saving_document = self.session.documents.current
        self.rng.choice([self.window.documents.save] * 3 + [self.window.documents.save_as])()
        self.window.documents.write_queue.wait_until_idle()

    def modify_file_externally(self):
        if path := self.window.documents.path:
            save_experiment(Experiment(FormulaProblem(f"x^2 + {self.rng.random()}")), path)

    def switch_document(self):
        self.session.open_document(self.rng.choice(self.session.documents.get_all()))

    def close_document(self):
        self.window.documents.close_current()

    def close_lesson(self):
        self.window.lesson_controller.close_lesson()

    def open_example(self):
        example = load_example(self.rng.choice(list(load_examples())))
        self.session.open(
            example.with_solver_config(steps=min(example.solver_config.steps, 300), epochs=None)
        )

    def open_file(self):
        self.window.documents.open_path(self.rng.choice(self.files))

    def open_lesson(self):
        lesson = self.rng.choice(list(load_lessons().values()))
        self.window.lesson_controller.open_lesson(lesson, self.rng.randrange(len(lesson.pages)))

    def change_appearance(self):
        self.rng.choice(
            [
                lambda: self.window.set_theme(self.rng.choice(["light", "dark"])),
                lambda: self.window.set_language(self.rng.choice(["en", "ko"])),
                lambda: self.window.resize(self.rng.randint(900, 1500), self.rng.randint(600, 900)),
            ]
        )()

    def wait(self):
        QTest.qWait(15)

    def perform_action(self):
        (action_name,) = self.rng.choices(list(ACTION_WEIGHTS), list(ACTION_WEIGHTS.values()))
        getattr(self, action_name)()
        QCoreApplication.processEvents()
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        for dialog in self.window.findChildren(QDialog):
            dialog.close()
        self.ledger.assert_no_work_is_lost(self.session.documents.get_all())
        return action_name

    def compute_fresh_result(self):
        """Solve the experiment, lowering its step limit if that exceeds the timeout."""
        start_time = time.monotonic()
        for result in iter_results(experiment := self.session.experiment):
            if not result.is_finished and time.monotonic() - start_time > SOLVE_TIMEOUT_SECONDS:
                step_count = min(run.steps for run in result.runs if not run.stop)
                self.session.edit(experiment.with_solver_config(steps=step_count, epochs=None))
                return run_experiment(self.session.experiment)
        return result

    def check_frame(self, qtbot):
        """Assert that the frame agrees with a fresh run of the same experiment."""
        session = self.session
        session.loader.cancel()
        self.window.lesson_controller.animation.finish()
        session.playback.pause()
        start_time = time.monotonic()
        try:
            fresh_result = self.compute_fresh_result()
        except Refusal as refusal:
            message = str(refusal)
            qtbot.waitUntil(lambda: str(session.evaluation.refusal) == message, timeout=30_000)
            return
        experiment = fresh_result.experiment

        def assert_frame_is_current():
            frame = session.evaluation.frame
            assert session.experiment is experiment
            assert not session.evaluation.refusal
            assert frame and frame.result.experiment.equals_ignoring_view(experiment)
            assert frame.result.is_finished
            assert (frame.step, frame.selected) == (session.playback.step, experiment.selected)

        # The timeout scales with the time that the fresh run took.
        qtbot.waitUntil(
            assert_frame_is_current, timeout=30_000 + round(3000 * (time.monotonic() - start_time))
        )
        frame = session.evaluation.frame
        for displayed_run, run in zip(frame.runs, fresh_result.runs, strict=True):
            assert displayed_run.stop == run.stop
            assert np.array_equal(displayed_run.points, run.points)
        run, view = fresh_result.runs[frame.selected], experiment.view
        sections_widget = self.app.ui.step_card.sections_widget
        if sections_widget.isVisible():
            assert sections_widget.sections == build_step_sections(
                run, run.moment(frame.step), view.digits, view.detail, frame.is_result_visible(run)
            )


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setattr(recovery, "get_recovery_root", lambda: tmp_path / "recovery")
    for name in ("getOpenFileName", "getSaveFileName"):
        monkeypatch.setattr(QFileDialog, name, lambda *_, **__: ("", ""))
    for index, text in enumerate(TABLES):
        (tmp_path / f"{index}.csv").write_text(text, "utf-8")
    save_experiment(load_example("line-fit"), tmp_path / "saved.gdx")
    save_experiment(load_example("bowl"), tmp_path / "other.gdx")
    (tmp_path / "lesson.toml").write_bytes(load_lessons()["learning-rate"].path.read_bytes())
    (tmp_path / "truncated.gdx").write_bytes((tmp_path / "saved.gdx").read_bytes()[:200])
    return sorted(tmp_path.iterdir())


@pytest.mark.parametrize("round_index", range(max(1, ACTIONS // ACTIONS_PER_WINDOW)))
def test_no_work_is_lost_and_frame_matches_fresh_run(
    drive, qtbot, files, tmp_path, monkeypatch, round_index
):
    rng = random.Random(f"{SEED}.{round_index}")
    QGuiApplication.clipboard().setText(rng.choice(TABLES))
    app = drive(example="valley", steps=200)
    ledger = WorkLedger(app.session, rng, tmp_path, monkeypatch)
    monkey = Monkey(app, rng, files, ledger)
    recent_actions = deque(maxlen=12)
    try:
        for count in range(1, ACTIONS_PER_WINDOW + 1):
            recent_actions.append(monkey.perform_action())
            if count % ACTIONS_PER_CHECK == ACTIONS_PER_CHECK // 2:
                monkey.check_frame(qtbot)
        assert any(monkey.window.close() for _ in range(200))  # any prompt may cancel it
        ledger.assert_no_work_is_lost(open_documents=[])
    finally:
        print(
            "last actions:", *recent_actions, dict(ledger.counts), len(ledger.states), "documents"
        )
