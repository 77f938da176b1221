"""Losses: a sum of per-sample errors, which is then averaged, halved or rooted.

Outputs have the shape (..., outputs, rows). Leading axes hold many θ at once.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.messages import Message

Total = Any  # a float, an array of them, or a symbol while a fit is traced
_MAX_SMALL_SIZE = 200  # up to this size, one `logaddexp` call is faster than five NumPy calls
_get_identity = cache(np.eye)


def sigmoid(z: FloatArray) -> FloatArray:
    decay = np.exp(-np.abs(z))  # never overflows, and keeps both tails exact
    return np.asarray(np.where(z > 0, 1.0, decay) / (1 + decay))


def softmax(z: FloatArray) -> FloatArray:
    return np.exp(_log_softmax(z))


def _log_softmax(z: FloatArray) -> FloatArray:
    if z.size <= _MAX_SMALL_SIZE:
        log_total = np.logaddexp.reduce(z, axis=-2, keepdims=True)
    else:
        z = z - z.max(axis=-2, keepdims=True)
        log_total = np.log(np.exp(z).sum(axis=-2, keepdims=True))
    return np.asarray(z - log_total)


@dataclass(frozen=True)
class SampleLoss:
    evaluate_sum: Callable[[FloatArray, FloatArray], tuple[Total, FloatArray]]
    """Maps outputs and targets to the sum over rows, and its derivative by each output."""
    compute_curvature: Callable[[FloatArray], FloatArray]
    """Maps outputs to the second derivatives, with shape (outputs, outputs, rows)."""


def _sum_squared_errors(outputs: FloatArray, y: FloatArray) -> tuple[Total, FloatArray]:
    e = y - outputs
    return np.add.reduce(e * e, axis=(-2, -1)), -2 * e


def _sum_logistic_losses(scores: FloatArray, y: FloatArray) -> tuple[Total, FloatArray]:
    sign = 1 - 2 * y
    negative_margin = sign * scores
    softplus = np.maximum(negative_margin, 0) + np.log1p(np.exp(-np.abs(negative_margin)))
    return softplus.sum(axis=(-2, -1)), sign * sigmoid(negative_margin)


def _sum_cross_entropies(scores: FloatArray, y: FloatArray) -> tuple[Total, FloatArray]:
    one_hot = _get_identity(scores.shape[-2]).take(y.astype(np.intp), axis=1)
    log_probabilities = _log_softmax(scores)
    flat = log_probabilities.reshape(*scores.shape[:-2], one_hot.size)
    derivatives = np.exp(log_probabilities)
    derivatives -= one_hot
    return -flat.dot(one_hot.ravel()), derivatives


def _compute_softmax_curvature(scores: FloatArray) -> FloatArray:
    p = softmax(scores)
    return p[:, None] * (np.eye(len(p))[:, :, None] - p)


SQUARED = SampleLoss(_sum_squared_errors, lambda outputs: np.full_like(outputs, 2.0)[None])
LOGISTIC = SampleLoss(_sum_logistic_losses, lambda z: (sigmoid(z) * sigmoid(-z))[None])
SOFTMAX = SampleLoss(_sum_cross_entropies, _compute_softmax_curvature)


@dataclass(frozen=True)
class Loss:
    name: str
    title: Message
    latex: str
    gradient_latex: str
    sample_loss: SampleLoss = SQUARED
    is_averaged: bool = True
    is_halved: bool = False
    is_rooted: bool = False

    def reduce_total(self, total: Total, rows: int) -> tuple[Total, Total]:
        """Return the loss for the summed error `total` of `rows` rows, and its derivative."""
        factor = (1 / rows if self.is_averaged else 1.0) * (0.5 if self.is_halved else 1.0)
        if not self.is_rooted:
            return factor * total, factor
        root = np.sqrt(factor * total)
        # At a perfect fit the root is not differentiable, and the gradient is taken as 0.
        return root, factor / (2 * np.where(root > 0, root, 1.0))


_REGRESSION_LOSSES = (
    Loss("mse", Message("MSE"), r"e^\mathsf{T} e \,/\, n", r"-2 X^\mathsf{T} e \,/\, n"),
    Loss(
        "rmse",
        Message("RMSE"),
        r"\sqrt{e^\mathsf{T} e \,/\, n}",
        r"-X^\mathsf{T} e \,/\, (n f)",
        is_rooted=True,
    ),
    Loss(
        "half-mse",
        Message("Half MSE"),
        r"e^\mathsf{T} e \,/\, 2n",
        r"-X^\mathsf{T} e \,/\, n",
        is_halved=True,
    ),
    Loss(
        "half-sse",
        Message("Half SSE"),
        r"e^\mathsf{T} e \,/\, 2",
        r"-X^\mathsf{T} e",
        is_averaged=False,
        is_halved=True,
    ),
)
REGRESSION_LOSSES = {loss.name: loss for loss in _REGRESSION_LOSSES}
TWO_CLASS_ENTROPY = Loss(
    "cross-entropy",
    Message("Cross-entropy"),
    r"-\tfrac{1}{n} \Sigma \, [y \log p + (1 - y) \log (1 - p)]",
    r"X^\mathsf{T} (p - y) \,/\, n",
    LOGISTIC,
)
CROSS_ENTROPY = Loss(
    "cross-entropy", Message("Cross-entropy"), r"-\tfrac{1}{n} \Sigma \, \log p_y", "", SOFTMAX
)
