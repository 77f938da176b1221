import ast
import json
import runpy

import numpy as np
import pytest

from gd_desktop.core.common.row_sampler import MAX_PERMUTED_ROWS
from gd_desktop.core.formula.expression import apply_op, make_symbol
from gd_desktop.core.formula.operations import OPERATIONS, evaluate_op
from gd_desktop.core.optimizers import OPTIMIZERS
from gd_desktop.core.solver.config import RunConfig, StepOverride
from gd_desktop.document.export.python_printer import format_expression
from gd_desktop.document.export.script import generate_script, write_script
from gd_desktop.document.model.evaluation import run_scalar_experiment
from gd_desktop.document.model.examples import load_example
from gd_desktop.document.model.overrides import ExperimentOverrides
from gd_desktop.document.tables.table import Table

pytestmark = pytest.mark.filterwarnings("error")

_rng = np.random.RandomState(1)
A, B, NOISE = _rng.normal(3, 2, 23), _rng.uniform(0, 2, 23), _rng.normal(size=23)
REGRESSION = Table.from_columns("t", {"a": A, "b": B, "y": 2 * A - B + 5 + NOISE})
TWO_CLASSES = Table.from_columns(
    "t", {"a": A, "b": B, "y": ["pq"[int(n > 0)] for n in NOISE + B - 1]}
)
THREE_CLASSES = Table.from_columns("t", {"a": A, "b": B, "y": ["pqr"[k % 3] for k in range(23)]})
TEMPLATED = [name for name, method in OPTIMIZERS.items() if not method.elementwise]
FORMULA_OPTIMIZERS = [
    name
    for name, spec in OPTIMIZERS.items()
    if not (spec.least_squares_only or spec.default_batch_size)
]
MODELS = {
    "linear": (REGRESSION, {}),
    "raw": (REGRESSION, {"standardize": False}),
    "no-intercept": (REGRESSION, {"intercept": False}),
    "rmse": (REGRESSION, {"loss": "rmse", "start": (2.1, -1, 5)}),
    "half-mse": (REGRESSION, {"loss": "half-mse"}),
    "half-sse": (REGRESSION, {"loss": "half-sse"}),
    "held-out": (REGRESSION, {"held_out": 0.3}),
    "formula": (REGRESSION, {"model": "p*a + q*exp(-r*b)", "start": (1, 4, 0.5)}),
    "logistic": (TWO_CLASSES, {"model": "logistic"}),
    "perceptron": (THREE_CLASSES, {}),
    "tanh": (THREE_CLASSES, {"model": "mlp", "hidden": (3, 2), "seed": 4}),
    "relu": (REGRESSION, {"model": "mlp", "hidden": (3,), "activation": "relu"}),
    "sigmoid": (REGRESSION, {"model": "mlp", "hidden": (2,), "activation": "sigmoid"}),
    "unbiased": (TWO_CLASSES, {"model": "mlp", "hidden": (2,), "intercept": False}),
    "started": (REGRESSION, {"model": "mlp", "hidden": (1,), "start": (0.1, 0.2, 0.3, 0.4, 0.5)}),
}


@pytest.fixture
def check_script(tmp_path, capsys):
    """Return a function that runs a script and compares its output with the app's result."""

    def check_script(table=None, base=None, tolerance=1e-7, **options):
        run = run_scalar_experiment(ExperimentOverrides(**options).apply_to(base, table)).runs[0]
        write_script(run, path := tmp_path / "descent.py")
        runpy.run_path(str(path))
        point = json.loads(capsys.readouterr().out.splitlines()[-1])
        expected = run.solver.objective.to_file_units(run.point)
        np.testing.assert_allclose(point, expected, rtol=tolerance, atol=tolerance)
        return point, path.read_text("utf-8")

    return check_script


def test_gd_script_is_short_and_has_textbook_update(check_script):
    point, text = check_script(function="x^2", start=(3,), lrs=(0.25,), steps=3)
    assert point == [3 / 8]
    assert "    theta = theta - lr * g\n" in text
    assert len(text.splitlines()) < 30


