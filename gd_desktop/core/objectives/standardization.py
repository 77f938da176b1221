"""Builds the design matrix, and converts parameters between standardized and file units."""

from dataclasses import dataclass

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.cancellation import check_cancelled
from gd_desktop.core.objectives.dataset import BLOCK_ROWS
from gd_desktop.core.objectives.network import Network

ROUNDING_TOLERANCE = 8 * np.finfo(float).eps


@dataclass(frozen=True, eq=False)
class Standardizer:
    """Maps each feature of `network`, and its target, to (value − mean) / std."""

    network: Network
    x_mean: FloatArray
    x_std: FloatArray
    y_mean: float = 0.0
    y_std: float = 1.0

    @classmethod
    def from_data(cls, network: Network, x: FloatArray, y: FloatArray | None) -> Standardizer:
        """Return the statistics of `x` and `y` (None for classes). Centering needs a bias."""
        mean, std = np.transpose([_compute_moments(column, network.has_bias) for column in x.T])
        y_moments = () if y is None else _compute_moments(y, network.has_bias)
        return cls(network, mean, std, *y_moments)

    def to_file_units(self, theta: FloatArray) -> FloatArray:
        theta, network = theta.copy(), self.network
        layers, features = network.split_layers(theta), len(self.x_mean)
        layers[0][..., :features] /= self.x_std
        if network.has_bias:
            layers[0][..., -1] -= layers[0][..., :features] @ self.x_mean
        layers[-1] *= self.y_std
        layers[-1][..., -1] += self.y_mean
        if network.has_bias and len(layers) == 1:  # an intercept of 0 must not read as 8.9e−16
            weights, intercepts = layers[0][..., :features], layers[0][..., -1]
            noise = ROUNDING_TOLERANCE * (np.abs(weights) @ np.abs(self.x_mean) + abs(self.y_mean))
            intercepts[np.abs(intercepts) < noise] = 0.0
        return theta

    def from_file_units(self, theta: FloatArray) -> FloatArray:
        theta, network = theta.copy(), self.network
        layers, features = network.split_layers(theta), len(self.x_mean)
        layers[-1][..., -1] -= self.y_mean
        layers[-1] /= self.y_std
        if network.has_bias:
            layers[0][..., -1] += layers[0][..., :features] @ self.x_mean
        layers[0][..., :features] *= self.x_std
        return theta


@dataclass(frozen=True)
class FeatureTransform:
    standardizer: Standardizer | None
    has_bias: bool

    def build_design_matrix(self, features: FloatArray) -> FloatArray:
        """Return `features` after any standardization, followed by any bias column."""
        feature_count = features.shape[1]
        x = np.ones((len(features), feature_count + self.has_bias))
        for first in range(0, len(x), BLOCK_ROWS):
            check_cancelled()
            block = features[first : first + BLOCK_ROWS]
            if self.standardizer:
                block = (block - self.standardizer.x_mean) / self.standardizer.x_std
            x[first : first + BLOCK_ROWS, :feature_count] = block
        return x


def _compute_moments(column: FloatArray, is_centered: bool) -> tuple[float, float]:
    """Return the mean of `column`, or 0 unless `is_centered`, and a nonzero standard deviation."""
    check_cancelled()
    low, high = float(column.min()), float(column.max())
    scale = max(abs(low), abs(high)) or 1.0
    if low == high:
        return (low if is_centered else 0.0), scale
    scaled = column / scale  # so that squaring neither overflows nor underflows
    return (float(scaled.mean()) * scale if is_centered else 0.0), float(scaled.std()) * scale
