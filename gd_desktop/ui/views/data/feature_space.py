"""The feature space view: the data points and the runs' predictions."""

from functools import partial

from PySide6.QtWidgets import QGridLayout, QWidget

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import tr
from gd_desktop.core.common.number_format import format_vector
from gd_desktop.core.objectives.data_objective import DataObjective
from gd_desktop.core.sampling.plane import Bounds2D
from gd_desktop.document.explanation.predictions import (
    MAX_HIGHLIGHTED_ROWS,
    Predictions,
    compute_predictions,
)
from gd_desktop.document.explanation.scatter_data import ScatterData, ScatterKind
from gd_desktop.document.model import view_options
from gd_desktop.document.tables.table import Table
from gd_desktop.ui.rendering.canvas import Canvas
from gd_desktop.ui.rendering.layers import Layer, LayerStack, bind_layer
from gd_desktop.ui.rendering.legend import paint_legend
from gd_desktop.ui.state.frame_builder import StepJob
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.views.base.base_view import BaseView, OverlayToggle
from gd_desktop.ui.views.base.run_layers import LastResultCache
from gd_desktop.ui.views.data.layers import build_legend_entries, paint_predictions
from gd_desktop.ui.views.data.mouse_controller import PointEditController
from gd_desktop.ui.widgets.factories import ValueComboBox

_BLANK_BOUNDS = Bounds2D(-0.5, 10.5, -1.5, 10.5)  # the legend must not cover a fit at y = 0


