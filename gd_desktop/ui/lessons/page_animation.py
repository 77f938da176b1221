"""Animates the transition between two states of a lesson page."""

from dataclasses import replace

from PySide6.QtCore import QAbstractAnimation, QObject

from gd_desktop.core.common.number_format import round_significant
from gd_desktop.document.lessons.lesson import PageState
from gd_desktop.document.model import view_options
from gd_desktop.document.model.view_options import OptionValue
from gd_desktop.document.model.view_state import ViewState
from gd_desktop.ui.state.playback import Phase
from gd_desktop.ui.state.session import Session

_MAX_DURATION_MS = 1800  # per transition, so that an audience does not wait
_STEP_DURATION_MS = 330


def get_phase(page_state: PageState) -> Phase:
    return Phase[page_state.phase.upper()] if page_state.phase else Phase.POSITION


class PageAnimation(QAbstractAnimation):
    def __init__(self, parent: QObject, session: Session) -> None:
        super().__init__(parent)
        self._session = session
        self._duration_ms = self._first_step = 0
        self._first_view = self._view = ViewState()
        self._page_state = PageState(ViewState())

    @property
    def is_running(self) -> bool:
        return self.state() is QAbstractAnimation.State.Running

    def play_to(self, page_state: PageState, view: ViewState) -> None:
        session, playback = self._session, self._session.playback
        step_count = min(page_state.step, playback.last_step) - playback.step
        if not page_state.is_smooth and step_count <= 1:
            self.jump_to(page_state, view)
            return
        self.stop()
        playback.pause()
        self._page_state, self._view = page_state, view
        self._first_step, self._first_view = playback.step, session.experiment.view
        duration_ms = _MAX_DURATION_MS if page_state.is_smooth else step_count * _STEP_DURATION_MS
        self._duration_ms = min(duration_ms, _MAX_DURATION_MS)
        self.start()

    def jump_to(self, page_state: PageState, view: ViewState) -> None:
        self.stop()
        self._session.playback.pause()
        self._show_state(view, page_state.step, get_phase(page_state))

    def finish(self) -> None:
        if self.is_running:
            self.setCurrentTime(self._duration_ms)

    def duration(self) -> int:
        return self._duration_ms

    def updateCurrentTime(self, elapsed_ms: int) -> None:
        page_state, view = self._page_state, self._view
        if elapsed_ms >= self._duration_ms:
            self._show_state(view, page_state.step, get_phase(page_state))
            return
        fraction = elapsed_ms / self._duration_ms
        last_step = min(page_state.step, self._session.playback.last_step)
        step_count = max(last_step - self._first_step, 0)
        # Geometric, because a run moves farthest in its first steps.
        step = self._first_step + round((step_count + 1) ** fraction - 1)
        first_options, options = self._first_view.options, dict(view.options)
        if page_state.is_smooth:
            for name in options.keys() & first_options.keys():
                options[name] = _interpolate_option(first_options[name], options[name], fraction)
        if step_count:  # future steps stay hidden while the animation reveals them
            option = view_options.FUTURE_STEPS
            options[option.key] = self._first_view.get_option(option) and view.get_option(option)
        phase = Phase.MOVE if step_count else get_phase(page_state)
        self._show_state(replace(view, options=options), step, phase)

    def _show_state(self, view: ViewState, step: int, phase: Phase) -> None:
        session, playback = self._session, self._session.playback
        session.edit(replace(session.experiment, view=view))
        if (playback.requested_step, playback.phase) != (step, phase if view.detail else None):
            playback.seek(step, phase)


def _interpolate_option(old: OptionValue, new: OptionValue, fraction: float) -> OptionValue:
    """Return the value `fraction` of the way from `old` to `new`, geometrically if possible."""
    if isinstance(old, tuple) and isinstance(new, tuple) and len(old) == len(new):
        pairs = zip(old, new, strict=True)
        return tuple(round_significant(a + fraction * (b - a), 4) for a, b in pairs)
    if isinstance(old, float) and isinstance(new, float) and old != new:
        value = old * (new / old) ** fraction if old * new > 0 else old + fraction * (new - old)
        return round_significant(value, 3)
    return new
