"""The base classes of the contour and curve views, and of the overlays that add layers to them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import tr
from gd_desktop.core.common.number_format import format_number, format_vector
from gd_desktop.core.objectives.base import Objective
from gd_desktop.ui.rendering.canvas import Canvas, Point
from gd_desktop.ui.rendering.layers import Layer, bind_layer
from gd_desktop.ui.rendering.legend import LegendEntry
from gd_desktop.ui.rendering.plot import DragHandler
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.views.base.base_view import BaseView, OverlayToggle
from gd_desktop.ui.views.base.run_layers import LastResultCache, create_future_steps_toggle
from gd_desktop.ui.workers.worker import JobPriority


@dataclass
class OverlayLayers:
    """Layers by depth. `beneath` and `above` are dynamic, on either side of the runs' markers."""

    background: list[Layer] = field(default_factory=list)
    static: list[Layer] = field(default_factory=list)
    beneath: list[Layer] = field(default_factory=list)
    above: list[Layer] = field(default_factory=list)
    legend_entries: list[LegendEntry] = field(default_factory=list)
    contour_opacity: float = 1.0


class PlotOverlay[Host: BaseView]:
    def __init__(self, view: Host) -> None:
        self.view = view

    def get_overlay_toggles(self, frame: FrameState) -> Sequence[OverlayToggle]:
        return ()

    def add_layers(self, frame: FrameState, layers: OverlayLayers) -> None:
        raise NotImplementedError

    def find_drag_handler(self, point: FloatArray) -> DragHandler | None:
        return None


type OverlayFactories[Host: BaseView] = Sequence[Callable[[Host], PlotOverlay[Host]]]


class ObjectivePlotView(BaseView):
    """A plot of the objective with overlays. A click or a drag moves the start."""

    def __init__(self, session: Session, name: str, overlays: OverlayFactories[Any]) -> None:
        super().__init__(session)
        self.plot = self.create_plot(name)
        self.box_layout.addWidget(self.plot)
        self.plot.find_drag_handler = self._find_drag_handler
        self.plot.clicked.connect(self.set_start_at)
        self.plot_overlays = [create_overlay(self) for create_overlay in overlays]
        self._hover_job = self.create_job(JobPriority.FRAME)
        self._trajectory_cache, self._framing_cache = LastResultCache(), LastResultCache()

    def project_start(self, frame: FrameState) -> Point:
        """Return the start of `frame` in plot coordinates."""
        raise NotImplementedError

    def compute_start(self, frame: FrameState, point: FloatArray) -> FloatArray:
        """Return the start, in the solver's units, that projects to `point`."""
        raise NotImplementedError

    def set_start_at(self, point: FloatArray, merge_key: object = None) -> None:
        if self.frame:
            self.move_start(self.compute_start(self.frame, self.plot.snap_point(point)), merge_key)

    def get_own_toggles(self, frame: FrameState) -> list[OverlayToggle]:
        return []

    def get_overlay_toggles(self, frame: FrameState) -> list[OverlayToggle]:
        toggles = [create_future_steps_toggle(), *self.get_own_toggles(frame)]
        for overlay in self.plot_overlays:
            toggles += overlay.get_overlay_toggles(frame)
        return toggles

    def collect_overlay_layers(self, frame: FrameState) -> OverlayLayers:
        layers = OverlayLayers()
        for overlay in self.plot_overlays:
            overlay.add_layers(frame, layers)
        return layers

    def build_hover_layers(self, frame: FrameState, theta: FloatArray, label: str) -> list[Layer]:
        """Return a caption of `label`, with f and ∇f at `theta`, once the worker has it."""
        objective = frame.objective.get_subsampled()
        text = self._hover_job.submit(_format_hover_text, objective, theta, label)
        return [bind_layer(Canvas.draw_caption, text)] if text else []

    def _find_drag_handler(self, point: FloatArray) -> DragHandler | None:
        if not self.frame:
            return None
        if self.plot.is_near(point, self.project_start(self.frame)):
            return lambda target: self.set_start_at(target, merge_key=self)
        handlers = (overlay.find_drag_handler(point) for overlay in self.plot_overlays)
        return next(filter(None, handlers), None)


def _format_hover_text(objective: Objective, theta: FloatArray, label: str) -> str:
    value, gradient = objective.evaluate(theta)
    if not np.isfinite(value):
        return tr("{point}   f is undefined", point=label)
    return f"{label}   f = {format_number(value)}   ∇f = {format_vector(gradient, 3, max_count=3)}"
