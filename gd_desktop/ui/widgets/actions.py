"""Functions that add actions to menus."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu

Keys = QKeySequence.StandardKey


def add_action(
    menu: QMenu, text: str, callback: Callable[[], object], *keys: QKeySequence.StandardKey | str
) -> QAction:
    action = menu.addAction(text)
    bindings = [
        QKeySequence.keyBindings(k) if isinstance(k, Keys) else [QKeySequence(k)] for k in keys
    ]
    action.setShortcuts(list({key.toString(): key for group in bindings for key in group}.values()))
    action.triggered.connect(lambda: callback())
    return action


def add_toggle_action(
    menu: QMenu, text: str, callback: Callable[[], object], is_checked: bool
) -> QAction:
    action = add_action(menu, text, callback)
    action.setCheckable(True)
    action.setChecked(is_checked)
    return action


def add_choices[T](
    menu: QMenu, titles: dict[T, str], current: T, on_select: Callable[[T], object]
) -> None:
    group = QActionGroup(menu)
    for value, title in titles.items():
        group.addAction(add_toggle_action(menu, title, partial(on_select, value), value == current))
