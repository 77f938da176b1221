"""Appends the current screen to a lesson file."""

import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gd_desktop.core.common.messages import Refusal, get_language
from gd_desktop.document.io.atomic_write import write_atomically
from gd_desktop.document.lessons.lesson import Lesson, Page
from gd_desktop.document.lessons.parser import parse_lesson, read_source
from gd_desktop.document.lessons.schema import Step
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.result_visibility import get_persistent_options
from gd_desktop.document.model.schema import ExperimentSchema
from gd_desktop.document.model.view_options import OPTIONS_BY_KEY
from gd_desktop.document.model.view_state import ViewState
from gd_desktop.document.tables.table import Table

_MAX_CELLS = 50_000


def append_screen(
    path: Path, experiment: Experiment, step: Step, phase: str | None, text: str
) -> Lesson:
    """Append a page to `path`, or a stop if `step` continues its last page. Return the lesson.

    Existing bytes are preserved, and the file is written only if the result parses.
    """
    source = read_source(path) if path.exists() else ""
    view, setup = experiment.view, _format_lines("setup.", _get_setup_keys(experiment))
    show = {"step": step, "phase": phase, **_get_show_keys(view)}
    text_line = f"text.{get_language()} = {_format_toml(text)}"

    with suppress(Refusal):  # as for a new file, or stops written as one list, which cannot grow
        lines = ["", "[[page.stops]]", text_line, *_format_lines("", show)]
        lesson = parse_lesson(new_source := _append_lines(source, lines), path)
        if _is_continuation(lesson.pages[-1], setup, view):
            _write_source(path, new_source)
            return lesson
    title = [] if source.strip() else [f"title.{get_language()} = {_format_toml(path.stem)}"]
    lines = [*title, "", "[[page]]", text_line, *setup, *_format_lines("show.", show)]
    lesson = parse_lesson(new_source := _append_lines(source, lines), path)
    _write_source(path, new_source)
    return lesson


def _append_lines(source: str, lines: list[str]) -> str:
    newline = "\r\n" if "\r\n" in source else "\n"
    return source + (newline if source else "") + newline.join([*lines, ""])


def _is_continuation(page: Page, setup: list[str], view: ViewState) -> bool:
    """Return whether the last stop of `page` is a later step of `setup` that shows `view`."""
    previous, last = page.states[-2:]
    return (
        not (page.schema.question or page.schema.task)
        and previous.step < last.step
        and _get_show_keys(last.view) == _get_show_keys(view)
        and _format_lines("setup.", _get_setup_keys(page.build_experiment())) == setup
    )


def _write_source(path: Path, source: str) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(source.encode())


def _get_show_keys(view: ViewState) -> dict[str, Any]:
    show = {"stage": view.stage, "chart": view.chart, "run": view.selected + 1}
    persistent_options = get_persistent_options(view).items()
    options = {key: value for key, value in persistent_options if key in OPTIONS_BY_KEY}
    show |= {"digits": view.digits, "region": view.region, "options": options}
    return {key: value for key, value in show.items() if value}


def _get_setup_keys(experiment: Experiment) -> dict[str, Any]:
    """Return the `setup` keys that reproduce `experiment`."""
    keys = asdict(ExperimentSchema.from_experiment(experiment))
    setup = {key: value for key, value in keys.items() if value not in ("", {})}
    return setup | (_get_column_keys(experiment.data.table) if experiment.data else {})


def _get_column_keys(table: Table) -> dict[str, Any]:
    if table.row_count * len(table.columns) > _MAX_CELLS:
        raise Refusal(
            "A page holds its own data, so at most {max_count:,} cells.", max_count=_MAX_CELLS
        )
    keys, rows = {}, range(table.row_count)
    for index, column in enumerate(table.columns):
        labels = [table.format_cell(row, index) for row in rows] if column.labels else None
        keys[f"columns.{_format_toml(column.name)}"] = labels or column.values.tolist()
    return keys


def _format_lines(prefix: str, values: dict[str, Any]) -> list[str]:
    pairs = [(key, value) for key, value in values.items() if value is not None]
    return [f"{prefix}{key} = {_format_toml(value)}" for key, value in pairs]


def _format_toml(value: Any) -> str:
    if isinstance(value, dict):
        entries = {
            key if key.isascii() and key.isidentifier() else _format_toml(key): item
            for key, item in value.items()
            if item != ()
        }
        return f"{{ {', '.join(_format_lines('', entries))} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_format_toml, value))}]"
    return repr(float(value)) if isinstance(value, float) else json.dumps(value, ensure_ascii=False)
