"""The objective of a data problem: a model's loss over a dataset."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gd_desktop.core.common.array_types import FloatArray, IndexArray
from gd_desktop.core.common.cancellation import check_cancelled
from gd_desktop.core.formula.expression import Expr
from gd_desktop.core.objectives import least_squares
from gd_desktop.core.objectives.base import Objective, TracedGraph, overflows_first
from gd_desktop.core.objectives.curvature import approximate_hessian
from gd_desktop.core.objectives.dataset import BLOCK_ROWS, Dataset
from gd_desktop.core.objectives.losses import SQUARED, Loss
from gd_desktop.core.objectives.model import Model
from gd_desktop.core.objectives.standardization import ROUNDING_TOLERANCE, FeatureTransform

SUBSAMPLE_ROW_COUNT = 2000
_BLOCK_WORK = 4_000_000  # about 2 ms between checks for cancellation, in `flops_per_row` units
_MAX_TRACED_PARAMETERS = 16  # with more, tracing costs more time than it saves in 1,000 steps

_Blocks = list[tuple[FloatArray, FloatArray]]
_LossAndGradient = tuple[Any, FloatArray]


@dataclass(eq=False)
class DataObjective(Objective):
    """The `loss` of `model` on the design matrix `x` and the standardized target `y`.

    `dataset` holds the same rows in the file's units, and `transform` maps its features to `x`.
    """

    dataset: Dataset
    transform: FeatureTransform
    model: Model
    loss: Loss
    initializer: Callable[[DataObjective, int], FloatArray]  # returns the default start for a seed
    variables: tuple[str, ...]
    x: FloatArray
    y: FloatArray
    held_out: DataObjective | None = None
    full_row_count: int = 0  # of the full dataset, if this objective is subsampled

    def __post_init__(self) -> None:
        self.row_count, self.classes = len(self.y), self.dataset.classes
        self._total_rows = self.full_row_count or self.row_count
        self.standardizer = self.transform.standardizer
        self.is_convex, self.is_network = self.model.is_linear, self.model.has_hidden_layers
        self.is_least_squares = self.loss.sample_loss is SQUARED
        self.is_linear_regression = self.model.is_linear and self.is_least_squares
        self.has_exact_solution = self.is_row_compressed = self.is_linear_regression
        self.is_quadratic = self.is_linear_regression and not self.loss.is_rooted
        self._has_analytic_hessian = self.model.is_linear and not self.loss.is_rooted
        evaluated_rows = len(self.variables) + 1 if self.is_row_compressed else self.row_count
        self.cost = self.estimate_batch_cost(evaluated_rows)
        self._default_starts: dict[int, FloatArray] = {}

    def estimate_batch_cost(self, rows: int) -> float:
        return 15 + rows * self.model.flops_per_row / 2000

    def estimate_point_cost(self) -> float:
        return 0.1 + self.cost - self.estimate_batch_cost(0)

    def estimate_swarm_cost(self, batch_size: int) -> float:
        cost = self.cost if batch_size == self.row_count else self.estimate_batch_cost(batch_size)
        return 0.1 + 8 * (cost - self.estimate_batch_cost(0))

    def estimate_hessian_cost(self) -> float:
        size, cost = len(self.variables), self.cost
        return (1 + size / 8) * cost if self._has_analytic_hessian else 4 * size * (cost - 14)

    def evaluate(self, theta: FloatArray) -> tuple[float, FloatArray]:
        value, gradient = self._compute_loss(theta, self._blocks)
        return float(value), gradient

    def evaluate_batch(self, theta: FloatArray, rows: IndexArray) -> tuple[float, FloatArray]:
        total, gradient = self._sum_losses(theta, self.x.take(rows, axis=0), self.y[rows])
        value, derivative = self.loss.reduce_total(float(total), len(rows))
        gradient *= derivative
        return float(value), gradient

    @np.errstate(all="ignore")
    def compute_values(self, points: FloatArray) -> FloatArray:
        evaluate_sum, forward = self.loss.sample_loss.evaluate_sum, self.model.forward
        totals = [
            sum(evaluate_sum(forward(group, x)[0], y)[0] for x, y in self._blocks)
            for group in self._iter_point_groups(points, len(self._blocks[0][1]))
        ]
        count = self._total_rows
        values = self.loss.reduce_total(np.concatenate(totals) * (count / self.row_count), count)[0]
        return np.reshape(values, points.shape[:-1])

    @np.errstate(all="ignore")
    def evaluate_many(
        self, points: FloatArray, rows: IndexArray | None = None
    ) -> tuple[FloatArray, FloatArray]:
        blocks = self._blocks if rows is None else [(self.x[rows], self.y[rows])]
        batch_size = None if rows is None else len(rows)
        groups = self._iter_point_groups(points, len(blocks[0][1]))
        losses = [self._compute_loss(group, blocks, batch_size) for group in groups]
        values, gradients = map(np.concatenate, zip(*losses, strict=True))
        return values.reshape(points.shape[:-1]), gradients.reshape(points.shape)

    def compute_hessian(self, theta: FloatArray) -> FloatArray:
        if not self._has_analytic_hessian:
            return approximate_hessian(self, theta)
        total = np.zeros((len(theta), len(theta)))
        for x, _ in self._blocks:
            check_cancelled()
            curvature = self.loss.sample_loss.compute_curvature(self.model.forward(theta, x)[0])
            total += np.block([[(x.T * weights) @ x for weights in row] for row in curvature])
        count = self._total_rows
        return total * float(self.loss.reduce_total(1.0, count)[1] * count / self.row_count)

    def compute_jacobian_and_residuals(self, theta: FloatArray) -> tuple[FloatArray, FloatArray]:
        return least_squares.reduce_by_qr(
            (self.model.compute_jacobian(theta, x), y - self.model.forward(theta, x)[0][0])
            for x, y in self._blocks
        )

    def trace_graph(self, theta: Sequence[Expr]) -> TracedGraph | None:
        if not self.is_linear_regression or len(theta) > _MAX_TRACED_PARAMETERS:
            return None
        value, gradient = self._compute_loss(np.array(theta, object), self._blocks, self.row_count)
        return value, list(gradient)

    def trace_row(self, theta: Sequence[Expr], x: Sequence[Expr], y: Expr) -> TracedGraph | None:
        if not self.is_linear_regression or len(theta) > 60:
            return None
        block = np.array([x], object), np.array([y], object)
        value, gradient = self._compute_loss(np.array(theta, object), [block], 1)
        return value, list(gradient)

    def stack_rows(self, rows: IndexArray) -> FloatArray:
        return np.column_stack([self.x.take(rows, axis=0), self.y.take(rows)])

    def overflows(self, theta: FloatArray) -> bool:
        return self.model.is_defined_everywhere or overflows_first(lambda: self.evaluate(theta))

    def choose_default_start(self, seed: int = 0) -> FloatArray:
        seed = seed if self.is_network else 0  # no other start is random
        if seed not in self._default_starts:
            self._default_starts[seed] = self.initializer(self, seed)
        return self._default_starts[seed].copy()

    def select_rows(self, rows: IndexArray) -> DataObjective:
        """Return the same model and scaling on the row indices `rows`."""
        dataset = replace(self.dataset, x=self.dataset.x[rows], y=self.dataset.y[rows])
        return replace(self, dataset=dataset, x=self.x[rows], y=self.y[rows], held_out=None)

    def get_subsampled(self) -> DataObjective:
        is_cheap = self.is_row_compressed or self.row_count <= SUBSAMPLE_ROW_COUNT
        return self if is_cheap else self._subsampled

    @cached_property
    def sample_rows(self) -> IndexArray:
        """The row indices used for plots and trial runs: all of them, or a fixed sample."""
        if self.row_count <= SUBSAMPLE_ROW_COUNT:
            return np.arange(self.row_count)
        # A stratified sample, since shuffling every row would block the GUI thread.
        edges = np.arange(SUBSAMPLE_ROW_COUNT + 1) * self.row_count // SUBSAMPLE_ROW_COUNT
        return np.random.RandomState(0).randint(edges[:-1], edges[1:], dtype=np.intp)

    def _solve_exactly(self) -> FloatArray:
        beta, null_space = least_squares.solve_least_squares(*self._blocks[0])
        if self.model.has_bias and abs(beta[-1]) < ROUNDING_TOLERANCE * np.abs(self.y).max():
            beta[-1] = 0.0
        if not len(null_space):
            return self.to_file_units(beta)
        if self.standardizer:
            null_space = replace(self.standardizer, y_mean=0.0).to_file_units(null_space)
        return least_squares.remove_null_component(self.to_file_units(beta), null_space)

    def transform_features(self, features: FloatArray) -> FloatArray:
        """Return the design matrix for `features`, which are in the file's units."""
        return self.transform.build_design_matrix(features)

    @np.errstate(all="ignore")
    def predict(self, theta: FloatArray, features: FloatArray) -> FloatArray:
        """Return the predicted target for `features` in the file's units, or each class's score."""
        outputs = self.model.forward(theta, self.transform_features(features))[0]
        if self.classes:
            return outputs
        predictions, scaler = outputs[..., 0, :], self.standardizer
        return predictions * scaler.y_std + scaler.y_mean if scaler else predictions

    @np.errstate(all="ignore")
    def compute_accuracy(self, theta: FloatArray) -> float:
        correct_count = 0
        for x, y in self._blocks:
            check_cancelled()
            scores = self.model.forward(theta, x)[0]
            correct_count += int(np.count_nonzero(predict_classes(scores) == y))
        return correct_count / self.row_count

    def to_file_units(self, theta: FloatArray) -> FloatArray:
        return self.standardizer.to_file_units(theta) if self.standardizer else theta

    def from_file_units(self, theta: FloatArray) -> FloatArray:
        return self.standardizer.from_file_units(theta) if self.standardizer else theta

    def to_file_value(self, value: float) -> float:
        y_std = self.standardizer.y_std if self.standardizer else 1.0
        return value * y_std * (1.0 if self.loss.is_rooted else y_std)

    @cached_property
    def _subsampled(self) -> DataObjective:
        return replace(self.select_rows(self.sample_rows), full_row_count=self.row_count)

    @cached_property
    def _blocks(self) -> _Blocks:
        spans = (slice(first, first + BLOCK_ROWS) for first in range(0, self.row_count, BLOCK_ROWS))
        blocks = [(self.x[span], self.y[span]) for span in spans]
        # A small table keeps its own rows, so that an exact fit gives exactly e = 0.
        if self.is_row_compressed and self.row_count > 8:
            return [least_squares.reduce_by_qr(blocks)]
        return blocks

    def _compute_loss(
        self, theta: FloatArray, blocks: _Blocks, batch_size: int | None = None
    ) -> _LossAndGradient:
        """Return the loss and gradient on `blocks`: `batch_size` rows, or the dataset if None."""
        total, gradient = self._sum_losses(theta, *blocks[0])
        for x, y in blocks[1:]:
            check_cancelled()
            block_total, block_gradient = self._sum_losses(theta, x, y)
            total, gradient = total + block_total, gradient + block_gradient
        if batch_size is None and self.full_row_count:
            weight = self.full_row_count / self.row_count
            total, gradient = total * weight, gradient * weight
        value, derivative = self.loss.reduce_total(total, batch_size or self._total_rows)
        return value, (gradient.T * derivative).T

    def _sum_losses(self, theta: FloatArray, x: FloatArray, y: FloatArray) -> _LossAndGradient:
        outputs, backward = self.model.forward(theta, x)
        total, delta = self.loss.sample_loss.evaluate_sum(outputs, y)
        return total, backward(delta)

    def _iter_point_groups(self, points: FloatArray, rows: int) -> Iterator[FloatArray]:
        point_rows = points.reshape(-1, points.shape[-1])
        size = max(1, _BLOCK_WORK // (rows * self.model.flops_per_row))
        for first in range(0, max(1, len(point_rows)), size):
            check_cancelled()
            yield point_rows[first : first + size]


def predict_classes(scores: FloatArray) -> IndexArray:
    """Return the argmax of each column of `scores`. A single row scores the second class."""
    return np.asarray((scores[0] > 0).astype(np.intp) if len(scores) == 1 else scores.argmax(0))
