"""Each optimizer against a scalar textbook loop, or against a property that defines it."""

import math
from itertools import pairwise

import numpy as np
import pytest
from scipy.optimize import least_squares, minimize, rosen, rosen_der, rosen_hess

from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.notebook import descend
from gd_desktop.core.objectives.dataset import Dataset
from gd_desktop.core.objectives.formula_objective import FormulaObjective
from gd_desktop.core.objectives.model_factory import ModelConfig, build_data_objective
from gd_desktop.core.optimizers import OPTIMIZERS
from gd_desktop.core.solver.result import TerminationStatus

ROSENBROCK = FormulaObjective("(1-x)^2 + 100(y-x^2)^2")
START = [-1.2, 1.0]


class UntracedFunction(FormulaObjective):
    def trace_graph(self, theta):
        return None


def update_average(state, name, value, decay):
    state[name] = decay * state.get(name, 0) + (1 - decay) * value
    return state[name]


def update_sum(state, name, value, decay=1.0):
    state[name] = decay * state.get(name, 0) + value
    return state[name]


def adam(x, g, t, state):
    m, v = update_average(state, "m", g, 0.9), update_average(state, "v", g * g, 0.999)
    return m / (1 - 0.9**t) / (math.sqrt(v / (1 - 0.999**t)) + 1e-8)


def adadelta(x, g, t, state):
    direction = g * math.sqrt(
        (state.get("u", 0) + 1e-6) / (update_average(state, "s", g * g, 0.9) + 1e-6)
    )
    update_average(state, "u", direction * direction, 0.9)
    return direction


def nadam(x, g, t, state):
    mus = [0.9 * (1 - 0.96 ** (0.004 * k) / 2) for k in range(1, t + 2)]
    m, v = update_average(state, "m", g, 0.9), update_average(state, "v", g * g, 0.999)
    look_ahead = mus[-1] * m / (1 - math.prod(mus)) + (1 - mus[-2]) * g / (1 - math.prod(mus[:-1]))
    return look_ahead / (math.sqrt(v / (1 - 0.999**t)) + 1e-8)


def radam(x, g, t, state):
    m, v = (
        update_average(state, "m", g, 0.9) / (1 - 0.9**t),
        update_average(state, "v", g * g, 0.999),
    )
    rho = 1999 - 2 * t * 0.999**t / (1 - 0.999**t)
    if rho <= 5:
        return m
    rectifier = math.sqrt((rho - 4) * (rho - 2) * 1999 / (1995 * 1997 * rho))
    return m * rectifier * math.sqrt(1 - 0.999**t) / (math.sqrt(v) + 1e-8)


def lion(x, g, t, state):
    direction = math.copysign(1, 0.9 * state.get("m", 0) + 0.1 * g)
    update_average(state, "m", g, 0.99)
    return direction


# The lr, and the update per unit of lr.
TEXTBOOK = {
    "gd": (1e-3, lambda x, g, t, state: g),
    "momentum": (5e-4, lambda x, g, t, state: update_sum(state, "v", g, 0.9)),
    "nesterov": (5e-4, lambda x, g, t, state: g + 0.9 * update_sum(state, "v", g, 0.9)),
    "adagrad": (
        0.02,
        lambda x, g, t, state: g / (math.sqrt(update_sum(state, "s", g * g)) + 1e-10),
    ),
    "rmsprop": (
        0.01,
        lambda x, g, t, state: g / (math.sqrt(update_average(state, "s", g * g, 0.99)) + 1e-8),
    ),
    "adadelta": (1.0, adadelta),
    "adam": (0.02, adam),
    "nadam": (0.02, nadam),
    "radam": (1e-3, radam),
    "adamw": (0.02, lambda x, g, t, state: adam(x, g, t, state) + 0.01 * x),
    "lion": (0.01, lion),
}
SEARCHES = ["line-search", "conjugate-gradient", "bfgs"]


def test_every_method_is_covered():
    # test_loop.py compares SGD with a hand-written loop.
    assert set(OPTIMIZERS) == {*TEXTBOOK, *SEARCHES, "newton", "levenberg-marquardt", "sgd"}


@pytest.mark.parametrize("objective", [ROSENBROCK, UntracedFunction("(1-x)^2 + 100(y-x^2)^2")])
@pytest.mark.parametrize("name", TEXTBOOK)
def test_floats_and_arrays_both_follow_textbook(name, objective):
    lr, direction = TEXTBOOK[name]
    path, state = [START], [{}, {}]
    for t in range(1, 41):
        coordinates = zip(path[-1], rosen_der(np.array(path[-1])), state, strict=True)
        path.append(
            [x - lr * direction(x, g, t, variable_state) for x, g, variable_state in coordinates]
        )
    run = descend(objective, START, name, lr, steps=40)
    np.testing.assert_allclose(run.points, path, rtol=1e-8)
    np.testing.assert_allclose(run.values, [rosen(np.array(p)) for p in path], rtol=1e-7)


@pytest.mark.parametrize("name", [*TEXTBOOK, *SEARCHES, "newton"])
def test_ascent_mirrors_descent(name):
    lr = TEXTBOOK.get(name, [0.5])[0]
    descent = descend(ROSENBROCK, START, name, lr, steps=10)
    ascent = descend("-((1-x)^2 + 100(y-x^2)^2)", START, name, lr, steps=10, ascend=True)
    np.testing.assert_allclose(ascent.points, descent.points, rtol=1e-9)


