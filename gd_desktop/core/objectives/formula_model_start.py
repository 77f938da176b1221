"""The default start of a formula model: in the basin of the best fit, and visibly away from it."""

import math
from collections.abc import Iterator
from itertools import chain

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.objectives.data_objective import DataObjective
from gd_desktop.core.objectives.formula_model import FormulaModel
from gd_desktop.core.objectives.formula_objective import generate_start_candidates
from gd_desktop.core.objectives.multistart import MultistartSearch

_SEARCH_ROWS = 250  # resolves a peak that spans 2% of the data, or a sine of 50 periods
_CANDIDATE_COUNT = 4  # the minima that are refined on all the given rows
_FINAL_ITERATIONS = 100
_MAX_CONDITION = 300  # gradient descent resolves curvatures this far apart in about 2,000 steps
_DISPLACEMENT = 0.5  # the predictions move by this many standard deviations of y, if they can
_MAX_HALVINGS = 6  # of that displacement; a smaller one would not be visible
_MAX_NONLINEARITY = 0.35  # of the change in predictions; more means saturation or a nearby pole
_PATH_FRACTIONS = np.linspace(0, 1, 9)[:, None]
_ROUNDING_FRACTION = 0.003  # of the fit's error, which rounding one parameter may add


@np.errstate(all="ignore")
def choose_formula_start(model: FormulaModel, fit: DataObjective, seed: int) -> FloatArray:
    """Return the best start for `model` at which `fit` is defined. It is independent of `seed`."""
    # The extremes of each input are where a model most often leaves its domain.
    columns = [fit.x[:, column] for column in model.input_columns.values()]
    extremes = [index for column in columns for index in (column.argmin(), column.argmax())]
    rows = np.union1d(fit.sample_rows, extremes)
    fallbacks = generate_start_candidates(model.parameter_count)[:15] / 2
    fallbacks = fallbacks[np.argsort(fit.get_subsampled().compute_values(fallbacks), kind="stable")]
    for start in chain(_iter_starts(model, fit.x[rows], fit.y[rows]), fallbacks):
        if fit.is_defined_at(start):
            return start
    raise Refusal("No start was found where the model is defined on every row. Give one.")


def _iter_starts(model: FormulaModel, x: FloatArray, y: FloatArray) -> Iterator[FloatArray]:
    """Yield starts for fitting `model` to the rows `x` and targets `y`, best first.

    A model that is linear in all its parameters has one basin and needs no search, so it gets none.
    """
    if len(model.linear_indices) == model.parameter_count:
        return
    rows = np.sort(np.random.RandomState(0).permutation(len(y))[:_SEARCH_ROWS])
    minima = MultistartSearch(model, x[rows], y[rows]).find_minima()
    search = MultistartSearch(model, x, y)
    for minimum in search.refine(minima[:_CANDIDATE_COUNT], _FINAL_ITERATIONS):
        yield from _iter_displaced_starts(search, minimum)


def _iter_displaced_starts(search: MultistartSearch, minimum: FloatArray) -> Iterator[FloatArray]:
    """Yield points at decreasing distances from `minimum`, with a monotonic loss in between.

    They lie along the directions of high curvature. Along the others, first-order methods move so
    slowly that a run would never return.
    """
    model, x, y = search.model, search.x, search.y
    jacobian = model.compute_jacobian(minimum, x)
    _, singular_values, directions = np.linalg.svd(jacobian, full_matrices=False)
    is_stiff = singular_values > singular_values[0] / math.sqrt(_MAX_CONDITION)
    directions, singular_values = directions[is_stiff], singular_values[is_stiff]
    directions *= np.where(directions @ minimum > 0, -1, 1)[:, None]  # towards the origin
    y_norm = np.linalg.norm(y - y.mean()) or np.linalg.norm(y) or 1.0
    offset = (1 / singular_values) @ directions * _DISPLACEMENT * y_norm / math.sqrt(is_stiff.sum())

    predictions = model.forward(minimum, x)[0][0]
    error_norm = max(math.dist(y, predictions), 1e-3 * y_norm)
    resolution = _ROUNDING_FRACTION * error_norm / np.linalg.norm(jacobian, axis=0)
    for halvings in range(_MAX_HALVINGS):
        for step in (offset / 2**halvings, -offset / 2**halvings):
            start = _round_to_resolution(minimum + step, np.maximum(resolution, np.abs(step) / 30))
            path = minimum + _PATH_FRACTIONS * (start - minimum)
            losses = np.sum((model.forward(path, x)[0][..., 0, :] - y) ** 2, axis=-1)
            change = model.forward(start, x)[0][0] - predictions
            nonlinearity = np.linalg.norm(change - jacobian @ (start - minimum))
            is_nearly_linear = nonlinearity < _MAX_NONLINEARITY * np.linalg.norm(change)
            if is_nearly_linear and np.all(np.diff(losses) > 0):
                yield start
    yield minimum


def _round_to_resolution(point: FloatArray, resolution: FloatArray) -> FloatArray:
    """Return `point` with each entry rounded to the largest power of 10 within `resolution`."""
    resolution = np.fmin(resolution, np.abs(point) / 10).clip(1e-300)
    decimals = -np.floor(np.log10(resolution)).astype(int)
    return np.array(list(map(round, point.tolist(), decimals.tolist(), strict=True)))
