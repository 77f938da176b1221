"""Lays out and paints a network: units in columns, and weights or gradients as edges."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import pairwise

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPen

from gd_desktop.core.common.array_types import FloatArray, IndexArray
from gd_desktop.core.common.messages import tr
from gd_desktop.core.common.number_format import format_number
from gd_desktop.core.objectives.data_objective import DataObjective
from gd_desktop.core.sampling.plane import Bounds2D
from gd_desktop.document.explanation.unit_activations import (
    Unit,
    UnitResponse,
    get_network,
    get_unit_name,
    select_visible_units,
)
from gd_desktop.ui.platform.theme import Theme, with_alpha
from gd_desktop.ui.rendering.canvas import Canvas, ViewportTransform
from gd_desktop.ui.rendering.objective_layers import convert_to_qimage

_LEVEL_COUNT = 6  # magnitudes are quantized, so that edges are drawn in a few batches
_MAX_WIDE_EDGES, _MAX_ARROWS = 28, 24  # more would overlap
_MIN_WIDE_PEN_WIDTH = 1.3  # narrower pens are rounded to 1, which Qt draws ten times faster
_STEPS_PER_CROSSING = 12  # steps for an arrowhead to traverse an edge
_ALIGN = Qt.AlignmentFlag


@dataclass(frozen=True, eq=False)
class NetworkLayout:
    """The visible units and edges, in plot coordinates."""

    fit: DataObjective
    units: list[Unit]
    positions: FloatArray
    radius: float
    edges: IndexArray
    """Each edge's source and target, as indices into `units`."""
    edge_segments: FloatArray
    """Each edge's endpoints, on the circles of its units."""
    edge_directions: FloatArray
    """Each edge's direction, one pixel long."""
    weight_indices: IndexArray
    """Each edge's index in θ."""
    bias_indices: dict[int, int]
    """Maps an index in `units` to its bias's index in θ."""

    def find_unit_at(self, point: FloatArray, transform: ViewportTransform) -> Unit | None:
        distances = np.hypot(*((self.positions - point) * transform.pixels_per_unit).T)
        return self.units[distances.argmin()] if distances.min() < 2 * self.radius + 6 else None


def build_network_layout(
    fit: DataObjective, size: tuple[float, float], theme: Theme
) -> NetworkLayout:
    """Return the layout of `fit` on the unit square, for a plot of `size` pixels."""
    network, (width, height) = get_network(fit), size
    layers = select_visible_units(network)
    units = [Unit(layer, int(index)) for layer, indices in enumerate(layers) for index in indices]

    def measure_margin(layer: int) -> float:
        names = (get_unit_name(fit, unit) for unit in units if unit.layer == layer)
        name_width = max(map(QFontMetricsF(theme.create_font(12)).horizontalAdvance, names))
        return min(name_width, width / 4.4) + 18 * theme.scale

    column_x = np.linspace(measure_margin(0), width - measure_margin(len(layers) - 1), len(layers))
    top, bottom = 26 * theme.scale, 44 * theme.scale
    inner_height = max(height - top - bottom, 1)
    positions = []
    for x, indices in zip(column_x, layers, strict=True):
        gap = min(inner_height / len(indices), 84 * theme.scale)
        unit_y = top + inner_height / 2 + (np.arange(len(indices)) - (len(indices) - 1) / 2) * gap
        positions += [(x / width, 1 - y / height) for y in unit_y]

    unit_rows = {unit: row for row, unit in enumerate(units)}
    parameter_indices = network.split_layers(np.arange(float(network.parameter_count)))
    edge_list, weights, biases = [], [], {}
    for layer, (sources, targets) in enumerate(pairwise(layers)):
        for target in targets.tolist():
            row, incoming = unit_rows[Unit(layer + 1, target)], parameter_indices[layer][target]
            edge_list += [(unit_rows[Unit(layer, source)], row) for source in sources.tolist()]
            weights += incoming[sources].tolist()
            if network.has_bias:
                biases[row] = int(incoming[-1])
    radius = min(9.0, 0.36 * inner_height / max(map(len, layers)) / theme.scale)
    centers, edges = np.array(positions), np.array(edge_list)
    directions = centers[edges[:, 1]] - centers[edges[:, 0]]
    directions *= theme.scale / np.hypot(*(directions * size).T)[:, None]
    segments = centers[edges] + radius * np.stack([directions, -directions], axis=1)
    return NetworkLayout(
        fit, units, centers, radius, edges, segments, directions, np.array(weights, int), biases
    )


def get_sign_colors(theme: Theme) -> tuple[str, str]:
    """Return the colors of positive and of negative values in `theme`."""
    return theme.accent, theme.runs[1]


