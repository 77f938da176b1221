import math

import pytest
from pytest import approx


def test_critical_points_need_no_at_option_and_stay_within_range(run_json):
    line = 'inspect -f "x^3 - 3x" --critical-points'
    critical_points = run_json(line)["critical_points"]
    assert [(item["point"], item["value"], item["kind"]) for item in critical_points] == [
        ([-1], 2, "maximum"),
        ([1], -2, "minimum"),
    ]
    assert run_json(f"{line} --range -3:0")["critical_points"] == critical_points[:1]


def test_taylor_estimates_at_the_point_plus_the_offset(run_json):
    report = run_json('inspect -f "exp(x + y)" --at 0,0 --taylor 3 --offset 0.1,0.4')
    expected = sum(0.5**k / math.factorial(k) for k in range(4))
    assert report["taylor"] == approx({"estimate": expected, "actual": math.exp(0.5)})


def test_order_two_is_exact_on_a_regression(run_json):
    line = "inspect --example lecture-regression --at 0,0,0 --taylor 2 --offset 1,1,1"
    residuals = [6 - 3, 8 - 4, 9 - 5, 11 - 6]
    loss = sum(residual * residual for residual in residuals) / 2
    assert run_json(line)["taylor"] == approx({"estimate": loss, "actual": loss})


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("inspect -f x^2 --critical-points --range 5", "colon"),
        ("inspect -f x^2 --critical-points --range 5:1", "smaller"),
        ("inspect -f x^2 --critical-points --range a:1", "must be a number"),
        ("inspect -f x^2 --at 1 --range 0:1", "--critical-points"),
        ("inspect -f x^2 --at 1 --offset 1", "--taylor"),
        ("inspect -f x^2 --at 1 --taylor 2", "--offset"),
        ("inspect -f x^2 --at 1 --taylor 11 --offset 1", "0 to 10"),
        ("inspect -f log(x) --at 1 --taylor 2 --offset -2", "undefined"),
        ("inspect -f x^1.5 --at 0 --taylor 2 --offset 1", "order 2"),
        ("inspect -f x,x^2 --critical-points", "one output"),
        ("run -f x,x^2", "2 outputs"),
    ],
)
def test_refusals_name_their_cause(line, cause, run_cli):
    exit_code, stdout, stderr = run_cli(line)
    assert (exit_code, stdout) == (2, "")
    assert cause in stderr
