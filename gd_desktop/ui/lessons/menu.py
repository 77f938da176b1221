"""The Lessons menu."""

from functools import partial

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMenu

from gd_desktop.core.common.messages import tr
from gd_desktop.ui.lessons.browser import LessonBrowser
from gd_desktop.ui.lessons.controller import LessonController
from gd_desktop.ui.lessons.file_actions import prompt_add_page, prompt_open_lesson
from gd_desktop.ui.widgets.actions import add_action


def show_lesson_browser(controller: LessonController) -> None:
    LessonBrowser(controller).open()


def fill_lessons_menu(controller: LessonController, menu: QMenu) -> None:
    add_action(menu, tr("Browse the lessons…"), partial(show_lesson_browser, controller), "Ctrl+L")
    add_action(menu, tr("Open a lesson file…"), partial(prompt_open_lesson, controller))
    add_action(menu, tr("Add this screen as a page…"), partial(prompt_add_page, controller))
    menu.addSeparator()
    page_actions = [
        add_action(menu, tr("Restore this page"), controller.restore_page),
        add_action(menu, tr("Close the lesson"), controller.close_lesson),
    ]
    menu.addSeparator()
    add_action(menu, tr("Present"), controller.toggle_presenter, "F5")
    screen_menu = menu.addMenu(tr("Present on"))

    def refresh_menu() -> None:
        for action in page_actions:
            action.setEnabled(controller.lesson is not None)
        screen_menu.clear()
        for number, screen in enumerate(QGuiApplication.screens(), 1):
            size = screen.size()
            title = f"{number}  {screen.model() or screen.name()}  {size.width()}×{size.height()}"
            add_action(screen_menu, title, partial(controller.toggle_presenter, screen))

    menu.aboutToShow.connect(refresh_menu)
