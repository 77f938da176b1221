"""A plane in parameter space, and rectangular bounds on it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gd_desktop.core.common.array_types import FloatArray


class Bounds2D(NamedTuple):
    left: float
    right: float
    bottom: float
    top: float

    @classmethod
    def from_points(cls, points: FloatArray, margin: float = 0.08) -> Bounds2D:
        """Return the nonempty bounding box of the finite `points`, with a relative `margin`."""
        points = points[np.isfinite(points).all(axis=1)].clip(-1e150, 1e150)
        if not len(points):
            return cls(-1, 1, -1, 1)
        low, high = points.min(axis=0), points.max(axis=0)
        size = np.maximum(np.abs(low), np.abs(high))
        fallback = np.where(size > 1e-150, size / 2, 1.0)
        pad = np.where(high - low > 1e-9 * size + 1e-150, margin * (high - low), fallback)
        return cls(*np.column_stack([low - pad, high + pad]).ravel().tolist())

    @property
    def low(self) -> FloatArray:
        return np.array([self.left, self.bottom])

    @property
    def high(self) -> FloatArray:
        return np.array([self.right, self.top])

    def contains(self, points: FloatArray) -> bool:
        return bool(((points >= self.low) & (points <= self.high)).all())

    def build_grid(self, columns: int, rows: int) -> FloatArray:
        """Return the cell centers from the bottom left, with shape (`rows`, `columns`, 2)."""
        fractions = [(np.arange(count) + 0.5) / count for count in (columns, rows)]
        points = np.empty((2, rows, columns))
        points[0] = self.left + (self.right - self.left) * fractions[0]
        points[1] = (self.bottom + (self.top - self.bottom) * fractions[1])[:, None]
        return np.moveaxis(points, 0, -1)


@dataclass(frozen=True, eq=False)
class Plane:
    """The points origin + (u, v) @ basis. `axes` indexes two variables if it is axis-aligned."""

    origin: FloatArray
    basis: FloatArray
    axes: tuple[int, int] | None = None

    @classmethod
    def from_axes(cls, axes: tuple[int, int], through: FloatArray) -> Plane:
        basis, origin = np.zeros((2, len(through))), through.copy()
        basis[[0, 1], axes] = 1.0
        origin[list(axes)] = 0.0
        return cls(origin, basis, axes)

    @classmethod
    def fit_to_path(cls, path: FloatArray) -> Plane:
        """Return the least-squares plane of `path` that passes through its last point."""
        rows = np.unique(np.geomspace(1, len(path), 100).astype(int) - 1)
        offsets = path[rows] - path[-1]
        offsets /= np.abs(offsets).max() or 1.0
        # A path that is a line or a point still needs two directions.
        padding = 1e-9 * np.eye(2, path.shape[1])
        basis = np.linalg.svd(np.vstack([offsets, padding]), full_matrices=False)[2][:2]
        # The start goes to the upper left, so that the plot does not flip between runs.
        signs = np.where(basis @ offsets[0] * [-1, 1] < 0, -1.0, 1.0)
        basis = basis * signs[:, None]
        # The origin is at the start, so that the axes do not reveal where the path ends.
        return cls(path[-1] + (path[0] - path[-1]) @ basis.T @ basis, basis)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Plane)
            and np.array_equal(self.origin, other.origin)
            and np.array_equal(self.basis, other.basis)
        )

    def __hash__(self) -> int:
        return hash(self.origin.tobytes())

    def project(self, points: FloatArray) -> FloatArray:
        return points[..., self.axes] if self.axes else (points - self.origin) @ self.basis.T

    def project_direction(self, vectors: FloatArray) -> FloatArray:
        return vectors[..., self.axes] if self.axes else vectors @ self.basis.T

    def to_parameters(self, points: FloatArray) -> FloatArray:
        if self.axes == (0, 1) and len(self.origin) == 2:
            return points
        return np.asarray(self.origin + points @ self.basis)
