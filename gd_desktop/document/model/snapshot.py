"""The state of every run at one step."""

from dataclasses import dataclass

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.solver.result import StepRecord
from gd_desktop.document.model.evaluation import ExperimentResult


@dataclass(frozen=True, eq=False)
class StepSnapshot:
    """The position of every run at `step`, and the selected run's `record`."""

    result: ExperimentResult
    step: int
    selected: int
    positions: tuple[FloatArray, ...]
    record: StepRecord


def take_snapshot(result: ExperimentResult, step: int, selected: int) -> StepSnapshot:
    step, selected = min(step, result.last_step), min(selected, len(result.runs) - 1)
    positions = tuple(run.get_point(step) for run in result.runs)
    return StepSnapshot(result, step, selected, positions, result.runs[selected].moment(step))
