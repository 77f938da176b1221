"""Contour lines, shading and a gradient field over a region of a plane."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import contourpy
import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.cancellation import check_cancelled
from gd_desktop.core.objectives.base import Objective
from gd_desktop.core.sampling.plane import Bounds2D, Plane

_LEVEL_COUNT = 16
_MAX_ARROWS = 150
_MAX_CELLS = 40_000
_COARSE_MICROSECONDS = 6_000  # fits in one frame
_FINE_MICROSECONDS = 400_000


@dataclass(frozen=True, eq=False)
class ContourMap:
    bounds: Bounds2D
    values: FloatArray  # at the cell centers; NaN where f is undefined
    levels: FloatArray  # ascending
    segments: FloatArray  # of every contour line, with shape (count, 2 endpoints, 2)
    field_points: FloatArray
    gradients: FloatArray  # at `field_points`, projected onto the plane
    normalized_levels: FloatArray  # each value's position among `levels`, from 0 to 1


def iter_contour_maps(
    objective: Objective, plane: Plane, bounds: Bounds2D, aspect: float
) -> Iterator[ContourMap]:
    """Yield a map of `objective` within one frame's time, then a finer one if that was coarse."""
    subsampled, previous_count = objective.get_subsampled(), 0.0
    for microseconds in (_COARSE_MICROSECONDS, _FINE_MICROSECONDS):
        cell_count = min(max(microseconds / subsampled.estimate_point_cost(), 200), _MAX_CELLS)
        if cell_count > 1.5 * previous_count:
            previous_count = cell_count
            yield compute_contour_map(subsampled, plane, bounds, aspect, cell_count)


@np.errstate(all="ignore")
def compute_contour_map(
    objective: Objective, plane: Plane, bounds: Bounds2D, aspect: float, cells: float
) -> ContourMap:
    """Return a map of about `cells` cells, which are square in a plot of the ratio `aspect`."""
    grid = _build_square_grid(bounds, aspect, cells)
    values = evaluate_grid(objective, plane, grid)
    levels = _choose_levels(values)
    normalized_levels = np.interp(values, levels, np.linspace(0, 1, len(levels)))
    points = _build_square_grid(bounds, aspect, min(_MAX_ARROWS, cells / 5)).reshape(-1, 2)
    gradients = plane.project_direction(objective.compute_gradients(plane.to_parameters(points)))
    gradients[~np.isfinite(objective.compute_values(plane.to_parameters(points)))] = np.nan
    lines = compute_level_segments(grid, values, levels[1:-1])
    return ContourMap(bounds, values, levels, lines, points, gradients, normalized_levels)


def evaluate_grid(objective: Objective, plane: Plane, grid: FloatArray) -> FloatArray:
    bands = []
    work = grid[..., 0].size * (objective.estimate_point_cost() + len(plane.origin) / 200)
    for band in np.array_split(grid, min(len(grid), math.ceil(work / 3000))):
        check_cancelled()
        bands.append(objective.compute_values(plane.to_parameters(band)))
    values = np.concatenate(bands)
    return np.where(np.isfinite(values), values, np.nan)


def _choose_levels(values: FloatArray) -> FloatArray:
    """Return levels by rank, dense at low `values`, so that a narrow valley is resolved.

    Around a minimum the area below a level grows as its radius squared, so nearly squared ranks
    give evenly spaced rings.
    """
    finite = values[~np.isnan(values)]
    if not finite.size:
        return np.zeros(1)
    sample = finite[:: 1 + finite.size // 6000]
    sorted_values = np.sort(np.append(sample, [finite.min(), finite.max()]))
    ranks = np.linspace(0, 1, _LEVEL_COUNT + 1) ** 1.8
    by_rank = sorted_values[(ranks * (len(sorted_values) - 1)).astype(int)]
    # Ranks alone would put every level on a plateau, and none on an isolated peak.
    low, high = sorted_values[0], sorted_values[int(0.995 * (len(sorted_values) - 1))]
    by_value = low + (high - low) * np.linspace(0, 1, _LEVEL_COUNT + 1) ** 2
    is_plateau = by_rank[-4] - low < 1e-3 * (high - low) and by_rank[3] - low < 1e-9 * (high - low)
    return np.unique(by_value if is_plateau else by_rank)


def _build_square_grid(bounds: Bounds2D, aspect: float, cells: float) -> FloatArray:
    rows = max(2, round(math.sqrt(cells / aspect)))
    return bounds.build_grid(max(2, round(rows * aspect)), rows)


def compute_level_segments(grid: FloatArray, values: FloatArray, levels: FloatArray) -> FloatArray:
    """Return the segments of the contours at `levels`, with shape (count, 2 endpoints, 2)."""
    points = compute_level_lines(grid, values, levels)
    start_indices = np.flatnonzero(~np.isnan(points[:-1, 0] + points[1:, 0]))
    return points.take(start_indices[:, None] + (0, 1), axis=0)


def compute_level_lines(
    grid: FloatArray, values: FloatArray, levels: Iterable[float]
) -> FloatArray:
    """Return the contours of `values` at `levels` as polylines separated by NaN."""
    generator = contourpy.SerialContourGenerator(  # contour_generator's masking is too slow
        grid[..., 0],
        grid[..., 1],
        values,
        ~np.isfinite(values),
        corner_mask=True,
        line_type=contourpy.LineType.ChunkCombinedNan,
        fill_type=contourpy.FillType.OuterOffset,
        quad_as_tri=False,
        z_interp=contourpy.ZInterp.Linear,
    )
    lines: list[Any] = [generator.lines(level)[0][0] for level in levels]
    return join_with_nan([line for line in lines if line is not None])


def join_with_nan(lines: list[FloatArray]) -> FloatArray:
    """Return `lines` concatenated, with a NaN row before, between and after them."""
    gap = np.full((1, 2), np.nan)
    return np.concatenate([gap, *(part for line in lines for part in (line, gap))])
