import re

import numpy as np
import pytest

from gd_desktop.core.notebook import descend
from gd_desktop.core.objectives.curvature import CriticalPointType
from gd_desktop.core.objectives.dataset import Dataset
from gd_desktop.core.objectives.model_factory import ModelConfig, build_data_objective
from gd_desktop.core.solver.budget import Budget
from gd_desktop.core.solver.executor import RunExecutor
from gd_desktop.core.verdict import verdict_on
from gd_desktop.core.verdict.findings import Finding

X = np.linspace(0, 3, 24)
NOISY = 2 * X + 1 + np.random.RandomState(0).normal(size=24)


def build_fit(y=NOISY, x=X[:, None], classes=(), **options):
    return build_data_objective(
        Dataset(x, y, tuple("uv"[: x.shape[1]]), "y", classes), ModelConfig(**options)
    )


@pytest.mark.parametrize(
    ("objective", "start", "options", "finding"),
    [
        ("x^2", [5], {}, "optimum"),
        ("-x^2", [5], {"ascend": True}, "optimum"),
        ("x^4", [0], {}, "optimum"),
        ("(x + y)^2", [1, 2], {}, "optimum"),
        ("|x|", [1], {"lr": 0.25}, "optimum"),
        ("x^2 - y^2", [1, 0], {}, "saddle"),
        ("cos(x)", [0], {}, "wrong-extreme"),
        ("-x^4", [0], {}, "wrong-extreme"),
        ("x^2", [0], {"ascend": True}, "wrong-extreme"),
        ("exp(-x^2)", [5], {}, "plateau"),
        ("x^3", [1], {}, "plateau"),
        ("exp(x + y) + (x - y)^2", [-9, -9], {}, "plateau"),
        ("1e-9x^2", [3], {}, "stopped-early"),
        ("x^2", [5], {"lr": 1.1}, "diverged"),
        ("x^4", [5], {"lr": 1e300}, "diverged"),
        ("-x^2", [5], {"lr": 1.1, "ascend": True}, "diverged"),
        ("x^2", [5], {"lr": 1.1, "steps": 3, "eps": 0}, "diverged"),
        ("sqrt(x^2 + 1)", [2], {"method": "newton", "lr": 1}, "diverged"),
        ("-cos(x)", [0.01], {"lr": 2.2, "steps": 10}, "oscillating"),
        ("x^3", [1], {"lr": 0.01}, "unfinished"),
        ("x^3 - 3x", [3], {"lr": 1e-5}, "crawling"),
        ("x^3 + y^3 - 3xy", [2, 2], {"lr": 1e-5}, "crawling"),
        ("sin(x) + 2x", [1], {}, "unbounded"),
        ("x^3", [-1], {}, "unbounded"),
        ("x^2", [1], {"ascend": True}, "unbounded"),
        ("-exp(x)", [9], {}, "unbounded"),
        ("tan(x)", [2], {"method": "line-search"}, "unbounded"),
        ("log(x)", [1], {"lr": 0.5}, "left-domain"),
        ("sqrt(x)", [1], {"method": "line-search"}, "left-domain"),
        ("x^2", [5], {"lr": 1}, "oscillating"),
        ("x^2", [5], {"lr": 0.9999}, "oscillating"),
        ("|x|", [1.03], {}, "kink"),
        ("sqrt(x^2 + y^2)", [1, 2], {"method": "adam"}, "kink"),
        ("|x|", [1.03], {"method": "line-search"}, "kink"),
        ("|x|", [1.03], {"method": "newton"}, "stuck"),
        ("x^2", [5], {"lr": 1e-6}, "crawling"),
        ("x^2 + 1000y^2", [2, 1], {"lr": 0.000999, "steps": 1000}, "zigzag"),
        ("x^2 + 1000y^2", [2, 1], {"lr": 0.0005, "steps": 1000}, "valley"),
        ("x^2", [5], {"steps": 20}, "unfinished"),
        ("x^2", [5], {"steps": 0}, "unfinished"),
        ("x^2", [5], {"steps": 20, "eps": 0}, "fixed-length"),
        ("x^2", [5], {"schedule": "exponential:0.5"}, "decayed"),
        ("1e12(x^2 - 2)^2", [1], {"lr": 2e-14}, "rounding"),
        ("(x - 300)^2", [2], {"method": "adamw", "lr": 100}, "weight-decay"),
        ("-1/x^2", [1], {}, "pole"),
        ("cos(x) + y", [2, 1], {"method": "newton", "lr": 1}, "stuck"),
        (
            "50(y - x^2)^2 + (1 - x)^2",
            [-1, 1.2],
            {"method": "newton", "lr": 1, "steps": 2},
            "unfinished",
        ),
        (build_fit(), None, {}, "best-fit"),
        (
            build_fit(x=X[:, None] + 4, standardize=False),
            None,
            {"lr": 0.01, "steps": 8000},
            "unfinished",
        ),
        (build_fit(x=np.c_[X, 2 * X]), None, {}, "best-fit"),
        (build_fit(np.arange(24.0) % 3, classes=tuple("ABC")), None, {"lr": 1}, "best-fit"),
        (build_fit(1.0 * (X > 1), name="logistic"), None, {"lr": 1, "steps": 500}, "separated"),
        (build_fit(NOISY * 1e-9, standardize=False), None, {}, "stopped-early"),
        (build_fit(2 * X + 1, loss="rmse"), [0.3, 0.7], {}, "kink"),
        (build_fit(), None, {"method": "sgd", "steps": 2000}, "noise-floor"),
        (build_fit(), None, {"method": "sgd", "steps": 2000, "schedule": "cosine"}, "calmed"),
    ],
)
def test_run_gets_expected_finding(objective, start, options, finding):
    verdict = verdict_on(descend(objective, start, **{"lr": 0.1, **options}))
    assert verdict.finding == finding
    assert str(verdict.message).endswith(".") and len(str(verdict.message)) < 85


