"""Draws in data coordinates on any paint device.

Points are in data coordinates. Widths, radii and offsets are in pixels at the theme's scale 1.
"""

import math
import threading
from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise
from operator import itemgetter
from typing import Any

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QImage, QPainter, QPen, QPolygonF

from gd_desktop.core.common.array_types import FloatArray, IndexArray
from gd_desktop.core.sampling.plane import Bounds2D
from gd_desktop.ui.platform.theme import Theme, with_alpha
from gd_desktop.ui.rendering import geometry
from gd_desktop.ui.rendering.geometry import build_arrow_segments, build_segments
from gd_desktop.ui.rendering.markers import get_marker_path

Color = str | QColor
Point = FloatArray | Sequence[float]

_MAX_SCALAR_POINTS = 6  # up to this count, plain Python is faster than NumPy
# Total stroke lengths in pixels that keep a frame fast. Longer lines are thinned, then decimated.
_MAX_WIDE_STROKE_LENGTH = 40_000
_MAX_THIN_STROKE_LENGTH = 300_000


@lru_cache(maxsize=256)
def _get_pen(color_key: str | int, width: float, dashed: bool) -> QPen:
    color = QColor(color_key) if isinstance(color_key, str) else QColor.fromRgba(color_key)
    # Square ends overlap, which hides the seams between a wide line's segments.
    is_seamless = width > 1 and not dashed and color.alpha() == 255
    cap = Qt.PenCapStyle.SquareCap if is_seamless else Qt.PenCapStyle.FlatCap
    return QPen(color, width, Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine, cap)


@lru_cache(maxsize=4)
def _get_line_buffer(thread_id: int) -> Any:
    """Return the reusable QLineF array of `thread_id`."""
    from pyqtgraph.Qt.internals import PrimitiveArray  # deferred: it slows startup

    return PrimitiveArray(QLineF, 4)


class ViewportTransform:
    """Converts between the data coordinates of `bounds` and the pixels of a viewport of `size`."""

    def __init__(self, bounds: Bounds2D, size: QSizeF) -> None:
        self.bounds, self.width, self.height = bounds, size.width(), size.height()
        self.rect = QRectF(QPointF(), size)
        self._top_left: FloatArray = np.array([bounds.left, bounds.top])
        spans = bounds.right - bounds.left, bounds.bottom - bounds.top
        self._scale_factors = float(self.width / spans[0]), float(self.height / spans[1])
        self.pixels_per_unit: FloatArray = np.array(self._scale_factors)

    def to_pixels(self, points: Point | Sequence[Point]) -> FloatArray:
        pixels: FloatArray = (np.asarray(points) - self._top_left) * self.pixels_per_unit
        return pixels

    def from_pixels(self, pixels: Point | Sequence[Point]) -> FloatArray:
        points: FloatArray = np.asarray(pixels) / self.pixels_per_unit + self._top_left
        return points

    def point_to_pixel(self, point: Point) -> tuple[float, float]:
        """Return the pixel coordinates of one `point`, without NumPy's overhead."""
        x_scale, y_scale = self._scale_factors
        x, y = point.tolist() if isinstance(point, np.ndarray) else map(float, point)
        return (x - self.bounds.left) * x_scale, (y - self.bounds.top) * y_scale

    def measure_pixel_length(self, vector: FloatArray) -> float:
        return math.hypot(*(vector * self.pixels_per_unit))

    def is_visible(self, point: Point, margin: float = 0) -> bool:
        return self._contains_pixel(*self.point_to_pixel(point), margin)

    def _contains_pixel(self, x: float, y: float, margin: float) -> bool:
        return -margin <= x <= self.width + margin and -margin <= y <= self.height + margin


class RenderMode(Enum):
    SCREEN = auto()
    VIDEO = auto()
    """Cached like the screen, but without hints about the mouse."""
    STILL = auto()
    """Uncached, so that lines and text stay vector graphics."""


