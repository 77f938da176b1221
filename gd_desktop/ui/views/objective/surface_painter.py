"""Paints a surface mesh: its floor, its axes, and shaded strips from back to front."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import (
    QBrush,
    QColor,
    QFontMetricsF,
    QImage,
    QLinearGradient,
    QPaintEngine,
    QPainter,
    QTransform,
)

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.number_format import format_number, round_up_to_125
from gd_desktop.core.sampling.camera import Camera
from gd_desktop.core.sampling.surface_mesh import SurfaceMesh
from gd_desktop.ui.platform.theme import Theme, with_alpha
from gd_desktop.ui.rendering.canvas import Canvas
from gd_desktop.ui.rendering.objective_layers import get_colormap

_SHADE_COUNT, _LIGHT_COUNT = 256, 129
_PADDING, _ROW_STRETCH = 3, 20_000
_LIGHT_DIRECTION = np.array([-0.5, -0.35, 0.79])  # above, behind and left of the camera
_FLOOR = np.array([(0.0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)])


def _is_dark(theme: Theme) -> bool:
    return QColor(theme.card).lightnessF() < 0.5


@lru_cache(maxsize=4)
def _build_color_table(theme: Theme) -> np.ndarray:
    """Return 0xAARRGGBB colors for `theme`, indexed by shade and light level."""
    base = get_colormap(theme)[:_SHADE_COUNT, None, :3].astype(float)
    light = np.linspace(-1, 1, _LIGHT_COUNT)[:, None]
    colors = (theme.contour, "black") if _is_dark(theme) else (theme.card, theme.contour)
    highlight, shadow = (np.array(QColor(color).toTuple())[:3] for color in colors)
    rgb = base + 0.6 * np.abs(light) * (np.where(light > 0, highlight, shadow) - base)
    return np.asarray(rgb.astype(np.int64) @ [1 << 16, 1 << 8, 1] + 0xFF000000, dtype=np.uint32)


def paint_surface(canvas: Canvas, mesh: SurfaceMesh, camera: Camera) -> None:
    theme, painter = canvas.theme, canvas.painter
    painter.setPen(canvas.get_pen(theme.border, 1))
    painter.setBrush(QColor(theme.page))
    floor = canvas.to_pixels(camera.project(_FLOOR))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.drawConvexPolygon(pg.functions.arrayToQPolygonF(*floor.T))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    canvas.draw_segments(camera.project(mesh.hatching), with_alpha(theme.muted, 0.45))
    _paint_strips(canvas, mesh, camera)
    visible = mesh.lines[~camera.is_occluded(mesh, mesh.lines[:, 0])]
    color = with_alpha(theme.contour, 0.3 + 0.15 * camera.height_factor)
    canvas.draw_segments(camera.project(visible), color)


def _paint_strips(canvas: Canvas, mesh: SurfaceMesh, camera: Camera) -> None:
    """Paint `mesh` back to front, one polygon per row of cells.

    Height shifts a node only vertically, so along a row the color depends on the pixel's x alone.
    """
    light = _compute_lighting(mesh, camera)
    if _is_dark(canvas.theme):  # shadows are invisible on nearly black colors
        light += 0.4 * camera.height_factor * (1 - np.abs(light))
    lights = ((light + 1) / 2 * (_LIGHT_COUNT - 1) + 0.5).astype(np.intp)
    shades = (mesh.normalized_levels * (_SHADE_COUNT - 1)).astype(np.intp)
    colors = _build_color_table(canvas.theme).take(shades * _LIGHT_COUNT + lights)
    nodes, is_drawn = canvas.to_pixels(camera.project(mesh.nodes)), mesh.is_drawn
    origin, x_corner, y_corner = canvas.to_pixels(camera.project(_FLOOR[[0, 1, 3]]))[:, 0]
    cell_width, row_shift = (np.array([x_corner, y_corner]) - origin) / len(is_drawn)
    depth_order = camera.compute_depth_order(_FLOOR[[1, 3]])
    if abs(row_shift) > abs(cell_width):
        nodes, is_drawn, colors = nodes.swapaxes(0, 1), is_drawn.T, colors.T
        cell_width, row_shift, depth_order = row_shift, cell_width, depth_order[::-1]
    rows, ends = np.nonzero(np.diff(is_drawn, prepend=False, append=False))
    strips = np.column_stack([rows[::2], ends[::2], ends[1::2] + 1])

    painter = canvas.painter
    is_raster = painter.paintEngine().type() == QPaintEngine.Type.Raster
    get_brush = (_create_textures if is_raster else _create_gradients)(colors, cell_width)
    direction = 1 if depth_order[1] > 0 else -1
    first_edges, second_edges = nodes[:-1], nodes[1:]
    if not is_raster:  # vector viewers antialias edges, so strips overlap to hide the seams
        first_edges, second_edges = first_edges.copy(), second_edges.copy()
        near = (second_edges if direction > 0 else first_edges)[::direction]
        near[:-1] += 0.8 * np.nan_to_num(np.diff(near, axis=0))
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)  # cells are small
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)  # or the seams would show
    painter.setPen(Qt.PenStyle.NoPen)
    for row, start, stop in strips[::direction].tolist():
        outline = np.concatenate(
            [first_edges[row, start:stop], second_edges[row, start:stop][::-1]]
        )
        painter.setBrush(get_brush(row, origin + (row + 0.5) * row_shift))
        painter.drawPolygon(pg.functions.arrayToQPolygonF(*outline.T))
    painter.restore()


def _create_textures(colors: np.ndarray, cell_width: float) -> Callable[[int, float], QBrush]:
    """Return a function of (row, left x) that gives a brush textured with that row of `colors`."""
    padded = np.ascontiguousarray(np.pad(colors, _PADDING, "edge"))
    height, width = padded.shape
    brush = QBrush(QImage(padded.data, width, height, QImage.Format.Format_RGB32).copy())

    def get_brush(row: int, x: float) -> QBrush:
        left, top = x - _PADDING * cell_width, -(row + _PADDING + 0.5) * _ROW_STRETCH
        brush.setTransform(QTransform(cell_width, 0, 0, _ROW_STRETCH, left, top))
        return brush

    return get_brush


def _create_gradients(colors: np.ndarray, cell_width: float) -> Callable[[int, float], QBrush]:
    """Return such a function for gradient brushes: slower, but sharp in vector output."""
    count = colors.shape[1]

    def get_brush(row: int, x: float) -> QBrush:
        gradient = QLinearGradient(x, 0, x + count * cell_width, 0)
        stops = enumerate(colors[row].tolist())
        gradient.setStops([((cell + 0.5) / count, QColor.fromRgb(rgb)) for cell, rgb in stops])
        return QBrush(gradient)

    return get_brush


def _compute_lighting(mesh: SurfaceMesh, camera: Camera) -> FloatArray:
    """Return each cell's light level in [−1, 1]. A horizontal cell has 0 and keeps its color."""
    right = camera.axes[0, :2]
    light = _LIGHT_DIRECTION[0] * right + _LIGHT_DIRECTION[1] * np.array([-right[1], right[0]])
    dx, dy = mesh.gradients * (camera.extents[2] / camera.base_size)[:, None, None]
    diffuse = (_LIGHT_DIRECTION[2] - dx * light[0] - dy * light[1]) / np.sqrt(1 + dx * dx + dy * dy)
    excess = diffuse - _LIGHT_DIRECTION[2]
    return np.asarray(np.clip(excess * np.where(excess > 0, 2.2, 0.85), -1, 1))