@pytest.mark.parametrize(
    ("formula", "start", "options"),
    [
        ("(x - 100)^2 + exp(-y)", [2, 1], {"method": "newton"}),
        ("x^2 + exp(-y)", [0, 800], {}),
        ("(y - x^2)(y - 2x^2)", [0, 1], {}),
        ("(y - x^2)(y - 2x^2) + 50", [0, 0], {}),
        ("(y + z - x^2)(y + z - 2x^2) + z^2", [0, 0, 0], {}),
        ("x^3 + 5x^4", [1], {"method": "newton"}),
        ("x + sin(x)", [-3.14159265], {}),
        ("x^2 - 2abs(x)", [0], {}),
        ("x^2 + y^2 - abs(x)", [0, 1], {}),
        ("abs(x + 2y) - x^2", [0, 0], {}),
        ("abs(x - 500 + 2y) - y^4", [500, 0], {}),
        ("x^2 + 1e-8(y - 30)^2", [1000, 1], {}),
        ("1 - cos(x) - x^2/2", [0], {}),
        ("floor(x) + x^2", [2.5], {"lr": 0.1}),
    ],
)
def test_non_minimum_is_not_a_success(formula, start, options):
    run = descend(formula, start, **options)
    assert run.stop == "converged" and not verdict_on(run).is_success


