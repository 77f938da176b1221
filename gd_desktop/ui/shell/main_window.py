"""The main window: a session, the workspace that shows it, the menus and the playback keys."""

from collections.abc import Callable
from functools import partial

import shiboken6
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QCloseEvent, QGuiApplication, QKeyEvent
from PySide6.QtWidgets import QApplication, QMainWindow, QMenuBar

from gd_desktop.core.common.messages import Refusal, get_language, tr
from gd_desktop.document.io.locale import LANGUAGES
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.ui.export.menu import fill_export_menu
from gd_desktop.ui.files.document_controller import DocumentController
from gd_desktop.ui.lessons.controller import LessonController
from gd_desktop.ui.lessons.file_actions import open_lesson_file
from gd_desktop.ui.lessons.menu import fill_lessons_menu
from gd_desktop.ui.platform import preferences
from gd_desktop.ui.platform.locale import apply_language
from gd_desktop.ui.platform.theme import DARK, LIGHT, apply_theme
from gd_desktop.ui.shell.help_dialog import show_help
from gd_desktop.ui.shell.workspace import Workspace
from gd_desktop.ui.state.data_import import paste_cells
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.widgets.actions import Keys, add_action, add_choices
from gd_desktop.ui.widgets.tab_order import set_tab_order_by_position

GEOMETRY_KEY = "layout/window"


class MainWindow(QMainWindow):
    workspace: Workspace

    def __init__(self, experiment: Experiment, language_name: str | None = None) -> None:
        """If `language_name` is None, the current language is kept."""
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.session = Session(experiment, self)
        self.session.repaint_scheduler.attach_to_window(self)
        self.documents = DocumentController(self, self.session)
        self.lesson_controller = LessonController(self, self.session)
        self.documents.lesson_requested.connect(partial(open_lesson_file, self.lesson_controller))
        self.theme_name = preferences.get_theme()
        self.language_name = language_name or get_language()
        self._apply_theme()
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._apply_theme)
        self._build_workspace()

    def set_theme(self, name: str) -> None:
        self.theme_name = name
        preferences.set_value("theme", name)
        self._apply_theme()

    def set_language(self, name: str) -> None:
        self.language_name = name
        preferences.set_value("language", name)
        self.workspace.save_layout()
        QTimer.singleShot(0, self, self._build_workspace)  # after the language menu has closed

    def focus_formula(self) -> None:
        self.workspace.problem_bar.formula_edit.setFocus(Qt.FocusReason.ShortcutFocusReason)

    def _build_workspace(self) -> None:
        """Build the widgets in the selected language. They hold no state, so they are replaced."""
        language_error = None
        try:
            apply_language(self.language_name)
        except Refusal as refusal:
            language_error = refusal
        if old_workspace := self.takeCentralWidget():
            shiboken6.delete(old_workspace)
        self.workspace = Workspace(self.session, self.lesson_controller)
        self.setCentralWidget(self.workspace)
        self.setMenuBar(self._build_menu_bar())
        self.setFocus()
        self.session.evaluation.publish_frame()
        if language_error:
            self.session.notifier.post(language_error)

    def _build_menu_bar(self) -> QMenuBar:
        bar, session = QMenuBar(), self.session

        file_menu = bar.addMenu(tr("&File"))
        self.documents.fill_menu(file_menu)
        export_menu = file_menu.addMenu(tr("Export"))
        fill_export_menu(export_menu, session, self.workspace.main_tabs, self.lesson_controller)
        file_menu.addSeparator()
        add_action(file_menu, tr("Quit"), self.close, "Ctrl+Q")

        edit_menu = bar.addMenu(tr("&Edit"))
        add_action(edit_menu, tr("Undo"), session.undo, Keys.Undo)
        add_action(edit_menu, tr("Redo"), session.redo, Keys.Redo, "Ctrl+Y", "Ctrl+Shift+Z")
        edit_menu.addSeparator()
        add_action(edit_menu, tr("Paste cells"), partial(paste_cells, session), Keys.Paste)
        add_action(edit_menu, tr("Go to the formula"), self.focus_formula, "Ctrl+F")

        view_menu = bar.addMenu(tr("&View"))
        system_choice = {"system": tr("Follow the system")}
        themes = {**system_choice, "light": tr("Light"), "dark": tr("Dark")}
        add_choices(view_menu.addMenu(tr("Theme")), themes, self.theme_name, self.set_theme)
        language_menu = view_menu.addMenu(tr("Language"))
        add_choices(language_menu, system_choice | LANGUAGES, self.language_name, self.set_language)

        fill_lessons_menu(self.lesson_controller, bar.addMenu(tr("&Lessons")))
        help_menu = bar.addMenu(tr("&Help"))
        add_action(help_menu, tr("Shortcuts and formulas"), partial(show_help, self), "F1")
        return bar

    def _apply_theme(self) -> None:
        system_is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        is_dark = system_is_dark if self.theme_name == "system" else self.theme_name == "dark"
        app = QApplication.instance()
        assert isinstance(app, QApplication)
        apply_theme(app, theme := DARK if is_dark else LIGHT)
        self.session.evaluation.set_theme(theme)

    def focusNextPrevChild(self, forward: bool) -> bool:
        focus_widget = self.focusWidget()
        if focus_widget and not (focus_widget.isVisible() and focus_widget.isEnabled()):
            self.setFocus()  # or the next Space would press whichever button came after it
            return True
        set_tab_order_by_position(self)
        return super().focusNextPrevChild(forward)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Handle the keys that the focused widget ignored."""
        playback = self.session.playback
        actions: dict[int, Callable[[], object]] = {
            Qt.Key.Key_Space: playback.toggle,
            Qt.Key.Key_Right: playback.step_forward,
            Qt.Key.Key_Left: playback.step_back,
            Qt.Key.Key_Down: lambda: self.workspace.step_card.scroll_by(1),
            Qt.Key.Key_Up: lambda: self.workspace.step_card.scroll_by(-1),
            Qt.Key.Key_Home: playback.reset,
            Qt.Key.Key_End: playback.seek_to_end,
            Qt.Key.Key_PageDown: self.lesson_controller.go_forward,
            Qt.Key.Key_PageUp: self.lesson_controller.go_back,
            Qt.Key.Key_Escape: self.setFocus,
        }
        if action := actions.get(event.key()):
            action()
        else:
            super().keyPressEvent(event)

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.documents.confirm_close():
            event.ignore()
            return
        preferences.set_value(GEOMETRY_KEY, self.saveGeometry())
        self.workspace.save_layout()
        self.session.close()
        super().closeEvent(event)
