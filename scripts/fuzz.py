"""Feeds a reader mutations of the project's own samples.

    python -m scripts.fuzz formula|table|workbook|experiment|lesson SECONDS [SEED]

SECONDS are of CPU time, so the number of inputs does not depend on system load.
Every input must quickly give a refusal, or a result that can be descended for a few steps.
One input for each distinct failure is saved in build/fuzz.
"""

import csv
import faulthandler
import io
import json
import math
import re
import time
import tomllib
import traceback
import warnings
import zipfile
from collections import Counter
from functools import cache
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import click
import pandas as pd

from gd_desktop.cli.inspect_command import InspectionOptions, build_inspection_report
from gd_desktop.cli.reports import build_run_report
from gd_desktop.core.common.messages import Refusal
from gd_desktop.core.formula.builtin_functions import FUNCTIONS
from gd_desktop.core.objectives.model_factory import MODELS, ModelConfig
from gd_desktop.core.optimizers import OPTIMIZERS
from gd_desktop.core.solver.config import RunConfig
from gd_desktop.document.lessons.parser import read_lesson
from gd_desktop.document.lessons.queries import HELPERS, QUERIES
from gd_desktop.document.lessons.validation import validate_lesson
from gd_desktop.document.model.evaluation import run_experiment
from gd_desktop.document.model.examples import load_examples
from gd_desktop.document.model.experiment import Experiment
from gd_desktop.document.model.problem import DataProblem, FormulaProblem
from gd_desktop.document.storage.automatic import record_automatic_values
from gd_desktop.document.storage.gdx_file import load_experiment, save_experiment
from gd_desktop.document.tables.reader import read_table

ROOT = Path(__file__).resolve().parents[1]
FAILURE_DIRECTORY = ROOT / "build" / "fuzz"
MAX_STEPS = 12
SLOW_SECONDS = 5
TIMEOUT_SECONDS = 300

NUMBERS = [0, 1, -1, 2, 3, 9, 101, 0.5, -0.0, 1e-9, 1e-200, 5e-324, 1e9, 1e155, 1.7e308, 2**63]
STRINGS = ["", " ", "x", "y", "nan", "inf", "NA", "-", "1,395", "1e999", "가", "<b>", "{x}", "\0"]
STRINGS += ["a*exp(b*x)", "step:0:2", "exponential:9", "inverse:1e308", "cosine", "rmse", "relu"]
STRINGS += [*OPTIMIZERS, *MODELS]
PUNCTUATION = list("+-*/^()[]{}|,;=_.!'\"\\$#%<>²√−×πθ₁ \t\r\n")
PUNCTUATION += ["**", "\\frac", "np.", "9^9^9", "\ufeff"]
PUNCTUATION += [*"Σ‖ᵀ@&·", "\\\\", "\\sum_", "^{(i)}", "_i", " if ", "\\end{cases}", "\\mathbf"]
DEFINITIONS = ["A = [[2, 1], [0, 3]]", r"B = \begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix}"]
DEFINITIONS += ["c = np.array([1, -2])", "m = 2", "g(u) = u^2 + 1", "h = σ(m w)"]
STRUCTURED_TERMS = ["x^T A x", "‖Bx - c‖₂", "c @ x", "mean(A x)", "Σ(c_i - w)^2", "A", "c", "w"]
STRUCTURED_TERMS += [r"\sum_{i=1}^m x_i c^{(i)}", r"\prod_{k=0}^3 (w - k)", "(w if w > 0 else 0)"]
STRUCTURED_TERMS += [r"\begin{cases} w & w < 1 \\ w^2 & w \ge 1 \end{cases}"]
ENCODINGS = ["utf-8"] * 6 + ["utf-8-sig", "utf-16", "utf-16-be", "cp949", "cp1252"]


