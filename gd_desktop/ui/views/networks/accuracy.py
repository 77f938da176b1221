"""Plots accuracy or loss against the step, on the training and held-out rows."""

from collections.abc import Sequence

import numpy as np

from gd_desktop.core.common.array_types import FloatArray, IndexArray
from gd_desktop.core.common.messages import tr
from gd_desktop.core.objectives.data_objective import DataObjective
from gd_desktop.core.solver.result import RunResult
from gd_desktop.ui.rendering.layers import Layer, bind_layer
from gd_desktop.ui.rendering.legend import LegendEntry, paint_legend
from gd_desktop.ui.rendering.trajectories import Trajectory
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.views.base.convergence_plots import ConvergenceView, compute_x_values
from gd_desktop.ui.workers.worker import Job, JobPriority

_MIN_SAMPLES, _MAX_SAMPLES = 12, 400  # steps scored per run; enough for a smooth curve
_TIME_BUDGET = 40_000  # microseconds to score one run, so that the chart keeps up with edits

Scores = dict[RunResult, tuple[IndexArray, list[FloatArray]]]
"""Each run's sampled steps, and its scores there on the training and any held-out split."""


def _compute_run_scores(fit: DataObjective, runs: Sequence[RunResult]) -> Scores:
    """Return the scores of `runs`: accuracy in percent if `fit` is a classifier, else the loss."""
    splits = [split.get_subsampled() for split in (fit, fit.held_out) if split]
    sample_count = int(np.clip(_TIME_BUDGET / splits[0].cost, _MIN_SAMPLES, _MAX_SAMPLES))
    # Quadratic spacing samples the early steps densely, where the score changes fastest.
    fractions = np.linspace(0, 1, sample_count) ** 2
    scores: Scores = {}
    for run in runs:
        rows = np.arange(len(run.recorded_steps))
        if len(rows) > sample_count:
            rows = np.unique((fractions * rows[-1]).round().astype(int))
        split_scores = [_compute_scores(split, fit, run.points[rows]) for split in splits]
        scores[run] = run.recorded_steps[rows], split_scores
    return scores


def _compute_scores(
    split: DataObjective, training: DataObjective, points: FloatArray
) -> FloatArray:
    if split.classes:
        return np.array([100 * split.compute_accuracy(point) for point in points])
    # Rescale a summed loss to the training row count, so that the splits are comparable.
    row_ratio = training.row_count / (split.full_row_count or split.row_count)
    factor = 1 if split.loss.is_averaged else row_ratio
    return np.nan_to_num(split.compute_values(points) * factor, nan=1e300).clip(max=1e300)


class AccuracyView(ConvergenceView):
    def __init__(self, session: Session) -> None:
        super().__init__(session, tr("Training and held-out scores"))
        self.scores_job: Job[Scores] = self.create_job(JobPriority.TEXT)
        self._is_classifier = True

    def show_frame(self, frame: FrameState) -> None:
        fit = frame.prepared_problem.fit
        assert fit
        self.scores_job.submit(_compute_run_scores, fit, frame.runs)
        if self.scores_job.is_current:
            self._is_classifier = bool(fit.classes)
            super().show_frame(frame)

    def build_curves(
        self, runs: Sequence[RunResult], selected: int, x_axis: str
    ) -> list[Trajectory]:
        assert self.scores_job.result
        trajectories = []
        for index, run in enumerate(runs):
            steps, scores = self.scores_job.result[run]
            styles = [index, _get_held_out_style(runs, selected)] if index == selected else [index]
            for style, values in zip(styles, scores, strict=False):
                points = np.column_stack([compute_x_values(run, steps, x_axis), values])
                trajectories.append(Trajectory(style, steps, points, has_markers=False))
        return trajectories

    def is_log(self, values: FloatArray) -> bool:
        return not self._is_classifier and super().is_log(values)

    def get_reference_level(self, frame: FrameState) -> float | None:
        return 0.0 if self._is_classifier else None

    def build_extra_layers(self, frame: FrameState, is_log: bool) -> list[Layer]:
        fit, colors = frame.prepared_problem.fit, frame.theme.runs
        names = {frame.selected: tr("% right")}
        if fit and fit.held_out:
            name = tr("% right in training") if fit.classes else tr("training loss")
            names[frame.selected] = name
            names[_get_held_out_style(frame.runs, frame.selected)] = tr("held out")
        entries = [LegendEntry(style, colors[style], name) for style, name in names.items()]
        return [bind_layer(paint_legend, entries, not self._is_classifier)]


def _get_held_out_style(runs: Sequence[RunResult], selected: int) -> int:
    """Return a style index unused by `runs`, or the one after `selected` if all 8 are used."""
    return len(runs) if len(runs) < 8 else (selected + 1) % 8
