"""Launch time and memory, each measured in a new process."""

import os
import subprocess
import sys
import tempfile
import time

from benchmarks.harness import Row

# Replaces the event loop. It prints the time of the first paint and of the plot, and the peak MiB.
_EXEC_HOOK = """
import os, re, sys, time
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
def print_time():
    print(time.time(), flush=True)
def print_memory_and_exit():
    status = open("/proc/self/status").read() if sys.platform == "linux" else "VmHWM: 0"
    print(int(re.search(r"VmHWM:\\s*(\\d+)", status)[1]) / 1024, flush=True)
    os._exit(0)
def paint_window(window):
    window.repaint()
    while hasattr(window, "session") and window.session.repaint_scheduler.is_paint_pending:
        QApplication.processEvents()
def run_until_drawn(*_):
    window = next(w for w in QApplication.topLevelWidgets() if w.isVisible())
    while not window.windowHandle().isExposed():
        QApplication.processEvents()
    paint_window(window)
    print_time()
    if hasattr(window, "session"):
        tabs = window.workspace.main_tabs
        while not (tabs.view and tabs.view.contours.contours.result):
            QApplication.processEvents()
            time.sleep(0.002)
        paint_window(window)
    print_time()
    if hasattr(window, "session"):
        window.session.wait_until_idle()
    print_memory_and_exit()
QApplication.exec = staticmethod(run_until_drawn)
"""
_APP_SCRIPT = _EXEC_HOOK + "from gd_desktop.cli.main import main; main([])"
_BARE_SCRIPT = f"""{_EXEC_HOOK}
import pyqtgraph as pg
app = pg.mkQApp()
plot = pg.plot([1, 3, 2])
size = plot.screen().availableSize()
plot.resize(size.boundedTo((size * 0.85).expandedTo(pg.QtCore.QSize(1280, 720))))  # as in the app
QApplication.exec()
"""
_LIBRARIES_SCRIPT = "import click, contourpy, msgspec, sympy, ziamath\n" + _BARE_SCRIPT


def time_launch(script):
    """Return the seconds until `script` shows its window and draws its plot, and its peak MiB."""
    # Other rows leave autosaves, and the offer to recover them would wait for an answer.
    with tempfile.TemporaryDirectory() as data_directory:
        start_time = time.time()
        output = subprocess.run(
            [sys.executable, "-c", script],
            capture_output=True,
            text=True,
            # The baseline's libraries come with bytecode, so the app may write its own.
            env={**os.environ, "XDG_DATA_HOME": data_directory, "PYTHONDONTWRITEBYTECODE": ""},
            timeout=60,
        )
    assert output.returncode == 0, output.stderr
    show_time, draw_time, memory = map(float, output.stdout.split())
    return show_time - start_time, draw_time - start_time, memory


def measure_launching():
    rounds = [(time_launch(_APP_SCRIPT), time_launch(_BARE_SCRIPT)) for _ in range(8)][1:]
    bare_time = [baseline[0] for _, baseline in rounds]
    show_time, draw_time, memory = zip(*(app for app, _ in rounds), strict=True)
    yield Row(
        "launch, until the window shows", "bare pyqtgraph", show_time, bare_time, max_ratio=1.5
    )
    yield Row(
        "launch, until the example is drawn", "bare pyqtgraph", draw_time, bare_time, max_ratio=4
    )
    if sys.platform != "linux":
        return
    baseline_memory = [time_launch(_LIBRARIES_SCRIPT)[2]]
    yield Row(
        "memory with a function",
        "the same libraries",
        memory,
        baseline_memory,
        max_ratio=1.2,
        unit="MiB",
    )
