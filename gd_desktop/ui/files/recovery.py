"""Each document's autosave directory. A lock distinguishes a live window's from a crashed one's."""

import secrets
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QLockFile, QStandardPaths

from gd_desktop.core.common.messages import Refusal
from gd_desktop.document.storage.autosave import Autosave
from gd_desktop.document.storage.experiment_codec import SavedExperiment


def get_recovery_root() -> Path:
    location = QStandardPaths.StandardLocation.AppLocalDataLocation
    return Path(QStandardPaths.writableLocation(location)) / "recovery"


class RecoveryDirectory:
    def __init__(self, directory: Path | None = None) -> None:
        self._directory = directory or get_recovery_root() / secrets.token_hex(8)
        self.autosave = Autosave(self._directory)
        self.lock = QLockFile(f"{self._directory}.lock")
        self.lock.setStaleLockTime(0)  # stale only when its process has exited, whatever its age

    def write(self, saved: SavedExperiment, origin: Path | None) -> None:
        """Autosave `saved`, whose document was last saved in the file `origin`."""
        root = self._directory.parent
        with suppress(OSError):
            root.mkdir(parents=True, exist_ok=True)
            if self.lock.isLocked() or self.lock.tryLock(0):
                self.autosave.write(saved, origin)
                return
        raise Refusal("The directory {directory} is not writable.", directory=str(root))

    def erase(self) -> None:
        if self.lock.isLocked():
            self.autosave.erase()
            self.lock.unlock()


def lock_abandoned_directories() -> list[RecoveryDirectory]:
    """Return the directories that crashes left, newest first, locked against other windows."""
    modified_times = {}
    for directory in map(RecoveryDirectory, get_recovery_root().glob("*/")):
        if directory.lock.tryLock(0):
            try:
                modified_times[directory] = directory.autosave.file.stat().st_mtime_ns
            except FileNotFoundError:  # the crash interrupted its first autosave
                directory.erase()
            except OSError:
                directory.lock.unlock()
    return sorted(modified_times, key=modified_times.__getitem__, reverse=True)
