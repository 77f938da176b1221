"""Random matrix and sum formulas are compared with the same computation in NumPy."""

import numpy as np
import pytest

from gd_desktop.core.formula.codegen import compile_floats
from gd_desktop.core.formula.formula import parse_formula


class Generator:
    """Each `generate` method returns a formula's text and its value at `x`."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.x = self.rng.normal(size=self.rng.integers(2, 5))
        self.definitions = []

    def choose(self, options):
        return options[self.rng.integers(len(options))]

    def define(self, stem, text):
        name = f"{stem}_{'abcdefgh'[len(self.definitions) % 8] * 3}{len(self.definitions)}"
        self.definitions.append(f"{name} = {text}")
        return name

    def generate_constant(self, *shape):
        value = self.rng.integers(-3, 4, shape) / 2
        rows = r" \\ ".join(" & ".join(map(str, row)) for row in value.reshape(shape[0], -1))
        literals = [
            value.tolist(),
            f"np.array({value.tolist()})",
            rf"\begin{{pmatrix}}{rows}\end{{pmatrix}}",
        ]
        return self.define("const", self.choose(literals)), value

    def generate_vector(self, length, depth):
        if depth == 0:
            name, matrix = self.generate_constant(length, len(self.x))
            return f"({name} x)", matrix @ self.x
        inner_length = self.rng.integers(2, 5)
        match self.rng.integers(4):
            case 0:
                text, value = self.generate_vector(inner_length, depth - 1)
                name, matrix = self.generate_constant(inner_length, length)
                return (
                    f"({name}{self.choose(['^T', 'ᵀ', '.T @', r'^\top'])} {text})",
                    matrix.T @ value,
                )
            case 1:
                text, value = self.generate_vector(length, depth - 1)
                name, constant = self.generate_constant(length)
                return f"(2{text} - {name})", 2 * value - constant
            case 2:
                text, value = self.generate_vector(length, depth - 1)
                return f"tanh{text}".join("()"), np.tanh(value)
        (left, u), (right, v) = (self.generate_vector(length, depth - 1) for _ in range(2))
        return f"({left} .* {right})", u * v

    def generate_scalar(self):
        length = self.rng.integers(2, 5)
        (left, u), (right, v) = (self.generate_vector(length, 2) for _ in range(2))
        self.definitions += [f"u = {left}", f"v = {right}"]
        weights = np.arange(1, length + 1)
        options = [
            ("u^T v", u @ v),
            ("u @ v + mean(u)", u @ v + u.mean()),
            (r"\|u - v\|_2^2", ((u - v) ** 2).sum()),
            ("‖u‖₁ ‖v‖", np.abs(u).sum() * np.linalg.norm(v)),
            (r"\|u v^T\|_F", np.linalg.norm(np.outer(u, v))),
            ("Σ(u_i - v_i)^3", ((u - v) ** 3).sum()),
            (rf"\sum_{{i=1}}^{{{length}}} i u^{{(i)}} v_i", (weights * u * v).sum()),
            (rf"\sum_{{i=2}}^{{{length}}} u_i v_{{i-1}}", u[1:] @ v[:-1]),
            (r"\sum_i \sum_j u_i^2 v_j", (u**2).sum() * v.sum()),
        ]
        return self.choose(options)


@pytest.mark.parametrize("seed", range(100))
def test_value_matches_numpy(seed):
    generator = Generator(seed)
    objective, expected = generator.generate_scalar()
    formula = parse_formula(
        "; ".join(generator.rng.permutation([*generator.definitions, objective]))
    )
    assert formula.variables == tuple(f"x{index + 1}" for index in range(len(generator.x)))
    actual = compile_floats(formula.outputs, formula.variables)(*generator.x.tolist())[0]
    assert actual == pytest.approx(expected, rel=1e-9, abs=1e-9)
