"""A plot as a stack of layers, and the pixmap cache of its unchanged layers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, Concatenate

import numpy as np
from PySide6.QtGui import QColor, QPainter, QPixmap

from gd_desktop.ui.platform.equality import are_sequences_equal
from gd_desktop.ui.rendering.canvas import Canvas

Layer = tuple[Any, ...]


def bind_layer[**P](
    paint: Callable[Concatenate[Canvas, P], None], *args: P.args, **_: P.kwargs
) -> Layer:
    """Return the deferred call `paint(canvas, *args)`. It is cached until `args` change."""
    return (paint, *args)


@dataclass(frozen=True, eq=False)
class LayerStack:
    """Layers from the back to the front, grouped by how often they change."""

    background: Sequence[Layer] = ()
    static: Sequence[Layer] = ()
    incremental: Sequence[Layer] = ()
    """Their functions also take (after_step, last_step), the range to draw."""
    step: int = 0
    dynamic: Sequence[Layer] = ()

    def has_same_layers(self, other: LayerStack) -> bool:
        groups = [(x.dynamic, x.incremental, x.static, x.background) for x in (self, other)]
        return self.step == other.step and are_sequences_equal(*groups)

    @np.errstate(all="ignore")
    def paint(self, canvas: Canvas) -> None:
        _paint_layers(canvas, [*self.background, *self.static])
        _paint_layers(canvas, self.incremental, -1, self.step)
        _paint_layers(canvas, self.dynamic)


def _paint_layers(canvas: Canvas, layers: Sequence[Layer], *extra_args: int) -> None:
    for paint, *args in layers:
        paint(canvas, *args, *extra_args)


class LayerCache:
    """Caches a pixmap after each group of layers, so that a frame paints only what changed."""

    def __init__(self) -> None:
        self._keys: list[Sequence[Any]] = []
        self._pixmaps: list[QPixmap] = []
        self._step = -1

    @np.errstate(all="ignore")
    def paint(self, canvas: Canvas, layer_stack: LayerStack) -> None:
        painter, bounds, theme = canvas.painter, canvas.bounds, canvas.theme
        size = canvas.rect.size()
        if not (layer_stack.background or layer_stack.static or layer_stack.incremental):
            painter.fillRect(canvas.rect, QColor(theme.card))
            layer_stack.paint(canvas)
            return
        pixel_ratio = painter.device().devicePixelRatioF()
        background_key = (bounds, size, theme, pixel_ratio, layer_stack.background)
        keys = [background_key, layer_stack.static, layer_stack.incremental]
        hit_count = sum(takewhile(bool, map(are_sequences_equal, self._keys, keys, strict=False)))
        if layer_stack.step < self._step:
            hit_count = min(hit_count, 2)
        del self._keys[hit_count:], self._pixmaps[hit_count:]

        def paint_onto(pixmap: QPixmap, layers: Sequence[Layer], *extra_args: int) -> QPixmap:
            if layers:
                with QPainter(pixmap) as pixmap_painter:
                    _paint_layers(Canvas(pixmap_painter, bounds, size, theme), layers, *extra_args)
            return pixmap

        if hit_count < 1:
            blank = QPixmap((size * pixel_ratio).toSize())
            blank.setDevicePixelRatio(pixel_ratio)
            blank.fill(QColor(theme.card))
            self._pixmaps.append(paint_onto(blank, layer_stack.background))
        if hit_count < 2:  # QPixmap is copy-on-write
            self._pixmaps.append(paint_onto(QPixmap(self._pixmaps[0]), layer_stack.static))
        if hit_count < 3:
            self._pixmaps.append(QPixmap(self._pixmaps[1]))
            self._step = -1
        if layer_stack.step > self._step:
            paint_onto(self._pixmaps[2], layer_stack.incremental, self._step, layer_stack.step)
        self._keys, self._step = keys, layer_stack.step

        painter.drawPixmap(0, 0, self._pixmaps[2])
        _paint_layers(canvas, layer_stack.dynamic)