def normalize_parameters(
    layout: NetworkLayout, values: FloatArray
) -> tuple[FloatArray, FloatArray, float]:
    """Return the visible weights and biases in `values` scaled to [−1, 1], and max |weight|."""
    values = values if np.isfinite(values).all() else np.nan_to_num(values)
    weights, biases = values[layout.weight_indices], values[list(layout.bias_indices.values())]
    max_weight = float(np.abs(weights).max())
    max_parameter = np.abs(biases).max(initial=max_weight)
    return weights / (max_weight or 1), biases / (max_parameter or 1), max_weight


def paint_outline(canvas: Canvas, layout: NetworkLayout) -> None:
    """Paint the static parts of `layout`: gray edges, units, their names and layer sizes."""
    canvas.draw_segments(layout.edge_segments, with_alpha(canvas.theme.muted, 0.14))
    canvas.draw_dots(layout.positions, canvas.theme.muted, layout.radius)
    canvas.draw_dots(layout.positions, canvas.theme.card, layout.radius - 1.2)
    painter, font = canvas.painter, canvas.theme.create_font(12)
    sizes, metrics = get_network(layout.fit).layer_sizes, QFontMetricsF(font)
    painter.setFont(font)
    gap = (layout.radius + 4) * canvas.scale
    columns: dict[int, list[float]] = {}
    counts = Counter(unit.layer for unit in layout.units)
    painter.setPen(QColor(canvas.theme.text))
    for unit, (x, y) in zip(layout.units, canvas.to_pixels(layout.positions), strict=True):
        columns.setdefault(unit.layer, []).append(x)
        if unit.layer in (0, len(sizes) - 1):
            left, right = (x + gap, canvas.width) if unit.layer else (0, x - gap)
            may_wrap = canvas.height / counts[unit.layer] > 3 * metrics.height()
            text = _fit_label(get_unit_name(layout.fit, unit), metrics, right - left, may_wrap)
            side = _ALIGN.AlignLeft if unit.layer else _ALIGN.AlignRight
            rect = QRectF(left, y - metrics.height(), right - left, 2 * metrics.height())
            painter.drawText(rect, side | _ALIGN.AlignVCenter, text)
    painter.setPen(QColor(canvas.theme.muted))
    column_gap = columns[1][0] - columns[0][0]
    top_y = canvas.to_pixels(layout.positions)[:, 1].min()
    top = max(top_y - gap - 4 - metrics.height(), 2)
    for size, column in zip(sizes, columns.values(), strict=True):
        text = tr("{visible_count} of {total:,}", visible_count=len(column), total=size)
        if len(column) == size or metrics.horizontalAdvance(text) > column_gap - 4:
            text = f"{size:,}"
        rect = QRectF(column[0] - 100, top, 200, metrics.height())
        painter.drawText(rect, _ALIGN.AlignCenter, text)


def _fit_label(name: str, metrics: QFontMetricsF, width: float, may_wrap: bool) -> str:
    """Return `name` elided to `width` pixels, on two lines if it is too long and `may_wrap`."""
    is_long = metrics.horizontalAdvance(name) > width
    rows = re.split("[_ ]", name, maxsplit=1) if is_long and may_wrap else [name]
    return "\n".join(metrics.elidedText(row, Qt.TextElideMode.ElideMiddle, width) for row in rows)


def paint_edges(
    canvas: Canvas,
    layout: NetworkLayout,
    weights: FloatArray,
    unit: Unit | None,
    flow_step: int | None,
) -> None:
    """Paint `weights` on all edges, or those of `unit`. `flow_step` animates backward arrows."""
    segments, directions = layout.edge_segments, layout.edge_directions
    if unit:
        mask = (layout.edges == layout.units.index(unit)).any(axis=1)
        segments, weights, directions = segments[mask], weights[mask], directions[mask]
    magnitudes = np.abs(weights)
    order = (-magnitudes).argsort()
    # Only the largest edges are wide. Smaller ones vary in opacity, and the smallest stay gray.
    levels = np.ceil(magnitudes * _LEVEL_COUNT).astype(np.intp)
    levels[order[:_MAX_WIDE_EDGES]] += _LEVEL_COUNT
    colored = order[: max(_MAX_WIDE_EDGES, np.count_nonzero(levels > 1))]
    max_width = 5.5 if len(segments) <= _MAX_WIDE_EDGES else 3.2
    get_pen = partial(_get_edge_pen, canvas.theme, max_width)
    canvas.draw_segment_groups(segments[colored], (2 * levels + (weights < 0))[colored], get_pen)
    if flow_step is not None:
        fraction = 0.8 - 0.6 * (flow_step % _STEPS_PER_CROSSING) / _STEPS_PER_CROSSING
        tips = segments[:, 0] + fraction * (segments[:, 1] - segments[:, 0])
        tails = tips + 10 * directions
        with_arrow = order[: min(_MAX_ARROWS, np.count_nonzero(magnitudes > 0.1))]
        canvas.draw_arrows(tails[with_arrow], tips[with_arrow], canvas.theme.text, 1.3)


