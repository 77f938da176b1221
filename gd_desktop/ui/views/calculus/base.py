"""Base classes and helpers of the calculus views."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QHBoxLayout, QWidget

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import tr
from gd_desktop.core.common.number_format import round_significant
from gd_desktop.core.sampling.plane import Bounds2D, Plane
from gd_desktop.document.model import view_options
from gd_desktop.document.model.result_visibility import shows_derivatives
from gd_desktop.document.model.view_options import ViewOption
from gd_desktop.ui.rendering.canvas import Canvas, Point, ViewportTransform
from gd_desktop.ui.rendering.math_layout import Paragraph, Text
from gd_desktop.ui.rendering.plot import DragHandler, Plot
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.state.playback import Phase
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.views.base.base_view import BaseView, OverlayToggle
from gd_desktop.ui.views.base.contours import ContourView
from gd_desktop.ui.views.base.curve import CurveView
from gd_desktop.ui.views.base.plane_picker import PlanePicker
from gd_desktop.ui.views.base.plot_overlay import OverlayLayers, PlotOverlay
from gd_desktop.ui.views.base.run_layers import get_range_cache_key
from gd_desktop.ui.views.calculus.equation_panel import EquationPanel
from gd_desktop.ui.views.calculus.matrix_formatting import truncate_name
from gd_desktop.ui.widgets.factories import create_row
from gd_desktop.ui.workers.worker import Job


class EquationView(BaseView):
    """A view with controls at the top, plots in the middle and an equation panel below."""

    max_panel_fraction = 0.42
    """The equation panel's maximum height, as a fraction of the view's."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.plot_layout = QHBoxLayout()
        self.plot_layout.setSpacing(0)
        self.equation_panel = EquationPanel(tr("The equations of this view"))
        self.box_layout.addLayout(self.plot_layout, 1)
        self.box_layout.addWidget(self.equation_panel)
        self.figure.parts.append(self.equation_panel)

    def add_controls(self, *widgets: QWidget | None) -> None:
        self.figure.controls += filter(None, widgets)
        controls = create_row(*widgets)
        controls.setContentsMargins(8, 0, 4, 0)
        self.box_layout.insertLayout(0, controls)

    def show_equations(self, frame: FrameState, paragraphs: Sequence[Paragraph]) -> None:
        if (fit := frame.prepared_problem.fit) and fit.standardizer:
            paragraphs = [*paragraphs, [Text(tr("The data are standardised."), frame.theme.muted)]]
        max_height = max(round(self.max_panel_fraction * self.height()), 60)
        key = get_range_cache_key(frame)
        self.equation_panel.set_paragraphs(paragraphs, frame.theme, max_height, key)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.refresh()


