import numpy as np
import pytest

from gd_desktop.core.notebook import descend
from gd_desktop.core.objectives.data_objective import SUBSAMPLE_ROW_COUNT, DataObjective
from gd_desktop.core.solver.executor import RunExecutor
from gd_desktop.core.sweep import sweep
from gd_desktop.document.model.evaluation import run_scalar_experiment
from gd_desktop.document.model.overrides import ExperimentOverrides
from gd_desktop.document.tables.table import Table


def test_parabola_matches_its_closed_form():
    coarse, *_, fine = sweep(descend("2x^2", [1], lr=0.01, steps=500).solver)
    assert set(coarse.lrs) < set(fine.lrs) and np.all(np.diff(fine.lrs) > 0)
    assert (fine.bound, fine.limit) == (0.5, 500)
    gradient_norms = [
        4 * abs(1 - 4 * lr) ** np.arange(501) if lr < 0.5 else np.ones(1) for lr in fine.lrs
    ]
    converges = np.array([history[-1] <= 1e-6 for history in gradient_norms])
    np.testing.assert_array_equal(fine.converged, converges)
    steps = np.array([np.argmax(history <= 1e-6) for history in gradient_norms])
    np.testing.assert_array_equal(fine.steps[converges], steps[converges])
    assert np.isnan(fine.values[fine.lrs > 0.52]).all()


def test_range_includes_current_lr():
    result = next(sweep(descend("x^2", [1], "adam", 1e-9, steps=100).solver))
    assert result.lrs[0] == 1e-9 and result.lrs[-1] > 1 and result.bound is None


def test_large_step_limit_is_reduced():
    result = next(sweep(descend("x^2", [1], lr=0.1, steps=10_000_000).solver))
    assert result.limit < 100_000 and result.steps.max() < 100_000


def test_mini_batch_sweep_takes_exact_steps_and_subsamples_loss(monkeypatch):
    rng = np.random.RandomState(0)
    x = rng.normal(size=(20_000, 2))
    table = Table.from_columns("t", {"a": x[:, 0], "b": x[:, 1], "y": np.sin(x).sum(axis=1)})
    options = ExperimentOverrides(model="mlp", lrs=(0.05,), batch=16, steps=40)
    (run,) = run_scalar_experiment(options.apply_to(None, table)).runs
    rows_read, evaluate_many = set(), DataObjective.evaluate_many

    def record_row_count(fit, *args):
        rows_read.add(fit.row_count)
        return evaluate_many(fit, *args)

    monkeypatch.setattr(DataObjective, "evaluate_many", record_row_count)
    result = next(sweep(run.solver))
    assert rows_read == {SUBSAMPLE_ROW_COUNT}
    nearest = np.argmin(np.abs(result.lrs - 0.05))
    exact = RunExecutor(run.solver.with_lr(result.lrs[nearest])).run_to_end()
    assert result.values[nearest] == pytest.approx(exact.value, rel=0.1)


def test_explicit_working_lr_skips_lr_selection(monkeypatch):
    tuned_solver = descend("x^2 + 5y^2", start=[3, 1]).solver
    solver = tuned_solver.with_lr(7.0)
    expected = next(sweep(solver)).lrs
    monkeypatch.delattr("gd_desktop.core.sweep.choose_lr")
    assert np.array_equal(next(sweep(solver, working_lr=tuned_solver.run_config.lr)).lrs, expected)
