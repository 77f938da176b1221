"""Records the values that the app chose, so that a later release reproduces a saved run."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from gd_desktop.core.common.messages import Refusal
from gd_desktop.document.model.evaluation import ExperimentResult, PreparedProblem, prepare_problem
from gd_desktop.document.model.experiment import Experiment, RecordedValues
from gd_desktop.document.model.problem import DataProblem


def record_automatic_values(result: ExperimentResult) -> Experiment:
    """Return the experiment of `result` with the automatic values that its runs used."""
    experiment = result.experiment
    lrs = zip(experiment.runs, (run.solver.run_config.lr for run in result.runs), strict=True)
    recorded = RecordedValues(
        problem=experiment.problem,
        explicit_start=experiment.start,
        solver_config=experiment.solver_config,
        start=_get_start_in_file_units(result) if result.is_start_automatic else None,
        lrs={run_config: lr for run_config, lr in lrs if lr and not run_config.lr},
        resolved_data=experiment.data and _resolve_data(experiment.data, result.prepared_problem),
    )
    return replace(experiment, recorded=recorded)


def restore_selection(data: DataProblem, resolved_data: DataProblem) -> DataProblem:
    """Return `data` if its automatic columns and model are still those of `resolved_data`.

    Otherwise return `resolved_data`, in which they are explicit.
    """
    with suppress(Refusal):
        if data == resolved_data or _resolve_data(data, prepare_problem(data)) == resolved_data:
            return data
    return resolved_data


def _resolve_data(data: DataProblem, prepared_problem: PreparedProblem) -> DataProblem:
    assert prepared_problem.selection
    dataset = prepared_problem.selection.dataset
    model = replace(data.model, name=data.model.resolve_name(dataset))
    return replace(data, target=dataset.target, features=dataset.features, model=model)


@np.errstate(all="ignore")
def _get_start_in_file_units(result: ExperimentResult) -> tuple[float, ...]:
    objective = result.objective
    start = objective.to_file_units(result.start)
    rounded = start.round(9) + 0.0  # converting units and back turns 0 into 1e-16
    is_exact = np.array_equal(objective.from_file_units(rounded), result.start)
    return tuple((rounded if is_exact else start).tolist())
