import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from gd_desktop.core.common.messages import Message, Refusal
from gd_desktop.document.io.resources import RESOURCE_DIRECTORY
from gd_desktop.document.lessons.catalog import find_lesson
from gd_desktop.document.lessons.parser import parse_lesson, read_lesson
from gd_desktop.document.lessons.validation import validate_lesson
from gd_desktop.document.lessons.writer import append_screen
from gd_desktop.document.model import view_options
from gd_desktop.document.model.evaluation import run_scalar_experiment
from gd_desktop.document.model.examples import load_example

SOURCE_PREFIX = """title = "Mine"
[[page]]
text = "One"
setup = { function = "x^2", start = [3], lrs = [0.25], eps = 0.01 }
[[page]]
"""
TASK = "text = 'a'\n[page.task]\nhint = 'h'\nmay_change = ['lr']\n"


def parse_with_second_page(source):
    return parse_lesson(SOURCE_PREFIX + source, Path("mine.toml"))


@pytest.mark.parametrize(
    ("source", "pattern"),
    [
        ("text = 'a\n", "line 6: A quotation is not closed"),
        ('text = "a\nclaims = []', "line 6: A quotation is not closed"),
        ('text = "$\\sin x$"', "line 6: A backslash"),
        ("text = 'a' b", "line 6: Each line must be one key"),
        ("text = a", "line 6: .*not in quotes"),
        ("text = 'a'\ntext = 'b'\n", "line 7: .*given twice"),
        ("claims = ['a' 'b']", "line 6: A comma"),
        pytest.param("text = " + "[" * 5000, "too deeply nested", id="deep"),
        pytest.param("show.step = " + "9" * 5000, "too long", id="long"),
        ("", "page 2: The key “text” is missing"),
        ("text = 'a'\nshow.step = 1.5", "show.step: This must be a whole number or text in"),
        ("text = 'a'\nshow.phase = 'slop'", "show.phase: “slop” is not known"),
        ("text = 'a'\nshow.run = 9", "show.run: The number must be ≤ 8"),
        ("text = 'a'\nquestion.choices = ['b']", "choices: The number of entries must be ≥ 2"),
        ("text = 'a'\nclaim = []", "page 2, claim: .*“claims”"),
        ("text = 'a'\nsetup.runs = [{}, { rl = 1 }]", r"page 2, setup.runs\[2\].rl"),
        ("text = 'a'\nsetup.runs = [{ lr = -1 }]", r"page 2, setup.runs\[1\]: lr must be"),
        ("text = 'a'\nstops = [{ step = -1 }]", r"page 2, stops\[1\].step"),
        ("text = 'a'\nshow.options.resduals = true", "page 2, show: “resduals”.*“residuals”"),
        ("text = 'a'\nstops = [{ options.h = 'big' }]", r"stops\[1\]: .*“h”.*a number"),
        ("text = 'a'\nshow.options.residuals = 1", "“residuals”.*true or false"),
        ("text = 'a'\nshow.options.clock = 'epoch'", "“clock”.*“epoch” is not known"),
        ("text = 'a'\nsetup.view.options.feild = true", "setup: “feild”.*“field”"),
        ("text = 'a'\nshow.region = [2, 1]", "page 2, show: A region"),
        ("text = 'a'\nsetup.file = '../style.qss'", "page 2, setup: .*data files"),
        ("text = '{{stesp}}'", "page 2, text.en: .*“steps”"),
        ("text = '{{steps.real}}'", "page 2, text.en: .*cannot be read"),
        ("text = '{{open(1)}}'", "page 2, text.en: “open” is not known"),
        ("text = '{{point(1)}}'", "page 2, text.en: .*does not give"),
        ("text = 'a $x'", r"page 2, text.en: “\$” is opened"),
        ('text = "$\\frac12$"', "page 2, text.en: A backslash"),
        ("text.ko = '$기울기$'", "page 2, text.ko: Hangul"),
        ("text = { en = '{{lr}}', ko = '{{eps}}' }", "page 2, text: Only one language"),
        ("text = 'a'\nclaims = [\"stop != 'diverge'\"]", "page 2, claims: .*“diverged”"),
        ("text = 'a'\nstops = [{ reveal = true }]", "page 2, stops: "),
    ],
)
def test_error_names_its_location(source, pattern):
    with pytest.raises(Refusal, match=f"^mine.toml.*{pattern}") as error_info:
        parse_with_second_page(source)
    assert isinstance(error_info.value.message.values["problem"], Message)  # so it is translated


@pytest.mark.parametrize(
    ("source", "pattern"),
    [
        ("text = 'a'\nclaims = ['steps < 3']", "claims: “steps < 3” is false. steps = 10"),
        ("text = 'a'\nclaims = ['steps']", "claims: .*true or false"),
        ("text = '{{steps(run=2)}}'", "text: There is no run 2"),
        ("text = '{{jitter(-9)}}'", "text: "),
        ("text = '{{accuracy}}'", "text: This fact needs data"),
        ("text = 'a'\nsetup.function = 'x +'", "setup: "),
        ("text = 'a'\nshow.step = 11", "stops: The runs end at step 10"),
        (TASK + "goal = ['steps < 20']\nsolution.lrs = [0.5]", "task: .*solved before"),
        (TASK + "goal = ['steps < 2']\nsolution.lrs = [0.4]", "task.solution: .*is false"),
        (TASK + "goal = ['steps < 2']\nsolution.eps = 9", "task.solution: It changes eps"),
    ],
)
def test_validation_reports_errors_that_need_a_run(source, pattern):
    (error,) = validate_lesson(parse_with_second_page(source))
    assert re.search(f"page 2, {pattern}", str(error))


