import json
import shlex
import signal

import pytest

from gd_desktop.cli.main import main


@pytest.fixture
def run_cli(capsys, tmp_path, monkeypatch):
    """Return a function that runs a command in `tmp_path`, giving (exit code, stdout, stderr)."""
    monkeypatch.chdir(tmp_path)

    def run_cli(line):
        with pytest.raises(SystemExit) as exit_info:
            main(shlex.split(line))
        return exit_info.value.code, *capsys.readouterr()

    interrupt_handler = signal.getsignal(signal.SIGINT)
    yield run_cli
    signal.signal(signal.SIGINT, interrupt_handler)


@pytest.fixture
def run_json(run_cli):
    """Return a function that runs a command with --json, giving the parsed report."""

    def run_json(line):
        exit_code, stdout, stderr = run_cli(f"{line} --json")
        assert (exit_code, stderr) == (0, "")
        return json.loads(stdout, parse_constant=pytest.fail)

    return run_json
