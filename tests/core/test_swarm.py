import numpy as np
import pytest

from gd_desktop.core import swarm
from gd_desktop.core.common.cancellation import use_progress_callback
from gd_desktop.core.objectives.dataset import Dataset
from gd_desktop.core.objectives.formula_objective import FormulaObjective
from gd_desktop.core.objectives.model_factory import build_data_objective
from gd_desktop.core.optimizers import OPTIMIZERS
from gd_desktop.core.solver.config import RunConfig, SolverConfig, StepOverride
from gd_desktop.core.solver.executor import RunExecutor
from gd_desktop.core.solver.loop import Solver
from gd_desktop.core.solver.result import TerminationStatus

HIMMELBLAU = FormulaObjective("(x^2 + y - 11)^2 + (x + y^2 - 7)^2")
MINIMA = [[-3.779310, -3.283186], [-2.805118, 3.131312], [3, 2], [3.584428, -1.848126]]
X = np.linspace(0, 3, 10)
LINE = build_data_objective(Dataset(X[:, None], 2 * X + 0.05 * np.cos(9 * X), ("x",), "y"))
FORMULA_OPTIMIZERS = [
    n for n, m in OPTIMIZERS.items() if not (m.default_batch_size or m.least_squares_only)
]


def build_grid(count, radius=5.0):
    axis = np.linspace(-radius, radius, count)
    return np.stack(np.meshgrid(axis, axis), axis=-1)


def build_solver(objective, run_config, **solver_config):
    return Solver(
        objective, np.ones(len(objective.variables)), run_config, SolverConfig(**solver_config)
    )


def run_single_start(solver, start):
    return RunExecutor(
        Solver(solver.objective, start, solver.run_config, solver.solver_config)
    ).run_to_end()


@pytest.mark.parametrize(
    "solver",
    [
        *(
            build_solver(HIMMELBLAU, RunConfig(name, 0.002), steps=30, eps=1)
            for name in FORMULA_OPTIMIZERS
        ),
        build_solver(
            FormulaObjective("cos(x) + cos(y)"), RunConfig(lr=0.5, schedule="cosine"), ascend=True
        ),
        build_solver(
            LINE, RunConfig("sgd", 0.05, changes=(StepOverride(7, 0.02, 3),)), steps=40, eps=0.5
        ),
    ],
)
def test_rain_matches_single_runs(solver):
    starts = build_grid(3, 3.3).reshape(-1, 2) + 0.1
    paths = swarm.rain(solver, starts)
    for index, start in enumerate(starts):
        run = run_single_start(solver, start)
        padded = np.pad(run.points, [(0, len(paths) - len(run.points)), (0, 0)], "edge")
        np.testing.assert_allclose(paths[:, index], padded, rtol=1e-8, atol=1e-12)


@pytest.mark.parametrize(
    ("objective", "run_config"),
    [
        (HIMMELBLAU, RunConfig(lr=0.01)),
        (FormulaObjective("x^4 - 2x^2 + y^2"), RunConfig(lr=0.05)),
        (FormulaObjective("x - log(x + 5.5) + y^2 + exp(y)"), RunConfig(lr=0.4)),
        (HIMMELBLAU, RunConfig("bfgs", 1.0)),
    ],
)
def test_basins_match_single_runs(objective, run_config):
    solver, starts = build_solver(objective, run_config, steps=500), build_grid(6)
    result = swarm.basins(solver, starts)
    for index in np.ndindex(6, 6):
        run, label = run_single_start(solver, starts[index]), result.labels[index]
        if run.stop is TerminationStatus.CONVERGED:
            np.testing.assert_allclose(result.ends[label], run.point, atol=1e-4)
            assert label >= 0 and result.steps[index] == run.steps
        else:
            assert (
                label
                == {
                    TerminationStatus.DIVERGED: swarm.DIVERGED,
                    TerminationStatus.UNDEFINED: swarm.UNDEFINED,
                }[run.stop]
            )


def test_labels_agree_between_coarse_and_multi_block_grids():
    solver = build_solver(HIMMELBLAU, RunConfig(lr=0.005))
    coarse, fine = swarm.basins(solver, build_grid(10)), swarm.basins(solver, build_grid(91))
    np.testing.assert_allclose(fine.ends, MINIMA, atol=1e-5)
    np.testing.assert_array_equal(coarse.labels, fine.labels[::10, ::10])


def test_known_endpoints_keep_their_labels():
    solver = build_solver(FormulaObjective("cos(3x)"), RunConfig(lr=0.05))
    coarse = swarm.basins(solver, np.array([[3.0], [-3.0]]))
    fine = swarm.basins(solver, np.linspace(-4, 4, 50)[:, None], earlier=coarse)
    np.testing.assert_allclose(fine.ends[:, 0], np.pi * np.array([-1, 1, -1 / 3, 1 / 3]), atol=1e-5)


def test_sgd_noise_near_minimum_gets_its_label():
    result = swarm.basins(build_solver(LINE, RunConfig("sgd", 0.05), steps=200), build_grid(5))
    assert not result.labels.any()
    np.testing.assert_allclose(LINE.to_file_units(result.ends[0]), LINE.exact)


@pytest.mark.parametrize(
    ("formula", "lr", "status_code"),
    [
        ("x^2 + y^2", 1e-5, swarm.UNFINISHED),
        ("x^2 + y^2", 1.05, swarm.DIVERGED),
        ("log(x - 9) + y", 0.1, swarm.UNDEFINED),
    ],
)
def test_failed_runs_get_their_status_codes(formula, lr, status_code):
    result = swarm.basins(
        build_solver(FormulaObjective(formula), RunConfig(lr=lr)), build_grid(4), max_steps=200
    )
    assert (result.labels == status_code).all() and not len(result.ends)


def test_diverged_start_has_nan_positions():
    paths = swarm.rain(
        build_solver(FormulaObjective("x - log(x)"), RunConfig(lr=1.5)), np.array([[0.9], [-1]])
    )
    assert np.isfinite(paths[:, 0]).all() and np.isnan(paths[1:, 1]).all()


def test_line_searches_have_higher_estimated_cost():
    costs = [
        swarm.cost_per_start(build_solver(HIMMELBLAU, RunConfig(n, 0.1)), 50)
        for n in ("gd", "bfgs")
    ]
    assert costs[1] > 100 * costs[0] > 0


def test_progress_is_reported():
    fractions = []
    with use_progress_callback(fractions.append):
        swarm.basins(build_solver(HIMMELBLAU, RunConfig(lr=1e-4), steps=200), build_grid(4))
    assert len([fraction for fraction in fractions if fraction]) > 10
