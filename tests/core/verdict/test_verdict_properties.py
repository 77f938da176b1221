"""Every claim of a verdict, checked against mpmath, SciPy and reruns on random problems.

For a long run, set GD_VERDICT_SEEDS=FIRST:LAST and pass `-s` to see the count of each finding.
Disjoint ranges can run in separate processes.
"""

import os
from collections import Counter
from dataclasses import dataclass, replace

import mpmath
import numpy as np
from scipy import optimize

from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.notebook import descend, fit
from gd_desktop.core.optimizers import OPTIMIZERS
from gd_desktop.core.solver.executor import RunExecutor
from gd_desktop.core.solver.loop import Solver
from gd_desktop.core.solver.result import TerminationStatus
from gd_desktop.core.verdict import verdict_on

# These seeds once gave a false claim.
REGRESSION_SEEDS = [20485, 21336, 21924, 22229, 31501, 31957, 32090, 32897, 35379, 35914, 39561]
SEEDS = [
    *range(*map(int, os.environ.get("GD_VERDICT_SEEDS", "0:150").split(":"))),
    *REGRESSION_SEEDS,
]

# Each formula in u and v, with whether it is bounded below.
FORMULAS = {
    "u**2": True,
    "u**4": True,
    "u**6": True,
    "u**3": False,
    "-u**4": False,
    "u**3 - 3*u": False,
    "u**3 + 5*u**4": True,
    "u**4 - 4*u**2 + u": True,
    "u**4 - 8*u**3 + 24*u**2 - 32*u + 16": True,
    "sin(u)": True,
    "u + sin(u)": False,
    "sin(3*u) + u**2/4": True,
    "1 - cos(u) - u**2/2": False,
    "exp(-u)": True,
    "-exp(-u**2)": True,
    "exp(u) - 2*u": True,
    "sqrt(1 + u**2)": True,
    "-1/(u**2 + 0.01)": True,
    "-1/u**2": False,
    "u - log(u)": True,
    "abs(u)": True,
    "u**2 - 2*abs(u)": True,
    "abs(u) + u**2": True,
    "u**2 + 5*v**2": True,
    "u**2 + 300*v**2": True,
    "u**2 + 1e-8*(v - 30)**2": True,
    "u**2 - v**2": False,
    "u**2 + v**4": True,
    "u**2 - v**4": False,
    "u**2 + v**3": False,
    "u**4 + v**4": True,
    "(u + v)**2": True,
    "(u**2 + v**2 - 1)**2": True,
    "(u*v - 1)**2": True,
    "(v - u**2)*(v - 2*u**2)": False,
    "u**3 - 3*u*v**2": False,
    "u**2 + exp(-v)": True,
    "cos(u) + v": False,
    "cos(u) + cos(v)": True,
    "1 - exp(-(u**2 + v**2)/2)": True,
    "(1 - u)**2 + 100*(v - u**2)**2": True,
    "(u**2 + v - 11)**2 + (u + v**2 - 7)**2": True,
    "abs(u) + v**2": True,
    "abs(u*v)": True,
    "u**2 + v**2 - abs(u)": True,
    "10*abs(u - v) - abs(u + v)": False,
    "abs(u + 2*v) - u**2": False,
    "u**2 + 2*u*v + v**2": True,
    "u**2*v**2": True,
    "u**2*v": False,
    "u**2 + 1/(1 + v**2)": True,
    "u**2 - exp(-v**2)": True,
}
MPMATH_NAMES = {name: getattr(mpmath, name) for name in ("sin", "cos", "exp", "sqrt", "log")}