def mutate_text(text, rng):
    """Return `text` with up to five consecutive tokens replaced by a random string."""
    tokens = re.findall(r"[\d.]+|\w+|.", text, re.DOTALL) or [""]
    index = rng.randrange(len(tokens))
    span = slice(index, index + rng.choice([0, 1, 1, 1, 2, 5]))
    repeated = "".join(tokens[span]) * rng.choice([2, 3, 60])
    choices = [PUNCTUATION, NUMBERS, STRINGS, tokens, [""], [repeated]]
    tokens[span] = [str(rng.choice(rng.choice(choices)))]
    return "".join(tokens)


def encode_text(text, rng):
    data = bytearray(text.encode(rng.choice(ENCODINGS), "replace"))
    if data and rng.random() < 0.05:
        index = rng.randrange(len(data))
        data[index : index + rng.choice([1, len(data)])] = rng.randbytes(rng.randrange(3))
    return bytes(data)


def iter_tree_keys(tree):
    for key in list(tree) if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list) and (isinstance(key, str) or key < 12):
            yield from iter_tree_keys(tree[key])


def mutate_tree(tree, rng, generate_text):
    """Return `tree`, mutated in place. Most values keep their type, to pass schema validation."""
    for _ in range(rng.choice([1, 1, 2, 4])):
        parent, key = rng.choice(list(iter_tree_keys(tree)))
        value, variate = parent[key], rng.random()
        if variate < 0.05:
            del parent[key]
        elif variate < 0.1 or value is None:
            parent[key] = rng.choice([*NUMBERS, None, [], {}, "", True, [1.0, 2.0]])
        elif isinstance(value, bool):
            parent[key] = not value
        elif isinstance(value, str):
            candidates = [mutate_text(value, rng), generate_text(), rng.choice(STRINGS)]
            parent[key] = rng.choice(candidates)
        elif isinstance(value, list):
            parent[key] = rng.choice([value[:1], value[1:], value * 2, value[::-1], []])
        elif not isinstance(value, dict):
            parent[key] = rng.choice([*NUMBERS, -value, value + 1])
    return tree


def generate_expression(
    rng, depth, leaves=("x", "y", "x", "y", "z", "pi"), functions=tuple(FUNCTIONS)
):
    if depth == 0 or rng.random() < 0.15:
        return str(rng.choice(leaves if rng.random() < 0.7 else NUMBERS))
    left, right = (generate_expression(rng, depth - 1, leaves, functions) for _ in range(2))
    function, operator = rng.choice(functions), rng.choice(["+", "-", "*", "/", "**"])
    return rng.choice(
        [f"{function}({left})"] * 3
        + [f"({left}) {operator} ({right})"] * 4
        + [f"{function}({left}, {right})", f"-{left}"]
    )


def generate_program(rng):
    """Return a formula with definitions, matrices, sums or cases."""
    statements = rng.sample(DEFINITIONS, rng.choice([len(DEFINITIONS)] * 3 + [4]))
    objective = generate_expression(rng, rng.randint(0, 2), STRUCTURED_TERMS)
    heading = rng.choice(["", "", "", "J(x, w) = ", "\\min_x ", "lambda x, w: "])
    return rng.choice(["; ", "\n"]).join([*statements, f"{heading}({objective}) + g(h)"])


def generate_formula(rng):
    if rng.random() < 0.5:
        text = generate_program(rng)
        for _ in range(rng.choice([0, 1, 1, 2])):
            text = mutate_text(text, rng)
        return text
    text = generate_expression(rng, rng.randint(1, 4))
    if rng.random() < 0.4:
        sample = rng.choice([item.function for item in load_examples().values() if item.function])
        text = rng.choice([sample, sample.replace("x", f"({text})", 1), f"{sample}, {text}"])
    for _ in range(rng.choice([0, 0, 1, 1, 3])):
        text = mutate_text(text, rng)
    return text


@cache
def load_sample_tables():
    iris = list(csv.reader((ROOT / "resources/data/iris.csv").read_text("utf-8").splitlines()))
    inline_tables = [example.columns for example in load_examples().values() if example.columns]
    samples = [[list(table), *zip(*table.values(), strict=True)] for table in inline_tables]
    return [iris[::12], *samples]


