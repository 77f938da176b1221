import doctest
import math

import numpy as np
import pytest

from gd_desktop.core import notebook
from gd_desktop.core.common.cancellation import use_progress_callback
from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.notebook import descend
from gd_desktop.core.objectives.dataset import Dataset
from gd_desktop.core.objectives.formula_objective import FormulaObjective
from gd_desktop.core.objectives.model_factory import ModelConfig, build_data_objective
from gd_desktop.core.solver import executor
from gd_desktop.core.solver.config import RunConfig, SolverConfig, StepOverride
from gd_desktop.core.solver.executor import RunExecutor
from gd_desktop.core.solver.loop import Solver
from gd_desktop.core.solver.result import TerminationStatus

RNG = np.random.RandomState(0)
X, Y = np.c_[RNG.normal(size=(11, 2)), np.ones(11)], RNG.normal(size=11)
LINE = build_data_objective(Dataset(X[:, :2], Y, ("a", "b"), "y"), ModelConfig(standardize=False))


def run_solver(objective, run_config, **solver_config):
    start = np.ones(len(objective.variables))
    return RunExecutor(
        Solver(objective, start, run_config, SolverConfig(**solver_config))
    ).run_to_end()


def test_notebook_doctest_passes():
    assert doctest.testmod(notebook) == (0, 2)


def test_termination_is_tested_before_each_update():
    x, steps = 4.0, 0
    while abs(6 * x + 5) > 1e-6:
        x, steps = x - 0.1 * (6 * x + 5), steps + 1
    run = descend("3x^2 + 5x + 1", [4], lr=0.1)
    assert (run.stop, run.steps, run.point[0]) == (
        TerminationStatus.CONVERGED,
        steps,
        pytest.approx(x),
    )
    assert descend("3x^2 + 5x + 1", [4], lr=0.1, steps=steps).stop is TerminationStatus.CONVERGED


def test_gradients_match_hand_calculations():
    value, gradient = FormulaObjective("(4 - 2.1x^2 + x^4/3)x^2 + xy + (-4 + 4y^2)y^2").evaluate(
        np.array([-0.5, 0.5])
    )
    assert (value, *gradient) == pytest.approx((-0.12604, -2.5125, -2.5), abs=1e-5)
    gradient = FormulaObjective("3x^2 + 5xy + 2y + 1 + cos(2x + 2y)").evaluate(
        np.array([1.0, 2.0])
    )[1]
    assert gradient[0] == pytest.approx(16 - 2 * math.sin(6))


@pytest.mark.parametrize(
    ("formula", "start", "lr", "stop"),
    [
        ("x^2", 5, 1.1, TerminationStatus.DIVERGED),
        ("x^2", 5, 1.0002, TerminationStatus.DIVERGED),
        ("x^2", 5, 1.0, TerminationStatus.STEP_LIMIT),
        ("x^3", -1, 0.1, TerminationStatus.DIVERGED),
        ("x", 0, 0.1, TerminationStatus.DIVERGED),
        ("-exp(x)", 5, 10, TerminationStatus.DIVERGED),
        ("exp(x)", 1, 0.1, TerminationStatus.STEP_LIMIT),
        ("log(x)", 1, 0.5, TerminationStatus.UNDEFINED),
        ("x^0.5", 1, 3, TerminationStatus.UNDEFINED),
    ],
)
def test_termination_status_matches_cause(formula, start, lr, stop):
    run = descend(formula, [start], lr=lr)
    assert run.stop is stop
    assert np.isfinite(run.points).all() and np.isfinite(run.values).all()


def test_gradient_whose_square_underflows_is_not_convergence():
    assert (
        descend("1e-200(x^2 + y^2)", [1, 1], lr=1, eps=0, steps=5).stop
        is TerminationStatus.STEP_LIMIT
    )


def test_run_that_recovers_is_not_marked_diverged():
    run = descend("x^2", [1], lr=3, schedule="exponential:0.98", eps=1e-3)
    assert run.values.max() > 1e20 and run.stop is TerminationStatus.CONVERGED


def test_run_that_stays_above_threshold_is_diverged():
    rmse = build_data_objective(LINE.dataset, ModelConfig(loss="rmse"))
    assert descend(rmse, [30, 30, 30], "newton", steps=300).stop is TerminationStatus.DIVERGED


def test_undefined_start_is_refused():
    with pytest.raises(Refusal, match="start"):
        descend("log(x)", [-1])


