"""Moves a fitted curve through a dragged point."""

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.objectives.data_objective import DataObjective

MAX_DRAGGED_PARAMETERS = 20
_MAX_ITERATIONS = 8
_ANCHOR_COUNT = 24


@np.errstate(all="ignore")
def fit_through_point(
    fit: DataObjective, theta: FloatArray, point: FloatArray, span: tuple[float, float]
) -> FloatArray:
    """Return the θ through `point` whose curve differs least from that of `theta` over `span`.

    So a line that is dragged in the middle shifts, and one that is dragged at an end tilts.
    """
    x = np.append(point[0], np.linspace(*span, _ANCHOR_COUNT))[:, None]
    y_std = fit.standardizer.y_std if fit.standardizer else 1.0

    def compute_residual(parameters: FloatArray) -> float:
        return float(point[1] - fit.predict(parameters, x[:1])[0])

    for _ in range(_MAX_ITERATIONS):
        jacobian = y_std * fit.model.compute_jacobian(theta, fit.transform_features(x))
        jacobian = np.nan_to_num(jacobian, nan=0.0, posinf=0.0, neginf=0.0)
        scales = np.abs(jacobian).max(axis=0).clip(1e-300)
        direction = np.linalg.pinv(jacobian / scales, rcond=1e-6)[:, 0] / scales
        residual = compute_residual(theta)
        step = direction * residual / (jacobian[0] @ direction)
        for halvings in range(6):
            if abs(compute_residual(candidate := theta + step / 2**halvings)) < abs(residual):
                theta = candidate
                break
        else:
            break
    return theta
