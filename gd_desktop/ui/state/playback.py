"""Selects the step and phase on screen. The runs are computed in advance."""

from enum import IntEnum
from time import monotonic

from PySide6.QtCore import QObject, Qt, QTimer, Signal

SPEEDS = (1, 2, 4, 10, 30, 100, 1_000, 10_000, 100_000)
_FRAME_MILLISECONDS = 16


class Phase(IntEnum):
    POSITION = 0
    SLOPE = 1
    TEST = 2
    MOVE = 3


class Playback(QObject):
    """Advances by phases in detail mode, and otherwise by steps."""

    moved = Signal()
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.last_step = 0
        self.speed: int | None = None
        """Steps per second. None accelerates with the step number, to suit any run length."""
        self.is_detailed = False
        self._is_growing = True
        self.requested_step = 0  # may exceed `last_step`, so undoing an edit restores the step
        self._phase = Phase.POSITION
        self._pending_steps = self._last_tick_time = 0.0
        self._timer = QTimer(self, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._on_tick)

    @property
    def step(self) -> int:
        return min(self.requested_step, self.last_step)

    @property
    def phase(self) -> Phase | None:
        return self._phase if self.is_detailed else None

    @property
    def is_playing(self) -> bool:
        return self._timer.isActive()

    @property
    def is_at_end(self) -> bool:
        return self.step == self.last_step and self.phase in (None, Phase.MOVE)

    def set_length(self, last_step: int, is_growing: bool) -> None:
        self.last_step, self._is_growing = last_step, is_growing
        self.changed.emit()

    def set_speed(self, speed: int | None) -> None:
        self.speed = speed
        self.changed.emit()

    def seek(self, step: int, phase: Phase = Phase.POSITION) -> None:
        self.requested_step, self._phase = max(step, 0), phase
        self.moved.emit()
        self.changed.emit()

    def advance(self, count: int = 1) -> None:
        phase_count = len(Phase) if self.is_detailed else 1
        position = self.step * phase_count + (self.phase or 0) + count
        step, phase = divmod(
            min(max(position, 0), (self.last_step + 1) * phase_count - 1), phase_count
        )
        self.seek(step, Phase(phase))

    def step_forward(self) -> None:
        self.pause()
        self.advance()

    def step_back(self) -> None:
        self.pause()
        self.advance(-1)

    def reset(self) -> None:
        self.pause()
        self.seek(0)

    def seek_to_end(self) -> None:
        self.pause()
        self.seek(self.last_step, Phase.MOVE)

    def play(self) -> None:
        if self.is_at_end and not self._is_growing:
            self.seek(0)
        self._pending_steps, self._last_tick_time = 0.5, monotonic()
        self._timer.start(_FRAME_MILLISECONDS)
        self.changed.emit()

    def pause(self) -> None:
        if self.is_playing:
            self._timer.stop()
            self.changed.emit()

    def toggle(self) -> None:
        (self.pause if self.is_playing else self.play)()

    def _on_tick(self) -> None:
        now = monotonic()
        speed = self.speed or (1.5 if self.is_detailed else max(3.0, self.step / 2.5))
        self._pending_steps += speed * min(now - self._last_tick_time, 0.25)
        self._last_tick_time = now
        if step_count := int(self._pending_steps):
            self._pending_steps -= step_count
            self.advance(step_count)
        if self.is_at_end and not self._is_growing:
            self.pause()
