"""Linear least squares: QR reduction of the rows, and the pseudo-inverse solution."""

from collections.abc import Iterable

import numpy as np

from gd_desktop.core.common.array_types import FloatArray
from gd_desktop.core.common.cancellation import check_cancelled


def reduce_by_qr(blocks: Iterable[tuple[FloatArray, FloatArray]]) -> tuple[FloatArray, FloatArray]:
    """Return at most p + 1 rows (X, y) with the same eᵀe as all `blocks`, for every β.

    They are R from a QR factorization of [X y]. Unlike XᵀX, it is accurate near a perfect fit.
    """
    triangle: FloatArray | None = None
    for x, y in blocks:
        check_cancelled()
        rows = np.column_stack([x, y])
        stacked = rows if triangle is None else np.vstack([triangle, rows])
        triangle = np.asarray(np.linalg.qr(stacked, mode="r"))
    assert triangle is not None
    return np.ascontiguousarray(triangle[:, :-1]), np.ascontiguousarray(triangle[:, -1])


def solve_least_squares(x: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return one β that minimizes eᵀe, and a basis of the null space of `x` as rows."""
    left, singular_values, right, norms = _decompose(x)
    rank = len(singular_values)
    beta = right[:rank].T @ (left[:, :rank].T @ y / singular_values)
    null_space = np.where(np.abs(right[rank:]) > 1e-13, right[rank:], 0.0)
    return beta / norms, null_space / norms


def compute_null_space(x: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return orthonormal rows that span the null space of `x` / norms, and the column norms."""
    _, singular_values, right, norms = _decompose(x)
    return right[len(singular_values) :], norms


def _decompose(x: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
    """Return U, the nonzero singular values and Vᵀ of `x` / norms, and the column norms."""
    norms = np.asarray(np.hypot.reduce(x, axis=0, initial=0.0))
    norms[norms == 0] = 1.0
    left, singular_values, right = np.linalg.svd(x / norms)  # the rank is independent of units
    return left, singular_values[singular_values > 1e-12 * singular_values[0]], right, norms


def remove_null_component(beta: FloatArray, null_space: FloatArray) -> FloatArray:
    """Return `beta` without its component in the span of the rows of `null_space`."""
    basis = np.linalg.qr(null_space.T)[0]
    return np.asarray(beta - basis @ (basis.T @ beta))
