"""Lays out and paints the nodes and links of a computation graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from statistics import fmean

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainterPath

from gd_desktop.core.calculus.chain_graph import ChainGraph
from gd_desktop.core.calculus.graph_collapse import CollapsedGraph
from gd_desktop.core.common.messages import create_plural_message, tr
from gd_desktop.core.common.number_format import format_number
from gd_desktop.ui.platform.theme import Theme, with_alpha
from gd_desktop.ui.rendering.canvas import Canvas
from gd_desktop.ui.rendering.inline_math import draw_math, measure_math
from gd_desktop.ui.rendering.layers import LayerStack, bind_layer
from gd_desktop.ui.rendering.legend import LegendEntry, paint_legend

COLUMN_WIDTH, ROW_HEIGHT = 100, 60
_LEGEND_HEIGHT = 26
_BOX_HEIGHT, _MAX_BOX_WIDTH, _COLUMN_GAP = 52, 124, 44
_LINK_ROW_FRACTION = 0.3  # height, in rows, of a link that passes through a column

_Cell = tuple[int, int]  # (node, column): the node's own column, or one that its links cross


@dataclass(frozen=True)
class _Topology:
    """A graph's structure without its values, used as a layout cache key."""

    levels: tuple[int, ...]
    links: tuple[tuple[int, int], ...]
    """Each link's source and target."""

    @classmethod
    def from_graph(cls, graph: ChainGraph) -> _Topology:
        links = ((link.source, link.target) for node in graph.nodes for link in node.edges)
        return cls(tuple(node.level for node in graph.nodes), tuple(links))


@dataclass(frozen=True, eq=False)
class ChainDiagram:
    collapsed: CollapsedGraph
    names: Sequence[str]
    titles: Sequence[str]

    @property
    def graph(self) -> ChainGraph:
        return self.collapsed.graph


def _compute_y_positions(topology: _Topology) -> dict[_Cell, float]:
    """Return the y of each cell of `topology`, from 0 at the top to 1 at the bottom.

    Each column is sorted by the mean y of its cells' sources (the barycenter heuristic).
    """
    levels, last_use = topology.levels, dict.fromkeys(range(len(topology.levels)), 0)
    for source, target in topology.links:
        last_use[source] = max(last_use[source], levels[target])
    y_positions: dict[_Cell, float] = {}
    for column in range(levels[-1] + 1):
        preferred_y = {}
        for index, level in enumerate(levels):
            if level == column:
                sources = (source for source, target in topology.links if target == index)
                source_y = [y_positions[source, column - 1] for source in sources]
                preferred_y[index] = fmean(source_y) if source_y else index
            elif level < column < last_use[index]:
                preferred_y[index] = y_positions[index, column - 1]
        order = sorted(preferred_y, key=preferred_y.__getitem__)
        sizes = [1.0 if levels[index] == column else _LINK_ROW_FRACTION for index in order]
        for row, index in enumerate(order):
            y_positions[index, column] = (sum(sizes[:row]) + sizes[row] / 2) / sum(sizes)
    return y_positions


def get_flow_state(node_count: int, flow_step: int) -> tuple[int, int, int | None]:
    """Return (evaluated nodes, first index with a derivative, active index) at `flow_step`."""
    remaining = 2 * node_count - flow_step
    active_index = min(flow_step - 1, remaining) if flow_step and remaining else None
    return min(flow_step, node_count), min(remaining, node_count), active_index


def build_diagram_layers(
    diagram: ChainDiagram, flow_step: int, variable_index: int, theme: Theme, digits: int
) -> LayerStack:
    """Return the layers of `diagram` at `flow_step`. Only the numbers are repainted per frame."""
    graph, topology = diagram.graph, _Topology.from_graph(diagram.graph)
    value_count, first_adjoint, active_index = get_flow_state(len(graph.nodes), flow_step)
    highlighted = graph.find_dependents({variable_index}) - set(range(first_adjoint))
    legend = [
        LegendEntry(0, theme.accent, tr("value")),
        LegendEntry(0, theme.gradient, tr("derivative of f")),
        LegendEntry("line", theme.muted, tr("local slope")),
    ]
    if hidden_count := diagram.collapsed.hidden_count:
        text = create_plural_message("{n} node folded away", "{n} nodes folded away", hidden_count)
        legend.append(LegendEntry("none", theme.muted, str(text)))
    is_collapsed = diagram.collapsed.is_collapsed
    background = [
        bind_layer(_paint_links, topology, highlighted),
        bind_layer(_paint_boxes, topology, diagram.titles, is_collapsed, active_index),
        bind_layer(paint_legend, legend),
    ]
    values = bind_layer(_paint_values, diagram, value_count, first_adjoint, digits)
    return LayerStack(background, dynamic=[values])


