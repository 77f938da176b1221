"""Paints the objective: its contours, its gradient field, or its curve."""

from functools import lru_cache

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QImage

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.number_format import round_up_to_125
from gd_desktop.core.sampling.contours import ContourMap
from gd_desktop.ui.platform.theme import Theme, with_alpha
from gd_desktop.ui.rendering.canvas import Canvas, ViewportTransform


@lru_cache(maxsize=8)
def get_colormap(theme: Theme) -> np.ndarray:
    """Return the colormap of `theme`: 256 RGBA rows, then a transparent one for NaN."""
    stops = np.array([QColor(color).toTuple() for color in theme.colormap])
    positions = np.linspace(0, 255, len(stops))
    table = np.column_stack([np.interp(range(256), positions, channel) for channel in stops.T])
    return np.vstack([table, np.zeros(4)]).round().astype(np.uint8)


def convert_to_qimage(rgba: np.ndarray) -> QImage:
    """Return a QImage of `rgba`, a (height, width, 4) byte array with its bottom row first."""
    rows = np.ascontiguousarray(rgba[::-1])
    image = QImage(rows.data, rows.shape[1], rows.shape[0], QImage.Format.Format_RGBA8888)
    if rows[..., 3].min() == 255:
        return image.convertToFormat(QImage.Format.Format_RGB32)
    return image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)


def paint_hatching(canvas: Canvas, rect: QRectF) -> None:
    brush = QBrush(with_alpha(canvas.theme.muted, 0.45), Qt.BrushStyle.BDiagPattern)
    canvas.painter.fillRect(rect, brush)


def paint_contours(canvas: Canvas, contours: ContourMap, opacity: float) -> None:
    """Paint `contours`, blended into the background if `opacity` is below 1."""
    is_undefined = np.isnan(contours.values)
    if is_undefined.any():
        paint_hatching(canvas, canvas.rect)
    color_indices = np.where(is_undefined, 256, contours.normalized_levels * 255).astype(np.intp)
    rgba = get_colormap(canvas.theme).take(color_indices, axis=0)
    canvas.draw_image(convert_to_qimage(rgba), contours.bounds)
    canvas.draw_segments(contours.segments, with_alpha(canvas.theme.contour, 0.3))
    if opacity < 1:
        canvas.painter.fillRect(canvas.rect, with_alpha(canvas.theme.card, 1 - opacity))


def compute_arrow_scale(target_length: float, current_length: float) -> float:
    """Return a round factor that scales `current_length` to 40–100% of `target_length`."""
    if not 1e-250 < current_length < 1e250:
        return 1.0
    return round_up_to_125(0.4 * target_length / current_length)


def compute_field_scale(transform: ViewportTransform, contours: ContourMap) -> tuple[float, float]:
    """Return the scale factor for the gradients of `contours`, and the maximum arrow length."""
    max_length = 0.5 * np.sqrt(transform.width * transform.height / len(contours.field_points))
    lengths = np.hypot(*(contours.gradients * transform.pixels_per_unit).T)
    lengths = np.sort(lengths[np.isfinite(lengths) & (lengths > 0)])
    typical = float(lengths[int(0.35 * len(lengths))]) if len(lengths) else 0.0
    return compute_arrow_scale(1.6 * max_length, typical), max_length


def paint_gradient_field(canvas: Canvas, contours: ContourMap, sign: float) -> None:
    """Paint arrows of −`sign`·∇f, the direction in which the runs move."""
    factor, max_length = compute_field_scale(canvas, contours)
    vectors = -sign * factor * contours.gradients
    lengths = np.hypot(*(vectors * canvas.pixels_per_unit).T)
    vectors *= np.minimum(1, max_length / lengths)[:, None]
    points, color = contours.field_points, with_alpha(canvas.theme.contour, 0.55)
    canvas.draw_arrows(points - vectors / 2, points + vectors / 2, color)


def paint_curve(canvas: Canvas, curve: FloatArray) -> None:
    x = canvas.to_pixels(curve)[:, 0]
    is_undefined = np.isnan(curve[:, 1]) & ~np.isnan(x)
    edges = np.flatnonzero(np.diff(is_undefined, prepend=False, append=False))
    for first, last in zip(edges[::2], edges[1::2] - 1, strict=True):
        left, right = np.clip([x[first], x[last]], 0, canvas.width)
        paint_hatching(canvas, QRectF(left, 0, right - left, canvas.height))
    left, right, bottom, top = canvas.bounds
    axes = [[(left, 0.0), (right, 0.0)], [(0.0, bottom), (0.0, top)]]
    canvas.draw_segments(np.array(axes), canvas.theme.border)
    canvas.draw_polyline(curve, canvas.theme.contour, 2.2)
