"""Rules that need only the gradient and update each variable independently.

Forms and defaults are PyTorch's, so a student can check a run against `torch.optim`.
"""

from typing import Any

import numpy as np

from gd_desktop.core.common.messages import Message
from gd_desktop.core.optimizers.base import Hyperparameter, UpdateIntermediates, register_optimizer

Number = Any  # a float, an array, or a symbol while the rule is traced

_ADAM_HYPERPARAMETERS = {
    "beta1": Hyperparameter(Message("beta1"), 0.9),
    "beta2": Hyperparameter(Message("beta2"), 0.999),
    "epsilon": Hyperparameter(Message("epsilon"), 1e-8, low=1e-16),
}


@register_optimizer(
    "sgd",
    Message("SGD"),
    Message("Plain descent on one row of the data at a time."),
    default_batch_size=1,
    stability_limit=lambda: 2.0,
)
@register_optimizer(
    "gd",
    Message("Gradient descent"),
    Message("Steps against the gradient, times lr."),
    stability_limit=lambda: 2.0,
)
def gd(theta: Number, g: Number, lr: Number) -> UpdateIntermediates:
    """θ ← θ − lr·g. Cauchy (1847); on sampled rows, Robbins and Monro (1951)."""
    return {"theta": theta - lr * g}


@register_optimizer(
    "momentum",
    Message("Momentum"),
    Message("Keeps some speed from earlier steps."),
    initial_state={"v": 0.0},
    hyperparameters={"beta": Hyperparameter(Message("momentum"), 0.9)},
    stability_limit=lambda beta: 2 * (1 + beta),
)
def momentum(
    theta: Number, g: Number, lr: Number, v: Number, *, beta: float
) -> UpdateIntermediates:
    """v ← β·v + g;  θ ← θ − lr·v. Polyak (1964)."""
    v = beta * v + g
    return {"v": v, "theta": theta - lr * v}


@register_optimizer(
    "nesterov",
    Message("Nesterov"),
    Message("Momentum that looks ahead before it moves."),
    initial_state={"v": 0.0},
    hyperparameters={"beta": Hyperparameter(Message("momentum"), 0.9)},
    stability_limit=lambda beta: 2 * (1 + beta) / (1 + 2 * beta),
)
def nesterov(
    theta: Number, g: Number, lr: Number, v: Number, *, beta: float
) -> UpdateIntermediates:
    """v ← β·v + g;  θ ← θ − lr·(g + β·v). Nesterov (1983), as in Sutskever et al. (2013).

    In this form θ is the look-ahead point: a plain step lands at θ − lr·g, and momentum carries
    it on to where the next gradient is taken.
    """
    v = beta * v + g
    return {"v": v, "theta": theta - lr * (g + beta * v)}


@register_optimizer(
    "adagrad",
    Message("AdaGrad"),
    Message("Slows each variable by all its gradients so far."),
    initial_state={"s": 0.0},
    hyperparameters={"epsilon": Hyperparameter(Message("epsilon"), 1e-10, low=1e-16)},
)
def adagrad(
    theta: Number, g: Number, lr: Number, s: Number, *, epsilon: float
) -> UpdateIntermediates:
    """s ← s + g²;  θ ← θ − lr·g / (√s + ε). Duchi, Hazan and Singer (2011)."""
    s = s + g**2
    scale = 1 / (np.sqrt(s) + epsilon)
    return {"s": s, "scale": scale, "theta": theta - lr * scale * g}


@register_optimizer(
    "rmsprop",
    Message("RMSprop"),
    Message("Slows each variable by its recent gradients."),
    initial_state={"s": 0.0},
    hyperparameters={
        "alpha": Hyperparameter(Message("alpha"), 0.99),
        "epsilon": Hyperparameter(Message("epsilon"), 1e-8, low=1e-16),
    },
)
def rmsprop(
    theta: Number, g: Number, lr: Number, s: Number, *, alpha: float, epsilon: float
) -> UpdateIntermediates:
    """s ← α·s + (1 − α)·g²;  θ ← θ − lr·g / (√s + ε). Tieleman and Hinton (2012)."""
    s = alpha * s + (1 - alpha) * g**2
    scale = 1 / (np.sqrt(s) + epsilon)
    return {"s": s, "scale": scale, "theta": theta - lr * scale * g}


@register_optimizer(
    "adadelta",
    Message("Adadelta"),
    Message("Sizes each step by the recent steps."),
    initial_state={"s": 0.0, "u": 0.0},
    hyperparameters={
        "rho": Hyperparameter(Message("rho"), 0.9),
        "epsilon": Hyperparameter(Message("epsilon"), 1e-6, low=1e-16),
    },
)
def adadelta(
    theta: Number, g: Number, lr: Number, s: Number, u: Number, *, rho: float, epsilon: float
) -> UpdateIntermediates:
    """s ← ρ·s + (1 − ρ)·g²;  d = g·√(u + ε) / √(s + ε);  u ← ρ·u + (1 − ρ)·d²;  θ ← θ − lr·d.

    Zeiler (2012).
    """
    s = rho * s + (1 - rho) * g**2
    scale = np.sqrt(u + epsilon) / np.sqrt(s + epsilon)
    d = scale * g
    u = rho * u + (1 - rho) * d**2
    return {"s": s, "scale": scale, "d": d, "u": u, "theta": theta - lr * d}


def _update_moments(
    g: Number, t: Number, m: Number, s: Number, beta1: float, beta2: float, epsilon: float
) -> UpdateIntermediates:
    """Return the moving averages of g and g², with their bias corrections."""
    m = beta1 * m + (1 - beta1) * g
    s = beta2 * s + (1 - beta2) * g**2
    scale = 1 / (np.sqrt(s / (1 - beta2**t)) + epsilon)
    return {"m": m, "s": s, "m_hat": m / (1 - beta1**t), "scale": scale}


