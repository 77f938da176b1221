"""The commands. Each imports its own dependencies lazily, to keep startup fast."""

from typing import Any

import click

from gd_desktop import __version__
from gd_desktop.cli import reports
from gd_desktop.cli.arguments import (
    add_experiment_options,
    build_experiment,
    build_initial_state,
    create_language_option,
    create_option,
)
from gd_desktop.cli.export_command import export
from gd_desktop.cli.piped_input import is_piped
from gd_desktop.cli.progress import show_progress
from gd_desktop.cli.signals import run_before_termination
from gd_desktop.core.common.messages import tr
from gd_desktop.core.formula.numeric_input import parse_int, parse_vector
from gd_desktop.core.optimizers import OPTIMIZERS
from gd_desktop.document.io.atomic_write import remove_temporary_files
from gd_desktop.document.model.evaluation import iter_results, run_scalar_experiment
from gd_desktop.document.model.examples import FIRST_EXAMPLE, load_examples
from gd_desktop.document.storage.gdx_file import is_experiment_file
from gd_desktop.ui.platform.system_libraries import check_system_libraries

json_option = click.option("--json", "as_json", is_flag=True, help=tr("Print JSON."))


@click.command(
    help=tr("Open the window. FILE is a data file or a saved experiment."),
    epilog=tr("Other commands: run, inspect, export, list. Each has its own --help."),
)
@add_experiment_options
@click.option("--play", is_flag=True, help=tr("Start playing at once."))
@click.option("--present", is_flag=True, help=tr("Go full screen, for a projector."))
@click.version_option(__version__, prog_name="GD Desktop")
def open_window(play: bool, present: bool, **options: Any) -> None:
    has_no_options = all(options[name] in (None, {}) for name in options.keys() - {"language"})
    if all(options[source] is None for source in ("file", "function", "example", "lesson")):
        options["example"] = FIRST_EXAMPLE
    file = options["file"]
    with show_progress():
        experiment, _, lesson, page, saved = build_initial_state(**options)
        # Validate before opening the window, except for a saved file, which may be incomplete.
        if not (has_no_options or lesson or (file and is_experiment_file(file))):
            next(iter_results(experiment))
    check_system_libraries()
    from gd_desktop.ui.shell.app import open_window, run_event_loop

    window = open_window(experiment, options["language"])
    if file and not is_piped(file):
        window.documents.set_initial_path(file, saved)
    if lesson:
        window.lesson_controller.open_lesson(lesson, page)
        window.session.edit(experiment)  # other options override the page
    if present:
        window.lesson_controller.toggle_presenter()
    elif has_no_options:
        window.lesson_controller.show_welcome()
    if play:
        window.session.playback.play()
    with run_before_termination(remove_temporary_files):
        raise SystemExit(run_event_loop(window))


@click.command(help=tr("Descend, and print how each run ended."))
@add_experiment_options
@json_option
def run(as_json: bool, **options: Any) -> None:
    with show_progress():
        report = reports.build_run_report(run_scalar_experiment(build_experiment(**options)))
    (reports.print_json if as_json else reports.print_runs)(report)


@click.command(help=tr("Print the derivatives at a point."))
@add_experiment_options
@create_option("--at", "1,2", tr("The point."), parse_vector)
@click.option("--critical-points", is_flag=True, help=tr("Find where the gradient is 0."))
@create_option("--range span", "A:B", tr("Where to look for them. Default: -5:5."))
@create_option(
    "--taylor", "N", tr("Estimate f with the Taylor polynomial of this order."), parse_int
)
@create_option("--offset", "0.1,0.2", tr("How far from the point to estimate."), parse_vector)
@json_option
def inspect(as_json: bool, **options: Any) -> None:
    from gd_desktop.cli.inspect_command import InspectionOptions, build_inspection_report

    inspection_options = InspectionOptions(*map(options.pop, InspectionOptions._fields))
    with show_progress():
        report = build_inspection_report(build_experiment(**options), inspection_options)
    (reports.print_json if as_json else reports.print_inspection)(report)


@click.command(help=tr("List what is built in."))
@click.argument("what", type=click.Choice(["examples", "methods", "lessons"]))
@json_option
@create_language_option()
def list_built_in(what: str, as_json: bool, language: str | None) -> None:
    rows: list[tuple[object, ...]]
    if what == "examples":
        rows = [(name, item.heading, item.description) for name, item in load_examples().items()]
    elif what == "lessons":
        from gd_desktop.document.lessons.catalog import load_lessons

        rows = [(name, item.title, item.summary) for name, item in load_lessons().items()]
    else:
        rows = [(name, item.title, item.summary) for name, item in OPTIMIZERS.items()]
    keys = ("name", "title", "summary")
    listing = [dict(zip(keys, map(str, row), strict=True)) for row in rows]
    (reports.print_json if as_json else reports.print_listing)(listing)


COMMANDS = {"run": run, "inspect": inspect, "export": export, "list": list_built_in}
