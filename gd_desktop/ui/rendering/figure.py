"""A view's declaration of what an export of it contains."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from PySide6.QtWidgets import QWidget


@dataclass
class Figure:
    parts: list[QWidget] = field(default_factory=list)
    """The plots, tables and captions that an export paints, at their positions in the view."""
    controls: list[QWidget] = field(default_factory=list)
    """The widgets that an export removes from the layout, so that the parts fill their space."""
    subfigures: list[Figure] = field(default_factory=list)
    title: str = ""
    """The heading of an export, for a view that only its tab names on screen."""

    def iter_figures(self) -> Iterator[Figure]:
        """Yield this figure and all nested figures."""
        yield self
        for subfigure in self.subfigures:
            yield from subfigure.iter_figures()
