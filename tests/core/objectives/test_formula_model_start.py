"""The default start of a formula model leads to the fit that SciPy finds from the true values."""

import numpy as np
import pytest
from scipy.optimize import least_squares

from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.notebook import descend, fit
from gd_desktop.core.objectives.formula_model import FormulaModel
from gd_desktop.core.objectives.parameter_sampling import estimate_scales

# Each formula, with the range of x and the true parameters in alphabetical order.
CASES = {
    "a*exp(-b*x)+c": ((200, 1700), [120, 2e-3, 4]),
    "a*exp(b*x)": ((0, 6e4), [1e5, 7e-5]),
    "a*b^x": ((0, 400), [30, 1.01]),
    "a/(1+exp(-b*(x-c)))": ((1900, 2020), [8e3, 0.08, 1970]),
    "a/(1+exp(b-c*x))": ((9, 79), [72, 2.6, 0.067]),
    "a*exp(-(x-b)^2/(2c^2))+d": ((4e-7, 7e-7), [900, 5.9e-7, 1e-8, 50]),
    "a*sin(b*x)+c": ((0, 240), [2, 0.26, 1013]),
    "a*sin(b*x+c)+d": ((0, 0.02), [5, 1900, 1, 2]),
    "a*x^b": ((1e3, 5e4), [3e-3, 1.5]),
    "a*x/(b+x)": ((1e-5, 1e-3), [250, 1.2e-4]),
    "a*(1-exp(-b*x))": ((77, 760), [240, 5.5e-4]),
    "a*log(x-b)": ((100, 200), [3, 98]),
}


def build_fit(formula, row_count=40):
    """Return the objective on noisy rows, and the lowest MSE near the true parameters."""
    limits, parameters = CASES[formula]
    x, parameters = np.linspace(*limits, row_count), np.array(parameters)
    model = FormulaModel(formula, ["x"])

    def predict(factors):
        return model.forward(factors * parameters, x[:, None])[0][0]

    y = predict(1.0)
    y += np.random.RandomState(0).normal(0, 0.03 * y.std(), row_count)
    result = least_squares(lambda factors: predict(factors) - y, np.ones(len(parameters)))
    return fit(x, y, formula), 2 * result.cost / row_count


@pytest.mark.parametrize("formula", CASES)
def test_levenberg_marquardt_reaches_the_fit_from_a_visibly_worse_start(formula):
    objective, expected = build_fit(formula)
    run = descend(objective, method="levenberg-marquardt", steps=50)
    assert run.value == pytest.approx(expected, rel=1e-5)
    assert run.values[0] > 5 * expected


@pytest.mark.parametrize("formula", ["a*(1-exp(-b*x))", "a/(1+exp(b-c*x))", "a*sin(b*x)+c"])
def test_gradient_descent_reaches_the_fit_with_no_options(formula):
    objective, expected = build_fit(formula)
    assert descend(objective, steps=500).value == pytest.approx(expected, rel=0.01)


def test_sine_fit_has_lowest_positive_frequency():
    objective, _ = build_fit("a*sin(b*x)+c")
    run = descend(objective, method="levenberg-marquardt", steps=50)
    assert run.point == pytest.approx([2, 0.26, 1013], rel=0.02)


def test_large_table_start_is_reproducible_and_reaches_fit():
    objective, expected = build_fit("a*log(x-b)", 20_000)
    start = objective.choose_default_start()
    assert (
        start.tolist()
        == fit(objective.x, objective.y, "a*log(x-b)").choose_default_start().tolist()
    )
    run = descend(objective, method="levenberg-marquardt", steps=20)
    assert run.value == pytest.approx(expected, rel=1e-5)


def test_scales_follow_the_units_of_the_columns():
    model = FormulaModel("a*exp(-b*x^2)+c/x", ["x"])
    scales = estimate_scales(model, np.array([[0.0], [100.0]]), np.array([0.0, 5.0]))
    assert scales == pytest.approx([5, 1e-4, 500])


@pytest.mark.parametrize("formula", ["a*exp(b*x)", "a*b*x", "sin(a*x)+0*b", "a*floor(b*x)", "x^a"])
@pytest.mark.parametrize(
    ("x", "y"),
    [([1], [2]), ([1, 1, 1], [1, 2, 3]), ([0, 1, 2], [0, 0, 0]), ([1e-150, 1, 1e5], [1e90, 0, 1])],
)
def test_degenerate_data_gets_a_defined_start(formula, x, y):
    objective = fit(x, y, formula)
    assert objective.is_defined_at(objective.choose_default_start())


def test_model_with_empty_domain_is_refused():
    with pytest.raises(Refusal, match="No start"):
        fit([1, 2], [1, 2], "sqrt(-x-a^2)").choose_default_start()