@dataclass
class Problem:
    """`text` is the function to minimize; ascent runs on its negative."""

    text: str
    variables: str
    length_scale: float
    is_bounded: bool

    def evaluate(self, point):
        """Return f at 60 digits, from Python's own reading of `text`."""
        names = dict(zip(self.variables, map(mpmath.mpf, point), strict=True))
        try:
            value = eval(self.text, MPMATH_NAMES, names)
        except ZeroDivisionError:
            return mpmath.inf
        return value if isinstance(value, mpmath.mpf) else mpmath.inf

    def minimize(self, point, radius, sign=1):
        """Return SciPy's lowest point of sign·f in a box, and if it is inside the box."""
        center = np.array([mpmath.mpf(number) for number in point])
        value, corners = self.evaluate(center), np.eye(len(point))
        rise = max(abs(self.evaluate(center + radius * row) - value) for row in corners) or 1

        def compute_change(offset):
            return float(sign * (self.evaluate(center + radius * offset) - value) / rise)

        results = [
            optimize.minimize(
                compute_change,
                start,
                method="Nelder-Mead",
                bounds=[(-1, 1)] * len(point),
                options={
                    "xatol": 1e-4,
                    "fatol": np.inf,
                    "initial_simplex": [start, *(start - 0.3 * np.sign(start[0] + 0.1) * corners)],
                },
            )
            for start in np.outer([0, 0.5, -0.5], [1, 0.7][: len(point)])
        ]
        # Along a level trough, the boundary is no lower than an interior point.
        best = min(results, key=lambda result: result.fun + 1e-7 * (abs(result.x).max() > 0.99))
        return point + radius * best.x, abs(best.x).max() < 0.99

    def has_extremum_near(self, point, max_radius, sign=1):
        radii = max_radius * np.array([0.01, 0.1, 1])
        if any(self.minimize(point, radius, sign)[1] for radius in radii):
            return True
        # In a trough of minima, a box 100 times as wide holds nothing lower.
        ends = [self.minimize(point, radius, sign)[0] for radius in radii]
        gains = [sign * (self.evaluate(point) - self.evaluate(end)) for end in ends]
        return 0 < max(gains) < 1.001 * gains[0]

    def compute_eigenvalues(self, point):
        def evaluate(*numbers):
            return self.evaluate(numbers)

        units = np.eye(len(point), dtype=int)
        rows = [[mpmath.diff(evaluate, point, (a + b).tolist()) for a in units] for b in units]
        return np.linalg.eigvalsh(np.array(rows, dtype=float))


def create_function_run(rng):
    formula = str(rng.choice(list(FORMULAS)))
    size = 1 + ("v" in formula)
    scale = float(rng.choice([1, 1, 1, 1 / 64, 32]))
    shift = rng.choice([0, 0, 3, -100, 4096], size)
    u, v = (f"(({name} - {shift[index % size]})/{scale})" for index, name in enumerate("xy"))
    if size == 2 and rng.rand() < 0.3:
        u, v = f"({u} + {v}/2)", f"({v} - {u}/2)"
    factor = float(rng.choice([1, 1, 1, 1e-4, 1e3]))
    text = f"{factor}*({formula.replace('u', u).replace('v', v)}) + {rng.choice([0, 0, 1, -1e3])}"
    start = (
        rng.uniform(-3, 3, size).round(2) * (rng.rand(size) > 0.15) * (rng.rand() > 0.1) * scale
        + shift
    )
    method = str(
        rng.choice([name for name in OPTIMIZERS if name not in ("sgd", "levenberg-marquardt")])
    )
    method = str(rng.choice([method, method, "gd"]))
    lr = 10 ** rng.uniform(-4, 0.7) * (
        scale**2 / factor if OPTIMIZERS[method].stability_limit else scale
    )
    ascend = bool(rng.rand() < 0.2)
    run = descend(
        f"-({text})" if ascend else text,
        start,
        method,
        OPTIMIZERS[method].default_lr or float(f"{lr:.2g}"),
        ascend=ascend,
        steps=int(rng.choice([3, 20, 300, 1000, 1000])),
        eps=float(rng.choice([1e-6, 1e-6, 1e-6, 1e-6, 1e-2, 1e-10, 0])),
        schedule=str(rng.choice(["constant"] * 9 + ["exponential:0.9"])),
    )
    return Problem(text, "xy"[:size], scale, FORMULAS[formula]), run


def rerun(run, run_config, **solver_config):
    solver = run.solver
    solver_config = replace(solver.solver_config, **solver_config)
    return RunExecutor(
        Solver(solver.objective, solver.start, run_config, solver_config)
    ).run_to_end()


