"""Converts LaTeX to SVG outlines. This takes tens of milliseconds, so run it on the worker."""

from dataclasses import dataclass, field
from functools import lru_cache
from xml.etree import ElementTree

from PySide6.QtCore import QByteArray, QRectF
from PySide6.QtGui import QPainter
from PySide6.QtSvg import QSvgRenderer

from gd_desktop.core.common.cancellation import check_cancelled

_FONT_SIZE = 20


@dataclass(frozen=True)
class TypesetMath:
    """A typeset formula. Lengths are in ems."""

    latex: str
    svg: str = field(repr=False)
    width: float
    height: float
    ascent: float

    def draw(self, painter: QPainter, x: float, baseline: float, size: float, color: str) -> None:
        rect = QRectF(x, baseline - self.ascent * size, self.width * size, self.height * size)
        _get_renderer(self, color).render(painter, rect)


@lru_cache(maxsize=256)
def typeset_latex(latex: str, inline: bool = False) -> TypesetMath:
    import ziamath

    check_cancelled()
    ziamath.config.svg2 = False  # QtSvg does not support <symbol>
    root = ziamath.Latex(latex, size=_FONT_SIZE, inline=inline).svgxml()
    _, top, width, height = map(float, root.attrib["viewBox"].split())
    svg = ElementTree.tostring(root, encoding="unicode")
    return TypesetMath(latex, svg, width / _FONT_SIZE, height / _FONT_SIZE, -top / _FONT_SIZE)


@lru_cache(maxsize=64)
def _get_renderer(math: TypesetMath, color: str) -> QSvgRenderer:
    return QSvgRenderer(QByteArray(math.svg.replace('"black"', f'"{color}"').encode()))
