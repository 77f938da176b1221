"""The options that every command shares, and the experiment that they describe."""

import csv
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from gd_desktop.cli.piped_input import is_piped, make_seekable
from gd_desktop.core.common.messages import Refusal, tr
from gd_desktop.core.formula.numeric_input import (
    parse_int,
    parse_named_vector,
    parse_number,
    parse_vector,
)
from gd_desktop.document.model.evaluation import prepare_problem
from gd_desktop.document.model.examples import load_example
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.overrides import ExperimentOverrides
from gd_desktop.document.storage.experiment_codec import SavedExperiment
from gd_desktop.document.storage.gdx_file import is_experiment_file, load_saved_experiment

if TYPE_CHECKING:
    from gd_desktop.document.lessons.lesson import Lesson

Command = Callable[..., Any]
Parser = Callable[[str, str], Any]


def create_option(
    names: str, metavar: str, description: str, parse: Parser | None = None
) -> Callable[[Command], Command]:
    """Return a click option whose value is `parse(text, flag)`, or its text without `parse`."""
    flag = next(name for name in names.split() if name.startswith("--"))

    def parse_value(context: click.Context, parameter: click.Parameter, text: str | None) -> Any:
        return parse(text, flag) if parse and text is not None else text

    return click.option(*names.split(), metavar=metavar, help=description, callback=parse_value)


def _create_flag(
    flag: str, name: str, value: bool, description: str
) -> Callable[[Command], Command]:
    """Return a click flag that sets `name` to `value`. Without the flag, `name` is None."""
    return click.option(flag, name, flag_value=value, default=None, help=description)


def _parse_names(text: str, flag: str) -> tuple[str, ...]:
    names = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])
    if not any(names):
        raise Refusal("{option} needs at least one name.", option=flag)
    return tuple(name.strip() for name in names if name.strip())


def _parse_methods(text: str, flag: str) -> tuple[str, ...]:
    return _parse_names(text.lower(), flag)


def _parse_integers(text: str, flag: str) -> tuple[int, ...]:
    return tuple(parse_int(token, flag) for token in text.split(","))


def _parse_settings(
    _: click.Context, __: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, float]:
    parts = (pair.partition("=") for pair in pairs)
    return {name.strip(): parse_number(value, f"--set {name}") for name, _, value in parts}


def create_language_option() -> Callable[[Command], Command]:
    return create_option("--language", "en|ko", tr("The language. Default: the system's."))


def add_experiment_options(command: Command) -> Command:
    decorators: list[Callable[[Command], Command]] = [
        click.argument("file", required=False, type=click.Path(path_type=Path)),
        create_option("-f --function", "TEXT", tr("The function to descend.")),
        create_option("--example", "NAME", tr("A built-in experiment.")),
        create_option("--lesson", "NAME", tr("A lesson: its name, its number, or a file.")),
        create_option("--page", "K", tr("The lesson's page, from 1."), parse_int),
        create_option("--target", "COL", tr("The column to predict, by name or number.")),
        create_option("--features", "A,B", tr("The columns to predict from."), _parse_names),
        create_option("--sheet", "NAME", tr("A workbook's sheet.")),
        create_option("--model", "M", tr("linear, logistic, perceptron, mlp, or a formula.")),
        create_option("--hidden", "8,8", tr("The MLP's hidden layers."), _parse_integers),
        create_option("--activation", "NAME", tr("tanh, relu or sigmoid.")),
        create_option("--held-out", "FRACTION", tr("The fraction of rows held out."), parse_number),
        create_option("--loss", "NAME", tr("mse, rmse, half-mse or half-sse.")),
        _create_flag("--no-standardize", "standardize", False, tr("Descend on the raw columns.")),
        _create_flag("--no-intercept", "intercept", False, tr("Leave out intercepts and biases.")),
        create_option("--method methods", "A,B", tr("The methods to race."), _parse_methods),
        create_option("--lr lrs", "A,B", tr("The learning rates. One run per pair."), parse_vector),
        click.option(
            "--set",
            "settings",
            metavar="NAME=VALUE",
            multiple=True,
            callback=_parse_settings,
            help=tr("A method's hyperparameter. Repeatable."),
        ),
        create_option("--start", "1,2", tr("The starting point.")),
        create_option(
            "--eps", "E", tr("Stop when the gradient norm is at most this."), parse_number
        ),
        create_option("--steps", "T", tr("The step limit."), parse_int),
        _create_flag("--ascend", "ascend", True, tr("Use gradient ascent.")),
        create_option("--batch", "B", tr("Rows in each mini-batch."), parse_int),
        create_option("--epochs", "E", tr("Passes over the data, in place of --steps."), parse_int),
        create_option("--seed", "S", tr("Seeds the shuffle and a network's weights."), parse_int),
        _create_flag("--no-shuffle", "shuffle", False, tr("Visit the rows in the file's order.")),
        create_option("--schedule", "S", tr("inverse:d, exponential:g, step:n:g or cosine.")),
        create_language_option(),
    ]
    for decorator in reversed(decorators):
        command = decorator(command)
    return command


