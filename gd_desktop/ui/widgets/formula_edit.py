"""A text field for a formula, which underlines the span of a `FormulaError`."""

from collections.abc import Callable

from PySide6.QtCore import QPointF
from PySide6.QtGui import QColor, QFontDatabase, QPainter, QPaintEvent, QPen

from gd_desktop.core.formula.errors import FormulaError
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.widgets.line_edits import ValidatedLineEdit


class FormulaEdit(ValidatedLineEdit):
    def __init__(
        self, session: Session, name: str, change: Callable[[Experiment, str], Experiment]
    ) -> None:
        super().__init__(session, name, change)
        font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        font.setPixelSize(16)
        self.setFont(font)
        self.setMinimumWidth(160)
        self.error_span: tuple[int, int] | None = None
        session.evaluation.evaluated.connect(self._sync_error_span)

    def _sync_error_span(self) -> None:
        refusal = self._session.evaluation.refusal
        span = (refusal.start, refusal.end) if isinstance(refusal, FormulaError) else None
        if span != self.error_span:
            self.error_span = span
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.error_span or not self.text():
            return
        advance, text = self.fontMetrics().horizontalAdvance, self.text()
        origin = self.cursorRect().center().x() - advance(text[: self.cursorPosition()])
        left, right = (origin + advance(text[:index]) for index in self.error_span)
        left, right = max(left, 4), min(max(right, left + 10), self.width() - 4)
        baseline = self.height() - 5
        wave = [QPointF(x, baseline + (x - left) % 4 - 1) for x in range(left, right + 1, 2)]
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(self._session.evaluation.theme.bad), 1.5))
            painter.drawPolyline(wave)