@lru_cache(maxsize=128)
def _get_edge_pen(theme: Theme, max_width: float, signed_level: int) -> QPen:
    level, is_negative = divmod(signed_level, 2)
    is_wide = level > _LEVEL_COUNT
    strength = level / _LEVEL_COUNT - is_wide
    opacity = min(0.1 + 0.25 * is_wide + 0.7 * strength, 0.85)
    color = with_alpha(get_sign_colors(theme)[is_negative], opacity)
    width = max_width * strength * theme.scale if is_wide else 1
    width = width if width > _MIN_WIDE_PEN_WIDTH else 1
    return QPen(color, width, Qt.PenStyle.SolidLine, Qt.PenCapStyle.FlatCap)


def paint_biases(
    canvas: Canvas, layout: NetworkLayout, biases: FloatArray, unit: Unit | None
) -> None:
    """Paint a dot in each unit with area proportional to its bias, and a ring around `unit`."""
    theme, radius = canvas.theme, layout.radius
    centers = canvas.to_pixels(layout.positions[list(layout.bias_indices)])
    circles = np.column_stack([centers, (radius - 2) * canvas.scale * np.sqrt(np.abs(biases))])
    canvas.painter.setPen(Qt.PenStyle.NoPen)
    for has_sign, color in zip((biases >= 0, biases < 0), get_sign_colors(theme), strict=True):
        canvas.painter.setBrush(QColor(color))
        for x, y, dot_radius in circles[has_sign].tolist():
            canvas.painter.drawEllipse(QPointF(x, y), dot_radius, dot_radius)
    if unit:
        center = layout.positions[layout.units.index(unit)]
        canvas.draw_marker(center, 0, None, radius + 3, theme.text)


def paint_response(canvas: Canvas, layout: NetworkLayout, response: UnitResponse) -> None:
    """Paint `response` as a heat map or curve, in the corner farthest from its unit."""
    theme, painter, font = canvas.theme, canvas.painter, canvas.theme.create_font(11)
    metrics = QFontMetricsF(font)
    line_height, side = metrics.height(), 112 * canvas.scale
    x, y = layout.positions[layout.units.index(response.unit)]
    card = QRectF(2, line_height + 6, side + line_height + 12, side + 3 * line_height + 10)
    if x < 0.5:
        card.moveRight(canvas.width - 2)
    if y > 0.5:
        card.moveBottom(canvas.height - 2)
    painter.setPen(canvas.get_pen(theme.border, 1))
    painter.setBrush(QColor(theme.card))
    painter.drawRoundedRect(card, 6, 6)
    rect = QRectF(card.left() + line_height + 4, card.top() + 2 * line_height + 6, side, side)
    corners = [(rect.left(), rect.top()), (rect.right(), rect.bottom())]
    (left, top), (right, bottom) = canvas.from_pixels(corners)
    values = np.nan_to_num(response.values).clip(-1e300, 1e300)
    low, high = float(values.min()), float(values.max())
    if len(response.features) == 2:
        relative = values[..., None] / (max(-low, high) or 1)
        colors = (theme.card, *get_sign_colors(theme))
        zero, positive, negative = np.array([QColor(color).toTuple() for color in colors])
        rgba = zero + np.abs(relative) * (np.where(relative > 0, positive, negative) - zero)
        image = convert_to_qimage(rgba.round().astype(np.uint8))
        canvas.draw_image(image, Bounds2D(left, right, bottom, top))
    else:
        fractions = 0.05 + 0.9 * (values[0] - low) / (high - low or 1)
        curve = [np.linspace(left, right, len(fractions)), bottom + fractions * (top - bottom)]
        canvas.draw_polyline(np.column_stack(curve), theme.accent, 2)
    painter.setPen(canvas.get_pen(theme.border, 1))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawRect(rect)

    def draw_text(y: float, text: str, color: str, x: float = rect.left()) -> None:
        painter.setPen(QColor(color))
        text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, side)
        painter.drawText(QRectF(x, y, side, line_height), _ALIGN.AlignCenter, text)

    painter.setFont(font)
    draw_text(card.top() + 3, get_unit_name(layout.fit, response.unit), theme.text)
    value_range = tr("{low} to {high}", low=format_number(low, 2), high=format_number(high, 2))
    draw_text(card.top() + 3 + line_height, value_range, theme.muted)
    draw_text(rect.bottom() + 1, response.features[0], theme.muted)
    for name in response.features[1:]:
        painter.save()
        painter.translate(card.left() + 2, rect.bottom())
        painter.rotate(-90)
        draw_text(0, name, theme.muted, 0)
        painter.restore()
