"""Selects the plane in which a problem of three or more variables is shown."""

from functools import partial

from PySide6.QtWidgets import QHBoxLayout, QWidget

from gd_desktop.core.common.messages import tr
from gd_desktop.core.sampling.plane import Plane
from gd_desktop.core.solver.result import RunResult
from gd_desktop.document.explanation.unit_activations import describe_network
from gd_desktop.document.model import view_options
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.views.base.run_layers import LastResultCache
from gd_desktop.ui.widgets.factories import ValueComboBox, create_label

_MAX_ITEMS = 250  # bounds the time to fill the combo boxes


def get_selected_axes(frame: FrameState) -> tuple[int, int] | None:
    """Return the indices of the plane's variables, or None for the plane fitted to the path."""
    count = len(frame.objective.variables)
    if count == 2:
        return 0, 1
    default = () if frame.prepared_problem.fit else (0.0, 1.0)
    axes = frame.view.get_option(view_options.PLANE_AXES.with_default(default))
    if len(axes) != 2:
        return None
    x_index, y_index = int(axes[0]), int(axes[1])
    return (
        (x_index, y_index) if x_index != y_index and 0 <= min(axes) <= max(axes) < count else (0, 1)
    )


def get_plane(frame: FrameState, cache: LastResultCache) -> Plane:
    if axes := get_selected_axes(frame):
        return Plane.from_axes(axes, frame.record.theta)
    plane: Plane = cache.get_or_compute(_fit_plane, frame.run)
    return plane


def _fit_plane(run: RunResult) -> Plane:
    return Plane.fit_to_path(run.points)


def _format_parameter_count(frame: FrameState) -> str:
    fit, count = frame.prepared_problem.fit, frame.prepared_problem.variable_count
    if fit and fit.model.has_multiple_units:
        return describe_network(fit.model)
    return tr("{count} parameters", count=count)


class PlanePicker(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.kind_box = ValueComboBox(tr("Plane"), self._on_kind)
        self.kind_box.set_items(
            {"path": tr("Plane of the path"), "slice": tr("Slice through the point")}
        )
        self.x_variable_box = ValueComboBox(tr("Variable across"), partial(self._on_axis, 0))
        self.y_variable_box = ValueComboBox(tr("Variable up"), partial(self._on_axis, 1))
        self.count_label = create_label(tone="muted")
        self.count_label.setMinimumWidth(1)  # so that it is clipped and does not widen the view
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        for widget in (self.kind_box, self.x_variable_box, self.y_variable_box, self.count_label):
            row.addWidget(widget)
        row.addStretch()
        self._axes = (0, 1)

    def show_frame(self, frame: FrameState) -> None:
        names, axes = frame.objective.labels, get_selected_axes(frame)
        self.setVisible(len(names) > 2)
        if len(names) <= 2:
            return
        self.kind_box.set_value("slice" if axes else "path")
        self._axes = axes or (0, 1)
        for box, index in zip((self.x_variable_box, self.y_variable_box), self._axes, strict=True):
            box.setVisible(bool(axes))
            box.set_items(dict(enumerate(names[:_MAX_ITEMS])))
            box.set_value(index)
        self.count_label.setVisible(not axes)
        self.count_label.setText(_format_parameter_count(frame))

    def _on_kind(self, kind: str) -> None:
        self._set_axes((0.0, 1.0) if kind == "slice" else ())

    def _on_axis(self, axis: int, index: int) -> None:
        axes = list(self._axes)
        if axes[1 - axis] == index:
            axes[1 - axis] = axes[axis]
        axes[axis] = index
        self._set_axes(tuple(map(float, axes)))

    def _set_axes(self, axes: tuple[float, ...]) -> None:
        self._session.edit(self._session.experiment.with_option(view_options.PLANE_AXES, axes))
