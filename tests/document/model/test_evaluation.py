from itertools import count

import numpy as np
import pytest

from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.solver.config import RunConfig
from gd_desktop.document.model import evaluation as module
from gd_desktop.document.model.evaluation import iter_results, run_scalar_experiment
from gd_desktop.document.model.examples import load_example
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.problem import FormulaProblem


def test_each_partial_result_is_a_prefix_of_the_final_run(monkeypatch):
    monkeypatch.setattr(module, "perf_counter", count().__next__)
    *partial_results, last = iter_results(
        Experiment(FormulaProblem("x^2"), (RunConfig(lr=1e-6), RunConfig(lr=0.1)))
    )
    assert partial_results and last.is_finished and not partial_results[0].is_finished
    for partial_result in partial_results:
        points = partial_result.runs[0].points
        np.testing.assert_array_equal(points, last.runs[0].points[: len(points)])


def test_only_the_runs_that_an_edit_affects_are_recomputed():
    experiment = load_example("rosenbrock").with_solver_config(steps=50)
    before = run_scalar_experiment(experiment)
    *_, after = iter_results(experiment.with_run(1, lr=0.0005), before)
    assert after.runs[0] is before.runs[0] and after.runs[1] is not before.runs[1]
    *_, moved = iter_results(experiment.with_start((0.0, 0.0)), before)
    assert moved.runs[0] is not before.runs[0]


def test_inherited_start_is_replaced_if_invalid_and_a_typed_one_is_refused():
    edited = Experiment(FormulaProblem("x^2"), start=(-1.0,)).with_formula("x - log(x)")
    result = run_scalar_experiment(edited)
    assert result.is_start_automatic and result.note and result.start[0] > 0
    with pytest.raises(Refusal, match="start"):
        run_scalar_experiment(edited.with_start((-1.0,)))


def test_start_is_given_in_the_files_units():
    result = run_scalar_experiment(load_example("line-fit"))
    np.testing.assert_allclose(result.objective.to_file_units(result.start), [-1, 8])
