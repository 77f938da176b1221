"""Starts Qt and opens the main window."""

import builtins
import signal
import socket
import sys

from PySide6.QtCore import QSize, QSocketNotifier, Qt, QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from gd_desktop.document.io.resources import RESOURCE_DIRECTORY
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.ui.platform import preferences
from gd_desktop.ui.platform.exception_dialog import ExceptionDialogHook
from gd_desktop.ui.shell.main_window import GEOMETRY_KEY, MainWindow
from gd_desktop.ui.state.garbage_collection import GuiThreadGarbageCollector

# Bounds the GUI thread's wait for the GIL, 5 ms by default, which it requests after every Qt call.
_GIL_SWITCH_SECONDS = 1e-4


def get_application() -> QApplication:
    app = QApplication.instance() or QApplication(sys.argv[:1])
    assert isinstance(app, QApplication)
    app.setApplicationName("GD Desktop")
    app.setOrganizationName("GD Desktop")
    app.setStyle("Fusion")
    font = app.font()
    font.setPixelSize(13)
    app.setFont(font)
    sys.setswitchinterval(_GIL_SWITCH_SECONDS)
    # PySide reads and keeps the source of every later import, looking for features we do not use.
    builtins.__import__ = getattr(builtins, "__orig_import__", builtins.__import__)
    return app


def open_window(experiment: Experiment, language: str | None = None) -> MainWindow:
    app = get_application()
    window = MainWindow(experiment, language or preferences.get_language())
    GuiThreadGarbageCollector(window.session)
    if not window.restoreGeometry(preferences.get_bytes(GEOMETRY_KEY)):
        screen_size = window.screen().availableSize()
        window.resize(screen_size.boundedTo((screen_size * 0.85).expandedTo(QSize(1280, 720))))
        if window.height() == screen_size.height():  # no space is left for the title bar
            window.setWindowState(Qt.WindowState.WindowMaximized)
    window.show()
    app.setWindowIcon(QIcon(str(RESOURCE_DIRECTORY / "icons" / "app.svg")))
    QTimer.singleShot(0, window, window.session.start)
    return window


def run_event_loop(window: MainWindow) -> int:
    """Run the event loop for `window` until the application quits, and return the exit code."""
    sys.excepthook = ExceptionDialogHook(window)
    QTimer.singleShot(0, window, window.documents.offer_recovery)
    # Python runs a signal handler only between bytecodes, so a signal must wake Qt's loop.
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    with receiver, sender:
        notifier = QSocketNotifier(receiver.fileno(), QSocketNotifier.Type.Read)
        notifier.activated.connect(lambda: receiver.recv(1))
        previous_descriptor = signal.set_wakeup_fd(sender.fileno())
        try:
            return QApplication.exec()
        finally:
            signal.set_wakeup_fd(previous_descriptor)
            notifier.setEnabled(False)
