"""Parses a lesson file. Each error names its line, or its page and key."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import msgspec

from gd_desktop.core.common.messages import Message, Refusal
from gd_desktop.document.lessons.expressions import compile_expression, create_unknown_name_error
from gd_desktop.document.lessons.grading import EDITABLE_FIELDS
from gd_desktop.document.lessons.lesson import Lesson, Page
from gd_desktop.document.lessons.markup import check_markup, find_placeholders
from gd_desktop.document.lessons.parse_errors import (
    describe_syntax_error,
    describe_validation_error,
)
from gd_desktop.document.lessons.schema import LessonSchema

MAX_BYTES = 5_000_000
_MAX_PAGES = 200
_TEXT_KEYS = ("title", "summary", "text", "explanation", "hint", "success", "choices")


def read_lesson(path: Path) -> Lesson:
    return parse_lesson(read_source(path), path)


def read_source(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise Refusal("{file} is too large to be a lesson.", file=path.name)
        return path.read_bytes().decode("utf-8")
    except FileNotFoundError as error:
        raise Refusal("There is no file {path}.", path=str(path)) from error
    except OSError as error:
        raise Refusal("{file} cannot be read: {cause}.", file=path, cause=error.strerror) from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Refusal(
            "{file}, line {line}: a lesson must be saved as UTF-8.", file=path.name, line=line
        ) from error


def parse_lesson(source: str, path: Path) -> Lesson:
    try:
        raw = _expand_text_shorthand(tomllib.loads(source.removeprefix("\ufeff")))
        schema = msgspec.convert(raw, LessonSchema)
    except tomllib.TOMLDecodeError as error:
        line, problem = describe_syntax_error(error, source)
        raise Refusal(
            "{file}, line {line}: {problem}", file=path.name, line=line, problem=problem
        ) from error
    except msgspec.ValidationError as error:
        raise _build_error(path, *describe_validation_error(error)) from error
    except (RecursionError, ValueError) as error:  # Python's own limits on nesting and on digits
        problem = Message("A value is too long or too deeply nested.")
        raise _build_error(path, "", problem) from error
    for key_path, refusal in _find_unknown_keys(raw, schema, ""):
        raise _build_error(path, key_path.strip("."), refusal.message)
    if len(schema.page) > _MAX_PAGES:
        problem = Message("A lesson has at most {max_count} pages.", max_count=_MAX_PAGES)
        raise _build_error(path, "", problem)

    pages: list[Page] = []
    for number, page_schema in enumerate(schema.page, 1):
        pages.append(Page(page_schema, path.name, number, pages[-1] if pages else None))
        _validate_page(pages[-1])
    cover = pages[min(schema.cover, len(pages)) - 1]
    return Lesson(path.stem, path, schema.title, schema.summary, tuple(pages), cover)


def _expand_text_shorthand(raw: Any, key: str = "") -> Any:
    """Return `raw` with each bare string under a text key expanded to {"en": string}."""
    if key in ("setup", "solution", "options"):
        return raw
    if isinstance(raw, dict):
        return {name: _expand_text_shorthand(value, name) for name, value in raw.items()}
    if isinstance(raw, list):
        return [_expand_text_shorthand(value, key) for value in raw]
    return {"en": raw} if isinstance(raw, str) and key in _TEXT_KEYS else raw


def _find_unknown_keys(raw: Any, decoded: Any, key_path: str) -> Iterator[tuple[str, Refusal]]:
    """Yield the keys of `raw` that `decoded` lacks, which msgspec ignores for dataclasses."""
    if is_dataclass(decoded):
        valid_keys = [field.name for field in fields(decoded)]
        for key, value in raw.items():
            if key in valid_keys:
                yield from _find_unknown_keys(value, getattr(decoded, key), f"{key_path}.{key}")
            else:
                yield f"{key_path}.{key}", create_unknown_name_error(key, valid_keys)
    elif isinstance(decoded, tuple):
        for index, pair in enumerate(zip(raw, decoded, strict=True)):
            yield from _find_unknown_keys(*pair, f"{key_path}[{index}]")


def _build_error(path: Path, key_path: str, problem: object) -> Refusal:
    key_path = re.sub(r"\[(\d+)\]", lambda index: f"[{int(index[1]) + 1}]", key_path)
    if page_match := re.fullmatch(r"page\[(\d+)\]\.?(.*)", key_path):
        page, key = page_match.groups()
        key_path = ", ".join(filter(None, [str(Message("page {number}", number=page)), key]))
    location = ", ".join(filter(None, [path.name, key_path]))
    return Refusal("{location}: {problem}", location=location, problem=problem)


def _validate_page(page: Page) -> None:
    schema = page.schema
    if not (page.previous or schema.setup.has_problem):
        problem = Message("The first page needs a function, an example or data.")
        raise page.create_error("setup", problem)
    for key, text in schema.get_texts().items():
        for code, markup in vars(text).items():
            with page.add_error_location(f"{key}.{code}"):
                check_markup(markup)
        unmatched = find_placeholders(text.en) ^ find_placeholders(text.ko)
        if text.en and text.ko and unmatched:
            problem = Message("Only one language has {fact}.", fact=min(unmatched))
            raise page.create_error(key, problem)
    with page.add_error_location("claims"):
        for claim in schema.claims:
            compile_expression(claim)
    if task := schema.task:
        with page.add_error_location("task.goal"):
            for goal in task.goal:
                compile_expression(goal)
        with page.add_error_location("task.may_change"):
            for name in set(task.may_change) - EDITABLE_FIELDS.keys():
                raise create_unknown_name_error(name, EDITABLE_FIELDS)
    reveals = [stop for stop in schema.stops if stop.reveal]
    if len(reveals) > bool(schema.question):
        problem = Message("A page reveals once, and only if it has a question.")
        raise page.create_error("stops", problem)
    if schema.question and any(stop.text for stop in reveals or schema.stops[:1]):
        problem = Message("The stop that reveals shows the explanation, so it takes no text.")
        raise page.create_error("stops", problem)
