"""Views of perceptrons and networks."""

from gd_desktop.core.common.messages import Message
from gd_desktop.document.model.evaluation import PreparedProblem
from gd_desktop.ui.views.base.view_spec import ViewSpec


def _has_multiple_units(problem: PreparedProblem) -> bool:
    """Return False for a linear or logistic model: one unit, which the Fit tab shows better."""
    return bool(problem.fit and problem.fit.model.has_multiple_units)


def _is_classifier(problem: PreparedProblem) -> bool:
    return bool(problem.fit and problem.fit.classes)


def _is_validated_regression(problem: PreparedProblem) -> bool:
    return bool(problem.fit and problem.fit.held_out and not problem.fit.classes)


MAIN_VIEWS = (
    ViewSpec("network", Message("Network"), "networks.network.NetworkView", _has_multiple_units),
)
CHART_VIEWS = (
    ViewSpec("accuracy", Message("Accuracy"), "networks.accuracy.AccuracyView", _is_classifier),
    ViewSpec(
        "held-out", Message("Held out"), "networks.accuracy.AccuracyView", _is_validated_regression
    ),
)
