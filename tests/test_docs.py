"""The manual's commands and code run, and its link targets exist."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [*ROOT.glob("README*.md"), *sorted((ROOT / "docs").glob("*.md"))]


def find_code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def find_commands(page):
    lines = (line for block in find_code_blocks(page, r"\w*") for line in block.splitlines())
    pattern = re.compile(r"(gd-desktop|python run.py) (run|inspect|export|list) [^\[]*$")
    return [line for line in lines if pattern.match(line)]


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.korean] if ".ko" in page.name else [])
        for page in filter(find_commands, PAGES)
    ],
)
def test_commands_run(page, tmp_path, pytestconfig):
    for line in find_commands(page):
        arguments = shlex.split(line.removeprefix("python "), comments=True)[1:]
        for name in (argument for argument in arguments[:2] if argument.endswith(".csv")):
            (tmp_path / name).write_text("hours,score\n1,52\n2,58\n3,66\n4,69\n")
        result = subprocess.run(
            [sys.executable, "-m", "gd_desktop", *arguments],
            cwd=tmp_path,
            env={**os.environ, "PYTHONUTF8": "1"},
            capture_output=True,
            encoding="utf-8",
        )
        is_font_missing = "--language ko" in line and "fonts-noto-cjk" in result.stderr
        expected_code = 2 if is_font_missing and not pytestconfig.option.require_hangul_font else 0
        assert result.returncode == expected_code, f"{line}\n{result.stderr}"


def test_notebook_example_fits_the_expected_line(capsys):
    (code,) = find_code_blocks(ROOT / "docs" / "using.md", "python")
    namespace = {}
    exec(code, namespace)
    assert namespace["line"].exact == pytest.approx([2, 1])
    assert "Reaches a minimum" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_link_targets_exist(page):
    text = re.sub(r"(?s)```.*?```|`.*?`", "", page.read_text("utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", text)
    assert [target for target in targets if not (page.parent / target).exists()] == []
