"""Sets the tab order by position. Qt's default is creation order, and many widgets are lazy."""

from collections.abc import Iterator
from functools import cmp_to_key
from itertools import pairwise

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget


def set_tab_order_by_position(window: QWidget) -> None:
    for first, second in pairwise(_iter_tab_stops(window)):
        QWidget.setTabOrder(first, second)


def _iter_tab_stops(parent: QWidget) -> Iterator[QWidget]:
    children = (child for child in parent.children() if isinstance(child, QWidget))
    visible_children = (child for child in children if child.isVisible() and not child.isWindow())
    for widget in sorted(visible_children, key=cmp_to_key(_compare_positions)):
        if widget.focusPolicy() & Qt.FocusPolicy.TabFocus:
            yield widget
        else:
            yield from _iter_tab_stops(widget)


def _compare_positions(first: QWidget, second: QWidget) -> int:
    a, b = first.geometry(), second.geometry()
    is_same_row = a.top() < b.bottom() and b.top() < a.bottom()
    return a.left() - b.left() if is_same_row else a.top() - b.top()
