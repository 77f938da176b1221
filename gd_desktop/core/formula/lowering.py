"""Lowers a syntax tree to scalar graphs, expanding definitions, matrices and sums."""

import re
from functools import partial, reduce

import numpy as np

from gd_desktop.core.formula.builtin_functions import ARRAY_FUNCTIONS, FUNCTIONS, INVERSES
from gd_desktop.core.formula.errors import (
    MAX_DEPTH,
    MAX_OPERATIONS,
    FormulaError,
    make_nesting_error,
    make_size_error,
)
from gd_desktop.core.formula.expression import Expr, apply_op, make_number
from gd_desktop.core.formula.graph_checks import (
    GraphChecker,
    build_comparison,
    get_symbol_names,
    get_terms,
    is_exhaustive,
)
from gd_desktop.core.formula.identifiers import IMPLICIT_INDICES, split_subscripts
from gd_desktop.core.formula.linear_algebra import PLACEHOLDER, LinearAlgebra
from gd_desktop.core.formula.scope import Program, Scope, SumIndex
from gd_desktop.core.formula.shapes import (
    ShapeInferred,
    Shapes,
    UnsizedVector,
    Value,
    get_broadcast_terms,
    is_matrix_name,
    make_undefined_matrix_error,
)
from gd_desktop.core.formula.simplify import build_power, to_fraction
from gd_desktop.core.formula.syntax import Node

_MAX_RECURSION = 4 * MAX_DEPTH + 10  # tree levels; each takes up to 3 of Python's 1,000 frames
_MAX_VISITS = 5 * MAX_OPERATIONS  # bounds nested calls that build no operation
_NUMPY_CODE = re.compile(r"\b(?:np|numpy|jnp|torch)\.|@")


