"""Sliders that jump to a click, and rows that pair a slider with a text field."""

import math
from bisect import bisect_left
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QMouseEvent, QResizeEvent, QShowEvent, QWheelEvent
from PySide6.QtWidgets import QGridLayout, QSlider, QStyle

from gd_desktop.core.common.number_format import format_round_trip, round_significant
from gd_desktop.core.formula.numeric_input import parse_int, parse_number
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.widgets.factories import create_label
from gd_desktop.ui.widgets.line_edits import ValidatedLineEdit

type ExperimentEdit[N] = Callable[[Experiment, N | None], Experiment]

_HANDLE_PIXELS = 16
_TICK_COUNT, _INTEGER_TICK_COUNT = 600, 40


class Slider(QSlider):
    """`on_slide` is called for mouse and keyboard input, but not for `set_value`."""

    def __init__(self, name: str, on_slide: Callable[[int], object]) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.valueChanged.connect(on_slide)

    def set_value(self, value: int, maximum: int | None = None) -> None:
        with QSignalBlocker(self):
            if maximum is not None:
                self.setMaximum(maximum)
            if not self.isSliderDown():
                self.setValue(value)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.setSliderDown(True)
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.isSliderDown():
            x, span = int(event.position().x()) - _HANDLE_PIXELS // 2, self.width() - _HANDLE_PIXELS
            self.setValue(QStyle.sliderValueFromPosition(self.minimum(), self.maximum(), x, span))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.setSliderDown(False)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class TimelineSlider(Slider):
    """A slider that moves on every frame, so it repaints only its handle's rectangle."""

    def __init__(self, name: str, on_slide: Callable[[int], object]) -> None:
        self._handle_left = 0
        super().__init__(name, on_slide)

    def showEvent(self, event: QShowEvent) -> None:
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)  # polishing may clear it

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.sliderChange(QSlider.SliderChange.SliderRangeChange)

    def sliderChange(self, change: QSlider.SliderChange) -> None:
        old_left, track_length = self._handle_left, self.width() - _HANDLE_PIXELS
        self._handle_left = new_left = QStyle.sliderPositionFromValue(
            self.minimum(), self.maximum(), self.sliderPosition(), track_length
        )
        if new_left != old_left:
            width = abs(new_left - old_left) + _HANDLE_PIXELS + 4
            self.update(min(old_left, new_left) - 2, 0, width, self.height())


class SliderRow[N]:
    """A label, a slider and a text field in one grid row. An empty field means None."""

    def __init__(
        self, session: Session, name: str, change: ExperimentEdit[N], parse: Callable[[str, str], N]
    ) -> None:
        self._session, self._change, self._parse = session, change, parse
        self.label = create_label(name)
        self.slider = Slider(name, self._on_slide)
        self.slider.sliderPressed.connect(session.begin_drag)
        self.slider.sliderReleased.connect(session.end_drag)
        self.line_edit = ValidatedLineEdit(session, name, self._with_text, width=92)
        self.widgets = (self.label, self.slider, self.line_edit)

    def add_to_grid(self, grid: QGridLayout, row: int) -> None:
        for column, widget in enumerate(self.widgets):
            grid.addWidget(widget, row, column)

    def set_visible(self, is_visible: bool) -> None:
        for widget in self.widgets:
            widget.setVisible(is_visible)

    def tick_to_value(self, tick: int) -> N:
        raise NotImplementedError

    def _with_text(self, experiment: Experiment, text: str) -> Experiment:
        value = self._parse(text, self.label.text()) if text.strip() else None
        return self._change(experiment, value)

    def _on_slide(self, tick: int) -> None:
        value = self.tick_to_value(tick)
        self._session.try_edit(lambda old: self._change(old, value), merge_key=self)


class NumberRow(SliderRow[float]):
    def __init__(
        self,
        session: Session,
        name: str,
        change: ExperimentEdit[float],
        span: tuple[float, float],
        *,
        is_log: bool = False,
    ) -> None:
        super().__init__(session, name, change, parse_number)
        self._span, self._is_log = span, is_log
        self.slider.setRange(0, _TICK_COUNT)
        self.slider.setSingleStep(_TICK_COUNT // 100)
        self.slider.setPageStep(_TICK_COUNT // 10)

    def set_value(self, explicit: float | None, fallback: float | None, hint: str = "") -> None:
        """Display `explicit`. If it is None, the slider shows `fallback` and the field `hint`."""
        self.line_edit.set_value("" if explicit is None else format_round_trip(explicit))
        self.line_edit.setPlaceholderText(hint)
        if (value := fallback if explicit is None else explicit) is None:
            return
        low, high = self._span
        if self._is_log:
            value = math.log10(max(value, 1e-300))
            if not low <= value <= high:  # shift the range by whole decades to include the value
                shift = round(value - (low + high) / 2)
                low, high = self._span = low + shift, high + shift
        self.slider.set_value(round(_TICK_COUNT * min(max((value - low) / (high - low), 0), 1)))

    def tick_to_value(self, tick: int) -> float:
        low, high = self._span
        value = low + (high - low) * tick / _TICK_COUNT
        return round_significant(10 ** min(value, 308), 2) if self._is_log else round(value, 3)


@lru_cache(maxsize=16)
def _list_tick_values(low: int, high: int) -> list[int]:
    values = {round(round_significant(n, 2)) for n in np.geomspace(low, high, _INTEGER_TICK_COUNT)}
    values |= {low, high, *(2**power for power in range(9))}
    return sorted(count for count in values if low <= count <= high)


class CountRow(SliderRow[int]):
    """An integer on a logarithmic slider."""

    def __init__(self, session: Session, name: str, change: ExperimentEdit[int]) -> None:
        super().__init__(session, name, change, parse_int)
        self._counts = [1]
        self.slider.setPageStep(5)

    def set_value(
        self, explicit: int | None, fallback: int, span: tuple[int, int], hint: str = ""
    ) -> None:
        """Display `explicit`. If it is None, the slider shows `fallback` and the field `hint`."""
        self._counts = counts = _list_tick_values(*span)
        self.slider.set_value(bisect_left(counts, explicit or fallback), len(counts) - 1)
        self.line_edit.set_value("" if explicit is None else str(explicit))
        self.line_edit.setPlaceholderText(hint)

    def tick_to_value(self, tick: int) -> int:
        return self._counts[tick]
