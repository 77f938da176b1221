"""The step card: the update rule, with the current step's values substituted."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from PySide6.QtCore import QEvent, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPaintEvent, QResizeEvent, QStaticText
from PySide6.QtWidgets import QMenu, QWidget

from gd_desktop.core.common.messages import tr
from gd_desktop.document.explanation.step_explanation import LineStyle, Section, build_step_sections
from gd_desktop.ui.platform.theme import LIGHT, Theme
from gd_desktop.ui.rendering.figure import Figure
from gd_desktop.ui.rendering.inline_math import draw_math_lines, wrap_math
from gd_desktop.ui.state.frame_state import FrameState
from gd_desktop.ui.state.playback import Phase
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.widgets.actions import add_choices
from gd_desktop.ui.widgets.factories import (
    FastLabel,
    RunMarker,
    create_button,
    create_column,
    create_menu_button,
    create_row,
    create_scroll_area,
    create_toggle_button,
)

_DIGIT_COUNTS = (2, 3, 4, 5, 6, 8, 10, 15)
_MATH_SIZE, _TEXT_SIZE, _PADDING = 16, 12, 7
# The font grows with the card's width, and shrinks by up to 30% to avoid scrolling.
_WIDTH_IN_EMS, _MAX_MATH_SIZE, _MIN_SHRINK_FACTOR = 23, 22, 0.7


class _TextRow(NamedTuple):
    section: int
    style: LineStyle | None
    """None for a section's title."""
    text: str
    box: QRectF


@lru_cache(maxsize=64)
def _prepare_text(text: str, theme: Theme, is_bold: bool, width: float) -> QStaticText:
    """Return `text` wrapped to `width`, cached for both measuring and painting."""
    static_text = QStaticText(text)
    static_text.setTextFormat(Qt.TextFormat.PlainText)
    static_text.setTextWidth(width)
    static_text.prepare(font=theme.create_font(_TEXT_SIZE, bold=is_bold))
    return static_text


@lru_cache(maxsize=16)
def _scale_theme(theme: Theme, scale: float) -> Theme:
    return replace(theme, scale=scale)


