"""Paints each run's trajectory, future steps, current point and start."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from gd_desktop.core.common.array_types import FloatArray, IndexArray
from gd_desktop.core.common.messages import tr
from gd_desktop.core.solver.result import RunResult
from gd_desktop.ui.platform.theme import with_alpha
from gd_desktop.ui.rendering.canvas import Canvas, RenderMode
from gd_desktop.ui.rendering.geometry import decimate_rows

_MAX_DOTTED_STEPS = 200  # markers are painted one by one, so their count bounds the frame time
_MIN_DOT_SPACING = 9  # pixels; closer markers would hide the line


@dataclass(frozen=True, eq=False)
class Trajectory:
    """A run's point in plot coordinates at each of `steps`. `style` indexes color and marker."""

    style: int
    steps: IndexArray
    points: FloatArray
    has_markers: bool = True
    is_faint: bool = False

    def find_row(self, step: int) -> int:
        return int(self.steps.searchsorted(step, side="right")) - 1


def build_trajectories(
    runs: Sequence[RunResult], project: Callable[[RunResult, IndexArray], FloatArray]
) -> list[Trajectory]:
    """Return a decimated trajectory for each of `runs`. `project(run, rows)` gives its points."""
    rows = [decimate_rows(len(run.recorded_steps)) for run in runs]
    return [
        Trajectory(style, run.recorded_steps[rows[style]], project(run, rows[style]))
        for style, run in enumerate(runs)
    ]


def paint_future_steps(canvas: Canvas, trajectories: Sequence[Trajectory]) -> None:
    for trajectory in trajectories:
        if not trajectory.is_faint:
            color = with_alpha(canvas.theme.runs[trajectory.style], 0.55)
            canvas.draw_polyline(trajectory.points, color)


def paint_trajectories(
    canvas: Canvas, trajectories: Sequence[Trajectory], after_step: int, last_step: int
) -> None:
    for trajectory in trajectories:
        first, last = max(trajectory.find_row(after_step), 0), trajectory.find_row(last_step)
        if last <= first:
            continue
        points, color = trajectory.points[first : last + 1], canvas.theme.runs[trajectory.style]
        if trajectory.is_faint:
            canvas.draw_polyline(points, with_alpha(color, 0.25))
            continue
        canvas.draw_polyline(points, color, 2)
        if trajectory.has_markers and first < _MAX_DOTTED_STEPS:
            points = points[: _MAX_DOTTED_STEPS - first + 1]
            step_lengths = np.hypot(*np.diff(canvas.to_pixels(points), axis=0).T)
            for point in points[:-1][step_lengths > _MIN_DOT_SPACING * canvas.scale]:
                canvas.draw_marker(point, trajectory.style, color, 3)


def paint_current_points(canvas: Canvas, points: Sequence[FloatArray], selected: int) -> None:
    """Mark each run's current point, with `selected` on top, or an edge arrow if out of view."""
    for style in sorted(range(len(points)), key=lambda style: style == selected):
        point, color = points[style], canvas.theme.runs[style]
        if canvas.is_visible(point):
            canvas.draw_marker(point, style, color, 6.5 if style == selected else 5)
            canvas.reserve_area(point, 6)
            continue
        center = np.array([canvas.width, canvas.height]) / 2
        direction = np.nan_to_num(canvas.to_pixels(point) - center).clip(-1e150, 1e150)
        half_size = np.maximum(center - 24 * canvas.scale, 1)
        edge = center + direction / np.max(np.abs(direction) / half_size)
        tip = edge + direction / np.hypot(*direction) * 20 * canvas.scale
        canvas.draw_arrow(canvas.from_pixels(edge), canvas.from_pixels(tip), color)
        canvas.draw_marker(canvas.from_pixels(edge), style, color, 5)


def paint_start(canvas: Canvas, point: FloatArray, is_labeled: bool) -> None:
    canvas.draw_marker(point, 0, None, 11, canvas.theme.text)
    if is_labeled:
        canvas.reserve_area(point, 9)
        is_static = canvas.mode is not RenderMode.SCREEN or canvas.scale > 1
        text = tr("start") if is_static else tr("start (drag me)")
        canvas.draw_label(point, text, canvas.theme.text, towards=(-1, 0.4), gap=15)
