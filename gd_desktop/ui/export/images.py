"""Renders a figure, or a whole window, as PNG, SVG or PDF."""

import html
import re
from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF, QPoint, QRect, QSize, QSizeF, Qt
from PySide6.QtGui import QImage, QPageSize, QPaintDevice, QPainter, QPdfWriter, QRegion
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QWidget

from gd_desktop.document.io.atomic_write import write_atomically
from gd_desktop.ui.export.figure_widget import FigureWidget
from gd_desktop.ui.export.vector_paint_engine import VectorPaintDevice
from gd_desktop.ui.rendering.canvas import RenderMode
from gd_desktop.ui.rendering.plot import Plot


def render_image(widget: QWidget, size: QSize, mode: RenderMode = RenderMode.STILL) -> QImage:
    image = QImage(size, QImage.Format.Format_RGB32)
    image.fill(widget.palette().window().color())
    if mode is RenderMode.VIDEO:  # the layer cache takes its resolution from this ratio
        image.setDevicePixelRatio(size.width() / widget.width())
    _paint_figure(widget, image, mode)
    return image


def render_png(widget: QWidget, size: QSize) -> bytes:
    buffer = QBuffer()
    render_image(widget, size).save(buffer, "PNG")  # type: ignore[call-overload]
    return bytes(buffer.data().data())


def render_svg(widget: QWidget, size: QSize) -> bytes:
    generator = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)  # the default cannot clip
    generator.setOutputDevice(buffer := QBuffer())
    generator.setResolution(widget.logicalDpiX())
    generator.setSize(size)
    generator.setViewBox(QRect(QPoint(), size))
    generator.setTitle("GD Desktop")
    generator.setDescription("")
    with QPainter(generator) as painter:
        _paint_figure(widget, VectorPaintDevice(painter, size, embeds_fonts=False))
    # Qt may write a font alias that browsers do not know, and writes no fallback family.
    family = html.escape(widget.fontInfo().family())
    attribute = f"font-family=\"'{family}', sans-serif\"".encode()
    return re.sub(rb'font-family="[^"]*"', lambda _: attribute, buffer.data().data())


def render_pdf(widget: QWidget, size: QSize) -> bytes:
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setCreator("GD Desktop")
    writer.setResolution(dpi := widget.logicalDpiX())
    match_policy = QPageSize.SizeMatchPolicy.ExactMatch
    writer.setPageSize(QPageSize(QSizeF(size) / dpi, QPageSize.Unit.Inch, "", match_policy))
    writer.setPageMargins(QMarginsF())
    with QPainter(writer) as painter:
        page_size = QSize(writer.width(), writer.height())
        _paint_figure(widget, VectorPaintDevice(painter, page_size, embeds_fonts=True))
    return bytes(buffer.data().data())


def write_image(widget: QWidget, size: QSize, path: Path) -> None:
    render = {".png": render_png, ".svg": render_svg, ".pdf": render_pdf}[path.suffix.lower()]
    content = render(widget, size)
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(content)


def _paint_figure(
    widget: QWidget, device: QPaintDevice, mode: RenderMode = RenderMode.STILL
) -> None:
    """Paint the parts of a `FigureWidget`, or all of any other `widget`, scaled to `device`."""
    with QPainter(device) as painter:
        if mode is RenderMode.STILL:
            painter.scale(device.width() / widget.width(), device.height() / widget.height())
        painter.fillRect(widget.rect(), widget.palette().window())
        for part in widget.get_parts() if isinstance(widget, FigureWidget) else [widget]:
            _paint_part(painter, part, part.mapTo(widget, QPoint()), mode)


def _paint_part(painter: QPainter, part: QWidget, position: QPoint, mode: RenderMode) -> None:
    """Paint `part` at `position`: a plot from its layer stack, other widgets child by child."""
    painter.save()
    painter.translate(position)
    painter.setClipRect(part.rect(), Qt.ClipOperation.IntersectClip)
    if isinstance(part, Plot):
        part.paint_export(painter, mode)
    else:
        painter.save()
        part.render(painter, QPoint(), QRegion(), QWidget.RenderFlag(0))
        painter.restore()
        for child in part.children():
            if not isinstance(child, QWidget) or child.isWindow():
                continue
            if child.isVisible() and child.geometry().intersects(part.rect()):
                _paint_part(painter, child, child.pos(), mode)
    painter.restore()
