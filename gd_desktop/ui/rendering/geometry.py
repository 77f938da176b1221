"""Decimates and clips line segments for Qt. Segments have shape (n, 2, 2), in pixels."""

import numpy as np

from gd_desktop.core.common.array_types import FloatArray, IndexArray

# The first 1500 rows, then rows 0.15% apart: about a pixel on a step axis.
_DECIMATED_ROWS = np.concatenate([np.arange(1500), np.geomspace(1500, 2e7, 6400).astype(np.intp)])


def decimate_rows(row_count: int) -> IndexArray:
    """Return the indices of up to 8000 of `row_count` rows to draw, including the last."""
    return np.append(_DECIMATED_ROWS[: _DECIMATED_ROWS.searchsorted(row_count - 1)], row_count - 1)


def build_segments(points: FloatArray) -> FloatArray:
    """Return the segments joining `points`, merging consecutive points in one 2-pixel cell."""
    if len(points) > 50:
        cells = np.floor(points / 2)
        is_kept = np.ones(len(points), dtype=bool)
        is_kept[1:-1] = (cells[1:-1, 0] != cells[:-2, 0]) | (cells[1:-1, 1] != cells[:-2, 1])
        points = points[is_kept]
    return np.stack([points[:-1], points[1:]], axis=1)


def clip_segments(
    segments: FloatArray, width: float, height: float, margin: float = 8
) -> FloatArray:
    """Return the finite `segments`, clipped to `width` × `height` if they could overflow in Qt."""
    if not (is_finite := np.isfinite(segments)).all():
        segments = segments[is_finite.reshape(-1, 4).all(axis=1)]
    if not len(segments) or (segments.min() >= -1e3 and segments.max() <= 1e4):
        return segments
    # Liang–Barsky, from the nearer endpoint: rounding at the far one would shift the visible part.
    is_reversed = np.abs(segments[:, 0]).max(axis=1) > np.abs(segments[:, 1]).max(axis=1)
    segments = np.where(is_reversed[:, None, None], segments[:, ::-1], segments)
    start, delta = segments[:, 0], segments[:, 1] - segments[:, 0]
    bounds = np.array([[-margin, -margin], [width + margin, height + margin]])
    crossings = (bounds[:, None] - start) / np.where(delta == 0, 1e-300, delta)
    t_enter = np.maximum(crossings.min(axis=0).max(axis=1), 0)
    t_exit = np.minimum(crossings.max(axis=0).min(axis=1), 1)
    t_range = np.stack([t_enter, t_exit], axis=1)[:, :, None]
    return np.asarray((start[:, None] + t_range * delta[:, None])[t_enter <= t_exit])


def deduplicate_segments(segments: FloatArray) -> FloatArray:
    """Return `segments` without pixel-level duplicates, of which an oscillating run has many."""
    keys = np.round(segments.reshape(-1, 4)).astype(np.int16).view(np.int64).ravel()
    return segments[np.sort(np.unique(keys, return_index=True)[1])]


def sum_lengths(segments: FloatArray) -> float:
    """Return the total Manhattan length of `segments`."""
    return float(np.abs(segments[:, 1] - segments[:, 0]).sum())


def build_arrow_segments(tails: FloatArray, tips: FloatArray, head_length: float) -> FloatArray:
    """Return a shaft and two head segments for each arrow from `tails` to `tips`."""
    delta = tips - tails
    lengths = np.hypot(delta[:, 0], delta[:, 1])[:, None]
    backward = -delta / lengths * np.minimum(head_length, 0.55 * lengths)
    sideways = 0.45 * backward[:, ::-1] * [1, -1]
    ends = np.concatenate([tails, tips + backward + sideways, tips + backward - sideways])
    return np.stack([ends, np.tile(tips, (3, 1))], axis=1)
