import subprocess
import sys

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def write_data_files(tmp_path):
    (tmp_path / "study.csv").write_text("[b]hours,score\n1,52\n2,58\n3,?\n4,69\n5,78\n")
    (tmp_path / "huge.csv").write_text("a,y\n1e200,3e200\n2e200,5e200\n3e200,8e200\n")


def test_run_reports_its_termination_status(run_json):
    assert run_json("run -f x^2 --start -4 --lr 0.5") == {
        "variables": ["x"],
        "runs": [
            {
                "method": "gd",
                "lr": 0.5,
                "stop": "converged",
                "steps": 1,
                "point": [0],
                "value": 0,
                "gradient_norm": 0,
                "kind": "minimum",
                "finding": "optimum",
                "stable_lr": None,
                "suggested_lr": None,
                "message": "Reaches a minimum in 1 step.",
            }
        ],
    }


@pytest.mark.parametrize("lr", [1e-6, 1, 1.1, 1e300])
def test_failed_run_suggests_an_lr_that_converges(run_json, lr):
    (run,) = run_json(f"run -f x^2 --start 5 --lr {lr}")["runs"]
    assert run["stop"] != "converged" and run["kind"] is None
    (retry,) = run_json(f"run -f x^2 --start 5 --lr {run['suggested_lr']}")["runs"]
    assert retry["stop"] == "converged"


def test_data_is_reported_in_its_own_units(run_json):
    report, expected = run_json("run study.csv"), np.polyfit([1, 2, 4, 5], [52, 58, 69, 78], 1)
    assert (report["rows"], report["skipped_rows"]) == (4, 1)
    np.testing.assert_allclose([report["exact"], report["runs"][0]["point"]], [expected] * 2, 1e-5)


def test_loss_too_large_for_a_float_keeps_json_strict(run_json):
    assert run_json("run huge.csv")["runs"][0]["value"] is None


def test_text_report_includes_names_verdicts_and_suggestions(run_cli):
    exit_code, stdout, _ = run_cli("run study.csv --lr 0.1,5")
    assert exit_code == 0
    assert all(text in stdout for text in ("[b]hours", "best fit", "Try --lr", "pseudo-inverse"))


def test_inspect_reports_value_gradient_and_hessian(run_json):
    report = run_json("inspect -f 'x^2 y' --at -1,2")
    assert (report["value"], report["gradient"]) == (2, [-4, 1])
    assert report["hessian"] == [[4, -2], [-2, 0]]
    assert run_json(f"inspect -f '{report['gradient_formula']}' --at -1,2")["value"] == [-4, 1]


@pytest.mark.parametrize(("category", "name"), [("methods", "adam"), ("examples", "spirals")])
def test_list_includes_built_in_items(run_json, category, name):
    assert {row["name"]: row["title"] for row in run_json(f"list {category}")}[name]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run", "function"),
        ("run -f 'x +'", "+"),
        ("run -f x^2+y^2 --start 1", "start"),
        ("run -f x^2 --lr fast", "--lr"),
        ("run -f x^2 --steps 1.5", "--steps"),
        ("run -f x^2 --set beta", "beta"),
        ("run -f x^2 --colour red", "--colour"),
        ("run study.csv --hidden 4", "--model mlp"),
        ("run mine.toml", "--lesson"),
        ("run missing.csv", "missing.csv"),
        ("run study.csv -f x^2", "both"),
        ("run study.csv --method bfgs --batch 2", "mini-batch"),
        ("run huge.csv --no-standardize", "too large"),
        ("inspect -f log(x) --at -1", "--at"),
    ],
)
def test_bad_input_exits_with_2_and_one_message(run_cli, line, cause):
    exit_code, stdout, stderr = run_cli(line)
    assert (exit_code, stdout) == (2, "") and cause in stderr and "Traceback" not in stderr


def test_run_and_inspect_never_import_qt():
    script = """
import contextlib, sys
from gd_desktop.cli.main import main
for line in ("run --example line-fit", "inspect -f x^2 --at 1"):
    with contextlib.suppress(SystemExit):
        main(line.split())
sys.exit(any(name.startswith(("PySide6", "pyqtgraph")) for name in sys.modules))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"") and b"gradient" in result.stdout


def test_method_names_are_case_insensitive(run_json):
    runs = run_json("run -f x^2 --method Adam,BFGS")["runs"]
    assert [run["method"] for run in runs] == ["adam", "bfgs"]


def test_start_by_name_and_constant_formulas(run_json):
    (run,) = run_json("run -f x^2+2y^2 --start y=1,x=-1/2 --lr 1/4 --steps 1")["runs"]
    assert run["point"] == [-0.25, 0]
