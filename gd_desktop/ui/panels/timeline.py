"""The bottom row: the playback buttons, the step slider and the speed."""

from functools import cache

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap

from gd_desktop.core.common.messages import create_plural_message, tr
from gd_desktop.ui.state.evaluation import Evaluation
from gd_desktop.ui.state.playback import SPEEDS, Playback
from gd_desktop.ui.widgets.factories import Card, FastLabel, ValueComboBox, create_button
from gd_desktop.ui.widgets.sliders import TimelineSlider

Polygons = tuple[tuple[tuple[float, float], ...], ...]
_FORWARD_ICON = (((3, 1), (14, 8), (3, 15)),)
_BACK_ICON = (((13, 1), (2, 8), (13, 15)),)
_PAUSE_ICON = (((3, 2), (7, 2), (7, 14), (3, 14)), ((9, 2), (13, 2), (13, 14), (9, 14)))


class Timeline(Card):
    def __init__(self, playback: Playback, evaluation: Evaluation) -> None:
        super().__init__(horizontal=True, margins=(10, 6, 10, 6))
        self._playback, self._evaluation = playback, evaluation
        self.reset_button = create_button(tr("Reset"), playback.reset)
        self.back_button = create_button(tr("Back"), playback.step_back)
        self.play_button = create_button(tr("Play"), playback.toggle, role="primary")
        self.play_button.setMinimumWidth(96)
        self.step_button = create_button(tr("Step"), playback.step_forward)
        self.step_button.setLayoutDirection(Qt.LayoutDirection.RightToLeft)
        buttons = (self.reset_button, self.back_button, self.play_button, self.step_button)
        for button, key in zip(buttons, ("Home", "←", tr("Space"), "→"), strict=True):
            button.setToolTip(key)
            button.setIconSize(button.iconSize() * 0.7)
        self.slider = TimelineSlider(tr("Step shown"), self._seek_step)
        self.position_label = FastLabel()
        self.speed_box = ValueComboBox(tr("Speed"), playback.set_speed)
        titles = {n: str(create_plural_message("{n} step/s", "{n} steps/s", n)) for n in SPEEDS}
        self.speed_box.set_items({None: tr("Speeds up"), **titles})
        self.add_items(*buttons, (self.slider, 1), self.position_label, self.speed_box)
        self._state_key: object = None
        playback.changed.connect(self._sync_widgets)
        evaluation.frame_changed.connect(self._sync_widgets)
        self._sync_widgets()

    def _sync_widgets(self) -> None:
        playback, theme, frame = self._playback, self._evaluation.theme, self._evaluation.frame
        step, last_step = playback.step, playback.last_step
        self.slider.set_value(step, last_step)
        if not frame or frame.shows_future_steps:
            text = tr("step {step:,} of {last:,}", step=step, last=last_step)
        else:
            text = tr("step {step:,}", step=step)
        self.position_label.set_text(text)
        if self._state_key != (key := (theme, playback.is_playing, playback.speed, last_step)):
            self._state_key = key
            widest_text = tr("step {step:,} of {last:,}", step=9 * last_step, last=last_step)
            width = self.fontMetrics().horizontalAdvance(widest_text) + 10
            self.position_label.setFixedWidth(max(width, 130))
            self.play_button.setText(tr("Pause") if playback.is_playing else tr("Play"))
            self.play_button.setAccessibleName(self.play_button.text())
            shape = _PAUSE_ICON if playback.is_playing else _FORWARD_ICON
            self.play_button.setIcon(_create_icon(shape, theme.on_accent))
            self.back_button.setIcon(_create_icon(_BACK_ICON, theme.text))
            self.step_button.setIcon(_create_icon(_FORWARD_ICON, theme.text))
            self.speed_box.set_value(playback.speed)

    def _seek_step(self, step: int) -> None:
        self._playback.pause()
        self._playback.seek(step)


@cache
def _create_icon(shape: Polygons, color: str) -> QIcon:
    pixmap = QPixmap(48, 48)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(color))
        for polygon in shape:
            painter.drawPolygon([QPointF(3 * x, 3 * y) for x, y in polygon])
    return QIcon(pixmap)