def paint_axes(canvas: Canvas, mesh: SurfaceMesh, camera: Camera, names: tuple[str, str]) -> None:
    """Paint ticks and `names` on the floor's two near edges, and f on its left corner."""
    rects: list[QRectF] = []
    for axis, name in enumerate(names):
        low, high = mesh.bounds.low[axis], mesh.bounds.high[axis]
        axis_vector, other_vector = np.eye(3)[[axis, 1 - axis]]
        is_far_side_nearer = camera.compute_depth_order(other_vector) > 1e-9
        corner = other_vector * is_far_side_nearer
        outward = other_vector if is_far_side_nearer else -other_vector
        tail, tip = canvas.to_pixels(camera.project(np.array([corner, corner + outward])))
        normal = (tip - tail) / (np.hypot(*(tip - tail)) or 1)
        step = round_up_to_125((high - low) / 6)
        for tick in np.arange(math.ceil(low / step), math.floor(high / step) + 1) * step:
            point = camera.project(corner + axis_vector * (tick - low) / (high - low))
            _paint_text(canvas, rects, point, normal, 5, format_number(tick, 6))
        _paint_text(canvas, rects, camera.project(corner + axis_vector / 2), normal, 28, name)
    if camera.height_factor > 0.4:
        base = _FLOOR[camera.project(_FLOOR)[:, 0].argmin()]
        points = camera.project(base + np.outer([0, 0.5, 1], [0, 0, 1]))
        canvas.draw_polyline(points, with_alpha(canvas.theme.muted, 0.6))
        _paint_text(canvas, rects, points[-1], np.array([0.0, -1.0]), 8, "f")
        for height, point in zip((0, 0.5, 1), points, strict=True):
            text = format_number(mesh.scale.to_value(height), 2)
            _paint_text(canvas, rects, point, np.array([-1.0, 0.0]), 5, text)


def _paint_text(
    canvas: Canvas,
    rects: list[QRectF],
    point: FloatArray,
    side: FloatArray,
    gap: float,
    text: str,
) -> None:
    font = canvas.theme.create_font(12)
    metrics = QFontMetricsF(font)
    text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, canvas.width / 3)
    size = np.array([metrics.horizontalAdvance(text) + 2, metrics.height()])
    corner = canvas.to_pixels(point) + side * (gap * canvas.scale + size / 2) - size / 2
    rect = QRectF(*np.minimum(corner, (canvas.width, canvas.height) - size).clip(0), *size)
    if not any(rect.intersects(other) for other in rects):
        rects.append(rect)
        canvas.painter.setFont(font)
        canvas.painter.setPen(QColor(canvas.theme.muted))
        canvas.painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, text)
