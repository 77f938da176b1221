"""Two ways to compute an update from one rule and objective: on arrays, or on Python floats.

`update(state, lr, t, batch)` returns (f, ‖∇f‖, θ…) at the current point, and the next state.
"""

import math
import struct
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import chain, pairwise, repeat
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from gd_desktop.core.common.array_types import FloatArray, IndexArray
from gd_desktop.core.formula.codegen import compile_floats
from gd_desktop.core.formula.expression import Expr, apply_op, fold_graph, make_symbol, to_expr
from gd_desktop.core.objectives.base import Objective, norm
from gd_desktop.core.optimizers import OptimizerSpec
from gd_desktop.core.optimizers.base import UpdateIntermediates
from gd_desktop.core.optimizers.oracle import ObjectiveOracle
from gd_desktop.core.solver.step_schedule import StepSchedule

Update = Callable[[Any, float, int, Any], tuple[Any, Any]]
_INPUTS = ("theta", "g", "lr", "t", "f", "oracle")


class SolverState(NamedTuple):
    """The solver state: the parameters and the optimizer's state variables."""

    theta: FloatArray
    optimizer_state: Mapping[str, Any]

    def with_update(self, parts: UpdateIntermediates) -> SolverState:
        """Return the next state, from the rule's intermediates `parts`."""
        names = self.optimizer_state
        return SolverState(parts["theta"], names and {name: parts[name] for name in names})

    def equals(self, other: SolverState) -> bool:
        return bool((self.theta == other.theta).all()) and all(
            np.array_equal(value, other.optimizer_state[name])
            for name, value in self.optimizer_state.items()
        )


class ArrayStepper:
    """Computes updates on NumPy arrays, for any optimizer and objective."""

    def __init__(
        self,
        objective: Objective,
        optimizer: OptimizerSpec,
        hyperparameters: Mapping[str, float],
        sign: float,
        detects_fixed_point: bool = False,
    ) -> None:
        """With `detects_fixed_point`, an update that changes nothing returns its input object."""
        self.objective, self.optimizer, self.sign = objective, optimizer, sign
        self.detects_fixed_point = detects_fixed_point
        self.oracle = ObjectiveOracle(objective, sign)
        self.trials_before_last_update = 0
        rule = optimizer.rule
        self._rule = partial(rule, **hyperparameters) if hyperparameters else rule
        self._select_inputs = itemgetter(*map(_INPUTS.index, optimizer.inputs))

    def estimate_cost(self, batch: int) -> float:
        objective = self.objective
        evaluation_cost = objective.cost
        if batch < objective.row_count:
            evaluation_cost = objective.estimate_batch_cost(batch)
        if self.optimizer.elementwise:
            return 8 + evaluation_cost
        return 30 + evaluation_cost * (4 + self.optimizer.builds_matrix * len(objective.variables))

    def evaluate(self, theta: FloatArray, rows: IndexArray | None) -> tuple[float, FloatArray]:
        if rows is None:
            return self.objective.evaluate(theta)
        return self.objective.evaluate_batch(theta, rows)

    def compute_intermediates(
        self, state: SolverState, value: float, gradient: FloatArray, lr: float, t: int
    ) -> UpdateIntermediates:
        g = gradient if self.sign > 0 else -gradient
        inputs = self._select_inputs((state.theta, g, lr, t, self.sign * value, self.oracle))
        return self._rule(*inputs, **state.optimizer_state)

    def update(
        self, state: SolverState, lr: float, t: int, rows: IndexArray | None
    ) -> tuple[Any, SolverState]:
        self.trials_before_last_update = self.oracle.evaluation_count
        value, gradient = self.evaluate(state.theta, rows)
        row = (value, norm(gradient), state.theta)
        if not (math.isfinite(value) and math.isfinite(row[1])):
            return row, state
        next_state = state.with_update(self.compute_intermediates(state, value, gradient, lr, t))
        return row, state if self.detects_fixed_point and next_state.equals(state) else next_state

    def iter_batches(self, step_schedule: StepSchedule, first: int, last: int) -> Iterable[Any]:
        if step_schedule.is_full_batch(first):
            return repeat(None)
        rows, offsets = step_schedule.get_batch_offsets(first, last)
        return [rows[begin:end] for begin, end in pairwise(offsets)]

    def pack_state(self, state: SolverState) -> Any:
        return state

    def unpack_state(self, state: SolverState) -> SolverState:
        return state

    @staticmethod
    def pack_row(*row: Any) -> Any:
        return row

    def build_table(self, records: list[Any]) -> FloatArray:
        return np.column_stack([np.array(column) for column in zip(*records, strict=True)])


