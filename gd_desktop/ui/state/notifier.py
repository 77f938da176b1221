"""Carries errors and notices from any controller to the notification bar."""

from PySide6.QtCore import QObject, Signal

from gd_desktop.core.common.messages import Message, Refusal


class Notifier(QObject):
    posted = Signal(object)

    def post(self, notification: Refusal | Message | None) -> None:
        """Show a `Refusal` as an error or a `Message` as a notice. None clears the bar."""
        self.posted.emit(notification)
