"""Defers a window's repaint, which Qt would do synchronously for each plot whose axes change."""

from PySide6.QtCore import QCoreApplication, QEvent, QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

# Bounds the depth of the widget tree. A size change climbs one level per round of layout requests.
_MAX_LAYOUT_DEPTH = 12


class RepaintScheduler(QObject):
    about_to_paint = Signal()
    painted = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._window: QWidget | None = None
        self._is_painting = False
        self._paint_timer = QTimer(self, singleShot=True, interval=0)
        self._paint_timer.timeout.connect(self._paint_window)

    def attach_to_window(self, window: QWidget) -> None:
        self._window = window
        window.installEventFilter(self)

    @property
    def is_paint_pending(self) -> bool:
        return self._paint_timer.isActive()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.UpdateRequest or self._is_painting:
            return False
        if not self.is_paint_pending:
            self._paint_timer.start()
            self.about_to_paint.emit()
        return True

    def _paint_window(self) -> None:
        assert self._window
        self.about_to_paint.emit()
        for _ in range(_MAX_LAYOUT_DEPTH):  # or longer text is clipped for one frame
            QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
        self._is_painting = True
        try:
            QCoreApplication.sendEvent(self._window, QEvent(QEvent.Type.UpdateRequest))
        finally:
            self._is_painting = False
        self.painted.emit()
