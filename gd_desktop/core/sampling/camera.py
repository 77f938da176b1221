"""An orthographic camera for a surface mesh: projection and occlusion."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gd_desktop.core.common.array_types import BoolArray, FloatArray
from gd_desktop.core.sampling.surface_mesh import SurfaceMesh

_HEIGHT_SCALE = 0.36  # the surface's height, relative to the diagonal of its base
_RAY_STEPS = np.linspace(0.16, 1, 14, dtype=np.float32) ** 2
_DEPTH_BIAS = 0.012  # in heights; keeps a point on the surface from occluding itself


@dataclass(frozen=True)
class Camera:
    """Angles are in degrees. At a `flatness` of 1 it looks straight down, with y up."""

    azimuth: float
    elevation: float
    flatness: float
    aspect: float  # the width of the base over its depth

    @property
    def height_factor(self) -> float:
        """The fraction of the surface's height that remains at `flatness`."""
        return 1 - self.flatness**2 * (3 - 2 * self.flatness)

    @property
    def base_size(self) -> FloatArray:
        return np.divide([self.aspect, 1.0], math.hypot(self.aspect, 1))

    @cached_property
    def axes(self) -> FloatArray:
        """The unit vectors right, up and toward the viewer, as rows in mesh coordinates."""
        azimuth = math.radians(self.azimuth * self.height_factor)
        tilt = math.radians(90 + (self.elevation - 90) * self.height_factor)
        forward, up = np.array([-math.sin(azimuth), math.cos(azimuth), 0]), np.array([0, 0, 1])
        right = [math.cos(azimuth), math.sin(azimuth), 0]
        sin, cos = math.sin(tilt), math.cos(tilt)
        return np.array([right, sin * forward + cos * up, sin * up - cos * forward])

    @cached_property
    def extents(self) -> FloatArray:
        return np.append(self.base_size, _HEIGHT_SCALE * self.height_factor)

    @cached_property
    def _matrix(self) -> FloatArray:
        """The projection onto [−1, 1]², with a scale that is constant during rotation."""
        horizontal, vertical = np.abs(self.axes[1, :2]), abs(self.axes[1, 2]) * self.extents[2]
        orbit_span = max(0.8, 0.86 * math.hypot(*horizontal) + 0.9 * vertical)
        flat_span = max(self.base_size[1], 0.88 * self.base_size[0])
        span = self.height_factor * orbit_span + (1 - self.height_factor) * flat_span
        return np.asarray((self.axes[:2] * self.extents).T * 1.76 / span)

    def project(self, points: FloatArray) -> FloatArray:
        projected: FloatArray = (points.reshape(-1, 3) - 0.5) @ self._matrix
        return projected.reshape(*points.shape[:-1], 2)

    def compute_depth_order(self, points: FloatArray) -> FloatArray:
        """Return the horizontal depth of `points`, which determines occlusion on a height field."""
        return np.asarray(points[..., :2] @ (self.axes[2, :2] * self.base_size))

    def is_occluded(self, mesh: SurfaceMesh, points: FloatArray) -> BoolArray:
        """Return whether the ray from each of `points` to the viewer intersects `mesh`."""
        if self.height_factor < 0.05:
            return np.zeros(len(points), dtype=bool)
        ray = self.axes[2] / self.extents
        ray = (ray / max(ray[2], math.hypot(*ray[:2]))).astype(np.float32)
        cell_count = len(mesh.nodes) - 1
        heights = np.pad(mesh.nodes[..., 2].astype(np.float32), 1, constant_values=np.nan)
        starts = np.nan_to_num(points.T).astype(np.float32, order="C")
        is_hidden = np.zeros(len(points), dtype=bool)
        for step in _RAY_STEPS:  # one at a time, to stay within the processor's cache
            samples = starts + (step * ray)[:, None]
            column, row = (samples[:2] * cell_count + 1.5).clip(0, cell_count + 2).astype(np.int32)
            is_hidden |= heights.take(row * (cell_count + 3) + column) > samples[2] + _DEPTH_BIAS
        return is_hidden
