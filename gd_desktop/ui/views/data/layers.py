"""Paints feature space: decision regions, residuals, fits and points."""

import math
from functools import lru_cache

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPixmap
from PySide6.QtWidgets import QWidget

from gd_desktop.core.common.array_types import FloatArray, IndexArray
from gd_desktop.core.common.messages import tr
from gd_desktop.document.explanation.predictions import DecisionRegions, Predictions, RowMarkers
from gd_desktop.document.explanation.scatter_data import ScatterData, ScatterKind
from gd_desktop.ui.platform.theme import Theme, with_alpha
from gd_desktop.ui.rendering.canvas import Canvas
from gd_desktop.ui.rendering.legend import LegendEntry
from gd_desktop.ui.rendering.markers import get_marker_path
from gd_desktop.ui.rendering.objective_layers import convert_to_qimage

_MAX_RESIDUALS = 300  # more lines would hide the points
_MAX_LEGEND_CLASSES = 8
_SHAPE_COUNT = 8
_SHADE_COUNT = 256
_UP_TRIANGLE, _DOWN_TRIANGLE = 2, 4  # marker shapes


def _get_class_style(theme: Theme, index: int) -> tuple[int, str]:
    """Return the marker shape and color of class `index`. Past 8 classes, the pairing shifts."""
    return (index + index // _SHAPE_COUNT) % _SHAPE_COUNT, theme.runs[index % len(theme.runs)]


def paint_predictions(canvas: Canvas, predictions: Predictions, with_residuals: bool) -> None:
    theme, scatter, batch = canvas.theme, predictions.scatter_data, predictions.batch
    kind, classes, count = scatter.kind, scatter.fit.classes, len(scatter.y)
    color = theme.runs[predictions.selected]
    radius = float(np.interp(math.log10(count), (1.2, 3.3), (4.2, 2.0)))
    if predictions.decision_regions:
        _paint_regions(canvas, predictions.decision_regions, len(classes))
    if kind is ScatterKind.PARITY:
        left, right = canvas.bounds[:2]
        canvas.draw_polyline([(left, left), (right, right)], theme.muted, 1.2, dashed=True)
    if with_residuals and count <= _MAX_RESIDUALS:
        _paint_residuals(canvas, predictions.markers, with_alpha(color, 0.16 if batch else 0.4), 1)
    if with_residuals and batch:
        _paint_residuals(canvas, batch, with_alpha(color, 0.85), 1.6 if count < 200 else 1)
    _paint_points(canvas, predictions, radius)
    if kind is ScatterKind.PARITY:
        _paint_out_of_range(canvas, predictions.markers.points, with_alpha(color, 0.6))
    _paint_fits(canvas, predictions)
    if batch:
        halo = with_alpha(theme.card, 0.7) if classes else with_alpha(color, 0.25)
        ring = with_alpha(theme.text if classes else color, 0.5)
        paint_scatter(canvas, batch.points, 0, halo, ring, radius + 5)
        for index in np.unique(batch.classes).tolist():
            shape, fill = _get_class_style(theme, index) if classes else (0, color)
            points = batch.points[batch.classes == index]
            paint_scatter(canvas, points, shape, QColor(fill), QColor(theme.card), radius + 1.2)


def build_legend_entries(predictions: Predictions, theme: Theme) -> list[LegendEntry]:
    scatter, color = predictions.scatter_data, theme.runs[predictions.selected]
    entries = [
        LegendEntry(*_get_class_style(theme, index), name[:18])
        for index, name in enumerate(scatter.fit.classes[:_MAX_LEGEND_CLASSES])
    ]
    if scatter.kind is ScatterKind.PARITY:
        entries.append(LegendEntry("dashes", theme.muted, tr("perfect fit")))
    if predictions.exact is not None:
        entries.append(LegendEntry("dashes", theme.star, tr("pseudo-inverse")))
    if predictions.batch and scatter.fit.classes:
        entries.append(LegendEntry("none", "", tr("ringed: this batch")))
    elif predictions.batch:
        entries.append(LegendEntry(0, color, tr("this batch")))
    if scatter.fit.held_out:
        entries.append(LegendEntry("none", "", tr("hollow: held out")))
    return entries


def paint_scatter(
    canvas: Canvas, points: FloatArray, shape: int, fill: QColor, edge: QColor, radius: float
) -> None:
    """Paint a marker at each of `points`. On screen they are sprites, which is 20× faster."""
    if not len(points):
        return
    pixels, radius = canvas.to_pixels(points), radius * canvas.scale
    is_inside = (pixels > -20) & (pixels < (canvas.width + 20, canvas.height + 20))
    pixels = pixels if is_inside.all() else pixels[is_inside.all(axis=1)]
    painter = canvas.painter
    if not isinstance(painter.device(), QPixmap | QWidget):
        painter.setPen(canvas.get_pen(edge, 1))
        painter.setBrush(fill)
        for x, y in pixels.tolist():
            painter.drawPath(get_marker_path(shape, radius).translated(x, y))
    elif len(pixels):
        ratio = painter.device().devicePixelRatioF()
        sprite = _render_sprite(
            shape, radius * ratio, fill.rgba(), edge.rgba(), canvas.scale * ratio
        )
        fragments = pg.Qt.internals.PrimitiveArray(QPainter.PixmapFragment, 10)
        fragments.resize(len(pixels))
        fields = fragments.ndarray()
        fields[:, :2] = np.round(pixels * ratio) / ratio
        fields[:, 2:] = (0, 0, sprite.width(), sprite.height(), 1 / ratio, 1 / ratio, 0, 1)
        painter.drawPixmapFragments(*fragments.drawargs(), sprite)  # type: ignore[call-arg]


@lru_cache(maxsize=256)
def _render_sprite(shape: int, radius: float, fill: int, edge: int, width: float) -> QPixmap:
    half_size = math.ceil(1.5 * radius + width)
    sprite = QPixmap(2 * half_size, 2 * half_size)
    sprite.fill(Qt.GlobalColor.transparent)
    with QPainter(sprite) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor.fromRgba(edge), width))
        painter.setBrush(QColor.fromRgba(fill))
        painter.drawPath(get_marker_path(shape, radius).translated(half_size, half_size))
    return sprite


