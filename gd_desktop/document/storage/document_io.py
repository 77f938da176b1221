"""Converts between an open document and the contents of its `.gdx` file."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gd_desktop.core.common.messages import Refusal
from gd_desktop.document.model.evaluation import ExperimentResult, iter_results
from gd_desktop.document.storage.automatic import record_automatic_values
from gd_desktop.document.storage.experiment_codec import SavedExperiment
from gd_desktop.document.storage.file_signature import FileSignature, read_file_signature
from gd_desktop.document.storage.gdx_file import load_saved_experiment, write_saved_experiment
from gd_desktop.document.storage.open_documents import Document


def build_saved_experiment(document: Document) -> SavedExperiment:
    """Return an immutable copy of what a file stores about `document`."""
    viewports = dict(document.viewports)
    return SavedExperiment(document.experiment, document.step, document.phase, viewports)


def build_document(saved: SavedExperiment, *, is_unsaved: bool = False) -> Document:
    """Return a document with the experiment and playback position of `saved`."""
    document = Document(saved.experiment, is_unsaved=is_unsaved, is_from_file=True)
    document.step, document.phase = saved.step, saved.phase
    document.viewports.update(saved.viewports)
    return document


def read_document(path: Path) -> Document:
    """Return the document in the `.gdx` file `path`."""
    signature = read_file_signature(path)  # first, so that a concurrent write counts as a change
    document = build_document(load_saved_experiment(path))
    document.path, document.file_signature = path.absolute(), signature
    return document


def write_document(
    saved: SavedExperiment, result: ExperimentResult | None, path: Path
) -> FileSignature | None:
    """Write `saved` to `path` with its automatic values resolved, and return the new signature.

    `result` supplies those values if it belongs to the same experiment.
    """
    experiment = saved.experiment
    with suppress(Refusal):  # an experiment that cannot be solved is saved as it is
        if not (result and result.experiment.equals_ignoring_view(experiment)):
            result = next(iter_results(experiment))
        experiment = replace(experiment, recorded=record_automatic_values(result).recorded)
    write_saved_experiment(saved._replace(experiment=experiment), path)
    return read_file_signature(path)