def test_page_inherits_previous_setup_unless_it_names_a_problem():
    source = "text = 'a'\nsetup.start = [1]\n[[page]]\ntext = 'b'\nsetup.function = 'x^4'"
    _, second, third = (page.build_experiment() for page in parse_with_second_page(source).pages)
    assert (second.formula, second.start, second.runs[0].lr) == ("x^2", (1,), 0.25)
    assert (third.formula, third.start, third.runs[0].lr) == ("x^4", None, None)


@pytest.mark.parametrize(("title", "name"), [("", "age, y"), ("setup.title = '{a}'", "{a}")])
def test_inline_table_is_named_by_title_or_columns(title, name):
    source = f"text = 'a'\nsetup.columns = {{ age = [1, 2], y = [3, 5] }}\n{title}"
    assert parse_with_second_page(source).pages[1].build_experiment().data.table.name == name


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("", [False, False, True]),
        ("show.options.ahead = true", [True, True, True]),
        ("task = { goal = ['steps < 2'], hint = 'h', solution = {} }", [True, True, True]),
    ],
)
def test_future_steps_are_hidden_until_last_transition(rest, expected):
    source = f"text = 'a'\nstops = [{{ step = 2 }}, {{ step = 'end' }}]\n{rest}"
    page_states = parse_with_second_page(source).pages[1].states
    assert [
        page_state.get_view(is_presenting=False).options["ahead"] for page_state in page_states
    ] == expected


def test_missing_or_wrongly_encoded_file_is_refused(tmp_path):
    (path := tmp_path / "old.toml").write_bytes('# a\ntitle = "경사"'.encode("cp949"))
    for name, pattern in (
        (path, "line 2.*UTF-8"),
        (tmp_path / "no.toml", "no file"),
        ("no", "no lesson"),
    ):
        with pytest.raises(Refusal, match=pattern):
            find_lesson(name)


@pytest.mark.parametrize("name", ["valley", "sgd-escapes", "iris-perceptron"])
def test_appended_page_reproduces_run_and_preserves_existing_bytes(tmp_path, name):
    original = ("# 메모\n" + SOURCE_PREFIX + TASK + "goal = ['steps < 2']\nsolution = {}").encode()
    (path := tmp_path / "강의.toml").write_bytes(original := original.replace(b"\n", b"\r\n"))
    experiment = load_example(name).with_solver_config(steps=30).with_step_override(0, 5, lr=0.01)
    experiment = experiment.with_option(view_options.EQUAL_ASPECT, False)
    append_screen(path, experiment, 7, "test", 'Say "this"\n$\\frac12$')
    page = read_lesson(path).pages[-1]
    assert path.read_bytes().startswith(original)
    assert (page.number, page.step, page.states[0].phase) == (3, 7, "test")
    assert page.schema.text.en == 'Say "this"\n$\\frac12$'
    assert replace(page.states[0].view, detail=False) == experiment.view
    for actual, expected in zip(
        run_scalar_experiment(page.build_experiment()).runs,
        run_scalar_experiment(experiment).runs,
        strict=True,
    ):
        np.testing.assert_array_equal(actual.points, expected.points)


def test_screen_is_appended_as_stop_only_if_it_continues_last_page(tmp_path):
    path, plain = tmp_path / "talk.toml", load_example("sgd-escapes")
    with_gradients = plain.with_option(view_options.BATCH_GRADIENTS, True)
    screens = [(plain, 0), (plain, 5), (with_gradients, 9), (plain, 20), (plain, 3)]
    for experiment, step in [*screens, (plain.with_solver_config(seed=4), 30)]:
        lesson = append_screen(path, experiment, step, None, "a")
    steps = [[page_state.step for page_state in page.states] for page in lesson.pages]
    assert steps == [[0, 5, 9], [20], [3], [30]]


def test_adding_starts_a_new_file_and_never_modifies_an_invalid_one(tmp_path):
    experiment = load_example("parabola")
    assert append_screen(tmp_path / "new.toml", experiment, 0, None, "a").title == "new"
    (other := tmp_path / "other.toml").write_text("colour = 1")
    with pytest.raises(Refusal):
        append_screen(other, experiment, 0, None, "a")
    assert other.read_text() == "colour = 1"


def test_manual_example_is_valid_lesson():
    manual = (RESOURCE_DIRECTORY.parent / "docs" / "writing-lessons.md").read_text("utf-8")
    source = manual.split("```toml")[1].split("```")[0]
    assert validate_lesson(parse_lesson(source, Path("manual.toml"))) == []
