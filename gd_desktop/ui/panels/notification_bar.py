"""A message or a progress bar. It overlays the main view, so the layout does not shift."""

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QFrame, QProgressBar, QWidget

from gd_desktop.core.common.messages import Message, Refusal, tr
from gd_desktop.core.formula.errors import FormulaError
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.widgets.factories import (
    create_button,
    create_close_button,
    create_label,
    create_row,
    set_style_property,
)

_PROGRESS_DELAY_MILLISECONDS = 250
_BLANK_TABLE_HINT = Message("Type some rows into the table, or click in the picture to add points.")


class NotificationBar(QFrame):
    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self._session, self._parent_widget = session, parent
        self.setProperty("role", "banner")
        self.message_label = create_label(wraps=True)
        self.message_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.progress_bar = QProgressBar(textVisible=False)
        self.progress_bar.setAccessibleName(tr("Progress"))
        self.cancel_button = create_button(tr("Cancel"), session.loader.cancel)
        self.dismiss_button = create_close_button(tr("Dismiss"), self._dismiss_message)
        layout = create_row(
            (self.message_label, 1), (self.progress_bar, 3), self.cancel_button, self.dismiss_button
        )
        layout.setContentsMargins(12, 4, 6, 4)
        self.setLayout(layout)
        self._notification: Refusal | Message | None = None
        self._dismissed_message: object = None
        self._is_loading = False
        self._delay_timer = QTimer(self, singleShot=True, interval=_PROGRESS_DELAY_MILLISECONDS)
        self._delay_timer.timeout.connect(self._sync_widgets)
        session.evaluation.evaluated.connect(self._sync_widgets)
        session.edited.connect(self._set_notification)
        session.notifier.posted.connect(self._set_notification)
        session.loader.progressed.connect(self._set_progress)
        parent.installEventFilter(self)
        self._sync_widgets()

    def _get_message(self) -> Refusal | Message | None:
        frame, refusal = self._session.evaluation.frame, self._session.evaluation.refusal
        if isinstance(refusal, FormulaError):  # `EquationStrip` displays it
            refusal = None
        data = self._session.experiment.data
        if refusal and data and not data.table.row_count:
            return self._notification or _BLANK_TABLE_HINT
        message = self._notification or refusal or (frame.result.note if frame else None)
        return None if message is self._dismissed_message else message

    def _sync_widgets(self) -> None:
        is_busy = self._is_loading and not self._delay_timer.isActive()
        message = self._get_message()
        self.setVisible(is_busy or message is not None)
        if self.isHidden():
            return
        self.message_label.setText(tr("Working…") if is_busy else str(message)[:600])
        is_error = isinstance(message, Refusal) and not is_busy
        set_style_property(self, "tone", "bad" if is_error else "")
        self.progress_bar.setVisible(is_busy)
        self.cancel_button.setVisible(is_busy)
        self.dismiss_button.setVisible(not is_busy)
        width = min(self._parent_widget.width() - 32, 640)
        height = max(self.heightForWidth(width), 36)
        self.setGeometry((self._parent_widget.width() - width) // 2, 46, width, height)
        self.raise_()

    def _set_notification(self, notification: Refusal | Message | None = None) -> None:
        if notification is not self._notification:
            self._notification, self._dismissed_message = notification, None
            self._sync_widgets()

    def _set_progress(self, fraction_done: float | None) -> None:
        if fraction_done is not None and not self._is_loading:
            self._delay_timer.start()
        self._is_loading = fraction_done is not None
        self.progress_bar.setValue(round(100 * (fraction_done or 0)))
        self._sync_widgets()

    def _dismiss_message(self) -> None:
        self._dismissed_message = self._get_message()
        self._sync_widgets()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._sync_widgets()
        return False
