"""Shows the current lesson page beside the plots, or above them in presenter mode."""

from functools import partial

from PySide6.QtCore import QSize
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QSizePolicy, QWidget

from gd_desktop.core.common.messages import tr
from gd_desktop.document.lessons.lesson import Page, PageState
from gd_desktop.document.lessons.markup import SpanStyle
from gd_desktop.ui.lessons.controller import LessonController
from gd_desktop.ui.rendering.page_text import PageTexts, RichText, TextRun, build_rich_text
from gd_desktop.ui.widgets.factories import (
    Card,
    FastLabel,
    create_button,
    create_close_button,
    create_column,
    create_label,
    create_row,
    create_scroll_area,
    create_toggle_button,
)
from gd_desktop.ui.widgets.math_label import MathButton, MathLabel

_FONT_SIZE, _PRESENTER_FONT_SIZE, _MAX_CHOICES = 14, 17, 5


class LessonPane(Card):
    def __init__(self, controller: LessonController, *, is_horizontal: bool = False) -> None:
        super().__init__(margins=(10, 8 if is_horizontal else 2, 8, 7), spacing=4)
        self._controller, self._is_horizontal = controller, is_horizontal
        self._page: Page | None = None
        self._theme = controller.session.evaluation.theme
        self.title_label, self.text_label, self.remark_label, self.status_label = (
            MathLabel() for _ in range(4)
        )
        self.choice_buttons = [
            MathButton(partial(controller.select_choice, index)) for index in range(_MAX_CHOICES)
        ]
        self.lesson_title, self.position_label = FastLabel(), create_label(tone="muted")
        self.close_button = create_close_button(tr("Close the lesson"), controller.close_lesson)
        self.previous_button = create_button(tr("Previous"), controller.go_back)
        self.next_button = create_button(tr("Next"), self._go_forward_or_finish, role="primary")
        self.restore_button = create_button(
            tr("Restore"), controller.restore_page, name=tr("Restore this page")
        )
        self.hint_button = create_toggle_button(tr("Hint"), self._sync_widgets)
        self.previous_button.setToolTip("Page Up")
        self.next_button.setToolTip("Page Down")

        self._text_column, self._feedback_column = QWidget(), QWidget()
        create_column(self._text_column, self.title_label, self.text_label, None)
        create_column(
            self._feedback_column, self.status_label, *self.choice_buttons, self.remark_label, None
        )
        self._content = QWidget()
        directions = QBoxLayout.Direction
        layout = QBoxLayout(directions.LeftToRight if is_horizontal else directions.TopToBottom)
        layout.setContentsMargins(2, 0, 2, 0)
        layout.setSpacing(24 if is_horizontal else 6)
        layout.addWidget(self._text_column, 5 * is_horizontal)
        layout.addWidget(self._feedback_column, 4 if is_horizontal else 1)
        self._content.setLayout(layout)
        self.scroll_area = create_scroll_area(self._content)
        heading = (self.lesson_title, self.position_label, self.close_button)
        self._heading_row = create_row(*heading, spacing=2)
        left_buttons = (self.previous_button, self.restore_button, self.hint_button)
        self._button_row = create_row(*left_buttons, None, self.next_button, spacing=4)
        if not is_horizontal:
            self.add_items(self._heading_row, self._button_row)
            self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.box_layout.addWidget(self.scroll_area, 1)
        controller.changed.connect(self._sync_widgets)
        controller.session.evaluation.frame_changed.connect(self._sync_theme)
        self._sync_widgets()

    @property
    def is_fully_visible(self) -> bool:
        """Whether the content fits without scrolling."""
        return self._get_content_height() <= self.scroll_area.height()

    def sizeHint(self) -> QSize:
        rows_height = self._heading_row.sizeHint().height() + self._button_row.sizeHint().height()
        return QSize(330, self._get_content_height() + rows_height + 21)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._is_horizontal or event.size().width() != event.oldSize().width():
            self._sync_widgets()

    def _get_content_height(self) -> int:
        # Reserve the scroll bar's width: once shown, it narrows the text and stays necessary.
        return self._content.heightForWidth(self.width() - 30)

    def _sync_theme(self) -> None:
        if self._theme != self._controller.session.evaluation.theme:
            self._sync_widgets()

    def _sync_widgets(self) -> None:
        controller = self._controller
        lesson, page, state = controller.lesson, controller.page, controller.page_state
        self._theme = controller.session.evaluation.theme
        if not (lesson and page and state) or self._is_horizontal != controller.presenter.is_active:
            return
        if page is not self._page:
            self._page = page
            self.hint_button.setChecked(False)
            self.scroll_area.verticalScrollBar().setValue(0)
        self.lesson_title.set_text(lesson.title)
        self.position_label.setText(f"{page.number} / {len(lesson.pages)}")
        self.hint_button.setVisible(page.schema.task is not None and not self._is_horizontal)
        is_at_start = controller.page_index == controller.state_index == 0
        self.previous_button.setEnabled(not is_at_start or bool(controller.get_adjacent_lesson(-1)))
        self.next_button.setText(self._get_next_button_text(page))
        self.next_button.setAccessibleName(self.next_button.text())

        texts = controller.page_texts or {}
        max_size = (
            round(_PRESENTER_FONT_SIZE * self._theme.scale) if self._is_horizontal else _FONT_SIZE
        )
        for font_size in range(max_size, _FONT_SIZE - 1, -1):
            self._show_texts(page, state, texts, font_size)
            if not self._is_horizontal or self._get_content_height() <= self.height() - 18:
                break
        self.updateGeometry()

    def _get_next_button_text(self, page: Page) -> str:
        controller = self._controller
        if next_states := page.states[controller.state_index + 1 :]:
            is_hidden = not page.states[controller.state_index].is_revealed
            return tr("Reveal") if is_hidden and next_states[0].is_revealed else tr("Go on")
        if not controller.is_at_end:
            return tr("Next page")
        return tr("Next lesson") if controller.get_adjacent_lesson(1) else tr("Finish")

    def _go_forward_or_finish(self) -> None:
        controller = self._controller
        is_finished = controller.is_at_end and not controller.get_adjacent_lesson(1)
        (controller.close_lesson if is_finished else controller.go_forward)()

    def _show_texts(self, page: Page, state: PageState, texts: PageTexts, font_size: int) -> None:
        theme, schema = self._theme, page.schema
        title = str(schema.title)
        if self._is_horizontal and self._controller.lesson:
            title = f"{self.position_label.text()}\u2003{title or self._controller.lesson.title}"
        self.title_label.set_rich_text(
            build_rich_text(title, SpanStyle.BOLD), font_size + 2, theme.text
        )
        self.text_label.set_rich_text(texts.get("text", ()), font_size, theme.text)
        status, color, remark = self._get_status(page, state)
        self.status_label.set_rich_text(build_rich_text(status, SpanStyle.BOLD), font_size, color)
        self.remark_label.set_rich_text(texts.get(remark, ()), font_size, theme.text)

        choices = schema.question.choices if schema.question and texts else ()
        for index, button in enumerate(self.choice_buttons):
            is_correct = bool(schema.question and schema.question.answer == index + 1)
            is_visible = index < len(choices) and (is_correct or not state.is_revealed)
            button.setVisible(is_visible)
            if is_visible:
                prefix = "✓" if state.is_revealed else "ABCDE"[index]
                color = theme.good if state.is_revealed else theme.text
                choice_text = texts.get(f"question.choices[{index + 1}]", ((),))
                button.label.set_rich_text(_add_prefix(prefix, choice_text), font_size, color)
                button.setAccessibleName(button.label.text)
                button.setEnabled(not state.is_revealed)
        has_feedback = choices or schema.task or any(other.remark_key for other in page.states)
        self._feedback_column.setVisible(bool(has_feedback))
        columns = (self._text_column, self._feedback_column)
        for child in (*self.choice_buttons, *columns, self._content):
            if layout := child.layout():
                layout.invalidate()
            child.updateGeometry()

    def _get_status(self, page: Page, state: PageState) -> tuple[str, str, str]:
        """Return the status message for `page` in `state`, its color, and its remark's key."""
        theme, choice = self._theme, self._controller.selected_choice
        grade = self._controller.jobs.grade
        if page.schema.task:
            if grade.is_done:
                return tr("Done. The run does what the task asks."), theme.good, "task.success"
            remark = "task.hint" if self.hint_button.isChecked() else state.remark_key
            if field_name := grade.forbidden_change:
                message = tr("This task does not let you change {what}.", what=field_name)
                return message, theme.bad, remark
            return tr("Your turn. The app checks as you go."), theme.accent, remark
        if not (question := page.schema.question) or (state.is_revealed and choice is None):
            return "", theme.text, state.remark_key
        if choice is None:
            return tr("Predict first."), theme.accent, state.remark_key
        if choice + 1 == question.answer:
            return tr("You predicted it."), theme.good, state.remark_key
        return tr("Not quite. This is what happens:"), theme.bad, state.remark_key


def _add_prefix(prefix: str, rich_text: RichText) -> RichText:
    return ((TextRun(SpanStyle.BOLD, f"{prefix}\u2002"), *rich_text[0]), *rich_text[1:])