@pytest.mark.parametrize(
    ("formula", "start", "options"),
    [
        ("x^4", [2], {"eps": 0.1}),
        ("x^4 + y^4", [1, 1], {"method": "newton"}),
        ("x^8 + y^4 + z^2", [1, 1, 1], {"method": "newton"}),
        ("(x - 1e6)^4 + 7", [1e6 + 1], {"method": "newton"}),
        ("x^4 - 8x^3 + 24x^2 - 32x + 16", [0], {"method": "newton"}),
        ("(x^2 + y^2 - 1)^2", [1, 2], {}),
        ("x^2 + 2xy + y^2", [1, 2], {}),
        ("(xy - 1)^2", [2, 1.5], {}),
        ("x^2 y^2", [1, 2], {}),
        ("x^2 y", [1, 2], {}),
        ("abs(x + 2y) + y^2", [0, 0], {}),
        ("sqrt(x^2 + y^2)", [0, 0], {}),
    ],
)
def test_degenerate_or_nonsmooth_minimum_is_an_optimum(formula, start, options):
    assert verdict_on(descend(formula, start, **options)).finding is Finding.OPTIMUM


@pytest.mark.parametrize(
    ("formula", "start", "lr", "expected"),
    [
        ("x^3 - 3x", [0.5], 0.4, 0.3333),
        ("x^3 - 3x", [0.5], 0.35, 0.3333),
        ("sin(x)", [1], 3.5, 2),
        ("sin(x)", [1], 6.3, 2),
        ("(1 - x)^2 + 100(y - x^2)^2", [-1.2, 1], 0.0025, 0.001996),
        ("x^4 + x^2", [5], 2, None),  # 95% of the bound at the minimum diverges from this start
    ],
)
def test_stable_lr_is_the_bound_at_the_minimum(formula, start, lr, expected):
    assert verdict_on(descend(formula, start, lr=lr)).stable_lr == expected


def test_run_that_left_its_basin_is_not_crawling():
    run = descend("-1/(x^2 + 0.01)", [-1.59], lr=0.11, steps=1000)
    assert abs(run.point[0]) > 10 and verdict_on(run).finding is not Finding.CRAWLING


def test_no_bound_is_stated_for_mini_batches():
    verdict = verdict_on(descend(build_fit(), method="sgd", lr=1.5))
    assert verdict.finding is Finding.DIVERGED and verdict.stable_lr is None


def test_momentum_is_named_as_the_cause():
    verdict = verdict_on(descend("x^2", [2], "momentum", 0.01, beta=0.9999))
    assert "momentum" in str(verdict.message)
    assert verdict.better_run.solver.run_config.settings == (("beta", 0.9),)


def test_constant_prediction_is_not_the_best_fit():
    wave = build_fit(1013 + np.sin(4 * X), name="a*sin(b*x)+c")
    run = descend(wave, [1, 30, 5000], "levenberg-marquardt")
    assert run.stop == "converged" and run.value > 0.1
    assert verdict_on(run).finding is not Finding.BEST_FIT


def test_start_at_the_minimum_is_not_stopped_early():
    x = np.linspace(80, 760, 14)
    y = 239 * (1 - np.exp(-5.5e-4 * x)) + 0.1 * np.sin(x)
    run = descend(build_fit(y, x[:, None], name="a*(1 - exp(-b*x))"), method="levenberg-marquardt")
    assert verdict_on(run).finding is Finding.OPTIMUM


def test_partly_separable_classes_have_no_best_fit():
    classifier = build_fit(
        np.array([0, 0, 1, 0, 1, 1.0]), np.c_[[0, 0, 1, 1, 1, 1.0]], name="logistic"
    )
    run = descend(classifier, method="newton")
    assert run.stop == "converged" and not verdict_on(run).is_success


def test_both_accuracies_are_stated_with_held_out_rows():
    classifier = build_fit(1.0 * (NOISY > 4), name="logistic", held_out=0.25)
    run = descend(classifier, lr=1, steps=50)
    percentages = re.findall(r"([\d.]+)% on", str(verdict_on(run).message))
    expected = [
        100 * subset.compute_accuracy(run.point) for subset in (classifier, classifier.held_out)
    ]
    assert list(map(float, percentages)) == pytest.approx(expected, abs=0.1)


