"""Reports an uncaught exception in a dialog, and lets the application continue."""

import sys
import traceback
from types import TracebackType

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication, QMessageBox, QWidget

from gd_desktop import __version__
from gd_desktop.core.common.messages import tr


class ExceptionDialogHook:
    """A `sys.excepthook` that reports each raising location once."""

    def __init__(self, window: QWidget) -> None:
        self._window = window
        self._reported_locations: set[str] = set()
        self.message_box: QMessageBox | None = None

    def __call__(
        self, error_type: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        location = "".join(traceback.format_tb(trace)[-1:])
        if location in self._reported_locations or (
            self.message_box and self.message_box.isVisible()
        ):
            return
        self._reported_locations.add(location)
        details = f"GD Desktop {__version__}, {sys.platform}\n"
        details += "".join(traceback.format_exception(error_type, error, trace))
        QTimer.singleShot(0, self._window, lambda: self._show_dialog(details))  # not while painting

    def _show_dialog(self, details: str) -> None:
        self.message_box = box = QMessageBox(self._window)
        box.setIcon(QMessageBox.Icon.Warning)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setText(tr("Something went wrong inside GD Desktop. Your work is still here."))
        box.setDetailedText(details)
        box.addButton(QMessageBox.StandardButton.Ok)
        copy_button = box.addButton(tr("Copy details"), QMessageBox.ButtonRole.ActionRole)
        copy_button.clicked.connect(lambda: QApplication.clipboard().setText(details))
        box.open()