def test_line_search_halves_until_armijo_holds():
    x = np.array(START)
    for _ in range(20):
        g, size = rosen_der(x), 1.0
        while rosen(x - size * g) > rosen(x) - 0.1 * size * (g @ g):
            size /= 2
        x = x - size * g
    np.testing.assert_allclose(descend(ROSENBROCK, START, "line-search", 1, steps=20).point, x)


def test_newton_solves_hessian_system():
    x = np.array(START)
    for _ in range(3):
        x = x - np.linalg.solve(rosen_hess(x), rosen_der(x))
    np.testing.assert_allclose(descend(ROSENBROCK, START, "newton", steps=3).point, x)


@pytest.mark.parametrize("name", ["conjugate-gradient", "bfgs"])
def test_wolfe_methods_decrease_f_and_converge_within_100_steps(name):
    run = descend(ROSENBROCK, START, name)
    assert run.steps < 100 and np.all(np.diff(run.values) <= 0)
    np.testing.assert_allclose(run.point, [1, 1], atol=1e-5)


WOLFE_METHODS = {"bfgs": ("BFGS", 0.9), "conjugate-gradient": ("CG", 0.1)}
WOLFE_FORMULAS = [
    *("-1/(x^2+0.01)", "-1/(x^2+y^2+0.1)", "x^3-3x", "1/r^12-2/r^6", "sin(x)+0.1x^2", "x-log(x)"),
    *("(x^2+y-11)^2+(x+y^2-7)^2", "(1-x)^2+100(y-x^2)^2", "1e9+x^2+5y^2", "1e-4(x-300)^2"),
    *("exp(x^2+y^2)", "1e6x^2+y^2+1e-3z^2"),
]


@pytest.mark.parametrize("name", WOLFE_METHODS)
@pytest.mark.parametrize("formula", WOLFE_FORMULAS)
def test_wolfe_methods_reach_same_minimum_as_scipy(name, formula):
    function = FormulaObjective(formula)
    for start in np.random.RandomState(0).uniform(0.1, 2.5, (4, len(function.variables))):
        run = descend(function, start, name)
        with np.errstate(all="ignore"):
            expected = minimize(
                function.evaluate, start, jac=True, method=WOLFE_METHODS[name][0], tol=1e-6
            )
        assert run.stop is TerminationStatus.CONVERGED
        if expected.success:
            assert run.value == pytest.approx(expected.fun, abs=1e-6)
            assert run.evaluation_count - run.steps <= 3 * expected.nfev + 10


@pytest.mark.parametrize("name", WOLFE_METHODS)
def test_every_step_meets_strong_wolfe_conditions(name):
    points = descend(ROSENBROCK, START, name).points
    for before, after in pairwise(points):
        derivative = rosen_der(before) @ (after - before)
        assert rosen(after) <= rosen(before) + 1e-4 * derivative
        assert abs(rosen_der(after) @ (after - before)) <= -WOLFE_METHODS[name][1] * derivative


def test_levenberg_marquardt_agrees_with_scipy():
    x = np.linspace(0, 3, 25)
    y = 2 * np.exp(-1.3 * x) + np.random.RandomState(0).normal(0, 0.05, 25)
    model = build_data_objective(Dataset(x[:, None], y, ("x",), "y"), ModelConfig("a*exp(b*x)"))
    expected = least_squares(
        lambda p: p[0] * np.exp(p[1] * x) - y, [1, 0], xtol=1e-14, ftol=1e-14
    ).x
    run = descend(model, [1, 0], "levenberg-marquardt", eps=1e-10)
    np.testing.assert_allclose(run.point, expected, rtol=1e-6)


@pytest.mark.parametrize("name", SEARCHES)
@pytest.mark.parametrize("formula", ["sqrt(x^2+y^2)", "log(x)", "x", "x+y^2", "tan(x)", "|x-1/3|"])
def test_line_searches_bound_their_evaluations_at_kinks_poles_and_unbounded_f(name, formula):
    run = descend(formula, method=name, lr=1.0, steps=2000)
    assert run.solver.array_stepper.oracle.evaluation_count < 15_000


@pytest.mark.parametrize("name", ["gd", "momentum", "nesterov"])
def test_stability_limit_separates_convergence_from_divergence(name):
    method = OPTIMIZERS[name]
    bound = method.stability_limit(**method.default_hyperparameters) / 2
    assert descend("x^2", [1], name, 0.98 * bound).stop is TerminationStatus.CONVERGED
    assert descend("x^2", [1], name, 1.02 * bound).stop is TerminationStatus.DIVERGED


@pytest.mark.parametrize(
    ("options", "expected_text"),
    [
        ({"method": "adamm"}, "adamm"),
        ({"method": "sgd"}, "batch"),
        ({"method": "levenberg-marquardt"}, "squared"),
        ({"beta": 0.5}, "beta"),
        ({"method": "momentum", "beta": 1}, "below 1"),
        ({"lr": -1}, "lr"),
        ({"eps": math.nan}, "eps"),
        ({"steps": 10**8}, "10,000,000"),
        ({"epochs": 2}, "epoch"),
        ({"schedule": "exponential:2"}, "schedule"),
    ],
)
def test_invalid_option_is_refused_by_name(options, expected_text):
    with pytest.raises(Refusal, match=expected_text):
        descend("x^2", [1], **options)
