"""Clustering of the final points of many runs."""

import numpy as np

from gd_desktop.core.common.array_types import BoolArray, FloatArray, IndexArray
from gd_desktop.core.common.cancellation import check_cancelled
from gd_desktop.core.objectives.curvature import CriticalPointType, classify_critical_point
from gd_desktop.core.solver.loop import Solver
from gd_desktop.core.solver.stability import compute_newton_step

MAX_ENDS = 256  # bounds the work where the minima form a continuum
_CLUSTER_RADIUS = 0.015  # as a fraction of the starts' extent: a few pixels of the plot
_MAX_UNCONVERGED_CLUSTERS = 16  # each unconverged cluster costs several Hessians


def cluster_endpoints(
    solver: Solver,
    points: FloatArray,
    converged: BoolArray,
    extent: FloatArray,
    known_ends: FloatArray,
) -> tuple[FloatArray, IndexArray]:
    """Return the cluster centers, `known_ends` first, and the cluster of each of `points` or −1.

    A run that fluctuates near an optimum, as SGD does, counts as ending there.
    """
    radius = _CLUSTER_RADIUS * np.where(extent > 0, extent, extent.max() or 1.0)
    # Points are binned into grid cells, which are far fewer.
    cells = np.round(np.clip(points / radius * 4, -1e12, 1e12))
    keys = cells @ np.random.RandomState(0).uniform(1, 2, size=cells.shape[1:]) + 0.123 * converged
    _, first_indices, cell_indices, counts = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    centers, is_converged = points[first_indices], converged[first_indices]
    labels = np.full(len(centers), -1, dtype=np.intp)
    is_pending = np.ones(len(centers), dtype=bool)
    ends: list[FloatArray] = []

    def select_neighbors(point: FloatArray) -> BoolArray:
        check_cancelled()
        return np.asarray((np.abs(centers - point) <= radius).all(axis=1))

    def add_end(end: FloatArray) -> None:
        members = select_neighbors(end)
        labels[members & (labels < 0)], is_pending[members] = len(ends), False
        ends.append(end)

    for end in known_ends:
        add_end(end)
    while len(ends) < MAX_ENDS and (is_pending & is_converged).any():
        add_end(centers[np.argmax(counts * (is_pending & is_converged))])
    for _ in range(_MAX_UNCONVERGED_CLUSTERS):
        if len(ends) >= MAX_ENDS or not is_pending.any():
            break
        center = centers[np.argmax(counts * is_pending)]
        optimum = _find_nearby_optimum(solver, center, radius)
        if optimum is not None and not any((abs(optimum - end) <= radius).all() for end in ends):
            add_end(optimum)
        is_pending &= ~select_neighbors(center)

    end_array = np.reshape(ends, (len(ends), points.shape[1]))
    sort_order = np.lexsort(np.round(end_array[len(known_ends) :] / radius).T[::-1])
    order = np.concatenate([np.arange(len(known_ends)), len(known_ends) + sort_order])
    new_labels = np.append(np.argsort(order), -1)
    return end_array[order], new_labels[labels][cell_indices]


def _find_nearby_optimum(
    solver: Solver, center: FloatArray, radius: FloatArray
) -> FloatArray | None:
    objective, point = solver.objective.get_subsampled(), center
    for _ in range(4):
        point = point + compute_newton_step(objective, point)
        if not (np.abs(point - center) <= radius).all():
            return None
    ascend = solver.solver_config.ascend
    expected_type = CriticalPointType.MAXIMUM if ascend else CriticalPointType.MINIMUM
    return point if classify_critical_point(objective, point) is expected_type else None
