"""The Fit view: feature space beside parameter space."""

from collections.abc import Sequence

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout

from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.views.base.base_view import BaseView, OverlayToggle
from gd_desktop.ui.views.base.contours import ContourView
from gd_desktop.ui.views.base.curve import CurveView
from gd_desktop.ui.views.base.parameter_space import ParameterSpaceView
from gd_desktop.ui.views.base.plot_overlay import OverlayFactories
from gd_desktop.ui.views.data.feature_space import FeatureSpaceView


class FitView(BaseView):
    def __init__(
        self,
        session: Session,
        contour_overlays: OverlayFactories[ContourView],
        curve_overlays: OverlayFactories[CurveView],
    ) -> None:
        super().__init__(session)
        self.feature_space = self.add_subview(FeatureSpaceView(session))
        self.parameter_space = self.add_subview(
            ParameterSpaceView(session, contour_overlays, with_variables=False)
        )
        self._curve_overlays = curve_overlays
        self._curve: CurveView | None = None
        self.box_layout.addWidget(self.feature_space, 6)
        self.box_layout.addWidget(self.parameter_space, 7)
        session.evaluation.evaluated.connect(self._refresh_on_refusal)
        self.parameter_space.contours.plot.hovered.connect(self.refresh)

    @property
    def curve(self) -> CurveView:
        """The view of a one-parameter objective, built on first use because few models need it."""
        if not self._curve:
            self._curve = self.add_subview(CurveView(self.session, self._curve_overlays))
            self._curve.plot.hovered.connect(self.refresh)
            self.box_layout.addWidget(self._curve, 7)
        return self._curve

    def get_overlay_toggles(self, frame: FrameState) -> Sequence[OverlayToggle]:
        return [
            *self.feature_space.get_overlay_toggles(frame),
            *self._get_parameter_view(frame).get_overlay_toggles(frame),
        ]

    def show_frame(self, frame: FrameState) -> None:
        is_blank = self.feature_space.point_editor.get_blank_columns()
        active_view = None if is_blank else self._get_parameter_view(frame)
        for view in filter(None, (self.parameter_space, self._curve)):
            view.setVisible(view is active_view)
            if view is not active_view and view.frame:
                view.deactivate_view()
        if active_view:
            active_view.set_frame(frame)
        source = self.curve if isinstance(active_view, CurveView) else self.parameter_space.contours
        self.feature_space.preview_theta = source.hovered_theta if active_view else None
        self.feature_space.set_frame(frame)

    def _refresh_on_refusal(self) -> None:
        if self.session.evaluation.refusal:  # no frame follows, but the table may now be blank
            self.refresh()

    def resizeEvent(self, event: QResizeEvent) -> None:
        is_wide = self.width() > 0.95 * self.height()
        directions = QBoxLayout.Direction
        self.box_layout.setDirection(directions.LeftToRight if is_wide else directions.TopToBottom)

    def _get_parameter_view(self, frame: FrameState) -> BaseView:
        return self.curve if len(frame.objective.variables) == 1 else self.parameter_space
