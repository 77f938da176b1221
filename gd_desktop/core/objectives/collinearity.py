"""Reports linearly dependent columns, for which the least-squares solution is not unique."""

import numpy as np

from gd_desktop.core.common.messages import Message
from gd_desktop.core.objectives.data_objective import DataObjective
from gd_desktop.core.objectives.least_squares import compute_null_space

_MIN_COMPONENT = 1e-8  # of a unit null vector; smaller components are rounding errors


@np.errstate(all="ignore")
def describe_collinearity(fit: DataObjective) -> Message | None:
    """Return a note that names the linearly dependent columns of a linear regression, or None."""
    if not fit.is_linear_regression:
        return None
    if fit.row_count < len(fit.variables):
        return Message(
            "There are more coefficients ({count}) than rows ({rows}), so many fits are equally "
            "good. Descent and the pseudo-inverse may give different ones.",
            count=len(fit.variables),
            rows=fit.row_count,
        )
    design_matrix = fit.compute_jacobian_and_residuals(np.zeros(len(fit.variables)))[0]
    if not np.isfinite(design_matrix).all():
        return None
    null_space, norms = compute_null_space(design_matrix)
    null_space[np.abs(null_space) < _MIN_COMPONENT] = 0
    is_dependent = null_space.any(axis=0)
    if fit.standardizer and len(fit.variables) > len(fit.standardizer.x_mean):
        # Centering hides the intercept's part in a dependency, such as dummies that sum to 1.
        offsets = (null_space / norms)[:, :-1] * (fit.standardizer.x_mean / fit.standardizer.x_std)
        is_offset = np.abs(offsets.sum(axis=1)) > _MIN_COMPONENT * np.abs(offsets).sum(axis=1)
        is_dependent[-1] |= is_offset.any()
    if not is_dependent.any():
        return None
    return Message(
        "Linearly dependent columns: {columns}. Many fits are equally good, so descent and the "
        "pseudo-inverse may give different coefficients.",
        columns=", ".join(fit.variables[index] for index in np.flatnonzero(is_dependent)),
    )