@pytest.mark.parametrize(
    "function",
    [
        "|2|^-1 x^2",
        "max(2, 3)^(-1) x^2",
        "x^2 (greater(x, -5) + greater(x, -4))",
        "x^2 (greater(x, -5) - greater(x, 4))",
        "x^2 where(greater(x, 0), 2, 3)^-1",
        "where(greater(x, 0), sqrt(x), x^2)",
    ],
)
def test_integers_and_booleans_are_computed_as_floats(check_script, function):
    with np.errstate(invalid="ignore"):  # np.where evaluates both branches
        point, _ = check_script(function=function, start=(-2,), lrs=(0.1,), steps=3)
    assert -2 < point[0] < 0


def test_script_stops_on_apex_of_cone(check_script):
    with np.errstate(divide="ignore", invalid="ignore"):  # np.where evaluates both branches
        point, _ = check_script(function="sqrt((x - 2)^2)", start=(4,), lrs=(1,), steps=5)
    assert point[0] == 2


@pytest.mark.parametrize("ascend", [False, True])
@pytest.mark.parametrize("method", FORMULA_OPTIMIZERS)
def test_optimizer_matches_app_on_formula(check_script, method, ascend):
    function = f"{'-' * ascend}((x - 1)^4 + 3y^2 + x*y + exp(x/2))"
    lrs = None if method in TEMPLATED else (0.02,)
    _, text = check_script(
        function=function, start=(-1, 2), methods=(method,), lrs=lrs, ascend=ascend, steps=9
    )
    assert "gd_desktop" not in text


@pytest.mark.parametrize("method", OPTIMIZERS)
def test_optimizer_matches_app_on_data(check_script, method):
    check_script(REGRESSION, methods=(method,), lrs=(0.05,), steps=40)


@pytest.mark.parametrize("model", MODELS)
def test_model_matches_app_with_and_without_batches(check_script, model):
    table, options = MODELS[model]
    check_script(table, lrs=(0.003,), steps=30, **options)
    check_script(table, methods=("adam",), lrs=(0.02,), batch=5, epochs=3, **options)


@pytest.mark.parametrize("model", ["raw", "rmse", "formula", "logistic", "perceptron", "sigmoid"])
@pytest.mark.parametrize("method", TEMPLATED)
def test_templates_match_app_on_models(check_script, method, model):
    table, options = MODELS[model]
    if table is REGRESSION or not OPTIMIZERS[method].least_squares_only:
        check_script(table, methods=(method,), lrs=(0.5,), steps=3, tolerance=1e-5, **options)


@pytest.mark.parametrize("ascend", [False, True])
@pytest.mark.parametrize("method", [name for name in TEMPLATED if name in FORMULA_OPTIMIZERS])
@pytest.mark.parametrize(
    "function",
    [
        *("(1-x)^2 + 100(y-x^2)^2", "-1/(x^2+y^2+0.1)", "1e9 + x^2 + 5y^2", "x - log(x) + y^2"),
        *(
            "1e-4(x-300)^2 + y^4",
            "exp(x^2+y^2)",
            "|x - 1/3| + y^2",
            "x + y^2",
            "1/x^12 - 2/x^6 + y^2",
        ),
    ],
)
def test_templates_match_app_on_difficult_functions(check_script, function, method, ascend):
    options = {"methods": (method,), "lrs": (1,), "start": (2.2, 1.3), "steps": 8, "ascend": ascend}
    with np.errstate(all="ignore"):  # a trial step may overflow or leave the domain
        check_script(function=f"{'-' * ascend}({function})", **options)


def test_newton_script_uses_textbook_names(check_script):
    _, text = check_script(function="x^4", start=(3,), methods=("newton",), steps=2)
    names = [node.name for node in ast.parse(text).body if isinstance(node, ast.FunctionDef)]
    assert names == ["f", "gradient", "hessian", "newton"]


@pytest.mark.parametrize("schedule", ["inverse:0.1", "exponential:0.9", "step:4:0.5", "cosine"])
def test_schedule_matches_app(check_script, schedule):
    check_script(function="x^2 + 3y^2", lrs=(0.05,), schedule=schedule, steps=15)