@register_optimizer(
    "adam",
    Message("Adam"),
    Message("Momentum, with its own step size for each variable."),
    inputs=("theta", "g", "lr", "t"),
    initial_state={"m": 0.0, "s": 0.0},
    hyperparameters=_ADAM_HYPERPARAMETERS,
)
def adam(
    theta: Number,
    g: Number,
    lr: Number,
    t: Number,
    m: Number,
    s: Number,
    *,
    beta1: float,
    beta2: float,
    epsilon: float,
) -> UpdateIntermediates:
    """θ ← θ − lr·m̂ / (√ŝ + ε), with m̂ and ŝ the mean g and g². Kingma and Ba (2015)."""
    parts = _update_moments(g, t, m, s, beta1, beta2, epsilon)
    return {**parts, "theta": theta - lr * parts["scale"] * parts["m_hat"]}


@register_optimizer(
    "nadam",
    Message("NAdam"),
    Message("Adam with Nesterov's look ahead."),
    inputs=("theta", "g", "lr", "t"),
    initial_state={"m": 0.0, "s": 0.0, "p": 1.0},
    hyperparameters={
        **_ADAM_HYPERPARAMETERS,
        "momentum_decay": Hyperparameter(Message("warm-up"), 4e-3),
    },
)
def nadam(
    theta: Number,
    g: Number,
    lr: Number,
    t: Number,
    m: Number,
    s: Number,
    p: Number,
    *,
    beta1: float,
    beta2: float,
    epsilon: float,
    momentum_decay: float,
) -> UpdateIntermediates:
    """Adam with m̂ = μ′·m / (1 − p·μ′) + (1 − μ)·g / (1 − p). Dozat (2016).

    μ warms up to β₁, μ′ is the next μ, and p is the product of every μ so far.
    """
    mu = beta1 * (1 - 0.5 * 0.96 ** (t * momentum_decay))
    mu_next = beta1 * (1 - 0.5 * 0.96 ** ((t + 1) * momentum_decay))
    p = p * mu
    moments = _update_moments(g, t, m, s, beta1, beta2, epsilon)
    parts = {"mu": mu, "mu_next": mu_next, "p": p, **moments}
    m_hat = mu_next * parts["m"] / (1 - p * mu_next) + (1 - mu) * g / (1 - p)
    return {**parts, "m_hat": m_hat, "theta": theta - lr * parts["scale"] * m_hat}


@register_optimizer(
    "radam",
    Message("RAdam"),
    Message("Adam that waits until its scale can be trusted."),
    inputs=("theta", "g", "lr", "t"),
    initial_state={"m": 0.0, "s": 0.0},
    hyperparameters=_ADAM_HYPERPARAMETERS,
)
def radam(
    theta: Number,
    g: Number,
    lr: Number,
    t: Number,
    m: Number,
    s: Number,
    *,
    beta1: float,
    beta2: float,
    epsilon: float,
) -> UpdateIntermediates:
    """θ ← θ − lr·r·m̂ / √ŝ once ŝ averages n > 5 steps, and θ − lr·m̂ before. Liu et al. (2020)."""
    parts = _update_moments(g, t, m, s, beta1, beta2, epsilon)
    n_max = 2 / (1 - beta2) - 1
    n = n_max - 2 * t * beta2**t / (1 - beta2**t)
    is_rectified = n > 5
    ratio = np.divide((n - 4) * (n - 2) * n_max, (n_max - 4) * (n_max - 2) * n)
    r = np.sqrt(np.where(is_rectified, ratio, 0.0))
    scale = np.where(is_rectified, r * np.sqrt(1 - beta2**t) / (np.sqrt(parts["s"]) + epsilon), 1.0)
    parts = {"n_max": n_max, "n": n, "r": r, **parts, "scale": scale}
    return {**parts, "theta": theta - lr * scale * parts["m_hat"]}


@register_optimizer(
    "adamw",
    Message("AdamW"),
    Message("Adam that also pulls every variable towards 0."),
    inputs=("theta", "g", "lr", "t"),
    initial_state={"m": 0.0, "s": 0.0},
    hyperparameters={
        **_ADAM_HYPERPARAMETERS,
        "weight_decay": Hyperparameter(Message("weight decay"), 0.01),
    },
)
def adamw(
    theta: Number, g: Number, lr: Number, t: Number, *, weight_decay: float, **adam_inputs: Number
) -> UpdateIntermediates:
    """θ ← θ·(1 − lr·decay), then Adam's step. Loshchilov and Hutter (2019)."""
    return adam(theta * (1 - lr * weight_decay), g, lr, t, **adam_inputs)


@register_optimizer(
    "lion",
    Message("Lion"),
    Message("Moves each variable by exactly lr, by sign alone."),
    initial_state={"m": 0.0},
    hyperparameters={
        "beta1": Hyperparameter(Message("beta1"), 0.9),
        "beta2": Hyperparameter(Message("beta2"), 0.99),
    },
)
def lion(
    theta: Number, g: Number, lr: Number, m: Number, *, beta1: float, beta2: float
) -> UpdateIntermediates:
    """θ ← θ − lr·sign(β₁·m + (1 − β₁)·g);  m ← β₂·m + (1 − β₂)·g. Chen et al. (2023)."""
    d = np.sign(beta1 * m + (1 - beta1) * g)
    return {"d": d, "m": beta2 * m + (1 - beta2) * g, "theta": theta - lr * d}
