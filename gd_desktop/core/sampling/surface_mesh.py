"""A function of two variables as a mesh in the unit cube."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gd_desktop.core.common.array_types import BoolArray, FloatArray
from gd_desktop.core.objectives.base import Objective
from gd_desktop.core.sampling.contours import compute_contour_map, evaluate_grid
from gd_desktop.core.sampling.plane import Bounds2D, Plane

_FINE_CELLS = 144
_COARSE_CELLS = 24
_MAX_FIRST_MICROSECONDS = 30_000
_MAX_SKEWED_MEDIAN = 0.13  # of the range, from either end; a quadratic's median is farther
_PLANE = Plane(np.zeros(2), np.eye(2), (0, 1))


@dataclass(frozen=True)
class HeightScale:
    """Maps f to a height from 0 to 1, logarithmically unless `log_offset` is 0."""

    low: float
    high: float
    log_offset: float = 0.0
    is_capped: bool = False

    @classmethod
    def from_values(cls, values: FloatArray, allow_log: bool) -> HeightScale:
        """Return a scale that clips poles, and is logarithmic if `allow_log` and `values` skew."""
        finite = values[np.isfinite(values)].clip(-1e300, 1e300)
        if not finite.size or finite.min() == finite.max():
            level = float(finite[0]) if finite.size else 0.0
            return cls(level, level + max(abs(level), 1.0))
        quantiles = np.quantile(finite, [0, 0.02, 0.5, 0.98, 1]).tolist()
        minimum, lower, median, upper, maximum = quantiles
        span = upper - lower
        outlier_gap = 1.5 * span if span > 1e-9 * (maximum - minimum) else np.inf
        low = lower if lower - minimum > outlier_gap else minimum
        high = upper if maximum - upper > outlier_gap else maximum
        fraction = (median - low) / (high - low)
        offset = 0.0
        if allow_log and 1e-3 < fraction < _MAX_SKEWED_MEDIAN:
            offset = 3 / fraction
        elif allow_log and 1e-3 < 1 - fraction < _MAX_SKEWED_MEDIAN:  # the same curve, reflected
            offset = -3 / (4 - fraction)
        return cls(low, high, offset, (low, high) != (minimum, maximum))

    def to_heights(self, values: FloatArray) -> FloatArray:
        fractions: FloatArray = np.clip((values - self.low) / (self.high - self.low), 0, 1)
        offset = self.log_offset
        return np.log1p(offset * fractions) / np.log1p(offset) if offset else fractions

    def to_value(self, height: float) -> float:
        offset, span = self.log_offset, self.high - self.low
        fraction = np.expm1(height * np.log1p(offset)) / offset if offset else height
        value = float(self.low + fraction * span)
        return 0.0 if abs(value) < 1e-14 * span else value  # the rounding error of an exact 0


@dataclass(frozen=True, eq=False)
class SurfaceMesh:
    """A position is (x, y, height), each from 0 to 1 over `bounds` and `scale`."""

    bounds: Bounds2D
    scale: HeightScale
    nodes: FloatArray  # (rows, columns, 3); the height is NaN where f is undefined
    is_drawn: BoolArray  # for each cell between the nodes
    normalized_levels: FloatArray  # each cell's position among the contour levels, from 0 to 1
    gradients: FloatArray  # (x or y, rows, columns)
    lines: FloatArray  # the contours and the border: (count, 2 endpoints, 3)
    hatching: FloatArray  # segments at height 0 where f is undefined

    def project_onto_surface(self, points: FloatArray) -> FloatArray:
        """Return the position on the mesh above each of the 2D `points`."""
        fractions = (points - self.bounds.low) / (self.bounds.high - self.bounds.low)
        return _append_heights(self.nodes, fractions.clip(-1e6, 1e6))


def iter_surface_meshes(
    objective: Objective, bounds: Bounds2D, allow_log: bool
) -> Iterator[SurfaceMesh]:
    """Yield a coarse mesh if `objective` is expensive, then a fine one."""
    subsampled = objective.get_subsampled()
    if 2 * _FINE_CELLS**2 * subsampled.estimate_point_cost() > _MAX_FIRST_MICROSECONDS:
        yield build_surface_mesh(subsampled, bounds, allow_log, _COARSE_CELLS)
    yield build_surface_mesh(subsampled, bounds, allow_log, _FINE_CELLS)


@np.errstate(all="ignore")
def build_surface_mesh(
    objective: Objective, bounds: Bounds2D, allow_log: bool, cells: int
) -> SurfaceMesh:
    size = bounds.high - bounds.low

    def evaluate(fractions: FloatArray) -> FloatArray:
        return evaluate_grid(objective, _PLANE, bounds.low + fractions * size)

    ticks = np.linspace(0, 1, cells + 1)
    fractions = np.stack(np.meshgrid(ticks, ticks), axis=-1)
    values = evaluate(fractions)
    scale = HeightScale.from_values(values, allow_log)
    is_undefined = np.isnan(values)

    # Nodes just past the edge of f's domain move onto it, so that the edge is not jagged.
    neighbors = np.lib.stride_tricks.sliding_window_view(np.pad(~is_undefined, 1), (3, 3))
    is_edge = is_undefined & neighbors.any(axis=(2, 3))
    if is_edge.any():
        offsets = np.stack(np.meshgrid([-1, 0, 1], [-1, 0, 1]), axis=-1).reshape(9, 2)
        is_inside = neighbors[is_edge].reshape(-1, 9)
        inward = is_inside @ offsets @ offsets.T / np.maximum(np.hypot(*offsets.T), 1)
        outside = fractions[is_edge]
        inside = outside + offsets[np.where(is_inside, inward, -np.inf).argmax(axis=1)] / cells
        for _ in range(12):
            middle = (inside + outside) / 2
            is_out = np.isnan(evaluate(middle[None])[0])[:, None]
            inside, outside = np.where(is_out, inside, middle), np.where(is_out, middle, outside)
        fractions[is_edge], values[is_edge] = inside, evaluate(inside[None])[0]

    nodes = np.dstack([fractions, scale.to_heights(values)])
    facets, corner_values = _get_corners(nodes), _get_corners(values)
    is_corner_undefined = _get_corners(is_undefined)
    is_missing = is_corner_undefined.all(axis=1)
    has_gap = np.isnan(corner_values).any(axis=1) | _spans_pole(corner_values, scale)
    is_drawn = ~is_missing & ~has_gap
    has_contours = is_drawn & ~is_corner_undefined.any(axis=1)
    strokes = _get_corners(np.dstack([fractions, np.zeros_like(values)]))[:, ::2]
    is_hatched = np.subtract(*np.divmod(np.arange(cells**2), cells)) % 6 == 0

    contours = compute_contour_map(objective, _PLANE, bounds, 1.0, (0.8 * cells) ** 2)
    endpoints = (contours.segments - bounds.low) / size
    border = np.concatenate([nodes[0], nodes[:, -1], nodes[-1, ::-1], nodes[::-1, 0]])
    contour_lines = _append_heights(nodes, endpoints[np.isfinite(endpoints).all(axis=(1, 2))])
    lines = np.concatenate([contour_lines, np.stack([border[:-1], border[1:]], 1)])
    lines = lines[~np.isnan(lines).any(axis=(1, 2))]
    column, row = (lines.mean(axis=1)[:, :2] * cells).clip(0, cells - 1).astype(np.intp).T
    diagonal: FloatArray = facets[:, 2] - facets[:, 0]
    antidiagonal: FloatArray = facets[:, 3] - facets[:, 1]
    normals = np.cross(diagonal, antidiagonal).T
    level_fractions = np.linspace(0, 1, len(contours.levels))
    normalized_levels = np.interp(corner_values.mean(axis=1), contours.levels, level_fractions)
    return SurfaceMesh(
        bounds,
        scale,
        nodes,
        is_drawn.reshape(cells, cells),
        np.nan_to_num(normalized_levels).reshape(cells, cells),
        np.nan_to_num(-normals[:2] / np.maximum(normals[2], 1e-9)).reshape(2, cells, cells),
        lines[has_contours[row * cells + column]],
        strokes[is_missing & is_hatched],
    )


def _get_corners(grid: np.ndarray) -> np.ndarray:
    """Return the four corners of every cell of `grid`, counterclockwise."""
    shifted: list[FloatArray] = [grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]]
    corners = np.stack(shifted, axis=2)
    return corners.reshape(-1, *corners.shape[2:])


def _spans_pole(corner_values: FloatArray, scale: HeightScale) -> BoolArray:
    is_clipped = ((corner_values < scale.low) | (corner_values > scale.high)).any(axis=1)
    return np.asarray(is_clipped & (np.ptp(scale.to_heights(corner_values), axis=1) > 0.9))


def _append_heights(nodes: FloatArray, fractions: FloatArray) -> FloatArray:
    """Return `fractions` with the bilinearly interpolated height of `nodes` appended."""
    cells, heights = len(nodes) - 1, np.nan_to_num(nodes[..., 2])
    positions = np.nan_to_num(fractions).clip(0, 1 - 1e-9) * cells
    column, row = np.moveaxis(positions.astype(np.intp), -1, 0)
    u, v = np.moveaxis(positions % 1, -1, 0)
    near = (1 - u) * heights[row, column] + u * heights[row, column + 1]
    far = (1 - u) * heights[row + 1, column] + u * heights[row + 1, column + 1]
    return np.concatenate([fractions, ((1 - v) * near + v * far)[..., None]], axis=-1)