def assert_reruns_confirm(run, verdict):
    """Check the claims that concern lr and other settings."""
    finding, run_config, sign = (
        verdict.finding,
        run.solver.run_config,
        run.solver.solver_config.sign,
    )
    values = sign * run.values
    if finding in ("crawling", "oscillating", "decayed", "weight-decay"):
        better = rerun(run, verdict.better_run.solver.run_config)
        assert better.stop is TerminationStatus.CONVERGED or sign * better.value < values[-1]
        if "momentum" not in str(verdict.message) and finding in ("crawling", "oscillating"):
            assert (verdict.better_run.solver.run_config.lr > run_config.lr) == (
                finding == "crawling"
            )
    if finding == "diverged":
        assert TerminationStatus.DIVERGED in (run.stop, rerun(run, run_config, steps=1000).stop)
        assert values[-1] >= values[0] or run.solver.objective.row_count
    if finding == "unfinished" and run_config.schedule == "constant":
        longer = rerun(run, run_config, steps=3 * run.steps + 1000)
        assert (
            longer.stop is TerminationStatus.CONVERGED
            or np.nanmin(sign * longer.values) < values[-1]
        )
    if finding == "fixed-length":
        assert run.solver.solver_config.eps == 0
    if verdict.stable_lr:
        assert run_config.lr >= verdict.stable_lr and not run.solver.step_schedule.is_stochastic
        stable = replace(run_config, lr=0.95 * verdict.stable_lr, schedule="constant")
        trial = rerun(run, stable, steps=20_000, eps=1e-6)
        assert (
            trial.stop is TerminationStatus.CONVERGED
            or trial.gradient_norms[-1] <= trial.gradient_norms[-5000:].min() * 1.001
            or np.diff(sign * trial.values[-5000:]).max() <= 1e-15 * abs(trial.values[0])
        )


def assert_function_claim(problem, run, verdict):
    finding, point, scale = verdict.finding, run.point, problem.length_scale
    radius = 0.3 * np.linalg.norm(point - run.solver.start) + 0.03 * max(scale, 1)
    if finding == "optimum":
        assert problem.has_extremum_near(point, radius)
    if finding == "wrong-extreme":
        assert problem.has_extremum_near(point, radius, sign=-1)
    if finding == "saddle":
        eigenvalues = problem.compute_eigenvalues(point)
        assert eigenvalues[0] < 0 < eigenvalues[-1]
    if finding == "stopped-early":
        assert problem.evaluate(problem.minimize(point, 1e-5)[0]) < problem.evaluate(point)
    if finding == "plateau":  # neither a strict minimum nor a steep point
        assert run.gradient_norms[-1] < 1e-2
        lowest, is_inside = problem.minimize(point, 1e-3 * scale)
        assert (
            not is_inside
            or not problem.minimize(lowest, 0.1 * scale)[1]
            or is_level(problem, point)
        )
    if finding in ("unbounded", "pole"):
        assert not problem.is_bounded
    if finding == "pole":
        assert "-1/((" in problem.text
    if finding == "kink":
        assert "abs" in problem.text
    if finding == "left-domain":
        assert "log" in problem.text or "-1/((" in problem.text
    if finding in ("valley", "zigzag"):
        eigenvalues = abs(problem.compute_eigenvalues(point))
        assert eigenvalues.max() > 9 * eigenvalues.min()
    if finding == "rounding":
        lowest = problem.minimize(point, 1e-9 * np.linalg.norm(point))[0]
        gain = problem.evaluate(point) - problem.evaluate(lowest)
        assert (
            gain < 1e-10 * run.gradient_norms[-1] * np.linalg.norm(point)
            or run.solver.optimizer.builds_matrix
        )
    if finding == "stuck":
        np.testing.assert_allclose(run.points[-2], point, rtol=1e-14)


