import numpy as np
import pytest

from gd_desktop.core.notebook import descend
from gd_desktop.core.objectives.dataset import Dataset
from gd_desktop.core.objectives.model_factory import ModelConfig, build_data_objective
from gd_desktop.core.optimizers import OPTIMIZERS
from gd_desktop.core.solver.result import TerminationStatus

TUNED = [
    name for name, item in OPTIMIZERS.items() if not (item.default_lr or item.default_batch_size)
]


@pytest.mark.parametrize(
    "formula",
    [
        *("x^2", "1000(x-3)^2", "0.001(x-3)^2", "(x-1000)^2", "x - log(x)", "x^2 + 3y^2"),
        *("cosh(x)", "x^3 - 3x", "x^3 + y^3 - 3xy"),
    ],
)
def test_well_conditioned_problem_converges_in_10_to_100_steps(formula):
    run = descend(formula)
    assert run.stop is TerminationStatus.CONVERGED and 10 <= run.steps < 100


@pytest.mark.parametrize("name", TUNED)
@pytest.mark.parametrize("formula", ["x^2 - y^2", "exp(x)", "-exp(x)"])
def test_with_no_minimum_first_step_stays_in_plot(formula, name):
    run = descend(formula, method=name, steps=1)
    max_step = 10 if name == "line-search" else 1.5
    assert 0 < np.linalg.norm(run.points[1] - run.points[0]) <= max_step * 2.5


def test_rosenbrock_gets_lr_that_is_stable_at_its_minimum():
    run = descend("(1-x)^2 + 100(y-x^2)^2")
    assert run.solver.run_config.lr < 2 / np.linalg.eigvalsh([[802, -400], [-400, 200]])[-1]
    assert run.value < 1e-3


@pytest.mark.parametrize("method", ["gd", "momentum", "nesterov", "adam"])
@pytest.mark.parametrize(
    ("formula", "start", "expected"),
    [
        ("1-exp(-(x^2+y^2)/2)", [2, 1.5], 0),
        ("-1/(x^2+y^2+0.1)", [2, 1.5], -10),
        ("-5exp(-(x-1)^2-3(y-1)^2)", [2.6, 1.95], -5),
        ("tanh(x)^2", [2], 0),
        ("1/r^12-2/r^6", [2], -1),
        ("4(1/r^12-1/r^6)", [2.6], -1),
    ],
)
def test_run_converges_in_only_basin(formula, start, expected, method):
    run = descend(formula, start, method)
    assert run.stop is TerminationStatus.CONVERGED and run.value == pytest.approx(
        expected, abs=1e-6
    )


def test_distant_sharp_minimum_gets_lr_that_is_stable_there():
    assert descend("-1/(x^2+0.01)", [2]).solver.run_config.lr < 2 / 20_000


def test_parameter_far_smaller_than_others_gets_working_lr():
    x = np.linspace(0, 6e4, 30)
    growth = build_data_objective(
        Dataset(x[:, None], 1e5 * np.exp(7e-5 * x), ("x",), "y"), ModelConfig("a*exp(b*x)")
    )
    assert descend(growth, [1e5, 6e-5], steps=200).point == pytest.approx([1e5, 7e-5], rel=1e-6)


def test_lr_is_independent_of_eps_and_step_limit():
    solver_config = [{}, {"steps": 3}, {"eps": 0.5}]
    assert len({descend("x^2 + 5y^2", **item).solver.run_config.lr for item in solver_config}) == 1


def test_stationary_start_gets_positive_lr():
    assert descend("x^2", [0]).solver.run_config.lr > 0


def test_ill_conditioned_quadratic_gets_lr_that_converges():
    assert descend("x^2 + 1000y^2").stop is TerminationStatus.CONVERGED


def make_clusters(seed):
    """Return three classes, five standard deviations apart, which any trained network separates."""
    rng, labels = np.random.RandomState(seed), np.arange(60) % 3
    points = 5 * np.eye(3)[labels] + rng.normal(size=(60, 3))
    return Dataset(points, labels.astype(float), tuple("uvw"), "y", tuple("ABC"))


@pytest.mark.parametrize("method", ["gd", "momentum", "adam"])
@pytest.mark.parametrize("activation", ["relu", "sigmoid"])
@pytest.mark.parametrize("seed", range(2))
def test_deep_network_gets_lr_that_trains_it(seed, activation, method):
    network = build_data_objective(
        make_clusters(seed), ModelConfig("mlp", hidden=(4, 4, 4), activation=activation)
    )
    assert network.compute_accuracy(descend(network, method=method, steps=1500).point) > 0.95


def test_lr_that_saturates_model_is_rejected():
    x = np.linspace(0, 10, 30)
    y = 2 * np.tanh(0.3 * x) + 0.03 * np.random.RandomState(0).normal(size=30)
    curve = build_data_objective(Dataset(x[:, None], y, ("x",), "y"), ModelConfig("a*tanh(b*x)"))
    assert descend(curve, method="momentum").point == pytest.approx([2, 0.3], rel=0.05)


@pytest.mark.parametrize("hidden", [(1,), (2, 2), (4, 4, 4)])
def test_no_relu_unit_starts_dead(hidden):
    network = build_data_objective(
        make_clusters(0), ModelConfig("mlp", hidden=hidden, activation="relu")
    )
    for seed in range(30):
        activations = network.model.compute_activations(
            network.choose_default_start(seed), network.x
        )
        assert all((outputs > 0).mean(axis=1).min() >= 0.25 for outputs in activations[1:-1])
