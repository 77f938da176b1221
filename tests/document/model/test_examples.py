"""Each example shows what its summary says."""

from functools import cache

import numpy as np
import pytest

from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.verdict import verdict_on
from gd_desktop.document.model.evaluation import run_scalar_experiment
from gd_desktop.document.model.examples import FIRST_EXAMPLE, load_example, load_examples

FINDINGS = {
    "parabola": ["optimum"],
    "double-well": ["local-optimum"],
    "bowl": ["optimum"],
    "valley": ["optimum"],
    "saddle": ["saddle"],
    "rosenbrock": ["optimum", "optimum"],
    "himmelblau": ["optimum"],
    "camel": ["optimum"],
    "beale": ["optimum", "optimum"],
    "rastrigin": ["local-optimum"],
    "ackley": ["local-optimum", "kink"],
    "plateau": ["crawling", "optimum"],
    "monkey-saddle": ["plateau"],
    "cliff": ["optimum"],
    "abs": ["kink"],
    "quadratic-form": ["optimum"],
    "cost-sum": ["optimum"],
    "line-fit": ["best-fit"],
    "lecture-regression": ["fixed-length"],
    "outlier": ["best-fit"],
    "scaling": ["valley"],
    "batch-race": ["best-fit", "noise-floor", "noise-floor"],
    "sgd-decay": ["noise-floor", "calmed"],
    "sgd-escapes": ["local-optimum", "calmed"],
    "logistic": ["best-fit"],
    "iris-perceptron": ["fixed-length"],
    "iris-mlp": ["fixed-length"],
    "xor": ["separated"],
    "spirals": ["separated"],
}


@cache
def compute_runs(name, seed=0):
    return run_scalar_experiment(load_example(name).with_solver_config(seed=seed)).runs


def test_catalog_lists_examples_in_order_and_refuses_unknown_name():
    assert list(load_examples()) == list(FINDINGS) and FIRST_EXAMPLE in FINDINGS
    with pytest.raises(Refusal, match="parabola"):
        load_example("nothing")


@pytest.mark.parametrize("name", FINDINGS)
def test_example_has_expected_findings_and_endpoints_in_region(name):
    low, high = np.reshape(load_example(name).view.region, (-1, 2)).T
    runs, bounds = compute_runs(name), (low, high) if len(low) else None
    assert [verdict_on(run, bounds).finding for run in runs] == FINDINGS[name]
    for run in runs if bounds else ():
        assert np.all((low <= run.points[[0, -1]]) & (run.points[[0, -1]] <= high))


def test_lecture_regression_matches_reference_point_and_lr_bound():
    np.testing.assert_allclose(
        compute_runs("lecture-regression")[0].point, [1.00000367, 1.99999949, 2.99999516], atol=1e-8
    )
    diverged_run = run_scalar_experiment(
        load_example("lecture-regression").with_run(0, lr=0.065)
    ).runs[0]
    assert verdict_on(diverged_run).stable_lr == 0.06396


def test_adam_and_momentum_outperform_gd_on_beale_and_ackley():
    plain, adam = compute_runs("beale")
    assert adam.steps < plain.steps / 2 and plain.point == pytest.approx([3, 0.5], abs=0.01)
    plain, momentum = compute_runs("ackley")
    assert momentum.value < 1 < 7 < plain.value


def test_cliff_run_overshoots_minimum():
    assert compute_runs("cliff")[0].points.min() < -3


def test_outlier_halves_fitted_slope():
    model = compute_runs("outlier")[0].solver.objective
    assert model.exact[0] < 0.5 * np.polyfit(model.dataset.x[:-1, 0], model.dataset.y[:-1], 1)[0]


def test_smaller_batches_reduce_loss_with_fewer_rows():
    def count_rows_read(run):
        is_near = run.solver.objective.compute_values(run.points) < 0.1 * run.values[0]
        return run.solver.step_schedule.count_rows_seen(run.recorded_steps)[is_near.argmax()]

    full, mini, single = map(count_rows_read, compute_runs("batch-race"))
    assert full > 4 * mini > 16 * single > 0


def test_sgd_escapes_local_minimum_for_27_of_30_seeds():
    runs_by_seed = [compute_runs("sgd-escapes", seed) for seed in range(30)]
    assert all(full.value > 1 for full, _ in runs_by_seed)
    assert sum(sgd.value < 0.1 for _, sgd in runs_by_seed) >= 27


def test_lr_decay_reduces_variance_for_every_seed():
    for seed in range(30):
        constant, decayed = (
            run.points[-40:].std(axis=0).sum() for run in compute_runs("sgd-decay", seed)
        )
        assert decayed < constant / 10


@pytest.mark.parametrize(
    ("name", "parameters", "accuracy"),
    [
        ("logistic", 3, 0.9),
        ("iris-perceptron", 12, 0.85),
        ("iris-mlp", 67, 0.97),
        ("xor", 22, 1),
        ("spirals", 354, 0.99),
    ],
)
def test_classifier_reaches_expected_accuracy(name, parameters, accuracy):
    (run,) = compute_runs(name)
    assert (
        len(run.point) == parameters
        and run.solver.objective.compute_accuracy(run.point) >= accuracy
    )