def test_exhausted_budget_is_inconclusive():
    run = descend("x^2", [5], lr=0.5)
    verdict = verdict_on(run, budget=Budget(run, 0))
    assert str(verdict.message) == "Meets eps after 1 step, at f = 0 and ‖∇f‖ = 0."
    assert verdict.finding is Finding.INCONCLUSIVE and verdict.tone == "muted"


def test_verdict_states_step_count_and_point_type():
    verdict = verdict_on(descend("x^2", [5], lr=0.5))
    assert str(verdict.message) == "Reaches a minimum in 1 step."
    assert verdict.is_success and verdict.kind is CriticalPointType.MINIMUM


def test_stable_lr_is_two_over_curvature_rounded_down():
    verdict = verdict_on(descend("x^2 + 5y^2 + 2xy", [-4, 2], lr=0.2))
    assert verdict.stable_lr == 0.1909 < 2 / np.linalg.eigvalsh([[2, 2], [2, 10]])[-1] < 0.191
    assert "0.1909" in str(verdict.message)


def test_local_optimum_needs_a_lower_point_within_bounds():
    run = descend("x^4 - 4x^2 + x", [2], lr=0.01)
    wide_verdict = verdict_on(run, (np.array([-3.0]), np.array([3.0])))
    assert wide_verdict.finding is Finding.LOCAL_OPTIMUM and not wide_verdict.is_success
    assert wide_verdict.better_point[0] == pytest.approx(min(np.roots([4, 0, -8, 1])), abs=0.01)
    assert verdict_on(run, (np.array([0.0]), np.array([3.0]))).finding is Finding.OPTIMUM


@pytest.mark.parametrize("eps", [1e-9, 0.5])
def test_equal_minimum_is_not_lower(eps):
    run = descend("(x^2 + y - 11)^2 + (x + y^2 - 7)^2", [0, 0], lr=0.005, eps=eps)
    assert verdict_on(run, (np.full(2, -5.0), np.full(2, 5.0))).finding is Finding.OPTIMUM


def test_partial_run_is_reported_as_running():
    solver = descend("x^2", [1], lr=1e-6).solver
    assert verdict_on(RunExecutor(solver).run_to_end(10)).finding is Finding.RUNNING


def test_sgd_on_an_exact_fit_has_no_noise_floor():
    run = descend(build_fit(y=0.3 * X + 0.7), [0, 0], method="sgd", lr=0.1, eps=1e-300, steps=3000)
    assert verdict_on(run).finding in (Finding.ROUNDING, Finding.BEST_FIT)


def test_large_raw_columns_are_named_as_the_cause():
    run = descend(build_fit(x=1000 * X[:, None], standardize=False), lr=0.01)
    assert "columns this large" in str(verdict_on(run).message)


@pytest.mark.parametrize("batch", [None, 4])
@pytest.mark.parametrize(("activation", "bias"), [("relu", -5), ("tanh", 20), ("sigmoid", -20)])
def test_dead_layer_is_not_a_success(activation, bias, batch):
    network = build_fit(name="mlp", hidden=(2,), activation=activation)
    start = [0.1, bias, -0.1, bias, 0.5, 0.5, 0.3]
    run = descend(network, start, lr=0.1, batch=batch, steps=300)
    assert np.ptp(network.predict(run.point, X[:, None])) < 1e-6
    verdict = verdict_on(run)
    assert verdict.finding is Finding.DEAD_LAYER and not verdict.is_success


def test_one_dead_unit_is_not_a_dead_layer():
    network = build_fit(name="mlp", hidden=(2,), activation="relu")
    run = descend(network, [0.1, -5, 0.5, 3, 0.5, 0.5, 0], lr=0.02)
    assert verdict_on(run).finding is Finding.PLATEAU


def test_trained_network_is_not_crawling():
    network = build_fit(np.sin(2 * X), name="mlp", hidden=(6, 5))
    run = descend(network, method="momentum", lr=0.003, steps=2000)
    assert run.value < 0.05 * run.values[0]
    assert verdict_on(run).finding is Finding.UNFINISHED
