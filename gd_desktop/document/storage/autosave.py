"""One document's autosave directory. A large table has its own file, written only once."""

import secrets
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.problem import DataProblem
from gd_desktop.document.storage import format_1, format_2
from gd_desktop.document.storage.experiment_codec import (
    SavedExperiment,
    decode_experiment,
    encode_experiment,
)
from gd_desktop.document.storage.format_1 import Data
from gd_desktop.document.storage.gdx_file import (
    decode_document,
    load_experiment,
    save_experiment,
    translate_read_errors,
)
from gd_desktop.document.storage.json_writer import write_json
from gd_desktop.document.storage.table_codec import is_large
from gd_desktop.document.tables.table import Table


class AutosaveRecord(msgspec.Struct):
    origin: str | None
    """The file that the document was last saved in."""
    table_file: str | None
    document: dict[str, Any]
    """A `.gdx` document in any format, since an earlier release may have written it."""

    def decode(self) -> format_1.Document | format_2.Document:
        return decode_document(msgspec.json.encode(self.document))

    @property
    def name(self) -> str:
        problem = self.decode().problem
        if self.origin:
            return Path(self.origin).name
        return problem.table.name if isinstance(problem, Data) else problem


class Autosave:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.file = directory / "work.json"
        self._table_files: dict[Table, str] = {}

    def write(self, saved: SavedExperiment, origin: Path | None) -> None:
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        experiment, table_file = saved.experiment, None
        if (data := experiment.data) and is_large(data.table):
            table_file = self._write_table_once(data.table)
            experiment = _replace_table(experiment, Table(data.table.name, ()))
        else:
            self._table_files = {}
        document = msgspec.structs.asdict(encode_experiment(saved._replace(experiment=experiment)))
        write_json(AutosaveRecord(str(origin) if origin else None, table_file, document), self.file)
        # Stale tables are deleted last, so that the record on disk always has its table.
        for path in list(self.directory.iterdir()):
            if path.name not in (self.file.name, table_file):
                path.unlink()

    def read_record(self) -> AutosaveRecord:
        with translate_read_errors(self.file):
            record = msgspec.json.decode(self.file.read_bytes(), type=AutosaveRecord)
            record.decode()  # validates the document
            return record

    def read(self) -> SavedExperiment:
        record = self.read_record()
        saved = decode_experiment(record.decode())
        if record.table_file and (data := load_experiment(self.directory / record.table_file).data):
            self._table_files = {data.table: record.table_file}
            return saved._replace(experiment=_replace_table(saved.experiment, data.table))
        return saved

    def erase(self) -> None:
        self._table_files = {}
        shutil.rmtree(self.directory, ignore_errors=True)

    def _write_table_once(self, table: Table) -> str:
        if table not in self._table_files:
            name = f"table-{secrets.token_hex(6)}.gdx"
            save_experiment(Experiment(DataProblem(table)), self.directory / name)
            self._table_files = {table: name}
        return self._table_files[table]


def _replace_table(experiment: Experiment, table: Table) -> Experiment:
    data = experiment.data
    return replace(experiment, problem=replace(data, table=table)) if data else experiment
