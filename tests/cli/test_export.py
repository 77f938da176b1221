import json
import os
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from gd_desktop.document.io.resources import RESOURCE_DIRECTORY
from gd_desktop.document.storage.gdx_file import load_saved_experiment

PANNED_PATH = Path(__file__).parents[1] / "fixtures" / "format-2" / "example-panned.gdx"


@pytest.fixture
def export_without_display(tmp_path):
    display_variables = ("QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY")
    env = {name: value for name, value in os.environ.items() if name not in display_variables}

    def run_cli(line):
        command = [sys.executable, "-m", "gd_desktop", "export", *shlex.split(line)]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, timeout=90)

    return run_cli


def test_lesson_page_renders_without_a_display(export_without_display, tmp_path):
    result = export_without_display(
        "--lesson 3 --page 2 --view window --size 1001x563 --out '그림 1.PNG'"
    )
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")
    with Image.open(tmp_path / "그림 1.PNG") as image:
        assert (image.format, image.size) == ("PNG", (1001, 563))
        assert len(image.getcolors(10**6)) > 100


def test_unavailable_view_is_refused_with_the_available_views(export_without_display, tmp_path):
    result = export_without_display("-f x^2 --view contours --out a.svg")
    assert (result.returncode, result.stdout) == (2, b"")
    assert b"curve" in result.stderr
    assert b"Traceback" not in result.stderr
    assert not list(tmp_path.iterdir())


def test_csv_script_and_gdx_contain_the_same_run(run_cli, tmp_path, capsys):
    assert run_cli("export -f '(x - 1)^2 + 3y^2' --method adam --steps 20 --out a.gdx") == (
        0,
        "",
        "",
    )
    point = json.loads(run_cli("run a.gdx --json")[1])["runs"][0]["point"]
    assert run_cli("export a.gdx --out a.csv") == run_cli("export a.gdx --out a.py") == (0, "", "")
    rows = (tmp_path / "a.csv").read_text("utf-8-sig").splitlines()
    assert len(rows) == 22
    assert list(map(float, rows[-1].split(",")[4:6])) == pytest.approx(point)
    runpy.run_path("a.py")
    assert json.loads(capsys.readouterr().out) == pytest.approx(point)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("-f x^2 --out a.bmp", ".png"),
        ("-f x^2 --out a.png --size big", "1600x900"),
        ("-f x^2 --out a.png --step -1", "--step"),
        ("-f x^2 --out missing/a.csv", "missing"),
        ("data.csv --out data.csv", "overwrite"),
        ("data.csv --model mlp --hidden 100,100 --lr 1e-6 --steps 2500 --out a.csv", "25,000,000"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(run_cli, tmp_path, line, cause):
    (tmp_path / "data.csv").write_text(data := "x,y\n1,2\n2,3\n")
    exit_code, stdout, stderr = run_cli(f"export {line}")
    assert (exit_code, stdout) == (2, "")
    assert cause in stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == [data]


@pytest.mark.parametrize("create_link", [os.symlink, os.link])
@pytest.mark.parametrize(
    ("input_name", "link_name", "line"),
    [
        ("data.csv", "link.gdx", "data.csv --out link.gdx"),
        ("data.csv", "link.csv", "link.csv --out data.csv"),
        ("data.csv", "script.data.npy", "data.csv --out script.py"),
        ("saved.gdx", "link.gdx", "saved.gdx --lr 0.1 --out saved.gdx"),
        ("lesson.toml", "link.png", "--lesson lesson.toml --out link.png"),
    ],
)
def test_export_never_overwrites_its_input(
    run_cli, tmp_path, create_link, input_name, link_name, line
):
    (tmp_path / "data.csv").write_text("x,y\n1,2\n2,3\n")
    (RESOURCE_DIRECTORY / "lessons" / "01-derivative.toml").copy(tmp_path / "lesson.toml")
    run_cli("export -f x^2 --out saved.gdx")
    create_link(input_name, link_name)
    expected_files = {path: path.read_bytes() for path in tmp_path.iterdir()}
    exit_code, _, stderr = run_cli(f"export {line}")
    assert exit_code == 2
    assert "would overwrite the input file" in stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == expected_files


def test_exported_gdx_keeps_step_phase_and_viewports_of_the_same_problem(run_cli, tmp_path):
    PANNED_PATH.copy(tmp_path / "a.gdx")
    run_cli("export a.gdx --out same.gdx")
    run_cli("export a.gdx -f 'x^4 + y^2' --out other.gdx")
    expected = load_saved_experiment(PANNED_PATH)
    assert load_saved_experiment(tmp_path / "same.gdx")[1:] == expected[1:]
    assert expected.viewports and not load_saved_experiment(tmp_path / "other.gdx").viewports


@pytest.mark.parametrize(
    ("view", "changes"), [("contours", {"viewports": {}}), ("step-card", {"phase": "slope"})]
)
def test_image_of_gdx_depends_on_its_viewports_and_phase(
    export_without_display, tmp_path, view, changes
):
    document = json.loads(PANNED_PATH.read_bytes())
    document["view"]["detail"] = True
    for name, content in {"a": document, "b": document | changes}.items():
        (tmp_path / f"{name}.gdx").write_text(json.dumps(content))
        export_without_display(f"{name}.gdx --view {view} --step 3 --size 640x360 --out {name}.png")
    assert (tmp_path / "a.png").read_bytes() != (tmp_path / "b.png").read_bytes()
