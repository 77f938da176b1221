"""Collects reference cycles on the GUI thread only.

Automatic collection may run on the worker, and Qt crashes if a graphics item is destroyed there.
"""

import gc
import sys

from PySide6.QtCore import QObject, QTimer

from gd_desktop.ui.state.session import Session

_IDLE_MILLISECONDS = 1500  # a full collection pauses the GUI, so it waits for a gap in the work
_YOUNG_INTERVAL_MILLISECONDS = 200  # bounds the garbage that continuous playback accumulates
_MAX_YOUNG_OBJECTS = 5000  # scanned in about a millisecond
_MIN_NEW_MODULES = 10  # fewer are a view's lazy import, not a library


class GuiThreadGarbageCollector(QObject):
    _frozen_module_count = 0

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        gc.disable()
        self._idle_timer = QTimer(self, singleShot=True, interval=_IDLE_MILLISECONDS)
        self._idle_timer.timeout.connect(self._collect_all)
        self._young_timer = QTimer(self, singleShot=True, interval=_YOUNG_INTERVAL_MILLISECONDS)
        self._young_timer.timeout.connect(self._collect_young)
        session.worker.delivered.connect(self._schedule_collection)
        session.evaluation.frame_changed.connect(self._schedule_collection)

    def _schedule_collection(self) -> None:
        self._idle_timer.start()
        if not self._young_timer.isActive():
            self._young_timer.start()

    def _collect_young(self) -> None:
        self._freeze_new_libraries()
        young_count, young_collection_count, _ = gc.get_count()
        if young_count > _MAX_YOUNG_OBJECTS:
            gc.collect(1 if young_collection_count > 10 else 0)

    def _collect_all(self) -> None:
        self._freeze_new_libraries()
        gc.collect()

    @classmethod
    def _freeze_new_libraries(cls) -> None:
        """Exempt imported libraries from collection. Scanning them takes several frames."""
        if len(sys.modules) > cls._frozen_module_count + _MIN_NEW_MODULES:
            cls._frozen_module_count = len(sys.modules)
            gc.freeze()
