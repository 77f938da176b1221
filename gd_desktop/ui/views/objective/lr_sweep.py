"""The learning rate sweep: steps to converge and final f of the selected run, against lr."""

import math
from typing import NamedTuple

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import create_plural_message, tr
from gd_desktop.core.common.number_format import format_number
from gd_desktop.core.sampling.plane import Bounds2D
from gd_desktop.core.sweep import Sweep, sweep
from gd_desktop.ui.platform.theme import with_alpha
from gd_desktop.ui.rendering.canvas import Canvas
from gd_desktop.ui.rendering.layers import LayerStack, bind_layer
from gd_desktop.ui.rendering.plot import Plot
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.views.base.base_view import BaseView
from gd_desktop.ui.workers.worker import Job, JobPriority

_MAX_DECADES = 16  # of the log axis; float64 has about 16 digits


class _LRLine(NamedTuple):
    lr: float
    color: str
    text: str


class SweepView(BaseView):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.steps_plot = self._add_plot(tr("Steps to converge, against lr"), 5)
        self.values_plot = self._add_plot(tr("Final f, against lr"), 6)
        self.steps_plot.x_axis.hide()
        self.box_layout.setSpacing(0)
        self.sweep: Job[Sweep] = self.create_job(JobPriority.BACKGROUND)

    def _add_plot(self, name: str, stretch: int) -> Plot:
        plot = self.create_plot(name, is_movable=False)
        plot.setMinimumHeight(50)
        plot.clicked.connect(self._select_lr)
        self.box_layout.addWidget(plot, stretch)
        return plot

    @property
    def current_sweep(self) -> Sweep | None:
        """The last sweep, if it is of the displayed objective and the result is revealed."""
        frame, args = self.frame, self.sweep.result_args
        if frame and args and args[0].objective is frame.objective:
            return self.sweep.result if frame.is_result_visible(frame.run) else None
        return None

    @np.errstate(all="ignore")
    def show_frame(self, frame: FrameState) -> None:
        is_revealed = frame.is_result_visible(frame.run)
        if is_revealed and not (frame.is_dragging and self.current_sweep):
            self.sweep.submit(sweep, frame.run.solver)
        result = self.current_sweep
        for plot in (self.steps_plot, self.values_plot):
            plot.set_theme(frame.theme)
            plot.y_axis.setVisible(bool(result))
        self.values_plot.x_axis.setVisible(bool(result))
        self.steps_plot.setVisible(not result or bool(result.converged.any()))
        if not result:
            note = (
                tr("Trying many rates…") if is_revealed else tr("Hidden until the run has ended.")
            )
            caption = bind_layer(Canvas.draw_caption, note, frame.theme.muted)
            self.steps_plot.set_layers(LayerStack(dynamic=[caption]))
            self.values_plot.set_layers(LayerStack())
            return

        self.values_plot.x_axis.configure(frame.theme, "", is_log=True)
        if result.converged.any():
            steps = np.where(result.converged, np.maximum(result.steps, 1), np.nan)
            self._show_curve(self.steps_plot, frame, result, steps, tr("steps to converge"))
            title = tr("final f")
        elif np.isnan(result.values).all():
            title = tr("f is lost at every lr")
        else:
            title = str(
                create_plural_message("f after {n} step", "f after {n} steps", result.limit)
            )
        self._show_curve(self.values_plot, frame, result, result.values, title)

    def _show_curve(
        self, plot: Plot, frame: FrameState, result: Sweep, y: FloatArray, title: str
    ) -> None:
        finite = y[np.isfinite(y)]
        is_log = bool(len(finite) and finite.min() >= 0 and finite.max() > 20 * finite.min())
        if is_log:
            min_y = max(finite[finite > 0].min(), finite.max() * 10.0**-_MAX_DECADES)
            y = np.log10(np.maximum(y, min_y))
        points = np.column_stack([np.log10(result.lrs), y])
        _, _, bottom, top = Bounds2D.from_points(points, 0.1)
        top += 0.35 * (top - bottom)  # space for the labels
        bounds = Bounds2D(points[0, 0] - 0.1, points[-1, 0] + 0.1, bottom, top)
        plot.y_axis.configure(frame.theme, "", is_log=is_log)
        if bounds != plot.bounds:
            plot.set_bounds(bounds)
        lr, color = frame.run.solver.step_schedule.segments[0].lr, frame.theme.runs[frame.selected]
        static = [bind_layer(_paint_sweep, result, points.tolist(), color)]
        # Each line is labeled in one plot only: the bound in the upper one, if it is visible.
        text = f"lr {format_number(lr, 3)}" if plot is self.values_plot else ""
        lines = [_LRLine(lr, frame.theme.text, text)]
        if result.bound:
            has_label = plot is self.steps_plot or not result.converged.any()
            text = tr("bound {lr}", lr=format_number(result.bound, 3)) if has_label else ""
            lines.append(_LRLine(result.bound, frame.theme.bad, text))
        dynamic = [bind_layer(_paint_lr_lines, title, lines)]
        plot.set_layers(LayerStack(static=static, dynamic=dynamic))

    def _select_lr(self, point: FloatArray) -> None:
        if self.frame and (result := self.current_sweep):
            lr = float(result.lrs[np.abs(np.log10(result.lrs) - point[0]).argmin()])
            experiment = self.session.experiment
            changes = experiment.runs[experiment.selected].with_constant_lr(lr).changes
            self.session.edit(experiment.with_run(experiment.selected, lr=lr, changes=changes))


def _paint_sweep(canvas: Canvas, result: Sweep, points: list[list[float]], color: str) -> None:
    """Paint the curve through `points`, with a band at each lr where `result` has no value."""
    x = canvas.to_pixels(points)[:, 0]
    edges = np.concatenate([[0], (x[1:] + x[:-1]) / 2, [canvas.width]]).round().astype(int)
    band_color = with_alpha(canvas.theme.bad, 0.1)
    for index in np.flatnonzero(np.isnan(result.values)):
        left, right = edges[index : index + 2].tolist()
        canvas.painter.fillRect(left, 0, right - left, int(canvas.height), band_color)
    canvas.draw_polyline(points, color, 1.6)
    canvas.draw_dots(np.array(points), color, 1.8)


def _paint_lr_lines(canvas: Canvas, title: str, lines: list[_LRLine]) -> None:
    left, _, bottom, top = canvas.bounds
    for line in lines:
        ends = [(math.log10(line.lr), y) for y in (bottom, top)]
        canvas.draw_polyline(ends, line.color, 1.8, dashed=line.color == canvas.theme.bad)
    line_offset = np.array([0, 21 * canvas.scale]) / canvas.pixels_per_unit
    corner = np.array([left, top]) + 0.05 * line_offset
    canvas.draw_label(corner, title, canvas.theme.muted, towards=(1, 0), gap=0)
    labeled = [line for line in lines if line.text]
    for row, line in enumerate(labeled):
        point = (math.log10(line.lr), corner[1] + (row + 1.5) * line_offset[1] * (len(labeled) > 1))
        canvas.draw_label(point, line.text, line.color, towards=(1, 0), gap=2)