class FloatStepper:
    """The objective and an elementwise rule, traced into one straight-line function.

    With few variables NumPy's call overhead outweighs the arithmetic, and this is many times
    faster. The state is flat: θ, and then each state variable.
    """

    def __init__(
        self, objective: Objective, optimizer: OptimizerSpec, update: Update, is_single_row: bool
    ) -> None:
        self.objective, self.optimizer = objective, optimizer
        self.update, self.is_single_row = update, is_single_row
        self.size = len(objective.variables)
        # Packed as bytes, since thousands of live float objects slow down allocation.
        self.pack_row = struct.Struct(f"{self.size + 2}d").pack

    def estimate_cost(self, batch: int) -> float:
        objective_cost = 0.3 * self.size if self.objective.row_count else self.objective.cost
        if self.is_single_row:
            objective_cost = 0.4 + 0.1 * self.size
        return objective_cost + 0.1 * self.size * (1 + 4 * len(self.optimizer.initial_state))

    def iter_batches(self, schedule: StepSchedule, first: int, last: int) -> Iterable[Any]:
        if not self.is_single_row:
            return repeat(None)
        rows = schedule.get_row_indices(first, last)
        table = self.objective.stack_rows(rows)
        return struct.iter_unpack(f"{table.shape[1]}d", np.ascontiguousarray(table, float).data)

    def pack_state(self, state: SolverState) -> Any:
        table = np.empty((1 + len(state.optimizer_state), self.size))
        for index, vector in enumerate([state.theta, *state.optimizer_state.values()]):
            table[index] = vector
        return tuple(table.ravel().tolist())

    def unpack_state(self, state: Any) -> SolverState:
        theta, *vectors = np.array(state).reshape(-1, self.size)
        return SolverState(theta, dict(zip(self.optimizer.initial_state, vectors, strict=True)))

    def build_table(self, records: list[Any]) -> FloatArray:
        return np.frombuffer(b"".join(records)).reshape(-1, self.size + 2)


def trace_stepper(
    objective: Objective,
    optimizer: OptimizerSpec,
    hyperparameters: Mapping[str, float],
    sign: float,
    batch: int,
) -> FloatStepper | None:
    """Return the traced stepper, or None if the rule, objective or `batch` cannot be traced."""
    is_single_row = batch < objective.row_count
    if not optimizer.elementwise or (is_single_row and batch > 1):
        return None
    cache = objective.compiled_updates
    key = (optimizer, tuple(hyperparameters.items()), sign, is_single_row)
    if key not in cache:
        if len(cache) > 32:
            cache.clear()
        cache[key] = _trace_update(objective, optimizer, hyperparameters, sign, is_single_row)
    update = cache[key]
    return FloatStepper(objective, optimizer, update, is_single_row) if update else None


def _trace_update(
    objective: Objective,
    optimizer: OptimizerSpec,
    hyperparameters: Mapping[str, float],
    sign: float,
    is_single_row: bool,
) -> Update | None:
    def create_symbols(name: str) -> list[Expr]:
        return [make_symbol(f"{name} {index}") for index in range(len(objective.variables))]

    theta, x = create_symbols("theta"), create_symbols("x")
    y, lr, t = map(make_symbol, ("y", "lr", "t"))
    traced = objective.trace_row(theta, x, y) if is_single_row else objective.trace_graph(theta)
    if traced is None:
        return None
    value, gradient = traced
    optimizer_state = {name: create_symbols(name) for name in optimizer.initial_state}
    parts = [
        optimizer.apply_rule(
            hyperparameters,
            {name: symbols[index] for name, symbols in optimizer_state.items()},
            theta=theta[index],
            g=derivative if sign > 0 else -derivative,
            lr=lr,
            t=t,
        )
        for index, derivative in enumerate(gradient)
    ]
    state = tuple(node.name for node in chain(theta, *optimizer_state.values()))
    next_state = tuple(
        to_expr(part[name]) for name in ("theta", *optimizer_state) for part in parts
    )
    if is_single_row:
        next_state = _multiply_by_row_last(next_state, x)
    batch = tuple(node.name for node in (*x, y)) if is_single_row else "batch"
    # One row's gradient never stops a run, so its norm is not computed.
    row = (value, to_expr(0.0) if is_single_row else apply_op("hypot", *gradient), *theta)
    return compile_floats([row, next_state], [state, "lr", "t", batch])


def _multiply_by_row_last(results: tuple[Expr, ...], row: list[Expr]) -> tuple[Expr, ...]:
    """Return `results` with lr·(e·xᵢ) regrouped as (lr·e)·xᵢ, so that weights share lr·e."""

    def regroup(node: Expr, args: list[Expr]) -> Expr:
        if node.op == "mul":
            for factor, product in (args, args[::-1]):
                if not factor.args and product.op == "mul" and product.args[1] in row:
                    return factor * product.args[0] * product.args[1]
        return Expr(node.op, tuple(args)) if args else node

    regrouped = fold_graph(results, regroup)
    return tuple(regrouped[result] for result in results)