def generate_table(rng):
    rows = [list(row) for row in rng.choice(load_sample_tables())][: rng.choice([2, 3, 99, 99])]
    for _ in range(rng.randrange(4)):
        column, fill = rng.randrange(len(rows[0])), rng.choice(NUMBERS + STRINGS[:12])
        for row in rng.choice([rows[1:], rows[:1], rng.sample(rows, 1)]):
            is_scaled = isinstance(row[column], float) and not isinstance(fill, str)
            row[column] = row[column] * fill if is_scaled else fill
    stream = io.StringIO()
    style = {"delimiter": rng.choice(",,,;\t |"), "quoting": rng.choice([0, 0, 1, 2])}
    csv.writer(stream, **style).writerows(rows[rng.random() < 0.2 :])
    text = stream.getvalue().replace(".", rng.choice("...,"))
    for _ in range(rng.choice([0, 0, 1, 2, 8])):
        text = mutate_text(text, rng)
    return encode_text(text, rng)


@cache
def create_sample_workbook(engine):
    stream, (headings, *rows) = io.BytesIO(), load_sample_tables()[1]
    pd.DataFrame(rows, columns=headings).to_excel(stream, index=False, engine=engine)
    with zipfile.ZipFile(stream) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def generate_workbook(rng):
    if rng.random() < 0.3:
        data = bytearray((ROOT / "tests/fixtures/study.xls").read_bytes())
        for _ in range(rng.choice([1, 2, 8])):
            data[rng.randrange(len(data))] = rng.choice([0, 255, rng.randrange(256)])
        return bytes(data[: rng.choice([None, None, None, rng.randrange(len(data))])])
    parts = dict(create_sample_workbook(rng.choice(["openpyxl", "odf"])))
    (name,) = rng.choices(list(parts), [1 + 19 * ("sheet1" in n or "content" in n) for n in parts])
    for _ in range(rng.choice([1, 1, 3])):
        parts[name] = mutate_text(parts[name], rng)
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return stream.getvalue()


def generate_experiment(rng):
    sample = rng.choice(sorted((ROOT / "tests/fixtures/format-1").glob("*.gdx")))
    tree = mutate_tree(json.loads(sample.read_bytes()), rng, lambda: generate_formula(rng))
    text = json.dumps(tree, ensure_ascii=False)
    return encode_text(mutate_text(text, rng), rng) if rng.random() < 0.1 else text.encode()


