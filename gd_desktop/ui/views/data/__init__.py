"""Views of data and of mini-batches."""

from gd_desktop.core.common.messages import Message
from gd_desktop.ui.views.base.view_spec import ViewSpec

MAIN_VIEWS = (
    ViewSpec(
        "fit", Message("Fit"), "data.fit_view.FitView", lambda s: bool(s.fit), ("contours", "curve")
    ),
)
CONTOUR_OVERLAYS = ("data.minibatch_overlay.MinibatchContourOverlay",)
CURVE_OVERLAYS = ("data.minibatch_overlay.MinibatchCurveOverlay",)