class EquationPanel(QWidget):
    """Paints the sections directly, since labels would invalidate the layout on every frame."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName(tr("The arithmetic of this step"))
        self.sections: list[Section] = []
        self.phase: Phase | None = None
        self.theme = LIGHT
        self.rows: list[_TextRow] = []

    @property
    def text(self) -> str:
        return "\n".join(row.text for row in self.rows)

    @property
    def required_height(self) -> int:
        return int(self.rows[-1].box.bottom()) + 5 if self.rows else 0

    def show_sections(self, sections: list[Section], phase: Phase | None, theme: Theme) -> None:
        if (sections, phase, theme) != (self.sections, self.phase, self.theme):
            is_resized = theme.scale != self.theme.scale
            self.sections, self.phase, self.theme = sections, phase, theme
            self._layout_rows(resets_height=is_resized)

    def get_section_rect(self, section: int) -> QRectF:
        boxes = [row.box for row in self.rows if row.section == section] or [QRectF()]
        return QRectF(0, boxes[0].top() - 3, self.width(), boxes[-1].bottom() - boxes[0].top() + 7)

    def _layout_rows(self, resets_height: bool = False) -> None:
        self.rows = list(self._iter_rows())
        # Hysteresis: wrapping varies between steps, which would make the scroll bar jitter.
        if resets_height or not 0.75 < self.required_height / max(self.minimumHeight(), 1) <= 1:
            self.setMinimumHeight(self.required_height)
        self.update()

    def _iter_rows(self) -> Iterator[_TextRow]:
        scale, y = self.theme.scale, 3.0
        size, width = round(_MATH_SIZE * scale), self.width() - 2 * _PADDING
        metrics = QFontMetricsF(self.theme.create_font(_TEXT_SIZE))
        for index, section in enumerate(self.sections):
            title = f"{index + 1}  {section.title}"
            yield _TextRow(index, None, title, QRectF(_PADDING, y, width, metrics.height()))
            y += metrics.height()
            for line in section.lines if self.phase is None or index <= self.phase else ():
                if line.style is LineStyle.NOTE:
                    height = _prepare_text(line.text, self.theme, False, width).size().height()
                    yield _TextRow(index, line.style, line.text, QRectF(_PADDING, y, width, height))
                    y += height
                    continue
                for line_index, text in enumerate(wrap_math(line.text, size, width - size)):
                    indent = size if line_index or text.startswith("=") else 0
                    box = QRectF(_PADDING + indent, y, width, 1.4 * size)
                    yield _TextRow(index, line.style, text, box)
                    y += 1.4 * size
            y += 8 * scale

    def showEvent(self, event: QEvent) -> None:
        """Restore the attribute that polishing clears, or each frame repaints the parents too."""
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.size().width() != event.oldSize().width():
            self._layout_rows()

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, size = self.theme, round(_MATH_SIZE * self.theme.scale)
        with QPainter(self) as painter:
            painter.fillRect(event.rect(), QColor(theme.card))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(theme.highlight))
            highlight_rect = self.get_section_rect(Phase.MOVE if self.phase is None else self.phase)
            painter.drawRoundedRect(highlight_rect, 6, 6)
            exposed = QRectF(event.rect()).adjusted(0, -size / 2, 0, size / 2)
            rows = [row for row in self.rows if row.box.intersects(exposed)]
            painter.setPen(QColor(theme.muted))
            for style in (None, LineStyle.NOTE):
                painter.setFont(theme.create_font(_TEXT_SIZE, bold=style is None))
                for _, _, text, box in (row for row in rows if row.style is style):
                    static_text = _prepare_text(text, theme, style is None, box.width())
                    painter.drawStaticText(box.topLeft(), static_text)
            painter.setPen(QColor(theme.text))
            lines = [
                (box.left(), box.top() + 1.02 * size, text)
                for _, style, text, box in rows
                if style is LineStyle.MATH
            ]
            draw_math_lines(painter, lines, size)


class StepCard(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.shows_match_button = True
        self._font_size = _MATH_SIZE
        self._fit_key: object = None
        self.marker = RunMarker()
        self.title_label = FastLabel(bold=True)
        self.detail_button = create_toggle_button(tr("Detail"), self._toggle_detail, role="quiet")
        self.detail_button.setToolTip(tr("Go through each step one phase at a time"))
        self.digits_button = create_menu_button(tr("Digits"), self._fill_digits_menu, role="quiet")
        self.sections_widget = EquationPanel()
        self.match_button = create_button(tr("Match my hand calculation"), self._use_raw_columns)
        self.match_button.setToolTip(tr("Descend on the raw columns, without standardising"))
        self.match_button.hide()
        content = QWidget()
        create_column(content, (self.sections_widget, 1), self.match_button, spacing=6)
        self.scroll_area = create_scroll_area(content)
        self.scroll_area.verticalScrollBar().rangeChanged.connect(self._scroll_to_phase)
        heading = create_row(
            self.marker, self.title_label, self.detail_button, self.digits_button, spacing=2
        )
        self.figure = Figure(
            parts=[self.marker, self.title_label, self.scroll_area],
            controls=[self.detail_button, self.digits_button, self.match_button],
        )
        heading.setContentsMargins(4, 0, 0, 0)
        create_column(self, heading, self.scroll_area, spacing=2)
        session.evaluation.frame_changed.connect(self._sync_widgets)
        self._sync_widgets()

    def scroll_by(self, notches: int) -> None:
        bar = self.scroll_area.verticalScrollBar()
        bar.setValue(bar.value() + notches * self.scroll_area.height() // 3)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_key = None
        self._sync_widgets()

    def _fit_font(self, sections: list[Section], phase: Phase | None, frame: FrameState) -> None:
        """Show `sections` at the largest allowed font size that needs no scrolling."""
        size_for_width = min(self.width() // _WIDTH_IN_EMS, _MAX_MATH_SIZE)
        max_size = max(round(_MATH_SIZE * frame.theme.scale), size_for_width)
        min_size = max(round(_MIN_SHRINK_FACTOR * max_size), _MATH_SIZE)
        key = (frame.objective.variables, frame.run.solver.optimizer, frame.view.digits, max_size)
        if key != self._fit_key:  # not at every step, or the font size would jitter
            self._fit_key, self._font_size = key, max_size
        while True:
            theme = _scale_theme(frame.theme, self._font_size / _MATH_SIZE)
            self.sections_widget.show_sections(sections, phase, theme)
            overflow = self.sections_widget.required_height / max(self.scroll_area.height(), 1)
            if overflow <= 1 or self._font_size == min_size or frame.view.detail:
                return
            self._font_size = max(int(self._font_size / overflow**0.5), min_size)

    def _sync_widgets(self) -> None:
        if not (frame := self._session.evaluation.frame):
            return
        record, view, fit = frame.record, frame.view, frame.prepared_problem.fit
        self.marker.set_run_style(frame.selected, frame.theme.runs[frame.selected])
        if record.stop:
            self.title_label.set_text(tr("Step {step:,}, the last", step=record.step))
        else:
            self.title_label.set_text(tr("Step {a:,} → {b:,}", a=record.step, b=record.step + 1))
        self.detail_button.setChecked(view.detail)
        self.match_button.setVisible(bool(fit and fit.standardizer and self.shows_match_button))
        phase = frame.phase if frame.step == record.step else None
        digits, is_visible = min(max(view.digits, 1), 17), frame.is_result_visible(frame.run)
        sections = build_step_sections(frame.run, record, digits, view.detail, is_visible)
        self._fit_font(sections, phase, frame)
        self._scroll_to_phase()

    def _scroll_to_phase(self) -> None:
        if (phase := self.sections_widget.phase) is not None:
            box = self.sections_widget.get_section_rect(phase)
            self.scroll_area.ensureVisible(0, int(box.center().y()), 0, int(box.height() / 2))

    def _toggle_detail(self) -> None:
        self._session.edit(
            self._session.experiment.with_view(detail=self.detail_button.isChecked())
        )

    def _fill_digits_menu(self, menu: QMenu) -> None:
        titles = {digits: str(digits) for digits in _DIGIT_COUNTS}
        add_choices(menu, titles, self._session.experiment.view.digits, self._set_digits)

    def _set_digits(self, digits: int) -> None:
        self._session.edit(self._session.experiment.with_view(digits=digits))

    def _use_raw_columns(self) -> None:
        if self._session.experiment.data:
            self._session.edit(self._session.experiment.with_model(standardize=False))
