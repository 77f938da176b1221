"""Contours, curves and planes match known geometry."""

import numpy as np
import pytest

from gd_desktop.core.objectives.formula_objective import FormulaObjective
from gd_desktop.core.sampling.contours import compute_contour_map
from gd_desktop.core.sampling.curve import sample_objective_curve
from gd_desktop.core.sampling.plane import Bounds2D, Plane

XY_PLANE = Plane.from_axes((0, 1), np.zeros(2))


def compute_contours(text, bounds):
    return compute_contour_map(FormulaObjective(text), XY_PLANE, Bounds2D(*bounds), 1.0, 40_000)


def test_paraboloid_contours_are_circles():
    contours = compute_contours("x^2 + y^2", (-2, 2, -2, 2))
    values = (contours.segments**2).sum(axis=2).ravel()
    assert np.abs(values[:, None] - contours.levels).min(axis=1).max() < 1e-3


def test_levels_resolve_narrow_valley():
    levels = compute_contours("(1-x)^2 + 100(y-x^2)^2", (-2, 2, -1, 3)).levels
    assert np.count_nonzero(levels < 0.01 * levels[-1]) >= 5


def test_levels_resolve_isolated_peak():
    levels = compute_contours("exp(-x^2 - y^2)", (-8, 8, -8, 8)).levels
    assert np.count_nonzero(levels > 0.05) >= 5


def test_values_and_gradients_are_nan_outside_domain():
    contours = compute_contours("log(x) + y", (-1, 1, -1, 1))
    assert np.isnan(contours.values).mean() == pytest.approx(0.5)
    assert np.array_equal(np.isnan(contours.gradients[:, 0]), contours.field_points[:, 0] < 0)


@pytest.mark.parametrize(
    ("text", "breaks"), [("tan(x)", 2), ("1/(x - 0.31)", 1), ("floor(x)", 5), ("tanh(40x)", 0)]
)
def test_curves_break_at_poles_and_jumps_only(text, breaks):
    assert np.isnan(sample_objective_curve(FormulaObjective(text), -2.9, 2.9)[:, 0]).sum() == breaks


def test_fitted_plane_contains_planar_path():
    rng = np.random.RandomState(0)
    path = rng.normal(size=(50, 2)) @ rng.normal(size=(2, 6)) + rng.normal(size=6)
    plane = Plane.fit_to_path(path)
    assert plane.to_parameters(plane.project(path)) == pytest.approx(path)
