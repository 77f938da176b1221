"""Time per step, against the loops that a student would write."""

import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import sympy

from benchmarks.harness import Row, sample_alternately, time_call
from gd_desktop.core.sampling.plane import Bounds2D
from gd_desktop.core.swarm import basins
from gd_desktop.document.model.evaluation import run_scalar_experiment
from gd_desktop.document.model.examples import load_example
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.overrides import ExperimentOverrides
from gd_desktop.document.model.problem import FormulaProblem
from gd_desktop.document.tables.reader import read_table
from gd_desktop.document.tables.table import Table

ROSENBROCK = "(1 - x)**2 + 100*(y - x**2)**2"
HIMMELBLAU = "(x**2 + y - 11)**2 + (x + y**2 - 7)**2"


def lambdify_formula(text):
    x, y = sympy.symbols("x y")
    f = sympy.sympify(text)
    return sympy.lambdify((x, y), f), sympy.lambdify((x, y), [f.diff(x), f.diff(y)])


def run_numpy_loop(gradient, start, lr, steps, eps=0.0):
    theta = np.array(start, dtype=float)
    history = [theta]
    for _ in range(steps):
        g = np.array(gradient(*theta))
        if np.linalg.norm(g) <= eps:
            break
        theta = theta - lr * g
        history.append(theta)
    return history


def create_step_timer(experiment):
    def time_step():
        runs = []
        return (
            time_call(lambda: runs.extend(run_scalar_experiment(experiment).runs)) / runs[0].steps
        )

    return time_step


def build_rosenbrock(method, steps, lr=1e-5):
    options = ExperimentOverrides(start=(-1.2, 1), methods=(method,), lrs=(lr,), eps=0, steps=steps)
    return options.apply_to(Experiment(FormulaProblem(ROSENBROCK)))


def build_regression(rows, features, **options):
    rng = np.random.RandomState(0)
    x = rng.normal(size=(rows, features))
    y = x @ rng.normal(size=features) + rng.normal(size=rows)
    table = Table.from_columns("random", {**{f"x{k}": x[:, k] for k in range(features)}, "y": y})
    experiment = ExperimentOverrides(eps=0, **options).apply_to(None, table)
    return np.column_stack([x, np.ones(rows)]), y, experiment


def has_torch():
    if not (spec := find_spec("torch")):
        print("PyTorch is not installed, so a row is skipped.", file=sys.stderr)
    return spec


def measure_typed_function():
    gradient = lambdify_formula(ROSENBROCK)[1]
    times = sample_alternately(
        create_step_timer(build_rosenbrock("gd", 100_000)),
        lambda: time_call(run_numpy_loop, gradient, (-1.2, 1), 1e-5, 20_000) / 20_000,
        rounds=9,
    )
    yield Row("a step on a typed function", "lambdify and NumPy", *times, min_speedup=4)


def measure_adam():
    if not has_torch():
        return
    import torch

    def run_baseline():
        theta = torch.tensor([-1.2, 1.0], dtype=torch.float64, requires_grad=True)
        optimizer, history = torch.optim.Adam([theta], lr=1e-5), []
        for _ in range(500):
            optimizer.zero_grad()
            ((1 - theta[0]) ** 2 + 100 * (theta[1] - theta[0] ** 2) ** 2).backward()
            optimizer.step()
            history.append(theta.detach().clone())

    times = sample_alternately(
        create_step_timer(build_rosenbrock("adam", 100_000)),
        lambda: time_call(run_baseline) / 500,
        7,
    )
    yield Row("the same with Adam", "torch.optim.Adam", *times, min_speedup=100)


def measure_full_batch():
    x, y, experiment = build_regression(1_000_000, 10, lrs=(1e-5,), steps=10_000)

    def run_baseline():
        beta = np.zeros(11)
        for _ in range(10):
            beta = beta + 1e-8 * (x.T @ (y - x @ beta))

    times = sample_alternately(
        create_step_timer(experiment), lambda: time_call(run_baseline) / 10, rounds=7
    )
    yield Row("a full-batch step, 1,000,000 × 10", "the course's loop", *times, min_speedup=1000)


def measure_sgd():
    for features in (1, 3, 10):
        x, y, experiment = build_regression(
            100_000, features, methods=("sgd",), lrs=(1e-4,), epochs=1
        )

        def run_baseline(x=x, y=y):
            beta = np.zeros(x.shape[1])
            history = [beta]
            for row in np.random.RandomState(0).permutation(len(y)):
                gradient = -2 * (y[row] - x[row] @ beta) * x[row]
                beta = beta - 1e-4 * gradient
                history.append(beta)

        times = sample_alternately(
            create_step_timer(experiment), lambda: time_call(run_baseline) / 100_000, 5
        )
        yield Row(f"an SGD step, 100,000 × {features}", "NumPy loop", *times, min_speedup=2)


def measure_mlp():
    if not has_torch():
        return
    import torch

    torch.set_num_threads(1)  # its fastest, on matrices this small
    overrides = ExperimentOverrides(batch=16, lrs=(0.05,), steps=5000)
    experiment = overrides.apply_to(load_example("iris-mlp"))
    fit = run_scalar_experiment(experiment).prepared_problem.fit
    x, y = torch.tensor(fit.x[:, :4]).float(), torch.tensor(fit.y).long()

    def run_baseline():
        network = torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.Tanh(), torch.nn.Linear(8, 3))
        optimizer = torch.optim.SGD(network.parameters(), lr=0.05)
        for _ in range(50):
            for rows in torch.randperm(150).split(16):
                optimizer.zero_grad()
                torch.nn.functional.cross_entropy(network(x[rows]), y[rows]).backward()
                optimizer.step()

    times = sample_alternately(
        create_step_timer(experiment), lambda: time_call(run_baseline) / 500, rounds=7
    )
    yield Row("an MLP step on Iris, batch 16", "PyTorch", *times, min_speedup=5)


def measure_many_starts():
    experiment = ExperimentOverrides(function=HIMMELBLAU, lrs=(0.002,), steps=200).apply_to(None)
    solver = run_scalar_experiment(experiment).runs[0].solver
    starts = Bounds2D(-5, 5, -5, 5).build_grid(256, 256)
    gradient, sampled_starts = lambdify_formula(HIMMELBLAU)[1], starts.reshape(-1, 2)[::331]

    def run_baseline():
        for start in sampled_starts:
            run_numpy_loop(gradient, start, 0.002, 200, eps=1e-6)

    times = sample_alternately(
        lambda: time_call(basins, solver, starts),
        lambda: time_call(run_baseline) / len(sampled_starts) * 256**2,
        rounds=5,
    )
    yield Row(
        "basins, 256² starts × 200 steps", "start by start, scaled up", *times, min_speedup=200
    )


def measure_big_csv():
    import pandas as pd

    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "big.csv")
        numbers = np.random.RandomState(0).normal(size=(100_000, 11)).round(5)
        header, _, body = pd.DataFrame(numbers).add_prefix("x").to_csv(index=False).partition("\n")
        path.write_text(header + "\n" + body * 10)
        times = sample_alternately(
            lambda: time_call(read_table, path), lambda: time_call(pd.read_csv, path), 5
        )
    yield Row("open a 1,000,000 × 11 CSV", "pandas.read_csv", *times, max_ratio=3)
