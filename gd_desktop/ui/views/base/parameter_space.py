"""The contour view, with a plane picker and a chart of the variables if there are over two."""

from collections.abc import Sequence

from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.views.base.base_view import BaseView, OverlayToggle
from gd_desktop.ui.views.base.contours import ContourView
from gd_desktop.ui.views.base.convergence_plots import VariablesView
from gd_desktop.ui.views.base.plane_picker import PlanePicker
from gd_desktop.ui.views.base.plot_overlay import OverlayFactories


class ParameterSpaceView(BaseView):
    def __init__(
        self,
        session: Session,
        overlays: OverlayFactories[ContourView],
        *,
        with_variables: bool = True,
    ) -> None:
        super().__init__(session)
        self.contours = self.add_subview(ContourView(session, overlays))
        self.box_layout.addWidget(self.contours, 5)
        self.picker: PlanePicker | None = None
        self.variables: VariablesView | None = None
        self._with_variables = with_variables

    def get_overlay_toggles(self, frame: FrameState) -> Sequence[OverlayToggle]:
        return self.contours.get_overlay_toggles(frame)

    def show_frame(self, frame: FrameState) -> None:
        is_high_dimensional = len(frame.objective.variables) > 2
        if is_high_dimensional and not self.picker:
            self.picker = PlanePicker(self.session)
            self.figure.controls.append(self.picker)
            self.box_layout.insertWidget(0, self.picker)
            if self._with_variables:
                self.variables = self.add_subview(VariablesView(self.session))
                self.box_layout.addWidget(self.variables, 2)
        if self.picker:
            self.picker.show_frame(frame)
        if self.variables:
            self.variables.setVisible(is_high_dimensional)
            if is_high_dimensional:
                self.variables.set_frame(frame)
        self.contours.set_frame(frame)
