"""The components of a step, against hand-computed values."""

import numpy as np
import pytest

from gd_desktop.core.analysis.step_decomposition import compute_quadratic_contour, decompose_step
from gd_desktop.document.model.evaluation import run_scalar_experiment
from gd_desktop.document.model.overrides import ExperimentOverrides
from gd_desktop.ui.platform.theme import LIGHT


def decompose_run_step(method, step, function="x^2 + 2y^2", **overrides):
    options = ExperimentOverrides(
        function=function, start=(3, 1), methods=(method,), lrs=(0.1,), **overrides
    )
    (run,) = run_scalar_experiment(options.apply_to(None, None)).runs
    return decompose_step(run.solver, run.moment(step)), run


@pytest.mark.parametrize("overrides", [{}, {"function": "-x^2 - 2y^2", "ascend": True}])
def test_momentum_component_is_scaled_previous_step(overrides):
    decomposition, _ = decompose_run_step("momentum", 1, **overrides)
    assert decomposition.components["momentum"] == pytest.approx([-0.54, -0.36])
    assert decomposition.components["gradient"] == pytest.approx([-0.48, -0.24])
    assert not decomposition.looks_ahead


@pytest.mark.parametrize("method", ["momentum", "nesterov", "adam", "nadam", "radam", "adamw"])
def test_components_sum_to_step(method):
    decomposition, run = decompose_run_step(method, 7, steps=20)
    assert sum(decomposition.components.values()) == pytest.approx(run.points[8] - run.points[7])
    assert decomposition.looks_ahead == (method == "nesterov")
    assert ("decay" in decomposition.components) == (method == "adamw")


def test_adam_momentum_is_zero_at_step_zero():
    assert decompose_run_step("adam", 0, steps=5)[0].components["momentum"] == pytest.approx([0, 0])


@pytest.mark.parametrize("hessian", [[[4, 1], [1, 2]], [[2, 1], [1, -3]]])
def test_quadratic_contour_is_level_set(hessian):
    hessian, gradient = np.array(hessian, dtype=float), np.array([1.0, -2.0])
    center, curve = compute_quadratic_contour(hessian, gradient)
    curve = curve[np.isfinite(curve).all(axis=1)]
    assert len(curve) > 100
    assert hessian @ center == pytest.approx(-gradient)
    value_changes = curve @ gradient + np.einsum("ij,jk,ik->i", curve, hessian, curve) / 2
    assert value_changes == pytest.approx(0, abs=1e-8)


def test_rejected_trial_is_marked(drive):
    app = drive("x^2 + y^2", start=(-2, 1), methods=("line-search",), lrs=(1.0,))
    app.session.edit(app.session.experiment.with_view(region=(-4, 4, -3, 3)))
    app.pick(app.ui.main_tabs.overlays_button, "Parts")
    assert app.has_color_at(app.ui.main_tabs.view.contours.plot, (2, -1), LIGHT.bad)


@pytest.mark.parametrize("formula", ["x^4 + x", "x^4 + x + 3y^2 + z^2"])
def test_each_component_type_is_drawn(drive, formula):
    methods = ("gd", "nesterov", "adamw", "bfgs", "newton")
    app = drive(formula, methods=methods, lrs=(0.01,), steps=4)
    for index, name in enumerate(methods):
        app.session.edit(app.session.experiment.with_view(selected=index, options={}))
        app.wait_until_idle()
        before = app.grab_pixels(app.ui.main_tabs.view)
        app.pick(app.ui.main_tabs.overlays_button, "Parts")
        assert (app.grab_pixels(app.ui.main_tabs.view) != before).any(), name
