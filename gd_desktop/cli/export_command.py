"""The `export` command. Qt is imported only for an image or a video."""

import gc
import os
import re
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from gd_desktop.cli.arguments import (
    InitialState,
    add_experiment_options,
    build_initial_state,
    create_option,
)
from gd_desktop.cli.piped_input import resolve_stdin
from gd_desktop.cli.progress import show_progress
from gd_desktop.cli.signals import run_before_termination
from gd_desktop.core.common.cancellation import check_cancelled
from gd_desktop.core.common.messages import Refusal, get_language, tr
from gd_desktop.core.formula.numeric_input import parse_int
from gd_desktop.document.export.overwrite import check_output_path
from gd_desktop.document.io.atomic_write import remove_temporary_files
from gd_desktop.document.model.evaluation import run_experiment, run_scalar_experiment
from gd_desktop.document.storage.experiment_codec import SavedExperiment
from gd_desktop.ui.platform.system_libraries import check_system_libraries

Size = tuple[int, int]

_DEFAULT_SIZES = {
    **dict.fromkeys((".png", ".svg", ".pdf"), (1600, 900)),
    ".gif": (960, 540),
    ".mp4": (1280, 720),
}
_SUFFIXES = (*_DEFAULT_SIZES, ".csv", ".py", ".gdx")
# Python runs a signal handler only between bytecodes, so a timer runs Python code this often.
_SIGNAL_POLL_MILLISECONDS = 100


def _parse_size(text: str, flag: str) -> Size:
    if not (match := re.fullmatch(r"\s*(\d{1,6})\s*[xX×]\s*(\d{1,6})\s*", text)):
        raise Refusal(
            "{option} needs a width and a height, as in 1600x900, got “{value}”.",
            option=flag,
            value=text,
        )
    return int(match[1]), int(match[2])


def _parse_step(text: str, flag: str) -> int:
    if (step := parse_int(text, flag)) < 0:
        raise Refusal("{option} must be 0 or more, got {value}.", option=flag, value=step)
    return step


@click.command(help=tr("Write an image, video, table, script or experiment."))
@add_experiment_options
@click.option(
    "--out",
    "output_path",
    required=True,
    type=click.Path(path_type=Path),
    help=tr("Its extension decides what is written: {kinds}.", kinds=", ".join(_SUFFIXES)),
)
@create_option("--view", "NAME", tr("A tab's name, step-card or window. Default: the main view."))
@create_option(
    "--step",
    "K",
    tr("The step of an image, or a video's last step. Default: the last."),
    _parse_step,
)
@create_option("--size", "1600x900", tr("The width and height in pixels."), _parse_size)
def export(
    output_path: Path, view: str | None, step: int | None, size: Size | None, **options: Any
) -> None:
    if (suffix := output_path.suffix.lower()) not in _SUFFIXES:
        raise Refusal(
            "--out must end in one of {suffixes}, got “{name}”.",
            suffixes=", ".join(_SUFFIXES),
            name=output_path.name,
        )
    with show_progress():
        state = build_initial_state(**options)
        input_path = resolve_stdin(options["file"]) if options["file"] else None
        lesson_path = state.lesson.path if state.lesson else None
        check_output_path(output_path, state.experiment, [input_path, lesson_path])
        with run_before_termination(remove_temporary_files):
            if suffix in _DEFAULT_SIZES:
                _render_view(state, output_path, view, step, size or _DEFAULT_SIZES[suffix])
            else:
                _write_results(state, output_path, state.step if step is None else step)


def _write_results(state: InitialState, output_path: Path, step: int | None) -> None:
    from gd_desktop.document.export.csv_export import write_steps
    from gd_desktop.document.export.script import write_script
    from gd_desktop.document.storage.automatic import record_automatic_values
    from gd_desktop.document.storage.gdx_file import write_saved_experiment

    experiment = state.experiment
    match output_path.suffix.lower():
        case ".csv":
            write_steps(run_scalar_experiment(experiment), output_path)
        case ".py":
            write_script(run_scalar_experiment(experiment).runs[experiment.selected], output_path)
        case _:
            result = run_experiment(experiment)
            saved = (state.saved or SavedExperiment(experiment))._replace(
                experiment=record_automatic_values(result), step=min(step or 0, result.last_step)
            )
            write_saved_experiment(saved, output_path)


def _render_view(
    state: InitialState, output_path: Path, view: str | None, step: int | None, size: Size
) -> None:
    if sys.platform == "linux":  # other systems always have a display, and offscreen lacks fonts
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    check_system_libraries()
    from PySide6.QtCore import QSize, QTimer

    from gd_desktop.ui.export.images import write_image
    from gd_desktop.ui.export.offscreen_renderer import RenderRequest, open_renderer
    from gd_desktop.ui.export.video import VIDEO_SUFFIXES, write_video
    from gd_desktop.ui.platform.locale import apply_language
    from gd_desktop.ui.platform.preferences import set_settings_directory
    from gd_desktop.ui.platform.theme import LIGHT, apply_theme
    from gd_desktop.ui.shell.app import get_application
    from gd_desktop.ui.shell.offscreen_window import create_offscreen_window
    from gd_desktop.ui.state.playback import Phase

    is_video = output_path.suffix.lower() in VIDEO_SUFFIXES
    lesson_page = (state.lesson, state.page) if state.lesson else None
    if lesson_page and step is None and not is_video:
        step = state.step
    request = RenderRequest(
        state.experiment,
        QSize(*size),
        view,
        step,
        lesson_page=lesson_page,
        create_window=create_offscreen_window,
    )
    if saved := state.saved:
        shows_phase = state.experiment.view.detail and not is_video
        phase = Phase(saved.phase) if shows_phase else request.phase
        request = replace(request, phase=phase, viewports=saved.viewports)
    apply_theme(get_application(), LIGHT)
    apply_language(get_language())  # refuses Korean without a Hangul font, which would draw boxes
    gc.disable()  # as in the window: the worker thread must not collect a widget
    signal_poll_timer = QTimer()
    signal_poll_timer.start(_SIGNAL_POLL_MILLISECONDS)
    settings_directory = TemporaryDirectory()
    with settings_directory, run_before_termination(settings_directory.cleanup):
        # Where settings are files, the user's own are neither read nor modified.
        set_settings_directory(settings_directory.name)
        if is_video:
            write_video(request, output_path, check_cancelled)
        else:
            with open_renderer(request) as figure:
                write_image(figure.widget, request.size, output_path)
