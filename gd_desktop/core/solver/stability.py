"""What the Hessian at a point implies for a step: the stability bound and the Newton step."""

import math

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.number_format import round_down
from gd_desktop.core.objectives.base import Objective
from gd_desktop.core.objectives.curvature import compute_max_curvature, compute_newton_direction
from gd_desktop.core.solver.loop import Solver

_MAX_VARIABLES = 60  # above this, a Hessian costs too much to build for an estimate


@np.errstate(all="ignore")
def compute_stability_bound(solver: Solver, theta: FloatArray) -> float | None:
    """Return the lr above which the method is unstable at the curvature at `theta`."""
    if solver.optimizer.stability_limit is None:
        return None
    objective = solver.objective.get_subsampled()
    if len(theta) > _MAX_VARIABLES:
        curvature = compute_max_curvature(objective, theta)
    else:
        hessian = solver.solver_config.sign * objective.compute_hessian(theta)
        curvature = np.linalg.eigvalsh(hessian)[-1] if np.isfinite(hessian).all() else math.nan
    if not 1e-300 < curvature < math.inf:
        return None
    # The last digits of an eigenvalue are noise, which must not turn a bound of 1 into 0.9999.
    limit = solver.optimizer.stability_limit(**solver.hyperparameters)
    return round_down(limit / curvature * (1 + 1e-14))


def compute_newton_step(objective: Objective, theta: FloatArray) -> FloatArray:
    """Return the Newton step from `theta`, or NaN where it is undefined or too costly."""
    if len(theta) > _MAX_VARIABLES:
        return np.full_like(theta, np.nan)
    return compute_newton_direction(objective.compute_hessian(theta), objective.evaluate(theta)[1])
