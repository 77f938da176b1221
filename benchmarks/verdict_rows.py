"""The CPU time of a verdict and its suggested fix, against the run's own time or 0.2 s."""

from time import process_time

from benchmarks.harness import Row
from gd_desktop.core.sampling.view_bounds import get_default_bounds
from gd_desktop.core.verdict import verdict_on
from gd_desktop.document.model.evaluation import run_scalar_experiment
from gd_desktop.document.model.examples import load_example, load_examples
from gd_desktop.document.model.suggested_fixes import suggest_fix


def time_verdict(experiment):
    """Return the CPU seconds of the first run's verdict and suggested fix, and their budget."""
    lr = run_scalar_experiment(experiment).runs[0].solver.run_config.lr
    experiment = experiment.with_run(0, lr=lr)
    start_time = process_time()
    result = run_scalar_experiment(experiment)
    solved_time = process_time()
    bounds = get_default_bounds(result.runs, experiment.view.region)
    suggest_fix(result, 0, verdict_on(result.runs[0], bounds))
    return process_time() - solved_time, max((solved_time - start_time) / len(result.runs), 0.2)


def measure_verdicts():
    network = load_example("iris-mlp").with_model(hidden=(800,))
    network = network.with_run(0, method="gd", batch=None)
    network = network.with_solver_config(epochs=None, eps=1e-6, steps=100)
    groups = {
        "a verdict and its fix, 800 units": [
            network.with_run(0, lr=lr) for lr in (1e-6, 0.01, 100.0)
        ],
        "the same on the slowest example, at any of three lrs": [
            load_example(name).with_run(0, lr=lr)
            for name in load_examples()
            for lr in (1e-5, 0.03, 30.0)
        ],
    }
    for label, experiments in groups.items():
        elapsed, budget = max(map(time_verdict, experiments), key=lambda t: t[0] / t[1])
        yield Row(label, "the budget", [elapsed], [budget], max_ratio=1)
