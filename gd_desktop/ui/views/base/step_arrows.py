"""An overlay of the ∇f and step arrows at the selected run's current point."""

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import tr
from gd_desktop.core.common.number_format import format_number
from gd_desktop.core.sampling.plane import Plane
from gd_desktop.core.solver.result import TerminationStatus
from gd_desktop.ui.rendering.canvas import Canvas, ViewportTransform
from gd_desktop.ui.rendering.layers import bind_layer
from gd_desktop.ui.rendering.legend import LegendEntry
from gd_desktop.ui.rendering.objective_layers import compute_arrow_scale
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.state.playback import Phase
from gd_desktop.ui.views.base.contours import ContourView
from gd_desktop.ui.views.base.plot_overlay import OverlayLayers, PlotOverlay

_MIN_LABELED_PIXELS = 14  # a label would cover a shorter arrow


class StepArrowOverlay(PlotOverlay[ContourView]):
    def add_layers(self, frame: FrameState, layers: OverlayLayers) -> None:
        plane, record, theme = self.view.plane, frame.record, frame.theme
        point = plane.project(record.theta)
        factor = compute_gradient_scale(frame, plane, self.view.plot.viewport_transform)
        if frame.shows_phase(Phase.SLOPE, Phase.TEST):
            tip = point + factor * plane.project_direction(record.gradient)
            layers.beneath.append(bind_layer(Canvas.draw_arrow, point, tip, theme.gradient))
            layers.above.append(bind_layer(paint_labeled_arrow, point, tip, "∇f", theme.gradient))
        if frame.shows_phase(Phase.MOVE) and has_next_step(frame):
            tip = plane.project(record.parts["theta"])
            layers.beneath.append(bind_layer(Canvas.draw_arrow, point, tip, theme.text))
            layers.above.append(
                bind_layer(paint_labeled_arrow, point, tip, format_step_label(frame), theme.text)
            )
        layers.legend_entries += [
            LegendEntry("arrow", theme.gradient, f"∇f × {format_number(factor)}"),
            LegendEntry("arrow", theme.text, tr("step × 1")),
        ]


def compute_gradient_scale(frame: FrameState, plane: Plane, transform: ViewportTransform) -> float:
    """Return the ∇f arrow's scale factor: constant over the run, unless ‖∇f‖ has grown."""
    pixels_per_unit = float(abs(transform.pixels_per_unit).max())
    current_length = transform.measure_pixel_length(plane.project_direction(frame.record.gradient))
    max_length = max(frame.run.gradient_norms[0] * pixels_per_unit, current_length / 1.5)
    return compute_arrow_scale(0.36 * min(transform.width, transform.height), max_length)


def has_next_step(frame: FrameState) -> bool:
    is_running = frame.record.stop in (None, TerminationStatus.UNDEFINED)
    return is_running and frame.step <= frame.run.steps


def format_step_label(frame: FrameState, gradient: str = "∇f") -> str:
    solver = frame.run.solver
    is_plain = solver.optimizer.elementwise and not solver.optimizer.initial_state
    if not is_plain or frame.record.batch_rows is not None:
        return tr("step")
    return f"{'+' if solver.solver_config.ascend else '−'}lr·{gradient}"


def paint_labeled_arrow(
    canvas: Canvas, tail: FloatArray, tip: FloatArray, text: str, color: str
) -> None:
    if canvas.measure_pixel_length(tip - tail) > _MIN_LABELED_PIXELS:
        canvas.draw_label(tip, text, color, towards=(tip - tail) * canvas.pixels_per_unit, gap=4)
