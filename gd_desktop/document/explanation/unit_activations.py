"""Names a network's units, selects those to draw, and computes their responses."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gd_desktop.core.common.array_types import FloatArray, IndexArray
from gd_desktop.core.common.messages import create_plural_message, tr
from gd_desktop.core.objectives.data_objective import DataObjective
from gd_desktop.core.objectives.losses import softmax
from gd_desktop.core.objectives.model import Model
from gd_desktop.core.objectives.network import Network
from gd_desktop.core.sampling.plane import Bounds2D

_MAX_VISIBLE_UNITS = 16  # per layer; more would be too small to click
_MAX_VISIBLE_EDGES = 700  # bounds the time to paint a frame
_GRID_SIZE = 40  # samples per axis of a response


class Unit(NamedTuple):
    """Identifies a unit. Layer 0 holds the input features."""

    layer: int
    index_in_layer: int


@dataclass(frozen=True, eq=False)
class UnitResponse:
    """A unit's output over two features, or along the only one."""

    unit: Unit
    features: tuple[str, ...]
    values: FloatArray


def get_network(fit: DataObjective) -> Network:
    assert isinstance(fit.model, Network)
    return fit.model


def select_visible_units(network: Network) -> list[IndexArray]:
    """Return each layer's unit indices to draw: all of a small layer, else evenly spaced."""
    counts = np.minimum(network.layer_sizes, _MAX_VISIBLE_UNITS)
    while counts[:-1] @ counts[1:] > _MAX_VISIBLE_EDGES:
        counts = np.minimum(counts, counts.max() - 1)
    layers = zip(network.layer_sizes, counts, strict=True)
    return [np.linspace(0, size - 1, count).round().astype(np.intp) for size, count in layers]


def get_unit_name(fit: DataObjective, unit: Unit) -> str:
    if unit.layer == 0:
        return fit.dataset.features[unit.index_in_layer]
    if unit.layer < len(get_network(fit).layer_sizes) - 1:
        return f"h{unit.layer}.{unit.index_in_layer + 1}"
    return (fit.classes or (fit.dataset.target,))[unit.index_in_layer]


def describe_network(network: Model) -> str:
    bias_count = sum(network.layer_sizes[1:]) * network.has_bias
    weight_count = network.parameter_count - bias_count
    features = create_plural_message("{n} feature", "{n} features", network.layer_sizes[0])
    weights = create_plural_message("{n} weight", "{n} weights", weight_count)
    if not bias_count:
        return tr("{features}, {weights}", features=features, weights=weights)
    biases = create_plural_message("{n} bias", "{n} biases", bias_count)
    return tr("{features}, {weights}, {biases}", features=features, weights=weights, biases=biases)


@np.errstate(all="ignore")
def compute_response(
    fit: DataObjective, theta: FloatArray, unit: Unit, axes: tuple[int, int]
) -> UnitResponse:
    """Return the output of `unit` over the features `axes`, with the others at their means."""
    network, sample = get_network(fit), fit.dataset.x[fit.sample_rows]
    varied_axes = list(axes) if sample.shape[1] > 1 else [0]
    bounds = Bounds2D.from_points(sample[:, [varied_axes[0], varied_axes[-1]]])
    grid = bounds.build_grid(_GRID_SIZE, _GRID_SIZE if len(varied_axes) == 2 else 1)
    rows = np.tile(sample.mean(axis=0), (grid[..., 0].size, 1))
    rows[:, varied_axes] = grid.reshape(-1, 2)[:, : len(varied_axes)]
    activations = network.compute_activations(theta, fit.transform_features(rows))[unit.layer]
    if unit.layer == len(network.layer_sizes) - 1:
        activations = softmax(activations) if fit.classes else fit.predict(theta, rows)[None]
    elif unit.layer == 0:
        activations = rows.T
    names = tuple(fit.dataset.features[axis] for axis in varied_axes)
    return UnitResponse(unit, names, activations[unit.index_in_layer].reshape(grid.shape[:2]))
