"""Data objectives agree with finite differences, NumPy and scikit-learn."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.notebook import descend
from gd_desktop.core.objectives.dataset import Dataset
from gd_desktop.core.objectives.model_factory import ModelConfig, build_data_objective
from gd_desktop.core.solver.result import TerminationStatus

RNG = np.random.RandomState(1)
X = RNG.normal(size=(60, 2)) * [1, 3] + [2, -1]
Y = X @ [1.5, -0.5] + 4 + RNG.normal(size=60)


def build_dataset(x=X, y=Y, classes=()):
    x = np.array(x, dtype=float)
    return Dataset(x, np.array(y, dtype=float), tuple("uvwz"[: x.shape[1]]), "y", classes)


def build_class_dataset(count):
    edges = np.quantile(Y, np.arange(1, count) / count)
    return build_dataset(y=np.digitize(Y, edges), classes=tuple("ABC"[:count]))


def estimate_derivatives(function, theta):
    offsets = 1e-6 * np.eye(len(theta))
    return np.array([(function(theta + h) - function(theta - h)) / 2e-6 for h in offsets])


MODELS = [
    *(
        (build_dataset(), ModelConfig(loss=name))
        for name in ("mse", "rmse", "half-mse", "half-sse")
    ),
    (build_dataset(), ModelConfig("a*sin(b*u) + c*v")),
    (build_dataset(), ModelConfig("mlp", hidden=(3,), intercept=False)),
    (build_class_dataset(2), ModelConfig("logistic")),
    (build_class_dataset(3), ModelConfig("perceptron")),
    *(
        (build_class_dataset(3), ModelConfig("mlp", hidden=(4, 3), activation=name))
        for name in ("tanh", "relu", "sigmoid")
    ),
]


@pytest.mark.parametrize(("data", "config"), MODELS)
def test_derivatives_match_finite_differences(data, config):
    objective = build_data_objective(data, config)
    theta = np.random.RandomState(2).normal(size=len(objective.variables))
    gradient = estimate_derivatives(lambda point: objective.evaluate(point)[0], theta)
    np.testing.assert_allclose(objective.evaluate(theta)[1], gradient, rtol=1e-5, atol=1e-7)
    hessian = estimate_derivatives(lambda point: objective.evaluate(point)[1], theta)
    np.testing.assert_allclose(objective.compute_hessian(theta), hessian, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize(("data", "config"), MODELS)
def test_vectorized_evaluation_matches_single_point(data, config):
    objective, rows = build_data_objective(data, config), np.array([3, 7, 8])
    points = np.random.RandomState(3).normal(size=(2, 3, len(objective.variables)))
    for (values, gradients), (value, gradient) in (
        (
            (objective.compute_values(points), objective.compute_gradients(points)),
            objective.evaluate(points[1, 2]),
        ),
        (objective.evaluate_many(points, rows), objective.select_rows(rows).evaluate(points[1, 2])),
    ):
        np.testing.assert_allclose([values[1, 2], *gradients[1, 2]], [value, *gradient])
    np.testing.assert_allclose(objective.from_file_units(objective.to_file_units(points)), points)


@pytest.mark.parametrize(("data", "config"), MODELS)
def test_empty_points_give_empty_results(data, config):
    objective = build_data_objective(data, config)
    points = np.empty((0, len(objective.variables)))
    assert (objective.compute_values(points).shape, objective.compute_gradients(points).shape) == (
        (0,),
        points.shape,
    )


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("mse", lambda e: e @ e / 60),
        ("rmse", lambda e: np.sqrt(e @ e / 60)),
        ("half-mse", lambda e: e @ e / 120),
        ("half-sse", lambda e: e @ e / 2),
    ],
)
def test_losses_are_reported_in_the_files_units(name, formula, standardize):
    objective = build_data_objective(
        build_dataset(), ModelConfig(loss=name, standardize=standardize)
    )
    value = objective.evaluate(objective.from_file_units(np.array([1.0, 2.0, 3.0])))[0]
    assert objective.to_file_value(value) == pytest.approx(formula(Y - X @ [1, 2] - 3))


@pytest.mark.parametrize("unit", [1e-150, 1e-7, 1, 1e9, 1e150])
def test_regression_agrees_with_scikit_learn_in_any_unit(unit):
    expected = LinearRegression().fit(X, Y)
    objective = build_data_objective(build_dataset(X * unit, Y * unit))
    run = descend(objective)
    assert run.stop is TerminationStatus.CONVERGED and 10 < run.steps < 100
    for actual in (objective.exact, objective.to_file_units(run.point)):
        np.testing.assert_allclose(actual, [*expected.coef_, expected.intercept_ * unit], rtol=1e-4)


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (np.c_[X, X[:, 0]], Y),
        (np.c_[X, X @ [2, 3]], Y),
        (np.c_[X, np.full(60, 5)], Y),
        (X, np.full(60, 3)),
        ([[1, 2]], [3]),
        ([[1, 2, 3, 5], [2, 1, 7, 3]], [1, 4]),
    ],
    ids=["duplicated", "collinear", "constant", "constant target", "one row", "wide"],
)
def test_degenerate_tables_are_fitted(x, y):
    objective, design = build_data_objective(build_dataset(x, y)), np.c_[x, np.ones(len(y))]
    expected = np.linalg.pinv(design, rcond=1e-10) @ y
    np.testing.assert_allclose(objective.exact, expected, atol=1e-8)
    fitted = design @ objective.to_file_units(descend(objective).point)
    np.testing.assert_allclose(fitted, design @ expected, atol=1e-4)


@pytest.mark.parametrize(("name", "count"), [("logistic", 2), ("perceptron", 3)])
def test_classifiers_agree_with_scikit_learn(name, count):
    data = build_class_dataset(count)
    expected = LogisticRegression(alpha=0, tol=1e-10, max_iter=5000).fit(X, data.y)
    objective = build_data_objective(data, ModelConfig(name))
    run = descend(objective, method="bfgs")
    probabilities = expected.predict_proba(X)[np.arange(60), data.y.astype(int)]
    assert run.value == pytest.approx(-np.log(probabilities).mean(), rel=1e-6)
    assert objective.compute_accuracy(run.point) == expected.score(X, data.y)


@pytest.mark.parametrize(("name", "count"), [("logistic", 2), ("perceptron", 3)])
def test_huge_scores_do_not_overflow(name, count):
    objective = build_data_objective(build_class_dataset(count), ModelConfig(name))
    assert objective.is_defined_at(np.linspace(-1e6, 1e6, len(objective.variables)))


def test_loss_sums_all_blocks_and_subsample_approximates_it():
    x = np.random.RandomState(4).normal(size=(20_000, 1))
    objective = build_data_objective(
        build_dataset(x, np.sin(x[:, 0])), ModelConfig("a*x", loss="half-sse")
    )
    expected = np.sum((np.sin(x) - 2 * x) ** 2) / 2
    assert objective.evaluate(np.array([2.0]))[0] == pytest.approx(expected)
    assert objective.get_subsampled().evaluate(np.array([2.0]))[0] == pytest.approx(
        expected, rel=0.15
    )


def test_held_out_rows_are_not_fitted():
    objective = build_data_objective(build_dataset(), ModelConfig(held_out=0.25))
    assert (objective.row_count, objective.held_out.row_count) == (45, 15)
    assert not set(objective.dataset.y) & set(objective.held_out.dataset.y)


@pytest.mark.parametrize(
    ("data", "config", "word"),
    [
        (build_class_dataset(3), ModelConfig("linear"), "text"),
        (build_class_dataset(3), ModelConfig("logistic"), "2 classes"),
        (build_dataset(), ModelConfig("a*b"), "no column"),
        (build_dataset(), ModelConfig("u*v"), "nothing to fit"),
        (build_dataset(), ModelConfig(loss="mae"), "mae"),
        (build_dataset(), ModelConfig("mlp", hidden=(999, 999)), "limit"),
    ],
)
def test_unsuitable_models_are_refused(data, config, word):
    with pytest.raises(Refusal, match=word):
        build_data_objective(data, config)
