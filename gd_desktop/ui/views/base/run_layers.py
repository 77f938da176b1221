"""Layers and helpers shared by the plots of runs."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import tr
from gd_desktop.core.solver.result import RunResult, TerminationStatus
from gd_desktop.document.model import view_options
from gd_desktop.document.model.problem import DataProblem
from gd_desktop.ui.platform.equality import are_sequences_equal
from gd_desktop.ui.rendering.canvas import Canvas
from gd_desktop.ui.rendering.layers import Layer, LayerStack, bind_layer
from gd_desktop.ui.rendering.markers import STAR
from gd_desktop.ui.rendering.trajectories import Trajectory, paint_future_steps, paint_trajectories
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.views.base.base_view import OverlayToggle


class LastResultCache:
    """Caches a function's last result, so that a layer receives the same object in each frame."""

    def __init__(self) -> None:
        self._key: Sequence[Any] = ()
        self._value: Any = None

    def get_or_compute(self, function: Callable[..., Any], *args: Any) -> Any:
        if not are_sequences_equal(self._key, (function, *args)):
            with np.errstate(all="ignore"):
                self._key, self._value = (function, *args), function(*args)
        return self._value


def create_future_steps_toggle() -> OverlayToggle:
    return OverlayToggle(view_options.FUTURE_STEPS, tr("The path ahead"))


def build_run_layers(
    frame: FrameState,
    trajectories: Sequence[Trajectory],
    background: Sequence[Layer] = (),
    static: Sequence[Layer] = (),
    dynamic: Sequence[Layer] = (),
) -> LayerStack:
    future = [bind_layer(paint_future_steps, trajectories)] if frame.shows_future_steps else []
    return LayerStack(
        background, [*future, *static], [(paint_trajectories, trajectories)], frame.step, dynamic
    )


def get_converged_runs(frame: FrameState) -> list[RunResult]:
    """Return the converged runs whose result is visible in `frame`."""
    converged = (run for run in frame.runs if run.stop is TerminationStatus.CONVERGED and run.steps)
    return [run for run in converged if frame.is_result_visible(run)]


def paint_stars(canvas: Canvas, points: Sequence[FloatArray]) -> None:
    for point in points:
        canvas.draw_marker(point, STAR, canvas.theme.star, 7, "#8a6100")


def get_range_cache_key(frame: FrameState) -> object:
    """Return the key whose change resets the axes. Cell values and the lr are not part of it."""
    problem = frame.result.experiment.problem
    if isinstance(problem, DataProblem):
        dataset = frame.prepared_problem.fit.dataset if frame.prepared_problem.fit else None
        columns = (dataset.features, dataset.target) if dataset else ()
        return problem.table.name, problem.table.sheet, columns, problem.model, frame.view.region
    return problem, frame.view.region


def get_variable_title(frame: FrameState, index: int) -> str:
    name, fit = frame.objective.labels[index], frame.prepared_problem.fit
    if fit and fit.model.is_linear and name in fit.dataset.features:
        name = tr("slope of {name}", name=name)
    return tr("{name}, standardised", name=name) if fit and fit.standardizer else name
