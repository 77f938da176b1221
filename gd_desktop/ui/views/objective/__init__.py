"""Views of the objective's global shape, and comparisons of runs."""

from gd_desktop.core.common.messages import Message
from gd_desktop.ui.views.base.view_spec import ViewSpec

MAIN_VIEWS = (
    ViewSpec(
        "surface",
        Message("Surface"),
        "objective.surface.SurfaceView",
        lambda s: s.variable_count == 2,
    ),
    ViewSpec(
        "basins", Message("Basins"), "objective.basins.BasinsView", lambda s: s.variable_count == 2
    ),
)
CHART_VIEWS = (
    ViewSpec("sweep", Message("lr"), "objective.lr_sweep.SweepView"),
    ViewSpec("results", Message("Runs"), "objective.results_table.ResultsView"),
)
CONTOUR_OVERLAYS = (
    "objective.multistart_overlay.MultistartOverlay",
    "objective.step_components.ContourComponentsOverlay",
)
CURVE_OVERLAYS = (
    "objective.basins.BasinStripOverlay",
    "objective.multistart_overlay.MultistartOverlay",
    "objective.step_components.CurveComponentsOverlay",
)
