"""Local measurements of f: curvature, kinks, and searches for lower points."""

import math

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.objectives.base import norm, norms
from gd_desktop.core.solver.budget import Budget
from gd_desktop.core.solver.loop import Solver

BoundingBox = tuple[FloatArray, FloatArray]

_MAX_ITERATIONS = 60  # Newton converges only linearly at a degenerate minimum
_STEP_SIZES = 2.0 ** np.arange(-30, 5)  # multiples of the Newton step in a line search
_PROBE_FACTORS = 2.0 ** np.arange(36)  # from a radius of 1e-7 to over 1,000


class LocalSearch:
    """Searches sign·f independently of the run's method, and charges the work to a budget."""

    def __init__(self, solver: Solver, sign: float, budget: Budget) -> None:
        self.objective, self.start = solver.objective, solver.start
        self.sign, self.budget = sign, budget
        self.rng = np.random.RandomState(0)

    def evaluate(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return sign·f, which is inf outside the domain, and its gradient at each point."""
        self.budget.spend_evaluations(self.objective, points.size // points.shape[-1])
        values, gradients = self.objective.evaluate_many(points)
        return np.where(np.isnan(values), np.inf, self.sign * values), self.sign * gradients

    def compute_value(self, point: FloatArray) -> float:
        return float(self.evaluate(point[None])[0][0])

    def compute_hessian(self, point: FloatArray) -> FloatArray:
        self.budget.spend_hessians(self.objective, 1)
        return np.nan_to_num(self.sign * self.objective.compute_hessian(point), posinf=0, neginf=0)

    def minimize(self, point: FloatArray) -> tuple[FloatArray, float, float]:
        """Return the last point, value and step length of saddle-free Newton from `point`.

        Each line search stops at the first minimum on its ray, so it stays in one basin.
        """
        (value,), (gradient,) = self.evaluate(point[None])
        for _ in range(_MAX_ITERATIONS):
            hessian = self.compute_hessian(point)
            scale = 1 / np.sqrt(np.where(abs(np.diag(hessian)) > 1e-200, abs(np.diag(hessian)), 1))
            eigenvalues, vectors = np.linalg.eigh(np.nan_to_num(hessian * np.outer(scale, scale)))
            curvatures = np.maximum(abs(eigenvalues), 1e-12 * abs(eigenvalues).max() or 1.0)
            step = -scale * (vectors @ (vectors.T @ (scale * gradient) / curvatures))
            points = point + np.outer(_STEP_SIZES, step)
            values, gradients = self.evaluate(points)
            is_falling = np.append((gradients @ step < 0) & (values < np.inf), False)
            best = values[: is_falling.argmin() + 1].argmin()
            if not values[best] < value:
                return point, value, 0.0
            point, value, gradient = points[best], values[best], gradients[best]
        return point, value, norm(step) * _STEP_SIZES[best]

    def probe(self, center: FloatArray, min_radius: float = 0.0) -> tuple[bool, FloatArray | None]:
        """Return whether `center` is a minimum, and a lower point nearby if one is found.

        Each ray is decided at the first two radii where the change in f agrees with the gradient,
        as rounding noise does not. A search over spheres then finds thin or curved valleys.
        """
        size, value = len(center), self.compute_value(center)
        eigenvalues, vectors = np.linalg.eigh(hessian := self.compute_hessian(center))
        rays = np.vstack([vectors.T, np.eye(size)])
        radii = max(min_radius, 1e-7, 1e-11 * norm(center)) * _PROBE_FACTORS
        offsets = np.multiply.outer(radii, np.stack([rays, -rays]))
        values, gradients = self.evaluate(center + offsets)
        changes, rounding = values - value, 1e-14 * (norm(center) + radii)
        noise = 1e-13 * abs(value) + rounding * np.nanmax(norms(gradients), axis=(1, 2), initial=0)
        exponents = np.sum(gradients * offsets, axis=-1) / changes  # p, where f grows as radius^p
        is_resolved = (abs(changes) > noise[:, None, None]) & (exponents > 0.2) & (exponents < 24)
        signs = np.where(is_resolved, np.sign(changes), 0)
        first = (signs[1:] * signs[:-1] > 0).argmax(axis=0)
        trends = np.take_along_axis(signs[1:] * (signs[1:] == signs[:-1]), first[None], axis=0)[0]
        # A ray may be level on both sides if another rises, as in the trough of (x + y)².
        term_sizes = abs(center) @ abs(hessian) @ abs(center) + abs(eigenvalues).max() * radii**2
        ray_noise = 1e-14 * (term_sizes[:, None, None] + norm(center) * norms(gradients))
        ray_noise += 1e-13 * abs(value)
        is_level = (abs(changes) < ray_noise).all(axis=(0, 1))
        # Far out on an asymptote, a ray rises only on the way back to the start.
        projections = center + rays * (rays @ (self.start - center))[:, None]
        is_level &= abs(self.evaluate(projections)[0] - value) <= ray_noise.max(axis=(0, 1))
        is_level &= (trends > 0).any()
        if not ((trends > 0) | is_level).all():
            is_lower = ((-noise > changes.T) & (radii < 0.3)).T & (trends <= 0)
            lowest = offsets.reshape(-1, size)[np.where(is_lower, changes, 0).argmin()]
            return False, center + lowest if is_lower.any() else None
        rows = np.arange(first.max(), len(radii), 2)[:10]
        lowest_rays = changes[rows].reshape(len(rows), -1).argmin(1)
        best = offsets.reshape(len(radii), -1, size)[rows, lowest_rays]
        for noise_scale in 0.6 ** np.arange(45 * (size > 1)):
            moves = self.rng.normal(size=(4 * size, *best.shape)) * noise_scale * radii[rows, None]
            moved = np.array([best, *(best + moves)])
            moved *= (radii[rows] / norms(moved))[..., None]
            best = moved[self.evaluate(center + moved)[0].argmin(axis=0), np.arange(len(rows))]
        gains = value - self.evaluate(center + best)[0]
        noise = 1e3 * noise[rows] + 1e-15 * abs(eigenvalues).max() * np.sum(center**2)
        index = (abs(gains) > noise).argmax()
        return (False, center + best[index]) if gains[index] > noise[index] else (True, None)

    def has_downward_jump(self, center: FloatArray) -> bool:
        """Return whether f drops beside `center` by far more than its gradient explains."""
        radius = 1e-9 * max(norm(center), 1)
        offsets = radius * np.eye(len(center))
        values, gradients = self.evaluate(np.vstack([center, center + offsets, center - offsets]))
        max_drop = 1e3 * radius * norms(gradients).max() + 1e-6 * max(abs(values[0]), 1)
        return bool(values[0] - values.min() > max_drop)

    def has_kink(self, starts: FloatArray, ends: FloatArray) -> bool:
        """Return whether the derivative jumps on a segment from a row of `starts` to `ends`.

        A smooth change vanishes as its interval is subdivided, and one at a pole grows.
        """
        directions, indices, jumps = ends - starts, np.arange(len(starts)), []
        # Subdivide to a length under 1e-7, or a fast oscillation would look like a jump.
        depth = math.log(1e7 * min(1e16, norms(directions).max()) + 1, 6) + 2
        for _ in range(max(8, int(depth))):
            points = starts + np.linspace(0, 1, 7)[:, None, None] * (ends - starts)
            derivatives = np.sum(self.evaluate(points)[1] * directions, axis=-1)
            jumps.append(np.ptp(derivatives, axis=0))
            steepest = abs(np.diff(derivatives, axis=0)).argmax(axis=0)
            starts, ends = points[steepest, indices], points[steepest + 1, indices]
        is_jump = (jumps[-1] > 0.5 * jumps[-3]) & (jumps[-1] < 20 * jumps[-3])
        min_jump = 0.2 * jumps[0] + 1e-3 * abs(derivatives).max(axis=0)
        return bool(np.any(is_jump & (jumps[-1] > min_jump)))

    def find_lowest(self, bounds: BoundingBox) -> FloatArray:
        """Return the lowest point of a seeded random search of `bounds`."""
        low, high = np.array(bounds, dtype=float)
        count = int(np.clip(self.budget.remaining / 2 / self.objective.cost, 100, 2000))
        points = self.rng.uniform(size=(count, len(low))) * (high - low) + low
        best = points[np.argsort(self.evaluate(points)[0])[: count // 100]]
        for radius in np.outer(0.5 ** np.arange(5), (high - low) / count ** (1 / len(low))):
            moved = best + self.rng.uniform(-1, 1, (15, *best.shape)) * radius
            points = np.clip([best, *moved], low, high)
            best = points[self.evaluate(points)[0].argmin(axis=0), np.arange(len(best))]
        return np.array(best[self.evaluate(best)[0].argmin()])
