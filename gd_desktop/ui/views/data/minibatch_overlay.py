"""Overlays the current mini-batch's loss and gradients on the full loss."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtGui import QColor

from gd_desktop.core.common.array_types import FloatArray, IndexArray
from gd_desktop.core.common.cancellation import check_cancelled
from gd_desktop.core.common.messages import tr
from gd_desktop.core.objectives.data_objective import DataObjective
from gd_desktop.core.sampling.contours import (
    compute_level_segments,
    evaluate_grid,
)
from gd_desktop.core.sampling.curve import sample_objective_curve
from gd_desktop.core.sampling.plane import Bounds2D, Plane
from gd_desktop.document.model import view_options
from gd_desktop.document.model.snapshot import StepSnapshot
from gd_desktop.ui.platform.theme import with_alpha
from gd_desktop.ui.rendering.canvas import Canvas
from gd_desktop.ui.rendering.layers import bind_layer
from gd_desktop.ui.rendering.legend import LegendEntry
from gd_desktop.ui.rendering.markers import STAR
from gd_desktop.ui.rendering.objective_layers import convert_to_qimage
from gd_desktop.ui.state.frame_builder import StepJob
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.state.playback import Phase
from gd_desktop.ui.views.base.base_view import BaseView, OverlayToggle
from gd_desktop.ui.views.base.contours import ContourView
from gd_desktop.ui.views.base.curve import CurveView
from gd_desktop.ui.views.base.plot_overlay import OverlayLayers, PlotOverlay
from gd_desktop.ui.views.base.step_arrows import compute_gradient_scale, paint_labeled_arrow
from gd_desktop.ui.views.data.layers import paint_scatter
from gd_desktop.ui.workers.worker import Job, JobPriority

_MAX_SAMPLED_BATCHES = 40
_MAX_SAMPLED_ROWS = 400_000  # over all sampled batches; bounds the time of one job
_FRAME_MICROSECONDS = 1200  # the budget for the batch's contours, so that playback stays smooth
_MAX_CONTOUR_ROWS = 500
_FULL_LOSS_OPACITY = 0.3
_BATCH_LOSS_OPACITY = 0.4
_LEVEL_RADII = np.linspace(0.22, 0.96, 8)  # square roots of the quantiles that get a contour
_NEXT_FRAME_MILLISECONDS = 20


@dataclass(frozen=True, eq=False)
class BatchContours:
    """A batch's loss in the plane. `opacity` falls from 1 at the lowest loss to 0."""

    bounds: Bounds2D
    lines: FloatArray
    opacity: FloatArray
    minimum: FloatArray | None


@dataclass(frozen=True, eq=False)
class BatchGradients:
    """The gradients of many batches at `point`, projected onto the plane."""

    point: FloatArray
    gradients: FloatArray


class _DeferredRefreshJob(Job[BatchGradients]):
    """Defers the refresh to the next frame during playback, so that none is painted twice."""

    def __init__(self, view: BaseView) -> None:
        super().__init__(view, view.session.worker, JobPriority.PLOT)
        self._view = view
        self._refresh_timer = QTimer(self, singleShot=True, interval=_NEXT_FRAME_MILLISECONDS)
        self._refresh_timer.timeout.connect(view.refresh)
        self.result_ready.connect(self._schedule_refresh)

    def _schedule_refresh(self) -> None:
        if self._view.session.playback.is_playing:
            self._refresh_timer.start()
        else:
            self._view.refresh()


