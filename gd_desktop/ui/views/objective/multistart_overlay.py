"""Animates runs from many starts along the timeline."""

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import create_plural_message, tr
from gd_desktop.document.model import view_options
from gd_desktop.document.model.multistart import SolverSpec, compute_multistart_positions
from gd_desktop.ui.platform.theme import with_alpha
from gd_desktop.ui.rendering.canvas import Canvas
from gd_desktop.ui.rendering.layers import bind_layer
from gd_desktop.ui.rendering.legend import LegendEntry
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.views.base.base_view import OverlayToggle
from gd_desktop.ui.views.base.contours import ContourView
from gd_desktop.ui.views.base.curve import CurveView
from gd_desktop.ui.views.base.plot_overlay import OverlayLayers, PlotOverlay
from gd_desktop.ui.workers.worker import Job, JobPriority

_MAX_TAIL_PIXELS = 16


class MultistartOverlay[Host: ContourView | CurveView](PlotOverlay[Host]):
    def __init__(self, view: Host) -> None:
        super().__init__(view)
        self.positions: Job[FloatArray] = view.create_job(JobPriority.BACKGROUND)

    def get_overlay_toggles(self, frame: FrameState) -> list[OverlayToggle]:
        toggle = OverlayToggle(view_options.MULTISTART, tr("Rain"))
        return [toggle] if frame.prepared_problem.variable_count <= 2 else []

    def add_layers(self, frame: FrameState, layers: OverlayLayers) -> None:
        if not any(toggle.is_enabled(frame) for toggle in self.get_overlay_toggles(frame)):
            self.positions.cancel()
            return
        plot, spec = self.view.plot, SolverSpec.from_solver(frame.run.solver)
        paths = self.positions.submit(compute_multistart_positions, spec, plot.bounds, plot.aspect)
        if paths is None or self.positions.result_args[0].objective is not frame.objective:
            return
        step = min(frame.step, len(paths) - 1)
        # The curve has the contour color, so dots on it need another.
        is_curve = frame.prepared_problem.variable_count == 1
        color, radius = (frame.theme.runs[5], 3.4) if is_curve else (frame.theme.contour, 2.4)
        previous = paths[max(step - 1, 0)]
        layers.beneath.insert(0, bind_layer(_paint_positions, previous, paths[step], color, radius))
        text = str(create_plural_message("{n} drop", "{n} drops", paths.shape[1]))
        if step < frame.step:
            text = tr("{drops}, as at step {step:,}", drops=text, step=step)
        layers.legend_entries.append(LegendEntry(0, color, text))


def _paint_positions(
    canvas: Canvas, previous: FloatArray, current: FloatArray, color: str, radius: float
) -> None:
    offsets = previous - current
    lengths = np.hypot(*(offsets * canvas.pixels_per_unit).T)[:, None]
    tails = current + offsets * np.minimum(1, _MAX_TAIL_PIXELS * canvas.scale / lengths)
    canvas.draw_segments(np.stack([tails, current], axis=1), with_alpha(color, 0.45))
    # One dot per pixel, or coincident dots would add up their opacity.
    unique_indices = np.unique(canvas.to_pixels(current).round() @ [1, 1j], return_index=True)[1]
    canvas.draw_dots(current[unique_indices], with_alpha(color, 0.85), radius)
