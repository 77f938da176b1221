"""Rules that choose a direction, then search for a step size along it."""

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import Message
from gd_desktop.core.optimizers.base import Hyperparameter, UpdateIntermediates, register_optimizer
from gd_desktop.core.optimizers.line_search import (
    estimate_step_size,
    search_backtracking,
    search_wolfe,
)
from gd_desktop.core.optimizers.oracle import ObjectiveOracle


@register_optimizer(
    "line-search",
    Message("Line search"),
    Message("Shrinks the step until f really falls."),
    inputs=("theta", "f", "g", "lr", "oracle"),
    hyperparameters={
        "shrink": Hyperparameter(Message("shrink"), 0.5, low=0.01),
        "demand": Hyperparameter(Message("demand"), 0.1, high=0.9),
    },
    elementwise=False,
    equations={"d": "−∇f", "theta": "θ + size·d"},
)
def line_search(
    theta: FloatArray,
    f: float,
    g: FloatArray,
    lr: float,
    oracle: ObjectiveOracle,
    *,
    shrink: float,
    demand: float,
) -> UpdateIntermediates:
    """Shrink the size from lr until f(θ − size·g) ≤ f − demand·size·‖g‖². Armijo (1966)."""
    d = -g
    size, trials = search_backtracking(oracle, theta, f, g, d, lr, shrink, demand)
    return {"d": d, "trials": trials, "size": size, "theta": theta + size * d}


@register_optimizer(
    "conjugate-gradient",
    Message("Conjugate gradient"),
    Message("Mixes in the last direction, so that steps do not undo each other."),
    inputs=("theta", "f", "g", "lr", "oracle"),
    initial_state={"last_f": None, "last_g": None, "d": None},
    elementwise=False,
    default_lr=1.0,
    equations={
        "mix": "max(0, ∇f·(∇f − ∇f_{prev}) / ‖∇f_{prev}‖^{2})",
        "d": "−∇f + mix·d_{prev}",
        "theta": "θ + size·d",
    },
)
def conjugate_gradient(
    theta: FloatArray,
    f: float,
    g: FloatArray,
    lr: float,
    oracle: ObjectiveOracle,
    last_f: float | None,
    last_g: FloatArray | None,
    d: FloatArray | None,
) -> UpdateIntermediates:
    """d ← −g + max(0, g·(g − g′) / ‖g′‖²)·d, with g′ the last g. Polak and Ribière (1969)."""
    mix, direction = 0.0, -g
    if last_g is not None and d is not None:
        polak_ribiere = float(g @ (g - last_g) / (last_g @ last_g))
        if polak_ribiere > 0 and g @ (polak_ribiere * d - g) < 0:  # otherwise restart along −g
            mix, direction = polak_ribiere, polak_ribiere * d - g
    d = direction
    initial_size = lr * estimate_step_size(f, last_f, g, d)
    size, trials = search_wolfe(oracle, theta, f, g, d, initial_size, c2=0.1)
    step = {"d": d, "trials": trials, "size": size, "theta": theta + size * d}
    return {"mix": mix, "last_f": f, "last_g": g, **step}


@register_optimizer(
    "bfgs",
    Message("BFGS"),
    Message("Learns the curvature from how the gradient changes."),
    inputs=("theta", "f", "g", "lr", "oracle"),
    initial_state={"last_theta": None, "last_f": None, "last_g": None, "B": None},
    elementwise=False,
    default_lr=1.0,
    builds_matrix=True,
    equations={"B": "≈ H^{−1}", "d": "−B·∇f", "theta": "θ + size·d"},
)
def bfgs(
    theta: FloatArray,
    f: float,
    g: FloatArray,
    lr: float,
    oracle: ObjectiveOracle,
    last_theta: FloatArray | None,
    last_f: float | None,
    last_g: FloatArray | None,
    B: FloatArray | None,
) -> UpdateIntermediates:
    """d = −B·g, where B is corrected each step so that B·Δg = Δθ.

    Broyden, Fletcher, Goldfarb and Shanno (1970).
    """
    if B is not None and last_theta is not None and last_g is not None:
        s, y = theta - last_theta, g - last_g
        if (sy := s @ y) > 0:
            By = B @ y
            B = B + ((1 + y @ By / sy) * np.outer(s, s) - np.outer(By, s) - np.outer(s, By)) / sy
    if B is None or not g @ B @ g > 0:
        B = np.eye(len(theta))
    d = -B @ g
    initial_size = lr * estimate_step_size(f, last_f, g, d)
    size, trials = search_wolfe(oracle, theta, f, g, d, initial_size, c2=0.9)
    step = {"d": d, "trials": trials, "size": size, "theta": theta + size * d}
    return {"B": B, "last_theta": theta, "last_f": f, "last_g": g, **step}
