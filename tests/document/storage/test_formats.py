"""Saved files reproduce their runs after the automatic lr, start and columns have changed."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.objectives.data_objective import DataObjective
from gd_desktop.core.objectives.formula_objective import FormulaObjective
from gd_desktop.core.solver.config import RunConfig
from gd_desktop.document.model import evaluation
from gd_desktop.document.model.examples import load_example
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.problem import DataProblem, FormulaProblem
from gd_desktop.document.storage.automatic import record_automatic_values
from gd_desktop.document.storage.autosave import Autosave
from gd_desktop.document.storage.gdx_file import (
    load_experiment,
    load_saved_experiment,
    save_experiment,
    write_saved_experiment,
)
from gd_desktop.document.tables.table import Table

FIXTURES = Path(__file__).parents[2] / "fixtures"
PATHS = sorted(FIXTURES.glob("format-*/*.gdx"))
LATER_LR = 0.00123


@pytest.fixture
def change_defaults(monkeypatch):
    """Return a function that simulates a later release, in which each automatic choice differs."""
    select = evaluation.select_columns

    def select_first_columns(table, target, features, *args, **kwargs):
        names = [column.name for column in table.columns if not column.labels]
        if table.row_count and not features:
            target = target or names[0]
            features = [name for name in names if name != target][-1:]
        return select(table, target, features, *args, **kwargs)

    def apply():
        evaluation.prepare_problem.cache_clear()
        monkeypatch.setattr(evaluation, "select_columns", select_first_columns)
        monkeypatch.setattr(evaluation, "choose_lr", lambda *args, **kwargs: LATER_LR)
        for cls in (FormulaObjective, DataObjective):
            monkeypatch.setattr(
                cls, "choose_default_start", lambda self, seed: np.full(len(self.variables), 0.321)
            )

    yield apply
    evaluation.prepare_problem.cache_clear()


def save_and_load(experiment, directory):
    save_experiment(
        record_automatic_values(evaluation.run_scalar_experiment(experiment)), directory / "a.gdx"
    )
    return load_experiment(directory / "a.gdx")


def get_lrs(experiment):
    return [run.solver.run_config.lr for run in evaluation.run_scalar_experiment(experiment).runs]


@pytest.mark.parametrize("path", PATHS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_fixture_reproduces_its_runs_in_a_later_release(path, change_defaults, tmp_path):
    change_defaults()
    expected = json.loads(path.with_name("expected.json").read_text())[path.stem]
    saved = load_saved_experiment(path)
    write_saved_experiment(saved, tmp_path / "again.gdx")
    assert json.loads((tmp_path / "again.gdx").read_bytes())["version"] == 2
    reloaded = load_saved_experiment(tmp_path / "again.gdx")
    assert reloaded[1:] == saved[1:]
    for experiment in (saved.experiment, reloaded.experiment):
        if expected is None:
            with pytest.raises(Refusal):
                evaluation.run_scalar_experiment(experiment)
            continue
        result = evaluation.run_scalar_experiment(experiment)
        for run, end in zip(result.runs, expected, strict=True):
            point = result.objective.to_file_units(run.get_point(run.steps))
            assert run.steps == end["steps"]
            assert point == pytest.approx(end["point"], rel=1e-7, abs=1e-9)


def test_automatic_values_are_reused_until_their_inputs_change(change_defaults, tmp_path):
    original = Experiment(
        FormulaProblem("x^2 + 30y^2"), (RunConfig(), RunConfig(lr=0.0123))
    ).with_solver_config(steps=20)
    lrs = get_lrs(original)
    loaded = save_and_load(original, tmp_path)
    change_defaults()
    assert replace(loaded, recorded=None) == original
    assert evaluation.run_scalar_experiment(loaded).is_start_automatic
    assert get_lrs(loaded.with_run_added(RunConfig("adam"))) == [*lrs, LATER_LR]
    assert get_lrs(loaded.without_run(1)) == lrs[:1]
    for edited in (
        loaded.with_start((1.0, 1.0)),
        loaded.with_method(0, "adam"),
        loaded.with_solver_config(ascend=True),
        loaded.with_formula("x^2 + 31y^2"),
    ):
        assert get_lrs(edited) == [LATER_LR, 0.0123]


def test_automatic_columns_stay_automatic_while_the_choice_is_the_same(tmp_path):
    table = Table.from_columns("t", {"a": [1, 2, 4, 5], "b": [0, 1, 0, 3], "y": [3, 5, 8, 9]})
    data = save_and_load(Experiment(DataProblem(table)), tmp_path).data
    assert (data.target, data.features, data.model.name) == (None, None, None)


def test_presets_are_still_presets_after_saving(tmp_path):
    loaded = save_and_load(load_example("valley").with_solver_config(steps=7), tmp_path)
    assert loaded.with_formula("t^4").equals_ignoring_view(
        Experiment(FormulaProblem("t^4")).with_solver_config(steps=7)
    )


def test_phase_and_viewports_are_loaded():
    saved = load_saved_experiment(FIXTURES / "format-2" / "example-panned.gdx")
    assert saved[1:] == (3, 2, {"contours/contours": (-1.0, 3.0, -2.0, 0.5)})


def test_format_1_autosave_is_recovered(tmp_path):
    path = FIXTURES / "format-1" / "one-variable.gdx"
    work = {"origin": None, "table_file": None, "document": json.loads(path.read_bytes())}
    (tmp_path / "work.json").write_text(json.dumps(work))
    assert Autosave(tmp_path).read() == load_saved_experiment(path)


@pytest.mark.parametrize(
    ("changes", "pattern"),
    [
        ({"phase": "slop"}, "phase"),
        ({"viewports": {"contours/contours": [1, 1, 0, 2]}}, "low number"),
        ({"origins": [{"setting": "rl", "source": "user"}]}, "rl"),
        ({"automatic": {"lrs": [], "start": None, "selection": None}}, "automatic.lrs"),
        ({"automatic": {"lrs": [-1], "start": None, "selection": None}}, "automatic.lrs"),
    ],
)
def test_invalid_format_2_field_is_refused_by_name(tmp_path, changes, pattern):
    document = json.loads((FIXTURES / "format-2" / "example-panned.gdx").read_bytes())
    (tmp_path / "a.gdx").write_text(json.dumps(document | changes))
    with pytest.raises(Refusal, match=pattern):
        load_saved_experiment(tmp_path / "a.gdx")
