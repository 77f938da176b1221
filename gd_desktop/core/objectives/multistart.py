"""A seeded search for the least-squares fit of a formula model, from many starts at once.

It uses variable projection (Golub and Pereyra, 1973): the parameters in which the model is linear
are solved exactly at every point, so only the others are searched.
"""

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.cancellation import check_cancelled
from gd_desktop.core.objectives.formula_model import FormulaModel
from gd_desktop.core.objectives.parameter_sampling import ParameterSampler

_SAMPLES_PER_PARAMETER = 400  # for each nonlinear parameter, in each round
_MAX_ROUNDS = 6
_POPULATION = 24  # the starts that each round refines
_MAX_ITERATIONS = 25  # of Levenberg–Marquardt in each round
_CHUNK_WORK = 10_000_000  # about 5 ms, in units of `flops_per_row`
_MAX_WORK = 600_000_000  # about 0.3 s in all; a longer formula gets fewer starts
_RIDGE = 1e-13  # keeps the normal equations of unit columns solvable when columns are dependent
_TIE_TOLERANCE = 1e-6  # the relative difference within which two losses are the same minimum


class MultistartSearch:
    """Fits `model` to the rows `x` and targets `y`. Every loss is a sum of squared errors."""

    def __init__(self, model: FormulaModel, x: FloatArray, y: FloatArray) -> None:
        self.model, self.x, self.y = model, x, y
        self._linear = model.linear_indices
        self._is_nonlinear = ~np.isin(np.arange(model.parameter_count), self._linear)
        self._point_work = len(y) * model.flops_per_row
        self._rounding_loss = 1e-20 * float(y @ y)

    def find_minima(self) -> FloatArray:
        """Return the local minima that the search finds, as rows, best first. There may be none.

        After the first round, half of the starts are earlier minima with some parameters redrawn.
        """
        sampler, rng = ParameterSampler(self.model, self.x, self.y), np.random.RandomState(1)
        nonlinear_count = int(self._is_nonlinear.sum())
        round_count = min(nonlinear_count + 1, _MAX_ROUNDS)
        max_points = _MAX_WORK // (2 * round_count * self._point_work)
        sample_count = max(8, min(_SAMPLES_PER_PARAMETER * max(nonlinear_count, 2), max_points))
        population = max(1, min(_POPULATION, max_points // (2 * _MAX_ITERATIONS)))
        minima = np.empty((0, self.model.parameter_count))
        for _ in range(round_count):
            points = sampler.sample(sample_count)
            groups = [points]
            if len(minima):
                groups = np.array_split(points, 2)
                parents = minima[rng.randint(min(len(minima), 4), size=len(groups[1]))]
                is_inherited = rng.uniform(size=parents.shape) < 0.5
                is_inherited[is_inherited[:, self._is_nonlinear].all(axis=1)] = False
                groups[1] = np.where(is_inherited, parents, groups[1])
            starts = [self._select_lowest(group, -(-population // len(groups))) for group in groups]
            minima = self.refine(np.vstack([minima[:2], *starts]))
        return minima

    def refine(self, starts: FloatArray, max_iterations: int = _MAX_ITERATIONS) -> FloatArray:
        """Return the distinct points that Levenberg–Marquardt reaches from `starts`, best first."""
        points, residuals, losses = self._project(starts)
        damping, is_active = np.full(len(points), 1e-2), np.isfinite(losses)
        for _ in range(max_iterations):
            if not (active := np.flatnonzero(is_active)).size:
                break
            check_cancelled()
            columns = self.model.compute_jacobian(points[active], self.x).mT
            ridge = damping[active, None] * self._is_nonlinear
            steps = _solve_ridge(columns, residuals[active], ridge)
            new_points, new_residuals, new_losses = self._project(points[active] + steps)
            decrease = losses[active] - new_losses
            is_lower = decrease > 0
            damping[active] *= np.where(is_lower, 0.1, 8.0)
            is_active[active] = np.abs(decrease) > 1e-10 * losses[active] + self._rounding_loss
            moved = active[is_lower]
            points[moved], residuals[moved] = new_points[is_lower], new_residuals[is_lower]
            losses[moved] = new_losses[is_lower]
        return self._rank(points[np.isfinite(losses)], losses[np.isfinite(losses)])

    def _select_lowest(self, points: FloatArray, count: int) -> FloatArray:
        """Return the `count` rows of `points` with the lowest loss after projection."""
        losses = []
        for chunk in np.array_split(points, 1 + len(points) * self._point_work // _CHUNK_WORK):
            check_cancelled()
            losses.append(self._project(chunk)[2])
        return points[np.argsort(np.concatenate(losses), kind="stable")[:count]]

    def _project(self, points: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return `points` with their best linear parameters, their residuals and their losses."""
        points = np.where(self._is_nonlinear, points, 0.0)
        basis = self.model.compute_linear_basis(points, self.x)
        residuals, columns = self.y - basis[:, 0], basis[:, 1:]
        if self._linear:
            coefficients = points[:, self._linear] = _solve_ridge(columns, residuals, 0.0)
            residuals -= (coefficients[:, None] @ columns)[:, 0]
        losses = np.einsum("ij,ij->i", residuals, residuals)
        return points, residuals, np.where(np.isfinite(losses), losses, np.inf)

    def _rank(self, points: FloatArray, losses: FloatArray) -> FloatArray:
        """Return one of `points` for each distinct loss, lowest first.

        Among equal fits, such as the aliases of a sine, the one whose predictions are least
        sensitive to relative changes in the parameters wins. Positive parameters break a tie.
        """
        changes = self.model.compute_jacobian(points, self.x) * points[:, None]
        sensitivities = np.linalg.norm(changes, axis=1).sum(axis=1)
        penalties = sensitivities * (1 + 0.1 * (points < 0).sum(axis=1))
        remaining, ranked = np.flatnonzero(np.isfinite(penalties)), []
        while remaining.size:
            limit = losses[remaining].min() * (1 + _TIE_TOLERANCE) + self._rounding_loss
            is_tied = losses[remaining] <= limit
            ranked.append(min(remaining[is_tied], key=lambda index: penalties[index]))
            remaining = remaining[~is_tied]
        return points[ranked]


def _solve_ridge(columns: FloatArray, targets: FloatArray, ridge: FloatArray | float) -> FloatArray:
    """Return the least-squares coefficients for each of a stack of problems.

    `columns` has shape (problems, coefficients, rows). `ridge` penalizes each coefficient as if
    its column had unit length. A problem that is not finite gets coefficients that are not finite.
    """
    gram = columns @ columns.mT
    diagonal = np.arange(gram.shape[1])
    lengths = np.sqrt(gram[:, diagonal, diagonal])
    lengths[lengths < 1e-140] = np.inf  # a column whose squares underflow counts as zero
    gram /= lengths[:, :, None] * lengths[:, None]
    gram[~np.isfinite(gram).all(axis=(1, 2))] = 0.0
    gram[:, diagonal, diagonal] = 1 + _RIDGE + ridge
    projections = columns @ targets[..., None] / lengths[..., None]
    return np.asarray(np.linalg.solve(gram, projections)[..., 0] / lengths)
