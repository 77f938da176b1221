import json
import math
import random
import subprocess
import sys
import tracemalloc
import zlib
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gd_desktop.core.common.messages import Message, Refusal
from gd_desktop.core.objectives.model_factory import ModelConfig
from gd_desktop.core.optimizers import OPTIMIZERS
from gd_desktop.core.solver.config import RunConfig, SolverConfig, StepOverride
from gd_desktop.core.solver.lr_schedules import LR_SCHEDULES
from gd_desktop.document.model import view_options
from gd_desktop.document.model.examples import load_example
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.origins import VIEW_SETTINGS, Origin, Setting, SettingKey
from gd_desktop.document.model.problem import DataProblem, FormulaProblem
from gd_desktop.document.model.view_state import ViewState
from gd_desktop.document.storage.autosave import Autosave
from gd_desktop.document.storage.experiment_codec import SavedExperiment
from gd_desktop.document.storage.gdx_file import (
    load_experiment,
    load_saved_experiment,
    save_experiment,
)
from gd_desktop.document.tables.table import Column, GeneratorConfig, Table

FIXTURES = Path(__file__).parents[2] / "fixtures" / "format-1"


def to_comparable(value):
    """Return `value` in a form that compares bitwise: -0.0 differs from 0.0, and NaN equals NaN."""
    if is_dataclass(value):
        return {field.name: to_comparable(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Mapping):
        return {key: to_comparable(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(map(to_comparable, value))
    if isinstance(value, np.ndarray):
        return np.where(np.isnan(value), np.nan, value).tobytes()
    return str(value) if isinstance(value, Message) else repr(value)


def build_all_fields(dataclass_type, **strategies):
    assert set(strategies) == {field.name for field in fields(dataclass_type)}, (
        "is the new field saved?"
    )
    return st.builds(dataclass_type, **strategies)


def build_tuple_strategy(elements, min_size=0, max_size=3):
    return st.lists(elements, min_size=min_size, max_size=max_size).map(tuple)


strings, booleans = st.text(max_size=8), st.booleans()
finite = st.floats(allow_nan=False, allow_infinity=False)
lrs = st.floats(min_value=0, exclude_min=True, allow_infinity=False)
counts = st.integers(1, 10**7)


@st.composite
def draw_table(draw):
    row_count, repeats = draw(st.integers(0, 5)), draw(st.sampled_from([1, 1, 20_000]))
    columns = []
    for name in draw(st.lists(strings, max_size=3, unique=True)):
        labels = tuple(draw(st.lists(strings, max_size=3, unique=True)))
        cell = st.integers(0, len(labels) - 1) if labels else finite
        cells = draw(build_tuple_strategy(cell | st.just(math.nan), row_count, row_count))
        columns.append(Column(name, np.tile(np.array(cells, dtype=float), repeats), labels))
    notes = tuple(Message("{note}", note=note) for note in draw(build_tuple_strategy(strings)))
    generator_configs = build_all_fields(
        GeneratorConfig, name=strings, size=st.just(9), noise=st.floats(0, 1), seed=counts
    )
    sheet, generated = draw(st.none() | strings), draw(st.none() | generator_configs)
    return Table(draw(strings), tuple(columns), sheet, notes=notes, generated=generated)


def build_run_strategy(method):
    return build_all_fields(
        RunConfig,
        method=st.just(method),
        lr=st.none() | lrs,
        settings=st.sampled_from([(), tuple(OPTIMIZERS[method].default_hyperparameters.items())]),
        batch=st.none() | counts,
        schedule=st.sampled_from([schedule.example for schedule in LR_SCHEDULES.values()]),
        changes=build_tuple_strategy(
            build_all_fields(
                StepOverride, step=counts, lr=st.none() | lrs, batch=st.none() | counts
            )
        ),
    )


def build_origin_strategy(settings):
    keys = st.builds(
        SettingKey,
        st.sampled_from(sorted(settings)),
        st.none() | st.integers(0, 7),
        st.none() | strings,
    )
    values = [Origin.EXAMPLE, Origin.INHERITED, Origin.EXAMPLE | Origin.INHERITED]
    return st.dictionaries(keys, st.sampled_from(values), max_size=3)


def build_experiment_strategy():
    model = build_all_fields(
        ModelConfig,
        name=st.none() | strings,
        loss=strings,
        standardize=booleans,
        intercept=booleans,
        hidden=build_tuple_strategy(st.integers()),
        activation=strings,
        held_out=st.floats(),
    )
    data = build_all_fields(
        DataProblem,
        table=draw_table(),
        target=st.none() | strings,
        features=st.none() | build_tuple_strategy(strings),
        model=model,
    )
    solver_config = build_all_fields(
        SolverConfig,
        eps=lrs,
        steps=counts,
        epochs=st.none() | counts,
        ascend=booleans,
        seed=st.integers(0, 2**32 - 1),
        shuffle=booleans,
    )
    view = build_all_fields(
        ViewState,
        stage=strings,
        chart=strings,
        selected=st.integers(0, 7),
        detail=booleans,
        digits=st.integers(1, 17),
        region=st.sampled_from([(), (-1.5, 2.0), (0.1, 0.3, -1e9, 1e-9)]),
        options=st.dictionaries(
            strings, booleans | finite | strings | build_tuple_strategy(st.floats()), max_size=4
        ),
        origins=build_origin_strategy(VIEW_SETTINGS),
    )
    return build_all_fields(
        Experiment,
        problem=st.builds(FormulaProblem, st.text()) | data,
        runs=build_tuple_strategy(
            st.sampled_from(list(OPTIMIZERS)).flatmap(build_run_strategy), 1, 8
        ),
        start=st.none() | build_tuple_strategy(st.floats()),
        solver_config=solver_config,
        view=view,
        origins=build_origin_strategy(set(Setting) - VIEW_SETTINGS),
        recorded=st.none(),  # test_formats.py covers it, since it must match the other fields
    )


def test_random_experiments_reopen_unchanged(tmp_path):
    @settings(max_examples=120, derandomize=True, deadline=None, database=None)
    @given(build_experiment_strategy(), counts)
    def check(experiment, step):
        save_experiment(experiment, tmp_path / "a.gdx", step)
        assert to_comparable(load_saved_experiment(tmp_path / "a.gdx")) == to_comparable(
            SavedExperiment(experiment, step)
        )

    check()


def test_file_is_plain_json_without_the_authors_paths(tmp_path):
    experiment = load_example("iris-mlp").with_option(view_options.DIFFERENCE_STEP, np.float64(0.5))
    save_experiment(experiment, tmp_path / "a.gdx", np.int64(3))
    text = (tmp_path / "a.gdx").read_text()
    assert experiment.data.table.path.parent.as_posix() not in text
    assert json.loads(text)["problem"]["table"]["columns"][0]["cells"][:2] == [5.1, 4.9]
    assert load_saved_experiment(tmp_path / "a.gdx").step == 3


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_file_with_bom_or_utf16_loads(tmp_path, encoding):
    text = (FIXTURES / "linear-korean-missing-cells.gdx").read_text("utf-8")
    (tmp_path / "a.gdx").write_text(text, encoding, newline="\r\n")
    assert "공부 시간" in load_saved_experiment(tmp_path / "a.gdx").experiment.data.table.names


def write_modified_fixture(tmp_path, name, modify):
    document = json.loads((FIXTURES / f"{name}.gdx").read_bytes())
    modify(document)
    (tmp_path / "altered.gdx").write_text(json.dumps(document))
    return tmp_path / "altered.gdx"


def get_last_column(document):
    return document["problem"]["table"]["columns"][-1]


@pytest.mark.parametrize(
    ("modify", "pattern"),
    [
        (lambda d: d.update(version=7, runs="anything"), "format 7, from a newer"),
        (lambda d: d.update(format="other"), "not a GD Desktop experiment"),
        (lambda d: d["terms"].update(steps="many"), r"terms\.steps"),
        (lambda d: d["terms"].update(stepz=1), "stepz"),
        (lambda d: d["runs"][0].update(method="magic"), "magic"),
        (lambda d: d["runs"][0].update(lr=-1), "above 0"),
        (lambda d: d["view"].update(region=[1, 1]), "region"),
        (lambda d: d["problem"]["table"].update(rows=10**9), "limit"),
        (lambda d: get_last_column(d).update(name="a"), "same name"),
        (lambda d: get_last_column(d)["pieces"].pop(), "kind"),
        (lambda d: get_last_column(d)["labels"].pop(), "kind"),
    ],
)
def test_refusal_names_file_and_cause(tmp_path, modify, pattern):
    with pytest.raises(Refusal, match=f"altered.gdx.*{pattern}"):
        load_experiment(write_modified_fixture(tmp_path, "compressed-table", modify))


def test_chunk_that_decompresses_past_its_row_count_is_refused(tmp_path):
    oversized = b64encode(zlib.compress(bytes(50_000_000), 1)).decode()
    path = write_modified_fixture(
        tmp_path, "compressed-table", lambda d: get_last_column(d).update(pieces=[oversized] * 2)
    )
    tracemalloc.start()
    try:
        with pytest.raises(Refusal):
            load_experiment(path)
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["compressed-table", "linear-korean-missing-cells", "methods-1"])
def test_truncated_file_is_refused_and_corrupted_file_never_crashes(tmp_path, name):
    content, path = (FIXTURES / f"{name}.gdx").read_bytes().rstrip(), tmp_path / "a.gdx"
    rng = random.Random(0)
    for _ in range(150):
        offset = rng.randrange(len(content))
        path.write_bytes(content[:offset])
        with pytest.raises(Refusal, match=r"a\.gdx"):
            load_experiment(path)
        replacement = rng.choice(
            [rng.randbytes(1), b"9" * 400, b"-", b"null", b"1e999", b"\\ud800"]
        )
        path.write_bytes(content[:offset] + replacement + content[offset + 1 :])
        with suppress(Refusal):
            load_experiment(path)


def test_invalid_or_missing_file_is_refused(tmp_path):
    (tmp_path / "deep.gdx").write_bytes(b'{"a":' + b"[" * 200_000)
    (tmp_path / "folder.gdx").mkdir()
    for name in ("deep.gdx", "folder.gdx", "absent.gdx"):
        with pytest.raises(Refusal, match=name):
            load_experiment(tmp_path / name)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
@pytest.mark.parametrize("reaction", ["SIG_IGN", "SIG_DFL"], ids=["full disk", "killed"])
def test_interrupted_save_preserves_old_file(tmp_path, reaction):
    path = tmp_path / "a.gdx"
    save_experiment(Experiment(FormulaProblem("x^2")), path)
    script = f"""
import pathlib, resource, signal, sys
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.problem import FormulaProblem
from gd_desktop.document.storage.gdx_file import save_experiment
signal.signal(signal.SIGXFSZ, signal.{reaction})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))
save_experiment(Experiment(FormulaProblem("y^4")), pathlib.Path(sys.argv[1]))
"""
    process = subprocess.run([sys.executable, "-Bc", script, path], capture_output=True, text=True)
    assert load_experiment(path) == Experiment(FormulaProblem("x^2"))
    if reaction == "SIG_IGN":
        assert "a.gdx cannot be written" in process.stderr
        assert list(tmp_path.iterdir()) == [path]
    else:
        assert process.returncode < 0


@pytest.mark.skipif(sys.platform == "win32", reason="needs links and modes")
def test_saving_keeps_a_link_and_a_private_mode(tmp_path):
    real, link = tmp_path / "real.gdx", tmp_path / "link.gdx"
    real.touch(mode=0o600)
    link.symlink_to(real)
    save_experiment(Experiment(FormulaProblem("x^2")), link)
    assert load_experiment(real).formula == "x^2"
    assert real.stat().st_mode & 0o777 == 0o600


def test_large_table_is_compressed_and_autosaved_only_once(tmp_path, monkeypatch):
    table = Table.from_columns("big", {"x": np.arange(20_000.0), "y": np.ones(20_000)})
    experiment, autosave = Experiment(DataProblem(table)), Autosave(tmp_path / "work")
    autosave.write(SavedExperiment(experiment), None)
    (stored,) = autosave.directory.glob("table-*")
    before = stored.stat()
    assert before.st_size < 100_000

    with monkeypatch.context() as patch:
        patch.setattr(zlib, "compress", None)
        edited = SavedExperiment(replace(experiment, start=(1.0, 2.0)), 9)
        autosave.write(edited, None)
        save_experiment(edited.experiment, tmp_path / "a.gdx")
    assert (stored.stat().st_ino, stored.stat().st_mtime) == (before.st_ino, before.st_mtime)
    assert to_comparable(Autosave(autosave.directory).read()) == to_comparable(edited)

    autosave.write(SavedExperiment(experiment.with_cells(table.with_cell(0, 0, "7"))), None)
    assert not stored.exists()
    assert Autosave(autosave.directory).read().experiment.data.table.format_cell(0, 0) == "7"