class InitialState(NamedTuple):
    """What the options select. `step` is a saved file's or a page's step. `page` is 0-based."""

    experiment: Experiment
    step: int | None = None
    lesson: Lesson | None = None
    page: int = 0
    saved: SavedExperiment | None = None


def build_experiment(**options: Any) -> Experiment:
    return build_initial_state(**options).experiment


def build_initial_state(
    file: Path | None,
    example: str | None,
    lesson: str | None,
    page: int | None,
    sheet: str | None,
    language: str | None,
    start: str | None = None,
    **options: Any,
) -> InitialState:
    """Load `file`, `example` or `lesson`, and return it with the other `options` applied."""
    state, table = None, None
    is_saved = file is not None and is_experiment_file(file)
    if sum(map(bool, (example, lesson, is_saved))) > 1:
        raise Refusal("Give only one of a saved experiment, --example and --lesson.")
    if page is not None and lesson is None:
        raise Refusal("--page needs a --lesson.")
    if file and file.suffix.lower() == ".toml":
        raise Refusal("{name} is a lesson. Give it after --lesson.", name=file.name)
    if sheet and (is_saved or not file):
        raise Refusal("--sheet needs a workbook to read it from.")
    if example is not None:
        state = InitialState(load_example(example))
    elif lesson is not None:
        state = _load_lesson_page(lesson, 1 if page is None else page)
    if file and is_saved:
        with make_seekable(file) as path:
            saved = load_saved_experiment(path)
        state = InitialState(saved.experiment, saved.step, saved=saved)
    elif file:
        from gd_desktop.document.tables.reader import read_table

        with make_seekable(file) as path:
            table = read_table(path, sheet)
        if is_piped(file):  # it cannot be read again
            table = replace(table, path=None)
    base = state.experiment if state else None
    if start is not None and "=" in start:
        objective = prepare_problem(
            ExperimentOverrides(**options).apply_to(base, table).problem
        ).objective
        options["start"] = parse_named_vector(
            start, "--start", objective.variables, objective.labels
        )
    elif start is not None:
        options["start"] = parse_vector(start, "--start")
    experiment = ExperimentOverrides(**options).apply_to(base, table)
    if experiment.data and experiment.data.model.name != "mlp":
        for name in ("hidden", "activation"):
            if options.get(name) is not None:
                raise Refusal("{option} needs {other}.", option=f"--{name}", other="--model mlp")
    if state and state.saved and state.experiment.problem != experiment.problem:
        state = state._replace(saved=state.saved._replace(viewports={}))
    return state._replace(experiment=experiment) if state else InitialState(experiment)


def _load_lesson_page(name: str, page_number: int) -> InitialState:
    from gd_desktop.document.lessons.catalog import find_lesson

    lesson = find_lesson(name)
    if not 1 <= page_number <= len(lesson.pages):
        raise Refusal(
            "This lesson has pages 1 to {count}, and no page {page}.",
            count=len(lesson.pages),
            page=page_number,
        )
    page = lesson.pages[page_number - 1]
    return InitialState(page.build_experiment(), page.step, lesson, page_number - 1)
