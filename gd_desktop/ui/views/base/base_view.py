"""The base class of views."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from PySide6.QtWidgets import QBoxLayout, QWidget

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.number_format import round_significant
from gd_desktop.core.sampling.plane import Bounds2D
from gd_desktop.document.model.view_options import OptionValue, ViewOption
from gd_desktop.ui.rendering.figure import Figure
from gd_desktop.ui.rendering.plot import Plot
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.workers.worker import Job, JobPriority


class OverlayToggle(NamedTuple):
    """A switch in the Overlays menu, stored in the view option `option`."""

    option: ViewOption[bool]
    title: str

    def is_enabled(self, frame: FrameState) -> bool:
        return frame.view.get_option(self.option)


class BaseView(QWidget):
    """Draws a frame in `show_frame`, and holds no saved state. `figure` declares its export."""

    plot_key = ""
    """Identifies this view's movable plot within its tab, in saved files."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.box_layout = QBoxLayout(QBoxLayout.Direction.TopToBottom, self)
        self.box_layout.setContentsMargins(0, 0, 0, 0)
        self.box_layout.setSpacing(4)
        self.figure = Figure()
        self.frame: FrameState | None = None
        self._is_drawing = False

    def show_frame(self, frame: FrameState) -> None:
        raise NotImplementedError

    def get_overlay_toggles(self, frame: FrameState) -> Sequence[OverlayToggle]:
        return ()

    def set_frame(self, frame: FrameState) -> None:
        self.frame = frame
        self.refresh()

    def refresh(self) -> None:
        """Redraw the last frame, after a job finishes or a plot moves."""
        if self.frame and not self._is_drawing:
            self._is_drawing = True
            try:
                with np.errstate(all="ignore"):  # a diverged run's values overflow, and are clipped
                    self.show_frame(self.frame)
            finally:
                self._is_drawing = False

    def deactivate_view(self) -> None:
        """Cancel the jobs of this view and its children, which are now hidden."""
        for view in (self, *self.findChildren(BaseView)):
            view.frame = None
        for job in self.findChildren(Job):
            job.cancel()

    def reset_auto_ranges(self) -> None:
        for plot in self.findChildren(Plot):
            plot.reset_auto_range()

    def create_job(self, priority: JobPriority = JobPriority.PLOT) -> Job[Any]:
        job: Job[Any] = Job(self, self.session.worker, priority)
        job.result_ready.connect(self.refresh)
        return job

    def add_subview[View: BaseView](self, view: View) -> View:
        """Include the figure of `view` in this view's, and return `view`."""
        self.figure.subfigures.append(view.figure)
        return view

    def create_plot(self, name: str, *, is_movable: bool = True) -> Plot:
        """Return a new plot, which is a part of `figure`."""
        plot = Plot(name, is_movable=is_movable)
        self.figure.parts.append(plot)
        if is_movable:
            plot.load_viewport = self._load_viewport
            plot.viewport_changed.connect(self._store_viewport)
        plot.bounds_changed.connect(self.refresh)
        plot.hovered.connect(self.refresh)
        plot.moved_by_user.connect(self.session.panned)
        plot.drag_started.connect(self.session.begin_drag)
        plot.drag_finished.connect(self.session.end_drag)
        return plot

    def _get_viewport_key(self) -> str:
        """Return "tab/plot": the object name of the outermost view, then `plot_key`."""
        view: QWidget = self
        while not view.objectName() and (parent := view.parentWidget()):
            view = parent
        return f"{view.objectName()}/{self.plot_key}"

    def _load_viewport(self) -> Bounds2D | None:
        bounds = self.session.documents.current.viewports.get(self._get_viewport_key())
        return Bounds2D(*bounds) if bounds else None

    def _store_viewport(self, bounds: Bounds2D | None) -> None:
        if bounds:
            self.session.documents.current.viewports[self._get_viewport_key()] = tuple(
                map(float, bounds)
            )
        else:
            self.session.documents.current.viewports.pop(self._get_viewport_key(), None)

    def set_option[T: OptionValue](self, option: ViewOption[T], value: T) -> None:
        self.session.edit(self.session.experiment.with_option(option, value))

    def move_start(self, start: FloatArray, merge_key: object = None) -> None:
        """Set the experiment's start to `start`, which is in the solver's units."""
        assert self.frame
        point = tuple(
            round_significant(value, 10) for value in self.frame.objective.to_file_units(start)
        )
        self.session.edit(self.session.experiment.with_start(point), merge_key)