def format_toml(value):
    if isinstance(value, dict):
        pairs = (f"{format_toml(key)} = {format_toml(item)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(format_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)


def generate_lesson(rng):
    def generate_fact():
        leaves = (*QUERIES, "[1, 2]", "'gd'")
        return generate_expression(rng, rng.randint(0, 2), leaves, (*QUERIES, *HELPERS))

    sample = rng.choice(sorted((ROOT / "resources/lessons").glob("*.toml")))
    tree = tomllib.loads(sample.read_text("utf-8"))
    tree["page"] = tree["page"][: rng.choice([1, 1, 2, 4])]
    if rng.random() < 0.4:
        tree["page"][-1] |= {
            "text": f"{{{generate_fact()}}}",
            "claims": [f"{generate_fact()} < {generate_fact()}"],
        }
    else:
        mutate_tree(tree, rng, generate_fact)
    text = "\n".join(f"{key} = {format_toml(value)}" for key, value in tree.items())
    return encode_text(mutate_text(text, rng), rng) if rng.random() < 0.1 else text.encode()


def run_and_round_trip(experiment, path):
    steps = min(experiment.solver_config.steps, MAX_STEPS)
    result = run_experiment(experiment.with_solver_config(steps=steps, epochs=None))
    for run in build_run_report(result)["runs"]:
        assert not any(map(math.isnan, [run["value"], run["gradient_norm"]])), run
    save_experiment(record_automatic_values(result), path.with_name("round-trip.gdx"))
    try:
        load_experiment(path.with_name("round-trip.gdx"))
    except Refusal as refusal:
        raise AssertionError("The saved experiment cannot be loaded.") from refusal
    return result


def choose_run(rng):
    return (RunConfig(rng.choice(list(OPTIMIZERS)), rng.choice([None, 0.1, 1e3])),)


def fuzz_formula(path, rng):
    experiment = Experiment(FormulaProblem(path.read_text("utf-8")), choose_run(rng))
    result = run_and_round_trip(experiment, path)
    point = tuple(result.start.tolist())
    options = InspectionOptions(point, rng.random() < 0.05, None, None, None)
    build_inspection_report(experiment, options)


def fuzz_table(path, rng):
    name = rng.choice([None, None, *MODELS, "a*exp(b*x)"])
    model = ModelConfig(name=name, standardize=rng.random() < 0.7)
    problem = DataProblem(read_table(path), model=model)
    run_and_round_trip(Experiment(problem, choose_run(rng)), path)


def fuzz_experiment(path, rng):
    run_and_round_trip(load_experiment(path), path)


def fuzz_lesson(path, rng):
    lesson = read_lesson(path)
    if all(page.build_experiment().solver_config.steps <= 100_000 for page in lesson.pages):
        list(map(str, validate_lesson(lesson)))


TARGETS = {
    "formula": (lambda rng: generate_formula(rng).encode(), fuzz_formula, ".txt"),
    "table": (generate_table, fuzz_table, ".csv"),
    "workbook": (generate_workbook, fuzz_table, ".xlsx"),
    "experiment": (generate_experiment, fuzz_experiment, ".gdx"),
    "lesson": (generate_lesson, fuzz_lesson, ".toml"),
}


def classify_input(fuzz_target, path, rng):
    """Run `fuzz_target` on `path`. Return its status, and the details if it is a failure."""
    start_time, status = time.process_time(), "results"
    faulthandler.dump_traceback_later(TIMEOUT_SECONDS, exit=True)  # works even if the GIL is held
    try:
        try:
            fuzz_target(path, rng)
        except Refusal as refusal:
            status = "refusals"
            assert str(refusal)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # a Rust panic does not derive from Exception
        frame = traceback.extract_tb(error.__traceback__)[-1]
        location = f"{Path(frame.filename).stem}-{frame.lineno}"
        return f"{type(error).__name__}-{location}", traceback.format_exc()
    finally:
        faulthandler.cancel_dump_traceback_later()
    if (cpu_seconds := time.process_time() - start_time) > SLOW_SECONDS:
        return f"slow-{cpu_seconds:.0f}s", f"It took {cpu_seconds:.1f} s."
    return status, None


@click.command(help=__doc__)
@click.argument("target", type=click.Choice(list(TARGETS)))
@click.argument("seconds", type=float)
@click.argument("seed", type=int, default=0)
def main(target, seconds, seed):
    generate_input, fuzz_target, suffix = TARGETS[target]
    warnings.simplefilter("error", RuntimeWarning)
    status_counts, deadline = Counter(), time.process_time() + seconds
    with TemporaryDirectory(prefix="fuzz-") as directory:  # after a hang, the input is left there
        path = Path(directory) / f"input{suffix}"
        while time.process_time() < deadline:
            name = f"{target}-{seed}-{status_counts.total()}"
            rng = Random(name)
            path.write_bytes(generate_input(rng))
            status, details = classify_input(fuzz_target, path, rng)
            if details and status not in status_counts:
                FAILURE_DIRECTORY.mkdir(parents=True, exist_ok=True)
                (FAILURE_DIRECTORY / f"{name}{suffix}").write_bytes(path.read_bytes())
                (FAILURE_DIRECTORY / f"{name}.log").write_text(details, "utf-8")
                print(f"{name}: {status}", flush=True)
            status_counts[status] += 1
    print(f"{target}: {status_counts.total():,} inputs, {dict(status_counts)}")
    raise SystemExit(bool(status_counts.keys() - {"results", "refusals"}))


if __name__ == "__main__":
    main()
