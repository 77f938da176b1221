"""Signals and standard streams, tested on real child processes."""

import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from gd_desktop.document.tables import limits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses bash, signals and /dev/full")

CSV_TEXT = "x,y\n1,3\n2,5\n4,9\n"
# Runs the command line, and sends signal argv[2] to itself when method argv[1] is called.
INTERRUPTING_SCRIPT = """
import os, pkgutil, signal, sys
from gd_desktop.cli.main import main

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits SIG_IGN
owner_name, _, method_name = sys.argv[1].rpartition(".")
owner = pkgutil.resolve_name(owner_name)
method = getattr(owner, method_name)

def interrupt(*args, **kwargs):
    os.kill(os.getpid(), int(sys.argv[2]))
    return method(*args, **kwargs)

setattr(owner, method_name, interrupt)
main(sys.argv[3:])
"""
DRAW_LABEL = (
    "gd_desktop.ui.rendering.canvas.Canvas.draw_label"  # called from inside Qt's paint event
)


@pytest.fixture
def run_shell(tmp_path):
    """Return a function that runs a bash command line, in which `gd` is the program."""
    (tmp_path / "data.csv").write_text(CSV_TEXT)

    def run_shell(line):
        script = f'gd() {{ {shlex.quote(sys.executable)} -m gd_desktop "$@"; }}; {line}'
        return subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, text=True)

    return run_shell


@pytest.mark.parametrize(
    ("method", "signal_number", "line"),
    [
        ("click.echo", signal.SIGINT, "run - --json"),
        ("gd_desktop.document.tables.reader.read_table", signal.SIGINT, "run -"),
        ("os.fsync", signal.SIGINT, "export -f x^2 --out old.csv"),
        (DRAW_LABEL, signal.SIGINT, "export -f x^2 --out old.png"),
        (DRAW_LABEL, signal.SIGTERM, "export -f x^2 --out old.gif"),
        (DRAW_LABEL, signal.SIGINT, "-f x^2"),
    ],
)
def test_signal_terminates_silently_and_changes_no_file(tmp_path, method, signal_number, line):
    expected_files = dict.fromkeys(["old.csv", "old.png", "old.gif"], b"old")
    for name, content in expected_files.items():
        (tmp_path / name).write_bytes(content)
    result = subprocess.run(
        [sys.executable, "-c", INTERRUPTING_SCRIPT, method, str(signal_number), *line.split()],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path), "QT_LOGGING_RULES": "default.warning=false"},
        input=CSV_TEXT,
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stdout, result.stderr) == (-signal_number, "", "")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == expected_files


@pytest.mark.parametrize(
    "line",
    [
        "cat data.csv | gd run /dev/stdin --json",
        "gd run - --json < data.csv",
        "gd run <(cat data.csv) --json",
    ],
)
def test_piped_data_is_fitted(run_shell, line):
    result = run_shell(line)
    assert result.stderr == ""
    assert json.loads(result.stdout)["exact"] == pytest.approx([2, 1])


def test_piped_data_over_the_size_limit_is_refused(run_cli, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 2_000_000)
    with Path("/dev/zero").open() as endless_input:
        monkeypatch.setattr(sys, "stdin", endless_input)
        exit_code, _, stderr = run_cli("run -")
    assert exit_code == 2
    assert "stdin" in stderr and "2 MB" in stderr


@pytest.mark.parametrize(
    ("line", "exit_code", "cause"),
    [
        ("gd run data.csv > /dev/full", 1, "Standard output cannot be written: No space"),
        ("gd list methods --json > /dev/full", 1, "Standard output cannot be written: No space"),
        ("gd run data.csv >&-", 1, "Standard output cannot be written"),
        ("gd run - <&-", 2, "Standard input is closed"),
        ("gd export - --out data.csv < data.csv", 2, "overwrite"),
    ],
)
def test_unusable_stream_gives_one_line(run_shell, line, exit_code, cause):
    result = run_shell(line)
    (message,) = result.stderr.splitlines()
    assert result.returncode == exit_code
    assert cause in message


def test_broken_pipe_is_silent():
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    with os.fdopen(write_descriptor) as stdout:
        command = [sys.executable, "-m", "gd_desktop", "list", "methods"]
        result = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE)
    assert (result.returncode, result.stderr) == (1, b"")


# Opens the window, and sends SIGINT from the writer thread in the middle of a write.
WRITING_SCRIPT = """
import os, pathlib, signal, threading
from gd_desktop.cli.main import main
from gd_desktop.document.io.atomic_write import write_atomically
from gd_desktop.ui.files.document_controller import DocumentController

def write():
    with write_atomically(pathlib.Path("new.gdx")):
        os.kill(os.getpid(), signal.SIGINT)
        threading.Event().wait()

signal.signal(signal.SIGINT, signal.default_int_handler)
DocumentController.offer_recovery = lambda self: self.write_queue.submit(write)
main(["-f", "x^2"])
"""


def test_interrupt_during_a_save_leaves_no_temporary_file(tmp_path):
    result = subprocess.run([sys.executable, "-c", WRITING_SCRIPT], cwd=tmp_path)
    assert result.returncode == -signal.SIGINT
    assert not list(tmp_path.iterdir())
