"""Equality of job arguments, which may contain NumPy arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

_SEQUENCE_TYPES = (tuple, list)


def are_sequences_equal(first: Sequence[Any], second: Sequence[Any]) -> bool:
    return len(first) == len(second) and all(map(_are_equal, first, second, strict=True))


def _are_equal(first: Any, second: Any) -> bool:
    if first is second:
        return True
    if isinstance(first, _SEQUENCE_TYPES) and isinstance(second, _SEQUENCE_TYPES):
        return are_sequences_equal(first, second)
    if isinstance(first, np.ndarray) or isinstance(second, np.ndarray):
        if np.size(first) <= 4 and type(first) is type(second):  # faster than array_equal
            return bool(first.tolist() == second.tolist())
        return np.array_equal(first, second)
    return bool(first == second)
