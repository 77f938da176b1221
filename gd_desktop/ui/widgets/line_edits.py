"""Text fields that edit the experiment on each keystroke, and roll back on invalid text."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QLineEdit

from gd_desktop.core.common.messages import Refusal
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.widgets.factories import set_style_property

# "0.0" is invalid on the way to "0.01", so the error is displayed only after a pause in typing.
_ERROR_DELAY_MILLISECONDS = 700


class ValidatedLineEdit(QLineEdit):
    """`change` returns the experiment edited by the text, or raises a `Refusal`.

    Invalid text such as "1/0" restores the experiment from before the first keystroke, so its
    valid prefix "1" does not stay applied. Verdicts are hidden while the text is invalid.
    """

    def __init__(
        self,
        session: Session,
        name: str,
        change: Callable[[Experiment, str], Experiment],
        width: int | None = None,
    ) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setAcceptDrops(False)
        if width:
            self.setFixedWidth(width)
        self.refusal: Refusal | None = None
        self._session, self._change = session, change
        self._value_text: str | None = None
        self._is_editing = False
        self._before_typing: Experiment | None = None
        self._typing_timer = QTimer(self, singleShot=True, interval=_ERROR_DELAY_MILLISECONDS)
        self._typing_timer.timeout.connect(self._on_typing_paused)
        self.textEdited.connect(self._on_text_edited)
        self.editingFinished.connect(self._on_editing_finished)
        self.returnPressed.connect(lambda: self.window().setFocus())
        session.edited.connect(self._on_experiment_edited)
        session.opened.connect(self._discard_typing)

    def set_value(self, text: str) -> None:
        """Display the experiment's value as `text`, unless this field's own edit changed it."""
        if text != self._value_text and not self._is_editing:
            self._replace_text(text)
        self._value_text = text

    def _replace_text(self, text: str) -> None:
        self.setText(text)
        self.setCursorPosition(len(text) if self.hasFocus() else 0)
        self._before_typing = None
        self._set_refusal(None)

    def _on_text_edited(self, text: str) -> None:
        self._typing_timer.start()
        experiment = self._session.experiment
        self._before_typing = self._before_typing or experiment
        try:
            experiment = self._change(experiment, text)
        except Refusal as refusal:
            self._apply_edit(self._before_typing)
            self._set_refusal(refusal)
        else:
            self._set_refusal(None)
            self._apply_edit(experiment)

    def _apply_edit(self, experiment: Experiment) -> None:
        self._is_editing = True
        try:
            self._session.edit(experiment, merge_key=self)
        finally:
            self._is_editing = False

    def _on_experiment_edited(self) -> None:
        """Discard the rollback state and any invalid text when another control edits."""
        if self._is_editing or not self._before_typing:
            return
        experiment = self._session.experiment
        if not experiment.equals_ignoring_view(self._before_typing) or not self.refusal:
            self._discard_typing()
        else:
            self._before_typing = experiment

    def _discard_typing(self) -> None:
        self._before_typing = None
        if self.refusal:
            self._replace_text(self._value_text or "")

    def _on_editing_finished(self) -> None:
        self._on_typing_paused()
        if not self.refusal:
            self._before_typing = None

    def _on_typing_paused(self) -> None:
        self._typing_timer.stop()
        self._session.documents.current.history.end_merge()
        if self.refusal:
            self._display_error(self.refusal)

    def _set_refusal(self, refusal: Refusal | None) -> None:
        self.refusal = refusal
        self._session.evaluation.diagnosis.set_input_valid(self, refusal is None)
        if not refusal and self.property("tone"):
            self._display_error(None)

    def _display_error(self, refusal: Refusal | None) -> None:
        self._session.notifier.post(refusal)
        set_style_property(self, "tone", "bad" if refusal else "")

    def event(self, event: QEvent) -> bool:
        # Undo applies to the experiment, so the window handles it unless the text is invalid.
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            keys = QKeySequence.StandardKey
            if not self.refusal and (event.matches(keys.Undo) or event.matches(keys.Redo)):
                event.ignore()
                return False
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        super().keyPressEvent(event)
        if event.key() in (Qt.Key.Key_Left, Qt.Key.Key_Right, Qt.Key.Key_Home, Qt.Key.Key_End):
            event.accept()
