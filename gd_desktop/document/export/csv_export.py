"""Every step of every run, as CSV."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np

from gd_desktop.core.common.array_types import FloatArray, IndexArray
from gd_desktop.core.common.cancellation import check_cancelled
from gd_desktop.core.common.messages import Refusal, tr
from gd_desktop.core.objectives.base import norms
from gd_desktop.core.solver.loop import Solver
from gd_desktop.core.solver.result import RunResult
from gd_desktop.document.io.atomic_write import write_atomically
from gd_desktop.document.model.evaluation import ExperimentResult

# Bounds steps × variables, summed over the runs, and so the file to about 1 GB. The longest
# two-variable run, 10,000,000 steps, is within it.
MAX_PARAMETER_VALUES = 25_000_000
_MAX_LOSS_MICROSECONDS = 5e6  # bounds the time to compute the full loss at every mini-batch step
# A spreadsheet in another locale may begin a cell after a semicolon, a tab or a line break too.
_FORMULA = re.compile(r"(^|[,;\t\r\n])(?=[\s\"]*[-=+@－＝＋＠])")


@np.errstate(all="ignore")
def write_steps(result: ExperimentResult, path: Path) -> None:
    """Write one row for each step of each run in `result` to `path`, one block at a time."""
    row_count, variables = sum(run.steps + 1 for run in result.runs), result.objective.variables
    if row_count * len(variables) > MAX_PARAMETER_VALUES:
        raise Refusal(
            "A CSV export holds at most {limit:,} parameter values, and this one would hold "
            "{row_count:,} rows of {variable_count:,}. Use fewer steps or runs.",
            limit=MAX_PARAMETER_VALUES,
            row_count=row_count,
            variable_count=len(variables),
        )
    headings = [tr("run"), tr("method"), tr("step"), "lr", *variables, "f", "‖∇f‖"]
    if any(run.solver.step_schedule.is_stochastic for run in result.runs):
        headings.append(tr("f on the batch"))
    header = io.StringIO()
    csv.writer(header).writerow(_FORMULA.sub(r"\1'", heading) for heading in headings)
    rows_written = 0
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        file.write(header.getvalue().encode("utf-8-sig"))  # without the BOM, Excel misreads Hangul
        for number, run in enumerate(result.runs, start=1):
            for steps, table in _iter_blocks(run):
                prefix = f"{number},{run.solver.optimizer.name},".encode()
                file.write(_format_lines(prefix, steps, table[:, : len(headings) - 3]))
                rows_written += len(steps)
                check_cancelled(rows_written / row_count)


def _format_lines(prefix: bytes, steps: IndexArray, table: FloatArray) -> bytes:
    """Return a CSV line, starting with `prefix`, for each of `steps` and its row of `table`."""
    # JSON prints exact floats ten times as fast as `repr`, and null for one that is not finite.
    rows = msgspec.json.encode(list(zip(steps.tolist(), *table.T.tolist(), strict=True)))
    return prefix + rows[2:-2].replace(b"null", b"").replace(b"],[", b"\r\n" + prefix) + b"\r\n"


def _iter_blocks(run: RunResult) -> Iterator[tuple[IndexArray, FloatArray]]:
    """Yield steps, and rows (lr, θ…, f, ‖∇f‖, batch f). `run` is subsampled, so it is replayed."""
    objective = run.solver.objective
    # A solver has mutable state, and the GUI may be using the run's own.
    solver = Solver(objective, run.solver.start, run.solver.run_config, run.solver.solver_config)
    first, state, scale = 0, solver.initial_state, objective.to_file_value(1.0)
    while first <= run.steps:
        last = min(solver.get_chunk_end(first), run.steps + 1)
        records, state = solver.run_steps(state, first, last)
        last = first + len(records)
        steps, points = np.arange(first, last), records[:, 2:]
        if solver.step_schedule.is_full_batch(first):
            values, gradient_norms = records[:, :2].T
        elif objective.cost * run.steps < _MAX_LOSS_MICROSECONDS:
            values, gradients = objective.evaluate_many(points)
            gradient_norms = norms(gradients)
        else:
            rows = run.recorded_steps.searchsorted(steps)
            samples = [run.values[rows], run.gradient_norms[rows]]
            values, gradient_norms = np.where(run.recorded_steps[rows] == steps, samples, np.nan)
        columns = [solver.step_schedule.compute_lrs(first, last), objective.to_file_units(points)]
        columns += [scale * values, gradient_norms, scale * records[:, 0]]
        yield steps, np.column_stack(columns)
        first = last
