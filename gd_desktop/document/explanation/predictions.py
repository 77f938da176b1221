"""Computes the runs' predictions at one step, over the visible part of feature space."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gd_desktop.core.common.array_types import FloatArray, IndexArray
from gd_desktop.core.objectives.losses import softmax
from gd_desktop.core.sampling.contours import compute_level_lines, join_with_nan
from gd_desktop.core.sampling.plane import Bounds2D
from gd_desktop.document.explanation.scatter_data import (
    ScatterData,
    ScatterKind,
    build_scatter_data,
)
from gd_desktop.document.model.evaluation import ExperimentResult
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.snapshot import StepSnapshot

MAX_HIGHLIGHTED_ROWS = 400
_CURVE_POINTS = 240
_FRAME_MICROSECONDS = 1500  # the budget for the decision regions, so that playback stays smooth
_MAX_INITIAL_FIT_DISTANCE = 1.5  # in ranges of y; including a farther fit squashes the points


@dataclass(frozen=True, eq=False)
class RowMarkers:
    """Rows in plot coordinates. A residual runs from a point to its y value in `fitted`."""

    points: FloatArray
    classes: IndexArray
    fitted: FloatArray | None


@dataclass(frozen=True, eq=False)
class DecisionRegions:
    """Per grid cell of `bounds`: the most probable class, and its margin over the second."""

    bounds: Bounds2D
    classes: IndexArray
    margins: FloatArray


@dataclass(frozen=True, eq=False)
class Predictions:
    """Everything that feature space draws. Lines are NaN-separated; in a parity plot, points."""

    experiment: Experiment
    scatter_data: ScatterData
    selected: int
    theta: FloatArray
    markers: RowMarkers
    batch: RowMarkers | None
    fit_lines: dict[int, FloatArray]
    exact: FloatArray | None
    preview_line: FloatArray | None
    decision_regions: DecisionRegions | None
    extent: FloatArray
    """Two opposite corners of the box that holds the points."""
    default_bounds: Bounds2D


def compute_predictions(
    snapshot: StepSnapshot,
    axes: tuple[int, int] | None,
    bounds: Bounds2D,
    preview_theta: FloatArray | None,
    with_exact: bool,
) -> Predictions:
    result, positions, selected = snapshot.result, snapshot.positions, snapshot.selected
    experiment = result.experiment
    assert experiment.data
    scatter = build_scatter_data(result.prepared_problem, experiment.data, axes)
    fit, theta = scatter.fit, positions[selected]
    markers, batch = _build_markers(scatter, scatter.x, scatter.y, theta), None
    if snapshot.record.batch_rows is not None:
        rows = snapshot.record.batch_rows[:MAX_HIGHLIGHTED_ROWS]
        batch = _build_markers(scatter, fit.dataset.x[rows], fit.dataset.y[rows], theta)

    lines, regions = {}, None
    if scatter.kind is ScatterKind.REGIONS:
        grid, scores = _compute_grid_scores(scatter, theta, bounds, _FRAME_MICROSECONDS)
        regions = _build_regions(bounds, scores)
        lines[selected] = _compute_boundaries(grid, scores)
    for index, position in enumerate(positions):
        if index not in lines and scatter.kind is not ScatterKind.PARITY:
            lines[index] = _compute_fit_line(scatter, position, bounds)
    exact = None
    if with_exact and fit.has_exact_solution and scatter.kind is ScatterKind.CURVE:
        exact = _compute_fit_line(scatter, fit.from_file_units(fit.exact), bounds)
    preview = None if preview_theta is None else _compute_fit_line(scatter, preview_theta, bounds)
    geometry = (markers, batch, lines, exact, preview, regions, *_compute_bounds(scatter, result))
    return Predictions(experiment, scatter, selected, theta, *geometry)


def _build_markers(
    scatter: ScatterData, x: FloatArray, y: FloatArray, theta: FloatArray
) -> RowMarkers:
    points = scatter.project_rows(x, y, theta)
    if scatter.fit.classes:
        return RowMarkers(points, y.astype(np.intp), None)
    fitted = y if scatter.kind is ScatterKind.PARITY else scatter.fit.predict(theta, x)
    return RowMarkers(points, np.zeros(len(y), np.intp), fitted)


def _build_regions(bounds: Bounds2D, scores: FloatArray) -> DecisionRegions:
    best = second = np.zeros(scores[0].size)
    for probabilities in softmax(scores.reshape(len(scores), -1)):
        second = np.maximum(second, np.minimum(best, probabilities))
        best = np.maximum(best, probabilities)
    margins = np.fmax(best - second, 0).reshape(scores[0].shape)
    return DecisionRegions(bounds, scores.argmax(axis=0), margins)


@lru_cache(maxsize=1)
def _compute_bounds(scatter: ScatterData, result: ExperimentResult) -> tuple[FloatArray, Bounds2D]:
    """Return the points' extent, and default bounds that include the initial fit if near."""
    start = result.start
    if scatter.kind is ScatterKind.PARITY:
        points = np.column_stack([scatter.y] * 2)
    else:
        points = scatter.project_rows(scatter.x, scatter.y, start)
    extent = np.array([points.min(axis=0), points.max(axis=0)])
    if scatter.kind is ScatterKind.PROBABILITIES:
        points = np.vstack([points, (points[0, 0], 1.0)])
    if not scatter.fit.classes:
        margin = _MAX_INITIAL_FIT_DISTANCE * np.ptp(scatter.y)
        initial = scatter.fit.predict(start, scatter.x)
        is_near = (initial >= scatter.y.min() - margin) & (initial <= scatter.y.max() + margin)
        points = np.vstack([points, np.column_stack([points[:, 0], initial])[is_near]])
    bounds = Bounds2D.from_points(points, 0.1)
    bottom = bounds.bottom - 0.05 * (bounds.top - bounds.bottom)
    return extent, bounds._replace(bottom=bottom)


