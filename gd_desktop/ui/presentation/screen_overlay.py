"""A widget over the window that blanks it, or dims it except around the pointer."""

from PySide6.QtCore import QPoint, QPointF, QRect, Qt, QTimer
from PySide6.QtGui import QColor, QCursor, QPainter, QPainterPath, QPaintEvent
from PySide6.QtWidgets import QWidget

_SPOTLIGHT_RADIUS = 0.13  # as a fraction of the window's height
_DIM_COLOR = QColor(0, 0, 0, 150)


class ScreenOverlay(QWidget):
    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.is_blank = self.has_spotlight = False
        self._center = QPoint()
        self.setCursor(Qt.CursorShape.BlankCursor)
        # Polled, because a widget that is transparent for mouse events receives none.
        self._poll_timer = QTimer(self, interval=16)
        self._poll_timer.timeout.connect(self._update_center)
        self.hide()

    def set_mode(self, *, is_blank: bool, has_spotlight: bool) -> None:
        self.is_blank, self.has_spotlight = is_blank, has_spotlight
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents, not is_blank)
        self.setGeometry(self.window().rect())
        self.setVisible(is_blank or has_spotlight)
        self.raise_()
        self._poll_timer.start() if has_spotlight and not is_blank else self._poll_timer.stop()
        self._update_center()
        self.update()

    def _get_spotlight_rect(self) -> QRect:
        radius = round(_SPOTLIGHT_RADIUS * self.height())
        return QRect(self._center, self._center).adjusted(-radius, -radius, radius, radius)

    def _update_center(self) -> None:
        if (center := self.mapFromGlobal(QCursor.pos())) != self._center:
            old_rect, self._center = self._get_spotlight_rect(), center
            self.update(old_rect.united(self._get_spotlight_rect()))

    def paintEvent(self, event: QPaintEvent) -> None:
        path = QPainterPath()
        path.addRect(self.rect())
        if not self.is_blank:
            radius = self._get_spotlight_rect().width() / 2 - 2
            path.addEllipse(QPointF(self._center), radius, radius)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillPath(path, QColor("black") if self.is_blank else _DIM_COLOR)