class Lowering:
    """One pass over `program`. It raises `ShapeInferred` whenever it extends `shapes`."""

    def __init__(self, program: Program, shapes: Shapes) -> None:
        self._program, self._shapes = program, shapes
        self.checker = GraphChecker()
        self.scope = Scope(program, shapes, self.lower)
        self.suspected_vectors: dict[str, Node] = {}  # the undefined b of ‖Ax - b‖
        self._algebra = LinearAlgebra(
            shapes, self.checker, bool(_NUMPY_CODE.search(program.source))
        )
        self._map = self._algebra.map_entries
        self._depth = self._visit_count = 0

    def lower(self, node: Node) -> Value:
        """Return the value of `node`. An error without a span gets that of `node`."""
        self._depth += 1
        self._visit_count += 1
        try:
            if self._depth > _MAX_RECURSION:
                raise make_nesting_error()
            if self._visit_count > _MAX_VISITS:
                raise make_size_error()
            value: Value = getattr(self, f"_lower_{node.kind}")(node)
        except FormulaError as error:
            if not error.end:
                error.with_span(*node.span)
            raise
        self._depth -= 1
        return value

    def _lower_number(self, node: Node) -> Value:
        assert node.expr
        return self.checker.check(node.expr)

    def _lower_name(self, node: Node) -> Value:
        return self.scope.resolve_name(node)

    _lower_quoted = _lower_name

    def _lower_group(self, node: Node) -> Value:
        return self.lower(node.children[0])

    def _lower_negation(self, node: Node) -> Value:
        return self._map(Expr.__neg__, self.lower(node.children[0]))

    def _lower_fraction(self, node: Node) -> Value:
        return self._map(Expr.__truediv__, *map(self.lower, node.children))

    def _lower_list(self, node: Node) -> Value:
        return self._algebra.stack([self.lower(child) for child in node.children])

    def _lower_terms(self, node: Node) -> Value:
        result = self.lower(node.children[0])
        for sign, child in zip(node.operators, node.children[1:], strict=True):
            value = self.lower(child)
            if isinstance(result, Expr) != isinstance(value, Expr):  # the I of A + λI is no scalar
                scalar = value if isinstance(value, Expr) else result
                names = get_symbol_names(scalar) if isinstance(scalar, Expr) else set()
                for name in sorted(filter(is_matrix_name, names - self._shapes.scalar_names)):
                    self.suspected_vectors.setdefault(name, node)
            result = self._map(Expr.__add__ if sign == "+" else Expr.__sub__, result, value)
        return result

    def _lower_factors(self, node: Node) -> Value:
        result = self.lower(node.children[0])
        for operator, child in zip(node.operators, node.children[1:], strict=True):
            value = self.lower(child)
            if operator in ("/", "./"):
                result = self._map(Expr.__truediv__, result, value)
            elif isinstance(result, Expr) and isinstance(value, Expr) and operator != "@":
                result = self.checker.check(result * value)
            else:
                is_inner = child is not node.children[-1] and child.kind == "name"
                if is_inner and is_matrix_name(child.text) and self.scope.is_free(child.text):
                    raise make_undefined_matrix_error(child.text).with_span(*child.span)
                result = self._algebra.multiply(operator, result, value)
        return result

    def _lower_power(self, node: Node) -> Value:
        base_node, exponent_node = node.children
        exponent = self.lower(exponent_node)
        if isinstance(exponent, Expr):
            is_inverse = node.text == "function" and to_fraction(exponent) == -1
            if is_inverse and base_node.text in INVERSES:
                return self._call_builtin(INVERSES[base_node.text], base_node)
            if base_node.kind == "norm" and (order := self._get_norm_order(base_node)) != "inf":
                degree = 2.0 if isinstance(order, str) else order
                if self.checker.get_constant_value(exponent) == degree:
                    operand = self._lower_vector(base_node.children[0])
                    return self._algebra.build_norm(operand, order, degree)
        base = self.lower(base_node)
        if isinstance(base, np.ndarray) and base.size not in base.shape and node.text != "**":
            raise FormulaError(
                "Powers and inverses of a matrix are not supported. Write A A for the matrix "
                "product, or A.^2 for the elementwise power."
            )
        return self._map(build_power, base, exponent)

    def _lower_vector(self, node: Node) -> Value:
        """Return the value of `node`, which is transposed or normed."""
        value = self.lower(node)
        self._shapes.infer_vectors(value)
        if isinstance(value, np.ndarray) and all(map(get_symbol_names, get_terms(value.flat[0]))):
            for term in get_broadcast_terms(value):
                if term.op == "symbol" and term.name not in self._shapes.scalar_names:
                    self.suspected_vectors[term.name] = node
        return value

    def _lower_transpose(self, node: Node) -> Value:
        value = self._lower_vector(node.children[0])
        is_flat = isinstance(value, UnsizedVector) or getattr(value, "ndim", 0) == 1
        # NumPy's .T leaves a vector unchanged, and [1, 2]^T is how text writes a column.
        if is_flat and (node.text == ".T" or node.children[0].kind == "list"):
            return value
        return self._algebra.transpose(value)

    def _lower_abs(self, node: Node) -> Value:
        if not isinstance(value := self.lower(node.children[0]), Expr):
            raise FormulaError(
                "|v| is ambiguous for a vector or a matrix. Write ‖v‖ for the norm, or abs(v)."
            )
        return self._map(abs, value)

    def _get_norm_order(self, node: Node) -> float | str:
        return node.text or (self._lower_constant(node.children[1]) if node.children[1:] else 2.0)

    def _lower_norm(self, node: Node) -> Value:
        return self._algebra.build_norm(
            self._lower_vector(node.children[0]), self._get_norm_order(node)
        )

    def _lower_constant(self, node: Node) -> float:
        value = self.lower(node)
        if (
            not isinstance(value, Expr)
            or (number := self.checker.get_constant_value(value)) is None
        ):
            text = self._program.source[node.start : node.end].strip("{}")
            error = FormulaError("“{text}” must be a constant. Define it, as in n = 3.", text=text)
            raise error.with_span(*node.span)
        return number

    def _lower_integer(self, node: Node) -> int:
        if not (number := self._lower_constant(node)).is_integer():
            error = FormulaError("An index must be an integer, got {value}.", value=f"{number:g}")
            raise error.with_span(*node.span)
        return int(number)

    def _lower_index(self, node: Node) -> Value:
        base, *index_nodes = node.children
        indices = [
            self.scope.indices.get(index.text if index.kind == "name" else "")
            or self._lower_integer(index)
            for index in index_nodes
        ]
        if base.kind == "name" and node.text == "^":
            if isinstance(sample := indices[0], SumIndex) and sample.first == 0:
                indices = [sample.value + 1]  # a sum from 0 numbers the samples from 0
            return self.scope.resolve_name(base, indices)
        if base.kind == "name" and self.scope.is_free(base.text):
            is_stem = base.text not in self._shapes.lengths and base.text[-1].isalpha()
            if is_stem:
                return self.scope.resolve_component(base.text, indices, node)
        return self.scope.get_entry(self.lower(base), indices, node, 0 if node.text == "[" else 1)

    def _lower_call(self, node: Node) -> Value:
        return self._call_builtin(node.text, node)

    def _call_builtin(self, name: str, node: Node) -> Value:
        builtin, count = FUNCTIONS[name], len(node.children)
        args = [self.lower(child) for child in node.children]
        if name in ("max", "min") and count == 1 and not isinstance(args[0], Expr):
            return self._algebra.reduce_entries(name, args[0])
        _check_argument_count(name, count, builtin.min_args, builtin.max_args)
        if name not in ARRAY_FUNCTIONS:
            return self._map(builtin.build, *args)
        if name in ("dot", "matmul"):
            return self._algebra.multiply("@", *args)
        if name in ("array", "tensor"):
            return args[0]
        if isinstance(args[0], Expr):
            self._shapes.infer_vectors(args[0])
        if isinstance(args[0], UnsizedVector):
            return PLACEHOLDER
        if name == "len":
            return make_number(1 if isinstance(args[0], Expr) else len(args[0]))
        total = self._algebra.reduce_entries("mul" if name == "prod" else "add", args[0])
        return total / getattr(args[0], "size", 1) if name == "mean" else total

    def _lower_user_call(self, node: Node) -> Value:
        definition, count = self._program.definitions[node.text], len(node.children)
        _check_argument_count(node.text, count, *[len(definition.parameters)] * 2)
        if definition.has_locals:
            raise FormulaError(
                "{name} has local variables, so it cannot be called. Write it as one expression.",
                name=node.text,
            )
        arguments = {
            name: self.lower(child)
            for name, child in zip(definition.parameters, node.children, strict=True)
            if not (child.kind == "name" and child.text == name and self.scope.is_free(name))
        }
        with self.scope.enter_definition(node.text, arguments, {}):
            return self.lower(definition.body)

    def _lower_sum(self, node: Node) -> Value:
        body, *limits = node.children
        op = "add" if node.kind == "sum" else "mul"
        if not (name := node.text or self._find_implicit_index(body)):
            if isinstance(value := self.lower(body), Expr) or limits:
                raise _make_unknown_range_error()
            return self._algebra.reduce_entries(op, value)
        first = self._lower_integer(limits[0]) if limits else 1
        upper = limits[1].strip_groups() if len(limits) == 2 else None
        has_free_upper = upper and upper.kind == "name" and self.scope.is_free(upper.text)
        last = self._lower_integer(upper) if upper and not (has_free_upper and first == 1) else None
        if last is not None and last - first > MAX_OPERATIONS:
            raise make_size_error()
        outer_indices, index = (
            self.scope.indices,
            SumIndex(first, first, last is None and first == 1),
        )
        self.scope.indices = outer_indices | {name: index}
        terms: list[Value] = []
        while index.value <= (index.length or first if last is None else last):
            terms.append(self.lower(body))
            index.value += 1
        self.scope.indices = outer_indices
        if last is None:
            if not (index.length and index.is_unbounded):
                if self.scope.unsized:
                    return PLACEHOLDER
                raise _make_unknown_range_error()
            if upper:
                self._shapes.counts[upper.text] = index.length
                raise ShapeInferred
        return reduce(
            partial(self._map, partial(apply_op, op)), terms or [make_number(op == "mul")]
        )

    _lower_product = _lower_sum

    def _find_implicit_index(self, body: Node) -> str:
        """Return the one unbound index in `body`, such as the i of x_i, or "" if there is none."""
        names: set[str] = set()
        for node in body.iter_nodes():
            if node.kind == "name":
                names.update(split_subscripts(node.text)[1])
            elif node.kind == "index":
                names.update(index.text for index in node.children[1:])
        names = names.intersection(IMPLICIT_INDICES) - self.scope.indices.keys()
        if len(names) > 1:
            raise _make_unknown_range_error()
        return "".join(names)

    def _lower_comparison(self, node: Node) -> Value:
        values = [self.lower(child) for child in node.children]
        tests = [
            self._map(partial(build_comparison, operator), *values[index : index + 2])
            for index, operator in enumerate(node.operators)
        ]
        return reduce(partial(self._map, Expr.__mul__), tests)

    def _lower_logical(self, node: Node) -> Value:
        if any(
            child.strip_groups().kind not in ("comparison", "logical") for child in node.children
        ):
            raise FormulaError(
                "“{word}” is a programming keyword. Type only the formula.", word=node.text
            )
        build = partial(apply_op, "mul" if node.text == "and" else "max")
        return reduce(partial(self._map, build), map(self.lower, node.children))

    def _lower_cases(self, node: Node) -> Value:
        values = [self.lower(child) for child in node.children]
        if len(values) % 2 == 0:
            conditions = [value for value in values[1::2] if isinstance(value, Expr)]
            if len(conditions) * 2 < len(values) or not is_exhaustive(conditions, self.checker):
                raise FormulaError("The cases do not cover every value. Add an “otherwise” case.")
            values.pop()
        result = values.pop()
        while values:
            result = self._map(partial(apply_op, "where"), values.pop(), values.pop(), result)
        return result


def _check_argument_count(name: str, count: int, minimum: int, maximum: float) -> None:
    if count < minimum:
        raise FormulaError(
            "{name} needs {n} arguments, got {count}.", name=name, n=minimum, count=count
        )
    if count > maximum:
        raise FormulaError("{name} has too many arguments: {count}.", name=name, count=count)


def _make_unknown_range_error() -> FormulaError:
    return FormulaError(
        "The range of this sum is unknown. Define its vectors, as in x = [1, 2], "
        "or give numeric limits, as in Σ_{{i=1}}^3."
    )
