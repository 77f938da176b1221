"""Widgets that show a lesson's text with math."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QPushButton, QSizePolicy, QWidget

from gd_desktop.document.lessons.markup import SpanStyle
from gd_desktop.ui.rendering.math_layout import Box, Font, Group, Layout, Math, Text, measure_text
from gd_desktop.ui.rendering.page_text import RichText, TextRun
from gd_desktop.ui.widgets.factories import create_column

_MATH_SCALE = 1.13  # the math font looks smaller than the UI font at equal size
_MIN_WIDTH = 40


def _split_words(runs: Iterable[TextRun], font: Font, color: str, width: float) -> list[Group]:
    """Return `runs` split only at spaces, so math keeps the comma or Korean particle after it."""
    words: list[list[Box]] = [[]]
    for style, text, math in runs:
        if math:
            box = Math(math, color, min(_MATH_SCALE * font.size, width / max(math.width, 1)))
            if style is SpanStyle.DISPLAY:  # padded to the full width, to take its own line
                indent = (width - box.extent.width) / 2
                words += [[Group([box], x_padding=indent, y_padding=0.25 * font.size)], []]
            else:
                words[-1].append(box)
            continue
        run_font = Font(font.size, is_bold=style is SpanStyle.BOLD)
        for token in re.findall("[^ ]+| ", text):
            if token == " ":
                words.append([])
            else:
                words[-1].append(Text(token, color, run_font))
    return [Group(boxes, gap=0) for boxes in words if boxes]


@lru_cache(maxsize=128)
def _build_layout(rich_text: RichText, font_size: int, color: str, width: int) -> Layout:
    font, width = Font(font_size), max(width, _MIN_WIDTH)
    paragraphs = (_split_words(runs, font, color, width) for runs in rich_text)
    return Layout(paragraphs, width, box_gap=measure_text(" ", font), paragraph_gap=0.4 * font_size)


class MathLabel(QWidget):
    """A word-wrapped label with inline and display math. It is hidden while empty."""

    def __init__(self) -> None:
        super().__init__()
        self._content: tuple[RichText, int, str] = ((), 14, "")
        policy = QSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)

    @property
    def text(self) -> str:
        return self.accessibleName()

    def set_rich_text(self, rich_text: RichText, font_size: int, color: str) -> None:
        self.setVisible(bool(rich_text))
        if (rich_text, font_size, color) != self._content:
            self._content = (rich_text, font_size, color)
            self.setAccessibleName("\n".join("".join(r.text for r in runs) for runs in rich_text))
            self.updateGeometry()
            self.update()

    def heightForWidth(self, width: int) -> int:
        return int(_build_layout(*self._content, width).height) + 1

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            _build_layout(*self._content, self.width()).paint(painter)


class MathButton(QPushButton):
    """A push button whose label is a `MathLabel`."""

    def __init__(self, on_click: Callable[[], object]) -> None:
        super().__init__()
        self.label = MathLabel()
        self.label.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        create_column(self, self.label).setContentsMargins(8, 3, 8, 3)
        self.setSizePolicy(self.label.sizePolicy())
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.clicked.connect(lambda: on_click())

    def minimumSizeHint(self) -> QSize:
        return QSize(_MIN_WIDTH, 20)
