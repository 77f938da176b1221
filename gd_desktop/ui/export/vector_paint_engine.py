"""A paint device that forwards each shape to SVG or PDF, with an explicit pen and clip.

Painted on directly, Qt's SVG writer keeps a clip after it is removed, misplaces a child widget's,
and strokes gradients in black. Both writers stroke with a pen that has no brush.
"""

from collections.abc import Iterable
from typing import Any

from PySide6.QtCore import QLineF, QPointF, QRect, QRectF, QSize, Qt
from PySide6.QtGui import (
    QGuiApplication,
    QImage,
    QPaintDevice,
    QPaintEngine,
    QPaintEngineState,
    QPainter,
    QPainterPath,
    QPainterPathStroker,
    QPen,
    QPixmap,
    QPolygonF,
    QRawFont,
    QTextItem,
    QTransform,
)

_Metric = QPaintDevice.PaintDeviceMetric


class VectorPaintDevice(QPaintDevice):
    """Forwards to `target`. Unless it `embeds_fonts`, text in other fonts becomes outlines."""

    def __init__(self, target: QPainter, size: QSize, *, embeds_fonts: bool) -> None:
        super().__init__()
        self._engine = _Engine(target, embeds_fonts)
        dpi = target.device().logicalDpiX()
        self._metrics = {
            _Metric.PdmWidth: size.width(),
            _Metric.PdmHeight: size.height(),
            _Metric.PdmDepth: 32,
            **dict.fromkeys((_Metric.PdmDpiX, _Metric.PdmPhysicalDpiX), dpi),
            **dict.fromkeys((_Metric.PdmDpiY, _Metric.PdmPhysicalDpiY), dpi),
            _Metric.PdmDevicePixelRatio: 1,
            _Metric.PdmDevicePixelRatioScaled: int(self.devicePixelRatioFScale()),
        }

    def paintEngine(self) -> QPaintEngine:
        return self._engine

    def metric(self, metric: QPaintDevice.PaintDeviceMetric) -> int:
        return self._metrics.get(metric, 0)


class _Engine(QPaintEngine):
    def __init__(self, target: QPainter, embeds_fonts: bool) -> None:
        super().__init__(QPaintEngine.PaintEngineFeature.AllFeatures)
        self._target, self._embeds_fonts = target, embeds_fonts
        self._transform, self._clip = QTransform(), QPainterPath()

    def type(self) -> QPaintEngine.Type:
        return QPaintEngine.Type.User

    def begin(self, device: QPaintDevice) -> bool:
        return True

    def end(self) -> bool:
        return True

    def updateState(self, state: QPaintEngineState) -> None:
        self._transform = state.transform()

    def drawPath(self, path: QPainterPath) -> None:
        self._draw_shape(path, is_filled=True)

    def drawLines(self, lines: Iterable[Any]) -> None:
        path = QPainterPath()
        for line in map(QLineF, lines):
            if path.isEmpty() or path.currentPosition() != line.p1():
                path.moveTo(line.p1())
            path.lineTo(line.p2())
        self._draw_shape(path, is_filled=False)

    def drawPolygon(self, points: Iterable[Any], mode: QPaintEngine.PolygonDrawMode) -> None:
        path, is_closed = QPainterPath(), mode is not mode.PolylineMode
        path.addPolygon(QPolygonF(list(map(QPointF, points))))
        if is_closed:
            path.closeSubpath()
        if mode is mode.WindingMode:
            path.setFillRule(Qt.FillRule.WindingFill)
        self._draw_shape(path, is_closed)

    def drawPixmap(
        self, target_rect: QRectF | QRect, pixmap: QPixmap | QImage, source_rect: QRectF | QRect
    ) -> None:
        if self._sync_target_state():
            self._target.drawPixmap(QRectF(target_rect), pixmap, QRectF(source_rect))

    def drawTextItem(self, position: Any, item: QTextItem) -> None:
        if not (self._embeds_fonts or _is_in_window_font(item)):
            super().drawTextItem(position, item)
        elif self._sync_target_state():
            self._target.setPen(self.painter().pen().color())
            self._target.drawTextItem(position, item)

    def _draw_shape(self, path: QPainterPath, is_filled: bool) -> None:
        if not self._sync_target_state():
            return
        target, pen = self._target, self.painter().pen()
        is_solid = pen.brush().style() is Qt.BrushStyle.SolidPattern
        target.setPen(pen if is_solid else QPen(Qt.PenStyle.NoPen))
        target.setBrush(self.painter().brush() if is_filled else Qt.BrushStyle.NoBrush)
        target.drawPath(path)
        if pen.brush().gradient() and pen.style() is not Qt.PenStyle.NoPen:
            target.fillPath(QPainterPathStroker(pen).createStroke(path), pen.brush())

    def _sync_target_state(self) -> bool:
        """Copy the clip and transform to the target, and return whether the clip is non-empty."""
        source, target = self.painter(), self._target
        device, system_clip = source.device(), self.systemClip()
        clip = QPainterPath()
        clip.addRect(system_clip.boundingRect() or QRect(0, 0, device.width(), device.height()))
        if source.hasClipping():
            clip = clip.intersected(self._transform.map(source.clipPath()))
        if clip.isEmpty():
            return False
        if clip != self._clip:
            self._clip = clip
            target.resetTransform()
            target.setClipPath(clip)
        target.setTransform(self._transform)
        target.setOpacity(source.opacity())
        target.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        return True


def _is_in_window_font(item: QTextItem) -> bool:
    """Return whether `item` needs no fallback font, whose widths would differ in a viewer."""
    if item.font().family() != QGuiApplication.font().family() or not item.text().isprintable():
        return False
    font = QRawFont.fromFont(item.font())
    return all(font.supportsCharacter(ord(char)) for char in item.text())