class _Layout:
    def __init__(self, topology: _Topology, width: float, height: float, scale: float) -> None:
        self._levels, self._y_positions = topology.levels, _compute_y_positions(topology)
        columns, gap = topology.levels[-1] + 1, _COLUMN_GAP * scale
        self.width = min((width - 8 + gap) / columns - gap, _MAX_BOX_WIDTH * scale)
        self._pitch = min((width - 8 - self.width) / max(columns - 1, 1), 2 * self.width)
        self._left = (width - self._pitch * (columns - 1) - self.width) / 2
        self._available_height = height - _LEGEND_HEIGHT * scale
        max_row_count = max(map(topology.levels.count, topology.levels))
        self.height = min(_BOX_HEIGHT * scale, 0.9 * self._available_height / max_row_count)
        self.boxes = [self._get_rect(index, level) for index, level in enumerate(topology.levels)]
        self.routes = {link: self._build_route(*link) for link in topology.links}
        self.label_positions = {link: self._list_label_positions(*link) for link in topology.links}

    def _get_rect(self, index: int, column: int) -> QRectF:
        top = self._y_positions[index, column] * self._available_height - self.height / 2
        return QRectF(self._left + column * self._pitch, top, self.width, self.height)

    def _build_route(self, source: int, target: int) -> QPainterPath:
        columns = range(self._levels[source], self._levels[target])
        waypoints = [self._get_rect(source, column) for column in columns]
        path = QPainterPath(QPointF(waypoints[0].right(), waypoints[0].center().y()))
        for before, after in pairwise([*waypoints, self.boxes[target]]):
            start = QPointF(before.right(), before.center().y())
            end = QPointF(after.left(), after.center().y())
            control_offset = QPointF((end.x() - start.x()) / 2, 0)
            path.lineTo(start)
            path.cubicTo(start + control_offset, end - control_offset, end)
        return path

    def _list_label_positions(self, source: int, target: int) -> list[QPointF]:
        """Return label positions, best first: near `target`, where sibling links have split."""
        route = self.routes[source, target]
        route.setCachingEnabled(True)  # or Qt measures the whole path again for each point
        preferred_x = self.boxes[target].left() - (self._pitch - self.width) / 2
        points = [route.pointAtPercent(step / 60) for step in range(61)]
        points.sort(key=lambda point: abs(point.x() - preferred_x))
        # A number too wide for the gap moves to the nearest free position above or below it.
        y_steps = sorted(range(-8, 9), key=abs)
        return [*points, *(points[0] + QPointF(0, k * self.height / 6) for k in y_steps)]


_build_layout = lru_cache(maxsize=4)(_Layout)


def _get_layout(canvas: Canvas, topology: _Topology) -> _Layout:
    return _build_layout(topology, canvas.width, canvas.height, canvas.scale)


def _paint_links(canvas: Canvas, topology: _Topology, highlighted_sources: set[int]) -> None:
    theme = canvas.theme
    normal, highlighted = canvas.get_pen(theme.muted, 1), canvas.get_pen(theme.gradient, 2)
    for (source, _), route in _get_layout(canvas, topology).routes.items():
        canvas.painter.strokePath(route, highlighted if source in highlighted_sources else normal)


def _paint_boxes(
    canvas: Canvas,
    topology: _Topology,
    titles: Sequence[str],
    is_collapsed: Sequence[bool],
    active_index: int | None,
) -> None:
    painter, theme = canvas.painter, canvas.theme
    for index, box in enumerate(_get_layout(canvas, topology).boxes):
        is_active = index == active_index
        color, width = (theme.accent, 2) if is_active else (theme.muted, 1)
        painter.setPen(canvas.get_pen(color, width))
        painter.setBrush(QColor(theme.highlight if is_active else theme.page))
        if is_collapsed[index]:
            painter.drawRoundedRect(box.translated(3, 3), 6, 6)
        painter.drawRoundedRect(box, 6, 6)
        _paint_box_text(canvas, box, 0, titles[index], theme.text)


def _paint_values(
    canvas: Canvas, diagram: ChainDiagram, value_count: int, first_adjoint: int, digits: int
) -> None:
    graph, theme = diagram.graph, canvas.theme
    layout = _get_layout(canvas, _Topology.from_graph(graph))
    for index, (node, box) in enumerate(zip(graph.nodes, layout.boxes, strict=True)):
        if index < value_count:
            _paint_box_text(canvas, box, 1, format_number(node.value, digits), theme.accent)
        if index >= first_adjoint:
            _paint_box_text(canvas, box, 2, format_number(node.derivative, digits), theme.gradient)
    occupied = [box.adjusted(3, 0, -3, 0) for box in layout.boxes]
    for link in (link for node in graph.nodes for link in node.edges):
        if link.source >= first_adjoint:
            points = layout.label_positions[link.source, link.target]
            _paint_link_label(canvas, format_number(link.partial, min(digits, 3)), points, occupied)


def _paint_box_text(canvas: Canvas, box: QRectF, row: int, text: str, color: str) -> None:
    max_size = (box.width() - 6) * 20 / measure_math(text, 20)
    font_size = max(int(min(0.29 * box.height(), max_size)), 1)
    left = box.center().x() - measure_math(text, font_size) / 2
    canvas.painter.setPen(QColor(color))
    draw_math(canvas.painter, left, box.top() + 0.3 * (row + 1) * box.height(), text, font_size)


def _paint_link_label(
    canvas: Canvas, text: str, points: Sequence[QPointF], occupied: list[QRectF]
) -> None:
    """Paint `text` at the first of `points` clear of `occupied`, and append its rectangle there."""
    font = canvas.theme.create_font(11)
    box = QFontMetricsF(font).boundingRect(text).adjusted(-2, 0, 2, 0)
    for point in points:
        box.moveCenter(point)
        if not any(map(box.intersects, occupied)):
            occupied.append(box)
            canvas.painter.fillRect(box, with_alpha(canvas.theme.card, 0.92))
            canvas.painter.setFont(font)
            canvas.painter.setPen(QColor(canvas.theme.text))
            canvas.painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
            return
