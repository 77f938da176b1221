"""The interface of the function that a solver minimizes, and overflow-safe norms."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from gd_desktop.core.common.array_types import FloatArray, IndexArray
from gd_desktop.core.common.messages import Refusal, tr
from gd_desktop.core.formula.expression import Expr

TracedGraph = tuple[Expr, Sequence[Expr]]


class Objective(ABC):
    """A function of the vector θ. Outside its domain it returns NaN or inf; it never raises.

    The defaults describe a function without data. A flag is True only if known by construction.
    """

    variables: tuple[str, ...]
    cost: float  # microseconds per evaluation; counted, not timed, so every machine chooses alike
    row_count = 0
    is_convex = False
    is_network = False  # has hidden layers
    is_least_squares = False  # increases with a sum of squared residuals
    is_quadratic = False
    is_linear_regression = False  # the residuals are y − Xβ
    has_exact_solution = False  # `exact` is available
    is_row_compressed = False  # `cost` is independent of `row_count`

    @abstractmethod
    def evaluate(self, theta: FloatArray) -> tuple[float, FloatArray]:
        """Return f and ∇f at `theta`."""

    @abstractmethod
    def compute_values(self, points: FloatArray) -> FloatArray:
        """Return f at each row of `points`."""

    @abstractmethod
    def evaluate_many(
        self, points: FloatArray, rows: IndexArray | None = None
    ) -> tuple[FloatArray, FloatArray]:
        """Return f and ∇f at each row of `points`, on the mini-batch `rows` if given."""

    @abstractmethod
    def compute_hessian(self, theta: FloatArray) -> FloatArray: ...

    @abstractmethod
    def choose_default_start(self, seed: int = 0) -> FloatArray:
        """Return a point in the domain of f with a nonzero gradient, if there is one."""

    @abstractmethod
    def trace_graph(self, theta: Sequence[Expr]) -> TracedGraph | None:
        """Return f and ∇f as expressions in `theta`, or None if NumPy is faster than floats."""

    @abstractmethod
    def overflows(self, theta: FloatArray) -> bool:
        """Return whether a non-finite f at `theta` is due to overflow, not to its domain."""

    def compute_gradients(self, points: FloatArray) -> FloatArray:
        return self.evaluate_many(points)[1]

    def evaluate_batch(self, theta: FloatArray, rows: IndexArray) -> tuple[float, FloatArray]:
        """Return f and ∇f at `theta`, estimated from the mini-batch `rows`."""
        return self.evaluate(theta)

    def trace_row(self, theta: Sequence[Expr], x: Sequence[Expr], y: Expr) -> TracedGraph | None:
        """Return `trace_graph` for a batch of one row, whose `x` and `y` are symbols too."""
        return None

    def stack_rows(self, rows: IndexArray) -> FloatArray:
        """Return the (*x, y) of `trace_row` for each of the row indices `rows`."""
        return np.empty((len(rows), 0))

    def compute_jacobian_and_residuals(self, theta: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the QR-reduced Jacobian and residuals at `theta`. Needs `is_least_squares`."""
        raise NotImplementedError

    def compute_error_bounds(self, points: FloatArray) -> FloatArray:
        """Return bounds on the rounding error of (f, *∇f) at each row of `points`; 0 if unknown."""
        return np.zeros((*points.shape[:-1], points.shape[-1] + 1))

    def estimate_batch_cost(self, rows: int) -> float:
        """Return the microseconds of `evaluate_batch` for a batch size of `rows`."""
        return self.cost

    def estimate_point_cost(self) -> float:
        """Return the microseconds for each point of a vectorized evaluation."""
        return self.cost / 60

    def estimate_swarm_cost(self, batch_size: int) -> float:
        """Return the microseconds for each point and step of a swarm with `batch_size`."""
        return 0.01 * self.cost

    def estimate_hessian_cost(self) -> float:
        """Return the microseconds of `compute_hessian`."""
        return len(self.variables) * (self.cost + len(self.variables))

    @cached_property
    def exact(self) -> FloatArray:
        """The closed-form minimizer, in the file's units. Needs `has_exact_solution`."""
        if not self.has_exact_solution:
            raise Refusal("Only a linear regression has an exact solution.")
        return self._solve_exactly()

    def _solve_exactly(self) -> FloatArray:
        raise NotImplementedError

    @property
    def labels(self) -> tuple[str, ...]:
        """`variables` for display, with a model's intercept translated."""
        has_intercept = self.row_count and self.variables[-1] == "intercept"
        return (*self.variables[:-1], tr("intercept")) if has_intercept else self.variables

    @cached_property
    def compiled_updates(self) -> dict[Any, Any]:
        """The cache of traced optimizer updates, which is freed with the objective."""
        return {}

    def get_subsampled(self) -> Objective:
        """Return an approximation that is cheap enough for plots and trial runs."""
        return self

    def to_file_units(self, theta: FloatArray) -> FloatArray:
        """Return `theta`, which the solver sees standardized, in the units of the data file."""
        return theta

    def from_file_units(self, theta: FloatArray) -> FloatArray:
        return theta

    def to_file_value(self, value: float) -> float:
        return value

    def is_defined_at(self, theta: FloatArray) -> bool:
        with np.errstate(all="ignore"):
            value, gradient = self.evaluate(theta)
        return math.isfinite(value) and bool(np.isfinite(gradient).all())


def overflows_first(compute: Callable[[], object]) -> bool:
    """Return whether the first floating-point error in `compute()` is an overflow."""
    errors = []
    with np.errstate(all="call", under="ignore", call=lambda kind, _: errors.append(kind)):
        compute()
    return errors[:1] == ["overflow"]


def norm(vector: FloatArray) -> float:
    """Return the Euclidean norm of `vector`, without overflow, or underflow to a false 0."""
    squared = float(vector.dot(vector))
    return math.sqrt(squared) if 1e-280 < squared < 1e280 else math.hypot(*vector)


@np.errstate(over="ignore")
def norms(vectors: FloatArray) -> FloatArray:
    """Return `norm` along the last axis of `vectors`."""
    squares = np.einsum("...i,...i->...", vectors, vectors)
    is_safe = np.all((squares > 1e-280) & (squares < 1e280))
    return np.asarray(np.sqrt(squares) if is_safe else np.hypot.reduce(vectors, -1, initial=0.0))