@pytest.mark.parametrize("shuffle", [True, False])
def test_step_overrides_match_app(check_script, shuffle):
    changes = (
        StepOverride(3, batch=4),
        StepOverride(7, lr=0.02, batch=99),
        StepOverride(10, batch=6),
    )
    run_config = RunConfig("momentum", 0.05, (("beta", 0.5),), 7, "inverse:0.05", changes)
    check_script(REGRESSION, runs=(run_config,), steps=30, seed=3, shuffle=shuffle)


def test_shuffle_by_sort_keys_matches_app(check_script):
    a = np.arange(MAX_PERMUTED_ROWS + 1) % 97
    check_script(Table.from_columns("t", {"a": a, "y": a % 5}), batch=30_000, lrs=(0.3,), steps=6)


def test_batched_run_stops_where_app_does(check_script):
    exact = Table.from_columns("t", {"a": A, "y": 2 * A + 1})
    point, _ = check_script(exact, batch=5, lrs=(0.1,), eps=1e-3, tolerance=1e-10)
    assert point == pytest.approx([2, 1], abs=0.02)


@pytest.mark.parametrize(("function", "lr"), [("x^2", 1.5), ("sqrt(x)", 0.5), ("x^(1/3)^2", 0.7)])
def test_failed_run_ends_at_its_last_finite_point(check_script, function, lr):
    check_script(function=function, start=(1,), lrs=(lr,), steps=60)


def test_radam_tolerates_zero_division_in_unused_branch():
    options = ExperimentOverrides(
        function="x^2", methods=("radam",), settings={"beta2": 0.6}, steps=5
    )
    run = run_scalar_experiment(options.apply_to(None)).runs[0]
    with np.errstate(all="ignore"):
        exec(generate_script(run), scope := {})
    np.testing.assert_allclose(scope["theta"], run.point)


def test_long_formula_stays_within_parser_limits(check_script):
    check_script(
        function=" + ".join(f"(x{k % 50} - {k})^2" for k in range(250)), lrs=(0.1,), steps=3
    )
    check_script(function="sin(" * 40 + "x" + ")" * 40, lrs=(0.1,), steps=3)


def test_iris_network_matches_app(check_script):
    check_script(base=load_example("iris-mlp"), steps=100)


@pytest.mark.parametrize("seed", range(4))
def test_deep_relu_network_starts_from_same_weights(check_script, seed):
    check_script(
        THREE_CLASSES,
        model="mlp",
        hidden=(4, 4, 4),
        activation="relu",
        seed=seed,
        lrs=(0.1,),
        steps=5,
    )


def test_large_table_is_written_to_data_file(check_script, tmp_path):
    x = np.random.RandomState(0).normal(size=3000)
    _, text = check_script(Table.from_columns("t", {"x": x, "y": x**3}), steps=5)
    assert len(text) < 2000
    assert (tmp_path / "descent.data.npy").exists()


def test_typed_model_starts_from_searched_point(check_script):
    check_script(REGRESSION, model="p*a + q*exp(-r*b)", steps=3)


def test_constant_column_matches_app(check_script):
    table = Table.from_columns("t", {"a": A, "c": np.full(23, 4.0), "y": B})
    check_script(table, features=("a", "c"), steps=20)


def test_user_text_is_never_executed(check_script):
    name = "키 '''\"\"\"\nraise SystemExit #"
    table = Table.from_columns("t", {name: A, "y": [f"{name}{k % 2}" for k in range(23)]})
    _, text = check_script(table, steps=5)
    assert not any(isinstance(node, ast.Raise) for node in ast.walk(ast.parse(text)))
    check_script(function="`np`^2 + `in`^2 + `키 크기`^2 + `theta`^2 + θ^2 + `None`^2", steps=5)
    table = Table.from_columns("t", {"X": A, "키": B, "y": NOISE})
    check_script(table, model="`gradients`*X + `len`*`키` + y0", steps=5)


@pytest.mark.parametrize("op", OPERATIONS)
def test_every_operation_is_written_as_it_is_computed(op):
    values = {"a": 1.4 if op == "acosh" else 0.4, "b": 0.7, "c": -2.0}
    names = list(values)[: OPERATIONS[op].arity]
    text = format_expression(apply_op(op, *map(make_symbol, names)), {})
    expected = evaluate_op(op, [values[name] for name in names])
    assert float(eval(text, {"np": np, **values})) == pytest.approx(expected)