@pytest.mark.parametrize(
    ("schedule", "factor"),
    [
        ("inverse:0.1", lambda k: 1 / (1 + 0.1 * k)),
        ("exponential:0.9", lambda k: 0.9**k),
        ("step:7:0.5", lambda k: 0.5 ** (k // 7)),
        ("cosine", lambda k: (1 + math.cos(math.pi * k / 20)) / 2),
    ],
)
def test_schedule_scales_lr(schedule, factor):
    run = descend("x^2", [1], lr=0.1, schedule=schedule, steps=20)
    assert run.point[0] == pytest.approx(math.prod(1 - 0.2 * factor(k) for k in range(20)))


@pytest.mark.parametrize("batch", [1, 4, 11, 50])
def test_batches_match_plain_loop(batch):
    beta = np.ones(3)
    for _ in range(3):
        for first in range(0, 11, batch):
            x, y = X[first : first + batch], Y[first : first + batch]
            beta = beta + 0.05 * 2 * x.T @ (y - x @ beta) / len(y)
    run = run_solver(LINE, RunConfig("sgd", 0.05, batch=batch), epochs=3, shuffle=False)
    np.testing.assert_allclose(run.point, beta)
    assert run.value == pytest.approx(np.mean((Y - X @ beta) ** 2))


def test_each_epoch_visits_every_row_once_in_new_order_despite_changes():
    changes = (StepOverride(2, batch=3), StepOverride(6, batch=1), StepOverride(9, batch=5))
    run = run_solver(LINE, RunConfig("gd", 0.01, batch=4, changes=changes), epochs=4)
    visits = np.concatenate([run.moment(step).batch_rows for step in range(run.steps)]).reshape(
        4, 11
    )
    assert (np.sort(visits) == np.arange(11)).all()
    assert len({tuple(order) for order in visits}) == 4


def test_seed_determines_result():
    final_values = [
        run_solver(LINE, RunConfig("sgd", 0.05), epochs=2, seed=seed).value for seed in (1, 1, 2)
    ]
    assert final_values[0] == final_values[1] != final_values[2]


def test_change_of_lr_applies_from_its_step():
    run = run_solver(
        FormulaObjective("x^2"), RunConfig(lr=0.1, changes=(StepOverride(3, lr=0.25),)), steps=5
    )
    assert run.point[0] == pytest.approx(0.8**3 * 0.5**2)


@pytest.mark.parametrize(
    ("objective", "run_config"),
    [
        (
            LINE,
            RunConfig(
                "adam",
                0.01,
                batch=1,
                changes=(StepOverride(300, 0.02, 4), StepOverride(700, batch=99)),
            ),
        ),
        (LINE, RunConfig("nadam", 0.001, batch=3, schedule="cosine")),
        (FormulaObjective("(2-x)^2 + 100(y-x^2)^2"), RunConfig("momentum", 1e-4)),
        (
            FormulaObjective("|x-0.3| + |y|"),
            RunConfig("line-search", 0.3, changes=(StepOverride(900, 0.1),)),
        ),
    ],
)
def test_any_step_replays_as_recorded(objective, run_config):
    run = run_solver(objective, run_config, steps=1200, eps=0)
    for step in (1100, 0, 299, 300, 301, 699, 700, 5, 900):
        record = run.moment(step)
        np.testing.assert_array_equal(record.theta, run.points[step])
        np.testing.assert_allclose(record.parts["theta"], run.points[step + 1], atol=1e-12)


def test_long_run_subsamples_its_history_and_replays_every_step(monkeypatch):
    monkeypatch.setattr(executor, "_DENSE_NUMBERS", 3000)
    run = descend("x^2", [1], lr=1e-6, steps=200_000)
    assert run.steps == 200_000 and len(run.recorded_steps) < 5000
    assert run.get_point(123_457)[0] == pytest.approx((1 - 2e-6) ** 123_457)


def test_line_search_at_fixed_point_makes_no_more_evaluations():
    run = descend("|x|", [1.03], "line-search", 0.1, steps=1_000_000)
    assert (run.stop, run.steps) == (TerminationStatus.STEP_LIMIT, 1_000_000)
    assert run.evaluation_count - run.steps < 20_000


def test_progress_callback_can_cancel_run():
    def cancel_run(_):
        raise InterruptedError

    with use_progress_callback(cancel_run), pytest.raises(InterruptedError):
        descend("x^2", [1], lr=1e-9, steps=10_000_000)


def test_inspecting_partial_run_does_not_add_to_its_evaluations():
    full_run = descend("(1-x)^2 + 100(y-x^2)^2", [-1, 1], "line-search", 1.0, steps=300)
    run_executor = RunExecutor(full_run.solver.with_lr(1.0))
    run_executor.run_to_end(10).moment(5)
    assert (
        run_executor.run_to_end().evaluation_count == full_run.evaluation_count > 3 * full_run.steps
    )