def is_level(problem, point):
    """Return whether f is constant, in double precision, on some side of `point`."""
    value, steps = float(problem.evaluate(point)), 0.1 * problem.length_scale * np.eye(len(point))
    return any(float(problem.evaluate(point + step)) == value for step in [*steps, *-steps])


def create_fit_run(rng):
    x = np.sort(rng.uniform(0, 4, 20)) * rng.choice([1, 1, 100]) + rng.choice([0, 0, 2000])
    t = (x - x[0]) / np.ptp(x)
    model = str(rng.choice(["linear", "linear", "logistic", "a*exp(-b*x)+c", "a*sin(b*x)+c"]))
    y = np.exp(-3 * t) if "exp" in model else np.sin(6 * t) if "sin" in model else 2 * t
    y = y + rng.choice([0, 0.01, 0.3]) * rng.normal(size=20)
    y = 1.0 * (y > 1) if model == "logistic" else y * rng.choice([1, 1e-5]) + rng.choice([0, 1013])
    objective = fit(x, y, model, **({} if "*" in model else {"standardize": rng.rand() < 0.7}))
    method = str(rng.choice([*OPTIMIZERS, "gd", "sgd", "newton", "levenberg-marquardt"]))
    return descend(
        objective,
        rng.uniform(0, 2, len(objective.variables)).round(1) if "*" in model else None,
        method,
        OPTIMIZERS[method].default_lr or float(f"{10 ** rng.uniform(-3, 0.3):.2g}"),
        steps=int(rng.choice([20, 300])),
        eps=float(rng.choice([1e-6, 1e-6, 1e-2])),
        schedule=str(rng.choice(["constant", "cosine"])) if method == "sgd" else "constant",
    )


def assert_fit_claim(run, verdict):
    objective, finding = run.solver.objective, verdict.finding
    x, y = objective.dataset.x[:, 0], objective.dataset.y
    if objective.classes:
        is_separable = x[y == 0].max() <= x[y == 1].min() or x[y == 1].max() <= x[y == 0].min()
        assert finding != "separated" or is_separable
        assert finding not in ("best-fit", "optimum") or not is_separable
        return

    def compute_residuals(theta):
        return objective.predict(theta, x[:, None]) - y

    mse = np.mean(compute_residuals(run.point) ** 2)
    if finding == "best-fit":
        line = np.polynomial.Polynomial.fit(x, y, 1)
        minimum = np.mean((line(x) - y) ** 2) if objective.is_convex else 0
        assert mse <= 1.002 * minimum + 2e-6 * y.var()
    if finding in ("optimum", "calmed"):
        minimum = np.mean(optimize.least_squares(compute_residuals, run.point).fun ** 2)
        tolerance = 0.011 if finding == "optimum" else 0.11
        assert mse <= (1 + tolerance) * minimum + tolerance**2 * y.var()
    assert finding not in ("unbounded", "pole", "kink")
    assert finding != "noise-floor" or run.solver.step_schedule.is_stochastic


def test_every_claim_agrees_with_an_independent_oracle():
    counts, failures = Counter(), []
    for seed in SEEDS:
        rng = np.random.RandomState(seed)
        try:
            problem, run = create_function_run(rng) if seed % 6 else (None, create_fit_run(rng))
        except Refusal:  # a start outside the domain, or a method that does not suit the model
            continue
        verdict = verdict_on(run)
        counts[verdict.finding.value] += 1
        try:
            with mpmath.workdps(60), np.errstate(all="ignore"):
                assert_reruns_confirm(run, verdict)
                assert_function_claim(problem, run, verdict) if problem else assert_fit_claim(
                    run, verdict
                )
        except AssertionError as error:
            failures.append(f"seed {seed}: {verdict.message} {str(error).splitlines()[0]}")
    inconclusive, unfinished = (
        counts[name] / counts.total() for name in ("inconclusive", "unfinished")
    )
    print(f"\n{counts.total()} verdicts, {len(failures)} false: {dict(counts.most_common())}")
    print(f"neutral: {inconclusive:.1%} inconclusive, {unfinished:.1%} unfinished")
    assert not failures, "\n".join(failures)
    assert inconclusive < 0.2
