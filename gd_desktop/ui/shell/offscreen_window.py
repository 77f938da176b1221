"""The main window that `export --view window` renders."""

from PySide6.QtCore import QTimer

from gd_desktop.ui.export.offscreen_renderer import WINDOW_SIZE, RenderRequest, show_offscreen
from gd_desktop.ui.shell.main_window import MainWindow
from gd_desktop.ui.state.session import Session


def create_offscreen_window(request: RenderRequest) -> tuple[MainWindow, Session]:
    """Return a hidden window, and its session, with the experiment and lesson of `request`."""
    window = MainWindow(request.experiment)
    for timer in window.documents.findChildren(QTimer):
        timer.blockSignals(True)  # an autosave would later be offered for recovery
    if request.lesson_page:
        show_offscreen(window, WINDOW_SIZE)  # the lesson pane sizes itself from the layout
        window.lesson_controller.open_lesson(*request.lesson_page)
        if not request.experiment.equals_ignoring_view(window.session.experiment):
            window.session.edit(request.experiment)  # options override the page
    return window, window.session
