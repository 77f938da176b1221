"""Converts a dataset's rows to scatter points, and selects the plot's two axes."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

import numpy as np

from gd_desktop.core.common.array_types import FloatArray, IndexArray
from gd_desktop.core.common.messages import tr
from gd_desktop.core.objectives.data_objective import DataObjective
from gd_desktop.core.objectives.model_factory import split_rows
from gd_desktop.document.model.evaluation import PreparedProblem
from gd_desktop.document.model.problem import DataProblem

_RUG_DEPTH = 0.25  # the extent of the rug plots below probability 0


class ScatterKind(Enum):
    CURVE = auto()
    """The target against the one feature."""
    PARITY = auto()
    """Predicted against actual."""
    PROBABILITIES = auto()
    """Each class's probability against the one feature."""
    REGIONS = auto()
    """The predicted class over two features."""


@dataclass(frozen=True, eq=False)
class ScatterData:
    """The rows that are drawn, in the file's units. `rows` holds their indices in the table."""

    data: DataProblem
    fit: DataObjective
    axes: tuple[int, int]
    x: FloatArray
    y: FloatArray
    rows: IndexArray
    is_held_out: np.ndarray
    means: FloatArray
    total_row_count: int

    @property
    def kind(self) -> ScatterKind:
        if len(self.fit.dataset.features) == 1:
            return ScatterKind.PROBABILITIES if self.fit.classes else ScatterKind.CURVE
        return ScatterKind.REGIONS if self.fit.classes else ScatterKind.PARITY

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that a point's position sets: the x-axis, then the y-axis."""
        features, target = self.fit.dataset.features, self.fit.dataset.target
        if self.kind is ScatterKind.REGIONS:
            return features[self.axes[0]], features[self.axes[1]]
        if self.kind is ScatterKind.CURVE:
            return features[0], target
        return features if self.kind is ScatterKind.PROBABILITIES else ()

    @property
    def titles(self) -> tuple[str, ...]:
        target, classes = self.fit.dataset.target, self.fit.classes
        if self.kind is ScatterKind.PARITY:
            return tr("actual {name}", name=target), tr("predicted {name}", name=target)
        if self.kind is ScatterKind.PROBABILITIES and len(classes) == 2:
            return *self.columns, tr("probability of {name}", name=classes[1])
        return (*self.columns, tr("probability"))[:2]

    def project_rows(self, x: FloatArray, y: FloatArray, theta: FloatArray) -> FloatArray:
        """Return the plot coordinates of the rows with features `x` and targets `y`."""
        if self.kind is ScatterKind.REGIONS:
            return x[:, self.axes]
        if self.kind is ScatterKind.PARITY:
            return np.column_stack([y, self.fit.predict(theta, x)])
        if (count := len(self.fit.classes)) > 2:  # one rug per class, below the curves
            y = -_RUG_DEPTH * (y + 1) / count
        return np.column_stack([x[:, 0], y])


@lru_cache(maxsize=2)
def build_scatter_data(
    prepared_problem: PreparedProblem, data: DataProblem, axes: tuple[int, int] | None
) -> ScatterData:
    fit, selection = prepared_problem.fit, prepared_problem.selection
    assert fit and selection
    parts = [fit, fit.held_out] if fit.held_out else [fit]
    row_count = len(selection.rows)
    splits = zip(parts, split_rows(row_count, data.model.held_out), strict=False)
    rows = np.concatenate([selection.rows[split][part.sample_rows] for part, split in splits])
    x = np.concatenate([part.dataset.x[part.sample_rows] for part in parts])
    y = np.concatenate([part.dataset.y[part.sample_rows] for part in parts])
    is_held_out = np.arange(len(y)) >= len(fit.sample_rows)
    means = fit.dataset.x.mean(axis=0) if fit.classes else np.zeros(x.shape[1])
    axes = axes or (_select_discriminative_axes(x, y) if fit.classes and x.shape[1] > 2 else (0, 1))
    return ScatterData(data, fit, axes, x, y, rows, is_held_out, means, row_count)


def _select_discriminative_axes(x: FloatArray, classes: FloatArray) -> tuple[int, int]:
    """Return the two columns of `x` with the lowest ratio of within-class to total variance."""
    groups = [x[classes == label] for label in np.unique(classes)]
    ratios = sum(len(group) * group.var(axis=0) for group in groups) / x.var(axis=0)
    x_axis, y_axis = sorted(np.argsort(ratios, kind="stable")[:2].tolist())
    return x_axis, y_axis
