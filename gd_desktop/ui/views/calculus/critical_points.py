"""Critical points on the contours or the curve, with a marker for each type."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gd_desktop.core.calculus.solutions import Solution, find_numerical_solutions
from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import tr
from gd_desktop.core.objectives.curvature import CriticalPointType
from gd_desktop.document.model import view_options
from gd_desktop.ui.platform.theme import Theme
from gd_desktop.ui.rendering.canvas import Canvas
from gd_desktop.ui.rendering.layers import bind_layer
from gd_desktop.ui.rendering.legend import LegendEntry
from gd_desktop.ui.rendering.plot import Plot
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.views.base.base_view import BaseView, OverlayToggle
from gd_desktop.ui.views.base.plot_overlay import OverlayLayers, PlotOverlay
from gd_desktop.ui.workers.worker import JobPriority


def get_legend_entry(kind: CriticalPointType, theme: Theme) -> LegendEntry:
    return {
        CriticalPointType.MINIMUM: LegendEntry(4, theme.good, tr("minimum")),
        CriticalPointType.MAXIMUM: LegendEntry(2, theme.bad, tr("maximum")),
        CriticalPointType.SADDLE: LegendEntry(6, theme.gradient, tr("saddle")),
        CriticalPointType.FLAT: LegendEntry(1, theme.muted, tr("flat")),
    }[kind]


def get_visible_bounds(frame: FrameState, plot: Plot) -> tuple[FloatArray, FloatArray]:
    count = frame.prepared_problem.variable_count
    return plot.bounds.low[:count], plot.bounds.high[:count]


def project_solutions(solutions: Sequence[Solution], view: Any) -> FloatArray:
    """Return the plot coordinates of `solutions` in `view`, a contour or curve view."""
    points = np.array([solution.point for solution in solutions])
    if points.shape[1] == 1:
        return np.column_stack([points, [solution.value for solution in solutions]])
    return np.asarray(view.plane.project(points))


def add_solution_markers(
    solutions: Sequence[Solution], view: Any, theme: Theme, layers: OverlayLayers
) -> None:
    for kind in CriticalPointType:
        if matches := [solution for solution in solutions if solution.kind is kind]:
            points, entry = project_solutions(matches, view), get_legend_entry(kind, theme)
            # Up to 30 markers go over the minima's stars. More are cached, to keep frames fast.
            group, radius = (layers.beneath, 8.0) if len(solutions) < 30 else (layers.static, 4.5)
            group.append(bind_layer(_paint_markers, points, entry, radius))
            layers.legend_entries.append(entry)


def _paint_markers(canvas: Canvas, points: FloatArray, entry: LegendEntry, radius: float) -> None:
    for point in points:
        canvas.draw_marker(point, int(entry.symbol), entry.color, radius)


class CriticalPointOverlay(PlotOverlay[Any]):
    def __init__(self, view: BaseView) -> None:
        super().__init__(view)
        self._search_job = view.create_job(JobPriority.BACKGROUND)

    def get_overlay_toggles(self, frame: FrameState) -> list[OverlayToggle]:
        toggle = OverlayToggle(view_options.CRITICAL_POINTS, tr("Critical points"))
        return [toggle] if frame.prepared_problem.variable_count <= 2 else []

    def add_layers(self, frame: FrameState, layers: OverlayLayers) -> None:
        is_enabled = any(toggle.is_enabled(frame) for toggle in self.get_overlay_toggles(frame))
        if not (is_enabled and frame.is_result_visible(frame.run)):
            self._search_job.cancel()
            return
        bounds = get_visible_bounds(frame, self.view.plot)
        solutions = self._search_job.submit(find_numerical_solutions, frame.objective, *bounds)
        if solutions and self._search_job.result_args[0] is frame.objective:
            add_solution_markers(solutions, self.view, frame.theme, layers)
