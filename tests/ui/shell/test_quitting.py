"""Quitting while the worker thread is busy, tested on real child processes."""

import subprocess
import sys

import pytest

# Evaluates argv[1] in a slot while a job delivers results without end.
SCRIPT = """
import atexit, itertools, sys, threading
from PySide6.QtCore import QCoreApplication
from gd_desktop.core.common.cancellation import check_cancelled
from gd_desktop.ui.workers.worker import Job, JobPriority, Worker

def generate_results():
    for index in itertools.count():
        check_cancelled()
        yield index

app = QCoreApplication()
atexit.register(lambda: print([thread.name for thread in threading.enumerate()]))
worker = Worker()
job = Job(worker, worker, JobPriority.BACKGROUND)
job.result_ready.connect(lambda: job.result == 0 and eval(sys.argv[1]))
job.submit(generate_results)
sys.exit(app.exec())
"""


@pytest.mark.parametrize("statement", ["app.exit()", "app.quit()", "sys.exit()"])
def test_quitting_joins_the_worker_and_prints_nothing(statement):
    command = [sys.executable, "-c", SCRIPT, statement]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "['MainThread']\n", "")
