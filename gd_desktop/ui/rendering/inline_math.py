"""Draws math that changes every frame as text: _{…} is a subscript and ^{…} a superscript."""

import re
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from importlib.util import find_spec
from itertools import batched, pairwise
from typing import NamedTuple
from unicodedata import combining

from PySide6.QtCore import QPointF
from PySide6.QtGui import QFont, QFontDatabase, QFontMetricsF, QPainter

_SCRIPT = re.compile(r"([_^])\{([^{}]*)\}")
_VARIABLES = re.compile(r"(?<![A-Za-z\d])(?:Xβ|[A-Za-z])(?![A-Za-z\u0302])|[βθμ]")
_ITALIC = str.maketrans(
    {chr(ord("A") + k): chr(0x1D434 + k) for k in range(26)}
    | {chr(ord("a") + k): chr(0x1D44E + k) for k in range(26)}
    | {"h": "ℎ", "β": "𝛽", "θ": "𝜃", "μ": "𝜇"}
)
_DIGITS_TO_ZERO = str.maketrans("123456789", "0" * 9)
_BASELINE_SHIFTS = {"": 0.0, "_": 0.22, "^": -0.38}
# Line-break opportunities, in order of preference.
_BREAK_PATTERNS = (r"(?<=,)   ", r" (?==)", r" (?=[+−] )", r"(?<=·)(?=\()", r" ")


class Span(NamedTuple):
    text: str
    font: QFont
    y_offset: float
    width: float


@cache
def _load_font_family() -> str:
    """Load ziamath's font and return its family, so that inline and typeset math match."""
    spec = find_spec("ziamath")
    assert spec and spec.submodule_search_locations
    path = f"{spec.submodule_search_locations[0]}/fonts/STIXTwoMath-Regular.ttf"
    return QFontDatabase.applicationFontFamilies(QFontDatabase.addApplicationFont(path))[0]


@cache
def _get_font(font_size: int) -> tuple[QFont, QFontMetricsF]:
    font = QFont(_load_font_family())
    font.setPixelSize(font_size)
    font.setKerning(False)  # so that widths add up
    font.setHintingPreference(QFont.HintingPreference.PreferVerticalHinting)
    return font, QFontMetricsF(font)


@lru_cache(maxsize=512)
def split_spans(text: str, font_size: int) -> tuple[Span, ...]:
    tokens = _SCRIPT.split(text)  # plain text, then (script, content, plain text) for each match
    runs = [("", tokens[0])]
    for script, content, plain_text in batched(tokens[1:], 3, strict=True):
        runs += [(script, content), ("", plain_text)]
    return tuple(_build_span(script, content, font_size) for script, content in runs if content)


@lru_cache(maxsize=512)
def _build_span(script: str, content: str, font_size: int) -> Span:
    content = _VARIABLES.sub(lambda match: match[0].translate(_ITALIC), content)
    size = round(font_size * 0.72) if script else font_size
    width = sum(map(_get_advance_function(size), content))
    return Span(content, _get_font(size)[0], _BASELINE_SHIFTS[script] * font_size, width)


@cache
def _get_advance_function(font_size: int) -> Callable[[str], float]:
    """Return a cached character-to-width function. Measuring each new string in Qt is slow."""
    metrics = _get_font(font_size)[1]
    return cache(lambda char: 0.0 if combining(char) else metrics.horizontalAdvance(char))


def measure_math(text: str, font_size: int) -> float:
    return sum([span.width for span in split_spans(text, font_size)])


def wrap_math(text: str, font_size: int, max_width: float) -> list[str]:
    """Return `text` wrapped to `max_width`. Digits have equal widths, so they share a cache key."""
    slices = _find_line_slices(text.translate(_DIGITS_TO_ZERO), font_size, max_width)
    return [text[line] for line in slices]


@lru_cache(maxsize=1024)
def _find_line_slices(text: str, font_size: int, max_width: float) -> list[slice]:
    slices, end = [], 0
    for line in _break_lines(text, font_size, max_width):
        start = text.index(line, end)
        slices.append(slice(start, end := start + len(line)))
    return slices


def _break_lines(text: str, font_size: int, max_width: float, level: int = 0) -> list[str]:
    if level == len(_BREAK_PATTERNS) or measure_math(text, font_size) <= max_width:
        return [text]
    lines: list[str] = []
    line_width = 0.0
    breaks = (match.start() for match in re.finditer(_BREAK_PATTERNS[level], text))
    for start, end in pairwise([0, *breaks, len(text)]):
        chunk = text[start:end]
        content = chunk.lstrip()
        width = measure_math(content, font_size)
        line_width += width + (len(chunk) - len(content)) * _get_advance_function(font_size)(" ")
        if lines and line_width <= max_width:
            lines[-1] += chunk
        elif content:
            lines += _break_lines(content, font_size, max_width, level + 1)
            line_width = measure_math(lines[-1], font_size)
    return lines


def draw_math(painter: QPainter, x: float, baseline: float, text: str, font_size: int) -> None:
    draw_math_lines(painter, [(x, baseline, text)], font_size)


def draw_math_lines(
    painter: QPainter, lines: Iterable[tuple[float, float, str]], font_size: int
) -> None:
    """Draw `lines` of (x, baseline, text). Scripts are batched, since changing font is slow."""
    positioned: list[tuple[QPointF, Span]] = []
    for x, baseline, text in lines:
        for span in split_spans(text, font_size):
            positioned.append((QPointF(x, baseline + span.y_offset), span))
            x += span.width
    font = None
    for position, span in sorted(positioned, key=lambda item: bool(item[1].y_offset)):
        if span.font is not font:
            painter.setFont(font := span.font)
        painter.drawText(position, span.text)
