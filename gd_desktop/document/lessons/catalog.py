"""The built-in lessons, and the orders in which they are taught."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from gd_desktop.core.common.messages import Message, Refusal
from gd_desktop.document.io.resources import RESOURCE_DIRECTORY
from gd_desktop.document.lessons.lesson import Lesson
from gd_desktop.document.lessons.parser import read_lesson

LESSON_DIRECTORY = RESOURCE_DIRECTORY / "lessons"


class Playlist(NamedTuple):
    title: Message
    lesson_numbers: tuple[int, ...]

    @property
    def lessons(self) -> list[Lesson]:
        by_number = {lesson.number: lesson for lesson in load_lessons().values()}
        return [by_number[number] for number in self.lesson_numbers if number in by_number]


PLAYLISTS = (
    Playlist(Message("Lecture 1"), (1, 2, 3, 4, 5, 9, 6, 10, 11)),
    Playlist(Message("Lecture 2"), (8, 6, 1, 7, 4, 12, 15, 13, 14, 3, 10)),
    Playlist(Message("Going further"), (16,)),
)


@cache
def load_built_in_lesson(path: Path) -> Lesson:
    """Return the lesson in `path`, whose name has its number: 03-learning-rate.toml."""
    number, _, name = path.stem.partition("-")
    return replace(read_lesson(path), name=name, number=int(number))


def load_lessons() -> dict[str, Lesson]:
    return {lesson.name: lesson for lesson in map(load_built_in_lesson, _list_paths())}


def find_lesson(name: str | Path) -> Lesson:
    """Return the lesson that `name` identifies: a built-in name, a number or a path."""
    for path in _list_paths():
        number, _, stem = path.stem.partition("-")
        if name in (stem, path.stem, number, number.lstrip("0")):
            return load_built_in_lesson(path)
    if Path(name).suffix or Path(name).is_file():
        return read_lesson(Path(name))
    names = ", ".join(load_lessons())
    raise Refusal("There is no lesson “{name}”. The lessons: {names}.", name=name, names=names)


def _list_paths() -> list[Path]:
    return sorted(LESSON_DIRECTORY.glob("[0-9][0-9]-*.toml"))
