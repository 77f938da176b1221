"""pyqtgraph's axis, with sparse ticks, Unicode minus signs and an HTML-escaped title."""

import html
import math
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPen

from gd_desktop.core.common.number_format import format_number, round_up_to_125
from gd_desktop.ui.platform.theme import Theme

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class Axis(pg.AxisItem):  # type: ignore[misc]
    def __init__(self, side: str) -> None:
        self.is_log = self.is_integer = False
        """A log axis receives log₁₀ of its values. An integer axis has ticks only at integers."""
        self._style_key: tuple[Any, ...] = ()
        self._scale = 1.0
        self._layout_key: object = None
        self._lines: list[QLineF] = []
        self._labels: list[tuple[QPointF, str]] = []
        super().__init__(side, maxTickLength=4)
        self.setFlag(self.GraphicsItemFlag.ItemUsesExtendedStyleOption)
        self.enableAutoSIPrefix(False)
        self.setStyle(hideOverlappingLabels=12)

    def configure(
        self, theme: Theme, title: str, is_log: bool = False, is_integer: bool = False
    ) -> None:
        if self._style_key == (style_key := (theme, title, is_log, is_integer)):
            return
        self._style_key, self._scale = style_key, theme.scale
        self.is_log, self.is_integer = is_log, is_integer
        self.update()
        self.label.setFont(theme.create_font(12))
        self.setLabel(html.escape(title[:70]), color=theme.muted)
        if self.orientation == "left":
            self.setWidth(round((68 if title else 52) * theme.scale))
        else:
            self.setHeight(round((38 if title else 22) * theme.scale))

    def resizeEvent(self, event: Any = None) -> None:
        super().resizeEvent(event)
        if self.label and self.orientation == "bottom":
            self.label.moveBy(0, -2)  # otherwise the plot's edge clips underscores

    def paint(self, painter: QPainter, option: Any, widget: Any = None) -> None:
        """Paint cached ticks. pyqtgraph's version tries several label sets, taking milliseconds."""
        if not self._style_key:
            return
        if self._layout_key != (key := (self._style_key, *self.range, self.size())):
            self._layout_key = key
            self._update_layout()
        theme = self._style_key[0]
        painter.setPen(QPen(QColor(theme.border), 1))
        painter.drawLines(self._lines)
        exposed = option.exposedRect
        if min(exposed.width(), exposed.height()) > 6:  # a plot repaint exposes only our edge
            painter.setFont(theme.create_font(12))
            painter.setPen(QColor(theme.muted))
            for position, text in self._labels:
                painter.drawText(position, text)

    def _update_layout(self) -> None:
        (low, high), (width, height) = self.range, self.size().toTuple()
        is_vertical = self.orientation == "left"
        metrics = QFontMetricsF(self._style_key[0].create_font(12))
        length = height if is_vertical else width
        spine = (width - 1, 0, width - 1, height) if is_vertical else (0, 0.5, width, 0.5)
        self._lines, self._labels = [QLineF(*spine)], []
        for spacing, ticks in self.tickValues(low, high, length):
            for tick, text in zip(ticks, self.tickStrings(ticks, 1, spacing), strict=True):
                offset = length * (tick - low) / (high - low)
                x, y, text_width = offset, height - offset, metrics.horizontalAdvance(text)
                if is_vertical:
                    self._lines.append(QLineF(width - 4, y, width - 1, y))
                    baseline = y + metrics.capHeight() / 2
                    self._labels.append((QPointF(width - 8 - text_width, baseline), text))
                elif x + text_width / 2 < width + 8:
                    self._lines.append(QLineF(x, 0, x, 4))
                    self._labels.append((QPointF(x - text_width / 2, 5 + metrics.ascent()), text))

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        if not 0 < high - low < math.inf:
            return []
        tick_count = max(2.0, size / ((32 if self.orientation == "left" else 56) * self._scale))
        is_narrow_log = self.is_log and high - low < 1.5 and high < 308
        if is_narrow_log:
            low, high = 10**low, 10**high
        step = round_up_to_125(max((high - low) / tick_count, 1e-300))
        if self.is_integer or (self.is_log and not is_narrow_log):
            step = max(step, 1.0)
        ticks = [step * k for k in range(math.ceil(low / step), math.floor(high / step) + 1)]
        return [(step, [math.log10(x) for x in ticks if x > 0] if is_narrow_log else ticks)]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        if self.is_log and all(value % 1 == 0 for value in values):
            return [_format_power_of_ten(int(value)) for value in values]
        values = [10**value for value in values] if self.is_log else values
        decimal = [format_number(value, 10) for value in values]
        scientific = list(map(_format_scientific, values))
        is_long = max(map(len, decimal), default=0) > max([6, *map(len, scientific)])
        return scientific if is_long or any("e" in text for text in decimal) else decimal


def _format_power_of_ten(power: int) -> str:
    is_short = -2 <= power <= 3
    return format_number(10.0**power) if is_short else "10" + str(power).translate(_SUPERSCRIPTS)


def _format_scientific(value: float) -> str:
    mantissa, _, exponent = f"{value:.9e}".partition("e")
    return f"{format_number(float(mantissa), 10)}e{format_number(int(exponent))}" if value else "0"
