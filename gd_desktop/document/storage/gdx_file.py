"""Saves and opens `.gdx` files."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from gd_desktop.core.common.messages import Refusal
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.storage import format_1, format_2
from gd_desktop.document.storage.experiment_codec import (
    SavedExperiment,
    decode_experiment,
    encode_experiment,
)
from gd_desktop.document.storage.json_writer import write_json

SUFFIX = ".gdx"
_PREFIX_BYTES = 4096  # enough to pass any leading whitespace


def is_experiment_file(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def save_experiment(experiment: Experiment, path: Path, step: int = 0) -> None:
    write_saved_experiment(SavedExperiment(experiment, step), path)


def write_saved_experiment(saved: SavedExperiment, path: Path) -> None:
    write_json(encode_experiment(saved), path)


def load_experiment(path: Path) -> Experiment:
    return load_saved_experiment(path).experiment


def load_saved_experiment(path: Path) -> SavedExperiment:
    with translate_read_errors(path):
        text = _read_if_json(path)
        version = msgspec.json.decode(text, type=format_1.Heading).version
        if version <= format_2.VERSION:
            return decode_experiment(decode_document(text))
    raise Refusal(
        "{name} is in format {version}, from a newer GD Desktop. This one reads up to format "
        "{max_version}, so update it to open the file.",
        name=path.name,
        version=version,
        max_version=format_2.VERSION,
    )


def decode_document(text: bytes | str) -> format_1.Document | format_2.Document:
    """Return the JSON in `text` as the struct of its own format version."""
    if msgspec.json.decode(text, type=format_1.Heading).version == format_1.VERSION:
        return msgspec.json.decode(text, type=format_1.Document)
    return msgspec.json.decode(text, type=format_2.Document)


@contextmanager
def translate_read_errors(path: Path) -> Iterator[None]:
    """Re-raise any error from reading `path` as a `Refusal` that names the file."""
    name = path.name
    try:
        yield
    except FileNotFoundError:
        raise Refusal("There is no file {path}.", path=str(path)) from None
    except OSError as error:
        cause = error.strerror or str(error)
        raise Refusal("{name} cannot be opened: {cause}.", name=name, cause=cause) from None
    except MemoryError:
        raise Refusal("There is not enough memory to open {name}.", name=name) from None
    except Refusal as refusal:
        reason = refusal.message
        raise Refusal("{name} cannot be opened. {cause}", name=name, cause=reason) from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Refusal(
            "{name} is damaged, or is not a GD Desktop experiment ({detail}).",
            name=name,
            detail=str(error)[:200],
        ) from None


def _read_if_json(path: Path) -> bytes | str:
    """Return the contents of `path`. A file that is not JSON may be huge, so it is not read."""
    with path.open("rb", buffering=0) as file:
        prefix = file.read(_PREFIX_BYTES)
        encoding = json.detect_encoding(prefix)  # Notepad may add a BOM, or save as UTF-16
        if not prefix.decode(encoding, "replace").lstrip().startswith("{"):
            raise Refusal("It is not a GD Desktop experiment.")
        file.seek(0)
        return file.readall() if encoding == "utf-8" else file.readall().decode(encoding)