class MinibatchContourOverlay(PlotOverlay[ContourView]):
    def __init__(self, view: ContourView) -> None:
        super().__init__(view)
        frame_builder = view.session.evaluation.frame_builder
        self.contours: StepJob[BatchContours | None] = frame_builder.create_step_job(view)
        self.contours.result_ready.connect(view.refresh)
        self.gradients: Job[BatchGradients] = _DeferredRefreshJob(view)

    def get_overlay_toggles(self, frame: FrameState) -> list[OverlayToggle]:
        toggle = OverlayToggle(view_options.BATCH_GRADIENTS, tr("Gradients of many batches"))
        return [_create_loss_toggle(), toggle] * frame.run.solver.step_schedule.is_stochastic

    def add_layers(self, frame: FrameState, layers: OverlayLayers) -> None:
        fit, record, rows = frame.prepared_problem.fit, frame.record, frame.record.batch_rows
        shows_loss = frame.view.get_option(view_options.BATCH_LOSS)
        if rows is None or not shows_loss:
            self.contours.cancel()
        if not fit or rows is None:
            return
        plane, color = self.view.plane, frame.theme.runs[frame.selected]
        factor = compute_gradient_scale(frame, plane, self.view.plot.viewport_transform)
        if frame.view.get_option(view_options.BATCH_GRADIENTS):
            entry = LegendEntry("thin", frame.theme.gradient, tr("∇f of other batches"))
            layers.legend_entries.append(entry)
            if samples := self.gradients.submit(
                _sample_gradients, fit, record.theta, len(rows), plane
            ):
                layers.beneath.insert(0, bind_layer(_paint_gradients, samples, factor))
        if shows_loss:
            self._add_batch_contours(frame, fit, rows, layers)
        if frame.shows_phase(Phase.SLOPE, Phase.TEST):
            point = plane.project(record.theta)
            tip = point + factor * plane.project_direction(record.batch_gradient)
            layers.beneath.append(bind_layer(Canvas.draw_arrow, point, tip, color))
            layers.above.append(bind_layer(paint_labeled_arrow, point, tip, tr("batch ∇f"), color))

    def _add_batch_contours(
        self, frame: FrameState, fit: DataObjective, rows: IndexArray, layers: OverlayLayers
    ) -> None:
        view, plot, theme = self.view, self.view.plot, frame.theme
        color = theme.runs[frame.selected]
        layers.contour_opacity = _FULL_LOSS_OPACITY
        if contour_map := view.contours.result:
            faint = with_alpha(theme.contour, 0.16)
            layers.background.append(bind_layer(Canvas.draw_segments, contour_map.segments, faint))
        layers.legend_entries += [
            LegendEntry("line", color, _get_legend_text(fit, rows)),
            LegendEntry("thin", theme.contour, tr("all rows")),
        ]
        args = (view.plane, plot.bounds, plot.aspect)
        if contours := self.contours.submit_for_step(frame, _compute_batch_contours, *args):
            is_revealed = frame.is_result_visible(frame.run)
            layers.beneath.insert(0, bind_layer(_paint_contours, contours, color, is_revealed))
            if contours.minimum is not None and is_revealed:
                layers.legend_entries.append(LegendEntry(STAR, color, tr("batch's best")))


class MinibatchCurveOverlay(PlotOverlay[CurveView]):
    """Overlays the batch's loss on the curve of a one-parameter model."""

    def __init__(self, view: CurveView) -> None:
        super().__init__(view)
        frame_builder = view.session.evaluation.frame_builder
        self.curve: StepJob[FloatArray | None] = frame_builder.create_step_job(view)
        self.curve.result_ready.connect(view.refresh)

    def get_overlay_toggles(self, frame: FrameState) -> list[OverlayToggle]:
        return [_create_loss_toggle()] if frame.run.solver.step_schedule.is_stochastic else []

    def add_layers(self, frame: FrameState, layers: OverlayLayers) -> None:
        fit, rows = frame.prepared_problem.fit, frame.record.batch_rows
        if fit and rows is not None and frame.view.get_option(view_options.BATCH_LOSS):
            color = frame.theme.runs[frame.selected]
            layers.legend_entries.append(LegendEntry("line", color, _get_legend_text(fit, rows)))
            curve = self.curve.submit_for_step(frame, _compute_batch_curve, self.view.plot.bounds)
            if curve is not None:
                layer = bind_layer(Canvas.draw_polyline, curve, with_alpha(color, 0.8), 1.5)
                layers.beneath.append(layer)
        else:
            self.curve.cancel()


def _create_loss_toggle() -> OverlayToggle:
    return OverlayToggle(view_options.BATCH_LOSS, tr("This batch's own loss"))


def _limit_rows(fit: DataObjective, rows: IndexArray) -> IndexArray:
    return rows if fit.is_row_compressed else rows[:_MAX_CONTOUR_ROWS]


def _get_legend_text(fit: DataObjective, rows: IndexArray) -> str:
    count = len(_limit_rows(fit, rows))
    return tr("this batch") if count == len(rows) else tr("{count} rows of this batch", count=count)