class Canvas(ViewportTransform):
    def __init__(
        self,
        painter: QPainter,
        bounds: Bounds2D,
        size: QSizeF,
        theme: Theme,
        mode: RenderMode = RenderMode.SCREEN,
    ) -> None:
        super().__init__(bounds, size)
        self.painter, self.theme, self.scale, self.mode = painter, theme, theme.scale, mode
        self._occupied: list[QRectF] = []
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def get_pen(self, color: Color, width: float, *, dashed: bool = False) -> QPen:
        key = color if isinstance(color, str) else color.rgba()
        return QPen(_get_pen(key, width * self.scale, dashed))

    def draw_polyline(
        self, points: Point | Sequence[Point], color: Color, width: float = 1, dashed: bool = False
    ) -> None:
        """Draw a polyline through `points`, with a gap at each NaN."""
        points, pen = np.asarray(points), self.get_pen(color, width, dashed=dashed)
        if len(points) <= _MAX_SCALAR_POINTS:
            self._draw_short_polyline(list(map(self.point_to_pixel, points)), pen)
        else:
            self._draw_pixel_segments(build_segments(self.to_pixels(points)), pen, deduplicate=True)

    def _draw_short_polyline(self, pixels: list[tuple[float, float]], pen: QPen) -> None:
        if all(self._contains_pixel(x, y, 1000) for x, y in pixels):
            self.painter.setPen(pen)
            for start, end in pairwise(pixels):
                self.painter.drawLine(QLineF(*start, *end))
        else:
            self._draw_pixel_segments(build_segments(np.array(pixels)), pen)

    def draw_segments(self, endpoints: FloatArray, color: Color, width: float = 1) -> None:
        self._draw_pixel_segments(self.to_pixels(endpoints), self.get_pen(color, width))

    def draw_segment_groups(
        self, endpoints: FloatArray, group_ids: IndexArray, get_pen: Callable[[int], QPen]
    ) -> None:
        """Draw unclipped segments in ascending order of `group_ids`, with `get_pen(group_id)`."""
        pixels = self.to_pixels(endpoints[np.argsort(group_ids, kind="stable")])
        start = 0
        for group_id, count in enumerate(np.bincount(group_ids).tolist()):
            if count:
                self._stroke(pixels[start : start + count], get_pen(group_id))
                start += count

    def _draw_pixel_segments(
        self, segments: FloatArray, pen: QPen, deduplicate: bool = False
    ) -> None:
        # Qt strokes separate lines many times faster than one wide polyline.
        segments = geometry.clip_segments(segments, self.width, self.height)
        if deduplicate and len(segments) > 100 and geometry.sum_lengths(segments) > 1e4:
            segments = geometry.deduplicate_segments(segments)
            stroke_length = geometry.sum_lengths(segments)
            if stroke_length > _MAX_WIDE_STROKE_LENGTH:  # a thin pen is clearer and far faster
                pen = QPen(pen.color(), 1)
                segments = segments[:: 1 + int(stroke_length / _MAX_THIN_STROKE_LENGTH)]
        if len(segments):
            self._stroke(segments, pen)

    def _stroke(self, segments: FloatArray, pen: QPen) -> None:
        lines = _get_line_buffer(threading.get_ident())
        lines.resize(len(segments))
        lines.ndarray()[:] = segments.reshape(-1, 4)
        self.painter.setPen(pen)
        self.painter.drawLines(*lines.drawargs())

    def draw_arrows(
        self, tails: FloatArray, tips: FloatArray, color: Color, width: float = 1
    ) -> None:
        """Draw open-headed arrows from `tails` to `tips` in one batch."""
        segments = build_arrow_segments(self.to_pixels(tails), self.to_pixels(tips), 5 * self.scale)
        self._draw_pixel_segments(segments, self.get_pen(color, width))

    def draw_arrow(self, tail: Point, tip: Point, color: Color, width: float = 2.2) -> None:
        start, end = complex(*self.point_to_pixel(tail)), complex(*self.point_to_pixel(tip))
        length = math.hypot((end - start).real, (end - start).imag)
        if not 2 < length < math.inf:
            return
        head = (start - end) * (min((5 + 2.4 * width) * self.scale, 0.7 * length) / length)
        shaft = [(z.real, z.imag) for z in (start, end + 0.8 * head)]
        self._draw_short_polyline(shaft, self.get_pen(color, width))
        if self.is_visible(tip, margin=20):
            corners = (end, end + head * (1 + 0.42j), end + head * (1 - 0.42j))
            self.painter.setPen(Qt.PenStyle.NoPen)
            self.painter.setBrush(QColor(color))
            self.painter.drawPolygon(QPolygonF([QPointF(z.real, z.imag) for z in corners]))

    def draw_dots(self, points: FloatArray, color: Color, radius: float) -> None:
        pixels = self.to_pixels(points)
        pixels = pixels[((pixels > -9) & (pixels < (self.width + 9, self.height + 9))).all(axis=1)]
        self.painter.setPen(Qt.PenStyle.NoPen)
        self.painter.setBrush(QColor(color))
        radius *= self.scale
        for x, y in pixels.tolist():
            self.painter.drawEllipse(QPointF(x, y), radius, radius)

    def draw_marker(
        self,
        point: Point,
        shape: int,
        fill: Color | None,
        radius: float = 6,
        edge: Color | None = None,
    ) -> None:
        x, y = self.point_to_pixel(point)
        if not self._contains_pixel(x, y, margin=20):
            return
        self.painter.setPen(self.get_pen(edge or self.theme.card, 1.4 if radius > 4 else 0.8))
        self.painter.setBrush(QColor(fill) if fill else Qt.BrushStyle.NoBrush)
        self.painter.drawPath(get_marker_path(shape, radius * self.scale).translated(x, y))

    def draw_image(self, image: QImage, bounds: Bounds2D) -> None:
        corners = self.to_pixels([(bounds.left, bounds.top), (bounds.right, bounds.bottom)])
        if np.abs(corners).max() < 1e5:
            self.painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            self.painter.drawImage(QRectF(QPointF(*corners[0]), QPointF(*corners[1])), image)

    def draw_label(
        self, point: Point, text: str, color: Color, towards: Point = (0, -1), gap: float = 8
    ) -> None:
        """Draw `text` beside `point`, in the pixel direction `towards` unless that is occupied."""
        if not self.is_visible(point):
            return
        metrics = QFontMetricsF(self.theme.create_font(13))
        width, height = metrics.horizontalAdvance(text) + 8, metrics.height() + 2
        x, y = self.point_to_pixel(point)
        angle, gap = math.atan2(towards[1], towards[0]), gap * self.scale
        candidates: list[tuple[float, QRectF]] = []
        for rotation in (0, 1, -1, 2, -2, 3):
            left = x + math.cos(angle + rotation) * (gap + width / 2) - width / 2
            top = y + math.sin(angle + rotation) * (gap + height / 2) - height / 2
            left, top = min(left, self.width - width - 2), min(top, self.height - height - 2)
            rect = QRectF(max(left, 2), max(top, 2), width, height)
            overlaps = map(rect.intersected, self._occupied)
            candidates.append((sum(part.width() * part.height() for part in overlaps), rect))
            if not candidates[-1][0]:
                break
        self._draw_text_box(min(candidates, key=itemgetter(0))[1], text, color)

    def draw_caption(self, text: str, color: Color | None = None, *, right: bool = False) -> None:
        """Draw `text` in the top left or `right` corner, elided to about two lines."""
        metrics, max_width = QFontMetricsF(self.theme.create_font(13)), self.width - 24
        text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, 2 * max_width)
        flags = Qt.TextFlag.TextWordWrap
        size = metrics.boundingRect(QRectF(0, 0, max_width, self.height), flags, text).size()
        rect = QRectF(6, 6, size.width() + 12, size.height() + 4)
        if right:
            rect.moveRight(self.width - 6)
        while any(map(rect.intersects, self._occupied)) and rect.top() < self.height / 3:
            rect.translate(0, rect.height() + 2)
        self._draw_text_box(rect, text, color or self.theme.text, flags)

    def reserve_area(self, point: Point, radius: float = 8) -> None:
        """Reserve `radius` pixels around `point`, so that later labels avoid it."""
        (x, y), radius = self.point_to_pixel(point), radius * self.scale
        self._occupied.append(QRectF(x - radius, y - radius, 2 * radius, 2 * radius))

    def _draw_text_box(
        self, rect: QRectF, text: str, color: Color, flags: int = Qt.TextFlag.TextSingleLine
    ) -> None:
        self._occupied.append(rect)
        painter = self.painter
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(with_alpha(self.theme.card, 0.82))
        painter.drawRoundedRect(rect, 4, 4)
        painter.setFont(self.theme.create_font(13))
        painter.setPen(QColor(color))
        painter.drawText(rect, Qt.AlignmentFlag.AlignCenter | flags, text)
