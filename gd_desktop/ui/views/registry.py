"""The registry of views and overlays. Their modules are imported on first use, to start fast."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gd_desktop.core.common.messages import Message
from gd_desktop.document.model.evaluation import PreparedProblem
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.views import calculus, data, networks, objective
from gd_desktop.ui.views.base.view_spec import ViewSpec

if TYPE_CHECKING:
    from gd_desktop.ui.views.base.base_view import BaseView

# The first tab that applies is the one that a problem opens on.
MAIN_VIEWS = (
    *networks.MAIN_VIEWS,
    *data.MAIN_VIEWS,
    *calculus.LEADING_VIEWS,
    ViewSpec(
        "curve",
        Message("Curve"),
        "base.curve.CurveView",
        lambda problem: problem.variable_count == 1,
        ("curve",),
    ),
    ViewSpec(
        "contours",
        Message("Contours"),
        "base.parameter_space.ParameterSpaceView",
        lambda problem: problem.variable_count > 1,
        ("contours",),
    ),
    *objective.MAIN_VIEWS,
    *calculus.MAIN_VIEWS,
)

CHART_VIEWS = (
    ViewSpec("loss", Message("Loss"), "base.convergence_plots.LossView"),
    *networks.CHART_VIEWS,
    ViewSpec("gradient", Message("‖∇f‖"), "base.convergence_plots.GradientView"),
    ViewSpec("table", Message("Table"), "base.step_table.StepTableView"),
    *objective.CHART_VIEWS,
)

# Each group is ordered from the back to the front.
_OVERLAY_GROUPS = {
    "contours": (
        *data.CONTOUR_OVERLAYS,
        *calculus.CONTOUR_OVERLAYS,
        "base.step_arrows.StepArrowOverlay",
        *objective.CONTOUR_OVERLAYS,
    ),
    "curve": (*data.CURVE_OVERLAYS, *calculus.CURVE_OVERLAYS, *objective.CURVE_OVERLAYS),
}


def get_applicable_views(problem: PreparedProblem) -> dict[str, ViewSpec]:
    """Return the main views and then the charts that apply to `problem`, by name."""
    return {spec.name: spec for spec in (*MAIN_VIEWS, *CHART_VIEWS) if spec.is_applicable(problem)}


def create_view(spec: ViewSpec, session: Session) -> BaseView:
    overlays = [list(map(_import_class, _OVERLAY_GROUPS[key])) for key in spec.overlay_groups]
    view: BaseView = _import_class(spec.class_path)(session, *overlays)
    view.setObjectName(spec.name)  # the prefix of its viewport keys
    return view


def _import_class(class_path: str) -> Any:
    module_name, _, class_name = class_path.rpartition(".")
    return getattr(import_module(f"{__package__}.{module_name}"), class_name)