class FeatureSpaceView(BaseView):
    """`preview_theta` is an extra θ to draw, in the solver's units."""

    plot_key = "features"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.x_feature_box = ValueComboBox(tr("Feature across"), partial(self._select_feature, 0))
        self.y_feature_box = ValueComboBox(tr("Feature up"), partial(self._select_feature, 1))
        set_class = partial(self.set_option, view_options.ADDED_CLASS)
        self.class_box = ValueComboBox(tr("The class that a click adds"), set_class)
        self._controls = QWidget()
        layout = QGridLayout(self._controls)
        layout.setContentsMargins(0, 0, 8, 0)
        layout.setSpacing(4)
        layout.addWidget(self.x_feature_box, 0, 0)
        layout.addWidget(self.y_feature_box, 0, 1)
        layout.addWidget(self.class_box, 1, 0, 1, 2)
        self.plot = self.create_plot(tr("Feature space"))
        self.figure.controls.append(self._controls)
        self.box_layout.addWidget(self._controls)
        self.box_layout.addWidget(self.plot, 1)
        self.preview_theta: FloatArray | None = None
        self._job: StepJob[Predictions] = session.evaluation.frame_builder.create_step_job(self)
        self._job.result_ready.connect(self.refresh)
        self._controls_cache = LastResultCache()
        self.point_editor = PointEditController(self, self.plot, self._job)

    @property
    def predictions(self) -> Predictions | None:
        return self._job.result

    def get_overlay_toggles(self, frame: FrameState) -> list[OverlayToggle]:
        if (fit := frame.prepared_problem.fit) and fit.classes:
            return []
        return [OverlayToggle(view_options.RESIDUALS, tr("Residuals"))]

    def show_frame(self, frame: FrameState) -> None:
        plot, fit, data = self.plot, frame.prepared_problem.fit, self.session.experiment.data
        if not fit:
            return
        if data and (columns := self.point_editor.get_blank_columns()):
            self._job.cancel()
            self._controls.hide()
            plot.configure_axes(frame.theme, *columns)
            plot.auto_range(_get_range_key(data.table, columns), lambda: _BLANK_BOUNDS)
            hint = tr("Click to add a point, or type into the table.")
            center = (plot.bounds.low + plot.bounds.high) / 2
            label = bind_layer(Canvas.draw_label, center, hint, frame.theme.muted)
            plot.set_layers(LayerStack(dynamic=[label]))
            return
        predictions = self.predictions
        self._controls.setVisible(bool(predictions and predictions.scatter_data.fit.classes))
        if predictions and not frame.is_dragging:
            scatter = predictions.scatter_data
            added_class = self.point_editor.get_new_point_class(scatter.fit)
            self._controls_cache.get_or_compute(self._update_controls, scatter, added_class)
            # The range persists across edits, so a stale result must not set it.
            is_current = predictions.experiment.equals_ignoring_view(self.session.experiment)
            if is_current or self.session.evaluation.refusal:
                key = _get_range_key(scatter.data.table, scatter.titles)
                plot.auto_range(key, lambda: predictions.default_bounds, predictions.extent)
        preview = self.preview_theta
        if preview is not None and len(preview) != len(fit.variables):
            preview = None
        axes, is_revealed = _get_selected_axes(frame, fit), frame.is_result_visible(frame.run)
        self._job.submit_for_step(
            frame, compute_predictions, axes, plot.bounds, preview, is_revealed
        )
        plot.configure_axes(frame.theme, *predictions.scatter_data.titles if predictions else ())
        if predictions:
            notes = self.get_notes(predictions)
            show_residuals = frame.view.get_option(view_options.RESIDUALS)
            layers = [
                bind_layer(paint_predictions, predictions, show_residuals),
                bind_layer(paint_legend, build_legend_entries(predictions, frame.theme)),
                *(bind_layer(Canvas.draw_caption, text, frame.theme.muted) for text in notes),
                *self._build_hover_layers(predictions),
            ]
            plot.set_layers(LayerStack(dynamic=layers))

    def get_notes(self, predictions: Predictions) -> list[str]:
        """Return captions that state what the plot of `predictions` omits."""
        scatter, notes = predictions.scatter_data, []
        if (count := len(scatter.y)) < (total := scatter.total_row_count):
            notes.append(tr("{count:,} of {total:,} rows", count=count, total=total))
        if predictions.batch and len(predictions.batch.points) == MAX_HIGHLIGHTED_ROWS:
            notes.append(tr("At most {count} of the batch lit", count=MAX_HIGHLIGHTED_ROWS))
        if scatter.kind is ScatterKind.REGIONS and len(scatter.means) > 2:
            notes.append(tr("Other features at their means"))
        if (fitted := predictions.markers.fitted) is not None:
            y = predictions.markers.points[:, 1] if scatter.kind is ScatterKind.PARITY else fitted
            bottom, top = self.plot.bounds[2:]
            if (y < bottom).all():
                notes.append(tr("↓ The fit is below the picture"))
            elif (y > top).all():
                notes.append(tr("↑ The fit is above the picture"))
        return notes

    def _build_hover_layers(self, predictions: Predictions) -> list[Layer]:
        if (pointer := self.plot.pointer) is None:
            return []
        if (index := self.point_editor.find_point(pointer)) is not None:
            point, row = predictions.markers.points[index], predictions.scatter_data.rows[index]
            caption = tr("Row {row:,}: {where}", row=int(row) + 1, where=format_vector(point))
            return [
                bind_layer(Canvas.draw_marker, point, 0, None, 8, self.plot.theme.text),
                bind_layer(Canvas.draw_caption, caption),
                bind_layer(Canvas.draw_caption, tr("Right-click to remove it")),
            ]
        if self.point_editor.is_on_fit(pointer):
            return [bind_layer(Canvas.draw_caption, tr("Drag the fit to move the start"))]
        hint = bind_layer(Canvas.draw_caption, tr("Click to add a point"))
        return [hint] if predictions.scatter_data.columns else []

    def _update_controls(self, scatter: ScatterData, added_class: str) -> None:
        fit, axes = scatter.fit, scatter.axes
        if not fit.classes:
            return
        for combo_box, index in zip((self.x_feature_box, self.y_feature_box), axes, strict=True):
            combo_box.setVisible(len(fit.dataset.features) > 2)
            combo_box.set_items(dict(enumerate(fit.dataset.features)))
            combo_box.set_value(index)
        self.class_box.set_items({name: tr("Click adds {name}", name=name) for name in fit.classes})
        self.class_box.set_value(added_class)

    def _select_feature(self, axis: int, index: int) -> None:
        if self.predictions:
            old = self.predictions.scatter_data.axes
            other = old[axis] if old[1 - axis] == index else old[1 - axis]
            axes = (other, index) if axis else (index, other)
            self.set_option(view_options.FEATURE_AXES, tuple(map(float, axes)))


def _get_range_key(table: Table, titles: tuple[str, ...]) -> object:
    """Return the key that resets the range. Cell edits and model changes leave it equal."""
    return table.name, table.path, table.sheet, titles


def _get_selected_axes(frame: FrameState, fit: DataObjective) -> tuple[int, int] | None:
    axes = frame.view.get_option(view_options.FEATURE_AXES)
    indices = range(len(fit.dataset.features))
    if len(axes) == 2 and axes[0] != axes[1] and all(axis in indices for axis in axes):
        return int(axes[0]), int(axes[1])
    return None
