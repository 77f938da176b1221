"""The lr and rows of every update. Both depend only on its index, so any can be replayed."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gd_desktop.core.common.array_types import FloatArray, IndexArray
from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.common.row_sampler import RowSampler
from gd_desktop.core.solver.config import MAX_STEPS, RunConfig, SolverConfig
from gd_desktop.core.solver.lr_schedules import parse_schedule


@dataclass(frozen=True)
class ScheduleSegment:
    """Updates from `first_step` on that share an lr and a batch size."""

    first_step: int
    lr: float
    batch_size: int
    row_offset: int
    """The number of rows read before `first_step`."""


class StepSchedule:
    def __init__(self, run_config: RunConfig, solver_config: SolverConfig, row_count: int) -> None:
        assert run_config.lr is not None
        self.row_count = rows = max(row_count, 1)
        self._solver_config, self._lr_factor = solver_config, parse_schedule(run_config.schedule)
        self._get_row_order = lru_cache(maxsize=2)(self._compute_row_order)
        self._row_sampler = RowSampler(rows)
        batch = run_config.batch or run_config.optimizer.default_batch_size or rows
        self.segments = [ScheduleSegment(0, run_config.lr, min(batch, rows), 0)]
        for change in sorted(run_config.changes, key=lambda change: change.step):
            last = self.segments[-1]
            batch = min(change.batch or last.batch_size, rows)
            offset = self._count_rows_read(last, change.step)
            if batch == rows:  # a full batch is an epoch of its own
                offset += -offset % rows
            self.segments.append(ScheduleSegment(change.step, change.lr or last.lr, batch, offset))
        self._first_steps = [segment.first_step for segment in self.segments]
        self.is_stochastic = any(segment.batch_size < rows for segment in self.segments)
        epochs = solver_config.epochs
        self.step_limit = solver_config.steps if epochs is None else self._count_steps(epochs)

    def get_segment(self, step: int) -> ScheduleSegment:
        return self.segments[bisect_right(self._first_steps, step) - 1]

    def is_full_batch(self, step: int) -> bool:
        return self.get_segment(step).batch_size == self.row_count

    def get_next_boundary(self, step: int) -> int:
        return next((first for first in self._first_steps if first > step), MAX_STEPS + 1)

    def compute_lrs(self, first: int, last: int) -> FloatArray:
        """Return the lr of each update in [`first`, `last`), which lie in one `ScheduleSegment`."""
        return self.get_segment(first).lr * self._lr_factor(np.arange(first, last), self.step_limit)

    def count_rows_seen(self, steps: IndexArray) -> IndexArray:
        """Return the number of rows read before each of `steps`. An epoch reads `row_count`."""
        offset = self._count_rows_read(self.segments[0], steps)
        for segment in self.segments[1:]:
            is_reached = steps >= segment.first_step
            offset = np.where(is_reached, self._count_rows_read(segment, steps), offset)
        return offset

    def get_row_indices(self, first: int, last: int) -> IndexArray:
        """Return the row indices that the updates in [`first`, `last`) read, in order."""
        segment, rows = self.get_segment(first), self.row_count
        begin, end = (self._count_rows_read(segment, int(step)) for step in (first, last))
        slices = [
            self._get_row_order(epoch)[max(begin - epoch * rows, 0) : end - epoch * rows]
            for epoch in range(begin // rows, (end - 1) // rows + 1)
        ]
        return np.concatenate(slices)

    def get_batch_offsets(self, first: int, last: int) -> tuple[IndexArray, list[int]]:
        """Return `get_row_indices(first, last)`, and the offsets of the batch boundaries in it."""
        offsets = self._count_rows_read(self.get_segment(first), np.arange(first, last + 1))
        return self.get_row_indices(first, last), (offsets - offsets[0]).tolist()

    def get_batch(self, step: int) -> IndexArray | None:
        """Return the row indices of the update at `step`, or None for a full batch."""
        return None if self.is_full_batch(step) else self.get_row_indices(step, step + 1)

    def _count_rows_read[Steps: (int, IndexArray)](
        self, segment: ScheduleSegment, step: Steps
    ) -> Steps:
        rows, batch = self.row_count, segment.batch_size
        remaining_rows = -segment.row_offset % rows  # of an epoch that the change interrupted
        step_count, remaining_steps = step - segment.first_step, -(-remaining_rows // batch)
        epochs, batches = divmod(step_count - remaining_steps, -(-rows // batch))
        rows_read = remaining_rows + epochs * rows + batches * batch
        return (
            segment.row_offset
            + (step_count < remaining_steps) * step_count * batch
            + (step_count >= remaining_steps) * rows_read
        )

    def _count_steps(self, epochs: int) -> int:
        steps = bisect_left(
            range(MAX_STEPS + 1),
            epochs * self.row_count,
            key=lambda step: self._count_rows_read(self.get_segment(step), step),
        )
        if steps > MAX_STEPS:
            raise Refusal(
                "{epochs:,} epochs at this batch size pass the limit of {max_steps:,} steps.",
                epochs=epochs,
                max_steps=MAX_STEPS,
            )
        return steps

    def _compute_row_order(self, epoch: int) -> IndexArray:
        if not self._solver_config.shuffle:
            return np.arange(self.row_count)
        return self._row_sampler.permute_rows((self._solver_config.seed, epoch))
