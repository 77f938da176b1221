"""The legend in a corner of a plot."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from PySide6.QtCore import QPointF, QSizeF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPixmap

from gd_desktop.core.sampling.plane import Bounds2D
from gd_desktop.ui.platform.theme import Theme, with_alpha
from gd_desktop.ui.rendering.canvas import Canvas, RenderMode

_SYMBOL_WIDTHS = {"none": 0, "arrow": 24, "line": 22, "thin": 22, "dashes": 22}


class LegendEntry(NamedTuple):
    symbol: Literal["arrow", "line", "thin", "dashes", "none"] | int
    """The symbol beside the text: a line style, or a marker's shape number."""
    color: str
    text: str


def paint_legend(canvas: Canvas, entries: Sequence[LegendEntry], top_right: bool = False) -> None:
    legend = _get_legend(tuple(entries), canvas.theme, int(canvas.width) - 24)
    width, height = legend.size.width(), legend.size.height()
    if not entries or height > canvas.height / 3 + 6:
        return
    left, top = (canvas.width - width - 2, 0) if top_right else (5, canvas.height - height - 5)
    painter = canvas.painter
    painter.save()
    painter.translate(left, top)
    if canvas.mode is RenderMode.STILL:
        legend.paint(painter)
    else:
        painter.drawPixmap(0, 0, _render_pixmap(legend, painter.device().devicePixelRatioF()))
    painter.restore()


class _Legend:
    def __init__(self, entries: Sequence[LegendEntry], theme: Theme, max_width: float) -> None:
        self.theme, self.metrics = theme, QFontMetricsF(theme.create_font(12))
        self.positions: list[tuple[LegendEntry, float, float, float]] = []
        x = y = right = 0.0
        for entry in entries:
            symbol_width = _SYMBOL_WIDTHS.get(str(entry.symbol), 15) * theme.scale
            width = symbol_width + self.metrics.horizontalAdvance(entry.text)
            if x and x + width > max_width:
                x, y = 0.0, y + self.metrics.height()
            self.positions.append((entry, 7 + x, 3 + y, symbol_width))
            right = max(right, x + width)
            x += width + 12 * theme.scale
        self.size = QSizeF(math.ceil(right + 14), math.ceil(y + self.metrics.height() + 6))

    def paint(self, painter: QPainter) -> None:
        pixel_bounds = Bounds2D(0, self.size.width(), self.size.height(), 0)
        canvas, theme = Canvas(painter, pixel_bounds, self.size, self.theme), self.theme
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(with_alpha(theme.card, 0.86))
        painter.drawRoundedRect(canvas.rect, 5, 5)
        painter.setFont(theme.create_font(12))
        for entry, left, top, symbol_width in self.positions:
            center_y, length = top + self.metrics.height() / 2, symbol_width - 5 * theme.scale
            endpoints = [(left, center_y), (left + length, center_y)]
            if entry.symbol == "arrow":
                canvas.draw_arrow(endpoints[0], endpoints[1], entry.color, 1.4)
            elif isinstance(entry.symbol, int):
                center = (left + length / 2, center_y)
                canvas.draw_marker(center, entry.symbol, entry.color, 4.5, entry.color)
            elif entry.symbol == "thin":
                canvas.draw_polyline(endpoints, with_alpha(entry.color, 0.5))
            elif entry.symbol != "none":
                canvas.draw_polyline(endpoints, entry.color, 1.6, dashed=entry.symbol == "dashes")
            painter.setPen(QColor(theme.muted))
            painter.drawText(QPointF(left + symbol_width, top + self.metrics.ascent()), entry.text)


_get_legend = lru_cache(maxsize=16)(_Legend)


@lru_cache(maxsize=16)
def _render_pixmap(legend: _Legend, pixel_ratio: float) -> QPixmap:
    pixmap = QPixmap((legend.size * pixel_ratio).toSize())
    pixmap.setDevicePixelRatio(pixel_ratio)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        legend.paint(painter)
    return pixmap
