"""One document's undo and redo stacks, which hold immutable experiments."""

from collections import deque

from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.tables.table import Table

MAX_UNDO_STEPS = 200
MAX_UNDO_BYTES = 256_000_000
"""Bounds the columns that only the undo stack references: 16 columns at the row limit."""


class UndoStack:
    def __init__(self, current: Experiment) -> None:
        self.current = current
        self.undo_states: deque[Experiment] = deque(maxlen=MAX_UNDO_STEPS)
        self._redo_states: list[Experiment] = []
        self._merge_key: object = None

    def record(self, experiment: Experiment, merge_key: object = None) -> None:
        """Make `experiment` the current state. A change of view alone adds no undo step.

        Consecutive edits with the same `merge_key`, such as one drag, form one undo step, or none
        if they return to the state before the gesture.
        """
        previous, self.current = self.current, experiment
        if experiment.equals_ignoring_view(previous):
            return
        if merge_key is None or merge_key != self._merge_key:
            self.undo_states.append(previous)
        elif experiment.equals_ignoring_view(self.undo_states[-1]):
            self.undo_states.pop()
            merge_key = None
        self._redo_states.clear()
        self._merge_key = merge_key
        if _get_table(experiment) is not _get_table(previous):
            self._enforce_memory_budget()

    def end_merge(self) -> None:
        self._merge_key = None

    def undo(self) -> None:
        if self.undo_states:
            self._redo_states.append(self.current)
            self.current, self._merge_key = self.undo_states.pop(), None

    def redo(self) -> None:
        if self._redo_states:
            self.undo_states.append(self.current)
            self.current, self._merge_key = self._redo_states.pop(), None

    def _enforce_memory_budget(self) -> None:
        """Drop the oldest undo steps beyond `MAX_UNDO_BYTES`. The latest step is always kept."""
        counted_arrays = set(_get_array_sizes(self.current))
        total_bytes = 0
        for step_count, experiment in enumerate(reversed(self.undo_states)):
            sizes = _get_array_sizes(experiment)
            total_bytes += sum(sizes[array_id] for array_id in sizes.keys() - counted_arrays)
            counted_arrays.update(sizes)
            if total_bytes > MAX_UNDO_BYTES:
                while len(self.undo_states) > max(step_count, 1):
                    self.undo_states.popleft()
                return


def _get_table(experiment: Experiment) -> Table | None:
    return experiment.data.table if experiment.data else None


def _get_array_sizes(experiment: Experiment) -> dict[int, int]:
    """Return the size in bytes of each column array of `experiment`, keyed by the array's id."""
    columns = experiment.data.table.columns if experiment.data else ()
    return {id(column.values): column.values.nbytes for column in columns}
