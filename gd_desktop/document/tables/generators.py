"""Synthetic data with a known shape. `RandomState` gives a seed the same table in every release."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import RandomState

from gd_desktop.core.common.array_types import FloatArray, IndexArray
from gd_desktop.core.common.messages import Message, Refusal
from gd_desktop.document.tables.limits import MAX_ROWS
from gd_desktop.document.tables.table import Column, GeneratorConfig, Table

Columns = tuple[Column, ...]


@dataclass(frozen=True)
class Generator:
    """`model` is the one that suits the data. `draw` takes the RNG, the size and the noise."""

    title: Message
    model: str
    draw: Callable[[RandomState, int, float], Columns]


def generate_table(name: str, size: int, noise: float, seed: int) -> Table:
    """Return a table from the generator `name`. For a fixed `seed`, `noise` scales the offsets."""
    if name not in GENERATORS:
        raise Refusal(
            "There is no generator “{name}”. Choose from {names}.",
            name=name,
            names=", ".join(GENERATORS),
        )
    if not 2 <= size <= MAX_ROWS:
        raise Refusal("size must be from 2 to {limit:,}, got {value}.", limit=MAX_ROWS, value=size)
    if not 0 <= noise <= 1:
        raise Refusal("noise must be from 0 to 1, got {value}.", value=noise)
    if not 0 <= seed < 2**32:
        raise Refusal("seed must be from 0 to {limit:,}, got {value}.", limit=2**32 - 1, value=seed)
    generator = GENERATORS[name]
    columns = generator.draw(RandomState(seed), size, noise)
    return Table(str(generator.title), columns, generated=GeneratorConfig(name, size, noise, seed))


def _generate_line(rng: RandomState, size: int, noise: float) -> Columns:
    x = rng.uniform(0, 5, size)
    return Column("x", x), Column("y", 2 * x + 1 + 4 * noise * rng.randn(size))


def _generate_outliers(rng: RandomState, size: int, noise: float) -> Columns:
    x, y = _generate_line(rng, size, noise)
    count = max(1, size // 12)
    # All at one end and on one side, so that they tilt the fit and do not cancel.
    outlier_indices = rng.permutation(np.argsort(x.values)[-3 * count :])[:count]
    offsets = np.zeros(size)
    offsets[outlier_indices] = rng.uniform(9, 14, count)
    return x, Column("y", y.values - offsets)


def _generate_badly_scaled(rng: RandomState, size: int, noise: float) -> Columns:
    area = rng.uniform(30, 200, size)
    rooms = rng.randint(1, 6, size, dtype=np.int32).astype(np.float64)
    price = 2 * area + 30 * rooms + 50 + 150 * noise * rng.randn(size)
    return Column("area", area), Column("rooms", rooms), Column("price", price)


def _generate_curve(rng: RandomState, size: int, noise: float) -> Columns:
    x = rng.uniform(-3, 3, size)
    return Column("x", x), Column("y", 2 * np.sin(1.5 * x) + 1.5 * noise * rng.randn(size))


def _generate_blobs(rng: RandomState, size: int, noise: float) -> Columns:
    labels = np.arange(size) % 2
    center = 2.0 * labels - 1
    return _add_class_noise(rng, 1.2 * center, center, labels, std=0.25 + 1.75 * noise)


def _generate_xor(rng: RandomState, size: int, noise: float) -> Columns:
    right, top = np.arange(size) % 2, np.arange(size) // 2 % 2
    return _add_class_noise(rng, 2.0 * right - 1, 2.0 * top - 1, right ^ top, std=0.15 + noise)


def _generate_moons(rng: RandomState, size: int, noise: float) -> Columns:
    labels = np.arange(size) % 2
    angle, sign = rng.uniform(0, np.pi, size), 1 - 2 * labels
    x1, x2 = sign * (np.cos(angle) - 0.5), sign * (np.sin(angle) - 0.25)
    return _add_class_noise(rng, x1, x2, labels, std=0.5 * noise)


def _generate_circles(rng: RandomState, size: int, noise: float) -> Columns:
    labels = np.arange(size) % 2
    angle, radius = rng.uniform(0, 2 * np.pi, size), 0.8 + 1.2 * labels
    x1, x2 = radius * np.cos(angle), radius * np.sin(angle)
    return _add_class_noise(rng, x1, x2, labels, std=0.9 * noise)


def _generate_spirals(rng: RandomState, size: int, noise: float) -> Columns:
    labels = np.arange(size) % 2
    arc_fraction = np.sqrt(np.linspace(0.02, 1, size))  # evenly spaced along each arm
    angle, radius = np.pi * (2.5 * arc_fraction + labels), 2.5 * arc_fraction
    x1, x2 = radius * np.cos(angle), radius * np.sin(angle)
    return _add_class_noise(rng, x1, x2, labels, std=0.5 * noise)


def _add_class_noise(
    rng: RandomState, x1: FloatArray, x2: FloatArray, labels: IndexArray, std: float
) -> Columns:
    jitter = std * rng.randn(2, len(labels))
    classes = Column("class", labels.astype(np.float64), ("A", "B"))
    return Column("x1", x1 + jitter[0]), Column("x2", x2 + jitter[1]), classes


GENERATORS: dict[str, Generator] = {
    "line": Generator(Message("A line"), "linear", _generate_line),
    "outliers": Generator(Message("A line with outliers"), "linear", _generate_outliers),
    "badly-scaled": Generator(Message("Badly scaled features"), "linear", _generate_badly_scaled),
    "curve": Generator(Message("A curve"), "mlp", _generate_curve),
    "blobs": Generator(Message("Two blobs"), "logistic", _generate_blobs),
    "xor": Generator(Message("XOR"), "mlp", _generate_xor),
    "moons": Generator(Message("Moons"), "mlp", _generate_moons),
    "circles": Generator(Message("Circles"), "mlp", _generate_circles),
    "spirals": Generator(Message("Spirals"), "mlp", _generate_spirals),
}
