"""Computes the verdict and the suggested fix of each finished run on the worker."""

from collections.abc import Iterator

from PySide6.QtCore import QObject, Signal
from shiboken6 import isValid

from gd_desktop.core.sampling.view_bounds import get_default_bounds
from gd_desktop.core.solver.result import RunResult
from gd_desktop.core.verdict import verdict_on
from gd_desktop.core.verdict.findings import Verdict
from gd_desktop.document.model.evaluation import ExperimentResult
from gd_desktop.document.model.suggested_fixes import SuggestedFix, suggest_fix
from gd_desktop.ui.workers.worker import Job, JobPriority, Worker

Verdicts = dict[RunResult, Verdict]
SuggestedFixes = dict[RunResult, SuggestedFix | None]


class DiagnosisController(QObject):
    changed = Signal()

    def __init__(self, parent: QObject, worker: Worker) -> None:
        super().__init__(parent)
        self._verdict_job: Job[Verdicts] = Job(self, worker, JobPriority.TEXT)
        self._verdict_job.result_ready.connect(self._on_verdicts)
        self._fix_job: Job[SuggestedFixes] = Job(self, worker, JobPriority.BACKGROUND)
        self._fix_job.result_ready.connect(self.changed)
        self._invalid_inputs: set[QObject] = set()

    @property
    def has_invalid_input(self) -> bool:
        """Whether a field displays a value that the runs did not use, so no verdict applies."""
        return any(map(isValid, self._invalid_inputs))  # changing the language deletes fields

    def set_input_valid(self, field: QObject, is_valid: bool) -> None:
        if is_valid == (field in self._invalid_inputs):
            self._invalid_inputs ^= {field}
            self.changed.emit()

    def request_diagnosis(self, result: ExperimentResult) -> None:
        self._fix_job.cancel()
        self._verdict_job.submit(_compute_verdicts, result)

    def get_verdict(self, run: RunResult) -> Verdict | None:
        return None if self.has_invalid_input else (self._verdict_job.result or {}).get(run)

    @property
    def suggested_fixes(self) -> SuggestedFixes:
        """A failed run is absent while fixes are tested, and maps to None if none worked."""
        return self._fix_job.result or {}

    def _on_verdicts(self) -> None:
        (result,) = self._verdict_job.result_args
        if result.is_finished and self._verdict_job.is_current:
            self._fix_job.submit(_iter_suggested_fixes, result, self._verdict_job.result)
        self.changed.emit()


def _compute_verdicts(result: ExperimentResult) -> Verdicts:
    bounds = get_default_bounds(result.runs, result.experiment.view.region)
    return {run: verdict_on(run, bounds) for run in result.runs if run.stop}


def _iter_suggested_fixes(result: ExperimentResult, verdicts: Verdicts) -> Iterator[SuggestedFixes]:
    fixes: SuggestedFixes = {}
    for index, run in enumerate(result.runs):
        fixes = {**fixes, run: suggest_fix(result, index, verdicts[run])}
        yield fixes
