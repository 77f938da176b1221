"""Measures, wraps and paints text with math, for lesson pages and equation panels.

Lengths are in pixels. The boxes on a line share a baseline.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from PySide6.QtCore import QLineF, QPointF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPen, QPolygonF

from gd_desktop.ui.platform.theme import LIGHT
from gd_desktop.ui.rendering.inline_math import draw_math, measure_math
from gd_desktop.ui.rendering.markers import get_marker_path
from gd_desktop.ui.rendering.typesetting import TypesetMath

_MATH_SIZE = 17
_MATH_AXIS = 0.26 * _MATH_SIZE  # height of an equals sign above the baseline
# In ems. Fixed, so that line spacing does not depend on the glyphs or on a fallback font.
_TEXT_ASCENT, _TEXT_DESCENT = 1.05, 0.38
_MATH_ASCENT, _MATH_DESCENT = 0.85, 0.33
_COLUMN_GAP, _ROW_GAP = 16, 2


class Extent(NamedTuple):
    width: float
    ascent: float
    descent: float


class Font(NamedTuple):
    size: int
    is_bold: bool = False
    is_scalable: bool = False
    """Disables horizontal hinting, so that widths stay valid under a scaled painter."""


_CAPTION_FONT = Font(13, is_scalable=True)


class Box(ABC):
    """An immutable layout element. `str(box)` is its text for screen readers."""

    @cached_property
    def extent(self) -> Extent:
        return self.measure()

    @abstractmethod
    def measure(self) -> Extent: ...

    @abstractmethod
    def paint(self, painter: QPainter, x: float, baseline: float) -> None: ...


Paragraph = Sequence[Box]


@dataclass(frozen=True)
class Text(Box):
    text: str
    color: str
    font: Font = _CAPTION_FONT

    def __str__(self) -> str:
        return self.text

    def measure(self) -> Extent:
        size = self.font.size
        return Extent(measure_text(self.text, self.font), _TEXT_ASCENT * size, _TEXT_DESCENT * size)

    def paint(self, painter: QPainter, x: float, baseline: float) -> None:
        painter.setFont(_get_qfont(self.font))
        painter.setPen(QColor(self.color))
        painter.drawText(QPointF(x, baseline), self.text)


@dataclass(frozen=True)
class Math(Box):
    """Typeset LaTeX, or a string in the markup of `inline_math`."""

    content: TypesetMath | str
    color: str
    size: float = _MATH_SIZE

    def __str__(self) -> str:
        return self.content if isinstance(self.content, str) else self.content.latex

    def measure(self) -> Extent:
        math, size = self.content, self.size
        if isinstance(math, str):
            width = measure_math(math, round(size))
            return Extent(width, _MATH_ASCENT * size, _MATH_DESCENT * size)
        descent = max(math.height - math.ascent, _MATH_DESCENT)
        return Extent(math.width * size, max(math.ascent, _MATH_ASCENT) * size, descent * size)

    def paint(self, painter: QPainter, x: float, baseline: float) -> None:
        if isinstance(self.content, str):
            painter.setPen(QColor(self.color))
            draw_math(painter, x, baseline, self.content, round(self.size))
        else:
            self.content.draw(painter, x, baseline, self.size, self.color)


@dataclass(frozen=True)
class Marker(Box):
    shape: int
    color: str

    def __str__(self) -> str:
        return ""

    def measure(self) -> Extent:
        return _center_on_math_axis(12, 16)

    def paint(self, painter: QPainter, x: float, baseline: float) -> None:
        path = get_marker_path(self.shape, 5).translated(x + 6, baseline - _MATH_AXIS)
        painter.fillPath(path, QColor(self.color))


@dataclass(frozen=True)
class Fraction(Box):
    numerator: str
    denominator: str
    color: str

    def __str__(self) -> str:
        return f"({self.numerator}) / ({self.denominator})"

    def measure(self) -> Extent:
        width = max(measure_math(text, _MATH_SIZE) for text in (self.numerator, self.denominator))
        return _center_on_math_axis(width + 4, 42)

    def paint(self, painter: QPainter, x: float, baseline: float) -> None:
        width, axis = self.extent.width, baseline - _MATH_AXIS
        painter.setPen(QPen(QColor(self.color), 1))
        for text, y_offset in ((self.numerator, -11), (self.denominator, 11)):
            indent = (width - measure_math(text, _MATH_SIZE)) / 2
            draw_math(painter, x + indent, baseline + y_offset, text, _MATH_SIZE)
        painter.drawLine(QLineF(x, axis, x + width, axis))


@dataclass(frozen=True)
class Group(Box):
    """Boxes that are never split across lines."""

    boxes: Sequence[Box]
    gap: float = 5
    x_padding: float = 0
    y_padding: float = 0

    def __str__(self) -> str:
        return " ".join(filter(None, map(str, self.boxes)))

    def measure(self) -> Extent:
        widths, ascents, descents = zip(*(box.extent for box in self.boxes), strict=True)
        width = sum(widths) + self.gap * (len(widths) - 1) + 2 * self.x_padding
        return Extent(width, max(ascents) + self.y_padding, max(descents) + self.y_padding)

    def paint(self, painter: QPainter, x: float, baseline: float) -> None:
        for box in self.boxes:
            box.paint(painter, x + self.x_padding, baseline)
            x += box.extent.width + self.gap


@dataclass(frozen=True)
class Grid(Box):
    """A matrix with centered cells if `bracket_color` is set, or else a left-aligned table."""

    cells: Sequence[Sequence[Box]]
    bracket_color: str = ""

    def __str__(self) -> str:
        return "[" + "; ".join(", ".join(map(str, row)) for row in self.cells) + "]"

    @cached_property
    def _column_widths(self) -> list[float]:
        columns = zip(*self.cells, strict=True)
        return [max(cell.extent.width for cell in column) + _COLUMN_GAP for column in columns]

    @cached_property
    def _row_extents(self) -> list[Extent]:
        return [Group(row).extent for row in self.cells]

    def measure(self) -> Extent:
        width = sum(self._column_widths) - (0 if self.bracket_color else _COLUMN_GAP)
        height = sum(row.ascent + row.descent + _ROW_GAP for row in self._row_extents)
        return _center_on_math_axis(width, height)

    def paint(self, painter: QPainter, x: float, baseline: float) -> None:
        y = top = baseline - self.extent.ascent
        for cells, row in zip(self.cells, self._row_extents, strict=True):
            left = x
            for cell, width in zip(cells, self._column_widths, strict=True):
                indent = (width - cell.extent.width) / 2 if self.bracket_color else 0
                cell.paint(painter, left + indent, y + row.ascent + _ROW_GAP / 2)
                left += width
            y += row.ascent + row.descent + _ROW_GAP
        if self.bracket_color:
            painter.setPen(QPen(QColor(self.bracket_color), 1.2))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            for edge, serif in ((x + 1, 5), (x + self.extent.width - 1, -5)):
                corners = ((edge + serif, top), (edge, top), (edge, y), (edge + serif, y))
                painter.drawPolyline(QPolygonF([QPointF(*corner) for corner in corners]))


class Layout:
    """`paragraphs` wrapped to `max_width`. Lines break between boxes, or at spaces in a `Text`."""

    def __init__(
        self,
        paragraphs: Iterable[Paragraph],
        max_width: float,
        *,
        box_gap: float,
        line_gap: float = 0,
        paragraph_gap: float = 0,
    ) -> None:
        self.positions: list[tuple[Box, float, float]] = []
        """Each box with its x and baseline."""
        self.width = self.height = top = 0.0
        for paragraph in paragraphs:
            for line in _break_lines(paragraph, max_width, box_gap):
                baseline = top + max(box.extent.ascent for box, _ in line)
                self.positions += [(box, x, baseline) for box, x in line]
                last_box, last_x = line[-1]
                self.width = max(self.width, last_x + last_box.extent.width)
                self.height = baseline + max(box.extent.descent for box, _ in line)
                top = self.height + line_gap
            top += paragraph_gap

    def paint(self, painter: QPainter) -> None:
        for box, x, baseline in self.positions:
            box.paint(painter, x, baseline)


def _break_lines(
    paragraph: Paragraph, max_width: float, gap: float
) -> Iterator[list[tuple[Box, float]]]:
    """Yield each line of `paragraph` as (box, x) pairs."""
    line: list[tuple[Box, float]] = []
    x = 0.0
    for box in paragraph:
        parts = [box]
        if isinstance(box, Text) and x + box.extent.width > max_width:
            parts = [replace(box, text=word) for word in re.split("(?<= )", box.text)]
        for part in parts:
            if line and x + part.extent.width > max_width:
                yield line
                line, x = [], 0.0
            line.append((part, x))
            x += part.extent.width
        x += gap
    if line:
        yield line


def _center_on_math_axis(width: float, height: float) -> Extent:
    return Extent(width, height / 2 + _MATH_AXIS, height / 2 - _MATH_AXIS)


@cache
def _get_qfont(font: Font) -> QFont:
    qfont = LIGHT.create_font(font.size, bold=font.is_bold)
    if font.is_scalable:
        qfont.setHintingPreference(QFont.HintingPreference.PreferVerticalHinting)
    return qfont


@lru_cache(maxsize=2048)
def measure_text(text: str, font: Font) -> float:
    """Return the advance width of `text` in `font`."""
    return QFontMetricsF(_get_qfont(font)).horizontalAdvance(text)