def _compute_fit_line(scatter: ScatterData, theta: FloatArray, bounds: Bounds2D) -> FloatArray:
    if scatter.kind is ScatterKind.PARITY:
        return scatter.project_rows(scatter.x, scatter.y, theta)
    if scatter.kind is ScatterKind.REGIONS:
        grid, scores = _compute_grid_scores(scatter, theta, bounds, _FRAME_MICROSECONDS / 4)
        return _compute_boundaries(grid, scores)
    is_linear = scatter.fit.is_linear_regression
    x = np.linspace(bounds.left, bounds.right, 2 if is_linear else _CURVE_POINTS)
    outputs = scatter.fit.predict(theta, x[:, None])
    if scatter.kind is ScatterKind.PROBABILITIES:
        probabilities = softmax(_complete_scores(outputs))
        curves = probabilities[1:] if len(probabilities) == 2 else probabilities
    else:
        curves = outputs[None]
        if not is_linear:  # a jump across the plot is a pole, so the line is split there
            sides = (curves > bounds.top).astype(int) - (curves < bounds.bottom)
            curves[:, 1:][np.abs(np.diff(sides)) == 2] = np.nan
    return join_with_nan([np.column_stack([x, curve]) for curve in curves])


def _complete_scores(scores: FloatArray) -> FloatArray:
    """Return `scores` with one row per class. Logistic regression omits the first, which is 0."""
    return np.vstack([np.zeros_like(scores), scores]) if len(scores) == 1 else scores


def _compute_grid_scores(
    scatter: ScatterData, theta: FloatArray, bounds: Bounds2D, microseconds: float
) -> tuple[FloatArray, FloatArray]:
    fit = scatter.fit
    cell_count = microseconds / (fit.estimate_batch_cost(1) - fit.estimate_batch_cost(0) + 0.1)
    side = int(np.clip(np.sqrt(cell_count), 28, 80))
    grid, inputs = _build_grid_inputs(scatter, bounds, side)
    scores = fit.model.forward(theta.astype(inputs.dtype), inputs)[0].astype(float)
    return grid, _complete_scores(scores).reshape(-1, side, side)


@lru_cache(maxsize=2)
def _build_grid_inputs(
    scatter: ScatterData, bounds: Bounds2D, side: int
) -> tuple[FloatArray, FloatArray]:
    grid = bounds.build_grid(side, side)
    features = np.tile(scatter.means, (side * side, 1))
    features[:, scatter.axes] = grid.reshape(-1, 2)
    inputs = scatter.fit.transform_features(features)
    # Hidden units are several times faster in single precision, which suffices for a plot.
    if scatter.fit.is_network and scatter.fit.standardizer:
        inputs = inputs.astype(np.float32)
    return grid, inputs


def _compute_boundaries(grid: FloatArray, scores: FloatArray) -> FloatArray:
    lines = []
    for label in np.flatnonzero(np.bincount(scores.argmax(axis=0).ravel()))[1:]:
        margin = scores[label] - np.delete(scores, label, axis=0).max(axis=0)
        lines.append(compute_level_lines(grid, margin, [0.0]))
    return join_with_nan(lines)
