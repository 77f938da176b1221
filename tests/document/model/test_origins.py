from dataclasses import fields
from pathlib import Path

import pytest

from gd_desktop.core.objectives.model_factory import ModelConfig
from gd_desktop.core.solver.config import RunConfig, SolverConfig
from gd_desktop.document.io.resources import RESOURCE_DIRECTORY
from gd_desktop.document.lessons.catalog import find_lesson
from gd_desktop.document.lessons.grading import EDITABLE_FIELDS
from gd_desktop.document.lessons.parser import parse_lesson
from gd_desktop.document.model.examples import load_example, load_examples
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.origins import FIELD_SETTINGS
from gd_desktop.document.model.overrides import ExperimentOverrides
from gd_desktop.document.model.problem import DataProblem, FormulaProblem
from gd_desktop.document.model.view_state import ViewState
from gd_desktop.document.tables.table import Table

TABLE = Table.from_columns("mine", {"x": [1, 2, 4], "y": [3, 5, 8]})
SOURCES = [*load_examples(), *sorted((RESOURCE_DIRECTORY / "lessons").glob("*.toml"))]


def load_experiments(source):
    if isinstance(source, Path):
        return [page.build_experiment() for page in find_lesson(source).pages]
    return [load_example(source)]


def build_task_page(setup, may_change):
    source = f"""title = "t"
[[page]]
text = "a"
setup = {{ {setup}, lrs = [0.25], eps = 0.01, steps = 14 }}
task = {{ goal = ["steps < 2"], hint = "h", may_change = ["{may_change}"], solution = {{}} }}
"""
    return parse_lesson(source, Path("task.toml")).pages[0].build_experiment()


def list_changed_fields(old, new):
    return [name for name, field in EDITABLE_FIELDS.items() if field.is_changed(old, new)]


def test_every_configuration_field_has_a_setting():
    names = {
        field.name
        for cls in (RunConfig, SolverConfig, ModelConfig, ViewState)
        for field in fields(cls)
    }
    assert names - {"settings", "options", "origins"} == set(FIELD_SETTINGS)


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: Path(source).stem)
def test_no_preset_reaches_the_users_problem(source):
    expected = ExperimentOverrides().apply_to(None, TABLE)
    for experiment in load_experiments(source):
        closed = experiment.with_lesson_closed()
        for actual in (experiment.with_data_file(TABLE), closed.with_problem(DataProblem(TABLE))):
            assert actual.equals_ignoring_view(expected)
            assert (actual.view.stage, actual.view.chart, actual.view.digits) == ("", "", 4)
            assert set(actual.view.options) <= {"ahead", "derivatives"}  # the controller's
        assert closed.with_formula("cos(t)").equals_ignoring_view(
            Experiment(FormulaProblem("cos(t)"))
        )


def test_data_file_ignores_the_users_earlier_run_settings_but_keeps_display_settings():
    earlier = (
        load_example("line-fit").with_solver_config(eps=0.5).with_run(0, lr=9).with_view(digits=8)
    )
    opened = earlier.with_model(loss="rmse").with_data_file(TABLE)
    assert opened.equals_ignoring_view(Experiment(DataProblem(TABLE)))
    assert opened.view.digits == 8


def test_replacing_the_formula_keeps_only_the_users_choices():
    edited = (
        load_example("rosenbrock").with_solver_config(eps=0.001).with_run_added(RunConfig("adam"))
    )
    replaced = edited.with_formula("a^4")
    assert replaced.runs == (RunConfig(), RunConfig("adam"))
    assert (replaced.solver_config, replaced.start) == (SolverConfig(eps=0.001), None)


def test_editing_an_examples_run_keeps_that_run_and_its_method():
    edited = load_example("rosenbrock").with_hyperparameter(1, "beta", 0.5).without_run(0)
    assert edited.with_formula("a^4").runs == (RunConfig("momentum", settings=(("beta", 0.5),)),)


def test_one_character_edit_keeps_the_example_until_the_formula_is_replaced():
    example = load_example("rosenbrock")
    edited = example.with_formula(example.formula.replace("100", "10"))
    assert list_changed_fields(example, edited) == ["function", "lr"]
    while edited.formula:
        edited = edited.with_formula(edited.formula[:-1])
    assert edited.equals_ignoring_view(Experiment(FormulaProblem("")))


def test_equal_lrs_have_separate_origins():
    edited = load_example("batch-race").with_run(1, lr=0.04).with_model(intercept=False)
    assert [run.lr for run in edited.runs] == [None, 0.04, None]


def test_formula_task_keeps_its_settings_until_the_lesson_closes():
    page = build_task_page("function = 'x^2', start = [3]", "function")
    retyped = page.with_formula("").with_formula("cos(x)")
    assert list_changed_fields(page, retyped) == ["function"]
    assert (
        retyped.with_lesson_closed()
        .with_formula("t")
        .equals_ignoring_view(Experiment(FormulaProblem("t")))
    )


@pytest.mark.parametrize(("may_change", "steps"), [("data", 14), ("lr", SolverConfig().steps)])
def test_new_data_keep_a_pages_settings_only_if_its_task_allows_new_data(may_change, steps):
    page = build_task_page("columns = { x = [1, 2], y = [3, 5] }", may_change)
    assert page.with_problem(DataProblem(TABLE)).solver_config.steps == steps


def test_changing_the_method_does_not_make_a_lessons_lr_the_users():
    page = build_task_page("function = 'x^2'", "method").with_method(0, "adam")
    assert page.runs == (RunConfig("adam", 0.25),)
    assert page.with_lesson_closed().with_formula("t").runs == (RunConfig("adam"),)


def test_command_line_options_are_the_users_choices():
    options = ExperimentOverrides(lrs=(0.01,), eps=0.0, loss="rmse")
    chosen = options.apply_to(load_example("lecture-regression")).without_presets()
    assert (chosen.runs, chosen.solver_config) == ((RunConfig(lr=0.01),), SolverConfig(eps=0.0))
    assert chosen.data.model == ModelConfig(loss="rmse")
