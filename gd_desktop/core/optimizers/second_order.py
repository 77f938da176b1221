"""Rules that step to the stationary point of a quadratic model of f."""

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import Message
from gd_desktop.core.objectives.curvature import compute_newton_direction
from gd_desktop.core.optimizers.base import Hyperparameter, UpdateIntermediates, register_optimizer
from gd_desktop.core.optimizers.oracle import ObjectiveOracle, Trial, is_within_rounding


@register_optimizer(
    "newton",
    Message("Newton"),
    Message("Jumps to where the local parabola is level, be it a saddle."),
    inputs=("theta", "g", "lr", "oracle"),
    elementwise=False,
    default_lr=1.0,
    builds_matrix=True,
    equations={"H": "∇^{2}f", "d": "−H^{−1}·∇f", "theta": "θ + lr·d"},
)
def newton(
    theta: FloatArray, g: FloatArray, lr: float, oracle: ObjectiveOracle
) -> UpdateIntermediates:
    """Solve H·d = −g;  θ ← θ + lr·d. Newton (1669) and Raphson (1690)."""
    H = oracle.compute_hessian(theta)
    d = compute_newton_direction(H, g)
    return {"H": H, "d": d, "theta": theta + lr * d}


@register_optimizer(
    "levenberg-marquardt",
    Message("Levenberg–Marquardt"),
    Message("Blends Newton and descent, for least-squares fits."),
    inputs=("theta", "f", "lr", "oracle"),
    initial_state={"next_mu": None},
    hyperparameters={"damping": Hyperparameter(Message("damping"), 1e-3, low=1e-12, high=1e6)},
    elementwise=False,
    default_lr=1.0,
    least_squares_only=True,
    builds_matrix=True,
    equations={"mu": "", "d": "(J^{T}J + μ·diag J^{T}J)^{−1}·J^{T}e", "theta": "θ + lr·d"},
)
def levenberg_marquardt(
    theta: FloatArray,
    f: float,
    lr: float,
    oracle: ObjectiveOracle,
    next_mu: float | None,
    *,
    damping: float,
) -> UpdateIntermediates:
    """Solve (JᵀJ + μ·diag JᵀJ)·d = Jᵀe, raising μ until f falls and lowering it after.

    Levenberg (1944) and Marquardt (1963).
    """
    J, e = oracle.compute_jacobian_and_residuals(theta)
    column_norms = np.linalg.norm(J, axis=0)
    column_norms[column_norms == 0] = 1.0
    # One SVD serves every μ, and avoids squaring the condition number as JᵀJ would.
    U, s, Vt = np.linalg.svd(np.nan_to_num(J / column_norms), full_matrices=False)
    mu, trials = next_mu or damping, []
    while mu < 1e20:
        d = Vt.T @ (s * (U.T @ e) / (s**2 + mu)) / column_norms
        point = theta + lr * d
        value, gradient = oracle.evaluate(point)
        trials.append(Trial(mu, point, value))
        if (value < f or is_within_rounding(value, f)) and np.isfinite(gradient).all():
            break
        mu *= 10
    else:
        d, mu = np.zeros_like(theta), 1e19
    next_mu = max(mu / 10, 1e-20)
    return {"trials": trials, "mu": mu, "d": d, "next_mu": next_mu, "theta": theta + lr * d}
