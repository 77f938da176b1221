"""Prevents an export from replacing a file that its experiment was read from."""

from collections.abc import Iterable
from pathlib import Path

from gd_desktop.core.common.messages import Refusal
from gd_desktop.document.model.experiment import Experiment

SCRIPT_DATA_SUFFIX = ".data.npy"


def check_output_path(
    output_path: Path, experiment: Experiment, input_paths: Iterable[Path | None]
) -> None:
    """Raise `Refusal` if exporting to `output_path` would overwrite an input, even through a link.

    The inputs are the data file of `experiment` and `input_paths`, in which None is ignored.
    """
    written_paths = [output_path]
    if output_path.suffix.lower() == ".py":
        written_paths.append(output_path.with_suffix(SCRIPT_DATA_SUFFIX))
    data_path = experiment.data.table.path if experiment.data else None
    for input_path in filter(None, [data_path, *input_paths]):
        if any(_is_same_file(path, input_path) for path in written_paths):
            raise Refusal(
                "Exporting to {output} would overwrite the input file {input}. "
                "Choose another name.",
                output=output_path.name,
                input=input_path.name,
            )


def _is_same_file(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second)
    except OSError:  # a file that does not exist cannot be overwritten
        return False
