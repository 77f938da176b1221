"""Runs disk operations in order, off the GUI thread. Unlike a job, none is ever cancelled."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from PySide6.QtCore import QEventLoop, QObject, Qt, Signal
from PySide6.QtWidgets import QWidget

from gd_desktop.core.common.messages import Refusal

type _Callback[T] = Callable[[T], object] | None


class WriteQueue(QObject):
    _task_finished = Signal()
    _drained = Signal()

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window = window
        self._pool = ThreadPoolExecutor(1, "writer")  # Python joins its thread before exiting
        self._pending: deque[tuple[Future[Any], _Callback[Any], _Callback[Refusal]]] = deque()
        self._task_finished.connect(self._run_callback, Qt.ConnectionType.QueuedConnection)

    def submit[T](
        self,
        task: Callable[[], T],
        on_success: _Callback[T] = None,
        on_failure: _Callback[Refusal] = None,
    ) -> None:
        """Queue `task`. Its result or its `Refusal` is passed to a callback on the GUI thread."""
        future = self._pool.submit(task)
        self._pending.append((future, on_success, on_failure))
        future.add_done_callback(lambda _: self._task_finished.emit())

    def wait_until_idle(self) -> None:
        """Block until the queue is empty. The window keeps painting, and input is deferred."""
        if self._pending:
            loop = QEventLoop()
            self._drained.connect(loop.quit)
            self._window.setCursor(Qt.CursorShape.WaitCursor)
            loop.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
            self._window.unsetCursor()

    def _run_callback(self) -> None:
        future, on_success, on_failure = self._pending.popleft()
        try:
            result = future.result()
        except Refusal as refusal:
            if on_failure:
                on_failure(refusal)
        else:
            if on_success:
                on_success(result)
        finally:
            if not self._pending:
                self._drained.emit()
