"""Mouse editing in feature space: adds, moves and removes points, and drags the fit."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QObject

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.objectives.data_objective import DataObjective
from gd_desktop.core.sampling.fit_dragging import MAX_DRAGGED_PARAMETERS, fit_through_point
from gd_desktop.document.explanation.predictions import Predictions
from gd_desktop.document.explanation.scatter_data import ScatterData, ScatterKind
from gd_desktop.document.model import view_options
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.tables.table import Table
from gd_desktop.ui.rendering.plot import DragHandler, Plot
from gd_desktop.ui.state.blank_table import has_blank_table
from gd_desktop.ui.state.frame_builder import StepJob
from gd_desktop.ui.views.base.base_view import BaseView

_POINT_RADIUS, _LINE_RADIUS = 9, 7  # hit-test radii


class PointEditController(QObject):
    def __init__(self, view: BaseView, plot: Plot, job: StepJob[Predictions]) -> None:
        super().__init__(view)
        self._view, self._session, self._plot, self._job = view, view.session, plot, job
        plot.find_drag_handler = self._find_drag_handler
        plot.clicked.connect(self._add_point)
        plot.right_clicked.connect(self._remove_point)

    def get_blank_columns(self) -> tuple[str, ...]:
        """Return the two column names of a blank table, which clicks fill; otherwise ()."""
        data = self._session.experiment.data
        names = data.table.names if data and has_blank_table(self._session) else ()
        return names if len(names) == 2 else ()

    def get_new_point_class(self, fit: DataObjective) -> str:
        name = self._session.experiment.view.get_option(view_options.ADDED_CLASS)
        return name if name in fit.classes else next(iter(fit.classes), "")

    @property
    def _predictions(self) -> Predictions | None:
        """The displayed predictions, or None if the table has changed since."""
        predictions, data = self._job.result, self._session.experiment.data
        return predictions if predictions and predictions.scatter_data.data == data else None

    def find_point(self, point: FloatArray) -> int | None:
        """Return the index of the marker within the hit-test radius of `point`, if any."""
        if not (predictions := self._predictions):
            return None
        offsets = self._compute_pixel_offsets(predictions.markers.points, point)
        distances = np.nan_to_num(np.hypot(*offsets.T), nan=np.inf)
        nearest = int(distances.argmin())
        return nearest if distances[nearest] <= _POINT_RADIUS else None

    def is_on_fit(self, point: FloatArray) -> bool:
        predictions = self._predictions
        if not predictions or predictions.scatter_data.kind is not ScatterKind.CURVE:
            return False
        if len(predictions.theta) > MAX_DRAGGED_PARAMETERS:
            return False
        with np.errstate(all="ignore"):
            line = predictions.fit_lines[predictions.selected]
            vertices = self._compute_pixel_offsets(line, point)
            starts, segments = vertices[:-1], np.diff(vertices, axis=0)
            fractions = (-np.vecdot(starts, segments) / np.vecdot(segments, segments)).clip(0, 1)
            distances = np.hypot(*(starts + fractions[:, None] * segments).T)
        return bool((distances <= _LINE_RADIUS).any())

    @np.errstate(all="ignore")
    def _compute_pixel_offsets(self, points: FloatArray, point: FloatArray) -> FloatArray:
        plot = self._plot
        return (points - point) * plot.viewport_transform.pixels_per_unit / plot.theme.scale

    def _find_drag_handler(self, point: FloatArray) -> DragHandler | None:
        if not (predictions := self._predictions) or not predictions.scatter_data.columns:
            return None
        if (index := self.find_point(point)) is not None:
            scatter, offset = predictions.scatter_data, predictions.markers.points[index] - point
            row = int(scatter.rows[index])
            return lambda target: self._move_point(scatter, row, target + offset)
        return self._create_fit_drag_handler(predictions) if self.is_on_fit(point) else None

    def _create_fit_drag_handler(self, predictions: Predictions) -> DragHandler:
        theta, span = predictions.theta, self._plot.bounds[:2]

        def drag_fit(target: FloatArray) -> None:
            nonlocal theta
            theta = fit_through_point(predictions.scatter_data.fit, theta, target, span)
            self._session.playback.reset()
            self._view.move_start(theta, merge_key=self)

        return drag_fit

    def _move_point(self, scatter: ScatterData, row: int, target: FloatArray) -> None:
        cells = self._convert_to_cells(scatter.columns, target)
        self._edit_table(scatter, lambda table: table.with_values(row, cells), merge_key=self)

    def _add_point(self, point: FloatArray) -> None:
        scatter = self._job.result.scatter_data if self._job.result else None
        data = self._session.experiment.data
        if not data or self.find_point(point) is not None:
            return
        cells, label = {}, None
        if columns := self.get_blank_columns():
            cells = self._convert_to_cells(columns, point)
        elif scatter and scatter.columns and scatter.data.table.names == data.table.names:
            dataset = scatter.fit.dataset
            cells = dict(zip(dataset.features, scatter.means.tolist(), strict=True))
            cells |= self._convert_to_cells(scatter.columns, point)
            if scatter.fit.classes:
                column = data.table.names.index(dataset.target)
                label = column, self.get_new_point_class(scatter.fit)

        def append_row(table: Table) -> Table:
            extended = table.with_values(table.row_count, cells)
            return extended.with_cell(table.row_count, *label) if label else extended

        if cells:
            self._edit_table(scatter, append_row)

    def _remove_point(self, point: FloatArray) -> None:
        if (predictions := self._predictions) and (index := self.find_point(point)) is not None:
            row = int(predictions.scatter_data.rows[index])
            self._edit_table(predictions.scatter_data, lambda table: table.without_rows([row]))

    def _edit_table(
        self,
        scatter: ScatterData | None,
        change: Callable[[Table], Table],
        merge_key: object = None,
    ) -> None:
        def apply_change(old: Experiment) -> Experiment:
            if not old.data:  # an undo during the drag removed the data
                return old
            new = old.with_cells(change(old.data.table))
            if scatter and scatter.kind is ScatterKind.REGIONS and len(scatter.means) > 2:
                # The default axes depend on the points, so they are pinned during an edit.
                return new.with_option(view_options.FEATURE_AXES, tuple(map(float, scatter.axes)))
            return new

        self._session.try_edit(apply_change, merge_key)

    def _convert_to_cells(self, columns: tuple[str, ...], point: FloatArray) -> dict[str, float]:
        return dict(zip(columns, self._plot.snap_point(point).tolist(), strict=False))