def _paint_points(canvas: Canvas, predictions: Predictions, radius: float) -> None:
    theme, points, scatter = canvas.theme, predictions.markers.points, predictions.scatter_data
    dim_opacity = 0.7 if predictions.decision_regions else 0.4
    opacity = (dim_opacity if predictions.batch else 0.9) * (1 if radius > 2.6 else 0.6)
    edge = with_alpha(theme.card, 0.9 if radius > 2.6 else 0)
    for index, training, held_out in _group_rows_by_class(scatter):
        shape, color = _get_class_style(theme, index) if scatter.fit.classes else (0, theme.text)
        if scatter.kind is ScatterKind.PARITY and not predictions.batch:
            color = theme.runs[predictions.selected]
        fill = with_alpha(color, opacity)
        paint_scatter(canvas, points.take(training, axis=0), shape, fill, edge, radius)
        paint_scatter(canvas, points.take(held_out, axis=0), shape, edge, fill, radius - 0.5)


@lru_cache(maxsize=2)
def _group_rows_by_class(scatter: ScatterData) -> list[tuple[int, IndexArray, IndexArray]]:
    """Return (class, training indices, held-out indices) for each class in `scatter`."""
    classes, is_held_out = scatter.y * bool(scatter.fit.classes), scatter.is_held_out
    groups = {int(label): np.flatnonzero(classes == label) for label in np.unique(classes)}
    return [
        (label, rows[~is_held_out[rows]], rows[is_held_out[rows]]) for label, rows in groups.items()
    ]


def _paint_out_of_range(canvas: Canvas, points: FloatArray, color: QColor) -> None:
    """Paint a triangle at the plot's edge for each of `points` above or below the view."""
    bottom, top = canvas.bounds[2:]
    inset = 0.01 * (top - bottom)
    x, y = points.T
    clipped = np.column_stack([x, y.clip(bottom + inset, top - inset)])
    for shape, is_out in ((_DOWN_TRIANGLE, y < bottom), (_UP_TRIANGLE, y > top)):
        paint_scatter(canvas, clipped[is_out], shape, color, with_alpha(color, 0), 3)


def _paint_fits(canvas: Canvas, predictions: Predictions) -> None:
    theme, scatter, preview = canvas.theme, predictions.scatter_data, predictions.preview_line
    kind, classes = scatter.kind, scatter.fit.classes
    has_many_curves = kind is ScatterKind.PROBABILITIES and len(classes) > 2
    for run_index, line in predictions.fit_lines.items():
        if run_index != predictions.selected and not has_many_curves:
            canvas.draw_polyline(line, with_alpha(theme.runs[run_index], 0.85), 1)
    if predictions.exact is not None:
        canvas.draw_polyline(predictions.exact, theme.star, 2, dashed=True)
    if has_many_curves:
        curves = predictions.fit_lines[predictions.selected][1:].reshape(len(classes), -1, 2)
        for index, curve in enumerate(curves):
            canvas.draw_polyline(curve, _get_class_style(theme, index)[1], 2)
    elif kind is not ScatterKind.PARITY:
        # A classifier's plot uses the run colors for its classes.
        color = theme.text if classes else theme.runs[predictions.selected]
        width = 1 if kind is ScatterKind.REGIONS else 2.4
        canvas.draw_polyline(predictions.fit_lines[predictions.selected], color, width)
    if preview is not None and kind is ScatterKind.PARITY:
        paint_scatter(canvas, preview, 0, with_alpha(theme.card, 0), QColor(theme.gradient), 2.5)
    elif preview is not None:
        canvas.draw_polyline(preview, theme.gradient, 2)


def _paint_residuals(canvas: Canvas, markers: RowMarkers, color: QColor, width: float) -> None:
    if markers.fitted is not None:
        ends = np.column_stack([markers.points[:, 0], markers.fitted])
        canvas.draw_segments(np.stack([markers.points, ends], axis=1), color, width)


def _paint_regions(canvas: Canvas, regions: DecisionRegions, count: int) -> None:
    shades = _SHADE_COUNT * regions.classes + ((_SHADE_COUNT - 1) * regions.margins).astype(np.intp)
    rgba = _build_class_palette(canvas.theme, count).take(shades, axis=0)
    canvas.draw_image(convert_to_qimage(rgba), regions.bounds)


@lru_cache(maxsize=4)
def _build_class_palette(theme: Theme, count: int) -> np.ndarray:
    """Return RGBA rows for each of `count` classes, from margin 0 to margin 1."""
    colors = np.array([QColor(_get_class_style(theme, k)[1]).toTuple() for k in range(count)])
    background = np.array(QColor(theme.card).toTuple())
    opacities = 0.3 * np.linspace(0, 1, _SHADE_COUNT)[:, None] ** 0.8
    rgba = background + opacities * (colors[:, None] - background)
    return np.asarray(rgba, np.uint8).reshape(-1, 4)