class CalculusPlotView(EquationView):
    """Embeds the contour or curve view, and replaces its overlays with `add_layers`."""

    default_options: ClassVar[tuple[ViewOption[Any], ...]] = (
        view_options.GRADIENT_FIELD.with_default(False),
    )
    """View options whose default differs from the embedded view's."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._base_views: dict[type, ContourView | CurveView] = {}
        self.picker = PlanePicker(session)
        self.picker.hide()
        self.figure.controls.append(self.picker)
        self.box_layout.insertWidget(0, self.picker)
        self.base_view: ContourView | CurveView
        self.handle_point: FloatArray | None = None
        """Position of the draggable handle, if the view has one."""

    @property
    def plot(self) -> Plot:
        return self.base_view.plot

    @property
    def plane(self) -> Plane:
        assert isinstance(self.base_view, ContourView)
        return self.base_view.plane

    def add_layers(self, frame: FrameState, layers: OverlayLayers) -> None:
        raise NotImplementedError

    def get_drag_handler(self, point: FloatArray) -> DragHandler | None:
        """Return the handler for a drag that starts at `point`, or None to pan."""
        if self.handle_point is None:
            return None
        handle = clamp_to_viewport(self.plot.viewport_transform, self.handle_point)
        return self.drag_handle if self.plot.is_near(point, handle) else None

    def drag_handle(self, point: FloatArray) -> None:
        raise NotImplementedError

    def get_overlay_toggles(self, frame: FrameState) -> list[OverlayToggle]:
        options = {option.key: option for option in self.default_options}
        return [
            toggle._replace(option=options.get(toggle.option.key, toggle.option))
            for toggle in self.base_view.get_overlay_toggles(frame)
        ]

    def show_frame(self, frame: FrameState) -> None:
        view_class = CurveView if frame.prepared_problem.variable_count == 1 else ContourView
        if view_class not in self._base_views:
            base_view: Any = self.add_subview(view_class(self.session))
            base_view.plot_overlays = [_DelegatingOverlay(base_view, self)]
            self._base_views[view_class] = base_view
            self.plot_layout.insertWidget(0, base_view, 10)
        self.base_view = self._base_views[view_class]
        for other in self._base_views.values():
            if other is not self.base_view:
                other.deactivate_view()  # first, or a relayout redraws the previous problem
                other.hide()
        self.base_view.show()
        defaults = {option.key: option.default for option in self.default_options}
        view = replace(frame.view, options={**defaults, **frame.view.options})
        # In the SLOPE phase the curve view draws the tangent but not the step.
        phase = Phase.SLOPE if shows_derivatives(view) else Phase.POSITION
        frame = replace(frame, view=view, phase=phase)
        self.picker.show_frame(frame)
        self.base_view.set_frame(frame)

    def expand_bounds(self, frame: FrameState, points: FloatArray, margin: float) -> None:
        """Expand the region to include `points` plus `margin`, unless the user has panned."""
        plot, bounds = self.plot, self.plot.bounds
        if not (bounds.contains(points) or frame.is_dragging or plot.was_moved_by_user):
            expanded = Bounds2D.from_points(np.vstack([points, bounds.low, bounds.high]), margin)
            plot.set_bounds(expanded, same_scale=bool(plot.view_box.state["aspectLocked"]))
            # The base view has already submitted its jobs, for the old region.
            QTimer.singleShot(0, self.base_view, self.base_view.refresh)

    def get_axis_names(self, frame: FrameState) -> list[str]:
        if axes := self.plane.axes:
            return [truncate_name(frame.objective.labels[axis]) for axis in axes]
        return ["u", "v"]


class _DelegatingOverlay(PlotOverlay[Any]):
    def __init__(self, base_view: BaseView, view: CalculusPlotView) -> None:
        super().__init__(base_view)
        self._view = view

    def add_layers(self, frame: FrameState, layers: OverlayLayers) -> None:
        self._view.add_layers(frame, layers)

    def find_drag_handler(self, point: FloatArray) -> DragHandler | None:
        return self._view.get_drag_handler(point)


def bind_job[**P, R](job: Job[Any], function: Callable[P, R]) -> Callable[P, R | None]:
    """Return a callable that submits `function` to `job` and returns the job's latest result.

    The result may lag by a frame. It is None unless it was computed for the same first argument,
    which identifies the problem.
    """

    def request_result(*args: P.args, **_: P.kwargs) -> R | None:
        result = job.submit(function, *args)
        return result if job.result_args and job.result_args[0] is args[0] else None

    return request_result


def get_float_option(frame: FrameState, option: ViewOption[float]) -> float:
    value = frame.view.get_option(option)
    return value if abs(value) < 1e300 else option.default


def get_int_option(frame: FrameState, option: ViewOption[float], minimum: int, maximum: int) -> int:
    return min(max(round(get_float_option(frame, option)), minimum), maximum)


def get_digits(frame: FrameState) -> int:
    return min(max(frame.view.digits, 1), 17)


def compute_curve_bounds(
    curve: FloatArray, left: float, right: float, *y_values: float
) -> Bounds2D:
    """Return a region from `left` to `right` that includes `y_values` and `curve`, except poles."""
    y = curve[np.isfinite(curve[:, 1]), 1]
    if len(y):
        low, high = np.percentile(y, [10, 90])
        y = y.clip(low - (high - low) / 2, high + (high - low) / 2)
    y = np.append(y, y_values)
    return Bounds2D(left, right, *Bounds2D.from_points(np.column_stack([y, y]), 0.18)[2:])


def compute_default_offset(start: FloatArray, bounds: Bounds2D) -> FloatArray:
    """Return a rounded offset from `start` towards the center of `bounds`."""
    low, high = bounds.low[: len(start)], bounds.high[: len(start)]
    step_size = round_significant(0.2 * (high - low).min(), 1)
    return np.where(start > (low + high) / 2, -step_size, step_size)


def clamp_to_viewport(transform: ViewportTransform, point: Point) -> FloatArray:
    """Return `point`, moved inside the plot and above the legend if it is outside or NaN."""
    if transform.is_visible(point):
        return np.array(point)
    pixels = np.nan_to_num(transform.to_pixels(point), nan=transform.height / 2)
    max_pixels = (transform.width - 9, transform.height - 44)
    return transform.from_pixels(pixels.clip(9, max_pixels))


def paint_handle(
    canvas: Canvas, point: Point, color: str, text: str = "", towards: Point = (0, -1)
) -> None:
    """Paint a drag handle at `point`, or a hollow one at the edge if `point` is out of view."""
    is_visible, point = canvas.is_visible(point), clamp_to_viewport(canvas, point)
    canvas.draw_marker(point, 0, canvas.theme.card, 8, color)
    if is_visible:
        canvas.draw_marker(point, 0, color, 4, color)
    canvas.reserve_area(point, 8)
    if text:
        canvas.draw_label(point, text, color, towards, gap=11)