def _build_batch_objective(snapshot: StepSnapshot) -> DataObjective | None:
    fit, rows = snapshot.result.prepared_problem.fit, snapshot.record.batch_rows
    return fit.select_rows(_limit_rows(fit, rows)) if fit and rows is not None else None


def _compute_batch_curve(snapshot: StepSnapshot, bounds: Bounds2D) -> FloatArray | None:
    batch = _build_batch_objective(snapshot)
    return sample_objective_curve(batch, bounds.left, bounds.right) if batch else None


def _compute_batch_contours(
    snapshot: StepSnapshot, plane: Plane, bounds: Bounds2D, aspect: float
) -> BatchContours | None:
    if not (batch := _build_batch_objective(snapshot)):
        return None
    cell_count = min(max(_FRAME_MICROSECONDS / batch.estimate_point_cost(), 400), 2200)
    bounds, grid = _build_padded_grid(bounds, aspect, cell_count)
    values = evaluate_grid(batch, plane, grid)
    sorted_values = np.sort(values[~np.isnan(values)])
    # Levels are quantiles, so that the contours fill the plot at any scale of the loss.
    radii = np.sqrt(sorted_values.searchsorted(values) / max(len(sorted_values), 1))
    ranks = (_LEVEL_RADII**2 * len(sorted_values)).astype(int)
    levels = sorted_values[ranks] if len(sorted_values) else sorted_values
    is_solvable = batch.has_exact_solution and len(plane.origin) == 2 <= batch.row_count
    has_minimum = is_solvable and np.linalg.matrix_rank(batch.x[:64]) == 2
    minimum = plane.project(batch.from_file_units(batch.exact)) if has_minimum else None
    segments = compute_level_segments(grid, values, levels)
    return BatchContours(bounds, segments, (1 - radii) ** 2, minimum)


@lru_cache(maxsize=2)
def _build_padded_grid(
    bounds: Bounds2D, aspect: float, cell_count: float
) -> tuple[Bounds2D, FloatArray]:
    """Return `bounds` padded by 3%, so that contours reach the edges, and a grid over them."""
    padded = Bounds2D.from_points(np.array([bounds.low, bounds.high]), 0.03)
    shape = np.sqrt(cell_count * np.array([aspect, 1 / aspect])).round().astype(int)
    return padded, padded.build_grid(*shape)


def _paint_contours(
    canvas: Canvas, contours: BatchContours, color: str, with_minimum: bool
) -> None:
    rgba = np.empty((*contours.opacity.shape, 4), dtype=np.uint8)
    rgba[...] = np.array(QColor(color).toTuple())
    rgba[..., 3] = 255 * _BATCH_LOSS_OPACITY * contours.opacity
    canvas.draw_image(convert_to_qimage(rgba), contours.bounds)
    canvas.draw_segments(contours.lines, with_alpha(color, 0.62))
    if with_minimum and contours.minimum is not None:
        canvas.draw_marker(contours.minimum, STAR, color, 6.5)


@lru_cache(maxsize=1)
def _sample_batches(row_count: int, batch_size: int) -> list[IndexArray]:
    """Return the same batches at every step, so that their gradients change smoothly.

    They form complete epochs where possible, so that their mean gradient is the full gradient.
    """
    rng = np.random.default_rng(0)
    count = min(max(_MAX_SAMPLED_ROWS // batch_size, 5), _MAX_SAMPLED_BATCHES)
    per_epoch = min(row_count // batch_size, count)
    shape = (per_epoch, batch_size)
    return [rows for _ in range(count // per_epoch) for rows in rng.choice(row_count, shape, False)]


def _sample_gradients(
    fit: DataObjective, theta: FloatArray, batch_size: int, plane: Plane
) -> BatchGradients:
    gradients = []
    for rows in _sample_batches(fit.row_count, batch_size):
        check_cancelled()
        gradients.append(fit.evaluate_batch(theta, rows)[1])
    return BatchGradients(plane.project(theta), plane.project_direction(np.array(gradients)))


def _paint_gradients(canvas: Canvas, samples: BatchGradients, factor: float) -> None:
    tips, color = samples.point + factor * samples.gradients, canvas.theme.gradient
    segments = np.stack(np.broadcast_arrays(samples.point, tips), axis=1)
    canvas.draw_segments(segments, with_alpha(color, 0.28))
    paint_scatter(canvas, tips, 0, with_alpha(color, 0.6), with_alpha(color, 0), 1.8)
