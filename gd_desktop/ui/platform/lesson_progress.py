"""Persists the finished lessons and whether the welcome banner was shown."""

from gd_desktop.document.lessons.lesson import Lesson
from gd_desktop.ui.platform.preferences import has_value, set_value


def is_lesson_finished(lesson: Lesson) -> bool:
    return lesson.number is not None and has_value(f"lessons/finished/{lesson.name}")


def mark_lesson_finished(lesson: Lesson) -> None:
    if lesson.number is not None:
        set_value(f"lessons/finished/{lesson.name}", True)


def is_first_launch() -> bool:
    return not has_value("lessons/welcomed")


def mark_welcome_shown() -> None:
    set_value("lessons/welcomed", True)
