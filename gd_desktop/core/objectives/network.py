"""A fully connected network. Without hidden layers it is a linear model or a perceptron."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise, starmap

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.objectives.losses import sigmoid
from gd_desktop.core.objectives.model import Backward, Model

Product = Callable[[FloatArray, FloatArray], FloatArray]

_SATURATION = 0.01  # bounds the derivative and output range of a dead layer: 1% of tanh's peak
_MIN_ACTIVE_FRACTION = 0.25  # of the rows, for an initial ReLU; negating one gives over 75%


@dataclass(frozen=True)
class Activation:
    apply: Callable[[FloatArray], FloatArray]
    derivative: Callable[[FloatArray], FloatArray]  # takes the unit's output


ACTIVATIONS = {
    "tanh": Activation(np.tanh, lambda a: 1.0 - a * a),
    "relu": Activation(lambda z: np.maximum(z, 0), np.sign),
    "sigmoid": Activation(sigmoid, lambda a: a * (1.0 - a)),
}


@dataclass(unsafe_hash=True)
class Network(Model):
    """θ lists the layers in order. A layer has a row per unit: its weights, then its bias."""

    layer_sizes: tuple[int, ...]
    has_bias: bool = True
    activation: str = "tanh"
    is_defined_everywhere = True

    def __post_init__(self) -> None:
        shapes = [(units, inputs + self.has_bias) for inputs, units in pairwise(self.layer_sizes)]
        ends = list(accumulate(map(math.prod, shapes), initial=0))
        self._layout = list(zip(starmap(slice, pairwise(ends)), shapes, strict=True))
        self.is_linear, self.parameter_count = len(shapes) == 1, ends[-1]
        self.flops_per_row = self.parameter_count + 20 * sum(self.layer_sizes[1:])

    def split_layers(self, theta: FloatArray) -> list[FloatArray]:
        """Return each layer's matrix as a view into `theta`."""
        if not (batch_shape := theta.shape[:-1]):
            return [theta[span].reshape(shape) for span, shape in self._layout]
        return [theta[..., span].reshape(batch_shape + shape) for span, shape in self._layout]

    def compute_activations(self, theta: FloatArray, x: FloatArray) -> list[FloatArray]:
        """Return the inputs, each hidden layer's outputs and the scores, a column per row of `x`.

        If there are biases, all but the scores end in a row of ones. `x` already has its own.
        """
        return self._propagate(self.split_layers(theta), x, _select_product(theta))

    def forward(self, theta: FloatArray, x: FloatArray) -> tuple[FloatArray, Backward]:
        layers, product = self.split_layers(theta), _select_product(theta)
        activations = self._propagate(layers, x, product)

        def backward(delta: FloatArray) -> FloatArray:
            if len(layers) == 1:
                return product(delta, x).reshape(theta.shape)
            gradients = []
            for depth in range(len(layers) - 1, 0, -1):
                a = activations[depth]
                gradients.append(product(delta, a.mT))
                # The chain rule: back through the weights, then through the activation.
                delta = product(layers[depth].mT, delta)
                delta *= ACTIVATIONS[self.activation].derivative(a)
                delta = delta[..., : self.layer_sizes[depth], :]  # drops the bias row
            gradients.append(product(delta, x))
            return _flatten_layers(gradients[::-1])

        return activations[-1], backward

    def _propagate(
        self, layers: list[FloatArray], x: FloatArray, product: Product
    ) -> list[FloatArray]:
        activations = [x.mT]
        z = product(layers[0], activations[0])
        for layer in layers[1:]:
            a = ACTIVATIONS[self.activation].apply(z)
            if self.has_bias:
                a = np.concatenate((a, _get_ones_row(a.shape)), axis=-2)
            activations.append(a)
            z = product(layer, a)
        return [*activations, z]

    def compute_jacobian(self, theta: FloatArray, x: FloatArray) -> FloatArray:
        if self.is_linear:
            return x
        # Each row is its own problem with its own copy of θ, so one backward pass does them all.
        _, backward = self.forward(np.tile(theta, (len(x), 1)), x[:, None])
        return backward(np.ones((len(x), 1, 1)))

    def has_dead_layer(self, theta: FloatArray, x: FloatArray) -> bool:
        hidden = zip(self.compute_activations(theta, x)[1:-1], self.layer_sizes[1:-1], strict=True)
        outputs = [a[:units] for a, units in hidden]
        derivative = ACTIVATIONS[self.activation].derivative
        return any(max(derivative(a).max(), np.ptp(a, axis=1).max()) < _SATURATION for a in outputs)

    def initialize_weights(self, seed: int) -> FloatArray:
        """Return θ drawn from `seed`. Random weights break the symmetry between hidden units."""
        theta = np.random.RandomState(seed).normal(size=self.parameter_count)
        for layer in self.split_layers(theta):
            layer /= np.sqrt(layer.shape[1])
        return theta

    def flip_inactive_relus(self, theta: FloatArray, x: FloatArray) -> FloatArray:
        """Return `theta` with each ReLU negated if it is active on under 25% of the rows `x`."""
        theta = theta.copy()
        if self.activation == "relu":
            for depth, layer in enumerate(self.split_layers(theta)[:-1], start=1):
                is_active = self.compute_activations(theta, x)[depth][: len(layer)] > 0
                layer[is_active.mean(axis=1) < _MIN_ACTIVE_FRACTION] *= -1
        return theta


def _select_product(theta: FloatArray) -> Product:
    """Return the matrix product for `theta`. For one θ, `dot` has half the overhead of `@`."""
    return np.ndarray.dot if theta.ndim == 1 else np.matmul


@lru_cache(maxsize=32)
def _get_ones_row(shape: tuple[int, ...]) -> FloatArray:
    return np.ones((*shape[:-2], 1, shape[-1]))


def _flatten_layers(layers: list[FloatArray]) -> FloatArray:
    """Return θ for `layers`: the inverse of `Network.split_layers`."""
    if layers[0].ndim == 2:
        return np.concatenate(layers, axis=None)
    flat = [layer.reshape(*layer.shape[:-2], math.prod(layer.shape[-2:])) for layer in layers]
    return np.concatenate(flat, axis=-1)
