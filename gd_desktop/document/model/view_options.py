"""The key, type and default of every view option. Lesson files and .gdx files use the keys."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

OptionValue = bool | float | str | tuple[float, ...]


@dataclass(frozen=True)
class ViewOption[T: OptionValue]:
    key: str
    default: T = field(compare=False)
    file_type: Any = field(compare=False)
    """The type that a value in a lesson file must have."""

    def with_default(self, default: T) -> ViewOption[T]:
        """Return this option with a `default` that depends on the problem or the view."""
        return replace(self, default=default)


OPTIONS_BY_KEY: dict[str, ViewOption[Any]] = {}


def _declare[T: OptionValue](key: str, default: T, file_type: Any = None) -> ViewOption[T]:
    option = OPTIONS_BY_KEY[key] = ViewOption(key, default, file_type or type(default))
    return option


def _declare_vector(key: str, file_type: Any = tuple[float, ...]) -> ViewOption[tuple[float, ...]]:
    return _declare(key, (), file_type)


# What a lesson page hides until its answer is revealed.
FUTURE_STEPS = _declare("ahead", True)
DERIVATIVES = _declare("derivatives", True)
SUGGESTED_FIXES = _declare("remedies", True)

# Panels and charts.
SIDEBAR_TAB = _declare("side", "runs", Literal["runs", "data"])
CARD_TAB = _declare("card", "step", Literal["step", "code"])
CHART_X_AXIS = _declare("clock", "steps", Literal["steps", "epochs", "rows"])

# The curve and the contours.
PLANE_AXES = _declare_vector("axes")
GRADIENT_FIELD = _declare("field", True)
EQUAL_ASPECT = _declare("same-scale", True)
CRITICAL_POINTS = _declare("critical", False)
BASINS = _declare("basins", False)
MULTISTART = _declare("rain", False)
STEP_COMPONENTS = _declare("parts", False)

# The surface. Angles are in degrees.
AZIMUTH = _declare("turn", -25.0)
ELEVATION = _declare("tilt", 48.0)
FLATTEN_PERCENT = _declare("flatten", 0.0)
LOG_SCALE = _declare("log-heights", True)

# Data and networks.
FEATURE_AXES = _declare_vector("feature-axes")
RESIDUALS = _declare("residuals", True)
ADDED_CLASS = _declare("added-class", "")
BATCH_LOSS = _declare("batch-surface", True)
BATCH_GRADIENTS = _declare("fan", False)
BACKWARD_PASS = _declare("backward", False)
PINNED_UNIT = _declare_vector("unit")

# Calculus. A size of 0 or an empty offset is automatic.
DIFFERENCE_STEP = _declare("h", 0.0)
DIRECTION_DEGREES = _declare("direction", 150.0)
SQUARE_SIDE = _declare("square", 0.0)
TAYLOR_ORDER = _declare("order", 2.0)
TAYLOR_OFFSET = _declare_vector("offset", float | tuple[float, ...])
CHAIN_STEP = _declare("flow", 1000.0)  # above any node count, so both passes are complete
CHAIN_VARIABLE = _declare("variable", "")
