"""Resolves the names of a formula to definitions, arguments, vector entries or variables."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from gd_desktop.core.formula.errors import MAX_VARIABLES, FormulaError, make_variable_limit_error
from gd_desktop.core.formula.expression import Expr, make_number, make_symbol
from gd_desktop.core.formula.identifiers import split_subscripts
from gd_desktop.core.formula.linear_algebra import PLACEHOLDER, make_array
from gd_desktop.core.formula.shapes import Shapes, UnsizedVector, Value, make_unknown_shape_error
from gd_desktop.core.formula.syntax import Definition, Node


@dataclass
class SumIndex:
    """The index of a sum. `length` is that of the vectors that it has indexed, if any."""

    value: int
    first: int
    is_unbounded: bool = False
    length: int | None = None


@dataclass(frozen=True)
class Program:
    """The parsed statements. `get_spelling` maps θ1 and theta1 to the one that the text uses."""

    source: str
    definitions: Mapping[str, Definition]
    columns: Sequence[str]
    get_spelling: Callable[[str], str]
    index_names: Collection[str]  # empty if there is no sum


class Scope:
    def __init__(self, program: Program, shapes: Shapes, lower: Callable[[Node], Value]) -> None:
        self._program, self._shapes, self._lower = program, shapes, lower
        self.symbols: dict[str, Expr] = {}
        self.values: dict[str, Value] = {}  # of the definitions that were used
        self.unsized: dict[str, Node] = {}
        self.first_uses: dict[str, Node] = {}
        self.indices: dict[str, SumIndex] = {}
        self._arguments: dict[str, Value] = {}
        self._active_names: list[str] = []

    def is_free(self, name: str) -> bool:
        bindings = (self.indices, self._arguments, self._program.definitions, self._shapes.counts)
        return not any(name in names for names in bindings)

    def resolve_name(self, node: Node, leading: Sequence[int | SumIndex] = ()) -> Value:
        """Return the value of the name `node`. `leading` has the i of x_j^{(i)}."""
        name = node.text
        stem, subscripts = split_subscripts(name)
        if (
            not subscripts
            or node.kind == "quoted"
            or name in self._program.columns
            or not self.is_free(name)
        ):
            return self.get_entry(self._resolve_whole(name, node), leading, node)
        stem = self._program.get_spelling(stem)
        is_array = stem in self._shapes.lengths or not (
            self.is_free(stem) or stem in self._active_names
        )
        base = self._resolve_whole(stem, node) if is_array and not self._is_function(stem) else None
        if isinstance(base, np.ndarray) and base.ndim == 2 and 1 not in base.shape and not leading:
            subscripts = (
                list(subscripts[0])
                if len(subscripts) == 1 == len(subscripts[0]) - 1
                else subscripts
            )
        indices = self._resolve_subscripts(subscripts)
        if base is None or isinstance(base, Expr):
            if indices is None and subscripts[0] in self._program.index_names:
                raise FormulaError("The index of {name} is not the index of a sum.", name=name)
            if indices and any(isinstance(index, SumIndex) for index in indices):
                return self.get_entry(self.resolve_component(stem, indices, node), leading, node)
            return self.get_entry(self._resolve_whole(name, node), leading, node)
        if indices is None:
            if len(subscripts[0]) > 1:  # y_hat is not an entry of y
                return self.get_entry(self._resolve_whole(name, node), leading, node)
            raise FormulaError("The index of {name} is not the index of a sum.", name=name)
        is_bracketed = self._program.source[node.end - 1] == "]"
        return self.get_entry(base, [*leading, *indices], node, 0 if is_bracketed else 1)

    def _is_function(self, name: str) -> bool:
        definition = self._program.definitions.get(name)
        return bool(definition and definition.parameters) and name not in self._arguments

    def _resolve_subscripts(self, subscripts: Sequence[str]) -> list[int | SumIndex] | None:
        """Return the indices that `subscripts` name, or None if one of them is only a label."""
        indices: list[int | SumIndex] = []
        for subscript in subscripts:
            if subscript.isascii() and subscript.isdigit() and len(subscript) < 10:
                indices.append(int(subscript))
            elif all(letter in self.indices for letter in subscript):
                indices += [self.indices[letter] for letter in subscript]
            else:
                return None
        return indices

    def resolve_component(self, stem: str, indices: Sequence[int | SumIndex], node: Node) -> Value:
        """Return the variable or definition x3, for the `stem` x and the index 3."""
        values = [index if isinstance(index, int) else index.value for index in indices]
        if min(values) < 0:
            raise make_unknown_shape_error([stem])
        name = self._program.get_spelling(stem + "_".join(map(str, values)))
        return self._resolve_whole(name, node)

    def get_entry(
        self, base: Value, indices: Sequence[int | SumIndex], node: Node, origin: int = 1
    ) -> Value:
        """Return the entry or row of `base` at `indices`, which count from `origin`."""
        for index in indices:
            if isinstance(base, UnsizedVector):
                if isinstance(index, SumIndex) and index.length:
                    self._shapes.set_length(base.names, index.length)
                return PLACEHOLDER
            text = self._program.source[node.start : node.end]
            if isinstance(base, Expr):
                raise FormulaError(
                    "“{text}” has an index but is not a vector. Define it, as in x = [1, 2].",
                    text=text,
                )
            if base.ndim == 2 and 1 in base.shape and len(indices) == 1:
                base = base.ravel()
            if isinstance(index, SumIndex):
                if index.is_unbounded and index.length not in (None, len(base)):
                    raise FormulaError(
                        "The shapes {left} and {right} do not match.",
                        left=f"{index.length}×1",
                        right=f"{len(base)}×1",
                    )
                index.length = len(base)
                index = index.value + (origin - 1) * index.is_unbounded
            if not origin <= index < origin + len(base) and not (
                origin == 0 and -len(base) <= index < 0
            ):
                raise FormulaError(
                    "The index in “{text}” must be from {first} to {last}, got {index}.",
                    text=text,
                    first=origin,
                    last=origin + len(base) - 1,
                    index=index,
                )
            base = base[index - origin]
        return base

    def _resolve_whole(self, name: str, node: Node) -> Value:
        if name in self.indices:
            return make_number(self.indices[name].value)
        if name in self._arguments:
            return self._arguments[name]
        if name in self.values:
            return self.values[name]
        if definition := self._program.definitions.get(name):
            # e_i = y_i - w x_i is evaluated again for each i.
            is_indexed = any(label in self.indices for label in split_subscripts(name)[1])
            with self.enter_definition(name, {}, self.indices if is_indexed else {}):
                value = self._lower(definition.body)
            if not is_indexed:
                self.values[name] = value
            return value
        if name in self._shapes.counts:
            return make_number(self._shapes.counts[name])
        self.first_uses.setdefault(name, node)
        if name in self._shapes.bold_names and name not in self._program.columns:
            self._shapes.set_length([name], 0)
        if name not in self._shapes.lengths:
            return self._get_symbol(name)
        if name == "x" and self._program.columns:  # the feature vector of a model
            return make_array(map(self._get_symbol, self._program.columns))
        if not (length := self._shapes.lengths[name]):
            self.unsized.setdefault(name, node)
            return UnsizedVector(frozenset([name]))
        separator = "_" * name[-1].isdigit()
        entries = []
        for index in range(1, length + 1):
            component = self._program.get_spelling(f"{name}{separator}{index}")
            self._shapes.scalar_names.add(component)
            entries.append(self._resolve_whole(component, node))
        return make_array(entry for entry in entries if isinstance(entry, Expr))

    def _get_symbol(self, name: str) -> Expr:
        if name not in self.symbols:
            self.symbols[name] = make_symbol(name)
            if len(self.symbols) > MAX_VARIABLES:
                raise make_variable_limit_error()
        return self.symbols[name]

    @contextmanager
    def enter_definition(
        self, name: str, arguments: dict[str, Value], indices: dict[str, SumIndex]
    ) -> Iterator[None]:
        """Bind only `arguments` and `indices` while the body of `name` is lowered."""
        if name in self._active_names:
            cycle = [*self._active_names[self._active_names.index(name) :], name]
            raise make_cycle_error(cycle)
        outer = self._arguments, self.indices
        self._arguments, self.indices = arguments, indices
        self._active_names.append(name)
        yield
        self._active_names.pop()
        self._arguments, self.indices = outer


def make_cycle_error(names: Sequence[str]) -> FormulaError:
    return FormulaError("The definitions are circular: {names}.", names=" → ".join(names))
