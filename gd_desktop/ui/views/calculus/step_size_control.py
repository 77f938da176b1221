"""A logarithmic control for a step size that tends to 0."""

import math

from PySide6.QtCore import QSignalBlocker

from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.common.number_format import format_number, format_round_trip, round_significant
from gd_desktop.core.formula.numeric_input import parse_number
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.view_options import ViewOption
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.widgets.factories import create_label
from gd_desktop.ui.widgets.line_edits import ValidatedLineEdit
from gd_desktop.ui.widgets.sliders import Slider

_TICKS_PER_DECADE = 20


class StepSizeControl:
    """A slider for the magnitude of `option` and a field for its value. 0 selects the default."""

    def __init__(self, session: Session, name: str, option: ViewOption[float]) -> None:
        self._session, self._name, self._option, self._value = session, name, option, 1.0
        self.slider = Slider(name, self._on_slider_moved)
        self.field = ValidatedLineEdit(session, name, self._apply_text, width=78)
        self.widgets = (create_label(name), self.slider, self.field)

    def update_value(self, value: float, default: float) -> float:
        """Show and return `value`, or `default` if it is 0. `default` sets the slider's range."""
        self._value = value or default
        self.field.set_value(format_round_trip(value) if value else "")
        self.field.setPlaceholderText(format_number(default))
        with QSignalBlocker(self.slider):
            self.slider.setMinimum(_convert_to_tick(default / 1000))
        self.slider.set_value(_convert_to_tick(self._value), maximum=_convert_to_tick(4 * default))
        return self._value

    def _on_slider_moved(self, tick: int) -> None:
        size = math.copysign(round_significant(10 ** (tick / _TICKS_PER_DECADE), 2), self._value)
        self._session.edit(self._session.experiment.with_option(self._option, size))

    def _apply_text(self, experiment: Experiment, text: str) -> Experiment:
        if not text.strip():
            return experiment.with_option(self._option, 0.0)
        if not (size := parse_number(text, self._name)):
            raise Refusal("{name} cannot be 0. Try a small number.", name=self._name)
        return experiment.with_option(self._option, size)


def _convert_to_tick(size: float) -> int:
    return round(_TICKS_PER_DECADE * math.log10(max(abs(size), 1e-300)))
