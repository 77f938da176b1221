"""A pair of axes around a layer stack. pyqtgraph pans, zooms and ticks; layers do the drawing."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRect, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QGraphicsItem, QGraphicsView

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.sampling.plane import Bounds2D
from gd_desktop.ui.platform.theme import LIGHT, Theme
from gd_desktop.ui.rendering.axis import Axis
from gd_desktop.ui.rendering.canvas import Canvas, Point, RenderMode, ViewportTransform
from gd_desktop.ui.rendering.layers import LayerCache, LayerStack

DragHandler = Callable[[FloatArray], None]
_HIT_RADIUS_PIXELS = 14  # large enough to hit a marker without precise aim
_CLICK_PIXELS = 4  # a longer move between press and release is a pan


class _LayersItem(QGraphicsItem):
    """Covers the view box, and paints in its pixels."""

    def __init__(self, plot: Plot) -> None:
        super().__init__(plot.view_box)
        self.plot, self.size = plot, QSizeF(1, 1)
        self.setAcceptedMouseButtons(Qt.MouseButton.NoButton)

    def resize(self, size: QSizeF) -> None:
        self.prepareGeometryChange()
        self.size = QSizeF(size.toSize()).expandedTo(QSizeF(1, 1))

    def boundingRect(self) -> QRectF:
        return QRectF(QPointF(), self.size)

    def paint(self, painter: QPainter, option: Any, widget: Any = None) -> None:
        if widget is not None:  # None in `Plot.paint_export`, which paints the layers itself
            self.plot.paint_layers(painter, RenderMode.SCREEN)


class Plot(pg.GraphicsView):  # type: ignore[misc]
    """`grab_at(point)` returns the drag handler for a press there, or None to pan."""

    bounds_changed = Signal()
    moved_by_user = Signal()
    viewport_changed = Signal(object)
    """The region that the user panned or zoomed to, or None once it is automatic again."""
    hovered = Signal()
    clicked = Signal(object)
    right_clicked = Signal(object)
    drag_started = Signal()
    drag_finished = Signal()

    def __init__(self, name: str, *, is_movable: bool = True) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAcceptDrops(False)
        self.setMinimumSize(120, 90)
        self.setOptimizationFlag(QGraphicsView.OptimizationFlag.DontAdjustForAntialiasing)
        self.setCacheMode(QGraphicsView.CacheModeFlag.CacheNone)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.layer_stack, self._cache, self.theme = LayerStack(), LayerCache(), LIGHT
        self.pointer: FloatArray | None = None
        self.find_drag_handler: Callable[[FloatArray], DragHandler | None] = lambda point: None
        self.grabs_on_press = False
        self.was_moved_by_user = False
        self.load_viewport: Callable[[], Bounds2D | None] = lambda: None
        """Returns the region that the user panned or zoomed to in the current document."""
        self._drag: DragHandler | None = None
        self._pressed_at: QPointF | None = None
        self._range_key: object = None
        self._is_paint_pending = False

        self.view_box = pg.ViewBox(enableMenu=False, enableMouse=is_movable, defaultPadding=0)
        self.view_box.disableAutoRange()
        self.x_axis, self.y_axis = Axis("bottom"), Axis("left")
        self._grid = grid = pg.GraphicsLayout()
        grid.setContentsMargins(0, 6, 8, 0)
        grid.setSpacing(0)
        for item, row, column in ((self.y_axis, 0, 0), (self.view_box, 0, 1), (self.x_axis, 1, 1)):
            grid.addItem(item, row, column)
        self.x_axis.linkToView(self.view_box)
        self.y_axis.linkToView(self.view_box)
        self.setCentralItem(grid)
        self.setBackground(self.theme.card)
        self._item = _LayersItem(self)
        self.view_box.sigResized.connect(self._on_bounds_changed)
        self.view_box.sigRangeChanged.connect(self._on_bounds_changed)
        self.view_box.sigRangeChangedManually.connect(self._on_manual_range_change)

    @property
    def bounds(self) -> Bounds2D:
        (left, right), (bottom, top) = self.view_box.viewRange()
        return Bounds2D(left, right, bottom, top)

    @property
    def viewport_transform(self) -> ViewportTransform:
        return ViewportTransform(self.bounds, self._item.size)

    @property
    def aspect(self) -> float:
        return min(max(self._item.size.width() / self._item.size.height(), 0.1), 10)

    def configure_axes(
        self, theme: Theme, x_title: str = "", y_title: str = "", **y_scale: bool
    ) -> None:
        self.set_theme(theme)
        self.x_axis.configure(theme, x_title)
        self.y_axis.configure(theme, y_title, **y_scale)

    def set_theme(self, theme: Theme) -> None:
        if theme != self.theme:
            self.theme = theme
            self.setBackground(theme.card)
            self._grid.setContentsMargins(0, round(6 * theme.scale), 8, 0)  # fits the top label

    def set_layers(self, layer_stack: LayerStack) -> None:
        if not (self._is_paint_pending or layer_stack.has_same_layers(self.layer_stack)):
            self.viewport().update(self._layers_rect)
        self.layer_stack = layer_stack

    @property
    def _layers_rect(self) -> QRect:
        return QRect(self.view_box.scenePos().toPoint(), self._item.size.toSize())

    def paintEvent(self, event: QPaintEvent) -> None:
        """A new frame leaves the axes as they are, so it need not go through Qt's scene."""
        self._is_paint_pending = False
        if not (rect := self._layers_rect).contains(event.rect()):
            super().paintEvent(event)
            return
        with QPainter(self.viewport()) as painter:
            painter.translate(rect.topLeft())
            self.paint_layers(painter, RenderMode.SCREEN)

    def paint_layers(self, painter: QPainter, mode: RenderMode) -> None:
        """Paint `layer_stack`, with the origin of `painter` at the top left of the view box."""
        canvas = Canvas(painter, self.bounds, self._item.size, self.theme, mode)
        painter.setClipRect(canvas.rect, Qt.ClipOperation.IntersectClip)
        if mode is RenderMode.STILL:
            self.layer_stack.paint(canvas)
        else:
            self._cache.paint(canvas, self.layer_stack)

    def paint_export(self, painter: QPainter, mode: RenderMode) -> None:
        """Paint the layers, and then the axes, at widget coordinates."""
        painter.fillRect(self.rect(), self.backgroundBrush())
        painter.save()
        painter.translate(self.view_box.scenePos())
        self.paint_layers(painter, mode)
        painter.restore()
        self.scene().render(painter, QRectF(self.rect()), QRectF(self.rect()))

    def set_bounds(self, bounds: Bounds2D, same_scale: bool = False) -> None:
        self.view_box.setAspectLocked(same_scale)
        self.view_box.setRange(xRange=bounds[:2], yRange=bounds[2:], padding=0)

    def auto_range(
        self,
        range_key: object,
        get_bounds: Callable[[], Bounds2D],
        required_points: FloatArray | None = None,
        same_scale: bool = False,
    ) -> None:
        """Set the axes to `get_bounds()` when `range_key` changes or `required_points` are outside.

        A manual pan or zoom overrides `required_points`, and is restored after `reset_auto_range`.
        """
        is_outside = required_points is not None and not self.bounds.contains(required_points)
        is_new_key = (range_key, same_scale) != self._range_key
        if is_new_key or (is_outside and not self.was_moved_by_user):
            viewport = self.load_viewport() if self._range_key is None else None
            self._range_key, self.was_moved_by_user = (range_key, same_scale), viewport is not None
            self.viewport_changed.emit(viewport)
            self.set_bounds(viewport or get_bounds(), same_scale)

    def reset_auto_range(self) -> None:
        self._range_key = None

    def is_near(self, point: Point, target: Point) -> bool:
        radius = _HIT_RADIUS_PIXELS * self.theme.scale
        return self.viewport_transform.measure_pixel_length(np.subtract(point, target)) <= radius

    def to_widget_position(self, point: Point) -> QPointF:
        """Return the widget position of `point`, which is in data coordinates."""
        return QPointF(self.view_box.scenePos()) + QPointF(
            *self.viewport_transform.to_pixels(point)
        )

    def _get_event_point(self, event: QMouseEvent) -> FloatArray:
        pixel = event.position() - self.view_box.scenePos()
        return self.viewport_transform.from_pixels((pixel.x(), pixel.y()))

    def _on_bounds_changed(self) -> None:
        self._item.resize(self.view_box.size())
        self.view_box.updateMatrix()  # or pyqtgraph does it while painting, and then paints again
        self._item.update()
        self._is_paint_pending = True  # through Qt's scene; asking the widget too would paint twice
        self.bounds_changed.emit()

    def _on_manual_range_change(self) -> None:
        self.was_moved_by_user = True
        self.viewport_changed.emit(self.bounds)
        self.moved_by_user.emit()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = self._get_event_point(event)
        self._pressed_at = event.position() if self.bounds.contains(point) else None
        if self._pressed_at is not None and event.button() == Qt.MouseButton.LeftButton:
            self._drag = self.find_drag_handler(point)
        if self._drag:
            self.pointer = None
            self.drag_started.emit()
            if self.grabs_on_press:
                self._drag(point)
        else:
            super().mousePressEvent(event)
        event.accept()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = self._get_event_point(event)
        if self._drag:
            self._drag(np.clip(point, self.bounds.low, self.bounds.high))
        elif event.buttons():
            super().mouseMoveEvent(event)
        else:
            self.pointer = point if self.bounds.contains(point) else None
            is_draggable = self.pointer is not None and self.find_drag_handler(point)
            shape = Qt.CursorShape.OpenHandCursor if is_draggable else Qt.CursorShape.ArrowCursor
            self.viewport().setCursor(shape)
            self.hovered.emit()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        pressed_at, self._pressed_at = self._pressed_at, None
        if self._drag:
            self._drag = None
            self.drag_finished.emit()
            return
        super().mouseReleaseEvent(event)
        offset = None if pressed_at is None else event.position() - pressed_at
        if offset is not None and offset.manhattanLength() < _CLICK_PIXELS:
            is_left = event.button() == Qt.MouseButton.LeftButton
            (self.clicked if is_left else self.right_clicked).emit(self._get_event_point(event))

    def wheelEvent(self, event: QWheelEvent) -> None:
        # pyqtgraph reports a manual zoom after the redraw, when `auto_range` may have undone it.
        is_inside = self._layers_rect.contains(event.position().toPoint())
        if is_inside and any(self.view_box.mouseEnabled()):
            self.was_moved_by_user = True
        super().wheelEvent(event)

    def leaveEvent(self, event: QEvent) -> None:
        self.pointer = None
        self.hovered.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        event.ignore()  # the window steps with the arrow keys

    def snap_point(self, point: FloatArray) -> FloatArray:
        """Return `point` rounded to the fewest decimals that stay within one pixel of it."""
        decimals = np.ceil(np.log10(np.abs(self.viewport_transform.pixels_per_unit))).astype(int)
        return np.array(list(map(round, point.tolist(), decimals.tolist(), strict=True)))
