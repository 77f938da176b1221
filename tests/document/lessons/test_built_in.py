"""Validates every built-in lesson."""

import re

import pytest

from gd_desktop.document.io.resources import RESOURCE_DIRECTORY
from gd_desktop.document.lessons.catalog import (
    LESSON_DIRECTORY,
    PLAYLISTS,
    find_lesson,
    load_built_in_lesson,
)
from gd_desktop.document.lessons.grading import EDITABLE_FIELDS
from gd_desktop.document.lessons.queries import HELPERS, QUERIES
from gd_desktop.document.lessons.validation import validate_lesson

parametrize_lessons = pytest.mark.parametrize(
    "path", sorted(LESSON_DIRECTORY.glob("*.toml")), ids=lambda p: p.stem
)


@parametrize_lessons
def test_lesson_passes_validation(path):
    assert list(map(str, validate_lesson(load_built_in_lesson(path)))) == []


@parametrize_lessons
def test_lesson_has_question_claims_and_final_task(path):
    pages = [page.schema for page in load_built_in_lesson(path).pages]
    assert 5 <= len(pages) <= 8
    assert any(page.question for page in pages)
    assert all(page.claims for page in pages if page.question)
    assert pages[-1].task


@parametrize_lessons
def test_every_text_has_both_languages(path):
    lesson = load_built_in_lesson(path)
    texts = [lesson.heading, lesson.summary]
    for page in lesson.pages:
        texts += [page.schema.title, *page.schema.get_texts().values()]
    for text in texts:
        assert text.en and text.ko, text
        assert text.en == text.ko or re.search("[가-힣]", text.ko), text


@parametrize_lessons
def test_lesson_is_in_playlist_and_found_by_name(path):
    lesson = load_built_in_lesson(path)
    assert any(lesson.number in playlist.lesson_numbers for playlist in PLAYLISTS)
    assert find_lesson(lesson.name) is find_lesson(str(lesson.number)) is lesson


def test_manual_lists_every_query_helper_and_editable_field():
    manual = (RESOURCE_DIRECTORY.parent / "docs" / "writing-lessons.md").read_text("utf-8")
    assert {*QUERIES, *HELPERS, *EDITABLE_FIELDS} - set(re.findall(r"`(\w+)[`(]", manual)) == set()
