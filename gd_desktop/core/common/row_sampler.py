"""Seeded orders of rows. NumPy promises to keep RandomState's stream, so saved runs repeat."""

from functools import lru_cache

import numpy as np

from gd_desktop.core.common.array_types import IndexArray

MAX_PERMUTED_ROWS = 100_000
"""More rows are sorted by random keys, since `permutation` holds the GIL and blocks the GUI."""
SORT_KEY_BITS = 40


class RowSampler:
    def __init__(self, row_count: int) -> None:
        self._row_count = row_count
        self._rng: np.random.RandomState | None = None

    def permute_rows(self, seed: int | tuple[int, ...]) -> IndexArray:
        if self._row_count > MAX_PERMUTED_ROWS:
            return _sort_by_random_keys(self._row_count, seed)
        self._rng = self._rng or np.random.RandomState(0)
        self._rng.seed(seed)  # far cheaper than a new stream
        return self._rng.permutation(self._row_count)


@lru_cache(maxsize=2)  # every run and every trial lr begins with the same order
def _sort_by_random_keys(row_count: int, seed: int | tuple[int, ...]) -> IndexArray:
    keys = np.random.RandomState(seed).randint(2**SORT_KEY_BITS, size=row_count, dtype=np.int64)
    # A stable argsort, several times faster: each row's index is its key's remainder.
    return np.sort(keys * row_count + np.arange(row_count)) % row_count
