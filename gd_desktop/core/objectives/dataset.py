"""The features and target that a model is fitted to."""

from dataclasses import dataclass

from gd_desktop.core.common.array_types import FloatArray

BLOCK_ROWS = 8192  # fits the CPU cache, and lets a long computation be cancelled


@dataclass(frozen=True, eq=False)
class Dataset:
    """Complete, finite rows: `x` has a column per feature, and `y` is the target.

    A text target has its sorted labels in `classes`, and `y` holds their indices.
    """

    x: FloatArray
    y: FloatArray
    features: tuple[str, ...]
    target: str
    classes: tuple[str, ...] = ()
