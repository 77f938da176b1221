"""The Code tab: the loop of the selected run's script, with the current line highlighted."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from textwrap import wrap
from typing import Any, NamedTuple

import numpy as np
from PySide6.QtCore import QEvent, QRectF, Qt
from PySide6.QtGui import QColor, QFontDatabase, QFontMetricsF, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from gd_desktop.core.common.messages import tr
from gd_desktop.core.common.number_format import format_vector
from gd_desktop.core.solver.loop import Solver
from gd_desktop.core.solver.result import StepRecord, TerminationStatus
from gd_desktop.document.export.loop_codegen import CodeLine, LineRole, build_loop_lines
from gd_desktop.ui.platform.theme import LIGHT, Theme
from gd_desktop.ui.state.evaluation import Evaluation
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.state.playback import Phase
from gd_desktop.ui.widgets.factories import create_column, create_scroll_area

_FONT_SIZE, _PADDING, _INDENT = 12, 7, 2
_PHASES = {
    LineRole.POSITION: Phase.POSITION,
    LineRole.GRADIENT: Phase.SLOPE,
    LineRole.TEST: Phase.TEST,
    LineRole.MOVE: Phase.MOVE,
}


class DisplayedLine(NamedTuple):
    line: CodeLine
    values: str
    is_highlighted: bool


class _TextRow(NamedTuple):
    text: str
    box: QRectF
    is_value: bool
    is_highlighted: bool


def _get_active_role(record: StepRecord, phase: Phase | None) -> LineRole | None:
    if phase not in (None, Phase.MOVE):
        return next(role for role in _PHASES if _PHASES[role] is phase)
    if record.stop:  # only convergence reaches `break`
        return LineRole.STOP if record.stop is TerminationStatus.CONVERGED else LineRole.POSITION
    return LineRole.MOVE


def _get_variables(frame: FrameState, role: LineRole) -> Mapping[str, Any]:
    record = frame.record
    if role is LineRole.MOVE:
        return {} if record.stop else {"lr": record.lr, **record.parts}
    if (rows := record.batch_rows) is None:
        rows = np.arange(min(frame.objective.row_count, 4))
    gradient = record.batch_gradient
    variables = {"step": record.step, "theta": record.theta, "g": gradient, "rows": rows}
    if record.is_tested:
        variables |= {"norm": record.gradient_norm, "eps": frame.run.solver.solver_config.eps}
    return variables


def _format_value(value: Any, digits: int) -> str:
    numbers = np.atleast_1d(value)[:4]
    is_integer = numbers.dtype.kind == "i"
    text = format_vector(numbers, 12 if is_integer else digits, max_count=3)
    return f"[{text.strip('()')}]" if np.ndim(value) else text


def _annotate_lines(frame: FrameState, lines: list[CodeLine]) -> Iterator[DisplayedLine]:
    phase = frame.phase if frame.step == frame.record.step else None
    active_role, digits = _get_active_role(frame.record, phase), min(max(frame.view.digits, 1), 17)
    for line in lines:
        variables: Mapping[str, Any] = {}
        role = line.role if line.displayed_variables else None
        if role and (phase is None or _PHASES[role] <= phase):
            variables = _get_variables(frame, role)
        names = (name for name in line.displayed_variables if name in variables)
        values = "  ".join(f"{name}: {_format_value(variables[name], digits)}" for name in names)
        yield DisplayedLine(line, values, line.role is active_role)


@lru_cache(maxsize=256)
def _wrap_line(text: str, columns: int) -> list[str]:
    return wrap(text, max(columns, 12), subsequent_indent="  ", break_on_hyphens=False)


class CodeListing(QWidget):
    """Paints the code. A row is reserved for each line's values, so the layout is stable."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName(tr("The loop as code"))
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.displayed_lines: list[DisplayedLine] = []
        self.theme = LIGHT
        self._rows: list[_TextRow] = []
        self._font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)

    def show_lines(self, lines: list[DisplayedLine], theme: Theme) -> None:
        if (lines, theme) != (self.displayed_lines, self.theme):
            self.displayed_lines, self.theme = lines, theme
            self._layout_rows()

    @property
    def highlight_rect(self) -> QRectF:
        boxes = [row.box for row in self._rows if row.is_highlighted] or [QRectF()]
        return boxes[0].united(boxes[-1])

    def _layout_rows(self) -> None:
        self._font.setPixelSize(round(_FONT_SIZE * self.theme.scale))
        char_width, height = QFontMetricsF(self._font).horizontalAdvance("0"), 16 * self.theme.scale
        self._rows, y = [], 4.0
        for line, values, is_highlighted in self.displayed_lines:
            left = _PADDING + line.depth * _INDENT * char_width
            text_width = self.width() - left - _PADDING
            texts = [(text, False) for text in _wrap_line(line.text, int(text_width / char_width))]
            for text, is_value in texts + [(values, True)] * bool(line.displayed_variables):
                x = left + _INDENT * char_width * is_value
                box = QRectF(x, y, self.width() - x - _PADDING, height)
                self._rows.append(_TextRow(text, box, is_value, is_highlighted))
                y += height
            y += 2 * self.theme.scale
        self.setMinimumHeight(int(y) + 2)
        self.update()

    def resizeEvent(self, event: QEvent) -> None:
        self._layout_rows()

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, value_font = self.theme, self.theme.create_font(_FONT_SIZE)
        exposed = QRectF(event.rect())
        with QPainter(self) as painter:
            painter.fillRect(exposed, QColor(theme.card))
            for text, box, is_value, is_highlighted in self._rows:
                if not box.intersects(exposed):
                    continue
                if is_highlighted:
                    band = QRectF(0, box.top(), self.width(), box.height() + 2 * theme.scale)
                    painter.fillRect(band, QColor(theme.highlight))
                    band.setWidth(3 * theme.scale)
                    painter.fillRect(band, QColor(theme.accent))
                painter.setFont(value_font if is_value else self._font)
                painter.setPen(QColor(theme.gradient if is_value else theme.text))
                if is_value:
                    right = Qt.TextElideMode.ElideRight
                    text = painter.fontMetrics().elidedText(text, right, int(box.width()))
                painter.drawText(box, Qt.AlignmentFlag.AlignVCenter, text)


class CodeCard(QWidget):
    def __init__(self, evaluation: Evaluation) -> None:
        super().__init__()
        self._evaluation = evaluation
        self._solver: Solver | None = None
        self._lines: list[CodeLine] = []
        self._scrolled_rect: object = None
        self.listing = CodeListing()
        self.scroll_area = create_scroll_area(self.listing)
        create_column(self, self.scroll_area)
        evaluation.frame_changed.connect(self._sync_listing)
        self.scroll_area.verticalScrollBar().rangeChanged.connect(self._scroll_to_highlight)

    def showEvent(self, event: QEvent) -> None:
        self._sync_listing()

    def _sync_listing(self) -> None:
        if not (self.isVisible() and (frame := self._evaluation.frame)):
            return
        if frame.run.solver is not self._solver:
            self._solver, self._lines = frame.run.solver, build_loop_lines(frame.run.solver)
        self.listing.show_lines(list(_annotate_lines(frame, self._lines)), frame.theme)
        if self.listing.highlight_rect != self._scrolled_rect:  # else keep the user's scrolling
            self._scroll_to_highlight()

    def _scroll_to_highlight(self) -> None:
        self._scrolled_rect = box = self.listing.highlight_rect
        for y in (box.top(), box.bottom()):
            self.scroll_area.ensureVisible(0, int(y), 0, 4)
