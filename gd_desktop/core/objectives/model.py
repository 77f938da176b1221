"""The interface of a model, which maps parameters θ and a design matrix to outputs."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from gd_desktop.core.common.array_types import FloatArray

Backward = Callable[[FloatArray], FloatArray]


class Model(ABC):
    parameter_count: int
    flops_per_row: int
    layer_sizes: tuple[int, ...] = ()  # features, hidden units, outputs; empty without layers
    has_bias = False  # the design matrix ends in a column of ones
    is_linear = False  # the outputs are the design matrix times θ
    is_defined_everywhere = False

    @property
    def has_hidden_layers(self) -> bool:
        return len(self.layer_sizes) > 2

    @property
    def has_multiple_units(self) -> bool:
        return sum(self.layer_sizes[1:]) > 1

    @abstractmethod
    def forward(self, theta: FloatArray, x: FloatArray) -> tuple[FloatArray, Backward]:
        """Return the outputs for the rows `x`, and a function from ∂loss/∂outputs to ∂loss/∂θ."""

    @abstractmethod
    def compute_jacobian(self, theta: FloatArray, x: FloatArray) -> FloatArray:
        """Return the derivatives of the single output for `x`, as (..., rows, parameters)."""

    def has_dead_layer(self, theta: FloatArray, x: FloatArray) -> bool:
        """Return whether a hidden layer is saturated and constant over the rows `x`."""
        return False
