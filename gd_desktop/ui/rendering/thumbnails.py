"""Thumbnails of experiments, built from the same layers as the main plots."""

from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QRectF, QSize, QSizeF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPixmap

from gd_desktop.core.common.array_types import FloatArray, IndexArray
from gd_desktop.core.objectives.data_objective import DataObjective, predict_classes
from gd_desktop.core.sampling.contours import compute_contour_map
from gd_desktop.core.sampling.curve import choose_curve_bounds, sample_objective_curve
from gd_desktop.core.sampling.plane import Bounds2D, Plane
from gd_desktop.core.sampling.view_bounds import get_default_bounds
from gd_desktop.document.model.evaluation import ExperimentResult, run_experiment
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.ui.platform.theme import Theme, with_alpha
from gd_desktop.ui.rendering.canvas import Canvas
from gd_desktop.ui.rendering.layers import Layer, LayerStack, bind_layer
from gd_desktop.ui.rendering.objective_layers import convert_to_qimage, paint_contours, paint_curve
from gd_desktop.ui.rendering.trajectories import build_trajectories, paint_trajectories

_ASPECT = 1.6
_MAX_STEPS = 400  # bounds the time to build a gallery of thumbnails


@dataclass(frozen=True)
class Thumbnail:
    """Computed on a worker, and painted on the GUI thread."""

    bounds: Bounds2D
    layers: LayerStack

    def render_pixmap(self, size: QSize, theme: Theme, pixel_ratio: float) -> QPixmap:
        pixmap = QPixmap(size * pixel_ratio)
        pixmap.setDevicePixelRatio(pixel_ratio)
        pixmap.fill(Qt.GlobalColor.transparent)
        outline = QPainterPath()
        outline.addRoundedRect(QRectF(0, 0, size.width(), size.height()), 6, 6)
        with QPainter(pixmap) as painter:
            canvas = Canvas(painter, self.bounds, QSizeF(size), replace(theme, scale=0.7))
            painter.setClipPath(outline)
            painter.fillRect(canvas.rect, QColor(theme.page))
            self.layers.paint(canvas)
        return pixmap


def build_thumbnail(experiment: Experiment) -> Thumbnail:
    steps = min(experiment.solver_config.steps, _MAX_STEPS)
    result = run_experiment(experiment.with_solver_config(steps=steps, epochs=None))
    fit, runs, saved_bounds = result.prepared_problem.fit, result.runs, experiment.view.region
    is_stochastic = any(run.solver.step_schedule.is_stochastic for run in runs)
    if fit and not (is_stochastic and len(result.start) == 2):
        return _build_data_thumbnail(result, fit)
    if len(result.start) == 1:
        bounds = choose_curve_bounds(runs, saved_bounds)
        curve = sample_objective_curve(result.objective, bounds.left, bounds.right)
        background = bind_layer(paint_curve, curve)
        trajectories = build_trajectories(
            runs, lambda run, rows: np.column_stack([run.points[rows], run.values[rows]])
        )
    else:
        plane = Plane.from_axes((0, 1), result.start)
        low, high = get_default_bounds(runs, saved_bounds) or (result.start - 3, result.start + 3)
        bounds = Bounds2D(low[0], high[0], low[1], high[1])
        contours = compute_contour_map(result.objective, plane, bounds, _ASPECT, 4000)
        background = bind_layer(paint_contours, contours, 1.0)
        trajectories = build_trajectories(runs, lambda run, rows: plane.project(run.points[rows]))
    layers = LayerStack([background], incremental=[(paint_trajectories, trajectories)], step=steps)
    return Thumbnail(bounds, layers)


def _build_data_thumbnail(result: ExperimentResult, fit: DataObjective) -> Thumbnail:
    x, y = fit.dataset.x[fit.sample_rows], fit.dataset.y[fit.sample_rows]
    theta, layers = result.runs[0].point, list[Layer]()
    if fit.classes:
        points = x[:, -2:] if x.shape[1] > 1 else np.column_stack([x, y])
    else:
        points = np.column_stack([x[:, 0], y])
    bounds = Bounds2D.from_points(points, 0.15)
    if not fit.classes and x.shape[1] == 1:
        x_grid = np.linspace(bounds.left, bounds.right, 60)
        curve = np.column_stack([x_grid, fit.predict(theta, x_grid[:, None])])
        layers.append(bind_layer(_paint_fit, curve))
    if fit.classes and x.shape[1] > 1:
        grid = bounds.build_grid(60, 40).reshape(-1, 2)
        other_features = np.tile(x[:, :-2].mean(axis=0), (len(grid), 1))
        predicted_classes = predict_classes(fit.predict(theta, np.hstack([other_features, grid])))
        layers.append(bind_layer(_paint_decision_regions, predicted_classes.reshape(40, 60)))
    layers.append(bind_layer(_paint_points, points, y if fit.classes else None))
    return Thumbnail(bounds, LayerStack(layers))


def _paint_decision_regions(canvas: Canvas, predicted_classes: IndexArray) -> None:
    palette = np.array([with_alpha(color, 0.25).toTuple() for color in canvas.theme.runs], np.uint8)
    canvas.draw_image(convert_to_qimage(palette[predicted_classes % len(palette)]), canvas.bounds)


def _paint_fit(canvas: Canvas, curve: FloatArray) -> None:
    canvas.draw_polyline(curve, canvas.theme.runs[0], 2.5)


def _paint_points(canvas: Canvas, points: FloatArray, classes: FloatArray | None) -> None:
    if classes is None:
        canvas.draw_dots(points, canvas.theme.muted, 3)
        return
    for index in np.unique(classes):
        canvas.draw_dots(points[classes == index], canvas.theme.runs[int(index) % 8], 2.6)
