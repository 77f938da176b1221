"""The equations under a calculus plot. The panel is a plot without axes, so it exports like one."""

from collections.abc import Sequence

from gd_desktop.ui.platform.theme import Theme
from gd_desktop.ui.rendering.canvas import Canvas
from gd_desktop.ui.rendering.layers import LayerStack, bind_layer
from gd_desktop.ui.rendering.math_layout import Group, Layout, Paragraph
from gd_desktop.ui.rendering.plot import Plot

_MARGIN = 8
_ZOOM_FACTORS = (1.0, 0.92, 0.84, 0.76, 0.68, 0.6, 0.5, 0.4, 0.3)


class EquationPanel(Plot):
    def __init__(self, name: str) -> None:
        super().__init__(name, is_movable=False)
        self.x_axis.hide()
        self.y_axis.hide()
        self.setMinimumWidth(120)
        self.setFixedHeight(20)
        self._size_key: object = None
        self._paragraphs: Sequence[Paragraph] = ()

    @property
    def text(self) -> str:
        return str(self.accessibleDescription())

    def set_paragraphs(
        self, paragraphs: Sequence[Paragraph], theme: Theme, max_height: int, problem_key: object
    ) -> None:
        """Show `paragraphs`, scaled to fit in `max_height`.

        The panel never shrinks while `problem_key` is unchanged, so the plot above does not jitter.
        """
        self.set_theme(theme)
        size_key = (problem_key, theme.scale, self.width(), max_height)
        if (size_key, paragraphs) == (self._size_key, self._paragraphs):
            return
        min_height = self.height() if size_key == self._size_key else 0
        self._size_key, self._paragraphs = size_key, paragraphs
        zoom, layout = _fit_layout(paragraphs, theme.scale, self.width() - 8, max_height - 8)
        self.setFixedHeight(max(min(round(layout.height * zoom) + 9, max_height), min_height))
        self.setAccessibleDescription("\n".join(str(Group(boxes)) for boxes in paragraphs))
        self.set_layers(LayerStack(dynamic=[bind_layer(_paint_paragraphs, paragraphs)]))


def _paint_paragraphs(canvas: Canvas, paragraphs: Sequence[Paragraph]) -> None:
    zoom, layout = _fit_layout(paragraphs, canvas.scale, canvas.width, canvas.height)
    canvas.painter.save()
    canvas.painter.scale(zoom, zoom)
    canvas.painter.translate(_MARGIN, 0)
    layout.paint(canvas.painter)
    canvas.painter.restore()


def _fit_layout(
    paragraphs: Sequence[Paragraph], scale: float, width: float, height: float
) -> tuple[float, Layout]:
    """Return the largest zoom up to `scale` that fits in `width` × `height`, and its layout."""
    for factor in _ZOOM_FACTORS:
        zoom = scale * factor
        max_width = width / zoom - _MARGIN
        layout = Layout(paragraphs, max_width, box_gap=7, line_gap=5)
        if layout.width <= max_width and layout.height * zoom <= height:
            break
    return zoom, layout
